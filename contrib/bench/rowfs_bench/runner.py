"""Measures the chosen contenders in the chosen cells, and records each result as it comes."""

import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from .data import Data
from .generate import DATA_SETS
from .mounts import MOUNTS, make_catalog
from .report import DETAIL, detail_line
from .results import Measurement, Results, median
from .table import Cell
from .trial import Case, TrialError, measure
from .user import as_ordinary_user

ROOMY_CACHE = 4 << 30
LEAST_CACHE = 1 << 20  # that rowfs accepts; only a small --scale reaches it
WIDTHS = (11, 19, 27, 17, 9, 11, 8, 8, 0)


def print_line(*texts: str) -> None:
    print(" ".join(map(str.ljust, texts, WIDTHS, strict=False)).rstrip(), flush=True)


def measure_contender(cell: Cell, contender: str, case: Case) -> Measurement:
    return measure(case, cell.row.contenders[contender])


@dataclass
class Runner:
    directory: Path
    scale: float
    repeat: int
    results: Results

    def data(self, cell: Cell, contender: str) -> Data:
        """Makes what is missing. Only other mounts need the forms that their own tools make."""
        name = cell.row.data or cell.variant.data
        forms = ["loose", cell.form, *cell.row.more_forms]
        if contender in MOUNTS and contender not in ("rowfs", "local"):
            forms += [
                form for form in (f"{cell.form}-index", "squashfs") if form in DATA_SETS[name]
            ]
        data = Data(self.directory / name, self.scale)
        data.make({form: DATA_SETS[name][form] for form in forms})
        return data

    def measure(self, cell: Cell, contender: str, scratch: Path) -> Measurement:
        data, share = self.data(cell, contender), cell.row.cache_share
        case = Case(
            data=data,
            form=cell.form,
            link=cell.row.link or cell.variant.link,
            readers=cell.readers,
            cache_limit=max(int(data.size * share), LEAST_CACHE) if share else ROOMY_CACHE,
            scratch=scratch,
            more_forms=cell.row.more_forms,
            light=cell.row.light,
        )
        if contender == "rowfs" and not case.light:
            make_catalog(case)
        once = partial(measure_contender, cell, contender, case)
        if cell.variant.ordinary_user:
            once = partial(as_ordinary_user, data.directory, scratch, once)
        return median([once() for _ in range(self.repeat)])

    def run(self, entries: list[tuple[Cell, str]]) -> bool:
        """Goes on past a contender that fails, and then returns false."""
        print_line("variant", *DETAIL)
        for cell, contender in entries:
            with tempfile.TemporaryDirectory(prefix="run-", dir=self.directory) as scratch:
                try:
                    measurement = self.measure(cell, contender, Path(scratch))
                except (TrialError, OSError) as error:
                    measurement = Measurement(error=str(error).replace(scratch, "."))
            print_line(cell.variant_name, *detail_line(cell, contender, measurement))
            self.results.measurements[cell.key(contender)] = measurement
            self.results.save()
        return not any(self.results.measurements[cell.key(name)].error for cell, name in entries)
