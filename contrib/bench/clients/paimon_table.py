"""Writes and reads Paimon tables with pypaimon; see lake_client.py."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import lake_client
import pyarrow as pa
from pypaimon import CatalogFactory, Schema
from pypaimon.table.file_store_table import FileStoreTable
from pypaimon.table.row.blob import BlobDescriptor

READS_A_CALL = 32
DESCRIPTORS = {"blob-as-descriptor": "true"}

pa.set_io_thread_count(256)  # which also bounds the connections


def write(directory: Path, _home: str, parts: Iterable[pa.Table]) -> None:
    catalog = CatalogFactory.create({"warehouse": str(directory)})
    catalog.create_database("db", True)
    options = {"row-tracking.enabled": "true", "data-evolution.enabled": "true"}
    schema = Schema.from_pyarrow_schema(lake_client.SCHEMA, options=options)
    catalog.create_table("db.images", schema, True)
    for part in parts:
        builder = catalog.get_table("db.images").new_batch_write_builder()
        writer = builder.new_write()
        writer.write_arrow(part)
        builder.new_commit().commit(writer.prepare_commit())
        writer.close()


def open_table(uri: str) -> Any:
    options = {
        "fs.s3.endpoint": os.environ["AWS_ENDPOINT_URL"],
        "s3.path-style-access": "true",
        "file-io.read-coalesce.max-gap": "4 kb",  # the default fetches unwanted rows when shuffled
    }
    return FileStoreTable.from_path(uri, options)


def plan(table: Any, columns: list[str]) -> tuple[Any, Any]:
    builder = table.new_read_builder().with_projection(columns)
    return builder.new_read(), builder.new_scan().plan().splits()


def scan(uri: str) -> int:
    read, splits = plan(open_table(uri).copy(DESCRIPTORS), lake_client.SCHEMA.names)
    return sum(batch.num_rows for batch in read.to_arrow_batch_reader(splits))


def read_by_scan(uri: str, _rows: list[int]) -> Iterator[tuple[int, bytes]]:
    read, splits = plan(open_table(uri), ["id", "image"])
    rows = read.to_arrow(splits, parallelism=4, blob_parallelism=16)
    for row, image in zip(rows["id"].to_pylist(), rows["image"], strict=True):
        yield row, image.as_buffer()


def read_by_descriptor(uri: str, rows: list[int]) -> Iterator[tuple[int, bytes]]:
    table = open_table(uri).copy(DESCRIPTORS)
    read, splits = plan(table, ["id", "image"])
    cells = read.to_arrow(splits, parallelism=8).to_pydict()
    serialized = dict(zip(cells["id"], cells["image"], strict=True))

    def take(some: list[int]) -> Iterable[bytes]:
        descriptors = (BlobDescriptor.deserialize(serialized[row]) for row in some)
        ranges = [(d.uri, d.offset, d.length) for d in descriptors]
        return list(table.file_io.read_ranges_coalesced_views(ranges, READS_A_CALL))

    yield from lake_client.in_calls(take, rows)


if __name__ == "__main__":
    readers = {"pypaimon-scan": read_by_scan, "pypaimon-ranges": read_by_descriptor}
    lake_client.main(write, scan, readers)
