# SPDX-License-Identifier: GPL-2.0-or-later
"""Keeps the peer's results, each under a hash of all that went into it."""

import gzip
import hashlib
import json
import os
import tempfile
import zlib

from jail import Failure

# Raise this when a change to the harness changes what is recorded.
FORMAT = 1


def digest(*inputs):
    return hashlib.sha256(json.dumps([FORMAT, inputs], sort_keys=True).encode()).hexdigest()[:32]


def files_under(root):
    """Yields every file and link under root, in a fixed order, leaving out git's own."""
    for folder, folders, names in os.walk(root):
        folders[:] = sorted(name for name in folders if name != ".git")
        links = [name for name in folders if os.path.islink(f"{folder}/{name}")]
        yield from (f"{folder}/{name}" for name in sorted(names + links))


def fingerprint(*roots):
    """A hash of the names and contents of all files under the roots."""
    total = hashlib.sha256()
    for root in roots:
        for path in files_under(root):
            total.update(os.fsencode(path) + b"\0")
            if os.path.islink(path):
                total.update(os.fsencode(os.readlink(path)))
            elif os.path.isfile(path):
                with open(path, "rb") as file:
                    total.update(file.read())
    return total.hexdigest()


class Cache:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)

    def has(self, key):
        return (self.folder / f"{key}.json.gz").exists()

    def get(self, key, compute):
        path = self.folder / f"{key}.json.gz"
        if path.exists():
            try:
                return json.loads(gzip.decompress(path.read_bytes()))
            except (ValueError, EOFError, gzip.BadGzipFile, zlib.error) as error:
                raise Failure(f"{path}: {error}; remove it to have it recorded again") from error
        value = compute()
        with tempfile.NamedTemporaryFile(dir=self.folder, prefix=".", delete=False) as file:
            file.write(gzip.compress(json.dumps(value).encode(), 3))
        os.replace(file.name, path)
        return value
