"""Presigned URLs: `rowfs share`, presigned_url(), and what gc does with their objects."""

import json
import re
import sqlite3
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from unittest import mock
from urllib.parse import parse_qs, urlsplit

import boto3
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from botocore.config import Config
from support.archives import write_files, write_tar
from support.harness import wait_until
from support.library import catalog, package
from support.servers import Response, minio, minio_client, minio_env
from support.sql_catalog import db, large, literal
from support.stores import stored_bytes
from support.tls_proxy import front, keys

A, B = large(1), large(2)
MEMBERS = {"before": large(3, 5 << 20), "wide": large(4, 300_000), "small": A, "empty": b""}


@pytest.fixture
def share(db, front):
    return lambda *arguments: db.run("share", *arguments).stdout.decode().split()


@pytest.fixture
def stored(db, minio, front):
    """The table t has a value in a pack, one inline and a null; t and u have storage."""
    for name in "tu":
        db(f"CREATE TABLE {name} (b BLOB) WITH (storage = '{minio.url}/{name} ä')")
    db(f"INSERT INTO t VALUES ({literal(A)}), (x'01'), (NULL)")
    front.log.clear()


@pytest.fixture
def to(minio):
    return f"--to={minio.url}/out/"


@pytest.fixture
def archive(rowfs, db, minio, front):
    """The table t is a tar in the bucket, large enough for S3 to copy ranges of."""
    tar = write_tar(rowfs.directory / "a.tar", MEMBERS)
    db.run("add", "t", minio.put("a ä+.tar", tar.read_bytes()), "--cache-dir", "cache-of-add")
    front.log.clear()


def key_of(url):
    return url.partition("?")[0]


def copies(front):
    return [request for request in front.log if "x-amz-copy-source" in request.headers]


def age_ledger(db, seconds):
    with closing(sqlite3.connect(f"{db.path}.shares")) as ledger, ledger:
        ledger.execute("UPDATE shares SET expires = expires - ?", [seconds * 10**6])


@pytest.mark.usefixtures("stored")
def test_a_url_gives_the_blob_and_nothing_beside_it(rowfs, minio, front, share):
    packed, inline = share("t/0", "t/1")
    answer = front.open(packed)
    assert (answer.body, answer.headers["Content-Type"]) == (A, "application/octet-stream")
    assert front.open(inline).body == b"\1"
    assert front.open(packed, Range=f"bytes={len(A)}-").status == 416
    assert front.open(key_of(packed)).status == 403

    shared = keys(minio, "t ä/shared/")
    assert [bool(re.fullmatch(r".*/[0-9a-f]{64}", key)) for key in shared] == [True, True]
    signature = parse_qs(urlsplit(packed).query)["X-Amz-Signature"][0]
    assert signature.encode() not in stored_bytes(rowfs)


@pytest.mark.usefixtures("stored")
def test_the_url_is_the_one_that_botocore_signs(rowfs, minio, front, share):
    (url,) = share("t/0", "--expires", "2h")
    ours = parse_qs(urlsplit(url).query)
    client = boto3.client(
        "s3",
        "us-east-1",
        endpoint_url=front.url,
        aws_access_key_id=rowfs.env["AWS_ACCESS_KEY_ID"],
        aws_secret_access_key=rowfs.env["AWS_SECRET_ACCESS_KEY"],
        config=Config(signature_version="s3v4"),
    )
    place = {"Bucket": minio.name, "Key": keys(minio, "t ä/shared/")[0]}
    signed_at = datetime.fromisoformat(ours["X-Amz-Date"][0])
    with mock.patch("botocore.auth.get_current_datetime", return_value=signed_at):
        theirs = client.generate_presigned_url("get_object", place, 7200)
    assert (key_of(url), ours) == (key_of(theirs), parse_qs(urlsplit(theirs).query))


@pytest.mark.usefixtures("archive")
def test_the_server_copies_a_wide_range_and_a_whole_object(db, minio, front, share, to):
    db.run("add", "loose", minio.put("b.jpg", B))
    front.log.clear()
    urls = share("t/wide", "loose/b.jpg", to)
    assert (len(copies(front)), front.sent("GET")) == (2, [])
    answers = [front.open(url) for url in urls]
    assert [answer.body for answer in answers] == [MEMBERS["wide"], B]
    assert {answer.headers["Content-Type"] for answer in answers} == {"application/octet-stream"}


