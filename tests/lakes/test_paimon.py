"""Paimon tables: each blob through a mount is compared with what Paimon itself returns."""

import random
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from itertools import count
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import paimon
from support.archives import PNG
from support.harness import fails_with_eio, files_below, wait_until
from support.lakes import install_connector
from support.servers import http_server, minio, minio_client, minio_env

pytestmark = pytest.mark.once

BLOB = pa.large_binary()
WITH_ROW_IDS = {
    "row-tracking.enabled": "true",
    "data-evolution.enabled": "true",
    "deletion-vectors.enabled": "true",
}
PICTURES = pa.schema({"id": pa.int32(), "shelf": pa.string(), "data": BLOB})
CATALOG = "c.rowfs"

seeds = count()


def payload(size=300):
    """Bytes unlike any others, and of no known type."""
    return b"\xfe\0" + random.Random(next(seeds)).randbytes(size - 2)


def pictures(ids):
    """Among them are null and empty blobs."""
    return [
        {"id": i, "shelf": "ab"[i % 2], "data": {1: None, 2: b""}.get(i % 5, payload())}
        for i in ids
    ]


@dataclass
class Warehouse:
    """Its tables are indexed under their own names in one catalog, which stays mounted."""

    uri: str
    options: dict
    owner: paimon.Owner
    rowfs: object
    mount: object = None

    def table(self, name):
        return f"{self.uri}/db.db/{name}"

    def create(self, name, schema, *commits, options=WITH_ROW_IDS, **settings):
        self.owner.create(name, schema, options=options, **settings)
        for rows in commits:
            self.owner.append(name, rows)

    def add(self, name, *options):
        done = self.rowfs.run("add", CATALOG, name, self.table(name), *options)
        self.mount = self.mount or self.rowfs.mount(CATALOG)
        return done

    def refusal(self, name, *options):
        return self.rowfs.fails("add", CATALOG, name, self.table(name), *options)

    def row_ids(self, name):
        """rowfs's, by the column `id`."""
        rows = self.rowfs.sql(CATALOG, f"SELECT id, _rowid FROM {name}")
        return {row["id"]: row["_rowid"] for row in rows}

    def last_commit(self):
        return max(row["commit"] for row in self.rowfs.rows("log", CATALOG))

    def refresh(self, name):
        """What happened, by rowfs's row id."""
        since = self.last_commit()
        self.rowfs.run("refresh", CATALOG, name)
        changes = self.rowfs.rows("changes", CATALOG, name, "--since", since)
        return {row["_rowid"]: row["change"] for row in changes}

    def check(self, name, columns=("data",), rows=None):
        """The mount shows just the blobs of `rows`, by default all that Paimon returns."""
        rows = self.owner.read(name) if rows is None else rows
        ids = self.row_ids(name)
        assert ids.keys() == {row["id"] for row in rows}
        expected = {}
        for row in rows:
            for column in columns:
                stem = ids[row["id"]] if column == columns[0] else f"{ids[row['id']]}.{column}"
                expected |= files_of(str(stem), row[column])
        assert any(expected.values())

        commit = self.mount / f".rowfs/at/{self.last_commit()}"
        wait_until(commit.exists)
        assert files_below(commit / name) == expected

    def files_read(self, name):
        return {
            row["uri"]
            for row in self.rowfs.sql(CATALOG, f"SELECT blob_uri(data) AS uri FROM {name}")
        } - {None}


def files_of(name, value):
    if not isinstance(value, list):
        return {} if value is None else {name: value}
    entries = (item if isinstance(item, tuple) else (i, item) for i, item in enumerate(value))
    return {f"{name}.{key}": blob for key, blob in entries if blob is not None}


@pytest.fixture(scope="module")
def owner():
    with paimon.start_owner() as owner:
        yield owner


@pytest.fixture(scope="module")
def jvm():
    with paimon.start_java() as gateway:
        yield gateway


@pytest.fixture
def warehouse(request, rowfs, owner, tmp_path):
    if getattr(request, "param", "disk") == "disk":
        uri, options = str(tmp_path / "ware house"), {}
    else:
        uri = f"{request.getfixturevalue('minio').url}/warehouse"
        options = paimon.s3_options(request.getfixturevalue("minio_env"))
    options["warehouse"] = uri
    owner.open(options)
    install_connector(rowfs, "paimon", paimon.PYTHON)
    return Warehouse(uri, options, owner, rowfs)


