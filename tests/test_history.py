"""Earlier commits, lists of changes, and mounts that follow new ones."""

import os
import subprocess

from archives import PNG, write_tar
from harness import files_below, wait_until
from written import large, literal, shows


def test_the_log_lists_each_commit(db):
    db.fill(b"a", b"b")
    db("UPDATE t SET b = x'00'; DELETE FROM t WHERE _rowid = 0")
    counts = [(c["commit"], c["inserted"], c["updated"], c["deleted"]) for c in db.log()]
    assert counts == [(1, 0, 0, 0), (2, 1, 0, 0), (3, 1, 0, 0), (4, 0, 2, 0), (5, 0, 0, 1)]


def test_changes_are_net_since_a_commit_or_time(db, rowfs):
    db("CREATE TABLE t (n INT); INSERT INTO t VALUES (0), (1), (2)")
    db(
        "UPDATE t SET n = 10 WHERE n = 0; DELETE FROM t WHERE n = 1;"
        "INSERT INTO t VALUES (3), (4); DELETE FROM t WHERE n = 3"
    )
    expected = [
        {"change": "updated", "changed_at": 3, "_rowid": 0, "n": 10},
        {"change": "deleted", "changed_at": 4, "_rowid": 1, "n": None},
        {"change": "inserted", "changed_at": 5, "_rowid": 4, "n": 4},
    ]
    for since in [2, db.log()[1]["time"]]:
        assert rowfs.rows("changes", db.path, "t", "--since", since) == expected
    db.run("gc", "--keep=0")
    assert rowfs.rows("changes", db.path, "t", "--since=2") == expected
    assert len(rowfs.rows("changes", db.path, "t", "--since=2001-01-01")) == 3
    assert "the newest is 6" in db.run("changes", "t", "--since=7", status=1).stderr
    assert "neither" in db.run("changes", "t", "--since=monday", status=2).stderr


def test_a_folder_holds_what_is_new_since_a_commit(db, rowfs):
    db.fill(b"a")
    query = "SELECT t.* FROM t JOIN table_changes('t', 2) USING (_rowid) WHERE change = 'inserted'"
    db.run("folder", "new", "--query", query, "--path={_rowid}")
    db("INSERT INTO t VALUES (x'01'); UPDATE t SET b = x'02' WHERE _rowid = 0")
    assert files_below(rowfs.mount(db.path) / "new") == {"1": b"\1"}


def test_every_reader_can_see_an_earlier_commit(db, rowfs):
    db.fill(large(1))
    db("UPDATE t SET b = x'02'; ALTER TABLE t ADD COLUMN n INT; CREATE TABLE u (n)")
    assert db.contents("t", "b", "--at=2") == {0: large(1)}
    assert list(db("SELECT * FROM t", "--at=2")[0]) == ["_rowid", "b", "_source"]
    assert db.run("cat", "t/0", "--at=2").stdout == large(1)
    assert "cannot be changed" in db.run("sql", "DELETE FROM t", "--at=2", status=2).stderr

    pinned, live = rowfs.mount(db.path, "--at=2"), rowfs.mount(db.path)
    db("DROP TABLE t")
    wait_until(lambda: os.listdir(live / ".rowfs/at") == list("123456"))
    assert files_below(pinned) == files_below(live / ".rowfs/at/2") == {"t/0": large(1)}
    assert (live / ".rowfs/at/3/.rowfs/rows/t/0").read_bytes() == b"\2"
    assert os.listdir(live / ".rowfs/at/6") == os.listdir(live) == ["u"]
    assert not any((live / ".rowfs/at" / name).exists() for name in ["0", "02", "7", "x"])


def test_a_live_mount_follows_every_name_and_open_files_keep_their_bytes(db, rowfs):
    db.fill(PNG + large(1), b"gone")
    db.run("folder", "f", "--query=SELECT * FROM t", "--path=d{_rowid}/x")
    point = rowfs.mount(db.path)
    aliases = [point / name for name in ["t/0", ".rowfs/rows/t/0", ".rowfs/rows/t/0.b"]]
    assert all(alias.exists() for alias in aliases)
    assert os.listdir(point / "f") == ["d0", "d1"]
    assert not (point / "t/2").exists()

    with open(point / "t/0.png", "rb") as old:
        db(
            "UPDATE t SET b = x'00' WHERE _rowid = 0; DELETE FROM t WHERE _rowid = 1;"
            " INSERT INTO t VALUES (x'02')"
        )
        shows(point, {"t/0": b"\0", "t/2": b"\2", "f/d0/x": b"\0", "f/d2/x": b"\2"})
        assert [alias.read_bytes() for alias in aliases] == [b"\0"] * 3
        assert not (point / "f/d1").exists()
        assert "a reader is still on" in db.run("gc", "--keep=0").stderr
        assert old.read()[8:] == large(1)
    wait_until(lambda: db.run("gc", "--keep=0") and not db.packs())


def test_a_mount_of_one_table_follows_it_when_it_is_made_anew(db, rowfs):
    db.fill(b"a", b"b")
    point = rowfs.mount(db.path, "--only=t")
    shows(point, {"0": b"a", "1": b"b"})
    db("DROP TABLE t")
    shows(point, {})
    db.fill(b"c")
    shows(point, {"0": b"c"})
    assert not (point / "1").exists()


def test_rsync_sees_a_change_of_the_same_size_in_the_same_second(db, rowfs, tmp_path):
    db.fill(b"0")
    point = rowfs.mount(db.path, "--only=t")
    for value in [b"1", b"2", b"3"]:
        db(f"UPDATE t SET b = {literal(value)}")
        shows(point, {"0": value})
        subprocess.run(["rsync", "-a", f"{point}/", tmp_path / "copy"], check=True)
        assert files_below(tmp_path / "copy") == {"0": value}


def test_a_mount_keeps_up_with_its_sources(rowfs, tmp_path):
    write_tar(tmp_path / "shards/0.tar", {"a": b"a"})
    point = rowfs.mount("shards", "--refresh=1s")
    shows(point, {"a": b"a"})
    write_tar(tmp_path / "new.tar", {"d/b": b"b"}).rename(tmp_path / "shards/1.tar")
    (tmp_path / "shards/0.tar").unlink()
    shows(point, {"d/b": b"b"})
