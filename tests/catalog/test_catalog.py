"""The catalog as a file: what other programs see, row identity, damage, and sharing."""

import contextlib
import json
import os
import shutil
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.archives import write_parquet, write_tar
from support.harness import files_below, wait_until
from support.manifest_catalog import THREE, pets, picture


def stock(catalog, query):
    """The rows that the stock sqlite3 shell gives."""
    done = subprocess.run(["sqlite3", "-json", catalog, query], capture_output=True, check=True)
    return json.loads(done.stdout or "[]")


def side_files(catalog):
    return list(catalog.parent.glob(f"{catalog.name}-*"))


def test_the_stock_shell_can_query_a_table(pets):
    pets.add(THREE)
    pets.refresh(THREE[1:])
    place = {"data": "rowfs:5", "uri": "pack", "offset": 32, "length": 16}
    assert stock(pets.catalog, "SELECT * FROM t WHERE label = 3") == [
        {"_rowid": 1, **place, "label": 3, "name": "lynx", "_source": "m.csv"}
    ]
    assert stock(pets.catalog, "PRAGMA journal_mode") == [{"journal_mode": "delete"}]
    assert stock(pets.catalog, "PRAGMA integrity_check") == [{"integrity_check": "ok"}]


def test_values_stay_as_given_when_inputs_disagree(rowfs, pets):
    sources = [pets.write([(0, 7, "a")], "a.csv"), pets.write([(1, "007", "b")], "b.csv")]
    rowfs.run("add", pets.catalog, "t", *sources)
    assert rowfs.sql(pets.catalog, "SELECT label FROM t") == [{"label": 7}, {"label": "007"}]


