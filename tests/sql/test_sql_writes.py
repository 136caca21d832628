"""Writing tables in SQL: types, keys, transactions, and the four ways to store a blob."""

import json
import re
import subprocess

import numpy as np
import pytest
from support.archives import PNG, write_tar
from support.harness import files_below
from support.manifest_catalog import THREE, pets, picture
from support.servers import http_server, minio, minio_client, minio_env
from support.shards import MIB, random_files, shard
from support.sql_catalog import db, decoded, large, literal


def test_rows_are_inserted_updated_and_deleted(db):
    db("CREATE TABLE t (n INT, r REAL, s TEXT, other)")
    db("INSERT INTO t VALUES ('7', 2, 5, '007'), (1, NULL, 'b', x'00'), (2, 0.5, 'c', 2.5)")
    db("UPDATE t SET s = s || '!' WHERE n < 7; DELETE FROM t WHERE n = 1")
    db("ALTER TABLE t ADD COLUMN more INT; INSERT INTO t (more) SELECT max(n) FROM t")
    assert db.values("SELECT _rowid, n, r, s, other, more FROM t ORDER BY 1") == [
        (0, 7, 2.0, "5", "007", None),
        (2, 2, 0.5, "c!", 2.5, None),
        (3, None, None, None, None, 7),
    ]


def test_names_stay_text(db):
    db("""CREATE TABLE "a""; b" ([c d] TEXT PRIMARY KEY, `e'f` BLOB)""")
    db("""INSERT INTO "A""; B" VALUES ('rowfs:1', x'01')""")
    assert db('SELECT "c d", blob_size("e\'f") AS n FROM "a""; b"') == [{"c d": "rowfs:1", "n": 1}]


@pytest.mark.parametrize(("rows", "broken"), [("(NULL)", "NOT NULL"), ("(1), (1)", "UNIQUE")])
def test_a_key_holds_in_the_transaction_that_declares_it(db, rows, broken):
    script = f"BEGIN; CREATE TABLE t (k INT PRIMARY KEY); INSERT INTO t VALUES {rows}; COMMIT"
    assert f"{broken} constraint failed: t.k" in db.fails(script)


