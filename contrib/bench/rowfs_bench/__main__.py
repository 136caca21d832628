"""Runs rowfs and its peers side by side, checks the bytes, and prints ratios and targets.
Each result is merged into a file, so a later run need only measure what has changed."""

import argparse
import signal
import sys
from collections.abc import Callable, Collection
from pathlib import Path

from .machine import describe_machine
from .places import ROOT, TOOLS
from .report import terminal_summary, write_details, write_page
from .results import Results
from .runner import Runner
from .table import ROWS, VARIANTS, Cell

CONTENDERS = list(dict.fromkeys(name for row in ROWS.values() for name in row.contenders))
COMMANDS = {
    "measure": "run the contenders, then show",
    "show": "print the ratios from the results file",
    "prepare": "only make the data sets and the peers' indexes",
    "docs": "write docs/results.md, results.csv and the chart",
}


def names(known: Collection[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        chosen = list(known) if text == "all" else text.split(",")
        if unknown := [name for name in chosen if name not in known]:
            raise argparse.ArgumentTypeError(f"no {unknown[0]}; choose from {', '.join(known)}")
        return chosen

    return parse


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="contrib/bench/run", description=__doc__)
    add = parser.add_argument
    commands = "; ".join(f"{name}: {text}" for name, text in COMMANDS.items())
    add("command", nargs="?", choices=COMMANDS, default="measure", help=commands)
    for option, known, default in (
        ("variants", VARIANTS, "base"),
        ("rows", ROWS, "all"),
        ("contenders", CONTENDERS, "all"),
    ):
        text = f"all, or some of {', '.join(known)} (default: {default})"
        add(f"-{option[0]}", f"--{option}", type=names(known), default=default, help=text)
    add("--missing", action="store_true", help="measure only what has no figure yet")
    add("--repeat", type=int, default=1, metavar="N", help="keep the median of N runs")
    add("--scale", type=float, default=1, help="of the data; small values are for debugging")
    add("--directory", type=Path, default=TOOLS / "bench", help="for data, caches and results")
    add("--docs", type=Path, default=ROOT / "docs", help="where results.md is")
    return parser


def entries_of(cells: list[Cell], contenders: list[str]) -> list[tuple[Cell, str]]:
    """Each measurement once, though several cells may use it."""
    pairs = ((cell.home(name), name) for cell in cells for name in cell.contenders)
    return [(cell, name) for cell, name in dict.fromkeys(pairs) if name in contenders]


def main() -> int:
    # A shell's background job ignores SIGINT. So would a contender, and work on past its time box.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    parser = make_parser()
    options = parser.parse_args()
    cells = [Cell(v, r) for v in options.variants for r in VARIANTS[v].rows if r in options.rows]
    entries = entries_of(cells, options.contenders)
    if not entries:
        parser.error("these variants have none of these rows, or the rows none of these contenders")
    if options.repeat < 1 or options.scale <= 0:
        parser.error("--repeat and --scale must be positive")

    directory = options.directory.resolve() / f"scale-{options.scale:g}"
    directory.mkdir(parents=True, exist_ok=True)
    results = Results.load(directory / "results.json")
    runner = Runner(directory, options.scale, options.repeat, results)
    succeeded = True
    if options.command == "prepare":
        for cell, contender in entries:
            runner.data(cell, contender)
    elif options.command == "docs":
        from .chart import draw_chart  # matplotlib takes a second to load

        if not results.measurements:
            parser.error(f"{results.path} has no results: measure first")
        write_page(results, options.docs / "results.md")
        write_details(results, options.docs / "results.csv")
        draw_chart(results, options.docs / "performance.svg")
    else:
        if options.command == "measure":
            known = [
                key for key, m in results.measurements.items() if options.missing and not m.error
            ]
            results.machine = describe_machine(directory) | {"scale": f"{options.scale:g}"}
            succeeded = runner.run([(c, name) for c, name in entries if c.key(name) not in known])
            print()
        print(terminal_summary(results, cells))
    return 0 if succeeded else 1


if __name__ == "__main__":
    sys.exit(main())
