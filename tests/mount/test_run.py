"""`rowfs run`, and what `mount` and `run` do for each kind of user and system."""

import errno
import os
import pty
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from support.archives import write_tar
from support.harness import is_mounted, wait_until
from support.servers import http_server
from support.tar_catalog import FILES
from support.terminal import CTRL_C, take_terminal

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root to become other users")

# Prints each signal that it gets, and a file that it reads then. Signals are taken lowest first.
REPORT_SIGNALS = """
import signal
numbers = {signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGUSR1, signal.SIGTERM}
signal.pthread_sigmask(signal.SIG_BLOCK, numbers | {signal.SIGWINCH})
print("ready", flush=True)
while (number := signal.sigwait(numbers | {signal.SIGWINCH})) != signal.SIGWINCH:
    print(int(number), open("mnt/a.txt").read(), end="", flush=True)
"""
WAIT = ["sh", "-c", "exec 3<mnt/a.txt; echo ready; exec sleep 100"]


@pytest.fixture
def point(rowfs):
    """The mount point for a.tar, on which nothing may be left."""
    write_tar(rowfs.directory / "a.tar", FILES)
    rowfs.mounts.append(point := rowfs.directory / "mnt")
    yield point
    assert not is_mounted(point)


def run(rowfs, *command, **options):
    return rowfs.run("run", "a.tar", "mnt", "--", *command, **options)


def children(pid):
    """Oldest first: of rowfs, the daemon and then the command."""
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def state(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    except OSError:
        return "Z"


@contextmanager
def started(rowfs, *command, **options):
    """Gives rowfs once the command has printed "ready". No child of it may outlive the block."""
    with subprocess.Popen(
        [rowfs.binary, "run", "a.tar", "mnt", "--", *command],
        **{"env": rowfs.env, "cwd": rowfs.directory, "stdin": subprocess.PIPE} | options,
        stdout=subprocess.PIPE,
        start_new_session=True,
        text=True,
    ) as process:
        try:
            assert process.stdout.readline() == "ready\n"
            others = children(process.pid)
            yield process
            wait_until(lambda: all(state(pid) == "Z" for pid in others))
        finally:
            process.kill()


def test_the_command_has_the_files_and_the_standard_streams(rowfs, point):
    done = run(rowfs, "cat", "--", "-", "mnt/sub/deep/c.bin", input=b"typed")
    assert (done.stdout, done.stderr) == (b"typed" + FILES["sub/deep/c.bin"], "")
    assert run(rowfs, "cat", "mnt/a.txt", preexec_fn=lambda: os.closerange(0, 1)).stdout


def test_it_takes_the_options_of_a_mount(rowfs, point):
    options = ["--where", "path = 'a.txt'", "-o", "umask=077", "--log-file", "log"]
    done = rowfs.run("run", "a.tar", "mnt", *options, "--", "sh", "-c", "stat -c '%n %a' mnt/*")
    assert done.stdout == b"mnt/a.txt 600\n"
    assert f"{point}: unmounted" in (rowfs.directory / "log").read_text()


def test_the_working_directory_can_be_the_mount_point(rowfs, point):
    point.mkdir()
    assert rowfs.run("run", "../a.tar", ".", "--", "cat", "a.txt", cwd=point).stdout == b"alpha\n"


def test_the_command_inherits_what_it_would_without_rowfs(rowfs, point, http_server):
    def prepare():
        resource.setrlimit(resource.RLIMIT_NOFILE, (200, 2000))
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGUSR2})
        for number in [signal.SIGHUP, signal.SIGPIPE, signal.SIGCHLD]:
            signal.signal(number, signal.SIG_IGN)

    write_tar(http_server.root / "a.tar", FILES)
    source = f"{http_server.url}/a.tar?X-Amz-Signature=secret"
    for command in [
        ["grep", "-hE", "^Sig(Blk|Ign)|open files", "/proc/self/status", "/proc/self/limits"],
        ["ls", "/proc/self/fd"],
        ["env", "ARGUMENT=https://user:password@host/"],
    ]:
        expected = subprocess.check_output(command, env=rowfs.env, preexec_fn=prepare)
        done = rowfs.run("run", source, "mnt", "--", *command, preexec_fn=prepare)
        assert done.stdout == expected


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        (["sh", "-c", "exit 42"], 42, ""),
        (["sh", "-c", "kill -TERM $$"], -signal.SIGTERM, ""),
        (["sh", "-c", "kill -KILL $$"], -signal.SIGKILL, ""),
        (["./a.tar"], 126, "rowfs: ./a.tar: Permission denied\n"),
        (["./missing"], 127, "rowfs: ./missing: command not found\n"),
    ],
)
def test_the_status_is_the_commands(rowfs, point, command, status, message):
    assert run(rowfs, *command, status=status).stderr == message


