"""The lake formats, and the programs that write, read and index their tables."""

import os
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from .data import Data
from .link import BUCKET
from .places import CLIENTS, ROOT, SPARK_JAVA, TOOLS


def write_connector(directory: Path, name: str, python: str | Path) -> Path:
    """Makes the checkout's program rowfs-NAME, as pip would in the environment of `python`."""
    source = str(ROOT / "contrib/python/src")
    code = f"import sys; sys.path.insert(0, {source!r}); from rowfs.lakes.serve import {name}"
    program = directory / f"rowfs-{name}"
    program.write_text(f"#!/bin/sh\nexec {shlex.join([str(python), '-c', f'{code}; {name}()'])}\n")
    program.chmod(0o755)
    return program


@dataclass(frozen=True)
class Lake:
    """A format's client is clients/NAME_table.py, which is built on lake_client.py."""

    name: str
    title: str
    library: str  # whose scan of descriptors indexing is compared with
    in_order: tuple[str, ...]  # the client's best readers for each pass
    shuffled: tuple[str, ...]
    python: str | Path = sys.executable
    below: str = ""  # where the table lies in the directory that the client writes
    refreshes_in_part: bool = True

    def client(self, *arguments: str | Path) -> list[str | Path]:
        return [self.python, CLIENTS / f"{self.name}_table.py", *arguments]

    def write(self, *arguments: str | Path) -> None:
        nowhere = {"AWS_ENDPOINT_URL": "http://127.0.0.1:9", "AWS_EC2_METADATA_DISABLED": "true"}
        env = os.environ | nowhere | {"JAVA_HOME": str(SPARK_JAVA)}
        subprocess.run(self.client(*arguments), check=True, env=env)

    def make(self, data: Data, out: Path) -> None:
        """The data set's files, as a table that will lie in the bucket."""
        self.write("write-files", out, f"s3://{BUCKET}/{self.name}", data.directory)

    @property
    def uri(self) -> str:
        return f"s3://{BUCKET}/{Path(self.name, self.below)}"

    def with_connector(self, directory: Path) -> list[str]:
        """The start of a command that is to find the connector."""
        write_connector(directory, self.name, self.python)
        return ["env", f"PATH={directory}{os.pathsep}{os.environ['PATH']}"]


LAKES = {
    lake.name: lake
    for lake in [
        Lake("lance", "Lance", "pylance", ("pylance-scan", "pylance-take"), ("pylance-take",)),
        Lake(
            "paimon",
            "Paimon",
            "pypaimon",
            ("pypaimon-scan", "pypaimon-ranges"),
            ("pypaimon-ranges",),
            python=TOOLS / "paimon/bin/python",
            below="db.db/images",
        ),
        Lake("hudi", "Hudi", "hudi-rs", ("spark-read-blob",), ("spark-read-blob",), below="table"),
    ]
}
