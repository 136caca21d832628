"""Whatever befalls the cache's files, its disk or its other users, reads stay right."""

import fcntl
import os
import random
import shutil
import signal
import subprocess
import threading
from contextlib import ExitStack, suppress

import pytest
from support.archives import write_file, write_tar, write_tgz
from support.campaigns import campaign
from support.disks import Disk
from support.harness import Rowfs, daemon_of, fails_with_eio, files_below, wait_until
from support.servers import http_server
from support.shards import KIB, MIB, long_timeout, random_files, shard


def flip(path, rng):
    with open(path, "r+b", buffering=0) as file:
        size = os.fstat(file.fileno()).st_size
        for at in rng.sample(range(size), min(size, size // 2000 + 1)):
            file.seek(at)
            if byte := file.read(1):
                os.pwrite(file.fileno(), bytes([byte[0] ^ 1 << rng.randrange(8)]), at)


def truncate(path, rng):
    os.truncate(path, int(path.stat().st_size * rng.random()))


def delete(path, rng):
    path.unlink()


def fill(path, rng):
    size = path.stat().st_size + rng.choice([0, 5000])
    path.write_bytes(rng.choice([bytes, rng.randbytes])(size))


def damage_some(paths, rng, campaign):
    paths = sorted(path for path in paths if path.is_file())
    for path in rng.sample(paths, min(len(paths), rng.choice([1, 2, 5, 1000]))):
        damage = rng.choice([flip, truncate, delete, fill])
        print(damage.__name__, path)
        with suppress(FileNotFoundError):  # evicted meanwhile
            damage(path, rng)
            campaign.count("cache files damaged")


def kill_between_writes(rowfs, point):
    """For some seconds after a kill within a write, damage to the index would pass for that."""
    with ExitStack() as stack:
        for path in rowfs.cache.glob("extents-*/state"):
            fcntl.flock(stack.enter_context(open(path)), fcntl.LOCK_EX)
        kill(point)


def kill(point):
    os.kill(daemon_of(point), signal.SIGKILL)
    wait_until(lambda: not daemon_of(point))


def test_any_damage_between_mounts_leaves_reads_right(rowfs, http_server, campaign):
    """The cache has segments, their index, the mount's catalog and a pack."""
    plain, packed = random_files(20, 30 * KIB), random_files(5, 10 * KIB, seed=1)
    tars = [
        write_tar(http_server.root / "a.tar", plain),
        write_tgz(http_server.root / "b.tgz", packed),
    ]
    rng = random.Random(0)
    for _ in range(campaign.size(8, 300)):
        point = rowfs.mount(
            *(f"{http_server.url}/{tar.name}" for tar in tars), at=rowfs.directory / "mnt"
        )
        assert files_below(point) == plain | packed
        rng.choice([Rowfs.unmount, kill_between_writes])(rowfs, point)
        damage_some(rowfs.cache.rglob("*"), rng, campaign)


def test_damage_under_a_mount_leaves_reads_right(shard, rowfs, campaign):
    data, rng = shard(random_files(160, 100 * KIB)), random.Random(0)
    for turn in range(campaign.size(2, 30)):
        rowfs.run("warm", data.mount("--cache-size=32M"))
        names = data.shuffled(turn)
        for start in range(0, len(names), 40):
            damage_some(rowfs.cache.glob("*/*.segment"), rng, campaign)
            data.read(names[start : start + 40], readers=4)
        assert data.stats()["errors"] == 0
        data.unmount()


def test_the_first_read_of_a_flipped_byte_is_right(shard, rowfs, http_server):
    content = random.Random(0).randbytes(MIB)
    data = shard({"big": content})
    rowfs.run("warm", data.mount())
    data.unmount()
    [segment] = rowfs.cache.glob("*/*.segment")
    stored, wanted = bytearray(segment.read_bytes()), content[700_000:700_020]
    stored[stored.index(wanted) + 10] ^= 1
    segment.write_bytes(stored)

    http_server.log.clear()
    with open(data.mount() / "big", "rb", buffering=0) as file:
        assert os.pread(file.fileno(), 20, 700_000) == wanted
    assert http_server.log


@pytest.mark.parametrize("damage", [flip, truncate, delete, fill])
def test_an_index_that_is_damaged_after_a_kill_is_not_used(shard, rowfs, damage):
    data = shard(random_files(20, 30 * KIB))
    rowfs.run("warm", data.mount())
    kill_between_writes(rowfs, data.point)
    damage(next(rowfs.cache.glob("*/data.mdb")), random.Random(0))
    data.mount()
    data.read(data.shuffled())
    assert data.stats()["fetched_bytes"] >= data.size


def test_a_mount_that_is_killed_in_a_download_leaves_a_usable_cache(
    shard, rowfs, http_server, campaign
):
    data = shard(random_files(campaign.size(1000, 50_000), 6 * KIB))
    data.mount("--no-fill", "--lookahead=0")
    names = data.shuffled()
    data.read(names[: len(names) // 2], readers=8)
    http_server.log.clear()
    http_server.hook = lambda request, response: setattr(response, "cut_after", 1000)
    with subprocess.Popen([rowfs.binary, "warm", data.point], env=rowfs.env):
        wait_until(lambda: http_server.log)
        kill(data.point)
    http_server.hook = None
    rowfs.mount(data.catalog, "--only", "t", at=data.point)
    data.read(names, readers=8)
    assert data.stats()["errors"] == 0


def test_a_replaced_object_is_never_mixed_with_its_cached_part(rowfs, http_server):
    old, new = (random.Random(seed).randbytes(8 * MIB) for seed in range(2))
    path = write_file(http_server.root / "a.bin", old)
    url = f"{http_server.url}/a.bin"
    rowfs.run("add", "c.rowfs", "t", url, "--from", "files")
    point = rowfs.mount("c.rowfs")
    with open(point / "t/a.bin", "rb", buffering=0) as file:
        assert file.read(100 * KIB) == old[: 100 * KIB]

    times = path.stat()
    path.write_bytes(new)
    os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))
    for _ in range(2):
        with fails_with_eio():
            (point / "t/a.bin").read_bytes()
        assert "changed" in rowfs.stats(point)["last_error"]
        rowfs.unmount(point)
        point = rowfs.mount("c.rowfs")
    rowfs.run("refresh", "c.rowfs")
    assert files_below(rowfs.mount("c.rowfs")) == {"t/a.bin": new}


@pytest.mark.threaded
@pytest.mark.parametrize("wholly", [True, False])
def test_a_deleted_cache_is_made_again_under_its_mounts(shard, rowfs, wholly):
    data = shard(random_files(20, 30 * KIB))
    points = [data.mount(), data.mount()]
    for point in points:
        assert files_below(point) == data.files
    wait_until(lambda: data.stats()["cache_bytes"] > data.size)
    [index] = rowfs.cache.glob("*/data.mdb")
    if wholly:
        shutil.rmtree(rowfs.cache)
    else:
        index.unlink()

    wait_until(index.exists)
    wait_until(lambda: rowfs.run("warm", points[0], status=None).returncode == 0)
    data.mount()
    data.read(data.shuffled())
    assert data.stats()["fetched_bytes"] == 0


def test_a_process_that_stalls_in_a_write_holds_up_no_other(shard, rowfs, tmp_path):
    data = shard(random_files(2, 30 * KIB))
    first, second = data.files
    stalled, released = threading.Event(), threading.Event()

    def stall(kind, path):
        if path.suffix == ".segment":
            stalled.set()
            released.wait()

    (tmp_path / "disk").mkdir()
    with Disk(rowfs, tmp_path / "disk") as disk:
        disk.hook = stall
        with disk.start(["cat", data.catalog, f"t/{first}"]):
            try:
                assert stalled.wait(60)
                done = rowfs.run("cat", data.catalog, f"t/{second}", "--cache-dir=disk/cache")
            finally:
                released.set()
    assert done.stdout == data.files[second]
    assert "another process has stalled" in done.stderr


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root to mount a small disk")
@pytest.mark.parametrize("free", [0, 8 * KIB, 150 * KIB, 2 * MIB])
def test_a_full_disk_fails_no_read_and_warns_once(shard, rowfs, free):
    data = shard(random_files(80, 100 * KIB))
    rowfs.cache.mkdir(exist_ok=True)
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=2M", "tmpfs", rowfs.cache], check=True)
    try:
        write_file(rowfs.cache / "ballast", bytes(2 * MIB - free))
        done = rowfs.run(
            "cat", data.catalog, *(f"t/{name}" for name in data.files), "--cache-size=1G"
        )
        assert done.stdout == b"".join(data.files.values())
        assert done.stderr.count("No space left") == 1
        data.mount("--cache-size=1G")
        data.read(data.shuffled(), readers=4)
    finally:
        subprocess.run(["umount", "--lazy", rowfs.cache], check=True)


def test_warming_says_that_there_is_no_disk_cache(rowfs, http_server):
    (http_server.root / "a.bin").write_bytes(b"a")
    rowfs.run("add", "c.rowfs", "t", f"{http_server.url}/a.bin")
    point = rowfs.mount("c.rowfs", "--cache-dir", http_server.root / "a.bin/cache")
    assert "no disk cache" in rowfs.run("warm", point, status=1).stderr
