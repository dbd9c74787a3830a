#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Writes a hierarchy of modulefiles for three compilers and two MPIs. Its entry is DIR/Core.

bigapp depends on 100 libraries. Of the other files, 40% lie in Core, 30% under the compilers and
30% under the pairs of compiler and MPI; each depends on up to three of those libraries."""

import argparse
import itertools
import random
from pathlib import Path

COMPILERS = ["gcc/12.2", "gcc/13.1", "intel/2023.1"]
MPIS = ["mpich/4.1", "openmpi/4.1"]
LIBRARIES = [f"lib{number:04}/1.{number % 10}.0" for number in range(100)]
SMALLEST = 1 + len(LIBRARIES) + len(COMPILERS) * (1 + 2 * len(MPIS))
FOLDERS = {"PATH": "bin", "LD_LIBRARY_PATH": "lib", "MANPATH": "share/man",
           "PKG_CONFIG_PATH": "lib/pkgconfig"}


def packages(stem, count, first=0):
    """`count` full names, with one to four versions to a name."""
    every = (f"{stem}{number:04}/{1 + number % 9}.{minor}.0"
             for number in itertools.count(first) for minor in range(1 + number % 4))
    return list(itertools.islice(every, count))


def plan(root, total):
    """Yields the level, full name and special calls of each modulefile."""
    chance = random.Random(0)

    def ordinary(level, names):
        for name in names:
            needs = chance.sample(LIBRARIES, chance.randrange(4))
            yield level, name, [("depends_on", library) for library in needs]

    def gate(family, level):
        return [("family", family), ("prepend_path", "MODULEPATH", str(root / level))]

    spare, pairs = total - SMALLEST, len(COMPILERS) * len(MPIS)
    each_compiler, each_pair = spare * 3 // 10 // len(COMPILERS), spare * 3 // 10 // pairs
    in_core = spare - each_compiler * len(COMPILERS) - each_pair * pairs
    yield from (("Core", library, []) for library in LIBRARIES)
    yield "Core", "bigapp/1.0", [("depends_on", library) for library in LIBRARIES]
    yield from ordinary("Core", packages("lib", in_core, len(LIBRARIES)))
    for compiler in COMPILERS:
        yield "Core", compiler, gate("compiler", f"Compiler/{compiler}")
        yield from ordinary(f"Compiler/{compiler}", packages("ser", each_compiler))
        for mpi in MPIS:
            yield f"Compiler/{compiler}", mpi, gate("mpi", f"MPI/{compiler}/{mpi}")
            yield f"MPI/{compiler}/{mpi}", "hdf5/1.14", []
            yield from ordinary(f"MPI/{compiler}/{mpi}", packages("par", each_pair))


def modulefile(language, level, full_name, special):
    name, version = full_name.split("/")
    home = f"/opt/apps/{level}/{full_name}"
    summary = f"Version {version} of the package {name}"
    calls = [("whatis", line) for line in (f"Name: {name}", f"Version: {version}",
                                           "Category: library", f"Description: {summary}")]
    calls += special
    calls += [("setenv", f"{name.upper()}_{key}", home + folder)
              for key, folder in {"DIR": "", "LIB": "/lib", "INC": "/include"}.items()]
    calls += [("prepend_path", variable, f"{home}/{folder}") for variable, folder in FOLDERS.items()]
    if language == "lua":
        lines = [f"help([[{summary}]])"]
        lines += [f"{call}({', '.join(f'[[{word}]]' for word in words)})" for call, *words in calls]
    else:
        lines = ["#%Module", f"proc ModulesHelp {{}} {{ puts stderr {{{summary}}} }}"]
        lines += [" ".join([call.replace("_", "-").replace("whatis", "module-whatis"),
                            *(f"{{{word}}}" for word in words)]) for call, *words in calls]
    return "\n".join(lines) + "\n"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", metavar="DIR", type=Path, help="a new or empty folder")
    parser.add_argument("--modules", type=int, default=7000, metavar="N", help="files (7000)")
    parser.add_argument("--format", choices=["lua", "tcl"], default="lua")
    arguments = parser.parse_args()
    root = arguments.root.resolve()
    if arguments.modules < SMALLEST:
        parser.error(f"--modules must be {SMALLEST} or more")
    if set(str(root)) & set(":[]{}\\\n"):
        parser.error(f"{root}: the path has a colon, bracket, brace, backslash or newline")
    if root.exists() and (not root.is_dir() or any(root.iterdir())):
        parser.error(f"{root} is not an empty folder")
    for level, name, special in plan(root, arguments.modules):
        path = root / level / (f"{name}.lua" if arguments.format == "lua" else name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(modulefile(arguments.format, level, name, special))


if __name__ == "__main__":
    main()
