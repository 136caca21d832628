"""The disk cache: it lasts, is shared, keeps to its size, and may be damaged at no risk."""

import os
import random
import shutil
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.campaigns import campaign
from support.harness import daemon_of, disk_use, wait_until
from support.servers import http_server
from support.shards import KIB, MIB, long_timeout, random_files, shard


@pytest.fixture
def warmed(shard, rowfs, http_server):
    data = shard(random_files(60, 100 * KIB))
    rowfs.run("warm", data.mount())
    data.unmount()
    http_server.log.clear()
    return data


def epoch(data, seed, *options):
    """The share of the data that a shuffled pass over a new mount fetches."""
    data.mount(*options)
    data.read(data.shuffled(seed), readers=4)
    fetched = data.stats()["fetched_bytes"]
    data.unmount()
    return fetched / data.size


def test_warming_outlasts_the_mount(warmed, http_server):
    assert epoch(warmed, 0) == 0
    assert http_server.log == []


def test_what_was_read_outlasts_the_mount(shard):
    data = shard(random_files(60, 100 * KIB))
    assert epoch(data, 0, "--no-fill") == pytest.approx(1, abs=0.02)
    assert epoch(data, 1) == 0


def test_warming_what_was_read_fetches_nothing_between_the_files(shard, rowfs, http_server):
    data = shard(random_files(60, 100 * KIB))
    epoch(data, 0, "--no-fill", "--lookahead=0")
    http_server.log.clear()
    rowfs.run("warm", data.mount())
    assert http_server.log == []


def test_warming_takes_few_requests_and_only_what_is_named(shard, rowfs, http_server):
    first = random_files(200, 30 * KIB)
    data = shard(first | {"other/big": os.urandom(4 * MIB), "other/one": b"1"})
    point = data.mount()
    rowfs.run("warm", point / "d0", point / "other/one")
    assert len(http_server.log) < 10
    assert http_server.bytes_sent < 1.05 * sum(map(len, first.values()))
    http_server.log.clear()
    data.read([*first, "other/one"][::-1])
    assert http_server.log == []


def test_warming_says_what_it_cannot_do(shard, rowfs):
    data = shard(random_files(30, 100 * KIB))
    assert "--cache-size" in rowfs.fails("warm", data.mount("--cache-size", "2M"))
    assert "not in a rowfs mount" in rowfs.fails("warm", data.tar)
    point = data.mount()
    data.tar.unlink()
    assert data.tar.name in rowfs.fails("warm", point)


def test_warming_fails_if_what_lies_between_the_files_pushes_some_out(shard, rowfs, http_server):
    data = shard(random_files(3000, 600))
    assert data.size < 2 * MIB < 3 * MIB < data.tar.stat().st_size
    message = rowfs.fails("warm", data.mount("--cache-size=3M"))
    assert "of 3000 files did not stay" in message
    assert "--cache-size" in message


def test_warming_keeps_its_files_that_were_the_oldest_in_a_full_cache(shard, rowfs):
    size = "--cache-size=8M"
    data = shard(random_files(60, 100 * KIB, directories=2))
    other = shard(random_files(40, 100 * KIB, seed=1), "other")
    rowfs.run("warm", data.mount(size) / "d0")
    rowfs.run("warm", other.mount(size))
    rowfs.run("warm", data.point)
    assert epoch(data, 0, size) == 0


