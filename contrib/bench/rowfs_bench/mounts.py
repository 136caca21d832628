"""Each way of showing a data set as files, at its best settings and with its index ready."""

import os
import shutil
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from .data import File, is_stale, shard_name
from .lake_formats import LAKES
from .link import BUCKET, Link
from .places import PEERS, ROWFS
from .trial import Case, Command, Outcome, Trial, measure

TABLE = "files"
STEADY_BOX = 3.0  # seconds for a rate that does not change as the work goes on
LONG_BOX = 12.0


@dataclass(frozen=True)
class Tree:
    root: Path
    box: float = LONG_BOX
    is_rowfs: bool = False
    seconds: float = 0  # that count as part of the work
    folders: dict[str, str] = field(default_factory=dict)  # for files shown below their shard

    def path(self, file: File) -> str:
        return os.path.join(self.root, self.folders.get(file.name, ""), file.name)


Mount = Callable[[Trial], AbstractContextManager[Tree]]


def rowfs_cache(trial: Trial) -> Command:
    return [f"--cache-dir={trial.cache}", f"--cache-size={trial.case.cache_limit}"]


def rowfs_add(trial: Trial, catalog: Path) -> Command:
    form = trial.case.form
    if lake := LAKES.get(form):
        command: Command = [ROWFS, "add", catalog, TABLE, lake.uri, "--path={name}"]
        return [*lake.with_connector(trial.directory), *command, *rowfs_cache(trial)]
    options = ["--from=files"] if form == "loose" else []
    if trial.data.objects(form)[0].suffix == ".parquet":
        options = ["--path={label}/{name}"]
    return [ROWFS, "add", catalog, TABLE, f"s3://{BUCKET}/{form}/", *options, *rowfs_cache(trial)]


def catalog_of(case: Case) -> Path:
    return case.data.directory / f"{case.form}.rowfs"


def make_catalog(case: Case) -> None:
    """Indexes the data once for each build of rowfs."""
    kept = catalog_of(case)

    def index(trial: Trial) -> Outcome:
        catalog = trial.directory / kept.name
        seconds = trial.run(rowfs_add(trial, catalog)).seconds
        catalog.chmod(0o644)
        shutil.move(catalog, kept)
        return Outcome(1, seconds, case.data.size)

    if not kept.exists() or is_stale(kept):
        measure(replace(case, link=Link(delay_ms=0, rate=0)), index)


@contextmanager
def rowfs(trial: Trial) -> Iterator[Tree]:
    catalog = trial.directory / "catalog.rowfs"
    shutil.copy(catalog_of(trial.case), catalog)
    command: Command = [ROWFS, "mount", "-f", f"--only={TABLE}", *rowfs_cache(trial), catalog]
    with trial.mounted(command, "rowfs") as root:
        yield Tree(root, is_rowfs=True)


@contextmanager
def local(trial: Trial) -> Iterator[Tree]:
    yield Tree(trial.data.directory / "loose")


@contextmanager
def squashfuse(trial: Trial, image: Path | None = None) -> Iterator[Tree]:
    image = image or trial.data.objects("squashfs")[0]
    command: Command = [PEERS / "squashfuse_ll", "-f", "-o", "clone_fd,max_threads=16", image]
    with trial.mounted(command, "squashfuse") as root:
        yield Tree(root)


def list_beforehand(trial: Trial, root: Path) -> None:
    """A bucket mount's index is its listing."""
    folders = {root / os.path.dirname(file.name) for file in trial.data.files}
    os.listdir(root)
    with ThreadPoolExecutor(32) as pool:
        list(pool.map(os.listdir, folders))
    trial.restart_counts()


@contextmanager
def s3fs(trial: Trial) -> Iterator[Tree]:
    options = (
        f"ro,url={trial.server.url},use_path_request_style,kernel_cache,compat_dir,"
        "max_stat_cache_size=2000000,stat_cache_expire=86400,multipart_size=16,max_thread_count=128"
    )
    if trial.case.cache_limit >= trial.data.size:  # its cache has no limit
        options += f",use_cache={trial.cache}"
    with trial.mounted([PEERS / "s3fs", "-f", "-o", options, BUCKET], "s3fs") as root:
        list_beforehand(trial, root / "loose")
        yield Tree(root / "loose", STEADY_BOX)


def rclone_command(trial: Trial, verb: str, form: str, *options: str) -> Command:
    store = ["--s3-provider=Other", f"--s3-endpoint={trial.server.url}", "--s3-env-auth"]
    return [PEERS / "rclone", verb, "--config=", *store, *options, f":s3:{BUCKET}/{form}"]


