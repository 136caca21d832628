"""The manual's examples that need a server, a library or a language beside the samples."""

import json
import os
import sys
import zipfile

import av
import lance
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from rowfs_bench.places import TORCH
from support import paimon
from support.archives import write_file, write_zip
from support.clouds import azure
from support.harness import BUILD, ROOT, files_below, wait_until
from support.hub_server import hub
from support.lakes import install_connector
from support.library import needs_torch
from support.manual import CLASSES, LABELS, PICTURES, Example, buckets, samples, shell, upload
from support.servers import Response, http_server, minio, minio_client, minio_env, other_server
from support.stores import write_aws_files, write_logins
from support.tls_proxy import front

pytestmark = pytest.mark.once

NUMBERED = {f"{n}.jpg": data for n, data in enumerate(PICTURES)}


def test_a_parquet_set_becomes_class_folders(shell, tmp_path):
    shell(Example("README.md", "{label_name}"))
    expected = {f"{CLASSES[LABELS[n]]}/{n}.jpg": data for n, data in enumerate(PICTURES)}
    assert files_below(tmp_path / "train") == expected


def film(shell, name, rate):
    """Eight seconds, with a key frame in each."""
    source = f"-f lavfi -i testsrc=d=8:r={rate}:s=64x48"
    shell("mkdir -p clips", f"ffmpeg -y {source} -g {rate} -bf 0 clips/{name}.mp4")
    return f"clips/{name}.mp4"


def videos(**contents):
    return pa.table({"name": list(contents), "video": lance.blob_array(list(contents.values()))})


@pytest.fixture
def write_lance(rowfs, minio_env):
    install_connector(rowfs, "lance")
    options = {name.lower(): value for name, value in minio_env.items()}
    options |= {"aws_region": "us-east-1", "allow_http": "true"}
    return lambda table, uri, mode="create": lance.write_dataset(
        table, uri, mode=mode, data_storage_version="2.2", storage_options=options
    )


def test_clips_are_cut_from_a_lance_table_that_keeps_changing(shell, write_lance, tmp_path):
    def frames_in_clip():
        with av.open(tmp_path / "clip.mp4") as clip:
            return len(list(clip.decode()))

    first, second = ((tmp_path / film(shell, "intro", rate)).read_bytes() for rate in (10, 20))
    uri = "s3://bucket/videos.lance"
    table = write_lance(videos(intro=first, draft=second), uri)
    mount, cut = str(Example("README.md", "videos.lance", {"1m": "1s"})).splitlines()
    shell(mount, cut)
    assert frames_in_clip() == 30

    table.delete("true")
    write_lance(videos(intro=second, outro=first), uri, "append")
    wait_until((tmp_path / "videos/outro.mp4").exists, 60)
    wait_until(lambda: sorted(os.listdir(tmp_path / "videos")) == ["intro.mp4", "outro.mp4"])
    shell("rm clip.mp4", cut)
    assert frames_in_clip() == 60


def test_a_lance_table_is_written_and_mounted(rowfs, shell, tmp_path):
    install_connector(rowfs, "lance")
    intro = (tmp_path / film(shell, "intro", 10)).read_bytes()
    shell(Example("docs/lance.md", "write_dataset"), by=sys.executable)
    assert str(len(intro)) in shell(Example("docs/lance.md", "ffprobe"))
    assert files_below(tmp_path / "mnt") == {"intro.mp4": intro}


def test_lance_tables_in_a_bucket_are_found_by_name_and_version(
    rowfs, shell, write_lance, tmp_path
):
    write_lance(videos(a=PICTURES[0]), "s3://lake/db/videos.lance")
    shell(
        Example("docs/lance.md", "--table videos"),
        "cmp mnt/0.jpg pictures/0.jpg; rowfs unmount mnt",
    )

    for version in range(1, 14):
        write_lance(videos(a=PICTURES[version]), "s3://lake/videos.lance", "overwrite")
    shell(Example("docs/lakes.md", "rowfs mount"))
    assert files_below(tmp_path / "mnt") == {"a.jpg": PICTURES[13]}
    assert "videos.lance@12" in shell(Example("docs/lakes.md", "--as-of"))
    assert list(rowfs.visit("c.rowfs", "--only", "videos").values()) == [PICTURES[12]]


