"""compact, gc and verify."""

import shutil
import sqlite3
from contextlib import suppress
from pathlib import Path

from support.archives import write_tar
from support.harness import daemon_of, files_below, wait_until
from support.servers import http_server
from support.sql_catalog import db, large, literal


def test_compaction_merges_packs_and_keeps_inodes_and_times(db, rowfs):
    values = [large(seed) for seed in range(5)]
    db.fill(*values)
    point = rowfs.mount(db.path)
    before = [(s.st_ino, s.st_mtime_ns) for s in ((point / f"t/{i}").stat() for i in range(5))]
    assert "from 5 packs" in db.run("compact").stderr
    assert "nothing to compact" in db.run("compact").stderr
    wait_until(lambda: db.run("gc", "--keep=0") and len(db.packs()) == 1)

    for shown in [point, rowfs.mount(db.path)]:
        assert files_below(shown / "t") == {str(i): value for i, value in enumerate(values)}
        assert before == [
            (s.st_ino, s.st_mtime_ns) for s in ((shown / f"t/{i}").stat() for i in range(5))
        ]


def test_compaction_drops_dead_values_but_not_from_history(db):
    db(
        "CREATE TABLE t (b BLOB); INSERT INTO t VALUES "
        + ", ".join(f"({literal(large(i))})" for i in range(4))
    )
    db("DELETE FROM t WHERE _rowid > 0")
    db.run("compact")
    db.run("gc")
    assert db.contents("t", "b", "--at=2") == {i: large(i) for i in range(4)}
    db.run("gc", "--keep=0")
    assert [pack.stat().st_size < 5100 for pack in db.packs()] == [True]
    assert db.contents("t") == {0: large(0)}
    assert "no longer retained" in db.run("cat", "t/1", "--at=2", status=1).stderr
    assert [commit["retained"] for commit in db.log()] == [0, 0, 0, 1]


def test_gc_spares_a_mount_of_an_earlier_commit(db, rowfs):
    db.fill(large(1))
    point = rowfs.mount(db.path, "--at=2")
    db("DROP TABLE t")
    db.run("gc", "--keep=0")
    assert files_below(point) == {"t/0": large(1)}
    rowfs.unmount(point)
    db.run("gc", "--keep=0")
    assert db.packs() == []


def test_a_mount_does_not_keep_the_space_of_deleted_packs(db, rowfs):
    db.fill(large(1), large(2))
    point = rowfs.mount(db.path)
    assert files_below(point) == {"t/0": large(1), "t/1": large(2)}
    db.run("compact")
    wait_until(lambda: db.run("gc", "--keep=0") and len(db.packs()) == 1)

    def has_no_pack_open():
        with suppress(FileNotFoundError):
            descriptors = Path(f"/proc/{daemon_of(point)}/fd").iterdir()
            return not any(".pack" in fd.readlink().name for fd in descriptors)

    wait_until(has_no_pack_open)


def test_gc_deletes_orphans_and_nothing_that_rowfs_did_not_write(db, tmp_path):
    db.fill(large(1))
    earlier = shutil.copy(db.path, tmp_path / "earlier")
    [kept] = db.packs()
    db(f"INSERT INTO t VALUES ({literal(large(2))})")
    shutil.copy(earlier, db.path)  # as if that writer had died just before its commit
    foreign = [kept.with_name("0" * 32 + ".pack"), kept.with_name("notes.txt"), tmp_path / "theirs"]
    for path in foreign:
        shutil.copy(kept, path)
    db("INSERT INTO t VALUES (blob_ref('theirs')); DELETE FROM t WHERE _rowid = 1")
    db.run("gc", "--keep=0")
    assert db.packs() == sorted([kept, *foreign[:2]])
    assert foreign[2].exists()


def test_copied_imports_are_managed_too(db, tmp_path):
    for name in "ab":
        db.run("add", "t", write_tar(tmp_path / f"{name}.tar", {name: large(name)}), "--copy")
    db.run("compact")
    db.run("gc", "--keep=0")
    assert len(db.packs()) == 1
    assert db.contents("t", "data") == {0: large("a"), 1: large("b")}


def flip(path, at):
    content = bytearray(path.read_bytes())
    content[at] ^= 1
    path.write_bytes(content)


def faults(db, *options):
    lines = db.run("verify", "--format=csv", *options, status=1).stdout.decode().splitlines()
    return [tuple(line.split(",", 3)) for line in lines[1:]]


def test_deep_verification_names_the_damaged_row_and_compaction_does_not_bless_it(db):
    db(
        "CREATE TABLE t (b BLOB);"
        f" INSERT INTO t VALUES ({literal(large(1))}), ({literal(large(2))})"
    )
    db.run("verify", "--deep")
    flip(db.packs()[0], 7000)
    db.run("verify")
    [(*place, fault)] = faults(db, "--deep")
    assert place == ["t", "1", "b"]
    assert "fails its checksum" in fault
    db(f"INSERT INTO t VALUES ({literal(large(3))})")
    assert "fails its checksum" in db.run("compact", status=1).stderr
    assert len(db.packs()) == 2


def test_verification_names_the_rows_of_changed_and_missing_objects(db, http_server, tmp_path):
    for name in "abc":
        (http_server.root / name).write_bytes(b"12345")
    references = [f"{http_server.url}/a", f"{http_server.url}/b", http_server.root / "c"]
    db(
        "CREATE TABLE t (b BLOB); INSERT INTO t VALUES "
        + ", ".join(f"(blob_ref('{r}'))" for r in references)
    )
    db.contents("t")
    db.run("verify")
    (http_server.root / "b").write_bytes(b"54321")
    (http_server.root / "c").unlink()
    [changed, missing] = faults(db)
    assert (changed[1], missing[1]) == ("1", "2")
    assert "changed" in changed[3]
    assert "No such file" in missing[3]


def test_verification_finds_a_damaged_catalog(db):
    db.fill(b"a")
    with sqlite3.connect(db.path) as raw:
        raw.execute("DELETE FROM rowfs_blobs")
    raw.close()
    assert "t row 0 lacks a blob" in db.run("verify", status=1).stderr
