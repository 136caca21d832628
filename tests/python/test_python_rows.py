"""Rows in and out of librowfs as Arrow, against pyarrow's own reading of the same values."""

import datetime as dt
import json
import random
import signal
import subprocess
import sys
import uuid
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.class_labels import labelled
from support.harness import files_below
from support.library import catalog, package, python_environment
from support.servers import http_server

pytestmark = pytest.mark.once

PNG = b"\x89PNG\r\n\x1a\n" + bytes(3000)
ROWS = [{"id": 1, "image": PNG}, {"id": 2, "image": None}, {"id": 3, "image": b""}]


def blobs(table, column):
    return table.fetch_blobs(column, range(len(table))).to_pylist()


@pytest.mark.parametrize(
    "make",
    [
        lambda rows: rows,
        iter,
        pa.Table.from_pylist,
        lambda rows: pa.Table.from_pylist(rows).to_pydict(),
        lambda rows: (pa.RecordBatch.from_pylist(rows)[i : i + 1] for i in range(3)),
        pd.DataFrame,
        pl.DataFrame,
        lambda rows: duckdb.from_arrow(pa.Table.from_pylist(rows)),
    ],
    ids=["dicts", "iterator", "pyarrow", "columns", "batches", "pandas", "polars", "duckdb"],
)
def test_any_arrow_producer_makes_a_table_that_the_command_reads(rowfs, catalog, make):
    table = catalog.create_table("t", make(ROWS))
    table.add(make(ROWS))
    assert table.blob_columns() == ["image"]
    assert blobs(table, "image") == [PNG, None, b""] * 2
    assert catalog.sql("SELECT id FROM t")["id"].to_pylist() == [1, 2, 3] * 2
    assert files_below(rowfs.mount("c.rowfs") / "t") == {
        "0.png": PNG,
        "2": b"",
        "3.png": PNG,
        "5": b"",
    }


def test_a_pandas_index_is_a_column_only_if_it_has_a_name(catalog):
    frame = pd.DataFrame(ROWS)
    table = catalog.create_table("t", frame.iloc[[2, 0, 1]])
    table.add([frame.iloc[[0, 0]]])
    table.add(frame.set_index("id"))
    table.add(frame.set_index("id", drop=False))
    found = catalog.sql("SELECT * FROM t")
    assert found.column_names == ["_rowid", "id", "image", "_source"]
    assert found["id"].to_pylist() == [3, 1, 2, 1, 1, 1, 2, 3, 1, 2, 3]


KILLED = """
import os, pyarrow as pa, rowfs, sys
def batches():
    yield from [pa.table({"a": ["x" * 200] * 10_000})] * int(sys.argv[1])
    os.kill(os.getpid(), 9)
rowfs.open("c.rowfs").create_table("t", batches())
"""


@pytest.mark.parametrize("batches", ["2", "40"])
def test_a_catalog_whose_first_write_was_killed_counts_as_missing(rowfs, package, batches):
    done = subprocess.run([sys.executable, "-c", KILLED, batches], env=python_environment(rowfs))
    assert done.returncode == -signal.SIGKILL
    assert (rowfs.directory / "c.rowfs").exists()
    with package.open("c.rowfs") as catalog:
        assert "t" not in catalog
        with pytest.raises(ValueError, match="UNIQUE"):
            catalog.create_table("t", ROWS * 2, key="id")
        assert blobs(catalog.create_table("t", ROWS), "image") == [PNG, None, b""]


@pytest.mark.parametrize(
    ("key", "cause"), [("a", "UNIQUE .* t.a"), ("b", "NOT NULL .* t.b"), ("c", "no such column")]
)
def test_a_key_that_cannot_tell_the_rows_apart_is_refused(catalog, key, cause):
    with pytest.raises(ValueError, match=cause):
        catalog.create_table("t", [{"a": 1, "b": 1}, {"a": 1, "b": None}], key=key)


def test_a_path_is_a_reference(catalog, tmp_path):
    path = tmp_path / "a.png"
    path.write_bytes(PNG)
    rows = [{"b": path}, {"b": {"uri": path, "length": 4}}]
    assert blobs(catalog.create_table("t", rows), "b") == [PNG, PNG[:4]]


