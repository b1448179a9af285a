"""Panels with a line for each method against n, m or density."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.transforms import ScaledTranslation

from recoexp import wording
from recoexp.arrays import Floats
from recoexp.reporting.canvas import NORMAL, SMALL
from recoexp.reporting.fonts import fitted, text_width
from recoexp.reporting.look import Look, draw_intervals, methods_on_scale
from recoexp.reporting.styles import Style
from recoexp.statistics.rows import rows_where
from recoexp.studies.sweep.report.grid_shape import GridShape

TIME_TITLE = "CPU ms to fit and predict"

_LEAST_MILLISECONDS = 1e-3
_HOLLOW: dict[str, Any] = {"linestyle": "none", "markerfacecolor": "white", "markersize": 4.5}
_OWN_SIZE: dict[str, Any] = {"color": "0.85", "linewidth": 5, "zorder": 1}
_LABELS = 0.45  # about the inches that an axis's labels take
_ROOM_FOR_NAMES = 0.1  # of the scale, for those of the methods that are off it
_MOST_SIDESTEP = 0.1  # inches over which the methods are spread, so that no bar hides another
_BETWEEN_LABELS = 0.04  # inches

Kind = Literal["score", "share", "time"]  # of the values on a y axis


@dataclass(frozen=True, eq=False)
class Series:
    """What a y axis shows."""

    points: pd.DataFrame  # n, m, density, method, mean, ci_low, ci_high, supported and may_be_best
    title: str
    kind: Kind = "score"
    higher_is_better: bool = False
    shows_all: bool = False  # or else a method that is far behind may lie off the scale


class Panel(NamedTuple):
    series: Series
    grid: GridShape
    x: str  # n, m or density
    fixed: dict[str, float]  # the values of the others
    title: str = ""

    @property
    def points(self) -> pd.DataFrame:
        return rows_where(self.series.points, **self.fixed)

    @property
    def shows_own_size(self) -> bool:
        values = self.grid.values[self.x]
        return values[0] <= self.grid.own[self.x] <= values[-1]


def line_figure(look: Look, panels: list[list[Panel]], title: str, panel_height: float) -> Figure:
    """Draw these rows of panels. Those of one series have the same y axis."""
    flat = [panel for row in panels for panel in row]
    rows, columns = len(panels), len(panels[0])
    # A panel repeats no label of the one to its left, or of the one below it.
    has_y_labels = [j == 0 or flat[j].series is not flat[j - 1].series for j in range(columns)]
    has_x_labels = [not _is_alike(row[0], below[0]) for row, below in pairwise(panels)] + [True]
    width = (look.width - _LABELS * sum(has_y_labels)) / columns - 0.15
    height = rows * (panel_height + 0.2) + _LABELS * sum(has_x_labels)

    handles = _handles(look, flat, shows_own_size=any(panel.shows_own_size for panel in flat))
    figure = look.figure(height, title, handles)
    limits = {}
    for series in {panel.series for panel in flat}:
        points = pd.concat([panel.points for panel in flat if panel.series is series])
        limits[series] = _limits(series, points)
    for number, panel in enumerate(flat):
        i, j = divmod(number, columns)
        plot = figure.add_subplot(rows, columns, number + 1)
        _set_grid_axis(plot, panel.grid.values[panel.x], panel.grid.labels(panel.x), width)
        set_y_axis(plot, panel.series.kind, limits[panel.series])
        plot.set_title(fitted(panel.title, width, SMALL))
        plot.tick_params(labelbottom=has_x_labels[i], labelleft=has_y_labels[j])
        if has_x_labels[i]:
            plot.set_xlabel(panel.grid.title(panel.x))
        if has_y_labels[j]:
            plot.set_ylabel(fitted(panel.series.title, panel_height + 0.15, NORMAL))
        if panel.shows_own_size:
            plot.axvline(panel.grid.own[panel.x], **_OWN_SIZE)
        _draw_methods(plot, look, panel, width)
    return figure


def _is_alike(panel: Panel, other: Panel) -> bool:
    """Whether the two have the same x axis, in the same data set's grid."""
    return panel.x == other.x and panel.grid is other.grid