def test_a_manifests_own_columns_stay_as_written(rowfs, pets):
    """Those that agree with the blob are not stored, but they can be read, and be a key."""
    rows = [
        {"uri": "pack", "offset": 0, "length": 16},
        {"uri": "./pack", "offset": 16, "length": None},
        {"uri": None, "offset": 5, "length": 6},
        {"uri": str(pets.directory / "pack"), "offset": 7, "length": 0},
    ]
    (pets.directory / "m.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    for options in [["--path={uri}.{offset}"], ["--key=offset"]]:
        rowfs.run("add", pets.catalog, "t", "m.jsonl", *options)
        assert stock(pets.catalog, "SELECT uri, offset, length FROM t ORDER BY _rowid") == rows
    assert rowfs.run("cat", pets.catalog, "t/pack.0").stdout == picture(0)


def test_columns_that_differ_only_in_case_stay_apart(rowfs, tmp_path):
    write_parquet(tmp_path / "a.parquet", {"a": b""}, x=[1], X=[2])
    write_parquet(tmp_path / "b.parquet", {"b": b""}, X=[3])
    rowfs.run("add", "c.rowfs", "t", "a.parquet", "b.parquet")
    assert rowfs.column("json_array(x, X_2)") == ["[1,2]", "[null,3]"]


def test_a_blob_is_refused_as_the_key(pets):
    message = pets.add(THREE, "--key=data", status=1).stderr
    assert "data: a vector or blob cannot be the key" in message


def test_any_text_can_name_a_column_or_table(rowfs, pets):
    names = ['a"; --', "x", "X", "_rowid", "_source", "%s"]
    table = "my \"t\" '%d'"
    done = rowfs.run("add", pets.catalog, table, pets.write([(0, *"abcdef")], columns=names))
    assert "'_rowid' is called _rowid_2" in done.stderr
    (row,) = rowfs.sql(pets.catalog, 'SELECT * FROM "my ""t"" \'%d\'"')
    shown = ['a"; --', "x", "X_2", "_rowid_2", "_source_2", "%s"]
    assert [row[name] for name in shown] == list("abcdef")
    assert row["_rowid"] == 0


@pytest.mark.parametrize("name", ["a/b", "..", ".rowfs", "rowfs_blobs", "x" * 256])
def test_a_name_that_cannot_be_a_tables_is_refused(rowfs, pets, name):
    assert name in rowfs.fails("add", pets.catalog, name, pets.write(THREE), status=2)


def test_ids_follow_the_key_and_are_never_reused(rowfs, pets):
    def ids():
        return {r["name"]: r["_rowid"] for r in rowfs.sql(pets.catalog, "SELECT * FROM t")}

    pets.add(THREE, "--key=name")
    pets.refresh([THREE[1], THREE[0]])
    assert ids() == {"cat": 0, "dog": 1}
    pets.refresh([THREE[2], THREE[1]])
    assert ids() == {"lynx": 3, "dog": 1}


def test_a_repeated_key_is_named_and_changes_nothing(rowfs, pets):
    assert "--key label: row 2 of m.csv repeats the value 3" in (
        pets.add(THREE, "--key=label", status=1).stderr
    )
    assert not pets.catalog.exists()
    pets.add(THREE)
    assert "rows with 3" in rowfs.fails("add", pets.catalog, "t", "m.csv", "--key=label")


def test_a_catalog_moves_with_its_data(rowfs, pets, tmp_path):
    pets.add(THREE)
    moved = tmp_path / "elsewhere"
    moved.mkdir()
    for name in ["c.rowfs", "m.csv", "pack"]:
        shutil.move(tmp_path / name, moved)
    assert rowfs.run("cat", moved / "c.rowfs", "t/2").stdout == picture(2)
    rowfs.run("refresh", moved / "c.rowfs")
    assert rowfs.rows("changes", moved / "c.rowfs", "t", "--since=1") == []


def test_a_catalog_opens_from_a_read_only_directory(rowfs, pets, tmp_path):
    """A rowfs mount is such a directory, even for root."""
    pets.add(THREE)
    pets.refresh(THREE[:2])
    (tmp_path / "outer").mkdir()
    shutil.copy(pets.catalog, tmp_path / "outer")
    inner = rowfs.mount(tmp_path / "outer", "--from=files") / "c.rowfs"
    assert rowfs.sql(inner, "SELECT count(*) AS n FROM t") == [{"n": 2}]
    assert str(inner) in rowfs.fails("folder", inner, "f", "--query=SELECT * FROM t", "--path=x")


def test_a_mount_and_writers_do_not_disturb_each_other(rowfs, pets):
    rows = [(i, i, "x") for i in range(400)]
    pets.add(rows)
    point = pets.mount()
    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(lambda: [pets.refresh(rows[count:]) for count in range(1, 6)])
        missing = 0
        while not writing.done():
            missing += 1
            with pytest.raises(FileNotFoundError):
                os.stat(point / f"{missing}.none")
        writing.result()
    wait_until(lambda: len(os.listdir(point)) == 395)
    wait_until(lambda: files_below(point) == {f"{i}.png": picture(i + 5) for i in range(395)})
    rowfs.unmount(point)
    assert side_files(pets.catalog) == []
    assert stock(pets.catalog, "PRAGMA journal_mode") == [{"journal_mode": "delete"}]


def test_writers_take_turns_even_to_create_the_catalog(rowfs, pets):
    manifest = pets.write(THREE)
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda name: rowfs.run("add", pets.catalog, name, manifest), "abcdef"))
    assert sorted(os.listdir(rowfs.mount(pets.catalog))) == list("abcdef")


def test_a_writer_gives_up_on_a_lock_that_stays(rowfs, pets):
    pets.add(THREE)
    rowfs.env["ROWFS_LOCK_TIMEOUT"] = "0"
    with contextlib.closing(sqlite3.connect(pets.catalog, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert f"locked by process {os.getpid()}" in pets.add(THREE[:1], status=1).stderr


def test_another_programs_database_is_left_alone(pets):
    stock(pets.catalog, "CREATE TABLE theirs (x)")
    before = pets.catalog.read_bytes()
    assert "not a rowfs catalog" in pets.add(THREE, status=1).stderr
    assert pets.catalog.read_bytes() == before


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        ("PRAGMA user_version = 3", "use a newer rowfs"),
        ("DROP INDEX rowfs_blobs_by_row", "schema is missing"),
        ("ALTER TABLE rowfs_rows_1 ADD v9 AS (zeroblob(9))", "schema was altered"),
        ("UPDATE rowfs_blobs SET offset = 9223372036854775807", "damaged"),
        ("UPDATE rowfs_blobs SET codec = 99", "damaged"),
        ("UPDATE rowfs_entries SET name = '../x' WHERE blob", "damaged"),
        ("DELETE FROM rowfs_objects", "damaged"),
    ],
)
def test_a_damaged_catalog_is_refused(rowfs, pets, damage, cause):
    pets.add(THREE, "--path={name}")
    stock(pets.catalog, damage)
    assert cause in rowfs.fails("export", pets.catalog, "t", "out")


