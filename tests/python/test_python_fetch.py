"""Batches, ranges and files from librowfs, local and remote, against the bytes that went in."""

import asyncio
import io
import os
import pickle
import random
import threading
import zipfile
from array import array
from concurrent.futures import ThreadPoolExecutor

import fsspec
import numpy as np
import pyarrow as pa
import pytest
from PIL import Image
from support.harness import wait_until
from support.library import catalog, package
from support.servers import http_server

pytestmark = pytest.mark.once

CHANCE = random.Random(1)
VALUES = [None, b"", b"inline", CHANCE.randbytes(20 << 20)] + [
    CHANCE.randbytes(CHANCE.randrange(1, 40_000)) for _ in range(400)
]


def refer(catalog, server, values):
    """A table whose values lie side by side in one object of the server's."""
    (server.root / "all").write_bytes(b"".join(filter(None, values)))
    rows, offset = [], 0
    for value in values:
        place = {"uri": f"{server.url}/all", "offset": offset, "length": len(value or b"")}
        rows.append({"n": len(rows), "b": None if value is None else place})
        offset += place["length"]
    table = catalog.create_table("t", rows)
    server.log.clear()
    return table


@pytest.fixture
def remote(catalog, http_server):
    return refer(catalog, http_server, VALUES)


@pytest.fixture(params=["local", "remote"])
def table(request, catalog):
    if request.param == "remote":
        return request.getfixturevalue("remote")
    return catalog.create_table("t", [{"n": n, "b": value} for n, value in enumerate(VALUES)])


def test_fetches_keep_order_length_and_duplicates(table):
    ids = [3, 0, 1, 2, *random.Random(2).choices(range(4, len(VALUES)), k=900), 3]
    expected = [VALUES[i] for i in ids]
    fetched = table.fetch_blobs("b", ids)
    fetched.validate(full=True)
    assert isinstance(fetched, pa.LargeBinaryArray)
    assert fetched.to_pylist() == expected
    assert [file and file.read() for file in table.fetch_blob_files("b", ids)] == expected
    assert len(table.fetch_blobs("b", [])) == len(table.fetch_blob_ranges("b", [])) == 0
    assert table.fetch_blob_files("b", []) == []


def test_ranges_are_exact(table):
    chance = random.Random(3)
    requests = [(0, 5, 5), (1, 0, 0), (2, 6, 0), (3, 1, len(VALUES[3]) - 1)]
    for row in chance.choices([3] * 100 + list(range(2, 400)), k=300):
        offset = chance.randrange(len(VALUES[row]))
        requests.append((row, offset, chance.randint(0, min(len(VALUES[row]) - offset, 99_999))))
    expected = [VALUES[row] and VALUES[row][at : at + size] for row, at, size in requests]
    assert table.fetch_blob_ranges("b", requests).to_pylist() == expected


def test_row_ids_come_in_any_form(table):
    found = table.catalog.sql("SELECT _rowid, n FROM t WHERE n IN (5, 9) ORDER BY n DESC")
    for ids in found, found["_rowid"], found.to_pandas(), np.array([9, 5]), iter((9, 5)):
        assert table.fetch_blobs("b", ids).to_pylist() == [VALUES[9], VALUES[5]]
    twice = table.catalog.sql("SELECT _rowid, * FROM t WHERE n = 5")
    assert table.fetch_blobs("b", twice).to_pylist() == [VALUES[5]]
    windows = table.catalog.sql("SELECT _rowid, 1, 2 FROM t WHERE n = 2")
    assert table.fetch_blob_ranges("b", windows).to_pylist() == [b"nl"]
    picked = windows.to_pandas().iloc[[0, 0]]
    assert table.fetch_blob_ranges("b", picked).to_pylist() == [b"nl"] * 2


