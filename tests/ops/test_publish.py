"""Publishing a catalog, and reading one by its URI."""

import os
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest
from support.archives import write_files, write_tar
from support.harness import fails_with_eio, files_below, wait_until
from support.library import package
from support.servers import Response, http_server, minio, minio_client, minio_env
from support.sql_catalog import db, large, literal, shows
from support.tar_catalog import FILES, make_catalog
from support.tls_proxy import front, keys

A, B, C = large(1), large(2), large(3)


@pytest.fixture
def uri(minio):
    return f"{minio.url}/d ä/p.rowfs"


@pytest.fixture
def publish(db, uri):
    return lambda *options, status=0: db.run("publish", uri, *options, status=status).stderr


def test_a_publication_needs_nothing_from_the_publishers_machine(rowfs, db, minio, uri, publish):
    make_catalog(rowfs, FILES)
    write_files(rowfs.directory / "loose", {"x": A, "y z": b"", "big": large(4, 9 << 20)})
    remote = minio.put("r.tar", write_tar(rowfs.directory / "r.tar", {"r": B}).read_bytes())
    db.run("add", "loose", "loose")
    db.run("add", "remote", remote)
    db(f"CREATE TABLE own (b BLOB); INSERT INTO own VALUES ({literal(C)}), (x'01'), (NULL)")
    db.run("folder", "f", "--query", "SELECT * FROM loose", "--path", "n/{path}")
    expected = files_below(rowfs.mount(db.path))
    sources = db("SELECT _source FROM t UNION SELECT _source FROM loose")

    assert "published commit 6" in publish()
    for name in ("t.tar", "r.tar", "c.rowfs"):
        (rowfs.directory / name).unlink()
    for name in ("loose", "c.rowfs.packs", "cache"):
        shutil.rmtree(rowfs.directory / name)

    assert files_below(rowfs.mount(uri)) == expected
    assert rowfs.run("cat", uri, "own/0").stdout == C
    rowfs.run("export", uri, "t", "out")
    assert files_below(rowfs.directory / "out") == FILES
    assert rowfs.sql(uri, "SELECT _source FROM t UNION SELECT _source FROM loose") == sources
    assert [row["name"] for row in rowfs.rows("info", uri) if row["kind"] == "host"] == [minio.url]
    assert len(rowfs.rows("log", uri)) == 6
    assert len(rowfs.rows("changes", uri, "own", "--since", 4)) == 3
    assert rowfs.sql(uri, "SELECT count(*) n FROM own", "--at", 4) == [{"n": 0}]
    rowfs.run("verify", uri, "--deep")


def test_the_catalog_is_fetched_once_and_packs_are_uploaded_once(rowfs, db, front, uri, publish):
    db.fill(A)
    assert "in 2 objects" in publish()
    db(f"INSERT INTO t VALUES ({literal(B)})")
    assert "in 2 objects" in publish()
    assert [request.path[-5:] for request in front.sent("PUT")] == [".pack", "rowfs"] * 2

    front.log.clear()
    command = [rowfs.binary, "sql", uri, "SELECT count(*) FROM t"]
    readers = [subprocess.Popen(command, env=rowfs.env, stdout=subprocess.DEVNULL) for _ in "abcd"]
    assert [reader.wait() for reader in readers] == [0] * 4
    assert len(front.sent("GET")) == 1

    front.log.clear()
    rowfs.mount(uri)
    assert [request.method for request in front.log] == ["HEAD"]


def test_a_directory_as_destination_takes_the_catalogs_name(rowfs, db, minio):
    db.fill(b"x")
    db.run("publish", minio.url)
    db.run("publish", f"{minio.url}/d/")
    assert keys(minio) == ["c.rowfs", "d/c.rowfs"]
    assert "must end in .rowfs" in db.run("publish", f"{minio.url}/c", status=2).stderr
    assert "is not in a bucket" in db.run("publish", "other.rowfs", status=2).stderr


