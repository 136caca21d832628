"""The time of work that may take only a few milliseconds."""

import statistics
import time
from collections.abc import Callable

MOST_RUNS = 9
ENOUGH = 0.5  # seconds, after which no further run begins


def median_of(once: Callable[[], float]) -> float:
    deadline = time.monotonic() + ENOUGH
    runs = [once()]
    while len(runs) < MOST_RUNS and time.monotonic() < deadline:
        runs.append(once())
    return statistics.median(runs)
