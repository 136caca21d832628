"""Reads through a mount while the network misbehaves: for moments at random, and for long."""

import errno
import gzip
import itertools
import os
import random
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from support.archives import write_tar
from support.campaigns import campaign
from support.clouds import aws, refusal
from support.harness import daemon_of, suspended, wait_until
from support.servers import NO_ANSWER, Response, file_response, http_server, other_server
from support.shards import KIB, MIB, random_files, shard

EXACT = ["--lookahead=0", "--no-fill"]  # so that each read of a file asks the server


class Weather:
    """A hook that spoils one answer in ten. Which ones, and how, follows from the seed, the request
    and how often it has been made; not from the order in which threads happen to ask."""

    def __init__(self, server, mirror, seed, longest_stall):
        self.server, self.mirror, self.seed, self.longest_stall = (
            server,
            mirror,
            seed,
            longest_stall,
        )
        self.asked, self.faults = Counter(), Counter()
        self.answers = itertools.count(1)
        self.epoch = 0  # of the keys and the links, which all expire when it ends
        self.due = set()  # paths whose next ranged read fails, however few requests there are
        mirror.root, mirror.hook, server.hook = server.root, self.at_mirror, self

    def __call__(self, request, response):
        if next(self.answers) % 400 == 0:
            self.epoch += 1
            self.faults["expiry"] += 1
            getattr(self.server, "expire_all", lambda: None)()
        question = (request.method, request.path, request.range)
        self.asked[question] += 1
        rng = random.Random(f"{self.seed} {question} {self.asked[question]}")
        if request.path in self.due and request.range and response.status < 300:
            self.due.discard(request.path)
            return self.fail(request, response, rng)
        if rng.random() >= 0.1 or response.status >= 300:
            return None
        kinds = [self.throttle, self.fail, self.reset, self.stall]
        if request.method == "GET":
            kinds += [self.cut, self.drip]
        if request.range:
            kinds += [self.ignore_range, self.shift_range, self.encode, self.redirect]
        kind = rng.choice(kinds)
        self.faults[kind.__name__] += 1
        return kind(request, response, rng)

    def at_mirror(self, request, response):
        return self(request, response) if request.query == f"epoch={self.epoch}" else Response(403)

    def throttle(self, request, response, rng):
        wait = {"Retry-After": 1} if rng.random() < 0.1 else {}
        return rng.choice([Response(429, wait), refusal(503, "SlowDown", **wait)])

    def fail(self, request, response, rng):
        plain = [Response(status, body=b"<html>sorry") for status in (408, 500, 502, 503, 504)]
        return rng.choice([*plain, refusal(400, "RequestTimeout")])

    def reset(self, request, response, rng):
        return replace(self.broken(request, response, rng), resets=True)

    def stall(self, request, response, rng):
        return replace(self.broken(request, response, rng), stalls=self.longest_stall)

    def broken(self, request, response, rng):
        has_body = request.method == "GET" and rng.random() < 0.5
        return self.cut(request, response, rng) if has_body else Response(NO_ANSWER)

    def cut(self, request, response, rng):
        return replace(response, cut_after=rng.randrange(len(response.body)))

    def drip(self, request, response, rng):
        return replace(response, drips=(len(response.body) // 10 + 1, 0.02))

    def ignore_range(self, request, response, rng):
        return self.answer_for(request, None)

    def shift_range(self, request, response, rng):
        shift = rng.choice([-min(request.range[0], 512), 1])
        return self.answer_for(request, "bytes={}-{}".format(*(n + shift for n in request.range)))

    def answer_for(self, request, byte_range):
        changed = replace(request, headers={"Range": byte_range or ""})
        answer = file_response(changed, self.server.root / request.path.lstrip("/"))
        return answer if answer.status < 300 else None

    def encode(self, request, response, rng):
        body = gzip.compress(response.body, 1)
        headers = {"Content-Encoding": "gzip"} | rng.choice([{}, {"Content-Length": None}])
        return Response(206, response.headers | headers, body, cut_after=len(body))

    def redirect(self, request, response, rng):
        location = f"{self.mirror.url}{request.path}?epoch={self.epoch}"
        return Response(rng.choice([302, 307]), {"Location": location})


def read_or_none(path):
    try:
        return path.read_bytes()
    except OSError as error:
        if error.errno != errno.EIO:
            raise
        return None


def write_shards(directory, files, count):
    names = list(files)
    directory.mkdir(exist_ok=True)
    parts = [{name: files[name] for name in names[number::count]} for number in range(count)]
    return [write_tar(directory / f"{number}.tar", part) for number, part in enumerate(parts)]


@pytest.mark.parametrize(
    ("store", "size", "quick", "full", "options"),
    [
        ("http", KIB, 500, 50_000, EXACT),
        ("s3", KIB, 500, 50_000, EXACT),
        ("s3", 200 * KIB, 100, 3000, []),
    ],
    ids=["http", "s3", "ahead"],
)
def test_passing_faults_cost_no_read(
    rowfs, aws, http_server, other_server, campaign, store, size, quick, full, options
):
    files = random_files(campaign.size(quick, full), size, directories=7)
    shards = campaign.size(8, 200)
    server = aws if store == "s3" else http_server
    write_shards(server.root / "shards", files, shards)
    source = "s3://shards" if store == "s3" else f"{server.url}/shards/{{0..{shards - 1}}}.tar"
    rowfs.env |= aws.as_container
    weather = Weather(server, other_server, seed=size, longest_stall=campaign.size(2.5, 600))

    rowfs.run("add", "c.rowfs", "t", source, "--from", "tar", "--cache-dir", "for indexing")
    point = rowfs.mount("c.rowfs", "--only", "t", *options)
    weather.due = {f"/shards/{number}.tar" for number in range(shards)}
    names = random.Random(0).sample(list(files), len(files))
    with ThreadPoolExecutor(48) as pool:
        right = pool.map(lambda name: read_or_none(point / name) == files[name], names)
        wrong = [name for name, is_right in zip(names, right, strict=True) if not is_right]
    stats = rowfs.stats(point)
    assert (wrong, stats["last_error"]) == ([], "")
    assert not weather.due
    assert stats["retries"] >= shards
    if options:
        assert stats["requests"] > len(files)
        assert len(weather.faults) >= campaign.size(9, 11), weather.faults
    campaign.count("files read under passing network faults", len(files))
    campaign.count("network faults", weather.faults.total())


def test_objects_replaced_among_other_faults_give_old_bytes_or_eio(
    rowfs, http_server, other_server, campaign
):
    files = random_files(campaign.size(100, 3000), 30 * KIB)
    shards = write_shards(http_server.root / "shards", files, 10)
    source = f"{http_server.url}/shards/{{0..9}}.tar"
    rowfs.run("add", "c.rowfs", "t", source, "--from", "tar", "--cache-dir", "for indexing")
    point = rowfs.mount("c.rowfs", "--only", "t", *EXACT)
    Weather(http_server, other_server, seed=1, longest_stall=0.2)
    replacement = write_shards(rowfs.directory / "new", {n: files[n][::-1] for n in files}, 10)

    replaced = threading.Event()

    def read(number, name):
        if number == len(files) // 4:
            for new, old in zip(replacement[:5], shards, strict=False):
                os.utime(new, ns=(old.stat().st_mtime_ns,) * 2)
                new.replace(old)
            replaced.set()
        elif number > len(files) // 2:
            assert replaced.wait(60)
        data = read_or_none(point / name)
        assert data == files[name] or (data is None and number % 10 < 5), name
        return data is None

    with ThreadPoolExecutor(8) as pool:
        assert any(list(pool.map(read, itertools.count(), files)))
    assert "changed since it was indexed" in rowfs.stats(point)["last_error"]
    campaign.count("files read while their objects were replaced", len(files))


OUTAGES = {
    "silent": Response(NO_ANSWER, stalls=600),
    "resetting": Response(NO_ANSWER, resets=True),
    "failing": Response(503),
}


@pytest.mark.parametrize("outage", OUTAGES)
def test_a_lasting_outage_fails_only_cold_reads_and_ends_without_a_remount(
    rowfs, shard, http_server, campaign, outage
):
    data = shard(random_files(campaign.size(60, 400), 8 * KIB, directories=3))
    warm, cold = data.shuffled()[:20], data.shuffled()[20:]
    data.mount(*EXACT)
    data.read(warm)
    data.unmount()
    rowfs.env["ROWFS_TIMEOUT"] = str(timeout := campaign.size(2, 30))
    point = data.mount(*EXACT)
    first = point / cold.pop()
    wait_until(lambda: read_or_none(first))
    http_server.hook = lambda request, response: OUTAGES[outage]

    with ThreadPoolExecutor(len(cold)) as pool:
        # The deadline that the documentation states, and plenty for a busy machine.
        deadline = 1.5 * timeout * (1 if len(cold) <= 320 else 2) + 60
        failures = pool.map(lambda name: read_or_none(point / name), cold, timeout=deadline)
        assert sum(len(names) for _, _, names in os.walk(point)) == len(data.files)
        data.read(warm)
        assert set(failures) == {None}
    assert data.tar.name in data.stats()["last_error"]

    http_server.hook = None
    wait_until(lambda: all(read_or_none(point / name) == data.files[name] for name in cold))
    campaign.count("reads that failed in time during an outage, and worked after it", len(cold))


READERS = {
    "read": "open(path, 'rb').read()",
    "mmap": "mmap.mmap(os.open(path, os.O_RDONLY), 0, prot=mmap.PROT_READ)[:]",
    "direct": "os.readv(os.open(path, os.O_RDONLY | os.O_DIRECT), [mmap.mmap(-1, 8192)])",
}


@pytest.mark.parametrize("has_failed", [False, True], ids=["first", "again"])
@pytest.mark.parametrize("way", READERS)
def test_a_reader_that_waits_for_a_silent_server_can_be_killed(
    rowfs, shard, http_server, way, has_failed
):
    """The kernel reads a page that has failed before in a way that ignores even SIGKILL."""
    rowfs.env["ROWFS_TIMEOUT"] = "600"
    data = shard(random_files(1, 20 * KIB))
    path = data.mount() / next(iter(data.files))
    if has_failed:
        http_server.hook = lambda request, response: Response(404)
        assert read_or_none(path) is None
        time.sleep(1.2)  # a failure is remembered for a second
    http_server.log.clear()
    http_server.hook = lambda request, response: OUTAGES["silent"]
    script = f"import mmap, os, sys; path = sys.argv[1]; {READERS[way]}"
    reader = subprocess.Popen([sys.executable, "-c", script, path])
    try:
        wait_until(lambda: http_server.log)
        reader.kill()
        reader.wait(timeout=60)
    finally:
        if reader.poll() is None:
            os.kill(daemon_of(data.point), signal.SIGTERM)
    assert reader.returncode == -signal.SIGKILL


def test_a_reset_in_every_third_response_loses_no_sample(shard, http_server):
    def reset(request, response):
        if next(answers) % 3 == 0:
            response.cut_after, response.resets = len(response.body) // 2, True

    data = shard(random_files(200, MIB // 20))
    answers = itertools.count()
    http_server.hook = reset
    data.mount()
    data.read(data.files)
    assert data.stats()["retries"] > 0


def test_a_few_silent_requests_hold_up_no_others_and_work_when_retried(shard, http_server):
    data = shard(random_files(50, 8 * KIB))
    point = data.mount(*EXACT)
    first, *names = data.shuffled()
    data.read([first])
    is_silent, stuck = True, set()

    def stall(request, response):
        if len(stuck) < 3:
            stuck.add(request.range)
        return is_silent and request.range in stuck and OUTAGES["silent"]

    http_server.hook = stall
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(data.read, names[:3], readers=3)
        wait_until(lambda: len(stuck) == 3)
        data.read(names[3:], readers=4)
        assert len(os.listdir(point / "d0")) == len(data.files)
        assert not waiting.done()
        is_silent = False
        waiting.result()


def test_16_readers_of_110_shards_are_served_at_once_with_a_request_each(rowfs, http_server):
    rowfs.env["ROWFS_TIMEOUT"] = "600"
    files = random_files(330, 4 * KIB)
    write_shards(http_server.root / "shards", files, 110)
    source = f"{http_server.url}/shards/{{0..109}}.tar"
    rowfs.run("add", "c.rowfs", "t", source, "--from", "tar", "--cache-dir", "for indexing")
    point = rowfs.mount("c.rowfs", "--only", "t", *EXACT)
    http_server.log.clear()
    assert all((point / name).stat().st_size == len(files[name]) for name in files)
    assert http_server.log == []

    names = random.Random(0).sample(list(files)[:110], 16)
    together = threading.Barrier(16, timeout=30)
    http_server.hook = lambda request, response: together.wait() is None
    with ThreadPoolExecutor(16) as pool:
        assert all(pool.map(lambda name: (point / name).read_bytes() == files[name], names))
    assert not together.broken
    assert len(http_server.log) == 16


def test_answers_that_came_while_the_daemon_stalled_are_not_asked_for_again(
    shard, http_server, rowfs
):
    data = shard(random_files(1, 8 * KIB))
    rowfs.env["ROWFS_TIMEOUT"] = "3"  # so a silence of 1.5 seconds ends a try
    daemon = daemon_of(data.mount())

    def suspend_and_answer(request, response):
        os.kill(daemon, signal.SIGSTOP)
        http_server.hook = None

    http_server.hook = suspend_and_answer
    with ThreadPoolExecutor(1) as pool:
        reading = pool.submit(data.read, data.files)
        try:
            wait_until(lambda: http_server.log)
            time.sleep(2)
        finally:
            os.kill(daemon, signal.SIGCONT)
        reading.result()
    assert data.stats()["retries"] == 0
