"""Tells the libraries under the connectors how to reach a table's bucket."""

import re
from dataclasses import replace
from urllib.parse import quote

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.fs import S3FileSystem

from . import S3, Request, Rows, arrays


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


def as_s3(uri: str) -> str:
    """Libraries get the settings for any store that speaks S3's API, and know it by that scheme."""
    return re.sub(r"^\w+://([^/]*@)?", "s3://", uri)


def as_given(rows: Rows, table: str) -> Rows:
    """Undoes `as_s3` for what lies in the bucket of the table that rowfs calls `table`."""
    given = "/".join(table.split("/")[:3]) + "/"
    known = as_s3(given)
    if known == given:
        return rows

    def rename(uris: pa.Array) -> pa.Array:
        renamed = pc.utf8_replace_slice(uris, 0, len(known), given)
        return pc.if_else(pc.starts_with(uris, known), renamed, uris)

    def convert(_: arrays.Path, values: pa.Array) -> pa.Array | None:
        if values.type != arrays.BLOB:
            return None
        data, uri, offset, length = values.flatten()
        return arrays.blobs(data=data, uri=rename(uri), offset=offset, length=length)

    parquet = rows.parquet
    return Rows(
        arrays.replace(arrays.empty_batch(rows.schema), convert).schema,
        (arrays.replace(batch, convert) for batch in rows.batches),
        parquet and replace(parquet, uri=rename(pa.array([parquet.uri]))[0].as_py()),
    )