def test_the_command_is_not_run_if_the_mount_fails(rowfs, point):
    assert "missing.tar" in rowfs.fails("run", "missing.tar", "mnt", "--", "touch", "ran")
    rowfs.fails("run", "a.tar", "mnt", "-o", "nonsense", "--", "touch", "ran", status=2)
    assert not (rowfs.directory / "ran").exists()


@pytest.mark.parametrize("target", ["rowfs", "name", "group", "terminal"])
def test_a_signal_arrives_once_and_the_mount_outlasts_it(rowfs, point, target):
    master, slave = pty.openpty()
    command = [sys.executable, "-c", REPORT_SIGNALS]
    with started(rowfs, *command, stdin=slave, preexec_fn=take_terminal) as process:
        keys = {signal.SIGINT: CTRL_C, signal.SIGQUIT: b"\x1c"}
        others = [] if target == "terminal" else [signal.SIGHUP, signal.SIGUSR1, signal.SIGTERM]
        named = [
            pid
            for pid in [process.pid, *children(process.pid)]
            if b"rowfs\0run" in Path(f"/proc/{pid}/cmdline").read_bytes()
        ]
        for number in [*keys, *others]:
            if target in ["rowfs", "name"]:
                for pid in named if target == "name" else [process.pid]:
                    os.kill(pid, number)
                assert process.stdout.readline() == f"{number} alpha\n"
                continue
            # While rowfs is stopped, a second signal from it cannot merge with the first.
            process.send_signal(signal.SIGSTOP)
            wait_until(lambda: state(process.pid) == "T")
            if target == "group":
                os.killpg(process.pid, number)
            else:
                os.write(master, keys[number])
            assert process.stdout.readline() == f"{number} alpha\n"
            process.send_signal(signal.SIGCONT)
            wait_until(lambda: state(process.pid) == "S")
        process.send_signal(signal.SIGWINCH)
        assert (process.stdout.read(), process.wait()) == ("", 0)
    os.close(master)
    os.close(slave)


@pytest.mark.parametrize("kill", [os.kill, os.killpg])
def test_sigkill_leaves_no_mount_and_no_process(rowfs, point, kill):
    with started(rowfs, *WAIT) as process:
        assert is_mounted(point)
        kill(process.pid, signal.SIGKILL)


def test_a_signal_ends_it_while_it_indexes(rowfs, point, http_server):
    write_tar(http_server.root / "a.tar", FILES)
    http_server.delay = 60
    command = [rowfs.binary, "run", f"{http_server.url}/a.tar", point, "--", "true"]
    with subprocess.Popen(command, env=rowfs.env) as process:
        wait_until(lambda: http_server.log)
        [daemon] = children(process.pid)
        process.terminate()
        assert process.wait() == -signal.SIGTERM
        wait_until(lambda: state(daemon) == "Z")


def test_a_file_that_stays_open_does_not_keep_the_mount(rowfs, point):
    with started(rowfs, "sh", "-c", "echo ready; read line") as process:
        daemon = children(process.pid)[0]
        fd = os.open(point / "sub/deep/c.bin", os.O_RDONLY)
        process.communicate("\n")
        assert (process.returncode, state(daemon), is_mounted(point)) == (0, "Z", False)
        with pytest.raises(OSError, check=lambda error: error.errno == errno.ENOTCONN):
            os.read(fd, 1)
        with suppress(OSError):
            os.close(fd)


def test_the_death_of_the_daemon_is_reported_and_its_mount_cleared(rowfs, point):
    with started(rowfs, *WAIT, stderr=subprocess.PIPE) as process:
        os.kill(children(process.pid)[0], signal.SIGKILL)
        process.terminate()
        assert "the daemon died" in process.communicate()[1]