@pytest.mark.parametrize(
    ("call", "complaint"),
    [
        (lambda t: t.fetch_blobs("b", [0, 99]), "t: there is no row 99"),
        (lambda t: t.fetch_blob_files("b", [-1]), "no row -1"),
        (lambda t: t.fetch_blobs("b", [2]), "no row 2"),
        (lambda t: t.fetch_blobs("b", [None]), "row ids must be"),
        (lambda t: t.fetch_blobs("b", [1 << 64]), "row ids must be"),
        (lambda t: t.fetch_blobs("b", np.array([True, False])), "not a mask"),
        (lambda t: t.fetch_blob_ranges("b", (1, 0, 1)), "each request is"),
        (lambda t: t.fetch_blobs("b", pa.table({"n": [1]})), "no _rowid"),
        (lambda t: t.fetch_blobs("n", []), "'n' is not a blob column; it has b, list"),
        (lambda t: t.fetch_blobs("b\0", [0]), "NUL"),
        (lambda t: t.fetch_blobs("list", [0]), "as in list.0"),
        (
            lambda t: t.fetch_blob_ranges("b", [(1, 2, 2)]),
            "t.b row 1: offset 2 and length 2 .* 3 b",
        ),
        (lambda t: t.fetch_blob_ranges("b", [(1, -1, 1)]), "offset -1"),
        (lambda t: t.fetch_blob_ranges("b", [(1, 1, -1)]), "length -1"),
        (lambda t: t.fetch_blob_ranges("b", [(1, 0)]), "each request is"),
        (lambda t: t.fetch_blob_files("b", [1])[0].read_range(3, 1), "within its 3 bytes"),
    ],
)
def test_a_wrong_request_is_named(catalog, call, complaint):
    table = catalog.create_table("t", [{"n": n, "b": b"abc", "list": [b"x"]} for n in range(3)])
    catalog.sql("DELETE FROM t WHERE n = 2")
    with pytest.raises(ValueError, match=complaint):
        call(table)


def test_a_shuffled_batch_of_neighbours_shares_requests(remote, http_server):
    ids = random.Random(4).sample(range(4, len(VALUES)), 400)
    for _ in range(2):
        assert remote.fetch_blobs("b", ids).to_pylist() == [VALUES[i] for i in ids]
    assert len(http_server.log) <= 20
    assert http_server.bytes_sent == sum(len(VALUES[i]) for i in ids)


def test_files_fetch_nothing_until_read_and_little_for_a_seek(remote, http_server):
    (file,) = remote.fetch_blob_files("b", [3])
    assert (file.size(), http_server.log) == (len(VALUES[3]), [])
    assert file.read_range(10 << 20, 100) == VALUES[3][10 << 20 :][:100]
    assert http_server.bytes_sent < 2 << 20


def test_a_plan_fetches_ahead_of_the_reader(remote, http_server):
    order = random.Random(5).sample(range(4, len(VALUES)), 400)
    remote.plan("b", order)
    wait_until(lambda: len(http_server.log) >= 20)
    assert remote.fetch_blobs("b", order[:100]).to_pylist() == [VALUES[i] for i in order[:100]]
    wait_until(lambda: http_server.bytes_sent > sum(len(VALUES[i]) for i in order[:130]))


def test_a_plan_needs_no_name_in_c(package, remote, http_server):
    rows = array("q", [9])
    package._library.plan(remote.catalog._handle, None, b"t", b"b", *rows.buffer_info())
    wait_until(lambda: http_server.bytes_sent >= len(VALUES[9]))


def test_a_replaced_object_fails_and_the_next_fetch_works(remote, http_server):
    assert remote.fetch_blobs("b", [2]).to_pylist() == [b"inline"]
    (http_server.root / "all").write_bytes(bytes(40 << 20))
    with pytest.raises(OSError, match="/all: changed"):
        remote.fetch_blobs("b", range(len(VALUES)))
    assert remote.fetch_blobs("b", [2]).to_pylist() == [b"inline"]


