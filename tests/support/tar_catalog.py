"""A small catalog for the tests of the commands: the table `t`, made from one tar."""

import random

import pytest

from support.archives import write_tar

FILES = {
    "a.txt": b"alpha\n",
    "empty": b"",
    "sub/b.bin": bytes(range(256)),
    "sub/deep/c.bin": random.Random(1).randbytes(70_000),
}


def make_catalog(rowfs, members, server=None):
    """With a server the tar is remote, and the cache and the server's log start empty."""
    tar = write_tar((server.root if server else rowfs.directory) / "t.tar", members)
    catalog = rowfs.directory / "c.rowfs"
    source = f"{server.url}/t.tar" if server else tar
    rowfs.run("add", catalog, "t", source, "--cache-dir", "cache-of-add")
    if server:
        server.log.clear()
    return catalog


@pytest.fixture
def album(rowfs):
    return make_catalog(rowfs, FILES)
