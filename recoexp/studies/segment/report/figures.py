"""The map and the scree plot, with a panel for each representation."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from recoexp.reporting.canvas import line_style, wrapped

_BADGE = {"boxstyle": "round,pad=0.2", "facecolor": "white", "alpha": 0.85, "linewidth": 0.6}
_MOST_IN_LEGEND = 8
_BINS = 50


def map_figure(rows: pd.DataFrame, of: str) -> Figure:
    def draw(axes: Axes, own: pd.DataFrame) -> None:
        if own["y"].isna().all():
            _draw_line(axes, own, of)
        else:
            _draw_plane(axes, own)

    return _panels(rows, f"segments of {of}", draw)


def scree_figure(rows: pd.DataFrame, of: str) -> Figure:
    """One dimension makes no curve, so it has a panel only if there is no other."""
    curves = rows[rows.duplicated("representation", keep=False)]
    return _panels(curves if len(curves) else rows, f"components of the {of}", _draw_scree)


def _panels(rows: pd.DataFrame, title: str, draw: Callable[[Axes, pd.DataFrame], None]) -> Figure:
    groups = rows.groupby("representation", sort=False)
    across = min(len(groups), 2)
    down = -(-len(groups) // across)
    figure = Figure(figsize=(9, 0.4 + (3.4 if across > 1 else 5) * down), layout="constrained")
    for place, (label, own) in enumerate(groups, 1):
        axes = figure.add_subplot(down, across, place)
        axes.set_title(wrapped(label, 45), fontweight="bold")
        draw(axes, own)
    figure.suptitle(wrapped(f"{rows['dataset'].iloc[0]}: {title}", 80))
    return figure


def _draw_plane(axes: Axes, rows: pd.DataFrame) -> None:
    """Segments differ by marker, and in being filled or hollow, and each has its number on it."""
    size = float(np.clip(120 / np.sqrt(len(rows)), 2, 5))
    for segment, own in rows.groupby("segment"):
        style = line_style(segment - 1)
        style.update(linestyle="none", markersize=size, markeredgewidth=0.5, alpha=0.75)
        style.update(markerfacecolor="none" if segment % 2 else style["color"])
        axes.plot(own["x"], own["y"], label=str(segment), rasterized=True, **style)
        _badge(axes, segment, own["x"].mean(), own["y"].mean())
    if rows["segment"].max() <= _MOST_IN_LEGEND:
        place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1), "borderaxespad": 0}
        axes.legend(markerscale=6 / size, handlelength=1, handletextpad=0.3, **place)
    axes.set(xlabel="Component 1", ylabel="Component 2")


def _draw_line(axes: Axes, rows: pd.DataFrame, of: str) -> None:
    """In one dimension, the map is a histogram."""
    edges = np.histogram_bin_edges(rows["x"], _BINS)
    below = np.zeros(_BINS)
    for segment, own in rows.groupby("segment"):
        counts = np.histogram(own["x"], edges)[0]
        colour = line_style(segment - 1)["color"]
        look: dict[str, Any] = {
            "color": colour,
            "alpha": 0.35 if segment % 2 else 0.9,
            "linewidth": 0,
        }
        axes.stairs(below + counts, edges, baseline=below, fill=True, **look)
        _badge(axes, segment, own["x"].mean(), 0.93, axes.get_xaxis_transform())
        below = below + counts
    axes.margins(y=0.2)
    axes.set(xlabel="The one dimension, centred", ylabel=of.capitalize())


def _badge(axes: Axes, segment: int, x: float, y: float, transform: object = None) -> None:
    look: dict[str, Any] = {"ha": "center", "va": "center", "fontweight": "bold", "bbox": _BADGE}
    axes.text(x, y, str(segment), transform=transform or axes.transData, **look)


def _draw_scree(axes: Axes, rows: pd.DataFrame) -> None:
    used = rows[rows["used"]]
    look: dict[str, Any] = {
        "color": "#0072B2",
        "marker": "o",
        "markersize": 5 if len(rows) <= 40 else 2,
    }
    axes.plot(rows["component"], rows["share"], markerfacecolor="white", **look)
    axes.plot(used["component"], used["share"], **look)
    count = f"{len(used)} used (filled)" if len(used) < len(rows) else f"{len(used)} shown"
    note = f"{count}: {used['cumulative'].iloc[-1]:.1%} of the variance"
    axes.text(0.98, 0.98, note, transform=axes.transAxes, ha="right", va="top")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set(xlabel="Component", ylabel="Share of variance", ylim=(0, 1.2 * rows["share"].max()))