def test_a_paimon_table_is_written_and_mounted(rowfs, shell):
    install_connector(rowfs, "paimon", paimon.PYTHON)
    shell(Example("docs/paimon.md", "CatalogFactory"), by=paimon.PYTHON)
    output = shell(Example("docs/paimon.md", "rowfs add"))
    assert output.startswith("any bytes")
    assert "clips@1" in output


def test_matching_pdfs_are_given_as_a_folder_and_by_url(shell, buckets, front, tmp_path):
    pdfs = {title: b"%PDF-1.7 " + title.encode() for title in ("Old", "Tides", "Winds")}
    table = pa.table({"title": list(pdfs), "year": [2020, 2025, 2026], "pdf": list(pdfs.values())})
    pq.write_table(table, tmp_path / "papers.parquet")
    upload(buckets["bucket"], "papers.parquet", tmp_path / "papers.parquet")
    url = shell("rm -r data.rowfs*", Example("README.md", "rowfs share")).strip()
    assert files_below(tmp_path / "recent") == {f"{t}.pdf": pdfs[t] for t in ("Tides", "Winds")}
    assert front.open(url).body == pdfs["Tides"]


def test_blobs_are_shared_from_the_shell_sql_and_python(shell, front):
    def fetched(output):
        urls = [word for word in output.split() if word.startswith("https:")]
        return [PICTURES.index(front.open(url).body) for url in urls]

    assert fetched(shell(Example("docs/sharing.md", "rowfs share"))) == [42, 43, *range(10)]
    assert fetched(shell(Example("man/rowfs-share.1.scd", "rowfs share"))) == [42, *range(1, 100)]
    opening = "import rowfs; catalog = rowfs.open('data.rowfs'); table = catalog['photos']"
    example = Example("docs/sharing.md", "presigned_urls")
    output = shell(opening, example, "print(one, *by_row, *by_path)", by=sys.executable)
    assert fetched(output) == [42, 42, 43, 42]


def test_tars_are_added_and_refreshed(rowfs, shell, buckets, tmp_path):
    upload(buckets["bucket"], "train-0.tar", tmp_path / "shard-000.tar")
    shell(Example("docs/indexing.md", "rowfs refresh"))
    assert rowfs.visit("c.rowfs", "--only", "photos") == {"0.jpg": PICTURES[0], "0.cls": b"3"}


def test_zips_are_mounted_and_added(rowfs, shell, buckets, tmp_path):
    archive = write_zip(tmp_path / "photos-1.zip", NUMBERED, zipfile.ZIP_DEFLATED)
    upload(buckets["bucket"], "photos.zip", archive)
    shell(Example("docs/zip.md", "rowfs mount"))
    assert files_below(tmp_path / "mnt") == rowfs.visit("c.rowfs", "--only", "photos") == NUMBERED


def test_a_manifest_names_a_range_and_an_object(rowfs, buckets, tmp_path):
    write_file(tmp_path / "packs/0001.bin", PICTURES[0].ljust(50_000))
    buckets["bucket"].put("dog.jpg", PICTURES[1])
    (tmp_path / "m.csv").write_text(str(Example("docs/manifests.md", "uri,offset")))
    expected = {"cat": PICTURES[0].ljust(48213), "dog": PICTURES[1]}
    assert rowfs.visit("m.csv", "--path", "{label}") == expected


def test_two_identities_share_a_mount(rowfs, shell, buckets, minio_env, tmp_path):
    settings = [f"{name.lower()} = {value}" for name, value in minio_env.items()]
    write_aws_files(
        rowfs, config="\n".join(["[profile lab]", *settings]).replace("aws_endpoint", "endpoint")
    )
    for name in ["open-data", "datasets"]:
        upload(buckets[name], "shards/a.parquet", tmp_path / "train-0.parquet")
    shell(Example("docs/s3.md", "lab@"))
    assert files_below(tmp_path / "mnt/public") == files_below(tmp_path / "mnt/ours") == NUMBERED


def test_the_hub_gives_class_folders(shell, hub, tmp_path):
    hub.commit({"data/train-0.parquet": (tmp_path / "train-0.parquet").read_bytes()})
    shell(
        Example("docs/parquet.md", "hf://", {"OWNER/NAME": "owner/name"}),
        "diff -r labels/3 mnt/0003-cat",
    )


def test_a_sas_serves_a_pattern(shell, azure, tmp_path):
    write_file(azure.root / "train/a.tar", (tmp_path / "shard-007.tar").read_bytes())
    swaps = {
        "https://ACCOUNT.blob.core.windows.net/container": azure.container,
        "sv=...&sig=...": azure.sas,
    }
    shell(Example("docs/stores.md", "blob.core", swaps), "cmp pictures/7.jpg mnt/7.jpg")


