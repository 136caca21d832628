"""Makes the files of each data set, and packs them."""

import io
import itertools
import math
import random
import subprocess
import tarfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

from . import mixed
from .data import Data, Maker, shard_name, write_files
from .lake_formats import LAKES
from .places import CLIENTS, PEERS, TORCH
from .sharing import PUBLISHED, make_published

SEED = 1
SIGMA = 0.5  # of the logarithm of a file's size
PHOTOGRAPHS = Path("/usr/share/backgrounds/mate/nature")
UNCOMPRESSED = ("-noI", "-noD", "-noF", "-noX", "-no-fragments", "-no-duplicates")
SQUASHFS_OPTIONS = (*UNCOMPRESSED, "-quiet", "-no-progress")
SIZES = {"small": 100, "usual": 5000, "large": 50_000}  # files of the mixed data sets


def class_names(count: int) -> list[str]:
    """As tar stores an ImageNet-like tree: class after class, and a class's files in no order."""
    classes = math.isqrt(count)
    numbers = random.Random(SEED).sample(range(count), count)
    return [f"c{i * classes // count:03}/{number:06}.jpg" for i, number in enumerate(numbers)]


def lognormal(count: int, mean: int) -> Maker:
    """Random bytes, which compress as little as media do."""

    def make(data: Data, out: Path) -> None:
        rng = np.random.default_rng(SEED)
        names = class_names(data.scaled(count))
        sizes = rng.lognormal(math.log(mean) - SIGMA**2 / 2, SIGMA, len(names))
        pieces = ([rng.bytes(int(size))] for size in sizes)
        write_files(data, out, zip(names, pieces, strict=True))

    return make


def big_file(data: Data, out: Path) -> None:
    rng = np.random.default_rng(SEED)
    write_files(data, out, [("big.bin", (rng.bytes(1 << 20) for _ in range(data.scaled(2048))))])


