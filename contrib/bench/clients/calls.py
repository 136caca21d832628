"""calls.py LIBRARY CALL [SOURCE]: prints the median seconds of a call, and checks what it gave.

It runs where `data` is a data set and `db` a catalog of it. A run opens its database anew, so only
starting Python and its imports are left out.
"""

import random
import sqlite3
import sys
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import xxhash
from rowfs_bench.timing import median_of

QUERY = "SELECT id, label, score, caption FROM t"
BATCH = 64

library, call, *sources = sys.argv[1:]
module = import_module(library)
files = [line.split() for line in Path("data/files.txt").read_text().splitlines()]
rows = random.Random(1).sample(range(len(files)), len(files) // 5 + 1)
batches = [rows[start : start + BATCH] for start in range(0, len(rows), BATCH)]
paths = [files[row][2] for row in rows]


def rowfs_fetch() -> list[Any]:
    table = module.open("db")["t"]
    return [table.fetch_blobs("data", batch) for batch in batches]


def rowfs_file() -> list[bytes]:
    return [file.read() for file in module.open("db")["t"].fetch_blob_files("data", rows)]


def rowfs_fsspec() -> list[bytes]:
    found = filesystem(fo="db").cat([f"t/{path}" for path in paths])
    return [found[f"t/{path}"] for path in paths]


def sqlite_fetch() -> list[bytes]:
    db = sqlite3.connect("data/sqlite/files.db")
    db.execute("BEGIN")
    return [db.execute("SELECT data FROM t WHERE id = ?", [row]).fetchone()[0] for row in rows]


def sqlite_file() -> list[bytes]:
    db = sqlite3.connect("data/sqlite/files.db")
    db.execute("BEGIN")
    return [db.blobopen("t", "data", row, readonly=True).read() for row in rows]


def local_fsspec() -> list[bytes]:
    root = Path("data/loose").resolve()
    found = module.filesystem("file").cat([f"{root}/{path}" for path in paths])
    return [found[f"{root}/{path}"] for path in paths]


def duckdb(path: str, read_only: bool) -> Any:
    return module.connect(path, read_only, {"autoinstall_known_extensions": False})


def duckdb_add() -> range:
    """Closing the database puts it on disk."""
    with duckdb("added.duckdb", read_only=False) as db:
        return range(db.execute(f"CREATE TABLE t AS {sources[0]}").fetchone()[0])


CALLS: dict[str, Callable[[], Any]] = {
    "rowfs sql": lambda: module.open("db").sql(QUERY),
    "rowfs fetch": rowfs_fetch,
    "rowfs file": rowfs_file,
    "rowfs fsspec": rowfs_fsspec,
    "sqlite3 sql": lambda: sqlite3.connect("data/rows/rows.db").execute(QUERY).fetchall(),
    "sqlite3 fetch": sqlite_fetch,
    "sqlite3 file": sqlite_file,
    "fsspec fsspec": local_fsspec,
    "duckdb sql": lambda: duckdb("data/rows/rows.duckdb", True).execute(QUERY).to_arrow_table(),
    "duckdb add": duckdb_add,
}


def once() -> float:
    Path("added.duckdb").unlink(missing_ok=True)
    start = time.perf_counter()
    found = CALLS[f"{library} {call}"]()
    seconds = time.perf_counter() - start
    if call in ("sql", "add"):
        Path("count").write_text(f"{len(found)}\n")
        return seconds
    if (library, call) == ("rowfs", "fetch"):
        found = [value for batch in found for value in batch.to_pylist()]
    if list(map(xxhash.xxh3_64_intdigest, found)) != [int(files[row][1]) for row in rows]:
        sys.exit("wrong bytes")
    return seconds


if call in ("sql", "fetch"):
    import_module("pyarrow")
if (library, call) == ("rowfs", "fsspec"):
    filesystem = import_module("rowfs.fsspec").RowfsFileSystem
print(median_of(once))
