"""Tables that pylance and lancedb write, compared through rowfs with what they themselves read."""

import os
import random
import shutil
from datetime import timedelta
from pathlib import Path
from urllib.parse import quote

import lance
import lance.arrow
import lancedb
import pyarrow as pa
import pytest
from support.archives import JPEG
from support.class_labels import labelled
from support.harness import fails_with_eio, files_below
from support.lakes import install_connector
from support.parquet_oracle import column_types
from support.servers import minio, minio_client, minio_env
from support.tls_proxy import front

INSTALL = "pip install './contrib/python[lance]'"
SIZES = [20, 300, 5000, 0, None]  # inline, packed, dedicated, empty and null
BLOB = lance.blob_field("b", inline_size_threshold=100, dedicated_size_threshold=1000)
SCHEMA = pa.schema([("id", pa.int64()), ("name", pa.string()), BLOB])

pytestmark = pytest.mark.filterwarnings("ignore:optimize.cleanup_older_than=0")


def payload(number, size):
    return None if size is None else random.Random(number).randbytes(size)


def rows(ids, salt=0):
    values = [payload(i + salt, SIZES[i % len(SIZES)]) for i in ids]
    return pa.table([ids, [f"n{i}" for i in ids], lance.blob_array(values)], schema=SCHEMA)


def with_values(values, schema=SCHEMA):
    ids = range(len(values))
    return pa.table([ids, [f"n{i}" for i in ids], lance.blob_array(values)], schema=schema)


def clean_up(dataset):
    dataset.cleanup_old_versions(timedelta(0), delete_unverified=True)


class Place:
    """A directory or bucket, whose name needs escaping, and the catalog `c.rowfs` of a table."""

    def __init__(self, rowfs, root, options=None, bucket=None):
        self.rowfs, self.root, self.options, self.bucket = rowfs, root, options, bucket
        self.uri = f"{root}/t.lance"

    def url(self, name):
        return f"{'' if self.bucket else 'file://'}{quote(f'{self.root}/{name}', ':/')}"

    def put(self, name, data):
        """Stores a file, and returns its URL."""
        if self.bucket:
            self.bucket.put(f"{self.root}/{name}".split("/", 3)[3], data)
        else:
            Path(self.root, name).parent.mkdir(parents=True, exist_ok=True)
            Path(self.root, name).write_bytes(data)
        return self.url(name)

    def write(self, table, **options):
        options = {"data_storage_version": "2.2", "max_rows_per_file": 5} | options
        uri = self.url("t.lance")
        return lance.write_dataset(table, uri, storage_options=self.options, **options)

    def add(self, *options, status=0):
        return self.rowfs.run("add", "c.rowfs", "t", self.uri, *options, status=status).stderr

    def refresh(self):
        return self.rowfs.run("refresh", "c.rowfs").stderr

    def sql(self, query):
        return self.rowfs.sql("c.rowfs", query)

    def row_ids(self):
        return {row["id"]: row["_rowid"] for row in self.sql("SELECT id, _rowid FROM t")}

    def last_changes(self):
        log = self.rowfs.rows("log", "c.rowfs")
        changes = self.rowfs.rows("changes", "c.rowfs", "t", "--since", log[-2]["commit"])
        return {change["_rowid"]: change["change"] for change in changes}

    def mounted(self, *options):
        """The files of a direct mount, by the column `id`."""
        return files_below(self.rowfs.mount(self.uri, "--path", "{id}", *options))


@pytest.fixture
def disk(rowfs, tmp_path):
    install_connector(rowfs, "lance")
    return Place(rowfs, tmp_path / "a é%41")


@pytest.fixture
def bucket(rowfs, minio, minio_env):
    install_connector(rowfs, "lance")
    options = {
        "aws_endpoint": minio_env["AWS_ENDPOINT_URL"],
        "aws_access_key_id": minio_env["AWS_ACCESS_KEY_ID"],
        "aws_secret_access_key": minio_env["AWS_SECRET_ACCESS_KEY"],
        "aws_region": "us-east-1",
        "allow_http": "true",
    }
    return Place(rowfs, f"{minio.url}/a é%41", options, minio)


@pytest.fixture(params=["disk", pytest.param("bucket", marks=pytest.mark.once)])
def place(request):
    return request.getfixturevalue(request.param)


