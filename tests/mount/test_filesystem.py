"""A mount beside the same tree on a local disk, and under the tools that have tripped others."""

import hashlib
import os
import random
import signal
import subprocess
import sys
import tarfile
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO

import pytest
from support.archives import write_files, write_parquet, write_tar, write_tgz, write_zip
from support.campaigns import campaign
from support.harness import ROOT, daemon_of, files_below, wait_until
from support.read_only import assert_read_only
from support.servers import http_server
from support.shards import KIB, MIB, Shard, random_files, shard

SIZES = [0, 1, 4095, 4096, 4097, 128 * KIB - 1, 128 * KIB, 600 * KIB, 3 * MIB + 17]
LINKS = {"link": "sizes/4097", "to-directory": "d0", "dangling": "none", "loop": "loop"}
CALLERS = 2


def tree():
    """Half of each file compresses, so that the codecs have work to do."""
    rng = random.Random(0)
    sized = {f"sizes/{n}": (rng.randbytes(n).hex().encode() + bytes(n))[n : 2 * n] for n in SIZES}
    sized["sizes/mixed"] = b"".join(rng.randbytes(999) * rng.randint(1, 3) for _ in range(999))
    odd = {"a/b/c/d/deep": b"deep", "a/sp ace/写真": b"photo", "a/" + "n" * 255: b"long"}
    return sized | odd | random_files(400, 300, directories=2)


def write_source(kind, directory, local):
    """Gives the source's name, and the fields of stat that its format keeps."""
    files = tree()
    if kind in ("tar", "tar.gz"):
        links = {name: {"type": tarfile.SYMTYPE, "linkname": to} for name, to in LINKS.items()}
        path = (write_tar if kind == "tar" else write_tgz)(directory / f"a.{kind}", files | links)
        local.mkdir()
        subprocess.run(["tar", "-xpf", path, "-C", local], check=True)
        return path.name, ["st_mode", "st_mtime_ns", "st_nlink"]
    write_files(local, files)
    if kind == "zip":
        return write_zip(directory / "a.zip", files, zipfile.ZIP_DEFLATED).name, []
    return write_parquet(directory / "a.parquet", files, kind).name, []


@pytest.mark.parametrize(
    ("kind", "remote"),
    [("tar", False), *((kind, True) for kind in ["tar", "tar.gz", "zip", "snappy", "zstd"])],
)
def test_seeded_calls_get_the_answers_of_a_local_disk(
    rowfs, http_server, tmp_path, campaign, kind, remote
):
    local = tmp_path / "local"
    name, fields = write_source(kind, http_server.root, local)
    source = f"{http_server.url}/{name}" if remote else http_server.root / name
    naming = ["--path={path}"] if name.endswith(".parquet") else []
    rowfs.run("add", "c.rowfs", "t", source, *naming, "--cache-dir=indexing")

    count = campaign.size(400, 5000)
    for seed in range(campaign.size(1, 5)):
        cache = [f"--cache-dir=cache{seed}", "--cache-size=2M" if seed % 2 == 0 else "--no-fill"]
        point = rowfs.mount("c.rowfs", "--only=t", *cache)

        def call(caller, seed=seed, point=point):
            arguments = [f"{kind}-{seed}-{caller}", str(count), local, point, *fields]
            subprocess.run(
                [sys.executable, ROOT / "tests/support/file_calls.py", *arguments], check=True
            )

        with ThreadPoolExecutor(CALLERS) as pool:
            list(pool.map(call, range(CALLERS)))
        assert_read_only(point / "sizes", point / "sizes/1")
        assert rowfs.stats(point)["errors"] == 0
        rowfs.unmount(point)
        campaign.count("steps on a mount that agreed with a local disk", CALLERS * count)


def test_a_snapshot_is_a_tree_like_any_other(rowfs, tmp_path):
    name, fields = write_source("tar", tmp_path, tmp_path / "local")
    rowfs.run("add", "c.rowfs", "t", name)
    rowfs.run("sql", "c.rowfs", "DELETE FROM t")
    earlier = rowfs.mount("c.rowfs") / ".rowfs/at/1/t"
    calls = [
        sys.executable,
        ROOT / "tests/support/file_calls.py",
        "0",
        "300",
        tmp_path / "local",
        earlier,
    ]
    subprocess.run([*calls, *fields], check=True)