def test_readers_see_the_old_publication_until_all_is_there(rowfs, db, front, uri, publish):
    db.fill(A)
    publish()
    db(f"INSERT INTO t VALUES ({literal(B)})")
    for refused in (".pack", ".rowfs"):
        front.before = lambda r, end=refused: (
            r.method == "PUT" and r.path.endswith(end) and Response(403)
        )
        assert "access denied" in publish(status=1)
        assert files_below(rowfs.mount(uri)) == {"t/0": A}
    front.before = None
    assert "in 1 object" in publish()
    assert files_below(rowfs.mount(uri)) == {"t/0": A, "t/1": B}


def test_only_a_later_commit_replaces_what_is_there(rowfs, db, minio, uri, publish):
    db.fill(A)
    minio.put("d ä/p.rowfs", b"someone's")
    assert "--force replaces it" in publish(status=1)
    assert keys(minio) == ["d ä/p.rowfs"]
    shutil.copy(db.path, rowfs.directory / "old.rowfs")
    db("DELETE FROM t")
    publish("--force")
    assert "not an earlier commit" in rowfs.fails("publish", "old.rowfs", uri)


@pytest.mark.parametrize("size", [1, 9 << 20], ids=["whole", "in parts"])
def test_of_two_publishers_one_loses(rowfs, db, minio, front, uri, publish, size):
    def overtake(request):
        if request.method == "PUT":
            minio.put("d ä/p.rowfs", b"the other's")

    db(f"CREATE TABLE t (text); INSERT INTO t VALUES (hex(randomblob({size // 2})))")
    publish()
    query = "SELECT text FROM t"
    assert rowfs.sql(uri, query) == db(query)
    front.before = overtake
    assert "someone else has written it meanwhile" in publish(status=1)


@pytest.mark.parametrize("fault", ["lost answer", 501, 400])
def test_the_last_upload_outlasts_a_stores_quirks(rowfs, db, front, uri, publish, fault):
    db.fill(b"x")
    if fault == "lost answer":
        front.hook = lambda r, _: r.method == "PUT" and not front.sent("PUT") and Response(500)
    else:
        body = b"<Error><Code>NotImplemented</Code></Error>" if fault == 400 else b""
        front.before = lambda r: "If-None-Match" in r.headers and Response(fault, {}, body)
    publish()
    assert len(front.sent("PUT")) == 2
    assert rowfs.run("cat", uri, "t/0").stdout == b"x"


def test_files_outside_the_catalogs_directory_need_allow(rowfs, minio, uri):
    write_files(rowfs.directory, {"secret/key": A, "home/keep": b""})
    (rowfs.directory / "home/link").symlink_to("../secret/key")
    rowfs.run("add", "home/c.rowfs", "t", "secret")
    rowfs.run("add", "home/link.rowfs", "t", "home", "--where", "path = 'link'")
    for catalog in ("home/c.rowfs", "home/link.rowfs"):
        assert "secret/key: lies outside" in rowfs.fails("publish", catalog, uri)
    assert keys(minio) == []
    rowfs.run("publish", "home/c.rowfs", uri, "--allow", "secret")
    assert rowfs.run("cat", uri, "t/key").stdout == A


def test_copied_values_need_no_allow_for_their_source(rowfs, uri):
    write_files(rowfs.directory, {"elsewhere/a": A, "home/keep": b""})
    rowfs.run("add", "home/c.rowfs", "t", "elsewhere", "--copy")
    rowfs.run("publish", "home/c.rowfs", uri)
    assert files_below(rowfs.mount(uri)) == {"t/a": A}


def test_what_others_could_not_read_is_not_published(rowfs, db, publish):
    make_catalog(rowfs, FILES)
    write_tar(rowfs.directory / "t.tar", {"other": A})
    assert "t.tar: changed since it was indexed" in publish(status=1)

    with closing(sqlite3.connect(rowfs.directory / "a.db")) as database:
        database.executescript(f"CREATE TABLE a (b BLOB); INSERT INTO a VALUES ({literal(A)})")
    db("DROP TABLE t")
    db.run("add", "a", "a.db")
    assert "add it with --copy" in publish(status=1)


def test_what_gc_has_removed_is_not_uploaded(db, minio, publish):
    db.fill(b"kept value", b"secret value" * 100, A)
    db("DELETE FROM t WHERE _rowid > 0")
    db.run("gc", "--keep", "0s")
    publish()
    (key,) = keys(minio)
    uploaded = minio.client.get_object(Bucket=minio.name, Key=key)["Body"].read()
    assert b"kept value" in uploaded
    assert b"secret value" not in uploaded


