"""The map and the scree plot, with a panel for each representation. `of` is "users" or "items"."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter
from matplotlib.transforms import Transform

from recoexp.files import file_name
from recoexp.reporting.canvas import NORMAL, SMALL, PlannedFigure
from recoexp.reporting.fonts import fitted
from recoexp.reporting.look import Look, in_parts, part_name
from recoexp.reporting.styles import line_style
from recoexp.statistics.rows import Tables

_NUMBER_BOX = {"boxstyle": "round,pad=0.2", "facecolor": "white", "alpha": 0.85, "linewidth": 0.6}
_MOST_IN_LEGEND = 8
_MOST_LARGE_MARKERS = 40
_BINS = 50
_PANEL_HEIGHT = 2.3  # inches, with its labels
_MOST_ROWS = 3


def all_figures(look: Look, tables: Tables, of: str) -> list[PlannedFigure]:
    planned = []
    if "segments" in tables:
        for dataset, rows in tables["segments"].groupby("dataset", sort=False):
            caption = f"the {of} on each representation's first two components."
            figure = _Panels("map", f"segments of {of}", caption, partial(_draw_map, of=of), "main")
            planned += figure.planned(look, dataset, rows)
    if "scree" in tables:
        for dataset, rows in tables["scree"].groupby("dataset", sort=False):
            # A single component makes no curve, so it gets a panel only if there would be no other.
            has_several_components = rows.duplicated("representation", keep=False)
            if has_several_components.any():
                rows = rows[has_several_components]
            caption = "each principal component's share of the variance."
            figure = _Panels("scree", f"components of the {of}", caption, _draw_scree, "figures")
            planned += figure.planned(look, dataset, rows)
    return planned


class _Panels(NamedTuple):
    """A kind of figure. Panels that overfill a page are split off."""

    kind: str
    title: str
    caption: str
    draw_panel: Callable[[Axes, pd.DataFrame], None]
    place: str

    def planned(self, look: Look, dataset: str, rows: pd.DataFrame) -> list[PlannedFigure]:
        across = 1 if look.is_narrow else 2
        caption = f"{look.name(dataset)}: {self.caption}"
        planned = []
        parts = in_parts(rows["representation"].unique(), across * _MOST_ROWS)
        for number, labels in enumerate(parts, 1):
            part = rows[rows["representation"].isin(labels)]
            draw = partial(self._draw, look, part, min(across, len(labels)))
            name = part_name(f"{self.kind}_{file_name(dataset)}", number)
            planned.append(PlannedFigure(name, caption, draw, self.place, dataset))
        return planned

    def _draw(self, look: Look, rows: pd.DataFrame, across: int) -> Figure:
        representations = rows.groupby("representation", sort=False)
        down = math.ceil(len(representations) / across)
        height = max(down * _PANEL_HEIGHT, 0.55 * look.width / across)
        figure = look.figure(height, f"{look.name(rows['dataset'].iloc[0])}: {self.title}")
        for place, (label, panel_rows) in enumerate(representations, 1):
            axes = figure.add_subplot(down, across, place)
            title = fitted(look.name(label), 0.65 * look.width / across, NORMAL)
            axes.set_title(title, fontweight="bold", size=NORMAL)
            self.draw_panel(axes, panel_rows)
        return figure


def _draw_map(axes: Axes, members: pd.DataFrame, of: str) -> None:
    if members["y"].isna().all():
        _draw_histogram(axes, members, of)
    else:
        _draw_scatter(axes, members)


def _draw_scatter(axes: Axes, rows: pd.DataFrame) -> None:
    """Draw the map. To read in grey, segments differ in marker, and odd ones are hollow."""
    size = float(np.clip(80 / np.sqrt(len(rows)), 1.5, 4))
    for segment, members in rows.groupby("segment"):
        style = line_style(segment - 1)
        style.update(linestyle="none", markersize=size, markeredgewidth=0.5, alpha=0.75)
        if segment % 2 == 1:
            style["markerfacecolor"] = "none"
        axes.plot(members["x"], members["y"], label=str(segment), rasterized=True, **style)
        _write_number(axes, segment, members["x"].mean(), members["y"].mean(), axes.transData)
    if rows["segment"].max() <= _MOST_IN_LEGEND:
        axes.legend(
            loc="upper left",
            bbox_to_anchor=(1, 1),
            borderaxespad=0,
            markerscale=6 / size,
            handlelength=1,
            handletextpad=0.3,
        )
    axes.set(xlabel="Component 1", ylabel="Component 2")


def _draw_histogram(axes: Axes, rows: pd.DataFrame, of: str) -> None:
    """Draw the map of a representation that has one dimension, as a stacked histogram."""
    edges = np.histogram_bin_edges(rows["x"], _BINS)
    bottom = np.zeros(_BINS)
    for segment, members in rows.groupby("segment"):
        counts, _ = np.histogram(members["x"], edges)
        top = bottom + counts
        colour = line_style(segment - 1)["color"]
        alpha = 0.35 if segment % 2 == 1 else 0.9
        axes.stairs(top, edges, baseline=bottom, fill=True, color=colour, alpha=alpha, linewidth=0)
        _write_number(axes, segment, members["x"].mean(), 0.93, axes.get_xaxis_transform())
        bottom = top
    axes.margins(y=0.2)
    axes.set(xlabel="The one dimension, centred", ylabel=of.capitalize())


def _write_number(axes: Axes, segment: int, x: float, y: float, transform: Transform) -> None:
    axes.text(
        x,
        y,
        str(segment),
        transform=transform,
        ha="center",
        va="center",
        fontweight="bold",
        bbox=_NUMBER_BOX,
    )


def _draw_scree(axes: Axes, rows: pd.DataFrame) -> None:
    used = rows[rows["used"]]
    size = 4 if len(rows) <= _MOST_LARGE_MARKERS else 2
    plot = partial(axes.plot, color="#0072B2", marker="o", markersize=size)
    plot(rows["component"], rows["share"], markerfacecolor="white")
    plot(used["component"], used["share"])
    count = f"{len(used)} shown"
    if len(used) < len(rows):
        count = f"{len(used)} used (filled)"
    note = f"{count}: {used['cumulative'].iloc[-1]:.1%} of the variance"
    axes.text(0.98, 0.98, note, transform=axes.transAxes, ha="right", va="top", size=SMALL)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set(xlabel="Component", ylabel="Share of variance", ylim=(0, 1.2 * rows["share"].max()))
