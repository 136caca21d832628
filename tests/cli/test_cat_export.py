"""`rowfs cat` and `rowfs export`, which read with no mount."""

import os
import random
import sqlite3
import subprocess
import tarfile
import threading
from contextlib import closing

import pytest
from support.archives import MTIME
from support.harness import files_below
from support.servers import Response, http_server
from support.shards import MIB
from support.tar_catalog import FILES, album, make_catalog

TREE = {
    "bin": {"type": tarfile.DIRTYPE, "mode": 0o750, "mtime": MTIME + 1},
    "bin/run": {"data": b"#!/bin/sh\n", "mode": 0o755, "mtime": MTIME + 2},
    "bin/hollow": {"type": tarfile.DIRTYPE, "mode": 0o555},
    "bin/link": {"type": tarfile.SYMTYPE, "linkname": "run", "mtime": MTIME + 3},
    "dangling": {"type": tarfile.SYMTYPE, "linkname": "/no/such/place"},
    "private": {"data": b"secret", "mode": 0o600},
    "empty": b"",
    os.fsdecode(b"caf\xe9"): b"latin",
    "n" * 255: b"long",
}


def many_files(count, size):
    generator = random.Random(2)
    return {f"{i:05}": generator.randbytes(size) for i in range(count)}


def describe(root):
    def facts(path):
        status = path.lstat()
        content = os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes()
        return status.st_mode, status.st_mtime_ns, content

    return {path.relative_to(root): facts(path) for path in root.rglob("*")}


def test_cat_prints_files_in_the_order_given(rowfs, http_server):
    files = many_files(500, 1000) | {"big": random.Random(3).randbytes(3 * MIB + 1), "empty": b""}
    catalog = make_catalog(rowfs, files, http_server)
    names = [*random.Random(4).choices(list(files), k=600), "big", "empty", "00000"]
    printed = rowfs.run("cat", catalog, *(f"t/{name}" for name in names)).stdout
    assert printed == b"".join(files[name] for name in names)


@pytest.mark.parametrize(
    ("options", "part"),
    [
        ("--offset 010", slice(10, None)),
        ("--length 3", slice(3)),
        ("--offset 1k --length 1.5KiB", slice(1024, 2560)),
        ("--offset 69999 --length 1G", slice(69999, None)),
        ("--offset 1T", slice(0)),
        ("--length 0", slice(0)),
    ],
)
def test_cat_takes_a_range_of_each_file(rowfs, album, options, part):
    printed = rowfs.run("cat", album, "t/sub/deep/c.bin", "t/sub/b.bin", *options.split()).stdout
    assert printed == FILES["sub/deep/c.bin"][part] + FILES["sub/b.bin"][part]


@pytest.mark.parametrize("length", [100, 3 * MIB])
def test_cat_of_a_range_fetches_no_more(rowfs, http_server, length):
    catalog = make_catalog(rowfs, {"big": bytes(12 * MIB)}, http_server)
    printed = rowfs.run("cat", catalog, "t/big", "--offset=1M", "--length", length).stdout
    assert printed == bytes(length)
    assert http_server.bytes_sent == length


def test_cat_follows_links_and_dots_among_plain_paths(rowfs):
    catalog = make_catalog(rowfs, TREE | {"up": {"type": tarfile.SYMTYPE, "linkname": "bin"}})
    paths = ["t/bin/run", "t/bin/link", "t/up/run", "/t//bin/run", "t/up/hollow/../link"]
    assert rowfs.run("cat", catalog, *paths).stdout == TREE["bin/run"]["data"] * len(paths)
    assert "not a directory" in rowfs.fails("cat", catalog, "t/bin/run", "t/bin/run/")


@pytest.mark.parametrize(("path", "cause"), [("t/nope", "nope"), ("t/sub", "is a directory")])
def test_cat_prints_nothing_if_a_path_is_no_file(rowfs, album, path, cause):
    done = rowfs.run("cat", album, "t/a.txt", path, status=1)
    assert done.stdout == b""
    assert cause in done.stderr


def test_export_gives_what_tar_extracts(rowfs, tmp_path):
    catalog = make_catalog(rowfs, TREE)
    (tmp_path / "expected").mkdir()
    subprocess.run(["tar", "-xpf", "t.tar", "-C", "expected"], cwd=tmp_path, check=True)
    for _ in range(2):
        rowfs.run("export", catalog, "t", "new/out")
        assert describe(tmp_path / "new/out") == describe(tmp_path / "expected")


