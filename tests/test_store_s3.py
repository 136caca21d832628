"""Reading from S3: against MinIO, which checks signatures, and a mock for what MinIO never does."""

from email.utils import formatdate
from urllib.parse import parse_qs, quote_plus

import pytest
from archives import write_files
from servers import Response
from stores import DATA, add, exported, first_row, paths, stored_bytes

KEYS = "aws_access_key_id = {AWS_ACCESS_KEY_ID}\naws_secret_access_key = {AWS_SECRET_ACCESS_KEY}\n"


@pytest.fixture
def mock_s3(rowfs, http_server):
    write_files(http_server.root, {"bucket/a.bin": DATA})
    rowfs.env["AWS_ENDPOINT_URL"] = http_server.url
    return http_server


def write_aws_files(rowfs, **files):
    write_files(rowfs.directory / "home/.aws", {k: text.encode() for k, text in files.items()})


def forget_environment(rowfs, minio_env):
    rowfs.env = {name: value for name, value in rowfs.env.items() if name not in minio_env}


def refusal(status, code, **headers):
    return Response(status, headers, f"<Error><Code>{code}</Code></Error>".encode())


def page(keys, token=None):
    contents = "".join(
        f"<Contents><Key>{quote_plus(key)}</Key><Size>0</Size><ETag>&quot;e&quot;</ETag>"
        "<LastModified>2024-01-02T03:04:05.678Z</LastModified></Contents>"
        for key in keys
    )
    more = f"<NextContinuationToken>{token}</NextContinuationToken>" if token else ""
    return (
        f"<ListBucketResult><IsTruncated>{str(bool(token)).lower()}</IsTruncated>{more}{contents}"
        "<EncodingType>url</EncodingType></ListBucketResult>"
    ).encode()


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


@pytest.mark.parametrize("setting", ["sso_start_url", "sso_session", "login_session"])
def test_an_unsupported_identity_is_never_passed_over(rowfs, mock_s3, setting):
    keys = KEYS.format(AWS_ACCESS_KEY_ID="other", AWS_SECRET_ACCESS_KEY="other")
    write_aws_files(rowfs, config=f"[default]\n{setting} = x\n{keys}")
    assert f"uses {setting}" in add(rowfs, "s3://bucket/a.bin", status=1)
    rowfs.env["AWS_PROFILE"] = "typo"
    assert "profile 'typo' is in neither" in add(rowfs, "s3://bucket/a.bin", status=1)
    assert mock_s3.log == []


def test_without_keys_requests_are_anonymous(rowfs, mock_s3):
    add(rowfs, "s3://bucket/a.bin")
    assert first_row(rowfs).stdout == DATA
    assert {request.headers["Authorization"] for request in mock_s3.log} == {None}


def test_renewed_keys_are_picked_up(rowfs, mock_s3):
    def use_token(token):
        keys = KEYS.format(AWS_ACCESS_KEY_ID="id", AWS_SECRET_ACCESS_KEY="secret")
        write_aws_files(rowfs, credentials=f"[default]\n{keys}aws_session_token = {token}\n")
        mock_s3.hook = lambda request, response: (
            request.headers["x-amz-security-token"] != token and refusal(400, "ExpiredToken")
        )

    write_files(mock_s3.root, {"bucket/b.bin": DATA[::-1]})
    use_token("first")
    point = rowfs.mount("s3://bucket/{a,b}.bin", "--from", "files")
    with open(point / "a.bin", "rb") as file:
        assert file.read(10) == DATA[:10]
    use_token("second")
    assert (point / "b.bin").read_bytes() == DATA[::-1]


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
