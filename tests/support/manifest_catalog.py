"""A small manifest of pictures, and the commands that tests run on its catalog."""

import csv

import pytest

from support.archives import PNG


class Pets:
    """A manifest with a label and a name for each picture, as table `t` of a catalog."""

    def __init__(self, rowfs, directory):
        self.rowfs = rowfs
        self.directory = directory
        self.catalog = directory / "c.rowfs"
        (directory / "pack").write_bytes(b"".join(map(picture, range(400))))

    def write(self, rows, name="m.csv", columns=("label", "name")):
        """Each row is a picture's number, then its values."""
        size = len(picture(0))
        with open(self.directory / name, "w", newline="") as file:
            out = csv.writer(file)
            out.writerow(["uri", "offset", "length", *columns])
            out.writerows(["pack", number * size, size, *values] for number, *values in rows)
        return self.directory / name

    def add(self, rows, *options, status=0):
        return self.rowfs.run("add", self.catalog, "t", self.write(rows), *options, status=status)

    def folder(self, query, *paths, status=0):
        options = [f"--path={path}" for path in paths]
        return self.rowfs.run(
            "folder", self.catalog, "f", "--query", query, *options, status=status
        )

    def refresh(self, rows):
        self.write(rows)
        return self.rowfs.run("refresh", self.catalog)

    def mount(self, name="t"):
        return self.rowfs.mount(self.catalog, "--only", name)


def picture(number):
    return PNG + b"%08d" % number


THREE = [(0, 3, "cat"), (1, 12, "dog"), (2, 3, "lynx")]


@pytest.fixture
def pets(rowfs, tmp_path):
    return Pets(rowfs, tmp_path)