@pytest.fixture
def java(jvm, warehouse):
    return paimon.JavaCatalog(jvm, warehouse.options)


everywhere = pytest.mark.parametrize("warehouse", ["disk", "minio"], indirect=True)


def test_a_table_mounts_by_its_directory_and_is_only_read(rowfs, warehouse, owner):
    schema = pa.schema({"name": pa.string(), "picture": BLOB})
    warehouse.create("t", schema, [{"name": name, "picture": PNG + payload()} for name in "abc"])
    before = files_below(warehouse.uri)

    mount = rowfs.mount(warehouse.table("t"), "--path", "{name}{ext}")
    assert files_below(mount) == {f"{row['name']}.png": row["picture"] for row in owner.read("t")}
    assert files_below(warehouse.uri) == before


@everywhere
def test_managed_blobs_with_their_arrays_and_maps_are_read_in_place(rowfs, warehouse, owner):
    schema = PICTURES.append(pa.field("frames", pa.list_(BLOB)))
    schema = schema.append(pa.field("tracks", pa.map_(pa.string(), BLOB)))
    frames = [None, [], [payload(), None, b"", payload()]]
    tracks = [[("en", payload()), ("none", None), ("empty", b"")], None, [], [("de", payload())]]
    rows = pictures(range(24))
    for row in rows:
        row |= {"frames": frames[row["id"] % 3], "tracks": tracks[row["id"] % 4]}
    options = WITH_ROW_IDS | {"blob.target-file-size": "1 kb"}
    warehouse.create("t", schema, rows[:14], rows[14:], options=options, partition_keys=["shelf"])

    warehouse.add("t")
    warehouse.check("t", ["data", "frames", "tracks"])
    assert warehouse.row_ids("t") == {row["id"]: row["_ROW_ID"] for row in owner.read("t")}
    files = warehouse.files_read("t")
    assert len(files) > 4
    assert all(file.startswith(warehouse.table("t")) and file.endswith(".blob") for file in files)


def test_other_columns_and_vectors_come_along(rowfs, warehouse):
    schema = PICTURES.append(pa.field("score", pa.float64()))
    schema = schema.append(pa.field("embedding", pa.list_(pa.float32(), 2)))
    rows = [
        row | {"score": row["id"] / 2, "embedding": [1, row["id"]]} for row in pictures(range(4))
    ]
    warehouse.create("t", schema, rows, partition_keys=["shelf"])
    warehouse.add("t")

    query = "SELECT id, shelf, score FROM t ORDER BY vector_distance(embedding, '[1, 2.9]', 'l2')"
    assert rowfs.sql(CATALOG, f"{query} LIMIT 2") == [
        {"id": 3, "shelf": "b", "score": 1.5},
        {"id": 2, "shelf": "a", "score": 1.0},
    ]


@pytest.mark.parametrize("keys", [[], ["day", "_rowid"]])
def test_columns_of_any_type_and_name_come_along(rowfs, warehouse, keys):
    row = {
        "day": date(2024, 2, 29),
        "_rowid": 7,
        "a.b": "dotted",
        "at": datetime(2024, 2, 29, 12, 30),
        "price": Decimal("1.50"),
        "tags": ["x", "y"],
        "box": {"left": 1},
        "data": payload(),
    }
    schema = pa.Table.from_pylist([row]).schema
    warehouse.create(
        "t", schema, [row], [row], options={"bucket": "1"} if keys else {}, primary_keys=keys
    )
    warehouse.add("t")

    query = (
        "SELECT _rowid_2, \"a.b\", date(day) AS day, time(at) AS at, box ->> 'left' AS box FROM t"
    )
    expected = {
        "_rowid_2": 7,
        "a.b": "dotted",
        "day": "2024-02-29",
        "at": "12:30:00",
        "box": 1,
    }
    assert rowfs.sql(CATALOG, query) == [expected] * (1 if keys else 2)
    assert (warehouse.mount / "t/0").read_bytes() == row["data"]


