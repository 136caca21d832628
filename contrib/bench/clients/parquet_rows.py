"""Reads images from remote Parquet files with one library. Prints the seconds that it took, then
each row's id and hash. Each library is imported by its own functions, so that its memory is its
own. Footers, a Parquet file's index, are read before the clock starts where the library can."""

import argparse
import os
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import xxhash


@dataclass
class Job:
    keys: list[str]
    rows: list[int]
    threads: int
    seconds: float
    start: float = 0
    digests: dict[int, int] = field(default_factory=dict)

    @property
    def urls(self) -> list[str]:
        return [f"s3://{key}" for key in self.keys]

    def start_clock(self) -> None:
        self.start = time.perf_counter()

    def elapsed(self) -> float:
        return time.perf_counter() - self.start

    def pick(self, read: Callable[[int], bytes]) -> None:
        """Reads the rows one at a time on each thread."""

        def take(row: int) -> None:
            if self.elapsed() < self.seconds:
                self.digests[row] = xxhash.xxh3_64_intdigest(read(row))

        self.start_clock()
        with ThreadPoolExecutor(self.threads) as pool:
            list(pool.map(take, self.rows))

    def scan(self, stream: Iterator[tuple[int, bytes]]) -> None:
        """Takes the rows as they pass."""
        wanted = set(self.rows)
        self.start_clock()
        for row, image in stream:
            if row in wanted:
                self.digests[row] = xxhash.xxh3_64_intdigest(image)
            if self.elapsed() >= self.seconds:
                break


def arrow_s3() -> Any:
    import pyarrow.fs

    pyarrow.set_io_thread_count(64)
    return pyarrow.fs.S3FileSystem(endpoint_override=os.environ["AWS_ENDPOINT_URL"])


def arrow_dataset(job: Job) -> Any:
    import pyarrow.dataset

    dataset = pyarrow.dataset.dataset(job.keys, filesystem=arrow_s3(), format="parquet")
    for fragment in dataset.get_fragments():
        fragment.ensure_complete_metadata()
    return dataset


def pyarrow_pick(job: Job) -> None:
    files = arrow_dataset(job).get_fragments()
    groups = [group for file in files for group in file.split_by_row_group()]
    places = [(group, index) for group in groups for index in range(group.row_groups[0].num_rows)]

    def read(row: int) -> Any:
        group, index = places[row]
        return group.to_table(columns=["image"])["image"][index]["bytes"].as_buffer()

    job.pick(read)


def pyarrow_scan(job: Job) -> None:
    dataset = arrow_dataset(job)

    def stream() -> Iterator[tuple[int, bytes]]:
        for batch in dataset.to_batches(columns=["id", "image"], fragment_readahead=16):
            for row, image in zip(batch["id"], batch["image"].field("bytes"), strict=True):
                yield row.as_py(), image.as_buffer()

    job.scan(stream())


def fsspec_s3() -> Any:
    """pyarrow's S3 client, which is C++, for the libraries that take an fsspec filesystem."""
    from fsspec.implementations.arrow import ArrowFSWrapper

    class S3(ArrowFSWrapper):  # type: ignore[misc]
        protocol = "s3"

        def __init__(self, **_: object) -> None:
            super().__init__(arrow_s3())

    return S3


def duckdb_pick(job: Job) -> None:
    import duckdb

    # Its own S3 client is an extension, which it would download.
    database = duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 16})
    database.register_filesystem(fsspec_s3()())
    database.execute("SET GLOBAL parquet_metadata_cache = true")
    database.execute("SET GLOBAL disable_parquet_prefetching = true")  # it garbles fsspec reads
    query = "SELECT image.bytes FROM read_parquet(?) WHERE id = ?"
    database.execute(query, [job.urls, -1]).fetchall()
    job.pick(lambda row: database.cursor().execute(query, [job.urls, row]).fetchall()[0][0])


def datasets_scan(job: Job) -> None:
    os.environ["HF_HUB_OFFLINE"] = "1"
    import datasets
    import fsspec

    fsspec.register_implementation("s3", fsspec_s3(), clobber=True)
    rows = datasets.load_dataset("parquet", data_files=job.urls, split="train", streaming=True)
    job.scan((row["id"], row["image"]["bytes"]) for row in rows)


TASKS = {
    "pyarrow-pick": pyarrow_pick,
    "pyarrow-scan": pyarrow_scan,
    "duckdb-pick": duckdb_pick,
    "datasets-pick": datasets_scan,
    "datasets-scan": datasets_scan,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=Path, required=True, help="a file of row ids")
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--seconds", type=float, required=True)
    parser.add_argument("task", choices=TASKS)
    parser.add_argument("keys", nargs="+", metavar="BUCKET/KEY")
    arguments = parser.parse_args()

    rows = [int(row) for row in arguments.rows.read_text().split()]
    job = Job(arguments.keys, rows, arguments.threads, arguments.seconds)
    TASKS[arguments.task](job)
    print(job.elapsed())
    for row, digest in job.digests.items():
        print(row, digest)
    sys.stdout.flush()
    os._exit(0)  # a stream that was left in its middle can hang the exit


if __name__ == "__main__":
    main()
