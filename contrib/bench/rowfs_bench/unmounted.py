"""What the rows time with no mount to read: ceilings, indexing, and Parquet libraries."""

import sys
import time

from .data import File, shuffled
from .link import BUCKET
from .mounts import (
    LONG_BOX,
    STEADY_BOX,
    TABLE,
    ratarmount_command,
    rclone_copy,
    rowfs_add,
    tuned_rclone_on_tars,
)
from .places import CLIENTS, ROWFS
from .reader import fetch, fetch_in_bulk
from .trial import Command, Outcome, Trial, TrialError, Work
from .work import random_rows


def fetch_each(connections: int = 0) -> Work:
    """One request a file, by default on one connection a reader."""

    def work(trial: Trial) -> Outcome:
        ranges = ((f"loose/{file.name}", 0, file.size) for file in shuffled(trial.data.files, 1))
        return fetch(trial, ranges, connections or trial.case.readers, STEADY_BOX / 2)

    return work


def download(trial: Trial) -> Outcome:
    return fetch_in_bulk(trial, f"--save={trial.folder('download')}")


def download_with_rclone(trial: Trial) -> Outcome:
    seconds = trial.run(rclone_copy(trial, trial.folder("download")), role="rclone").seconds
    return Outcome(len(trial.data.files), seconds, trial.data.size)


def index_with_rowfs(trial: Trial) -> Outcome:
    catalog = trial.directory / "catalog.rowfs"
    seconds = trial.run(rowfs_add(trial, catalog), role="rowfs").seconds
    query = f"SELECT count(*) FROM {TABLE}"
    rows = int(trial.run([ROWFS, "sql", "--format=csv", catalog, query]).output.split()[-1])
    if rows != len(trial.data.files):
        raise TrialError(f"the catalog has {rows} rows")
    return Outcome(rows, seconds, trial.data.size, index_size=catalog.stat().st_size)


def time_ratarmount(trial: Trial, folder: str) -> Outcome:
    """It has no command that only indexes: it mounts when it has finished."""
    tars = [f"{folder}/{path.name}" for path in trial.data.objects(trial.case.form)]
    start = time.perf_counter()
    with trial.mounted([*ratarmount_command(trial), *tars], "ratarmount") as root:
        seconds = time.perf_counter() - start
        if not (root / trial.data.files[-1].name).exists():
            raise TrialError("the index lacks the last file")
    return Outcome(len(trial.data.files), seconds, trial.data.size)


def index_with_ratarmount(trial: Trial) -> Outcome:
    return time_ratarmount(trial, f"{trial.server.url}/{BUCKET}/{trial.case.form}")


def index_local_with_ratarmount(trial: Trial) -> Outcome:
    return time_ratarmount(trial, str(trial.data.directory / trial.case.form))


def index_with_ratarmount_over_rclone(trial: Trial) -> Outcome:
    with tuned_rclone_on_tars(trial) as folder:
        return time_ratarmount(trial, str(folder))


def run_client(trial: Trial, library: str, task: str, wanted: list[File], box: float) -> Outcome:
    form = trial.case.form
    keys = [f"{BUCKET}/{form}/{path.name}" for path in trial.data.objects(form)]
    options = ["--rows=rows", f"--threads={trial.case.readers}", f"--seconds={box}"]
    client = CLIENTS / "parquet_rows.py"
    command: Command = [sys.executable, client, *options, f"{library}-{task}", *keys]
    return read_rows(trial, command, library, wanted)


def read_rows(trial: Trial, command: Command, role: str, wanted: list[File]) -> Outcome:
    """Has a library's client read the rows that the file `rows` lists, and checks its hashes."""
    files = trial.data.files
    row_of = {file: row for row, file in enumerate(files)}
    (trial.directory / "rows").write_text(" ".join(str(row_of[file]) for file in wanted))
    seconds, *lines = trial.run(command, role=role).output.splitlines()
    digests = {int(row): int(digest) for row, digest in map(str.split, lines)}
    if any(files[row].digest != digest for row, digest in digests.items()):
        raise TrialError("wrong bytes")
    read = [file for file in wanted if row_of[file] in digests]
    size = sum(file.size for file in read)
    return Outcome(len(read), float(seconds), size, complete=len(read) == len(wanted))


def pick_rows(library: str) -> Work:
    # A stream has no random access: it takes its rows as they pass, and needs longer.
    box = LONG_BOX if library == "datasets" else STEADY_BOX
    return lambda trial: run_client(trial, library, "pick", random_rows(trial), box)


def scan_rows(library: str) -> Work:
    return lambda trial: run_client(trial, library, "scan", trial.data.files, LONG_BOX)