@pytest.mark.parametrize(
    ("rows", "error", "complaint"),
    [
        ({"name": "cat", "image": b"abc"}, ValueError, "name: is not a list of values"),
        ({"a": [1, 2], "b": [1]}, ValueError, "a has 2, b has 1"),
        ([(1, b"x")], TypeError, "list of dicts, not <class 'tuple'>"),
        ([{"a": 1}, None], TypeError, "list of dicts, not <class 'NoneType'>"),
    ],
)
def test_rows_of_a_wrong_shape_are_refused(catalog, rows, error, complaint):
    with pytest.raises(error, match=complaint):
        catalog.create_table("t", rows)


SCALARS = {
    "bool": pa.array([True, False, None]),
    "int8": pa.array([-128, 127, None], pa.int8()),
    "uint16": pa.array([0, 65535, None], pa.uint16()),
    "uint32": pa.array([0, 2**32 - 1, None], pa.uint32()),
    "int64": pa.array([-(2**63), 2**63 - 1, None]),
    "uint64": pa.array([1, 2**64 - 1, None], pa.uint64()),
    "half": pa.array(np.array([1.5, -0.25, 65504], np.float16)),
    "float": pa.array([0.1, float("inf"), None], pa.float32()),
    "double": pa.array([0.1, -1e300, None]),
    "text": pa.array(["", "ü\0'\"", None]),
    "large": pa.array(["a", "b" * 99, None], pa.large_string()),
    "dictionary": pa.array(["x", "y", None]).dictionary_encode(),
    "decimal": pa.array([Decimal("-12.50"), Decimal("0.01"), None]),
    "wide": pa.array([Decimal(10**50), Decimal(-1), None], pa.decimal256(60, 3)),
    "date": pa.array([dt.date(2024, 2, 29), dt.date(1900, 1, 1), None]),
    "date64": pa.array([dt.date(2024, 2, 29), dt.date(1900, 1, 1), None], pa.date64()),
    "time": pa.array([dt.time(13, 5), dt.time(0), None], pa.time32("s")),
    "seconds": pa.array([-1, 1_700_000_000, None], pa.timestamp("s")),
    "zoned": pa.array([-1, 10**18, None], pa.timestamp("ns", "Asia/Tokyo")),
    "duration": pa.array([5, -5, None], pa.duration("ms")),
    "uuid": pa.array([uuid.UUID(int=7).bytes, bytes(16), None], pa.uuid()),
    "nothing": pa.nulls(3),
    "vector": pa.array([[1, 2], [3, 4.5], None], pa.list_(pa.float32())),
    "ragged": pa.array([[1], [], None], pa.list_(pa.float32())),
    "record": pa.array([{"a": [1, None], "b": 'q"'}, {"a": None, "b": None}, None]),
    "map": pa.array([[(1, 0.5)], [], None], pa.map_(pa.int32(), pa.float64())),
    "pages": pa.array([[{"scan": PNG, "n": 1}, None, {"scan": None, "n": 2}], [], None]),
    "audio": pa.array([{"bytes": b"RIFF", "path": "a.wav"}, {"bytes": b"x", "path": None}, None]),
}


def test_values_come_out_as_they_do_through_parquet(rowfs, catalog, tmp_path):
    data = pa.table(SCALARS)
    pq.write_table(data, tmp_path / "same.parquet")
    rowfs.run("add", "c.rowfs", "p", "same.parquet")
    catalog.create_table("t", pa.concat_tables([data, data]).combine_chunks().slice(3))

    def rows(table):
        found = rowfs.sql("c.rowfs", f"SELECT * FROM {table}", "--blobs=content")
        return [row | {"_source": None} for row in found]

    assert rows("t") == rows("p")
    assert rows("t")[0]["decimal"] == "-12.50"
    mount = rowfs.mount("c.rowfs")
    assert files_below(mount / "t") == files_below(mount / "p") != {}


def random_type(chance, depth):
    kinds = [pa.binary(), pa.large_binary(), pa.binary_view(), pa.binary(3)]
    if depth > 0:
        inner = random_type(chance, depth - 1)
        kinds = [
            *(kind(inner) for kind in (pa.list_, pa.large_list, pa.list_view, pa.large_list_view)),
            pa.list_(inner, 2),
            pa.map_(pa.string(), inner),
            pa.struct({"n": pa.int8(), "x": inner}),
        ]
    return chance.choice(kinds)


