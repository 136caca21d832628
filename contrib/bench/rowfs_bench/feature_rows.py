"""The rows for lake tables, Python, large tables, the other commands, and SQL."""

from collections.abc import Callable

from . import lakes, library, merging, scale, sharing, unmounted, work, writing
from .lake_formats import Lake
from .row import BULK, FETCHED, MEMORY, Row, on
from .targets import AtLeast, AtMost, Either, Faster, Target, Within
from .trial import Work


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


def fetch_rows(place: str, state: str) -> dict[str, Row]:
    """Only from a cold link is the limit that of the link."""

    def row(title: str, fetches: library.Fetches, data: str) -> Row:
        names = ("rowfs", "pylance", "lancedb")
        works = {n: library.fetch_with(n, fetches, place == "disk", state == "warm") for n in names}
        target: Target = Faster(2)
        if (place, state) == ("link", "cold"):
            works["ceiling"] = library.fetch_bare(fetches)
            target = Either(target, Faster(0.8, "ceiling"))
        if (place, state) == ("disk", "cold") and fetches.call == "blobs":
            works["ceiling"] = library.read_disk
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

SQL_ROWS = {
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
