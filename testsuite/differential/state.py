# SPDX-License-Identifier: GPL-2.0-or-later
"""Reads what record.bash wrote, and decodes the module table in it."""

import base64
import functools
import json
import re
import shutil
import subprocess

from jail import HERE, Failure, reply

TABLE_VARIABLE = re.compile(r"_ModuleTable(\d+_|_Sz_)$")


def text(data):
    return data.decode("utf-8", "surrogateescape")


def read_step(path):
    fields = text(path.read_bytes()).split("\0")[:-1]
    kind, status, evaluated, stderr, count = fields[:5]
    at = 5 + int(count)
    functions, completions, aliases = fields[at:at + 3]
    end = at + 3 + 2 * int(aliases)
    pairs = fields[at + 3:end]
    bodies = re.split(r"^(\S+) \(\) \n", functions, flags=re.M)[1:]
    return {
        "kind": kind, "words": fields[5:at], "stderr": stderr,
        "status": int(status), "evaluated": int(evaluated),
        "variable": dict(entry.partition("=")[::2] for entry in fields[end:]),
        "alias": dict(zip(pairs[::2], pairs[1::2])),
        # declare -f appends a line for an exported function, which the variables show too.
        "function": {name: re.sub(r"^declare -f\w* \S+\n", "", body, flags=re.M)
                     for name, body in zip(bodies[::2], bodies[1::2])},
        "completion": {line.split()[-1]: line for line in completions.splitlines() if line.strip()},
    }


def read_steps(folder):
    """Returns the recorded steps, without the functions that the shell had at the start."""
    steps, own = [], {}
    for path in sorted(folder.iterdir(), key=lambda path: int(path.name)):
        try:
            step = read_step(path)
        except ValueError:  # The deadline cut this record short.
            break
        if step["kind"] == "start":
            own = step["function"]
            continue
        step["function"] = {name: body for name, body in step["function"].items()
                            if own.get(name) != body}
        steps.append(step)
    return steps


@functools.cache
def lua():
    program = next(filter(None, map(shutil.which, ("lua5.4", "lua5.3"))), None)
    if not program:
        raise Failure("Lua is missing; install lua5.4 or lua5.3")
    return subprocess.Popen([program, str(HERE / "table.lua")], env={},
                            stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def table(variables):
    """Returns the module table: empty if there is none, and a sentence if it is broken."""
    if "_ModuleTable_Sz_" not in variables:
        return {}
    try:
        count = int(variables["_ModuleTable_Sz_"])
        slices = [variables[f"_ModuleTable{at:03}_"] for at in range(1, count + 1)]
        source = base64.b64decode("".join(slices), validate=True)
    except KeyError as error:
        return f"{error} is missing"
    except ValueError as error:
        return str(error)
    if not source:
        return {}
    lua().stdin.write(b"%d\n%s" % (len(source), source))
    lua().stdin.flush()
    return json.loads(text(reply(lua(), 120, "Lua, reading a module table,")))


def array(value):
    """Turns a Lua array from table() into a list."""
    return [value[key] for key in sorted(value or {}, key=int)]