def random_value(chance, kind, name, key, found):
    """Also notes in `found` each blob, by the name that fetches it."""
    if chance.random() < 0.2:
        return None
    if pa.types.is_struct(kind):
        return {"n": 1, "x": random_value(chance, kind[1].type, f"{name}.x", key, found)}
    if pa.types.is_map(kind):
        keys = "ab"[: chance.randrange(3)]
        return [(k, random_value(chance, kind.item_type, name, f"{key}.{k}", found)) for k in keys]
    if kind.num_fields:
        count = getattr(kind, "list_size", chance.randrange(3))
        return [
            random_value(chance, kind.value_type, name, f"{key}.{i}", found) for i in range(count)
        ]
    size = 3 if kind == pa.binary(3) else chance.choice([0, 5, 13, 3000])
    return found.setdefault(name + key, chance.randbytes(size))


@pytest.mark.parametrize("seed", range(25))
def test_blobs_are_found_in_any_nesting_and_any_slice(catalog, seed):
    chance = random.Random(seed)
    kind = random_type(chance, seed % 4)
    expected = [{} for _ in range(20)]
    values = [random_value(chance, kind, "c", "", found) for found in expected]
    table = catalog.create_table("t", pa.table({"c": pa.array(values, kind)}).slice(3))
    names = {name for found in expected[3:] for name in found}
    assert names
    for name in names:
        assert blobs(table, name) == [found.get(name) for found in expected[3:]]


def hudi(kind, data=None, path=None, offset=None, length=None):
    place = {"external_path": path, "offset": offset, "length": length, "managed": False}
    return {"type": kind, "data": data, "reference": place if path else None}


@pytest.fixture
def digits(http_server):
    (http_server.root / "digits.txt").write_bytes(b"0123456789")
    return f"{http_server.url}/digits.txt"


def test_structs_hold_bytes_or_say_where_they_lie(catalog, digits, http_server):
    plain = [{"data": b"own"}, {"uri": digits}, {"uri": digits, "offset": 7}, None]
    lance = [{"data": b"own"}, {"uri": digits}, {"uri": digits, "position": 7, "size": 3}, {}]
    lake = [
        hudi("INLINE", b"own"),
        hudi("OUT_OF_LINE", None, digits),
        hudi("OUT_OF_LINE", None, digits, 7, 3),
        None,
    ]
    about = [{"uri": "no such file", "title": "t"}] * 4
    table = catalog.create_table("t", pa.table({"a": plain, "b": lance, "c": lake, "about": about}))
    assert table.blob_columns() == ["a", "b", "c"]
    for column in "abc":
        assert blobs(table, column) == [b"own", b"0123456789", b"789", None]
    found = catalog.sql("SELECT blob_kind(a) AS kind, about FROM t").to_pydict()
    assert found["kind"] == ["inline", "reference", "reference", None]
    assert json.loads(found["about"][0]) == about[0]


def test_a_declared_blob_takes_bytes_uris_and_ranges(package, catalog, digits):
    schema = pa.schema(
        [
            package.blob("image"),
            ("info", pa.struct([package.blob("blob"), ("n", pa.int8())])),
            ("frames", pa.list_(package.blob("item"))),
        ]
    )
    table = catalog.create_table("t", schema=schema)
    assert (len(table), table.blob_columns()) == (0, ["image", "info.blob", "frames"])
    row = {
        "image": digits,
        "info": {"blob": b"b", "n": 1},
        "frames": [b"f", {"uri": digits, "length": 2}],
    }
    table.add([row, {}], schema=schema)
    table.add([{"image": b"raw"}, {"image": {"uri": digits, "offset": 9}}])
    assert blobs(table, "image") == [b"0123456789", None, b"raw", b"9"]
    assert blobs(table, "info.blob") == [b"b", None, None, None]
    assert blobs(table, "frames.1") == [b"01", None, None, None]


def test_a_schema_declares_blobs_in_arrow_data_too(package, catalog, digits):
    schema = pa.schema([("id", pa.string()), *map(package.blob, ["image", "link", "later"])])
    frame = pd.DataFrame(ROWS).assign(link=[digits, None, digits])
    table = catalog.create_table("t", frame, schema=schema)
    assert blobs(table, "image") == [PNG, None, b""]
    assert blobs(table, "link") == [b"0123456789", None, b"0123456789"]
    assert blobs(table, "later") == [None] * 3
    assert catalog.sql("SELECT id FROM t")["id"].to_pylist() == ["1", "2", "3"]


