"""The daemon goes ahead of a reader through its own mount."""

import mmap
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import cycle
from pathlib import Path
from threading import Thread

import pytest
from support.harness import daemon_of, suspended, wait_until
from support.servers import http_server
from support.shards import KIB, random_files, shard

SIZE = 16 * KIB


@pytest.fixture
def data(shard):
    data = shard(random_files(600, SIZE))
    data.mount()
    data.names = list(data.files)
    return data


def primer_of(point):
    threads = Path(f"/proc/{daemon_of(point)}/task").iterdir()
    return next((task for task in threads if (task / "comm").read_text() == "primer\n"), None)


def wait_until_primer_rests(point):
    """It then sleeps, and has no descriptor: least of all the connection that it waits on."""
    wait_until(lambda: primer_of(point))
    primer = primer_of(point)
    wait_until(
        lambda: "sleeping" in (primer / "status").read_text() and not os.listdir(primer / "fd")
    )


def served_beyond(data, names):
    return data.stats()["served_bytes"] - sum(len(data.files[name]) for name in names)


@pytest.mark.threaded
@pytest.mark.parametrize("order", ["listing", "name", "plan"])
def test_the_next_files_are_read_for_a_reader_and_no_more(data, order):
    names = {"listing": data.names, "name": sorted(data.names), "plan": data.shuffled()}[order]
    if order == "plan":
        data.plan(names)
    data.read(names[:200])
    wait_until(lambda: served_beyond(data, names[:200]) > 0)
    assert served_beyond(data, names[:200]) < 64 * SIZE * 5 // 4
    data.read(names[200:])
    assert served_beyond(data, names) == 0


def test_nothing_is_read_for_readers_that_take_turns(data):
    with ThreadPoolExecutor(1) as one, ThreadPoolExecutor(1) as other:
        for reader, name in zip(cycle([one, other]), data.names[:200]):
            assert reader.submit((data.point / name).read_bytes).result() == data.files[name]
    assert served_beyond(data, data.names[:200]) == 0


def test_nothing_is_read_for_a_reader_that_passes_by_the_kernels_cache(data):
    buffer = mmap.mmap(-1, 2 * SIZE)
    for name in data.names[:200]:
        file = os.open(data.point / name, os.O_RDONLY | os.O_DIRECT)
        assert buffer[: os.readv(file, [buffer])] == data.files[name]
        os.close(file)
    assert served_beyond(data, data.names[:200]) == 0


def test_a_directory_with_many_lookups_is_known_whole(data):
    names = data.shuffled()
    for name in names[:64]:
        (data.point / name).stat()
    wait_until_primer_rests(data.point)

    sizes = []
    looker = Thread(target=lambda: sizes.extend((data.point / n).stat().st_size for n in names))
    with suspended(daemon_of(data.point)):
        looker.start()
        looker.join(10)
        assert sizes == [len(data.files[name]) for name in names]


def test_a_few_lookups_do_not_list_a_large_directory(data):
    for name in data.shuffled()[:63]:
        (data.point / name).stat()
    assert primer_of(data.point) is None


def test_a_daemon_that_is_killed_while_it_primes_ends(data):
    pid = daemon_of(data.point)
    data.read(data.names[:100])
    wait_until_primer_rests(data.point)
    data.read(data.names[100:200])
    os.kill(pid, signal.SIGKILL)

    def has_ended():
        with suppress(FileNotFoundError):
            return len(os.listdir(f"/proc/{pid}/task")) == 1
        return True

    wait_until(has_ended)
    data.unmount()
