"""What the rows time on Lance, Paimon and Hudi tables."""

import shutil
from pathlib import Path

from .data import Data, shuffled
from .lake_formats import Lake
from .mounts import LONG_BOX, TABLE
from .places import ROWFS
from .trial import Outcome, Trial, TrialError, Work
from .unmounted import read_rows

MANY_ROWS = 1_000_000
APPENDED_ROWS = 1000
PATIENCE = 600


def kept_table(lake: Lake, trial: Trial, rows: int) -> Path:
    """A local directory with a table of small out-of-line values."""
    form = f"{lake.name}-{rows}-rows"

    def make(data: Data, out: Path) -> None:
        lake.write("write-rows", out, data.directory / form, "0", str(rows))

    trial.data.make({form: make})
    return trial.data.directory / form


def time_rowfs(lake: Lake, trial: Trial, rows: int, verb: str, *arguments: str | Path) -> float:
    """Runs a command that leaves so many rows in the catalog."""
    catalog = "one-row.rowfs" if rows == 1 else "many-rows.rowfs"
    command = [*lake.with_connector(trial.directory), ROWFS, verb, catalog, TABLE, *arguments]
    seconds = trial.run(command, box=PATIENCE, role="rowfs").seconds
    query = f"SELECT count(image) FROM {TABLE}"
    found = trial.run([ROWFS, "sql", "--format=csv", catalog, query]).output.split()[-1]
    if int(found) != rows:
        raise TrialError(f"the catalog has {found} blobs, not {rows}")
    return seconds


def start_up(lake: Lake, trial: Trial) -> float:
    """The time that it takes to find a table of one row unchanged."""
    time_rowfs(lake, trial, 1, "add", kept_table(lake, trial, 1) / lake.below)
    return min(time_rowfs(lake, trial, 1, "refresh") for _ in range(3))


def index_many(lake: Lake, start_up_aside: bool = False) -> Work:
    def work(trial: Trial) -> Outcome:
        rows = trial.data.scaled(MANY_ROWS)
        seconds = time_rowfs(lake, trial, rows, "add", kept_table(lake, trial, rows) / lake.below)
        if start_up_aside:
            return Outcome(1, max(seconds - start_up(lake, trial), 1e-3), 0)
        return Outcome(rows, seconds, 0)

    return work


def scan_many(lake: Lake) -> Work:
    def work(trial: Trial) -> Outcome:
        rows = trial.data.scaled(MANY_ROWS)
        command = lake.client("scan", kept_table(lake, trial, rows) / lake.below)
        found, seconds = trial.run(command, role=lake.library).output.split()
        if int(found) != rows:
            raise TrialError(f"the scan gave {found} rows")
        return Outcome(rows, float(seconds), 0)

    return work


def refresh_after_append(lake: Lake) -> Work:
    def work(trial: Trial) -> Outcome:
        rows, more = trial.data.scaled(MANY_ROWS), trial.data.scaled(APPENDED_ROWS)
        copy = trial.directory / "table"
        shutil.copytree(kept_table(lake, trial, rows), copy)
        time_rowfs(lake, trial, rows, "add", copy / lake.below)
        lake.write("write-rows", copy, copy, str(rows), str(more))
        seconds = time_rowfs(lake, trial, rows + more, "refresh")
        return Outcome(1, max(seconds - start_up(lake, trial), 1e-3), 0)

    return work


def read_with_library(lake: Lake, reader: str, in_order: bool) -> Work:
    def work(trial: Trial) -> Outcome:
        wanted = trial.data.files if in_order else shuffled(trial.data.files, 1)
        command = lake.client("read", lake.uri, reader, "rows", str(LONG_BOX))
        return read_rows(trial, command, reader, wanted)

    return work
