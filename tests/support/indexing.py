"""Small sources for the tests of indexing, and ways to see what a catalog made of them."""

import random
import shutil
import sqlite3
from contextlib import closing


def members(prefix, count=3, size=600):
    """Names with bytes that depend on them."""
    names = [f"{prefix}{i}.bin" for i in range(count)]
    return {name: random.Random(name).randbytes(size) for name in names}


def contents(rowfs, catalog="c.rowfs"):
    """The bytes of each row of table t, by its path."""
    rows = rowfs.sql(catalog, "SELECT path, hex(read_blob(data)) AS hex FROM t")
    found = {row["path"]: bytes.fromhex(row["hex"]) for row in rows}
    assert len(found) == len(rows)
    return found


def by_path(rowfs, expression):
    rows = rowfs.sql("c.rowfs", f"SELECT path, {expression} AS value FROM t ORDER BY _rowid")
    return {row["path"]: row["value"] for row in rows}


def drop_cached_data(rowfs):
    """So that whatever is read next shows in the server's log."""
    for path in rowfs.cache.iterdir():
        if path.is_file():
            path.unlink()
        elif path.name != "catalogs":
            shutil.rmtree(path)


def snapshot(directory, pattern="c.rowfs*"):
    """The bytes of a catalog and of all its packs."""
    paths = [*directory.glob(pattern), *directory.glob(f"{pattern}/*")]
    return {path: path.is_file() and path.read_bytes() for path in paths}


def catalog_dump(rowfs, catalog):
    """All that its file holds, less when it was made and what its packs happen to be called."""
    with closing(sqlite3.connect(":memory:")) as copy:
        with closing(sqlite3.connect(rowfs.directory / catalog)) as original:
            original.backup(copy)
        times = "SELECT time FROM rowfs_commits"
        copy.execute(f"UPDATE rowfs_entries SET mtime = 0 WHERE mtime IN ({times})")
        copy.execute("UPDATE rowfs_commits SET time = 0")
        copy.execute("UPDATE rowfs_objects SET uri = '', etag = '', mtime = 0 WHERE managed")
        return list(copy.iterdump())
