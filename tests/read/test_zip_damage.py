"""No way of reading gives all of a zip member whose CRC-32 is wrong."""

import io
import mmap
import os
import random
import sqlite3
import zipfile
from contextlib import closing

import pytest
from support.archives import write_zip
from support.harness import fails_with_eio
from support.library import package
from support.servers import http_server, minio, minio_client, minio_env
from support.shards import KIB, MIB
from support.tls_proxy import front, keys

FILES = {"bad": random.Random(0).randbytes(3 * MIB + 5), "good": random.Random(1).randbytes(MIB)}
METHODS = {"stored": zipfile.ZIP_STORED, "deflate": zipfile.ZIP_DEFLATED}


class Pipe(io.BytesIO):
    """A writer that cannot seek puts each CRC-32 after its member's data."""

    def seek(self, *arguments):
        raise OSError


def write_damaged(path, method="stored", buffer=io.BytesIO):
    """Deflate leaves noise as it is, so only the CRC-32 shows the flipped bit there too."""
    content = bytearray(write_zip(buffer(), FILES, METHODS[method]).getvalue())
    content[content.index(FILES["bad"][400_000:400_016])] ^= 1
    path.write_bytes(content)
    with zipfile.ZipFile(path) as archive:
        assert archive.testzip() == "bad"
    return path


@pytest.fixture(params=["stored-local", "stored-remote", "deflate-local", "deflate-remote"])
def source(request, http_server):
    method, where = request.param.split("-")
    path = write_damaged(http_server.root / "a.zip", method)
    return path if where == "local" else f"{http_server.url}/a.zip"


def test_a_mount_fails_it_each_time(rowfs, source):
    point = rowfs.mount(source)
    for _ in range(3):
        with fails_with_eio():
            (point / "bad").read_bytes()
        assert (point / "good").read_bytes() == FILES["good"]
    assert "CRC-32" in rowfs.stats(point)["last_error"]


@pytest.mark.once
def test_no_command_and_no_call_copies_it(rowfs, source, package):
    assert "CRC-32" in rowfs.fails("add", "copy.rowfs", "t", source, "--copy")
    rowfs.run("add", "c.rowfs", "t", source)
    for command, *arguments in [
        ("cat", "t/bad"),
        ("export", "t", "out"),
        ("sql", "SELECT length(hex(read_blob(data))) FROM t"),
    ]:
        done = rowfs.run(command, "c.rowfs", *arguments, status=1)
        assert "CRC-32" in done.stderr
        assert len(done.stdout) < len(FILES["bad"])
    assert not (rowfs.directory / "out/bad").exists()

    with package.open("c.rowfs") as catalog:
        with pytest.raises(ValueError, match="CRC-32"):
            catalog["t"].fetch_blobs("data", [0])
        assert catalog["t"].fetch_blobs("data", [1]).to_pylist() == [FILES["good"]]
    with package.open("c.rowfs") as catalog:
        [file] = catalog["t"].fetch_blob_files("data", [0])
        with pytest.raises(ValueError, match="CRC-32"):
            list(iter(lambda: file.read(100 * KIB), b""))


@pytest.mark.parametrize("method", METHODS)
def test_it_is_not_shared(rowfs, minio, front, tmp_path, method):
    source = minio.put("a.zip", write_damaged(tmp_path / "a.zip", method).read_bytes())
    rowfs.run("add", "c.rowfs", "t", source)
    assert "CRC-32" in rowfs.fails("share", "c.rowfs", "t/bad", "--to", f"{minio.url}/shared")
    assert keys(minio, "shared") == []


@pytest.mark.parametrize("seed", range(3))
def test_overlapping_reads_in_any_order_fail_with_the_last_unread_byte(rowfs, tmp_path, seed):
    point = rowfs.mount(write_damaged(tmp_path / "a.zip"))
    step, buffer = 32 * KIB, mmap.mmap(-1, 48 * KIB)
    for name, content in FILES.items():
        offsets = list(range(0, len(content), step))
        random.Random(seed).shuffle(offsets)
        last = offsets.pop(offsets.index(10 * step))
        fd = os.open(point / name, os.O_RDONLY | os.O_DIRECT)
        with open(fd, "rb", buffering=0):
            for at in offsets:
                assert os.preadv(fd, [buffer], at) == len(content[at : at + len(buffer)])
            if name == "good":
                assert buffer[: os.preadv(fd, [buffer], last)] == content[last : last + len(buffer)]
                continue
            for at in (last, last, 0):
                with fails_with_eio():
                    os.preadv(fd, [buffer], at)


@pytest.mark.parametrize("buffer", [io.BytesIO, Pipe])
def test_the_archive_gives_the_crc_that_a_catalog_of_format_1_lacks(rowfs, tmp_path, buffer):
    rowfs.run("add", "c.rowfs", "t", write_damaged(tmp_path / "a.zip", buffer=buffer))
    with closing(sqlite3.connect(tmp_path / "c.rowfs")) as database, database:
        database.execute("UPDATE rowfs_blobs SET detail = NULL")
    assert rowfs.run("cat", "c.rowfs", "t/good").stdout == FILES["good"]
    assert "CRC-32" in rowfs.fails("cat", "c.rowfs", "t/bad")
