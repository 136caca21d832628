"""A publication holds what its readers can reach, and nothing else."""

import shutil
import sqlite3
import struct
import zipfile
from contextlib import closing

import pytest
from support.archives import write_file, write_files, write_parquet, write_tar, write_zip
from support.harness import files_below
from support.servers import minio, minio_client, minio_env
from support.sql_catalog import db, large, literal, shows
from support.tls_proxy import front, keys

KEPT, OTHER = large(1), large(2)
SECRET = b"SECRET" * 1000


@pytest.fixture
def uri(minio):
    return f"{minio.url}/p.rowfs"


def get(minio, key):
    return minio.client.get_object(Bucket=minio.name, Key=key)["Body"].read()


def everything(minio):
    return b"".join(get(minio, key) for key in keys(minio))


def retained(rowfs, uri):
    return [row["commit"] for row in rowfs.rows("log", uri) if row["retained"]]


def test_a_condition_that_names_what_was_left_out_is_not_published(rowfs, db, minio, uri, tmp_path):
    db.run("add", "t", write_tar(tmp_path / "a.tar", {"a": KEPT}), "--where=path <> 'SECRET'")
    db.run("publish", uri)
    assert b"SECRET" not in everything(minio)
    assert rowfs.run("cat", uri, "t/a").stdout == KEPT


@pytest.mark.parametrize("upkeep", [[], [["compact"], ["gc", "--keep=0"]]], ids=["at once", "gc"])
def test_what_was_deleted_or_replaced_stays_on_the_machine(rowfs, db, minio, uri, upkeep):
    db(
        "CREATE TABLE t (name TEXT PRIMARY KEY, note TEXT, b BLOB);"
        f"INSERT INTO t VALUES ('a', 'SECRET note', {literal(KEPT)}), ('b', '', {literal(OTHER)}),"
        f" ('c', '', {literal(KEPT + OTHER)}), ('d', '', {literal(SECRET)}),"
        f" ('SECRET', '', {literal(SECRET[:60])});"
        "WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n WHERE i < 999)"
        " INSERT INTO t SELECT 'SECRET' || i, '', x'01' FROM n;"
        "CREATE TABLE SECRET_table (SECRET_column); INSERT INTO SECRET_table VALUES ('SECRET')"
    )
    db.run("folder", "f", "--query", "SELECT * FROM t", "--path", "{name}/{note}v")
    db.run("folder", "SECRET", "--query", "SELECT *, 'SECRET' FROM t", "--path", "{name}")
    db.run("folder", "SECRET", "--remove")
    write_files(rowfs.directory / "loose", {"kept": KEPT, "SECRET name": SECRET})
    db.run("add", "loose", "loose")
    db(
        "DELETE FROM t WHERE name LIKE 'SECRET%'; UPDATE t SET note = '' WHERE name = 'a';"
        "UPDATE t SET b = x'02' WHERE name = 'd'; DROP TABLE SECRET_table;"
        "DELETE FROM loose WHERE path != 'kept'"
    )
    for command in upkeep:
        db.run(*command)
    db.run("publish", uri)

    assert b"SECRET" not in everything(minio)
    assert rowfs.visit(uri) == rowfs.visit(db.path)
    rowfs.run("verify", uri, "--deep")
    assert retained(rowfs, uri)[-1] == db.log()[-1]["commit"]
    for commit in retained(rowfs, uri):
        assert rowfs.visit(uri, "--at", commit) == rowfs.visit(db.path, "--at", commit)


@pytest.mark.parametrize("form", ["tar", "zip", "snappy", "zstd", "manifest"])
def test_only_the_rows_of_a_local_file_are_uploaded(rowfs, db, minio, uri, form):
    files = {"a": KEPT, "gone": large(3), "empty": b"", "b": OTHER}
    source = rowfs.directory / f"source.{form}"
    if form == "zip":
        write_zip(source, files, zipfile.ZIP_DEFLATED)
    elif form == "tar":
        write_tar(source, files)
    elif form == "manifest":
        write_file(rowfs.directory / "all", KEPT + files["gone"] + OTHER)
        lines = "path,uri,offset,length a,all,0,5000 gone,all,5000,5000 b,all,10000,5000 "
        source = write_file(rowfs.directory / "source.csv", lines.replace(" ", "\n").encode())
    else:
        source = write_parquet(rowfs.directory / "source.parquet", files, form)
    db.run("add", "t", source)
    db("DELETE FROM t WHERE path = 'gone'")
    db.run("publish", uri)

    assert KEPT in everything(minio)
    assert files["gone"][100:200] not in everything(minio)
    query = "SELECT _source, * FROM t", "--blobs=content"
    assert rowfs.sql(uri, *query) == db(*query)