def lance_reads(dataset, column="b"):
    """Each blob that is not null, by the column `id`."""
    table = dataset.to_table(["id"], with_row_id=True)
    blobs = dataset.read_blobs(column, ids=table["_rowid"].to_pylist(), preserve_order=True)
    pairs = zip(table["id"].to_pylist(), blobs, strict=True)
    return {str(number): blob for number, (_, blob) in pairs if blob is not None}


def kinds(dataset):
    return {value["kind"] for value in dataset.to_table(["b"])["b"].to_pylist() if value}


@pytest.mark.parametrize("managed", [False, True])
def test_every_kind_of_blob_is_read_in_place(place, managed):
    in_base = place.put("base %20/x y%20é#.bin", b"0123456789")
    elsewhere = place.put("else where%41é.bin", b"elsewhere")
    values = [
        *(payload(1, size) for size in SIZES),
        in_base,
        lance.Blob.from_uri(in_base, position=3, size=5),
        elsewhere,
        lance.Blob.from_uri(elsewhere, position=4, size=2),
    ]
    dataset = place.write(
        with_values(values, SCHEMA.with_metadata({"lance.blob.managed": str(managed).lower()})),
        initial_bases=[lance.DatasetBasePath(place.url("base %20"), name="outside", id=1)],
        allow_external_blob_outside_bases=True,
    )
    assert kinds(dataset) == ({0, 3, 4} if managed else {0, 1, 2, 3})

    files = place.mounted()
    assert files == lance_reads(dataset)
    assert (files["3"], "4" in files, files["6"]) == (b"", False, b"34567")
    assert not list(place.rowfs.cache.rglob("*.pack"))


@pytest.mark.once
@pytest.mark.parametrize("is_root", [False, True])
@pytest.mark.parametrize("managed", [False, True])
def test_data_files_may_lie_in_another_base(disk, is_root, managed):
    base = lance.DatasetBasePath(disk.url("other"), name="other", is_dataset_root=is_root, id=1)
    table = rows(range(10)).replace_schema_metadata({"lance.blob.managed": str(managed).lower()})
    dataset = disk.write(table, initial_bases=[base], target_bases=["other"])
    assert not Path(disk.uri, "data").exists()
    assert disk.mounted() == lance_reads(dataset)


@pytest.mark.once
@pytest.mark.parametrize("managed", [False, True])
def test_a_shallow_clone_reads_its_origins_files(disk, managed):
    table = rows(range(10)).replace_schema_metadata({"lance.blob.managed": str(managed).lower()})
    clone = disk.write(table).shallow_clone(disk.url("clone.lance"), 1)
    disk.uri = f"{disk.root}/clone.lance"
    assert disk.mounted() == lance_reads(clone)
    clone.optimize.compact_files()
    assert (5 in kinds(clone)) == managed
    assert disk.mounted() == lance_reads(clone)


@pytest.mark.once
@pytest.mark.parametrize("version", ["2.0", "2.1"])
def test_a_blob_column_of_the_older_kind(place, version):
    field = pa.field("b", pa.large_binary(), metadata={"lance-encoding:blob": "true"})
    values = [payload(i, SIZES[i % len(SIZES)]) for i in range(10)]
    table = pa.table([range(10), values], schema=pa.schema([("id", pa.int64()), field]))
    dataset = place.write(table, data_storage_version=version)
    written = {str(i): value for i, value in enumerate(values) if value is not None}
    assert place.mounted() == lance_reads(dataset) == written


def test_blobs_in_structs_and_lists(disk):
    big, small = payload(1, 200_000), payload(2, 10)
    item = lance.blob_field("item")
    info = pa.StructArray.from_arrays(
        [lance.blob_array([big, None, small]), pa.array([1, 2, 3])],
        fields=[lance.blob_field("a.b"), pa.field("n", pa.int64())],
        mask=pa.array([False, False, True]),
    )
    frames = pa.ListArray.from_arrays(
        [0, 4, 4, 4],
        lance.blob_array([small, None, b"", big]),
        pa.list_(item),
        mask=pa.array([False, False, True]),
    )
    pages = pa.LargeListArray.from_arrays(
        [0, 0, 2, 2],
        pa.StructArray.from_arrays([lance.blob_array([big, small])], fields=[BLOB]),
    )
    first = lance.blob_array([b"x", None, None])
    dataset = disk.write(pa.table({"first": first, "info": info, "frames": frames, "pages": pages}))

    read = dataset.scanner(blob_handling="all_binary").to_table().to_pylist()
    assert files_below(disk.rowfs.mount(disk.uri)) == {
        "0": b"x",
        "0.info.a.b": read[0]["info"]["a.b"],
        **{f"0.frames.{i}": read[0]["frames"][i] for i in (0, 2, 3)},
        **{f"1.pages.b.{i}": read[1]["pages"][i]["b"] for i in (0, 1)},
    }


