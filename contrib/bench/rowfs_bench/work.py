"""What the rows time on a mount. Each checks the bytes that it was given."""

import glob
import tarfile
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

import xxhash

from .data import File, shuffled
from .library import load_epoch
from .mounts import STEADY_BOX, Mount, Tree
from .places import ROWFS
from .reader import read_files
from .trial import PATIENCE, Outcome, Trial, TrialError

SAMPLE_ROWS = 1000
LATER_EPOCHS = 10


def read_cold(mount: Mount, trial: Trial, files: list[File]) -> Outcome:
    with mount(trial) as tree:
        outcome = read_files(trial, tree, files)
    before = tree.seconds * outcome.size / trial.data.size
    return outcome._replace(seconds=outcome.seconds + before)


def read_everything(trial: Trial, tree: Tree, files: list[File], readers: int) -> None:
    if not read_files(trial, replace(tree, box=PATIENCE - 10), files, readers=readers).complete:
        raise TrialError("too slow to read the data once")


def in_order(mount: Mount, trial: Trial) -> Outcome:
    return read_cold(mount, trial, trial.data.files)


def at_random(mount: Mount, trial: Trial) -> Outcome:
    return read_cold(mount, trial, shuffled(trial.data.files, 1))


def random_rows(trial: Trial) -> list[File]:
    return shuffled(trial.data.files, 1)[: trial.data.scaled(SAMPLE_ROWS)]


def sample(mount: Mount, trial: Trial) -> Outcome:
    return read_cold(mount, trial, random_rows(trial))


def planned(mount: Mount, trial: Trial) -> Outcome:
    files = shuffled(trial.data.files, 1)
    with mount(trial) as tree:
        seconds = 0.0
        if tree.is_rowfs:
            (trial.directory / "plan").write_text("".join(f"{file.name}\n" for file in files))
            seconds = trial.run(["sh", "-c", '"$0" plan "$1" <plan', ROWFS, tree.root]).seconds
        outcome = read_files(trial, tree, files)
    return outcome._replace(seconds=outcome.seconds + seconds)


def unplanned(mount: Mount, trial: Trial) -> Outcome:
    with mount(trial) as tree:
        return read_files(trial, replace(tree, box=STEADY_BOX), shuffled(trial.data.files, 1))


def after_remount(mount: Mount, trial: Trial) -> Outcome:
    with mount(trial) as tree:
        read_everything(trial, tree, trial.data.files, readers=2)
    trial.restart_counts()
    return at_random(mount, trial)


def later_epochs(mount: Mount, trial: Trial) -> Outcome:
    """Hashing would take as long as reading, and hide the differences. So the timed epochs check
    sizes, and those before and after them check every byte."""
    epochs = [f for seed in range(LATER_EPOCHS) for f in shuffled(trial.data.files, seed)]
    with mount(trial) as tree:
        read_everything(trial, tree, trial.data.files, readers=2)
        trial.restart_counts()
        outcome = read_files(trial, replace(tree, box=STEADY_BOX), epochs, "--sizes-only")
        read_everything(trial, tree, trial.data.files, readers=2)
    return outcome


def third_epoch(mount: Mount, trial: Trial) -> Outcome:
    for seed in (2, 3):
        with mount(trial) as tree:
            read_everything(trial, tree, shuffled(trial.data.files, seed), trial.case.readers)
    trial.restart_counts()
    with mount(trial) as tree:
        return read_files(trial, replace(tree, box=PATIENCE - 10), shuffled(trial.data.files, 1))


def check_copies(trial: Trial, copies: Iterable[tuple[str, bytes]], complete: bool) -> list[File]:
    """Returns the files that were copied whole. Work that was cut short may leave one in part."""
    expected = {file.name: file for file in trial.data.files}
    found = [File(len(body), xxhash.xxh3_64_intdigest(body), name) for name, body in copies]
    right = [file for file in found if file == expected.get(file.name)]
    if len(right) < (len(expected) if complete else len(found) - 1):
        raise TrialError(f"only {len(right)} of {len(found)} copies are right")
    return right


def copy_outcome(files: list[File], seconds: float, complete: bool) -> Outcome:
    return Outcome(len(files), seconds, sum(file.size for file in files), complete)


def copy(mount: Mount, trial: Trial) -> Outcome:
    out = trial.directory / "copy"
    with mount(trial) as tree:
        _, seconds, complete = trial.run(["cp", "-r", tree.root, out], tree.box)
    copies = ((str(path.relative_to(out)), path.read_bytes()) for path in out.glob("*/*"))
    return copy_outcome(check_copies(trial, copies, complete), seconds, complete)


def members(path: str) -> Iterable[tuple[str, bytes]]:
    with suppress(tarfile.ReadError), tarfile.open(path) as tar:  # it may have been cut short
        for member in tar:
            if file := tar.extractfile(member):
                yield member.name.removeprefix("./"), file.read()


def archive(mount: Mount, trial: Trial) -> Outcome:
    out = f"{trial.directory}/copy.tar"
    with mount(trial) as tree:
        _, seconds, complete = trial.run(["tar", "-cf", out, "-C", tree.root, "."], tree.box)
    return copy_outcome(check_copies(trial, members(out), complete), seconds, complete)


def sorted_glob(mount: Mount, trial: Trial) -> Outcome:
    files = sorted(trial.data.files, key=lambda file: file.name)
    with mount(trial) as tree:
        start = time.perf_counter()
        names = sorted(glob.glob("*/*.jpg", root_dir=tree.root))
        listing = time.perf_counter() - start
        if names != [file.name for file in files]:
            raise TrialError("glob gave the wrong names")
        outcome = read_files(trial, tree, files)
    return outcome._replace(seconds=outcome.seconds + listing * outcome.amount / len(files))


def find(mount: Mount, trial: Trial) -> Outcome:
    with mount(trial) as tree:
        output, seconds, _ = trial.run(["find", tree.root, "-type", "f", "-printf", "%s %P\n"])
    if sorted(output.splitlines()) != sorted(f"{f.size} {f.name}" for f in trial.data.files):
        raise TrialError("find gave the wrong names or sizes")
    return Outcome(len(trial.data.files), seconds, trial.data.size)


def cut_clip(mount: Mount, trial: Trial) -> Outcome:
    """Copies two seconds of packets. Decoding them would hide the time that the reads take."""
    (video,) = trial.data.files
    seek = ["ffmpeg", "-nostdin", "-loglevel", "error", "-ss", str(trial.data.scaled(600)), "-i"]
    cut = ["-t", "2", "-c", "copy", "-f", "framecrc", "-"]
    expected = trial.run([*seek, trial.data.directory / "loose" / video.name, *cut]).output
    with mount(trial) as tree:
        output, seconds, _ = trial.run([*seek, tree.path(video), *cut])
    if output != expected or "0x" not in output:
        raise TrialError("the clip is not that of the local file")
    return Outcome(1, seconds, video.size)


def train(mount: Mount, trial: Trial) -> Outcome:
    with mount(trial) as tree:
        outcome = load_epoch(trial, "folder", tree.root)
        read_everything(trial, tree, trial.data.files, readers=2)
    return outcome
