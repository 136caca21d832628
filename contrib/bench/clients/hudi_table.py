"""Writes Hudi tables and reads their blobs with Spark, and scans them with hudi-rs; see
lake_client.py."""

import os
import sys
import tempfile
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import hudi
import lake_client
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

JARS = Path(sys.prefix).with_name("jars")  # beside the tools' Python
TASKS = 64  # each reads one range at a time
ROWS_A_QUERY = 1000  # a tenth of the data, which is what rowfs may cache in the shuffled pass

SETTINGS = {
    "spark.master": f"local[{TASKS}]",
    "spark.driver.extraClassPath": f"{JARS}/*",
    "spark.driver.extraJavaOptions": "-Djol.skipHotspotSAAttach=true -Djol.skipDynamicAttach=true",
    "spark.driver.memory": "4g",
    "spark.serializer": "org.apache.spark.serializer.KryoSerializer",
    "spark.sql.extensions": "org.apache.spark.sql.hudi.HoodieSparkSessionExtension",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.log.level": "ERROR",
    "spark.hadoop.fs.s3.impl": "org.apache.hadoop.fs.s3a.S3AFileSystem",
    "spark.hadoop.fs.s3a.path.style.access": "true",
    "spark.hadoop.fs.s3a.connection.maximum": "256",
    "spark.hadoop.fs.s3a.experimental.input.fadvise": "random",
}

WRITING = {
    "hoodie.table.name": "images",
    "hoodie.datasource.write.recordkey.field": "id",
    "hoodie.datasource.write.operation": "bulk_insert",
    "hoodie.embed.timeline.server": "false",
}

IMAGE = """named_struct('type', 'OUT_OF_LINE', 'data', CAST(NULL AS BINARY), 'reference',
    named_struct('external_path', path, 'offset', offset, 'length', length, 'managed', false))"""


@cache
def spark() -> Any:
    from pyspark.sql import SparkSession

    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    endpoint = {"spark.hadoop.fs.s3a.endpoint": os.environ["AWS_ENDPOINT_URL"]}
    return SparkSession.builder.config(map={**SETTINGS, **endpoint}).getOrCreate()


def write(directory: Path, home: str, parts: Iterable[pa.Table]) -> None:
    """Hudi does not store out-of-line values, so each part's go into a file beside the table."""
    for part in parts:
        name = f"images-{part['id'][0]}.bin"
        with (directory / name).open("wb") as pack:
            pack.writelines(part["image"].to_pylist())
        lengths = pc.binary_length(part["image"])
        places = {
            "path": pa.repeat(f"{home}/{name}", len(part)),
            "offset": pc.subtract(pc.cumulative_sum(lengths), lengths),
            "length": lengths,
        }
        with tempfile.NamedTemporaryFile() as rows:
            pq.write_table(pa.table({"id": part["id"], "name": part["name"], **places}), rows.name)
            frame = spark().read.parquet(rows.name).selectExpr("id", "name", f"{IMAGE} AS image")
            writer = frame.withMetadata("image", {"hudi_type": "BLOB"}).coalesce(1).write
            writer.format("hudi").options(**WRITING).mode("append").save(f"{directory}/table")


def scan(uri: str) -> int:
    return sum(batch.num_rows for batch in hudi.HudiTable(uri).read_stream())


@cache
def references(uri: str) -> Any:
    """The table's ids and BLOB structs, in memory."""
    table = spark().read.format("hudi").load(uri).select("id", "image")

    # Hudi 1.2.0's read_blob opens only file:/// paths, so Hadoop shows the bucket among those.
    bucket = urlsplit(uri).netloc
    hadoop = spark()._jsc.hadoopConfiguration()
    hadoop.set("fs.file.impl", "org.apache.hadoop.fs.viewfs.ViewFileSystemOverloadScheme")
    hadoop.set("fs.file.impl.disable.cache", "true")
    hadoop.set("fs.viewfs.enable.inner.cache", "false")
    hadoop.set(f"fs.viewfs.mounttable.default.link./{bucket}", f"s3://{bucket}/")
    path = table["image.reference.external_path"].substr(len("s3://"), 1024)
    image = table["image"].withField("reference.external_path", path)
    return table.select("id", image.alias("image", metadata={"hudi_type": "BLOB"})).cache()


def read_blobs(uri: str, rows: list[int]) -> Iterator[tuple[int, bytes]]:
    """Sorts each query's rows, so that Hudi can merge the ranges that touch."""
    table = references(uri)
    for start in range(0, len(rows), ROWS_A_QUERY):
        wanted = table.where(f"id IN ({','.join(map(str, rows[start : start + ROWS_A_QUERY]))})")
        tasks = wanted.repartitionByRange(TASKS, "id").sortWithinPartitions("id")
        for batch in tasks.selectExpr("id", "read_blob(image) AS image")._collect_as_arrow():
            for row, image in zip(batch["id"].to_pylist(), batch["image"], strict=True):
                yield row, image.as_buffer()


if __name__ == "__main__":
    # The JVM prints warnings on the standard output that it inherits.
    sys.stdout = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    if sys.argv[1:2] == ["read"]:
        # Starting Spark and loading the references are no more timed than rowfs's indexing is.
        list(read_blobs(sys.argv[2], [0]))
    lake_client.main(write, scan, {"spark-read-blob": read_blobs})