def test_a_key_is_unique_and_a_replacement_keeps_the_row_id(db):
    db("CREATE TABLE t (k TEXT PRIMARY KEY, b BLOB, n INT NOT NULL)")
    db("INSERT INTO t VALUES ('a', x'01', 1), ('b', x'02', 2), ('c', x'03', 3)")
    assert "UNIQUE constraint failed: t.k" in db.fails("INSERT INTO t VALUES ('a', NULL, 0)")
    assert "UNIQUE constraint failed: t.k" in db.fails("UPDATE t SET k = 'a' WHERE k = 'b'")
    assert "NOT NULL constraint failed: t.k" in db.fails("INSERT INTO t (n) VALUES (1)")
    assert "NOT NULL constraint failed: t.n" in db.fails("UPDATE t SET n = NULL")
    db("INSERT OR IGNORE INTO t VALUES ('a', NULL, 0), ('d', x'04', 4)")
    db(
        "INSERT OR REPLACE INTO t VALUES ('b', x'22', 2);"
        " UPDATE OR REPLACE t SET k = 'a' WHERE n = 3"
    )
    assert db.contents("t") == {1: b"\x22", 2: b"\x03", 3: b"\x04"}


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        (f"INSERT INTO t (b) VALUES ({literal(large(0))}), ('text')", "t.b: 'text' is not"),
        ("INSERT INTO t (b) VALUES (readfile('missing'))", "missing: No such file"),
        ("INSERT INTO t (b) VALUES (blob_ref('ten', 8, 3))", "ten: the range passes its end"),
        ("INSERT INTO t (r) VALUES (x'01')", "t.r: a BLOB_REF holds no bytes"),
        ("INSERT INTO t (r) VALUES (readfile('ten'))", "t.r: a BLOB_REF holds no bytes"),
        ("INSERT INTO t (v) VALUES (blob_ref('ten'))", "t.v: a BLOB_VIEW takes blob_view()"),
        ("INSERT INTO t (v) VALUES (blob_view('u', 'b', 0))", "no such table: u"),
        ("INSERT INTO t (v) VALUES (blob_view('t', 'x', 0))", "no such column: x"),
        ("INSERT INTO t (v) VALUES (blob_view('t', 'n', 0))", "n does not hold single blobs"),
        ("INSERT INTO t (v) VALUES (blob_view('t', 'b', 9))", "t has no row 9"),
        ("INSERT INTO t (e) VALUES ('[1, 2, 3]')", "a VECTOR(2) cannot take 3"),
        ("INSERT INTO t (e) VALUES ('[1, nan]')", "is not a vector"),
        ("INSERT INTO t (nn) VALUES (1)", "t has: _rowid, n, b"),
        ("UPDATE t SET _rowid = 5", "cannot be set"),
        ("CREATE TABLE T (a)", "already exists"),
        ("CREATE TABLE u (a, A)", "'A' is not free"),
        ("CREATE TABLE u (a BLOBB)", 'near "BLOBB"'),
        ("CREATE TABLE u (a INT DEFAULT 1)", 'near "DEFAULT"'),
        ("CREATE TABLE u (a BLOB PRIMARY KEY)", "cannot be the key"),
        ("CREATE TABLE u (a) WITH (storage = '/tmp')", "s3://BUCKET/PREFIX"),
        ("DROP TABLE u", "no such table: u"),
        ("BEGIN; DELETE FROM t; INSERT INTO t (b) VALUES (1); COMMIT", "was rolled back"),
        (f"BEGIN; UPDATE t SET b = {literal(large(0))}; SELECT read_blob(b) FROM t", "no COMMIT"),
    ],
)
def test_a_failed_statement_says_why_and_changes_nothing(db, tmp_path, statement, cause):
    (tmp_path / "ten").write_bytes(bytes(10))
    db(
        "BEGIN; CREATE TABLE t (n INT, b BLOB, r BLOB_REF, v BLOB_VIEW, e VECTOR(2));"
        "INSERT INTO t (n) VALUES (1); COMMIT"
    )
    before = db("SELECT * FROM t")
    assert cause in db.fails(statement)
    assert (db("SELECT * FROM t"), len(db.log()), db.packs()) == (before, 1, [])


def test_a_failed_first_write_leaves_no_catalog(db):
    db.fails("INSERT INTO t VALUES (1)")
    assert not db.path.exists()


def test_a_transaction_sees_its_own_writes_and_is_one_commit(db):
    db.fill(b"old")
    seen = db.values(
        f"BEGIN; INSERT INTO t VALUES ({literal(large(1))}), (x'02');"
        " DELETE FROM t WHERE _rowid = 2;"
        "UPDATE t SET b = x'05' WHERE _rowid = 0; UPDATE t SET b = x'06' WHERE _rowid = 0;"
        "SELECT read_blob(b) FROM t ORDER BY _rowid;"
        f" INSERT INTO t VALUES ({literal(large(2))}); END;"
        "BEGIN; DROP TABLE t; ROLLBACK; UPDATE t SET b = b"
    )
    assert [decoded(content) for (content,) in seen] == [b"\x06", large(1)]
    assert db.contents("t") == {0: b"\x06", 1: large(1), 3: large(2)}
    last = db.log()[-1]
    assert [last[count] for count in ["commit", "inserted", "updated", "deleted"]] == [3, 2, 1, 0]


def test_a_second_writer_waits_and_then_names_the_first(db, rowfs):
    db.fill()
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n"
    script = f"BEGIN IMMEDIATE; SELECT 1; {endless}"
    rowfs.env["ROWFS_LOCK_TIMEOUT"] = "1"
    command = [rowfs.binary, "sql", db.path, script, "--format=json"]
    with subprocess.Popen(command, env=rowfs.env, stdout=subprocess.PIPE) as first:
        try:
            first.stdout.readline()
            assert f"locked by process {first.pid} (rowfs sql)" in db.fails("DELETE FROM t")
        finally:
            first.kill()
    db("INSERT INTO t VALUES (x'01')")


