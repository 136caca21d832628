"""The package's mounts, its PyTorch parts, and the examples in Python and C, run as users do."""

import io
import json
import os
import random
import re
import signal
import subprocess
import sys
import threading
import zlib
from pathlib import Path

import av
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image
from rowfs_bench.places import TORCH
from support.harness import BUILD, ROOT, files_below, is_mounted, wait_until
from support.library import needs_torch, package, python_environment, run_program
from support.servers import http_server
from support.shards import KIB, random_files, shard

pytestmark = pytest.mark.once

EXAMPLES = ROOT / "contrib/python/examples"

RANK = """
import sys, rowfs
with rowfs.mount("loose") as root:
    print(root, flush=True)
    sys.stdin.readline()
    print((root / "a").read_text())
"""


def picture(color, seed=0):
    out = io.BytesIO()
    noise = Image.frombytes("RGB", (48, 48), random.Random(seed).randbytes(48 * 48 * 3))
    Image.blend(Image.new("RGB", noise.size, color), noise, 0.2).save(out, "PNG")
    return out.getvalue()


@pytest.fixture
def loose(tmp_path):
    (tmp_path / "loose").mkdir()
    (tmp_path / "loose/a").write_text("first")


@pytest.fixture
def shard_url(http_server):
    """300 pictures, whose label is their colour."""
    rows = [
        {"label": n % 3, "image": picture(["red", "lime", "blue"][n % 3], n)} for n in range(300)
    ]
    pq.write_table(pa.Table.from_pylist(rows), http_server.root / "train.parquet")
    return f"{http_server.url}/train.parquet"


def test_a_mount_goes_with_its_block_even_while_a_file_is_open(package, loose):
    with pytest.raises(ZeroDivisionError), package.mount("loose", path=["x/{path}"]) as root:  # noqa: PT012
        assert files_below(root) == {"x/a": b"first"}
        still_open = os.open(root / "x/a", os.O_RDONLY)
        raise ZeroDivisionError
    assert not is_mounted(root)
    assert not root.exists()
    os.close(still_open)


def test_a_mount_that_fails_says_why(package, loose):
    with pytest.raises(OSError, match="nowhere"), package.mount("nowhere"):
        pass
    with pytest.raises(ValueError, match="--colour"), package.mount("loose", colour="red"):
        pass
    with package.mount("loose", mountpoint="here") as root:
        other = package.mount("loose", mountpoint="here", ext=".x")
        with pytest.raises(OSError, match="in use for another mount"), other:
            pass
        assert files_below(root) == {"a": b"first"}


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_indexing_ends_with_the_process_that_asked_for_the_mount(
    rowfs, shard_url, http_server, how
):
    asked, go_on = threading.Event(), threading.Event()

    def stall(request, response):
        asked.set()
        go_on.wait()

    http_server.hook = stall
    command = [sys.executable, "-c", RANK.replace("loose", shard_url)]
    rank = subprocess.Popen(command, env=python_environment(rowfs), stderr=subprocess.PIPE)
    try:
        assert asked.wait(60)
        rank.send_signal(how)
        rank.communicate(timeout=20)  # the keeper has this pipe too
    finally:
        go_on.set()


def test_ranks_share_a_mount_until_the_last_has_left_or_was_killed(rowfs, loose):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    options = {"env": python_environment(rowfs), "cwd": rowfs.directory, **pipes}
    ranks = [subprocess.Popen([sys.executable, "-c", RANK], **options) for _ in range(4)]
    (root,) = {rank.stdout.readline().strip() for rank in ranks}
    rowfs.mounts.append(root)
    for rank in ranks[:3]:
        assert rank.communicate("\n")[0] == "first\n"
        assert Path("/proc/self/mountinfo").read_text().count(root) == 1
    ranks[3].send_signal(signal.SIGKILL)
    ranks[3].communicate()
    wait_until(lambda: not os.path.exists(root))


