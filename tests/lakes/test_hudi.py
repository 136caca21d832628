"""Hudi tables that Spark writes and maintains, seen through a mount."""

import shutil
import struct
from pathlib import Path

import pytest
from support.harness import fails_with_eio, files_below, wait_until
from support.hudi_tables import HudiTable, binary, hudi_session, inline, noise, out_of_line
from support.lakes import install_connector
from support.manual import PICTURES, Example, buckets, samples, shell
from support.servers import minio, minio_client, minio_env
from support.spark import ENV, JARS

pytestmark = [pytest.mark.once, pytest.mark.timeout(900)]

PACK = noise("pack", 50_000)
IMAGES = "id STRING, image BLOB"


@pytest.fixture(scope="module")
def spark(tmp_path_factory, minio_env):
    with hudi_session(tmp_path_factory.mktemp("spark"), minio_env) as session:
        yield session


@pytest.fixture(autouse=True)
def connector(rowfs):
    """It finds no Hudi bundle until `with_spark`, so a test fails if it needs Spark before that."""
    install_connector(rowfs, "hudi")
    rowfs.env |= ENV


def with_spark(rowfs):
    rowfs.env["SPARK_DIST_CLASSPATH"] = f"{JARS}/*"


def add(rowfs, table, *options, catalog="c.rowfs", status=0):
    uri = getattr(table, "uri", table)
    return rowfs.run("add", catalog, "t", uri, "--path", "{id}", *options, status=status).stderr


def refresh(rowfs):
    return rowfs.run("refresh", "c.rowfs").stderr


def shown(rowfs, catalog="c.rowfs"):
    return rowfs.visit(catalog, "--only", "t")


def by_id(rowfs, expression):
    rows = rowfs.sql("c.rowfs", f"SELECT id, {expression} AS value FROM t")
    return {row["id"]: row["value"] for row in rows}


def last_commit(rowfs):
    return max(rowfs.rows("log", "c.rowfs"), key=lambda commit: commit["commit"])


def follow(rowfs, table):
    """Refreshes, compares every blob with Hudi's, and returns what changed by key."""
    before, since = by_id(rowfs, "_rowid"), last_commit(rowfs)["commit"]
    refresh(rowfs)
    assert shown(rowfs) == table.images()
    after = by_id(rowfs, "_rowid")
    assert all(after[key] == before[key] for key in after.keys() & before.keys())
    keys = {number: key for key, number in (before | after).items()}
    changes = rowfs.rows("changes", "c.rowfs", "t", "--since", since)
    return {keys[row["_rowid"]]: row["change"] for row in changes}


def in_base_files(rowfs):
    """The keys of the rows whose blob is read where Hudi put it."""
    places = by_id(rowfs, "blob_uri(image)")
    return {key for key, uri in places.items() if uri and uri.endswith(".parquet")}


