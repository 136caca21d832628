"""Draws rowfs's ratio to the best peer in each row of the base table."""

import textwrap
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from .report import field_of, title
from .results import Results
from .table import BASE, Cell
from .targets import best_peer, ratio

WIN, LOSS, INK = "#2b6cb0", "#c53030", "#333333"


def draw_chart(results: Results, path: Path) -> None:
    figure = Figure(figsize=(10, 7), layout="constrained")
    axes = figure.subplots()
    for cell in (Cell("base", row) for row in BASE):
        field = field_of(results, cell)
        best, fastest = best_peer(field), best_peer(field, within_limit=False)
        if "rowfs" not in field or not fastest:
            continue
        label, times = (
            textwrap.fill(title(cell).replace("`", ""), 40),
            ratio(field, best or fastest),
        )
        notes = [f"{times:.2f}x {best}"] if best else []
        if fastest != best:
            notes.append(f"{ratio(field, fastest):.2f}x {fastest}, which overran its cache")
        bar = axes.barh(label, times - 1, left=1, height=0.6, color=WIN if times >= 1 else LOSS)
        axes.text(
            max(times, 1) * 1.08, bar[0].get_center()[1], "\n".join(notes), size=8, va="center"
        )

    axes.set_xscale("log")
    axes.set_xlim(min(0.5, axes.get_xlim()[0]), axes.get_xlim()[1] * 50)
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.axvline(1, color=INK, linewidth=1)
    axes.invert_yaxis()
    axes.set_xlabel("speed of rowfs over that of the best peer")
    axes.spines[["top", "right", "left"]].set_visible(False)
    # The same results give the same file.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "rowfs"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
