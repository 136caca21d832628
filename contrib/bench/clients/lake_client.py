"""The commands of a lake format's client, which gives `main` what is particular to the format.

    write-files DIRECTORY HOME DATA     makes a table of a data set's files
    write-rows DIRECTORY HOME FIRST N   makes one of N small values, or if FIRST > 0 appends them
    scan TABLE                          prints the number of descriptors, and the time they took
    read TABLE READER ROWS SECONDS      prints the time, and then each row's number and hash

A table has the columns `id`, `name` and the out-of-line blob `image`. HOME is where DIRECTORY will
be when it is read. Starting Python and importing are not timed.
"""

import sys
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import xxhash

SCHEMA = pa.schema({"id": pa.int64(), "name": pa.string(), "image": pa.large_binary()})
FILES_A_PART = 2500
ROWS_A_PART = 100_000
SMALL_VALUE = 64

# Together a tenth of the data, which is what rowfs may cache in the shuffled pass.
ROWS_A_CALL = 125
CALLS_AT_ONCE = 8

# Gets DIRECTORY, HOME, and parts of SCHEMA to append, each as a fragment or file group.
Write = Callable[[Path, str, Iterable[pa.Table]], None]

# Reads all columns, with descriptors for the blobs, and returns the number of rows.
Scan = Callable[[str], int]

# Gets the ids of the rows that are wanted, and gives each with its bytes, in about that order.
Read = Callable[[str, list[int]], Iterable[tuple[int, bytes]]]


def parts_of_files(data: Path) -> Iterator[pa.Table]:
    names = [line.split()[2] for line in (data / "files.txt").read_text().splitlines()]
    for start in range(0, len(names), FILES_A_PART):
        part = names[start : start + FILES_A_PART]
        images = [(data / "loose" / name).read_bytes() for name in part]
        yield pa.table([range(start, start + len(part)), part, images], schema=SCHEMA)


def parts_of_rows(first: int, count: int) -> Iterator[pa.Table]:
    for start in range(first, first + count, ROWS_A_PART):
        ids = range(start, min(start + ROWS_A_PART, first + count))
        images = [number.to_bytes(SMALL_VALUE, "little") for number in ids]
        yield pa.table([ids, [f"{number}.jpg" for number in ids], images], schema=SCHEMA)


def in_calls(
    take: Callable[[list[int]], Iterable[bytes]], rows: list[int]
) -> Iterator[tuple[int, bytes]]:
    """Each row with its bytes, from calls of `take` that overlap."""

    def call(some: list[int]) -> list[tuple[int, bytes]]:
        return list(zip(some, take(some), strict=True))

    calls: deque[Future[list[tuple[int, bytes]]]] = deque()
    with ThreadPoolExecutor(CALLS_AT_ONCE) as pool:
        for start in range(0, len(rows), ROWS_A_CALL):
            calls.append(pool.submit(call, rows[start : start + ROWS_A_CALL]))
            if len(calls) == CALLS_AT_ONCE:
                yield from calls.popleft().result()
        for pending in calls:
            yield from pending.result()


def time_reading(read: Read, table: str, rows: list[int], seconds: float) -> None:
    lines = []
    start = time.perf_counter()
    for row, image in read(table, rows):
        lines.append(f"{row} {xxhash.xxh3_64_intdigest(image)}")
        if time.perf_counter() - start > seconds:
            break
    print(time.perf_counter() - start, *lines, sep="\n")


def main(write: Write, scan: Scan, readers: Mapping[str, Read]) -> None:
    match sys.argv[1:]:
        case ["write-files", directory, home, data]:
            write(Path(directory), home, parts_of_files(Path(data)))
        case ["write-rows", directory, home, first, count]:
            write(Path(directory), home, parts_of_rows(int(first), int(count)))
        case ["scan", table]:
            start = time.perf_counter()
            print(scan(table), time.perf_counter() - start)
        case ["read", table, reader, rows, seconds]:
            wanted = [int(row) for row in Path(rows).read_text().split()]
            time_reading(readers[reader], table, wanted, float(seconds))
        case _:
            sys.exit(__doc__)
