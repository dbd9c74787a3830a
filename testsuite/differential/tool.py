# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs steps with one implementation of the module command."""

import os
import shlex
from pathlib import Path

import state
from jail import HERE, SCRATCH, Failure, Jail

TOP = HERE.parent.parent
BASE_ENVIRONMENT = {"PATH": "/usr/bin:/bin", "HOME": f"{SCRATCH}/home", "USER": "user",
                    "LOGNAME": "user", "SHELL": "/bin/bash", "LANG": "C.UTF-8",
                    "CAIRN_SYSLOG": "no", "SLURM_CONF": "/nonexistent/slurm.conf"}
SECONDS_PER_STEP = 300


def default_command():
    prefix = os.environ.get("CAIRN_PREFIX", TOP / "build/prefix")
    return os.environ.get("CAIRN_MODULE_COMMAND", f"{prefix}/libexec/cairn/lmod")


def program(path, hint):
    """Returns the absolute path of a program that must exist."""
    if not path or not os.path.isfile(path) or not os.access(path, os.X_OK):
        raise Failure(f"{path} is not a program; {hint}" if path else hint)
    return Path(path).absolute()


def installation(command):
    """The folders that a module command needs to see: its own, and those beside it."""
    depth = 2 if command.parent.name == "cairn" else 1
    folders = {path.parents[min(depth, len(path.parents) - 1)]
               for path in (command, command.resolve())}
    return [folder for folder in folders if len(folder.parts) > 2] + [command.resolve()]


class Tool(Jail):
    """A module command in a jail of its own. HOME lasts, and with it any index kept there."""

    def __init__(self, command, visible):
        super().__init__([*installation(command), *visible])
        self.command = command
        self.empty("home")

    def steps(self, environment, steps, seconds_per_step=SECONDS_PER_STEP):
        """Runs the steps in one fresh bash. Returns the records of those that ended."""
        records = self.empty("records")
        command = ["/bin/bash", "--norc", str(HERE / "steps.bash"), str(self.command)]
        for words in steps:
            command += [str(len(words)), *words]
        identity = {"LMOD_CMD": str(self.command), "LMOD_DIR": str(self.command.parent)}
        self.run(command, BASE_ENVIRONMENT | identity | environment, f"{SCRATCH}/home",
                 seconds_per_step * len(steps))
        return state.read_steps(records)

    def all_steps(self, environment, steps):
        """The same for the peer, whose record is of no use unless it is whole."""
        records = self.steps(environment, steps)
        if len(records) < len(steps):
            raise Failure(f"{self.command} did not end `{shlex.join(steps[len(records)])}`: "
                          + self.log())
        return records