def test_each_kind_of_value_is_stored_its_way(db, rowfs, tmp_path):
    (tmp_path / "photo").write_bytes(PNG + large(1))
    (tmp_path / "kept.bin").write_bytes(b"0123456789")
    db(
        "CREATE TABLE t (b BLOB);"
        " INSERT INTO t VALUES (x''), (NULL), (x'0102'), (readfile('photo')),"
        " (blob_ref('kept.bin', 2, 3)), (blob_ref('kept.bin'))"
    )
    (tmp_path / "photo").unlink()
    kinds = ["inline", None, "inline", "managed", "reference", "reference"]
    assert db.values("SELECT blob_kind(b) FROM t") == [(kind,) for kind in kinds]
    assert files_below(rowfs.mount(db.path) / "t") == {
        "0": b"",
        "2": b"\1\2",
        "3.png": PNG + large(1),
        "4": b"234",
        "5.bin": b"0123456789",
    }
    described = f"reference, 3 bytes at 2 of {tmp_path}/kept.bin"
    assert db("SELECT b FROM t WHERE _rowid = 4") == [{"b": described}]
    assert (
        db.run("sql", "SELECT b FROM t WHERE _rowid = 2", "--blobs=content", "--format=csv").stdout
        == b"b\nAQI=\n"
    )


def test_a_table_sets_its_inline_limit(db):
    db(
        "CREATE TABLE t (b BLOB) WITH (inline_limit = 2);"
        " INSERT INTO t VALUES (x'0102'), (x'010203')"
    )
    db("ALTER TABLE t SET (inline_limit = 9000); INSERT INTO t VALUES (zeroblob(9000))")
    assert db.values("SELECT blob_kind(b) FROM t") == [("inline",), ("managed",), ("inline",)]


def test_a_value_larger_than_memory_allows_streams(db, rowfs, tmp_path):
    with open(tmp_path / "huge", "wb") as huge:
        huge.seek(300 * MIB)
        huge.write(b"end")
    script = "CREATE TABLE t (b BLOB); INSERT INTO t VALUES (readfile('huge'))"
    command = ["time", "--format=%M", rowfs.binary, "sql", db.path, script]
    done = subprocess.run(command, env=rowfs.env, cwd=tmp_path, capture_output=True, check=True)
    assert int(done.stderr.split()[-1]) * 1024 < 100 * MIB
    assert db.run("cat", "t/0", "--offset=300M").stdout == b"end"


def test_lists_and_maps_are_managed(db, rowfs, tmp_path):
    (tmp_path / "a.png").write_bytes(large(1))
    (tmp_path / "b.txt").write_bytes(b"b")
    db(
        "CREATE TABLE t (n INT, l BLOB_LIST); INSERT INTO t VALUES"
        " (0, json_array(readfile('a.png'), NULL, readfile('b.txt'))),"
        " (1, json_object('k', readfile('b.txt')));"
        "UPDATE t SET n = n + 1"
    )
    expected = {"0.l.0.png": large(1), "0.l.2.txt": b"b", "1.l.k.txt": b"b"}
    assert files_below(rowfs.mount(db.path) / "t") == expected
    assert db.values("SELECT l FROM t WHERE n = 2", "--blobs=content") == [('{"k":"Yg=="}',)]


def test_a_reference_stays_with_its_place(db, rowfs, tmp_path):
    db.fill(large(1))
    packs = db.packs()
    db(
        "CREATE TABLE u (b BLOB_REF); INSERT INTO u SELECT b FROM t;"
        "INSERT INTO u SELECT blob_ref(blob_uri(b), blob_offset(b) + 10, 5) FROM t"
    )
    assert db.packs() == packs
    db("UPDATE t SET b = x'00'; DELETE FROM u WHERE 0")
    db.run("compact")
    db.run("gc", "--keep=0")
    db.run("verify", "--deep")
    assert db.values("SELECT DISTINCT blob_kind(b) FROM u") == [("reference",)]

    (tmp_path / "copy").mkdir()
    subprocess.run("cp -r c.rowfs* copy && rm -r c.rowfs*", shell=True, cwd=tmp_path, check=True)
    db.path = tmp_path / "copy/c.rowfs"
    assert db.contents("u") == {0: large(1), 1: large(1)[10:15]}


