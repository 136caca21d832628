"""add and refresh: one diff between what a table has read and what is there now."""

import os
import shutil
import sqlite3
import subprocess
import threading
import time
import zipfile
from contextlib import closing

import pytest
import xxhash
from support.archives import write_file, write_parquet, write_tar, write_tgz, write_zip
from support.indexing import by_path, contents, drop_cached_data, members, snapshot
from support.servers import Response, http_server, minio, minio_client, minio_env

A, B, C = members("a"), members("b"), members("c")
ADD = ("add", "c.rowfs", "t")


@pytest.fixture
def data(tmp_path):
    """A directory of two shards."""
    write_tar(tmp_path / "data" / "a.tar", A)
    write_tar(tmp_path / "data" / "b.tar", B)
    return tmp_path / "data"


def fetched(server):
    return {request.path for request in server.log if request.sent}


def test_adding_an_object_again_adds_nothing_however_it_is_spelled(rowfs, tmp_path, data):
    rowfs.run(*ADD, "data", "data/a.tar")
    before = by_path(rowfs, "_rowid")
    (tmp_path / "link").symlink_to(data)
    for spelling in [data, "./data/", "data/../data/a.tar", "data/*.tar", "link", "link/b.tar"]:
        rowfs.run(*ADD, spelling)
    assert by_path(rowfs, "_rowid") == before
    assert contents(rowfs) == A | B


@pytest.mark.threaded
def test_a_directory_that_several_threads_list_is_whole_and_in_order(rowfs, tmp_path):
    files = {f"{folder}/{i:03}": b"x" * i for folder in ["a", "a/b", "ab"] for i in range(400)}
    for name, data in files.items():
        write_file(tmp_path / "loose" / name, data)
    rowfs.run(*ADD, "loose")
    rowfs.run("add", "c.rowfs", "u", "loose")
    with closing(sqlite3.connect(rowfs.directory / "c.rowfs")) as catalog:
        rows = catalog.execute("SELECT path, size FROM t ORDER BY _rowid").fetchall()
        assert rows == sorted((name, len(data)) for name, data in files.items())
        assert catalog.execute("SELECT count(*) FROM rowfs_objects").fetchone() == (len(files),)


def test_nothing_new_makes_no_commit(rowfs, data):
    rowfs.run(*ADD, data)
    rowfs.run(*ADD, data)
    rowfs.run("refresh", "c.rowfs")
    with closing(sqlite3.connect(rowfs.directory / "c.rowfs")) as catalog:
        assert catalog.execute("SELECT count(*) FROM rowfs_commits").fetchone() == (1,)


def test_add_updates_what_changed_and_removes_nothing(rowfs, data):
    rowfs.run(*ADD, data)
    changed = A | {"a1.bin": b"new"}
    write_tar(data / "a.tar", changed)
    (data / "b.tar").unlink()
    rowfs.run(*ADD, data)
    assert by_path(rowfs, "blob_size(data)") == {k: len(v) for k, v in (changed | B).items()}


def test_other_options_replace_those_an_object_was_read_with(rowfs, data):
    rowfs.run(*ADD, data, "--where", "path = 'a0.bin'")
    assert "other options" in rowfs.run(*ADD, data, "--where", "path LIKE '_1.bin'").stderr
    write_tar(data / "c.tar", C)
    rowfs.run("refresh", "c.rowfs")
    assert list(contents(rowfs)) == ["a1.bin", "b1.bin", "c1.bin"]


def test_refresh_finds_new_changed_and_removed_objects_and_keeps_ids(rowfs, data):
    rowfs.run(*ADD, data)
    changed = {"a2.bin": b"new", "a0.bin": A["a0.bin"]}
    write_tar(data / "a.tar", changed)
    (data / "b.tar").unlink()
    write_tar(data / "c.tar", C)
    rowfs.run("refresh", "c.rowfs")
    assert contents(rowfs) == changed | C
    ids = {"a0.bin": 0, "a2.bin": 2, "c0.bin": 6, "c1.bin": 7, "c2.bin": 8}
    assert by_path(rowfs, "_rowid") == ids


