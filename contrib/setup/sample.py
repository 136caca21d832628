"""Writes the sample that quickstart mounts: an SQLite table of pictures of shapes."""

import itertools
import sqlite3
import struct
import sys
import zlib
from collections.abc import Callable
from contextlib import closing

Shape = Callable[[float, float], bool]

SIDE = 96
PAPER = bytes((250, 248, 240))
COLOURS = {"red": (214, 69, 65), "green": (46, 160, 103), "blue": (52, 110, 210)}
RADII = (16, 24, 32, 40)
SHAPES: dict[str, Shape] = {
    "circle": lambda x, y: x * x + y * y <= 1,
    "square": lambda x, y: max(abs(x), abs(y)) <= 1,
    "triangle": lambda x, y: 2 * abs(x) - 1 <= y <= 1,
}


def chunk(kind: bytes, body: bytes) -> bytes:
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


def draw_png(inside: Shape, ink: bytes, radius: int) -> bytes:
    axis = [(pixel - SIDE / 2) / radius for pixel in range(SIDE)]
    lines = (b"\0" + b"".join(ink if inside(x, y) else PAPER for x in axis) for y in axis)
    return (
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR", struct.pack(">IIBBBBB", SIDE, SIDE, 8, 2, 0, 0, 0))
        + chunk(b"IDAT", zlib.compress(b"".join(lines)))
        + chunk(b"IEND", b"")
    )


def write_sample(path: str) -> None:
    rows = (
        (shape, colour, radius, draw_png(SHAPES[shape], bytes(COLOURS[colour]), radius))
        for shape, colour, radius in itertools.product(SHAPES, COLOURS, RADII)
    )
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("DROP TABLE IF EXISTS pictures")
        database.execute("CREATE TABLE pictures (shape TEXT, colour TEXT, radius INT, image BLOB)")
        database.executemany("INSERT INTO pictures VALUES (?, ?, ?, ?)", rows)


if __name__ == "__main__":
    write_sample(sys.argv[1])
