"""Kills, failing disks and power losses. Afterwards a catalog verifies, is wholly as before or
wholly as after, holds all that was acknowledged, and takes the next command."""

import random
import shutil
import signal
import sqlite3
from contextlib import closing, contextmanager
from dataclasses import dataclass

import pytest
from support.archives import write_file, write_tar
from support.campaigns import campaign
from support.disks import Disk, Fault
from support.harness import files_below, is_mounted, wait_until
from support.servers import http_server, minio, minio_client, minio_env
from support.shards import KIB, random_files
from support.sql_catalog import literal

CATALOG = "data/c.rowfs"
FAULTS = ["kill", "EIO", "ENOSPC"]
NEVER = 10**6


@dataclass
class Step:
    """A command that may be repeated, and the files that the catalog then shows."""

    arguments: list
    files: dict


class Story:
    """Seeded commands for one catalog, each to follow the last. Their sources lie off the disk."""

    def __init__(self, rowfs, seed=0):
        self.rowfs = rowfs
        self.rng = random.Random(seed)
        self.sources = rowfs.directory / "sources"
        self.root = rowfs.directory / "disk"
        (self.root / "data").mkdir(parents=True)
        self.files = {}

    def name(self):
        return f"{self.rng.getrandbits(32):08x}"

    def value(self):
        """For the catalog itself, or for a pack."""
        return self.rng.randbytes(self.rng.choice([100, 3 * KIB, 9 * KIB]))

    def step(self, command, *arguments):
        return Step([command, CATALOG, *arguments], dict(self.files))

    def add(self):
        tars = []
        for _ in range(2):
            members = {self.name(): self.value() for _ in range(3)}
            tars.append(write_tar(self.sources / f"{self.name()}.tar", members))
            self.files |= {f"tars/{name}": data for name, data in members.items()}
        return self.step("add", "tars", *tars, "--copy")

    def stir_loose_files(self):
        loose = self.sources / "loose"
        for path in sorted(loose.glob("*"))[:1]:
            path.unlink()
            del self.files[f"loose/{path.name}"]
        for name in [self.name(), self.name()]:
            self.files[f"loose/{name}"] = write_file(loose / name, self.value()).read_bytes()
        return loose

    def add_loose(self):
        return self.step("add", "loose", self.stir_loose_files(), "--copy")

    def refresh(self):
        self.stir_loose_files()
        return self.step("refresh", "loose")

    def create(self):
        return self.step("sql", "CREATE TABLE t (b BLOB)")

    def sql(self):
        """Rewrites the table's three rows in one transaction."""
        values = [self.rng.randbytes(5 * KIB), self.value(), self.value()]
        self.files |= {f"t/{row}": value for row, value in enumerate(values)}
        fill = "INSERT INTO t SELECT x'' WHERE (SELECT count(*) FROM t) < 3;" * 3
        updates = [
            f"UPDATE t SET b = {literal(b)} WHERE _rowid = {i};" for i, b in enumerate(values)
        ]
        return self.step("sql", f"BEGIN; {fill} {' '.join(updates)} COMMIT")

    def compact(self):
        return self.step("compact")

    def gc(self):
        return self.step("gc", "--keep=0")

    def begin(self):
        """Makes a catalog with history, small packs and dead ones."""
        for make in [self.create, self.add_loose, self.sql, self.add, self.sql]:
            self.rowfs.run(*make().arguments, cwd=self.root)


def verified_files(rowfs, catalog):
    rowfs.run("verify", catalog, "--deep")
    out = rowfs.directory / "out"
    shutil.rmtree(out, ignore_errors=True)
    rowfs.run("export", catalog, "/", out)
    return files_below(out)


def contents(rowfs, root):
    """The files of the catalog in `root`; none if it was never made."""
    if not (root / CATALOG).exists():
        return {}
    try:
        return verified_files(rowfs, root / CATALOG)
    except AssertionError as failure:
        if "not a rowfs catalog" not in str(failure):
            raise
        return {}


def power_losses(rng):
    """One that takes all that was not synced, and one that takes some."""
    odds = {part: rng.choice([0, 0.5, 0.9, 1]) for part in ["name", "length", "block"]}
    return [lambda part: False, lambda part: rng.random() < odds[part]]


def check_wreck(rowfs, disk, allowed, rng, campaign):
    """Both as it is and after a power loss, the disk has one of the `allowed` sets of files."""
    for survives in [None, *power_losses(rng)]:
        copy = disk.copy(rowfs.directory / "copy", survives)
        is_allowed = contents(rowfs, copy) in allowed
        assert is_allowed, f"the files are wrong after {'a' if survives else 'no'} power loss"
        shutil.rmtree(copy)
    campaign.count("power losses", 2)


