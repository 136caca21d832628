"""Guessing: it saves round trips, and what it can waste is bounded. Both are counted."""

import os
import random
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest
from support.campaigns import campaign
from support.harness import daemon_of, wait_until
from support.servers import http_server
from support.shards import KIB, MIB, long_timeout, random_files, shard

TOO_SMALL = ("--cache-size", "2M")


@pytest.fixture
def small_files(shard, http_server):
    data = shard(random_files(800, 32 * KIB, directories=8))
    http_server.delay = 0.01
    return data


@pytest.fixture
def large_file(shard):
    return shard({"large": random.Random(0).randbytes(48 * MIB)})


def settled(server, at_least=0):
    """The bytes sent, once there are enough and no more follow."""
    wait_until(lambda: server.bytes_sent >= at_least)
    while True:
        before = len(server.log)
        time.sleep(0.3)
        if len(server.log) == before:
            return server.bytes_sent


def size_of(data, names):
    return sum(len(data.files[name]) for name in names)


def test_stored_order_is_fetched_in_large_requests(small_files, http_server):
    small_files.mount(*TOO_SMALL)
    small_files.read(small_files.files)
    assert len(http_server.log) < 80
    assert http_server.bytes_sent < 1.1 * small_files.size


def listing_order(data):
    return sorted(data.files, key=lambda name: name.split("/")[0])


@pytest.mark.parametrize("readers", [1, 8])
@pytest.mark.parametrize("order", [listing_order, lambda data: sorted(data.files)])
def test_walks_of_the_tree_are_fetched_ahead(small_files, order, readers):
    small_files.mount(*TOO_SMALL)
    small_files.read(order(small_files), readers)
    stats = small_files.stats()
    assert stats["prefetched_bytes"] > 0.7 * small_files.size
    assert stats["fetched_bytes"] < 1.15 * small_files.size


def test_readers_in_their_own_parts_each_get_a_stream(small_files, http_server):
    small_files.mount(*TOO_SMALL)
    names = list(small_files.files)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(small_files.read, [names[at : at + 200] for at in range(0, 800, 200)]))
    assert len(http_server.log) < 200


def test_lookahead_0_fetches_only_what_is_read(small_files, http_server):
    small_files.mount("--lookahead", 0)
    names = list(small_files.files)[:10]
    small_files.read(names)
    assert settled(http_server) == size_of(small_files, names)


def test_five_random_files_cost_five_files(small_files, http_server):
    small_files.mount()
    names = small_files.shuffled()[:5]
    small_files.read(names)
    assert settled(http_server) == size_of(small_files, names)
    assert len(http_server.log) == 5


def test_a_reader_that_stops_stops_the_prefetch(small_files, http_server):
    small_files.mount()
    names = list(small_files.files)[:30]
    small_files.read(names)
    assert settled(http_server) < 4 * size_of(small_files, names) + 50 * 40 * KIB
    wait_until(lambda: small_files.stats()["unused_prefetch_bytes"] > 0)


def test_shuffled_reads_fill_a_cache_that_has_room(small_files, http_server):
    small_files.mount()
    small_files.read(small_files.shuffled(), readers=4)
    assert len(http_server.log) < 200
    assert http_server.bytes_sent < 1.25 * small_files.size


def test_a_fill_goes_only_as_far_as_its_reader_pays(shard, http_server):
    data = shard(random_files(500, 256 * KIB))
    data.mount()
    data.read(data.shuffled()[:25])
    assert settled(http_server, at_least=16 * MIB) < 0.75 * data.size


@pytest.mark.parametrize("options", [TOO_SMALL, ["--no-fill"]])
def test_shuffled_reads_otherwise_fetch_just_their_files(small_files, http_server, options):
    small_files.mount(*options)
    names = small_files.shuffled()[:400]
    small_files.read(names, readers=8)
    assert settled(http_server) < 1.15 * size_of(small_files, names)


