"""Parquet files that are damaged, encrypted, or as only old writers make them."""

import random
import struct
import subprocess

import pyarrow as pa
import pyarrow.parquet as pq
import pyarrow.parquet.encryption as encryption
import pytest
from support.handmade_parquet import (
    INT32,
    ONE,
    OPTIONAL,
    REFUSED,
    REPEATED,
    REQUIRED,
    leaf,
    levels,
    page,
    parquet,
)


@pytest.mark.parametrize("cause", REFUSED)
def test_bad_file_is_refused_with_its_name_and_the_cause(rowfs, tmp_path, cause):
    (tmp_path / "bad.parquet").write_bytes(REFUSED[cause])
    message = rowfs.fails("add", "c.rowfs", "t", "bad.parquet")
    assert "bad.parquet" in message
    assert cause in message


def values_of(rowfs, data):
    (rowfs.directory / "t.parquet").write_bytes(data)
    rowfs.run("add", "c.rowfs", "t", "t.parquet")
    return [row["c"] for row in rowfs.sql("c.rowfs", "SELECT c FROM t ORDER BY _rowid")]


def test_old_bit_packed_levels_are_read(rowfs):
    pages = page(bytes([0b10010000]) + struct.pack("<2i", 7, 8), 4, levels=4)
    assert values_of(rowfs, parquet([leaf(INT32, OPTIONAL)], [(pages, 4)], 4)) == [7, None, None, 8]


def test_old_list_without_a_wrapper_may_span_pages(rowfs):
    fields = [{3: REQUIRED, 4: "c", 5: 1, 6: 3}, leaf(INT32, REPEATED, "array")]
    pages = page(levels(0) + levels(1) + ONE, 1) + page(levels(1, 0) + levels(1, 0) + ONE, 2)
    assert values_of(rowfs, parquet(fields, [(pages, 3)], 2)) == ["[1,1]", "[]"]


@pytest.mark.parametrize("compression", ["none", "snappy"])
@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize("dictionary", [False, True])
def test_one_wrong_byte_in_a_page_with_a_checksum_is_refused(
    rowfs, tmp_path, compression, version, dictionary
):
    values = [random.Random(n).randbytes(200_000) for n in range(3)]
    path = tmp_path / "t.parquet"
    pq.write_table(
        pa.table({"data": values}),
        path,
        write_page_checksum=True,
        compression=compression,
        data_page_version=version,
        use_dictionary=dictionary,
    )
    rowfs.run("add", "c.rowfs", "whole", path)

    whole = path.read_bytes()
    for mark in (values[1][150_000:150_020], values[2][-20:]):
        path.write_bytes(whole.replace(mark, mark[:-1] + bytes([mark[-1] ^ 1])))
        message = rowfs.fails("add", "c.rowfs", "damaged", path)
        assert "t.parquet: column data, row group 0: page at byte 4" in message
        assert "its checksum is wrong" in message


class ClearKeys(encryption.KmsClient):
    def __init__(self, _connection):
        super().__init__()

    def wrap_key(self, key, _master):
        return key.hex()


@pytest.mark.parametrize("plaintext_footer", [False, True])
def test_encrypted_file_is_refused_by_name(rowfs, tmp_path, plaintext_footer):
    settings = encryption.EncryptionConfiguration(
        footer_key="f", column_keys={"k": ["data"]}, plaintext_footer=plaintext_footer
    )
    properties = encryption.CryptoFactory(ClearKeys).file_encryption_properties(
        encryption.KmsConnectionConfig(), settings
    )
    path = tmp_path / "locked.parquet"
    pq.write_table(pa.table({"data": [b"a"]}), path, encryption_properties=properties)
    message = rowfs.fails("add", "c.rowfs", "t", path)
    assert "locked.parquet" in message
    assert "is encrypted" in message


@pytest.mark.parametrize(
    "options",
    [
        {"compression": "none"},
        {"compression": "snappy", "data_page_version": "2.0"},
        {
            "compression": "none",
            "use_dictionary": False,
            "column_encoding": {"id": "DELTA_BINARY_PACKED", "file.bytes": "DELTA_BYTE_ARRAY"},
        },
    ],
)
def test_mutated_file_is_read_or_refused_by_name(rowfs, tmp_path, options):
    rows = [
        {
            "id": i,
            "file": {"bytes": b"ab" * 20 * i, "path": "a.x"},
            "list": [{"a": 0.5, "b": "c"}] * i,
        }
        for i in range(4)
    ]
    path = tmp_path / "t.parquet"
    plain = {"store_schema": False, "write_statistics": False}
    pq.write_table(pa.Table.from_pylist(rows), path, **plain, **options)
    original = path.read_bytes()

    outcomes = set()
    for seed in range(60):
        rng = random.Random(seed)
        data = bytearray(original)
        for _ in range(rng.randint(1, 3)):
            data[rng.randrange(len(data))] = rng.choice([0, 1, 127, 255, rng.randrange(256)])
        path.write_bytes(data)
        command = [rowfs.binary, "add", tmp_path / f"{seed}.rowfs", "t", path]
        done = subprocess.run(command, env=rowfs.env, capture_output=True, timeout=30, check=False)
        assert done.returncode == 0 or (done.returncode == 1 and b"t.parquet" in done.stderr), seed
        outcomes.add(done.returncode)
    assert outcomes == {0, 1}
