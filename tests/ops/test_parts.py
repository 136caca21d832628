"""An add whose shards are scanned elsewhere: `add --list-tasks`, `scan` and `add --parts`."""

import json
import random
import struct
import subprocess

import pytest
import xxhash
from support.archives import write_file, write_files, write_parquet, write_tar, write_tgz, write_zip
from support.campaigns import campaign
from support.indexing import catalog_dump, contents, members
from support.servers import http_server


def tasks_of(rowfs, *arguments):
    return rowfs.run("add", "c.rowfs", "t", *arguments, "--list-tasks").stdout.splitlines(True)


def scan(rowfs, tasks, *options, **checks):
    """With a cache of its own, as on another machine."""
    call = ["scan", "parts", "--cache-dir=far", *options]
    return rowfs.run(*call, input=b"".join(tasks), **checks)


def merge(rowfs, *arguments, table="t"):
    return rowfs.run("add", "c.rowfs", table, *arguments, "--parts", "parts").stderr


def write_manifest(path, files):
    write_files(path.parent, files)
    write_file(path, "\n".join(["uri,path", *(f"{name},{name}" for name in files)]).encode())


WRITERS = {
    "tar": write_tar,
    "tar.gz": write_tgz,
    "zip": write_zip,
    "parquet": write_parquet,
    "csv": write_manifest,
}


@pytest.fixture
def shards(http_server):
    """shards(suffix) serves three, in Hive partitions. Gives their source and their files."""

    def make(suffix="tar"):
        files = {}
        for i in range(3):
            some = members(f"s{i}-", count=4, size=300_000)
            WRITERS[suffix](http_server.root / f"day={i}/a.{suffix}", some)
            files |= some
        return f"{http_server.url}/day={{0..2}}/a.{suffix}", files

    return make


@pytest.mark.parametrize(
    ("suffix", "options"),
    [
        *((suffix, []) for suffix in WRITERS),
        ("tar", ["--from=webdataset"]),
        ("tar", ["--copy"]),
        ("parquet", ["--where=day > 0", "--key=path", "--path={day}/{_rowid}{ext}", "--ext=.x"]),
    ],
)
def test_the_catalog_is_the_one_that_add_makes(rowfs, shards, http_server, suffix, options):
    source, _ = shards(suffix)
    tasks = tasks_of(rowfs, source, *options)
    assert len(tasks) == 3
    assert not list(rowfs.directory.glob("c.rowfs*"))
    scan(rowfs, [tasks[2], tasks[0], tasks[2]])
    scan(rowfs, [tasks[1], tasks[0]])
    assert len(list((rowfs.directory / "parts").iterdir())) == 3

    http_server.log.clear()
    assert "read here" not in merge(rowfs, source, *options)
    if suffix != "csv":  # whose first lines say whether it is a manifest
        assert http_server.bytes_sent == 0
    rowfs.run("add", "plain.rowfs", "t", source, *options)
    assert catalog_dump(rowfs, "c.rowfs") == catalog_dump(rowfs, "plain.rowfs")
    rowfs.run("verify", "--deep", "c.rowfs")
    assert "already up to date" in merge(rowfs, source, *options)


def test_only_new_and_changed_shards_are_tasks(rowfs, tmp_path):
    for name in "abc":
        write_tar(tmp_path / f"in/{name}\udce9\n.tar", members(name))
    rowfs.run("add", "c.rowfs", "t", "in")
    assert tasks_of(rowfs, "in") == []
    assert tasks_of(rowfs, "in", "--from=files") == []

    write_tar(tmp_path / "in/b\udce9\n.tar", members("b", size=9))
    write_tar(tmp_path / "in/d.tar", members("d"))
    tasks = tasks_of(rowfs, "in")
    assert len(tasks) == 2
    scan(rowfs, tasks)
    assert merge(rowfs, "in") == "rowfs: t: 3 rows added, 3 updated (commit 2)\n"


