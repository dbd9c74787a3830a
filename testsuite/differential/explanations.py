# SPDX-License-Identifier: GPL-2.0-or-later
"""Reads the file that gives the reasons for known differences."""

from fnmatch import fnmatchcase

import compare
from jail import Failure


class Explanations:
    def __init__(self, path):
        self.rules = []
        try:
            lines = path.read_text(encoding="utf-8-sig").splitlines()
        except UnicodeDecodeError as error:
            raise Failure(f"{path}: not UTF-8: {error}") from error
        for number, line in enumerate(lines, 1):
            if line.strip() and not line.lstrip().startswith("#"):
                fields = [field.strip() for field in line.split("|", 2)]
                if len(fields) < 3 or not all(fields):
                    raise Failure(f"{path}:{number}: expected CASE | DIFFERENCE | REASON")
                self.rules.append(fields)

    def reason(self, case, difference):
        """Returns the reason of the first rule that matches, or None."""
        rules = [rule for rule in self.rules if fnmatchcase(case, rule[0])]
        texts = (compare.title(difference), compare.describe(difference)) if rules else ()
        return next((reason for _, pattern, reason in rules
                     if any(fnmatchcase(text, pattern) for text in texts)), None)
