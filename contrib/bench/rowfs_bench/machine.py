"""Describes the machine and the contenders, for the record."""

import os
import platform
import re
import subprocess
from importlib.metadata import version
from pathlib import Path

from .places import ROOT, TOOLS

CONDA_PACKAGES = r"(rclone|ratarmount|squashfuse|s3fs-fuse|pytorch)-(\d[^-]*)-"
LIBRARIES = ("pyarrow", "duckdb", "datasets", "pylance", "lancedb", "hudi", "pyspark", "boto3")


def output(*command: str | Path) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()


def describe_machine(scratch: Path) -> dict[str, str]:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    processor = model[1] if model else platform.machine()
    cores = len(os.sched_getaffinity(0))
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    records = sorted(TOOLS.glob("*/conda-meta/*.json"))
    matches = (re.match(CONDA_PACKAGES, record.name) for record in records)
    peers = [" ".join(match.groups()) for match in matches if match]
    return {
        "hardware": f"{cores} cores of {processor}, {memory:.0f} GiB",
        "kernel": f"Linux {platform.release()}",
        "local filesystem": output("findmnt", "-no", "FSTYPE", "--target", scratch),
        "peers": ", ".join(peers + [f"{name} {version(name)}" for name in LIBRARIES]),
        "rowfs": output("git", "-C", ROOT, "describe", "--always", "--dirty"),
    }
