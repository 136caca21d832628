"""What it costs to read values from compressed Parquet pages and zip members."""

import random
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.archives import write_zip
from support.harness import disk_use, files_below
from support.servers import http_server
from support.shards import long_timeout

VALUE_SIZE = 100_000


def cold_mount(rowfs, http_server, codec, values):
    """Mounts one large page with an empty cache, and forgets the requests that it took."""
    path = http_server.root / "a.parquet"
    pq.write_table(pa.table({"data": values}), path, compression=codec, write_statistics=False)
    rowfs.run("add", "c.rowfs", "t", f"{http_server.url}/a.parquet", "--cache-dir", "indexing")
    mount = rowfs.mount("c.rowfs")
    http_server.log.clear()
    return mount / "t"


def photographs(count):
    rng = random.Random(1)
    header = rng.randbytes(600)
    return [header + rng.randbytes(VALUE_SIZE - len(header)) for _ in range(count)]


@pytest.mark.parametrize("codec", ["zstd", "gzip", "brotli", "lz4"])
def test_a_page_is_fetched_once_for_all_its_rows(rowfs, http_server, codec):
    values = photographs(40)
    table = cold_mount(rowfs, http_server, codec, values)
    for row in random.Random(2).sample(range(40), 40):
        assert (table / str(row)).read_bytes() == values[row]
    assert http_server.bytes_sent <= (http_server.root / "a.parquet").stat().st_size

    rowfs.unmount(table.parent)
    http_server.log.clear()
    assert (rowfs.mount("c.rowfs") / "t/17").read_bytes() == values[17]
    assert http_server.bytes_sent == 0


@pytest.mark.parametrize("warmed", [False, True])
@pytest.mark.parametrize("source", ["pages.parquet", "small.zip", "large.zip"])
def test_the_cache_keeps_compressed_data_only_once(rowfs, http_server, source, warmed):
    values = photographs(60)
    if source == "large.zip":
        values = [b"".join(values[start : start + 6]) for start in range(0, 60, 6)]
    path = http_server.root / source
    if path.suffix == ".zip":
        write_zip(path, {f"{n}": value for n, value in enumerate(values)}, zipfile.ZIP_DEFLATED)
    else:
        pq.write_table(pa.table({"data": values}), path, compression="zstd", row_group_size=7)
    rowfs.run("add", "c.rowfs", "t", f"{http_server.url}/{source}")

    for _ in range(2):
        http_server.log.clear()
        mount = rowfs.mount("c.rowfs")
        if warmed:
            rowfs.run("warm", mount / "t")
        assert files_below(mount / "t") == {f"{n}": value for n, value in enumerate(values)}
        counted = rowfs.stats(mount)["cache_bytes"]
        rowfs.unmount(mount)
    assert not http_server.log
    assert disk_use(rowfs.cache) < 1.15 * path.stat().st_size
    assert counted == pytest.approx(disk_use(rowfs.cache), rel=0.03)


def test_a_snappy_row_costs_about_itself(rowfs, http_server):
    values = photographs(100)
    table = cold_mount(rowfs, http_server, "snappy", values)
    for row in (71, 13, 42):
        assert (table / str(row)).read_bytes() == values[row]
    assert len(http_server.log) == 3
    assert http_server.bytes_sent < 3 * VALUE_SIZE * 1.05


def test_a_seek_in_a_snappy_video_costs_about_a_block(rowfs, http_server):
    video = b"".join(photographs(200))
    table = cold_mount(rowfs, http_server, "snappy", [video])
    with open(table / "0", "rb", buffering=0) as file:
        file.seek(15_000_001)
        assert file.read(5000) == video[15_000_001:15_005_001]
    assert http_server.bytes_sent < 500_000
