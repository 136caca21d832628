"""Draws rowfs's ratio to the best peer in each row of the base table."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from .report import field_of, title
from .results import Results
from .table import BASE, Cell
from .targets import best_peer, ratio

WIN, LOSS, INK = "#2b6cb0", "#c53030", "#333333"


def draw_chart(results: Results, path: Path) -> None:
    figure = Figure(figsize=(10, 6), layout="constrained")
    axes = figure.subplots()
    for cell in (Cell("base", row) for row in BASE):
        field = field_of(results, cell)
        best, fastest = best_peer(field), best_peer(field, within_limit=False)
        if "rowfs" not in field or not fastest:
            continue
        label, times = title(cell).replace("`", ""), ratio(field, best or fastest)
        note = f"{times:.1f}x {best or fastest}"
        if fastest != best:
            note += f" ({ratio(field, fastest):.1f}x a peer that overran its cache)"
        axes.barh(label, times - 1, left=1, height=0.6, color=WIN if times >= 1 else LOSS)
        axes.annotate(note, (max(times, 1), label), (4, -3), textcoords="offset points", size=8)

    axes.set_xscale("log")
    axes.set_xlim(min(0.5, axes.get_xlim()[0]), axes.get_xlim()[1] * 100)
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.axvline(1, color=INK, linewidth=1)
    axes.invert_yaxis()
    axes.set_xlabel("speed of rowfs over that of the best peer")
    axes.spines[["top", "right", "left"]].set_visible(False)
    # The same results give the same file.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "rowfs"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