def test_refresh_reads_only_what_changed(rowfs, http_server):
    for i, files in enumerate([A, B]):
        write_tar(http_server.root / f"{i}.tar", files)
    rowfs.run(*ADD, http_server.url + "/{0..1}.tar")
    write_tar(http_server.root / "1.tar", C)
    drop_cached_data(rowfs)
    http_server.log.clear()
    rowfs.run("refresh", "c.rowfs", "t")
    assert fetched(http_server) == {"/1.tar"}
    assert contents(rowfs) == A | C


def test_refresh_follows_the_objects_that_a_manifest_points_into(rowfs, tmp_path):
    write_file(tmp_path / "value", b"old")
    rowfs.run(*ADD, write_file(tmp_path / "m.csv", b"uri,path\nvalue,p\n"))
    write_file(tmp_path / "value", b"newer")
    rowfs.run("refresh", "c.rowfs")
    assert contents(rowfs) == {"p": b"newer"}


def test_refresh_sees_a_change_that_is_only_in_a_databases_wal(rowfs, tmp_path):
    with closing(sqlite3.connect(tmp_path / "live.db", isolation_level=None)) as owner:
        owner.executescript("PRAGMA journal_mode = WAL; CREATE TABLE s (path TEXT, data BLOB)")
        owner.execute("INSERT INTO s VALUES ('p', x'01')")
        rowfs.run(*ADD, "live.db")
        owner.execute("INSERT INTO s VALUES ('q', x'0203')")
        rowfs.run("refresh", "c.rowfs")
        assert contents(rowfs) == {"p": b"\1", "q": b"\2\3"}


@pytest.mark.parametrize("sources", [["data"], ["data/*.tar"], ["data/a.tar", "data/b.tar"]])
@pytest.mark.parametrize("left", [None, [], ["README.md"]])
def test_source_that_vanished_or_was_emptied_loses_no_rows(rowfs, data, sources, left):
    rowfs.run(*ADD, *sources)
    shutil.rmtree(data)
    if left is not None:
        data.mkdir()
        for name in left:
            write_file(data / name)
    message = rowfs.fails("refresh", "c.rowfs")
    assert str(data) in message
    assert "no rows were removed" in message
    assert list(by_path(rowfs, "1")) == list(A | B)


def test_one_of_several_named_files_may_go_and_return(rowfs, data):
    rowfs.run(*ADD, "data/a.tar", "data/b.tar")
    (data / "a.tar").unlink()
    for _ in range(2):
        rowfs.run("refresh", "c.rowfs")
        assert contents(rowfs) == B
    write_tar(data / "a.tar", C)
    rowfs.run("refresh", "c.rowfs")
    assert contents(rowfs) == B | C


def test_refresh_follows_a_prefix_until_it_is_empty(rowfs, minio, data):
    minio.put("set/a.tar", (data / "a.tar").read_bytes())
    minio.put("set/README.md", b"about")
    rowfs.run(*ADD, minio.url + "/set")
    minio.put("set/b.tar", (data / "b.tar").read_bytes())
    minio.client.delete_object(Bucket=minio.name, Key="set/a.tar")
    rowfs.run("refresh", "c.rowfs")
    assert contents(rowfs) == B
    minio.client.delete_object(Bucket=minio.name, Key="set/b.tar")
    assert "no rows were removed" in rowfs.fails("refresh", "c.rowfs")


def test_refused_listing_removes_nothing(rowfs, http_server):
    write_tar(http_server.root / "a.tar", A)
    rowfs.run(*ADD, http_server.url + "/a.tar")
    http_server.hook = lambda request, response: Response(403)
    assert "a.tar" in rowfs.fails("refresh", "c.rowfs")
    assert list(by_path(rowfs, "1")) == list(A)


def test_refresh_makes_no_catalog(rowfs, tmp_path):
    assert "c.rowfs" in rowfs.fails("refresh", "c.rowfs")
    assert snapshot(tmp_path) == {}