@pytest.mark.usefixtures("archive")
@pytest.mark.parametrize("fault", ["refuses", "fails late", "copies all"])
def test_a_store_that_cannot_copy_a_range_is_sent_the_bytes(minio, front, share, to, fault):
    def copy_all(request, response):
        if request.method == "POST" and "uploadId" in request.query:
            minio.put(request.path.split("/", 2)[2], MEMBERS["before"])

    late = Response(200, body=b"<Error><Code>AccessDenied</Code></Error>")
    answer = {"refuses": Response(501), "fails late": late}.get(fault)
    front.before = lambda request: "x-amz-copy-source" in request.headers and answer
    front.hook = copy_all
    assert front.open(*share("t/wide", to)).body == MEMBERS["wide"]
    assert "Uploads" not in minio.client.list_multipart_uploads(Bucket=minio.name)


@pytest.mark.usefixtures("archive")
def test_a_passing_error_under_status_200_is_tried_again(front, share, to):
    busy = Response(200, body=b"<Error><Code>SlowDown</Code></Error>")
    front.before = lambda r: "x-amz-copy-source" in r.headers and not copies(front) and busy
    (url,) = share("t/wide", to)
    assert (len(copies(front)), front.sent("GET")) == (2, [])
    assert front.open(url).body == MEMBERS["wide"]


@pytest.mark.usefixtures("archive")
def test_a_changed_source_is_not_shared(db, minio, to):
    minio.put("a ä+.tar", large(5, 6 << 20))
    for path in ("t/wide", "t/small"):
        assert "changed since it was indexed" in db.run("share", path, to, status=1).stderr
    assert keys(minio, "out/") == []


@pytest.mark.parametrize("codec", ["snappy", "zstd"])
def test_many_compressed_values_are_shared_at_once_and_in_order(
    rowfs, db, minio, front, share, to, codec
):
    values = [large(seed, 3000) * 2 for seed in range(60)] + [b""]
    pq.write_table(pa.table({"b": values}), rowfs.directory / "a.parquet", compression=codec)
    source = minio.put("a.parquet", (rowfs.directory / "a.parquet").read_bytes())
    db.run("add", "t", source, "--cache-dir", "cache-of-add")

    front.log.clear()
    started = []

    def wait_for_company(request):
        if request.method == "PUT":
            started.append(request)
            wait_until(lambda: len(started) >= 30)

    front.before = wait_for_company
    urls = share(*(f"t/{row}" for row in range(len(values))), to)
    assert len(front.log) <= len(values) + 3
    assert [front.open(url).body for url in urls] == values


@pytest.mark.usefixtures("stored")
def test_the_object_is_reused_until_it_no_longer_matches(minio, front, share):
    (first,) = share("t/0")
    front.log.clear()
    (second,) = share("t/0", "--expires", "1d")
    assert first != second
    assert (key_of(second), [request.method for request in front.log]) == (key_of(first), ["HEAD"])

    place = {"Bucket": minio.name, "Key": keys(minio, "t ä/shared/")[0]}
    head = minio.client.head_object(**place)
    right = {"Body": A, "ContentType": head["ContentType"], "Metadata": head["Metadata"]}
    for wrong in ({"Body": B + B}, {"Body": B, "ContentType": "a/b"}, {"Body": B, "Metadata": {}}):
        minio.client.put_object(**place, **right | wrong)
        assert front.open(*share("t/0")).body == A
    minio.client.delete_object(**place)
    assert front.open(*share("t/0")).body == A


def test_a_new_version_at_the_same_place_is_another_object(rowfs, db, front, share, to):
    urls = []
    for content in (A, B):
        write_files(rowfs.directory / "d", {"a": content})
        db.run(*(("refresh",) if urls else ("add", "t", "d")))
        urls += share("t/a", to)
    assert [front.open(url).body for url in urls] == [A, B]
    assert len({key_of(url)[-64:] for url in urls}) == 2


