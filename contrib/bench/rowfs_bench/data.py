"""The data sets: seeded files, kept between runs in each form that a contender reads."""

import os
import random
import shutil
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import xxhash

from .places import ROWFS

BY_ROWFS = "-catalog"  # ends the name of a form that each new build of rowfs makes afresh


class File(NamedTuple):
    size: int
    digest: int  # XXH3, 64 bits
    name: str


# Writes one form of a data set into an empty directory.
Maker = Callable[["Data", Path], None]


@dataclass
class Data:
    """A directory with one subdirectory for each form. `loose` has the files themselves."""

    directory: Path
    scale: float

    @property
    def list_path(self) -> Path:
        return self.directory / "files.txt"

    @cached_property
    def files(self) -> list[File]:
        """In stored order."""
        lines = (line.split() for line in self.list_path.read_text().splitlines())
        return [File(int(size), int(digest), name) for size, digest, name in lines]

    @cached_property
    def size(self) -> int:
        return sum(file.size for file in self.files)

    def scaled(self, amount: int) -> int:
        return max(2, round(amount * self.scale))

    def objects(self, form: str) -> list[Path]:
        walk = os.walk(self.directory / form)
        return list(map(Path, sorted(f"{top}/{name}" for top, _, names in walk for name in names)))

    def make(self, makers: Mapping[str, Maker]) -> None:
        """Makes the forms that are missing, in order. One that is interrupted is made afresh."""
        for form, maker in makers.items():
            place = self.directory / form
            if form.endswith(BY_ROWFS) and place.exists() and is_stale(place):
                shutil.rmtree(place)
            if not place.exists():
                print(f"Making {place}", file=sys.stderr)
                partial = self.directory / "partial"
                shutil.rmtree(partial, ignore_errors=True)
                partial.mkdir(parents=True)
                maker(self, partial)
                partial.rename(place)


def is_stale(path: Path) -> bool:
    """Whether an earlier build of rowfs wrote it, perhaps in another format."""
    return path.stat().st_mtime < ROWFS.stat().st_mtime


def write_files(data: Data, out: Path, files: Iterable[tuple[str, Iterable[bytes]]]) -> None:
    """Writes each name's pieces, and the list of sizes and hashes that reads are checked by."""
    with data.list_path.open("w") as listing:
        for name, pieces in files:
            digest = xxhash.xxh3_64()
            (out / name).parent.mkdir(exist_ok=True)
            with (out / name).open("wb") as file:
                for piece in pieces:
                    file.write(piece)
                    digest.update(piece)
                print(file.tell(), digest.intdigest(), name, file=listing)


def shard_name(index: int, file_count: int, shard_count: int) -> str:
    """The tar that holds the file at `index` in stored order."""
    return f"shard-{index * shard_count // file_count:04}.tar"


def shuffled(files: list[File], seed: int) -> list[File]:
    return random.Random(seed).sample(files, len(files))