def video(data: Data, out: Path) -> None:
    """Ten seconds of H.264 at 8 Mbit/s, repeated to make 1 GB, with the index at the end."""
    clip, whole = out / "clip.mp4", out / "whole.mp4"
    ffmpeg = ["ffmpeg", "-nostdin", "-loglevel", "error"]
    source = ["-f", "lavfi", "-i", "testsrc2=s=1280x720:r=30:d=10,noise=alls=10:allf=t"]
    codec = ["-c:v", "libx264", "-preset", "ultrafast", "-g", "60", "-b:v", "8M"]
    subprocess.run([*ffmpeg, *source, *codec, "-maxrate", "8M", "-bufsize", "2M", clip], check=True)
    loops = str(data.scaled(10**9 // clip.stat().st_size) - 1)
    subprocess.run([*ffmpeg, "-stream_loop", loops, "-i", clip, "-c", "copy", whole], check=True)
    with whole.open("rb") as file:
        write_files(data, out, [("video.mp4", iter(lambda: file.read(1 << 20), b""))])
    clip.unlink()
    whole.unlink()


def random_crops() -> Iterator[list[bytes]]:
    """JPEGs of ImageNet's usual 500 by 375 pixels."""
    rng = random.Random(SEED)
    photographs = [Image.open(path).reduce(2) for path in sorted(PHOTOGRAPHS.glob("*.jpg"))]
    while True:
        photograph = rng.choice(photographs)
        left, top = rng.randrange(photograph.width - 500), rng.randrange(photograph.height - 375)
        jpeg = io.BytesIO()
        photograph.crop((left, top, left + 500, top + 375)).save(jpeg, "JPEG", quality=98)
        yield [jpeg.getvalue()]


def photos(data: Data, out: Path) -> None:
    write_files(data, out, zip(class_names(data.scaled(5000)), random_crops(), strict=False))


def tars(count: int) -> Maker:
    def make(data: Data, out: Path) -> None:
        shards = min(count, data.scaled(count))
        placed = ((shard_name(i, len(data.files), shards), f) for i, f in enumerate(data.files))
        for shard, members in itertools.groupby(placed, key=lambda pair: pair[0]):
            with tarfile.open(out / shard, "w", format=tarfile.GNU_FORMAT) as tar:
                for _, file in members:
                    tar.add(data.directory / "loose" / file.name, file.name)

    return make


def ratarmount_indexes(form: str) -> Maker:
    script = (
        "import sys; from ratarmountcore.mountsource.formats.tar import SQLiteIndexedTar\n"
        "for tar, index in zip(sys.argv[1::2], sys.argv[2::2]):\n"
        "    SQLiteIndexedTar(tar, writeIndex=True, indexFilePath=index).close()"
    )

    def make(data: Data, out: Path) -> None:
        pairs = [path for tar in data.objects(form) for path in (tar, out / tar.name)]
        subprocess.run([PEERS / "python", "-c", script, *pairs], check=True, capture_output=True)

    return make


def squashfs(data: Data, out: Path) -> None:
    command: list[str | Path] = ["mksquashfs", data.directory / "loose", out / "files.squashfs"]
    subprocess.run([*command, *SQUASHFS_OPTIONS], check=True)


def litdata(data: Data, out: Path) -> None:
    command = [TORCH, CLIENTS / "loaders.py", Path("make-litdata"), data.directory / "loose", out]
    subprocess.run(command, check=True, capture_output=True)


def image_row(data: Data, row: int) -> dict[str, object]:
    path = data.directory / "loose" / data.files[row].name
    image = {"bytes": path.read_bytes(), "path": path.name}
    return {"id": row, "label": path.parent.name, "name": path.name, "image": image}


def parquet(compression: str, parts: int, group_rows: int) -> Maker:
    """An image column as the `datasets` library lays it out, with pyarrow's default encodings."""

    def make(data: Data, out: Path) -> None:
        step = math.ceil(len(data.files) / parts)
        for start in range(0, len(data.files), step):
            rows = [image_row(data, row) for row in range(len(data.files))[start : start + step]]
            path = out / f"part-{start // step}.parquet"
            # Version 2 pages are stored uncompressed where that is no larger.
            pq.write_table(
                pa.Table.from_pylist(rows),
                path,
                group_rows,
                compression=compression,
                data_page_version="1.0",
            )

    return make


PACKED = {"tar": tars(1), "tar-index": ratarmount_indexes("tar"), "squashfs": squashfs}

DATA_SETS: dict[str, dict[str, Maker]] = {
    "110k": {
        "loose": lognormal(10_000, 110_000),
        **PACKED,
        "shards": tars(1000),
        "shards-index": ratarmount_indexes("shards"),
        "parquet": parquet("none", parts=4, group_rows=100),
        "snappy": parquet("snappy", parts=4, group_rows=100),
        "one-group": parquet("snappy", parts=1, group_rows=10_000),
        PUBLISHED: make_published,
        **{name: lake.make for name, lake in LAKES.items()},
    },
    "4k": {"loose": lognormal(25_000, 4_000), **PACKED},
    "5m": {"loose": lognormal(200, 5_000_000), **PACKED, "lance": LAKES["lance"].make},
    "big": {"loose": big_file},
    "video": {"loose": video},
    "photos": {
        "loose": photos,
        "tar": tars(1),
        "tar-index": ratarmount_indexes("tar"),
        "shards": tars(100),
        "lance": LAKES["lance"].make,
        "litdata": litdata,
    },
    **{
        f"mixed-{name}": {
            "loose": mixed.pairs(count),
            "tar": tars(1),
            "zip": mixed.deflated_zip,
            "parquet": parquet("snappy", parts=4, group_rows=1000),
            "sqlite": mixed.database,
            "rows": mixed.many_rows,
            "rows-catalog": mixed.catalog_of_rows,
        }
        for name, count in SIZES.items()
    },
}
