"""Tars through a mount, against GNU tar and tarfile."""

import gzip
import io
import os
import random
import stat
import subprocess
import tarfile
from pathlib import Path

import pytest
from support.archives import PNG, write_tar
from support.harness import corpus_files, files_below
from support.servers import http_server
from support.shards import KIB, MIB, random_files

DIALECTS = ["v7", "ustar", "oldgnu", "gnu", "pax"]
COMPRESSORS = {"gz": "gzip", "bz2": "bzip2", "xz": "xz", "zst": "zstd", "lz4": "lz4"}
ODD_NAMES = [
    "sp ace",
    "é",
    "e\u0301",
    "写真",
    "caf\udce9",
    "\udcff\udcfe",
    "a\\b",
    "new\nline",
    "%41",
]


def symlink(target):
    return {"type": tarfile.SYMTYPE, "linkname": target}


def hard_link(target):
    return {"type": tarfile.LNKTYPE, "linkname": target}


def tree_of(root):
    """What tells each entry from another, by its relative path."""

    def describe(path):
        status = path.lstat()
        if stat.S_ISLNK(status.st_mode):
            return os.readlink(path)
        return path.is_dir() or (path.read_bytes(), status.st_mtime_ns, status.st_mode & 0o100)

    return {str(path.relative_to(root)): describe(path) for path in root.rglob("*")}


def extract(tar, into):
    into.mkdir()
    subprocess.run(["tar", "-xf", tar, "-C", into], check=True)
    return tree_of(into)


def compress(tar, suffix):
    packed = Path(f"{tar}.{suffix}")
    packed.write_bytes(subprocess.check_output([COMPRESSORS[suffix], "-c", tar]))
    return packed


def grow_tree(root, rng, longest_name):
    root.mkdir()
    directories, files = [root], []
    for i in range(40):
        parent = rng.choice([d for d in directories if len(d.relative_to(root).parts) < 3])
        path = parent / f"{i}{rng.choice(ODD_NAMES)}{'n' * rng.randint(0, longest_name)}"
        kind = rng.choice(["file", "file", "directory", "symlink", "link"]) if files else "file"
        if kind == "directory":
            path.mkdir()
            directories.append(path)
        elif kind == "symlink":
            path.symlink_to(rng.choice(files).name)
        elif kind == "link":
            os.link(
                rng.choice([f for f in root.rglob("*") if not f.is_dir()]),
                path,
                follow_symlinks=False,
            )
        else:
            path.write_bytes(rng.randbytes(rng.choice([0, 1, 511, 512, 513, 4096, 70_000])))
            path.chmod(rng.choice([0o644, 0o755]))
            os.utime(path, ns=(0, rng.randrange(2 * 10**18)))
            files.append(path)


def write_sparse(path, rng, extents, size):
    with open(path, "wb") as file:
        for _ in range(extents):
            file.seek(rng.randrange(size - 9000))
            file.write(rng.randbytes(rng.randint(1, 9000)))
        file.truncate(size)


@pytest.mark.parametrize("tar", corpus_files("tar"), ids=lambda path: path.name)
def test_public_sample_gives_what_tarfile_reads(rowfs, tar):
    with tarfile.open(tar) as archive:
        members = {os.path.normpath(member.name): member for member in archive}
        files = {
            name: archive.extractfile(member).read()
            for name, member in members.items()
            if member.isreg() or member.islnk()
        }
    point = rowfs.mount(tar)
    assert files_below(point) == files
    for name, member in members.items():
        assert not member.issym() or os.readlink(point / name) == member.linkname
        assert not member.isdir() or (point / name).is_dir()


