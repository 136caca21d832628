"""Reading from the Hugging Face Hub, against a mock that the official client accepts too."""

import functools
import subprocess
import sys
import time

import pytest
from support.archives import write_files, write_tar
from support.harness import files_below
from support.hub_server import hub
from support.servers import Response
from support.shards import KIB, Shard, random_files
from support.stores import DATA, add, exported, first_row, stored_bytes

REPOSITORY = "hf://datasets/owner/name"
TOKEN = "hf_s3cr3t"
FILES = {f"data/part {i}.bin": DATA[i:] for i in range(5)} | {"notes.txt": b"small", "empty": b""}

OFFICIAL_CLIENT = """
from huggingface_hub import hf_hub_download, list_repo_files
for name in list_repo_files("owner/name", repo_type="dataset"):
    hf_hub_download("owner/name", name, repo_type="dataset", local_dir="official")
"""


def resolves(hub):
    return [request for request in hub.log if "/resolve/" in request.path]


def test_rowfs_and_the_official_client_read_the_same(rowfs, hub):
    hub.commit(FILES)
    hub.token = rowfs.env["HF_TOKEN"] = TOKEN
    add(rowfs, REPOSITORY)
    assert exported(rowfs) == FILES
    assert {request.headers["Authorization"] for request in hub.cdn.log} == {None}
    assert TOKEN.encode() not in stored_bytes(rowfs)
    assert hub.cdn.signature.encode() not in stored_bytes(rowfs)

    quiet = {"HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_XET": "1"}
    command = [sys.executable, "-c", OFFICIAL_CLIENT]
    subprocess.run(command, env=rowfs.env | quiet, cwd=rowfs.directory, check=True)
    assert files_below(rowfs.directory / "official").items() >= FILES.items()


@pytest.mark.parametrize(
    ("kind", "branch", "source"),
    [
        ("models", "main", "hf://owner/name"),
        ("models", "v1", "hf://models/owner/name@v1"),
        ("spaces", "main", "hf://spaces/owner/name/"),
        ("datasets", "refs/convert/parquet", f"{REPOSITORY}@refs/convert/parquet/*"),
        ("datasets", "refs/convert/parquet", f"{REPOSITORY}@~parquet"),
        ("buckets", "main", "hf://buckets/owner/name/a.bin"),
        ("datasets", "refs/pr/7", f"{REPOSITORY}@refs%2Fpr%2F7/a.bin"),
    ],
)
def test_kinds_and_revisions(rowfs, hub, kind, branch, source):
    hub.kind = kind
    hub.commit({"a.bin": DATA}, branch)
    add(rowfs, source)
    assert exported(rowfs) == {"a.bin": DATA}


OFFICIAL_BUCKET_CLIENT = """
from huggingface_hub import get_bucket_file_metadata, list_bucket_tree
for file in list_bucket_tree("owner/name", "data/", recursive=True):
    found = get_bucket_file_metadata("owner/name", file.path)
    assert (found.size, found.xet_file_data.file_hash) == (file.size, file.xet_hash)
    print(file.path.removeprefix("data/"))
"""


def test_a_bucket_lists_as_for_the_official_client_and_is_pinned(rowfs, hub):
    hub.kind = "buckets"
    hub.commit(FILES | {"database": b"not below data/"})
    add(rowfs, "hf://buckets/owner/name/data")
    names = subprocess.check_output(
        [sys.executable, "-c", OFFICIAL_BUCKET_CLIENT], env=rowfs.env, text=True
    )
    hub.commit(FILES | {"data/part 0.bin": DATA[::-1]})
    assert "changed since it was indexed" in first_row(rowfs, status=1).stderr
    hub.commit(FILES)
    assert exported(rowfs) == {name: FILES[f"data/{name}"] for name in names.splitlines()}


def test_a_resolve_url_reads_with_few_resolves_though_links_are_bound_to_ranges(rowfs, hub):
    files = random_files(200, 40 * KIB)
    hub.commit({"a.tar": write_tar(rowfs.directory / "a.tar", files).read_bytes()})
    allow = ["--allow", hub.cdn.url]
    url = f"{hub.url}/datasets/owner/name/resolve/main/a.tar"
    rowfs.run("add", "c.rowfs", "t", url, "--cache-dir=other", *allow)
    data = Shard(rowfs, files, "c.rowfs", None)
    data.mount("--lookahead=0", "--no-fill", *allow)
    hub.log.clear()
    data.read(data.shuffled(), readers=8)
    assert len(resolves(hub)) <= 3 * 8


