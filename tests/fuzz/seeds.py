"""The inputs that each fuzz target starts from, and the sample catalog that some of them need."""

import datetime
import decimal
import gzip
import io
import itertools
import json
import random
import sqlite3
import struct
import tarfile
import uuid
import zipfile
from contextlib import closing

import pyarrow as pa
import pyarrow.parquet as pq
from support import handmade_parquet as parquet
from support import handmade_zip as zip_
from support.archives import write_file, write_parquet, write_tar, write_zip

JPEG = b"\xff\xd8\xff\xe0"


def picture(number, size=90):
    return JPEG + random.Random(number).randbytes(size // 3) * 3


def parquet_tables():
    pictures = [picture(0), None, b"", picture(1), picture(0)]
    images = [{"bytes": data, "path": "a.jpg"} for data in pictures]
    labels = {"info": {"features": {"label": {"_type": "ClassLabel", "names": ["cat", "dog"]}}}}
    yield pa.table(
        {"image": images, "label": [0, 1, None, 1, 7], "caption": ["a", "", None, "é" * 50, "b"]},
        metadata={"huggingface": json.dumps(labels)},
    )
    yield pa.table(
        {
            "frames": [[picture(2), None], [], None],
            "named": pa.array([[("a", picture(3))], [], None], pa.map_(pa.string(), pa.binary())),
            "deep": [[{"x": [[1.5], None], "y": {"z": 'q"'}, "b": [b"b"]}], [None], []],
            "vector": pa.array([[1, 2], [3, 4], [5, 6]], pa.list_(pa.float32(), 2)),
        }
    )
    moment = datetime.datetime(2020, 2, 29, 1, 2, 3, 4)
    values = {
        pa.bool_(): True,
        pa.uint64(): 2**63,
        pa.int8(): -1,
        pa.float16(): 0.5,
        pa.decimal128(5, 2): decimal.Decimal("-1.25"),
        pa.decimal256(60, 9): decimal.Decimal(10**40),
        pa.date32(): moment.date(),
        pa.time64("us"): moment.time(),
        pa.timestamp("ns", "UTC"): moment,
        pa.uuid(): uuid.UUID(int=5).bytes,
        pa.json_(): "{}",
        pa.binary(70): b"x" * 70,
    }
    for kind, value in values.items():
        column = pa.array([value, None], kind)
        yield pa.table({"one": column, "many": pa.ListArray.from_arrays([0, 2, 2], column)})


def written(table, **options):
    buffer = io.BytesIO()
    with pq.ParquetWriter(
        buffer, table.schema, store_schema=False, write_statistics=False, **options
    ) as writer:
        writer.write_table(table, row_group_size=4)
        writer.add_key_value_metadata(table.schema.metadata or {})
    return buffer.getvalue()


def parquet_seeds():
    images, *others = parquet_tables()
    codecs = ("none", "snappy", "gzip", "zstd", "brotli", "lz4")
    for codec, version in itertools.product(codecs, ("1.0", "2.0")):
        yield written(
            images, compression=codec, data_page_version=version, use_dictionary=version == "1.0"
        )
    yield written(images, write_page_checksum=True)
    for table in others:
        yield written(table, compression="none", use_dictionary=False)
    yield written(others[-4], compression="none", use_deprecated_int96_timestamps=True)
    shared = [b"p" * 700 + picture(number) for number in range(3)]
    for encoding, values in [
        ("DELTA_BINARY_PACKED", [5, -(2**62), 7, None, 9]),
        ("DELTA_LENGTH_BYTE_ARRAY", [picture(0), b"", None, picture(1)]),
        ("DELTA_BYTE_ARRAY", [picture(0), picture(1), *shared]),
        ("DELTA_BYTE_ARRAY", ["abc", "abd", "abd"]),
        ("BYTE_STREAM_SPLIT", [0.5, None, 1e300]),
        ("BYTE_STREAM_SPLIT", pa.array([b"x" * 70], pa.binary(70))),
        ("RLE", [True, False] * 2),
    ]:
        for codec in ("none", "snappy"):
            options = {"use_dictionary": False, "column_encoding": encoding, "compression": codec}
            yield written(pa.table({"c": values}), **options)
    yield parquet.GOOD
    yield from (data for data in parquet.REFUSED.values() if len(data) < 4096)


def zip_seeds():
    for method in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2):
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w", method) as archive:
            archive.comment = b"PK\5\6"
            for name, data in {"d/": b"", "d/é.jpg": picture(0), "empty": b""}.items():
                archive.writestr(zipfile.ZipInfo(name), data, method)
        yield buffer.getvalue()
        yield b"#!/bin/sh\n" + buffer.getvalue()

    zstd = pa.compress(picture(1), "zstd", asbytes=True)
    extras = {
        0x0001: struct.pack("<Q", 4),
        0x000A: struct.pack("<IHH3Q", 0, 1, 24, *[132 * 10**15] * 3),
        0x5455: struct.pack("<BI", 1, 10**9),
        0x7075: b"\1" + struct.pack("<I", zipfile.crc32(b"old")) + b"new",
    }
    members = [
        zip_.member(b"z", picture(1), stored=zstd, method=93),
        zip_.member(b"link", b"../target", mode=0o120777),
        zip_.member(b"d\\\x82", host=zip_.DOS),
        zip_.member(b"wide", size=2**32 - 1, extra=zip_.extra_field(1, extras[1])),
        *(zip_.member(b"old", extra=zip_.extra_field(*extra)) for extra in extras.items()),
    ]
    yield from map(zip_.archive, members)
    yield zip_.archive(*members)
    yield zip_.archive()

    small = zip_.archive(members[0])
    size, offset = struct.unpack("<2I", small[-10:-2])
    end64 = struct.pack("<4sQ2H2I4Q", b"PK\6\6", 44, 45, 45, 0, 0, 1, 1, size, offset)
    locator = struct.pack("<4sIQI", b"PK\6\7", 0, offset + size, 1)
    yield small[:-22] + end64 + locator + b"PK\5\6" + bytes(4) + b"\xff" * 12 + bytes(2)


