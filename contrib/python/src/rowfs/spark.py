"""`rowfs add`, with its shards read by the executors of an Apache Spark cluster.

The driver lists the tasks, executors run `rowfs scan` on them, and the driver merges what they
send back. The machines share no filesystem. See docs/spark.md.
"""

import math
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

from pyspark import RDD, SparkContext, StorageLevel
from pyspark.sql import SparkSession

from .mounting import StrPath, command_environment, command_flags

# Few, so that little is lost with a task that fails, but enough to hide a store's delay.
SHARDS_A_TASK = 4

# A part may hold a whole shard's bytes, so it travels in pieces, and never fills a heap.
PIECE_BYTES = 1 << 20
FETCH_BYTES = 64 << 20

# Nothing reads an executor's cache afterwards.
SCAN_CACHE = "256M"

Piece = tuple[tuple[str, int], bytes]  # a part's name and an offset in it; the bytes there


def add(
    spark: SparkSession,
    catalog: StrPath,
    table: str,
    source: StrPath,
    *more: StrPath,
    **options: object,
) -> None:
    """Does what `rowfs add` does, in one commit to a catalog on the driver.

    Options are named as for `rowfs.mount`. A wrong call raises ValueError, a failure on the driver
    OSError, and a task that has used up its attempts whatever Spark raises.
    """
    sources = map(str, (source, *more))
    arguments = [*command_flags(options), "--", os.fspath(catalog), table, *sources]
    tasks = _rowfs(["add", "--list-tasks", *arguments]).stdout.splitlines()
    scan_flags = list(command_flags({name: options.get(name) for name in ("allow", "merge_gap")}))

    with tempfile.TemporaryDirectory(prefix="rowfs-parts-") as parts:
        if tasks:
            _gather(_scan_all(spark.sparkContext, tasks, scan_flags), Path(parts))
        sys.stderr.write(_rowfs(["add", f"--parts={parts}", *arguments]).stderr)


def _rowfs(arguments: Sequence[str], lines: Iterable[str] = ()) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(
        ["rowfs", *arguments],
        input="".join(f"{line}\n" for line in lines),
        env=command_environment(),
        capture_output=True,
        encoding="utf-8",
    )
    if done.returncode != 0:
        said = done.stderr.strip() or f"rowfs {arguments[0]} ended with status {done.returncode}"
        raise (ValueError if done.returncode == 2 else OSError)(said)
    return done


def _scan_all(context: SparkContext, tasks: list[str], flags: list[str]) -> "RDD[Piece]":
    count = max(math.ceil(len(tasks) / SHARDS_A_TASK), min(len(tasks), context.defaultParallelism))
    return context.parallelize(tasks, count).mapPartitions(partial(_scan, flags))


def _scan(flags: list[str], tasks: Iterable[str]) -> Iterator[Piece]:
    """Runs on an executor, on the disk that Spark has given it for scratch."""
    scratch = os.environ.get("SPARK_LOCAL_DIRS", "").split(",")[0] or None
    with tempfile.TemporaryDirectory(dir=scratch) as home:
        cache = [f"--cache-dir={home}/cache", f"--cache-size={SCAN_CACHE}"]
        _rowfs(["scan", f"{home}/parts", *cache, *flags], tasks)
        for path in Path(home, "parts").iterdir():
            with path.open("rb") as part:
                while piece := part.read(PIECE_BYTES):
                    yield (path.name, part.tell() - len(piece)), piece


def _gather(pieces: "RDD[Piece]", directory: Path) -> None:
    """Writing a piece twice changes nothing, and a part's checksum guards it as a whole."""
    pieces.persist(StorageLevel.DISK_ONLY)
    try:
        size = pieces.values().map(len).sum()
        fetches = pieces.partitionBy(size // FETCH_BYTES + 1)
        for (name, offset), piece in fetches.toLocalIterator(prefetchPartitions=True):
            with open(os.open(directory / name, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as part:
                part.seek(offset)
                part.write(piece)
    finally:
        pieces.unpersist()