def test_readers_of_the_same_bytes_share_one_fetch(small_files, http_server):
    # Through the table's own path and by row id, so that the kernel cannot do the sharing.
    point = small_files.rowfs.mount(small_files.catalog)
    name, expected = next(iter(small_files.files.items()))

    def await_both_reads(request, response):
        wait_until(lambda: small_files.rowfs.stats(point)["reads"] >= 2)

    http_server.hook = await_both_reads
    with ThreadPoolExecutor(2) as pool:
        paths = [point / "t" / name, point / ".rowfs/rows/t/0"]
        assert list(pool.map(Path.read_bytes, paths)) == [expected] * 2
    assert len(http_server.log) == 1


def test_a_large_file_is_fetched_once_in_large_requests(large_file, http_server):
    large_file.mount(*TOO_SMALL)
    large_file.read(["large"])
    assert http_server.bytes_sent == large_file.size
    assert len(http_server.log) < 100


def test_several_places_in_one_file_are_each_read_ahead(large_file, http_server):
    expected = large_file.files["large"]
    http_server.delay = 0.01
    with open(large_file.mount() / "large", "rb") as file:
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_RANDOM)
        for step in range(0, 12 * MIB, 64 * KIB):
            for at in range(step, 48 * MIB, 12 * MIB):
                assert os.pread(file.fileno(), 64 * KIB, at) == expected[at : at + 64 * KIB]
    assert http_server.bytes_sent == large_file.size
    assert len(http_server.log) < 150


def test_seeks_fetch_little_more_than_they_read(large_file, http_server):
    with open(large_file.mount() / "large", "rb", buffering=0) as file:
        for at in [0, 40 * MIB, 20 * MIB]:
            assert os.pread(file.fileno(), 4096, at) == large_file.files["large"][at : at + 4096]
    assert settled(http_server) < 256 * KIB


def test_ffmpeg_cuts_a_clip_from_a_small_part_of_a_video(shard, http_server, tmp_path):
    def ffmpeg(*arguments):
        command = ["ffmpeg", "-nostdin", "-v", "error", *map(str, arguments)]
        return subprocess.run(command, check=True, capture_output=True).stdout

    video = tmp_path / "video.mov"
    ffmpeg("-f", "lavfi", "-i", "testsrc=96x96:d=90", "-c:v", "rawvideo", video)
    point = shard({"video.mov": video.read_bytes()}).mount()
    probe = ["ffprobe", "-v", "error", "-show_streams"]
    described = [subprocess.check_output([*probe, path]) for path in [point / "video.mov", video]]
    assert described[0] == described[1]
    mounted, local = (
        ffmpeg("-ss", 70, "-i", path, "-t", 1, "-f", "framemd5", "-")
        for path in [point / "video.mov", video]
    )
    assert mounted == local
    assert settled(http_server) < 0.15 * video.stat().st_size


def test_memory_is_bounded_with_many_large_files_open(rowfs, http_server, tmp_path, campaign):
    count, size, reads = 500, 8 * MIB, campaign.size(2, 24)
    (http_server.root / "zeros").write_bytes(bytes(size))
    rows = [f"{http_server.url}/zeros?copy={i}" for i in range(count)]
    (tmp_path / "m.csv").write_text("\n".join(["uri", *rows]))
    point = rowfs.mount("m.csv", *TOO_SMALL, "--ext", ".bin")
    with ExitStack() as stack:
        for i in random.Random(0).sample(range(count), count):
            file = stack.enter_context(open(point / f"{i}.bin", "rb", buffering=0))
            assert [file.read(128 * KIB) for _ in range(reads)] == [bytes(128 * KIB)] * reads
        assert rowfs.stats(point)["memory_bytes"] < 160 * MIB
        status = Path(f"/proc/{daemon_of(point)}/status").read_text()
    if not rowfs.sanitizer_library:
        assert int(status.split("VmHWM:")[1].split()[0]) * KIB < 256 * MIB