@pytest.mark.parametrize(
    "call",
    ["sql _ DELETE_FROM_t", "add _ u c.rowfs.packs", "compact _", "folder _ t --remove"],
)
def test_a_publication_is_read_only(rowfs, db, uri, publish, call):
    db.fill(A)
    publish()
    for name in (uri, rowfs.mount(uri)):
        arguments = [name if word == "_" else word.replace("_", " ") for word in call.split()]
        assert f"{uri}: a published catalog is read-only" in rowfs.fails(*arguments)


@pytest.mark.parametrize("keep", ["7d", "0s"])
def test_refresh_follows_new_publications(rowfs, db, uri, publish, keep):
    db.fill(b"first", b"second")
    db("CREATE TABLE gone (n, b BLOB); INSERT INTO gone VALUES (7, x'07')")
    db.run("folder", "f", "--query", "SELECT * FROM t", "--path", "d{_rowid}/v")
    publish()
    following, staying = rowfs.mount(uri, "--refresh", "1s"), rowfs.mount(uri)
    before = files_below(following)

    db(f"UPDATE t SET b = {literal(A)} WHERE _rowid = 0; DELETE FROM t WHERE _rowid = 1")
    db("DROP TABLE gone")
    db.run("gc", "--keep", keep)
    publish()
    shows(following, {"t/0": A, "f/d0/v": A})
    assert not (following / "t/1").exists()

    db(f"INSERT INTO t VALUES ({literal(B)})")
    db.run("gc", "--keep", keep)
    publish()
    shows(following, {"t/0": A, "f/d0/v": A, "t/2": B, "f/d2/v": B})
    assert files_below(staying) == before


def test_a_query_keeps_its_commit_though_the_publisher_expired_it(rowfs, db, uri, publish):
    db("CREATE TABLE t (n, b BLOB); INSERT INTO t VALUES (7, x'07'); CREATE TABLE u (n)")
    db("INSERT INTO u VALUES (8)")
    publish()
    # The query stops at its first row until the pipe is read.
    query = "BEGIN; SELECT hex(zeroblob(999999)); SELECT t.n, hex(read_blob(b)), u.n FROM t, u; END"
    command = [rowfs.binary, "sql", uri, "--format=csv", query]
    with subprocess.Popen(command, env=rowfs.env, stdout=subprocess.PIPE) as reader:
        reader.stdout.read(1)
        db("UPDATE t SET n = 0, b = NULL; ALTER TABLE t ADD COLUMN more; DROP TABLE u")
        db.run("gc", "--keep", "0s")
        publish()
        assert rowfs.sql(uri, "SELECT n FROM t") == [{"n": 0}]
        assert reader.stdout.read().split()[-1] == b"7,07,8"


def test_a_mount_does_not_follow_another_catalog(rowfs, db, front, uri, publish):
    db.fill(b"old")
    publish()
    old = rowfs.mount(uri, "--refresh", "1h")
    db.path.unlink()
    db.fill(b"new")
    publish("--force")

    front.log.clear()
    for _ in range(2):
        assert "mount it again" in rowfs.fails("refresh", old)
    assert files_below(rowfs.mount(uri)) == {"t/0": b"new"}
    assert files_below(old) == {"t/0": b"old"}
    assert len(front.sent("GET")) == 1


def test_a_publication_during_the_download_is_fetched_instead(rowfs, db, front, uri, publish):
    def publish_again(request):
        if request.method == "GET":
            front.before = None
            db("UPDATE t SET b = x'02'")
            publish()

    db.fill(b"\1")
    publish()
    front.before = publish_again
    assert rowfs.run("cat", uri, "t/0").stdout == b"\2"


@pytest.mark.parametrize("damage", [b"", b"junk" * 5000])
def test_a_damaged_copy_is_fetched_again(rowfs, db, uri, publish, damage):
    db.fill(A)
    publish()
    rowfs.run("info", uri)
    (copy,) = rowfs.cache.glob("catalogs/*/*/index.rowfs")
    copy.write_bytes(damage)
    assert rowfs.run("cat", uri, "t/0").stdout == A


