"""Apache Spark on loopback. A process has one JVM, in which sessions follow each other."""

from contextlib import contextmanager

import pytest
from rowfs_bench.places import SPARK_JAVA, TOOLS

JARS = TOOLS / "jars"  # those of contrib/setup/jars.txt

# What any process needs that starts Spark. Short jobs never repay the optimising compiler.
ENV = {
    "JAVA_HOME": str(SPARK_JAVA),
    "SPARK_LOCAL_IP": "127.0.0.1",
    "SPARK_LOCAL_HOSTNAME": "127.0.0.1",
    "SPARK_SUBMIT_OPTS": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:ReservedCodeCacheSize=256m",
    "AWS_EC2_METADATA_DISABLED": "true",
}

SETTINGS = {
    "spark.master": "local[1]",
    "spark.driver.extraClassPath": f"{JARS}/*",
    "spark.driver.extraJavaOptions": "-Djol.skipHotspotSAAttach=true",
    "spark.driver.memory": "2g",
    "spark.default.parallelism": "1",
    "spark.sql.shuffle.partitions": "1",
    "spark.sql.session.timeZone": "UTC",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.log.level": "ERROR",
    "spark.hadoop.fs.s3a.endpoint": "http://127.0.0.1:9",
}


def s3_settings(minio_env):
    """Settings with which Hadoop reaches MinIO, for both s3:// and s3a://."""
    hadoop = {
        "fs.s3.impl": "org.apache.hadoop.fs.s3a.S3AFileSystem",
        "fs.s3a.endpoint": minio_env["AWS_ENDPOINT_URL"],
        "fs.s3a.endpoint.region": "us-east-1",
        "fs.s3a.path.style.access": "true",
        "fs.s3a.access.key": minio_env["AWS_ACCESS_KEY_ID"],
        "fs.s3a.secret.key": minio_env["AWS_SECRET_ACCESS_KEY"],
        "fs.s3a.aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
    }
    return {f"spark.hadoop.{name}": value for name, value in hadoop.items()}


@contextmanager
def spark_session(directory, settings):
    """A SparkSession that keeps its own files in `directory`. End it before starting another."""
    from pyspark import SparkConf, SparkContext
    from pyspark.sql import SparkSession

    if not JARS.is_dir():
        pytest.fail(f"there is no {JARS}: tests/run installs it")
    places = {
        "spark.local.dir": str(directory / "scratch"),
        "spark.sql.warehouse.dir": str(directory / "warehouse"),
    }
    with pytest.MonkeyPatch.context() as patch:
        for name, value in ENV.items():
            patch.setenv(name, value)
        # What the JVM starts with stays in force for all later sessions.
        SparkContext._ensure_initialized(conf=SparkConf(False).setAll(SETTINGS.items()))
        session = SparkSession.builder.config(map=SETTINGS | places | settings).getOrCreate()
    with session:
        yield session