@pytest.mark.parametrize("seed", range(3))
def test_a_file_behaves_as_one_in_memory(table, seed):
    chance = random.Random(seed)
    row = [3, 2, 7][seed]
    (file,), model = table.fetch_blob_files("b", [row]), io.BytesIO(VALUES[row])
    for _ in range(1500):
        size = chance.choice([0, 1, 7, 4096, 16_000, 70_000])
        action = chance.randrange(7)
        if action == 0:
            target = chance.randrange(len(VALUES[row]) + 9)
            whence = chance.randrange(3)
            offset = target - [0, model.tell(), len(VALUES[row])][whence]
            assert file.seek(offset, whence) == model.seek(target)
        elif action == 1:
            ours, theirs = bytearray(size), bytearray(size)
            assert (file.readinto(ours), ours) == (model.readinto(theirs), theirs)
        elif action == 2:
            assert file.readline() == model.readline()
        else:
            assert file.read(size) == model.read(size)
        assert file.tell() == model.tell()
    assert asyncio.run(file.aread()) == model.read()
    file.close()
    with pytest.raises(ValueError, match="closed"):
        file.read(1)


def test_pil_zipfile_and_pyav_take_files(catalog, http_server):
    import av

    picture, archive, video = io.BytesIO(), io.BytesIO(), io.BytesIO()
    Image.new("RGB", (9, 7), "red").save(picture, "PNG")
    with zipfile.ZipFile(archive, "w") as zipped:
        zipped.writestr("a", VALUES[5])
    with av.open(video, "w", "mp4") as container:
        stream = container.add_stream("mpeg4", width=64, height=48)
        for frame in [av.VideoFrame(64, 48, "yuv420p") for _ in range(12)] + [None]:
            container.mux(stream.encode(frame))
    table = refer(catalog, http_server, [each.getvalue() for each in (picture, archive, video)])

    files = table.fetch_blob_files("b", [0, 1, 2])
    assert isinstance(files[0], io.RawIOBase)
    assert Image.open(files[0]).getpixel((8, 6)) == (255, 0, 0)
    assert zipfile.ZipFile(files[1]).read("a") == VALUES[5]
    assert len(list(av.open(files[2]).decode())) == 12


def test_later_commits_show_but_change_no_open_file(rowfs, catalog):
    table = catalog.create_table("t", [{"b": VALUES[5]}])
    (file,) = table.fetch_blob_files("b", [0])
    rowfs.run("sql", "c.rowfs", "UPDATE t SET b = x'01'")
    assert table.fetch_blobs("b", [0]).to_pylist() == [b"\1"]
    catalog.close()
    rowfs.run("compact", "c.rowfs")
    rowfs.run("gc", "c.rowfs", "--keep", "0s")
    assert file.read() == VALUES[5]
    with pytest.raises(ValueError, match="the catalog is closed"):
        table.fetch_blobs("b", [0])


def test_an_earlier_commit_stays_and_cannot_be_written(catalog):
    catalog.create_table("t", [{"b": b"old"}])
    earlier = pickle.loads(pickle.dumps(catalog.at(1)["t"]))
    catalog.sql("UPDATE t SET b = x'01'")
    assert earlier.fetch_blobs("b", [0]).to_pylist() == [b"old"]
    with pytest.raises(ValueError, match="an earlier commit cannot be changed"):
        earlier.add([{"b": b"new"}])


def test_one_cache_takes_one_set_of_options(package, catalog):
    with pytest.raises(ValueError, match="open with another size"):
        package.open("other.rowfs", cache_size="100M")
    package.open("other.rowfs", cache_size="100M", cache_dir="elsewhere").close()


def test_other_threads_run_while_a_read_waits(remote, http_server):
    asked, go_on = threading.Event(), threading.Event()

    def stall(request, response):  # which needs the GIL itself
        asked.set()
        go_on.wait()

    http_server.hook = stall
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(remote.fetch_blobs, "b", [5])
        asked.wait()
        assert remote.fetch_blobs("b", [0]).to_pylist() == [None]
        go_on.set()
        assert waiting.result().to_pylist() == [VALUES[5]]


def in_child(check):
    if not (child := os.fork()):
        status = 1
        try:
            status = 0 if check() else 1
        finally:
            os._exit(status)
    return os.waitpid(child, 0)[1] == 0


