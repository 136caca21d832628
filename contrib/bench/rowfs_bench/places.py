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
