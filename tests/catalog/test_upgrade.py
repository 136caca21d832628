"""Catalogs of format 1 open whole, and their first write upgrades them."""

import os
import random
import shutil
import sqlite3
import time
from contextlib import closing

import pytest
from support.campaigns import campaign
from support.disks import Disk, Fault
from support.format_1 import BUCKET, PUBLICATION, describe, expected, old_catalog
from support.harness import files_below, wait_until
from support.servers import minio_client, minio_env

WRITE = "INSERT INTO own (name, b) VALUES ('new', x'abcd')"


def plain(catalog, query):
    with closing(sqlite3.connect(catalog)) as database, database:
        return database.execute(query).fetchall()


def format_of(catalog):
    return plain(catalog, "PRAGMA user_version")[0][0]


def copies(rowfs):
    return list((rowfs.directory / "home/.cache/rowfs-upgraded").glob("*/*"))


def check_whole(rowfs, catalog):
    assert describe(rowfs, catalog) == expected("newest")
    assert describe(rowfs, catalog, "--at", expected("commit")) == expected("earlier")
    assert rowfs.rows("log", catalog) == expected("log")
    rowfs.run("verify", catalog, "--deep")


def upgrade(rowfs, catalog):
    return rowfs.run("sql", catalog, "DELETE FROM own WHERE 0").stderr


def test_a_copy_that_is_unused_for_a_week_is_removed(rowfs, old_catalog):
    rowfs.run("info", old_catalog)
    [first] = copies(rowfs)
    os.utime(first.parent, (0, time.time() - 8 * 24 * 3600))
    rowfs.run("info", old_catalog.rename(old_catalog.with_name("moved.rowfs")))
    [second] = copies(rowfs)
    assert second != first


def test_reading_changes_nothing_and_makes_one_copy(rowfs, old_catalog):
    before = files_below(old_catalog.parent)
    rowfs.run("info", old_catalog)
    [copy] = copies(rowfs)
    made = copy.stat().st_ctime_ns
    check_whole(rowfs, old_catalog)
    assert files_below(old_catalog.parent) == before
    assert copies(rowfs) == [copy]
    assert copy.stat().st_ctime_ns == made


def test_the_first_write_upgrades_and_keeps_everything(rowfs, old_catalog):
    rowfs.run("info", old_catalog)
    assert "upgraded to format 2" in upgrade(rowfs, old_catalog)
    assert (format_of(old_catalog), copies(rowfs)) == (2, [])
    check_whole(rowfs, old_catalog)
    assert "upgraded" not in upgrade(rowfs, old_catalog)
    assert plain(old_catalog, "SELECT length FROM csv WHERE offset = '100'") == [(200,)]
    assert "name" in rowfs.fails("sql", old_catalog, "INSERT INTO own (name) VALUES ('inline')")


def test_it_opens_where_nothing_can_be_written(rowfs, old_catalog, tmp_path):
    """A rowfs mount is a read-only directory even for root."""
    point = rowfs.mount(old_catalog.parent, "--from=files")
    rowfs.env |= {"XDG_CACHE_HOME": str(point), "TMPDIR": str(tmp_path / "tmp")}
    (tmp_path / "tmp").mkdir()
    assert describe(rowfs, point / "c.rowfs") == expected("newest")
    assert list((tmp_path / "tmp").iterdir()) == []


def test_comparisons_have_affinity_in_an_old_catalog(rowfs, old_catalog):
    tests = ["parquet WHERE label = '9'", "jsonl WHERE label = '3'", "shards WHERE cls = '3'"]
    tests += ["own WHERE n = '3'", "csv WHERE zip = 10115", "jsonl WHERE mixed = 7"]
    script = ";".join(f"SELECT count(*) AS n FROM {test}" for test in tests)
    assert rowfs.sql(old_catalog, script) == [{"n": 1}] * len(tests)


def test_an_upgraded_catalog_takes_every_command(rowfs, old_catalog):
    rowfs.run("refresh", old_catalog)
    assert sorted(describe(rowfs, old_catalog)["rows"]) == sorted(expected("newest")["rows"])
    rowfs.run("sql", old_catalog, "UPDATE parquet SET label = 3 WHERE path = 'none/1.jpg'")
    assert sorted(rowfs.visit(old_catalog, "--only=threes")) == [
        "none/0.jpg",
        "none/1.jpg",
        "zstd/0.jpg",
    ]
    before = rowfs.visit(old_catalog)
    rowfs.run("compact", old_catalog)
    rowfs.run("gc", old_catalog, "--keep=0")
    rowfs.run("verify", old_catalog, "--deep")
    assert rowfs.visit(old_catalog) == before


def test_a_mount_follows_the_upgrade_and_later_commits(rowfs, old_catalog):
    point = rowfs.mount(old_catalog)
    earlier = rowfs.mount(old_catalog, "--at", expected("commit"))
    before = files_below(point)
    rowfs.run("sql", old_catalog, WRITE)
    wait_until(lambda: files_below(point) == before | {"own/4": b"\xab\xcd"})
    rowfs.run("sql", old_catalog, "DELETE FROM own WHERE name = 'new'")
    wait_until(lambda: files_below(point) == before)
    assert files_below(earlier).keys() == expected("earlier")["files"].keys()


