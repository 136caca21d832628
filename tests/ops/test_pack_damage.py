"""Damage to a managed value is never served, and never gets a fresh checksum."""

import os
import random
import shutil
import subprocess
import tarfile

import pytest
from support.archives import write_file
from support.harness import ROOT, fails_with_eio
from support.library import package
from support.servers import http_server, minio, minio_client, minio_env
from support.sql_catalog import db, large
from support.tls_proxy import front, keys

BLOCK = 16384

# What store() made of VALUES with the release of format 1: a catalog, and one pack of version 1.
FROZEN = ROOT / "tests/fixtures/format-1/pack.tar.xz"
VALUES = [(bytes(range(251)) * 20000)[:size] for size in (5000, 3_000_000)]


def store(db, values):
    for number, value in enumerate(values):
        write_file(db.rowfs.directory / f"value{number}", value)
    rows = ", ".join(f"(readfile('value{number}'))" for number in range(len(values)))
    db(f"CREATE TABLE t (b BLOB); INSERT INTO t VALUES {rows}")


@pytest.fixture(params=[1, 2], ids=["version 1", "version 2"])
def version(request, db):
    """Gives `db` the VALUES, in a pack of that version."""
    if request.param == 1:
        with tarfile.open(FROZEN) as frozen:
            frozen.extractall(db.path.parent)
    else:
        store(db, VALUES)
    assert db.packs()[0].read_bytes()[8] == request.param
    return request.param


def flip(path, at):
    """Keeps the file's inode and times."""
    before = path.stat()
    with path.open("r+b") as file:
        os.pwrite(file.fileno(), bytes([os.pread(file.fileno(), 1, at)[0] ^ 1]), at)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def offset_of(db, row):
    return db.values(f"SELECT blob_offset(b) FROM t WHERE _rowid = {row}")[0][0]


