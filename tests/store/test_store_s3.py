"""Reading from S3: against MinIO, which checks signatures, and a mock for what MinIO never does."""

import gzip
import os
import time
from datetime import datetime
from email.utils import formatdate
from urllib.parse import parse_qs

import pytest
from rowfs_bench.link import make_certificate
from support.archives import write_files
from support.clouds import Aws, aws, page, refusal
from support.servers import Response, http_server, minio, minio_client, minio_env, other_server
from support.stores import DATA, add, exported, first_row, paths, stored_bytes, write_aws_files
from support.tls_proxy import front

KEYS = "aws_access_key_id = {AWS_ACCESS_KEY_ID}\naws_secret_access_key = {AWS_SECRET_ACCESS_KEY}\n"


@pytest.fixture
def mock_s3(rowfs, http_server):
    write_files(http_server.root, {"bucket/a.bin": DATA})
    rowfs.env["AWS_ENDPOINT_URL"] = http_server.url
    return http_server


def forget_environment(rowfs, minio_env):
    rowfs.env = {name: value for name, value in rowfs.env.items() if name not in minio_env}


def test_hadoops_scheme_names_the_same_objects(rowfs, minio):
    minio.put("data/a.bin", DATA)
    add(rowfs, f"s3a://{minio.name}/data")
    assert exported(rowfs) == {"a.bin": DATA}
    assert rowfs.column("blob_uri(data)") == [f"{minio.url}/data/a.bin"]


def test_odd_keys_are_listed_signed_and_read(rowfs, minio):
    names = ["a b+c", "50%20", "caf\u00e9/\u732b", "x=1&y=<2>", "q?#~'()!*", "line\nbreak"]
    files = {name: name.encode() for name in names} | {"empty": b"", "large": DATA}
    for name, data in files.items():
        minio.put(f"my data/{name}", data)
    minio.put("my data/folder/", b"")
    add(rowfs, f"{minio.url}/my data")
    assert exported(rowfs) == files
    assert rowfs.env["AWS_SECRET_ACCESS_KEY"].encode() not in stored_bytes(rowfs)


def test_a_listing_and_a_lookup_agree_on_the_version(rowfs, minio):
    uri = minio.put("a.bin", DATA)
    add(rowfs, minio.url)
    add(rowfs, uri)
    assert paths(rowfs) == ["a.bin"]


def test_a_replaced_object_is_not_read(rowfs, minio):
    add(rowfs, uri := minio.put("a.bin", DATA))
    minio.put("a.bin", DATA[::-1])
    assert f"{uri}: changed since it was indexed" in first_row(rowfs, status=1).stderr


def test_refusals_give_the_servers_code(rowfs, minio, minio_env):
    uri = minio.put("a.bin", DATA)
    assert f"{uri}x: not found (HTTP 404 NoSuchKey)" in add(rowfs, uri + "x", status=1)
    assert "NoSuchBucket" in add(rowfs, f"{minio.url}x/*.tar", status=1)
    rowfs.env["AWS_SECRET_ACCESS_KEY"] = "mistyped"
    assert f"{uri}: access denied (HTTP 403 SignatureDoesNotMatch)" in add(rowfs, uri, status=1)
    del rowfs.env["AWS_ACCESS_KEY_ID"]
    assert "AccessDenied); no AWS keys were found" in add(rowfs, uri, status=1)


def test_a_presigned_url_is_read(rowfs, minio):
    minio.put("a b.bin", DATA)
    url = minio.client.generate_presigned_url(
        "get_object", {"Bucket": minio.name, "Key": "a b.bin"}
    )
    assert (rowfs.mount(url, "--from", "files") / "a b.bin").read_bytes() == DATA


