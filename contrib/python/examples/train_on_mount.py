"""Trains on a table of pictures through a mount, with ImageFolder unchanged.

python train_on_mount.py 's3://bucket/train-*.parquet'
"""

import sys

import rowfs
from rowfs.torch import PlannedSampler
from small_model import PREPARE, train
from torch.utils.data import DataLoader, RandomSampler
from torchvision.datasets import ImageFolder

if __name__ == "__main__":
    with rowfs.mount(sys.argv[1], path="{label}/{_rowid}{ext}") as root:
        dataset = ImageFolder(root, PREPARE)
        sampler = PlannedSampler(RandomSampler(dataset), dataset)
        train(DataLoader(dataset, 64, sampler=sampler, num_workers=2), len(dataset.classes))