def strike(rowfs, disk, step, fault, campaign):
    """Whether the command says that it has succeeded."""
    status, messages = disk.run(step.arguments, fault)
    if fault.at < len(disk.calls):
        print(fault, disk.calls[fault.at], status, messages)
        campaign.count(f"{fault.name} in {step.arguments[0]}")
    assert status in (0, -signal.SIGKILL if fault.name == "kill" else 1), messages
    assert status != 1 or messages.startswith("rowfs: ")
    return status == 0


def points(calls, rng, campaign):
    """Each call's number; or in the quick slice, a few, of which most are not plain writes."""
    if campaign.full:
        return range(len(calls))
    notable = [at for at, (kind, _) in enumerate(calls) if kind != "write"]
    return sorted({*rng.sample(notable, 3), rng.randrange(len(calls))})


class Trials:
    """Runs one step again and again, each time on the disk as it was before."""

    def __init__(self, rowfs, command, setting="alone"):
        story = Story(rowfs)
        if setting != "new":
            story.begin()
        self.rowfs, self.root, self.before = rowfs, story.root, dict(story.files)
        self.setting = setting
        self.step = getattr(story, command)()
        self.start = rowfs.directory / "start"

    @contextmanager
    def disk(self):
        if not self.start.exists():
            shutil.copytree(self.root, self.start)
        shutil.rmtree(self.root)
        shutil.copytree(self.start, self.root)
        with closing(sqlite3.connect(self.root / CATALOG if self.setting == "read" else "")) as db:
            # As under a mount, the log then outlasts the writer.
            db.executescript("PRAGMA journal_mode = WAL; SELECT * FROM sqlite_schema")
            with Disk(self.rowfs, self.root) as disk:
                yield disk


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize(
    ("command", "setting"),
    [(command, "alone") for command in ["add", "sql", "refresh", "compact", "gc"]]
    + [("add", "new"), ("add", "read"), ("compact", "read")],
)
def test_a_fault_at_any_call_leaves_all_or_nothing(rowfs, campaign, command, setting, fault):
    trials, rng = Trials(rowfs, command, setting), random.Random(command + fault)
    step = trials.step
    with trials.disk() as disk:
        assert disk.run(step.arguments)[0] == 0
        check_wreck(rowfs, disk, [step.files], rng, campaign)

    for at in points(disk.calls, rng, campaign):
        with trials.disk() as disk:
            done = strike(rowfs, disk, step, Fault(fault, at), campaign)
            check_wreck(rowfs, disk, [step.files] + [trials.before] * (not done), rng, campaign)
            status, messages = disk.run(step.arguments)
            assert status == 0, messages
            assert contents(rowfs, trials.root) == step.files


def mirror(s3, source, target):
    def keys(bucket):
        return [found["Key"] for found in s3.list_objects_v2(Bucket=bucket).get("Contents", [])]

    for key in keys(target):
        s3.delete_object(Bucket=target, Key=key)
    for key in keys(source):
        s3.copy_object(Bucket=target, Key=key, CopySource={"Bucket": source, "Key": key})


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_at_any_call_leaves_the_old_publication_or_the_new(rowfs, minio, campaign, fault):
    trials, rng = Trials(rowfs, "sql"), random.Random(fault)
    uri, s3 = f"{minio.url}/p.rowfs", minio.client
    step = Step(["publish", CATALOG, uri], trials.step.files)
    for arguments in [step.arguments, trials.step.arguments, ["compact", CATALOG]]:
        rowfs.run(*arguments, cwd=trials.root)
    saved = f"{minio.name}-saved"
    s3.create_bucket(Bucket=saved)
    mirror(s3, minio.name, saved)

    def trial(at):
        mirror(s3, saved, minio.name)
        with trials.disk() as disk:
            done = strike(rowfs, disk, step, Fault(fault, at), campaign)
            check_wreck(rowfs, disk, [step.files], rng, campaign)
        rowfs.run("gc", CATALOG, "--keep=0", cwd=trials.root)
        is_allowed = verified_files(rowfs, uri) in [step.files] + [trials.before] * (not done)
        assert is_allowed
        rowfs.run(*step.arguments, "--cache-dir=cache", cwd=trials.root)
        assert verified_files(rowfs, uri) == step.files
        return disk.calls

    for at in points(trial(NEVER), rng, campaign):
        trial(at)


