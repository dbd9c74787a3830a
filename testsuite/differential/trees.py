# SPDX-License-Identifier: GPL-2.0-or-later
"""Surveys a tree of modulefiles: what it holds, and what it needs to load away from its site."""

import os
import re
import subprocess
import sys
import tempfile
from collections import namedtuple
from pathlib import Path

from cache import digest, files_under, fingerprint
from jail import Failure

# `level` is the folder that must be on MODULEPATH, and `name` the full name under it.
Module = namedtuple("Module", "path level name")


def build_once(folder, write):
    """Fills a folder in the cache, unless a finished one is there. `write` gets a path to fill."""
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as temporary:
            draft = Path(temporary) / "tree"
            draft.mkdir()
            write(draft)
            draft.rename(folder)
    return folder


def generated(generator, language, count, cache_folder):
    """Returns the root of a hierarchy that the generator wrote."""
    key = digest(generator.read_text(), language, count)
    root = cache_folder / "trees" / f"{language}-{key[:8]}"

    def write(draft):
        done = subprocess.run([sys.executable, generator, draft, "--modules", str(count),
                               "--format", language], capture_output=True, text=True, timeout=600)
        if done.returncode != 0:
            raise Failure(f"{generator}: {done.stderr.strip()}")
        for path in map(Path, files_under(draft)):
            path.write_text(path.read_text().replace(str(draft), str(root)))

    return build_once(root, write)


def modulefiles(root):
    """Maps the path of each modulefile to its text."""
    found = {}
    for path in map(Path, files_under(root)):
        if (path.is_file() and path.name not in ("default", "SitePackage.lua")
                and not path.name.startswith((".version", ".modulerc"))):
            text = path.read_text(errors="replace")
            if path.suffix == ".lua" or text.startswith("#%Module"):
                found[path] = text
    return found


def own_folder(path, root):
    """Guesses the folder to put on MODULEPATH for a file that no loaded module makes visible."""
    versionless = path.parent.name[:1].isdigit() and not path.name[:1].isdigit()
    return path.parent if versionless or path.parent == root else path.parent.parent


def full_name(path, level):
    return str(path.relative_to(level)).removesuffix(".lua")


class Tree:
    def __init__(self, name, root, settings, cache_folder):
        self.name, self.root = name, root
        self.texts = modulefiles(root)
        if not self.texts:
            raise Failure(f"{root} holds no modulefile")
        self.entry = root / "Core" if (root / "Core").is_dir() else root
        self.fingerprint = fingerprint(root)
        self.folders = [root]
        search = [self.entry]
        if stand_ins := self._stand_ins(cache_folder):
            self.folders.append(stand_ins)
            search.append(stand_ins / self.entry.relative_to(root))
        self.environment = (self._site_variables() | {"MODULEPATH": ":".join(map(str, search))}
                            | settings)
        self.routes = {self.entry: []}  # For each level, the modules to load to get there.
        self.opens = {}  # For a modulefile, the levels that it adds.
        self.modules = []

    def _site_variables(self):
        everything = "\n".join(self.texts.values())
        words = set(re.findall(r"\b[A-Z][A-Z_]+\b", everything))
        variables = {word: str(self.root) for word in words if word.endswith("MODULEPATH_ROOT")}
        sites = {word.split("_FAMILY_")[0] for word in words if "_FAMILY_" in word} - {"LMOD"}
        return variables | ({"LMOD_SITE_NAME": min(sites)} if sites else {})

    def _stand_ins(self, cache_folder):
        """Writes a second tree, with a parent for each file that calls inherit()."""
        heirs = [path for path, text in self.texts.items()
                 if re.search(r"^\s*inherit\s*\(", text, re.M)]
        if not heirs:
            return None
        root = cache_folder / "trees" / f"inherited-{digest(self.fingerprint)[:8]}"
        levels = sorted({own_folder(path, self.root).relative_to(self.root) for path in heirs})

        def write(draft):
            for path in heirs:
                name = full_name(path, own_folder(path, self.root))
                lines = ['prepend_path("PATH", pathJoin("/opt/site", myModuleFullName(), "bin"))']
                lines += [f'prepend_path("MODULEPATH", [==[{root / level}]==])'
                          for level in levels if str(level).endswith(f"/{name}")]
                target = draft / path.relative_to(self.root)
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_text("\n".join(lines) + "\n")

        return build_once(root, write)

    def survey(self, search_path_after):
        """Walks the hierarchy, asking the peer for MODULEPATH after each file that may change it."""
        placed = {}
        queue = [self.entry]
        for level in queue:
            inside = [path for path in self.texts if str(path).startswith(f"{level}/")]
            for path in inside:
                module = placed[path] = Module(path, level, full_name(path, level))
                if not re.search(r"MODULEPATH|module\s+use", self.texts[path]):
                    continue
                route = [*self.routes[level], module.name]
                known = {self.entry, level}.union(*(self.opens.get(parent.path, ())
                                                    for parent in placed.values()
                                                    if parent.name in route[:-1]))
                folders = [Path(os.path.normpath(folder))
                           for folder in search_path_after(self, route).split(":") if folder]
                self.opens[path] = [folder for folder in folders if folder not in known
                                    and folder.is_relative_to(self.root) and folder.is_dir()]
                for folder in self.opens[path]:
                    if folder not in self.routes:
                        self.routes[folder] = route
                        queue.append(folder)
        for path in self.texts:
            level = own_folder(path, self.root)
            self.modules.append(placed.get(path) or Module(path, level, full_name(path, level)))
