"""The Python package of this checkout, over the librowfs that is under test."""

import ctypes
import gc
import importlib
import os
import subprocess

import pytest
from rowfs_bench.places import TORCH

from support.harness import BUILD, ROOT

PACKAGE = ROOT / "contrib/python/src"
needs_torch = pytest.mark.skipif(not TORCH.exists(), reason="tests/run installs PyTorch")


def python_environment(rowfs):
    """For a Python that a test starts. It needs ASan loaded first wherever this one did."""
    asan = {name: os.environ[name] for name in ("LD_PRELOAD", "ASAN_OPTIONS") if name in os.environ}
    return (
        rowfs.env
        | asan
        | {
            "PATH": f"{BUILD}:{rowfs.env['PATH']}",
            "PYTHONPATH": str(PACKAGE),
            "LD_LIBRARY_PATH": str(BUILD),
        }
    )


def run_program(rowfs, *command):
    """The output of a program that must succeed, and may use the package or the command."""
    done = subprocess.run(
        command, env=python_environment(rowfs), cwd=rowfs.directory, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def package(rowfs, monkeypatch):
    """The module, in this process, which gets the commands' environment and directory."""
    for name in [name for name in os.environ if name.upper().endswith("_PROXY") or "AWS_" in name]:
        monkeypatch.delenv(name)
    for name, value in python_environment(rowfs).items():
        if "SAN_OPTIONS" not in name:
            monkeypatch.setenv(name, value)
    monkeypatch.chdir(rowfs.directory)
    ctypes.CDLL(BUILD / "librowfs.so.0")
    yield importlib.import_module("rowfs")
    gc.collect()


@pytest.fixture
def catalog(package):
    with package.open("c.rowfs") as opened:
        yield opened