@pytest.mark.parametrize(("command", "setting"), [("add", "new"), ("add", "read"), ("sql", "read")])
def test_a_commit_in_doubt_keeps_its_packs(rowfs, command, setting):
    trials = Trials(rowfs, command, setting)
    fault = Fault("EIO", NEVER)
    # The sync that ends the commit: of its journal's deletion, or of the log after its header.
    synced, nth = ("data", 3) if setting == "new" else (f"{CATALOG}-wal", 2)

    def aim(kind, path):
        if disk.calls.count(("sync", trials.root / synced)) == nth:
            fault.at = min(fault.at, len(disk.calls) - 1)

    with trials.disk() as disk:
        disk.hook = aim
        status, messages = disk.run(trials.step.arguments, fault)
        assert (status, "may or may not" in messages) == (1, True)
        assert contents(rowfs, disk.copy(rowfs.directory / "copy")) == trials.step.files


def test_no_write_overlaps_a_checkpoint(rowfs):
    """SQLite before 3.51.3 can lose it. A commit this large starts a checkpoint with no lock."""
    trials, attempts = Trials(rowfs, "sql"), []
    rowfs.env["ROWFS_LOCK_TIMEOUT"] = "0"

    def write_meanwhile(kind, path):
        is_logged = ("sync", trials.root / f"{CATALOG}-wal") in disk.calls
        if is_logged and (kind, path.name) == ("write", "c.rowfs") and not attempts:
            attempts.append(rowfs.run("sql", path, "DELETE FROM t", status=None).stderr)

    with trials.disk() as disk:
        disk.hook = write_meanwhile
        large = "CREATE TABLE u (a TEXT); INSERT INTO u VALUES (hex(zeroblob(9000000)))"
        assert disk.run(["sql", CATALOG, f"BEGIN; {large}; COMMIT"])[0] == 0
    assert "still locked" in attempts[0]


def test_a_long_run_of_kills_loses_nothing(rowfs, campaign):
    """Each command starts on what the last one left, synced or not."""
    story, rng = Story(rowfs), random.Random(1)
    story.begin()
    makers = [story.add, story.refresh, story.sql, story.compact, story.gc]
    allowed, kills = [dict(story.files)], 0
    with Disk(rowfs, story.root) as disk:
        while kills < campaign.size(8, 600):
            step = rng.choice(makers)()
            allowed.append(step.files)
            while not strike(rowfs, disk, step, Fault("kill", rng.randrange(120)), campaign):
                kills += 1
                check_wreck(rowfs, disk, allowed, rng, campaign)
            allowed = [step.files]
            check_wreck(rowfs, disk, allowed, rng, campaign)


@pytest.mark.parametrize("unsynced", ["*.staged", "*.packs", "c.rowfs*"])
def test_the_checks_notice_a_missing_sync(rowfs, campaign, unsynced):
    trials = Trials(rowfs, "sql")
    with trials.disk() as disk:
        disk.ignores_sync = lambda path: path.match(unsynced)
        assert disk.run(trials.step.arguments)[0] == 0
        assert contents(rowfs, disk.copy(rowfs.directory / "as-it-is")) == trials.step.files
        with pytest.raises(AssertionError):
            check_wreck(rowfs, disk, [trials.step.files], random.Random(0), campaign)


def read_through_faults(disk, source, point, files, fault):
    """Indexes, mounts, reads and unmounts. Only a kill may fail a read."""
    with disk.start(["mount", "-f", "--cache-size=2M", source, point], fault) as mount:
        wait_until(lambda: is_mounted(point) or mount.poll() is not None)
        try:
            assert not is_mounted(point) or all(
                (point / name).read_bytes() == data for name, data in files.items()
            )
        except OSError:
            assert fault.name == "kill"
            assert fault.at < len(disk.calls)
        mount.terminate()
        messages = mount.communicate(timeout=100)[1]
    assert mount.returncode in (0, -signal.SIGKILL if fault.name == "kill" else 1), messages


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_at_any_call_of_a_mount_leaves_reads_right(rowfs, http_server, campaign, fault):
    files, rng = random_files(24, 100 * KIB), random.Random(fault)
    source = f"{http_server.url}/{write_tar(http_server.root / 'a.tar', files).name}"
    root, point = rowfs.directory / "disk", rowfs.directory / "mnt"
    rowfs.mounts.append(point)

    def trial(at):
        root.mkdir()
        with Disk(rowfs, root) as disk:
            read_through_faults(disk, source, point, files, Fault(fault, at))
            print(at, disk.calls[at : at + 1])
            lost = disk.copy(rowfs.directory / "lost", rng.choice(power_losses(rng)))
        for wreck in [root, lost]:
            rowfs.mount(source, "--cache-dir", wreck / "cache", at=point)
            assert files_below(point) == files
            rowfs.unmount(point)
            shutil.rmtree(wreck)
        campaign.count(f"{fault} in mount", at < len(disk.calls))
        campaign.count("power losses")
        return disk.calls

    for at in points(trial(NEVER), rng, campaign):
        trial(at)
