"""The frozen catalog of format 1 in tests/fixtures/format-1, and how to tell what a catalog holds.

Its archive has `local`, the catalog with its packs and sources, and `bucket`, the objects that lay
in BUCKET: a table's packs, and a publication. The archive keeps the mtimes that pin the sources.
"""

import hashlib
import json
import os
import tarfile
from contextlib import suppress

import pytest

from support.harness import ROOT, files_below

FROZEN = ROOT / "tests/fixtures/format-1"
BUCKET = "format-1"
PUBLICATION = f"s3://{BUCKET}/published.rowfs"


def blob(column):
    return f"blob_kind({column}), blob_codec({column}), hex(read_blob({column}, 0, 6))"


QUERIES = {
    "tar": f"_source, path, size, mtime, {blob('data')} FROM tar",
    "zip": f"_source, path, size, {blob('data')} FROM zip",
    "copied": f"_source, path, {blob('data')} FROM copied",
    "parquet": f"_source, path, label, score, note, {blob('data')} FROM parquet",
    "shards": f"__key__, cls, length(txt), {blob('jpg')} FROM shards",
    "csv": f"_source, uri, offset, length, name, zip, {blob('data')} FROM csv",
    "jsonl": f"uri, label, quote(mixed), {blob('data')} FROM jsonl",
    "own": f"name, quote(n), quote(r), quote(a), {blob('b')}, {blob('ref')} FROM own",
    "views": f"blob_target(v), {blob('v')} FROM views",
    "stored": f"{blob('b')} FROM stored",
    "vectors": "n FROM vectors ORDER BY vector_distance(e, '[3.1, 1.4, 1.5]', 'l2') LIMIT 5",
    "dropped": f"{blob('b')} FROM dropped",
    "sqlite": f"title, {blob('body')} FROM sqlite",
}


def describe(rowfs, catalog, *options):
    """Each table's rows, and each file's inode number, mtime and hash."""
    point = rowfs.mount(catalog, *options)
    files = {}
    for name, data in sorted(files_below(point).items()):
        status = os.stat(point / name)
        digest = hashlib.sha256(data).hexdigest()[:16]
        files[name] = f"{status.st_ino} {status.st_mtime_ns} {digest}"
    tables = [name for name in QUERIES if (point / name).exists()]
    rowfs.unmount(point)

    script = ";".join(f"SELECT '{name}' AS t, _rowid, {QUERIES[name]}" for name in tables)
    rows = rowfs.sql(catalog, script, *options)
    return {"files": files, "rows": [repr(list(row.values())) for row in rows]}


def expected(name):
    """One part of what the release that wrote it gave."""
    return json.loads((FROZEN / "expected.json").read_text())[name]


def make_bucket(rowfs, minio_env, minio_client):
    rowfs.env |= minio_env
    with suppress(minio_client.exceptions.BucketAlreadyOwnedByYou):
        minio_client.create_bucket(Bucket=BUCKET)


@pytest.fixture
def old_catalog(rowfs, minio_env, minio_client, tmp_path):
    """The path of a fresh copy, whose bucket is filled."""
    with tarfile.open(FROZEN / "files.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    make_bucket(rowfs, minio_env, minio_client)
    for key, data in files_below(tmp_path / "bucket").items():
        metadata = expected("metadata") if key == "published.rowfs" else {}
        minio_client.put_object(Bucket=BUCKET, Key=key, Body=data, Metadata=metadata)
    return tmp_path / "local/c.rowfs"
