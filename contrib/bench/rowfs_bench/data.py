"""The data sets: seeded files, kept between runs in each form that a contender reads."""

import random
import shutil
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple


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
        return sorted(path for path in (self.directory / form).rglob("*") if path.is_file())

    def make(self, makers: Mapping[str, Maker]) -> None:
        """Makes the forms that are missing, in order. One that is interrupted is made afresh."""
        for form, maker in makers.items():
            if not (self.directory / form).exists():
                print(f"Making {self.directory / form}", file=sys.stderr)
                partial = self.directory / "partial"
                shutil.rmtree(partial, ignore_errors=True)
                partial.mkdir(parents=True)
                maker(self, partial)
                partial.rename(self.directory / form)


def shard_name(index: int, file_count: int, shard_count: int) -> str:
    """The tar that holds the file at `index` in stored order."""
    return f"shard-{index * shard_count // file_count:04}.tar"


def shuffled(files: list[File], seed: int) -> list[File]:
    return random.Random(seed).sample(files, len(files))
