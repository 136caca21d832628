"""What the rows time on very large tables, very many shards and a very full cache."""

import io
import random
import shutil
import tarfile
import time
from pathlib import Path

import xxhash

from .data import BY_ROWFS, Data, File
from .link import BUCKET, Link, serve
from .mounts import Tree
from .places import ROWFS
from .reader import read_files
from .trial import Command, Outcome, Trial, TrialError, Work
from .writing import kept_catalog, sql

VALUE = 16  # bytes
PACK_VALUES = 1 << 20
BYTES_A_ROW = 110  # that a manifest's catalog may take
LOOKUPS = 10_000
SHARDS = 20_000
FILES_A_SHARD = 10
EXTENTS = 1_000_000
EXTENT_GAP = 1 << 16  # too wide to be merged
PATIENCE = 900


def value_of(row: int) -> bytes:
    return b"%0*d" % (VALUE, row % PACK_VALUES)


def manifest(trial: Trial, rows: int) -> Path:
    def make(_: Data, out: Path) -> None:
        (out / "pack.txt").write_bytes(b"".join(map(value_of, range(PACK_VALUES))))
        with (out / "rows.csv").open("w") as text:
            text.write("uri,offset,length,label\n")
            for row in range(rows):
                text.write(f"pack.txt,{row % PACK_VALUES * VALUE},{VALUE},{row % 1000}\n")

    trial.data.make({f"manifest-{rows}": make})
    return trial.data.directory / f"manifest-{rows}/rows.csv"


def check_rows(trial: Trial, catalog: Path, rows: int) -> None:
    if (found := sql(trial, catalog, "SELECT count(*) FROM t")[0]) != [str(rows)]:
        raise TrialError(f"the catalog has {found} rows")


def import_rows(size: int) -> Work:
    def work(trial: Trial) -> Outcome:
        rows, catalog = trial.data.scaled(size), trial.directory / "c.rowfs"
        command: Command = [ROWFS, "add", catalog, "t", manifest(trial, rows), "--ext=.txt"]
        seconds = trial.run(command, box=PATIENCE, role="rowfs").seconds
        check_rows(trial, catalog, rows)
        return Outcome(rows, seconds, rows * BYTES_A_ROW, index_size=catalog.stat().st_size)

    return work


def mount_command(trial: Trial, rows: int) -> Command:
    source = manifest(trial, rows)
    catalog = kept_catalog(trial, f"files-{rows}", lambda _: source, "--ext=.txt")
    return [ROWFS, "mount", "-f", "--only=t", catalog]


def first_byte(size: int) -> Work:
    def work(trial: Trial) -> Outcome:
        rows = trial.data.scaled(size)
        command = mount_command(trial, rows)
        start = time.perf_counter()
        with trial.mounted(command, "rowfs") as root:
            found = (root / f"{rows // 2}.txt").read_bytes()
            seconds = time.perf_counter() - start
        if found != value_of(rows // 2):
            raise TrialError("wrong bytes")
        return Outcome(1, seconds, VALUE)

    return work


def look_up(size: int) -> Work:
    def work(trial: Trial) -> Outcome:
        rows = trial.data.scaled(size)
        chosen = random.Random(1).sample(range(rows), trial.data.scaled(LOOKUPS))
        files = [File(VALUE, xxhash.xxh3_64_intdigest(value_of(r)), f"{r}.txt") for r in chosen]
        with trial.mounted(mount_command(trial, rows), "rowfs") as root:
            return read_files(trial, Tree(root, is_rowfs=True), files)

    return work


def list_all(size: int) -> Work:
    def work(trial: Trial) -> Outcome:
        rows = trial.data.scaled(size)
        with trial.mounted(mount_command(trial, rows), "rowfs") as root:
            output, seconds, _ = trial.run(["sh", "-c", 'ls -U "$0" | wc -l', root], PATIENCE)
        if output.split() != [str(rows)]:
            raise TrialError(f"ls gave {output} names")
        return Outcome(rows, seconds, 0)

    return work


def make_shards(data: Data, out: Path) -> None:
    for shard in range(data.scaled(SHARDS)):
        with tarfile.open(out / f"{shard:05}.tar", "w", format=tarfile.USTAR_FORMAT) as tar:
            for row in range(shard * FILES_A_SHARD, (shard + 1) * FILES_A_SHARD):
                member = tarfile.TarInfo(f"{row}.txt")
                member.size = VALUE
                tar.addfile(member, io.BytesIO(value_of(row)))


def index_shards(trial: Trial) -> Outcome:
    """The server lists its directory as it starts, so this one needs a server of its own."""
    data = Data(trial.data.directory.with_name("many-shards"), trial.data.scale)
    data.make({"shards": make_shards})
    shards = data.scaled(SHARDS)
    with serve(trial.case.link, data.directory, trial.directory) as server:
        add: Command = [ROWFS, "add", "c.rowfs", "t", f"s3://{BUCKET}/shards/", "--from=tar"]
        command = ["env", f"AWS_ENDPOINT_URL={server.url}", *add]
        seconds = trial.run(command, box=PATIENCE, role="rowfs").seconds
    check_rows(trial, trial.directory / "c.rowfs", shards * FILES_A_SHARD)
    return Outcome(shards, seconds, 0)


def open_full_cache(trial: Trial) -> Outcome:
    """Times `rowfs cat` of one cached value, with no server to fall back on."""
    data = Data(trial.data.directory.with_name("many-extents"), trial.data.scale)
    extents = data.scaled(EXTENTS)

    def make(_: Data, out: Path) -> None:
        with (out / "holes").open("wb") as file:
            file.truncate(extents * EXTENT_GAP)
        lines = (f"s3://{BUCKET}/holes,{row * EXTENT_GAP},{VALUE}\n" for row in range(extents))
        (out / "rows.csv").write_text("uri,offset,length\n" + "".join(lines))
        with serve(Link(delay_ms=0, rate=0), out, trial.directory) as server:
            rowfs: Command = ["env", f"AWS_ENDPOINT_URL={server.url}", ROWFS]
            cache = f"--cache-dir={out}/cache"
            trial.run([*rowfs, "add", out / "c.rowfs", "t", out / "rows.csv", "--ext=.bin", cache])
            with trial.mounted([*rowfs, "mount", "-f", cache, out / "c.rowfs"], "filler") as root:
                trial.run([ROWFS, "warm", root], box=PATIENCE)
            if server.counts()[0] < extents:
                raise TrialError("the values were merged")
        (out / "holes").unlink()

    kept = data.directory / f"cached{BY_ROWFS}"
    data.make({kept.name: make})
    shutil.copytree(kept / "cache", trial.cache)
    trial.memory.clear()
    cat: Command = [ROWFS, "cat", kept / "c.rowfs", f"t/{extents // 2}"]
    output, seconds, _ = trial.run([*cat, f"--cache-dir={trial.cache}"], role="rowfs")
    if output != "\0" * VALUE:
        raise TrialError("wrong bytes")
    return Outcome(1, seconds, VALUE)
