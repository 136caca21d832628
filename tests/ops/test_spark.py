"""The Spark job, on a standalone master with two workers, all on loopback."""

import importlib
import os
import re
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from support.archives import write_tar, write_tgz
from support.harness import Rowfs, files_below, wait_until
from support.indexing import catalog_dump, contents, members
from support.library import package, python_environment
from support.manual import Example, samples
from support.servers import Response, http_server, minio_client, minio_env
from support.spark import ENV, spark_session

pytestmark = [pytest.mark.once, pytest.mark.timeout(600)]

SMALL_JVM = ENV["SPARK_SUBMIT_OPTS"]


@contextmanager
def daemon(kind, home, env, *arguments):
    """Gives the file that has its log."""
    import pyspark

    launcher = Path(pyspark.__file__).parent / "bin/spark-class"
    name = f"org.apache.spark.deploy.{kind.lower()}.{kind}"
    places = ["--host", "127.0.0.1", "--port", "0", "--webui-port", "0"]
    env = env | ENV | {"SPARK_DAEMON_MEMORY": "256m", "SPARK_DAEMON_JAVA_OPTS": SMALL_JVM}
    home.mkdir()
    with (
        open(home / "log", "w") as log,
        subprocess.Popen([launcher, name, *places, *arguments], env=env, stderr=log) as process,
    ):
        try:
            yield home / "log"
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A session with an executor on each worker."""
    import pyspark

    home = tmp_path_factory.mktemp("cluster")
    env = python_environment(Rowfs(home)) | {"SPARK_HOME": os.path.dirname(pyspark.__file__)}
    with ExitStack() as stack:
        log = stack.enter_context(daemon("Master", home / "master", env))
        wait_until(lambda: "ALIVE" in log.read_text(), 200)
        url = re.search(r"spark://127\.0\.0\.1:\d+", log.read_text())[0]
        for name in ["a", "b"]:
            places = ["--cores", "1", "--memory", "512m", "--work-dir", home / name, url]
            own = env | {"SPARK_LOCAL_DIRS": str(home / name)}
            stack.enter_context(daemon("Worker", home / name, own, *places))
        settings = {
            "spark.master": url,
            "spark.default.parallelism": "2",
            "spark.executor.memory": "512m",
            "spark.executor.extraJavaOptions": SMALL_JVM,
            "spark.task.maxFailures": "3",
        }
        session = stack.enter_context(spark_session(home, settings))
        session.sparkContext.pythonExec = sys.executable
        status = session.sparkContext._jsc.sc().statusTracker()
        wait_until(lambda: len(status.getExecutorInfos()) == 3, 200)  # the driver counts
        yield session


@pytest.fixture
def job(package):
    return importlib.import_module("rowfs.spark")


@pytest.fixture
def shards(http_server):
    """The files of ten served shards. One is compressed, so its bytes travel in several pieces."""
    files = {}
    for i in range(10):
        some = members(f"s{i}-", count=20, size=150_000 if i == 7 else 2000)
        (write_tgz if i == 7 else write_tar)(http_server.root / f"{i}.tar", some)
        files |= some
    return files


def test_the_catalog_is_adds_though_tasks_fail_and_are_repeated(
    rowfs, job, cluster, shards, http_server, capsys, monkeypatch
):
    source = f"{http_server.url}/{{0..9}}.tar"
    unlucky = {"/2.tar", "/9.tar"}

    def refuse_once(request, response):
        if request.method == "GET" and request.path in unlucky:
            unlucky.discard(request.path)
            return Response(403)
        return response

    # Worse than Spark would: it keeps the output of one attempt, and here two arrive.
    scan_all = job._scan_all
    monkeypatch.setattr(job, "_scan_all", lambda sc, tasks, flags: scan_all(sc, tasks * 2, flags))
    monkeypatch.setattr(job, "FETCH_BYTES", 2 << 20)
    http_server.hook = refuse_once
    job.add(cluster, "c.rowfs", "t", source, from_="tar", path="{_rowid}-{path}")
    assert "read here" not in capsys.readouterr().err
    assert not unlucky

    rowfs.run("add", "plain.rowfs", "t", source, "--from=tar", "--path={_rowid}-{path}")
    assert catalog_dump(rowfs, "c.rowfs") == catalog_dump(rowfs, "plain.rowfs")
    assert contents(rowfs) == shards

    job.add(cluster, "c.rowfs", "t", source, from_="tar", path="{_rowid}-{path}")
    assert "already up to date" in capsys.readouterr().err


def test_each_worker_reads_a_share_and_nothing_is_read_twice(job, cluster, shards, http_server):
    # No shard is served until two are asked for that are not in one task.
    both = threading.Barrier(2, timeout=200)
    waiting = {"/0.tar", "/5.tar"}

    def wait_for_the_other_worker(request, _response):
        if request.method == "GET" and request.path in waiting:
            waiting.remove(request.path)
            both.wait()

    http_server.hook = wait_for_the_other_worker
    job.add(cluster, "c.rowfs", "t", f"{http_server.url}/{{0..5}}.tar", from_="tar")
    assert not both.broken
    assert http_server.bytes_sent <= sum(map(os.path.getsize, http_server.root.glob("[0-5].tar")))


def test_a_failure_names_its_cause_and_leaves_no_catalog(rowfs, job, cluster, shards, http_server):
    from py4j.protocol import Py4JJavaError

    damaged = http_server.root / "3.tar"
    damaged.write_bytes(damaged.read_bytes()[:3333])
    source = f"{http_server.url}/{{2..3}}.tar"
    with pytest.raises(Py4JJavaError, match=r"OSError: rowfs: http://\S+/3\.tar: "):
        job.add(cluster, "c.rowfs", "t", source)
    with pytest.raises(ValueError, match="--wher: no such option"):
        job.add(cluster, "c.rowfs", "t", source, wher="1")
    assert not list(rowfs.directory.glob("c.rowfs*"))


def test_the_manuals_example(rowfs, job, cluster, samples):
    """The executors have no keys, so the shards are local."""
    root = samples[0]
    exec(str(Example("docs/spark.md", "SparkSession", {"s3://bucket/shards": root / "halves"})), {})
    assert rowfs.visit("data.rowfs", "--only", "train") == files_below(root / "labels")
