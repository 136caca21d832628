"""A mount as a service: fstab, systemd, logs, owners, and what containers do with it."""

import ctypes
import fcntl
import json
import os
import re
import shutil
import signal
import socket
import stat
import subprocess
import tempfile
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pytest
from support.archives import write_tar
from support.harness import BUILD, daemon_of, fails_with_eio, files_below, is_mounted, wait_until
from support.read_only import assert_read_only
from support.servers import Response, http_server
from support.shards import KIB, random_files, shard

FILES = {"dir/open.txt": b"open", "private": b"private", "tool": b"#!"}
MODES = {"dir/open.txt": 0o644, "private": 0o600, "tool": 0o700}
NOBODY = 65534

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root to mount and to be others")


@pytest.fixture
def tar(tmp_path):
    members = {name: {"data": data, "mode": MODES[name]} for name, data in FILES.items()}
    return write_tar(tmp_path / "a.tar", members)


@pytest.fixture
def public(rowfs):
    """A directory that every user can reach, with the binary in it."""
    with tempfile.TemporaryDirectory() as directory:
        os.chmod(directory, 0o755)
        shutil.copy(rowfs.binary, directory)
        yield Path(directory)
        rowfs.close()


def run_as(user, *command):
    return subprocess.run(command, user=user, group=user, extra_groups=[], capture_output=True)


@contextmanager
def foreground(rowfs, *arguments, **options):
    """Runs a mount, whose point is the last argument, and ends it with SIGTERM."""
    rowfs.mounts.append(arguments[-1])
    command = [rowfs.binary, "mount", "-f", *arguments]
    with subprocess.Popen(command, env=rowfs.env, **options) as daemon:
        try:
            yield daemon
        finally:
            daemon.terminate()
    assert daemon.returncode == 0