def test_a_view_follows_its_row(db):
    db.fill(b"zero", large(1))
    db(
        "CREATE TABLE u (b BLOB_VIEW); INSERT INTO u SELECT blob_view('t', 'b', _rowid) FROM t;"
        "CREATE TABLE w (b BLOB_VIEW); INSERT INTO w SELECT b FROM u;"
        "INSERT INTO w VALUES (blob_view('u', 'b', 1))"
    )
    targets = [json.loads(text) for (text,) in db.values("SELECT blob_target(b) FROM w")]
    assert targets == [{"table": "t", "column": "b", "rowid": row} for row in [0, 1, 1]]
    assert db.values("SELECT DISTINCT blob_kind(b) FROM w") == [("view",)]

    db("DROP TABLE u; UPDATE t SET b = NULL WHERE _rowid = 0")
    assert db.contents("w") == {0: None, 1: large(1), 2: large(1)}
    db("UPDATE t SET b = x'01' WHERE _rowid = 0")
    assert "2 views became null" in db.run("sql", "DELETE FROM t WHERE _rowid = 1").stderr
    assert db.contents("w") == {0: b"\1", 1: None, 2: None}
    assert "1 view became null" in db.run("sql", "DROP TABLE t").stderr


def test_a_refresh_moves_views_and_keeps_added_columns(db, pets):
    pets.add(THREE, "--key=name")
    db(
        "ALTER TABLE t ADD COLUMN note TEXT; ALTER TABLE t ADD COLUMN mask BLOB;"
        "UPDATE t SET note = name, mask = CAST(name AS BLOB);"
        "CREATE TABLE u (b BLOB_VIEW); INSERT INTO u SELECT data FROM t ORDER BY _rowid"
    )
    pets.refresh([(9, 3, "cat"), (2, 4, "lynx"), (5, 1, "new")])
    assert db.contents("u") == {0: picture(9), 1: None, 2: picture(2)}
    assert db.contents("t", "mask") == {0: b"cat", 2: b"lynx", 3: None}
    assert db.values("SELECT note, offset FROM t ORDER BY _rowid") == [
        ("cat", 144),
        ("lynx", 32),
        (None, 80),
    ]


def test_named_files_follow_their_rows(db, rowfs, tmp_path):
    tar = write_tar(
        tmp_path / "a.tar", {"d/a": b"a", "e/b": b"b", "c": {"data": b"c", "mode": 0o700}}
    )
    db.run("add", "t", tar)
    db(
        "DELETE FROM t WHERE path = 'e/b'; UPDATE t SET path = 'd/moved' WHERE path = 'c';"
        "UPDATE t SET data = x'01' WHERE path = 'd/a';"
        " INSERT INTO t (path, data) VALUES ('../new', x'02')"
    )
    point = rowfs.mount(db.path, "--only=t")
    found = files_below(point)
    assert (found.pop("d/a"), found.pop("d/moved"), list(found.values())) == (b"\1", b"c", [b"\2"])
    assert (point / "d/moved").stat().st_mode & 0o777 == 0o700
    assert not (point / "e").exists()


def test_a_table_that_a_folder_reads_is_not_dropped(db):
    db.fill(b"a")
    db.run("folder", "f", "--query=SELECT * FROM t", "--path={_rowid}")
    assert "folder f: no such table: t" in db.fails("DROP TABLE t")
    db.run("folder", "f", "--remove")
    db("DROP TABLE t; DROP TABLE IF EXISTS t; CREATE TABLE t (other INT)")
    assert db("SELECT * FROM t") == []


def test_a_join_in_a_write_matches_its_rows(db):
    numbers = "WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 19999)"
    db(
        "CREATE TABLE a (k, v); CREATE TABLE b (k, v);"
        f" {numbers} INSERT INTO a SELECT i, i * 2 FROM n;"
        "INSERT INTO b (k) SELECT 19999 - k FROM a; UPDATE b SET v = a.v FROM a WHERE a.k = b.k"
    )
    assert db.values("SELECT count(*) FROM b WHERE v = k * 2") == [(20000,)]


def test_a_join_in_a_write_leaves_the_other_columns_alone(db):
    db(
        "CREATE TABLE a (k, v); CREATE TABLE b (k, v, data BLOB); INSERT INTO a VALUES (1, 'new');"
        "INSERT INTO b VALUES (1, 'old', zeroblob(9000))"
    )
    [(handle,)] = db.values("SELECT data FROM b", "--blobs=handle")
    db("UPDATE b SET v = a.v FROM a WHERE a.k = b.k")
    assert db.values("SELECT v, data FROM b", "--blobs=handle") == [("new", handle)]