@pytest.mark.parametrize(
    ("rows", "complaint"),
    [
        ([{"id": 1}], "row 0: UNIQUE constraint failed: t.id"),
        ([{"id": 8}, {"id": None}], "row 1: NOT NULL constraint failed: t.id"),
        ([{"id": 8, "imag": b"x"}], "imag"),
        ([{"id": b"x"}], "t.id: holds no blobs, but the data has blobs"),
        ([{"id": 8, "image": [b"x"]}], "t.image: holds blobs, but the data has lists of blobs"),
        ([{"id": 8, "image": "text"}], "'text' is not the value of a blob column"),
        (
            [{"id": 8, "image": b"x"}, {"id": 9, "image": "text"}],
            "image: it has both bytes and text",
        ),
        (
            [{"id": 8, "image": {"uri": "c.rowfs", "data": b"x"}}],
            "image, row 0: it has data, and also",
        ),
        ([{"id": 8, "image": {"uri": "c.rowfs", "offset": -1}}], "its offset is negative"),
        ([{"id": 8, "image": {"uri": "c.rowfs", "offset": 1 << 40}}], "past the end"),
        ([{"id": 8, "image": hudi("OUT_OF_LINE")}], "OUT_OF_LINE, but has no reference"),
        ([{"id": 8, "image": hudi("OTHER", b"x")}], "its type is 'OTHER'"),
        (pa.table({"id": pa.array([(1, 2, 3)], pa.month_day_nano_interval())}), "id: .* 'tin'"),
    ],
)
def test_bad_rows_are_named_and_add_nothing(catalog, rows, complaint):
    table = catalog.create_table("t", ROWS, key="id")
    with pytest.raises(ValueError, match=complaint):
        table.add(rows)
    assert (len(table), catalog.commit) == (3, 1)


def test_a_failing_producer_raises_its_own_error_and_leaves_no_catalog(catalog, tmp_path):
    def batches():
        yield pa.RecordBatch.from_pylist(ROWS)
        raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        catalog.create_table("t", batches())
    with pytest.raises(FileNotFoundError, match=r"row 0: .*nowhere"):
        catalog.create_table("t", [{"image": {"uri": "nowhere"}}])
    assert not list(tmp_path.glob("c.rowfs*"))
    assert "t" not in catalog


def test_tables_are_found_by_name(catalog):
    name = 'a "b"; DROP TABLE x'
    catalog.create_table(name, ROWS)
    assert list(catalog) == [name]
    assert len(catalog[name.upper()]) == 3
    with pytest.raises(KeyError, match="no table u"):
        catalog["u"]
    with pytest.raises(ValueError, match="already exists"):
        catalog.create_table(name, ROWS)


@pytest.mark.parametrize(
    ("values", "kind", "expected"),
    [
        ("(NULL)", pa.null(), [None]),
        ("(1), (NULL)", pa.int64(), [1, None]),
        ("(1), (2.5)", pa.float64(), [1, 2.5]),
        ("(9007199254740993), (2.5)", pa.large_string(), ["9007199254740993", "2.5"]),
        ("('a'), (NULL), (1), ('')", pa.large_string(), ["a", None, "1", ""]),
        ("('a'), (0.1 + 0.2), (2.0)", pa.large_string(), ["a", repr(0.1 + 0.2), "2.0"]),
        ("('a'), (x'00ff')", pa.large_binary(), [b"a", b"\0\xff"]),
        ("(CAST(x'ff' AS TEXT))", pa.large_binary(), [b"\xff"]),
    ],
)
def test_a_result_column_has_the_narrowest_exact_type(catalog, values, kind, expected):
    catalog.sql("CREATE TABLE t (x)")
    result = catalog.sql(f"VALUES {values}")
    result.validate(full=True)
    assert (result.column(0).type, result.column(0).to_pylist()) == (kind, expected)


def test_parameters_stay_values(catalog):
    text = "'); DROP TABLE t; --\0x"
    catalog.sql(
        "CREATE TABLE t (name TEXT, image BLOB, v VECTOR(2)); INSERT INTO t VALUES (?, ?, ?);"
        "INSERT INTO t VALUES (?, NULL, NULL)",
        [text, PNG, np.array([1, 0.5]), ""],
    )
    found = catalog.sql(
        "SELECT name, read_blob(image) AS b, v FROM t WHERE name <= :n", {"n": text}
    )
    found.validate(full=True)
    assert found["v"].type == pa.list_(pa.float32(), 2)
    assert found.to_pydict() == {"name": [text, ""], "b": [PNG, None], "v": [[1, 0.5], None]}