def test_plain_binary_is_copied_with_a_note(place):
    values = [JPEG + payload(1, 9000), JPEG, b"", None]
    place.write(pa.table({"id": range(4), "image": values}))
    assert "the column image holds plain binary values" in place.add()
    assert place.sql("SELECT blob_kind(image) k FROM t")[0] == {"k": "managed"}
    files = files_below(place.rowfs.mount("c.rowfs") / "t")
    assert files == {"0.jpg": values[0], "1.jpg": JPEG, "2": b""}


@pytest.mark.once
@pytest.mark.parametrize(("options", "sampled"), [([], True), (["--ext=.jpg"], False)])
def test_references_are_read_only_to_learn_an_extension(disk, bucket, front, options, sampled):
    disk.options = bucket.options
    url = bucket.put("photo", JPEG + bytes(100))
    disk.write(with_values([url]), allow_external_blob_outside_bases=True)
    disk.add(*options)
    assert any(request.sent > 1 for request in front.sent("GET")) == sampled
    assert os.listdir(disk.rowfs.mount("c.rowfs") / "t") == ["0.jpg"]


def test_other_columns_and_vectors_come_along(disk):
    vectors = [[1.0, 0.0], [0.5, 2.0]]
    halves = lance.arrow.bfloat16_array([value for vector in vectors for value in vector])
    table = pa.table(
        {
            "b": lance.blob_array([JPEG + b"1", JPEG + b"2"]),
            "label": pa.array(["cat", "dog"]).dictionary_encode(),
            "vector": pa.array(vectors, pa.list_(pa.float32(), 2)),
            "half": pa.FixedSizeListArray.from_arrays(halves, 2),
            "tags": [["a"], None],
            "box": [{"position": 1, "size": 2}, None],
            "note": pa.array(['{"a":1}', None], pa.json_()),
            "caption": ["one", ""],
        }
    )
    disk.write(table)
    disk.add("--blob=caption", "--path={label}/{_rowid}{ext}", "--path=caption={_rowid}.txt")
    assert files_below(disk.rowfs.mount("c.rowfs") / "t") == {
        "cat/0.jpg": JPEG + b"1",
        "dog/1.jpg": JPEG + b"2",
        "0.txt": b"one",
        "1.txt": b"",
    }
    distances = "vector_distance(vector, '[1, 0]', 'l2') v, vector_distance(half, vector, 'l2') h"
    assert disk.sql(f"SELECT tags, box, note, {distances} FROM t WHERE label = 'cat'") == [
        {"tags": '["a"]', "box": '{"position":1,"size":2}', "note": '{"a":1}', "v": 0, "h": 0}
    ]


def update(dataset):
    dataset.merge_insert("id").when_matched_update_all().execute(rows([1, 7], salt=100))


CHANGES = {
    "append": lambda dataset: dataset.insert(rows(range(15, 18))),
    "delete": lambda dataset: dataset.delete("id IN (0, 6)"),
    "update a blob": update,
    "update a name": lambda dataset: dataset.update({"name": "'new'"}, "id = 2"),
    "add a column": lambda dataset: dataset.add_columns({"twice": "id * 2"}),
    "compact": lambda dataset: dataset.optimize.compact_files(),
    "clean up": clean_up,
}