def test_directory_may_hold_its_own_catalog_and_the_cache(rowfs, tmp_path):
    home = write_file(tmp_path / "set" / "a.jpg", A["a0.bin"]).parent
    write_file(home / "cache" / "segment")
    rowfs.env["ROWFS_CACHE_DIR"] = str(home / "cache")
    rowfs.run("add", "set/c.rowfs", "t", "set", "--copy")
    rowfs.run("refresh", "set/c.rowfs")
    assert list(contents(rowfs, "set/c.rowfs")) == ["a.jpg"]


@pytest.mark.parametrize(
    ("kind", "option"),
    [
        *((kind, "--blob=data") for kind in ["files", "tar", "zip"]),
        *((kind, "--table=t") for kind in ["files", "tar", "zip", "parquet"]),
        ("tar", "--as-of=1"),
    ],
)
def test_an_option_that_the_format_would_ignore_is_refused(rowfs, tmp_path, kind, option):
    WRITERS[kind](source := tmp_path / f"x.{kind}", A)
    for command in [[*ADD, source], ["mount", source, "mnt"]]:
        assert f"{option.split('=')[0]}: {source} " in rowfs.fails(*command, option, status=2)
    assert snapshot(tmp_path) == {}


def test_an_option_need_suit_only_one_of_the_sources(rowfs, tmp_path, data):
    rowfs.run(*ADD, data, write_parquet(tmp_path / "c.parquet", C), "--blob=data")
    rowfs.run("refresh", "c.rowfs")
    assert contents(rowfs) == A | B | C


def test_url_secret_is_not_stored(rowfs, tmp_path, http_server):
    write_tar(http_server.root / "a.tar", A)
    rowfs.run(*ADD, http_server.url.replace("//", "//user:hunter2@") + "/a.tar")
    assert b"hunter2" not in (tmp_path / "c.rowfs").read_bytes()


@pytest.mark.parametrize("exists", [False, True])
@pytest.mark.parametrize("fault", ["shard", "template"])
def test_failed_add_leaves_the_catalog_as_it_was(rowfs, tmp_path, data, exists, fault):
    if exists:
        rowfs.run(*ADD, write_tar(tmp_path / "c.tar", C), "--copy")
    before = snapshot(tmp_path).keys()
    if fault == "shard":
        os.truncate(data / "b.tar", 700)
        assert "b.tar" in rowfs.fails(*ADD, data, "--copy")
    else:
        assert "nothing" in rowfs.fails(*ADD, data, "--copy", "--path", "{nothing}")
    assert snapshot(tmp_path).keys() == before
    assert not exists or contents(rowfs) == C


def test_rows_keep_source_order_when_later_shards_finish_first(rowfs, http_server):
    shards = [members(f"{i}-", count=1) for i in range(150)]
    for i, files in enumerate(shards):
        write_tar(http_server.root / f"{i}.tar", files)
    overtaken = threading.Event()

    def hold_the_first(request, response):
        if request.method == "GET":
            if request.path == "/40.tar":
                overtaken.set()
            elif request.path == "/0.tar" and not overtaken.wait(30):
                return Response(403)

    http_server.hook = hold_the_first
    rowfs.run(*ADD, http_server.url + "/{0..149}.tar")
    assert by_path(rowfs, "_rowid") == {f"{i}-0.bin": i for i in range(150)}


def test_shard_with_more_rows_than_stay_in_memory(rowfs, tmp_path):
    files = {f"{i:090}": b"%d" % i for i in range(8000)}
    rowfs.run(*ADD, write_parquet(tmp_path / "big.parquet", files))
    assert list(contents(rowfs).items()) == list(files.items())


def test_manifest_may_point_into_many_objects_in_any_order(rowfs, tmp_path):
    for i in range(1500):
        write_file(tmp_path / "v" / str(i), b"%d" % i)
    lines = "".join(f"v/{i % 1500},p{i}\n" for i in range(3000))
    rowfs.run(*ADD, write_file(tmp_path / "m.csv", f"uri,path\n{lines}".encode()))
    assert contents(rowfs) == {f"p{i}": b"%d" % (i % 1500) for i in range(3000)}