class TestPlans:
    def test_a_shuffled_epoch_is_fetched_ahead_once(self, small_files):
        small_files.mount(*TOO_SMALL)
        names = small_files.shuffled()
        small_files.plan(names)
        small_files.read(names, readers=4)
        wait_until(lambda: small_files.stats()["plan_passed"] == len(names))
        stats = small_files.stats()
        assert stats["prefetched_bytes"] > 0.9 * small_files.size
        assert stats["fetched_bytes"] < 1.15 * small_files.size

    def test_workers_that_take_batches_are_each_fetched_for(self, small_files):
        small_files.mount(*TOO_SMALL)
        names = small_files.shuffled()
        small_files.plan(names)
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(small_files.read, [names[at : at + 100] for at in range(0, 800, 100)]))
        assert small_files.stats()["prefetched_bytes"] > 0.8 * small_files.size

    def test_named_plans_run_side_by_side_and_replace_their_own(self, small_files, http_server):
        point = small_files.mount()
        names = small_files.shuffled()
        small_files.plan([], "--name", "a")
        small_files.plan(names[:5], "--name", "a")
        (point.parent / "link").symlink_to(point)
        small_files.plan([point.parent / "link" / name for name in names[5:10]], "--name", "b")
        planned = size_of(small_files, names[:10])
        assert settled(http_server, at_least=planned) == planned
        small_files.plan(names[10:12], "--name", "a")
        assert small_files.stats()["plan_paths"] == 7

    def test_an_unread_plan_fetches_one_window(self, small_files, http_server):
        small_files.mount()
        small_files.plan(small_files.shuffled())
        assert settled(http_server, at_least=1) < 60 * 32 * KIB

    def test_a_wrong_plan_does_no_harm(self, small_files, http_server):
        small_files.mount(*TOO_SMALL)
        done = small_files.plan(["/elsewhere", "missing", "d0", *small_files.shuffled(1)])
        assert "1 of the paths" in done.stderr
        names = small_files.shuffled(2)[:200]
        small_files.read(names, readers=4)
        assert settled(http_server) < 2 * size_of(small_files, names)
        wait_until(lambda: small_files.stats()["plan_unknown"] == 2)

    def test_ranges_are_fetched_as_planned(self, large_file, http_server):
        point = large_file.mount()
        offsets = [30 * MIB + 5, 3 * MIB, 17 * MIB - 1]
        large_file.plan(f"large\t{at}\t100000" for at in offsets)
        planned = settled(http_server, at_least=300_000)
        assert planned < 330_000
        with open(point / "large", "rb") as file:
            for at in offsets:
                expected = large_file.files["large"][at : at + 100_000]
                assert os.pread(file.fileno(), 100_000, at) == expected
        assert http_server.bytes_sent == planned


class TestStats:
    def test_they_agree_with_the_server(self, small_files, http_server):
        small_files.mount()
        names = small_files.shuffled()[:4]
        small_files.read(names)
        stats = small_files.stats()
        assert stats["served_bytes"] == stats["fetched_bytes"] == http_server.bytes_sent
        assert (stats["requests"], stats["retries"], stats["hit_rate"]) == (4, 0, 0)
        assert stats["waited_seconds"] > 0

    def test_prometheus_gets_typed_and_labelled_samples(self, small_files, rowfs):
        small_files.point = rowfs.mount(small_files.catalog, "--only=t", at=rowfs.directory / 'a"b')
        small_files.read(small_files.shuffled()[:2])
        lines = rowfs.run("stats", small_files.point, "--format", "prometheus").stdout.splitlines()
        assert b"# TYPE rowfs_requests_total counter" in lines
        assert f'rowfs_requests_total{{mount="{rowfs.directory}/a\\"b"}} 2'.encode() in lines

    def test_watch_prints_them_again(self, small_files, rowfs):
        command = [rowfs.binary, "stats", small_files.mount(), "--watch", "--format", "json"]
        with subprocess.Popen(command, env=rowfs.env, stdout=subprocess.PIPE) as watcher:
            assert b'"requests":0' in watcher.stdout.readline().replace(b" ", b"")
            small_files.read(small_files.shuffled()[:1])
            assert any(b'"requests":1' in line.replace(b" ", b"") for line in watcher.stdout)
            watcher.terminate()