def tar_of(members, form=tarfile.PAX_FORMAT):
    """Each member is its name, its bytes, and attributes for its TarInfo."""
    buffer = io.BytesIO()
    with tarfile.TarFile(fileobj=buffer, mode="w", format=form) as archive:
        for name, data, attributes in members:
            member = tarfile.TarInfo(name)
            member.size = len(data)
            for attribute, value in attributes.items():
                setattr(member, attribute, value)
            archive.addfile(member, io.BytesIO(data))
        return buffer.getvalue() + bytes(1024)


def tar_seeds():
    members = [
        ("d", b"", {"type": tarfile.DIRTYPE}),
        ("d/0.jpg", picture(0), {"mtime": 2**34}),
        ("d/0.cls", b"7", {}),
        ("d/0.json", b'{"a": [1]}', {}),
        ("é" * 60 + "/1.txt", b"text", {}),
        ("d/2.jpg", b"", {"type": tarfile.LNKTYPE, "linkname": "d/0.jpg"}),
        ("link", b"", {"type": tarfile.SYMTYPE, "linkname": "../target"}),
        ("pipe", b"", {"type": tarfile.FIFOTYPE}),
    ]
    whole = tar_of(members)
    yield from (whole, whole[:1100], whole + whole, tar_of([]))
    yield tar_of(members, tarfile.GNU_FORMAT)
    yield tar_of(members[2:4], tarfile.USTAR_FORMAT)
    yield gzip.compress(whole, mtime=0)
    yield pa.compress(whole, "zstd", asbytes=True)
    sparse = {"major": "1", "minor": "0", "name": "holes", "realsize": "9000"}
    headers = {f"GNU.sparse.{key}": value for key, value in sparse.items()}
    extents = b"2\n512\n512\n8999\n1\n".ljust(512, b"\0")
    yield tar_of([("sparse", extents + b"x" * 513, {"pax_headers": headers})])


def manifest_seeds():
    texts = [
        'uri,offset,length,label\na.bin,0,10,"cat, ""grey""\nand old"\nb.jpg,,,007\n,,,\n',
        "sep=;\r\nA title\r\nURI ; price ; n\r\nhttp://127.0.0.1:9/a?k=v ; 0,5 ; 1.200\r\n",
        'uri\tlength\tnote\t\n../a\t1.0\t5" disk\t\nb\tNA\t"open\t\n',
        "uri|offset\na|2000\n",
        '{"uri": "a", "offset": 1, "tags": ["\\u00e9", {}], "mime": "image/png"}\n\n{"n": true}',
        '{"uri": "a", "x": NaN, "y": -Infinity, "id": 123456789012345678901, "z": "\\u0000"}\n[1]',
    ]
    for text in texts:
        yield from (text.encode(), text.encode("utf-16"), gzip.compress(text.encode(), mtime=0))


def little(number, size):
    return number.to_bytes(size, "little", signed=number < 0)


def snappy_seeds():
    def choice(spelled, step, *ranges):
        return bytes([spelled]) + little(step, 2) + b"".join(little(n, 3) for n in ranges)

    def repeat(length, number, times):
        """With no length a literal of `number` bytes; else a copy from that far back."""
        return bytes([length and (length - 1) * 4 + 1]) + little(number - 1, 3) + bytes([times - 1])

    for plain in (picture(0, 900), b"ab" * 500, b"a"):
        for step in (0, 4000):
            yield choice(0, step, 100, 500, 7, 99) + pa.compress(plain, "snappy", asbytes=True)
    for steps in [
        repeat(0, 65536, 8),
        (repeat(0, 50_000, 1) + repeat(64, 300, 256)) * 6,
        repeat(0, 100_000, 3) + repeat(64, 200_000, 9) + repeat(0, 9, 200) + repeat(5, 1, 99),
        repeat(0, 3, 1) + repeat(64, 2, 256) * 20,
    ]:
        yield choice(1, 9999, 10, 400_000, 200_000, 70_000) + steps
        yield choice(1, 9999, 290_000, 2000, 0, 1000) + steps


