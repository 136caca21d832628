"""Earlier commits, lists of changes, and mounts that follow new ones."""

import itertools
import os
import random
import subprocess

import pytest
from support.archives import PNG, write_tar
from support.harness import files_below, wait_until
from support.sql_catalog import db, large, literal, shows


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


@pytest.mark.parametrize("seed", range(3))
def test_changes_between_any_two_commits_are_their_difference(db, seed):
    chance = random.Random(seed)

    def statement(number):
        some = f"_rowid % 4 = {chance.randrange(4)}"
        inserts = f"INSERT INTO t VALUES ({number}), ({number})"
        updates = f"UPDATE t SET n = {number} WHERE {some}"
        return chance.choice([inserts, inserts, updates, f"DELETE FROM t WHERE {some}"])

    db("CREATE TABLE t (n INT)")
    for step in range(0, 24, 3):
        db(f"BEGIN; {'; '.join(statement(step + i) for i in range(3))}; COMMIT")
    commits = [commit["commit"] for commit in db.log()]
    states = {at: dict(db.values("SELECT _rowid, n FROM t", f"--at={at}")) for at in commits}
    for since, at in itertools.combinations_with_replacement(commits, 2):
        old, new = states[since], states[at]
        expected = [
            (row, "inserted" if row not in old else "updated" if row in new else "deleted")
            for row in sorted(old | new)
            if old.get(row) != new.get(row)
        ]
        query = f"SELECT _rowid, change FROM table_changes('t', {since})"
        assert db.values(query, f"--at={at}") == expected


def fill_many(db):
    numbers = "WITH c(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM c LIMIT 100000) SELECT n FROM c"
    rows = f"SELECT n, printf('%200d', n) FROM ({numbers})"
    db(f"CREATE TABLE t (n INT, note TEXT); INSERT INTO t {rows}")


def test_a_few_changes_are_listed_without_reading_the_table(db, rowfs):
    fill_many(db)
    db("UPDATE t SET n = -1 WHERE _rowid = 5; DELETE FROM t WHERE _rowid = 50000")
    assert (
        rowfs.traffic("changes", db.path, "t", "--since=2")["rchar"] < db.path.stat().st_size / 10
    )


def test_a_commit_writes_only_the_files_of_a_folder_that_changed(db, rowfs):
    fill_many(db)
    before = db.path.stat().st_size
    db.run("folder", "f", "--query=SELECT n % 7 AS d, n FROM t", "--path=n={d}/{n}")
    written = rowfs.traffic("sql", db.path, "DELETE FROM t WHERE n = 8")["wchar"]
    assert written < (db.path.stat().st_size - before) / 10
    assert sorted(map(int, os.listdir(rowfs.mount(db.path) / "f/1")))[:2] == [1, 15]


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
