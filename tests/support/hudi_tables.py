"""Real Hudi tables, written and read by Spark."""

import random
import uuid
from contextlib import contextmanager

from support.spark import s3_settings, spark_session

SETTINGS = {
    "spark.serializer": "org.apache.spark.serializer.KryoSerializer",
    "spark.sql.extensions": "org.apache.spark.sql.hudi.HoodieSparkSessionExtension",
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.hudi.catalog.HoodieCatalog",
}

# The timeline server would listen on all addresses, and the tests run each service themselves.
DEFAULTS = {
    "hoodie.embed.timeline.server": "false",
    "hoodie.compact.inline": "false",
    "hoodie.clean.automatic": "false",
    "hoodie.metadata.index.column.stats.enable": "false",
}

REFERENCE = "STRUCT<external_path: STRING, offset: BIGINT, length: BIGINT, managed: BOOLEAN>"

# read_blob rejects half a range, and in Hudi 1.2.0 any file that is not local.
UNREADABLE = """image.type = 'OUT_OF_LINE' AND (image.reference.external_path LIKE 's3%'
    OR (image.reference.offset IS NULL) != (image.reference.length IS NULL))"""


def noise(seed, size=2000):
    return random.Random(seed).randbytes(size)


def binary(data):
    return f"X'{data.hex()}'"


def inline(data):
    reference = f"CAST(NULL AS {REFERENCE})"
    return f"named_struct('type', 'INLINE', 'data', {binary(data)}, 'reference', {reference})"


def out_of_line(path, offset="NULL", length="NULL"):
    reference = f"CAST(struct('{path}', {offset}, {length}, false) AS {REFERENCE})"
    data = "CAST(NULL AS BINARY)"
    return f"named_struct('type', 'OUT_OF_LINE', 'data', {data}, 'reference', {reference})"


class HudiTable:
    """`{t}` in a statement stands for the table. Its key is `id`, unless `properties` differ."""

    def __init__(self, spark, uri, columns, partitioned=False, **properties):
        self.spark, self.uri = spark, str(uri)
        self.name = f"t{uuid.uuid4().hex}"
        self._files = {}
        # The metadata table doubles the time of each write.
        usual = {"primaryKey": "id", "hoodie.metadata.enable": "false"}
        listed = (f"'{name}' = '{value}'" for name, value in (usual | properties).items() if value)
        self.sql(
            f"CREATE TABLE {{t}} ({columns}) USING hudi {'PARTITIONED BY (part)' * partitioned}"
            f" LOCATION '{uri}' TBLPROPERTIES ({', '.join(listed)})"
        )

    def sql(self, statement):
        return self.spark.sql(statement.replace("{t}", self.name)).collect()

    def insert(self, *rows):
        self.sql(f"INSERT INTO {{t}} VALUES {', '.join(f'({row})' for row in rows)}")

    def compact(self, step="scheduleandexecute", options=""):
        options = f"hoodie.compact.inline.max.delta.commits=1{options}"
        self.sql(f"CALL run_compaction(op => '{step}', table => '{{t}}', options => '{options}')")

    def cluster(self):
        self.sql("CALL run_clustering(table => '{t}')")

    def clean(self):
        (done,) = self.sql(
            "CALL run_clean(table => '{t}', file_versions_retained => 1,"
            " clean_policy => 'KEEP_LATEST_FILE_VERSIONS')"
        )
        assert done.total_files_deleted > 0

    def instant(self):
        return self.sql("CALL show_commits(table => '{t}', limit => 1)")[0].commit_time

    def images(self):
        """What read_blob gives for column `image`, by id, or else Spark for the range that Hudi
        names. Nulls are left out."""
        # Pushed down into a merge, conditions on a BLOB's members make Hudi lose rows.
        rows = self.spark.read.format("hudi").load(self.uri).localCheckpoint()
        rows = rows.where("image IS NOT NULL")
        readable = rows.where(f"NOT ({UNREADABLE})").selectExpr("id", "read_blob(image)")
        found = {key: bytes(data) for key, data in readable.collect()}
        for key, place in rows.where(UNREADABLE).select("id", "image.reference").collect():
            found[key] = self._content(place.external_path)[place.offset :][: place.length]
        return found

    def _content(self, path):
        if path not in self._files:
            self._files[path] = bytes(
                self.spark.read.format("binaryFile").load(path).first().content
            )
        return self._files[path]


@contextmanager
def hudi_session(directory, minio_env):
    with spark_session(directory, SETTINGS | s3_settings(minio_env)) as spark:
        # Not all of Hudi's procedures heed the session's settings.
        configuration = spark._jvm.org.apache.hudi.common.config.DFSPropertiesConfiguration
        for name, value in DEFAULTS.items():
            configuration.addToGlobalProps(name, value)
        yield spark
