"""One contender's one attempt at a row: its server, its processes, and what they consumed."""

import mmap
import os
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from .data import Data
from .link import Link, Server, serve
from .places import SPARK_JAVA
from .results import Measurement

Command = Sequence[str | Path]

MADV_POPULATE_WRITE = 23  # Python has no name for it
PATIENCE = 120  # seconds, after which a step with no time box is taken to have hung


class TrialError(Exception):
    """A contender failed, hung or gave wrong bytes."""


@dataclass(frozen=True)
class Case:
    """What all contenders of a row are given."""

    data: Data
    form: str  # of the data, for those that read packed files
    link: Link
    readers: int
    cache_limit: int
    scratch: Path  # on the disk that caches and copies go to
    more_forms: tuple[str, ...] = ()
    light: bool = False  # as in Row


class Outcome(NamedTuple):
    amount: float  # of files, as a rule
    seconds: float
    size: int  # the bytes that this work stands for
    complete: bool = True
    index_size: int = 0


class Finished(NamedTuple):
    output: str
    seconds: float
    complete: bool


@dataclass
class Trial:
    case: Case
    directory: Path
    server: Server
    memory: dict[str, int] = field(default_factory=dict)  # each program's peak
    cache_peak: int = 0
    counted_from: tuple[int, int] = (0, 0)

    @property
    def data(self) -> Data:
        return self.case.data

    def folder(self, name: str) -> Path:
        (self.directory / name).mkdir(exist_ok=True)
        return self.directory / name

    @property
    def cache(self) -> Path:
        return self.directory / "cache"

    @property
    def env(self) -> dict[str, str]:
        env = self.server.env | {"PATH": os.environ["PATH"], "LC_ALL": "C.UTF-8"}
        env["JAVA_HOME"] = str(SPARK_JAVA)
        return env | dict.fromkeys(["HOME", "TMPDIR"], str(self.directory))

    def restart_counts(self) -> None:
        """Leaves the requests and bytes so far out of the measurement."""
        self.counted_from = self.server.counts()

    @contextmanager
    def process(self, command: Command, role: str | None) -> Iterator[subprocess.Popen[bytes]]:
        """Interrupts the process if it is still running at the end. With a `role`, its peak
        memory counts as the contender's."""
        peak = self.directory / f"{role}.peak"
        # GNU time outlives SIGINT. Our own wait4() would report this Python's memory as a floor.
        timer: Command = ["time", "--quiet", "--format=%M", f"--output={peak}"] if role else []
        with (self.directory / "log").open("ab") as log:
            process = subprocess.Popen(
                [*timer, *command],
                env=self.env,
                cwd=self.directory,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=log,
                start_new_session=True,
            )
        with process:
            try:
                yield process
            finally:
                stop(process)
        if role:
            self.memory[role] = max(self.memory.get(role, 0), int(peak.read_text() or 0) * 1024)

    def run(self, command: Command, box: float | None = None, role: str | None = None) -> Finished:
        """Runs a command to its end, or for `box` seconds."""
        start = time.perf_counter()
        with self.process(command, role) as process:
            try:
                output, _ = process.communicate(timeout=box or PATIENCE)
            except subprocess.TimeoutExpired:
                if box:
                    return Finished("", box, complete=False)
                raise self.failure(command, "hung") from None
            seconds = time.perf_counter() - start
        if process.returncode != 0:
            raise self.failure(command, f"ended with status {process.returncode}")
        return Finished(output.decode(), seconds, complete=True)

    @contextmanager
    def mounted(self, command: Command, role: str) -> Iterator[Path]:
        """Runs a filesystem that stays in the foreground, and takes its mount point last."""
        point = self.folder(role)
        with self.process([*command, point], role) as process:
            try:
                deadline = time.monotonic() + PATIENCE
                while f" {point} ".encode() not in mount_table():
                    if process.poll() is not None or time.monotonic() > deadline:
                        raise self.failure(command, "did not mount")
                    time.sleep(0.005)
                point.stat()
                yield point
                self.sample_cache()
            finally:
                subprocess.run(["fusermount3", "-uzq", point], check=False)
                with suppress(subprocess.TimeoutExpired):
                    process.wait(10)
        if process.returncode != 0:
            raise self.failure(command, f"ended with status {process.returncode}")

    def failure(self, command: Command, what: str) -> TrialError:
        log = (self.directory / "log").read_text(errors="replace").strip().splitlines()
        return TrialError(" | ".join([f"{Path(command[0]).name} {what}", *log[-3:]]))

    def sample_cache(self) -> None:
        self.cache_peak = max(self.cache_peak, disk_usage(self.cache))

    @contextmanager
    def watching_cache(self) -> Iterator[None]:
        finished = threading.Event()

        def watch() -> None:
            # Spend no more than 2% of a core, so as not to slow a cache of many files.
            cost = 0.0
            while not finished.wait(max(0.05, 50 * cost)):
                start = time.thread_time()
                self.sample_cache()
                cost = time.thread_time() - start

        watcher = threading.Thread(target=watch)
        watcher.start()
        try:
            yield
        finally:
            finished.set()
            watcher.join()