@pytest.mark.parametrize(
    ("profile", "config", "credentials"),
    [
        ("", "[default]\nendpoint_url={AWS_ENDPOINT_URL}\n", "; comment\n[default]\n" + KEYS),
        (
            "my work",
            "[default]\nrole_arn = other\n[profile 'my work']\ns3 =\n  addressing_style = path\n"
            "services = local\nendpoint_url = overruled\n" + KEYS + "[services local]\n"
            "s3 =\r\n  endpoint_url = {AWS_ENDPOINT_URL}/\r\n",
            "[default]\naws_access_key_id = other\n",
        ),
    ],
    ids=["default", "named"],
)
def test_profiles_give_keys_and_endpoint(rowfs, minio, minio_env, profile, config, credentials):
    forget_environment(rowfs, minio_env)
    # Were the profile's endpoint missed, the request would end at this proxy, not at Amazon.
    rowfs.env |= {"AWS_PROFILE": profile, "https_proxy": minio_env["AWS_ENDPOINT_URL"]}
    write_aws_files(
        rowfs, config=config.format(**minio_env), credentials=credentials.format(**minio_env)
    )
    add(rowfs, minio.put("a.bin", DATA))
    assert first_row(rowfs).stdout == DATA


def test_without_keys_requests_are_anonymous(rowfs, mock_s3):
    add(rowfs, "s3://bucket/a.bin")
    assert first_row(rowfs).stdout == DATA
    assert {request.headers["Authorization"] for request in mock_s3.log} == {None}