@pytest.mark.usefixtures("stored")
def test_a_type_or_extension_leaves_earlier_urls_as_they_are(front, share):
    urls = share("t/0") + share("t/0", "--type=image/png") + share("t/0", "--ext=.tar.gz")
    types = [front.open(url).headers["Content-Type"] for url in urls]
    assert types == ["application/octet-stream", "image/png", "application/octet-stream"]
    assert key_of(urls[2]).endswith(".tar.gz")


@pytest.mark.usefixtures("stored")
@pytest.mark.parametrize(
    ("option", "status", "message"),
    [
        ("--expires=0s", 2, "from 1 to 604800 seconds"),
        ("--expires=604801s", 2, "from 1 to 604800 seconds"),
        ("--expires=1.5s", 2, "not a duration"),
        ("--type=a/b\r\nx: y", 2, "not a media type"),
        ("--ext=/../x", 2, "not an extension"),
        ("--to=out", 2, "is not in a bucket"),
        ("t/2", 1, "t/2: no such file"),
        ("t", 1, "t: is a directory"),
    ],
)
def test_a_wrong_call_shares_nothing(db, front, option, status, message):
    done = db.run("share", "t/0", option, status=status)
    assert message in done.stderr
    assert (done.stdout, front.log) == (b"", [])


def test_the_endpoint_must_be_https(db, minio, to):
    db.fill(A)
    message = db.run("share", "t/0", to, status=1).stderr
    assert "is not https" in message
    assert "Signature" not in message
    assert keys(minio) == []


@pytest.mark.usefixtures("stored")
def test_a_url_that_outlasts_its_keys_comes_with_a_warning(rowfs, db, front):
    issued = {
        "Version": 1,
        "AccessKeyId": rowfs.env.pop("AWS_ACCESS_KEY_ID"),
        "SecretAccessKey": rowfs.env.pop("AWS_SECRET_ACCESS_KEY"),
        "Expiration": (datetime.now(UTC) + timedelta(hours=1)).isoformat(),
    }
    config = f"[default]\ncredential_process = cat {rowfs.directory}/keys"
    write_files(
        rowfs.directory, {"keys": json.dumps(issued).encode(), "home/.aws/config": config.encode()}
    )
    assert db.run("share", "t/0", "--expires=30m").stderr == ""
    assert "the URL ends with them" in db.run("share", "t/0", "--expires=2h").stderr


def test_the_ledger_is_no_file_of_a_source(rowfs, db, minio, front, share, to):
    write_files(rowfs.directory, {"d/a": A})
    db.path = rowfs.directory / "d/c.rowfs"
    db.run("add", "t", "d")
    share("t/a", to)
    assert "already up to date" in db.run("refresh").stderr


def test_without_storage_the_place_must_be_named(db, front):
    db.fill(A)
    assert "t has no storage prefix" in db.run("share", "t/0", status=2).stderr
    assert front.log == []


def test_a_file_outside_the_catalogs_directory_needs_allow(rowfs, db, front, share, to):
    write_files(rowfs.directory, {"secret/key": A, "home/keep": b""})
    db.path = rowfs.directory / "home/c.rowfs"
    db.run("add", "t", "secret")
    assert "lies outside" in db.run("share", "t/key", to, status=1).stderr
    assert front.log == []
    assert front.open(*share("t/key", to, "--allow=secret")).body == A


@pytest.mark.usefixtures("stored")
def test_sql_gives_a_url_a_row(db, minio, front):
    rows = db.values("SELECT presigned_url('T', b, 60) FROM t")
    assert [url and front.open(url).body for (url,) in rows] == [A, b"\1", None]
    query = f"SELECT presigned_url('t', b, 60, '{minio.url}/out', 'a/b') FROM t LIMIT 1"
    assert front.open(*db.values(query)[0]).headers["Content-Type"] == "a/b"
    assert len(keys(minio, "out/")) == 1


@pytest.mark.usefixtures("stored")
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("'u', b, 60", "belongs to table t, not to u"),
        ("'v', b, 60", "no such table: v"),
        ("NULL, b, 60", "name of the table"),
        ("'t', x'00', 60", "not one of table t"),
        ("'t', 'text', 60", "not the value of a blob column"),
        ("'t', b, 0", "from 1 to 604800 seconds"),
        ("'t', b, -1", "from 1 to 604800 seconds"),
        ("'t', b, 1.5", "whole number of seconds"),
        ("'t', b, NULL", "whole number of seconds"),
    ],
)
def test_the_strict_form_fails_where_the_other_gives_null(db, front, arguments, message):
    assert message in db.fails(f"SELECT presigned_url({arguments}) FROM t")
    assert db.values(f"SELECT try_presigned_url({arguments}) FROM t") == [(None,)] * 3
    assert front.log == []