def test_logins_come_from_the_credentials_file_or_from_allow(rowfs, shell, http_server, tmp_path):
    def sent_for(name):
        return {it.headers["Authorization"] for it in http_server.log if it.path == f"/{name}"}

    url = http_server.url
    for name in ["a.jpg", "team/b.jpg"]:
        write_file(http_server.root / name, PICTURES[0])
    http_server.hook = lambda request, _: (
        None if request.headers["Authorization"] else Response(401)
    )
    swaps = {
        "https://data.example.com": url,
        "/run/secrets/team": write_file(tmp_path / "token", b"T"),
    }
    write_logins(rowfs, str(Example("docs/http.md", "token_file", swaps)))
    rowfs.run("add", "photos.rowfs", "t", f"{url}/a.jpg", f"{url}/team/b.jpg", "--cache-dir=other")
    assert sent_for("a.jpg") == {"Basic bWU6Y29ycmVjdCBob3JzZQ=="}
    assert sent_for("team/b.jpg") == {"Bearer T"}

    write_logins(rowfs, "")
    http_server.log.clear()
    swaps = {"https://me:password@host": url.replace("//", "//me:password@")}
    shell(Example("docs/http.md", "--allow", swaps), "cmp pictures/0.jpg mnt/t/a.jpg")
    assert sent_for("a.jpg") == {"Basic bWU6cGFzc3dvcmQ="}


def test_allow_lets_a_remote_manifest_name_your_files_and_hosts(
    rowfs, shell, http_server, other_server, tmp_path
):
    write_file(other_server.root / "1.jpg", PICTURES[1])
    listed = f"uri\nfile://{tmp_path}/pictures/0.jpg\n{other_server.url}/1.jpg\n"
    (http_server.root / "list.csv").write_text(listed)
    swaps = {
        "https://host": http_server.url,
        "/data/photos": tmp_path / "pictures",
        "http://10.0.0.5:9000": other_server.url,
    }
    shell(Example("docs/trust.md", "--allow", swaps))
    assert rowfs.column("blob_size(data)") == [len(PICTURES[0]), len(PICTURES[1])]


def replay(shell, transcript):
    """Its first line is a command behind a prompt, and the rest what that prints."""
    command, _, shown = str(transcript).removeprefix("$ ").partition("\n")
    assert shell(command) == shown


def test_the_stock_shell_shows_a_handle(shell):
    shell("rowfs add c.rowfs photos train-0.parquet")
    replay(shell, Example("docs/format.md", "$ sqlite3"))


def test_a_query_prints_as_shown(rowfs, shell):
    shell("rm -r data.rowfs*; truncate -s 20M pack")
    rowfs.run(
        "sql",
        "data.rowfs",
        """CREATE TABLE train (label TEXT, image BLOB);
        WITH RECURSIVE rows(n) AS (VALUES (1) UNION ALL SELECT n + 1 FROM rows WHERE n < 2000)
        INSERT INTO train SELECT iif(n <= 1200, 'cat', 'dog'),
            blob_ref('pack', 0, CASE n WHEN 1 THEN 13107200 WHEN 2000 THEN 9011200 ELSE 0 END)
        FROM rows""",
    )
    replay(shell, Example("docs/sql.md", "$ rowfs sql"))


def test_a_table_is_written_in_sql(rowfs, buckets, tmp_path):
    write_file(tmp_path / "intro.mp4", PICTURES[0])
    buckets["bucket"].put("posters.bin", bytes(2000))
    rowfs.run("sql", "c.rowfs", Example("docs/sql.md", "CREATE TABLE clips"))
    found = rowfs.sql("c.rowfs", "SELECT note, blob_size(video) v, blob_size(poster) p FROM clips")
    assert found == [{"note": "checked", "v": len(PICTURES[0]), "p": 1024}]


def test_queries_look_into_blobs(rowfs, tmp_path):
    archive = write_zip(
        tmp_path / "a.zip", {"real.jpg": PICTURES[0], "fake.jpg": b"no", "a.txt": b"hi"}
    )
    rowfs.run("add", "c.rowfs", "photos", archive)
    queries = str(Example("docs/sql.md", "claim to be")).encode()
    found = map(
        json.loads, rowfs.run("sql", "c.rowfs", "--format=json", input=queries).stdout.splitlines()
    )
    expected = [["fake.jpg"], ["a.txt", "hi"], [str(archive), len(PICTURES[0]) + 4]]
    assert [list(row.values()) for row in found] == expected


