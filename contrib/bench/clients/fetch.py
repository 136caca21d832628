"""fetch.py LIBRARY CALL TABLE WARM CALLS: times a library's calls on a table of `image` blobs.

CALLS is a JSON file with a list of (row, offset, length) for each call. With WARM as 1 they are
all made once before. Prints the seconds spent in the calls, and a hash of all that they gave.
"""

import json
import os
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

import xxhash

Requests = list[tuple[int, int, int]]


class Library(NamedTuple):
    """Each gives what the library does. `unwrap` takes the bytes out of one item, off the clock."""

    blobs: Callable[[list[int]], Iterable[Any]]
    ranges: Callable[[Requests], Iterable[Any]]
    files: Callable[[list[int]], list[Any]]
    unwrap: Callable[[Any], Any]


def by_lancedbs_names(table: Any, ids: Callable[[int], int] = int) -> Library:
    return Library(
        lambda rows: table.fetch_blobs("image", list(map(ids, rows))),
        lambda wanted: table.fetch_blob_ranges("image", [(ids(r), *rest) for r, *rest in wanted]),
        lambda rows: table.fetch_blob_files("image", list(map(ids, rows))),
        lambda scalar: scalar.as_buffer(),
    )


def open_rowfs(path: str) -> Library:
    import rowfs

    return by_lancedbs_names(rowfs.open(path)["files"])


def open_lancedb(uri: str) -> Library:
    import lancedb

    home, name = uri.removesuffix(".lance").rsplit("/", 1)
    table = lancedb.connect(home, storage_options={"allow_http": "true"}).open_table(name)
    ids = table.to_lance().to_table(["id"], with_row_id=True)["_rowid"].to_pylist()
    return by_lancedbs_names(table, ids.__getitem__)


def open_pylance(uri: str) -> Library:
    import lance

    dataset = lance.dataset(uri, storage_options={"allow_http": "true"})
    return Library(
        lambda rows: dataset.read_blobs("image", indices=rows),
        lambda wanted: dataset.read_blob_ranges("image", wanted, selector="indices"),
        lambda rows: dataset.take_blobs("image", indices=rows),
        lambda result: result[-1],
    )


def read_through_file(library: Library, wanted: Requests) -> list[bytes]:
    (file,) = library.files([wanted[0][0]])
    parts, position = [], 0
    for _, offset, length in wanted:
        if offset != position:
            file.seek(offset)
        parts.append(file.read(length))
        position = offset + length
    return parts


def make_calls(library: Library, call: str, calls: list[Requests]) -> tuple[float, int]:
    seconds, digest = 0.0, xxhash.xxh3_64()
    for wanted in calls:
        rows = [row for row, _, _ in wanted]
        start = time.perf_counter()
        if call == "file":
            parts: Iterable[Any] = read_through_file(library, wanted)
        else:
            parts = map(
                library.unwrap, library.blobs(rows) if call == "blobs" else library.ranges(wanted)
            )
        seconds += time.perf_counter() - start
        for part in parts:
            digest.update(part)
        del parts, part
    return seconds, digest.intdigest()


if __name__ == "__main__":
    name, call, table, warm, path = sys.argv[1:]
    os.environ["LANCE_IO_THREADS"] = "256" if "://" in table else "16"
    calls = [[tuple(request) for request in each] for each in json.loads(Path(path).read_text())]
    library = {"rowfs": open_rowfs, "pylance": open_pylance, "lancedb": open_lancedb}[name](table)
    make_calls(library, "ranges", [[(0, 0, 1)]])  # leaves out what a library does only once
    if warm == "1":
        make_calls(library, call, calls)
    print(*make_calls(library, call, calls))