def test_gc_keeps_what_a_publication_needs_and_no_more(rowfs, db, minio, uri, publish):
    db.fill(A)
    db(f"ALTER TABLE t SET (storage = '{minio.url}/own'); INSERT INTO t VALUES ({literal(B)})")
    publish()
    first = keys(minio)
    db("DELETE FROM t")
    db.run("gc", "--keep", "0s")
    assert keys(minio) == first
    assert files_below(rowfs.mount(uri)) == {"t/0": A, "t/1": B}

    publish()
    db.run("gc", "--keep", "1h")
    assert keys(minio) == first
    assert "1 object that publications" in db.run("gc", "--keep", "0s").stderr
    assert keys(minio) == ["d ä/p.rowfs"]


def test_gc_lets_go_of_a_deleted_publication_but_not_of_one_out_of_reach(db, minio, front, publish):
    db(f"CREATE TABLE t (b BLOB) WITH (storage = '{minio.url}/own')")
    db(f"INSERT INTO t VALUES ({literal(A)})")
    publish()
    db("DELETE FROM t")
    for status in (403, 404):
        front.before = lambda request, status=status: request.method == "HEAD" and Response(status)
        db.run("gc", "--keep", "0s")
        assert len(keys(minio, "own/")) == 1
    front.before = None
    minio.client.delete_object(Bucket=minio.name, Key="d ä/p.rowfs")
    db.run("gc", "--keep", "0s")
    assert keys(minio) == []


def test_gc_takes_nothing_from_a_publish_under_way(rowfs, db, front, uri, publish):
    def collect(request):
        if request.method in ("GET", "PUT"):
            db("DELETE FROM t")
            db.run("gc", "--keep", "0s")

    db.fill(A)
    front.before = collect
    publish()
    front.before = None
    assert rowfs.run("cat", uri, "t/0").stdout == A


def test_a_catalog_that_was_copied_to_a_web_server_can_be_read(rowfs, db, http_server):
    db.path = http_server.root / "c ä.rowfs"
    db.fill(A)
    db.run("add", "album", write_tar(http_server.root / "a #1.tar", FILES))
    url = f"{http_server.url}/c ä.rowfs"
    assert files_below(rowfs.mount(url, "--only", "album")) == FILES
    assert rowfs.run("cat", url, "t/0").stdout == A


@pytest.mark.parametrize("content", [b"", b"<html>", b"SQLite format 3\0" + bytes(5000)])
def test_what_is_no_catalog_is_refused_by_its_url(rowfs, http_server, content):
    (http_server.root / "c.rowfs").write_bytes(content)
    url = f"{http_server.url}/c.rowfs"
    assert rowfs.fails("mount", url, "mnt").startswith(f"rowfs: {url}: ")
    assert "not found" in rowfs.fails("info", f"{http_server.url}/none.rowfs")
    assert not list(rowfs.cache.rglob("index.rowfs*"))


def test_a_catalog_larger_than_the_disk_is_not_fetched(rowfs, http_server):
    http_server.hook = lambda *_: Response(200, {"Content-Length": 1 << 60})
    assert "over half of the free space" in rowfs.fails("info", f"{http_server.url}/c.rowfs")
    assert len(http_server.log) == 1


@pytest.mark.parametrize("kind", ["local file", "private host"])
def test_a_catalog_from_a_url_reaches_no_private_place_without_allow(
    rowfs, db, http_server, minio, uri, kind
):
    write_files(http_server.root, {"secret": A})
    place = http_server.root if kind == "local file" else http_server.url
    db.path = rowfs.directory / "home/c.rowfs"
    db.path.parent.mkdir()
    db(f"CREATE TABLE t (b BLOB); INSERT INTO t VALUES (blob_ref('{place}/secret'))")
    minio.put("d ä/p.rowfs", db.path.read_bytes())
    http_server.log.clear()

    assert f"may not name a {kind}; --allow" in rowfs.fails("mount", uri, "mnt")
    assert "--allow" in rowfs.fails("cat", uri, "t/0")
    assert "--allow" in rowfs.fails("sql", uri, "SELECT read_blob(b) FROM t")
    assert rowfs.rows("info", uri)[-1]["name"] == str(place)
    assert http_server.log == []
    assert files_below(rowfs.mount(uri, "--allow", place)) == {"t/0": A}


