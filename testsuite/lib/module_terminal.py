# SPDX-License-Identifier: GPL-2.0-or-later
"""Types the lines of standard input to a shell on a terminal, and prints what the terminal showed.

Usage: module_terminal.py SHELL [ARG...]. The last line must end the shell.
"""
import os
import pty
import select
import signal
import sys
import time

keys = sys.stdin.buffer.read()
shell, terminal = pty.fork()
if shell == 0:
    os.execvpe(sys.argv[1], sys.argv[1:], dict(os.environ, TERM="vt100"))
os.write(terminal, keys)
end = time.monotonic() + 30
while select.select([terminal], [], [], max(0, end - time.monotonic()))[0]:
    try:
        shown = os.read(terminal, 65536)
    except OSError:  # The shell has closed the terminal.
        break
    sys.stdout.buffer.write(shown)
else:
    os.kill(shell, signal.SIGKILL)
sys.exit(os.waitstatus_to_exitcode(os.waitpid(shell, 0)[1]))
