"""Runs bench-read: on a mount's files, or on the same bytes with no filesystem."""

import bisect
import itertools
from collections.abc import Iterable, Sequence

from .data import File
from .link import BUCKET
from .mounts import LONG_BOX, Tree
from .places import BUILD
from .trial import Outcome, Trial

BULK_CONNECTIONS = 64


def run_jobs(trial: Trial, jobs: Sequence[File], box: float, *options: str) -> list[Outcome]:
    """The work done by each tenth of a second, and by the end."""
    listing = trial.directory / "jobs"
    listing.write_text("".join(f"{size} {detail} {name}\n" for size, detail, name in jobs))
    output = trial.run([BUILD / "bench-read", f"--seconds={box}", *options, listing]).output
    starts = list(itertools.accumulate((job.size for job in jobs), initial=0))

    def jobs_in(size: int) -> float:
        last = min(bisect.bisect(starts, size), len(jobs)) - 1
        return last + (size - starts[last]) / jobs[last].size

    reports = ((float(line.split()[0]), int(line.split()[1])) for line in output.splitlines())
    return [Outcome(jobs_in(size), seconds, size, size == starts[-1]) for seconds, size in reports]


def with_credit_for_speeding_up(progress: Sequence[Outcome], total: int) -> Outcome:
    """Where work was cut short, assumes that the rest goes at the pace of its last quarter, if
    that is the better figure."""
    last, earlier = progress[-1], progress[len(progress) * 3 // 4 - 1]
    if last.complete or last.size == earlier.size:
        return last
    pace = (last.size - earlier.size) / (last.seconds - earlier.seconds)
    whole = last.seconds + (total - last.size) / pace
    return last._replace(seconds=min(last.seconds, whole * last.size / total))


def read_files(
    trial: Trial, tree: Tree, files: Sequence[File], *options: str, readers: int = 0
) -> Outcome:
    """Reads the files in their order within the tree's time box, and checks their bytes."""
    jobs = [file._replace(name=tree.path(file)) for file in files]
    threads = f"--threads={readers or trial.case.readers}"
    progress = run_jobs(trial, jobs, tree.box, threads, *options)
    if tree.is_rowfs:
        return progress[-1]
    return with_credit_for_speeding_up(progress, sum(file.size for file in files))


def fetch(
    trial: Trial, ranges: Iterable[tuple[str, int, int]], connections: int, box: float, *more: str
) -> Outcome:
    """Fetches each (key, offset, size)."""
    jobs = [File(size, start, f"{trial.server.url}/{BUCKET}/{key}") for key, start, size in ranges]
    return run_jobs(trial, jobs, box, "--fetch", f"--threads={connections}", *more)[-1]


def fetch_in_bulk(trial: Trial, *options: str) -> Outcome:
    """Fetches all the data in large ranges, on enough connections to fill the link."""
    form = trial.case.form
    step = min(4 << 20, trial.data.size // BULK_CONNECTIONS)
    ranges = [
        (str(path.relative_to(trial.data.directory)), offset, min(step, size - offset))
        for path in trial.data.objects(form)
        for size in [path.stat().st_size]
        for offset in range(0, size, step)
    ]
    seconds = fetch(trial, ranges, BULK_CONNECTIONS, 10 * LONG_BOX, *options).seconds
    return Outcome(len(trial.data.files), seconds, trial.data.size)