def run_script(rowfs, script, *arguments, namespaces=("--mount",), **options):
    done = subprocess.run(
        ["unshare", *namespaces, "sh", "-ec", script, "sh", *arguments],
        **{"env": rowfs.env, "cwd": rowfs.directory} | options,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done


# mount(8) gives its helper no PATH, so the binary must lie where it is installed.
THROUGH_FSTAB = """
mount --bind "$1" /usr/local/bin
mount --fstab fstab --all
trap 'umount mnt' EXIT
mount --fstab fstab --all
grep " $PWD/mnt " /proc/self/mounts
stat --format '%u %a' mnt/42-private
cat mnt/42-private
"""


@needs_root
@pytest.mark.parametrize("how", ["defaults", "drop_privileges,fsname={}", "user,exec"])
@pytest.mark.parametrize("remote", [False, True])
def test_a_line_of_fstab_mounts_once(rowfs, public, tar, http_server, tmp_path, how, remote):
    shutil.copy(tar, http_server.root)
    source = f"{http_server.url}/a.tar" if remote else tar
    options = how.format(source) + ",_netdev,nofail,relatime,x-a.b,allow_other,uid=7,umask=027"
    own = f"no-fill,path=42-{{path}},cache_dir={tmp_path}/own"
    (tmp_path / "mnt").mkdir()
    (tmp_path / "fstab").write_text(f"{source} {tmp_path}/mnt fuse.rowfs {options},{own} 0 0\n")

    entry, owner, content = run_script(rowfs, THROUGH_FSTAB, public).stdout.splitlines()
    assert entry.split()[:3] == [str(source), f"{tmp_path}/mnt", "fuse.rowfs"]
    assert "default_permissions" in entry
    assert (owner, content) == ("7 640", "private")
    assert (tmp_path / "own").exists()


def test_a_mistyped_option_in_fstab_is_named(rowfs, tar):
    message = rowfs.fails(tar, "mnt", "-o", "rw,cache-sise=1G,dev,suid", status=2)
    assert "did you mean '--cache-size'" in message


def test_the_mount_table_has_no_secret_and_no_suid(rowfs, tar, http_server):
    shutil.copy(tar, http_server.root / "a,b.tar")
    point = rowfs.mount(f"{http_server.url}/a,b.tar?X-Amz-Signature=hush")
    [entry] = re.findall(f".* {point} .*", Path("/proc/self/mounts").read_text())
    assert entry.startswith(f"{http_server.url}/a,b.tar ")
    assert " ro,nosuid,nodev," in entry
    assert "hush" not in entry


@needs_root
@pytest.mark.parametrize(
    ("options", "modes", "readers"),
    [
        ("uid=7,gid=8", [0o755, 0o600, 0o700], []),
        ("allow_root,uid=7,gid=8,umask=022,max_read=4096", [0o755, 0o644, 0o755], []),
        ("allow_other,uid=7,gid=8", [0o755, 0o600, 0o700], [7]),
        ("allow_other,uid=7,gid=8,umask=027", [0o750, 0o640, 0o750], [7, 8]),
        ("allow_other,uid=7,gid=8,umask=0222", [0o555, 0o444, 0o555], [7, 8, 9]),
    ],
)
def test_options_say_who_may_read(rowfs, public, tar, options, modes, readers):
    point = rowfs.mount(tar, "-o", options, at=public / "mnt")
    assert files_below(point) == FILES
    found = [(point / name).stat() for name in ["dir", "private", "tool"]]
    assert [stat.S_IMODE(status.st_mode) for status in found] == modes
    assert {(status.st_uid, status.st_gid) for status in found} == {(7, 8)}
    assert [user for user in [7, 8, 9] if run_as(user, "cat", point / "private").stdout] == readers
    controllers = [u for u in [7, 8, 9] if run_as(u, public / "rowfs", "stats", point).stdout]
    assert controllers == readers[:1]


@pytest.mark.parametrize("option", ["uid=me", "gid=-1", "uid=", "umask=089", "umask=1000"])
def test_a_bad_owner_or_mask_is_a_wrong_call(rowfs, tar, option):
    assert f"-o {option}: is not" in rowfs.fails("mount", tar, "mnt", "-o", option, status=2)


@pytest.fixture
def unit(tmp_path):
    """An instance of the unit that was built, for the binary under test."""
    text = (BUILD / "rowfs@.service").read_text()
    path = tmp_path / "rowfs@data.service"
    path.write_text(re.sub(r"(?m)^ExecStart=/\S*/rowfs", f"ExecStart={BUILD}/rowfs", text))
    return path


@pytest.mark.once
def test_systemd_finds_no_fault_in_the_unit(unit):
    command = ["systemd-analyze", "verify", "--man=no", unit]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("abstract", [False, True])
def test_the_units_command_is_ready_only_once_files_can_be_read(
    rowfs, unit, tar, http_server, tmp_path, abstract
):
    shutil.copy(tar, http_server.root)
    http_server.delay = 0.1
    point = tmp_path / "mnt"
    rowfs.mounts.append(point)
    name = f"@rowfs-test-{os.getpid()}" if abstract else str(tmp_path / "notify")
    settings = {"SOURCE": f"{http_server.url}/a.tar", "MOUNTPOINT": str(point)}
    settings |= {"OPTIONS": "-o umask=022 --no-fill", "NOTIFY_SOCKET": name}
    [command] = re.findall(r"(?m)^ExecStart=(.*)", unit.read_text())

    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(re.sub("^@", "\0", name))
        manager.settimeout(60)
        with subprocess.Popen(f"exec {command}", shell=True, env=rowfs.env | settings) as daemon:
            try:
                assert manager.recv(100) == b"READY=1\n"
                assert files_below(point) == FILES
            finally:
                daemon.terminate()
    assert daemon.returncode == 0
    assert not is_mounted(point)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_a_signal_unmounts_though_files_are_open(rowfs, tar, tmp_path, number):
    point = tmp_path / "mnt"
    heed = partial(signal.signal, number, signal.SIG_DFL)
    with foreground(rowfs, tar, point, preexec_fn=heed) as daemon:
        wait_until(lambda: is_mounted(point))
        assert files_below(point) == FILES
        with open(point / "private", "rb"):
            daemon.send_signal(number)
            assert daemon.wait(20) == 0
            assert not is_mounted(point)


def test_nohup_keeps_a_mount_alive(rowfs, tar, tmp_path):
    point = tmp_path / "mnt"
    ignore = partial(signal.signal, signal.SIGHUP, signal.SIG_IGN)
    with foreground(rowfs, tar, point, preexec_fn=ignore) as daemon:
        wait_until(lambda: is_mounted(point))
        daemon.send_signal(signal.SIGHUP)
        with pytest.raises(subprocess.TimeoutExpired):
            daemon.wait(0.3)
        assert files_below(point) == FILES


def test_sigterm_ends_a_mount_that_is_telling_a_busy_kernel_of_changes(rowfs, tmp_path):
    rows = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 30000)"
    rowfs.run("sql", "c", f"CREATE TABLE t (b BLOB); {rows} INSERT INTO t SELECT x'00' FROM n")
    point = rowfs.mount("c")
    first = point / ".rowfs/rows/t/0"
    assert first.exists()
    # Each miss holds the directory's lock until it is answered, and telling needs that lock.
    script = 'i=0; while test -d "$0"; do test -e "$0/missing$((i += 1))"; done'
    with subprocess.Popen(["sh", "-c", script, point / "t"]) as asker:
        try:
            rowfs.run("sql", "c", "DELETE FROM t")
            wait_until(lambda: not first.exists())
            os.kill(daemon_of(point), signal.SIGTERM)
            wait_until(lambda: not is_mounted(point), 60)
        finally:
            asker.kill()


