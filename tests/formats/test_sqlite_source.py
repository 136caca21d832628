"""The BLOB columns of an ordinary SQLite database, read while its owner writes."""

import os
import random
import sqlite3
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from support.harness import fails_with_eio, files_below
from support.servers import http_server
from support.shards import KIB, MIB

SIZES = [1, 100, 64 * KIB, 64 * KIB + 1, 300 * KIB]
JOURNALS = ["wal", "delete"]

# A schema, and the key of row i.
SCHEMAS = {
    "no key": ("(k, v BLOB)", lambda i: i),
    "integer key": ("(k INTEGER PRIMARY KEY, v BLOB)", lambda i: 10 * i),
    "text key": ("(k TEXT PRIMARY KEY, v BLOB)", lambda i: f"0{i}'é"),
    "blob key": ("(k BLOB PRIMARY KEY, v BLOB)", lambda i: bytes([0, i])),
    "null keys": ("(k TEXT PRIMARY KEY, v BLOB)", lambda i: None),
    "untyped": ("(k, v)", lambda i: i),
    "hidden rowid": ("(k, rowid DEFAULT 1, v BLOB)", lambda i: i),
    "generated": ("(k, twice AS (k * 2), v BLOB)", lambda i: i),
    "without rowid": ("(k REAL PRIMARY KEY, v BLOB) WITHOUT ROWID", lambda i: i / 3),
    "joint key": ("(_key DEFAULT 1, k, v BLOB, PRIMARY KEY (_key, k)) WITHOUT ROWID", lambda i: i),
    "own collation": ("(k TEXT PRIMARY KEY COLLATE mine, v BLOB)", str),
}


@pytest.fixture
def owner(tmp_path):
    """The connection of the program that owns photos.db."""
    path = tmp_path / "photos.db"
    with closing(sqlite3.connect(path, isolation_level=None, check_same_thread=False)) as database:
        database.execute("PRAGMA synchronous = OFF")
        database.create_collation("mine", lambda a, b: (a > b) - (a < b))
        yield database


def fill(owner, values, journal="delete"):
    owner.execute(f"PRAGMA journal_mode = {journal}")
    owner.execute("CREATE TABLE t (id INTEGER PRIMARY KEY, v BLOB)")
    owner.executemany("INSERT INTO t VALUES (?, ?)", enumerate(values))


def random_values(sizes):
    rng = random.Random(0)
    return [rng.randbytes(size) for size in sizes]


@pytest.mark.parametrize("kind", SCHEMAS)
def test_values_equal_the_databases(rowfs, owner, kind):
    schema, key = SCHEMAS[kind]
    values = [b"", None, *random_values(SIZES)]
    owner.execute(f'CREATE TABLE "a ""b" {schema}')
    rows = [(key(i), value) for i, value in enumerate(values)]
    owner.executemany('INSERT INTO "a ""b" (k, v) VALUES (?, ?)', rows)
    files = files_below(rowfs.mount("photos.db"))
    assert [files[name] for name in sorted(files, key=int)] == [v for v in values if v is not None]


def test_rows_keep_their_ids_and_ordinary_values(rowfs, owner):
    owner.executescript("""
        PRAGMA encoding = 'UTF-16le';
        CREATE TABLE t (id INTEGER PRIMARY KEY, code TEXT, score REAL, mime, v BLOB);
        INSERT INTO t VALUES (7, '007', 0.5, NULL, x'ffd8ffe0'), (42, 'é', NULL, 'text/plain', 'é'),
                             (5000000000, NULL, 2, NULL, 12);
    """)
    rowfs.run("add", "c.rowfs", "t", "photos.db")
    assert rowfs.sql("c.rowfs", "SELECT _rowid, code, score FROM t ORDER BY _rowid") == [
        {"_rowid": 7, "code": "007", "score": 0.5},
        {"_rowid": 42, "code": "é", "score": None},
        {"_rowid": 5000000000, "code": None, "score": 2.0},
    ]
    files = {"7.jpg": b"\xff\xd8\xff\xe0", "42.txt": "é".encode(), "5000000000": b"12"}
    assert files_below(rowfs.mount("c.rowfs", "--only", "t")) == files