Work = Callable[[Trial], Outcome]


def mount_table() -> bytes:
    return Path("/proc/self/mountinfo").read_bytes().replace(b"\\040", b" ")


def stop(process: subprocess.Popen[bytes]) -> None:
    for number in (signal.SIGINT, signal.SIGKILL):
        if process.poll() is None:
            os.killpg(process.pid, number)
            with suppress(subprocess.TimeoutExpired):
                process.wait(5)


def disk_usage(directory: Path) -> int:
    total = 0
    for parent, _, names in os.walk(directory):
        for name in names:
            with suppress(FileNotFoundError):  # just evicted
                total += os.lstat(f"{parent}/{name}").st_blocks * 512
    return total


def claim_memory(size: int) -> None:
    """A virtual machine may hand free memory back to its host, and then pays ten times the usual
    price for each page that it uses again. Without this, a contender's figure would depend on how
    much the one before it had just freed. Small pages come from scraps and large ones from whole
    blocks, and the page cache uses both."""
    with mmap.mmap(-1, size // 2, flags=mmap.MAP_PRIVATE) as large:
        large.madvise(mmap.MADV_HUGEPAGE)
        large.madvise(MADV_POPULATE_WRITE)
        mmap.mmap(-1, size // 2, flags=mmap.MAP_PRIVATE | mmap.MAP_POPULATE).close()


def bring_into_memory(paths: list[Path]) -> None:
    """Else the first contender alone would wait for the server's disk."""
    with open(os.devnull, "wb") as nowhere:
        for path in paths:
            with path.open("rb") as file:
                while os.sendfile(nowhere.fileno(), file.fileno(), None, 1 << 30):
                    pass


def measure(case: Case, work: Work) -> Measurement:
    bucket = case.scratch if case.light else case.data.directory  # the server lists it as it starts
    with (
        tempfile.TemporaryDirectory(dir=case.scratch) as scratch,
        serve(case.link, bucket, Path(scratch)) as server,
    ):
        trial = Trial(case, Path(scratch), server)
        for form in (case.form, *(case.more_forms if case.light else ["loose"])):
            bring_into_memory(case.data.objects(form))
        claim_memory(case.data.size // 2 if case.light else case.data.size * 5 // 2)
        with trial.watching_cache():
            outcome = work(trial)
        requests, fetched = server.counts()
    if not outcome.amount:
        raise TrialError("nothing was read in the time allowed")
    return Measurement(
        amount=outcome.amount,
        seconds=outcome.seconds,
        complete=outcome.complete,
        size=outcome.size,
        requests=requests - trial.counted_from[0],
        fetched=fetched - trial.counted_from[1],
        memory=sum(trial.memory.values()),
        cache_peak=trial.cache_peak,
        cache_limit=case.cache_limit,
        index_size=outcome.index_size,
    )