@pytest.mark.once
def test_a_replaced_daemon_leaves_its_successor_mounted(rowfs, tar):
    point = rowfs.mount(tar)
    old = daemon_of(point)
    assert files_below(point) == FILES
    with open(point / "private", "rb"):
        subprocess.run(["fusermount3", "-uz", point], check=True)
        rowfs.mount(tar, at=point)
        os.kill(old, signal.SIGTERM)
        wait_until(lambda: daemon_of(point) != old)
    assert files_below(point) == FILES


@needs_root
def test_sigterm_ends_a_containers_first_process_while_it_indexes(rowfs, tar, http_server):
    http_server.delay = 60
    command = ["unshare", "--pid", "--kill-child", rowfs.binary, "mount", "-f"]
    with subprocess.Popen(
        [*command, f"{http_server.url}/a.tar", rowfs.directory / "mnt"], env=rowfs.env
    ) as container:
        try:
            wait_until(lambda: http_server.log)
            os.kill(daemon_of(rowfs.directory / "mnt"), signal.SIGTERM)
            assert container.wait(20) == 128 + signal.SIGTERM
        finally:
            container.kill()


class TestLogs:
    @pytest.fixture
    def refused(self, shard, http_server):
        """A shard of which no file can be read."""
        data = shard(random_files(50, KIB))
        http_server.hook = lambda request, response: Response(403)
        return data

    def fail_reads(self, point, names):
        for name in names:
            with fails_with_eio():
                (point / name).read_bytes()

    def test_a_flood_is_cut_short_and_counted(self, refused, tmp_path):
        self.fail_reads(refused.mount("--log-file", "log"), refused.files)
        errors = refused.stats()["errors"]
        refused.unmount()
        lines = (tmp_path / "log").read_text().splitlines()
        assert all(re.match(r"\d{4}-\d\d-\d\dT[\d:]{8}Z rowfs\[\d+\]: ", line) for line in lines)
        assert lines[0].endswith(": mounted")
        assert lines[-1].endswith(": unmounted")
        assert sum("shard.tar" in line for line in lines) == 19
        assert f"{errors - 19} more not logged" in lines[-2]

    def test_the_file_may_be_rotated(self, refused, tmp_path):
        point = refused.mount("--log-file", "log")
        (tmp_path / "log").rename(tmp_path / "log.1")
        self.fail_reads(point, refused.shuffled()[:1])
        assert "403" in (tmp_path / "log").read_text()
        assert "403" not in (tmp_path / "log.1").read_text()

    def test_standard_error_has_the_same_limit(self, rowfs, refused, tmp_path):
        point = tmp_path / "mnt"
        with (
            open(tmp_path / "log", "w") as log,
            foreground(rowfs, refused.catalog, "--only=t", point, stderr=log),
        ):
            wait_until(lambda: "mounted" in (tmp_path / "log").read_text())
            self.fail_reads(point, refused.files)
        assert len((tmp_path / "log").read_text().splitlines()) == 22

    @needs_root
    def test_a_daemon_writes_to_the_systems_socket(self, rowfs, refused, tmp_path):
        script = """
            mknod dev/fuse c 10 229 && mknod dev/null c 1 3 && touch dev/log
            mount --bind journal dev/log && mount --rbind dev /dev
            "$1" mount "$2" mnt
            cat "mnt/t/$3" || "$1" unmount mnt
        """
        (tmp_path / "dev").mkdir()
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as journal:
            journal.bind(str(tmp_path / "journal"))
            arguments = [rowfs.binary, refused.catalog, refused.shuffled()[0]]
            run_script(rowfs, "mount -t tmpfs tmpfs dev" + script, *arguments)
            notice, warning = (journal.recv(999, socket.MSG_DONTWAIT).decode() for _ in range(2))
        assert re.fullmatch(r"<29>.* rowfs\[\d+\]: .*/mnt: mounted", notice)
        assert re.fullmatch(r"<28>.* rowfs\[\d+\]: .*shard.tar.*403.*", warning)

    def test_a_file_that_cannot_be_written_is_refused(self, rowfs, tar):
        assert "--log-file no/log: No such" in rowfs.fails("mount", tar, "m", "--log-file=no/log")
        assert "at or above m/log" in rowfs.fails("mount", tar, "m", "--log-file=m/log")


