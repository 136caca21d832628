"""Which format a source is read as, and which columns its paths give."""

import pytest
from support.archives import write_file, write_parquet, write_tar, write_zip
from support.indexing import by_path, contents, members
from support.servers import http_server

A, B = members("a"), members("b")


@pytest.fixture
def data(tmp_path):
    return tmp_path / "data"


def add(rowfs, *arguments):
    return rowfs.run("add", "c.rowfs", "t", *arguments)


@pytest.mark.parametrize(
    ("write", "suffix"), [(write_tar, "TAR"), (write_zip, "Zip"), (write_parquet, "PARQUET")]
)
@pytest.mark.parametrize("has_suffix", [True, False])
def test_format_comes_from_the_suffix_or_the_first_bytes(rowfs, data, write, suffix, has_suffix):
    add(rowfs, write(data / (f"x.{suffix}" if has_suffix else "x"), A))
    assert contents(rowfs) == A


@pytest.mark.parametrize("content", [b"", b"no format at all"])
def test_one_object_of_no_known_format_is_a_table_of_one_file(rowfs, data, content):
    add(rowfs, write_file(data / "film.xyz", content))
    assert contents(rowfs) == {"film.xyz": content}


def test_unknown_format_lists_those_that_exist(rowfs, data):
    message = rowfs.fails("add", "c.rowfs", "t", data, "--from", "parket", status=2)
    assert all(name in message for name in ["parket", "parquet", "webdataset", "manifest"])


@pytest.mark.parametrize("text", ["uri,path\nv,p\n", "uri\tpath\nv\tp\n", '{"uri":"v","path":"p"}'])
def test_from_manifest_tells_the_three_kinds_apart(rowfs, data, text):
    write_file(data / "v", b"value")
    add(rowfs, write_file(data / "list.txt", text.encode()), "--from", "manifest")
    assert contents(rowfs) == {"p": b"value"}


@pytest.mark.parametrize("pattern", ["", "*"])
def test_shards_are_read_without_what_lies_beside_them(rowfs, data, pattern):
    write_tar(data / "0.tar", A)
    write_tar(data / "1.tar", B)
    litter = ["README.md", "LICENSE", "_SUCCESS", ".gitattributes", "0.idx", "._0.tar", "info.json"]
    for name in [*litter, "_temporary/2.tar", ".cache/3.tar"]:
        write_file(data / name)
    assert "leaving out 1 other file;" in add(rowfs, data / pattern).stderr
    assert contents(rowfs) == A | B


def test_parquet_shards_may_be_named_as_in_the_pandas_manual(rowfs, data):
    write_parquet(data / "a.parquet.gzip", A)
    write_parquet(data / "b.parquet.gzip", B)
    add(rowfs, data)
    assert contents(rowfs) == A | B


def test_shards_without_an_extension_are_known_by_their_bytes(rowfs, data):
    write_parquet(data / "000000_0", A)
    write_parquet(data / "000001_0", B)
    write_file(data / "_SUCCESS")
    add(rowfs, data)
    assert contents(rowfs) == A | B


@pytest.mark.parametrize(
    "names",
    [
        ["cat.jpg", "labels.csv"],
        ["cat.jpg", "old.zip"],
        ["_DSC0001.jpg", "old.zip"],
        ["a.tar", "b.zip"],
        ["prices.csv", "sales.csv"],
        ["a.npz", "b.npz"],
        ["README.md"],
        [*(f"{i}.json" for i in range(20)), "old.zip"],
    ],
)
def test_any_other_directory_is_files(rowfs, data, names):
    files = {name: write_zip(data / name, A).read_bytes() for name in names}
    add(rowfs, data)
    assert contents(rowfs) == files


def test_directory_of_manifests_is_read_as_manifests(rowfs, tmp_path, data):
    write_file(tmp_path / "v", b"value")
    for name in "pq":
        write_file(data / f"{name}.csv", f"path,uri\n{name},../v\n".encode())
    add(rowfs, data)
    assert contents(rowfs) == {"p": b"value", "q": b"value"}