@pytest.mark.parametrize("number", [-1, 2**63 - 1])
@pytest.mark.parametrize(
    "counter",
    [
        "rowfs_commits SET last_entry",
        "rowfs_commits SET last_text",
        "rowfs_tables SET next_row",
        "rowfs_tables SET last_blob",
    ],
)
def test_a_damaged_counter_gives_out_no_ids(rowfs, pets, counter, number):
    pets.add(THREE)
    stock(pets.catalog, f"UPDATE {counter} = {number}")
    assert "damaged" in rowfs.fails("sql", pets.catalog, "INSERT INTO t (data) VALUES (x'00')")


@pytest.mark.parametrize(
    "damage",
    ["UPDATE rowfs_blobs SET tab = 2", "UPDATE rowfs_entries SET name = 'a' WHERE parent = 0"],
)
def test_a_walk_does_not_go_round_in_a_damaged_tree(rowfs, pets, damage):
    pets.add(THREE)
    pets.folder("SELECT * FROM t", "{name}")
    stock(pets.catalog, damage)
    assert "damaged" in rowfs.fails("warm", rowfs.mount(pets.catalog))


def test_a_catalogs_own_views_and_triggers_never_run(rowfs, pets):
    pets.add(THREE)
    stock(
        pets.catalog,
        "DROP VIEW t; CREATE VIEW t AS SELECT 'forged' AS name;"
        "CREATE TRIGGER x BEFORE INSERT ON rowfs_commits BEGIN SELECT raise(FAIL, 'ran'); END",
    )
    pets.refresh(THREE[:1])
    assert rowfs.sql(pets.catalog, "SELECT name FROM t") == [{"name": "cat"}]


def test_a_manifest_row_takes_at_most_140_bytes(rowfs, pets):
    count, size = 100_000, 110_000
    pack = pets.directory / "train-00000-of-00016.bin"
    with open(pack, "wb") as file:
        file.truncate(count * size)
    lines = (f"{pack.name},{i * size},{size},{i % 1000}\n" for i in range(count))
    (pets.directory / "m.csv").write_text("uri,offset,length,label\n" + "".join(lines))
    rowfs.run("add", pets.catalog, "t", "m.csv", "--ext=.jpg")
    assert pets.catalog.stat().st_size <= 140 * count


def test_a_table_of_hundreds_of_blob_columns_verifies(rowfs, pets):
    """SQLite joins no more than 500 queries into one."""
    columns = ", ".join(f"b{i} BLOB" for i in range(501))
    rowfs.run(
        "sql", pets.catalog, f"CREATE TABLE t ({columns}); INSERT INTO t (b500) VALUES (x'00')"
    )
    rowfs.run("verify", pets.catalog)
    stock(pets.catalog, "DELETE FROM rowfs_blobs")
    assert "t row 0 lacks a blob" in rowfs.fails("verify", pets.catalog)


def test_an_emptied_directory_goes_and_frees_its_name(rowfs, pets, tmp_path):
    first = write_tar(tmp_path / "1.tar", {"a/b/c/f": b"f", "twice/x": b"old", "kept/y": b"y"})
    second = write_tar(tmp_path / "2.tar", {"twice/x": b"new"})
    rowfs.run("add", pets.catalog, "t", first, second)
    rowfs.run(
        "sql",
        pets.catalog,
        "BEGIN; DELETE FROM t WHERE _rowid = 3; UPDATE t SET path = 'a/b' WHERE path = 'a/b/c/f';"
        "DELETE FROM t WHERE _rowid = 1; COMMIT",
    )
    point = pets.mount()
    assert files_below(point) == {"a/b": b"f", "kept/y": b"y"}
    assert sorted(os.listdir(point)) == ["a", "kept"]


def test_a_source_with_no_blob_column_says_why_it_has_no_files(rowfs, tmp_path):
    stock(tmp_path / "app.db", "CREATE TABLE users (name TEXT); INSERT INTO users VALUES ('a')")
    source = ["app.db", "--table=users"]
    assert "t: has no blob column" in rowfs.run("add", "a.rowfs", "t", *source).stderr
    assert "no blob" not in rowfs.run("add", "b.rowfs", "t", *source, "--blob=name").stderr
    assert rowfs.run("cat", "b.rowfs", "t/1").stdout == b"a"