class TestInheritedDescriptors:
    def test_the_callers_pipe_and_lock_are_let_go(self, rowfs, tar, tmp_path):
        point = tmp_path / "mnt"
        rowfs.mounts.append(point)
        reading, writing = os.pipe2(os.O_NONBLOCK)
        with open(writing, "wb"), tar.open() as locked:
            fcntl.flock(locked, fcntl.LOCK_EX)
            rowfs.run("mount", tar, point, pass_fds=[writing, locked.fileno()])
        with open(reading, "rb", buffering=0) as pipe, tar.open() as again:
            assert pipe.read() == b""  # None while it has a writer
            fcntl.flock(again, fcntl.LOCK_EX | fcntl.LOCK_NB)
        assert files_below(point) == FILES

    def test_one_that_an_option_names_is_kept(self, rowfs, tar, tmp_path):
        point, log = tmp_path / "mnt", tmp_path / "log"
        rowfs.mounts.append(point)
        with log.open("w") as file:
            fd = file.fileno()
            rowfs.run("mount", tar, point, f"--log-file=/dev/fd/{fd}", pass_fds=[fd])
        rowfs.unmount(point)
        assert f"{point}: unmounted" in log.read_text()


@needs_root
class TestHandedOver:
    @pytest.fixture
    def connection(self, public):
        """Mounted as Apptainer does it: plain `fuse`, writable, with no check of permissions."""
        point = public / "mnt"
        point.mkdir()
        libc = ctypes.CDLL(None)
        fd = os.open("/dev/fuse", os.O_RDWR)
        options = f"fd={fd},rootmode=40000,user_id=0,group_id=0,allow_other".encode()
        assert libc.mount(b"fuse", bytes(point), b"fuse", 0, options) == 0
        return point, fd

    def test_a_daemon_keeps_it(self, rowfs, tar, connection):
        point, fd = connection
        try:
            with open(fd, "rb"):
                rowfs.run("mount", tar, f"/dev/fd/{fd}", pass_fds=[fd])
            assert files_below(point) == FILES
        finally:
            subprocess.run(["umount", "--lazy", point], check=True)

    @pytest.fixture
    def point(self, rowfs, tar, connection):
        point, fd = connection
        with foreground(rowfs, tar, f"/dev/fd/{fd}", pass_fds=[fd]) as daemon:
            os.close(fd)
            try:
                yield point
            finally:
                subprocess.run(["umount", "--lazy", point], check=True)
            assert daemon.wait(20) == 0

    def test_it_is_read_and_controlled(self, rowfs, point):
        assert files_below(point) == FILES
        rowfs.run("warm", point / "dir")
        rowfs.run("plan", point, input=b"tool\n")
        stats = rowfs.stats(point)
        assert (stats["plan_paths"], stats["plan_unknown"]) == (1, 0)

    def test_an_open_does_not_drop_what_the_kernel_has_cached(self, rowfs, point):
        for _ in range(20):
            assert (point / "tool").read_bytes() == FILES["tool"]
        assert rowfs.stats(point)["reads"] < 10  # it may evict a page by itself

    def test_private_files_stay_private(self, point):
        assert run_as(NOBODY, "cat", point / "dir/open.txt").stdout == b"open"
        assert b"Permission denied" in run_as(NOBODY, "cat", point / "private").stderr

    def test_nothing_can_be_changed(self, point):
        assert_read_only(point / "dir", point / "private")
        assert files_below(point) == FILES

    def test_another_descriptor_is_refused(self, rowfs, tar):
        assert "/dev/fd/0: is not a descriptor of /dev" in rowfs.fails("mount", tar, "/dev/fd/0")
        assert "/dev/fd/99: No such file" in rowfs.fails("mount", tar, "/dev/fd/99")


