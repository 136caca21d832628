"""Where the checkout, the build and the programs that contrib/bench/run installs are."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("ROWFS_BUILD", ROOT / "build")).resolve()
TOOLS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "rowfs-dev"

ROWFS = BUILD / "rowfs"
PEERS = TOOLS / "peers/bin"
TORCH = TOOLS / "torch/bin/python"
CLIENTS = ROOT / "contrib/bench/clients"

# Hudi has no bundle for a Spark that runs on Java 25, so Spark gets Debian's Java 17.
SPARK_JAVA = next(Path("/usr/lib/jvm").glob("java-17-openjdk-*"), Path("/usr/lib/jvm/default-java"))