@pytest.mark.usefixtures("archive")
def test_the_try_form_goes_on_after_a_row_that_cannot_be_read(db, minio, front):
    minio.client.delete_object(Bucket=minio.name, Key="a ä+.tar")
    query = f"SELECT try_presigned_url('t', data, 60, '{minio.url}') FROM t WHERE size < 9999"
    (small,), (empty,) = db.values(query)
    assert (small, front.open(empty).body) == (None, b"")


@pytest.mark.usefixtures("stored")
def test_a_forwarded_value_is_shared_in_its_owners_name(rowfs, db, minio, front, share):
    db.run("add", "tar", write_tar(rowfs.directory / "a.tar", {"m": B}))
    db("CREATE TABLE f (r BLOB_REF, v BLOB_VIEW, m BLOB_REF, i BLOB_VIEW)")
    db("INSERT INTO f SELECT b, b, data, blob_view('t', 'b', 1) FROM t, tar WHERE t._rowid = 0")
    for column, owner, value in [("r", "t", A), ("v", "t", A), ("m", "tar", B), ("i", "t", b"\1")]:
        query = f"SELECT presigned_url('{{}}', {column}, 60, '{minio.url}') FROM f"
        assert f"belongs to table {owner}, not to f" in db.fails(query.format("f"))
        assert front.open(*db.values(query.format(owner))[0]).body == value
    assert key_of(*share("f/0.v")) == key_of(*share("t/0"))


def test_what_a_manifest_points_into_belongs_to_its_table(rowfs, db, minio, front, share, to):
    write_files(rowfs.directory, {"m.csv": f"uri,offset\n{minio.put('a', A)},10\n".encode()})
    db.run("add", "t", "m.csv")
    assert front.open(*share("t/0", to)).body == A[10:]


@pytest.mark.usefixtures("stored")
def test_a_reference_to_anything_else_is_no_tables(db, minio, front, share):
    other, own = minio.put("t äx/secret", B), minio.put("u ä/own", A)
    db(f"INSERT INTO u VALUES (blob_ref('{other}')), (blob_ref('{own}'))")
    assert "in no table's storage or sources" in db.run("share", "u/0", status=1).stderr
    assert "in no table's" in db.fails(f"SELECT presigned_url('t', blob_ref('{other}'), 9)")
    urls = share("u/0", "--allow", other) + share("u/1")
    assert [front.open(url).body for url in urls] == [B, A]


@pytest.mark.usefixtures("stored")
def test_a_url_cannot_be_stored(db, front):
    db("CREATE TABLE urls (url)")
    assert "presigned_url" in db.fails("INSERT INTO urls SELECT presigned_url('t', b, 9) FROM t")
    folder = ["f", "--query", "SELECT presigned_url('t', b, 9) u FROM t", "--path", "u={_rowid}"]
    assert "presigned_url" in db.run("folder", *folder, status=1).stderr
    assert front.log == []


@pytest.mark.usefixtures("stored")
def test_sharing_makes_no_commit_and_waits_for_no_writer(db, front):
    before = db.log()
    script = "BEGIN IMMEDIATE; SELECT presigned_url('t', b, 60) FROM t LIMIT 1; ROLLBACK"
    assert front.open(*db.values(script)[0]).body == A
    assert db.log() == before


@pytest.mark.usefixtures("stored")
def test_a_published_catalog_cannot_pick_another_bucket(rowfs, db, minio, front, to):
    minio.client.create_bucket(Bucket=f"{minio.name}-2")
    near, far = f"{minio.url}/c.rowfs", f"{minio.url}-2/c.rowfs"
    for uri in (near, far):
        db.run("publish", uri)
    assert "name the place with --to" in rowfs.fails("share", far, "t/0")
    for arguments in ([near, "t/0"], [far, "t/0", to]):
        url = rowfs.run("share", *arguments, "--expires=1s").stdout.decode().strip()
    time.sleep(1.1)
    assert "1 shared object" in rowfs.run("gc", far).stderr
    assert (keys(minio, "out/"), len(keys(minio, "t ä/shared/"))) == ([], 1)
    assert front.open(url).status in (403, 404)