def rclone_mount(
    trial: Trial, form: str, cached: bool, *tuning: str
) -> AbstractContextManager[Path]:
    options = [
        *("--read-only", "--dir-cache-time=1000h", "--attr-timeout=1h", "--poll-interval=0"),
        *("--use-server-modtime", "--no-checksum", "--vfs-fast-fingerprint", "--transfers=64"),
        *("--checkers=64", "--max-read-ahead=1M", f"--cache-dir={trial.cache}", *tuning),
    ]
    if cached:
        options += ["--vfs-cache-mode=full", f"--vfs-cache-max-size={trial.case.cache_limit}B"]
        options += ["--vfs-cache-max-age=1000h"]
    if cached and trial.case.cache_limit < trial.data.size:
        options += ["--vfs-cache-poll-interval=1s"]  # it evicts only when it polls
    return trial.mounted(rclone_command(trial, "mount", form, *options), "rclone")


@contextmanager
def rclone(trial: Trial, cached: bool = True, streams: bool = True) -> Iterator[Tree]:
    """On loose objects. Files large enough to gain by it are read in several streams."""
    chunk = min(4 << 20, trial.data.size // len(trial.data.files) // 4)
    tuning = []
    if streams and chunk >= 1 << 20:
        tuning = ["--vfs-read-chunk-streams=16", f"--vfs-read-chunk-size={chunk}B"]
        tuning += ["--vfs-read-ahead=128M"]
    with rclone_mount(trial, "loose", cached, *tuning) as root:
        list_beforehand(trial, root)
        yield Tree(root, STEADY_BOX)


def tuned_rclone_on_tars(trial: Trial, cached: bool = True) -> AbstractContextManager[Path]:
    tuning = ["--vfs-read-ahead=512M", "--vfs-read-chunk-streams=8", "--vfs-read-chunk-size=4M"]
    return rclone_mount(trial, trial.case.form, cached, *tuning, "--buffer-size=64M")


def ratarmount_command(trial: Trial) -> Command:
    fuse = "kernel_cache,entry_timeout=3600,attr_timeout=3600"
    indexes = f"--index-folders={trial.folder('indexes')}"
    return [PEERS / "ratarmount", "-f", "-d0", "-P0", "--no-file-versions", indexes, "-o", fuse]


def give_indexes(trial: Trial, tars: Path) -> list[Path]:
    """Puts each tar's index where ratarmount looks for it, and returns the tars."""
    indexes = trial.data.objects(f"{trial.case.form}-index")
    for index in indexes:
        name = f"{tars / index.name}.index.sqlite".replace("/", "_")
        shutil.copy(index, trial.folder("indexes") / name)
    return [tars / index.name for index in indexes]


@contextmanager
def ratarmount(trial: Trial) -> Iterator[Tree]:
    """On local tars."""
    tars = give_indexes(trial, trial.data.directory / trial.case.form)
    with trial.mounted([*ratarmount_command(trial), *tars], "ratarmount") as root:
        yield Tree(root)


@contextmanager
def lazy_ratarmount(trial: Trial, folder: Path, tars: list[Path]) -> Iterator[Tree]:
    """Opens each of many shards at its first use. A union mount would fetch them all, one after
    another, before the first read."""
    sources: Command = tars
    folders = {}
    if len(tars) > 1:
        files = trial.data.files
        sources = ["--lazy", "--recursive", "--recursion-depth=1", folder]
        folders = {file.name: shard_name(i, len(files), len(tars)) for i, file in enumerate(files)}
    with trial.mounted([*ratarmount_command(trial), *sources], "ratarmount") as root:
        yield Tree(root, folders=folders)


@contextmanager
def ratarmount_over_rclone(trial: Trial, cached: bool = True) -> Iterator[Tree]:
    with (
        tuned_rclone_on_tars(trial, cached) as folder,
        lazy_ratarmount(trial, folder, give_indexes(trial, folder)) as tree,
    ):
        yield tree if cached else replace(tree, box=STEADY_BOX)


def rclone_copy(trial: Trial, folder: Path) -> Command:
    options = ["--multi-thread-streams=16", "--multi-thread-cutoff=16M", "--transfers=64"]
    options += ["--multi-thread-chunk-size=16M", "--ignore-checksum", "--use-server-modtime"]
    return [*rclone_command(trial, "copy", trial.case.form, *options), folder]


@contextmanager
def download_first(trial: Trial) -> Iterator[Tree]:
    seconds = trial.run(rclone_copy(trial, trial.cache), role="rclone").seconds
    with lazy_ratarmount(trial, trial.cache, give_indexes(trial, trial.cache)) as tree:
        yield replace(tree, seconds=seconds)


MOUNTS: dict[str, Mount] = {
    "rowfs": rowfs,
    "local": local,
    "squashfuse": squashfuse,
    "s3fs": s3fs,
    "rclone": rclone,
    "rclone-one-stream": partial(rclone, streams=False),
    "rclone-uncached": partial(rclone, cached=False),
    "ratarmount": ratarmount,
    "ratarmount+rclone": ratarmount_over_rclone,
    "ratarmount+rclone-uncached": partial(ratarmount_over_rclone, cached=False),
    "download-first": download_first,
}
