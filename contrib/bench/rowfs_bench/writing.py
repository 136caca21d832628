"""What the rows time on tables that are written and searched in SQL."""

import os
import statistics
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import xxhash

from .data import BY_ROWFS, Data, Maker
from .places import CLIENTS, ROWFS
from .trial import Command, Outcome, Trial, TrialError, Work

COMMITS = 15
VECTORS = 1_000_000
WIDTH = 512


def sql(trial: Trial, catalog: Path, statement: str) -> tuple[list[str], float]:
    done = trial.run([ROWFS, "sql", "--format=csv", catalog, statement], role="rowfs")
    return done.output.split()[1:], done.seconds


def time_storing(trial: Trial, command: Command, role: str) -> Outcome:
    os.sync()
    return Outcome(len(trial.data.files), trial.run(command, role=role).seconds, trial.data.size)


def store_with_rowfs(trial: Trial) -> Outcome:
    loose, files = trial.data.directory / "loose", trial.data.files
    inserts = (f"INSERT INTO t VALUES ('{f.name}', readfile('{loose / f.name}'));\n" for f in files)
    script = f"BEGIN; CREATE TABLE t (name TEXT, image BLOB);\n{''.join(inserts)}COMMIT;"
    (trial.directory / "script").write_text(script)
    outcome = time_storing(trial, ["sh", "-c", 'exec "$0" sql c.rowfs <script', ROWFS], "rowfs")
    trial.run([ROWFS, "verify", "--deep", "c.rowfs"])
    last = f"SELECT hex(read_blob(image)) FROM t WHERE _rowid = {len(files) - 1}"
    (stored,), _ = sql(trial, trial.directory / "c.rowfs", last)
    if xxhash.xxh3_64_intdigest(bytes.fromhex(stored)) != files[-1].digest:
        raise TrialError("wrong bytes")
    return outcome


def store_with_cat(trial: Trial) -> Outcome:
    loose = trial.data.directory / "loose"
    (trial.directory / "names").write_text("".join(f"{loose / f.name}\n" for f in trial.data.files))
    return time_storing(trial, ["sh", "-c", "xargs cat <names >all && sync all"], "cat")


def kept_catalog(
    trial: Trial, name: str, make_source: Callable[[Path], Path], *options: str
) -> Path:
    """A catalog of one table `t`, made once for each build of rowfs."""
    form = name + BY_ROWFS

    def make(_: Data, out: Path) -> None:
        trial.run([ROWFS, "add", out / "c.rowfs", "t", make_source(out), *options], box=900)

    trial.data.make({form: make})
    return trial.data.directory / form / "c.rowfs"


def commit_one_row(rows: int) -> Work:
    def write_manifest(out: Path, count: int) -> Path:
        (out / "pack").write_bytes(bytes(16))
        with (out / "rows.csv").open("w") as manifest:
            manifest.write("uri,id\n")
            manifest.writelines(f"pack,{row}\n" for row in range(count))
        return out / "rows.csv"

    def work(trial: Trial) -> Outcome:
        count = trial.data.scaled(rows)
        catalog = kept_catalog(trial, f"{rows}", lambda out: write_manifest(out, count), "--key=id")
        update = f"UPDATE t SET data = randomblob(100) WHERE id = {count // 2}"
        os.sync()
        seconds = statistics.median(sql(trial, catalog, update)[1] for _ in range(COMMITS))
        if sql(trial, catalog, f"SELECT blob_size(data) FROM t WHERE id = {count // 2}")[0] != [
            "100"
        ]:
            raise TrialError("the row was not updated")
        return Outcome(1, seconds, 100)

    return work


def make_vectors(data: Data, out: Path) -> None:
    """The vectors as NumPy and Parquet files, a query, and the ids of its ten nearest."""
    random = np.random.default_rng(1)
    vectors = random.standard_normal((data.scaled(VECTORS), WIDTH), dtype=np.float32)
    query = random.standard_normal(WIDTH, dtype=np.float32)
    np.save(out / "vectors.npy", vectors)
    (out / "query").write_text(str(query.tolist()))
    cosines = vectors @ query / np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    (out / "nearest").write_text(" ".join(map(str, np.argsort(-cosines)[:10])))
    column = pa.FixedSizeListArray.from_arrays(vectors.reshape(-1), WIDTH)
    table = pa.table({"id": np.arange(len(vectors)), "vector": column})
    pq.write_table(table, out / "vectors.parquet", 10_000, compression="none", use_dictionary=False)


def search(library: str) -> Work:
    """The best of three exact searches for the ten nearest by cosine."""

    def work(trial: Trial) -> Outcome:
        makers: dict[str, Maker] = {"vectors": make_vectors}
        trial.data.make(makers)
        folder = trial.data.directory / "vectors"
        if library == "rowfs":
            catalog = kept_catalog(trial, "vectors", lambda _: folder / "vectors.parquet")
            distance = f"vector_distance(vector, '{(folder / 'query').read_text()}')"
            query = f"SELECT id FROM t ORDER BY {distance} LIMIT 10"
            runs = [sql(trial, catalog, query) for _ in range(3)]
            found, seconds = min(runs, key=lambda run: run[1])
        else:
            command: Command = [sys.executable, CLIENTS / "search.py", library, folder]
            best, *found = trial.run(command, role=library).output.split()
            seconds = float(best)
        if found != (folder / "nearest").read_text().split():
            raise TrialError("these are not the ten nearest")
        return Outcome(1, seconds, trial.data.scaled(VECTORS) * WIDTH * 4)

    return work