@pytest.mark.parametrize("fault", ["missing", "cut", "flipped", "swapped", "shard replaced"])
def test_a_shard_without_a_good_part_is_read_here(rowfs, shards, http_server, fault):
    source, files = shards("tar.gz")
    scan(rowfs, tasks_of(rowfs, source))
    part, other, _ = (rowfs.directory / "parts").iterdir()
    good = part.read_bytes()
    if fault == "missing":
        part.unlink()
    elif fault == "shard replaced":
        newer = members("s1-", count=4)
        write_tgz(http_server.root / "day=1/a.tar.gz", newer)
        files |= newer
    else:
        flipped = good[:-99] + bytes([good[-99] ^ 1]) + good[-98:]
        part.write_bytes({"cut": good[:-1], "flipped": flipped}.get(fault) or other.read_bytes())
    assert "parts: had no whole part for 1 shard, which was read here" in merge(rowfs, source)
    assert contents(rowfs) == files


def test_one_part_may_go_into_two_tables(rowfs, shards):
    source, files = shards("tar.gz")
    scan(rowfs, tasks_of(rowfs, source))
    merge(rowfs, source, table="u")
    merge(rowfs, source)
    rowfs.run("sql", "c.rowfs", "DROP TABLE u")
    rowfs.run("gc", "c.rowfs", "--keep=0")
    assert contents(rowfs) == files


def test_a_task_holds_no_secret(rowfs, http_server):
    write_tar(http_server.root / "a.tar", members("a"))
    source = f"{http_server.url}/a.tar?X-Amz-Signature=hush"
    [task] = tasks_of(rowfs, source)
    assert b"hush" not in task
    http_server.log.clear()
    scan(rowfs, [task], "--allow", source)
    assert {request.query for request in http_server.log} == {"X-Amz-Signature=hush"}


def test_what_cannot_work_is_refused_by_name(rowfs, shards, http_server):
    source, _ = shards()
    first, second, _ = tasks_of(rowfs, source)
    assert "line 2: is not a task" in scan(rowfs, [first, b"{}\n"], status=1).stderr
    older = json.dumps(json.loads(first) | {"rowfs": "0.0.1"}).encode()
    assert "line 1: is from rowfs 0.0.1" in scan(rowfs, [older], status=1).stderr

    write_tar(http_server.root / "day=1/a.tar", members("other"))
    assert "day=1/a.tar" in scan(rowfs, [second], status=1).stderr
    assert not list((rowfs.directory / "parts").iterdir())

    add = ["add", "c.rowfs", "t", source]
    assert "--parts none: is not a directory" in rowfs.fails(*add, "--parts=none")
    assert "{path" in rowfs.fails(*add, "--list-tasks", "--path={path", status=2)
    assert "--parts" in rowfs.fails(*add, "--list-tasks", "--parts=parts", status=2)


def test_a_malformed_part_with_a_right_checksum_crashes_nothing(rowfs, tmp_path, campaign):
    link = {"type": b"2", "linkname": "a0.bin"}
    write_tar(tmp_path / "a.tar", members("a", size=5) | {"link": link})
    write_parquet(tmp_path / "a.parquet", members("a", size=5), real=[0.5, 1.0, None])
    tasks = tasks_of(rowfs, "a.tar", "a.parquet")
    scan(rowfs, tasks)

    def seal(path, body):
        seed = 5381
        for byte in path.stem.encode():
            seed = (seed * 33 + byte) % 2**32
        return body + struct.pack("=Q", xxhash.xxh3_64_intdigest(body, seed))

    goods = {path: path.read_bytes() for path in sorted((tmp_path / "parts").iterdir())}
    parts = [path for path, good in goods.items() if seal(path, good[:-8]) == good]
    assert len(parts) == 2

    rng = random.Random(0)
    refusals = []
    for _ in range(campaign.size(40, 2000)):
        path = rng.choice(parts)
        body = bytearray(goods[path][:-8])
        body[rng.randrange(len(body))] = rng.choice([0, 1, 0x7F, 0xFF, rng.randrange(256)])
        path.write_bytes(seal(path, bytes(body)))
        command = [rowfs.binary, "add", "c.rowfs", "t", "a.tar", "a.parquet", "--parts=parts"]
        done = subprocess.run(command, env=rowfs.env, cwd=tmp_path, capture_output=True)
        assert done.returncode in (0, 1), (done.stderr, body)
        refusals.append(b"is malformed" in done.stderr)
        path.write_bytes(goods[path])
        (tmp_path / "c.rowfs").unlink(missing_ok=True)
    assert any(refusals)
    campaign.count("malformed parts merged or refused", len(refusals))
