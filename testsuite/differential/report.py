# SPDX-License-Identifier: GPL-2.0-or-later
"""What the two runners print alike."""

import shlex
import sys
import textwrap

import compare
from jail import Failure


def share(part, whole):
    return f"{part} of {whole}" + (f" ({100 * part / whole:.2f}%)" if whole else "")


def progress(done, total, name):
    if sys.stderr.isatty():
        print(f"\r\033[K{done}/{total} {name[:60]}" if done < total else "\r\033[K",
              end="", file=sys.stderr, flush=True)
    elif done and done % 250 == 0:
        print(f"{done}/{total}", file=sys.stderr, flush=True)


def show_step(label, peer, cairn, found, width):
    """Prints a step's command, its differences and what both tools said."""
    print(f"{label}: {shlex.join(peer['words'])}")
    for difference in found:
        print(f"    {compare.describe(difference, width)}")
    for name, step in (("Lmod", peer), ("Cairn", cairn)):
        if found and step and step["stderr"].strip():
            print(f"    {name}'s stderr:\n{textwrap.indent(step['stderr'].strip(), '      | ')}")


def run(main):
    """Exits with main's status, or with 2 if the measurement cannot be made."""
    sys.stdout.reconfigure(errors="backslashreplace")
    try:
        sys.exit(main())
    except (Failure, OSError) as error:
        print(f"{sys.argv[0]}: {error}", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)
