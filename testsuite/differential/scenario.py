# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs one scenario of a checkout of Lmod, and checks Lmod's text against the expected one."""

import difflib
import re
import shlex

import state
import tool
from jail import HERE, SCRATCH, Failure, Jail


def environment(source):
    """Without LANG, from which Lmod takes the language of its messages. The scenarios' scripts
    need Lmod's libraries; LUA_INIT gives them to `lua`, but not to an embedded interpreter."""
    return ({name: value for name, value in tool.BASE_ENVIRONMENT.items() if name != "LANG"}
            | {"LUA_INIT": f"package.path = package.path .. [==[;{source}/tools/?.lua]==]"})


def describe(jail, description):
    """Returns whether a scenario is active, its name and its script."""
    if jail.run(["lua", str(HERE / "describe.lua"), str(description)],
                environment(description.parents[2]), SCRATCH, 120) != 0:
        raise Failure(f"{description}: {jail.log()}")
    active, name, script = state.text((jail.folder / "log").read_bytes()).split("\n", 2)
    return active == "active", name, script


def prepare(script, description, places, command):
    for key, value in places.items():
        script = script.replace(f"$({key})", value)
    hook = shlex.join([f"{HERE}/scenario.bash"])
    script, count = re.subn(r"^\s*\. \S*/rt/common_funcs\.sh *$", lambda line: (
        f"{line[0]}\n_command={shlex.quote(str(command or ''))}\n. {hook}"), script, 1, re.M)
    if not count:
        raise Failure(f"{description}: the script does not source rt/common_funcs.sh")
    return script


def run(source, description, command, seconds):
    """Runs a scenario with `command`, or with the checkout's Lmod if that is None."""
    visible = [source, *(tool.installation(command) if command else ())]
    with Jail(visible, copied=[description.parent]) as jail:
        active, name, script = describe(jail, description)
        if not active:
            return {"active": False}
        records, texts, _ = map(jail.empty, ("records", "texts", "home"))
        # Scripts reach their own folder as ../.., and write to it.
        output = f"{description.parent}/t1/output"
        (jail.copies[description.parent] / "t1/output").mkdir(parents=True)
        exported = {"projectDir": str(source), "testDir": str(description.parent),
                    "outputDir": output}
        places = exported | {"testName": name, "resultFn": f"{SCRATCH}/result",
                             "runtimeFn": f"{SCRATCH}/runtime"}
        (jail.folder / "script").write_text(prepare(script, description, places, command),
                                            errors="surrogateescape")
        status = jail.run(["/bin/bash", "--norc", f"{SCRATCH}/script"],
                          environment(source) | exported, output, seconds)
        if status is None and not command:
            raise Failure(f"{description}: Lmod did not end within {seconds} s")
        steps = state.read_steps(records)
        for step in steps:
            step["stderr"] = re.sub(r"\A=+\nstep \d+\n.*?\n=+\n", "", step["stderr"], flags=re.S)
        return {"active": True, "steps": steps, "log": jail.log(),
                "texts": {path.name: path.read_text(errors="replace") for path in texts.iterdir()}}


def by_step(text):
    """Splits a scenario's text into words by step. The terminal decides where lines break."""
    text = re.sub(r"(?<=Lua: Version ).*", "", text)  # Expected texts date from many versions.
    parts = re.split(r"^=+\nstep (\d+)\n", text, flags=re.M)
    return [(number, body.split()) for number, body in zip(parts[1::2], parts[2::2])]


def audit(result):
    """Returns the number of steps in the scenario's expected text, and how Lmod's departs from it,
    as (step, file, description)."""
    texts, count, departures = result["texts"], 0, []
    for name in sorted(name.removesuffix(".expected") for name in texts
                       if name.endswith(".expected")):
        expected, actual = (by_step(texts.get(f"{name}.{side}", ""))
                            for side in ("expected", "actual"))
        count = max(count, len(expected))
        for at, (number, wanted) in enumerate(expected):
            got = actual[at][1] if at < len(actual) else []
            if got != wanted:
                changes = difflib.SequenceMatcher(None, wanted, got).get_opcodes()
                departures.append((number, name, "; ".join(
                    f"{' '.join(wanted[a:b])!r} became {' '.join(got[c:d])!r}"
                    for tag, a, b, c, d in changes if tag != "equal")))
    return count, departures