@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
@pytest.mark.parametrize("dialect", DIALECTS)
def test_random_tree_equals_what_tar_extracts(rowfs, tmp_path, dialect, locale):
    rowfs.env["LC_ALL"] = locale
    longest_name = 8 if dialect in ("v7", "ustar") else 150
    grow_tree(tmp_path / "in", random.Random(dialect + locale), longest_name)
    tar = tmp_path / "t.tar"
    subprocess.run(
        ["tar", f"--format={dialect}", "-cf", tar, "-C", tmp_path / "in", "."], check=True
    )
    assert tree_of(rowfs.mount(tar)) == extract(tar, tmp_path / "out")


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_compressed_tar_is_copied_and_says_so(rowfs, tmp_path, suffix):
    grow_tree(tmp_path / "in", random.Random(suffix), 150)
    tar = tmp_path / "t.tar"
    subprocess.run(["tar", "--format=pax", "-cf", tar, "-C", tmp_path / "in", "."], check=True)
    packed = compress(tar, suffix)
    point = rowfs.mount(packed)
    assert "copied" in rowfs.last_mount.stderr
    packed.unlink()
    assert tree_of(point) == extract(tar, tmp_path / "out")


@pytest.mark.parametrize("suffix", COMPRESSORS)
@pytest.mark.parametrize("fault", ["flipped", "cut", "last byte cut"])
def test_damaged_compressed_tar_is_refused(rowfs, tmp_path, suffix, fault):
    packed = compress(write_tar(tmp_path / "t.tar", random_files(8, 50 * KIB)), suffix)
    data = bytearray(packed.read_bytes())
    if fault == "flipped":
        data[len(data) // 2] ^= 1
    else:
        del data[len(data) // 2 if fault == "cut" else -1 :]
    packed.write_bytes(data)
    assert packed.name in rowfs.fails("add", "c.rowfs", "t", packed)


def test_long_zstd_window_is_not_called_damage(rowfs, tmp_path):
    data = write_tar(tmp_path / "t.tar", random_files(1, KIB)).read_bytes()
    (tmp_path / "t.tzst").write_bytes(subprocess.check_output(["zstd", "--long=28"], input=data))
    assert "window is over 128 MiB" in rowfs.fails("add", "c.rowfs", "t", "t.tzst")


def test_gzip_may_have_several_members_and_padding(rowfs, tmp_path):
    files = random_files(4, 10 * KIB)
    data = write_tar(tmp_path / "t.tar", files).read_bytes()
    packed = tmp_path / "t.tgz"
    packed.write_bytes(gzip.compress(data[:7000]) + gzip.compress(data[7000:]) + bytes(100))
    assert files_below(rowfs.mount(packed)) == files


@pytest.mark.parametrize(
    "options",
    [
        ["--format=gnu"],
        ["--format=gnu", "--gzip"],
        ["--format=pax", "--sparse-version=0.0"],
        ["--format=pax", "--sparse-version=0.1"],
        ["--format=pax", "--sparse-version=1.0"],
    ],
    ids=" ".join,
)
def test_sparse_members_read_with_their_holes(rowfs, tmp_path, http_server, options):
    rng, root = random.Random(1), tmp_path / "in"
    root.mkdir()
    for extents in 0, 1, 60:
        write_sparse(root / f"{extents}.img", rng, extents, 3 * MIB + 5)
    with open(root / "tail", "wb") as file:
        file.seek(MIB)
        file.write(b"end")
    os.link(root / "60.img", root / "twin")
    tar = http_server.root / "t.tar"
    subprocess.run(["tar", "--sparse", *options, "-cf", tar, "-C", root, "."], check=True)
    assert tar.stat().st_size < MIB
    assert files_below(rowfs.mount(f"{http_server.url}/t.tar")) == files_below(root)


def test_later_member_replaces_an_earlier_one_but_not_its_hard_links(rowfs, tmp_path):
    members = {"a": b"old", "b": hard_link("./a"), "./a": b"newer", "c": hard_link("a")}
    tar = write_tar(tmp_path / "t.tar", members)
    assert files_below(rowfs.mount(tar)) == {"a": b"newer", "b": b"old", "c": b"newer"}


def test_rows_that_are_written_while_the_scan_goes_on_come_once_or_not_at_all(rowfs, tmp_path):
    files = {f"{n}.txt": b"%d" % n for n in range(6000)}
    last = {"link": hard_link("0.txt"), "pipe": {"type": tarfile.FIFOTYPE}}
    whole = write_tar(tmp_path / "day=3" / "a.tar", files | last)
    (tmp_path / "cut.tar").write_bytes(whole.read_bytes()[: 5000 * KIB + 100])
    assert "truncated" in rowfs.fails("add", "c.rowfs", "t", "cut.tar")

    assert rowfs.run("add", "c.rowfs", "t", whole).stderr.count("devices and pipes") == 1
    rows = rowfs.sql("c.rowfs", "SELECT _rowid, path, day, CAST(read_blob(data) AS TEXT) FROM t")
    expected = enumerate((files | {"link": b"0"}).items())
    assert [[*row.values()] for row in rows] == [[n, p, 3, d.decode()] for n, (p, d) in expected]


def test_hard_link_to_nothing_is_an_error(rowfs, tmp_path):
    tar = write_tar(tmp_path / "t.tar", {"b": hard_link("gone")})
    assert "member b: a hard link to gone" in rowfs.fails("add", "c.rowfs", "t", tar)


def test_rows_have_path_size_and_time_and_a_device_is_mentioned(rowfs, tmp_path):
    members = {"./d/a": {"data": b"abc", "mtime": 77}, "pipe": {"type": tarfile.FIFOTYPE}}
    added = rowfs.run("add", "c.rowfs", "t", write_tar(tmp_path / "t.tar", members))
    assert "pipes" in added.stderr
    rows = rowfs.sql("c.rowfs", "SELECT path, size, mtime, blob_offset(data) AS at FROM t")
    assert rows == [{"path": "d/a", "size": 3, "mtime": 77, "at": 512}]


@pytest.mark.parametrize("suffix", [None, "gz"])
def test_what_follows_the_end_marker_is_ignored_aloud(rowfs, tmp_path, suffix):
    first = write_tar(tmp_path / "1.tar", {"a": b"1"})
    second = write_tar(tmp_path / "2.tar", {"b": b"2"})
    assert "end marker" not in rowfs.run("add", "c.rowfs", "t", first).stderr
    first.write_bytes(first.read_bytes() + second.read_bytes())
    assert files_below(rowfs.mount(compress(first, suffix) if suffix else first)) == {"a": b"1"}
    assert "after the archive's end marker" in rowfs.last_mount.stderr


@pytest.mark.parametrize(
    ("size", "message"),
    [
        (0, "not a tar"),
        (300, "not a tar"),
        (600, "member first: the archive is truncated"),
        (1700, "after member first: the archive is truncated"),
        (9000, "member second: the archive is truncated"),
    ],
)
def test_truncated_tar_names_object_and_member(rowfs, tmp_path, size, message):
    tar = write_tar(tmp_path / "t.tar", {"first": bytes(1000), "second": bytes(9000)})
    os.truncate(tar, size)
    assert f"{tar}: {message}" in rowfs.fails("add", "c.rowfs", "t", tar)


def test_tar_cut_between_members_is_mentioned(rowfs, tmp_path):
    tar = write_tar(tmp_path / "t.tar", {"first": bytes(1000), "second": b"2"})
    os.truncate(tar, 1536)
    assert "no end marker" in rowfs.run("add", "c.rowfs", "t", tar).stderr


@pytest.mark.parametrize(("right", "wrong"), [(b"second", b"sec0nd"), (b"12 path=", b"99 path=")])
def test_damaged_header_is_an_error(rowfs, tmp_path, right, wrong):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w", format=tarfile.PAX_FORMAT) as archive:
        for name in "first", "second", "éa":
            archive.addfile(tarfile.TarInfo(name))
    (tmp_path / "t.tar").write_bytes(data.getvalue().replace(right, wrong))
    assert "the archive is damaged" in rowfs.fails("add", "c.rowfs", "t", "t.tar")


def test_later_volume_is_refused(rowfs, tmp_path):
    (tmp_path / "big").write_bytes(bytes(30 * KIB))
    volumes = ["--multi-volume", "--tape-length=20", "-f", "1.tar", "-f", "2.tar"]
    subprocess.run(["tar", "-c", *volumes, "big"], cwd=tmp_path, check=True)
    assert "member big: it began in another volume" in rowfs.fails("add", "c.rowfs", "t", "2.tar")


def test_small_members_are_fetched_once_in_few_requests(rowfs, http_server):
    tar = write_tar(http_server.root / "t.tar", random_files(2000, 4 * KIB))
    rowfs.run("add", "c.rowfs", "t", f"{http_server.url}/t.tar")
    assert len(http_server.log) < 40
    assert http_server.bytes_sent < 1.05 * tar.stat().st_size


def test_large_members_are_skipped_without_fetching_them(rowfs, http_server):
    with open(http_server.root / "t.tar", "wb") as tar:
        for name, size in [
            ("0.json", 100),
            ("0.mp4", 20 * MIB),
            ("1.json", 9),
            ("1.mp4", 20 * MIB),
        ]:
            member = tarfile.TarInfo(name)
            member.size = size
            tar.write(member.tobuf())
            tar.seek(size + -size % 512, os.SEEK_CUR)
        tar.write(bytes(1024))
    rowfs.run("add", "c.rowfs", "t", f"{http_server.url}/t.tar")
    assert rowfs.sql("c.rowfs", "SELECT sum(size) AS n FROM t") == [{"n": 40 * MIB + 109}]
    assert http_server.bytes_sent < MIB


def test_remote_symlinks_stay_inside_the_table(rowfs, tmp_path, http_server):
    secret = tmp_path / "secret"
    secret.write_text("private")
    members = {
        "f": b"inside",
        "d/sibling": symlink("../f"),
        "d/detour": symlink("../d/../f"),
        "d/up": symlink(".."),
        "absolute": symlink(str(secret)),
        "climbs": symlink("../secret"),
        "parent": symlink(".."),
        "through": symlink("d/up/../secret"),
        "d/up/nested": symlink("../../secret"),
        "d/../shallow": symlink("../secret"),
        "copy": hard_link("d/sibling"),
    }
    tar = write_tar(http_server.root / "t.tar", members)
    point = rowfs.mount(f"{http_server.url}/t.tar")
    assert "symbolic links" in rowfs.last_mount.stderr
    links = [Path(top, name) for top, dirs, files in os.walk(point) for name in dirs + files]
    assert all(link.resolve().is_relative_to(point) for link in links)
    assert (point / "d/sibling").read_bytes() == (point / "d/detour").read_bytes() == b"inside"
    assert os.readlink(point / "climbs") == "outside:..%2Fsecret"
    assert os.readlink(rowfs.mount(tar) / "absolute") == str(secret)


@pytest.mark.parametrize("source", ["t.tar", "t.tar.gz", "loose"])
def test_ext_comes_from_the_name_or_else_the_first_bytes(rowfs, tmp_path, source):
    files = {
        "a.JPG": b"x",
        "b.nii.gz": b"x",
        "c": PNG + bytes(999),
        "d.2024": b"RIFF1234WAVE",
        "e": b"\x1a\x45\xdf\xa3\x9f\x42\x82\x84webm",
        "f": b"BMW is no bitmap, whatever it starts with",
    }
    compress(write_tar(tmp_path / "t.tar", files), "gz")
    extract(tmp_path / "t.tar", tmp_path / "loose")
    point = rowfs.mount(source, "--path", "{_rowid}{ext}")
    assert sorted(os.listdir(point)) == ["0.JPG", "1.nii.gz", "2.png", "3.wav", "4.webm", "5"]


@pytest.mark.parametrize("source", ["t.tar", "loose"])
def test_files_stay_private_or_executable(rowfs, tmp_path, source):
    write_tar(tmp_path / "t.tar", {"key": {"mode": 0o600}, "tool": {"mode": 0o700}})
    extract(tmp_path / "t.tar", tmp_path / "loose")
    point = rowfs.mount(source)
    assert [(point / name).stat().st_mode & 0o577 for name in ("key", "tool")] == [0o400, 0o500]