def test_readers_of_a_killed_mount_fail_at_once_and_the_next_mount_works(shard, http_server):
    data = shard(random_files(4, 64 * KIB))
    point = data.mount("--lookahead=0")
    http_server.delay = 600
    readers = [subprocess.Popen(["cat", point / n], stderr=subprocess.PIPE) for n in data.files]
    wait_until(lambda: http_server.log)
    os.kill(daemon_of(point), signal.SIGKILL)
    for reader in readers:
        assert reader.communicate(timeout=20)[1].startswith(b"cat: ")
        assert reader.returncode == 1

    http_server.delay = 0
    assert files_below(data.rowfs.mount(data.catalog, "--only=t", at=point)) == data.files


FORKED_WORKERS = """
import hashlib, mmap, multiprocessing
memory = mmap.mmap(0, 0, prot=mmap.PROT_READ)
def walk(worker):
    size, digest = len(memory) // 8, hashlib.md5()
    for at in range(worker * size, (worker + 1) * size, 4096):
        digest.update(memory[at : at + 4096])
    return digest.hexdigest()
with multiprocessing.get_context("fork").Pool(8) as pool:
    print(*pool.map(walk, range(8), 1))
"""


def test_forked_workers_share_one_mapping_that_is_fetched_once(shard, http_server):
    weights = random.Random(0).randbytes(64 * MIB)
    http_server.delay = 0.01
    with open(shard({"weights": weights}).mount() / "weights", "rb") as file:
        digests = subprocess.check_output([sys.executable, "-c", FORKED_WORKERS], stdin=file)
    regions = (weights[at : at + 8 * MIB] for at in range(0, len(weights), 8 * MIB))
    assert digests.decode().split() == [hashlib.md5(region).hexdigest() for region in regions]
    assert http_server.bytes_sent < 1.05 * len(weights)
    assert len(http_server.log) < len(weights) / (256 * KIB)


def test_du_agrees_with_the_apparent_size(rowfs, tmp_path):
    sizes = [0, 1, 512, 513, 128 * KIB + 1, 300_000_000, 5_000_000_001]
    with open(tmp_path / "holes", "wb") as file:
        file.truncate(max(sizes))
    (tmp_path / "m.csv").write_text("\n".join(["uri,length", *(f"holes,{n}" for n in sizes)]))
    point = rowfs.mount("m.csv", "--ext=.bin")

    def du(*options):
        return int(subprocess.check_output(["du", "-sB1", *options, point]).split()[0])

    assert du("--apparent-size") == sum(sizes)
    assert du() == sum(-(-size // 512) * 512 for size in sizes)


def test_rsync_copies_odd_and_repeated_names_as_tar_extracts_them(rowfs, tmp_path):
    names = ["café/猫", "caf\udce9/\udcfc", "café/\udce9", "twice", "café/猫", "twice"]
    with tarfile.open(tmp_path / "a.tar", "w", format=tarfile.GNU_FORMAT) as tar:
        for size, name in enumerate(names):
            member = tarfile.TarInfo(name)
            member.size = size
            tar.addfile(member, BytesIO(b"%d" % size * size))
    point = rowfs.mount("a.tar")
    assert sorted(os.listdir(os.fsencode(point))) == [b"caf\xc3\xa9", b"caf\xe9", b"twice"]

    (tmp_path / "extracted").mkdir()
    subprocess.run(["tar", "-xf", tmp_path / "a.tar", "-C", tmp_path / "extracted"], check=True)
    subprocess.run(["rsync", "-a", f"{point}/", tmp_path / "copy"], check=True)
    assert files_below(tmp_path / "copy") == files_below(tmp_path / "extracted")
    assert (point / "twice").read_bytes() == b"55555"


def test_workers_on_110_shards_wait_side_by_side_and_lookups_ask_nothing(rowfs, http_server):
    files = {}
    for i in range(110):
        some = random_files(3, 8 * KIB, seed=i)
        write_tar(http_server.root / f"{i}.tar", some)
        files |= some
    rowfs.run("add", "c.rowfs", "t", f"{http_server.url}/{{0..109}}.tar", "--cache-dir=indexing")
    data = Shard(rowfs, files, "c.rowfs", None)
    point = data.mount("--no-fill")
    http_server.log.clear()
    assert all((point / name).stat().st_size == len(files[name]) for name in data.shuffled())
    assert not http_server.log

    # Nothing is answered until all 16 are waiting, each for another shard.
    together = threading.Barrier(16, timeout=20)
    http_server.hook = lambda request, response: together.wait() and None
    data.read(random.Random(0).sample(list(files)[::3], 16), readers=16)
    assert not together.broken
    http_server.hook = None
    data.read(data.shuffled(), readers=16)
