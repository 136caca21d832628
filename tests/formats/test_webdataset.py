"""WebDataset shards through a mount, against the webdataset package."""

import os
import random
import tarfile

import pytest
from support.archives import write_tar
from support.harness import corpus_files, files_below
from webdataset import TarWriter
from webdataset.tariterators import group_by_keys, tar_file_expander

FROM = ("--from", "webdataset")


def files_by_loader(shards):
    """The files that a mount should show: ROW.EXTENSION for each part of each sample."""
    samples = []
    for shard in shards:
        with open(shard, "rb") as stream:
            samples += group_by_keys(tar_file_expander([{"url": str(shard), "stream": stream}]))
    return {
        f"{row}.{name}": data
        for row, sample in enumerate(samples)
        for name, data in sample.items()
        if not name.startswith("__")
    }


@pytest.mark.parametrize("suffix", ["tar", "tar.gz"])
def test_samples_equal_the_loaders(rowfs, tmp_path, suffix):
    rng = random.Random(suffix)
    shards = [tmp_path / f"shard-{i}.{suffix}" for i in range(2)]
    for shard in shards:
        with TarWriter(str(shard), encoder=False) as writer:
            for key in rng.sample(range(99), 30):
                names = rng.sample(["jpg", "seg.PNG", "png", "cls", "txt", "json", "left.npy"], 4)
                parts = {name: rng.randbytes(rng.choice([0, 9, 3000])) for name in names}
                writer.write({"__key__": f"v1.0/{key}"} | parts)
    assert files_below(rowfs.mount(*shards, *FROM)) == files_by_loader(shards)


@pytest.mark.parametrize(
    "shard", [path for path in corpus_files("tar") if "webdataset" in path.name], ids=str
)
def test_public_sample_equals_the_loaders(rowfs, shard):
    assert files_below(rowfs.mount(shard, *FROM)) == files_by_loader([shard])


def test_small_members_are_values_and_keep_their_exact_bytes(rowfs, tmp_path):
    large = b'"%s"' % (b"x" * 70_000)
    members = {
        "a.cls": b"07\n",
        "a.jpg": b"first",
        "a.json": b'{"w": 3}',
        "a.txt": b"a cat\n",
        "b.cls": b"dog",
        "b.jpg": b"second",
        "b.json": large,
        "b.txt": {"type": tarfile.LNKTYPE, "linkname": "a.txt"},
    }
    tar = write_tar(tmp_path / "t.tar", members)
    point = rowfs.mount(tar, *FROM)
    assert "too large to be values" in rowfs.last_mount.stderr
    assert rowfs.sql(point, "SELECT __key__, cls, txt FROM t") == [
        {"__key__": "a", "cls": 7, "txt": "a cat\n"},
        {"__key__": "b", "cls": "dog", "txt": "a cat\n"},
    ]
    assert rowfs.sql(point, "SELECT json ->> 'w' AS w FROM t WHERE cls = 7") == [{"w": 3}]
    size = "SELECT length(read_blob(json)) AS n FROM t WHERE cls = 'dog'"
    assert rowfs.sql(point, size) == [{"n": len(large)}]
    assert (point / "0.cls").read_bytes() == b"07\n"
    assert (point / "1.json").read_bytes() == large

    by_class = rowfs.mount(tar, *FROM, "--path", "jpg={cls}/{_rowid}.jpg")
    assert files_below(by_class) == {"7/0.jpg": b"first", "dog/1.jpg": b"second"}


def test_repeated_name_starts_another_sample(rowfs, tmp_path):
    tar = write_tar(tmp_path / "t.tar", {"a.jpg": b"1", "a.JPG": b"2", "a.cls": b"3"})
    assert files_below(rowfs.mount(tar, *FROM)) == {"0.jpg": b"1", "1.jpg": b"2", "1.cls": b"3"}


@pytest.mark.parametrize(
    ("names", "is_scattered"),
    [
        ("a.jpg b.cls c.jpg c.cls a.cls b.jpg", True),
        ("a.jpg a.cls b.jpg c.png d.jpg", False),
        ("a.txt b.txt", False),
    ],
)
def test_scattered_samples_are_mentioned(rowfs, tmp_path, names, is_scattered):
    tar = write_tar(tmp_path / "t.tar", dict.fromkeys(names.split(), b"1"))
    assert ("--sort=name" in rowfs.run("add", "c.rowfs", "t", tar, *FROM).stderr) == is_scattered


def test_members_of_no_sample_are_counted_and_take_no_row(rowfs, tmp_path):
    names = ["README", "x/._a.jpg", "x/a.jpg", "__meta__/info.json", "x/a.cls"]
    point = rowfs.mount(write_tar(tmp_path / "t.tar", dict.fromkeys(names, b"1")), *FROM)
    assert sorted(os.listdir(point)) == ["0.cls", "0.jpg"]
    assert "3 in a shard, starting with README" in rowfs.last_mount.stderr


def test_tar_of_endless_extensions_is_refused(rowfs, tmp_path):
    tar = write_tar(tmp_path / "t.tar", {f"frame.{i}.jpg": b"" for i in range(300)})
    assert "--from tar" in rowfs.fails("add", "c.rowfs", "t", tar, *FROM)


@pytest.mark.parametrize(
    "option", ["--path=jpg={cls}/{_rowid}.jpg", "--where=cls = 1", "--key=cls"]
)
def test_a_samples_column_of_a_plain_tar_suggests_the_format(rowfs, tmp_path, option):
    write_tar(tmp_path / "a.tar", {"0.jpg": b"picture", "0.cls": b"1"})
    add = ("add", "c.rowfs", "t", "a.tar")
    assert "add --from webdataset" in rowfs.run(*add, option, status=1).stderr
    assert "add --from" not in rowfs.run(*add, *FROM, "--path={none}", status=1).stderr
