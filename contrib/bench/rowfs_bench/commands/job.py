"""Times a command line, and checks what it did."""

import ctypes
import itertools
import os
import select
import shlex
import shutil
import signal
import subprocess
import sys
import time
from contextlib import chdir
from dataclasses import dataclass
from string import Template

from ..library import with_package
from ..mixed import ROWS_A_FILE
from ..places import BUILD, CLIENTS, PEERS, ROOT
from ..timing import median_of
from ..trial import PATIENCE, Outcome, Trial, TrialError

LIBC = ctypes.CDLL(None)  # some builds of Python lack os.pidfd_open()


@dataclass(frozen=True)
class Job:
    """Lines of shell, run where `data`, `build` and `root` lead to the data set, the build and the
    checkout. They may use the variables of `facts`, and `$run`. What the command prints goes
    to the file `output`."""

    command: str
    check: str  # must succeed after the last run
    before: str = ""  # the first run
    reset: str = ""  # before each run

    def __call__(self, trial: Trial) -> Outcome:
        shell = Shell(trial)
        runs = itertools.count()

        def once() -> float:
            shell.facts["run"] = next(runs)
            if self.reset:
                shell.run(self.reset)
                os.sync()
            return shell.time(shell.words(self.command))

        try:
            shell.run(self.before)
            if self.command.startswith("calls.py "):
                seconds = ask_client(trial, shell.words(self.command))
            else:
                seconds = median_of(once)
            shell.run(self.check)
        finally:
            if (trial.directory / "mnt").is_mount():
                subprocess.run(["fusermount3", "-uz", trial.directory / "mnt"], check=True)
        return Outcome(len(trial.data.files), seconds, trial.data.size)


def ask_client(trial: Trial, words: list[str]) -> float:
    """It times itself, so as to leave out the start of Python."""
    client = with_package(trial, sys.executable, CLIENTS / words[0], *words[1:])
    return float(trial.run(client).output)


def facts(trial: Trial) -> dict[str, object]:
    files = trial.data.files
    return {
        "files": len(files),
        "bytes": trial.data.size,
        "rows": len(files) * ROWS_A_FILE,
        "one": files[len(files) // 2].name,
        "digests": sum(file.digest for file in files) % 2**64,
        "endpoint": trial.server.url,
    }


class Shell:
    def __init__(self, trial: Trial) -> None:
        self.trial, self.facts = trial, facts(trial)
        self.env = trial.env | {"PATH": f"{BUILD}:{os.environ['PATH']}:{PEERS}"}
        for name, place in {"data": trial.data.directory, "build": BUILD, "root": ROOT}.items():
            (trial.directory / name).symlink_to(place)

    def expand(self, line: str) -> str:
        return Template(line).safe_substitute(self.facts)

    def words(self, line: str) -> list[str]:
        """Only a line of several commands pays for starting a shell."""
        line = self.expand(line)
        return ["sh", "-c", line] if " | " in line or " && " in line else shlex.split(line)

    def run(self, line: str) -> None:
        try:
            self.time(["sh", "-ec", self.expand(line)], output="unread")
        except TrialError as error:
            raise TrialError(f"{error} | in: {self.expand(line)}") from None

    def time(self, words: list[str], output: str = "output") -> float:
        """With no pipe to drain and no polling, which would take as long as a short command."""
        program = shutil.which(words[0], path=self.env["PATH"]) or words[0]
        append = os.O_WRONLY | os.O_CREAT | os.O_APPEND
        files = [
            (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
            (os.POSIX_SPAWN_OPEN, 1, output, append, 0o644),
            (os.POSIX_SPAWN_OPEN, 2, "log", append, 0o644),
        ]
        (self.trial.directory / output).unlink(missing_ok=True)
        with chdir(self.trial.directory):
            start = time.perf_counter()
            pid = os.posix_spawn(program, words, self.env, file_actions=files, setpgroup=0)
        with open(LIBC.pidfd_open(pid, 0), "rb", buffering=0) as process:
            ended = False
            try:
                ended = bool(select.select([process], [], [], PATIENCE)[0])
                seconds = time.perf_counter() - start
            finally:
                if not ended:
                    os.killpg(pid, signal.SIGKILL)
                status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        if status != 0:
            raise self.trial.failure(words, f"ended with status {status}" if ended else "hung")
        return seconds
