"""The rows for the C library and the Python package."""

import os
import sys

from ..library import with_package
from ..places import CLIENTS
from ..row import Row
from ..trial import Command, Outcome, Trial, Work
from .common import (
    ADD_TAR,
    BLOBS,
    ends_with,
    on_rows,
    row,
    says,
)
from .job import Job


def calling(title: str, call: str, peer: str, *forms: str) -> Row:
    """The client checks the bytes."""
    contenders: dict[str, Work] = {
        "rowfs": Job(f"calls.py rowfs {call}", "", ADD_TAR),
        peer: Job(f"calls.py {peer} {call}", ""),
    }
    return row(f"Python, {title}", contenders, "tar", *forms)


def write_with(library: str) -> Work:
    def measure(trial: Trial) -> Outcome:
        os.sync()
        client: Command = [sys.executable, CLIENTS / "write.py", library, trial.data.directory]
        seconds = float(trial.run(with_package(trial, *client), role=library).output)
        return Outcome(len(trial.data.files), seconds, trial.data.size)

    return measure


CC = "cc -O2 root/contrib/bench/clients/blobs.c -o blobs -lxxhash"
WITH_ROWFS = "-DWITH_ROWFS -Iroot/src/api build/librowfs.so.0 -Wl,-rpath,build"
CALLING = {
    "c-read": row(
        "C, reading every blob",
        {
            "rowfs": Job(
                "./blobs db $files", ends_with("$digests"), f"{CC} {WITH_ROWFS}; {ADD_TAR}"
            ),
            "sqlite3": Job(f"./blobs {BLOBS} $files", ends_with("$digests"), f"{CC} -lsqlite3"),
        },
        "tar",
        "sqlite",
    ),
    "py-sql": on_rows(
        "Python, `sql` of all rows",
        {
            name: Job(f"calls.py {name} sql", says("cat count", "$rows"))
            for name in ("rowfs", "sqlite3", "duckdb")
        },
    ),
    "py-fetch": calling("`fetch_blobs` of a fifth, by 64", "fetch", "sqlite3", "sqlite"),
    "py-file": calling("the same through file objects", "file", "sqlite3", "sqlite"),
    "py-fsspec": calling(
        "the same through fsspec, beside local files", "fsspec", "fsspec", "loose"
    ),
    "create-table": row(
        "Python's `create_table`, synced",
        {name: write_with(name) for name in ("rowfs", "pylance")},
        light=False,
    ),
}