def _set_grid_axis(plot: Axes, values: list[float], labels: list[str], width: float) -> None:
    """Ticks at as many of the grid's values as fit, on the scale that spaces them more evenly."""
    if len(values) > 2 and _evenness(np.log(values)) > _evenness(np.array(values)):
        plot.set_xscale("log")
    if len(values) > 1:
        room = width * _evenness(plot.xaxis.get_transform().transform(values)) / 1.2
        step = math.ceil((text_width("\n".join(labels), SMALL) + _BETWEEN_LABELS) / room)
        labels = [text if i % step == 0 else "" for i, text in enumerate(labels[::-1])][::-1]
    plot.set_xticks(values, labels)
    plot.minorticks_off()
    plot.update_datalim([(value, 1) for value in values])
    plot.set_xmargin(0.1)
    plot.autoscale(axis="x")


def _evenness(positions: Floats) -> float:
    """The shortest step as a share of the whole range."""
    steps = np.diff(positions)
    return steps.min() / steps.sum()


def _limits(series: Series, points: pd.DataFrame) -> Floats:
    """The values that the series' y axis must hold."""
    if series.kind == "time":  # an interval that reaches 0 is left to run off the plot
        times = points[["mean", "ci_low", "ci_high"]].to_numpy().ravel()
        return times[times > _LEAST_MILLISECONDS]
    on_scale = list(points["method"])
    if not series.shows_all:
        on_scale = methods_on_scale(points, higher_is_better=series.higher_is_better)
    return scores_to_hold(points, on_scale, higher_is_better=series.higher_is_better)


def scores_to_hold(points: pd.DataFrame, on_scale: list[str], *, higher_is_better: bool) -> Floats:
    """The intervals of the methods that are on the scale, and room for the names of any others.

    Where a method may be best, its mean is always on the scale.
    """
    is_on_scale = points["method"].isin(on_scale) | points["mean"].isna()
    values = points[is_on_scale][["mean", "ci_low", "ci_high"]].to_numpy(np.float64).ravel()
    values = np.append(values[np.isfinite(values)], points["mean"][points["may_be_best"]].dropna())
    if is_on_scale.all():
        return values
    room = _ROOM_FOR_NAMES * np.ptp(values)
    return np.append(values, values.min() - room if higher_is_better else values.max() + room)


def set_y_axis(plot: Axes, kind: Kind, values: Floats) -> None:
    if kind == "time":
        plot.set_yscale("log")
        label_plainly(plot.yaxis)
    else:
        plot.yaxis.set_major_locator(ticker.MaxNLocator("auto", steps=[1, 2, 5, 10]))
    if kind == "share":
        plot.yaxis.set_major_formatter(lambda share, _: _signed_percent(share))
    hold_on_y_axis(plot, values)


def hold_on_y_axis(plot: Axes, values: Floats) -> None:
    """Fit the axis to these values alone, whatever is drawn later."""
    plot.dataLim.update_from_data_y(values, ignore=True)
    plot.autoscale(axis="y")
    plot.set_ylim(plot.get_ylim())


def _signed_percent(share: float) -> str:
    if abs(share) < 1e-12:
        return "0"
    return f"{100 * share:+,.6g}%".replace("-", "−")


def milliseconds(seconds: pd.Series) -> pd.Series:
    """The times for a logarithmic axis, on which there is no room for 0 or less."""
    return (1000 * seconds).clip(lower=_LEAST_MILLISECONDS)


def time_points(times: pd.DataFrame) -> pd.DataFrame:
    """The rows of timings_summary.csv, as points in milliseconds."""
    converted = {name: milliseconds(times[name]) for name in ("mean", "ci_low", "ci_high")}
    return times.assign(**converted, supported=True)


