"""Who wins where, and at what cost, as figures."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Rectangle

from recoexp import wording
from recoexp.evaluation.metrics import Metric
from recoexp.reporting import marks
from recoexp.reporting.canvas import line_style, wrapped
from recoexp.reporting.frames import select
from recoexp.studies.sweep.report.design import FACTORS, Design
from recoexp.studies.sweep.report.scales import for_times

_TILE = 0.72  # inches
_WIDEST = 16


def winners_map(rows: pd.DataFrame, methods: list[str], design: Design, title: str) -> Figure:
    """A tile for each cell: shaded around a winner's marker, or white with all who are tied."""
    keys: list[Line2D | Patch] = [*marks.method_keys(methods, rows["method"], linestyle="none")]
    keys.append(Patch(facecolor="0.75", edgecolor="black", label="beats all others"))
    keys.append(Patch(facecolor="white", edgecolor="0.7", label="tie, best mean first"))
    panels: list[tuple[pd.DataFrame, dict[str, float], str, str | None]]
    if design.lines:
        panels = [(select(rows, **design.held(f)), design.held(f), f, None) for f in FACTORS]
        columns, across, down = 1, max(map(len, design.values.values())), 1
    else:
        held = [{"density": value} for value in design.values["density"]]
        panels = [(select(rows, **each), each, "m", "n") for each in held]
        columns = int(np.ceil(np.sqrt(len(panels))))
        across, down = len(design.values["m"]), len(design.values["n"])
    lines = -(-len(panels) // columns)
    tile = min(_TILE, _WIDEST / max(columns * across, lines * down))
    width = max(6.5, columns * (across * tile * 1.2 + 0.9))
    height = lines * (down * tile + 0.9) + 0.5 + marks.legend_shape(keys, width)[1]
    figure = Figure(figsize=(width, height), layout="constrained")
    for place, (cells, fixed, x, y) in enumerate(panels):
        axes = figure.add_subplot(lines, columns, place + 1)
        axes.set_title(wording.point(**fixed))
        _draw_tiles(axes, cells, methods, design, x, y, tile / _TILE)
    figure.suptitle(wrapped(title, int(width * 9)))
    marks.add_legend(figure, keys, "outside lower center")
    return figure


def _draw_tiles(
    axes: Axes,
    rows: pd.DataFrame,
    methods: list[str],
    design: Design,
    x: str,
    y: str | None,
    zoom: float,
) -> None:
    xs, ys = design.values[x], design.values[y] if y else [0]
    spots: dict[str, list[tuple[float, float, float]]] = {}
    for _, cell in rows.groupby(list(FACTORS)):
        i, j = xs.index(cell[x].iloc[0]), ys.index(cell[y].iloc[0]) if y else 0
        labels = list(cell["method"])
        won = cell["standing"].iloc[0] == "winner"
        face = to_rgba(line_style(methods.index(labels[0]))["color"], 0.35) if won else "white"
        edge = "black" if won else "0.7"
        axes.add_artist(Rectangle((i - 0.47, j - 0.47), 0.94, 0.94, facecolor=face, edgecolor=edge))
        per_row = max(3, int(np.ceil(np.sqrt(len(labels)))))
        columns, lines = min(per_row, len(labels)), -(-len(labels) // per_row)
        for k, label in enumerate(labels):
            dx, dy = k % per_row - (columns - 1) / 2, (lines - 1) / 2 - k // per_row
            size = zoom * (15 if won else 24 / per_row)
            spots.setdefault(label, []).append(
                (i + 0.8 * dx / per_row, j + 0.9 * dy / per_row, size**2)
            )
    for label, points in spots.items():
        style = line_style(methods.index(label))
        axes.scatter(
            *zip(*points, strict=True), color=style["color"], marker=style["marker"], zorder=3
        )
    axes.set(xlim=(-0.5, len(xs) - 0.5), ylim=(-0.5, len(ys) - 0.5))
    axes.set_xticks(range(len(xs)), map(wording.level, xs))
    axes.set_yticks(range(len(ys)) if y else [], map(wording.level, ys) if y else [])
    axes.set(
        xlabel=wording.NOUNS[x].capitalize(), ylabel=wording.NOUNS[y].capitalize() if y else ""
    )
    axes.tick_params(length=0)
    axes.grid(False)
    axes.spines[:].set_visible(False)


def tradeoff_figure(
    rows: pd.DataFrame, methods: list[str], design: Design, metric: Metric, title: str
) -> Figure:
    ring: dict[str, Any] = {
        "marker": "o",
        "markersize": 15,
        "markerfacecolor": "none",
        "color": "black",
    }
    ring |= {"linewidth": 0.8}
    keys = marks.method_keys(methods, rows["method"], linestyle="none")
    keys.append(Line2D([], [], label="beats all cheaper", **ring))
    figure = Figure(figsize=(9, 4.4 + marks.legend_shape(keys, 9)[1]), layout="constrained")
    panels = figure.subplots(1, len(design.showcase), squeeze=False, sharey=True)[0]
    for axes, cell in zip(panels, design.showcase, strict=True):
        own = select(rows, **cell).sort_values("seconds")
        times = 1000 * own["seconds"].clip(lower=1e-6).to_numpy()
        ruler = for_times(times)
        own = own.assign(x=ruler.place(times))
        for place, label in enumerate(own["method"]):
            row, style = own.iloc[[place]], line_style(methods.index(label))
            marks.draw_intervals(axes, row["x"], row["ci_low"], row["ci_high"], style["color"])
            axes.plot(row["x"], row["mean"], **marks.dot(style))
        worth = select(own, worth_cost=True)
        axes.plot(worth["x"], worth["mean"], **ring, zorder=1)
        ruler.apply(axes.xaxis)
        axes.margins(y=0.1)
        axes.set(title=wording.point(**cell), xlabel="CPU milliseconds to fit and predict")
    panels[0].set_ylabel(marks.axis_title(metric))
    figure.suptitle(wrapped(title, 80))
    marks.add_legend(figure, keys, "outside lower center")
    return figure
