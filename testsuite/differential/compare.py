# SPDX-License-Identifier: GPL-2.0-or-later
"""Finds the differences between two recorded steps."""

from collections import namedtuple

import state

IGNORED_VARIABLES = ("LMOD_CMD", "LMOD_DIR", "LMOD_PKG", "LMOD_ROOT", "LMOD_VERSION", "MODULESHOME",
                     "__LMOD_LAST_ERROR", "_")
MODULE_KEYS = ("fullName", "fn", "status", "userName", "stackDepth", "ref_count")
METHOD = f"""\
Compared after each step: the exit status; whether the printed code succeeds in bash; exported
variables, aliases, functions and completions; and the modules of the table, with their order,
names, files and status.
Counted apart, as records that only the tool reads and that Lmod 8 and 9 keep differently: the
__LMOD_* variables, and the table's userName, stackDepth, ref_count, mpathA and family.
Ignored: messages, the table's other keys and its layout, and the variables that name the tool or
hold its words: {", ".join(IGNORED_VARIABLES)}."""

# Differences of one `kind` are reported together. `name` is a variable, a module, or empty.
Difference = namedtuple("Difference", "kind name peer cairn")


RECORDS = ("bookkeeping", "table userName", "table stackDepth", "table ref_count", "table mpathA",
           "table family")


def visible(found):
    """The differences that a user or a program can notice."""
    return [difference for difference in found if difference.kind not in RECORDS]


def in_mappings(kind, peer, cairn):
    if peer == cairn:
        return []
    return [Difference(kind, name, peer.get(name), cairn.get(name))
            for name in sorted(peer.keys() | cairn.keys()) if peer.get(name) != cairn.get(name)]


def in_values(kind, peer, cairn):
    return [] if peer == cairn else [Difference(kind, "", peer, cairn)]


def in_tables(peer, cairn):
    if isinstance(peer, str) or isinstance(cairn, str):
        return in_values("table unreadable", *(side if isinstance(side, str) else "readable"
                                               for side in (peer, cairn)))
    sides = [side.get("mT", {}) for side in (peer, cairn)]
    common = sides[0].keys() & sides[1].keys()
    found = in_mappings("table modules", *({name: side[name].get("fullName", name)
                                            for name in side.keys() - common} for side in sides))
    # Inactive modules have an order among themselves, but no place among the active ones.
    found += in_values("table order", *(":".join(sorted(common, key=lambda name, side=side: (
        side[name].get("status") != "active", side[name].get("loadOrder", 0), name)))
        for side in sides))
    for key in MODULE_KEYS:
        found += in_mappings(f"table {key}",
                             *({name: side[name].get(key) for name in common} for side in sides))
    found += in_values("table mpathA",
                       *(":".join(state.array(side.get("mpathA"))) for side in (peer, cairn)))
    return found + in_mappings("table family", peer.get("family", {}), cairn.get("family", {}))


def differences(peer, cairn):
    """Compares two steps. `cairn` is None if its run ended before this step."""
    if cairn is None:
        return [Difference("not reached", "", "ran", "ended or timed out before")]
    found = in_values("status", peer["status"], cairn["status"])
    found = found or in_values("status in bash", peer["evaluated"] == 0, cairn["evaluated"] == 0)
    found += in_tables(state.table(peer["variable"]), state.table(cairn["variable"]))
    for difference in in_mappings("variable", peer["variable"], cairn["variable"]):
        name = difference.name
        if name not in IGNORED_VARIABLES and not state.TABLE_VARIABLE.match(name):
            found.append(difference._replace(kind="bookkeeping") if name.startswith("__LMOD_")
                         else difference)
    for kind in ("alias", "function", "completion"):
        found += in_mappings(kind, peer[kind], cairn[kind])
    return found


def title(difference):
    return f"{difference.kind} {difference.name}".strip()


def describe(difference, width=None):
    """One line. With a width, long values are cut down to the place where they part."""
    values = ["unset" if value is None else ascii(value) for value in difference[2:]]
    if width and max(map(len, values)) > width:
        same = next((at for at, (a, b) in enumerate(zip(*values)) if a != b), min(map(len, values)))
        start = max(0, same - width // 3)
        values = [("..." if start else "") + value[start:start + width]
                  + ("..." if len(value) > start + width else "") for value in values]
    return f"{title(difference)}: Lmod {values[0]}, Cairn {values[1]}"