# A new root with the system's programs, the mount at another path, and a decoy for its catalog.
IN_CONTAINER = """
mount -t tmpfs -o mode=755 tmpfs root && mkdir root/proc root/data root/old root/usr root/etc
cp "$1" root && cp -P /bin /lib* /sbin root || true
mount --rbind /usr root/usr && mount --bind /etc root/etc && mount -t proc proc root/proc
mount --bind "$2" root/data && mkdir -p "root$PWD" && cp shard.rowfs "root$PWD"
cd root && pivot_root . old && umount --lazy /old && cd /
exec setpriv --reuid "$3" --regid "$3" --clear-groups sh -ec '
    /rowfs warm /data
    /rowfs plan /data
    /rowfs stats /data --format json
    ! /rowfs sql /data "SELECT 1"'
"""


@needs_root
@pytest.mark.parametrize(("part", "user"), [("", 0), ("d1/", NOBODY)])
def test_a_container_that_sees_only_the_mount_controls_it(
    rowfs, shard, http_server, tmp_path, part, user
):
    data = shard(random_files(20, 8 * KIB, directories=2))
    point = data.mount("-o", f"allow_other,uid={NOBODY}")
    names = [name for name in data.files if name.startswith(part)]
    (tmp_path / "root").mkdir()
    done = run_script(
        rowfs,
        IN_CONTAINER,
        *[rowfs.binary, point / part, str(user)],
        namespaces=["--mount", "--pid", "--fork", "--net", "--ipc"],
        env={"PATH": "/usr/sbin:/usr/bin"},
        input="".join(f"/data/{name.removeprefix(part)}\n" for name in names),
    )
    stats = json.loads(done.stdout)
    assert (stats["plan_paths"], stats["plan_unknown"]) == (len(names), 0)
    assert f"its catalog, {data.catalog}, is out of reach here" in done.stderr

    http_server.hook = lambda request, response: Response(403)
    data.read(names)
