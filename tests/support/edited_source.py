"""The same labelled pictures as a source of each kind, for tests that edit and refresh them."""

import csv
import itertools
import os
import shutil
import sqlite3
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from support.archives import write_file, write_tar
from support.sql_catalog import decoded

SHARDS = {"a": {"ant": 1, "bee": 2, "cat": 3}, "b": {"dog": 4, "eel": 5, "fox": 6}}


def picture(name):
    """Large enough to go into a pack. All have one size, so that it tells none from another."""
    return name.encode().ljust(2500, b".")


def as_arrow(rows):
    return pa.table(
        {"name": list(rows), "label": list(rows.values()), "data": list(map(picture, rows))}
    )


def write_parquet(root, shard, rows):
    pq.write_table(as_arrow(rows), root / f"{shard}.parquet")


def write_members(root, shard, rows):
    members = {name: {"data": picture(name), "mtime": label} for name, label in rows.items()}
    write_tar(root / f"{shard}.tar", members)


def write_samples(root, shard, rows):
    members = {}
    for name, label in rows.items():
        members |= {f"{name}.cls": b"%d" % label, f"{name}.bin": picture(name)}
    write_tar(root / f"{shard}.tar", members)


def write_manifest(root, shard, rows):
    with open(root / f"{shard}.csv", "w", newline="") as file:
        out = csv.writer(file)
        out.writerow(["uri", "name", "label"])
        for name, label in rows.items():
            out.writerow([write_file(root / "pictures" / name, picture(name)), name, label])


def write_loose(root, _shard, rows):
    for name, label in rows.items():
        os.utime(write_file(root / name, picture(name)), (label, label))


def sqlite_writer(constraint):
    def write(root, shard, rows):
        with closing(sqlite3.connect(root / f"{shard}.db")) as database, database:
            database.execute(f"CREATE TABLE p (name TEXT {constraint}, label INT, data BLOB)")
            values = [(name, label, picture(name)) for name, label in rows.items()]
            database.executemany("INSERT INTO p VALUES (?, ?, ?)", values)

    return write


@dataclass
class Kind:
    write: Callable[[Path, str, dict[str, int]], None]
    pattern: str
    options: tuple[str, ...] = ()
    is_named: bool = False  # its rows have a key or a path
    name: str = "name"
    label: str = "label"
    blob: str = "data"


KINDS = {
    "parquet": Kind(write_parquet, "*.parquet"),
    "keyed": Kind(write_parquet, "*.parquet", ("--key=name",), is_named=True),
    "copied": Kind(write_parquet, "*.parquet", ("--copy",)),
    "copied-where": Kind(write_parquet, "*.parquet", ("--copy", "--where=label >= 0")),
    "tar": Kind(write_members, "*.tar", is_named=True, name="path", label="mtime"),
    "webdataset": Kind(
        write_samples, "*.tar", ("--from=webdataset",), name="__key__", label="cls", blob="bin"
    ),
    "manifest": Kind(write_manifest, "*.csv"),
    "folder": Kind(write_loose, "", ("--from=files",), is_named=True, name="path", label="mtime"),
    "sqlite": Kind(sqlite_writer(""), "*.db"),
    "sqlite-keyed": Kind(sqlite_writer("PRIMARY KEY"), "*.db", is_named=True),
}


class EditedSource:
    """Table `t` of a catalog, from shards that each map pictures' names to their labels."""

    def __init__(self, db, kind, shards):
        self.db, self.kind = db, KINDS[kind]
        self.root = db.path.parent / "source"
        self.times = itertools.count(int(time.time()))  # each write gets an mtime of its own
        self.write(shards)
        if not db.path.exists():
            self.add()

    def add(self, *options, status=0):
        source = self.root / self.kind.pattern
        return self.db.run("add", "t", source, *self.kind.options, *options, status=status).stderr

    def write(self, shards):
        shutil.rmtree(self.root, ignore_errors=True)
        self.root.mkdir()
        for shard, rows in shards.items():
            if rows:
                self.kind.write(self.root, shard, rows)
        for path in self.root.glob("*.*"):
            os.utime(path, (next(self.times),) * 2)

    def refresh(self, shards, *options, status=0):
        self.write(shards)
        return self.db.run("refresh", *options, status=status).stderr

    def update(self, name, **cells):
        """`cells` are SQL for `label`, `blob` or an added column."""
        sets = [f"{getattr(self.kind, cell, cell)} = {value}" for cell, value in cells.items()]
        self.db(f"UPDATE t SET {', '.join(sets)} WHERE {self.kind.name} = '{name}'")

    def delete(self, name):
        self.db(f"DELETE FROM t WHERE {self.kind.name} = '{name}'")

    def column(self, expression):
        """Its values by the pictures' names."""
        rows = self.db.values(f"SELECT {self.kind.name}, {expression} FROM t", "--blobs=content")
        assert len(dict(rows)) == len(rows)
        return dict(rows)

    def labels(self):
        return self.column(self.kind.label)

    def blobs(self):
        return {name: decoded(content) for name, content in self.column(self.kind.blob).items()}