def test_descriptor_columns_of_both_versions_refer_to_any_object(
    rowfs, warehouse, owner, http_server
):
    file = http_server.root / "a b"
    file.write_bytes(content := payload(1000))
    first_version = b"\1" + owner.descriptor(str(file), 7, 90)[9:]
    cells = [
        owner.descriptor(str(file), 100, 200),
        first_version,
        owner.descriptor(f"file:{file}", 900, -1),
        owner.descriptor(file.as_uri(), 5, 0),
        owner.descriptor(f"{http_server.url}/a%20b", 0, -1),
        None,
    ]
    rows = [{"id": i, "data": cell} for i, cell in enumerate(cells)]
    warehouse.create("t", PICTURES, rows, options=WITH_ROW_IDS | {"blob-descriptor-field": "data"})
    assert owner.read("t", {"blob-as-descriptor": "true"})[1]["data"] == first_version

    warehouse.add("t")
    warehouse.check("t")
    assert (warehouse.mount / "t/2").read_bytes() == content[900:]


@pytest.mark.parametrize("warehouse", ["minio"], indirect=True)
def test_a_remote_table_refers_to_local_files_only_if_allowed(warehouse, owner, minio, tmp_path):
    (tmp_path / "private").write_bytes(private := payload())
    remote = minio.put("clip", clip := payload()).replace("s3://", "s3a://")
    cells = [owner.descriptor(remote, 0, 300), owner.descriptor(str(tmp_path / "private"), 0, 300)]
    rows = [{"id": i, "data": cell} for i, cell in enumerate(cells)]
    warehouse.create("t", PICTURES, rows, options=WITH_ROW_IDS | {"blob-descriptor-field": "data"})

    assert "--allow" in warehouse.refusal("t")
    mount = warehouse.rowfs.mount(warehouse.table("t"), "--allow", tmp_path / "private")
    assert files_below(mount) == {"0": clip, "1": private}


def test_a_video_frame_gives_its_whole_video_and_its_number(rowfs, warehouse, owner, tmp_path):
    (tmp_path / "video").write_bytes(video := payload())
    rows = [
        {"id": i, "data": owner.video_frame(f"{tmp_path}/video", 0, 300, 7 + i)} for i in (0, 1)
    ]
    options = WITH_ROW_IDS | {"video-frame-field": "data"}
    warehouse.create("t", PICTURES, [*rows, {"id": 2}], options=options)
    warehouse.add("t")

    assert files_below(warehouse.mount / "t") == {"0": video, "1": video}
    frames = rowfs.sql(CATALOG, 'SELECT "data.frame" AS frame FROM t')
    assert [row["frame"] for row in frames] == [7, 8, None]


def create_views(warehouse, name, targets):
    rows = [
        {"id": i, "data": target and warehouse.owner.view(*target)}
        for i, target in enumerate(targets)
    ]
    warehouse.create(name, PICTURES, rows, options=WITH_ROW_IDS | {"blob-view-field": "data"})


@everywhere
def test_views_follow_their_upstream_rows(rowfs, warehouse, owner):
    warehouse.create("up", PICTURES, pictures(range(5)), pictures(range(5, 10)))
    warehouse.create("other", PICTURES, pictures(range(5)))
    targets = [("db.up", 2, row) for row in (8, 0, 1, 2, 8, 3)]
    create_views(warehouse, "t", [*targets, None, ("db.other", 2, 4)])
    warehouse.add("t")
    warehouse.check("t")

    owner.update("up", "data", {8: payload()})
    assert warehouse.refresh("t") == {0: "updated", 4: "updated"}
    warehouse.check("t")

    # Paimon itself can no longer read the table after this.
    rows = [row | {"data": None} if row["id"] == 5 else row for row in owner.read("t")]
    owner.delete("up", [3])
    assert "db.up no longer has" in rowfs.run("refresh", CATALOG).stderr
    warehouse.check("t", rows=rows)

    owner.delete("t", list(range(8)))
    assert warehouse.refresh("t") == dict.fromkeys(range(8), "deleted")


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        (("db.gone", 2, 0), "a view names db.gone, but"),
        (("db.up", 1, 0), "field 1 of db.up, which is no blob"),
        (("db.x/y", 2, 0), "'db.x/y', which is not DATABASE.TABLE"),
        (("db.t", 2, 0), "column data: a value is no blob descriptor"),
    ],
)
def test_a_view_that_leads_to_no_blob_is_refused_by_name(warehouse, target, cause):
    warehouse.create("up", PICTURES, pictures(range(2)))
    create_views(warehouse, "t", [target])
    assert cause in warehouse.refusal("t")


