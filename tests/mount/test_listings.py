"""A listing shows one commit, and a mount says how well it follows its sources."""

import os
import time

import pytest
from support.archives import write_tar
from support.harness import wait_until
from support.sql_catalog import db

ROWS = 3000  # more than one getdents() call returns


@pytest.fixture
def directory(rowfs, db):
    db(
        "CREATE TABLE t (b BLOB); WITH RECURSIVE n(i) AS "
        f"(SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {ROWS}) "
        "INSERT INTO t SELECT x'00' FROM n"
    )
    return rowfs.mount(db.path) / "t"


def replace_all_but_the_last(db, directory, names):
    db(f"UPDATE t SET b = x'0102'; DELETE FROM t WHERE _rowid = {ROWS - 1}")
    wait_until(lambda: names[-1] not in os.listdir(directory))


@pytest.mark.threaded
@pytest.mark.parametrize("cached", [False, True])
def test_a_listing_across_a_commit_names_each_file_once(rowfs, db, directory, cached):
    names = os.listdir(directory if cached else rowfs.mount(db.path) / "t")
    with os.scandir(directory) as listing:
        first = next(listing).name
        replace_all_but_the_last(db, directory, names)
        assert [first, *(entry.name for entry in listing)] == names
    assert os.listdir(directory) == names[:-1]
    assert {(directory / name).read_bytes() for name in names[:-1:50]} == {b"\1\2"}
    assert not (directory / names[-1]).exists()


def test_a_directory_that_is_rewound_shows_the_newest_commit(db, directory):
    opened = os.open(directory, os.O_RDONLY)
    names = os.listdir(opened)
    replace_all_but_the_last(db, directory, names)
    assert os.listdir(opened) == names[:-1]
    os.close(opened)


def test_stats_tell_of_refreshes_that_fail_and_that_succeed(rowfs, tmp_path):
    tar = write_tar(tmp_path / "a.tar", {"a": b"one"})
    started = int(time.time())
    point = rowfs.mount(tar, "--refresh=1s")
    tar.write_bytes(b"no tar" * 200)
    wait_until(lambda: rowfs.stats(point)["errors"] > 0)
    stats = rowfs.stats(point)
    assert "the refresh failed" in stats["last_error"]
    assert stats["commit"] == 1

    write_tar(tmp_path / "new", {"b": b"two"}).rename(tar)
    wait_until(lambda: rowfs.stats(point)["commit"] == 2)
    wait_until(lambda: rowfs.stats(point)["last_refresh_timestamp_seconds"] >= started)