@pytest.mark.parametrize(
    ("sql", "parameters", "complaint"),
    [
        ("INSERT INTO t (id) VALUES (?)", [], "no value is given for parameter 1"),
        ("INSERT INTO t (id) VALUES (:a)", {"b": 1}, "parameter :a"),
        ("INSERT INTO t (id) VALUES (?);", [1, 2], "more values"),
        ("BEGIN; DELETE FROM t", [], "BEGIN has no COMMIT"),
        ("SELECT * FROM u", [], "no such table: u"),
        ("SELECT ?", [1 << 63], "64 bits"),
    ],
)
def test_wrong_sql_changes_nothing(catalog, sql, parameters, complaint):
    catalog.create_table("t", ROWS)
    with pytest.raises(ValueError, match=complaint):
        catalog.sql(sql, parameters)
    assert catalog.commit == 1


def test_queries_share_a_connection_that_sees_each_commit(rowfs, catalog, tmp_path):
    catalog.create_table("t", ROWS)
    assert len(catalog.sql("SELECT id FROM t WHERE id > ?", [1])) == 2
    rowfs.run("sql", "c.rowfs", "DELETE FROM t WHERE id = 3")
    assert len(catalog.sql("SELECT id FROM t WHERE id > ?", [0])) == 2
    (tmp_path / "c.rowfs").rename(tmp_path / "moved")
    assert len(catalog.sql("SELECT id FROM t")) == 2
    assert catalog.sql("").num_columns == 0


def test_a_repeated_query_takes_new_parameters_and_new_columns(catalog):
    catalog.sql("CREATE TABLE t (v VECTOR(2)); INSERT INTO t VALUES ('[0, 0]')")
    for n in [*range(40), 39, 0]:
        for x in n, n + 1:
            query = f"SELECT vector_distance(v, ?, 'l2'), {n} FROM t"
            assert [c[0].as_py() for c in catalog.sql(query, [[x, 0]])] == [x, n]
    with pytest.raises(ValueError, match="no value is given"):
        catalog.sql(query)
    before = catalog.sql("SELECT * FROM t").column_names
    catalog.sql("ALTER TABLE t ADD COLUMN later INT")
    assert {*catalog.sql("SELECT * FROM t").column_names} == {*before, "later"}


def test_a_pragma_or_an_open_transaction_ends_with_its_call(catalog):
    catalog.create_table("t", ROWS)
    catalog.sql("PRAGMA case_sensitive_like = ON")
    assert catalog.sql("SELECT 'a' LIKE 'A'")[0].to_pylist() == [1]
    with pytest.raises(ValueError, match="BEGIN has no COMMIT"):
        catalog.sql("BEGIN; DELETE FROM t")
    assert len(catalog.sql("SELECT id FROM t")) == 3


def test_an_old_query_does_not_keep_packs_from_gc(rowfs, catalog, tmp_path):
    table = catalog.create_table("t", [{"image": bytes(100_000)}])
    catalog.sql("SELECT * FROM t")
    rowfs.run("sql", "c.rowfs", "DELETE FROM t")
    assert len(table) == 0
    rowfs.run("gc", "c.rowfs", "--keep=0")
    assert not list(tmp_path.glob("c.rowfs.packs/*"))


def test_row_ids_of_a_replacing_catalog_never_reach_the_old_one(package, rowfs, catalog, tmp_path):
    table = catalog.create_table("t", [{"image": b"old"}])
    assert blobs(table, "image") == [b"old"]
    package.open("new.rowfs").create_table("t", [{"image": b"new"}])
    (tmp_path / "new.rowfs").rename(tmp_path / "c.rowfs")
    for call in lambda: catalog.sql("SELECT 1"), lambda: len(table), lambda: table.add(ROWS):
        with pytest.raises(OSError, match="replaced by another catalog"):
            call()
    assert blobs(package.open("c.rowfs")["t"], "image") == [b"new"]


