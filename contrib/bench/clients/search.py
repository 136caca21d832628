"""search.py LIBRARY FOLDER: prints the best time of three exact searches for the ten nearest
vectors by cosine, then their ids. Starting up and loading are not timed."""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

Search = Callable[[list[float]], list[int]]


def with_numpy(folder: Path) -> Search:
    vectors = np.load(folder / "vectors.npy")

    def search(query: list[float]) -> list[int]:
        lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
        distances = -(vectors @ np.array(query, dtype=np.float32)) / lengths
        nearest = np.argpartition(distances, 10)[:10]
        return [int(row) for row in nearest[np.argsort(distances[nearest])]]

    return search


def with_lancedb(folder: Path) -> Search:
    import lancedb
    import pyarrow.dataset

    batches = pyarrow.dataset.dataset(folder / "vectors.parquet").to_batches()
    table = lancedb.connect("lance").create_table("t", batches)

    def search(query: list[float]) -> list[int]:
        nearest = table.search(query).distance_type("cosine").select(["id", "_distance"]).limit(10)
        return [row["id"] for row in nearest.to_list()]

    return search


def main() -> None:
    folder = Path(sys.argv[2])
    search = {"numpy": with_numpy, "lancedb": with_lancedb}[sys.argv[1]](folder)
    query = json.loads((folder / "query").read_text())
    times = []
    for _ in range(3):
        start = time.perf_counter()
        found = search(query)
        times.append(time.perf_counter() - start)
    print(min(times), *found)


if __name__ == "__main__":
    main()
