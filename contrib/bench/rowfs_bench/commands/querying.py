"""The rows for `sql` and `folder`."""

from ..mixed import END
from ..row import Row
from ..trial import Work
from .common import (
    ADD_TAR,
    BLOBS,
    COLUMNS,
    SQL,
    TENTH,
    UPDATE,
    counts,
    ends_with,
    lines,
    on_rows,
    row,
)
from .job import Job


def statement(title: str, sql: str, check: str, writes: bool = False) -> Row:
    jobs = {name: Job(f'{shell} "{sql}"', check) for name, shell in SQL.items()}
    return on_rows(f"`sql`, {title}", jobs, writes)


def reading_blobs(title: str, shell: str) -> Row:
    query = f"\"SELECT count(*) FROM t WHERE substr({{}}, -{len(END)}) = x'{END.hex()}'\""
    half = ends_with("$(($files / 2))")
    contenders: dict[str, Work] = {
        "rowfs": Job(f"{shell} {query.format('read_blob(data)')}", half, ADD_TAR),
        "sqlite3": Job(f"sqlite3 {BLOBS} {query.format('data')}", half),
    }
    return row(title, contenders, "tar", "sqlite")


GROUPED = "'SELECT sum(bytes) FROM (SELECT sum(size) AS bytes FROM t GROUP BY substr(path, 1, 4))'"
QUERYING = {
    "query": row(
        "`rowfs sql`, a grouped sum",
        {
            "rowfs": Job(f"{SQL['rowfs']} {GROUPED}", ends_with("$bytes"), ADD_TAR),
            "sqlite3": Job(f"sqlite3 db {GROUPED}", ends_with("$bytes"), ADD_TAR),
        },
    ),
    "sql-group": statement(
        "an aggregate of the many rows",
        "SELECT sum(n) FROM (SELECT count(*) AS n, avg(score) AS mean FROM t GROUP BY label)"
        " WHERE mean >= 0",
        ends_with("$rows"),
    ),
    "sql-csv": statement("all rows as CSV", f"SELECT {COLUMNS} FROM t", lines("$rows + 1")),
    "sql-json": on_rows(
        "`sql`, all rows as JSON",
        {
            "rowfs": Job(f"rowfs sql --format=json db 'SELECT {COLUMNS} FROM t'", lines("$rows")),
            "sqlite3": Job(f"sqlite3 -json db 'SELECT {COLUMNS} FROM t'", lines("$rows")),
        },
    ),
    "sql-read-blob": reading_blobs("`sql`, `read_blob()` of every file", SQL["rowfs"]),
    "sql-extension": reading_blobs(
        "the same by the SQLite extension", "sqlite3 -cmd '.load build/rowfs.so' db"
    ),
    "sql-insert-one": statement(
        "`INSERT` of one row",
        f"INSERT INTO t ({COLUMNS}) VALUES (-1, 1, 0.5, 'new')",
        counts("$(($rows + 1))"),
        writes=True,
    ),
    "sql-insert": statement(
        "`INSERT` of a tenth more",
        f"INSERT INTO t ({COLUMNS}) SELECT id + $rows, label, score, caption FROM t WHERE {TENTH}",
        counts("$(($rows * 11 / 10))"),
        writes=True,
    ),
    "sql-update": statement(
        "`UPDATE` of a tenth", UPDATE, counts("$(($rows / 10))", "t WHERE score = -1"), writes=True
    ),
    "sql-delete": statement(
        "`DELETE` of a tenth",
        f"DELETE FROM t WHERE {TENTH}",
        counts("$(($rows * 9 / 10))"),
        writes=True,
    ),
    "folder": on_rows(
        "`folder` of a tenth of the rows",
        {
            "rowfs": Job(
                f"rowfs folder db f --query 'SELECT * FROM t WHERE {TENTH}'"
                " '--path={label}/{id}.bin'",
                "label=$(sqlite3 db 'SELECT label FROM t WHERE id = 3');"
                " rowfs cat db f/$label/3.bin >found; rowfs cat db t/3.bin | cmp - found",
            ),
            "sqlite3": Job(
                "sqlite3 db \"CREATE TABLE f AS SELECT label || '/' || id || '.bin' AS path, id"
                f" FROM t WHERE {TENTH}\" 'CREATE UNIQUE INDEX paths ON f (path)'",
                counts("$(($rows / 10))", "f"),
            ),
        },
        writes=True,
    ),
}
