"""Shares ranges of a bucket's objects with boto3, on threads, and prints the URLs in order.
Each line of the file is a key, an offset and a length."""

import hashlib
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import boto3
from botocore.config import Config

THREADS = 64


def main(bucket: str, ranges: str) -> None:
    config = Config(
        signature_version="s3v4",
        max_pool_connections=THREADS,
        request_checksum_calculation="when_required",
        response_checksum_validation="when_required",
    )
    client = boto3.client("s3", config=config)

    # For blobs this small, a GET and a PUT are quicker than a copy in parts. Like rowfs on a first
    # share, it does not look whether the object is there.
    def share(line: str) -> str:
        key, offset, length = line.split()
        span = f"bytes={offset}-{int(offset) + int(length) - 1}"
        body = client.get_object(Bucket=bucket, Key=key, Range=span)["Body"].read()
        target = {"Bucket": bucket, "Key": f"shared/{hashlib.sha256(line.encode()).hexdigest()}"}
        client.put_object(**target, Body=body, ContentType="application/octet-stream")
        return str(client.generate_presigned_url("get_object", target, 300))

    with ThreadPoolExecutor(THREADS) as pool:
        print(*pool.map(share, Path(ranges).read_text().splitlines()), sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
