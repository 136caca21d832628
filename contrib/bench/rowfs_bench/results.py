"""The results file: one JSON document that each run merges its measurements into."""

import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path


@dataclass(frozen=True)
class Measurement:
    amount: float = 0  # of files, or whatever else the row counts
    seconds: float = 0
    complete: bool = False  # else the time box ended it
    size: int = 0  # bytes that the work done stands for
    requests: int = 0
    fetched: int = 0
    memory: int = 0  # peak resident bytes
    cache_peak: int = 0
    cache_limit: int = 0
    index_size: int = 0
    runs: int = 1  # that this is the median of
    error: str = ""

    @property
    def rate(self) -> float:
        return self.amount / self.seconds

    @property
    def overran(self) -> bool:
        return self.cache_peak > self.cache_limit

    def per_byte(self, amount: int) -> float:
        return amount / max(self.size, 1)


@dataclass
class Results:
    path: Path
    machine: dict[str, str] = field(default_factory=dict)
    measurements: dict[str, Measurement] = field(default_factory=dict)  # variant/row/contender

    @classmethod
    def load(cls, path: Path) -> Results:
        if not path.exists():
            return cls(path)
        document = json.loads(path.read_text())
        measurements = {key: Measurement(**m) for key, m in document["measurements"].items()}
        return cls(path, document["machine"], measurements)

    def save(self) -> None:
        measurements = {key: asdict(m) for key, m in sorted(self.measurements.items())}
        partial = self.path.with_suffix(".partial")
        partial.write_text(json.dumps({"machine": self.machine, "measurements": measurements}))
        partial.replace(self.path)


def median(runs: list[Measurement]) -> Measurement:
    """The run of median rate, the slower of two. Peaks are those of all the runs."""
    return replace(
        sorted(runs, key=lambda run: run.rate)[(len(runs) - 1) // 2],
        memory=max(run.memory for run in runs),
        cache_peak=max(run.cache_peak for run in runs),
        runs=len(runs),
    )