@pytest.mark.parametrize(
    ("place", "known_by"),
    [
        pytest.param("bucket", "stable ids", marks=pytest.mark.once),
        pytest.param("disk", "--key", marks=pytest.mark.once),
        pytest.param("disk", "nothing", marks=pytest.mark.once),
        ("disk", "primary key"),
    ],
    indirect=["place"],
)
def test_a_refresh_follows_each_kind_of_change(place, known_by):
    table = rows(range(15))
    if known_by == "primary key":
        marked = {"lance-schema:unenforced-primary-key": "true"}
        table = table.cast(SCHEMA.set(0, pa.field("id", pa.int64(), False, marked)))
    dataset = place.write(table, enable_stable_row_ids=known_by == "stable ids")
    said = place.add("--path={id}", *(["--key=id"] if known_by == "--key" else []))
    assert ("--key COLUMN keeps it" in said) == (known_by == "nothing")

    meaning = {row_id: number for number, row_id in place.row_ids().items()}
    for name, change in CHANGES.items():
        before = place.row_ids()
        change(dataset)
        place.refresh()
        point = place.rowfs.mount("c.rowfs")
        assert files_below(point / "t") == lance_reads(dataset), name
        place.rowfs.unmount(point)
        names = dataset.to_table(["id", "name"]).sort_by("id").to_pylist()
        assert place.sql("SELECT id, name FROM t ORDER BY id") == names, name

        now = place.row_ids()
        assert all(meaning.setdefault(row_id, n) == n for n, row_id in now.items()), name
        if known_by != "nothing" or name in ("append", "delete", "add a column"):
            assert all(before.get(n, row_id) == row_id for n, row_id in now.items()), name
        if name == "append":
            assert place.last_changes() == {now[n]: "inserted" for n in (15, 16, 17)}
        elif name == "delete":
            assert place.last_changes() == {before[n]: "deleted" for n in (0, 6)}
        elif name == "update a blob" and known_by != "nothing":
            assert place.last_changes() == {now[n]: "updated" for n in (1, 7)}
        elif name == "compact" and known_by != "nothing":
            assert set(place.last_changes().values()) == {"updated"}


def test_stable_row_ids_are_the_first_ids(disk):
    dataset = disk.write(rows(range(10)), enable_stable_row_ids=True)
    dataset.delete("id = 0")
    update(dataset)
    disk.add()
    theirs = dataset.to_table(["id"], with_row_id=True).to_pylist()
    assert disk.row_ids() == {row["id"]: row["_rowid"] for row in theirs}


@pytest.mark.parametrize("stable", [False, True])
def test_a_row_id_from_lance_means_that_row_or_none(disk, stable):
    def ids_of(dataset):
        return {row["_rowid"]: row["id"] for row in dataset.to_table(with_row_id=True).to_pylist()}

    def ours():
        return {row: number for number, row in disk.row_ids().items()}

    dataset = disk.write(rows(range(12)), enable_stable_row_ids=stable)
    dataset.delete("id IN (1, 6)")
    disk.add()
    assert ours() == ids_of(dataset)
    update(dataset)
    dataset.optimize.compact_files()
    disk.refresh()
    assert ours() == ids_of(dataset)

    shutil.rmtree(disk.uri)
    theirs = ids_of(disk.write(rows(range(100, 130)), enable_stable_row_ids=stable))
    disk.refresh()
    assert len(ours()) == 30
    assert all(theirs.get(row, number) == number for row, number in ours().items())


def test_a_table_that_is_made_anew_gives_no_old_id_to_another_row(disk):
    disk.write(rows(range(5)))
    disk.add()
    before = disk.row_ids()
    shutil.rmtree(disk.uri)
    disk.write(rows(range(10, 15)))
    disk.refresh()
    assert set(disk.row_ids()) == set(range(10, 15))
    assert not set(before.values()) & set(disk.row_ids().values())


def test_a_refresh_reads_only_the_fragments_that_changed(disk):
    """Plain binary values are copied, so no version of the files below is pinned."""
    dataset = disk.write(pa.table({"id": range(10), "b": [b"x"] * 10}))
    disk.add()
    assert "already up to date" in disk.refresh()
    for path in Path(disk.uri, "data").iterdir():  # spoilt, in a way that only reading can show
        status = path.stat()
        path.write_bytes(bytes(status.st_size))
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    dataset.insert(pa.table({"id": [10], "b": [b"y"]}))
    assert "1 row added (commit 2)" in disk.refresh()


def test_adding_a_table_again_replaces_its_earlier_version(disk):
    dataset = disk.write(rows(range(10)))
    disk.add()
    dataset.optimize.compact_files()
    disk.uri += "/"
    disk.add()
    assert disk.sql("SELECT count(*) n FROM t") == [{"n": 10}]


def test_an_empty_table_fills_and_empties(disk):
    dataset = disk.write(rows([]))
    disk.add("--path={id}")
    assert disk.sql("SELECT id, name, b FROM t") == []
    dataset.insert(rows([0, 1]))
    assert "2 rows added" in disk.refresh()
    dataset.delete("true")
    assert "2 removed" in disk.refresh()


