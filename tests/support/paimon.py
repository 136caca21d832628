"""Real Paimon tables: pypaimon writes and reads them, and Paimon's Java library maintains them.

Paimon's procedures for Spark and Flink spread that library's tasks over a cluster; here the same
tasks run one after the other.
"""

import os
import pickle
import subprocess
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from rowfs_bench.places import SPARK_JAVA, TOOLS

from support import spark

PYTHON = TOOLS / "paimon/bin/python"


class Owner:
    """Has the methods of paimon_owner.Owner."""

    def __init__(self, process):
        self.process = process

    def call(self, method, *arguments, **keywords):
        pickle.dump((method, arguments, keywords), self.process.stdin)
        self.process.stdin.flush()
        failure, result = pickle.load(self.process.stdout)
        assert failure is None, failure
        return result

    def create(self, name, schema, **settings):
        self.call("create", name, schema.serialize().to_pybytes(), **settings)

    def __getattr__(self, method):
        return partial(self.call, method)


@contextmanager
def start_owner():
    env = {
        "PATH": os.environ["PATH"],
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_ENDPOINT_URL": "http://127.0.0.1:9",
    }
    # Without -P, the tests' modules would hide those of the same name.
    command = [PYTHON, "-P", Path(__file__).with_name("paimon_owner.py")]
    with subprocess.Popen(command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        yield Owner(child)


def s3_options(minio_env):
    """Catalog options with which both libraries reach MinIO."""
    hadoop = {k.removeprefix("spark."): v for k, v in spark.s3_settings(minio_env).items()}
    return hadoop | {
        "fs.s3.endpoint": minio_env["AWS_ENDPOINT_URL"],
        "fs.s3.region": "us-east-1",
        "fs.s3.accessKeyId": minio_env["AWS_ACCESS_KEY_ID"],
        "fs.s3.accessKeySecret": minio_env["AWS_SECRET_ACCESS_KEY"],
        "s3.path-style-access": "true",
    }


@contextmanager
def start_java():
    """A py4j gateway to a JVM with Paimon, and with Spark's Hadoop."""
    from py4j.java_gateway import GatewayParameters, JavaGateway, launch_gateway

    hadoop = Path(find_spec("pyspark").origin).with_name("jars")
    jars = [*(jar for jar in spark.JARS.glob("*.jar") if "hudi" not in jar.name), hadoop / "*"]
    options = [
        *spark.ENV["SPARK_SUBMIT_OPTS"].split(),
        "-Daws.disableEc2Metadata=true",
    ]
    port, token, process = launch_gateway(
        jarpath=str(next(hadoop.glob("py4j-*"))),
        classpath=os.pathsep.join(map(str, jars)),
        javaopts=options,
        java_path=str(SPARK_JAVA / "bin/java"),
        die_on_exit=True,
        enable_auth=True,
        return_proc=True,
    )
    parameters = GatewayParameters(port=port, auth_token=token, auto_convert=True)
    gateway = JavaGateway(gateway_parameters=parameters)
    try:
        yield gateway
    finally:
        gateway.close()
        process.kill()
        process.wait()


class JavaCatalog:
    """The database `db` of a warehouse."""

    def __init__(self, gateway, options):
        self.gateway = gateway
        self.paimon = paimon = gateway.jvm.org.apache.paimon
        self.evolution = paimon.append.dataevolution
        context = paimon.catalog.CatalogContext.create(
            paimon.options.Options.fromMap(options | {"cache-enabled": "false"})
        )
        self.catalog = paimon.catalog.CatalogFactory.createCatalog(context)

    def compact(self, name, blobs=False):
        """As sys.compact, with or without blob-compaction.enabled."""
        table = self._table(name).copy({"compaction.min.file-num": "2"})
        snapshot = table.latestSnapshot().get()
        planner = self.evolution.DataEvolutionCompactCoordinator(table, blobs, False, snapshot)
        self._rewrite(table, planner)

    def materialize_deletion_vectors(self, name):
        table = self._table(name)
        coordinator = self.evolution.DataEvolutionDeletionVectorMaterializeCoordinator
        self._rewrite(table, coordinator(table, None, table.latestSnapshot().get()))

    def reassign_row_ids(self, name):
        self.evolution.DataEvolutionRowIdReassigner(self._table(name)).reassign()

    def expire_snapshots(self, name):
        """Keeps only the newest."""
        config = self.paimon.options.ExpireConfig.builder().snapshotRetainMax(1)
        config = config.snapshotRetainMin(1).snapshotMaxDeletes(100).build()
        assert self._table(name).newExpireSnapshots().config(config).expire() > 0

    def create_keyed(self, name):
        """A table with the primary key (shelf, id), and the blob `data`. pypaimon makes none."""
        types = self.paimon.types.DataTypes
        schema = self.paimon.schema.Schema.newBuilder()
        schema.column("shelf", types.STRING()).column("id", types.INT())
        schema.column("data", types.BLOB()).primaryKey(["shelf", "id"])
        schema.options({"bucket": "2", "blob-field": "data"})
        self.catalog.createTable(self._identifier(name), schema.build(), False)

    def write_keyed(self, name, rows, kind="INSERT"):
        """`rows` maps (shelf, id) to the blob."""
        data = self.paimon.data
        builder = self.paimon.table.sink.BatchWriteBuilderImpl(self._table(name))
        writer = builder.newWrite()
        for (shelf, number), blob in rows.items():
            row = data.GenericRow(self.paimon.types.RowKind.valueOf(kind), 3)
            row.setField(0, data.BinaryString.fromString(shelf))
            row.setField(1, number)
            row.setField(2, None if blob is None else data.BlobData(blob))
            writer.write(row)
        builder.newCommit().commit(writer.prepareCommit())
        writer.close()

    def read_keyed(self, name):
        builder = self.paimon.table.source.ReadBuilderImpl(self._table(name))
        found = {}
        for split in builder.newScan().plan().splits():
            rows = self.paimon.reader.RecordReaderIterator(builder.newRead().createReader(split))
            while rows.hasNext():
                row = rows.next()
                blob = None if row.isNullAt(2) else bytes(row.getBlob(2).toData())
                found[row.getString(0).toString(), row.getInt(1)] = blob
        return found

    def _identifier(self, name):
        return self.paimon.catalog.Identifier.create("db", name)

    def _table(self, name):
        return self.catalog.getTable(self._identifier(name))

    def _rewrite(self, table, planner):
        messages = self.gateway.jvm.java.util.ArrayList()
        for task in planner.plan():
            messages.add(task.doCompact(table, "tests"))
        assert messages, "there was nothing to rewrite"
        preparation = self.evolution.DataEvolutionCompactionCommitPreparation
        messages.addAll(preparation(table, planner.snapshot()).prepare(messages))
        table.newCommit("tests").commit(messages)