def test_an_earlier_snapshot_or_a_tag_can_be_indexed(rowfs, warehouse, owner):
    warehouse.create("t", PICTURES, pictures(range(3)), pictures(range(3, 6)))
    owner.tag("t", "release")
    owner.update("t", "data", {0: payload()})

    for version, option in [("1", "scan.snapshot-id"), ("release", "scan.tag-name")]:
        mount = rowfs.mount(warehouse.table("t"), "--as-of", version)
        rows = owner.read("t", {option: version})
        assert files_below(mount) == {
            str(r["id"]): r["data"] for r in rows if r["data"] is not None
        }
        assert version in rowfs.rows("log", mount)[-1]["sources"]
    assert "no tag or snapshot '9'" in warehouse.refusal("t", "--as-of", "9")


@everywhere
def test_refresh_follows_writes_and_maintenance(rowfs, warehouse, owner, java):
    warehouse.create("t", PICTURES, pictures(range(5)), pictures(range(5, 10)))
    warehouse.add("t")

    def follow():
        changes = warehouse.refresh("t")
        warehouse.check("t")
        return changes

    owner.append("t", pictures([10, 13]))
    assert follow() == {10: "inserted", 11: "inserted"}
    owner.update("t", "data", {0: None, 1: payload(), 5: payload()})
    owner.update("t", "shelf", {8: "z"})
    assert follow() == dict.fromkeys([0, 1, 5, 8], "updated")
    owner.delete("t", [3, 9])
    assert follow() == {3: "deleted", 9: "deleted"}

    ids, files = warehouse.row_ids("t"), warehouse.files_read("t")
    java.compact("t")
    assert set(follow().values()) == {"updated"}  # their _source
    assert warehouse.files_read("t") == files
    java.compact("t", blobs=True)
    java.expire_snapshots("t")
    assert set(follow().values()) == {"updated"}
    assert warehouse.row_ids("t") == ids
    assert warehouse.files_read("t").isdisjoint(files)

    java.materialize_deletion_vectors("t")
    follow()
    assert min(warehouse.row_ids("t").values()) > max(ids.values())


def test_renumbered_rows_get_new_ids_unless_there_is_a_key(rowfs, warehouse, owner, java):
    commits = pictures(range(4)), pictures(range(4, 8))
    warehouse.create("t", PICTURES, *commits, partition_keys=["shelf"])
    warehouse.add("t")
    rowfs.run("add", CATALOG, "keyed", warehouse.table("t"), "--key", "id")
    ids, keyed_ids = warehouse.row_ids("t"), warehouse.row_ids("keyed")

    java.reassign_row_ids("t")
    changes = warehouse.refresh("t")
    warehouse.check("t")
    assert changes == dict.fromkeys(ids.values(), "deleted") | dict.fromkeys(
        range(8, 16), "inserted"
    )
    assert warehouse.refresh("keyed") == {}
    assert warehouse.row_ids("keyed") == keyed_ids
    warehouse.check("keyed", rows=owner.read("t"))


@everywhere
def test_a_mount_recovers_by_itself_when_expiry_takes_its_files(rowfs, warehouse, owner, java):
    warehouse.create("t", PICTURES, pictures(range(5)), pictures(range(5, 10)))
    rowfs.run("add", CATALOG, "t", warehouse.table("t"), "--cache-dir", "indexing")
    mount = rowfs.mount(CATALOG)
    java.compact("t", blobs=True)
    java.expire_snapshots("t")

    with open(mount / "t/8", "rb", buffering=0) as old:
        inode = (mount / "t/8").stat().st_ino
        with fails_with_eio():
            old.read()
        wait_until(lambda: (mount / "t/8").stat().st_ino != inode)
    assert (mount / "t/8").read_bytes() == owner.read("t")[8]["data"]


