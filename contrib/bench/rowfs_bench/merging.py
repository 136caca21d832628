"""What the rows time when shards are scanned elsewhere: the merge, which one machine does alone."""

import os
import tarfile
from collections.abc import Callable
from io import BytesIO
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from .data import Data
from .places import ROWFS
from .trial import Outcome, Trial, TrialError, Work
from .writing import sql

ROWS = 1_000_000
SHARDS = 100
LABELS = 1000


def value_of(row: int) -> bytes:
    return b"\xff\xd8\xff" + row.to_bytes(61, "big")


def write_tar(path: Path, rows: range) -> None:
    with tarfile.open(path, "w", format=tarfile.USTAR_FORMAT) as tar:
        for row in rows:
            member = tarfile.TarInfo(f"{row % LABELS:04}/{row:08}.jpg")
            member.size = len(value_of(row))
            tar.addfile(member, BytesIO(value_of(row)))


def write_parquet(path: Path, rows: range) -> None:
    columns = {"label": [row % LABELS for row in rows], "data": list(map(value_of, rows))}
    pq.write_table(pa.table(columns), path)


WRITERS: dict[str, Callable[[Path, range], None]] = {"tar": write_tar, "parquet": write_parquet}


def merge(kind: str) -> Work:
    def work(trial: Trial) -> Outcome:
        each = trial.data.scaled(ROWS // SHARDS)
        rows = each * SHARDS

        def make(_: Data, out: Path) -> None:
            for i in range(SHARDS):
                WRITERS[kind](out / f"{i:03}.{kind}", range(i * each, (i + 1) * each))

        trial.data.make({f"merge-{kind}": make})
        catalog = trial.directory / "c.rowfs"
        add = [str(ROWFS), "add", str(catalog), "t", str(trial.data.directory / f"merge-{kind}")]
        trial.run(["sh", "-c", '"$@" --list-tasks | "$1" scan parts', "sh", *add])
        if len(os.listdir(trial.directory / "parts")) != SHARDS:
            raise TrialError("not every shard has a part")

        os.sync()
        seconds = trial.run([*add, "--parts=parts"], role="rowfs").seconds
        last = f"SELECT hex(read_blob(data)) FROM t WHERE _rowid = {rows - 1}"
        found, _ = sql(trial, catalog, f"SELECT count(*) FROM t UNION ALL {last}")
        if found != [str(rows), value_of(rows - 1).hex().upper()]:
            raise TrialError("wrong rows or bytes")
        return Outcome(rows, seconds, 0)

    return work
