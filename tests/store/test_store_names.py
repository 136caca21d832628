"""Which objects a source stands for: directories, globs and braces, alike in every store."""

import os

import pytest
from support.archives import write_files
from support.hub_server import hub
from support.servers import minio, minio_client, minio_env
from support.stores import DATA, add, exported, first_row, paths

NAMES = [
    ".hidden.bin",
    "a-08.bin",
    "a-09.bin",
    "a-10.bin",
    "a1.bin",
    "a[1].bin",
    "b/c/deep.bin",
    "b/near.bin",
    "b/near.txt",
    "b2/other.bin",
    "c*.txt",
    "c1.txt",
    "d*/e.txt",
]


@pytest.fixture(params=["local", "s3", "hf"])
def root(request, tmp_path):
    files = {f"data/{name}": name.encode() for name in NAMES}
    if request.param == "local":
        write_files(tmp_path / "odd [place]", files)
        return f"{tmp_path}/odd [place]/data"
    if request.param == "hf":
        request.getfixturevalue("hub").commit(files)
        return "hf://datasets/owner/name/data"
    minio = request.getfixturevalue("minio")
    for name, data in files.items():
        minio.put(name, data)
    return f"{minio.url}/data"


def test_patterns_choose_and_order_objects(rowfs, root):
    expected = {
        "": NAMES,
        "/b": ["c/deep.bin", "near.bin", "near.txt"],
        "/b/": ["c/deep.bin", "near.bin", "near.txt"],
        "/*.bin": ["a-08.bin", "a-09.bin", "a-10.bin", "a1.bin", "a[1].bin"],
        "/a-?[09].bin": ["a-09.bin", "a-10.bin"],
        "/*/*.bin": ["b/near.bin", "b2/other.bin"],
        "/b/**/*.bin": ["c/deep.bin", "near.bin"],
        "/b/*.{txt,bin,jpg}": ["near.bin", "near.txt"],
        "/a-{10..08}.bin": ["a-10.bin", "a-09.bin", "a-08.bin"],
        "/{b2,b/c}": ["b2/other.bin", "b/c/deep.bin"],
        "/a[1].bin": ["a[1].bin"],
        "/c*.txt": ["c*.txt"],
        "/d*": ["e.txt"],
        "/d*/": ["e.txt"],
    }
    found = {}
    for pattern in expected:
        add(rowfs, root + pattern)
        found[pattern] = paths(rowfs)
        (rowfs.directory / "c.rowfs").unlink()
    assert found == expected


def test_what_is_missing_is_named(rowfs, root):
    assert f"{root}/a-11.bin: " in add(rowfs, root + "/a-{08..11}.bin", status=1)
    assert f"{root}/*.jpg: nothing matches" in add(rowfs, root + "/*.jpg", status=1)
    assert f"{root}/x*: nothing matches" in add(rowfs, root + "/{a,x}*", status=1)
    assert f"{root}/none: " in add(rowfs, root + "/none", status=1)


def test_a_huge_range_is_refused(rowfs):
    assert "at most 1000000 names" in add(rowfs, "{0..99999999999}.tar", status=1)


def test_a_walk_follows_links_but_not_loops(rowfs, tmp_path):
    write_files(tmp_path, {"tree/empty": b"", "tree/sub/a": b"a", "outside/b": b"b"})
    links = {
        "tree/file": "sub/a",
        "tree/folder": "../outside",
        "outside/back": "../tree",
        "tree/sub/up": "../..",
        "tree/dangling": "nowhere",
        "tree/self": "self",
    }
    for name, target in links.items():
        (tmp_path / name).symlink_to(target)
    os.mkfifo(tmp_path / "tree/pipe")
    add(rowfs, "tree")
    assert exported(rowfs) == {"empty": b"", "file": b"a", "folder/b": b"b", "sub/a": b"a"}


def test_a_tangle_of_links_is_refused(rowfs, tmp_path):
    for level in range(30):
        (tmp_path / f"d{level}").mkdir()
        for name in "ab":
            (tmp_path / f"d{level}" / name).symlink_to(f"../d{level + 1}")
    assert "links lead here by more than" in add(rowfs, "d0", status=1)


def test_all_spellings_of_a_file_are_one_object(rowfs, tmp_path):
    write_files(tmp_path, {"real/a b": b"x", "real/sub/other": b""})
    (tmp_path / "link").symlink_to("real")
    (tmp_path / "inner").symlink_to("real/sub")
    for spelling in ["real/a b", "./link//a b", "inner/../a b", (tmp_path / "real/a b").as_uri()]:
        add(rowfs, spelling)
    assert paths(rowfs) == ["a b"]


def test_a_pipe_is_refused(rowfs, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    assert "pipe: not a regular file" in add(rowfs, "pipe", status=1)


def test_a_file_changed_in_place_is_not_read(rowfs, tmp_path):
    (tmp_path / "a").write_bytes(DATA)
    os.utime(tmp_path / "a", (1, 1))
    add(rowfs, "a")
    (tmp_path / "a").write_bytes(DATA[::-1])
    done = first_row(rowfs, status=1)
    assert f"{tmp_path}/a: changed since it was indexed" in done.stderr
    assert done.stdout == b""