LOADERS = """
import json, subprocess, sys, zlib
import rowfs, torch
from torch.utils.data import BatchSampler, DataLoader, DistributedSampler, Subset
from torchvision.datasets import DatasetFolder

def checksum(path):
    return zlib.crc32(open(path, "rb").read())

def of_sample(sample):
    return zlib.crc32(sample["image"]), sample["label"]

def epoch(dataset, **options):
    return [int(sum) for sums, _ in DataLoader(dataset, **options) for sum in sums]

if __name__ == "__main__":
    workers = {"num_workers": 2, "multiprocessing_context": sys.argv[1]}
    found = {}
    with rowfs.mount("c.rowfs", only="t") as root:
        files = Subset(DatasetFolder(root, checksum, (".png",)), range(100, 300))
        sampler = DistributedSampler(files, 2, 1)
        planned = rowfs.torch.PlannedSampler(sampler, files)
        planned.set_epoch(1)
        found["planned"] = epoch(files, sampler=planned, batch_size=16, **workers)
        batches = rowfs.torch.PlannedSampler(BatchSampler(sampler, 16, False), files)
        found["batches"] = epoch(files, batch_sampler=batches)
        found["plain"] = epoch(files, sampler=sampler) if sampler.epoch == 1 else None
        stats = subprocess.check_output(["rowfs", "stats", root, "--format=json"])
        found["stats"] = json.loads(stats)
        tensors = rowfs.torch.PlannedSampler(torch.tensor(list(sampler)).split(16), files)
        found["tensors"] = epoch(files, batch_sampler=tensors)

    table = rowfs.open("c.rowfs")["t"]
    rows = rowfs.torch.Dataset(table, where="label = ?", parameters=[1], transform=of_sample)
    loaded = set(sys.modules)
    found["last"] = rows[-1][0]
    found["imported"] = sorted(set(sys.modules) - loaded)
    found["one"] = rowfs.torch.Dataset(table, "LABEL")[1]
    table.catalog.sql("DELETE FROM t")
    found["rows"] = epoch(rows, batch_size=16, **workers)
    print(json.dumps(found))
"""


@needs_torch
@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_loaders_read_through_a_plan_and_with_no_mount(rowfs, shard_url, http_server, start):
    rowfs.run("add", "c.rowfs", "t", shard_url, "--path={label}/{_rowid}{ext}", "--cache-dir=other")
    (rowfs.directory / "loaders.py").write_text(LOADERS)
    found = json.loads(run_program(rowfs, TORCH, "loaders.py", start))

    assert found["planned"] == found["batches"] == found["tensors"] == found["plain"]
    assert len(set(found["planned"])) == 100
    assert (found["stats"]["plan_paths"], found["stats"]["plan_unknown"]) == (200, 0)
    images = pq.read_table(http_server.root / "train.parquet")["image"].to_pylist()
    assert found["rows"] == [zlib.crc32(image) for image in images[1::3]]
    assert found["last"] == found["rows"][-1]
    assert found["one"] == {"LABEL": 1}
    assert found["imported"] == []  # each worker would pay for them


FRAMEWORKS = """
import json, sys
from pathlib import Path
import lightning, torch
from accelerate.data_loader import prepare_data_loader
from torch.utils.data import DataLoader, DistributedSampler, RandomSampler
import rowfs.torch

paths = sorted(Path(sys.argv[1]).glob("*/*"))
indices = list(range(len(paths)))

class Model(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.zeros(1))
        self.seen = []

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters())

    def train_dataloader(self):
        sampler = rowfs.torch.PlannedSampler(DistributedSampler(indices), paths)
        return DataLoader(indices, 4, sampler=sampler)

    def training_step(self, batch):
        self.seen += batch.tolist()
        return self.weight.sum()

model = Model()
trainer = lightning.Trainer(
    accelerator="cpu", devices=2, strategy="ddp", max_epochs=2, barebones=True
)
trainer.fit(model)

rank = trainer.global_rank
torch.manual_seed(rank)
loader = DataLoader(indices, 4, sampler=rowfs.torch.PlannedSampler(RandomSampler(indices), paths))
loader = prepare_data_loader(loader, num_processes=2, process_index=rank)
seen = {"lightning": model.seen, "generator": loader.synchronized_generator is not None}
Path(f"rank{rank}.json").write_text(json.dumps(seen))
"""


@needs_torch
def test_frameworks_divide_planned_samples_among_ranks_once(rowfs, shard):
    data = shard(random_files(40, KIB))
    (rowfs.directory / "train.py").write_text(FRAMEWORKS)
    rowfs.env |= {"MASTER_ADDR": "127.0.0.1", "GLOO_SOCKET_IFNAME": "lo"}
    run_program(rowfs, TORCH, "train.py", data.mount())

    ranks = [json.loads((rowfs.directory / f"rank{n}.json").read_text()) for n in (0, 1)]
    first, second = (rank["lightning"] for rank in ranks)
    assert sorted(first[:20] + second[:20]) == sorted(first[20:] + second[20:]) == list(range(40))
    assert first[:20] != first[20:]
    assert all(rank["generator"] for rank in ranks)
    assert data.stats()["plan_paths"] == 40


FOUR_NODES = """
import json, sys, zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
import rowfs
from torch.utils.data import DistributedSampler

def train(rank):
    cache = {"cache_dir": f"node{rank}", "cache_size": sys.argv[1]}
    with rowfs.mount("shard.rowfs", only="t", **cache) as root:
        paths = sorted(root.glob("*/*"))
        share = rowfs.torch.PlannedSampler(DistributedSampler(paths, 4, rank), paths)
        return [zlib.crc32(paths[index].read_bytes()) for index in share]

with ThreadPoolExecutor(4) as pool:
    print(json.dumps(sum(pool.map(train, range(4)), [])))
"""