def test_a_publication_opens_and_its_mount_follows_a_new_one(rowfs, old_catalog):
    assert describe(rowfs, PUBLICATION) == expected("published")
    assert describe(rowfs, PUBLICATION, "--at", expected("commit")) == expected("earlier")
    rowfs.run("verify", PUBLICATION, "--deep")
    assert copies(rowfs) == []

    point = rowfs.mount(PUBLICATION, "--refresh=1s")
    before = files_below(point)
    rowfs.run("sql", old_catalog, f"{WRITE}; DROP TABLE sqlite")
    rowfs.run("publish", old_catalog, PUBLICATION)
    wait_until(lambda: files_below(point) == before | {"own/4": b"\xab\xcd"})


def test_readers_of_a_publication_lose_nothing_when_it_is_published_again(
    rowfs, old_catalog, minio_client
):
    def old_copies_left():
        listed = minio_client.list_objects_v2(Bucket=BUCKET)["Contents"]
        return old_copies & {found["Key"] for found in listed}

    def files_at(*options):
        return describe(rowfs, PUBLICATION, *options)["files"]

    bucket = files_below(old_catalog.parent.parent / "bucket")
    old_copies = {key for key in bucket if key.startswith("published.rowfs.packs/")}
    # This mount reads nothing until the old copies are gone, so no cache can hide their loss.
    point = rowfs.mount(PUBLICATION, "--refresh=1s", "--cache-dir", rowfs.directory / "follower")
    assert all((point / name).exists() for name in expected("published")["files"])

    rowfs.run("sql", old_catalog, f"{WRITE}; DROP TABLE sqlite")
    rowfs.run("publish", old_catalog, PUBLICATION)
    assert old_copies_left() == old_copies
    files = files_at()
    assert files == describe(rowfs, old_catalog)["files"]
    assert files.items() > expected("published")["files"].items()
    assert files_at("--at", expected("commit")) == expected("earlier")["files"]
    rowfs.run("verify", PUBLICATION, "--deep")

    wait_until((point / "own/4").exists)
    rowfs.run("gc", old_catalog, "--keep=0")
    assert old_copies_left() < old_copies
    assert files_below(point) == rowfs.visit(old_catalog)
    rowfs.run("verify", PUBLICATION, "--deep")


def test_the_views_and_tables_of_other_programs_stay(rowfs, old_catalog):
    plain(old_catalog, "CREATE TABLE notes AS SELECT 'mine'")
    plain(old_catalog, "CREATE VIEW names AS SELECT name FROM csv WHERE length = 200")
    plain(old_catalog, "CREATE VIEW broken AS SELECT blob_size(x) FROM missing")
    upgrade(rowfs, old_catalog)
    assert plain(old_catalog, "SELECT * FROM notes, names") == [("mine", "two")]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        ("DROP TABLE rowfs_views", "schema is missing"),
        ("ALTER TABLE rowfs_rows_1 ADD v99 AS (zeroblob(9))", "schema was altered"),
        ("UPDATE rowfs_columns SET type = 99", "damaged"),
    ],
)
def test_a_damaged_one_is_refused_and_left_alone(rowfs, old_catalog, damage, cause):
    rowfs.run("info", old_catalog)
    plain(old_catalog, damage)
    assert cause in rowfs.fails("info", old_catalog)
    assert cause in rowfs.fails("sql", old_catalog, WRITE)
    assert format_of(old_catalog) == 1


@pytest.mark.parametrize("fault", ["kill", "EIO", "ENOSPC"])
def test_a_fault_at_any_call_leaves_one_format_or_the_other(rowfs, old_catalog, campaign, fault):
    root, wreck = rowfs.directory / "disk", rowfs.directory / "wreck"
    rng = random.Random(fault)
    formats = set()

    def attempt(at):
        shutil.rmtree(root, ignore_errors=True)
        root.mkdir()
        shutil.copy(old_catalog, root)
        with Disk(rowfs, root) as disk:
            status, _ = disk.run(["sql", "c.rowfs", "DELETE FROM own WHERE 0"], Fault(fault, at))
            for survives in [None, lambda part: False, lambda part: rng.random() < 0.5]:
                shutil.rmtree(wreck, ignore_errors=True)
                catalog = disk.copy(wreck, survives) / "c.rowfs"
                assert rowfs.sql(catalog, query) == rows
                formats.add(format_of(catalog))
                assert status != 0 or format_of(catalog) == 2
                upgrade(rowfs, catalog)
                assert plain(catalog, "PRAGMA integrity_check") == [("ok",)]
                assert (format_of(catalog), rowfs.sql(catalog, query)) == (2, rows)
            return disk.calls

    query = "SELECT uri, length, name FROM csv; SELECT sum(n) FROM vectors; SELECT a FROM own"
    rows = rowfs.sql(old_catalog, query)
    calls = attempt(10**6)
    syncs = [at for at, (kind, _) in enumerate(calls) if kind == "sync"]
    quick = {len(calls) // 4, rng.choice(syncs), rng.randrange(len(calls))}
    for at in campaign.size(sorted(quick), range(len(calls))):
        attempt(at)
        campaign.count(f"{fault} in an upgrade")
    assert formats == {1, 2}
