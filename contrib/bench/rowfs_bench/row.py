"""A row of the benchmark: one kind of work, those who do it, and the targets."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Literal

from .link import Link
from .mounts import MOUNTS, Mount
from .reader import fetch_in_bulk
from .targets import AtMost, Target
from .trial import Outcome, Trial, Work

MEMORY = AtMost("memory", 256)
FETCHED = AtMost("fetched", 1.15)
LEAST_RATIO = 0.95  # to any peer, in any variant
LEAST_SHARE = 0.8  # of the ceiling, where there is no peer

Task = Callable[[Mount, Trial], Outcome]


@dataclass(frozen=True)
class Row:
    title: str
    contenders: Mapping[str, Work]
    targets: tuple[Target, ...]
    readers: int = 1
    cache_share: float | None = None  # of the data; None: the cache has room
    data: str | None = None  # None: the variant's
    form: str | None = None
    unit: Literal["files/s", "reads/s", "rows/s", "MB/s", "s"] = "files/s"
    more_forms: tuple[str, ...] = ()  # that a contender reads
    peers_from: str | None = None  # a row in which the peers do exactly the same
    link: Link | None = None  # None: the variant's
    light: bool = False  # it needs no link, no loose files and no room for a copy of the data


def on(task: Task, *others: str) -> dict[str, Work]:
    """The task on rowfs, and on other mounts."""
    return {name: partial(task, MOUNTS[name]) for name in ("rowfs", *others)}


BULK: dict[str, Work] = {"ceiling": fetch_in_bulk}
