"""Panels with a line for each method against one factor, at the figure's printed size."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.transforms import ScaledTranslation

from recoexp import wording
from recoexp.evaluation.cells import FACTORS
from recoexp.reporting.canvas import NORMAL, SMALL
from recoexp.reporting.fonts import fitted, text_width
from recoexp.reporting.frames import rows_where
from recoexp.reporting.look import Look, draw_intervals, line_height, methods_on_scale, text_height
from recoexp.reporting.styles import Style
from recoexp.studies.sweep.report import axes as scales
from recoexp.studies.sweep.report.grid_shape import GridShape

_HOLLOW: dict[str, Any] = {"linestyle": "none", "markerfacecolor": "white", "markersize": 4.5}
_OWN_SIZE: dict[str, Any] = {"color": "0.85", "linewidth": 5, "zorder": 1}
# The panels are placed here, in inches. A layout engine would triple the time that a figure takes.
_GAP = 0.1
_BELOW_AXIS = 0.34
_MOST_SIDESTEP = 0.1  # over which the methods are spread, so that their bars do not hide each other


@dataclass(frozen=True, eq=False)
class Series:
    """What a y axis shows."""

    points: pd.DataFrame  # the factors, method, mean, ci_low, ci_high and supported
    title: str
    kind: Literal["score", "share", "time"] = "score"
    higher_is_better: bool = False
    shows_all: bool = False  # or else a method that is far behind may lie off the scale


class Panel(NamedTuple):
    series: Series
    factor: str  # the one on the x axis
    fixed: dict[str, float]  # the values of the others
    title: str = ""

    @property
    def points(self) -> pd.DataFrame:
        return rows_where(self.series.points, **self.fixed)


def line_figure(
    look: Look, grid: GridShape, panels: list[list[Panel]], title: str, panel_height: float
) -> Figure:
    """Draw these rows of panels. Those of one series have the same y axis."""
    flat = [panel for row in panels for panel in row]
    y_axes = {}
    for series in dict.fromkeys(panel.series for panel in flat):
        points = pd.concat([panel.points for panel in flat if panel.series is series])
        y_axes[series] = _y_axis(series, points, panel_height)

    # A panel repeats no label of the one to its left, or of the one below it.
    has_y_labels = [
        i == 0 or p.series is not panels[0][i - 1].series for i, p in enumerate(panels[0])
    ]
    has_x_labels = [row[0].factor != below[0].factor for row, below in pairwise(panels)] + [True]
    y_titles = {series: fitted(series.title, panel_height + 0.15, NORMAL) for series in y_axes}
    lefts = []  # the room to the left of each column
    for column, is_labelled in enumerate(has_y_labels):
        needs = [0.0]
        if is_labelled:
            series_here = [row[column].series for row in panels]
            needs = [y_axes[s].label_width + text_height(y_titles[s], NORMAL) for s in series_here]
        lefts.append(max(needs) + _GAP + 0.06 * is_labelled)
    width = (look.width - sum(lefts) - 0.06) / len(lefts)
    titles = [[fitted(panel.title, width + 0.05, SMALL) for panel in row] for row in panels]
    tops = [max(text_height(text, SMALL) for text in row) + _GAP for row in titles]
    height = sum(tops) + len(panels) * panel_height + _BELOW_AXIS * sum(has_x_labels)

    x_axes = {p.factor: scales.factor_axis(grid.values[p.factor], width) for p in flat}
    marked = [
        name for name, axis in x_axes.items() if axis.limits[0] < grid.own[name] < axis.limits[1]
    ]
    handles = _handles(look, flat, shows_own_size=bool(marked))
    figure = look.figure(height, title, handles, laid_out=False)
    y = look.legend(handles).height + height
    for row, top, row_titles, is_labelled in zip(panels, tops, titles, has_x_labels, strict=True):
        y -= top + panel_height
        x = 0.0
        for column, panel in enumerate(row):
            x += lefts[column]
            box = np.array([x, y, width, panel_height]) / np.tile(figure.get_size_inches(), 2)
            axes = figure.add_axes(tuple(box))
            x += width
            x_axes[panel.factor].apply_to_x(axes, labelled=is_labelled)
            y_axes[panel.series].apply_to_y(axes, labelled=has_y_labels[column])
            axes.set_title(row_titles[column])
            if is_labelled:
                axes.set_xlabel(FACTORS[panel.factor].title.capitalize())
            if has_y_labels[column]:
                axes.set_ylabel(y_titles[panel.series], va="top")
            # Fixed places save matplotlib from working them out, as it does even for empty labels.
            axes.xaxis.set_label_coords(0.5, -(0.07 + line_height(SMALL)) / panel_height)
            axes.yaxis.set_label_coords(-(lefts[column] - 0.04 - 0.04 * bool(column)) / width, 0.5)
            if panel.factor in marked:
                axes.axvline(grid.own[panel.factor], **_OWN_SIZE)
            _draw_methods(axes, look, panel, width)
        y -= _BELOW_AXIS * is_labelled
    return figure


def _y_axis(series: Series, points: pd.DataFrame, height: float) -> scales.AxisLayout:
    is_on_scale = np.ones(len(points), bool)
    if series.kind != "time" and not series.shows_all:
        on_scale = methods_on_scale(points, higher_is_better=series.higher_is_better)
        is_on_scale = points["method"].isin(on_scale) | points["mean"].isna()
    values = points[is_on_scale][["mean", "ci_low", "ci_high"]].to_numpy().ravel()
    values = values[np.isfinite(values)]
    if not is_on_scale.all():  # leave a line for the names of the others
        room = np.ptp(values) * line_height(SMALL) / height
        values = np.append(
            values, values.min() - room if series.higher_is_better else values.max() + room
        )
    most_ticks = max(3, int(height / 0.24))
    if series.kind == "share":
        return scales.share_axis(values, most_ticks)
    if series.kind == "score":
        return scales.error_axis(values, most_ticks)
    # An interval that reaches 0 is left to run off the plot.
    least = scales.LEAST_MILLISECONDS
    return scales.time_axis(np.append(values[values > least], values.max(initial=least)))


def _handles(look: Look, panels: list[Panel], *, shows_own_size: bool) -> list[Line2D]:
    points = pd.concat([panel.points for panel in panels]).dropna(subset="mean")
    handles = look.handles(points["method"])
    if not points["supported"].all():
        handles.append(Line2D([], [], label="not supported", marker="o", color="0.3", **_HOLLOW))
    if shows_own_size:
        handles.append(Line2D([], [], label="the data's size", **_OWN_SIZE))
    return handles


def _draw_methods(axes: Axes, look: Look, panel: Panel, width: float) -> None:
    rows = panel.points.sort_values(panel.factor, kind="stable")
    labels = rows["method"].to_numpy()
    points = rows[[panel.factor, "mean", "ci_low", "ci_high"]].to_numpy(np.float64)
    supported = rows["supported"].to_numpy(bool)
    shown = [label for label in look.styles if np.isfinite(points[labels == label, 1]).any()]
    step = min(0.02, _MOST_SIDESTEP / max(len(shown), 1), width / 100)
    bottom, top = axes.get_ylim()
    beyond: dict[str, list[str]] = {"↑": [], "↓": []}
    for place, label in enumerate(shown):
        x, mean, low, high = points[labels == label].T
        is_full = supported[labels == label]
        sidestep = step * (place - (len(shown) - 1) / 2)
        moved = axes.transData + ScaledTranslation(sidestep, 0, axes.figure.dpi_scale_trans)
        style: Style = look.styles[label] | {"transform": moved}
        name = look.name(label)
        if np.nanmin(mean) > top:
            beyond["↑"].append(name)
        elif np.nanmax(mean) < bottom:
            beyond["↓"].append(name)
        is_inside = (bottom <= mean) & (mean <= top)
        draw_intervals(
            axes, x[is_inside], low[is_inside], high[is_inside], style["color"], transform=moved
        )
        axes.add_line(Line2D(x, mean, label=name, markersize=3.5, markevery=list(is_full), **style))
        if not is_full.all():
            axes.add_line(Line2D(x[~is_full], mean[~is_full], **style | _HOLLOW))
    name_those_off_the_scale(axes, beyond, width)


def name_those_off_the_scale(axes: Axes, beyond: dict[str, list[str]], width: float) -> None:
    """`beyond` has the names of the methods above the plot under "↑", and those below under "↓"."""
    for arrow, names in beyond.items():
        if not names:
            continue
        listed = ", ".join(names)
        wordings = [listed, wording.counted(len(names), "method")]
        if axes is axes.figure.axes[0]:  # the first panel explains the arrow
            wordings.insert(0, f"off the scale: {listed}")
        fitting = [text for text in wordings if text_width(f"{arrow} {text}", SMALL) < width - 0.05]
        text = f"{arrow} {(fitting or wordings[-1:])[0]}"
        y, alignment = (0.99, "top") if arrow == "↑" else (0.01, "bottom")
        box = {"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 0.5}
        place: Style = {"transform": axes.transAxes, "ha": "right", "va": alignment}
        axes.text(0.99, y, text, size=SMALL, color="0.3", bbox=box, zorder=1.8, **place)
