"""What the rows share. In their lines of shell, `db` is the contender's catalog or database, and
`t` its table."""

from dataclasses import replace

from ..row import LEAST_RATIO, LEAST_SHARE, Row
from ..targets import Faster
from ..trial import Work
from .job import Job

TAR = "data/tar/shard-0000.tar"
ZIP = "data/zip/files.zip"
BLOBS = "data/sqlite/files.db"
NAMED = "'--path={label}/{name}'"

ADD_TAR = f"rowfs add db t {TAR}"
ADD_DIRECTORY = "rowfs add db t data/loose/ --from=files"
ADD_ZIP = f"rowfs add db t {ZIP}"
ADD_PARQUET = f"rowfs add db t data/parquet/ {NAMED}"
ADD_SQLITE = f"rowfs add db t {BLOBS} {NAMED}"
CLEAR = "rm -rf db db.* out"
PACK = f"{CLEAR}; {ADD_TAR} --copy"
COPY_ROWS = {"rowfs": "cp data/rows-catalog/db db", "sqlite3": "cp data/rows/rows.db db"}
SQL = {"rowfs": "rowfs sql --format=csv db", "sqlite3": "sqlite3 -csv -header db"}

FIND = r"find data/loose/ -type f -printf '%P:%s:%T@\n'"
BY_PATH = "'CREATE UNIQUE INDEX paths ON t (path)'"
COLUMNS = "id, label, score, caption"
TENTH = "id % 10 = 3"
UPDATE = f"UPDATE t SET score = -1 WHERE {TENTH}"
SAME_FILE = "cmp output data/loose/$one"


def says(line: str, expected: str) -> str:
    return f'[ "$({line})" = "{expected}" ]'


def counts(expected: str, rows: str = "t") -> str:
    return says(f"sqlite3 db 'SELECT count(*) FROM {rows}'", expected)


def lines(expected: str) -> str:
    return says("wc -l <output", f"$(({expected}))")


def ends_with(expected: str) -> str:
    return says(r"tail -n 1 output | tr -d '\r'", expected)


def index_of(listing: str, columns: str) -> str:
    """Makes a listing into a durable index by path."""
    load = f"'CREATE TABLE t ({columns})' '.import /dev/stdin t'"
    return f"{listing} | sqlite3 -separator : db {load} {BY_PATH}"


INDEX_TAR = index_of(f"tar -tRf {TAR} | grep -v NULs", "block, path")


def row(title: str, contenders: dict[str, Work], *forms: str, light: bool = True) -> Row:
    """The forms are made in their order, and the first is what a mount shows."""
    has_peer = bool(contenders.keys() - {"rowfs", "ceiling"})
    target = Faster(LEAST_RATIO) if has_peer else Faster(LEAST_SHARE, "ceiling")
    form, *more = forms or ["tar"]
    return Row(title, contenders, (target,), form=form, unit="s", more_forms=(*more,), light=light)


def on_rows(title: str, jobs: dict[str, Job], writes: bool = False) -> Row:
    """Each contender has its own copy of the many rows: a new one for each run that `writes`."""
    contenders: dict[str, Work] = {}
    for name, job in jobs.items():
        copy = COPY_ROWS.get(name, "")
        before = f"{copy}\n{job.before}"
        contenders[name] = replace(job, reset=copy) if writes else replace(job, before=before)
    return row(title, contenders, "tar", "rows", "rows-catalog")