def test_an_empty_table_does_not_keep_its_lists_from_being_vectors(disk):
    table = pa.table({"v": pa.array([[1, 2]], pa.list_(pa.float32()))})
    dataset = disk.write(table[:0])
    disk.add()
    dataset.insert(table)
    disk.refresh()
    assert column_types(disk.rowfs, "c.rowfs", "t")["v"] == "vector(2)"


def test_versions_and_tags(place):
    dataset = place.write(rows(range(5)))
    first = lance_reads(dataset)
    dataset.tags.create("first", 1)
    dataset.delete("id < 2")
    assert place.mounted("--as-of=1") == first
    assert "cannot be opened as of third" in place.add("--as-of=third", status=1)

    place.add("--as-of=first")
    assert "already up to date" in place.refresh()
    dataset.tags.update("first", 2)
    assert "2 removed" in place.refresh()
    dataset.delete("id = 2")
    assert "1 removed" in place.add()
    log = place.rowfs.rows("log", "c.rowfs")
    assert [commit["sources"] for commit in log] == ["t.lance@1", "t.lance@2", "t.lance@3"]


def test_a_tag_on_a_branch(disk):
    dataset = disk.write(rows(range(5)))
    branch = dataset.create_branch("trial")
    branch.insert(rows(range(5, 10)))
    dataset.tags.create("tried", ("trial", branch.version))
    assert disk.mounted("--as-of=tried") == lance_reads(branch)


def test_a_table_of_a_lancedb_database(place):
    root = place.url("db") if place.bucket else f"{place.root}/db"
    database = lancedb.connect(root, storage_options=place.options)
    database.create_table("other", rows([0]))
    table = database.create_table("videos", rows(range(10)))
    place.uri = f"{place.root}/db"
    assert "--table takes one of other, videos" in place.add(status=2)

    def lancedb_reads():
        found = table.search().select(["id"]).with_row_id(True).to_arrow()
        pairs = zip(found["id"].to_pylist(), table.fetch_blobs("b", found).to_pylist(), strict=True)
        return {str(number): blob for number, blob in pairs if blob is not None}

    assert place.mounted("--table=videos") == lancedb_reads()
    table.add(rows(range(10, 15)))
    table.delete("id = 1")
    table.optimize(cleanup_older_than=timedelta(0), delete_unverified=True)
    assert place.mounted("--table=videos") == lancedb_reads()


def count_starts(rowfs):
    """Returns a function that tells how often the connector has been started since."""
    program = Path(shutil.which("rowfs-lance", path=rowfs.env["PATH"]))
    starts = program.with_name("starts")
    starts.touch()
    program.write_text(program.read_text().replace("exec ", f"echo >>'{starts}'; exec ", 1))
    return lambda: starts.stat().st_size


def test_a_mount_refreshes_once_when_files_have_been_cleaned_away(place):
    dataset = place.write(rows(range(15)), enable_stable_row_ids=True)
    if place.bucket:
        point = place.rowfs.mount(place.uri, "--path={id}")
    else:  # a process that has indexed local files keeps some open, and would go on reading them
        place.add("--path={id}")
        point = place.rowfs.mount("c.rowfs") / "t"
    starts = count_starts(place.rowfs)
    with (point / "1").open("rb") as first, (point / "12").open("rb") as second:
        dataset.optimize.compact_files()
        clean_up(dataset)
        with fails_with_eio():
            first.read()
        assert (point / "1").read_bytes() == lance_reads(dataset)["1"]
        with fails_with_eio():
            first.read()
        with fails_with_eio():
            second.read()
    assert files_below(point) == lance_reads(dataset)
    assert starts() == 1


def test_a_mount_does_not_refresh_again_and_again_in_vain(disk):
    urls = [disk.put(name, b"outside") for name in "abc"]
    disk.write(with_values(urls), allow_external_blob_outside_bases=True)
    disk.add("--path={id}")
    point = disk.rowfs.mount("c.rowfs") / "t"
    starts = count_starts(disk.rowfs)
    for name in "ab":
        (disk.root / name).unlink()
    for name in "010":
        with fails_with_eio():
            (point / name).read_bytes()
    assert ((point / "2").read_bytes(), starts()) == (b"outside", 1)


