"""The data files of a table with a log, given without their table."""

import uuid

import pytest
from support.archives import write_file, write_parquet
from support.clouds import aws, refusal
from support.harness import files_below
from support.hub_server import hub
from support.indexing import contents

ID = uuid.UUID(int=7)

# For each layout, its marker and one of its data files.
TABLES = {
    "Delta": ("_delta_log/00000000000000000000.json", "day=1/hour=2/part-a.parquet"),
    "Delta with random prefixes": ("_delta_log/00000000000000000009.json", "Xy/part-a.parquet"),
    "Iceberg": (f"metadata/00001-{ID}.metadata.json", "data/day=1/a.parquet"),
    "Hudi": (".hoodie/hoodie.properties", f"2026/01/{ID}-0_0-28-26_20260131093000000.parquet"),
    "Paimon": ("schema/schema-0", f"day=1/bucket-0/data-{ID}-0.parquet"),
    "Lance": ("_versions/1.manifest", f"data/{ID}.lance"),
}


@pytest.fixture(params=["disk", "bucket", "hub"])
def publish(request, rowfs, tmp_path):
    """publish() puts the directory `lake` into a store, and gives its URI there."""

    def run():
        files = files_below(tmp_path / "lake")
        if request.param == "hub":
            request.getfixturevalue("hub").commit(files)
            return "hf://datasets/owner/name"
        if request.param == "bucket":
            server = request.getfixturevalue("aws")
            rowfs.env |= server.issue("reader").environment
            for name, data in files.items():
                server.put(f"bucket/{name}", data)
            return "s3://bucket"
        return str(tmp_path / "lake")

    return run


def write_table(root, marker, data_file):
    write_file(root / marker)
    write_parquet(root / data_file, {"deleted": b"x"})


@pytest.mark.parametrize("layout", TABLES)
def test_data_files_are_refused_however_they_are_given(rowfs, tmp_path, publish, layout):
    marker, data_file = TABLES[layout]
    write_table(tmp_path / "lake/db/t", marker, data_file)
    directory, _, name = data_file.rpartition("/")
    suffix = name.rpartition(".")[2]
    root = publish()
    for source in [f"**/*.{suffix}", "db", f"db/t/{directory}", f"db/t/{data_file}"]:
        said = rowfs.fails("add", "c.rowfs", "t", f"{root}/{source}")
        assert f"the {layout.split()[0]} table {root}/db/t," in said, source


def test_one_table_among_many_directories_is_found(rowfs, tmp_path, publish):
    for name in "abcdeg":
        write_parquet(tmp_path / f"lake/{name}/0.parquet", {name: b"x"})
    write_table(tmp_path / "lake/f", TABLES["Delta"][0], f"part-00000-{ID}-c000.snappy.parquet")
    root = publish()
    assert f"Delta table {root}/f," in rowfs.fails("add", "c.rowfs", "t", f"{root}/*/*.parquet")
    rowfs.run("add", "c.rowfs", "t", f"{root}/[a-e]/*.parquet")
    assert list(contents(rowfs)) == list("abcde")


def test_refresh_refuses_a_directory_that_has_become_a_table(rowfs, tmp_path):
    write_parquet(tmp_path / "t/0.parquet", {"a": b"x"})
    rowfs.run("add", "chosen.rowfs", "t", "t")
    rowfs.run("add", "given.rowfs", "t", "t", "--from", "parquet")
    write_file(tmp_path / "t" / TABLES["Delta"][0])
    assert "deleted rows" in rowfs.fails("refresh", "chosen.rowfs")
    rowfs.run("refresh", "given.rowfs")


def test_partitions_cost_no_further_requests(rowfs, tmp_path, aws):
    rowfs.env |= aws.issue("reader").environment
    for day in range(20):
        write_parquet(aws.root / f"bucket/a/b/t/day={day}/part-{ID}.parquet", {str(day): b"x"})
    rowfs.run("add", "c.rowfs", "t", "s3://bucket/a/b/t/*/*.parquet")
    probes = [
        asked for asked in aws.log if "_delta_log" in asked.target or ".hoodie" in asked.target
    ]
    assert len(probes) <= 4


@pytest.mark.parametrize("is_table", [False, True])
def test_parent_that_may_not_be_listed_is_no_failure(rowfs, aws, is_table):
    def forbid(request, response):
        if "list-type" in request.query or response.status == 404:
            return refusal(403, "AccessDenied")
        return None

    rowfs.env |= aws.issue("reader").environment
    write_parquet(aws.root / "bucket/t/day=1/a.parquet", {"a": b"x"})
    if is_table:
        aws.put("bucket/t/_delta_log/_last_checkpoint", b"{}")
    aws.hook = forbid
    said = rowfs.run("add", "c.rowfs", "t", "s3://bucket/t/day=1/a.parquet", status=int(is_table))
    assert ("Delta table" in said.stderr) == is_table
