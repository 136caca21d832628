"""What the rows time on a published catalog, and on sharing blobs by URL."""

import hashlib
import subprocess
import sys
import tarfile
import time
from pathlib import Path
from urllib.parse import urlsplit

import xxhash

from .data import BY_ROWFS, Data, File, shuffled
from .link import BUCKET, UPLOADS
from .mounts import LONG_BOX, TABLE, catalog_of, rowfs_cache
from .places import CLIENTS, ROWFS
from .reader import BULK_CONNECTIONS, fetch
from .trial import Command, Outcome, Trial, TrialError

ROWS = 1_000_000
PUBLISHED = f"published{BY_ROWFS}"


def places(data: Data) -> dict[str, str]:
    """Where each file lies in the one tar, as its offset and length, by its name."""
    with tarfile.open(data.objects("tar")[0]) as tar:
        return {member.name: f"{member.offset_data} {member.size}" for member in tar}


def make_published(data: Data, out: Path) -> None:
    """A catalog whose rows go round the files of the tar. The server reads no uploads back, so it
    lies there as a copy would, which is mounted in the same way."""
    (out / "rows.tar").hardlink_to(data.objects("tar")[0])
    ranges = [place.replace(" ", ",") for place in places(data).values()]
    with (out / "rows.csv").open("w") as manifest:
        manifest.write("uri,offset,length,label\n")
        rows = range(data.scaled(ROWS))
        manifest.writelines(f"rows.tar,{ranges[row % len(ranges)]},{row % 1000}\n" for row in rows)
    add: Command = [ROWFS, "add", "c.rowfs", TABLE, "rows.csv", "--ext=.jpg", "--cache-dir=cache"]
    subprocess.run(add, cwd=out, check=True, capture_output=True)


def catalog_size(trial: Trial) -> int:
    return (trial.data.directory / PUBLISHED / "c.rowfs").stat().st_size


def mount_published(trial: Trial) -> Outcome:
    """From an empty cache, until the last row's file has been read."""
    files, last = trial.data.files, trial.data.scaled(ROWS) - 1
    uri = f"s3://{BUCKET}/{PUBLISHED}/c.rowfs"
    start = time.perf_counter()
    with trial.mounted([ROWFS, "mount", "-f", *rowfs_cache(trial), uri], "rowfs") as root:
        content = (root / TABLE / f"{last}.jpg").read_bytes()
        seconds = time.perf_counter() - start
    if xxhash.xxh3_64_intdigest(content) != files[last % len(files)].digest:
        raise TrialError("wrong bytes")
    return Outcome(1, seconds, catalog_size(trial))


def download_published(trial: Trial) -> Outcome:
    size = catalog_size(trial)
    step = size // BULK_CONNECTIONS + 1
    ranges = [(f"{PUBLISHED}/c.rowfs", at, min(step, size - at)) for at in range(0, size, step)]
    save = f"--save={trial.folder('download')}"
    return Outcome(1, fetch(trial, ranges, BULK_CONNECTIONS, LONG_BOX, save).seconds, size)


def chosen(trial: Trial, one_in: int) -> list[File]:
    return shuffled(trial.data.files, 1)[: max(1, len(trial.data.files) // one_in)]


def time_sharing(trial: Trial, files: list[File], command: Command, role: str) -> Outcome:
    """Checks what was uploaded to the place of each URL."""
    done = trial.run(command, role=role)
    for file, url in zip(files, done.output.split(), strict=True):
        upload = trial.directory / UPLOADS / hashlib.sha1(urlsplit(url).path.encode()).hexdigest()
        if xxhash.xxh3_64_intdigest(upload.read_bytes()) != file.digest:
            raise TrialError("wrong bytes")
    return Outcome(len(files), done.seconds, sum(file.size for file in files))


def share_with_rowfs(trial: Trial, one_in: int = 10) -> Outcome:
    files = chosen(trial, one_in)
    catalog = trial.directory / "c.rowfs"
    catalog.write_bytes(catalog_of(trial.case).read_bytes())
    paths = [f"{TABLE}/{file.name}" for file in files]
    command: Command = [ROWFS, "share", catalog, f"--to=s3://{BUCKET}", *rowfs_cache(trial), *paths]
    return time_sharing(trial, files, command, "rowfs")


def share_with_boto3(trial: Trial, one_in: int = 10) -> Outcome:
    files = chosen(trial, one_in)
    (tar,), known = trial.data.objects("tar"), places(trial.data)
    ranges = trial.directory / "ranges"
    ranges.write_text("".join(f"tar/{tar.name} {known[file.name]}\n" for file in files))
    return time_sharing(
        trial, files, [sys.executable, CLIENTS / "share.py", BUCKET, ranges], "boto3"
    )
