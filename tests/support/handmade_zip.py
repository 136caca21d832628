"""Writes zip archives that zipfile will not."""

import struct
import zlib

DOS, UNIX = 0, 3


def member(name, data=b"data", *, stored=None, method=0, flags=0, host=UNIX, mode=0, **fields):
    """One member for archive()."""
    stored = data if stored is None else stored
    sizes = (zlib.crc32(data), len(stored), fields.get("size", len(data)))
    extra = fields.get("extra", b"")
    common = struct.pack("<5H3IH", 20, flags, method, 0x6000, 0x5021, *sizes, len(name))
    local = b"PK\3\4" + common + b"\0\0" + name + stored
    central = (
        b"PK\1\2"
        + bytes([20, host])
        + common
        + struct.pack("<4HI", len(extra), 0, 0, 0, mode << 16)
    )
    return local, central, name + extra


def archive(*members):
    body, directory = b"", b""
    for local, central, trailer in members:
        directory += central + struct.pack("<I", len(body)) + trailer
        body += local
    end = struct.pack("<4H2IH", 0, 0, len(members), len(members), len(directory), len(body), 0)
    return body + directory + b"PK\5\6" + end


def handmade(path, *members):
    path.write_bytes(archive(*members))
    return path


def extra_field(number, data):
    return struct.pack("<HH", number, len(data)) + data
