"""write.py LIBRARY DATA: stores a data set's files from Arrow in memory, and has them on disk.
Prints the seconds that this took."""

import os
import sys
import time
from pathlib import Path

import lance
import pyarrow as pa
from rowfs.catalog import open as open_catalog

if __name__ == "__main__":
    library, data = sys.argv[1], Path(sys.argv[2])
    names = [line.split()[2] for line in (data / "files.txt").read_text().splitlines()]
    values = [(data / "loose" / name).read_bytes() for name in names]
    images = pa.array(values, pa.large_binary()) if library == "rowfs" else lance.blob_array(values)
    rows = pa.table({"name": names, "image": images})

    start = time.perf_counter()
    if library == "rowfs":
        table = open_catalog("c.rowfs").create_table("t", rows)
    else:
        dataset = lance.write_dataset(rows, "t.lance", data_storage_version="2.2")
        os.sync()
    print(time.perf_counter() - start)

    last = [len(names) - 1]
    if library == "rowfs":
        assert table.fetch_blobs("image", last)[0].as_py() == values[-1]
    else:
        assert dataset.read_blobs("image", indices=last)[0][1] == values[-1]
