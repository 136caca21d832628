"""Statements mean what they do in SQLite itself, which holds its blobs in the rows."""

import base64
import contextlib
import sqlite3

import pytest
from support.archives import write_parquet
from support.harness import files_below
from support.servers import http_server
from support.sql_catalog import Written, db, large, literal
from support.terminal import run_on_terminal

TABLE = (
    "CREATE TABLE t (n INT, x BLOB, copy BLOB, note TEXT); INSERT INTO t VALUES"
    f" (0, x'616263', NULL, 'rowfs:1'), (1, {literal(large(1))}, x'616263', 'a'),"
    " (2, x'616263', x'616263', 'b'), (3, x'', x'00', 'c'), (4, NULL, NULL, 'd');"
)
QUERIES = [
    'SELECT length(x), typeof(t.x), LENGTH("copy") + 1, length(note), hex(note) FROM t',
    "SELECT hex(x), quote(copy), substr(x, 2, 1), instr(x, x'63'), x'00' FROM t",
    "SELECT CAST(copy AS TEXT), copy || '!', upper(coalesce(copy, x'7a')) FROM t",
    "SELECT x = copy, x != x'616263', x'62' > x, x IS copy, x IS NULL, x NOT NULL FROM t",
    "SELECT coalesce(copy, x) = x'616263', x'616263' = ifnull(iif(n, x, copy), x'00') FROM t",
    "SELECT nullif(x, x'616263') IS NULL, CASE x WHEN x'616263' THEN 1 WHEN copy THEN 2 END FROM t",
    "SELECT n FROM t WHERE x NOT IN (SELECT copy FROM t WHERE copy IS NOT NULL)",
    "SELECT n FROM t WHERE x BETWEEN x'61' AND x'62' OR copy IN (x'00')",
    "SELECT count(DISTINCT x), count(x), max(length(x)) FROM t",
    "SELECT min(n), count(*) FROM t GROUP BY x HAVING count(*) > 0 ORDER BY 1",
    "SELECT a.n AS a, b.n AS b FROM t a JOIN t b ON a.x = b.copy ORDER BY 1, 2",
    "SELECT length(y), hex(y) AS h FROM (SELECT x AS y FROM t)",
    "SELECT length(x) FROM (SELECT note AS x FROM t WHERE n > 0) -- x = ';",
    "UPDATE t SET copy = x, n = length(x) WHERE x = x'616263';"
    " SELECT n, hex(copy) FROM t ORDER BY 1, 2",
    "DELETE FROM t WHERE substr(x, 1, 1) = x'61'; SELECT n FROM t",
]


def as_printed(value):
    return base64.b64encode(value).decode() if isinstance(value, bytes) else value


@pytest.mark.parametrize("script", QUERIES)
def test_a_blob_column_means_its_bytes(db, script):
    *changes, query = script.split("; ")
    oracle = sqlite3.connect(":memory:")
    oracle.row_factory = sqlite3.Row
    oracle.executescript(TABLE + ";".join(changes))
    expected = [
        {name: as_printed(value) for name, value in dict(row).items()}
        for row in oracle.execute(query)
    ]
    oracle.close()
    assert db(f"BEGIN; {TABLE} COMMIT; {script}") == expected


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE OR REPLACE t SET k = 2",
        "UPDATE OR REPLACE t SET k = 3 - k WHERE k < 3",
        "UPDATE OR IGNORE t SET k = 2",
        "DELETE FROM t WHERE k > 1",
        "INSERT OR IGNORE INTO t VALUES (1, 'x'), (4, 'y')",
    ],
)
@pytest.mark.parametrize("within", ["{}", "BEGIN; {}; COMMIT"])
def test_keys_that_clash_are_settled_as_in_sqlite(db, change, within):
    start = "CREATE TABLE t (k INT PRIMARY KEY, v TEXT);"
    start += "INSERT INTO t VALUES (1, 'a'), (2, 'b'), (3, 'c');"
    with contextlib.closing(sqlite3.connect(":memory:")) as oracle:
        oracle.executescript(start + change)
        expected = oracle.execute("SELECT k, v FROM t ORDER BY k").fetchall()
    assert db.values(f"{start} {within.format(change)}; SELECT k, v FROM t ORDER BY k") == expected


@pytest.mark.parametrize("within", ["{}", "BEGIN; {}; COMMIT"])
def test_a_script_knows_what_it_last_inserted_and_changed(db, within):
    db("CREATE TABLE t (n INT); CREATE TABLE link (target INT)")
    tally = "SELECT last_insert_rowid(), changes(), total_changes()"
    assert db.values(tally) == [(None, 0, 0)]
    script = "INSERT INTO t VALUES (7), (8), (9); INSERT INTO link VALUES (last_insert_rowid());"
    script += f"UPDATE t SET n = 0 WHERE n > 7; {tally}"
    assert db.values(within.format(script)) == [(0, 2, 6)]
    assert db.values("SELECT target FROM link") == [(2,)]


