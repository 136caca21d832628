"""The variants of the benchmark, each a table of rows."""

from dataclasses import dataclass, field, replace

from .commands import COMMAND_ROWS
from .feature_rows import (
    MERGE_ROWS,
    PYTHON_ROWS,
    SCALE_ROWS,
    SHARING_ROWS,
    SQL_ROWS,
    lake_rows,
)
from .generate import SIZES
from .lake_formats import LAKES
from .link import Link
from .mount_rows import MOUNT_ROWS
from .row import FETCHED, LEAST_RATIO, MEMORY, Row
from .targets import Faster, Target


@dataclass(frozen=True)
class Variant:
    title: str
    rows: tuple[str, ...]
    data: str = "110k"
    form: str = "tar"
    link: Link = field(default_factory=Link)
    readers: int | None = None
    ordinary_user: bool = False
    parquet: bool = False  # no mount shows it, so in the base table's rows the peers read tars
    fetch_allowance: int = 1
    without: tuple[str, ...] = ("s3fs",)


ROWS = MOUNT_ROWS | PYTHON_ROWS | MERGE_ROWS | SHARING_ROWS | SCALE_ROWS | COMMAND_ROWS | SQL_ROWS
ROWS |= {name: row for lake in LAKES.values() for name, row in lake_rows(lake).items()}

PARQUET = tuple(name for name in MOUNT_ROWS if name.startswith("parquet"))
BASE = tuple(name for name in MOUNT_ROWS if name not in PARQUET)
SMALL_FILES = tuple(name for name in BASE if not ROWS[name].data and name != "index")
COLD = ("ordered", "shuffled", "plan", "no-plan")
WARM = ("remount", "epochs")
OVER_THE_LINK = (*COLD, "big", "video")

# The base table's work under other conditions, where no peer is to be faster.
CONDITIONS = {
    "4k": Variant("25,000 files of 4 KB", (*COLD, *WARM, "find"), data="4k"),
    "5m": Variant("200 files of 5 MB", COLD + WARM, data="5m"),
    "1-reader": Variant("1 reader", COLD[1:] + WARM, readers=1),
    "64-readers": Variant("64 readers", COLD + WARM, readers=64),
    "shards": Variant(
        "1,000 shards", (*COLD, "remount", "find"), form="shards", without=("s3fs", "ratarmount")
    ),
    "tls": Variant("Over TLS", OVER_THE_LINK, link=Link(tls=True)),
    "user": Variant("As an ordinary user", (*COLD, *WARM, "big"), ordinary_user=True),
    "near": Variant("1 ms, unthrottled", OVER_THE_LINK, link=Link(delay_ms=1, rate=0)),
    "far": Variant("80 ms, 25 MB/s a connection", OVER_THE_LINK, link=Link(delay_ms=80, rate=25)),
}
VARIANTS = {
    "base": Variant("10,000 files of 110 KB in a tar", BASE, without=()),
    "parquet": Variant("Uncompressed Parquet", SMALL_FILES + PARQUET, form="parquet", parquet=True),
    "snappy": Variant(
        "Snappy Parquet", SMALL_FILES + PARQUET, form="snappy", parquet=True, fetch_allowance=2
    ),
    "one-group": Variant(
        "Snappy Parquet in one row group", ("parquet-index",), form="one-group", parquet=True
    ),
    "python": Variant("Python, on a Lance table", tuple(PYTHON_ROWS), form="lance", without=()),
    "merge": Variant("A million rows that were scanned elsewhere", tuple(MERGE_ROWS), without=()),
    "sharing": Variant(
        "Publishing and sharing, over TLS", tuple(SHARING_ROWS), link=Link(tls=True), without=()
    ),
    "scale": Variant("10 million rows", tuple(SCALE_ROWS), without=()),
    "commands": Variant(
        "Commands, on the base table's files",
        ("add", "cat", "export", "query", "verify", "warm", "create-table"),
        without=(),
    ),
    **{
        name: Variant(f"{count:,} files", tuple(COMMAND_ROWS), data=f"mixed-{name}")
        for name, count in SIZES.items()
    },
    "sql": Variant("Writing and searching in SQL", tuple(SQL_ROWS), without=()),
    **{
        name: Variant(f"A {lake.title} table", tuple(lake_rows(lake)), form=name)
        for name, lake in LAKES.items()
    },
    **CONDITIONS,
}


@dataclass(frozen=True)
class Cell:
    """One row in one variant."""

    variant_name: str
    row_name: str

    @property
    def variant(self) -> Variant:
        return VARIANTS[self.variant_name]

    @property
    def row(self) -> Row:
        return ROWS[self.row_name]

    @property
    def form(self) -> str:
        return self.row.form or self.variant.form

    @property
    def readers(self) -> int:
        return self.variant.readers or self.row.readers

    @property
    def contenders(self) -> list[str]:
        return [name for name in self.row.contenders if name not in self.variant.without]

    @property
    def targets(self) -> list[Target]:
        if self.variant_name in CONDITIONS:
            return [Faster(LEAST_RATIO), MEMORY]
        fetched = replace(FETCHED, limit=FETCHED.limit * self.variant.fetch_allowance)
        return [fetched if target == FETCHED else target for target in self.row.targets]

    def home(self, contender: str) -> Cell:
        """Where a contender is measured: not here, if it would do just what it does elsewhere."""
        cell = self
        if contender != "rowfs" and self.variant.parquet and self.row_name in BASE:
            cell = replace(cell, variant_name="base")
        if contender not in ("rowfs", "ceiling") and self.row.peers_from:
            cell = replace(cell, row_name=self.row.peers_from)
        return cell

    def key(self, contender: str) -> str:
        home = self.home(contender)
        return f"{home.variant_name}/{home.row_name}/{contender}"
