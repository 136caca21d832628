"""The rows for `add` and `refresh`."""

from dataclasses import replace

from .. import unmounted
from ..mixed import TABLE_OF_ROWS
from ..row import Row
from ..trial import Work
from .common import (
    ADD_DIRECTORY,
    ADD_PARQUET,
    ADD_SQLITE,
    ADD_TAR,
    ADD_ZIP,
    BLOBS,
    BY_PATH,
    CLEAR,
    FIND,
    INDEX_TAR,
    TAR,
    ZIP,
    counts,
    index_of,
    lines,
    row,
    says,
)
from .job import Job


def adding(command: str, rows: str = "$files") -> Job:
    return Job(command, counts(rows), reset=CLEAR)


def duckdb_adding(query: str, rows: str) -> Job:
    return Job(f'calls.py duckdb add "{query}"', says("cat count", rows))


def refreshing(title: str, change: str) -> Row:
    start = "mkdir extra; echo >extra/file"
    total = says("sqlite3 db 'SELECT sum(size) FROM t'", "$(($bytes + $(wc -c <extra/file)))")
    rsync = "rsync -a data/loose/ extra/ out"
    contenders: dict[str, Work] = {
        "rowfs": Job("rowfs refresh db", total, f"{start}; {ADD_DIRECTORY} extra", change),
        "rsync": Job(
            rsync, "cmp extra/file out/file", f"{start}; cp -al data/loose out; {rsync}", change
        ),
        "ceiling": Job(FIND, lines("$files")),
    }
    return row(f"`refresh` of a directory, {title}; limit `find`", contenders)


LIST_TAR = Job(f"tar -tvf {TAR}", lines("$files"))
ADDING = {
    "add": row(
        "indexing a local tar, beside `tar -t`", {"rowfs": adding(ADD_TAR), "tar": LIST_TAR}
    ),
    "add-tar": row(
        "`add` of a tar, beside other indexes",
        {
            "rowfs": adding(ADD_TAR),
            "tar+sqlite3": adding(INDEX_TAR),
            "ratarmount": unmounted.index_local_with_ratarmount,
        },
    ),
    "add-webdataset": row(
        "`add` of a WebDataset; limit `tar -t`",
        {
            "rowfs": adding(f"{ADD_TAR} --from=webdataset", "$(($files / 2))"),
            "tar+sqlite3": adding(INDEX_TAR),
            "ceiling": LIST_TAR,
        },
    ),
    "add-zip": row(
        "`add` of a zip; limit `unzip -l`",
        {
            "rowfs": adding(ADD_ZIP),
            "sqlite3": adding(
                'sqlite3 db "CREATE TABLE t AS SELECT name AS path, sz, mtime, method'
                f" FROM zipfile('{ZIP}')\" {BY_PATH}"
            ),
            "ceiling": Job(f"unzip -qql {ZIP}", lines("$files")),
        },
        "zip",
    ),
    "add-directory": row(
        "`add` of a directory; limit `find`",
        {
            "rowfs": replace(adding(ADD_DIRECTORY), before=FIND),
            "find+sqlite3": adding(index_of(FIND, "path, size INT, mtime REAL")),
            "ceiling": Job(FIND, lines("$files")),
        },
    ),
    "add-csv": row(
        "`add` of a CSV manifest",
        {
            "rowfs": adding("rowfs add db t data/rows/rows.csv --ext=.bin", "$rows"),
            "sqlite3": adding(
                f"sqlite3 db '{TABLE_OF_ROWS}' '.import --csv --skip 1 data/rows/rows.csv t'",
                "$rows",
            ),
            "duckdb": duckdb_adding("FROM 'data/rows/rows.csv'", "$rows"),
        },
        "tar",
        "rows",
    ),
    "add-jsonl": row(
        "`add` of a JSON Lines manifest",
        {
            "rowfs": adding("rowfs add db t data/rows/rows.jsonl --ext=.bin", "$rows"),
            "duckdb": duckdb_adding("FROM 'data/rows/rows.jsonl'", "$rows"),
        },
        "tar",
        "rows",
    ),
    "add-parquet": row(
        "`add` of Parquet",
        {
            "rowfs": adding(ADD_PARQUET),
            "duckdb": duckdb_adding(
                "SELECT id, label, name, octet_length(image.bytes) FROM 'data/parquet/*.parquet'",
                "$files",
            ),
        },
        "parquet",
    ),
    "add-sqlite": row(
        "`add` of an SQLite database",
        {
            "rowfs": adding(ADD_SQLITE),
            "sqlite3": adding(
                f'sqlite3 db "ATTACH \'{BLOBS}\' AS source" "CREATE TABLE t AS SELECT id,'
                " label || '/' || name AS path, length(data), substr(data, -8) FROM source.t\""
                f" {BY_PATH}"
            ),
        },
        "sqlite",
    ),
    "add-copy": row(
        "`add --copy` of a directory; limit `tar -c` and a sync",
        {
            "rowfs": adding(f"{ADD_DIRECTORY} --copy"),
            "sqlite3": adding(
                'sqlite3 db "CREATE TABLE t AS SELECT name AS path, mtime, data'
                f" FROM fsdir('data/loose') WHERE mode & 32768\" {BY_PATH}"
            ),
            "ceiling": Job(
                "tar -cf db data/loose/ && sync db", "[ $(wc -c <db) -gt $bytes ]", reset=CLEAR
            ),
        },
        light=False,
    ),
    "refresh-none": refreshing("nothing changed", ""),
    "refresh-one": refreshing("one file changed", "echo >>extra/file"),
}
