"""Input past each limit of docs/limits.md is refused by name, with little memory, time and disk."""

import gzip
import resource
import struct
import tarfile
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.archives import write_file, write_tar, write_zip
from support.handmade_parquet import (
    BYTE_ARRAY,
    INT32,
    ONE_ROW,
    OPTIONAL,
    leaf,
    page,
    parquet,
    thrift,
    varint,
)
from support.handmade_zip import handmade, member
from support.shards import MIB

# The sanitizers reserve more memory than any cap allows.
pytestmark = pytest.mark.once


def run_capped(rowfs, *arguments, memory=256 * MIB, **options):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))
        resource.setrlimit(resource.RLIMIT_FSIZE, (64 * MIB, 64 * MIB))
        resource.setrlimit(resource.RLIMIT_CPU, (10, 10))

    return rowfs.run(*arguments, preexec_fn=cap, **options)


def refusal(rowfs, *arguments, **options):
    return run_capped(rowfs, *arguments, status=1, **options).stderr


def with_footer(footer):
    return b"PAR1" + footer + struct.pack("<I", len(footer)) + b"PAR1"


def wide(count, kind):
    fields = [leaf(kind, name=f"c{i}") for i in range(count)]
    return parquet([{4: "g", 5: count}, *fields], [(page(bytes(4), 1), 1)] * count, 1)


def nulls(pages, rows):
    """Each page is a few bytes, and stands for 2^30 values."""
    run = varint(2**31) + b"\0"
    chunk = page(struct.pack("<I", len(run)) + run, 2**30) * pages
    return parquet([leaf(INT32, OPTIONAL)], [(chunk, pages * 2**30)], rows)


def many_chunks(count):
    chunks = b"\x19\xfc" + varint(count) + bytes(count)
    return with_footer(b"\x49\x1c" + chunks + b"\0\0")


def text_of(size):
    body = pa.compress(struct.pack("<I", size) + bytes(size), "zstd", asbytes=True)
    header = thrift({1: 0, 2: size + 4, 3: len(body), 5: {1: 1, 2: 0}})[1]
    return parquet([leaf(BYTE_ARRAY) | {6: 0}], [(header + body, 1)], 1, codec=6)


def dictionary_of(count):
    header = thrift({1: 2, 2: 0, 3: 0, 7: {1: count, 2: 0}})[1]
    return parquet([leaf(INT32)], [(header, 1)], 1)


def decimal_of(size):
    pages = page(struct.pack("<I", size) + bytes(size), 1)
    return parquet([leaf(BYTE_ARRAY) | {6: 5, 7: 0, 8: 200}], [(pages, 1)], 1)


def one_list(value, count):
    values = pa.DictionaryArray.from_arrays(pa.repeat(0, count), [value])
    sink = pa.BufferOutputStream()
    table = pa.table({"c": pa.ListArray.from_arrays([0, count], values)})
    pq.write_table(table, sink, write_statistics=False)
    return sink.getvalue().to_pybytes()


