"""Trains on a table with the columns `image` and `label`, where FUSE is not to be had.

rowfs add data.rowfs train 's3://bucket/train-*.parquet'
python train_without_mount.py data.rowfs train
"""

import io
import sys
from typing import Any

import rowfs
from PIL import Image
from rowfs.torch import Dataset
from small_model import PREPARE, train
from torch.utils.data import DataLoader


def decode(sample: dict[str, Any]) -> tuple[Any, int]:
    return PREPARE(Image.open(io.BytesIO(sample["image"])).convert("RGB")), sample["label"]


if __name__ == "__main__":
    catalog, name = rowfs.open(sys.argv[1]), sys.argv[2]
    classes = catalog.sql(f"SELECT max(label) + 1 FROM {name}")[0][0].as_py()
    dataset = Dataset(catalog[name], ["image", "label"], where="image NOT NULL", transform=decode)
    train(DataLoader(dataset, 64, shuffle=True, num_workers=2), classes)
