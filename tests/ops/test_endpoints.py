"""One URI means other objects at another endpoint."""

from functools import partial

import pytest
from support.archives import write_parquet, write_tar
from support.indexing import contents, members
from support.servers import http_server, other_server

ADD = ("add", "c.rowfs", "t")
FILES = members("m", 2, 100_000)


@pytest.fixture
def twins(rowfs, http_server, other_server):
    """Two servers that give one ETag for all bytes, as some gateways do."""

    def same_tag(server, request, response):
        del request.headers["If-Match"]
        response = server.respond(request)
        response.headers |= {"ETag": '"0"', "Last-Modified": None}
        return response

    for server in [http_server, other_server]:
        server.hook = partial(same_tag, server)
    return [http_server, other_server]


@pytest.mark.parametrize(
    ("scheme", "variable", "name"),
    [
        ("s3", "AWS_ENDPOINT_URL", "zstd.parquet"),
        ("oss", "OSS_ENDPOINT", "a.tar"),
        ("gs", "GS_ENDPOINT", "a.tar"),
        ("r2", "R2_ENDPOINT", "a.tar"),
    ],
)
def test_one_uri_at_two_endpoints_shares_nothing(rowfs, twins, scheme, variable, name):
    versions = [FILES, dict(zip(["x0.bin", "x1.bin"], reversed(FILES.values()), strict=True))]
    write = write_tar if name == "a.tar" else lambda path, files: write_parquet(path, files, "zstd")
    for server, files in zip(twins, versions, strict=True):
        write(server.root / "bucket" / name, files)
    assert len({(server.root / "bucket" / name).stat().st_size for server in twins}) == 1
    for server, files in zip(twins, versions, strict=True):
        rowfs.env[variable] = server.url
        assert rowfs.visit(f"{scheme}://bucket/{name}", "--path={path}") == files


def test_a_part_from_one_endpoint_is_not_used_for_another(rowfs, twins):
    for server, files in zip(twins, [FILES, dict(reversed(FILES.items()))], strict=True):
        write_tar(server.root / "bucket/a.tar", files)
    rowfs.run(*ADD, write_tar(rowfs.directory / "other.tar", {"m0.bin": b""}), "--key=path")
    rowfs.env["AWS_ENDPOINT_URL"] = twins[0].url
    assert "keys must be unique" in rowfs.fails(*ADD, "s3://bucket/a.tar")
    assert list(rowfs.directory.glob("c.rowfs.packs/*/*.part"))
    rowfs.run("sql", "c.rowfs", "DELETE FROM t")
    rowfs.env["AWS_ENDPOINT_URL"] = twins[1].url
    rowfs.run(*ADD, "s3://bucket/a.tar")
    assert contents(rowfs) == FILES
