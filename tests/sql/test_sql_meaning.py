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
    "SELECT length(x) FROM (SELECT note AS x FROM t) -- x = ';",
    "SELECT coalesce(copy, note) AS a, note || '' AS b, length(iif(n, x, note)) FROM t",
    "SELECT length(b), typeof(b) FROM (SELECT x b FROM t)",
    "SELECT * FROM (SELECT hex(x), x, t.x, (SELECT copy) = x FROM t) ORDER BY 1",
    "SELECT x, count(*) FROM t GROUP BY 1",
    "SELECT DISTINCT x FROM t",
    "SELECT DISTINCT * FROM (SELECT x FROM t) WHERE length(x) < 9",
    "SELECT n FROM t ORDER BY x DESC, n",
    "SELECT x AS b, n FROM t WHERE length(b) < 9 ORDER BY (b) COLLATE NOCASE, 0x2",
    "SELECT a.n, b.n AS m, x FROM t a JOIN t b USING (x) ORDER BY 1, 2",
    "SELECT * FROM (SELECT n, x FROM t) NATURAL FULL JOIN (SELECT copy x FROM t) ORDER BY 1, 2",
    "SELECT a.n FROM t a NATURAL JOIN t b ORDER BY 1",
    "SELECT n, count(*) OVER w AS c FROM t WINDOW w AS (PARTITION BY x) ORDER BY 1",
    "SELECT lag(x, 1, note) OVER (ORDER BY n) AS b FROM t",
    "SELECT x FROM t UNION SELECT copy FROM t UNION SELECT x'61' ORDER BY x",
    "SELECT hex(x) FROM t EXCEPT SELECT hex(copy) FROM t ORDER BY hex(x) DESC",
    "SELECT x FROM t INTERSECT VALUES (x'616263')",
    "WITH a AS (SELECT p FROM b), b (p) AS (SELECT x FROM t) SELECT length(p), hex(p) FROM a",
    "WITH r (b) AS (SELECT NULL UNION SELECT x FROM t, r) SELECT hex(b) FROM r ORDER BY 1",
    "SELECT hex((SELECT x FROM t ORDER BY n)), (SELECT max(x) FROM t) = x FROM t",
    "SELECT x FROM t UNION SELECT copy FROM t ORDER BY t.x",
    "UPDATE t SET n = n - (SELECT max(n) FROM t); SELECT n FROM t ORDER BY 1",
    "UPDATE t SET n = (SELECT count(*) FROM t o WHERE o.x < t.x); SELECT n FROM t ORDER BY note",
    "INSERT INTO t (n) VALUES (1e17), ('1e17'), (' 5 '), (1e19), (-0.0), ('0x10');"
    " SELECT quote(n) FROM t ORDER BY n",
    "UPDATE t SET note = x; SELECT note, typeof(note) FROM t",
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
    assert db(f"BEGIN; {TABLE} COMMIT; {script}", "--blobs=content") == expected


@pytest.mark.parametrize(
    ("statement", "advice"),
    [
        ("UPDATE t SET x = note WHERE n = 0", "write CAST(... AS BLOB)"),
        ("SELECT read_blob(note) FROM t WHERE n = 0", "write CAST(... AS BLOB)"),
        ("SELECT blob_uri(x) FROM (SELECT DISTINCT x FROM t)", "inside the subquery"),
        ("SELECT x b FROM t WHERE blob_uri(b) NOT NULL UNION SELECT NULL", "not this alias"),
        ("UPDATE t SET n = (SELECT sum(n) FROM t o WHERE o.note < t.note)", "UPDATE ... FROM"),
        ("WITH w AS (SELECT x FROM t) SELECT copy IN w FROM t", "write IN (SELECT"),
    ],
)
def test_a_refusal_says_what_to_write(db, statement, advice):
    db(TABLE)
    assert advice in db.fails(statement)