@pytest.mark.parametrize("kind", ["cow", "mor"])
@pytest.mark.parametrize("store", ["disk", "bucket"])
def test_a_mount_follows_a_table_through_its_life(rowfs, spark, tmp_path, request, store, kind):
    if store == "bucket":
        bucket = request.getfixturevalue("minio")
        root, pack = bucket.url, bucket.put("a pack", PACK)
        spelled = pack.replace("s3:", "s3a:")
    else:
        root, pack = tmp_path, tmp_path / "a pack"
        pack.write_bytes(PACK)
        spelled = f"file:{pack}"
    properties = {"type": kind, "hoodie.metadata.enable": str(store == "disk").lower()}
    table = HudiTable(spark, f"{root}/table", f"{IMAGES}, part STRING", True, **properties)
    table.insert(
        f"'inline', {inline(noise(1))}, 'a'",
        f"'empty', {inline(b'')}, 'a'",
        "'null', NULL, 'a'",
        f"'range', {out_of_line(spelled, 100, 3000)}, 'a'",
        f"'changing', {out_of_line(pack, 5000, 10)}, 'a'",
        f"'no bytes', {out_of_line(pack, 7, 0)}, 'a'",
        f"'whole', {out_of_line(pack)}, 'b'",
        f"'to the end', {out_of_line(pack, offset=49_000)}, 'b'",
        f"'from the start', {out_of_line(pack, length=50)}, 'b'",
        f"'doomed', {inline(noise(2))}, 'b'",
        f"'bystander', {inline(noise(3))}, 'b'",
    )
    first = table.instant()
    add(rowfs, table)
    at_first = shown(rowfs)
    assert at_first == table.images()
    assert (len(at_first), at_first["empty"], at_first["range"]) == (10, b"", PACK[100:3100])
    assert in_base_files(rowfs) == {"inline", "doomed", "bystander"}
    assert first in last_commit(rowfs)["sources"]

    table.insert(f"'new', {inline(noise(4))}, 'c'")
    assert follow(rowfs, table) == {"new": "inserted"}

    # Copy-on-write moves the neighbours' INLINE values to a new base file.
    table.sql("DELETE FROM {t} WHERE id = 'doomed'")
    moved = {"bystander": "updated"} if kind == "cow" else {}
    assert follow(rowfs, table) == {"doomed": "deleted"} | moved

    table.sql(f"UPDATE {{t}} SET image = {inline(noise(5))} WHERE id = 'changing'")
    if kind == "mor":
        with_spark(rowfs)
    moved = {"inline": "updated"} if kind == "cow" else {}
    assert follow(rowfs, table) == {"changing": "updated"} | moved
    stored = {"inline", "bystander", "new", "changing"}
    assert in_base_files(rowfs) == (stored if kind == "cow" else stored - {"changing"})
    rowfs.env.pop("SPARK_DIST_CLASSPATH", None)

    if kind == "mor":
        table.compact()
        assert follow(rowfs, table) == dict.fromkeys(stored - {"new"}, "updated")
        assert in_base_files(rowfs) == stored

    table.cluster()
    assert set(follow(rowfs, table).values()) == {"updated"}
    assert in_base_files(rowfs) == stored
    add(rowfs, table, "--as-of", first, catalog="first.rowfs")
    assert shown(rowfs, "first.rowfs") == at_first

    table.clean()
    assert follow(rowfs, table) == {}
    message = add(rowfs, table, "--as-of", first, catalog="gone.rowfs", status=1)
    assert f"instant {first} is gone" in message


def test_a_mount_refreshes_itself_when_a_base_file_is_cleaned_away(rowfs, spark, tmp_path):
    table = HudiTable(spark, tmp_path / "table", IMAGES)
    table.insert(f"'a', {inline(noise(1))}", f"'b', {inline(noise(2))}")
    add(rowfs, table)
    shutil.rmtree(rowfs.cache, ignore_errors=True)
    point = rowfs.mount("c.rowfs", "--only", "t")
    with open(point / "a", "rb") as old:
        table.sql(f"UPDATE {{t}} SET image = {inline(noise(3))} WHERE id = 'a'")
        table.clean()
        with fails_with_eio():
            old.read()
    wait_until(lambda: by_id(rowfs, "_hoodie_commit_time")["a"] == table.instant(), 60)
    assert files_below(point) == table.images()


def test_a_refresh_reads_only_the_file_groups_that_changed(rowfs, spark, tmp_path):
    table = HudiTable(spark, tmp_path / "table", f"{IMAGES}, part STRING", True)
    (tmp_path / "pack").write_bytes(PACK)
    table.insert(f"'a', {out_of_line(tmp_path / 'pack', 0, 9)}, 'old'")
    add(rowfs, table)
    table.insert(f"'b', {out_of_line(tmp_path / 'pack', 9, 9)}, 'new'")
    (base,) = Path(table.uri, "part=old").glob("*.parquet")
    base.write_bytes(bytes(base.stat().st_size))
    refresh(rowfs)
    assert shown(rowfs) == {"a": PACK[:9], "b": PACK[9:18]}


