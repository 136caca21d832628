"""Runs the rowfs binary under test, apart from the user's cache, credentials and proxies."""

import errno
import json
import os
import re
import signal
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("ROWFS_BUILD", ROOT / "build")).resolve()
INHERITED = ("PATH", "LANG", "TMPDIR")


class Rowfs:
    """Commands and mounts of one test. Change `env` to configure those that follow."""

    def __init__(self, directory):
        self.directory = directory
        self.binary = BUILD / "rowfs"
        self.cache = directory / "cache"
        self.mounts = []
        reports = directory / "sanitizer"
        self.env = {name: os.environ[name] for name in INHERITED if name in os.environ} | {
            "HOME": str(directory / "home"),
            "ROWFS_CACHE_DIR": str(self.cache),
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_ENDPOINT_URL": "http://127.0.0.1:9",
            "HF_ENDPOINT": "http://127.0.0.1:9",
            "G_SLICE": "always-malloc",
            "G_DEBUG": "fatal-criticals",
            "ASAN_OPTIONS": f"log_path={reports}",
            "UBSAN_OPTIONS": f"log_path={reports}:print_stacktrace=1",
            "TSAN_OPTIONS": f"log_path={reports}",
        }

    @property
    def sanitizer_library(self):
        """The path of the sanitizer that the binary was built with; empty if none."""
        needed = subprocess.run(["ldd", self.binary], capture_output=True, text=True).stdout
        return next(iter(re.findall(r"/\S*lib[at]san\S*", needed)), "")

    def run(self, *arguments, status=0, input=None, **options):
        """Runs a command and checks its status, unless None. Stdout is bytes, and stderr text."""
        done = subprocess.run(
            [self.binary, *map(str, arguments)],
            **{"env": self.env, "cwd": self.directory, "timeout": 100} | options,
            input=input or b"",
            capture_output=True,
        )
        done.stderr = done.stderr.decode(errors="replace")
        assert status in (None, done.returncode), done.stderr
        return done

    def fails(self, *arguments, status=1):
        """The message of a command that must fail."""
        return self.run(*arguments, status=status).stderr

    def traffic(self, *arguments):
        """The bytes that a command reads and writes, as `rchar` and `wchar`."""
        script = ["sh", "-ec", '"$@" >/dev/null; cat /proc/$$/io', "sh", self.binary, *arguments]
        counts = subprocess.check_output(script, env=self.env, cwd=self.directory, text=True)
        return {name: int(count) for name, count in re.findall(r"(\w+): (\d+)", counts)}

    def rows(self, *arguments):
        """The rows that a command prints, as dicts."""
        output = self.run(*arguments, "--format", "json").stdout
        return [json.loads(line) for line in output.splitlines()]

    def sql(self, catalog, query, *options):
        return self.rows("sql", catalog, query, *options)

    def column(self, expression):
        """Its value for each row of table t in c.rowfs, in order."""
        rows = self.sql("c.rowfs", f"SELECT {expression} AS value FROM t ORDER BY _rowid")
        return [row["value"] for row in rows]

    def mount(self, *arguments, at=None):
        """Mounts until the test ends, and returns the mount point."""
        point = at or self.directory / f"mnt{len(self.mounts)}"
        self.mounts.append(point)
        self.last_mount = self.run("mount", *arguments, point)
        return point

    def unmount(self, point):
        self.run("unmount", point)

    def visit(self, *arguments):
        """The files that a mount shows, which then ends."""
        point = self.mount(*arguments)
        files = files_below(point)
        self.unmount(point)
        return files

    def stats(self, point):
        return self.rows("stats", point)[0]

    def close(self):
        for point in reversed(self.mounts):
            if is_mounted(point):
                try:
                    self.unmount(point)
                finally:
                    if is_mounted(point):
                        subprocess.run(["fusermount3", "-uz", point], check=False)
        reports = [path.read_text() for path in self.directory.glob("sanitizer.*")]
        assert not reports, reports[0]


def is_mounted(point):
    escaped = str(point).replace(" ", "\\040")
    return f" {escaped} " in Path("/proc/self/mountinfo").read_text()


def daemon_of(point):
    """The id of the live rowfs process that was told to mount on `point`, or None."""
    for process in Path("/proc").glob("[0-9]*"):
        try:
            arguments = (process / "cmdline").read_bytes().split(b"\0")
        except OSError:
            continue
        if arguments[1:2] == [b"mount"] and os.fsencode(point) in arguments:
            return int(process.name)
    return None


@contextmanager
def suspended(pid):
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


def wait_until(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never came to pass"
        time.sleep(0.02)


def fails_with_eio():
    """For `with`, around a read."""
    return pytest.raises(OSError, check=lambda error: error.errno == errno.EIO)


def files_below(root):
    """Each regular file's bytes, by its relative path."""
    return {
        str(path.relative_to(root)): path.read_bytes()
        for path in Path(root).rglob("*")
        if path.is_file() and not path.is_symlink()
    }


def disk_use(directory):
    """Allocated bytes, while files come and go."""
    du = subprocess.run(["du", "-sB1", directory], capture_output=True, check=False)
    return int(du.stdout.split()[0]) if du.stdout else 0


def corpus_files(kind):
    """Public sample files of one kind, where ROWFS_CORPUS names a directory of them."""
    corpus = os.environ.get("ROWFS_CORPUS")
    return sorted(Path(corpus, kind).iterdir()) if corpus else []
