"""Indexing holds the write lock only to commit, and notices what others have committed by then."""

import resource
import subprocess
import threading
from contextlib import ExitStack

import pytest
from support.archives import write_file, write_tar, write_zip
from support.harness import wait_until
from support.indexing import by_path, contents, members
from support.servers import Response, http_server, minio, minio_client, minio_env
from support.tls_proxy import front

A, B, C = members("a"), members("b"), members("c")
ADD = ("add", "c.rowfs", "t")


class Gate:
    """Holds back the first request that `matches`, until the command that made it is finished."""

    def __init__(self, matches):
        self.matches = matches
        self.reached, self.opened = threading.Event(), threading.Event()

    def __call__(self, request):
        if self.matches(request) and not self.reached.is_set():
            self.reached.set()
            self.opened.wait(100)


@pytest.fixture
def start(rowfs, http_server):
    """start(matches, ARGUMENTS) runs a command up to a request, and gives what finishes it."""
    gates = []

    def hook(request, response):
        for gate in gates:
            gate(request)

    def start(matches, *arguments, gate=None):
        gates.append(gate := gate or Gate(matches))
        command = [rowfs.binary, *arguments, f"--cache-dir=cache{len(gates)}"]
        process = stack.enter_context(
            subprocess.Popen(command, env=rowfs.env, cwd=rowfs.directory, stderr=subprocess.PIPE)
        )
        stack.callback(gate.opened.set)
        wait_until(lambda: gate.reached.is_set() or process.poll() is not None)
        assert gate.reached.is_set(), process.stderr.read()

        def finish(status=0):
            gate.opened.set()
            messages = process.communicate(timeout=100)[1].decode()
            assert process.returncode == status, messages
            return messages

        return finish

    http_server.hook = hook
    rowfs.env["ROWFS_LOCK_TIMEOUT"] = "5"
    with ExitStack() as stack:
        yield start


def get(path):
    return lambda request: (request.method, request.path) == ("GET", path)


def serve(server, **shards):
    for name, files in shards.items():
        write_tar(server.root / f"{name}.tar", files)
    return [f"{server.url}/{name}.tar" for name in shards]


@pytest.mark.parametrize("exists", [False, True])
@pytest.mark.parametrize("options", [[], ["--copy"]])
def test_two_adds_an_update_and_gc_all_succeed(rowfs, http_server, start, exists, options):
    a, b, c, d = serve(http_server, a=A, b=B, c=C, d=members("d"))
    create = "CREATE TABLE u (n INTEGER); INSERT INTO u VALUES (1)"
    if exists:
        rowfs.run("sql", "c.rowfs", create)
    finish_first = start(get("/b.tar"), *ADD, a, b, *options)
    finish_second = start(get("/d.tar"), *ADD, c, d, *options)
    wait_until(lambda: len(list(rowfs.directory.glob("c.rowfs.packs/*/*.part"))) == 2)
    if not exists:
        rowfs.run("sql", "c.rowfs", create)
    rowfs.run("sql", "c.rowfs", "UPDATE u SET n = 2")
    rowfs.run("gc", "c.rowfs", "--keep=0")
    finish_second()
    finish_first()

    assert [request.path for request in http_server.log if request.sent].count("/a.tar") == 1
    assert list(contents(rowfs).items()) == list((C | members("d") | A | B).items())
    assert rowfs.sql("c.rowfs", "SELECT n FROM u") == [{"n": 2}]
    assert list(rowfs.directory.glob("c.rowfs.packs/parts-*")) == []
    rowfs.run("verify", "c.rowfs", "--deep")


def test_the_same_add_twice_at_once_adds_its_rows_once(rowfs, http_server, start):
    sources = serve(http_server, a=A, b=B)
    finish = start(get("/b.tar"), *ADD, *sources, "--copy")
    rowfs.run(*ADD, *sources, "--copy")
    assert "already up to date" in finish()
    assert contents(rowfs) == A | B
    assert [path.suffix for path in rowfs.directory.glob("c.rowfs.packs/*")] == [".pack"] * 2


def test_a_refresh_keeps_what_others_commit_meanwhile(rowfs, http_server, start):
    a, b = serve(http_server, a=A, b=B)
    rowfs.run(*ADD, a)
    serve(http_server, a=C)
    finish = start(get("/a.tar"), "refresh", "c.rowfs")
    rowfs.run(*ADD, b)
    rowfs.run("sql", "c.rowfs", "DELETE FROM t WHERE path = 'b0.bin'")
    finish()
    assert contents(rowfs) == C | {name: B[name] for name in ["b1.bin", "b2.bin"]}


