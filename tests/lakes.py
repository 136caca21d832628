"""Puts the checkout's connectors on the PATH of the rowfs under test."""

import os
import shlex
import sys
from pathlib import Path

from harness import ROOT

TOOLS = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "rowfs-dev")


def install_connector(rowfs, name, python=sys.executable):
    """Makes the program rowfs-NAME, as pip would in the environment of `python`."""
    program = rowfs.directory / "connectors" / f"rowfs-{name}"
    program.parent.mkdir(exist_ok=True)
    source = str(ROOT / "contrib/python/src")
    code = f"import sys; sys.path.insert(0, {source!r}); from rowfs.lakes.serve import {name}"
    command = shlex.join([str(python), "-c", f"{code}; {name}()"])
    program.write_text(f"#!/bin/sh\nexec {command}\n")
    program.chmod(0o755)
    rowfs.env["PATH"] = f"{program.parent}{os.pathsep}{rowfs.env['PATH']}"
    return program
