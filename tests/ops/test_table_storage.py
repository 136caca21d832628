"""`add --copy` into a table that has a storage prefix."""

import pytest
from support.archives import write_tar
from support.harness import files_below
from support.servers import Response, minio, minio_client, minio_env
from support.sql_catalog import db, large
from support.tls_proxy import front, keys

SHARDS = {f"{name}.tar": {name: large(name)} for name in "ab"}


@pytest.fixture
def shards(rowfs, db, minio):
    db(f"CREATE TABLE t (note) WITH (storage = '{minio.url}/packs')")
    return [write_tar(rowfs.directory / name, members) for name, members in SHARDS.items()]


@pytest.mark.parametrize("options", [[], ["--where", "size > 0"]])
def test_copies_go_to_the_storage_prefix(rowfs, db, minio, shards, options):
    db.run("add", "t", *shards, "--copy", *options)
    write_tar(shards[1], {"c": large(3)})
    db.run("refresh")
    for shard in shards:
        shard.unlink()

    assert files_below(rowfs.mount(db.path) / "t") == {"a": large("a"), "c": large(3)}
    assert db.values("SELECT DISTINCT blob_kind(data) FROM t") == [("managed",)]
    assert db.packs() == []
    db.run("verify", "--deep")
    db("DROP TABLE t")
    rowfs.close()
    db.run("gc", "--keep", "0s")
    assert keys(minio) == []


def test_a_failed_upload_leaves_no_pack_and_no_commit(db, minio, front, shards):
    def refuse_the_second(request):
        if request.method == "PUT":
            uploads.append(request)
            return request is not uploads[0] and Response(403)

    uploads = []
    front.before = refuse_the_second
    assert "access denied" in db.run("add", "t", *shards, "--copy", status=1).stderr
    assert (keys(minio), db.packs(), len(db.log())) == ([], [], 1)
