"""A mount as a filesystem, and its life from `mount` to `unmount`."""

import os
import shutil
import signal
import stat
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from support.archives import MTIME, write_tar
from support.harness import daemon_of, fails_with_eio, files_below, is_mounted, wait_until
from support.read_only import assert_read_only
from support.servers import Response, http_server
from support.shards import KIB, MIB, random_files, shard

SIZES = [0, 1, 511, 4096, 4097, 128 * KIB + 1, 3 * MIB + 17]


@pytest.fixture
def sized():
    return {f"sizes/{size}.bin": os.urandom(size) for size in SIZES}


@pytest.fixture
def tar(tmp_path, sized):
    return write_tar(tmp_path / "sized.tar", sized)


def test_files_have_their_size_blocks_and_time(rowfs, tar, sized):
    point = rowfs.mount(tar)
    for name, data in sized.items():
        found = (point / name).stat()
        assert (found.st_size, found.st_blocks) == (len(data), -(-len(data) // 512))
        assert (found.st_mtime, found.st_nlink, found.st_uid) == (MTIME, 1, os.getuid())
        assert stat.S_ISREG(found.st_mode)
    assert len({(point / name).stat().st_ino for name in sized}) == len(sized)


def test_statfs_gives_the_size_of_the_data(rowfs, tar):
    space = os.statvfs(rowfs.mount(tar))
    assert space.f_blocks * space.f_frsize == pytest.approx(sum(SIZES), abs=512)
    assert (space.f_files, space.f_bavail) == (len(SIZES), 0)
    assert space.f_flag & os.ST_RDONLY


@pytest.mark.parametrize("copy", [["cp", "-r"], ["rsync", "-a"]])
def test_tools_copy_a_remote_tree(shard, sized, tmp_path, copy):
    data = shard(sized | random_files(60, 20 * KIB, directories=3))
    subprocess.run([*copy, f"{data.mount()}/", tmp_path / "copy"], check=True)
    assert files_below(tmp_path / "copy") == data.files


def test_mmap_and_odd_reads_give_the_right_bytes(shard, sized):
    name = f"sizes/{SIZES[-1]}.bin"
    expected = sized[name]
    with open(shard(sized).mount() / name, "rb") as file:
        for offset, length in [(2 * MIB - 1, 2), (len(expected) - 5, 99), (len(expected) + 1, 9)]:
            assert os.pread(file.fileno(), length, offset) == expected[offset : offset + length]
        # In a process of its own: a page fault holds the interpreter, which the server needs.
        script = "import mmap, os; os.write(1, mmap.mmap(0, 0, prot=mmap.PROT_READ)[:])"
        mapped = subprocess.run([sys.executable, "-c", script], stdin=file, capture_output=True)
        assert mapped.stdout == expected


def test_a_long_listing_has_each_name_once(rowfs, tmp_path):
    files = random_files(5000, 4)
    point = rowfs.mount(write_tar(tmp_path / "many.tar", files))
    listed = subprocess.run(["ls", "-f", point / "d0"], capture_output=True, text=True, check=True)
    assert listed.stdout.split() == [".", "..", *(Path(name).name for name in files)]


@pytest.mark.parametrize("option", ["rw", "suid", "dev"])
def test_an_option_that_would_be_ignored_is_refused(rowfs, tar, option):
    message = rowfs.fails("mount", tar, "mnt", "-o", f"noatime,{option}", status=2)
    assert f"-o {option}: a mount is always ro, nosuid and nodev" in message


def test_writes_are_refused(rowfs, tar):
    point = rowfs.mount(tar)
    assert_read_only(point / "sizes", point / "sizes/1.bin")


def test_rows_are_reachable_by_id_unless_only_one_table_is_shown(rowfs, tar, sized):
    rowfs.run("add", "c.rowfs", "sized", tar)
    for point in [rowfs.mount("c.rowfs"), rowfs.mount(tar)]:
        assert (point / ".rowfs/rows/sized/2").read_bytes() == sized["sizes/511.bin"]
        assert ".rowfs" not in os.listdir(point)
    assert not (rowfs.mount("c.rowfs", "--only", "sized") / ".rowfs").exists()
    assert "there are: sized" in rowfs.fails("mount", "c.rowfs", "m", "--only", "sizd")


def test_a_changed_object_gives_eio_and_says_why(shard, http_server):
    data = shard(random_files(3, KIB))
    point = data.mount()
    data.tar.write_bytes(data.tar.read_bytes()[::-1])
    with fails_with_eio():
        (point / next(iter(data.files))).read_bytes()
    assert data.tar.name in data.stats()["last_error"]
    assert len(http_server.log) == 1, "the kernel's second try must not be sent again"


def test_a_failed_read_works_once_the_server_does(shard, http_server):
    data = shard(random_files(1, KIB))
    [(name, expected)] = data.files.items()
    path = data.mount() / name
    http_server.hook = lambda request, response: Response(403)
    with fails_with_eio():
        path.read_bytes()
    http_server.hook = None
    wait_until(lambda: subprocess.run(["cat", path], capture_output=True).stdout == expected)


def test_unmount_returns_when_the_daemon_has_gone(rowfs, tar):
    point = rowfs.mount(tar)
    assert daemon_of(point)
    rowfs.unmount(point)
    assert not is_mounted(point)
    assert not daemon_of(point)
    assert "not a rowfs mount point" in rowfs.fails("unmount", point)


def test_a_busy_mount_point_is_named_and_left_working(rowfs, tar, sized):
    point = rowfs.mount(tar)
    assert f"{point}: is busy" in rowfs.fails("mount", tar, point)
    with open(point / "sizes/511.bin", "rb") as file:
        assert f"{point}: is busy" in rowfs.fails("unmount", point)
        assert file.read() == sized["sizes/511.bin"]


@pytest.mark.parametrize("clear", ["mount", "unmount"])
def test_a_dead_mount_is_cleared(rowfs, tar, sized, clear):
    point = rowfs.mount(tar)
    os.kill(daemon_of(point), signal.SIGKILL)
    wait_until(lambda: not daemon_of(point))
    assert "daemon has died" in rowfs.fails("stats", point)
    if clear == "mount":
        assert files_below(rowfs.mount(tar, at=point)) == sized
    rowfs.unmount(point)
    assert not is_mounted(point)


def test_sigterm_answers_waiting_readers_and_unmounts(shard, http_server):
    data = shard(random_files(1, KIB))
    point = data.mount()
    http_server.delay = 60
    reader = subprocess.Popen(["cat", point / next(iter(data.files))], stderr=subprocess.DEVNULL)
    wait_until(lambda: http_server.log)
    os.kill(daemon_of(point), signal.SIGTERM)
    assert reader.wait(timeout=20) == 1
    wait_until(lambda: not is_mounted(point) and not daemon_of(point))


def test_a_foreground_mount_ends_with_its_unmount(rowfs, tar, sized, tmp_path):
    point = tmp_path / "made for it"
    with subprocess.Popen([rowfs.binary, "mount", "-f", tar, point], env=rowfs.env) as daemon:
        rowfs.mounts.append(point)
        wait_until(lambda: is_mounted(point))
        assert files_below(point) == sized
        rowfs.unmount(point)
    assert daemon.returncode == 0


def test_bad_mount_points_are_refused_by_name(rowfs, tar, tmp_path):
    (tmp_path / "full").mkdir()
    (tmp_path / "full/file").touch()
    assert "full: is not empty" in rowfs.fails("mount", tar, "full")
    assert "full/file: is not a directory" in rowfs.fails("mount", tar, "full/file")
    assert f"at or above {tar}" in rowfs.fails("mount", tar, tmp_path)
    assert "at or above" in rowfs.fails("mount", tar, "new", "--cache-dir", "new/cache")


def test_a_failed_mount_gives_the_cause_and_status(rowfs, tar, tmp_path):
    assert "missing.tar" in rowfs.fails("mount", "missing.tar", "m")
    assert "`-o nonsense'" in rowfs.fails("mount", tar, "m", "-o", "nonsense", status=2)
    assert not (tmp_path / "m").exists()


AS_NOBODY = """
set -e
mount -t tmpfs tmpfs dev && mknod -m 666 dev/fuse c 10 229 && mount --bind dev/fuse /dev/fuse
as() { user=$1; shift; setpriv --reuid "$user" --regid "$user" --clear-groups "$@"; }
echo user_allow_other > fuse.conf && mount --bind fuse.conf /etc/fuse.conf
as 65534 ./rowfs mount "$1" mnt --cache-dir cache -o allow_other
trap 'as 65534 ./rowfs unmount mnt' EXIT
as 65534 ./rowfs warm mnt
as 65533 cat mnt/sizes/4097.bin
as 65533 ./rowfs stats mnt || as 65533 ls cache || true
"""


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root to become other users")
def test_an_ordinary_user_mounts_and_alone_controls_the_mount(rowfs, http_server, sized):
    write_tar(http_server.root / "a.tar", sized)
    with tempfile.TemporaryDirectory() as home:
        shutil.copy(rowfs.binary, home)
        os.mkdir(f"{home}/dev")
        os.chown(home, 65534, 65534)
        os.chmod(home, 0o755)
        done = subprocess.run(
            ["unshare", "--mount", "sh", "-c", AS_NOBODY, "sh", f"{http_server.url}/a.tar"],
            cwd=home,
            env=rowfs.env | {"HOME": home, "ASAN_OPTIONS": "", "UBSAN_OPTIONS": ""},
            capture_output=True,
        )
    assert (done.returncode, done.stdout) == (0, sized["sizes/4097.bin"]), done.stderr
    assert b"mnt: Operation not permitted" in done.stderr
    assert b"Permission denied" in done.stderr
