"""Shards that differ in a column's type, nulls or class names give one column with one meaning."""

import base64
import json
import struct

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.archives import JPEG
from support.class_labels import labelled
from support.harness import files_below
from support.parquet_oracle import column_types

FLOATS = pa.list_(pa.float32())


def write(rowfs, name, shard):
    (rowfs.directory / "data").mkdir(exist_ok=True)
    table = pa.table(shard)
    table = table.append_column("shard", pa.array([name] * len(table), pa.string()))
    pq.write_table(table, rowfs.directory / f"data/{name}.parquet", row_group_size=2)


@pytest.fixture(params=["forward", "backward", "refreshed forward", "refreshed backward"])
def add_shards(rowfs, request):
    """Adds shards to table t, in one of the orders in which they can come."""

    def add(shards, *options):
        order = shards if "forward" in request.param else shards[::-1]
        is_refreshed = "refreshed" in request.param
        for number, shard in enumerate(order):
            write(rowfs, str(number), shard)
            if is_refreshed and number == 0:
                rowfs.run("add", "c.rowfs", "t", "data", *options)
            elif is_refreshed:
                rowfs.run("refresh", "c.rowfs")
        if not is_refreshed:
            rowfs.run("add", "c.rowfs", "t", "data", *options)
        rowfs.run("verify", "c.rowfs", "--deep")

    return add


def values(rowfs, column):
    return sorted(map(repr, rowfs.column(column)))


def directories(rowfs):
    return sorted(str(path).split("/")[0] for path in files_below(rowfs.mount("c.rowfs") / "t"))


def test_integers_that_one_shard_stores_as_reals_stay_integers(rowfs, add_shards):
    add_shards([labelled([1, 2]), labelled([1.0, None, 2.0])], "--path={label}/{_rowid}{ext}")
    assert directories(rowfs) == ["1", "1", "2", "2", "null"]
    assert column_types(rowfs, "c.rowfs", "t")["label"] == "integer"


def test_a_fraction_makes_the_whole_column_real(rowfs, add_shards):
    shards = [labelled([1]), labelled([1.0]), labelled([1.0, 1.0, 1.5])]
    add_shards(shards, "--path={label}/{_rowid}{ext}")
    assert directories(rowfs) == ["1.0", "1.0", "1.0", "1.0", "1.5"]
    assert values(rowfs, "label / 2") == ["0.5"] * 4 + ["0.75"]


def test_no_integer_is_rounded_to_suit_a_real(rowfs, add_shards):
    add_shards([labelled([2**53 + 1]), labelled([0.5])])
    assert values(rowfs, "label") == ["0.5", str(2**53 + 1)]


def test_class_names_of_one_shard_name_the_labels_of_all(rowfs, add_shards):
    shards = [labelled([0, 1], ["cat", "dog"]), labelled([1.0, None, 0.0, -1.0])]
    add_shards(shards)
    rowfs.run("add", "c.rowfs", "t", "data", "--path={label_name}/{_rowid}{ext}")
    assert directories(rowfs) == ["cat", "cat", "dog", "dog", "null", "null"]

    for path in (rowfs.directory / "data").iterdir():
        path.touch()
    rowfs.run("refresh", "c.rowfs")
    assert not any(commit["updated"] for commit in rowfs.rows("log", "c.rowfs"))


def test_one_list_of_class_names_may_be_longer(rowfs, add_shards):
    shards = [labelled([0, 1], ["cat"]), labelled([1], ["cat", "dog"])]
    add_shards(shards, "--path={label_name}/{_rowid}{ext}")
    assert directories(rowfs) == ["cat", "dog", "dog"]


def test_lists_of_labels_get_lists_of_names(rowfs, add_shards):
    add_shards([labelled([[0], [1, None]]), labelled([[1, -1]], ["cat", 'a "dog"'])])
    names = [json.loads(names) for names in rowfs.column("label_name")]
    assert sorted(names, key=repr) == [['a "dog"', None], ['a "dog"', None], ["cat"]]


def test_class_names_that_contradict_are_refused_until_all_agree(rowfs):
    write(rowfs, "a", labelled([0], ["cat", "dog"]))
    write(rowfs, "b", labelled([1]))
    rowfs.run("add", "c.rowfs", "t", "data")
    write(rowfs, "c", labelled([0], ["cat", "rose"]))
    for command in [("refresh", "c.rowfs"), ("add", "other.rowfs", "t", "data")]:
        message = rowfs.fails(*command)
        assert "class 1 is 'rose' in" in message
        assert "c.parquet, but 'dog' in" in message
        assert "a.parquet" in message
    assert rowfs.column("label_name") == ["cat", "dog"]

    write(rowfs, "a", labelled([0], ["cat", "rose"]))
    write(rowfs, "b", labelled([1, 1]))
    rowfs.run("refresh", "c.rowfs")
    assert values(rowfs, "label_name") == ["'cat'", "'cat'", "'rose'", "'rose'"]


def test_condition_on_class_names_sees_every_shard_or_is_refused(rowfs):
    write(rowfs, "b", labelled([0, 1], ["cat", "dog"]))
    write(rowfs, "c", labelled([1, 0]))
    rowfs.run("add", "c.rowfs", "t", "data", "--where=label_name = 'dog'")
    assert rowfs.column("shard") == ["b", "c"]
    write(rowfs, "a", labelled([1]))
    message = rowfs.fails("add", "other.rowfs", "t", "data", "--where=label_name = 'dog'")
    assert "b.parquet have no class names; test label instead" in message


@pytest.mark.parametrize("image", [JPEG, {"bytes": JPEG, "path": None}], ids=["binary", "struct"])
def test_lists_that_are_empty_in_one_shard_are_lists_of_blobs_there_too(rowfs, add_shards, image):
    add_shards([{"images": [[], None]}, {"images": [[image, image], [image]]}])
    assert list(files_below(rowfs.mount("c.rowfs") / "t").values()) == [JPEG] * 3
    assert column_types(rowfs, "c.rowfs", "t")["images"] == "list of blobs"
    assert values(rowfs, "images IS NULL") == ["0", "0", "1", "1"]


def test_columns_that_are_null_in_one_shard_have_the_types_of_the_others(rowfs, add_shards):
    full = {"image": [JPEG], "n": [3], "v": pa.array([[1, 2]], FLOATS), "tags": [["a"]]}
    late = {"v": pa.array([None, None, [3, 4]], FLOATS)}
    add_shards([{name: [None] for name in full} | {"tags": [[]]}, late, full])
    types = column_types(rowfs, "c.rowfs", "t")
    assert [types[name] for name in full] == ["blob", "integer", "vector(2)", "text"]
    vectors = [base64.b64decode(vector) for vector in rowfs.column("v") if vector]
    assert sorted(struct.unpack("<2f", vector) for vector in vectors) == [(1, 2), (3, 4)]


@pytest.mark.parametrize(
    "odd",
    [
        pa.array([[1, 2, 3]], FLOATS),
        pa.array([[1, 2], [3, 4], [5], [6, None]], FLOATS),
        pa.array([[0.1, 0.2]]),
        pa.array([[]]),
    ],
    ids=["wider", "ragged later", "doubles", "empty"],
)
def test_lists_of_floats_that_differ_are_all_json(rowfs, add_shards, odd):
    even = pa.array([[0.5, 2], None], FLOATS)
    add_shards([{"v": even}, {"v": odd}])
    found = [text and json.loads(text) for text in rowfs.column("v")]
    assert sorted(found, key=repr) == sorted(even.to_pylist() + odd.to_pylist(), key=repr)
    assert column_types(rowfs, "c.rowfs", "t")["v"] == "text"
