"""The manual's blocks of code, and the sample data that they speak of."""

import io
import json
import random
import re
import shutil
import sqlite3
import textwrap
from contextlib import closing
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

from support.archives import write_file, write_tar
from support.harness import ROOT, Rowfs
from support.library import run_program
from support.servers import Bucket
from support.tls_proxy import keys

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
MAN_PAGES = sorted(ROOT.glob("man/*.scd"))
BLOCK = re.compile(r"^```\w*\n((?s:.*?))^```|(?<=\n\n)((?:\n?^    .*\n)+)", re.M)


def blocks(page):
    """Those that are fenced or indented; of a man page, those under EXAMPLES."""
    text = page.read_text()
    if page.suffix == ".scd":
        text = "".join(re.findall(r"^# EXAMPLES?\n.*?(?=^# |\Z)", text, re.M | re.S))
        text = text.replace("\\\\", "\\")
    return [fenced or textwrap.dedent(indented) for fenced, indented in BLOCK.findall(text)]


@dataclass
class Example:
    """The one block of a page that has these words. Write both as literals: a test looks for them.

    `swaps` has what stands in for the hosts and absolute paths that it names.
    """

    page: str
    words: str
    swaps: dict = field(default_factory=dict)

    def __str__(self):
        found = [block for block in blocks(ROOT / self.page) if self.words in block]
        assert len(found) == 1, f"{len(found)} blocks of {self.page} have {self.words!r}"
        text = found[0]
        for old, new in self.swaps.items():
            assert old in text, f"{self.page} no longer says {old}"
            text = text.replace(old, str(new))
        return text


def picture(number):
    Image.new("RGB", (8, 8), (2 * number, 0, 0)).save(
        out := io.BytesIO(), "JPEG", comment=b"%d" % number
    )
    return out.getvalue()


PICTURES = [picture(number) for number in range(128)]
LABELS = [(number + 3) % 5 for number in range(128)]
CLASSES = ["ant", "bee", "cod", "cat", "dog"]


def write_pictures(root):
    """As loose files, by label, in WebDataset shards, and in Parquet as Hugging Face writes it."""
    for n, (data, label) in enumerate(zip(PICTURES, LABELS, strict=True)):
        write_file(root / f"pictures/{n}.jpg", data)
        write_file(root / f"labels/{label}/{n}.jpg", data)
        write_tar(root / f"shard-{n:03}.tar", {f"{n}.jpg": data, f"{n}.cls": b"%d" % label})
    rows = range(len(PICTURES))
    features = {"label": {"_type": "ClassLabel", "names": CLASSES}}
    columns = {
        "id": rows,
        "image": [{"bytes": data, "path": None} for data in PICTURES],
        "label": LABELS,
        "name": [f"{n}" for n in rows],
        "caption": [f"picture {n}" for n in rows],
        "embedding": pa.array([[1, n, 0.5] for n in rows], pa.list_(pa.float32())),
    }
    table = pa.table(
        columns, metadata={"huggingface": json.dumps({"info": {"features": features}})}
    )
    (root / "halves").mkdir()
    pq.write_table(table, root / "train-0.parquet")
    pq.write_table(table[:64], root / "halves/a.parquet")
    pq.write_table(table[64:], root / "halves/b.parquet")


def write_catalog(rowfs):
    """Twelve commits of early June 2025, and one of today that adds the second half of `photos`."""
    write_file(rowfs.directory / "small.mp4", bytes(5000))
    write_file(rowfs.directory / "large.mp4", random.Random(1).randbytes(1_100_000))
    inserts = [
        f"INSERT INTO videos VALUES (readfile('{n}.mp4'))"
        for n in ["small"] * 7 + ["large", "small"]
    ]
    rowfs.run("add", "data.rowfs", "train", "train-0.parquet")
    rowfs.run("add", "data.rowfs", "photos", "halves/a.parquet")
    rowfs.run("sql", "data.rowfs", ";".join(["CREATE TABLE videos (video BLOB)", *inserts]))
    with closing(sqlite3.connect(rowfs.directory / "data.rowfs")) as db, db:
        db.execute(
            "UPDATE rowfs_commits SET time = ?", [int(datetime(2025, 6, 1).timestamp() * 1e9)]
        )
    rowfs.run("add", "data.rowfs", "photos", "halves/b.parquet")


@pytest.fixture(scope="module")
def samples(tmp_path_factory, minio_client):
    """A directory, whose shards are also in s3://bucket. The other buckets start empty."""
    root = tmp_path_factory.mktemp("samples")
    write_pictures(root)
    write_catalog(Rowfs(root))
    buckets = {
        name: Bucket(minio_client, name) for name in ["bucket", "lake", "open-data", "datasets"]
    }
    for name in buckets:
        minio_client.create_bucket(Bucket=name)
    shards = {path.name: path for path in [*root.glob("*.tar"), *root.glob("*.parquet")]}
    shards |= {f"shards/{path.name}": path for path in root.glob("halves/*")}
    for key, path in shards.items():
        upload(buckets["bucket"], key, path)
    return root, buckets, shards


@pytest.fixture
def buckets(rowfs, samples, minio_env):
    """Each Bucket by its name, which `rowfs` can reach. What a test adds to them goes with it."""
    _, buckets, shards = samples
    rowfs.env |= minio_env
    yield buckets
    for bucket in buckets.values():
        for key in set(keys(bucket)) - set(shards):
            bucket.client.delete_object(Bucket=bucket.name, Key=key)


@pytest.fixture
def shell(rowfs, samples, buckets):
    """shell(part, ...) runs these as one script beside the samples, and gives its output.
    `by` names another interpreter than bash."""
    shutil.copytree(samples[0], rowfs.directory, dirs_exist_ok=True)

    def run(*parts, by=None):
        command = [by] if by else ["bash", "-euxo", "pipefail"]
        return run_program(
            rowfs, *command, "-c", "\n".join(textwrap.dedent(str(part)) for part in parts)
        )

    yield run
    points = [Path(line.split()[1]) for line in Path("/proc/mounts").read_text().splitlines()]
    rowfs.mounts += [point for point in points if point.is_relative_to(rowfs.directory)]


def upload(bucket, key, path):
    bucket.put(key, path.read_bytes())
