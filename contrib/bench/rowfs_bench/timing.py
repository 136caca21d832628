"""The time of work that may take only a few milliseconds."""

import statistics
import time
from collections.abc import Callable

MOST_RUNS = 9
ENOUGH = 0.5  # seconds, after which no further run begins
ENOUGH_FOR_THREE = 2.5  # unless there have not been three


def median_of(once: Callable[[], float]) -> float:
    start = time.monotonic()
    runs = [once()]
    while len(runs) < MOST_RUNS:
        if time.monotonic() - start > (ENOUGH if len(runs) >= 3 else ENOUGH_FOR_THREE):
            break
        runs.append(once())
    return statistics.median(runs)
