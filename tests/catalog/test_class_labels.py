"""A class label and its name agree after SQL, and a split that lacks a class is named."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.class_labels import labelled
from support.harness import files_below
from support.manifest_catalog import pets
from support.sql_catalog import db

NAMES = ["cat", "dog", "fox"]
BY_CLASS = "--path={label_name}/{_rowid}{ext}"
BY_SPLIT = "--path={split}/{label_name}/{_rowid}{ext}"


def write(path, labels, names=NAMES):
    table = labelled(labels, names).append_column("k", pa.array(range(len(labels))))
    pq.write_table(table, path)
    return path


def pairs(db):
    return db.values("SELECT label, label_name FROM t ORDER BY _rowid")


def test_setting_either_column_sets_the_other_and_moves_the_file(db, rowfs, tmp_path):
    db.run("add", "t", write(tmp_path / "a.parquet", [0, 0, 0]), BY_CLASS)
    db("UPDATE t SET label = 1 WHERE k = 0; UPDATE t SET label_name = 'fox' WHERE k = 1")
    db("UPDATE t SET label = -1 WHERE k = 2")
    db("INSERT INTO t (label, image) SELECT 2, image FROM t WHERE k = 0")
    db("INSERT INTO t (label_name) VALUES ('dog')")
    db("INSERT INTO t (label, label_name) VALUES (0, 'cat')")
    expected = [(1, "dog"), (2, "fox"), (-1, None), (2, "fox"), (1, "dog"), (0, "cat")]
    assert pairs(db) == expected
    files = files_below(rowfs.mount(db.path) / "t")
    assert set(files) == {"dog/0.jpg", "fox/1.jpg", "null/2.jpg", "fox/3.jpg"}

    write(tmp_path / "a.parquet", [0, 0, 0])
    db.run("refresh")
    assert pairs(db) == expected


@pytest.mark.parametrize(
    ("statement", "advice"),
    [
        ("UPDATE t SET label = 1, label_name = 'cat'", "set only one"),
        ("INSERT INTO t (label, label_name) VALUES (1, 'cat')", "set only one"),
        ("UPDATE t SET label_name = 'emu'", "set label to a class's number"),
        ("UPDATE t SET label_name = 'crane'", "set label to a class's number"),
        ("UPDATE t SET label_name = NULL", "follows label"),
        ("UPDATE t SET label = 4", "has the classes 0 to 3"),
        ("UPDATE t SET label = 'dog'", "give its name to label_name"),
    ],
)
def test_a_statement_that_cannot_keep_them_in_agreement_is_refused(db, tmp_path, statement, advice):
    db.run("add", "t", write(tmp_path / "a.parquet", [0], ["cat", "dog", "crane", "crane"]))
    assert advice in db.fails(statement)
    assert pairs(db) == [(0, "cat")]


def test_without_class_names_both_must_be_set(db, pets):
    db.run("add", "t", pets.write([(0, 0, "cat")], columns=("label", "label_name")))
    assert "set both" in db.fails("UPDATE t SET label = 1")
    assert "set both" in db.fails("UPDATE t SET label_name = 'dog'")
    db("UPDATE t SET label = 1, label_name = 'dog'")
    assert pairs(db) == [(1, "dog")]


def test_an_edited_label_keeps_its_class_when_the_source_renumbers_them(db, tmp_path):
    db.run("add", "t", write(tmp_path / "a.parquet", [0, 1]), "--key=k")
    db("UPDATE t SET label_name = 'dog' WHERE k = 0")
    write(tmp_path / "a.parquet", [0, 2], ["cat", "fox", "dog"])
    db.run("refresh")
    assert pairs(db) == [(2, "dog"), (2, "dog")]

    write(tmp_path / "a.parquet", [0, 2], ["cat", "fox", "emu"])
    assert "_rowid 0: label was edited" in db.run("refresh", status=1).stderr
    db.run("refresh", "--on-conflict=source")
    assert pairs(db) == [(0, "cat"), (2, "emu")]


def test_a_split_that_lacks_a_class_is_named(db, rowfs, tmp_path):
    train = write(tmp_path / "train-00000-of-00001.parquet", [0, 1, 2])
    test = write(tmp_path / "test-00000-of-00001.parquet", [2, -1])
    warning = "/test: has no files of the classes cat, dog, so ImageFolder"
    message = db.run("add", "t", train, test, BY_SPLIT).stderr
    assert "t" + warning in message
    assert "train" not in message
    assert "f" + warning in db.run("folder", "f", "--query=SELECT * FROM t", BY_SPLIT).stderr
    for _ in ("first", "cached"):
        rowfs.mount(train, test, BY_SPLIT)
        assert warning in rowfs.last_mount.stderr

    rowfs.mount(test, BY_CLASS)
    assert "test_00000_of_00001: has no files of the classes cat, dog" in rowfs.last_mount.stderr
    rowfs.mount(train, BY_CLASS)
    assert "ImageFolder" not in rowfs.last_mount.stderr
