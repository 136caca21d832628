"""Tables of the results, for a terminal, docs/results.md and docs/results.csv."""

import csv
from collections.abc import Iterable, Sequence
from dataclasses import astuple, fields
from pathlib import Path

from .commands import COMMAND_ROWS
from .generate import SIZES
from .results import Measurement, Results
from .table import BASE, CONDITIONS, VARIANTS, Cell
from .targets import MIB, Field, Verdict, best_peer, ratio

BEGIN, END = "<!-- begin results -->", "<!-- end results -->"
SUMMARY = ("work", "rowfs", "best peer", "ratio", "past the limit", "of ceiling", "targets")
DETAIL = ("row", "contender", "result", "requests", "fetched MB", "of read", "RSS MiB", "cache MiB")

# No user feels a command that takes less, so it has no target.
UNNOTICED_SECONDS = 0.02


def measured(results: Results, cell: Cell) -> dict[str, Measurement]:
    keys = {name: cell.key(name) for name in cell.contenders}
    return {n: results.measurements[key] for n, key in keys.items() if key in results.measurements}


def field_of(results: Results, cell: Cell) -> Field:
    return {name: m for name, m in measured(results, cell).items() if not m.error}


def figure(cell: Cell, m: Measurement) -> str:
    unit = cell.row.unit
    if unit == "s":
        text = f"{m.seconds:.3g}"
    else:
        text = f"{m.size / m.seconds / 1e6 if unit == 'MB/s' else m.amount / m.seconds:,.0f}"
    return f"{text} {unit}{'' if m.complete else '†'}"


def title(cell: Cell) -> str:
    return cell.row.title + (f", {cell.readers} readers" if cell.readers > 1 else "")


def verdicts(cell: Cell, field: Field) -> list[Verdict]:
    found = [target.judge(field) for target in cell.targets]
    return [*found, Verdict("cache limit", False)] if field["rowfs"].overran else found


def summary_line(results: Results, cell: Cell, label: str) -> list[str]:
    field = field_of(results, cell)
    if "rowfs" not in field:
        state = "**failed**" if "rowfs" in measured(results, cell) else "not run"
        return [label, state, *[""] * (len(SUMMARY) - 2)]

    best, fastest = best_peer(field), best_peer(field, within_limit=False)
    ceiling = next((name for name in ("ceiling", "local") if name in field), None)
    marks = {True: "met {}", False: "**missed** {}", None: "unjudged {}"}
    notes = [marks[verdict.met].format(verdict.text) for verdict in verdicts(cell, field)]
    if absent := [name for name in cell.contenders if name not in field]:
        notes.append(f"no figure for {', '.join(absent)}")
    return [
        label,
        figure(cell, field["rowfs"]),
        f"{best} {figure(cell, field[best])}" if best else "",
        f"{ratio(field, best):.2f}x" if best else "",
        f"{ratio(field, fastest):.2f}x {fastest}‡" if fastest and fastest != best else "",
        f"{ratio(field, ceiling):.0%}" if ceiling else "",
        "; ".join(notes),
    ]


def detail_line(cell: Cell, contender: str, m: Measurement) -> list[str]:
    if m.error:
        return [cell.row_name, contender, f"**failed**: {m.error}", *[""] * (len(DETAIL) - 3)]
    return [
        cell.row_name,
        contender,
        figure(cell, m),
        f"{m.requests:,}",
        f"{m.fetched / 1e6:,.0f}",
        f"{m.per_byte(m.fetched):.0%}",
        f"{m.memory / MIB:,.0f}" if m.memory else "",
        f"{m.cache_peak / MIB:,.0f} of {m.cache_limit / MIB:,.0f}{'‡' if m.overran else ''}",
    ]


def size_text(results: Results, cell: Cell) -> str:
    """rowfs's time, its ratio to the best peer and its share of the ceiling; bold if it missed."""
    field = field_of(results, cell)
    if "rowfs" not in field:
        return "**failed**" if "rowfs" in measured(results, cell) else ""
    ours, best = field["rowfs"], best_peer(field)
    parts = [f"{ours.seconds * 1e3:,.{1 if ours.seconds < 0.1 else 0}f} ms"]
    parts[0] += "" if ours.complete else "†"
    if best:
        parts.append(f"{ratio(field, best):.2f}x {best}")
    if "ceiling" in field:
        parts.append(f"{ratio(field, 'ceiling'):.0%}")
    parts += [f"no {name}" for name in cell.contenders if name not in field]
    missed = any(verdict.met is False for verdict in verdicts(cell, field))
    return (
        f"**{', '.join(parts)}**"
        if missed and ours.seconds >= UNNOTICED_SECONDS
        else ", ".join(parts)
    )