def test_an_older_listing_does_not_undo_a_newer_one(rowfs, http_server, start):
    a, b = serve(http_server, a=A, b=B)
    finish = start(get("/b.tar"), *ADD, a, b)
    wait_until(lambda: list(rowfs.directory.glob("c.rowfs.packs/*/*.part")))
    serve(http_server, a=C)
    rowfs.run(*ADD, a)
    finish()
    assert contents(rowfs) == C | B


def test_a_refresh_does_not_bring_back_a_table_that_was_dropped(rowfs, http_server, start):
    rowfs.run(*ADD, *serve(http_server, a=A))
    serve(http_server, a=B)
    finish = start(get("/a.tar"), "refresh", "c.rowfs", "t")
    rowfs.run("sql", "c.rowfs", "DROP TABLE t")
    assert "no such table: t" in finish(status=1)


@pytest.mark.parametrize("meanwhile", ["u", "t"])
def test_the_rows_that_meet_a_condition_are_copied_with_no_lock(
    rowfs, http_server, start, meanwhile
):
    files = members("m", 20, 100_000)
    shard = write_zip(http_server.root / "x.zip", files)
    source = f"{http_server.url}/x.zip"

    def is_a_value(request):
        return request.range and request.range[0] > 0 and request.range[1] < 1_000_000

    finish = start(is_a_value, *ADD, source, "--copy", "--where", "_rowid % 10 = 3")
    rowfs.run("add", "c.rowfs", meanwhile, write_tar(rowfs.directory / "a.tar", A))
    finish()
    shard.unlink()
    expected = {"u": ["m3.bin", "m13.bin"], "t": [*A, "m0.bin", "m10.bin"]}[meanwhile]
    assert contents(rowfs) == {name: (files | A)[name] for name in expected}


def test_packs_are_uploaded_with_no_lock(rowfs, minio, front, start):
    rowfs.run("sql", "c.rowfs", f"CREATE TABLE t (n) WITH (storage = '{minio.url}/packs')")
    front.before = gate = Gate(lambda request: request.method == "PUT")
    finish = start(None, *ADD, write_tar(rowfs.directory / "a.tar", A), "--copy", gate=gate)
    rowfs.run("sql", "c.rowfs", "CREATE TABLE u (n)")
    rowfs.run("gc", "c.rowfs", "--keep=0")
    finish()
    assert contents(rowfs) == A


def test_an_add_that_is_always_overtaken_says_so(rowfs, http_server):
    local = rowfs.directory / "a.tar"
    rowfs.run(*ADD, write_tar(local, A))
    [remote] = serve(http_server, b=B)
    versions = []

    def commit_another_version(request, response):
        if request.method == "HEAD" or request.range[0] == 0:
            versions.append(members("a", size=len(versions) * 10_000))
            rowfs.run(*ADD, write_tar(local, versions[-1]))

    http_server.hook = commit_another_version
    write_tar(rowfs.directory / "c.tar", C)
    rowfs.env["ROWFS_CACHE_SIZE"] = "1M"
    message = rowfs.fails(*ADD, remote, "a.tar", "--from=files", "--where=size < 0")
    assert "another writer changed table t during each of 5 attempts" in message
    assert contents(rowfs) == versions[-1]


def test_columns_that_another_add_has_brought_may_conflict(rowfs, http_server, start):
    finish = start(get("/a.tar"), *ADD, *serve(http_server, a=A), "--key=path")
    rowfs.run(*ADD, write_tar(rowfs.directory / "other.tar", A))
    assert "repeats the value 'a0.bin'" in finish(status=1)
    assert list(by_path(rowfs, "1")) == list(A)


@pytest.mark.parametrize("mistake", ["--where=size >", "--key=nothing", "--path={path"])
def test_a_mistake_in_the_options_shows_before_all_is_read(rowfs, http_server, mistake):
    ended = threading.Event()

    def never_answer(request, response):
        if get("/b.tar")(request):
            ended.wait()
            return Response(403)

    http_server.hook = never_answer
    try:
        done = rowfs.run(*ADD, *serve(http_server, a=A, b=B), mistake, status=None, timeout=60)
    finally:
        ended.set()
    assert done.returncode != 0
    assert "b.tar" not in done.stderr


def test_parts_that_wait_hold_no_descriptor(rowfs, tmp_path):
    files = {}
    for i in range(300):
        files |= (some := members(f"{i}-", count=1))
        write_tar(tmp_path / f"in/{i:03}.tar", some)

    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (100, 100))

    rowfs.run(*ADD, "in", "--copy", preexec_fn=limit)
    assert contents(rowfs) == files
