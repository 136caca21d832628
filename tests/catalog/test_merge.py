"""A refresh merges what a source said, what it says now, and what was done in SQL."""

import lzma
import os
import tarfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.archives import write_file, write_tar
from support.edited_source import KINDS, SHARDS, EditedSource, picture
from support.harness import ROOT, files_below
from support.sql_catalog import db, large, literal

EDITED = {"ant": 1, "cat": 30, "dog": 4, "eel": 5, "fox": 6}


def edited(db, kind):
    source = EditedSource(db, kind, SHARDS)
    db("ALTER TABLE t ADD COLUMN note TEXT")
    source.delete("bee")
    source.update("cat", label=30)
    source.update("dog", blob=literal(large(1, 2500)))
    source.update("eel", note="'slim'")
    return source


def check_edits(source, labels=EDITED):
    assert source.labels() == labels
    assert source.blobs() == {name: picture(name) for name in labels} | {"dog": large(1, 2500)}
    assert source.column("note") == dict.fromkeys(labels) | {"eel": "slim"}


@pytest.mark.parametrize("kind", KINDS)
def test_edits_outlast_rewrites_renames_moves_and_the_history(db, kind):
    source = edited(db, kind)
    ids = source.column("_rowid")
    source.refresh(SHARDS)
    check_edits(source)

    db.run("compact")
    db.run("gc", "--keep=0")
    source.refresh({"c": SHARDS["b"], "d": SHARDS["a"]})
    source.refresh({"c": {"cat": 3, "fox": 6, "bee": 2}, "d": {"gnu": 7, "eel": 5, "dog": 4}})
    check_edits(source, {"cat": 30, "dog": 4, "eel": 5, "fox": 6, "gnu": 7})
    assert all(source.column("_rowid")[name] == ids[name] for name in ("cat", "dog", "eel"))
    db.run("verify", "--deep")


def test_adding_again_merges_too_also_with_another_condition(db):
    source = edited(db, "parquet")
    source.write(SHARDS)
    source.add()
    check_edits(source)

    assert "--drop-unmatched" in source.add("--where=label > 3", status=1)
    source.add("--where=label > 2")
    source.add("--where=label > 0")
    check_edits(source)


def test_added_columns_stay_with_their_pictures_when_the_first_row_goes(db):
    source = EditedSource(db, "parquet", SHARDS)
    db("ALTER TABLE t ADD COLUMN note TEXT; UPDATE t SET note = upper(name)")
    message = source.refresh(SHARDS | {"a": {"bee": 2, "cat": 3}})
    assert "no longer has 1 row with values in added columns" in message
    assert source.column("note") == {name: name.upper() for name in source.labels()}
    assert "ant" not in source.labels()


@pytest.mark.parametrize(("side", "label"), [("edits", 30), ("source", 31)])
def test_a_conflict_fails_until_an_option_settles_it(db, side, label):
    source = edited(db, "keyed")
    changed = SHARDS | {"a": {"ant": 10, "bee": 20, "cat": 31}}
    commits = len(db.log())
    message = source.refresh(changed, status=1)
    assert "_rowid 2: label was edited, and source/a.parquet has changed it too" in message
    assert f"--on-conflict {side}" in message
    assert "_rowid 1" not in message
    assert len(db.log()) == commits

    source.refresh(changed, "--drop-unmatched", status=1)
    source.refresh(changed, "--on-conflict", side)
    source.refresh(changed)
    check_edits(source, EDITED | {"ant": 10, "cat": label})


def test_a_cell_on_which_both_agree_follows_the_source_again(db):
    source = edited(db, "keyed")
    source.update("ant", label=9)
    source.update("ant", label=1)
    source.update("fox", label=6, blob="data")
    source.refresh(SHARDS | {"a": {"ant": 11, "bee": 2, "cat": 30}})
    source.refresh({"a": {"ant": 11, "bee": 2, "cat": 32}, "b": {"dog": 4, "eel": 5, "fox": 16}})
    check_edits(source, EDITED | {"ant": 11, "cat": 32, "fox": 16})


@pytest.mark.parametrize("kind", ["parquet", "tar"])
def test_removing_a_shard_gives_up_edits_only_when_told_to(db, kind):
    source = edited(db, kind)
    message = source.refresh({"b": SHARDS["b"]}, status=1)
    assert "_rowid 2: came from source/a." in message
    assert "the source no longer has it" in message
    assert "--drop-unmatched" in message
    assert "1 unmatched row" in source.refresh({"b": SHARDS["b"]}, "--drop-unmatched")
    check_edits(source, SHARDS["b"])


def test_a_key_that_is_named_afterwards_identifies_changed_rows(db):
    source = edited(db, "parquet")
    changed = {"a": {"ant": 1, "bee": 20, "cat": 3}, "b": {"dog": 4, "eel": 50, "fox": 6}}
    message = source.refresh(changed, status=1)
    assert "_rowid 1: came from source/a.parquet and was deleted, but can no longer" in message
    assert "_rowid 4: came from source/b.parquet and has values in added columns" in message
    assert "--key COLUMN" in message
    source.add("--key=name")
    check_edits(source, EDITED | {"eel": 50})