def test_columns_vectors_and_nested_blobs_come_along(rowfs, spark, tmp_path):
    columns = (
        "id INT, ts INT, clip STRUCT<seconds: INT, video: BLOB>, raw BINARY, day DATE,"
        " tags ARRAY<STRING>, f VECTOR(2), g VECTOR(2), d VECTOR(2, DOUBLE), i VECTOR(2, INT8)"
    )
    table = HudiTable(spark, tmp_path / "table", columns, type="mor", preCombineField="ts")
    table.insert(
        *(
            f"{n}, 0, named_struct('seconds', 7, 'video', {inline(noise(n))}),"
            f" {binary(noise(-n - 9))}, DATE '2020-02-29', array('x'),"
            f" array({n}F, .5F), NULL, array(1D, 2D), array(1Y, -2Y)"
            for n in range(3)
        )
    )
    query = (
        'SELECT id, "clip.seconds", day, tags, hex(f), g, d, hex(i), _hoodie_record_key,'
        ' hex(read_blob("clip.video")), hex(read_blob(raw)) FROM t ORDER BY id'
    )

    def floats(*numbers):
        return struct.pack("<2f", *numbers).hex().upper()

    def expected(n, x):
        blobs = (noise(seed).hex().upper() for seed in (n, -n - 9))
        vectors = floats(x, 0.5), None, "[1.0,2.0]", floats(1, -2)
        return [n, 7, "2020-02-29", '["x"]', *vectors, str(n), *blobs]

    def found():
        return [list(row.values()) for row in rowfs.sql("c.rowfs", query)]

    rowfs.run("add", "c.rowfs", "t", table.uri)
    assert found() == [expected(0, 0), expected(1, 1), expected(2, 2)]
    assert by_id(rowfs, "vector_distance(d, i, 'l2')")[0] == 4
    places = by_id(rowfs, 'blob_uri("clip.video") || blob_uri(raw)')
    assert all(place.count(".parquet") == 2 for place in places.values())

    with_spark(rowfs)
    since = last_commit(rowfs)["commit"]
    table.sql("UPDATE {t} SET f = array(9F, .5F), ts = 1 WHERE id = 1")
    refresh(rowfs)
    assert found() == [expected(0, 0), expected(1, 9), expected(2, 2)]
    assert len(rowfs.rows("changes", "c.rowfs", "t", "--since", since)) == 1


def test_two_blob_columns_need_no_spark(rowfs, spark, tmp_path):
    table = HudiTable(spark, tmp_path / "table", f"{IMAGES}, mask BLOB")
    table.insert(*(f"'{key}', {inline(noise(key))}, {inline(noise(key * 2))}" for key in "ab"))
    add(rowfs, table)
    table.sql("DELETE FROM {t} WHERE id = 'b'")
    table.cluster()
    assert follow(rowfs, table) == {"a": "updated", "b": "deleted"}
    assert by_id(rowfs, "lower(hex(read_blob(mask)))") == {"a": noise("aa").hex()}


def test_blobs_in_lists_are_placed_by_element(rowfs, spark, tmp_path):
    (tmp_path / "pack").write_bytes(PACK)
    frames = [inline(noise(1)), out_of_line(tmp_path / "pack", 1, 99), inline(noise(2))]
    elements = ", ".join(f"named_struct('image', {frame})" for frame in frames)
    rows = spark.sql(f"SELECT 'a' AS id, array({elements}) AS frames")
    rows.schema["frames"].dataType.elementType["image"].metadata = {"hudi_type": "BLOB"}
    writer = rows.to(rows.schema).write.format("hudi")
    writer.option("hoodie.table.name", "clips").save(str(tmp_path / "table"))
    rowfs.run("add", "c.rowfs", "t", tmp_path / "table")
    files = shown(rowfs)
    assert [files[name] for name in sorted(files)] == [noise(1), PACK[1:100], noise(2)]


def test_hudi_rs_merges_logs_without_blobs_as_spark_does(rowfs, spark, tmp_path):
    columns = "id STRING, ts INT, image BINARY"
    properties = {"preCombineField": "ts", "hoodie.spark.sql.insert.into.operation": "upsert"}
    table = HudiTable(spark, tmp_path / "table", columns, type="mor", **properties)
    table.insert(*(f"'{key}', 5, {binary(noise(key))}" for key in "abcde"))
    table.insert(f"'a', 4, {binary(noise('late'))}", f"'b', 6, {binary(noise('newer'))}")
    table.sql(
        "MERGE INTO {t} t USING (SELECT 'c' AS id, 7 AS ts) s ON t.id = s.id"
        " WHEN MATCHED THEN UPDATE SET t.ts = s.ts"
    )
    table.sql("DELETE FROM {t} WHERE id = 'd'")
    add(rowfs, table)
    rows = table.sql("SELECT id, ts, image FROM {t}")
    assert shown(rowfs) == {row.id: row.image for row in rows}
    assert (
        by_id(rowfs, "ts") == {row.id: row.ts for row in rows} == {"a": 5, "b": 6, "c": 7, "e": 5}
    )
    assert in_base_files(rowfs) == {"a", "e"}


