"""Stores a directory of pictures with a vector for each, and fetches the three most like another.

python search_and_retrieve.py pictures/ wanted.jpg found/
"""

import sys
from pathlib import Path

import pyarrow as pa
import rowfs
from PIL import Image

SIDE = 4
SCHEMA = pa.schema(
    [("name", pa.string()), rowfs.blob("image"), ("vector", pa.list_(pa.float32(), 3 * SIDE**2))]
)


def embed(path: Path) -> list[int]:
    """A tiny thumbnail. A model's embedding goes in the same place."""
    return list(Image.open(path).convert("RGB").resize((SIDE, SIDE)).tobytes())


if __name__ == "__main__":
    pictures, wanted, found = map(Path, sys.argv[1:])
    catalog = rowfs.open("pictures.rowfs")
    if "pictures" not in catalog:
        # A path is stored as a reference. Its bytes would be stored as a copy.
        rows = ({"name": p.name, "image": p, "vector": embed(p)} for p in pictures.iterdir())
        catalog.create_table("pictures", rows, schema=SCHEMA)

    hits = catalog.sql(
        "SELECT _rowid, name FROM pictures ORDER BY vector_distance(vector, ?, 'l2') LIMIT 3",
        [embed(wanted)],
    )
    images = catalog["pictures"].fetch_blobs("image", hits)
    found.mkdir(exist_ok=True)
    for name, image in zip(hits["name"].to_pylist(), images.to_pylist(), strict=True):
        (found / name).write_bytes(image)
        print(name)