def test_warming_takes_all_of_a_large_page(rowfs, http_server):
    rng = random.Random(0)
    values = [rng.randbytes(MIB) + bytes(MIB // 4) for _ in range(40)]
    table = pa.table({"data": values})
    options = {"compression": "lz4", "use_dictionary": False, "data_page_size": 64 * MIB}
    pq.write_table(table, http_server.root / "a.parquet", write_statistics=False, **options)
    rowfs.run("add", "c.rowfs", "t", f"{http_server.url}/a.parquet", "--cache-dir=indexing")
    point = rowfs.mount("c.rowfs")
    rowfs.run("warm", point)
    http_server.log.clear()
    assert (point / "t/39").read_bytes() == values[39]
    assert http_server.log == []


def flip_bytes(path):
    content = bytearray(path.read_bytes())
    for at in random.Random(1).sample(range(len(content)), len(content) // 50_000 + 1):
        content[at] ^= 0x10
    path.write_bytes(content)


def halve(path):
    os.truncate(path, path.stat().st_size // 2)


@pytest.mark.parametrize("files", ["*.segment", "data.mdb", "state"])
@pytest.mark.parametrize("damage", [flip_bytes, halve, os.unlink])
def test_damage_between_mounts_costs_only_a_fetch(warmed, rowfs, files, damage):
    for path in rowfs.cache.glob(f"*/{files}"):
        damage(path)
    assert epoch(warmed, 0) > 0
    epoch(warmed, 1)
    assert epoch(warmed, 2) == 0


def test_bytes_in_the_wrong_place_are_not_served(warmed, rowfs):
    [segment] = rowfs.cache.glob("*/*.segment")
    content = segment.read_bytes()
    segment.write_bytes(content[8 * KIB :] + content[: 8 * KIB])
    assert epoch(warmed, 0) > 0.9


@pytest.mark.threaded
def test_the_cache_may_be_deleted_under_a_mount(warmed, rowfs):
    warmed.mount()
    names = warmed.shuffled()
    warmed.read(names[:5])
    shutil.rmtree(rowfs.cache)
    warmed.read(names[5:])
    assert warmed.stats()["errors"] == 0


def test_what_was_kept_outlasts_a_kill(shard, rowfs):
    data = shard(random_files(60, 100 * KIB))
    rowfs.run("warm", data.mount())
    os.kill(daemon_of(data.point), signal.SIGKILL)
    wait_until(lambda: not daemon_of(data.point))
    assert epoch(data, 0) == 0


@pytest.mark.once
def test_the_cache_serves_a_process_with_little_address_space(warmed, rowfs, http_server):
    name = next(iter(warmed.files))
    command = ["prlimit", f"--as={4096 * MIB}", rowfs.binary, "cat", warmed.catalog, f"t/{name}"]
    assert subprocess.check_output(command, env=rowfs.env) == warmed.files[name]
    assert http_server.log == []


def test_reads_work_without_a_usable_directory(shard, rowfs, tmp_path):
    data = shard(random_files(3, KIB))
    name = next(iter(data.files))
    (tmp_path / "file").touch()
    done = rowfs.run("cat", data.catalog, f"t/{name}", "--cache-dir", "file/cache")
    assert done.stdout == data.files[name]
    assert "without a disk cache" in done.stderr


@pytest.mark.threaded
def test_two_mounts_churn_one_cache_within_its_size(shard, rowfs, campaign):
    limit = campaign.size(8, 64) * MIB
    scale = campaign.size(1, 40)
    sets = [
        shard(random_files(count * scale, size, seed=seed), f"set{seed}")
        for seed, (count, size) in enumerate([(900, 5 * KIB), (4, MIB), (50, 100 * KIB)] * 2)
    ]
    samples, stop = [], threading.Event()

    def sample():
        while not stop.wait(0.005 * scale**0.5):
            samples.append(disk_use(rowfs.cache))

    for data in sets:
        data.mount("--cache-size", limit)
    with ThreadPoolExecutor() as pool:
        pool.submit(sample)
        try:
            list(pool.map(lambda data: data.read(data.shuffled(), readers=3), sets))
        finally:
            stop.set()
    for data in sets:
        data.unmount()
    assert limit / 2 < max(*samples, disk_use(rowfs.cache)) <= limit


def test_a_smaller_limit_shrinks_the_cache(warmed, rowfs):
    epoch(warmed, 0, "--cache-size", "2M")
    assert disk_use(rowfs.cache) <= 2 * MIB


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root to mount a small disk")
def test_a_command_with_no_size_does_not_shrink_a_cache_of_chosen_size(shard, rowfs):
    data = shard(random_files(100, 100 * KIB))
    rowfs.cache.mkdir(exist_ok=True)
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16M", "tmpfs", rowfs.cache], check=True)
    try:
        rowfs.run("warm", data.mount("--cache-size=14M"))
        rowfs.run("cat", data.catalog, f"t/{next(iter(data.files))}")
        assert epoch(data, 0, "--cache-size=14M") == 0
    finally:
        subprocess.run(["umount", "--lazy", rowfs.cache], check=True)


@pytest.mark.once
@pytest.mark.skipif(os.geteuid() != 0, reason="needs root to make PID namespaces")
def test_containers_with_equal_process_ids_each_have_a_cache(shard, rowfs, http_server):
    data = shard(random_files(1, 2 * MIB))
    [(name, content)] = data.files.items()
    command = ["unshare", "--pid", "--fork", rowfs.binary, "cat", data.catalog, f"t/{name}"]
    for _ in range(2):
        http_server.log.clear()
        with ExitStack() as stack:
            # Each waits in a write to its pipe, with the cache open, until all have started.
            pipes = []
            for _ in range(3):
                process = subprocess.Popen(command, env=rowfs.env, stdout=subprocess.PIPE)
                pipes.append(stack.enter_context(process).stdout)
                pipes[-1].peek(1)
            assert [pipe.read() for pipe in pipes] == [content] * 3
    assert http_server.log == []


def test_reshuffled_epochs_keep_a_fixed_share(shard):
    data = shard(random_files(500, 64 * KIB))
    shares = [epoch(data, seed, "--cache-size", data.size // 2) for seed in range(3)]
    assert shares[2] <= 0.58


@pytest.mark.parametrize(("count", "share"), [(60, 0), (200, 0.7)])
def test_a_new_data_set_takes_over_a_full_cache(shard, count, share):
    size = ("--cache-size", "6M")
    epoch(shard(random_files(200, 64 * KIB), "old"), 0, *size)
    new = shard(random_files(count, 64 * KIB, seed=1), "new")
    epoch(new, 0, *size)
    assert epoch(new, 1, *size) <= share
