"""Error against run time: which methods are worth their cost, as a table and as a figure."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from recoexp.evaluation.metrics import Metric
from recoexp.reporting import marks
from recoexp.reporting.canvas import wrapped
from recoexp.reporting.frames import CELL_COLUMNS, rows_where
from recoexp.reporting.winners import ordered_pairs
from recoexp.studies.sweep.report.axes import TIME_TITLE, milliseconds, time_axis
from recoexp.studies.sweep.report.grid_shape import GridShape

_KEY = [*CELL_COLUMNS, "method"]
_WIDTH = 9  # inches
_RING: dict[str, Any] = {
    "marker": "o",
    "markersize": 15,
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
    matches = matches.merge(ordered_pairs(pairs), how="left", on=[*_KEY, "metric", "other"])
    other_is_cheaper = matches["other_seconds"] < matches["seconds"]
    not_worth = matches[other_is_cheaper & matches["beats"].ne(True)]

    is_worth = ~pd.MultiIndex.from_frame(table[_KEY]).isin(
        pd.MultiIndex.from_frame(not_worth[_KEY])
    )
    columns = [*_KEY, "metric", "mean", "ci_low", "ci_high", "seconds"]
    return table[columns].assign(worth_cost=is_worth)


def tradeoff_figure(
    rows: pd.DataFrame, methods: list[str], grid: GridShape, metric: Metric, title: str
) -> Figure:
    """A panel for each featured cell, in which the methods that are worth their cost are ringed."""
    cells = grid.featured_among(rows)
    handles = marks.method_handles(methods, rows["method"], linestyle="none")
    handles.append(Line2D([], [], label="beats all cheaper", **_RING))
    height = 4.4 + marks.legend_shape(handles, _WIDTH).height
    figure = Figure(figsize=(_WIDTH, height), layout="constrained")
    panels = figure.subplots(1, len(cells), squeeze=False, sharey=True)[0]
    for axes, cell in zip(panels, cells, strict=True):
        _draw_cell(axes, rows_where(rows, **cell), methods)
        axes.set(title=wrapped(grid.name_of(cell), 50), xlabel=TIME_TITLE)
    panels[0].set_ylabel(marks.axis_title(metric))
    figure.suptitle(wrapped(title, 80))
    marks.add_legend(figure, handles, "outside lower center")
    return figure


def _draw_cell(axes: Axes, rows: pd.DataFrame, methods: list[str]) -> None:
    rows = rows.assign(time=milliseconds(rows["seconds"])).sort_values("seconds")
    time_axis(rows["time"].to_numpy()).apply_to_x(axes)
    for row in rows.itertuples():
        style = marks.method_style(methods, row.method)
        marks.draw_intervals(axes, [row.time], [row.ci_low], [row.ci_high], style["color"])
        axes.plot([row.time], [row.mean], **marks.marker_only(style))
    worth = rows_where(rows, worth_cost=True)
    axes.plot(worth["time"], worth["mean"], **_RING, zorder=1)
    axes.margins(y=0.1)
