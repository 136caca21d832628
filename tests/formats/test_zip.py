"""Zip archives through real mounts, against zipfile."""

import calendar
import os
import random
import stat
import struct
import subprocess
import zipfile
import zlib
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest
from support.archives import write_zip
from support.handmade_zip import DOS, extra_field, handmade, member
from support.harness import corpus_files, fails_with_eio, files_below
from support.servers import http_server

METHODS = {
    "stored": zipfile.ZIP_STORED,
    "deflate": zipfile.ZIP_DEFLATED,
    "bzip2": zipfile.ZIP_BZIP2,
}


def sample_files(sizes=(0, 1, 100, 70_000, 300_000, 1_100_000)):
    """Partly compressible bytes by name."""
    rng = random.Random(1)
    return {f"d{n % 2}/{n}.bin": rng.randbytes(n // 2).ljust(n, b"x") for n in sizes}


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("remote", [False, True])
def test_members_read_as_written(rowfs, http_server, method, remote):
    files = sample_files()
    path = write_zip(http_server.root / "a.zip", files, METHODS[method])
    assert files_below(rowfs.mount(f"{http_server.url}/a.zip" if remote else path)) == files


def test_small_local_members_are_not_written_to_the_cache(rowfs, tmp_path):
    files = sample_files([60_000, 60_001, 250_000, 250_001])
    mount = rowfs.mount(write_zip(tmp_path / "a.zip", files, zipfile.ZIP_DEFLATED))
    assert files_below(mount) == files
    rowfs.run("unmount", mount)
    kept = b"".join(files_below(rowfs.cache).values())
    assert not any(data[:1000] in kept for data in files.values())


def test_zstd_members_read_as_written(rowfs, tmp_path):
    files = sample_files()
    members = [
        member(name.encode(), data, stored=pa.compress(data, "zstd", asbytes=True), method=93)
        for name, data in files.items()
    ]
    assert files_below(rowfs.mount(handmade(tmp_path / "a.zip", *members))) == files


@pytest.mark.parametrize("path", corpus_files("zip"), ids=lambda path: path.name)
def test_public_samples_read_as_zipfile_reads_them(rowfs, path):
    mount = rowfs.mount(path)
    expected = {}
    with zipfile.ZipFile(path) as archive:
        for info in archive.infolist():
            name = info.filename
            if not info.flag_bits & 0x800:  # zipfile takes unflagged UTF-8 for CP437
                name = name.encode("cp437").decode()
            if info.is_dir():
                assert (mount / name).is_dir()
            elif stat.S_ISLNK(info.external_attr >> 16):
                assert os.readlink(mount / name) == archive.read(info).decode()
            else:
                expected[name] = archive.read(info)
    assert files_below(mount) == expected


@pytest.mark.parametrize("zip64", [False, True])
def test_data_around_the_archive_is_ignored(rowfs, tmp_path, monkeypatch, zip64):
    if zip64:
        monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 50)
    files = sample_files((5, 100, 5000))
    path = write_zip(tmp_path / "a.zip", files, zipfile.ZIP_DEFLATED)
    assert (b"PK\6\6" in path.read_bytes()) == zip64
    path.write_bytes(b"#!/bin/sh\n" * 99 + path.read_bytes() + bytes(512))
    assert files_below(rowfs.mount(path)) == files


def test_an_archive_within_a_member_or_the_comment_is_not_taken_for_the_whole(rowfs, tmp_path):
    inner = write_zip(tmp_path / "inner.zip", {"inner": b"1"}, zipfile.ZIP_DEFLATED).read_bytes()
    files = {"inner.zip": inner}
    path = write_zip(tmp_path / "a.zip", files, zipfile.ZIP_STORED, comment=inner)
    assert files_below(rowfs.mount(path)) == files


def test_streamed_members_with_data_descriptors(rowfs, tmp_path):
    files = sample_files((0, 100, 300_000))
    with (
        open(tmp_path / "a.zip", "wb") as file,
        subprocess.Popen("cat", stdin=subprocess.PIPE, stdout=file) as pipe,
    ):
        write_zip(pipe.stdin, files, zipfile.ZIP_DEFLATED)
    assert b"PK\7\x08" in (tmp_path / "a.zip").read_bytes()
    assert files_below(rowfs.mount(tmp_path / "a.zip")) == files


def test_a_member_beyond_4_gib(rowfs, tmp_path):
    with open(tmp_path / "a.zip", "wb") as file:
        file.seek(5 << 30)
        write_zip(file, {"far": b"away"}, zipfile.ZIP_DEFLATED)
    assert files_below(rowfs.mount(tmp_path / "a.zip")) == {"far": b"away"}


def test_names_in_each_encoding(rowfs, tmp_path):
    def unicode_path(original, name):
        return extra_field(0x7075, struct.pack("<BI", 1, zlib.crc32(original)) + name.encode())

    path = handmade(
        tmp_path / "a.zip",
        member("flagged-é".encode(), flags=0x800),
        member("unflagged-é".encode()),
        member("cp437-é".encode("cp437"), host=DOS),
        member(b"extra-?", extra=unicode_path(b"extra-?", "extra-世")),
        member(b"renamed", extra=unicode_path(b"before", "stale")),
        member(b"dos\\file", host=DOS),
        member(b"java/back\\slash", host=DOS),
        member(b"unix\\file"),
    )
    assert set(files_below(rowfs.mount(path))) == {
        *("flagged-é", "unflagged-é", "cp437-é", "extra-世", "renamed"),
        *("dos/file", "java/back\\slash", "unix\\file"),
    }


def test_modes_links_and_times(rowfs, tmp_path):
    ntfs_ticks = 116444736000000000 + 15_000_000_001_234_567
    path = handmade(
        tmp_path / "a.zip",
        member(b"empty/", b"", mode=0o40755),
        member(b"script", mode=0o104755, extra=extra_field(0x5455, struct.pack("<BI", 1, 10**9))),
        member(b"link", b"script", mode=0o120777),
        member(b"dos", host=DOS),
        member(
            b"ntfs", extra=extra_field(0x000A, struct.pack("<IHH3Q", 0, 1, 24, ntfs_ticks, 0, 0))
        ),
    )
    rowfs.env["TZ"] = "EAST-2"
    mount = rowfs.mount(path)
    assert list((mount / "empty").iterdir()) == []
    assert os.readlink(mount / "link") == "script"
    assert (mount / "script").stat().st_mode & (stat.S_ISUID | stat.S_IXUSR) == stat.S_IXUSR
    assert not (mount / "dos").stat().st_mode & stat.S_IXUSR
    assert (mount / "script").stat().st_mtime == 10**9
    assert (mount / "dos").stat().st_mtime == calendar.timegm((2020, 1, 1, 10, 0, 0))
    assert (mount / "ntfs").stat().st_mtime_ns == 1_500_000_000_123_456_700


def test_a_directory_larger_than_the_buffer(rowfs, tmp_path):
    names = [f"{n:05}-{'x' * 200}" for n in range(6000)]
    path = write_zip(tmp_path / "a.zip", {name: name[:5] for name in names}, zipfile.ZIP_STORED)
    rowfs.run("add", "c.rowfs", "t", path)
    assert [row["path"] for row in rowfs.sql("c.rowfs", "SELECT path FROM t")] == names
    assert rowfs.run("cat", "c.rowfs", f"t/{names[-1]}").stdout == b"05999"


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (member(b"odd", flags=1), "encrypted"),
        (member(b"odd", flags=1, method=99), "encrypted"),
        (member(b"odd", method=9), "Deflate64"),
        (member(b"odd", method=14), "LZMA"),
        (member(b"odd", method=77), "method 77"),
        (member(b"odd", size=5), "sizes disagree"),
        (member(b"odd", stored=b"", method=8), "sizes disagree"),
        (member(b"odd", method=8, size=0), "sizes disagree"),
        (member(b"odd\0x"), "NUL"),
        (member(b"odd", b"x" * 5000, mode=0o120777), "too long"),
        ((member(b"odd")[0], *member(b"odd", b"x" * 20)[1:]), "overlaps"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_member_that_cannot_be_read_is_refused_by_name(rowfs, tmp_path, bad, message):
    path = handmade(tmp_path / "a.zip", bad, member(b"good"))
    error = rowfs.fails("add", "c.rowfs", "t", path)
    assert f"{path}: member odd: " in error
    assert message in error


def test_truncated_and_split_archives_are_refused(rowfs, tmp_path):
    whole = handmade(tmp_path / "a.zip", member(b"a")).read_bytes()
    last_part = whole[:-18] + b"\1\0\1\0" + whole[-14:]
    for data, message in [(whole[:-1], "cut short"), (b"", "cut short"), (last_part, "split")]:
        (tmp_path / "a.zip").write_bytes(data)
        assert message in rowfs.fails("add", "c.rowfs", "t", tmp_path / "a.zip")


def test_a_damaged_member_fails_and_spares_the_others(rowfs, tmp_path):
    local, *rest = member(b"header")
    path = handmade(
        tmp_path / "a.zip",
        member(b"crc", b"right", stored=zlib.compress(b"wrong", wbits=-15), method=8),
        member(b"stored", b"right", stored=b"wrong"),
        member(b"short", b"longer", stored=zlib.compress(b"long", wbits=-15), method=8),
        member(b"noise", stored=b"\xff" * 9, method=8),
        (b"??" + local[2:], *rest),
        member(b"good"),
    )
    mount = rowfs.mount(path)
    for name in ("crc", "stored", "short", "noise", "header"):
        with fails_with_eio():
            (mount / name).read_bytes()
    assert (mount / "good").read_bytes() == b"data"


def test_random_damage_gives_an_error_or_the_right_bytes(rowfs, tmp_path, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 50)
    files = sample_files((20, 60, 200))
    whole = write_zip(tmp_path / "a.zip", files, zipfile.ZIP_DEFLATED).read_bytes()
    query = "SELECT hex(read_blob(data)) FROM t"
    right = {data.hex().upper().encode() for data in files.values()}
    rng = random.Random(2)
    statuses = set()
    for n in range(60):
        damaged = bytearray(whole)
        damaged[rng.randrange(whole.index(b"PK\1\2") * (n % 2), len(whole))] ^= 1 << rng.randrange(
            8
        )
        (tmp_path / "a.zip").write_bytes(damaged)
        for command in (["add", "t", "a.zip"], ["sql", query, "--format", "csv"]):
            arguments = [rowfs.binary, command[0], f"{n}.rowfs", *command[1:]]
            done = subprocess.run(arguments, env=rowfs.env, cwd=tmp_path, capture_output=True)
            statuses.add(done.returncode)
        assert set(done.stdout.splitlines()[1:]) <= right
    assert statuses == {0, 1}


def remote_mount(rowfs, http_server, files, method):
    """Mounts a served archive, and forgets the requests that it took."""
    write_zip(http_server.root / "a.zip", files, method)
    mount = rowfs.mount(f"{http_server.url}/a.zip")
    http_server.log.clear()
    return mount


def test_indexing_reads_only_the_directory(rowfs, http_server):
    files = {f"{n}-{'x' * 60}": bytes(2000) for n in range(2000)}
    write_zip(http_server.root / "a.zip", files, zipfile.ZIP_STORED)
    rowfs.run("add", "c.rowfs", "t", f"{http_server.url}/a.zip")
    assert sum(request.method == "GET" for request in http_server.log) == 2
    assert http_server.bytes_sent < 2000 * 112


@pytest.mark.parametrize("method", ["stored", "deflate"])
def test_a_small_member_costs_one_request(rowfs, http_server, method):
    files = {f"{n}.bin": random.Random(n).randbytes(100_000) for n in range(20)}
    mount = remote_mount(rowfs, http_server, files, METHODS[method])
    assert (mount / "7.bin").read_bytes() == files["7.bin"]
    assert len(http_server.log) == 1
    assert http_server.bytes_sent < 100_200


def test_a_large_stored_member_seeks(rowfs, http_server):
    video = random.Random(3).randbytes(20_000_000)
    mount = remote_mount(rowfs, http_server, {"video": video}, zipfile.ZIP_STORED)
    with open(mount / "video", "rb", buffering=0) as file:
        assert os.pread(file.fileno(), 5000, 15_000_001) == video[15_000_001:15_005_001]
    assert http_server.bytes_sent < 500_000


def test_a_large_deflated_member_is_fetched_as_it_is_read_and_once(rowfs, http_server):
    video = random.Random(4).randbytes(20_000_000)
    mount = remote_mount(rowfs, http_server, {"video": video}, zipfile.ZIP_DEFLATED)
    with open(mount / "video", "rb", buffering=0) as file:
        assert file.read(100) == video[:100]
        assert http_server.bytes_sent < 3_000_000
        assert file.read() == video[100:]
    assert http_server.bytes_sent < 20_100_000


def test_many_readers_with_a_cache_too_small_to_help(rowfs, http_server):
    files = {f"{n}.bin": random.Random(n).randbytes(1000) * 1500 for n in range(24)}
    write_zip(http_server.root / "a.zip", files, zipfile.ZIP_DEFLATED)
    mount = rowfs.mount(f"{http_server.url}/a.zip", "--cache-size", "4M")
    with ThreadPoolExecutor(16) as pool:
        assert all(pool.map(lambda name: (mount / name).read_bytes() == files[name], files))
