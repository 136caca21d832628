"""Writes and reads Lance tables with pylance; see lake_client.py."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import lake_client
import lance
import pyarrow as pa

os.environ["LANCE_IO_THREADS"] = "256"  # the default is 64


def write(directory: Path, _home: str, parts: Iterable[pa.Table]) -> None:
    field = lance.blob_field("image", inline_size_threshold=lake_client.SMALL_VALUE // 2)
    for part in parts:
        table = part.set_column(2, field, lance.blob_array(part["image"].to_pylist()))
        mode = "append" if (directory / "_versions").exists() else "create"
        lance.write_dataset(table, directory, mode=mode, data_storage_version="2.2")


def open_table(uri: str) -> lance.LanceDataset:
    return lance.dataset(uri, storage_options={"allow_http": "true"})


def scan(uri: str) -> int:
    batches = open_table(uri).scanner(blob_handling="blobs_descriptions").to_batches()
    return sum(batch.num_rows for batch in batches)


def read_by_scan(uri: str, _rows: list[int]) -> Iterator[tuple[int, bytes]]:
    scanner = open_table(uri).scanner(
        ["id", "image"], blob_handling="all_binary", batch_size=250, scan_in_order=False
    )
    for batch in scanner.to_batches():
        for row, image in zip(batch["id"].to_pylist(), batch["image"], strict=True):
            yield row, image.as_buffer()


def read_by_take(uri: str, rows: list[int]) -> Iterator[tuple[int, bytes]]:
    dataset = open_table(uri)

    def take(some: list[int]) -> list[bytes]:
        return [
            image for _, image in dataset.read_blobs("image", indices=some, preserve_order=True)
        ]

    yield from lake_client.in_calls(take, rows)


if __name__ == "__main__":
    lake_client.main(write, scan, {"pylance-scan": read_by_scan, "pylance-take": read_by_take})
