"""The rows for mounts, and the commands that talk to one."""

import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace

from .. import mounts, unmounted, work
from ..generate import SQUASHFS_OPTIONS, squashfs
from ..mounts import STEADY_BOX, Mount, Tree
from ..places import ROWFS
from ..row import BULK, Row, Task, on
from ..timing import median_of
from ..trial import Command, Outcome, Trial, TrialError, Work
from .common import ADD_TAR, SAME_FILE, row
from .job import Job


def repeated(task: Task, mount: Mount) -> Work:
    """Each run has a new mount."""

    def measure(trial: Trial) -> Outcome:
        outcomes: list[Outcome] = []

        def once() -> float:
            outcomes.append(task(mount, trial))
            return outcomes[-1].seconds / outcomes[-1].amount

        pace = median_of(once)
        return outcomes[0]._replace(seconds=pace * outcomes[0].amount)

    return measure


def rowfs_on(form: str, *options: str) -> Mount:
    @contextmanager
    def mount(trial: Trial) -> Iterator[Tree]:
        if not (trial.directory / "db").exists():
            trial.run([ROWFS, "add", "db", "t", *trial.data.objects(form), *options])
        command: Command = [ROWFS, "mount", "-f", "--only=t", *mounts.rowfs_cache(trial), "db"]
        shutil.rmtree(trial.cache, ignore_errors=True)
        with trial.mounted(command, "rowfs") as root:
            yield Tree(root, is_rowfs=True)

    return mount


@contextmanager
def ratarmount(trial: Trial) -> Iterator[Tree]:
    command = [*mounts.ratarmount_command(trial), *trial.data.objects(trial.case.form)]
    with trial.mounted(command, "ratarmount") as root:
        yield Tree(root, STEADY_BOX / 3)


def squashfuse(trial: Trial) -> AbstractContextManager[Tree]:
    """Its image is not kept, for the disk's sake."""
    if not (trial.directory / "files.squashfs").exists():
        squashfs(trial.data, trial.directory)
    return mounts.squashfuse(trial, trial.directory / "files.squashfs")


def reading(title: str, form: str, *options: str) -> Row:
    """No other mount shows Parquet or SQLite, so there the peer is that of the tar."""
    peers: dict[str, Mount] = {"ratarmount": ratarmount} if form in ("tar", "zip") else {}
    peers |= {} if form == "zip" else {"squashfuse": squashfuse}
    shown = {"rowfs": rowfs_on(form, *options)} | peers
    contenders = {name: repeated(work.in_order, mount) for name, mount in shown.items()}
    made = row(f"reading {title} through a mount", contenders, form)
    return made if "ratarmount" in peers else replace(made, peers_from="read-tar")


def warm(trial: Trial) -> Outcome:
    with mounts.rowfs(trial) as tree:
        seconds = trial.run([ROWFS, "warm", tree.root]).seconds
    if trial.server.counts()[1] < trial.data.size:
        raise TrialError("not everything was fetched")
    return Outcome(len(trial.data.files), seconds, trial.data.size)


def mounting(mount: str, unmount: str, before: str) -> Job:
    return Job(f"{mount} mnt && cat mnt/$one && {unmount} mnt", SAME_FILE, f"mkdir mnt; {before}")


MOUNTED = f"mkdir mnt; {ADD_TAR}; rowfs mount db mnt"
UNMOUNT = "rowfs unmount mnt"
MOUNTING = {
    "mount": row(
        "`mount`, one file, and `unmount`",
        {
            "rowfs": mounting("rowfs mount --only=t db", "rowfs unmount", ADD_TAR),
            "squashfuse": mounting(
                "squashfuse_ll db",
                "fusermount3 -u",
                f"mksquashfs data/loose/ db {' '.join(SQUASHFS_OPTIONS)}",
            ),
        },
    ),
    "list": row(
        "`find` with sizes on a new mount",
        {
            "rowfs": repeated(work.find, rowfs_on("tar")),
            "squashfuse": repeated(work.find, squashfuse),
        },
    ),
    "read-tar": reading("a tar", "tar"),
    "read-zip": reading("a deflated zip", "zip"),
    "read-parquet": reading("Parquet", "parquet", "--path={label}/{name}"),
    "read-sqlite": reading("SQLite blobs", "sqlite", "--path={label}/{name}"),
    "warm": row(
        "`rowfs warm` over the link",
        {"rowfs": warm, "download": unmounted.download} | BULK,
        light=False,
    ),
    "plan-read": replace(
        row(
            "`plan` and a shuffled read over the link, cache a tenth; limit 256 connections",
            on(work.planned) | {"ceiling": unmounted.fetch_each(connections=256)},
            light=False,
        ),
        readers=8,
        cache_share=0.1,
    ),
    "stats": row(
        "`stats`; limit `stat -f`, which also asks the daemon",
        {
            "rowfs": Job("rowfs stats mnt", f"grep -q requests output; {UNMOUNT}", MOUNTED),
            "ceiling": Job("stat -f mnt", f"grep -q fuse output; {UNMOUNT}", MOUNTED),
        },
    ),
}