def test_a_key_can_be_named_after_a_shard_was_renamed(db):
    source = edited(db, "parquet")
    renamed = {"a": SHARDS["a"], "c": {"dog": 4, "eel": 50, "fox": 6}}
    assert "--key COLUMN" in source.refresh(renamed, status=1)
    source.add("--key=name")
    check_edits(source, EDITED | {"eel": 50})


def write_twins(path, numbers):
    """Rows that differ in nothing but their bytes."""
    data = [b"%04d" % number for number in numbers]
    pq.write_table(pa.table({"label": [0] * len(data), "data": data}), path)


def test_rows_that_look_alike_keep_edits_only_while_the_object_is_unchanged(db, tmp_path):
    write_twins(tmp_path / "a.parquet", range(40))
    db.run("add", "t", tmp_path / "*.parquet", "--blob=data")
    db("DELETE FROM t WHERE _rowid % 2; UPDATE t SET label = 1 WHERE _rowid = 4")
    expected = {row: b"%04d" % row for row in range(0, 40, 2)}

    os.utime(tmp_path / "a.parquet", (1, 1))
    db.run("refresh")
    (tmp_path / "a.parquet").rename(tmp_path / "b.parquet")
    db.run("refresh")
    assert db.contents("t", "data") == expected
    assert db.values("SELECT _rowid FROM t WHERE label") == [(4,)]

    write_twins(tmp_path / "b.parquet", range(1, 40))
    message = db.run("refresh", status=1).stderr
    assert message.count("_rowid") == 5
    assert "There are 16 more." in message
    db.run("refresh", "--drop-unmatched")
    assert sorted(db.contents("t", "data").values()) == [b"%04d" % n for n in range(1, 40)]
    assert db.values("SELECT _rowid FROM t WHERE label") == []


def test_a_renamed_file_and_an_edited_key_stay_so(db, rowfs):
    source = EditedSource(db, "tar", SHARDS)
    source.add("--key=path")
    source.update("ant", path="'insects/ant'")
    source.delete("bee")
    source.refresh(SHARDS)
    names = {"insects/ant": "ant"} | {name: name for name in ("cat", "dog", "eel", "fox")}
    assert files_below(rowfs.mount(db.path) / "t") == {
        path: picture(name) for path, name in names.items()
    }


def test_members_of_one_name_are_told_apart_by_their_order(db, tmp_path):
    with tarfile.open(tmp_path / "a.tar", "w") as tar:
        for data in (b"one", b"two"):
            os.utime(write_file(tmp_path / "x", data), (1, 1))
            tar.add(tmp_path / "x", "x")
    db.run("add", "t", tmp_path / "a.tar")
    db("DELETE FROM t WHERE _rowid = 1")
    os.utime(tmp_path / "a.tar", (1, 1))
    db.run("refresh")
    assert db.contents("t", "data") == {0: b"one"}


@pytest.mark.parametrize(("side", "label"), [("edits", 70), ("source", 7)])
def test_a_key_that_both_have_added_is_a_conflict(db, side, label):
    source = EditedSource(db, "keyed", SHARDS)
    db("INSERT INTO t (name, label) VALUES ('gnu', 70)")
    grown = SHARDS | {"c": {"gnu": 7}}
    assert "_rowid 6: was inserted, and source/c.parquet" in source.refresh(grown, status=1)
    source.refresh(grown, "--on-conflict", side)
    source.refresh(grown)
    assert source.labels() == SHARDS["a"] | SHARDS["b"] | {"gnu": label}
    db.run("verify")


def test_edits_in_a_catalog_of_format_1_are_found_in_its_history(db):
    frozen = ROOT / "tests/fixtures/format-1/edited.rowfs.xz"
    db.path.write_bytes(lzma.decompress(frozen.read_bytes()))
    db.run("gc", "--keep=0")
    source = EditedSource(db, "parquet", SHARDS)

    # The release's gc has erased what the source said of the first row.
    assert "_rowid 0: came from source/a.parquet and was edited" in source.refresh(SHARDS, status=1)
    message = source.add("--key=name", status=1)
    assert "_rowid 0: label was edited" in message
    assert message.count("_rowid") == 1
    source.add("--key=name", "--on-conflict=edits")
    assert source.labels() == EDITED | {"ant": 10}
    assert source.blobs() == {name: picture(name) for name in EDITED} | {"dog": b"new"}
    assert source.column("note") == dict.fromkeys(EDITED) | {"eel": "slim", "fox": "red"}


def test_a_deletion_that_format_1_has_erased_does_not_return_unasked(db):
    frozen = ROOT / "tests/fixtures/format-1/expired.rowfs.xz"
    db.path.write_bytes(lzma.decompress(frozen.read_bytes()))
    source = EditedSource(db, "keyed", SHARDS)
    message = source.refresh(SHARDS, status=1)
    assert "_rowid 1: was deleted and may come back" in message
    assert message.count("_rowid") == 1
    assert "--drop-unmatched" in message
    assert "delete them again" in source.refresh(SHARDS, "--drop-unmatched")
    source.delete("bee")
    source.refresh(SHARDS | {"c": {"hen": 8}})
    assert source.labels().keys() == {"ant", "cat", "dog", "eel", "fox", "hen"}