def test_a_value_is_a_plain_range_of_its_pack_and_any_part_of_it_reads(db):
    rng = random.Random(1)
    sizes = [BLOCK - 1, BLOCK, BLOCK + 1, 524288 - 3 * BLOCK - 218, 17 * 2**20 + 5, 3000]
    values = [rng.randbytes(size) for size in sizes]
    store(db, values)
    pack = db.packs()[0].read_bytes()
    places = db.values("SELECT blob_offset(b), blob_length(b), blob_codec(b) FROM t")
    assert [(pack[at : at + size], codec) for at, size, codec in places] == [
        (value, None) for value in values
    ]
    db.run("verify", "--deep")

    parts = [(4, 2**24 - BLOCK, 2 * BLOCK), (4, 0, 2**24 + 1)]
    for row in [*range(len(values))] * 10:
        start = rng.choice([rng.randrange(sizes[row]), rng.randrange(sizes[row]) // BLOCK * BLOCK])
        parts.append((row, start, rng.choice([1, BLOCK, rng.randrange(3 * BLOCK)])))
    query = "SELECT hex(substr(read_blob(b, {1}, {2}), -50000)) FROM t WHERE _rowid = {0}"
    assert db.values(";".join(query.format(*part) for part in parts)) == [
        (values[row][start : start + size][-50000:].hex().upper(),) for row, start, size in parts
    ]


@pytest.mark.parametrize(("row", "at"), [(0, 4999), (1, 2_000_000)], ids=["small", "large"])
def test_no_way_of_reading_gives_a_damaged_value(rowfs, db, front, minio, version, row, at):
    assert db.contents("t") == dict(enumerate(VALUES))
    [pack] = db.packs()
    flip(pack, offset_of(db, row) + at)

    mount = rowfs.mount(db.path)
    with fails_with_eio():
        (mount / f"t/{row}").read_bytes()
    assert (mount / f"t/{1 - row}").read_bytes() == VALUES[1 - row]
    for command, *arguments in [
        ["cat", f"t/{row}"],
        ["cat", f"t/{row}", "--offset", at, "--length", 1],
        ["export", "t", "out"],
        ["sql", "SELECT hex(b) FROM t"],
        ["sql", f"SELECT read_blob(b, {at}, 1) FROM t"],
        ["sql", "INSERT INTO t SELECT read_blob(b) FROM t"],
        ["share", f"t/{row}", "--to", minio.url],
        ["publish", minio.url],
    ]:
        message = db.run(command, *arguments, status=1).stderr
        assert f"{pack}: the value at byte {offset_of(db, row)} fails its checksum" in message
    assert keys(minio) == []
    assert not (rowfs.directory / f"out/{row}").exists()

    db("INSERT INTO t VALUES (randomblob(3000))")
    assert "fails its checksum" in db.run("compact", status=1).stderr
    assert b"fails its checksum" in db.run("verify", "--deep", status=1).stdout


@pytest.mark.once
def test_a_batch_of_the_library_is_checked(db, package, version):
    flip(db.packs()[0], offset_of(db, 1))
    with package.open(db.path) as catalog:
        assert catalog["t"].fetch_blobs("b", [0]).to_pylist() == VALUES[:1]
        with pytest.raises(Exception, match="fails its checksum"):
            catalog["t"].fetch_blobs("b", [0, 1])


def test_damage_costs_only_its_block(db):
    store(db, VALUES)
    flip(db.packs()[0], offset_of(db, 1) + 5 * BLOCK)
    flip(db.packs()[0], offset_of(db, 1) - 1)  # in the last block's checksum

    def cat(start, size, status):
        return db.run("cat", "t/1", "--offset", start, "--length", size, status=status).stdout

    assert cat(0, 5 * BLOCK, 0) == VALUES[1][: 5 * BLOCK]
    assert cat(6 * BLOCK, 9, 0) == VALUES[1][6 * BLOCK :][:9]
    assert cat(6 * BLOCK - 1, 1, 1) == cat(len(VALUES[1]) - 1, 1, 1) == b""


def test_compaction_gives_old_values_block_checksums(db, version):
    db("INSERT INTO t VALUES (zeroblob(3000))")
    db.run("compact")
    db.run("gc", "--keep=0")
    assert [pack.read_bytes()[8] for pack in db.packs()] == [2]
    assert db.contents("t") == dict(enumerate([*VALUES, bytes(3000)]))


@pytest.mark.parametrize("version", [1], indirect=True)
def test_an_old_value_is_checked_once(rowfs, db, version):
    db("CREATE TABLE parts (n); INSERT INTO parts VALUES (1), (2), (3), (4), (5), (6)")
    query = "SELECT read_blob(b, n * 400000, 1) FROM t, parts WHERE t._rowid = 1"
    assert 1 < rowfs.traffic("sql", db.path, query)["rchar"] / len(VALUES[1]) < 2


@pytest.mark.parametrize("row", [0, 1], ids=["small", "large"])
def test_damaged_bytes_from_a_server_leave_the_cache(rowfs, db, http_server, version, row):
    def damage(request, response):
        at = offset - request.range[0] if request.path.endswith(".pack") and request.range else -1
        if 0 <= at < len(response.body):
            response.body = response.body[:at] + b"!" + response.body[at + 1 :]
        return response

    offset = offset_of(db, row) + 100
    shutil.copy(db.path, http_server.root)
    shutil.copytree(db.packs()[0].parent, http_server.root / "c.rowfs.packs")
    url = f"{http_server.url}/c.rowfs"
    http_server.hook = damage
    mount = rowfs.mount(url)
    rowfs.run("warm", mount)
    assert ".pack: the value at byte" in rowfs.fails("cat", url, f"t/{row}")
    http_server.hook = None
    assert rowfs.run("cat", url, f"t/{row}").stdout == VALUES[row]


def test_checksums_cost_no_request(rowfs, db, front, minio):
    values = [large(1, 3000), large(2, 100_000), large(3, 900_000)]
    store(db, values)
    db.run("publish", minio.url)
    for row, value in enumerate(values):
        front.log.clear()
        assert rowfs.run("cat", f"{minio.url}/c.rowfs", f"t/{row}").stdout == value
        assert len([get for get in front.sent("GET") if get.path.endswith(".pack")]) == 1


def test_the_data_of_a_sparse_file_is_checked(rowfs, db):
    data = large(1, 8192)
    with (rowfs.directory / "holes").open("wb") as file:
        os.pwrite(file.fileno(), data, 2**20)
    subprocess.run(["tar", "--sparse", "-czf", "a.tgz", "holes"], cwd=rowfs.directory, check=True)
    db.run("add", "t", "a.tgz")
    db("CREATE TABLE u (b BLOB); INSERT INTO u VALUES (zeroblob(3000))")
    db.run("compact")
    db.run("gc", "--keep=0")
    db.run("verify", "--deep")
    assert db.run("cat", "t/holes").stdout == bytes(2**20) + data
    [pack] = db.packs()
    flip(pack, pack.read_bytes().index(data))
    assert "fails its checksum" in db.run("cat", "t/holes", status=1).stderr


def test_an_inline_value_is_checked(db):
    store(db, [b"a small value"])
    flip(db.path, db.path.read_bytes().index(b"a small value"))
    assert "fails its checksum" in db.run("cat", "t/0", status=1).stderr
    assert b"fails its checksum" in db.run("verify", "--deep", status=1).stdout
    db("DELETE FROM t")
    db.run("verify", "--deep")
