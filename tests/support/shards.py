"""Tars of seeded random files on a server, indexed with no trace in the test's cache."""

import random
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import pytest

from support.archives import write_tar

KIB = 1024
MIB = 1024 * KIB


def random_files(count, size, directories=1, seed=0):
    """Files of about `size` bytes, dealt in turn to the directories, named in no order."""
    rng = random.Random(seed)
    return {
        f"d{i % directories}/{rng.getrandbits(48):012x}.bin": rng.randbytes(
            rng.randint(size * 3 // 4, size * 5 // 4)
        )
        for i in range(count)
    }


@dataclass
class Shard:
    rowfs: object
    files: dict
    catalog: Path
    tar: Path

    @property
    def size(self):
        return sum(map(len, self.files.values()))

    def mount(self, *options):
        self.point = self.rowfs.mount(self.catalog, "--only", "t", *options)
        return self.point

    def unmount(self):
        self.rowfs.unmount(self.point)

    def shuffled(self, seed=0):
        return random.Random(seed).sample(list(self.files), len(self.files))

    def read(self, names, readers=1):
        """Reads these files through the latest mount, and checks their bytes."""
        point = self.point

        def check(name):
            assert (point / name).read_bytes() == self.files[name], name

        with ThreadPoolExecutor(readers) as pool:
            list(pool.map(check, names))

    def plan(self, lines, *options):
        text = "".join(f"{line}\n" for line in lines)
        return self.rowfs.run("plan", self.point, *options, input=text.encode())

    def stats(self):
        return self.rowfs.stats(self.point)


@pytest.fixture(autouse=True)
def long_timeout(rowfs):
    """For a module that counts requests: a busy machine must not cause a retry."""
    rowfs.env["ROWFS_TIMEOUT"] = "600"


@pytest.fixture
def shard(rowfs, http_server, tmp_path):
    """shard(files) serves a tar of them, and gives a Shard whose catalog has it as table `t`."""

    def make(files, name="shard"):
        tar = write_tar(http_server.root / f"{name}.tar", files)
        catalog = tmp_path / f"{name}.rowfs"
        url = f"{http_server.url}/{tar.name}"
        rowfs.run("add", catalog, "t", url, "--cache-dir", tmp_path / "unused", "--cache-size=1M")
        http_server.log.clear()
        return Shard(rowfs, files, catalog, tar)

    return make
