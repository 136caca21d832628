"""What the tests of the stores share."""

import random

from support.archives import write_files
from support.harness import files_below

DATA = random.Random(1).randbytes(300_000)


def add(rowfs, *sources, status=0):
    """Adds objects as the files of table t in c.rowfs, and returns the command's messages."""
    return rowfs.run("add", "c.rowfs", "t", *sources, "--from", "files", status=status).stderr


def paths(rowfs):
    return [row["path"] for row in rowfs.sql("c.rowfs", "SELECT path FROM t ORDER BY _rowid")]


def exported(rowfs):
    rowfs.run("export", "c.rowfs", "t", "out")
    return files_below(rowfs.directory / "out")


def first_row(rowfs, *options, status=0):
    return rowfs.run("cat", "c.rowfs", ".rowfs/rows/t/0", *options, status=status)


def write_aws_files(rowfs, **files):
    write_files(rowfs.directory / "home/.aws", {k: text.encode() for k, text in files.items()})


def write_logins(rowfs, text):
    write_files(rowfs.directory / "home/.config/rowfs", {"credentials": text.encode()})


def stored_bytes(rowfs):
    """All that rowfs has written to its catalog and cache."""
    files = [*rowfs.directory.glob("c.rowfs*"), *rowfs.cache.rglob("*")]
    return b"".join(path.read_bytes() for path in files if path.is_file())