def test_refusals_say_what_to_do(rowfs, hub):
    hub.commit(FILES)
    assert "RevisionNotFound" in add(rowfs, f"{REPOSITORY}@typo", status=1)
    for source in ["hf://datasets/owner", f"{REPOSITORY}/../other"]:
        assert "not of the form hf://" in add(rowfs, source, status=1)
    hub.token = TOKEN
    assert "needs HF_TOKEN" in add(rowfs, REPOSITORY, status=1)
    write_files(rowfs.directory, {"home/.cache/huggingface/token": f"{TOKEN}\n".encode()})
    add(rowfs, REPOSITORY)


def test_a_catalog_reads_its_commit_after_the_branch_moves(rowfs, hub):
    hub.commit(FILES)
    add(rowfs, REPOSITORY)
    hub.commit({"notes.txt": b"other"})
    assert exported(rowfs) == FILES


def test_a_refresh_keeps_what_a_commit_left_alone(rowfs, hub):
    def handles():
        rows = rowfs.sql("c.rowfs", "SELECT * FROM t", "--blobs=handle")
        return {row["path"]: row["data"] for row in rows}

    hub.commit(FILES)
    add(rowfs, REPOSITORY)
    before = handles()
    changed = FILES | {"notes.txt": b"other"}
    hub.commit(changed)
    rowfs.run("refresh", "c.rowfs")
    assert [path for path, handle in handles().items() if handle != before[path]] == ["notes.txt"]
    assert exported(rowfs) == changed


def test_after_a_squash_only_the_same_content_is_read(rowfs, hub):
    old = hub.commit({"a.bin": DATA, "b.bin": DATA[1:]})
    add(rowfs, REPOSITORY)
    hub.commit({"a.bin": DATA, "b.bin": DATA[:-1]})
    del hub.commits[old]
    assert rowfs.run("cat", "c.rowfs", "t/a.bin").stdout == DATA
    assert "b.bin: changed since it was indexed" in rowfs.fails("cat", "c.rowfs", "t/b.bin")


def test_one_link_serves_all_ranges_until_it_expires(rowfs, hub):
    data = DATA * 100
    hub.commit({"a.bin": data})
    point = rowfs.mount(f"{REPOSITORY}/*.bin", "--from", "files")
    hub.log.clear()
    with open(point / "a.bin", "rb") as file:
        for offset in [25_000_000, 5_000_000, 15_000_000]:
            file.seek(offset)
            assert file.read(100) == data[offset : offset + 100]
    assert len(resolves(hub)) == 1
    hub.cdn.signature = "second-signature"
    assert (point / "a.bin").read_bytes() == data
    assert len(resolves(hub)) == 2


def test_a_rate_limit_is_waited_out_beyond_the_timeout(rowfs, hub):
    hub.commit({"a.bin": DATA})
    add(rowfs, REPOSITORY)
    rowfs.env["ROWFS_TIMEOUT"] = "1"
    limit = Response(429, {"RateLimit": '"resolvers";r=0;t=2'})
    reopens = functools.cache(lambda: time.monotonic() + 2)
    hub.hook = lambda request, response: time.monotonic() < reopens() and limit
    assert first_row(rowfs).stdout == DATA
    assert sum(request.status == 429 for request in hub.log) == 1


def test_a_link_to_the_next_page_cannot_take_the_token_elsewhere(rowfs, hub):
    def relink(request, response):
        if "Link" in response.headers:
            response.headers["Link"] = response.headers["Link"].replace(hub.url, hub.cdn.url)

    hub.commit(FILES)
    hub.hook = relink
    add(rowfs, REPOSITORY)
    assert not [request for request in hub.cdn.log if "/api/" in request.path]
    assert exported(rowfs) == FILES


def test_pages_that_lead_in_a_circle_fail_the_listing(rowfs, hub):
    def relink(request, response):
        if "/tree/" in request.path:
            response.headers["Link"] = f'<{request.path}?cursor={len(hub.log) % 2}>; rel="next"'

    hub.commit(FILES)
    hub.hook = relink
    assert "the Hub sent a damaged answer" in add(rowfs, REPOSITORY, status=1)
