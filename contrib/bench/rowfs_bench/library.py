"""What the rows time on the Python package. It reads the very Lance table that its peers do."""

import json
import os
import random
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import xxhash

from .data import Data
from .lake_formats import LAKES
from .link import BUCKET
from .mounts import TABLE, catalog_of
from .places import BUILD, CLIENTS, ROOT, ROWFS, TORCH
from .reader import fetch
from .trial import Command, Outcome, Trial, TrialError, Work

WINDOW = 100 << 10
SMALL_READ = 4096
RUN = 64  # small reads

Calls = list[list[tuple[int, int, int]]]  # of (row, offset, length)


@dataclass(frozen=True)
class Fetches:
    call: str  # of clients/fetch.py
    choose: Callable[[Data, random.Random], Calls]


def whole_rows(count: int, calls: int) -> Fetches:
    def choose(data: Data, chance: random.Random) -> Calls:
        rows = chance.sample(range(len(data.files)), min(count * calls, len(data.files)))
        wanted = [(row, 0, data.files[row].size) for row in rows]
        return [wanted[start : start + count] for start in range(0, len(wanted), count)]

    return Fetches("blobs", choose)


def choose_windows(data: Data, chance: random.Random) -> Calls:
    def window(row: int) -> tuple[int, int, int]:
        return row, chance.randrange(data.files[row].size - WINDOW), WINDOW

    return [[window(chance.randrange(len(data.files))) for _ in range(64)] for _ in range(20)]


def choose_small_reads(data: Data, chance: random.Random) -> Calls:
    """As a demuxer reads: in each of ten files, four runs of 64 reads of 4 KiB."""

    def run(row: int) -> list[tuple[int, int, int]]:
        start = chance.randrange(data.files[row].size - RUN * SMALL_READ)
        return [(row, start + SMALL_READ * step, SMALL_READ) for step in range(RUN)]

    rows = chance.sample(range(len(data.files)), min(10, len(data.files)))
    return [[read for _ in range(4) for read in run(row)] for row in rows]


WINDOWS = Fetches("ranges", choose_windows)
SMALL_READS = Fetches("file", choose_small_reads)


def with_package(trial: Trial, *command: str | Path) -> Command:
    settings = {
        "PYTHONPATH": f"{ROOT}/contrib/python/src:{ROOT}/contrib/bench",
        "LD_LIBRARY_PATH": BUILD,
        "ROWFS_CACHE_DIR": trial.cache,
        "ROWFS_CACHE_SIZE": trial.case.cache_limit,
    }
    return ["env", *(f"{name}={value}" for name, value in settings.items()), *command]


def table_for(trial: Trial, library: str, is_local: bool) -> str | Path:
    """LanceDB knows a table by its suffix."""
    named = trial.data.directory / "files.lance"
    if not named.exists():
        shutil.copytree(trial.data.directory / "lance", named, copy_function=os.link)
    if library != "rowfs":
        return named if is_local else f"s3://{BUCKET}/{named.name}"
    if not is_local:
        return Path(shutil.copy(catalog_of(trial.case), trial.directory))
    add: Command = [ROWFS, "add", "local.rowfs", TABLE, named]
    trial.run([*LAKES["lance"].with_connector(trial.directory), *add])
    return "local.rowfs"


def digest_of(data: Data, calls: Calls) -> int:
    digest = xxhash.xxh3_64()
    for row, offset, length in (request for call in calls for request in call):
        with (data.directory / "loose" / data.files[row].name).open("rb", buffering=0) as file:
            digest.update(os.pread(file.fileno(), length, offset))
    return digest.intdigest()


def drop_from_memory(paths: list[Path]) -> None:
    for path in paths:
        with path.open("rb") as file:
            os.fsync(file)
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def fetch_with(library: str, fetches: Fetches, is_local: bool, is_warm: bool) -> Work:
    def work(trial: Trial) -> Outcome:
        calls = fetches.choose(trial.data, random.Random(1))
        (trial.directory / "calls").write_text(json.dumps(calls))
        table = table_for(trial, library, is_local)
        if is_local and not is_warm:
            drop_from_memory(trial.data.objects("lance"))
        arguments = [library, fetches.call, table, str(int(is_warm)), "calls"]
        command = with_package(trial, sys.executable, CLIENTS / "fetch.py", *arguments)
        seconds, digest = trial.run(command, role=library).output.split()
        if int(digest) != digest_of(trial.data, calls):
            raise TrialError("wrong bytes")
        sizes = [length for call in calls for _, _, length in call]
        return Outcome(len(sizes), float(seconds), sum(sizes))

    return work


def fetch_bare(fetches: Fetches) -> Work:
    """One request a range, with as many under way as a call has ranges. Through a file, one
    request a run."""

    def work(trial: Trial) -> Outcome:
        calls = fetches.choose(trial.data, random.Random(1))
        files = trial.data.files
        if fetches.call == "file":
            runs = (
                call[start : start + RUN] for call in calls for start in range(0, len(call), RUN)
            )
            calls = [[(*run[0][:2], RUN * SMALL_READ)] for run in runs]
        ranges = ((f"loose/{files[row].name}", at, n) for call in calls for row, at, n in call)
        outcome = fetch(trial, ranges, min(len(calls[0]), 256), 10)
        return outcome._replace(amount=outcome.amount * (RUN if fetches.call == "file" else 1))

    return work


def read_disk(trial: Trial) -> Outcome:
    """The table's largest file in order and past the page cache, counted in rows."""
    path = max(trial.data.objects("lance"), key=lambda each: each.stat().st_size)
    seconds = trial.run(["dd", f"if={path}", "of=/dev/null", "bs=16M", "iflag=direct"]).seconds
    size = path.stat().st_size
    return Outcome(size * len(trial.data.files) / trial.data.size, seconds, size)


def source_for(trial: Trial, library: str) -> str | Path:
    data = trial.data
    if library == "rowfs":
        return table_for(trial, library, is_local=False)
    if library == "webdataset":
        return " ".join(
            f"{trial.server.url}/{BUCKET}/shards/{p.name}" for p in data.objects("shards")
        )
    return {
        "folder": str(data.directory / "loose"),
        "lance": f"s3://{BUCKET}/lance {len(data.files)}",
        "litdata": f"s3://{BUCKET}/litdata",
    }[library]


def load_epoch(trial: Trial, library: str, source: str | Path) -> Outcome:
    arguments = [library, source, str(trial.case.readers)]
    command = with_package(trial, TORCH, CLIENTS / "loaders.py", *arguments)
    images, seconds = trial.run(command).output.split()[-2:]
    if int(images) != len(trial.data.files):
        raise TrialError(f"the loader saw {images} images")
    return Outcome(int(images), float(seconds), trial.data.size)


def load_with(library: str) -> Work:
    return lambda trial: load_epoch(trial, library, source_for(trial, library))