def test_copied_rows_outlast_their_table(disk):
    dataset = disk.write(rows(range(10)))
    expected = {name: blob for name, blob in lance_reads(dataset).items() if int(name) < 7}
    before = files_below(disk.root)
    disk.add("--copy", "--where=id < 7", "--path={id}")
    assert files_below(disk.root) == before
    shutil.rmtree(disk.root)
    assert files_below(disk.rowfs.mount("c.rowfs") / "t") == expected
    assert "no rows were removed" in disk.rowfs.fails("refresh", "c.rowfs")


@pytest.mark.once
def test_a_remote_table_names_local_files_only_by_leave(bucket, tmp_path):
    local = tmp_path / "local"
    local.mkdir()
    (local / "file").write_bytes(b"local")
    bucket.write(with_values([(local / "file").as_uri()]), allow_external_blob_outside_bases=True)
    assert "may not name a local file" in bucket.add(status=1)
    assert bucket.mounted("--allow", local) == {"0": b"local"}

    bucket.root += "/second"
    bucket.uri = f"{bucket.root}/t.lance"
    base = lance.DatasetBasePath(local.as_uri(), name="local", id=1)
    bucket.write(pa.table({"id": [1]}), initial_bases=[base], target_bases=["local"])
    assert "may not name a local file" in bucket.add(status=1)


@pytest.mark.once
@pytest.mark.parametrize("account", ["s3://lake@", "r2://lake@"])
def test_the_connector_reaches_a_bucket_by_rowfs_settings(bucket, tmp_path, account):
    dataset = bucket.write(rows(range(5)))
    env = bucket.rowfs.env
    (tmp_path / "config").write_text(
        f"[profile lake]\nendpoint_url = {env.pop('AWS_ENDPOINT_URL')}\n"
        f"aws_access_key_id = {env.pop('AWS_ACCESS_KEY_ID')}\n"
        f"aws_secret_access_key = {env.pop('AWS_SECRET_ACCESS_KEY')}\n"
        "s3 =\n  addressing_style = path\n"
        "[default]\nendpoint_url = http://127.0.0.1:9\n"
    )
    env |= {"AWS_CONFIG_FILE": str(tmp_path / "config"), "R2_ENDPOINT": "http://127.0.0.1:9"}
    bucket.uri = bucket.uri.replace("s3://", account)
    assert bucket.mounted() == lance_reads(dataset)


def test_a_missing_connector_is_named_and_reading_needs_none(disk):
    dataset = disk.write(rows(range(5)))
    disk.add("--path={id}")
    disk.rowfs.env["PATH"] = "/usr/bin:/bin"
    assert INSTALL in disk.rowfs.fails("refresh", "c.rowfs")
    assert files_below(disk.rowfs.mount("c.rowfs") / "t") == lance_reads(dataset)


def test_a_connector_without_its_library_names_the_extra(disk):
    disk.write(rows([0]))
    program = install_connector(disk.rowfs, "lance")
    program.write_text(
        program.read_text().replace("import sys;", 'import sys; sys.modules["lance"] = None;')
    )
    assert INSTALL in disk.add(status=1)


def test_a_connector_of_another_version_is_refused(disk):
    disk.write(rows([0]))
    program = install_connector(disk.rowfs, "lance")
    newer = "import rowfs.lakes.wire as wire; wire.PROTOCOL += 1; from rowfs"
    program.write_text(program.read_text().replace("from rowfs", newer))
    assert "rowfs-lance does not suit rowfs" in disk.add(status=1)


def test_a_connector_that_dies_is_quoted(disk):
    disk.write(rows([0]))
    install_connector(disk.rowfs, "lance").write_text("#!/bin/sh\necho out of luck >&2\n")
    assert "ended without an answer, after saying: out of luck" in disk.add(status=1)
    assert not (disk.rowfs.directory / "c.rowfs").exists()


def test_damage_is_named_and_changes_nothing(disk):
    dataset = disk.write(rows(range(5)))
    disk.add()
    dataset.insert(rows([5]))
    Path(disk.uri, "data", dataset.get_fragments()[1].metadata.files[0].path).write_bytes(b"junk")
    assert "t.lance/#fragment-1: " in disk.rowfs.fails("refresh", "c.rowfs")
    assert len(disk.rowfs.rows("log", "c.rowfs")) == 1


