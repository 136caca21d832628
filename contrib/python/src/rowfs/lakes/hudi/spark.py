"""Reads single file groups with Hudi's own reader, in a Spark of this process's own."""

import os
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from .. import S3, Refusal, Request
from ..serve import stop_hiding_packages
from .snapshot import Group, Snapshot, parse_file

_BUNDLE = "org.apache.hudi:hudi-spark4.0-bundle_2.13:1.2.0"
_HOW = (
    "pip install 'pyspark==4.0.*', and set PYSPARK_SUBMIT_ARGS="
    f"'--packages {_BUNDLE},org.apache.hadoop:hadoop-aws:3.4.1 pyspark-shell'"
)
_HUGE = str(1 << 50)

_SETTINGS = {
    "spark.master": "local[*]",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.memory": "4g",
    # Hudi would start a second JVM to inspect the first.
    "spark.driver.defaultJavaOptions": "-Djol.skipHotspotSAAttach=true",
    "spark.serializer": "org.apache.spark.serializer.KryoSerializer",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    # With these a task neither splits a file group nor joins it with another.
    "spark.sql.files.maxPartitionBytes": _HUGE,
    "spark.sql.files.openCostInBytes": _HUGE,
    # That reader holds thousands of rows at once, whatever their size.
    "spark.sql.parquet.enableVectorizedReader": "false",
    "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
    "spark.sql.parquet.datetimeRebaseModeInWrite": "CORRECTED",
}


class Spark:
    """`why` tells the user what it is needed for, should it be missing."""

    def __init__(self, request: Request, snapshot: Snapshot, why: str) -> None:
        self._request, self._snapshot = request, snapshot
        self._tasks: dict[str, list[int]] = {}  # by group
        self._is_planned = False
        self._missing = f"{why}; that takes Java, and Spark with Hudi's bundle: {_HOW}"
        stop_hiding_packages()  # pyspark takes an error in looking for NumPy as fatal
        try:
            from pyspark.sql import SparkSession
        except ModuleNotFoundError as error:
            raise Refusal(self._missing) from error

        self._directory = tempfile.TemporaryDirectory(prefix="rowfs-", ignore_cleanup_errors=True)
        settings: dict[str, Any] = _SETTINGS | {"spark.sql.warehouse.dir": self._directory.name}
        os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
        try:
            with _output_discarded():
                self._session: Any = SparkSession.builder.config(map=settings).getOrCreate()
        except RuntimeError as error:
            raise Refusal(self._missing) from error

    def plan(self) -> None:
        """Must come before `read`, and does its work once."""
        if self._is_planned:
            return
        uri, snapshot = self._request.uri, self._snapshot
        if s3 := self._request.s3:
            uri = f"s3a://{uri.partition('://')[2]}"
            # Set this late, the keys stay off the JVM's command line.
            for name, value in _hadoop_settings(s3).items():
                self._session._jsc.hadoopConfiguration().set(f"fs.s3a.{name}", value)
        self._session.conf.set("hoodie.schema.on.read.enable", snapshot.has_schema_history)

        try:
            self._load(uri, {"as.of.instant": snapshot.instant})
        except Exception as error:
            if "ClassNotFoundException" in str(error):
                raise Refusal(self._missing) from error
            # Hudi allows no travel past an unfinished write, not even to the newest instant.
            if "first incomplete commit" not in str(error):
                raise _refusal(error) from error
            self._load(uri, {})
            if not snapshot.is_current():
                raise _refusal(error) from error
        self._is_planned = True

    def _load(self, uri: str, options: dict[str, str]) -> None:
        frame = self._session.read.format("hudi").options(**options).load(uri)
        if self._snapshot.has_schema_history:
            # Hudi 1.2 gives a BLOB's members the numbers of its own columns, and confuses the two.
            frame = frame.drop(*(name for name in frame.columns if name.startswith("_hoodie_")))
        self._schema, self._rows = frame._jdf.schema(), frame._jdf.rdd()
        self._tasks.clear()
        root = self._session._jvm.org.apache.hadoop.fs.Path(uri).toUri().getPath().rstrip("/")
        for task in self._rows.partitions():
            (file,) = task.files()
            path = file.pathUri().getPath().removeprefix(f"{root}/")
            if not (parsed := parse_file(path)):
                raise Refusal(f"Spark reads {path}, which is in no file group")
            self._tasks.setdefault(parsed.group, []).append(task.index())

    def read(self, group: Group) -> pq.ParquetFile:
        """The group's rows, by way of a temporary file."""
        # Logs alone may turn out to hold nothing that is committed.
        if group.base and group.name not in self._tasks:
            raise Refusal(f"Spark does not find file group {group.name}")
        jvm = self._session._jvm
        wanted = jvm.PythonUtils.toSeq(self._tasks.get(group.name, [])).toSet()
        rows = jvm.org.apache.spark.rdd.PartitionPruningRDD.create(self._rows, wanted)
        frame = self._session._jsparkSession.createDataFrame(rows, self._schema)
        out = Path(self._directory.name, uuid.uuid4().hex)
        try:
            frame.coalesce(1).write().option("compression", "none").parquet(f"file:{out}")
        except Exception as error:
            raise _refusal(error) from error
        (path,) = out.glob("*.parquet")
        file = pq.ParquetFile(path)
        path.unlink()
        return file

    def close(self) -> None:
        self._session.stop()
        self._directory.cleanup()


@contextmanager
def _output_discarded() -> Iterator[None]:
    """For a JVM to inherit. Its errors reach us as exceptions, and the rest is noise."""
    saved = {number: os.dup(number) for number in (1, 2)}
    with open(os.devnull, "w") as nowhere:
        for number in saved:
            os.dup2(nowhere.fileno(), number)
    try:
        yield
    finally:
        for number, copy in saved.items():
            os.dup2(copy, number)
            os.close(copy)


def _refusal(error: Exception) -> Refusal:
    """Java's innermost cause, without the stack."""
    lines = [line for line in str(error).splitlines() if line and not line[0].isspace()]
    causes = [line for line in lines if line.startswith(("Caused by: ", ": "))] or lines
    return Refusal(f"Spark cannot read it: {causes[-1].removeprefix('Caused by').lstrip(': ')}")


def _hadoop_settings(s3: S3) -> dict[str, str]:
    provider = "Temporary" if s3.token else "Simple" if s3.key_id else "Anonymous"
    settings = {
        "aws.credentials.provider": f"org.apache.hadoop.fs.s3a.{provider}AWSCredentialsProvider",
        "access.key": s3.key_id,
        "secret.key": s3.secret,
        "session.token": s3.token,
        "endpoint": s3.endpoint or f"s3.{s3.region}.amazonaws.com",
        "endpoint.region": s3.region,
        "path.style.access": str(not s3.virtual_hosted).lower(),
    }
    return {name: value for name, value in settings.items() if value}