def test_refresh_follows_new_columns_overwrites_and_rollbacks(rowfs, warehouse, owner):
    warehouse.create("t", PICTURES)
    warehouse.add("t")
    owner.append("t", pictures(range(4)))
    owner.add_column("t", "caption", "STRING")
    assert warehouse.refresh("t") == dict.fromkeys(range(4), "inserted")
    warehouse.check("t")

    owner.add_column("t", "mask", "BLOB")
    owner.append("t", [row | {"mask": payload()} for row in pictures([4])])
    warehouse.refresh("t")
    warehouse.check("t", ["data", "mask"])

    owner.append("t", [row | {"caption": "new"} for row in pictures([9])], overwrite=True)
    assert warehouse.refresh("t") == dict.fromkeys(range(5), "deleted") | {5: "inserted"}
    assert rowfs.sql(CATALOG, "SELECT caption FROM t") == [{"caption": "new"}]
    warehouse.check("t")

    owner.roll_back("t", 1)
    warehouse.refresh("t")
    warehouse.check("t")
    assert min(warehouse.row_ids("t").values()) > 5


def test_renamed_columns_keep_their_values_and_dropped_ones_do_not_return(rowfs, warehouse, owner):
    """pypaimon itself gets both wrong, so the rows that were written are the reference."""
    schema = pa.schema([*PICTURES, ("note", pa.string()), ("mask", BLOB)])
    rows = [row | {"note": "old", "mask": payload()} for row in pictures(range(4))]
    warehouse.create("t", schema, rows)
    owner.update("t", "shelf", {0: "z"})
    owner.delete("t", [rows.pop()["id"]])
    owner.rename_column("t", "shelf", "drawer")
    for column, kind in [("note", "STRING"), ("mask", "BLOB")]:
        owner.drop_column("t", column)
        owner.add_column("t", column, kind)

    warehouse.add("t")
    warehouse.check("t", rows=rows)
    found = rowfs.sql(CATALOG, "SELECT drawer, note, mask FROM t")
    assert found == [{"drawer": drawer, "note": None, "mask": None} for drawer in "zba"]


@everywhere
def test_rows_of_a_primary_key_table_are_known_by_their_key(rowfs, warehouse, java):
    def check():
        rows = [{"id": i, "data": data} for (_, i), data in java.read_keyed("t").items()]
        warehouse.check("t", rows=rows)

    java.create_keyed("t")
    java.write_keyed("t", {(row["shelf"], row["id"]): row["data"] for row in pictures(range(8))})
    warehouse.add("t")
    check()
    ids = warehouse.row_ids("t")

    java.write_keyed("t", {("a", 0): payload(), ("c", 8): payload()})
    java.write_keyed("t", {("b", 3): None}, "DELETE")
    assert warehouse.refresh("t") == {ids[0]: "updated", ids[3]: "deleted", 8: "inserted"}
    check()


@pytest.mark.parametrize("file_format", ["parquet", "orc", "avro"])
def test_plain_bytes_are_copied_and_a_table_without_ids_suggests_a_key(warehouse, file_format):
    schema = pa.schema({"id": pa.int32(), "data": pa.binary()})
    warehouse.create("t", schema, pictures(range(5)), options={"file.format": file_format})
    notes = warehouse.add("t").stderr
    assert "--key" in notes
    assert "copied" in notes
    warehouse.check("t")


def test_data_files_may_lie_elsewhere_in_the_same_kind_of_store(rowfs, warehouse, minio, tmp_path):
    options = WITH_ROW_IDS | {
        "data-file.external-paths": (tmp_path / "outside").as_uri(),
        "data-file.external-paths.strategy": "round-robin",
    }
    warehouse.create("t", PICTURES, pictures(range(5)), options=options)
    warehouse.add("t")
    warehouse.check("t")
    assert all(file.startswith(f"{tmp_path}/outside/") for file in warehouse.files_read("t"))

    for name, data in files_below(warehouse.table("t")).items():
        minio.put(f"t/{name}", data)
    assert "not the kind of store" in rowfs.fails("add", CATALOG, "remote", f"{minio.url}/t")


def test_a_damaged_descriptor_is_refused(warehouse, owner, tmp_path):
    (tmp_path / "object").write_bytes(payload())
    rows = [{"id": 0, "data": owner.descriptor(str(tmp_path / "object"), 0, 300)}]
    warehouse.create("t", PICTURES, rows, options=WITH_ROW_IDS | {"blob-descriptor-field": "data"})
    (file,) = Path(warehouse.table("t")).rglob("*.parquet")
    table = pq.read_table(file)

    for damaged in (b"", rows[0]["data"][:-1], b"\3" + rows[0]["data"][1:]):
        pq.write_table(table.set_column(2, "data", pa.array([damaged], BLOB)), file)
        assert "column data: a value is no blob descriptor" in warehouse.refusal("t")