def test_from_picks_its_shards_out_of_a_mixed_directory(rowfs, data):
    write_tar(data / "0.tar", A)
    write_parquet(data / "0.parquet", B)
    add(rowfs, data, "--from", "tar")
    assert contents(rowfs) == A


def test_from_webdataset_picks_the_tars(rowfs, data):
    write_tar(data / "0.tar", {"k.jpg": b"picture"})
    write_parquet(data / "0.parquet", B)
    add(rowfs, data, "--from", "webdataset")
    assert rowfs.sql("c.rowfs", "SELECT blob_size(jpg) AS size FROM t") == [{"size": 7}]


def test_from_files_takes_a_shard_whole(rowfs, data):
    shard = write_tar(data / "0.tar", A)
    add(rowfs, data, "--from", "files")
    assert contents(rowfs) == {"0.tar": shard.read_bytes()}


def test_lake_table_is_not_mistaken_for_its_files(rowfs, data):
    write_parquet(data / "part-0.parquet", A)
    write_file(data / "_delta_log" / "0.json")
    assert "deleted rows" in rowfs.fails("add", "c.rowfs", "t", data)
    add(rowfs, data, "--from", "parquet")
    assert contents(rowfs) == A


def test_split_comes_from_the_path_of_a_shard(rowfs, tmp_path):
    splits = {
        "data/train-00000-of-00002.parquet": "train",
        "data/extra_2-00000-of-00001.parquet": "extra_2",
        "imagenet-val-03.parquet": "validation",
        "test/0.parquet": "test",
        "contest.parquet": None,
    }
    for name in splits:
        write_parquet(tmp_path / "set" / name, {name: b"x"})
    add(rowfs, "set")
    assert by_path(rowfs, "split") == splits


def test_only_directories_name_the_split_of_loose_files(rowfs, data):
    splits = {"train/a.jpg": "train", "test/train/b.jpg": "test", "other/train.jpg": None}
    for name in splits:
        write_file(data / name)
    add(rowfs, data)
    assert by_path(rowfs, "split") == splits


def test_condition_may_name_a_column_that_the_first_path_lacks(rowfs, data):
    for name in ["README.md", "test/k=1/a.jpg", "train/k=1/b.jpg", "train/k=2/c.jpg"]:
        write_file(data / name)
    add(rowfs, data, "--where", "split = 'train' AND k = 1")
    assert list(contents(rowfs)) == ["train/k=1/b.jpg"]


@pytest.mark.parametrize(("directory", "split"), [("val", "validation"), ("dev", None)])
def test_directory_of_a_source_names_a_split_only_beyond_doubt(rowfs, data, directory, split):
    add(rowfs, write_tar(data / directory / "0.tar", A))
    assert rowfs.sql("c.rowfs", "SELECT * FROM t")[0].get("split") == split


@pytest.mark.parametrize("remote", [False, True])
def test_hive_partitions_become_columns(rowfs, http_server, remote):
    partitions = {
        "year=2024/zip=01067/city=A%2FB%20C": (2024, "01067", "A/B C"),
        "year=-5/zip=10115/city=100%": (-5, "10115", "100%"),
        "year=__HIVE_DEFAULT_PARTITION__/zip=1/city=": (None, "1", ""),
    }
    for directory in partitions:
        write_parquet(http_server.root / directory / "0.parquet", {directory: b"x"})
    spelled = [name.replace("%", "%25") for name in partitions]
    urls = [f"{http_server.url}/{name}/0.parquet" for name in spelled]
    add(rowfs, *(urls if remote else [http_server.root]))
    rows = rowfs.sql("c.rowfs", "SELECT path, year, zip, city FROM t")
    assert {row.pop("path"): tuple(row.values()) for row in rows} == partitions


def test_column_in_the_file_wins_over_the_path(rowfs, data):
    write_parquet(data / "year=1" / "train.parquet", {"p": b"x"}, Year=[2], split=["own"])
    add(rowfs, data)
    assert by_path(rowfs, "year || split") == {"p": "2own"}