def write_ids(root, ids):
    for name in ids:
        write_file(root / name, picture(name))
    lines = "".join(f"{name},{key}\n" for name, key in ids.items())
    return write_file(root / "m.csv", f"uri,id\n{lines}".encode())


@pytest.mark.parametrize("is_edited", [False, True])
def test_a_key_stays_the_same_when_its_column_turns_to_text_and_back(db, tmp_path, is_edited):
    ids = {"a": 1, "b": 2, "c": 3}
    db.run("add", "t", write_ids(tmp_path, ids), "--key=id")
    db("ALTER TABLE t ADD COLUMN note TEXT")
    if is_edited:
        db("DELETE FROM t WHERE id = 2; UPDATE t SET note = 'kept' WHERE id = 3")
    query = "SELECT _rowid, CAST(id AS TEXT), note FROM t ORDER BY 1"
    before = db.values(query)
    write_ids(tmp_path, ids | {"d": "x7"})
    db.run("refresh")
    assert db.values(query) == [*before, (3, "x7", None)]
    write_ids(tmp_path, ids)
    db.run("refresh")
    assert db.values(query) == before


def test_keys_that_all_change_are_not_taken_for_other_rows(db, tmp_path):
    db.run("add", "t", write_ids(tmp_path, {"a": 1, "b": 2}), "--key=id")
    db("DELETE FROM t WHERE id = 2")
    write_ids(tmp_path, {"a": "n1", "b": "n2"})
    assert "was deleted, but can no longer be identified" in db.run("refresh", status=1).stderr


@pytest.mark.parametrize("others", [{}, {"README": b"stays"}])
def test_renamed_paths_are_not_taken_for_other_rows(db, tmp_path, others):
    def pack(top, mtime):
        members = {f"{top}/{n}": {"data": b"x" * n, "mtime": mtime} for n in (1, 2, 3)}
        write_tar(tmp_path / "a.tar", members | others)
        os.utime(tmp_path / "a.tar", (mtime, mtime))

    pack("v1", 1)
    db.run("add", "t", tmp_path / "a.tar")
    db("ALTER TABLE t ADD COLUMN note TEXT")
    db("DELETE FROM t WHERE path = 'v1/2'; UPDATE t SET note = 'x' WHERE path = 'v1/3'")
    pack("v2", 2)
    message = db.run("refresh", status=1).stderr
    assert message.count("can no longer be identified") == 2
    assert "2 unmatched rows" in db.run("refresh", "--drop-unmatched").stderr


def test_a_deleted_key_may_leave_while_others_arrive(db):
    source = EditedSource(db, "keyed", SHARDS)
    source.delete("bee")
    changed = SHARDS | {"a": {"ant": 1, "cat": 3, "gnu": 2}}
    source.refresh(changed)
    assert source.labels() == changed["a"] | changed["b"]
    source.refresh(changed | {"c": {"bee": 9}})
    assert source.labels() == changed["a"] | changed["b"]


@pytest.mark.parametrize("kind", KINDS)
def test_deletions_outlast_a_shard_that_is_away(db, kind):
    source = EditedSource(db, kind, SHARDS)
    source.delete("bee")
    source.refresh({"b": SHARDS["b"]})
    db.run("gc", "--keep=0")
    source.refresh({"b": SHARDS["b"], "c": {"gnu": 7}})
    source.refresh(SHARDS)
    assert source.labels() == {"ant": 1, "cat": 3} | SHARDS["b"]
    db.run("verify")


def test_added_columns_do_not_leave_with_a_whole_shard_unasked(db):
    source = EditedSource(db, "keyed", SHARDS)
    db("ALTER TABLE t ADD COLUMN note TEXT; UPDATE t SET note = upper(name)")
    assert "--drop-unmatched" in source.refresh({"b": SHARDS["b"]}, status=1)
    source.refresh(SHARDS)
    assert source.column("note") == {name: name.upper() for name in SHARDS["a"] | SHARDS["b"]}


def test_a_view_stays_with_its_picture_when_rows_shift(db):
    source = EditedSource(db, "parquet", SHARDS)
    db("CREATE TABLE v (data BLOB_VIEW); INSERT INTO v VALUES (blob_view('t', 'data', 1))")
    source.refresh(SHARDS | {"a": {"bee": 2, "cat": 3}})
    assert db.contents("v", "data") == {0: picture("bee")}
    message = source.refresh(SHARDS | {"a": {"cat": 30, "bee": 20}}, status=1)
    assert "is the target of a BLOB_VIEW, but can no longer be identified" in message


def test_an_option_that_names_no_side_is_refused(db):
    assert "edits or source" in db.run("refresh", "--on-conflict=mine", status=2).stderr