@pytest.mark.usefixtures("stored")
def test_gc_removes_an_object_only_after_its_last_url(db, minio, front, share):
    packs = keys(minio)
    share("t/0", "t/1", "--expires=1m")
    (lasting,) = share("t/0", "--expires=1h")
    share("t/0", "--expires=1m")
    db("DELETE FROM t WHERE _rowid = 1")

    db.run("gc", "--keep=0s")
    assert len(keys(minio, "t ä/shared/")) == 2
    age_ledger(db, 3500)
    assert "1 shared object" in db.run("gc").stderr
    assert front.open(lasting).body == A
    age_ledger(db, 100)
    db.run("gc")
    assert keys(minio) == packs


@pytest.mark.usefixtures("stored")
def test_gc_between_the_look_and_the_signature_does_not_break_the_url(db, minio, front, share):
    def collect(request, response):
        if request.method == "HEAD":
            front.hook = None
            assert "1 shared object" in db.run("gc").stderr

    share("t/0")
    age_ledger(db, 301)
    front.hook = collect
    (url,) = share("t/0")
    db.run("gc")
    assert len(keys(minio, "t ä/shared/")) == 1
    assert front.open(url).body == A


@pytest.mark.usefixtures("stored")
def test_a_deletion_that_arrives_late_does_not_break_a_new_url(db, front, share):
    def share_first(request):
        if request.method == "DELETE":
            urls.extend(share("t/0"))

    urls = []
    share("t/0")
    age_ledger(db, 301)
    front.before = share_first
    db.run("gc")
    assert front.open(*urls).body == A


@pytest.mark.usefixtures("stored")
def test_gc_tries_again_and_deletes_nothing_else_that_a_ledger_names(db, minio, front, share):
    share("t/0", "t/1")
    age_ledger(db, 301)
    other = "t ä/shared/x/report.pdf"
    minio.put(other, b"someone's")
    with closing(sqlite3.connect(f"{db.path}.shares")) as ledger, ledger:
        ledger.execute(
            "INSERT INTO shares SELECT 9, root, 'report.pdf', '', 'x', 0, 0, 1 FROM shares LIMIT 1"
        )
    front.before = lambda request: Response(403)
    assert "access denied" in db.run("gc", status=1).stderr
    front.before = None
    db.run("gc")
    assert keys(minio, "t ä/shared/") == [other]


@pytest.mark.once
@pytest.mark.usefixtures("stored")
def test_python_shares_as_the_command_does(db, minio, front, share, catalog):
    db("CREATE TABLE f (v BLOB_VIEW); INSERT INTO f SELECT b FROM t LIMIT 1")
    table, views = catalog["t"], catalog["f"]
    urls = table.presigned_urls("b", [1, 2, 0, 1], 60)
    assert [url and front.open(url).body for url in urls] == [b"\1", None, A, b"\1"]
    same = [
        table.presigned_url("b", 0),
        views.presigned_url("v", 0, owner="t"),
        *catalog.share(["t/0"]),
        catalog.sql("SELECT presigned_url('t', b, ?) FROM t", [60])[0][0].as_py(),
        *share("t/0"),
    ]
    assert {key_of(url) for url in same} == {key_of(urls[2])}

    typed = table.try_presigned_url("b", 0, to=f"{minio.url}/out", type="a/b", ext=".b")
    assert front.open(typed).headers["Content-Type"] == "a/b"
    assert re.search(r"/out/shared/\w+/\w+\.b$", key_of(typed))

    assert views.try_presigned_url("v", 0) is None
    with pytest.raises(PermissionError, match=r"f\.v row 0: the blob belongs to table t"):
        views.presigned_url("v", 0)
    for seconds in (0, 1.5, 2**64 + 60):
        with pytest.raises(ValueError, match="seconds"):
            table.presigned_url("b", 0, seconds)
    with pytest.raises(TypeError, match="no option 'typ'"):
        table.presigned_url("b", 0, typ="a/b")
