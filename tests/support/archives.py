"""Writes the files that tests index. Each function makes missing directories."""

import gzip
import io
import tarfile
import zipfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

MTIME = 1_600_000_000

# The first bytes, by which rowfs knows these types.
JPEG = b"\xff\xd8\xff\xe0"
PNG = b"\x89PNG\r\n\x1a\n"


def write_file(path, data=b"x"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


def write_files(root, files):
    for name, data in files.items():
        write_file(root / name, data)


def write_tar(path, members):
    """Each member is bytes, or a dict of TarInfo's attributes and perhaps `data`."""
    with tarfile.open(write_file(path), "w", format=tarfile.GNU_FORMAT) as tar:
        for name, member in members.items():
            fields = {"data": member} if isinstance(member, bytes) else dict(member)
            data = fields.pop("data", b"")
            info = tarfile.TarInfo(name)
            for field, value in ({"size": len(data), "mtime": MTIME} | fields).items():
                setattr(info, field, value)
            tar.addfile(info, io.BytesIO(data))
    return path


def write_tgz(path, files):
    return write_file(path, gzip.compress(write_tar(path, files).read_bytes(), 1))


def write_zip(target, files, method=zipfile.ZIP_STORED, comment=b""):
    """To a path, or to an open file."""
    if isinstance(target, Path):
        write_file(target)
    with zipfile.ZipFile(target, "w", method, compresslevel=1) as archive:
        archive.comment = comment
        for name, data in files.items():
            archive.writestr(name, data)
    return target


def write_parquet(path, files, compression="snappy", **columns):
    buffer = io.BytesIO()
    table = pa.table({"path": list(files), "data": list(files.values())} | columns)
    pq.write_table(table, buffer, compression=compression)
    return write_file(path, buffer.getvalue())