# The mount namespace has its own /dev, and its own view of /usr/bin, which `setup` may change.
AS_USER = """
mount -t tmpfs tmpfs private && mkdir private/dev private/upper private/work
mknod -m 666 private/dev/fuse c 10 229 && mknod -m 666 private/dev/null c 1 3
mount --bind private/dev /dev
mount -t overlay -o lowerdir=/usr/bin,upperdir=private/upper,workdir=private/work overlay /usr/bin
eval "$1"
exec setpriv --reuid 1 --regid 2 --clear-groups $restrictions sh -ec "$2"
"""
FUSE_2 = "rm -f /usr/bin/fusermount; mv /usr/bin/fusermount3 /usr/bin/fusermount"
NO_FUSERMOUNT = "rm /usr/bin/fusermount*"
# The limit is that of a new user namespace, and the machine's own stays as it is.
NO_NAMESPACES = """restrictions="unshare --map-root-user sh limit"
echo 'echo 0 >/proc/sys/user/max_user_namespaces; exec setpriv --bounding-set=-all "$@"' >limit"""


@pytest.fixture
def as_user(rowfs):
    """as_user(setup, script) runs the first as root and the second as user 1, beside ./rowfs."""
    with tempfile.TemporaryDirectory() as home:
        shutil.copy(rowfs.binary, home)
        write_tar(Path(home, "a,b.tar"), FILES)
        os.mkdir(f"{home}/private")
        os.chown(home, 1, 2)
        env = {"HOME": home, "ROWFS_CACHE_DIR": f"{home}/cache", "PATH": "/usr/sbin:/usr/bin"}
        env |= {"ASAN_OPTIONS": "", "UBSAN_OPTIONS": ""}
        yield lambda setup, script: subprocess.run(
            ["unshare", "--mount", "sh", "-ec", AS_USER, "sh", setup, script],
            cwd=home,
            env=rowfs.env | env,
            capture_output=True,
            text=True,
            timeout=100,
        )


LEAVE_A_CHILD_AND_BE_KILLED = """
export outside=$(readlink /proc/self/ns/user)
./rowfs run a,b.tar mnt -- sh -ec '
    cat mnt/a.txt
    echo $(id -u) $(id -g) $(stat -c "%u %g" mnt/a.txt) $(grep CapEff /proc/self/status)
    test $(readlink /proc/self/ns/user) = $outside && echo outside || echo inside
    ./rowfs stats mnt >/dev/null
    exec 3<mnt/a.txt; sleep 100 >/dev/null 2>&1 & echo $! >child'
grep -c $PWD/mnt /proc/$(cat child)/mounts || kill $(cat child)
./rowfs run a,b.tar mnt -- sh -c 'kill -KILL $PPID; exec sleep 100' 2>&1 | cat
grep -c $PWD/mnt /proc/self/mounts || true
"""


@needs_root
@pytest.mark.parametrize(
    ("setup", "namespace"),
    [
        ("", "outside"),
        (FUSE_2, "outside"),
        (NO_FUSERMOUNT, "inside"),
        ("chmod u-s /usr/bin/fusermount3", "inside"),
        ("restrictions=--no-new-privs", "inside"),
    ],
)
def test_an_ordinary_user_runs_a_command(as_user, setup, namespace):
    done = as_user(setup, LEAVE_A_CHILD_AND_BE_KILLED)
    identity = "1 2 1 2 CapEff: 0000000000000000"
    assert done.stdout.splitlines() == ["alpha", identity, namespace, "0", "0"], done.stderr


@needs_root
def test_an_ordinary_user_mounts_through_the_fusermount_of_fuse_2(as_user):
    script = "./rowfs mount a,b.tar mnt; cat mnt/a.txt; ./rowfs unmount mnt; ls mnt"
    done = as_user(FUSE_2, script)
    assert (done.returncode, done.stdout) == (0, "alpha\n"), done.stderr


@needs_root
@pytest.mark.parametrize(
    ("setup", "call", "cause"),
    [
        ("rm /dev/fuse", "mount {} mnt", "/dev/fuse: No such file"),
        ("rm /dev/fuse", "run {} mnt -- true", "/dev/fuse: No such file"),
        ("chmod 600 /dev/fuse", "mount {} mnt", "/dev/fuse: Permission denied"),
        ("ln -f /dev/null /dev/fuse", "run {} mnt -- true", "is not the FUSE device"),
        (NO_FUSERMOUNT, "mount {} mnt", "'rowfs run' mounts without them"),
        (NO_NAMESPACES, "run {} mnt -- true", "user.max_user_namespaces"),
    ],
)
def test_where_it_cannot_mount_it_says_at_once_what_works(as_user, http_server, setup, call, cause):
    done = as_user(setup, f"./rowfs {call.format(f'{http_server.url}/a.tar')}")
    assert (done.returncode, done.stdout, http_server.log) == (1, "", [])
    assert cause in done.stderr
    assert "'rowfs cat', 'rowfs export' and the Python package" in done.stderr
