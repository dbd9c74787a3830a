# SPDX-License-Identifier: GPL-2.0-or-later
"""Makes the cases for a surveyed tree: one for each modulefile, and random sequences."""

import random
from collections import defaultdict, namedtuple

# `subject` is the modulefile that the last but one step should load; a sequence has none.
Case = namedtuple("Case", "name tree steps subject")


def file_cases(tree):
    for module in tree.modules:
        route = tree.routes.get(module.level)
        first = [["use", str(module.level)]] if route is None else [["load", *route]] if route else []
        yield Case(f"{tree.name}/{module.path.relative_to(tree.root)}", tree,
                   [*first, ["load", module.name], ["unload", module.name]], module.path)


def short_name(module):
    return module.name.rpartition("/")[0] or module.name


class Walk:
    """Picks commands at random. A rough idea of what is loaded keeps most of them meaningful."""

    def __init__(self, tree, levels, seed):
        self.tree, self.levels, self.random = tree, levels, random.Random(seed)
        self.loaded, self.used = [], []

    def visible(self):
        folders = [self.tree.entry, *self.used]
        for module in self.loaded:
            if module.level in folders:
                folders += self.tree.opens.get(module.path, ())
        return [folder for folder in folders if folder in self.levels]

    def openers(self, level):
        return [module for module in self.levels[level] if self.tree.opens.get(module.path)]

    def spell(self, module):
        """The full name, the short one, or the start of the version."""
        short = short_name(module)
        partial = short + module.name[len(short):].split(".")[0]
        return self.random.choices([module.name, short, partial], [6, 3, 1])[0]

    def take(self, module):
        opens = self.tree.opens.get
        self.loaded = [other for other in self.loaded if short_name(other) != short_name(module)
                       and not (other.level == module.level and opens(other.path)
                                and opens(module.path))]
        self.loaded.append(module)
        return self.spell(module)

    def load(self):
        folders = self.visible()
        level = self.random.choice(folders + folders[-1:])
        openers = self.openers(level)
        deeper = openers and self.random.random() < (0.7 if level == folders[-1] else 0.3)
        count = 1 if deeper else self.random.choice([1, 1, 1, 2])
        pool = openers if deeper else self.levels[level]
        return ["load", *(self.take(self.random.choice(pool)) for _ in range(count))]

    def swap(self):
        openers = [module for module in self.loaded if self.tree.opens.get(module.path)]
        old = self.random.choice(openers * 3 + self.loaded)
        peers = self.openers(old.level) if old in openers else [
            module for module in self.levels[old.level] if short_name(module) == short_name(old)]
        others = [module for module in peers if module != old] or self.levels[old.level]
        self.loaded.remove(old)
        return ["swap", short_name(old), self.take(self.random.choice(others))]

    def unload(self):
        module = self.loaded.pop(self.random.randrange(len(self.loaded)))
        return ["unload", self.random.choice([module.name, short_name(module)])]

    def purge(self):
        self.loaded = []
        return ["purge"]

    def use(self):
        self.used.append(self.random.choice(sorted(self.levels)))
        return ["use", *self.random.choice([[], ["-a"]]), str(self.used[-1])]

    def unuse(self):
        return ["unuse", str(self.used.pop())]

    def step(self):
        some, several = bool(self.loaded), len(self.loaded) > 1
        weights = {self.load: 12, self.swap: 5 * some, self.unload: 4 * several,
                   self.purge: several, self.use: len(self.levels) > 1,
                   self.unuse: 3 * bool(self.used)}
        return self.random.choices(list(weights), list(weights.values()))[0]()


def sequence_cases(tree, count, length, seed):
    levels = defaultdict(list)
    for module in tree.modules:
        levels[module.level].append(module)
    if tree.entry not in levels:
        return
    for number in range(count):
        walk = Walk(tree, dict(levels), f"{seed} {tree.name} {number}")
        yield Case(f"{tree.name}/sequence-{number}", tree,
                   [walk.step() for _ in range(length)], None)