def test_a_query_result_can_be_added_again(catalog):
    table = catalog.create_table("t", ROWS)
    table.add(catalog.sql("SELECT * FROM t"))
    assert blobs(table, "image") == [PNG, None, b""] * 2


def test_a_query_gives_the_bytes_of_blobs_and_lists(catalog):
    rows = {"note": ["rowfs:1", None], "image": [PNG, None], "frames": [[b"a", b""], None]}
    table = catalog.create_table("t", pa.table(rows))
    table.add(catalog.sql("SELECT * FROM t"))
    assert catalog.sql("SELECT note, image, frames FROM t").to_pydict() == {
        "note": ["rowfs:1", None] * 2,
        "image": [PNG, None] * 2,
        "frames": [[("0", b"a"), ("1", b"")], None] * 2,
    }
    with pytest.raises(ValueError, match="select them apart"):
        catalog.sql("SELECT coalesce(frames, 5) FROM t")


def test_lists_of_numbers_go_into_a_vector_column(catalog):
    catalog.sql("CREATE TABLE t (v VECTOR(2))")
    catalog["t"].add([{"v": [1, 0.5]}, {"v": [0, 2]}])
    assert catalog.sql("SELECT v FROM t")["v"].to_pylist() == [[1, 0.5], [0, 2]]
    with pytest.raises(ValueError, match="cannot take 3 numbers"):
        catalog["t"].add([{"v": [1, 2, 3]}])


def test_lists_of_one_length_stay_json_in_a_column_of_json(catalog):
    lists = pa.table({"v": pa.array([[1, 2], [3]], pa.list_(pa.float32()))})
    catalog.create_table("t", lists).add(lists[:1])
    found = catalog.sql("SELECT v FROM t")["v"].to_pylist()
    assert list(map(json.loads, found)) == [[1, 2], [3], [1, 2]]


def test_a_struct_can_be_added_without_its_blobs(catalog):
    full = {"n": 1, "image": b"x"}
    table = catalog.create_table("t", [{"one": full, "many": [full]}])
    table.add([{"one": {"n": 2, "image": None}, "many": [{"n": 3}]}])
    table.add([{"one": None, "many": []}])
    found = catalog.sql('SELECT "one.n", "many.n" FROM t').to_pydict()
    assert found == {"one.n": [1, 2, None], "many.n": ["[1]", "[3]", None]}
    assert blobs(table, "one.image") == blobs(table, "many.image.0") == [b"x", None, None]
    with pytest.raises(ValueError, match="no such column: one"):
        table.add([{"one": 5}])


def test_later_batches_are_matched_to_the_first_by_name(catalog):
    batches = [{"a": [1], "b": [2]}, {"b": [4], "a": [3]}, {"b": [6]}]
    catalog.create_table("t", map(pa.table, batches))
    assert catalog.sql("SELECT a, b FROM t").to_pydict() == {"a": [1, 3, None], "b": [2, 4, 6]}
    for later in ("a", "c"):
        with pytest.raises(ValueError, match=f"column {later}: .* the first batch"):
            catalog.create_table("u", map(pa.table, [{"a": [None]}, {later: [1]}]))


def test_a_schema_cuts_off_no_fraction(catalog):
    with pytest.raises(ValueError, match=r"column a: 1\.5 is not an integer"):
        catalog.create_table("t", [{"a": 2.0}, {"a": 1.5}], schema=pa.schema({"a": pa.int64()}))


def test_class_names_in_the_schema_name_the_labels(rowfs, catalog):
    table = catalog.create_table("t", labelled([1, 0], ["cat", "dog"]))
    table.add(labelled([0, -1]))
    with pytest.raises(ValueError, match="class 1 is 'rose' in the data, but 'dog' in the table"):
        table.add(labelled([1], ["cat", "rose"]))
    assert rowfs.column("label_name") == ["dog", "cat", "cat", None]


def test_no_reference_is_read_for_a_table_that_was_given_its_extension(
    rowfs, catalog, digits, http_server
):
    pq.write_table(pa.table({"a": [PNG]}), rowfs.directory / "t.parquet")
    rowfs.run("add", "c.rowfs", "t", "t.parquet", "--ext=.x")
    catalog["t"].add([{"a": {"uri": digits, "offset": 2}}])
    assert http_server.bytes_sent <= 1  # an object's size may be asked by its first byte
    assert blobs(catalog["t"], "a") == [PNG, b"23456789"]
