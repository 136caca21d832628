"""loaders.py LIBRARY SOURCE WORKERS: loads one shuffled epoch of JPEGs as a training script does,
and prints images and seconds. `loaders.py make-litdata FILES OUT` converts a folder."""

import io
import sys
import time
from pathlib import Path
from typing import Any

from PIL import Image
from torch.utils.data import DataLoader
from torchvision import datasets, transforms

AUGMENT = transforms.Compose([transforms.RandomResizedCrop(224), transforms.ToTensor()])
BATCH = 64


def decode(sample: dict[str, Any]) -> tuple[Any, int]:
    return AUGMENT(Image.open(io.BytesIO(sample.get("image") or sample["jpg"])).convert("RGB")), 0


def folder(source: str, workers: int) -> Any:
    return DataLoader(datasets.ImageFolder(source, AUGMENT), BATCH, True, num_workers=workers)


def rowfs(source: str, workers: int) -> Any:
    import rowfs
    from rowfs.torch import Dataset

    dataset = Dataset(rowfs.open(source)["files"], ["image"], transform=decode)
    return DataLoader(dataset, BATCH, True, num_workers=workers)


class LanceRows:
    """Each worker opens the table for itself."""

    def __init__(self, uri: str, count: int) -> None:
        self.uri, self.count = uri, count
        self.table: Any = None

    def __len__(self) -> int:
        return self.count

    def __getitems__(self, rows: list[int]) -> list[Any]:
        import lance

        self.table = self.table or lance.dataset(self.uri, storage_options={"allow_http": "true"})
        return [decode({"image": data}) for _, data in self.table.read_blobs("image", indices=rows)]


def lance(source: str, workers: int) -> Any:
    """Lance is not used before the fork, which would not be safe; spawning costs seconds."""
    uri, count = source.split()
    return DataLoader(LanceRows(uri, int(count)), BATCH, True, num_workers=workers)


def webdataset(source: str, workers: int) -> Any:
    """It shuffles shards and within a buffer, not all rows."""
    import webdataset

    shards = webdataset.WebDataset(source.split(), shardshuffle=100, empty_check=False)
    return DataLoader(shards.shuffle(200).map(decode), BATCH, num_workers=workers)


def litdata(source: str, workers: int) -> Any:
    """It shuffles chunks and within them, not all rows. Given the cache limit, it hangs."""
    import litdata

    litdata.streaming.downloader._OBSTORE_CLIENT_OPTIONS["allow_http"] = True  # it has no setting
    dataset = litdata.StreamingDataset(source, "cache", shuffle=True, transform=decode)
    return litdata.StreamingDataLoader(dataset, batch_size=BATCH, num_workers=workers)


def make_litdata(files: str, out: str) -> None:
    from litdata.streaming import Cache

    cache = Cache(out, chunk_bytes="4MB")
    for index, path in enumerate(sorted(Path(files).glob("*/*"))):
        cache[index] = {"image": path.read_bytes()}
    cache.done()
    cache.merge()


if __name__ == "__main__":
    name, source, last = sys.argv[1:]
    if name == "make-litdata":
        make_litdata(source, last)
        sys.exit()
    __import__({"folder": "torch", "rowfs": "rowfs.table"}.get(name, name))
    start = time.perf_counter()
    load = {each.__name__: each for each in (folder, rowfs, lance, webdataset, litdata)}[name]
    count = sum(len(labels) for _, labels in load(source, int(last)))
    print(count, time.perf_counter() - start)
