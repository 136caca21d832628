"""A local file that is rebuilt with the same size and mtime, and one that is only copied."""

import os
import random
import shutil
import sqlite3
import subprocess
import tarfile
from contextlib import closing

import pytest
from support.archives import MTIME, write_file, write_files, write_parquet, write_tar, write_zip
from support.harness import fails_with_eio, files_below
from support.indexing import contents, members

ADD = ("add", "c.rowfs", "t")
FILES = members("m", 2, 100_000)
SWAPPED = dict(zip(FILES, reversed(FILES.values()), strict=True))


def write_loose(path, files):
    for name, data in files.items():
        os.utime(write_file(path / name, data), (MTIME, MTIME))


def write_manifest(path, files):
    """Only the file that it points into differs."""
    os.utime(write_file(path.parent / "values", b"".join(files.values())), (MTIME, MTIME))
    lines = [f"values,{i * 100_000},100000,{name}\n" for i, name in enumerate(files)]
    if not path.exists():
        write_file(path, "".join(["uri,offset,length,path\n", *lines]).encode())


WRITERS = {
    "a.tar": write_tar,
    "a.zip": write_zip,
    "a.parquet": lambda path, files: write_parquet(path, files, "none"),
    "zstd.parquet": lambda path, files: write_parquet(path, files, "zstd"),
    "a.csv": write_manifest,
    "loose": write_loose,
}


def build(path, files):
    """As a reproducible build does: the size and the mtime are always the same."""
    before = path.exists() and path.stat()
    WRITERS[path.name](path, files)
    if path.name != "a.csv":
        os.utime(path, (MTIME, MTIME))
    assert not before or before.st_size == path.stat().st_size
    return path


@pytest.mark.parametrize(
    ("name", "options"),
    [(name, []) for name in WRITERS] + [(name, ["--copy"]) for name in ["a.tar", "loose"]],
)
def test_a_rebuilt_source_is_indexed_again(rowfs, tmp_path, name, options):
    source = build(tmp_path / "in" / name, FILES)
    options = [*options, "--path={path}"]
    assert rowfs.visit(source, *options) == FILES
    rowfs.run(*ADD, source, *options)
    assert contents(rowfs) == FILES

    build(source, SWAPPED)
    assert rowfs.visit(source, *options) == SWAPPED
    rowfs.run("refresh", "c.rowfs")
    assert contents(rowfs) == SWAPPED


@pytest.mark.parametrize("name", sorted(WRITERS.keys() - {"loose"}))
def test_a_kept_catalog_refuses_to_read_a_rebuilt_source(rowfs, tmp_path, name):
    rowfs.run(*ADD, build(tmp_path / "in" / name, FILES), "--path={path}")
    build(tmp_path / "in" / name, SWAPPED)
    assert "changed since it was indexed" in rowfs.fails("cat", "c.rowfs", "t/m0.bin")
    assert b"changed since it was indexed" in rowfs.run("verify", "c.rowfs", status=1).stdout


@pytest.mark.parametrize("kind", [tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_any_two_members_of_a_large_tar_that_change_places_are_noticed(rowfs, tmp_path, kind):
    """Their long names differ only in the extended headers, and samples would miss both."""
    path, rng = tmp_path / "a.tar", random.Random(0)
    write_file(tmp_path / "large", rng.randbytes(3_000_000))
    small = [write_file(tmp_path / f"{'n' * 120}{i}", rng.randbytes(9)) for i in range(2)]

    def build(order):
        with tarfile.open(path, "w", format=kind) as tar:
            for member, name in [
                (tmp_path / "large", "first"),
                *((member, member.name) for member in order),
                (tmp_path / "large", "last"),
            ]:
                os.utime(member, (MTIME, MTIME))
                tar.add(member, name)
        os.utime(path, (MTIME, MTIME))

    build(small)
    rowfs.run(*ADD, path)
    point = rowfs.mount("c.rowfs")
    path.chmod(0o600)
    assert (point / "t" / small[0].name).read_bytes() == small[0].read_bytes()
    build(reversed(small))
    with fails_with_eio():
        (point / "t" / small[1].name).read_bytes()


@pytest.mark.parametrize(("first", "kind"), [("holes", "gnu"), ("café size=3.bin", "pax")])
def test_members_after_an_unusual_header_are_noticed_too(rowfs, tmp_path, first, kind):
    rng = random.Random(0)
    with open(tmp_path / first, "wb") as file:
        for extent in range(30):
            file.seek(extent * 200_000)
            file.write(rng.randbytes(100_000))
    write_files(tmp_path, {"a": b"aaa", "b": b"bbb", "last": rng.randbytes(3_000_000)})

    def build(*order):
        options = [f"--format={kind}", "--mtime=@1", *(["--sparse"] if kind == "gnu" else [])]
        command = ["tar", "-cf", "a.tar", *options, first, *order, "last"]
        subprocess.run(command, cwd=tmp_path, check=True)
        os.utime(tmp_path / "a.tar", (MTIME, MTIME))

    build("a", "b")
    rowfs.run(*ADD, "a.tar")
    build("b", "a")
    assert "changed since it was indexed" in rowfs.fails("cat", "c.rowfs", "t/a")


@pytest.mark.parametrize("name", WRITERS)
def test_a_catalog_that_is_copied_with_its_data_goes_on_working(rowfs, tmp_path, name):
    build(tmp_path / "here" / name, FILES)
    rowfs.run("add", "here/c.rowfs", "t", f"here/{name}", "--path={path}")
    shutil.copytree(tmp_path / "here", tmp_path / "there")
    shutil.rmtree(tmp_path / "here")
    assert files_below(rowfs.mount("there/c.rowfs") / "t") == FILES

    message = rowfs.run("refresh", "there/c.rowfs").stderr
    assert ("updated" in message) == (name == "loose")  # whose bytes rowfs has never read
    assert "already up to date" in rowfs.run("refresh", "there/c.rowfs").stderr
    assert contents(rowfs, "there/c.rowfs") == FILES


def test_a_record_with_no_ctime_is_pinned_by_size_and_mtime(rowfs, tmp_path):
    rowfs.run(*ADD, build(tmp_path / "a.tar", FILES))
    with closing(sqlite3.connect(tmp_path / "c.rowfs")) as catalog, catalog:
        catalog.execute("UPDATE rowfs_objects SET ctime = NULL, fingerprint = NULL")
    assert "already up to date" in rowfs.run("refresh", "c.rowfs").stderr
    assert contents(rowfs) == FILES


def test_the_kept_part_of_a_rebuilt_source_is_not_used(rowfs, tmp_path):
    def build_large(files):
        os.truncate(write_tar(tmp_path / "a.tar", files), 70 << 20)
        os.utime(tmp_path / "a.tar", (MTIME, MTIME))

    build_large(FILES)
    rowfs.run(*ADD, write_tar(tmp_path / "other.tar", {"m0.bin": b""}), "--key=path")
    assert "keys must be unique" in rowfs.fails(*ADD, "a.tar")
    assert list(tmp_path.glob("c.rowfs.packs/*/*.part"))
    rowfs.run("sql", "c.rowfs", "DELETE FROM t")
    build_large(dict(reversed(FILES.items())))
    rowfs.run(*ADD, "a.tar")
    assert contents(rowfs) == FILES
