"""Rows that name files outside their data set."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.archives import write_file
from support.clouds import aws
from support.harness import files_below
from support.hub_server import hub
from support.servers import http_server

FILE = pa.struct({"bytes": pa.binary(), "path": pa.string()})


def write_paths(shard, *paths):
    table = pa.table({"image": pa.array([{"path": str(path)} for path in paths], FILE)})
    pq.write_table(table, write_file(shard))
    return shard


def values(rowfs, *arguments):
    return sorted(rowfs.visit(*arguments).values())


@pytest.mark.parametrize("source", ["set", "set/*.parquet", "set/0.parquet"])
@pytest.mark.parametrize(
    "path", ["../set2/key", "{}/set2/key", "file://{}/set2/key", "link", "up/key"]
)
def test_path_out_of_the_data_set_needs_allow(rowfs, tmp_path, source, path):
    private = write_file(tmp_path / "set2/key", b"private")
    write_paths(tmp_path / "set/0.parquet", path.format(tmp_path))
    (tmp_path / "set/link").symlink_to(private)
    (tmp_path / "set/up").symlink_to(private.parent)
    said = rowfs.fails("add", "c.rowfs", "t", source, "--from", "parquet", "--copy")
    assert f"leads to {private}, outside" in said
    rowfs.run("add", "c.rowfs", "t", source, "--from", "parquet", "--allow", "set2")
    assert rowfs.column("CAST(read_blob(image) AS TEXT)") == ["private"]


def test_data_set_is_the_directory_that_was_given(rowfs, tmp_path):
    write_file(tmp_path / "set/images/a.jpg", b"a")
    (tmp_path / "set/images/b.jpg").symlink_to("a.jpg")
    write_paths(tmp_path / "set/data/0.parquet", "../images/a.jpg", tmp_path / "set/images/b.jpg")
    (tmp_path / "alias").symlink_to("set")
    assert values(rowfs, "alias", "--from", "parquet") == [b"a", b"a"]
    assert "--allow" in rowfs.fails("add", "c.rowfs", "t", "set/data")


def test_links_of_the_hugging_face_cache_stay_inside(rowfs, tmp_path):
    repository = tmp_path / "hub/datasets--owner--name"
    write_paths(repository / "blobs/0", "../a.jpg", "../b.jpg")
    write_file(repository / "blobs/1", b"own")
    write_file(tmp_path / "hub/blobs/ab/abcd", b"shared")
    (repository / "blobs/2").symlink_to("../../blobs/ab/abcd")
    snapshot = repository / "snapshots" / ("f" * 40)
    (snapshot / "data").mkdir(parents=True)
    (snapshot / "data/0.parquet").symlink_to("../../../blobs/0")
    (snapshot / "a.jpg").symlink_to("../../blobs/1")
    (snapshot / "b.jpg").symlink_to("../../blobs/2")
    assert values(rowfs, snapshot / "data/0.parquet") == [b"own", b"shared"]

    write_paths(snapshot / "1.parquet", write_file(tmp_path / "token"))
    assert "--allow" in rowfs.fails("add", "c.rowfs", "t", snapshot / "1.parquet")


def test_local_file_may_not_make_rowfs_ask_a_server(rowfs, tmp_path, http_server):
    write_file(http_server.root / "a.jpg", b"a")
    shard = write_paths(tmp_path / "0.parquet", f"{http_server.url}/a.jpg")
    assert "--allow" in rowfs.fails("add", "c.rowfs", "t", shard)
    assert not http_server.log
    assert values(rowfs, shard, "--allow", http_server.url) == [b"a"]


def test_file_in_a_bucket_stays_below_its_prefix(rowfs, aws):
    rowfs.env |= aws.issue("reader").environment
    aws.put("bucket/set/b.bin", b"b")
    write_paths(aws.root / "bucket/set/in.parquet", "b.bin")
    write_paths(aws.root / "bucket/set/out.parquet", "../a.bin")
    assert values(rowfs, "s3://bucket/set/in.parquet") == [b"b"]
    assert "--allow" in rowfs.fails("add", "c.rowfs", "t", "s3://bucket/set/out.parquet")


def test_data_set_on_the_hub_is_the_repository(rowfs, tmp_path, hub):
    repository = "hf://datasets/owner/name"
    write_file(tmp_path / "set/a.jpg", b"a")
    write_paths(tmp_path / "set/data/in.parquet", "../a.jpg", f"{repository}@main/a.jpg")
    write_paths(tmp_path / "set/data/out.parquet", f"{repository}2/a.jpg")
    hub.commit(files_below(tmp_path / "set"))
    assert values(rowfs, f"{repository}/data/in.parquet") == [b"a", b"a"]
    assert "--allow" in rowfs.fails("add", "c.rowfs", "t", f"{repository}/data/out.parquet")


def test_manifest_names_the_outside_directories_that_it_reads(rowfs, tmp_path):
    def named(*options):
        (tmp_path / "c.rowfs").unlink(missing_ok=True)
        said = rowfs.run("add", "c.rowfs", "t", "set/list.csv", *options).stderr
        return [
            line.split("files in ")[1].split(",")[0]
            for line in said.splitlines()
            if "outside" in line
        ]

    paths = ["set/own", "keys/id", *(f"photos/train/{n}/a.jpg" for n in range(20))]
    for path in paths:
        write_file(tmp_path / path)
    (tmp_path / "set/link").symlink_to(write_file(tmp_path / "linked/a"))
    write_file(tmp_path / "set/list.csv", "\n../".join(["uri\nlink", *paths]).encode())
    assert named() == [str(tmp_path / name) for name in ["keys", "linked", "photos/train"]]
    assert named("--allow", "photos", "--allow", "linked") == [str(tmp_path / "keys")]
