"""A small catalog for the tests of the commands: the table `t`, made from one tar."""

import io
import random
import tarfile

MTIME = 1_600_000_000
FILES = {
    "a.txt": b"alpha\n",
    "empty": b"",
    "sub/b.bin": bytes(range(256)),
    "sub/deep/c.bin": random.Random(1).randbytes(70_000),
}


def write_tar(path, members):
    """Each member is bytes, or a dict of TarInfo's attributes and perhaps `data`."""
    with tarfile.open(path, "w", format=tarfile.GNU_FORMAT) as tar:
        for name, member in members.items():
            fields = {"data": member} if isinstance(member, bytes) else dict(member)
            data = fields.pop("data", b"")
            info = tarfile.TarInfo(name)
            for field, value in ({"size": len(data), "mtime": MTIME} | fields).items():
                setattr(info, field, value)
            tar.addfile(info, io.BytesIO(data))
    return path


def make_catalog(rowfs, members, server=None):
    """With a server the tar is remote, and the cache and the server's log start empty."""
    tar = write_tar((server.root if server else rowfs.directory) / "t.tar", members)
    catalog = rowfs.directory / "c.rowfs"
    source = f"{server.url}/t.tar" if server else tar
    rowfs.run("add", catalog, "t", source, "--cache-dir", "cache-of-add")
    if server:
        server.log.clear()
    return catalog
