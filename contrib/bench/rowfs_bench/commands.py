"""What the rows time on the commands that work on local files, beside the usual tools."""

import os
import shlex
import statistics
import sys
from collections.abc import Callable
from pathlib import Path

from .library import with_package
from .mounts import rowfs
from .places import CLIENTS, ROWFS
from .trial import Command, Outcome, Trial, TrialError, Work
from .work import check_copies

SHORT_RUNS = 9

Maker = Callable[[Trial], Command]


def tar_of(trial: Trial) -> Path:
    return trial.data.objects("tar")[0]


def indexed(trial: Trial, *options: str) -> Path:
    trial.run([ROWFS, "add", "c.rowfs", "t", tar_of(trial), *options])
    return trial.directory / "c.rowfs"


def whole(trial: Trial, seconds: float) -> Outcome:
    return Outcome(len(trial.data.files), seconds, trial.data.size)


def extract(make: Maker) -> Work:
    def work(trial: Trial) -> Outcome:
        seconds = trial.run(make(trial)).seconds
        out = trial.directory / "out"
        check_copies(
            trial, ((str(p.relative_to(out)), p.read_bytes()) for p in out.glob("*/*")), True
        )
        return whole(trial, seconds)

    return work


EXPORT = {
    "rowfs": extract(lambda trial: [ROWFS, "export", indexed(trial), "t", "out"]),
    "tar": extract(lambda trial: ["tar", "-xf", tar_of(trial), "-C", trial.folder("out")]),
}


def print_one(make: Callable[[Trial, str], Command]) -> Work:
    def work(trial: Trial) -> Outcome:
        file = trial.data.files[len(trial.data.files) // 2]
        script = shlex.join(map(str, make(trial, file.name))) + " >one"
        seconds = statistics.median(
            trial.run(["sh", "-c", script]).seconds for _ in range(SHORT_RUNS)
        )
        trial.run(["cmp", "one", trial.data.directory / "loose" / file.name])
        return Outcome(1, seconds, file.size)

    return work


CAT = {
    "rowfs": print_one(lambda trial, name: [ROWFS, "cat", indexed(trial), f"t/{name}"]),
    "tar": print_one(lambda trial, name: ["tar", "-xOf", tar_of(trial), "--occurrence", name]),
}


def query(make: Callable[[Path, str], Command]) -> Work:
    def work(trial: Trial) -> Outcome:
        sql = (
            "SELECT sum(bytes) FROM (SELECT sum(size) AS bytes FROM t GROUP BY substr(path, 1, 4))"
        )
        command = make(indexed(trial), sql)
        runs = [trial.run(command) for _ in range(SHORT_RUNS)]
        if runs[0].output.split()[-1] != str(trial.data.size):
            raise TrialError("the sum is wrong")
        return whole(trial, statistics.median(run.seconds for run in runs))

    return work


QUERY = {
    "rowfs": query(lambda catalog, sql: [ROWFS, "sql", "--format=csv", catalog, sql]),
    "sqlite3": query(lambda catalog, sql: ["sqlite3", catalog, sql]),
}


def run_once(make: Maker) -> Work:
    def work(trial: Trial) -> Outcome:
        command = make(trial)
        os.sync()
        return whole(trial, trial.run(command).seconds)

    return work


INDEX = {
    "rowfs": run_once(lambda trial: [ROWFS, "add", "c.rowfs", "t", tar_of(trial)]),
    "tar": run_once(lambda trial: ["tar", "-tvf", tar_of(trial)]),
}
VERIFY = {
    "rowfs": run_once(lambda trial: [ROWFS, "verify", "--deep", indexed(trial, "--copy")]),
    "cksum": run_once(lambda trial: ["cksum", tar_of(trial)]),
}


def warm(trial: Trial) -> Outcome:
    with rowfs(trial) as tree:
        return whole(trial, trial.run([ROWFS, "warm", tree.root]).seconds)


def write_with(library: str) -> Work:
    def work(trial: Trial) -> Outcome:
        os.sync()
        client: Command = [sys.executable, CLIENTS / "write.py", library, trial.data.directory]
        return whole(trial, float(trial.run(with_package(trial, *client), role=library).output))

    return work
