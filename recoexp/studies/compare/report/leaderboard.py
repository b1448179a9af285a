"""The leaderboard's figure: each method's score, and its paired difference from the best."""

from functools import partial

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from recoexp import wording
from recoexp.evaluation.metrics import Metric
from recoexp.files import file_name
from recoexp.reporting import marks
from recoexp.reporting.canvas import PlannedFigure, wrapped
from recoexp.reporting.frames import rows_where
from recoexp.reporting.real_data import what_lists_show
from recoexp.reporting.scores import ScoreReport
from recoexp.reporting.winners import ordered_pairs

_WIDTH = 8  # inches
_TITLE_WIDTH = 75  # characters
_AXIS_TITLE_WIDTH = 36
_STANDINGS = {"winner": "beats all others", "best": "best mean", "tied": "tied with the best"}


def leaderboard_figure(
    report: ScoreReport, dataset: str, metric: Metric, rows: pd.DataFrame, pairs: pd.DataFrame
) -> PlannedFigure:
    """`rows` and `pairs` are this data set's rows of leaderboard.csv and pairs.csv."""
    best = rows["method"].iloc[0]
    differences = rows_where(ordered_pairs(pairs), other=best).dropna(subset="difference")
    caption = f"{dataset}: each method's {metric.title}, with its 95% interval."
    if not differences.empty:
        caption += (
            f" On the right is its paired difference from {best}, without the luck that they "
            "share. A thick bar is the 95% interval. The thin one allows for the number of "
            f"methods, and misses 0 where {best} beats that method."
        )
    caption += what_lists_show(report, dataset, metric)
    draw = partial(_draw, rows, differences, report.methods, metric)
    return PlannedFigure(f"leaderboard_{file_name(dataset)}", caption, draw)


def _draw(
    rows: pd.DataFrame, differences: pd.DataFrame, methods: list[str], metric: Metric
) -> Figure:
    height = 1.6 + marks.row_height(rows["method"]) * len(rows)
    figure = Figure(figsize=(_WIDTH, height), layout="constrained")
    panels = figure.subplots(1, 1 if differences.empty else 2, sharey=True, squeeze=False)[0]
    _draw_scores(panels[0], rows, methods, metric)
    if not differences.empty:
        _draw_differences(panels[1], list(rows["method"]), differences, methods)
    for axes in panels:
        axes.xaxis.set_major_locator(MaxNLocator(4))

    notes = []
    for row in rows.itertuples():
        notes.append(f"{wording.number(row.mean)}  {_STANDINGS.get(row.standing, '')}")
    right = panels[-1].secondary_yaxis("right")
    right.set_yticks(range(len(rows)), notes)
    right.tick_params(length=0)
    right.spines["right"].set_visible(False)
    figure.suptitle(wrapped(f"{rows['dataset'].iloc[0]}: leaderboard", _TITLE_WIDTH))
    return figure


def _draw_scores(axes: Axes, rows: pd.DataFrame, methods: list[str], metric: Metric) -> None:
    for position, row in enumerate(rows.itertuples()):
        style = marks.method_style(methods, row.method)
        marks.draw_intervals(
            axes, [position], [row.ci_low], [row.ci_high], style["color"], horizontal=True
        )
        axes.plot([row.mean], [position], **marks.marker_only(style))
    axes.set_yticks(range(len(rows)), [marks.wrapped_label(label) for label in rows["method"]])
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.set_xlabel(f"{wrapped(marks.axis_title(metric), _AXIS_TITLE_WIDTH)},\nwith 95% intervals")


def _draw_differences(
    axes: Axes, best_first: list[str], differences: pd.DataFrame, methods: list[str]
) -> None:
    axes.axvline(0, color="black", linewidth=0.8)
    for row in differences.itertuples():
        position = best_first.index(row.method)
        style = marks.method_style(methods, row.method)
        low, high = row.difference - row.needed, row.difference + row.needed
        marks.draw_intervals(axes, [position], [low], [high], style["color"], horizontal=True)
        bar = {"color": style["color"], "linewidth": 3, "solid_capstyle": "butt"}
        axes.plot([row.ci_low, row.ci_high], [position, position], **bar)
        axes.plot([row.difference], [position], **marks.marker_only(style, markersize=5))
    axes.tick_params(axis="y", length=0)
    axes.set_xlabel(wrapped(f"Paired difference from {best_first[0]}", _AXIS_TITLE_WIDTH))