def template_seeds():
    templates = [
        "{a:04}-{d}/{b}{ext}",
        "caption={{{c}}}/./{b}.txt",
        "x/{d}",
        "{d:099}/" * 40 + "{a}",
        "{a:4}",
        "../{",
    ]
    rows = [("cat", "-7", "a\0b"), ("../..//x/.", "1e300", ""), ("é" * 200 + ".png", "", "/")]
    for template, row in itertools.product(templates, rows):
        yield "\0".join([template, ".jpg", *row]).encode()


def control_seeds():
    def ask(operation, body=b"", entry=0):
        return bytes([operation, entry]) + little(len(body), 2) + body

    def plan(name, lines, size=None):
        return ask(2, name) + ask(3, name + little(size or len(lines), 4) + lines)

    def warm(operation, job, *entries):
        return ask(
            operation, struct.pack(f"<Q2I{len(entries) + 2}Q", job, 0, len(entries), 0, 0, *entries)
        )

    reads = b"".join(bytes([255, entry]) for entry in range(10, 36))
    yield ask(0) + ask(1) + ask(99)
    yield reads
    yield plan(b"a", b"remote/a\nremote/b\t10\t20\n/pictures/0.jpg\nzipped/link\n../x\n") + reads
    yield plan(b"\0", b"remote/a\t18446744073709551615\t9\n\n", 2**32 - 1) + ask(1) + reads
    yield warm(4, 0, 0) + warm(5, 1)
    yield warm(4, 0, 1, 5, 20, 2**63) + warm(5, 7)


def catalog_seeds():
    """See catalog.c. One edit of each kind for some fields, and none at all."""
    values = [b"", b"\xff", little(2**63 - 1, 8), b"\1", b"\4\0../x", b"\3\0\1\2\3", b""]
    yield from (bytes([script]) for script in range(5))
    for field in range(200):
        kind = field % len(values)
        yield bytes([field % 5, kind, field, field % 5 + field % 2 * 128]) + values[kind]
    for offset in (16, 100, 1030, 9000):
        yield b"\0\7" + little(offset, 3) + b"\2"


SEEDS = {
    "catalog": catalog_seeds,
    "control": control_seeds,
    "manifest": manifest_seeds,
    "parquet": parquet_seeds,
    "snappy": snappy_seeds,
    "tar": tar_seeds,
    "template": template_seeds,
    "zip": zip_seeds,
}


def write_seeds(target, directory):
    return [write_file(directory / f"seed-{n}", seed) for n, seed in enumerate(SEEDS[target]())]


def make_sample(rowfs):
    """sample.rowfs, with every kind of tree, blob and history."""
    root = rowfs.directory
    pictures = {f"{n}.jpg": picture(n) for n in range(3)}
    write_parquet(root / "a.parquet", pictures, image=list(pictures.values()), label=[1, 2, 1])
    write_zip(root / "a.zip", {"d/e/f": picture(0), "g": b""}, zipfile.ZIP_DEFLATED)
    link = {"type": b"2", "linkname": "a"}
    write_tar(root / "remote.tar", {"a": bytes(9000), "b": bytes(99), "link": link})
    with closing(sqlite3.connect(root / "a.db")) as database:
        database.executescript("CREATE TABLE t (b BLOB); INSERT INTO t VALUES (zeroblob(900))")

    sources = {"pictures": "a.parquet", "zipped": "a.zip", "remote": "remote.tar", "live": "a.db"}
    for table, source in sources.items():
        rowfs.run("add", "sample.rowfs", table, source)
    rowfs.run(
        "sql",
        "sample.rowfs",
        """CREATE TABLE notes (name TEXT PRIMARY KEY, body BLOB, seen BLOB_VIEW, place VECTOR(2));
        INSERT INTO notes VALUES ('a', x'01', blob_view('pictures', 'image', 0), '[0, 1]'),
            ('b', zeroblob(3000), NULL, NULL);
        UPDATE notes SET body = x'02' WHERE name = 'a'""",
    )
    query = "SELECT * FROM pictures WHERE label = 1"
    paths = ["--path", "image={label}/{_rowid}{ext}", "--path", "path={_rowid}.txt"]
    rowfs.run("folder", "sample.rowfs", "ones", "--query", query, *paths)
    with closing(sqlite3.connect(root / "sample.rowfs")) as database:
        database.executescript(
            """UPDATE rowfs_objects SET uri = 'http://127.0.0.1:9/' || uri WHERE uri = 'remote.tar';
            PRAGMA page_size = 1024; VACUUM"""
        )
