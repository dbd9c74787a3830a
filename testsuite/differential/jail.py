# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs strangers' code under bubblewrap: no network, no capabilities, a read-only file system."""

import json
import os
import select
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
# The writable folder has one name in every jail, so that results of different runs compare.
SCRATCH = "/tmp/scratch"


class Failure(Exception):
    """The measurement cannot be made. The text says why."""


def reply(process, seconds, what):
    """Returns the next line that a helper process prints."""
    ready = select.select([process.stdout], [], [], seconds)[0]
    line = process.stdout.readline() if ready else b""
    if not line:
        raise Failure(f"{what} ended" if ready else f"{what} was silent for {seconds} s")
    return line


class Jail:
    """One set of namespaces for many commands. `folder` is what they see as SCRATCH.

    /tmp and /run are empty inside, but for the paths in `visible`. Each folder in `copied` is
    replaced by a copy that may be written to; `copies` says where it is outside."""

    def __init__(self, visible, copied=()):
        if not shutil.which("bwrap"):
            raise Failure("bwrap is missing; install bubblewrap")
        self._temporary = tempfile.TemporaryDirectory(prefix="cairn-differential.")
        self.folder = Path(self._temporary.name)
        command = ["bwrap", "--unshare-all", "--die-with-parent", "--new-session", "--cap-drop",
                   "ALL", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc",
                   "--tmpfs", "/tmp", "--tmpfs", "/run"]
        for path in sorted({str(path) for path in (HERE, *visible)}):
            if path.startswith(("/tmp/", "/run/")):
                command += ["--ro-bind", path, path]
        self.copies = {path: shutil.copytree(path, self.folder / f"copy{number}", symlinks=True)
                       for number, path in enumerate(copied)}
        for path, copy in self.copies.items():
            command += ["--bind", str(copy), str(path)]
        command += ["--bind", str(self.folder), SCRATCH, "--chdir", SCRATCH,
                    sys.executable, "-I", str(HERE / "jail.py")]
        self._server = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        reply(self._server, 120, "bwrap")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._server.kill()
        self._server.wait(60)
        self._temporary.cleanup()

    def empty(self, name):
        """Makes SCRATCH/name an empty folder, and returns its path outside."""
        path = self.folder / name
        if path.exists():
            shutil.rmtree(path)
        path.mkdir()
        return path

    def run(self, command, environment, folder, seconds):
        """Returns the exit status, or None after the deadline. Output goes to SCRATCH/log."""
        request = json.dumps([command, environment, folder, seconds])
        self._server.stdin.write(request.encode() + b"\n")
        self._server.stdin.flush()
        return json.loads(reply(self._server, seconds + 120, "the jail"))

    def log(self):
        return (self.folder / "log").read_text(errors="replace")


def serve():
    print("ready", flush=True)
    for line in sys.stdin:
        command, environment, folder, seconds = json.loads(line)
        with open(f"{SCRATCH}/log", "wb") as log:
            child = subprocess.Popen(command, env=environment, cwd=folder, start_new_session=True,
                                     stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        handle = os.pidfd_open(child.pid)
        ended = select.select([handle], [], [], seconds)[0]
        os.close(handle)
        os.killpg(child.pid, signal.SIGKILL)
        status = child.wait(60)
        print(json.dumps(status if ended else None), flush=True)


if __name__ == "__main__":
    serve()