def test_the_buckets_region_and_the_servers_time_are_learnt(rowfs, mock_s3):
    def check(request, response):
        if "/eu-north-1/s3/" not in request.headers["Authorization"]:
            return refusal(301, "PermanentRedirect", **{"x-amz-bucket-region": "eu-north-1"})
        if not request.headers["x-amz-date"].startswith("20010909"):
            return refusal(403, "RequestTimeTooSkewed", Date=formatdate(10**9, usegmt=True))
        return None

    rowfs.env |= {"AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "secret"}
    mock_s3.hook = check
    add(rowfs, "s3://bucket/a.bin")
    assert [request.status for request in mock_s3.log][:3] == [301, 403, 200]
    assert sum(request.status > 300 for request in mock_s3.log) == 2


def test_a_url_is_signed_by_the_servers_clock_though_it_refused_nothing(rowfs, minio, front):
    ahead = time.time() + 600
    front.hook = lambda request, response: response.headers.update(
        Date=formatdate(ahead, usegmt=True)
    )
    add(rowfs, minio.put("a.bin", DATA))
    url = rowfs.run("share", "c.rowfs", "t/a.bin", "--to", f"{minio.url}/out/").stdout.decode()
    [date] = parse_qs(url)["X-Amz-Date"]
    assert datetime.fromisoformat(date).timestamp() == pytest.approx(ahead, abs=100)
    assert 403 not in {request.status for request in front.log}


def test_a_glob_takes_one_request(rowfs, mock_s3):
    mock_s3.hook = lambda request, response: Response(200, body=page(["d/a.bin", "d/b.txt"]))
    add(rowfs, "s3://bucket/d/*.bin")
    assert paths(rowfs) == ["a.bin"]
    assert len(mock_s3.log) == 1


def test_a_prefix_is_listed_after_one_look_for_each_lake_marker(rowfs, mock_s3):
    def answer(request, _response):
        prefix = parse_qs(request.query).get("prefix")
        return prefix and Response(200, body=page(["d/a.bin"] if prefix == ["d/"] else []))

    mock_s3.hook = answer
    rowfs.run("add", "c.rowfs", "t", "s3://bucket/d/")
    assert sorted(request.method for request in mock_s3.log) == ["GET", "GET", "HEAD", "HEAD"]
    assert paths(rowfs) == ["a.bin"]


def test_a_name_with_a_star_is_read_without_leave_to_list(rowfs, mock_s3):
    write_files(mock_s3.root, {"bucket/a*.bin": DATA})
    mock_s3.hook = lambda request, response: request.query and refusal(403, "AccessDenied")
    add(rowfs, "s3://bucket/a*.bin")
    assert first_row(rowfs).stdout == DATA
    assert "access denied" in add(rowfs, "s3://bucket/b*.bin", status=1)


def test_a_listing_is_read_to_its_last_page(rowfs, mock_s3):
    pages = {"": page(["d/b b"], "1+/="), "1+/=": page([], "2"), "2": page(["d/a+a"])}
    mock_s3.hook = lambda request, response: Response(
        200, body=pages[parse_qs(request.query).get("continuation-token", [""])[0]]
    )
    add(rowfs, "s3://bucket/d/")
    assert paths(rowfs) == ["a+a", "b b"]


@pytest.mark.parametrize(
    "second",
    [page(["d/b"])[:-9], page(["d/b"], "1"), page(["elsewhere"]), b"<html></html>"],
    ids=["cut", "endless", "foreign", "html"],
)
def test_a_damaged_page_fails_the_whole_listing(rowfs, mock_s3, second):
    mock_s3.hook = lambda request, response: Response(
        200, body=second if "continuation" in request.query else page(["d/a"], "1")
    )
    assert "s3://bucket/d/: the server sent a damaged listing" in add(
        rowfs, "s3://bucket/d/", status=1
    )


def test_a_page_that_broke_off_under_200_is_asked_for_again(rowfs, mock_s3):
    answers = iter([page(["d/a", "d/b"])[:-30], page(["d/a", "d/b"])])
    mock_s3.hook = lambda request, response: Response(200, body=next(answers))
    add(rowfs, "s3://bucket/d/")
    assert paths(rowfs) == ["a", "b"]


@pytest.mark.once
def test_55000_listed_objects_each_appear_once(rowfs, mock_s3):
    names = [f"{number:05}.bin" for number in range(55_000)]

    def listing(request, response):
        first = int(parse_qs(request.query).get("continuation-token", [0])[0])
        end = first + (1000, 1, 999)[len(mock_s3.log) % 3]
        return Response(200, body=page(names[first:end], end < len(names) and end))

    mock_s3.hook = listing
    assert sorted(os.listdir(rowfs.mount("s3://bucket", "--from", "files"))) == names


def test_two_tables_of_one_mount_have_their_own_endpoints_and_keys(rowfs, aws, minio, minio_env):
    """Both servers have the same bucket and key. The environment is set up for MinIO."""
    aws.put(f"{minio.name}/a.bin", DATA[::-1])
    keys = aws.issue("work")
    write_aws_files(rowfs, config=f"[profile work]\nendpoint_url = {aws.url}\n{keys.ini}")
    minio.put("m.csv", b"")
    aws.put(f"{minio.name}/m.csv", f"uri\n{minio.put('a.bin', DATA)}\n".encode())
    rowfs.run("add", "c.rowfs", "usual", f"{minio.url}/a.bin", "--from", "files")
    rowfs.run("add", "c.rowfs", "work", f"s3://work@{minio.name}/m.csv")
    point = rowfs.mount("c.rowfs", "--cache-dir", "empty")
    assert (point / "usual/a.bin").read_bytes() == DATA
    assert (point / "work/0").read_bytes() == DATA[::-1]
    assert aws.readers == {"work"}


def test_packs_are_stored_through_a_profile(rowfs, minio, minio_env, other_server):
    forget_environment(rowfs, minio_env)
    rowfs.env["AWS_ENDPOINT_URL"] = other_server.url
    config = "[profile work]\nendpoint_url = {AWS_ENDPOINT_URL}\n" + KEYS
    write_aws_files(rowfs, config=config.format(**minio_env))
    (rowfs.directory / "a.bin").write_bytes(DATA)
    rowfs.sql(
        "c.rowfs",
        f"CREATE TABLE t (data BLOB) WITH (storage = 's3://work@{minio.name}/packs');"
        "INSERT INTO t VALUES (readfile('a.bin'))",
    )
    assert minio.client.list_objects_v2(Bucket=minio.name)["KeyCount"] > 0
    assert first_row(rowfs, "--cache-dir", "empty").stdout == DATA


def test_the_requester_pays_only_if_told_to(rowfs, aws):
    rowfs.env |= aws.issue("me").environment
    aws.hook = lambda request, response: (
        request.headers["x-amz-request-payer"] != "requester" and refusal(403, "AccessDenied")
    )
    assert "access denied" in add(rowfs, "s3://bucket", status=1)
    rowfs.env["AWS_REQUEST_PAYER"] = "requester"
    add(rowfs, "s3://bucket")
    assert first_row(rowfs, "--cache-dir", "empty").stdout == DATA


def test_the_aws_authorities_count_for_buckets_only(rowfs, tmp_path):
    make_certificate(pem := tmp_path / "server.pem")
    with Aws(tmp_path / "secure", pem) as server:
        rowfs.env |= server.issue("me").environment | {"AWS_ENDPOINT_URL": server.url}
        assert "certificate is not trusted" in add(rowfs, "s3://bucket", status=1)
        write_aws_files(rowfs, config=f"[default]\nca_bundle = {pem}\n")
        add(rowfs, "s3://bucket")
        write_aws_files(rowfs, config="[default]\nca_bundle = overruled\n")
        rowfs.env["AWS_CA_BUNDLE"] = pem.name
        assert (rowfs.mount("c.rowfs") / "t/a.bin").read_bytes() == DATA
        url = f"{server.url}/bucket/a.bin"
        assert f"{url}: the server's certificate" in add(rowfs, "s3://bucket", url, status=1)


@pytest.mark.parametrize(
    ("source", "id_variable", "secret_variable", "endpoint_variable", "host", "region"),
    [
        ("oss", "OSS_ACCESS_KEY_ID", "OSS_ACCESS_KEY_SECRET", "OSS_ENDPOINT", "bucket.", "cn-x"),
        ("gs", "GS_ACCESS_KEY_ID", "GS_SECRET_ACCESS_KEY", "GS_ENDPOINT", "", "auto"),
        ("r2", "R2_ACCESS_KEY_ID", "R2_SECRET_ACCESS_KEY", "R2_ENDPOINT", "", "auto"),
    ],
)
def test_other_providers_get_their_own_keys_and_never_amazons(
    rowfs, aws, source, id_variable, secret_variable, endpoint_variable, host, region
):
    server = f"store.localhost:{aws.server_port}"  # curl resolves this by itself
    rowfs.env |= aws.issue("amazon").environment
    rowfs.env |= {endpoint_variable: f"http://{server}", "OSS_REGION": "cn-x"}
    assert f"set {id_variable}" in add(rowfs, f"{source}://bucket", status=1)
    keys = aws.issue("own", permanent=True)
    rowfs.env |= {id_variable: keys.id, secret_variable: keys.secret}
    add(rowfs, f"{source}://bucket/*.bin")
    assert first_row(rowfs, "--cache-dir", "empty").stdout == DATA
    assert aws.readers == {"own"}
    assert {request.headers["Host"] for request in aws.log} == {host + server}
    assert f"/{region}/s3/" in aws.log[-1].headers["Authorization"]


@pytest.mark.parametrize("scheme", ["oss", "gs", "r2"])
def test_an_emulator_that_the_aws_settings_name_serves_any_provider(rowfs, minio, scheme):
    add(rowfs, minio.put("a.bin", DATA).replace("s3", scheme, 1))
    assert first_row(rowfs).stdout == DATA


def test_an_upload_with_a_content_encoding_is_read_as_stored_or_not_at_all(rowfs, aws):
    """Google and Cloudflare unpack it for a client that does not accept gzip."""

    def transcode(request, response):
        if request.query or request.headers["Accept-Encoding"] == "gzip":
            return response.headers.update(
                {"Content-Encoding": (not request.query and "gzip") or None}
            )
        headers = {"ETag": "W/" + response.headers["ETag"], "Content-Length": None}
        return Response(200, headers, DATA, cut_after=len(DATA))

    aws.put("zipped/a.bin", stored := gzip.compress(DATA))
    rowfs.env |= aws.issue("me").environment
    aws.hook = transcode
    add(rowfs, "gs://zipped", "r2://zipped", "--ext", ".bin")
    assert first_row(rowfs).stdout == stored
    refused = rowfs.run("cat", "c.rowfs", ".rowfs/rows/t/1", status=1)
    assert "r2://zipped/a.bin: the server alters it" in refused.stderr
    assert refused.stdout == b""