def endless(start, filler):
    """Decompresses to `start` and 4 GiB of `filler`."""
    return gzip.compress(start) + gzip.compress(filler * (16 * MIB // len(filler))) * 256


def long_tar_name():
    header = tarfile.TarInfo("././@LongLink")
    header.type, header.size = tarfile.GNUTYPE_LONGNAME, 2**32
    first = tarfile.TarInfo("a").tobuf(tarfile.GNU_FORMAT)
    return endless(first + header.tobuf(tarfile.GNU_FORMAT), b"n")


def json_keys(count):
    return b"".join(b'{"uri": null, "k%d": 1}\n' % i for i in range(count))


FILES = [
    ("a.parquet", "more than 4194304 column chunks", lambda: many_chunks(2**22 + 1)),
    ("a.parquet", "more than 32768 fields", lambda: wide(2**15, INT32)),
    ("a.parquet", "more than 1900 columns", lambda: wide(1901, BYTE_ARRAY)),
    ("a.parquet", "each with files counts as two", lambda: wide(951, BYTE_ARRAY)),
    (
        "a.parquet",
        "nested more than 64 deep",
        lambda: parquet([{4: "g", 5: 1}] * 30000 + [leaf(INT32)], ONE_ROW, 1),
    ),
    (
        "a.parquet",
        "passes the limit of 1 KiB",
        lambda: parquet([leaf(INT32, name="n" * 1025)], ONE_ROW, 1),
    ),
    (
        "a.parquet",
        "metadata passes the limit of 16 MiB",
        lambda: with_footer(thrift({5: [{1: "huggingface", 2: " " * 17 * MIB}]})[1]),
    ),
    ("a.parquet", "nested too deeply", lambda: with_footer(b"\xfc" * MIB)),
    ("a.parquet", "more than 1073741824 rows", lambda: nulls(2, 2**31)),
    ("a.parquet", "more than 8589934592 values", lambda: nulls(9, 1)),
    ("a.parquet", "more than 16777216 values", lambda: dictionary_of(2**24 + 1)),
    ("a.parquet", "more than 64 bytes", lambda: decimal_of(65)),
    ("a.parquet", "passes the limit of 256 MiB", lambda: text_of(256 * MIB + 1)),
    ("a.parquet", "more than 1048576 blobs", lambda: one_list(b"", 2**20 + 1)),
    ("a.csv.gz", "longer than 16 MiB", lambda: endless(b"uri\n", b"x")),
    ("a.csv.gz", "line 2: a quoted cell", lambda: endless(b'uri,text\n,"', b"x" * 99 + b"\n")),
    ("a.csv.gz", "no column is named uri", lambda: endless(b"", b"a,b\n")),
    ("a.csv", "more than 1000 columns", lambda: b"uri" + b",c" * 1000 + b"\n"),
    ("a.jsonl.gz", "longer than 16 MiB", lambda: endless(b'{"uri": "', b"x")),
    ("a.jsonl", "more than 1000 columns", lambda: json_keys(5000)),
    ("a.jsonl", "maximum parsing depth", lambda: b'{"uri": null, "a": ' + b"[" * MIB),
    ("a.tar.gz", "header too large", long_tar_name),
]


@pytest.mark.parametrize(("name", "cause", "make"), FILES, ids=[f"{n}: {c}" for n, c, _ in FILES])
def test_a_file_past_a_limit_is_refused(rowfs, tmp_path, name, cause, make):
    message = refusal(rowfs, "add", "c.rowfs", "t", write_file(tmp_path / name, make()))
    assert name in message
    assert cause in message


def test_a_huge_footer_is_not_read(rowfs, tmp_path):
    with open(tmp_path / "a.parquet", "wb") as file:
        file.seek(2**31)
        file.write(struct.pack("<I", 2**30 + 1) + b"PAR1")
    assert "footer passes the limit of 1024" in refusal(rowfs, "add", "c.rowfs", "t", "a.parquet")


def test_json_is_given_up_at_its_limit(rowfs, tmp_path):
    path = write_file(tmp_path / "a.parquet", one_list("x" * (MIB // 2), 100_000))
    message = refusal(rowfs, "add", "c.rowfs", "t", path, memory=640 * MIB)
    assert "JSON passes the limit of 256 MiB" in message


def test_the_widest_table_works_and_takes_no_further_column(rowfs, tmp_path):
    path = write_file(tmp_path / "a.parquet", wide(949, BYTE_ARRAY))
    run_capped(rowfs, "add", "c.rowfs", "t", path)
    run_capped(
        rowfs, "sql", "c.rowfs", "ALTER TABLE t ADD k; ALTER TABLE t ADD n INT; UPDATE t SET n = 7"
    )
    assert rowfs.sql("c.rowfs", 'SELECT n, length("g.c948") AS size FROM t') == [
        {"n": 7, "size": 0}
    ]
    assert "more than 1900 columns" in refusal(rowfs, "sql", "c.rowfs", "ALTER TABLE t ADD m INT")


def test_a_member_of_any_stated_size_costs_only_what_is_read(rowfs, tmp_path):
    frame = pa.compress(bytes(64 * MIB), "zstd", asbytes=True)
    huge = member(b"huge", stored=frame * 63, method=93, size=63 * 64 * MIB)
    run_capped(rowfs, "add", "c.rowfs", "t", handmade(tmp_path / "a.zip", huge))
    assert run_capped(rowfs, "cat", "c.rowfs", "t/huge", "--length=9").stdout == bytes(9)


def test_a_zstd_window_past_the_limit_is_not_allocated(rowfs, tmp_path):
    frame = b"\x28\xb5\x2f\xfd\x00\xa0" + b"\x21\0\0data"  # says that it needs 1 GiB
    path = handmade(tmp_path / "a.zip", member(b"a", stored=frame, method=93))
    run_capped(rowfs, "add", "c.rowfs", "t", path)
    assert "too much memory" in refusal(rowfs, "cat", "c.rowfs", "t/a")


def test_the_longest_names_are_shortened(rowfs, tmp_path):
    path = write_zip(tmp_path / "a.zip", {"d/" * 32767 + "f": b"1"}, zipfile.ZIP_STORED)
    write_tar(tmp_path / "a.tar", {"d/" * 400_000 + "f": b"2"})
    for table, source in {"z": path, "t": "a.tar"}.items():
        assert "1 name was changed" in run_capped(rowfs, "add", "c.rowfs", table, source).stderr


def test_a_shard_of_too_many_extensions_is_refused(rowfs, tmp_path):
    path = write_tar(tmp_path / "a.tar", {f"a.e{i}": b"" for i in range(257)})
    assert "more than 256" in refusal(rowfs, "add", "c.rowfs", "t", path, "--from=webdataset")


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("{0..999}{0..999}{0..999}", "at most 1000000 names"),
        ("{a,b}" * 65, "at most 64 braces"),
        ("*/" * 63 + "*", "at most 62 directories"),
    ],
)
def test_a_pattern_past_a_limit_is_refused(rowfs, source, cause):
    assert cause in refusal(rowfs, "add", "c.rowfs", "t", source)


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("CREATE TABLE u (v VECTOR(65537))", "65536"),
        ("CREATE TABLE u (b BLOB) WITH (inline_limit = 1048577)", "1048576"),
        (f"CREATE TABLE u ({', '.join(f'c{i}' for i in range(9000))})", "more than 1900 columns"),
        ("SELECT read_blob(blob_ref('huge'))", "more than the 1000000000"),
        ("SELECT " + "1 + " * 50_000 + "1", "maximum depth 1000"),
        ("SELECT " + "length(" * 50_000, "parser stack overflow"),
    ],
    ids=lambda text: text[:30],
)
def test_sql_past_a_limit_is_refused(rowfs, tmp_path, script, cause):
    with open(tmp_path / "huge", "wb") as file:
        file.truncate(10**9 + 1)
    rowfs.run("sql", "c.rowfs", "CREATE TABLE t (b BLOB)")
    assert cause in refusal(rowfs, "sql", "c.rowfs", input=script.encode())


def test_a_plan_past_its_limits_leaves_the_mount_working(rowfs, tmp_path):
    point = rowfs.mount(write_tar(tmp_path / "a.tar", {"a": b"1"}))
    assert "over 255 bytes" in rowfs.fails("plan", point, "--name", "n" * 256, status=2)
    done = run_capped(rowfs, "plan", point, input=b"a" * 15_000 + b"\n" + b"a" * 14_999 + b"\n")
    assert "1 of the paths" in done.stderr
    assert rowfs.stats(point)["plan_paths"] == 1
    assert (point / "a").read_bytes() == b"1"