def size_texts(results: Results, row: str, sizes: Iterable[str]) -> list[str]:
    return [size_text(results, Cell(size, row)) for size in sizes]


def table(head: Sequence[str], lines: Iterable[Sequence[str]]) -> str:
    """Leaves out the columns that are empty."""
    columns = [
        (name, "---", *texts) for name, *texts in zip(head, *lines, strict=True) if any(texts)
    ]
    rows = zip(*columns, strict=True)
    return "\n".join(f"| {' | '.join(text.replace('|', '/') for text in row)} |" for row in rows)


def aligned(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows)


def terminal_summary(results: Results, cells: Sequence[Cell]) -> str:
    sized = [cell for cell in cells if cell.variant_name in SIZES]
    sizes = list(dict.fromkeys(cell.variant_name for cell in sized))
    rows = dict.fromkeys(cell.row_name for cell in sized)
    by_size = [[row, *size_texts(results, row, sizes)] for row in rows]
    others = [
        summary_line(results, c, f"{c.variant_name}/{c.row_name}") for c in cells if c not in sized
    ]
    tables = [(SUMMARY, others), (("row", *sizes), by_size)]
    return "\n\n".join(aligned([head, *lines]) for head, lines in tables if lines)


def sizes_section(results: Results) -> str:
    head = ["row", "work", *(f"{VARIANTS[size].title} (`{size}`)" for size in SIZES)]
    lines = (
        [name, row.title, *size_texts(results, name, SIZES)] for name, row in COMMAND_ROWS.items()
    )
    legend = (
        "A cell has rowfs's time, its speed over that of the best peer, and its share of the limit."
        " Bold misses the target: 0.95x, or 80% where there is no peer."
        f" A command that takes under {UNNOTICED_SECONDS * 1e3:g} ms has none."
    )
    return "\n\n".join(["### Every command, at three sizes", legend, table(head, lines)])


def variant_section(results: Results, name: str) -> str:
    variant = VARIANTS[name]
    cells = [Cell(name, row) for row in variant.rows]
    parts = [
        f"### {variant.title} (`{name}`)",
        table(SUMMARY, (summary_line(results, cell, title(cell)) for cell in cells)),
    ]
    left_out = [row for row in BASE if row not in variant.rows]
    left_out += [] if variant.parquet else variant.without
    if left_out and (name in CONDITIONS or variant.parquet):
        parts.append(f"Not part of this variant: {', '.join(left_out)}.")
    return "\n\n".join(parts)


def write_details(results: Results, path: Path) -> None:
    """Each measurement once, under the variant and row that it was taken in."""
    cells = (Cell(name, row) for name, variant in VARIANTS.items() for row in variant.rows)
    lines = (
        [cell.variant_name, cell.row_name, name, *astuple(m)]
        for cell in cells
        for name, m in measured(results, cell).items()
        if cell.home(name) == cell
    )
    head = ["variant", "row", "contender", *(field.name for field in fields(Measurement))]
    with path.open("w") as file:
        csv.writer(file, lineterminator="\n").writerows([head, *lines])


def write_page(results: Results, page: Path) -> None:
    """Replaces what stands between the page's markers."""
    before, _, rest = page.read_text().partition(BEGIN)
    _, found, after = rest.partition(END)
    if not found:
        raise SystemExit(f"{page}: no {BEGIN} and {END} to write between")
    runs = sorted({m.runs for m in results.measurements.values()})
    facts = results.machine | {"runs a figure": " or ".join(map(str, runs))}
    parts = [table(("measured on", ""), facts.items())]
    parts += [variant_section(results, name) for name in VARIANTS if name not in SIZES]
    parts.append(sizes_section(results))
    page.write_text("\n\n".join([before + BEGIN, *parts, END + after]))
