"""The forms of the data sets that every command is timed on: pictures, their annotations, and a
table of many more rows that point into the tar."""

import csv
import json
import math
import random
import sqlite3
import subprocess
import zipfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from .data import Data, Maker, write_files
from .places import ROWFS
from .sharing import places
from .trial import Command

SEED = 7919  # of no other data set
MEAN, SIGMA = 20_000, 1.3  # of a file's size, and of its logarithm
ROWS_A_FILE = 20
END = b"</doc>"  # of each annotation
COLUMNS = {"uri": "TEXT", "offset": "INT", "length": "INT", "id": "INTEGER PRIMARY KEY"}
COLUMNS |= {"label": "INT", "score": "REAL", "caption": "TEXT"}
TABLE_OF_ROWS = f"CREATE TABLE t ({', '.join(map(' '.join, COLUMNS.items()))})"


def vocabulary(chance: random.Random) -> list[str]:
    letters = "etaoinshrdlucmfw"
    return ["".join(chance.choices(letters, k=chance.randint(2, 9))) for _ in range(500)]


def pairs(count: int) -> Maker:
    """In turn random bytes and text of the same stem, so that a tar of them is a WebDataset."""

    def files(samples: int) -> Iterator[tuple[str, list[bytes]]]:
        chance = random.Random(SEED)
        text = " ".join(chance.choices(vocabulary(chance), k=1 << 18)).encode()

        def size() -> int:
            return int(chance.lognormvariate(math.log(MEAN) - SIGMA**2 / 2, SIGMA)) + 1

        for i, number in enumerate(chance.sample(range(samples), samples)):
            stem = f"c{i * math.isqrt(samples) // samples:03}/{number:06}"
            start = chance.randrange(len(text) // 2)
            yield f"{stem}.jpg", [chance.randbytes(size())]
            yield f"{stem}.xml", [text[start : start + size()], END]

    return lambda data, out: write_files(data, out, files(data.scaled(count // 2)))


def deflated_zip(data: Data, out: Path) -> None:
    with zipfile.ZipFile(out / "files.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for file in data.files:
            archive.write(data.directory / "loose" / file.name, file.name)


def database(data: Data, out: Path) -> None:
    loose = data.directory / "loose"
    rows = (
        (row, *file.name.split("/"), (loose / file.name).read_bytes())
        for row, file in enumerate(data.files)
    )
    with closing(sqlite3.connect(out / "files.db")) as db, db:
        db.execute("CREATE TABLE t (id INTEGER PRIMARY KEY, label TEXT, name TEXT, data BLOB)")
        db.executemany("INSERT INTO t VALUES (?, ?, ?, ?)", rows)


def many_rows(data: Data, out: Path) -> None:
    """The same rows as two manifests, and in the peers' own databases."""
    import duckdb  # takes a while to load

    chance = random.Random(SEED)
    words, uri = vocabulary(chance), f"../tar/{data.objects('tar')[0].name}"
    ranges = [tuple(map(int, place.split())) for place in places(data).values()]
    rows = [
        (uri, *place, row, chance.randrange(1000), round(chance.random(), 4), caption)
        for row, place in enumerate(ranges * ROWS_A_FILE)
        for caption in [" ".join(chance.choices(words, k=4))]
    ]
    with (out / "rows.csv").open("w") as text:
        csv.writer(text, lineterminator="\n").writerows([tuple(COLUMNS), *rows])
    with (out / "rows.jsonl").open("w") as text:
        text.writelines(json.dumps(dict(zip(COLUMNS, row, strict=True))) + "\n" for row in rows)
    with closing(sqlite3.connect(out / "rows.db")) as db, db:
        db.execute(TABLE_OF_ROWS)
        db.executemany("INSERT INTO t VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
    with duckdb.connect(out / "rows.duckdb") as columns:
        columns.execute("CREATE TABLE t AS FROM read_csv(?)", [str(out / "rows.csv")])


def catalog_of_rows(data: Data, out: Path) -> None:
    add: Command = [ROWFS, "add", out / "db", "t", data.directory / "rows/rows.csv", "--ext=.bin"]
    subprocess.run([*add, f"--cache-dir={out}/cache"], check=True, capture_output=True)