def test_rowid_is_not_taken_for_null_where_a_table_has_no_such_column(db):
    db("CREATE TABLE t (n INT); CREATE TABLE u (ROWID INT); INSERT INTO u VALUES (5)")
    assert "t has: _rowid, n" in db.fails("SELECT * FROM t WHERE rowid = 0")
    folder = ["folder", "f", "--query=SELECT n FROM t WHERE t._rowid_ < 9", "--path=n={n}"]
    assert "t has: _rowid, n" in db.run(*folder, status=1).stderr
    assert db.values("SELECT rowid FROM u") == [(5,)]


def test_length_fetches_nothing_and_serves_a_condition(rowfs, http_server):
    write_parquet(http_server.root / "a.parquet", {"a": large(0, 900), "b": large(1, 70)})
    url = f"{http_server.url}/a.parquet"
    rowfs.run("add", "c.rowfs", "t", url, "--where=length(data) > 99", "--cache-dir=of-add")
    http_server.log.clear()
    assert rowfs.sql("c.rowfs", "SELECT length(data) FROM t") == [{"length(data)": 900}]
    assert not http_server.log
    assert "needs a blob's bytes" in rowfs.fails("add", "c.rowfs", "u", url, "--where=data = x'00'")


def test_text_that_left_its_row_is_still_text(rowfs, tmp_path):
    texts = ["a cat", "é" * 5000 + " cat", "a dog"]
    path = write_parquet(tmp_path / "a.parquet", dict.fromkeys("abc", b""), caption=texts)
    rowfs.run("add", "c.rowfs", "t", path, "--blob=caption")
    query = "SELECT length(caption) FROM t WHERE caption LIKE '%cat'"
    assert Written(rowfs).values(query) == [(5,), (5004,)]


def sit(db, *statements):
    lines = [statement.encode() + b";" for statement in statements]
    status, shown = run_on_terminal(db.rowfs, "sql", db.path, lines=lines)
    assert status == 0, shown
    return shown.decode()


def test_a_transaction_in_the_shell_outlives_a_failed_statement(db, tmp_path):
    for seed in range(4):
        (tmp_path / f"{seed}").write_bytes(large(seed))
    db("CREATE TABLE u (b BLOB)")
    shown = sit(
        db,
        "BEGIN; CREATE TABLE t (k INT PRIMARY KEY, b BLOB)",
        "INSERT INTO t VALUES (0, readfile('0'))",
        "INSERT INTO t VALUES (1, readfile('1')), (0, x'')",
        "INSERT INTO t VALUES (2, readfile('2'))",
        # Reading the open pack seals it, which the failure must not undo.
        "INSERT INTO t SELECT 5 + k, substr(b, 2) FROM t UNION ALL SELECT 0, x''",
        "INSERT INTO u VALUES (readfile('3')), (readfile('missing'))",
        "CREATE TABLE t (again INT)",
        "INSERT INTO t VALUES (3, readfile('3'))",
        "COMMIT",
    )
    assert shown.count("UNIQUE constraint failed") == 2
    assert "missing" in shown
    assert "already exists" in shown
    assert db.contents("t") == {0: large(0), 1: large(2), 2: large(3)}
    assert db.contents("u") == {}
    assert [(entry["inserted"], entry["updated"]) for entry in db.log()] == [(0, 0), (3, 0)]
    db.run("verify", "--deep")
    db.run("gc", "--keep=0")
    assert sorted(files_below(db.rowfs.mount(db.path) / "t").values()) == sorted(
        map(large, (0, 2, 3))
    )


def test_a_failed_statement_leaves_no_directory_in_a_tree(db, tmp_path):
    (tmp_path / "files").mkdir()
    (tmp_path / "files/a").write_bytes(b"a")
    db.run("add", "t", "files")
    insert = "INSERT INTO t (path, data) VALUES"
    sit(
        db,
        f"BEGIN; {insert} ('b', x'62')",
        f"{insert} ('new/c', x'63'), ('gone/d', x'64'), ('e', 5)",
        f"{insert} ('new/f', x'66'); COMMIT",
    )
    tree = db.rowfs.mount(db.path) / "t"
    assert files_below(tree) == {"a": b"a", "b": b"b", "new/f": b"f"}
    assert not (tree / "gone").exists()