def test_wrong_options_are_explained(disk):
    disk.write(rows([0]))
    assert "--blob: no column c; the table has id, name, b" in disk.add("--blob=c", status=1)
    assert "no hudi table can be found there" in disk.add("--from=hudi", status=1)
    assert "is no Lance, Paimon or Hudi table" in disk.add("--from=files", "--as-of=1", status=2)


@pytest.mark.parametrize("options", [[], ["--copy"], ["--copy", "--where=id < 9"]])
def test_copies_that_are_made_again_do_not_count_as_changes(disk, options):
    plain = pa.array([payload(i, 2000) for i in range(5)])
    dataset = disk.write(rows(range(5)).append_column("plain", plain))
    disk.add(*options)
    dataset.delete("id = 1")
    disk.refresh()
    assert disk.last_changes() == {1: "deleted"}
    disk.rowfs.run("gc", "c.rowfs", "--keep=0s")
    assert disk.rowfs.run("cat", "c.rowfs", "t/2.plain").stdout == plain[2].as_py()
    disk.rowfs.run("verify", "--deep", "c.rowfs")


def test_a_data_overlay_is_refused(disk, monkeypatch):
    disk.rowfs.env["LANCE_ENABLE_UNSTABLE_DATA_OVERLAY_FILES"] = "1"
    monkeypatch.setenv("LANCE_ENABLE_UNSTABLE_DATA_OVERLAY_FILES", "1")
    dataset = disk.write(rows(range(2)))
    with dataset.get_fragment(0).write_overlay(["id"]) as writer:
        writer.write_batch(pa.table({"_rowaddr": pa.array([1], pa.uint64()), "id": [7]}))
        overlay = lance.LanceOperation.DataOverlay([writer.finish()])
    lance.LanceDataset.commit(dataset, overlay, read_version=dataset.version)
    assert "fragment 0 has a data overlay" in disk.add(status=1)


def test_blob_columns_that_are_added_later(disk):
    dataset = disk.write(rows(range(5)))
    disk.add("--path={id}")
    dataset.add_columns(lance.blob_field("empty"))
    dataset.add_columns(pa.table({"later": lance.blob_array([payload(1, 100_000)] * 5)}))
    disk.refresh()
    assert disk.sql("SELECT count(empty) e, count(later) l FROM t") == [{"e": 0, "l": 5}]
    later = disk.rowfs.run("cat", "c.rowfs", ".rowfs/rows/t/2.later").stdout
    assert later == lance_reads(dataset, "later")["2"]


def test_a_column_of_the_older_kind_in_another_base(disk):
    field = pa.field("b", pa.large_binary(), metadata={"lance-encoding:blob": "true"})
    table = pa.table([[0], [b"value"]], schema=pa.schema([("id", pa.int64()), field]))
    base = lance.DatasetBasePath(disk.url("other"), name="other", id=1)
    disk.write(table, data_storage_version="2.1", initial_bases=[base], target_bases=["other"])
    assert disk.mounted() == {"0": b"value"}


@pytest.mark.once
def test_many_batches_of_many_fragments_keep_their_order(disk):
    count = 40_000
    values = [number.to_bytes(8, "little") for number in range(count)]
    disk.write(with_values(values), max_rows_per_file=17_000).delete("id % 1000 = 999")
    disk.add()
    found = disk.sql("SELECT id, name, hex(read_blob(b)) b FROM t ORDER BY _rowid")
    kept = [number for number in range(count) if number % 1000 != 999]
    assert found == [{"id": n, "name": f"n{n}", "b": values[n].hex().upper()} for n in kept]


@pytest.mark.once
def test_a_catalog_of_a_table_can_be_published(bucket, disk):
    for number, place in enumerate((bucket, disk)):
        dataset = place.write(rows(range(10)))
        catalog, uri = f"{number}.rowfs", f"{bucket.bucket.url}/{number}/c.rowfs"
        place.rowfs.run("add", catalog, "t", place.uri, "--path={id}")
        place.rowfs.run("publish", catalog, uri)
        assert files_below(place.rowfs.mount(uri) / "t") == lance_reads(dataset)


def test_class_names_in_the_schema_name_the_labels(disk):
    disk.write(labelled([1, 0, -1], ["cat", "dog"]))
    disk.add()
    assert disk.rowfs.column("label_name") == ["dog", "cat", None]
