"""What rowfs is held to in a row, and how its measurement compares with the others."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from .results import Measurement

MIB = 1 << 20

# Contenders that show what is possible, or that a target names, and are no candidates for best.
REFERENCES = ("ceiling", "local", "download-first")

Field = Mapping[str, Measurement]  # by contender; all have succeeded, and rowfs is among them


class Verdict(NamedTuple):
    text: str
    met: bool | None  # None: what it compares with has not been measured


def best_peer(field: Field, within_limit: bool = True) -> str | None:
    peers = [name for name in field if name not in ("rowfs", *REFERENCES)]
    peers = [name for name in peers if not (within_limit and field[name].overran)]
    return max(peers, key=lambda name: field[name].rate, default=None)


def ratio(field: Field, other: str) -> float:
    return field["rowfs"].rate / field[other].rate


@dataclass(frozen=True)
class Faster:
    times: float
    than: str | None = None  # None: the best peer that kept to the cache limit

    def judge(self, field: Field) -> Verdict:
        other = self.than or best_peer(field)
        text = f"{self.times:g}x {self.than or 'best'}"
        if other is None or other not in field:
            return Verdict(text, None)
        found = ratio(field, other)
        return Verdict(f"{text} ({found:.2f}x)" if self.than else text, found >= self.times)


@dataclass(frozen=True)
class AtMost:
    quantity: Literal["memory", "fetched", "index"]
    limit: float  # MiB of memory, or else a share of the data read

    def judge(self, field: Field) -> Verdict:
        ours = field["rowfs"]
        if self.quantity == "memory":
            return Verdict(f"{self.limit:g} MiB", ours.memory <= self.limit * MIB)
        share = ours.per_byte(ours.fetched if self.quantity == "fetched" else ours.index_size)
        return Verdict(f"{self.quantity} ≤ {self.limit:.0%} ({share:.1%})", share <= self.limit)


@dataclass(frozen=True)
class AtLeast:
    rate: int  # a second, of what the row counts

    def judge(self, field: Field) -> Verdict:
        return Verdict(f"{self.rate:,}/s", field["rowfs"].rate >= self.rate)


@dataclass(frozen=True)
class Within:
    seconds: float
    of: str

    def judge(self, field: Field) -> Verdict:
        text = f"{self.of} + {self.seconds:g} s"
        if self.of not in field:
            return Verdict(text, None)
        longer = field["rowfs"].seconds - field[self.of].seconds
        return Verdict(f"{text} ({longer:+.2f} s)", longer < self.seconds)


@dataclass(frozen=True)
class Either:
    first: Target
    second: Target

    def judge(self, field: Field) -> Verdict:
        first, second = self.first.judge(field), self.second.judge(field)
        both = (first.met, second.met)
        met = True if True in both else None if None in both else False
        return Verdict(f"{first.text} or {second.text}", met)


Target = Faster | AtMost | AtLeast | Within | Either
