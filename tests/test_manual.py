"""The manual's examples, run as they stand but for the bucket's name, and its links."""

import json
import re
import sqlite3
import subprocess
import sys
from contextlib import closing

import av
import lance
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from archives import write_tar
from harness import ROOT, files_below
from lakes import install_connector
from library import python_environment

pytestmark = pytest.mark.once

JPEGS = [b"\xff\xd8\xff\xe0" + bytes([n]) * 3000 for n in range(4)]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]


def example(page, words):
    """The page's first block of code that has these words."""
    blocks = re.findall(
        r"^```\w*\n(.*?)^```|((?:^    [^\n]*\n)+)", (ROOT / page).read_text(), re.M | re.S
    )
    return next(fenced or plain for fenced, plain in blocks if words in fenced + plain)


@pytest.fixture
def shell(rowfs, minio):
    def run(script, program="bash"):
        script = script.replace("s3://bucket", minio.url)
        rowfs.mounts += [
            rowfs.directory / at for at in re.findall(r"rowfs mount \S+ (\w+)", script)
        ]
        command = ["bash", "-e"] if program == "bash" else [program]
        options = {"env": python_environment(rowfs), "cwd": rowfs.directory, "text": True}
        done = subprocess.run([*command, "-c", script], capture_output=True, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


def put_parquet(minio, key, table):
    out = pa.BufferOutputStream()
    pq.write_table(table, out)
    minio.put(key, out.getvalue().to_pybytes())


@pytest.fixture
def pictures(minio):
    features = {"label": {"_type": "ClassLabel", "names": ["cat", "dog"]}}
    table = pa.table(
        {"image": [{"bytes": data, "path": None} for data in JPEGS], "label": [0, 1, 1, 0]},
        metadata={"huggingface": json.dumps({"info": {"features": features}})},
    )
    put_parquet(minio, "train-0.parquet", table)


def test_a_parquet_set_becomes_class_folders(shell, pictures, tmp_path):
    shell(example("README.md", "{label_name}"))
    names = ["cat/0.jpg", "dog/1.jpg", "dog/2.jpg", "cat/3.jpg"]
    assert files_below(tmp_path / "train") == dict(zip(names, JPEGS, strict=True))


def test_webdataset_shards_become_class_folders(shell, minio, tmp_path):
    for n, data in enumerate(JPEGS):
        write_tar(tmp_path / "shard.tar", {f"s{n}.jpg": data, f"s{n}.cls": b"%d" % (n % 2)})
        minio.put(f"shard-{n:03}.tar", (tmp_path / "shard.tar").read_bytes())
    shell(example("README.md", "--from webdataset"))
    expected = {f"{n % 2}/{n}.jpg": data for n, data in enumerate(JPEGS)}
    assert files_below(tmp_path / "classes") == expected


@pytest.fixture
def intro(rowfs, shell, tmp_path):
    install_connector(rowfs, "lance")
    shell("mkdir clips; ffmpeg -f lavfi -i testsrc=d=8:r=10:s=64x48 -g 10 -bf 0 clips/intro.mp4")
    return (tmp_path / "clips/intro.mp4").read_bytes()


def test_a_clip_is_cut_from_a_lance_table(shell, minio, intro, tmp_path):
    table = pa.table({"name": ["intro"], "video": lance.blob_array([intro])})
    lance.write_dataset(table, tmp_path / "videos.lance", data_storage_version="2.2")
    for name, data in files_below(tmp_path / "videos.lance").items():
        minio.put(f"videos.lance/{name}", data)
    shell(example("README.md", "videos.lance"))
    with av.open(tmp_path / "clip.mp4") as clip:
        assert len(list(clip.decode())) == 30


def test_the_lance_pages_example(shell, intro, tmp_path):
    shell(example("docs/lance.md", "write_dataset"), sys.executable)
    assert str(len(intro)) in shell(example("docs/lance.md", "ffprobe"))
    assert files_below(tmp_path / "mnt") == {"intro.mp4": intro}


def test_matching_pdfs_are_given_as_a_folder_and_by_url(rowfs, shell, minio, front, tmp_path):
    pdfs = {title: b"%PDF-1.7 " + title.encode() for title in ("Old", "Tides", "Winds")}
    table = pa.table({"title": list(pdfs), "year": [2020, 2025, 2026], "pdf": list(pdfs.values())})
    put_parquet(minio, "papers.parquet", table)
    url = shell(example("README.md", "rowfs share")).split()[-1]
    assert files_below(tmp_path / "recent") == {f"{t}.pdf": pdfs[t] for t in ("Tides", "Winds")}
    assert front.open(url).body == pdfs["Tides"]


def test_an_applications_blobs_are_browsed(shell, tmp_path):
    with closing(sqlite3.connect(tmp_path / "app.db")) as db, db:
        db.execute("CREATE TABLE attachments (id INTEGER PRIMARY KEY, content BLOB)")
        db.execute("INSERT INTO attachments VALUES (7, ?)", JPEGS[:1])
    assert shell(example("README.md", "app.db")) == "7.jpg\n"


def test_the_publishing_pages_example(shell, pictures, tmp_path):
    shell(example("docs/publishing.md", "rowfs publish"))
    assert files_below(tmp_path / "mnt/train") == {f"{n}.jpg": data for n, data in enumerate(JPEGS)}


def test_the_sql_pages_example(rowfs, minio, tmp_path):
    (tmp_path / "intro.mp4").write_bytes(JPEGS[0])
    minio.put("posters.bin", JPEGS[1])
    script = example("docs/sql.md", "CREATE TABLE clips").replace("s3://bucket", minio.url)
    rowfs.run("sql", "c.rowfs", script)
    found = rowfs.sql("c.rowfs", "SELECT note, blob_size(video) v, blob_size(poster) p FROM clips")
    assert found == [{"note": "checked", "v": len(JPEGS[0]), "p": 1024}]


def test_the_python_pages_example(rowfs, shell):
    shell(example("docs/python.md", "create_table"), sys.executable)
    assert rowfs.sql("data.rowfs", "SELECT count(*) AS n FROM photos") == [{"n": 3}]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), (path, anchor)


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"{page.name})" not in PAGES[0].read_text()] == []