@pytest.mark.parametrize(
    "condition",
    [
        "_rowid > 2 AND _rowid <= 5",
        "_rowid BETWEEN 1.5 AND '4'",
        "3 > _rowid OR _rowid >= 6",
        "_rowid < 2 OR v = 5 OR _rowid = 7 OR _rowid > 7",
        "v = 1 OR _rowid = 3 OR _rowid = 4 OR w = 6",
        "_rowid < NULL",
        "_rowid < 'text'",
        "EXISTS (SELECT 1 FROM t o WHERE o._rowid > t._rowid + 4)",
    ],
)
def test_a_deletion_takes_the_rows_that_a_query_finds(db, condition):
    rows = ", ".join(f"({i}, {i})" for i in range(9))
    db(f"CREATE TABLE t (v, w); INSERT INTO t VALUES {rows}")
    rest = db.values(f"SELECT v FROM t EXCEPT SELECT v FROM t WHERE {condition}")
    db(f"DELETE FROM t WHERE {condition}")
    assert db.values("SELECT v FROM t ORDER BY v") == rest


@pytest.mark.parametrize(
    ("members", "left"),
    [
        ("SELECT loose FROM u", ["03", "1", "3"]),
        ("SELECT n FROM u", ["1", "a"]),
        ("VALUES ('a'), ('3'), ('missing')", ["03", "1"]),
    ],
)
@pytest.mark.parametrize("test", ["k IN ({})", "(k, 0) IN (SELECT *, 0 FROM ({}))"])
def test_a_deletion_by_in_converts_values_as_a_query_does(db, members, left, test):
    db(
        "CREATE TABLE t (k TEXT PRIMARY KEY); INSERT INTO t VALUES ('1'), ('3'), ('03'), ('a');"
        "CREATE TABLE u (loose, n INT); INSERT INTO u VALUES (1, 3), ('a', NULL);"
        f"DELETE FROM t WHERE {test.format(members)}"
    )
    assert db.values("SELECT k FROM t ORDER BY k") == [(key,) for key in left]


def test_a_join_may_match_a_row_twice(db):
    db(
        "CREATE TABLE a (k, v); INSERT INTO a VALUES (1, 'x'), (1, 'y');"
        "CREATE TABLE b (k, v); INSERT INTO b VALUES (1, 'old');"
        "UPDATE b SET v = a.v FROM a WHERE a.k = b.k"
    )
    assert db.values("SELECT k, v FROM b") in ([(1, "x")], [(1, "y")])
    assert db.log()[-1]["updated"] == 1


def test_a_write_reads_columns_that_it_does_not_name(db):
    db(
        "CREATE TABLE a (k, v); INSERT INTO a VALUES (1, 'one'), (2, 'two');"
        "CREATE TABLE b (k, w); INSERT INTO b VALUES (2, 'zwei'), (3, 'drei');"
        "CREATE TABLE c (v, w); INSERT INTO c SELECT v, w FROM a NATURAL JOIN b"
    )
    assert db.values("SELECT v, w FROM c") == [("two", "zwei")]


def test_an_update_of_ordinary_values_keeps_all_else(db, pets):
    pets.add(THREE, "--key=name")
    db("ALTER TABLE t ADD COLUMN note TEXT")
    rest = "SELECT _rowid, name, uri, offset, length, data, _source FROM t ORDER BY _rowid"
    before = db.values(rest, "--blobs=handle")
    db("UPDATE t SET note = name WHERE offset > 0 OR _source NOT NULL")
    assert db.values(rest, "--blobs=handle") == before
    assert db.values("SELECT count(*) FROM t WHERE note = name") == [(3,)]

    commits = db.log()
    db("UPDATE t SET note = name")
    assert db.log() == commits


def test_a_view_follows_from_the_transaction_that_declares_it(db):
    db.fill(b"zero")
    db(
        "BEGIN; UPDATE t SET b = x'01'; CREATE TABLE u (b BLOB_VIEW);"
        "INSERT INTO u VALUES (blob_view('t', 'b', 0)); UPDATE t SET b = x'02'; COMMIT"
    )
    assert db.contents("u") == {0: b"\2"}