@needs_torch
@pytest.mark.parametrize(("size", "cache"), [(4 * KIB, "1G"), (100 * KIB, "1G"), (100 * KIB, "2M")])
def test_four_nodes_that_plan_their_shares_fetch_the_data_once(
    rowfs, shard, http_server, size, cache
):
    data = shard(random_files(800, size, directories=4))
    http_server.delay = 0.01
    found = json.loads(run_program(rowfs, TORCH, "-c", FOUR_NODES, cache))
    assert sorted(found) == sorted(map(zlib.crc32, data.files.values()))
    assert len(list(rowfs.directory.glob("node?"))) == 4
    print(f"fetched {http_server.bytes_sent / data.size:.3f} times the data")
    assert http_server.bytes_sent <= 1.15 * data.size


@needs_torch
@pytest.mark.parametrize("example", ["train_on_mount.py", "train_without_mount.py"])
def test_the_training_examples_learn(rowfs, shard_url, example):
    rowfs.run("add", "c.rowfs", "t", shard_url, "--cache-dir=other")
    arguments = [shard_url] if "on_mount" in example else ["c.rowfs", "t"]
    right = re.search(
        r"epoch 2: (\d+) of 300", run_program(rowfs, TORCH, EXAMPLES / example, *arguments)
    )
    assert int(right[1]) > 250


def frames_of(path):
    with av.open(path) as video:
        return [bytes(frame.planes[0]) for frame in video.decode()]


def test_the_clip_example_cuts_the_right_frames_and_fetches_little(rowfs, http_server):
    path, chance = http_server.root / "v.mp4", random.Random(1)
    with av.open(path, "w") as video:
        stream = video.add_stream("mpeg4", 10, width=256, height=256, gop_size=10, qmax=2)
        for _ in range(400):
            frame = av.VideoFrame(256, 256, "yuv420p")
            for plane in frame.planes:
                plane.update(chance.randbytes(plane.buffer_size))
            video.mux(stream.encode(frame))
        video.mux(stream.encode())
    insert = f"INSERT INTO t VALUES (NULL), (blob_ref('{http_server.url}/v.mp4'))"
    rowfs.run("sql", "c.rowfs", f"CREATE TABLE t (v BLOB); {insert}")
    run_program(
        rowfs, sys.executable, EXAMPLES / "cut_clips.py", "c.rowfs", "t", "v", "20", "22", "clips"
    )
    assert frames_of(rowfs.directory / "clips/1.mp4") == frames_of(path)[200:220]
    assert http_server.bytes_sent < path.stat().st_size / 2


def test_the_search_example_finds_the_like_pictures(rowfs, tmp_path):
    pictures = {f"{c}{n}.png": picture(c, n) for c in ("red", "blue") for n in range(3)}
    (tmp_path / "pictures").mkdir()
    for name, data in pictures.items():
        (tmp_path / "pictures" / name).write_bytes(data)
    (tmp_path / "wanted.png").write_bytes(picture("blue", 9))
    run_program(
        rowfs,
        sys.executable,
        EXAMPLES / "search_and_retrieve.py",
        "pictures",
        "wanted.png",
        "found",
    )
    assert files_below(tmp_path / "found") == {n: d for n, d in pictures.items() if "blue" in n}


def test_the_c_example_builds_against_the_installed_library(rowfs, tmp_path):
    stage = tmp_path / "stage"
    run_program(rowfs, "make", "-s", "-C", BUILD, "install", f"DESTDIR={stage}")
    (description,) = stage.rglob("rowfs.pc")
    libraries = description.parents[1]
    flags = run_program(
        rowfs,
        "env",
        f"PKG_CONFIG_SYSROOT_DIR={stage}",
        "pkg-config",
        "--cflags",
        "--libs",
        description,
    )
    run_program(
        rowfs,
        "cc",
        "-std=c99",
        "-Werror",
        "-Wall",
        ROOT / "contrib/example/print-blob.c",
        *flags.split(),
    )

    text = "0123456789" * 300_000
    (tmp_path / "text").write_text(text)
    rowfs.run("sql", "c.rowfs", "CREATE TABLE t (b BLOB); INSERT INTO t VALUES (readfile('text'))")
    command = ["env", f"LD_LIBRARY_PATH={libraries}", "./a.out", "c.rowfs", "t", "b", "0"]
    assert run_program(rowfs, *command) == text

    declared = re.findall(r"^\w.*?\b(rowfs_\w+)\(", next(stage.rglob("rowfs.h")).read_text(), re.M)
    exported = re.findall(
        r" [TDB] (\w+)", run_program(rowfs, "nm", "-D", libraries / "librowfs.so")
    )
    assert sorted(exported) == sorted(declared)
