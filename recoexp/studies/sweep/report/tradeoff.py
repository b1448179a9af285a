"""Error against run time: which methods are worth their cost, as a table and as a figure."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from recoexp.evaluation.metrics import Metric
from recoexp.reporting.canvas import NORMAL, SMALL
from recoexp.reporting.fonts import fitted
from recoexp.reporting.look import Look, draw_intervals, marker_only, methods_on_scale
from recoexp.reporting.sentences import place_name
from recoexp.statistics.pairs import ordered_pairs
from recoexp.statistics.rows import CELL_COLUMNS, rows_where
from recoexp.studies.sweep.report import line_plots
from recoexp.studies.sweep.report.grid_shape import GridShape

_KEY = [*CELL_COLUMNS, "method"]
COLUMNS = [*_KEY, "metric", "mean", "ci_low", "ci_high", "seconds"]

_PANEL_HEIGHT = 2.4  # inches, with its labels
_RING: dict[str, Any] = {
    "marker": "o",
    "markersize": 11,
    "markerfacecolor": "none",
    "color": "black",
    "linewidth": 0.8,
}


def tradeoff_table(errors: pd.DataFrame, times: pd.DataFrame, pairs: pd.DataFrame) -> pd.DataFrame:
    """Each method's error beside its run time. It is worth its cost if it beats all cheaper ones.

    `errors` has the summary's rows for one metric of each data set, and `times` is the summary of
    the run times.
    """
    seconds = times[_KEY].assign(seconds=times["mean"])
    table = errors.dropna(subset="mean").merge(seconds, on=_KEY)

    others = table[[*_KEY, "seconds"]].rename(
        columns={"method": "other", "seconds": "other_seconds"}
    )
    matches = table.merge(others, on=CELL_COLUMNS)
    pairs = pairs.merge(errors[["dataset", "metric"]].drop_duplicates())
    matches = matches.merge(ordered_pairs(pairs), how="left", on=[*_KEY, "metric", "other"])
    other_is_cheaper = matches["other_seconds"] < matches["seconds"]
    not_worth = matches[other_is_cheaper & matches["beats"].ne(True)]

    is_worth = ~pd.MultiIndex.from_frame(table[_KEY]).isin(
        pd.MultiIndex.from_frame(not_worth[_KEY])
    )
    return table[COLUMNS].assign(worth_cost=is_worth)


def tradeoff_figure(
    look: Look, grid: GridShape, rows: pd.DataFrame, metric: Metric, title: str
) -> Figure:
    """A panel for each featured cell, in which the methods that are worth their cost are ringed."""
    cells = grid.featured_among(rows)
    down, across = (len(cells), 1) if look.is_narrow else (1, len(cells))
    handles = look.handles(rows["method"], linestyle="none", markersize=5)
    handles.append(Line2D([], [], label="beats all cheaper", **_RING))
    figure = look.figure(down * _PANEL_HEIGHT, title, handles)
    width = look.width / across - 0.7
    for axes, cell in zip(figure.subplots(down, across, squeeze=False).flat, cells, strict=True):
        _draw_cell(axes, look, rows_where(rows, **cell), metric, width)
        axes.set(
            title=fitted(place_name(grid.place(cell)), width, SMALL), xlabel=line_plots.TIME_TITLE
        )
        axes.set_ylabel(fitted(look.axis_title(metric), _PANEL_HEIGHT - 0.6, NORMAL))
    return figure


def _draw_cell(axes: Axes, look: Look, rows: pd.DataFrame, metric: Metric, width: float) -> None:
    rows = rows.assign(time=line_plots.milliseconds(rows["seconds"])).sort_values("seconds")
    on_scale = rows["method"].isin(methods_on_scale(rows, higher_is_better=metric.higher_is_better))
    on_scale |= rows["may_be_best"]
    on_scale |= rows["worth_cost"] & (rows["seconds"] > rows["seconds"].min())
    off_scale = [look.name(label) for label in rows["method"][~on_scale]]
    shown, rises = list(rows["method"][on_scale]), metric.higher_is_better
    line_plots.hold_on_y_axis(axes, line_plots.scores_to_hold(rows, shown, higher_is_better=rises))
    axes.set(xscale="log", xmargin=0.07)
    line_plots.label_plainly(axes.xaxis)
    rows = rows[on_scale]
    for row in rows.itertuples():
        style = look.styles[row.method]
        draw_intervals(axes, [row.time], [row.ci_low], [row.ci_high], style["color"])
        axes.plot([row.time], [row.mean], **marker_only(style))
    worth = rows_where(rows, worth_cost=True)
    axes.plot(worth["time"], worth["mean"], **_RING, zorder=1)
    arrow = "↓" if metric.higher_is_better else "↑"
    line_plots.name_those_off_the_scale(axes, {arrow: off_scale}, width)