def test_rows_stay_in_place_after_a_long_run_of_deleted_ones(rowfs, spark, tmp_path):
    table = HudiTable(spark, tmp_path / "table", "id INT, image BINARY", type="mor")
    image = "CAST(lpad(id, 100, '.') AS BINARY)"
    table.sql(f"INSERT INTO {{t}} SELECT CAST(id AS INT), {image} FROM range(10000, 60000)")
    table.sql("DELETE FROM {t} WHERE id BETWEEN 11000 AND 39999")
    assert "copied" not in add(rowfs, table)
    right = "ltrim(CAST(read_blob(image) AS TEXT), '.') = CAST(id AS TEXT)"
    query = f"SELECT count(*) AS count, sum({right}) AS placed FROM t"
    assert rowfs.sql("c.rowfs", query) == [{"count": 21000, "placed": 21000}]


def test_a_file_group_of_logs_alone_takes_spark(rowfs, spark, tmp_path):
    table = HudiTable(
        spark, tmp_path / "table", IMAGES, type="mor", **{"hoodie.index.type": "INMEMORY"}
    )
    table.insert(f"'a', {inline(noise(1))}", f"'b', {inline(b'')}")
    assert not list(Path(table.uri).glob("*.parquet"))

    blocked = tmp_path / "blocked"
    blocked.mkdir()
    (blocked / "pyspark.py").write_text("raise ModuleNotFoundError(name='pyspark')")
    rowfs.env["PYTHONPATH"] = str(blocked)
    assert "pip install 'pyspark==4.0.*'" in add(rowfs, table, status=1)
    del rowfs.env["PYTHONPATH"]
    assert "--packages org.apache.hudi:" in add(rowfs, table, status=1)

    with_spark(rowfs)
    assert "copied" in add(rowfs, table)
    assert shown(rowfs) == table.images() == {"a": noise(1), "b": b""}


def test_a_write_shows_only_once_it_is_committed(rowfs, spark, tmp_path):
    table = HudiTable(spark, tmp_path / "table", IMAGES, type="mor")
    table.insert(*(f"'{key}', {inline(noise(key))}" for key in "abc"))
    table.sql("DELETE FROM {t} WHERE id = 'a'")
    (commit,) = Path(table.uri, ".hoodie/timeline").glob(f"{table.instant()}_*.deltacommit")
    table.sql(f"UPDATE {{t}} SET image = {inline(noise('new'))} WHERE id = 'b'")

    # As if the first writer were slower than the second.
    commit.rename(tmp_path / "commit")
    with_spark(rowfs)
    add(rowfs, table)
    assert shown(rowfs) == {"a": noise("a"), "b": noise("new"), "c": noise("c")}
    (tmp_path / "commit").rename(commit)
    assert follow(rowfs, table) == {"a": "deleted"}


def test_version_6_keeps_the_logs_that_follow_a_planned_compaction(rowfs, spark, tmp_path):
    version = "hoodie.write.table.version"
    table = HudiTable(spark, tmp_path / "table", IMAGES, type="mor", **{version: "6"})
    table.insert(*(f"'{key}', {inline(noise(key))}" for key in "abc"))
    table.sql("DELETE FROM {t} WHERE id = 'a'")
    table.compact("schedule", f",{version}=6")
    table.sql("DELETE FROM {t} WHERE id = 'b'")
    images = table.images()
    with_spark(rowfs)
    assert "copied" not in add(rowfs, Path(table.uri).rename(tmp_path / "a 100% odd name"))
    assert shown(rowfs) == images == {"c": noise("c")}
    assert in_base_files(rowfs) == {"c"}


def test_dropped_partition_columns_come_from_spark(rowfs, spark, tmp_path):
    dropping = {"hoodie.datasource.write.drop.partition.columns": "true"}
    table = HudiTable(spark, tmp_path / "table", f"{IMAGES}, part STRING", True, **dropping)
    table.insert(f"'a', {inline(noise(1))}, 'x'", f"'b', {inline(noise(2))}, 'y'")
    with_spark(rowfs)
    add(rowfs, table)
    assert shown(rowfs) == table.images()
    assert by_id(rowfs, "part") == {"a": "x", "b": "y"}
    assert in_base_files(rowfs) == {"a", "b"}