def test_packs_go_to_the_prefix_that_a_table_names(db, minio, tmp_path):
    def keys():
        return [
            o["Key"] for o in minio.client.list_objects_v2(Bucket=minio.name).get("Contents", [])
        ]

    parts = large(2, 20 * MIB)
    (tmp_path / "big").write_bytes(parts)
    minio.put("p ä/other", b"not ours")
    db(
        f"CREATE TABLE t (b BLOB) WITH (storage = '{minio.url}/p ä/');"
        f"INSERT INTO t VALUES ({literal(large(1))}); INSERT INTO t VALUES (readfile('big'))"
    )
    db.fails(f"BEGIN; UPDATE t SET b = {literal(large(3))}; SELECT length(read_blob(b)) FROM t")
    assert (len(keys()), db.packs()) == (3, [])
    assert db.values("SELECT DISTINCT blob_kind(b) FROM t") == [("managed",)]

    db.run("compact")
    db.run("gc", "--keep=0")
    db.run("verify", "--deep")
    [pack] = set(keys()) - {"p ä/other"}
    assert re.fullmatch("p ä/[0-9a-f]{32}.pack", pack)
    assert len(keys()) == 2
    assert db.run("cat", "t/0", "t/1").stdout == large(1) + parts
    db("ALTER TABLE t SET (storage = 's3://no-such-bucket')")
    assert "no-such-bucket" in db.fails(f"INSERT INTO t VALUES ({literal(large(4))})")


def test_read_blob_over_adjacent_rows_takes_few_requests(shard, rowfs, http_server):
    data = shard(random_files(10_000, 2000))
    [row] = rowfs.sql(data.catalog, "SELECT sum(length(read_blob(data))) AS n FROM t")
    assert row["n"] == data.size
    assert len(http_server.log) < 100


@pytest.mark.parametrize("width", [1, 7, 8, 67])
def test_distances_are_numpys(db, width):
    a, b = np.random.default_rng(width).standard_normal((2, width), dtype=np.float32)
    db(f"CREATE TABLE t (e VECTOR({width})); INSERT INTO t VALUES ('{a.tolist()}')")
    other = literal(b.tobytes())
    [found] = db.values(
        f"SELECT vector_distance(e, {other}), vector_distance(e, {other}, 'l2'),"
        f" vector_distance(e, '{b.tolist()}', 'dot') FROM t"
    )
    cosine = 1 - a @ b / np.linalg.norm(a) / np.linalg.norm(b)
    assert found == pytest.approx((cosine, np.linalg.norm(a - b), -(a @ b)), abs=1e-5)
    assert "cosine, l2 or dot" in db.fails("SELECT vector_distance(e, e, 'l1') FROM t")


def test_a_folder_shows_the_nearest_pictures_and_fetches_no_others(shard, rowfs, http_server):
    data = shard(random_files(300, 9000))
    rowfs.sql(
        data.catalog,
        "ALTER TABLE t ADD COLUMN e VECTOR(2);"
        "UPDATE t SET e = json_array(_rowid * 7 % 300, 0) WHERE _rowid % 2",
    )
    query = "SELECT * FROM t ORDER BY vector_distance(e, '[0, 0]', 'l2') LIMIT 20"
    rowfs.run("folder", data.catalog, "near", "--query", query, "--path={_rowid}")
    values = list(data.files.values())
    nearest = sorted(range(1, 300, 2), key=lambda row: row * 7 % 300)[:20]
    expected = {str(row): values[row] for row in nearest}
    assert files_below(rowfs.mount(data.catalog) / "near") == expected
    assert http_server.bytes_sent == sum(map(len, expected.values()))


def test_a_write_converts_to_the_columns_type_and_so_does_a_comparison(db):
    db("CREATE TABLE t (label INT, zip TEXT); INSERT INTO t VALUES ('3', 10115)")
    assert len(db("SELECT * FROM t WHERE label = '3' AND zip = 10115")) == 1
    assert len(db("SELECT * FROM t WHERE label = 3 AND CAST(zip AS INT) = 10115")) == 1
