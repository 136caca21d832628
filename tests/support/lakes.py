"""Puts the checkout's connectors on the PATH of the rowfs under test."""

import os
import sys

from rowfs_bench.lake_formats import write_connector


def install_connector(rowfs, name, python=sys.executable):
    """Makes the program rowfs-NAME, as pip would in the environment of `python`."""
    directory = rowfs.directory / "connectors"
    directory.mkdir(exist_ok=True)
    rowfs.env["PATH"] = f"{directory}{os.pathsep}{rowfs.env['PATH']}"
    return write_connector(directory, name, python)
