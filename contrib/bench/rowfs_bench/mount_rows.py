"""The rows that read tar shards and Parquet files through a mount."""

from . import unmounted, work
from .row import BULK, FETCHED, MEMORY, Row, Task, on
from .targets import AtMost, Faster

LOCAL = ("squashfuse", "ratarmount", "local")
SHUFFLING = ("rclone-uncached", "s3fs", "ratarmount+rclone")
WALKING = ("rclone-uncached", "ratarmount+rclone-uncached", "ratarmount+rclone")
PICKING = {name: unmounted.pick_rows(name) for name in ("pyarrow", "duckdb", "datasets")}


def walk(title: str, task: Task) -> Row:
    contenders = on(task, *WALKING) | BULK
    return Row(f"{title}, cache a tenth", contenders, (Faster(2), MEMORY), cache_share=0.1)


MOUNT_ROWS = {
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
}