def test_export_takes_a_file_a_directory_or_everything(rowfs, album, tmp_path):
    rowfs.run("export", album, "t/sub/b.bin", "file")
    assert files_below(tmp_path / "file") == {"b.bin": FILES["sub/b.bin"]}
    rowfs.run("export", album, "t/sub/deep/", "directory")
    assert files_below(tmp_path / "directory") == {"c.bin": FILES["sub/deep/c.bin"]}
    rowfs.run("export", album, ".", "all")
    assert files_below(tmp_path / "all") == {f"t/{name}": data for name, data in FILES.items()}

    assert "nope" in rowfs.fails("export", album, "t/nope", "none")
    assert not (tmp_path / "none").exists()


def test_export_drops_set_user_id(rowfs, tmp_path):
    catalog = make_catalog(rowfs, {"su": {"data": b"x", "mode": 0o6755}})
    rowfs.run("export", catalog, "t", "out")
    assert (tmp_path / "out/su").stat().st_mode == 0o100755


def test_export_never_writes_through_a_link(rowfs, album, tmp_path):
    outside, out = tmp_path / "outside", tmp_path / "out"
    outside.mkdir()
    out.mkdir()
    (outside / "victim").write_bytes(b"untouched")
    (out / "a.txt").symlink_to(outside / "victim")
    (out / "empty").hardlink_to(outside / "victim")
    (out / "sub").symlink_to(outside)

    assert "out/sub: a file or symbolic link" in rowfs.fails("export", album, "t", "out")
    assert files_below(outside) == {"victim": b"untouched"}
    assert (out / "a.txt").read_bytes() == FILES["a.txt"]


def test_a_failed_export_leaves_no_partial_file(rowfs, http_server, tmp_path):
    catalog = make_catalog(rowfs, {"big": bytes(40 * MIB)}, http_server)
    (tmp_path / "out").mkdir()
    (tmp_path / "out/big").write_bytes(b"old")
    http_server.hook = lambda request, _: request.range[1] > 30 * MIB and Response(403)

    message = rowfs.fails("export", catalog, "t", "out")
    assert "out/big" in message
    assert f"{http_server.url}/t.tar" in message
    assert files_below(tmp_path / "out") == {"big": b"old"}


def test_export_fetches_neighbours_together_and_each_byte_once(rowfs, http_server, tmp_path):
    files = many_files(1500, 4000)
    catalog = make_catalog(rowfs, files, http_server)
    http_server.delay = 0.02
    rowfs.run("export", catalog, "t", "out")
    assert files_below(tmp_path / "out") == files
    assert len(http_server.log) < len(files) / 10
    assert http_server.bytes_sent < 1.1 * (http_server.root / "t.tar").stat().st_size


def test_export_does_not_wait_for_one_file_before_asking_for_the_next(rowfs, http_server):
    wanted = {f"wanted/{i}": b"x" for i in range(8)}
    apart = {name: data for i in wanted for name, data in [(i, b"x"), (f"un{i}", bytes(2 * MIB))]}
    catalog = make_catalog(rowfs, apart, http_server)
    together = threading.Barrier(len(wanted), timeout=30)

    def answer_only_when_all_have_asked(_request, _response):
        together.wait()

    http_server.hook = answer_only_when_all_have_asked
    rowfs.run("export", catalog, "t/wanted", "out")
    assert len(http_server.log) == len(wanted)


@pytest.mark.parametrize(("old", "new"), [("a.txt", "../escaped"), ("sub", "..")])
def test_export_refuses_a_name_that_would_leave_the_directory(rowfs, album, tmp_path, old, new):
    with closing(sqlite3.connect(album)) as db, db:
        db.execute("UPDATE rowfs_entries SET name = ? WHERE name = ?", [new, old])
    assert "damaged" in rowfs.fails("export", album, "t", "top/out")
    assert not (tmp_path / "top").exists()


def test_a_mount_point_has_the_hidden_directory_where_the_mount_has(rowfs):
    catalog = make_catalog(rowfs, FILES)
    direct = rowfs.mount("t.tar")
    assert rowfs.run("cat", direct, ".rowfs/rows/t/0").stdout == FILES["a.txt"]
    assert rowfs.rows("info", direct, ".rowfs/rows/t/0") == rowfs.rows("info", direct, "a.txt")
    rowfs.run("export", direct, ".rowfs/rows/t", "out")
    assert sorted(files_below(rowfs.directory / "out").values()) == sorted(FILES.values())

    rowfs.run("add", catalog, "u", "t.tar")
    only = rowfs.mount(catalog, "--only", "t")
    assert "no such file" in rowfs.fails("cat", only, ".rowfs/rows/u/0")