class _LogTicks(ticker.LogLocator):
    """An axis too short for two of these gets evenly spaced ticks, as one gives no scale."""

    def tick_values(self, vmin: float, vmax: float) -> Sequence[float]:
        ticks = super().tick_values(vmin, vmax)
        if sum(vmin <= tick <= vmax for tick in ticks) > 1:
            return ticks
        return ticker.MaxNLocator(4, steps=[1, 2, 5, 10]).tick_values(vmin, vmax)


def label_plainly(axis: Axis, multiples: tuple[int, ...] = (1, 3)) -> None:
    """Plain numbers on a logarithmic axis."""
    axis.set_major_locator(_LogTicks(subs=multiples, numticks=20))
    axis.set_major_formatter("{x:,.6g}")
    axis.set_minor_locator(ticker.NullLocator())


def _handles(look: Look, panels: list[Panel], *, shows_own_size: bool) -> list[Line2D]:
    points = pd.concat([panel.points for panel in panels]).dropna(subset="mean")
    handles = look.handles(points["method"])
    if not points["supported"].all():
        handles.append(Line2D([], [], label="not supported", marker="o", color="0.3", **_HOLLOW))
    if shows_own_size:
        handles.append(Line2D([], [], label="the data's own value", **_OWN_SIZE))
    return handles


def _draw_methods(plot: Axes, look: Look, panel: Panel, width: float) -> None:
    rows = panel.points.sort_values(panel.x, kind="stable")
    labels = rows["method"].to_numpy()
    points = rows[[panel.x, "mean", "ci_low", "ci_high"]].to_numpy(np.float64)
    supported = rows["supported"].to_numpy(bool)
    shown = [label for label in look.styles if np.isfinite(points[labels == label, 1]).any()]
    step = min(0.02, _MOST_SIDESTEP / max(len(shown), 1), width / 100)
    bottom, top = plot.get_ylim()
    beyond: dict[str, list[str]] = {"↑": [], "↓": []}
    for place, label in enumerate(shown):
        x, mean, low, high = points[labels == label].T
        is_full = supported[labels == label]
        sidestep = step * (place - (len(shown) - 1) / 2)
        moved = plot.transData + ScaledTranslation(sidestep, 0, plot.figure.dpi_scale_trans)
        style: Style = look.styles[label] | {"transform": moved}
        name = look.name(label)
        if np.nanmin(mean) > top:
            beyond["↑"].append(name)
        elif np.nanmax(mean) < bottom:
            beyond["↓"].append(name)
        is_inside = (bottom <= mean) & (mean <= top)
        draw_intervals(
            plot, x[is_inside], low[is_inside], high[is_inside], style["color"], transform=moved
        )
        plot.add_line(Line2D(x, mean, label=name, markersize=3.5, markevery=list(is_full), **style))
        if not is_full.all():
            plot.add_line(Line2D(x[~is_full], mean[~is_full], **style | _HOLLOW))
    name_those_off_the_scale(plot, beyond, width)


def name_those_off_the_scale(plot: Axes, beyond: dict[str, list[str]], width: float) -> None:
    """`beyond` has the names of the methods above the plot under "↑", and those below under "↓"."""
    for arrow, names in beyond.items():
        if not names:
            continue
        listed = ", ".join(names)
        wordings = [listed, wording.counted(len(names), "method")]
        if plot is plot.figure.axes[0]:  # the first panel explains the arrow
            wordings.insert(0, f"off the scale: {listed}")
        fitting = [text for text in wordings if text_width(f"{arrow} {text}", SMALL) < width - 0.05]
        text = f"{arrow} {(fitting or wordings[-1:])[0]}"
        y, alignment = (0.99, "top") if arrow == "↑" else (0.01, "bottom")
        box = {"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 0.5}
        place: Style = {"transform": plot.transAxes, "ha": "right", "va": alignment}
        place["in_layout"] = False
        plot.text(0.99, y, text, size=SMALL, color="0.3", bbox=box, zorder=1.8, **place)
