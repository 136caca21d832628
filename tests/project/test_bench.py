"""The benchmark's instruments must be right, or its figures mean nothing."""

import json
import os
import subprocess
import sys
import urllib.error
import urllib.request

import boto3
import pytest
import xxhash
from rowfs_bench.commands.job import Job
from rowfs_bench.data import Data, write_files
from rowfs_bench.link import BUCKET, Link, serve
from rowfs_bench.report import BEGIN, END, terminal_summary
from rowfs_bench.results import Measurement, Results
from rowfs_bench.table import Cell
from rowfs_bench.trial import Case, TrialError, measure
from support.harness import BUILD, ROOT

KEYS = ["a.txt", "a/1", "a/2", "b/c/1", "b/c/2", "b/d & e", "f"]


@pytest.fixture
def link(tmp_path):
    for key in KEYS:
        (tmp_path / key).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / key).write_bytes(b"0123456789")
    with serve(Link(delay_ms=0), tmp_path, tmp_path) as server:
        yield server


@pytest.fixture
def client(link):
    return boto3.client(
        "s3", "us-east-1", endpoint_url=link.url, aws_access_key_id="a", aws_secret_access_key="b"
    )


def get(link, key, **headers):
    request = urllib.request.Request(f"{link.url}/{BUCKET}/{key}", headers=headers)
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
            return reply.read()
    except urllib.error.HTTPError as error:
        return error.code


def test_link_serves_ranges_and_counts_them(link):
    ranges = {"2-4": b"234", "7-": b"789", "-2": b"89", "8-99": b"89"}
    assert {text: get(link, "f", Range=f"bytes={text}") for text in ranges} == ranges
    assert link.counts() == (4, 10)
    assert get(link, "f", Range="bytes=10-") == 416
    assert get(link, "f", **{"If-Match": '"other"'}) == 412
    assert get(link, "a") == 404


def test_link_lists_what_was_uploaded_whole_or_in_parts(client):
    client.put_object(Bucket=BUCKET, Key="new/whole", Body=b"123")
    parts = {"Bucket": BUCKET, "Key": "new/parts"}
    parts["UploadId"] = client.create_multipart_upload(**parts)["UploadId"]
    for number in (1, 2):
        client.upload_part(**parts, PartNumber=number, Body=b"12345")
    client.complete_multipart_upload(**parts)
    listed = client.list_objects_v2(Bucket=BUCKET, Prefix="new/")["Contents"]
    assert {item["Key"]: item["Size"] for item in listed} == {"new/parts": 10, "new/whole": 3}


@pytest.mark.parametrize("operation", ["list_objects", "list_objects_v2"])
@pytest.mark.parametrize(
    ("prefix", "delimiter", "expected"),
    [("", "", KEYS), ("", "/", ["a.txt", "a/", "b/", "f"]), ("b/", "/", ["b/c/", "b/d & e"])],
)
def test_link_lists_in_pages(client, operation, prefix, delimiter, expected):
    pages = client.get_paginator(operation).paginate(
        Bucket=BUCKET, Prefix=prefix, Delimiter=delimiter, PaginationConfig={"PageSize": 1}
    )
    assert list(pages.search("[Contents[].Key, CommonPrefixes[].Prefix][]")) == expected


@pytest.mark.parametrize(
    ("content", "complaint"), [(b"right", ""), (b"wrong", "wrong bytes"), (b"r", "1 bytes, not 5")]
)
def test_reader_checks_the_bytes(tmp_path, content, complaint):
    (tmp_path / "file").write_bytes(content)
    (tmp_path / "jobs").write_text(f"5 {xxhash.xxh3_64_intdigest(b'right')} file\n")
    command = [BUILD / "bench-read", "jobs"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.stderr == (complaint and f"bench-read: file: {complaint}\n")
    assert done.returncode == bool(complaint)


@pytest.mark.parametrize(
    ("command", "complaint"), [("echo wrong", "in: cmp output data/loose/a"), ("false", "status 1")]
)
def test_a_job_fails_with_its_command_or_its_check(tmp_path, command, complaint):
    data = Data(tmp_path / "data", scale=1)
    data.make({"loose": lambda data, out: write_files(data, out, [("a", [b"right\n"])])})
    case = Case(data, "loose", Link(), readers=1, cache_limit=1 << 20, scratch=tmp_path)
    check = "cmp output data/loose/$one"
    assert measure(case, Job("echo right", check)).complete
    with pytest.raises(TrialError, match=complaint):
        measure(case, Job(command, check))


def test_a_kept_catalog_is_made_afresh_by_a_new_build(tmp_path):
    made = []
    makers = {form: lambda *_, form=form: made.append(form) for form in ("tar", "tar-catalog")}
    Data(tmp_path, scale=1).make(makers)
    Data(tmp_path, scale=1).make(makers)
    for form in makers:
        os.utime(tmp_path / form, (0, 0))
    Data(tmp_path, scale=1).make(makers)
    assert made == ["tar", "tar-catalog", "tar-catalog"]


def test_report_shows_a_miss_and_the_peer_that_overran_its_cache(tmp_path):
    cell = Cell("base", "plan")
    rates_and_peaks = {"rowfs": (700, 1), "s3fs": (100, 0), "ratarmount+rclone": (1400, 2)}
    measurements = {
        cell.key(name): Measurement(amount=rate, seconds=1, cache_peak=peak, cache_limit=1)
        for name, (rate, peak) in rates_and_peaks.items()
    }
    summary = terminal_summary(Results(tmp_path, {}, measurements), [cell])
    assert "7.00x  0.50x ratarmount+rclone‡" in summary
    assert "**missed** 8x best" in summary
    assert "no figure for rclone-uncached, ceiling" in summary


@pytest.mark.once
def test_benchmark_runs_at_a_tiny_scale_and_writes_its_page(tmp_path):
    def bench(*arguments):
        places = ["--scale=0.005", f"--directory={tmp_path}", f"--docs={tmp_path}"]
        env = os.environ | {"PYTHONPATH": str(ROOT / "contrib/bench"), "G_SLICE": "always-malloc"}
        command = [sys.executable, "-m", "rowfs_bench", *places, *arguments]
        subprocess.run(command, env=env, check=True)

    bench("--rows=ordered,epochs,index", "--contenders=rowfs,ceiling,local")
    bench("--variants=snappy", "--rows=parquet-scan", "--contenders=rowfs,pyarrow")
    bench("--variants=small", "--rows=cat,compact,py-fetch")
    results = json.loads((tmp_path / "scale-0.005/results.json").read_text())["measurements"]
    assert len(results) == 14
    assert all(result["complete"] for result in results.values())
    assert results["base/ordered/rowfs"]["fetched"] >= results["base/ordered/rowfs"]["size"]
    assert results["base/epochs/rowfs"]["fetched"] == 0

    (tmp_path / "results.md").write_text(f"before\n{BEGIN}\nstale\n{END}\nafter\n")
    bench("docs")
    page = (tmp_path / "results.md").read_text()
    assert page.startswith("before\n")
    assert page.endswith("\nafter\n")
    assert "| cat | `rowfs cat` of one file | " in page
    assert "snappy,parquet-scan,pyarrow," in (tmp_path / "results.csv").read_text()
    assert "stale" not in page
    assert "<svg" in (tmp_path / "performance.svg").read_text()