def test_pythons_sqlite_loads_the_extension(shell):
    example = Example("docs/sql.md", "load_extension", {"/usr/local/lib/rowfs": BUILD})
    assert (
        shell("import sqlite3", example, "print(image.hex())", by="/usr/bin/python3").strip()
        == PICTURES[42].hex()
    )


def test_python_writes_a_table_and_fetches_from_it(rowfs, shell):
    shell("rm -r data.rowfs*")
    shell(Example("docs/python.md", "create_table"), by=sys.executable)
    assert rowfs.sql("data.rowfs", "SELECT count(*) AS n FROM photos") == [{"n": 3}]


# One process runs them all, since PyTorch takes seconds to load. It must load before pyarrow,
# whose wheel brings in an older libstdc++ than conda's PyTorch needs.
@needs_torch
def test_pytorch_and_fsspec_read_with_and_without_a_mount(shell, tmp_path):
    shell(
        "rowfs add c.rowfs train train-0.parquet --path '{label}/{_rowid}{ext}'",
        "rowfs publish c.rowfs s3://bucket/data.rowfs",
        "rowfs mount s3://bucket/data.rowfs mnt --only train",
    )
    prelude = f"""
        import collections, json, pathlib, subprocess
        from torch.utils import data
        from torch.utils.data import DataLoader
        from torchvision.datasets import ImageFolder
        from torchvision.transforms import ToTensor
        import fsspec, rowfs

        fsspec.register_implementation("rowfs", "rowfs.fsspec.RowfsFileSystem")  # as pip does

        def DistributedSampler(dataset):
            return data.DistributedSampler(dataset, num_replicas=1, rank=0)

        def train(dataset):
            assert sorted(label for _, label in dataset) == {sorted(LABELS)}

        def planned():
            stats = subprocess.check_output(["rowfs", "stats", "mnt", "--format=json"])
            return json.loads(stats)["plan_paths"]

        def decode(sample):
            return sample["image"], sample["label"]

        pictures = [pathlib.Path(f"pictures/{{n}}.jpg").read_bytes() for n in range(128)]
        table = rowfs.open("data.rowfs")["photos"]
        rank = 0
    """
    shell(
        prelude,
        Example("docs/python.md", "ImageFolder(root)"),
        Example("docs/containers.md", "rowfs.mount", {"/local/scratch": tmp_path}),
        "dataset = ImageFolder(pathlib.Path('mnt').resolve(), ToTensor())",
        Example("docs/python.md", "PlannedSampler"),
        "assert sorted(sampler) == list(range(128)) and planned() == 128",
        Example("docs/reading.md", "subprocess.run"),
        "assert sum(len(labels) for _, labels in loader) == 128 and planned() == 256",
        Example("docs/python.md", "rowfs.torch.Dataset"),
        "assert dataset[42] == (pictures[42], 0)",
        Example("docs/python.md", "fsspec.open"),
        "assert one == pictures[42] and sorted(many.values()) == sorted(pictures)",
        by=TORCH,
    )


def test_c_programs_build_and_fetch(shell, tmp_path):
    (tmp_path / "rowfs.pc").write_text(
        f"Name: rowfs\nDescription:\nVersion: 0\n"
        f"Cflags: -I{ROOT}/src/api\nLibs: {BUILD}/librowfs.so.0\n"
    )
    (tmp_path / "fetch.c").write_text(
        f"""#include "{pa.get_include()}/arrow/c/abi.h"
        #include <rowfs.h>
        #include <stdio.h>
        int main(void) {{
            {Example("man/librowfs.3.scd", "rowfs_open")}
            fwrite(images.buffers[2], 1, ((const int64_t *)images.buffers[1])[2], stdout);
        }}"""
    )
    shell(
        f"export PKG_CONFIG_PATH=.; cp '{ROOT}/contrib/example/print-blob.c' .",
        Example("docs/library.md", "pkg-config"),
        "./print-blob data.rowfs photos image 42 | cmp - pictures/42.jpg",
        "cc -Wall -Werror fetch.c $(pkg-config --cflags --libs rowfs)",
        "./a.out | cmp - <(cat pictures/{7,42}.jpg)",
    )
