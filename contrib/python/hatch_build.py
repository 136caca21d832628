"""Puts librowfs and the command into the wheel, so that the three are always of one version.

They are built from the checkout around this directory, unless ROWFS_BUILD names a finished build.
"""

import os
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

LIBRARY = "librowfs.so.0"


def build(checkout: Path, directory: Path) -> None:
    shutil.copytree(checkout, directory, ignore=shutil.ignore_patterns(".*", "build", "build-*"))
    script = f"autoreconf --install && ./configure && make -j{os.cpu_count()}"
    if subprocess.run(script, shell=True, cwd=directory, check=False).returncode != 0:
        raise RuntimeError(
            f"librowfs did not build; {checkout}/contrib/setup/debian-packages.txt lists what it "
            "needs, and ./quickstart installs that"
        )


class NativeCode(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.scratch = tempfile.TemporaryDirectory()
        scratch = Path(self.scratch.name)
        checkout = Path(self.root).parents[1]
        built = Path(os.environ.get("ROWFS_BUILD", scratch / "build"))
        if "ROWFS_BUILD" not in os.environ:
            build(checkout, built)
        for name in (LIBRARY, "rowfs"):
            subprocess.run(["strip", "-g", "-o", scratch / name, built / name], check=True)

        build_data["force_include"][str(scratch / LIBRARY)] = f"rowfs/{LIBRARY}"
        build_data["shared_scripts"][str(scratch / "rowfs")] = "rowfs"
        build_data["extra_metadata"][str(checkout / "LICENSE")] = "LICENSE"
        build_data["pure_python"] = False
        build_data["tag"] = "py3-none-" + sysconfig.get_platform().replace("-", "_")