@pytest.mark.parametrize(
    "schema",
    [
        "(j, k, v BLOB)",
        "(j, k, v BLOB, PRIMARY KEY (j, k DESC)) WITHOUT ROWID",
        "(j, k COLLATE NOCASE, v BLOB, PRIMARY KEY (k COLLATE BINARY, j)) WITHOUT ROWID",
    ],
)
def test_no_row_is_lost_or_repeated_between_batches(rowfs, owner, schema):
    owner.execute(f"CREATE TABLE t {schema}")
    rows = [(i // 40, "aA"[i % 2] + str(i % 40 // 2), b"%d" % i) for i in range(30_000)]
    owner.execute("BEGIN").executemany("INSERT INTO t VALUES (?, ?, ?)", rows).execute("COMMIT")
    rowfs.run("add", "c.rowfs", "t", "photos.db")
    found = rowfs.sql("c.rowfs", "SELECT j, k FROM t")
    assert sorted((row["j"], row["k"]) for row in found) == sorted(row[:2] for row in rows)


@pytest.mark.parametrize("journal", JOURNALS)
def test_changed_value_fails_and_the_others_go_on_reading(rowfs, owner, journal):
    values = random_values([100, 300 * KIB] * 3)
    fill(owner, values, journal)
    rowfs.run("add", "c.rowfs", "t", "photos.db")
    point = rowfs.mount("c.rowfs", "--only", "t")
    assert (point / "0").read_bytes() == values[0]

    owner.execute("PRAGMA busy_timeout = 0")
    for row in 2, 3:
        values[row] = values[row][:-1] + bytes([values[row][-1] ^ 1])
        owner.execute("UPDATE t SET v = ? WHERE id = ?", (values[row], row))
    owner.executescript("DELETE FROM t WHERE id = 4; ALTER TABLE t ADD COLUMN x; VACUUM")
    assert [(point / name).read_bytes() for name in "15"] == [values[1], values[5]]
    for name in "234":
        with fails_with_eio():
            (point / name).read_bytes()
    assert "photos.db: a value of t.v has changed" in rowfs.fails("cat", "c.rowfs", "t/2")

    rowfs.run("refresh", "c.rowfs")
    expected = {str(row): value for row, value in enumerate(values) if row != 4}
    assert files_below(rowfs.mount("c.rowfs", "--only", "t")) == expected


@pytest.mark.parametrize("kind", ["text key", "joint key"])
def test_primary_key_finds_and_identifies_a_row_that_moved(rowfs, owner, kind):
    owner.execute(f"CREATE TABLE t {SCHEMAS[kind][0]}")
    large, small = random_values([100 * KIB, 10])
    owner.executemany("INSERT INTO t (k, v) VALUES (?, ?)", [("b", large), ("c", small)])
    rowfs.run("add", "c.rowfs", "t", "photos.db")
    owner.executemany("REPLACE INTO t (k, v) VALUES (?, ?)", [("a", b"new"), ("b", large)])
    assert rowfs.run("cat", "c.rowfs", "t/0").stdout == large
    rowfs.run("refresh", "c.rowfs")
    assert rowfs.sql("c.rowfs", "SELECT k FROM t ORDER BY _rowid") == [{"k": k} for k in "bca"]


@pytest.mark.parametrize("journal", JOURNALS)
def test_indexing_and_reading_beside_a_busy_owner(rowfs, owner, journal):
    values = random_values(SIZES * 8)
    fill(owner, [*values, b"a" * 200 * KIB], journal)
    done = threading.Event()

    def rewrite_last_row():
        while not done.wait(0.002):
            for letter in b"ba":
                owner.execute("UPDATE t SET v = ? WHERE id = 40", [bytes([letter]) * 200 * KIB])

    with ThreadPoolExecutor() as pool:
        writer = pool.submit(rewrite_last_row)
        try:
            point = rowfs.mount("photos.db")
            assert list(pool.map(lambda i: (point / str(i)).read_bytes(), range(40))) == values
            try:
                assert len(set((point / "40").read_bytes())) == 1
            except OSError:
                assert not writer.done()
        finally:
            done.set()
        writer.result()


@pytest.mark.parametrize("kind", ["integer key", "without rowid"])
def test_large_value_reads_in_any_order(rowfs, owner, kind):
    [value] = random_values([9 * MIB + 7])
    owner.execute(f"CREATE TABLE t {SCHEMAS[kind][0]}").execute(
        "INSERT INTO t VALUES (0, ?)", [value]
    )
    with open(rowfs.mount("photos.db") / "0", "rb") as file:
        for offset in random.Random(1).sample(range(len(value)), 20):
            assert os.pread(file.fileno(), 70_000, offset) == value[offset : offset + 70_000]
        assert file.read() == value


def test_reading_leaves_the_database_as_it_was(rowfs, tmp_path, owner):
    fill(owner, [b"x"], "wal")
    owner.close()
    before = (tmp_path / "photos.db").read_bytes()
    rowfs.run("add", "c.rowfs", "t", "photos.db", "--copy")
    assert rowfs.run("cat", "c.rowfs", "t/0").stdout == b"x"
    assert (tmp_path / "photos.db").read_bytes() == before


def test_wal_database_opens_in_a_directory_that_cannot_be_written(rowfs, tmp_path, owner):
    fill(owner, [b"x"], "wal")
    owner.close()
    shelf = tmp_path / "shelf"
    shelf.mkdir()
    (tmp_path / "photos.db").rename(shelf / "photos.db")
    shelf.chmod(0o555)
    obeying_modes = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    for command in ["add", "c.rowfs", "t", shelf / "photos.db"], ["cat", "c.rowfs", "t/0"]:
        call = [*obeying_modes, rowfs.binary, *command]
        output = subprocess.check_output(call, env=rowfs.env, cwd=tmp_path)
    assert output == b"x"
    assert os.listdir(shelf) == ["photos.db"]


def test_table_is_chosen_or_the_choices_are_listed(rowfs, owner):
    owner.executescript("""
        CREATE TABLE notes (body TEXT); INSERT INTO notes VALUES ('hello');
        CREATE TABLE photos (v BLOB); INSERT INTO photos VALUES (x'01');
    """)
    assert files_below(rowfs.mount("photos.db")) == {"1": b"\1"}
    owner.execute("CREATE TABLE sounds (v BLOB)")
    add = ("add", "c.rowfs", "t", "photos.db")
    assert "--table: notes, photos, sounds" in rowfs.fails(*add)
    assert "there are: notes, photos, sounds" in rowfs.fails(*add, "--table=nots")
    assert "it has: body" in rowfs.fails(*add, "--table=notes", "--blob=text")
    point = rowfs.mount("photos.db", "--table=NOTES", "--blob=body")
    assert list(files_below(point).values()) == [b"hello"]


def test_table_or_view_that_cannot_be_read_is_named(rowfs, owner):
    owner.create_function("own", 1, str, deterministic=True)
    owner.executescript("""
        CREATE TABLE photos (v BLOB); CREATE VIEW recent AS SELECT * FROM photos;
        CREATE TABLE tags (tag, folded AS (own(tag)));
    """)
    add = ("add", "c.rowfs", "t", "photos.db")
    assert "table tags: unknown function" in rowfs.fails(*add)
    assert "views are not read" in rowfs.fails(*add, "--table=recent")
    rowfs.run(*add, "--table=photos")


def test_remote_or_damaged_database_is_refused(rowfs, tmp_path, owner, http_server):
    fill(owner, random_values(SIZES))
    data = (tmp_path / "photos.db").read_bytes()
    (http_server.root / "photos.db").write_bytes(data)
    assert "download it first" in rowfs.fails("add", "c.rowfs", "t", f"{http_server.url}/photos.db")
    (tmp_path / "cut.db").write_bytes(data[: len(data) // 2])
    assert "cut.db: database disk image is malformed" in rowfs.fails(
        "add", "c.rowfs", "t", "cut.db"
    )
