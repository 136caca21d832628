"""Loads one shuffled epoch of a folder as a training script does. Prints images and seconds."""

import sys
import time

from torch.utils.data import DataLoader
from torchvision import datasets, transforms

if __name__ == "__main__":
    start = time.perf_counter()
    augment = transforms.Compose([transforms.RandomResizedCrop(224), transforms.ToTensor()])
    images = datasets.ImageFolder(sys.argv[1], augment)
    loader = DataLoader(images, batch_size=64, shuffle=True, num_workers=2)
    count = sum(len(labels) for _, labels in loader)
    print(count, time.perf_counter() - start)