@pytest.mark.filterwarnings("ignore:.*fork")
def test_tables_and_files_work_in_children_forked_among_busy_threads(catalog):
    table = catalog.create_table("t", [{"b": value} for value in VALUES[4:]])
    (file,) = table.fetch_blob_files("b", [1])
    done = threading.Event()

    def read_all():
        return table.fetch_blobs("b", range(400)).to_pylist() == VALUES[4:]

    def keep_reading():
        while not done.is_set():
            assert read_all()

    with ThreadPoolExecutor() as pool:
        readers = [pool.submit(keep_reading) for _ in range(2)]
        outcomes = [in_child(lambda: read_all() and file.read() == VALUES[5]) for _ in range(8)]
        done.set()
    assert all(outcomes)
    assert [reader.result() for reader in readers] == [None, None]


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_producer_may_fork_readers_before_its_first_batch_only(catalog):
    table = catalog.create_table("t", [{"b": b"x"}])

    def is_refused():
        with pytest.raises(OSError, match="forked while its parent was adding rows"):
            table.fetch_blobs("b", [0])
        return True

    def batches():
        assert in_child(lambda: table.fetch_blobs("b", [0]).to_pylist() == [b"x"])
        yield pa.table({"b": table.fetch_blobs("b", [0])})
        assert in_child(is_refused)
        yield pa.table({"b": table.fetch_blobs("b", [0])})

    table.add(batches())
    assert table.fetch_blobs("b", range(3)).to_pylist() == [b"x"] * 3


def test_fsspec_opens_a_catalogs_paths(rowfs, remote, http_server):
    fsspec.register_implementation("rowfs", "rowfs.fsspec.RowfsFileSystem", clobber=True)
    rowfs.run("folder", "c.rowfs", "f", "--query=SELECT * FROM t WHERE n > 3", "--path=x/{n}.bin")
    with fsspec.open("rowfs://t/2::c.rowfs", "rt") as text:
        assert text.read() == "inline"
    files = fsspec.open_files(f"rowfs://f/*/1?.bin::{rowfs.directory}/c.rowfs")
    assert [file.open().read() for file in files] == VALUES[10:20]

    fs = fsspec.filesystem("rowfs", fo="c.rowfs")
    assert sorted(fs.ls("/", detail=False)) == ["f", "t"]
    assert fs.ls("t/2") == [fs.info("t/2")] == [e for e in fs.ls("t") if e["size"] == 6]
    assert fs.du("f") == sum(map(len, VALUES[4:]))
    assert fs.cat("f/x/*") == {f"f/x/{n}.bin": VALUES[n] for n in range(4, len(VALUES))}
    assert len(http_server.log) <= 40
    assert fs.cat_file("t/2", 1, -1) == b"nlin"
    found, missing = fs.cat_ranges(["t/2", "t/0"], -2, 99)
    assert (found, type(missing)) == (b"ne", FileNotFoundError)
    assert not fs.exists("t/0")
    assert fs.read_block("t/2", 1, 3) == b"nli"
    assert fs.cat(["t/2", "t/0"], False, "omit") == {"t/2": b"inline"}
    for change in fs.touch, fs.makedirs, fs.rm:
        with pytest.raises(PermissionError):
            change("t/2")


def test_a_pickled_filesystem_works_in_another_directory(catalog, monkeypatch):
    fsspec.register_implementation("rowfs", "rowfs.fsspec.RowfsFileSystem", clobber=True)
    table = catalog.create_table("t", [{"b": b"abc"}])
    pickled = pickle.dumps(fsspec.filesystem("rowfs", fo="c.rowfs", at=1))
    catalog.sql("UPDATE t SET b = x'00'")
    monkeypatch.chdir("/")
    assert pickle.loads(pickled).cat("t/0") == b"abc"
    with pytest.raises(TypeError, match="send its table and row id"):
        pickle.dumps(table.fetch_blob_files("b", [0]))