def test_a_deleted_vector_leaves_no_sketch(rowfs, db, minio, uri):
    db(
        "CREATE TABLE t (v VECTOR(64));"
        "WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n WHERE i < 5000)"
        f" INSERT INTO t SELECT iif(i = 7, '{[*range(64, 128)]}', '{[1] * 64}') FROM n;"
        "DELETE FROM t WHERE _rowid = 6"
    )
    traces = [bytes(range(64, 128)), struct.pack("<64f", *range(64, 128))]
    assert all(trace in db.path.read_bytes() for trace in traces)
    db.run("publish", uri)
    assert not any(trace in everything(minio) for trace in traces)
    rowfs.run("verify", uri, "--deep")


def test_published_commits_stay_and_those_between_are_withheld(rowfs, db, minio, uri):
    db.fill(KEPT)
    db("CREATE TABLE dropped (n); INSERT INTO dropped VALUES (7)")
    db.run("publish", uri)
    following = rowfs.mount(uri, "--refresh", "1h")
    db(f"UPDATE t SET b = {literal(SECRET)}; INSERT INTO dropped VALUES ('SECRET')")
    db(f"DROP TABLE dropped; UPDATE t SET b = {literal(OTHER)}")
    db.run("publish", uri)
    db("DELETE FROM t")
    db.run("publish", uri)

    assert b"SECRET" not in everything(minio)
    assert retained(rowfs, uri) == [1, 2, 3, 4, 8, 9]
    assert rowfs.sql(uri, "SELECT n FROM dropped", "--at", 4) == [{"n": 7}]
    assert rowfs.visit(uri, "--at", 4) == {"t/0": KEPT}
    assert rowfs.visit(uri, "--at", 8) == {"t/0": OTHER}
    assert "no longer retained" in rowfs.fails("cat", uri, "t/0", "--at", 5)
    shows(following, {})

    db.run("publish", f"{minio.url}/elsewhere/p.rowfs")
    assert keys(minio, "elsewhere/") == ["elsewhere/p.rowfs"]
    db.run("publish", uri, "--history")
    assert rowfs.run("cat", uri, "t/0", "--at", 5).stdout == SECRET


def test_a_value_that_was_published_leaves_the_bucket_with_gc(rowfs, db, minio, uri):
    db(f"CREATE TABLE t (b BLOB); INSERT INTO t VALUES ({literal(SECRET)}), ({literal(KEPT)})")
    db.run("publish", uri)
    following = rowfs.mount(uri, "--refresh", "1h")
    assert (following / "t/0").read_bytes() == SECRET
    db("DELETE FROM t WHERE _rowid = 0")
    for command in [["gc", "--keep=0"], ["publish", uri], ["gc", "--keep=0"]]:
        db.run(*command)
    assert b"SECRET" not in everything(minio)
    rowfs.run("refresh", following)
    shows(following, {"t/1": KEPT})


def test_a_copy_that_was_altered_in_the_bucket_is_sent_again(rowfs, db, minio, front, uri):
    db.fill(KEPT)
    db.run("add", "loose", write_file(rowfs.directory / "loose/a", OTHER).parent)
    db.run("publish", uri)
    for key in keys(minio, "p.rowfs.packs/"):
        minio.put(key, get(minio, key)[:-1] + b"!")
    assert "in 3 objects" in db.run("publish", uri).stderr
    assert rowfs.visit(uri) == {"t/0": KEPT, "loose/a": OTHER}

    def copies_fetched_by_publish():
        front.log.clear()
        assert "in 1 object" in db.run("publish", uri).stderr
        return sum(".packs/" in request.path for request in front.sent("GET"))

    assert copies_fetched_by_publish() == 0
    with closing(sqlite3.connect(db.path)) as catalog, catalog:
        catalog.execute("DELETE FROM rowfs_published")
    assert copies_fetched_by_publish() == 2


def test_a_pack_that_was_altered_in_a_tables_storage_is_refused(db, minio, uri):
    db(f"CREATE TABLE t (b BLOB) WITH (storage = '{minio.url}/own')")
    db(f"INSERT INTO t VALUES ({literal(KEPT)})")
    [key] = keys(minio)
    minio.put(key, get(minio, key)[:-1] + b"!")
    assert f"{key}: changed since it was written" in db.run("publish", uri, status=1).stderr


def test_a_catalog_that_has_moved_sends_no_pack_again(rowfs, db, uri):
    db.fill(KEPT)
    db.run("publish", uri)
    moved = rowfs.directory / "moved"
    shutil.copytree(db.packs()[0].parent, moved / "c.rowfs.packs")
    assert "in 1 object" in rowfs.run("publish", shutil.copy(db.path, moved), uri).stderr
    assert files_below(rowfs.mount(uri)) == {"t/0": KEPT}
