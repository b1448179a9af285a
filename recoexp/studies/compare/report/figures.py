"""Which figures a comparison has, and the figure of the scores in each stratum."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from recoexp.arrays import Floats
from recoexp.evaluation.metrics import Metric
from recoexp.files import file_name
from recoexp.reporting import marks
from recoexp.reporting.canvas import PlannedFigure, wrapped
from recoexp.reporting.frames import Tables, rows_where
from recoexp.reporting.real_data import observations, what_lists_show
from recoexp.reporting.scores import ScoreReport
from recoexp.studies.compare.report.leaderboard import leaderboard_figure
from recoexp.studies.compare.report.strata import FEWEST_TRUSTED

_WIDTH = 8  # inches
_TITLE_WIDTH = 75  # characters


def all_figures(report: ScoreReport, tables: Tables) -> list[PlannedFigure]:
    planned = []
    for dataset, metric in report.leading_metrics(tables).items():
        if "leaderboard" in tables:
            rows = rows_where(tables["leaderboard"], dataset=dataset)
            pairs = rows_where(tables["pairs"], dataset=dataset, metric=metric.name)
            planned.append(leaderboard_figure(report, dataset, metric, rows, pairs))
        if "strata" in tables:
            strata = rows_where(tables["strata"], dataset=dataset)
            planned += _strata_figures(report, strata, dataset)
    return planned


def _strata_figures(report: ScoreReport, strata: pd.DataFrame, dataset: str) -> list[PlannedFigure]:
    """A figure for each stratum, of the first metric that was scored on test ratings."""
    planned = []
    for stratum, rows in strata.groupby("stratum", sort=False):
        scored = set(rows.dropna(subset="mean")["metric"]) or set(rows["metric"])
        metric = Metric.named(next(name for name in report.metrics if name in scored))
        name = f"strata_{file_name(dataset)}.{file_name(stratum)}"
        caption = f"{dataset}: {metric.title} by {stratum}, with 95% intervals."
        caption += what_lists_show(report, dataset, metric)
        rows = rows_where(rows, metric=metric.name)
        draw = partial(_strata_figure, rows, report.methods, metric, observations(report, metric))
        planned.append(PlannedFigure(name, caption, draw))
    return planned


def _strata_figure(rows: pd.DataFrame, methods: list[str], metric: Metric, unit: str) -> Figure:
    """A horizontal band for each level, in which each method has its own height.

    `unit` says what the intervals take as independent: "ratings" or "users".
    """
    levels = rows.drop_duplicates("level")
    shown = [label for label in methods if label in set(rows["method"])]
    handles = marks.method_handles(methods, shown, linestyle="none")
    if rows["too_small"].any():
        hollow = marks.marker_only({"marker": "o", "color": "black"}, markerfacecolor="white")
        handles.append(Line2D([], [], label=f"under {FEWEST_TRUSTED} {unit}", **hollow))

    band_height = max(marks.row_height(levels["level"]), 0.08 * len(shown) + 0.1)
    height = 1.2 + marks.legend_shape(handles, _WIDTH).height + len(levels) * band_height
    figure = Figure(figsize=(_WIDTH, height), layout="constrained")
    axes = figure.subplots()
    for slot, label in enumerate(shown):
        of_method = rows[rows["method"] == label]
        bands = pd.Index(levels["level"]).get_indexer(of_method["level"])
        offset = 0.8 * ((slot + 0.5) / len(shown) - 0.5)
        _draw_method(axes, of_method, bands + offset, marks.method_style(methods, label))

    # A small level's interval can be very wide, so it may run off the plot.
    trusted = rows[~rows["too_small"]]
    ends = pd.concat([rows["mean"], trusted["ci_low"], trusted["ci_high"]])
    span = ends.max() - ends.min()
    if span > 0:
        axes.set_xlim(ends.min() - 0.08 * span, ends.max() + 0.08 * span)
    _label_bands(axes, levels)
    axes.set_xlabel(f"{marks.axis_title(metric)}, with 95% intervals")
    first = rows.iloc[0]
    counted = "users" if metric.on == "lists" else "test ratings"
    title = f"{first['dataset']}, by {first['stratum']} ({counted} in a split)"
    figure.suptitle(wrapped(title, _TITLE_WIDTH))
    marks.add_legend(figure, handles, "outside lower center")
    return figure


def _draw_method(axes: Axes, rows: pd.DataFrame, positions: Floats, style: dict[str, Any]) -> None:
    """Draw one method's mean and interval in each level. A small level's marker is hollow."""
    colour = style["color"]
    marks.draw_intervals(axes, positions, rows["ci_low"], rows["ci_high"], colour, horizontal=True)
    for too_small, face in ((False, colour), (True, "white")):
        chosen = (rows["too_small"] == too_small).to_numpy()
        marker = marks.marker_only(style, markersize=5, markerfacecolor=face)
        axes.plot(rows["mean"][chosen], positions[chosen], **marker)


def _label_bands(axes: Axes, levels: pd.DataFrame) -> None:
    """Name each level with its count, and draw lines between the levels."""
    names = [f"{marks.wrapped_label(row.level)} ({row.count:,.0f})" for row in levels.itertuples()]
    axes.set_yticks(range(len(levels)), names)
    axes.set_yticks(np.arange(len(levels) - 1) + 0.5, minor=True)
    axes.tick_params(axis="y", which="both", length=0)
    axes.grid(False, axis="y")
    axes.grid(True, axis="y", which="minor", color="0.8")
    axes.set_ylim(len(levels) - 0.5, -0.5)
