"""A catalog that tests write to in SQL."""

import base64
import random

import pytest

from support.harness import files_below, wait_until


def literal(data):
    return "NULL" if data is None else f"x'{data.hex()}'"


def large(seed, size=5000):
    """Bytes that go into a pack."""
    return random.Random(seed).randbytes(size)


def decoded(content):
    return None if content is None else base64.b64decode(content)


def shows(root, expected):
    """Waits until a live mount has just these files."""

    def has_them():
        try:
            return files_below(root) == expected
        except FileNotFoundError:
            return False

    wait_until(has_them, seconds=5)


class Written:
    def __init__(self, rowfs):
        self.rowfs = rowfs
        self.path = rowfs.directory / "c.rowfs"

    def __call__(self, script, *options):
        return self.rowfs.sql(self.path, script, *options)

    def run(self, command, *arguments, status=0):
        return self.rowfs.run(command, self.path, *arguments, status=status)

    def fails(self, script):
        return self.run("sql", script, status=1).stderr

    def values(self, query, *options):
        return [tuple(row.values()) for row in self(query, *options)]

    def contents(self, table, column="b", *options):
        """Each row's bytes, by row id."""
        rows = self.values(f"SELECT _rowid, {column} FROM {table}", "--blobs=content", *options)
        return {row: decoded(content) for row, content in rows}

    def fill(self, *blobs):
        """Makes the table t (b BLOB), in a commit for each value."""
        self(
            "CREATE TABLE t (b BLOB)"
            + "".join(f"; INSERT INTO t VALUES ({literal(b)})" for b in blobs)
        )

    def packs(self):
        return sorted(self.path.parent.glob("c.rowfs.packs/*"))

    def log(self):
        return self.rowfs.rows("log", self.path)


@pytest.fixture
def db(rowfs):
    return Written(rowfs)