def test_first_error_does_not_wait_for_other_shards(rowfs, http_server):
    write_tar(http_server.root / "0.tar", A)
    write_file(http_server.root / "1.tar", b"no tar" * 200)
    ended = threading.Event()

    def never_answer(request, response):
        if request.path == "/0.tar" and request.method == "GET":
            ended.wait()

    http_server.hook = never_answer
    try:
        failed = rowfs.run(*ADD, http_server.url + "/{0..1}.tar", status=1, timeout=20)
    finally:
        ended.set()
    assert "1.tar" in failed.stderr


class Interrupted:
    """An add of three remote shards that is killed, or else fails, when two are finished."""

    def __init__(self, rowfs, server, *options, kill=True):
        self.files = A | B | C
        for i, files in enumerate([A, B, C]):
            write_tar(server.root / f"{i}.tar", files)
        self.arguments = [*ADD, server.url + "/{0..2}.tar", *options]
        self.directory = rowfs.directory
        released = threading.Event()

        def hold_the_last(request, response):
            if request.path == "/2.tar" and request.method == "GET":
                released.wait()
                return Response(403)

        server.hook = hold_the_last
        command = [rowfs.binary, *self.arguments]
        with subprocess.Popen(command, env=rowfs.env, cwd=rowfs.directory) as process:
            while process.poll() is None and len(self.finished_files()) < 2:
                time.sleep(0.02)
            if kill:
                process.kill()
            released.set()
        assert process.returncode == (-9 if kill else 1)
        server.hook = None
        drop_cached_data(rowfs)
        server.log.clear()

    def finished_files(self):
        return list(self.directory.glob("c.rowfs.packs/*/*.part"))


@pytest.mark.parametrize("options", [[], ["--copy"]])
@pytest.mark.parametrize("kill", [True, False])
def test_add_resumes_without_reading_finished_objects(rowfs, http_server, options, kill):
    job = Interrupted(rowfs, http_server, *options, kill=kill)
    rowfs.run(*job.arguments)
    assert fetched(http_server) == {"/2.tar"}
    assert http_server.bytes_sent <= (http_server.root / "2.tar").stat().st_size
    assert contents(rowfs) == job.files
    assert job.finished_files() == []
    assert list(rowfs.directory.rglob("*.staged")) == []


@pytest.mark.parametrize("victims", ["*.part", "*.staged"])
def test_damaged_leftovers_are_not_resumed(rowfs, http_server, victims):
    job = Interrupted(rowfs, http_server, "--copy")
    for path in rowfs.directory.rglob(victims):
        path.write_bytes(path.read_bytes().replace(b"0.bin", b"9.bin")[: 1 << 10])
    rowfs.run(*job.arguments)
    assert fetched(http_server) == {"/0.tar", "/1.tar", "/2.tar"}
    assert contents(rowfs) == job.files


def test_object_that_changed_is_not_resumed(rowfs, http_server):
    job = Interrupted(rowfs, http_server)
    write_tar(http_server.root / "0.tar", {"other": b"bytes"})
    rowfs.run(*job.arguments)
    assert contents(rowfs) == {"other": b"bytes"} | B | C


@pytest.mark.parametrize("by", ["add", "gc"])
def test_leftovers_of_a_job_never_resumed_are_pruned(rowfs, http_server, data, by):
    job = Interrupted(rowfs, http_server, "--copy")
    rowfs.run(*ADD, data)
    assert len(list(rowfs.directory.rglob("*.staged"))) == 2
    if by == "gc":
        rowfs.run("gc", "c.rowfs")
    else:
        os.utime(job.finished_files()[0].parent, (0, 0))
        rowfs.run(*ADD, data)
    assert list(rowfs.directory.glob("c.rowfs.packs/*")) == []


