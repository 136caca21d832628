"""The catalog that mounting a source keeps in the cache directory."""

import os
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from support.archives import write_file, write_parquet, write_tar, write_tgz
from support.harness import files_below
from support.indexing import drop_cached_data, members
from support.servers import http_server

A, B = members("a"), members("b")


def catalogs(rowfs):
    return sorted(rowfs.cache.glob("catalogs/*/*/index.rowfs"))


def test_remount_reuses_the_catalog_and_reads_no_data(rowfs, http_server):
    write_tar(http_server.root / "a.tar", A)
    rowfs.visit(http_server.url + "/a.tar")
    [catalog] = catalogs(rowfs)
    drop_cached_data(rowfs)
    http_server.log.clear()

    point = rowfs.mount(http_server.url + "/a.tar")
    assert sorted(os.listdir(point)) == list(A)
    assert [request.method for request in http_server.log] == ["HEAD"]
    assert catalogs(rowfs) == [catalog]
    with closing(sqlite3.connect(catalog)) as database:
        assert database.execute("SELECT count(*) FROM rowfs_commits").fetchone() == (1,)
    assert (rowfs.cache / "catalogs").stat().st_mode & 0o077 == 0


def test_remount_follows_the_source(rowfs, tmp_path):
    write_tar(tmp_path / "data" / "a.tar", A)
    assert rowfs.visit("data") == A
    (tmp_path / "data" / "a.tar").unlink()
    write_tar(tmp_path / "data" / "b.tar", B)
    assert rowfs.visit("data") == B
    assert len(catalogs(rowfs)) == 1


def test_remount_follows_a_source_that_has_become_another_kind(rowfs, tmp_path):
    shard = write_parquet(tmp_path / "data" / "x.parquet", {"p.jpg": b"old"})
    assert list(rowfs.visit("data").values()) == [b"old"]
    shard.unlink()
    write_file(tmp_path / "data" / "cat.jpg", b"new")
    assert rowfs.visit("data") == {"cat.jpg": b"new"}


def test_options_have_catalogs_of_their_own(rowfs, tmp_path):
    write_tar(tmp_path / "a.tar", A)
    assert list(rowfs.visit("a.tar", "--where", "path = 'a1.bin'")) == ["a1.bin"]
    assert rowfs.visit("a.tar") == A
    assert len(catalogs(rowfs)) == 2


def overwrite_middle(catalog):
    size = catalog.stat().st_size
    with open(catalog, "r+b") as file:
        file.seek(size // 2)
        file.write(b"\xff" * (size // 2))


def shift_values(catalog):
    """As a flipped bit may, this leaves a sound database."""
    with closing(sqlite3.connect(catalog)) as database, database:
        database.execute("UPDATE rowfs_blobs SET offset = offset - 1")


def blank_pack(catalog):
    pack = next(catalog.parent.glob("*/*.pack"))
    pack.write_bytes(bytes(pack.stat().st_size))


def change_version(catalog):
    with closing(sqlite3.connect(catalog)) as database:
        database.execute("PRAGMA user_version = 999")


@pytest.mark.parametrize(
    "damage",
    [
        lambda catalog: catalog.write_bytes(b"rubbish" * 1000),
        lambda catalog: catalog.unlink(),
        lambda catalog: next(catalog.parent.glob("*/*.pack")).unlink(),
        overwrite_middle,
        shift_values,
        blank_pack,
        change_version,
    ],
)
def test_damaged_catalog_is_rebuilt(rowfs, tmp_path, damage):
    write_tgz(tmp_path / "a.tgz", A)
    rowfs.visit("a.tgz")
    damage(*catalogs(rowfs))
    assert rowfs.visit("a.tgz") == A
    assert len(catalogs(rowfs)) == 1


def test_mounts_at_once_share_one_indexing(rowfs, tmp_path, http_server):
    write_tgz(http_server.root / "a.tgz", A)
    url = http_server.url + "/a.tgz"
    with ThreadPoolExecutor() as pool:
        points = list(pool.map(lambda i: rowfs.mount(url, at=tmp_path / f"at{i}"), range(4)))
    assert [files_below(point) for point in points] == [A] * 4
    assert len(list(rowfs.cache.rglob("*.pack"))) == 1


def test_idle_catalogs_are_pruned_but_never_one_in_use(rowfs, tmp_path):
    for name in ["idle", "busy", "new"]:
        write_tar(tmp_path / f"{name}.tar", A)
    rowfs.visit("idle.tar")
    [idle] = catalogs(rowfs)
    busy = rowfs.mount("busy.tar")
    assert idle.exists()
    for directory in rowfs.cache.glob("catalogs/*"):
        os.utime(directory, (0, 0))
    rowfs.visit("new.tar")
    assert not idle.exists()
    assert len(catalogs(rowfs)) == 2
    assert files_below(busy) == A


def test_unusable_cache_directory_does_not_fail_a_mount(rowfs, tmp_path):
    rowfs.env |= {"ROWFS_CACHE_DIR": str(write_file(tmp_path / "file")), "TMPDIR": str(tmp_path)}
    assert rowfs.visit(write_tar(tmp_path / "a.tar", A)) == A


@pytest.mark.parametrize(
    ("file", "source", "table"),
    [
        ("x/train-0.tar", "x/train-*.tar", "train"),
        ("my set/0.tar", "my set/*.tar", "my_set"),
        ("2024.tar", "2024.tar", "t_2024"),
        ("order.tar", "order.tar", "t_order"),
    ],
)
def test_table_is_named_for_its_source(rowfs, tmp_path, file, source, table):
    write_tar(tmp_path / file, A)
    point = rowfs.mount(source)
    assert rowfs.sql(point, f"SELECT count(*) AS n FROM {table}") == [{"n": 3}]
