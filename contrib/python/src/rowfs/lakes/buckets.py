"""Tells the libraries under the connectors how to reach a table's bucket."""

from urllib.parse import quote

from pyarrow.fs import S3FileSystem

from . import S3, Request


def arrow_filesystem(s3: S3) -> S3FileSystem:
    """Its paths are BUCKET/KEY."""
    return S3FileSystem(
        anonymous=s3.key_id is None,
        access_key=s3.key_id,
        secret_key=s3.secret,
        session_token=s3.token,
        region=s3.region,
        endpoint_override=s3.endpoint,
        force_virtual_addressing=s3.virtual_hosted,
    )


def for_object_store(request: Request) -> tuple[str, dict[str, str]]:
    """The table's URI and storage options, for a library on Rust's object_store."""
    s3 = request.s3
    if not s3:
        return request.uri, {}
    bucket, _, key = request.uri.partition("://")[2].partition("/")
    endpoint = s3.endpoint
    if endpoint and s3.virtual_hosted:
        endpoint = endpoint.replace("://", f"://{bucket}.", 1)
    settings = {
        "aws_region": s3.region,
        "aws_endpoint": endpoint,
        "aws_virtual_hosted_style_request": str(s3.virtual_hosted).lower(),
        "allow_http": str((endpoint or "").startswith("http:")).lower(),
        "aws_skip_signature": str(s3.key_id is None).lower(),
        "aws_access_key_id": s3.key_id,
        "aws_secret_access_key": s3.secret,
        "aws_session_token": s3.token,
    }
    options = {name: value for name, value in settings.items() if value is not None}
    return f"s3://{bucket}/{quote(key)}", options