def test_unusable_cache_directory_does_not_fail_an_add(rowfs, tmp_path, http_server):
    write_tar(http_server.root / "a.tar", A)
    rowfs.env["ROWFS_CACHE_DIR"] = str(write_file(tmp_path / "file") / "cache")
    rowfs.run(*ADD, http_server.url + "/a.tar", "--copy")
    assert contents(rowfs) == A


WRITERS = {
    "tar": write_tar,
    "tar.gz": write_tgz,
    "zip": lambda path, files: write_zip(path, files, zipfile.ZIP_DEFLATED),
    "parquet": lambda path, files: write_parquet(path, files, "zstd"),
    "files": lambda path, files: [write_file(path / name, data) for name, data in files.items()],
}


@pytest.mark.parametrize("kind", WRITERS)
def test_copy_outlives_its_source_and_moves_with_the_catalog(rowfs, tmp_path, kind):
    files = A | members("long", 1, 2_500_000) | {"empty": b"", "tiny": b"t"} | B
    WRITERS[kind](tmp_path / "source" / f"x.{kind}", files)
    (tmp_path / "here").mkdir()
    rowfs.run("add", "here/c.rowfs", "t", f"source/x.{kind}", "--copy")
    shutil.copytree(tmp_path / "here", tmp_path / "there", copy_function=shutil.copy)
    shutil.rmtree(tmp_path / "source")
    shutil.rmtree(tmp_path / "here")
    assert contents(rowfs, "there/c.rowfs") == files
    kinds = rowfs.sql("there/c.rowfs", "SELECT DISTINCT blob_kind(data) AS kind FROM t ORDER BY 1")
    assert kinds == [{"kind": "inline"}, {"kind": "managed"}]
    assert len(list(tmp_path.glob("there/*/*.pack"))) == 1


def test_copy_of_a_source_is_not_undone_by_adding_it_again(rowfs, data):
    rowfs.run(*ADD, data)
    rowfs.run(*ADD, data, "--copy")
    write_tar(data / "c.tar", C)
    rowfs.run(*ADD, data)
    shutil.rmtree(data)
    assert contents(rowfs) == A | B | C


def test_copy_does_not_ask_for_each_value(rowfs, http_server):
    files = members("m", 2000, 2000)
    shard = write_zip(http_server.root / "x.zip", files)
    rowfs.run(*ADD, http_server.url + "/x.zip", "--copy")
    assert len(http_server.log) < 100
    assert http_server.bytes_sent < 1.2 * shard.stat().st_size
    shard.unlink()
    assert contents(rowfs) == files


@pytest.mark.parametrize("kind", ["zip", "tar.gz"])
def test_copy_takes_only_the_rows_that_meet_the_condition(rowfs, tmp_path, http_server, kind):
    files = members("m", 20, 100_000)
    shard = WRITERS[kind](http_server.root / f"x.{kind}", files)
    rowfs.run(*ADD, f"{http_server.url}/x.{kind}", "--copy", "--where", "_rowid % 10 = 3")
    shard.unlink()
    assert contents(rowfs) == {name: files[name] for name in ["m3.bin", "m13.bin"]}
    [pack] = tmp_path.glob("c.rowfs*/*")
    if kind == "zip":  # a compressed tar is stored before its rows are known
        assert pack.stat().st_size < 201_000
        assert http_server.bytes_sent < 600_000


def test_pack_is_laid_out_as_documented(rowfs, tmp_path):
    rowfs.run(*ADD, write_tar(tmp_path / "a.tar", A), "--copy")
    [pack] = tmp_path.glob("c.rowfs*/*.pack")
    expected = b"ROWFSPAK" + (2).to_bytes(8, "little") + bytes.fromhex(pack.stem)
    for value in A.values():
        starts = range(0, len(value), 16384)
        offset = len(expected) + 8 + 4 * len(starts)
        sums = [xxhash.xxh3_64_intdigest(value[at : at + 16384]) + offset + at for at in starts]
        expected += len(value).to_bytes(8, "little")
        expected += b"".join((each % 2**32).to_bytes(4, "little") for each in sums) + value
    assert pack.read_bytes() == expected