def test_what_cannot_observe_the_bytes_fetches_nothing(rowfs, db, http_server):
    write_parquet(http_server.root / "a.parquet", {"a": large(0, 900), "b": large(1, 70)})
    url = f"{http_server.url}/a.parquet"
    db.run("add", "t", url, "--cache-dir=of-add")
    http_server.log.clear()
    for source in [
        "(SELECT data b FROM t)",
        "(SELECT o.data AS b FROM t JOIN t o USING (_rowid) WHERE t.data NOT NULL)",
        "(WITH w (b) AS (SELECT data FROM t) SELECT * FROM w)",
        "(SELECT data b FROM t WHERE _rowid UNION ALL SELECT data FROM t WHERE NOT _rowid)",
        "(SELECT DISTINCT t._rowid, t.data b FROM t, t o)",
        "(SELECT _rowid, data b FROM t UNION SELECT _rowid, data FROM t)",
        "(SELECT (SELECT coalesce(NULL, o.data) FROM t o WHERE o._rowid = t._rowid) b FROM t)",
        "(SELECT value b FROM json_each((SELECT json_group_array(data) FROM t)))",
        "(SELECT json_object('k', data) ->> 'k' AS b FROM t)",
    ]:
        rows = db.values(f"SELECT length(b), typeof(b), blob_uri(b), b FROM {source} ORDER BY 1")
        assert [row[:3] for row in rows] == [(70, "blob", url), (900, "blob", url)]
        assert rows[0][3].startswith("reference, 70 bytes")
        db(f"CREATE TABLE u (b BLOB_REF); INSERT INTO u SELECT b FROM {source}; DROP TABLE u")
    assert not http_server.log


def test_the_blobs_of_a_list_mean_their_bytes(db):
    db(TABLE + "CREATE TABLE u (l BLOB_LIST); INSERT INTO u SELECT json_group_array(x) FROM t")
    query = "SELECT length(value), value = l ->> '$.0' FROM u, json_each(l)"
    assert db.values(query) == [(3, 1), (5000, 0), (3, 1), (0, 0)]
    with contextlib.closing(sqlite3.connect(db.path)) as other:
        assert db.values("SELECT l || '' FROM u") == other.execute("SELECT l FROM u").fetchall()


def test_a_folder_shows_text_as_text_and_never_compares_handles(db):
    db(TABLE)
    query = "--query=SELECT n, coalesce(copy, note) AS b FROM t WHERE length(x) = 3"
    db.run("folder", "f", query, "--path=b={n}")
    assert db.rowfs.visit(db.path, "--only=f") == {"0": b"rowfs:1", "2": b"abc"}
    for query in ["SELECT DISTINCT x FROM t", "SELECT x FROM t ORDER BY 1 LIMIT 1"]:
        assert (
            "not fetched here"
            in db.run("folder", "g", "--query", query, "--path=a", status=1).stderr
        )


def test_a_stored_folder_that_compares_blobs_blocks_no_commit(db):
    db(TABLE)
    db.run("folder", "f", "--query=SELECT n, copy FROM t", "--path={n}")
    with contextlib.closing(sqlite3.connect(db.path)) as old, old:
        old.execute("UPDATE rowfs_shapes SET query = query || ' UNION ' || query")
    assert "equal bytes count as different" in db.run("sql", "DELETE FROM t WHERE n = 1").stderr
    assert db.rowfs.visit(db.path, "--only=f") == {"2": b"abc", "3": b"\0"}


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
    assert "write _rowid" in db.fails("SELECT * FROM t WHERE rowid = 0")
    assert "write _rowid" in db.fails("DELETE FROM t WHERE [oid] = 1")
    folder = ["folder", "f", "--query=SELECT n FROM t WHERE t._rowid_ < 9", "--path=n={n}"]
    assert "write _rowid" in db.run(*folder, status=1).stderr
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
    assert rowfs.column("caption") == texts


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
