"""Readers, a writer, compact and gc, all at once on one catalog and one small cache."""

import os
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from support.campaigns import campaign
from support.harness import daemon_of, disk_use, wait_until
from support.servers import http_server
from support.shards import KIB, MIB, random_files, shard
from support.sql_catalog import literal, shows

ROWS = 12
CACHE_SIZE = 6 * MIB


def value(row, version):
    """Bytes that say which they are. Most go into a pack."""
    rng = random.Random(f"{row} {version}")
    return f"{row} {version} ".encode() + rng.randbytes(rng.choice([100, 5000, 20_000, 40_000]))


def version_of(content, row):
    version = int(content.split(b" ")[1])
    assert content == value(row, version)
    return version


def read_past_the_kernel(path):
    with open(path, "rb", buffering=0) as file:
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        return file.readall()


class Bustle:
    """A mount of a remote table `t`, twice the cache's size, and of a table `w` that is written."""

    def __init__(self, rowfs, shard):
        self.rowfs = rowfs
        self.data = shard(random_files(120, 100 * KIB))
        self.versions = [0] * ROWS
        self.done = []
        rowfs.env["ROWFS_CACHE_SIZE"] = str(CACHE_SIZE)
        rows = ", ".join(f"({literal(value(row, 0))})" for row in range(ROWS))
        script = f"CREATE TABLE w (b BLOB); INSERT INTO w VALUES {rows}"
        rowfs.run("sql", self.data.catalog, input=script.encode())
        self.point = rowfs.mount(self.data.catalog)

    def run(self, command, *arguments):
        return self.rowfs.run(command, self.data.catalog, *arguments).stdout

    def read_remote(self, rng):
        names = list(self.data.files)
        start = rng.randrange(len(names))
        run = rng.choice([names[start : start + 8], rng.sample(names, 8)])
        if rng.random() < 0.1:
            self.rowfs.run("plan", self.point, input="".join(f"t/{n}\n" for n in run).encode())
        for name in run:
            assert read_past_the_kernel(self.point / "t" / name) == self.data.files[name]

    def read_written(self, rng):
        # A file that is replaced meanwhile may be listed twice.
        assert set(map(int, os.listdir(self.point / "w"))) == set(range(ROWS))
        for row in rng.sample(range(ROWS), 4):
            version_of(read_past_the_kernel(self.point / f"w/{row}"), row)

    def read_unmounted(self, rng):
        row, name = rng.randrange(ROWS), rng.choice(list(self.data.files))
        acknowledged = self.versions[row]
        assert version_of(self.run("cat", f"w/{row}"), row) >= acknowledged
        assert self.run("cat", f"t/{name}") == self.data.files[name]

    def write(self, rng):
        row = rng.randrange(ROWS)
        content = literal(value(row, self.versions[row] + 1))
        self.run("sql", f"UPDATE w SET b = {content} WHERE _rowid = {row}")
        self.versions[row] += 1

    def compact(self, rng):
        self.run("compact")

    def gc(self, rng):
        self.run("gc", "--keep=0")

    @contextmanager
    def under_way(self, pause):
        """Each job repeats on a thread of its own, with a mean `pause` in seconds. Gives an event
        that a failure sets."""
        stop = threading.Event()

        def repeat(seed, job):
            rng = random.Random(seed)
            try:
                while not stop.wait(rng.uniform(0, 2 * pause)):
                    job(rng)
                    self.done.append(job.__name__)
            finally:
                stop.set()

        jobs = [self.read_remote, self.read_written] * 2
        jobs += [self.read_unmounted, self.write, self.compact, self.gc]
        with ThreadPoolExecutor(len(jobs)) as pool:
            results = pool.map(repeat, range(len(jobs)), jobs)
            try:
                yield stop
            finally:
                stop.set()
            list(results)
        shows(self.point / "w", {str(row): value(row, v) for row, v in enumerate(self.versions)})
        wait_until(lambda: len(os.listdir(self.point / "w")) == ROWS)
        assert self.rowfs.stats(self.point)["errors"] == 0
        self.run("verify", "--deep")


@pytest.mark.threaded
def test_readers_a_writer_compact_and_gc_do_not_disturb_each_other(rowfs, shard, campaign):
    bustle = Bustle(rowfs, shard)
    rounds = campaign.size(10, 200)
    with bustle.under_way(pause=0.05) as failed:
        while min(map(bustle.done.count, ["write", "compact", "gc"])) < rounds:
            if failed.wait(0.1):
                break
    for job in bustle.done:
        campaign.count(f"concurrent {job} jobs")


def measure(bustle, daemon):
    status = (daemon / "status").read_text()
    log = 0
    with suppress(FileNotFoundError):
        log = Path(f"{bustle.data.catalog}-wal").stat().st_size
    return {
        "memory": int(status.split("VmRSS:")[1].split()[0]) * KIB,
        "descriptors": len(os.listdir(daemon / "fd")),
        "log": log,
        "cache": disk_use(bustle.rowfs.cache),
        "packs": disk_use(f"{bustle.data.catalog}.packs"),
    }


@pytest.mark.once
def test_a_long_run_takes_no_more_as_it_goes(rowfs, shard, http_server, campaign):
    bustle = Bustle(rowfs, shard)
    daemon = Path(f"/proc/{daemon_of(bustle.point)}")
    seconds, samples = campaign.size(2, 20 * 60), []
    with bustle.under_way(pause=seconds / 2000) as failed:
        end = time.monotonic() + seconds
        while (time.monotonic() < end or len(samples) < 4) and not failed.wait(seconds / 1200):
            samples.append(measure(bustle, daemon))
            http_server.log.clear()

    assert max(sample["cache"] for sample in samples) <= CACHE_SIZE
    if not campaign.full:
        return
    campaign.count("soak: jobs", len(bustle.done))
    campaign.count("soak: commits of the writer", sum(bustle.versions))
    slack = {"memory": 4 * MIB, "descriptors": 8, "log": MIB, "cache": MIB, "packs": MIB}
    for figure, allowed in slack.items():
        peaks = [
            max(sample[figure] for sample in samples[len(samples) * i // 4 :][: len(samples) // 4])
            for i in range(4)
        ]
        for quarter, peak in enumerate(peaks, 1):
            campaign.count(f"soak: peak {figure} in quarter {quarter}", peak)
        assert peaks[3] <= peaks[1] + allowed, (figure, peaks)
