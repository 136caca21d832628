"""The rows of the benchmark, with their contenders and targets, and the variants of the table."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal

from . import commands, lakes, library, merging, scale, sharing, unmounted, work, writing
from .lake_formats import LAKES, Lake
from .link import Link
from .mounts import MOUNTS, Mount
from .reader import fetch_in_bulk
from .targets import AtLeast, AtMost, Either, Faster, Target, Within
from .trial import Outcome, Trial, Work

MEMORY = AtMost("memory", 256)
FETCHED = AtMost("fetched", 1.15)
LEAST_RATIO = 0.95  # to any peer, in any variant

Task = Callable[[Mount, Trial], Outcome]


@dataclass(frozen=True)
class Row:
    title: str
    contenders: Mapping[str, Work]
    targets: tuple[Target, ...]
    readers: int = 1
    cache_share: float | None = None  # of the data; None: the cache has room
    data: str | None = None  # None: the variant's
    form: str | None = None
    unit: Literal["files/s", "reads/s", "rows/s", "MB/s", "s"] = "files/s"
    more_forms: tuple[str, ...] = ()  # that peers read
    peers_from: str | None = None  # a row in which the peers do exactly the same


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


def on(task: Task, *others: str) -> dict[str, Work]:
    """The task on rowfs, and on other mounts."""
    return {name: partial(task, MOUNTS[name]) for name in ("rowfs", *others)}


BULK: dict[str, Work] = {"ceiling": fetch_in_bulk}
LOCAL = ("squashfuse", "ratarmount", "local")
SHUFFLING = ("rclone-uncached", "s3fs", "ratarmount+rclone")
WALKING = ("rclone-uncached", "ratarmount+rclone-uncached", "ratarmount+rclone")
PICKING = {name: unmounted.pick_rows(name) for name in ("pyarrow", "duckdb", "datasets")}


def walk(title: str, task: Task) -> Row:
    contenders = on(task, *WALKING) | BULK
    return Row(f"{title}, cache a tenth", contenders, (Faster(2), MEMORY), cache_share=0.1)


ROWS = {
    "ordered": Row(
        "cold, in order",
        on(work.in_order, "ratarmount+rclone", "ratarmount+rclone-uncached", "rclone") | BULK,
        (Faster(3), MEMORY),
    ),
    "remount": Row(
        "shuffled, first read after a remount, all cached",
        on(work.after_remount, *LOCAL),
        (Faster(2), MEMORY),
        readers=2,
    ),
    "epochs": Row(
        "shuffled, later epochs",
        on(work.later_epochs, *LOCAL),
        (Faster(2.5), Faster(0.6, "local"), MEMORY),
        readers=2,
    ),
    "shuffled": Row(
        "cold, shuffled, cache has room",
        on(work.at_random, "ratarmount+rclone", "rclone", "download-first") | BULK,
        (Faster(3), Faster(1, "download-first"), MEMORY),
        readers=8,
    ),
    "plan": Row(
        "cold, shuffled, with a plan, cache a tenth",
        on(work.planned, *SHUFFLING) | {"ceiling": unmounted.fetch_each(connections=256)},
        (Faster(8), FETCHED, MEMORY),
        readers=8,
        cache_share=0.1,
    ),
    "no-plan": Row(
        "cold, shuffled, no plan, cache a tenth",
        on(work.planned, *SHUFFLING) | on(work.unplanned) | {"ceiling": unmounted.fetch_each()},
        (Faster(1), FETCHED, MEMORY),
        readers=8,
        cache_share=0.1,
        peers_from="plan",
    ),
    "third-epoch": Row(
        "third reshuffled epoch, remounted each time, cache half",
        on(work.third_epoch, "rclone"),
        (AtMost("fetched", 0.58), MEMORY),
        readers=64,
        cache_share=0.5,
    ),
    "cp": walk("`cp -r`", work.copy),
    "tar": walk("`tar c`", work.archive),
    "glob": walk("`sorted(glob())` order", work.sorted_glob),
    "find": Row("first `find` with sizes", on(work.find, *LOCAL), (Faster(2),)),
    "big": Row(
        "one cold 2 GiB file",
        on(work.in_order, "rclone", "rclone-uncached", "s3fs") | BULK,
        (Faster(2), MEMORY),
        data="big",
        form="loose",
        unit="MB/s",
    ),
    "video": Row(
        "`ffmpeg -ss`, 2 s of a cold 1 GB video",
        on(work.cut_clip, "rclone", "rclone-one-stream", "rclone-uncached", "s3fs", "local"),
        (Faster(1), AtMost("fetched", 0.02)),
        data="video",
        form="loose",
        unit="s",
    ),
    "index": Row(
        "indexing the tar over the link",
        {
            "rowfs": unmounted.index_with_rowfs,
            "ratarmount": unmounted.index_with_ratarmount,
            "ratarmount+rclone": unmounted.index_with_ratarmount_over_rclone,
        }
        | BULK,
        (Faster(10, "ratarmount"), Faster(2)),
        unit="s",
    ),
    "loader": Row(
        "ImageFolder and a DataLoader on JPEGs, cold first epoch",
        on(work.train, "ratarmount+rclone", "local"),
        (Faster(0.9, "local"),),
        readers=2,
        data="photos",
    ),
    "parquet-index": Row(
        "indexing, beside a parallel download to disk",
        {
            "rowfs": unmounted.index_with_rowfs,
            "download": unmounted.download,
            "rclone": unmounted.download_with_rclone,
        }
        | BULK,
        (Faster(0.7), AtMost("memory", 512), AtMost("index", 0.01)),
        unit="s",
    ),
    "parquet-rows": Row(
        "1,000 cold random rows, cache has room",
        on(work.sample) | PICKING,
        (Faster(10), MEMORY),
        readers=8,
    ),
    "parquet-rows-tenth": Row(
        "1,000 cold random rows, cache a tenth",
        on(work.sample) | PICKING | {"ceiling": unmounted.fetch_each()},
        (Faster(10), FETCHED, MEMORY),
        readers=8,
        cache_share=0.1,
        peers_from="parquet-rows",
    ),
    "parquet-scan": Row(
        "a full pass in order, beside the libraries",
        on(work.in_order) | {n: unmounted.scan_rows(n) for n in ("pyarrow", "datasets")} | BULK,
        (Faster(2, "datasets"), Faster(1, "pyarrow"), MEMORY),
    ),
    "sql-store": Row(
        "storing the files, synced",
        {"rowfs": writing.store_with_rowfs, "cat": writing.store_with_cat},
        (Faster(0.8, "cat"),),
    ),
    "sql-commit": Row(
        "a one-row commit in 10 million rows",
        {"rowfs": writing.commit_one_row(10**7), "rowfs-10k-rows": writing.commit_one_row(10**4)},
        (Faster(0.9, "rowfs-10k-rows"),),
        unit="s",
    ),
    "sql-search": Row(
        "the ten nearest of a million 512-float vectors",
        {name: writing.search(name) for name in ("rowfs", "numpy", "lancedb")},
        (Faster(1, "numpy"), Faster(1, "lancedb")),
        unit="s",
    ),
}

SQL = tuple(name for name in ROWS if name.startswith("sql"))
PARQUET = tuple(name for name in ROWS if name.startswith("parquet"))
BASE = tuple(name for name in ROWS if name not in PARQUET + SQL)
SMALL_FILES = tuple(name for name in BASE if not ROWS[name].data and name != "index")
COLD = ("ordered", "shuffled", "plan", "no-plan")
WARM = ("remount", "epochs")
OVER_THE_LINK = (*COLD, "big", "video")


def lake_rows(lake: Lake) -> dict[str, Row]:
    def readers(names: tuple[str, ...], in_order: bool) -> dict[str, Work]:
        return {name: lakes.read_with_library(lake, name, in_order) for name in names}

    twice_or_at_the_limit = Either(Faster(2), Faster(0.8, "ceiling"))
    rows = {
        "index-bytes": Row(
            "indexing over the link",
            {"rowfs": unmounted.index_with_rowfs},
            (AtMost("fetched", 0.01),),
            unit="s",
        ),
        "index-rate": Row(
            "indexing a million rows on disk, beside a scan of their descriptors",
            {"rowfs": lakes.index_many(lake), lake.library: lakes.scan_many(lake)},
            (Either(AtLeast(100_000), Faster(1, lake.library)),),
            unit="rows/s",
        ),
        "refresh": Row(
            "a refresh after 1,000 more rows, start-up aside",
            {
                "rowfs": lakes.refresh_after_append(lake),
                "first-index": lakes.index_many(lake, start_up_aside=True),
            },
            (Faster(10, "first-index"),),
            unit="s",
        ),
        "ordered": Row(
            "cold, in order",
            on(work.in_order) | readers(lake.in_order, in_order=True) | BULK,
            (twice_or_at_the_limit, MEMORY),
        ),
        "plan": Row(
            "cold, shuffled, with a plan, cache a tenth",
            on(work.planned)
            | readers(lake.shuffled, in_order=False)
            | {"ceiling": unmounted.fetch_each(connections=256)},
            (twice_or_at_the_limit, FETCHED, MEMORY),
            readers=8,
            cache_share=0.1,
        ),
    }
    if not lake.refreshes_in_part:
        del rows["refresh"]
    return {f"{lake.name}-{name}": row for name, row in rows.items()}


ROWS |= {name: row for lake in LAKES.values() for name, row in lake_rows(lake).items()}


def fetch_rows(place: str, state: str) -> dict[str, Row]:
    """Only from a cold link is the limit that of the link."""

    def row(title: str, fetches: library.Fetches, data: str) -> Row:
        names = ("rowfs", "pylance", "lancedb")
        works = {n: library.fetch_with(n, fetches, place == "disk", state == "warm") for n in names}
        target: Target = Faster(2)
        if (place, state) == ("link", "cold") and fetches.call != "file":
            works["ceiling"] = library.fetch_bare(fetches)
            target = Either(target, Faster(0.8, "ceiling"))
        return Row(f"{title}; {place}, {state}", works, (target,), data=data, unit="reads/s")

    rows = {
        "fetch-1": row("`fetch_blobs`, 1 row", library.whole_rows(1, calls=100), "110k"),
        "fetch-64": row("`fetch_blobs`, 64 rows", library.whole_rows(64, calls=30), "110k"),
        "fetch-all": row("`fetch_blobs`, 10,000 rows", library.whole_rows(10_000, calls=1), "110k"),
        "ranges": row("`fetch_blob_ranges`, 64 of 100 KiB", library.WINDOWS, "5m"),
        "file": row("reads of 4 KiB through a file", library.SMALL_READS, "5m"),
    }
    return {f"{name}-{place}-{state}": each for name, each in rows.items()}


PYTHON_ROWS = {
    name: row
    for place in ("disk", "link")
    for state in ("cold", "warm")
    for name, row in fetch_rows(place, state).items()
} | {
    "dataset": Row(
        "a shuffled DataLoader epoch of JPEGs with no mount, cache a tenth",
        {name: library.load_with(name) for name in ("rowfs", "lance", "webdataset", "litdata")}
        | {"local": library.load_with("folder")},
        (Either(Faster(2), Faster(0.9, "local")),),
        readers=4,
        cache_share=0.1,
        data="photos",
        more_forms=("shards", "litdata"),
    )
}
ROWS |= PYTHON_ROWS


def beside_smaller(make: Callable[[int], Work], rows: int) -> dict[str, Work]:
    return {"rowfs": make(10**7), "rowfs-smaller": make(rows)}


SCALE_ROWS = {
    "scale-import": Row(
        "importing a manifest, beside one of a million rows",
        beside_smaller(scale.import_rows, 10**6),
        (AtLeast(200_000), AtMost("index", 1), MEMORY),
        unit="rows/s",
    ),
    "scale-mount": Row(
        "mounting, to the first byte", {"rowfs": scale.first_byte(10**7)}, (AtLeast(10),), unit="s"
    ),
    "scale-lookup": Row(
        "10,000 random files, beside a table of just those",
        beside_smaller(scale.look_up, 10**4),
        (Faster(0.5, "rowfs-smaller"),),
    ),
    "scale-list": Row(
        "listing the one directory, beside one of a million",
        beside_smaller(scale.list_all, 10**6),
        (Faster(0.5, "rowfs-smaller"), MEMORY),
    ),
    "scale-shards": Row(
        "indexing 20,000 small tars over the link",
        {"rowfs": scale.index_shards},
        (MEMORY,),
        unit="s",
    ),
    "scale-cache": Row(
        "`rowfs cat` from a cache of a million extents",
        {"rowfs": scale.open_full_cache},
        (AtLeast(1),),
        unit="s",
    ),
}
LEVEL = (Faster(LEAST_RATIO),)
COMMAND_ROWS = {
    "add": Row("indexing a local tar, beside `tar -t`", commands.INDEX, LEVEL),
    "cat": Row("`rowfs cat` of one file", commands.CAT, LEVEL, unit="s"),
    "export": Row("`rowfs export`, beside `tar -x`", commands.EXPORT, LEVEL),
    "query": Row("`rowfs sql`, a grouped sum", commands.QUERY, LEVEL, unit="s"),
    "verify": Row("`rowfs verify --deep` of packs", commands.VERIFY, LEVEL),
    "warm": Row(
        "`rowfs warm` over the link",
        {"rowfs": commands.warm, "download": unmounted.download} | BULK,
        LEVEL,
    ),
    "create-table": Row(
        "Python's `create_table`, synced",
        {name: commands.write_with(name) for name in ("rowfs", "pylance")},
        LEVEL,
    ),
}
MERGE_ROWS = {
    f"merge-{kind}": Row(
        f"merging the parts of 100 {title} shards",
        {"rowfs": merging.merge(kind)},
        (AtLeast(200_000),),
        unit="rows/s",
    )
    for kind, title in [("parquet", "Parquet"), ("tar", "tar")]
}
SHARING_ROWS = {
    "published": Row(
        "mounting a published catalog of a million rows, to the first file",
        {"rowfs": sharing.mount_published, "download": sharing.download_published},
        (Within(1, "download"),),
        unit="s",
        more_forms=(sharing.PUBLISHED,),
    ),
    "share": Row(
        "presigned URLs for 1,000 random files",
        {"rowfs": sharing.share_with_rowfs, "boto3": sharing.share_with_boto3},
        (Faster(2, "boto3"),),
    ),
}
ROWS |= SCALE_ROWS | COMMAND_ROWS | MERGE_ROWS | SHARING_ROWS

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
    "commands": Variant("Commands, on the base table's files", tuple(COMMAND_ROWS), without=()),
    "sql": Variant("Writing and searching in SQL", SQL, without=()),
    **{
        name: Variant(f"A {lake.title} table", tuple(lake_rows(lake)), form=name)
        for name, lake in LAKES.items()
    },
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
        if (
            self.variant_name
            not in ("base", "python", "scale", "commands", "merge", "sharing", "sql", *LAKES)
            and not self.variant.parquet
        ):
            return [Faster(LEAST_RATIO), MEMORY]
        fetched = replace(FETCHED, limit=FETCHED.limit * self.variant.fetch_allowance)
        return [fetched if target == FETCHED else target for target in self.row.targets]

    def home(self, contender: str) -> "Cell":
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