def test_added_and_renamed_columns_keep_their_values(rowfs, spark, tmp_path):
    table = HudiTable(spark, tmp_path / "table", f"{IMAGES}, part INT", True, primaryKey="id,part")
    table.insert(f"'a', {inline(noise(1))}, 1")
    add(rowfs, table)
    table.sql("ALTER TABLE {t} ADD COLUMNS (score INT)")
    table.sql(f"INSERT INTO {{t}} (id, image, part, score) VALUES ('b', {inline(noise(2))}, 2, 9)")
    assert follow(rowfs, table) == {"b": "inserted"}
    assert by_id(rowfs, "score") == {"a": None, "b": 9}

    ids = by_id(rowfs, "_rowid")
    settings = ["schema.on.read.enable", "datasource.write.schema.allow.auto.evolution.column.drop"]
    for name in settings:
        spark.conf.set(f"hoodie.{name}", "true")
    try:
        table.sql("ALTER TABLE {t} RENAME COLUMN score TO grade")
    finally:
        for name in settings:
            spark.conf.unset(f"hoodie.{name}")
    with_spark(rowfs)
    refresh(rowfs)
    assert by_id(rowfs, "grade") == {"a": None, "b": 9}
    assert by_id(rowfs, "_rowid") == ids
    assert shown(rowfs) == {"a": noise(1), "b": noise(2)}


@pytest.mark.parametrize(
    "properties",
    [{}, {"primaryKey": None}, {"hoodie.populate.meta.fields": "false"}],
    ids=["repeated keys", "generated keys", "no meta columns"],
)
def test_rows_keep_their_ids_when_their_file_is_rewritten(rowfs, spark, tmp_path, properties):
    table = HudiTable(spark, tmp_path / "table", f"{IMAGES}, n INT", **properties)
    rowfs.run("add", "c.rowfs", "t", table.uri)
    table.insert(f"'a', {inline(noise(0))}, 0", f"'b', {inline(noise(1))}, 1")
    refresh(rowfs)
    query = "SELECT _rowid, n, hex(read_blob(image)) AS image FROM t ORDER BY n"
    before = rowfs.sql("c.rowfs", query)
    table.insert(f"'a', {inline(noise(2))}, 2")
    assert "--key" not in refresh(rowfs)
    after = rowfs.sql("c.rowfs", query)
    assert after[:2] == before
    assert [bytes.fromhex(row["image"]) for row in after] == [noise(n) for n in range(3)]


def test_an_instant_may_be_given_as_a_time(rowfs, spark, tmp_path):
    (tmp_path / "table").mkdir()
    (tmp_path / "table/pack").write_bytes(PACK)
    table = HudiTable(spark, tmp_path / "table", IMAGES)
    table.insert(f"'a', {out_of_line('pack', 1, 9)}")
    add(rowfs, table, "--as-of", "2999-01-31 09:30")
    assert table.instant() in last_commit(rowfs)["sources"]
    assert shown(rowfs) == {"a": PACK[1:10]}
    assert "has no commit as of 2001-01-01" in add(rowfs, table, "--as-of", "2001-01-01", status=1)
    assert "v2 is no instant" in add(rowfs, table, "--as-of", "v2", status=1)


def test_other_base_files_are_refused_by_name(rowfs, spark, tmp_path):
    table = HudiTable(
        spark, tmp_path / "table", "id STRING", **{"hoodie.table.base.file.format": "ORC"}
    )
    assert f"{table.uri}: its base files are ORC" in add(rowfs, table, status=1)


def test_the_manuals_examples(rowfs, spark, shell, tmp_path):
    spark.sql(str(Example("docs/hudi.md", "CREATE TABLE")))
    spark.sql(f"INSERT INTO photos VALUES ('a', 'cat', {inline(PICTURES[0])}, NULL)")
    (commit,) = spark.sql("CALL show_commits(table => 'photos')").collect()
    assert commit.commit_time in shell(Example("docs/hudi.md", "rowfs mount"))
    assert files_below(tmp_path / "mnt") == {"cat/a.jpg": PICTURES[0]}
    shell(Example("docs/hudi.md", "--as-of", {"20260131093000000": commit.commit_time}))
    assert rowfs.visit("c.rowfs", "--only", "photos") == {"0.jpg": PICTURES[0]}