def test_a_later_publication_is_held_to_the_same_rules(rowfs, db, minio, uri):
    write_files(rowfs.directory, {"secret": A})
    db.path = rowfs.directory / "home/c.rowfs"
    db.path.parent.mkdir()
    db.fill(b"x")
    minio.put("d ä/p.rowfs", db.path.read_bytes())
    mount = rowfs.mount(uri, "--refresh", "1h")
    db("INSERT INTO t VALUES (blob_ref('secret'))")
    minio.put("d ä/p.rowfs", db.path.read_bytes())
    rowfs.run("refresh", mount)
    wait_until((mount / "t/1").exists)
    with fails_with_eio():
        (mount / "t/1").read_bytes()


@pytest.mark.parametrize(
    "edit",
    [
        "UPDATE rowfs_objects SET uri = '../../../../../home/a.db'",
        "UPDATE rowfs_objects SET copy = '{home}/a.db'",
        "UPDATE rowfs_objects SET uri = 'localhost{home}/x://../a.db'",
        "UPDATE rowfs_objects SET uri = '{home}/a.db';"
        "INSERT INTO rowfs_origin VALUES ('{home}/c.rowfs', NULL, 0, 0)",
    ],
)
@pytest.mark.parametrize("form", ["files", "sqlite"])
def test_no_name_in_a_catalog_from_a_url_leads_to_a_local_file(rowfs, http_server, edit, form):
    home = rowfs.directory / "home"
    home.mkdir()
    with closing(sqlite3.connect(home / "a.db")) as database:
        database.executescript(f"CREATE TABLE a (b BLOB); INSERT INTO a VALUES ({literal(A)})")
    rowfs.run("add", home / "c.rowfs", "t", home / "a.db", "--from", form)
    with closing(sqlite3.connect(home / "c.rowfs")) as catalog:
        catalog.executescript(edit.format(home=home))
    shutil.copy(home / "c.rowfs", http_server.root)
    http_server.hook = lambda request, _: ".." in request.path and Response(404)
    query = f"SELECT read_blob({'data' if form == 'files' else 'b'}) FROM t"
    assert "read_blob: " in rowfs.fails("sql", f"{http_server.url}/c.rowfs", query)


def test_the_publishers_profile_is_not_the_readers(rowfs, db, minio):
    def use_profile(name):
        pair = "[{}]\naws_access_key_id={}\naws_secret_access_key={}"
        write_files(rowfs.directory, {"home/.aws/credentials": pair.format(name, *pairs).encode()})
        return minio.url.replace("//", f"//{name}@")

    pairs = [rowfs.env.pop(f"AWS_{name}") for name in ("ACCESS_KEY_ID", "SECRET_ACCESS_KEY")]
    minio.put("a", A)
    bucket = use_profile("publisher")
    db.run("add", "t", f"{bucket}/a")
    db.run("publish", bucket)
    assert rowfs.run("cat", f"{use_profile('reader')}/c.rowfs", "t/a").stdout == A


@pytest.mark.once
def test_python_opens_a_publication(db, uri, publish, package):
    db.fill(A)
    publish()
    package.open(uri).close()
    descriptors = len(os.listdir("/proc/self/fd"))
    for _ in range(3):
        with package.open(uri) as catalog:
            assert catalog["t"].fetch_blobs("b", [0]).to_pylist() == [A]
            with pytest.raises(PermissionError, match="read-only"):
                catalog["t"].add([{"b": B}])
    assert len(os.listdir("/proc/self/fd")) == descriptors
    with pytest.raises(FileNotFoundError, match="not found"):
        package.open(f"{uri}.none")


def test_a_local_catalog_that_claims_a_local_publication_is_refused(db):
    db.fill(A)
    with closing(sqlite3.connect(db.path)) as catalog, catalog:
        catalog.execute("INSERT INTO rowfs_origin VALUES (?, NULL, 1, 1)", [str(db.path)])
    assert "its publication has no URL" in db.run("refresh", status=1).stderr
