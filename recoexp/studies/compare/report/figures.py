"""Which figures a comparison has, and the figure of the scores in each stratum."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from recoexp.arrays import Floats
from recoexp.evaluation.metrics import Metric
from recoexp.files import file_name
from recoexp.reporting.canvas import NORMAL, PlannedFigure
from recoexp.reporting.fonts import fitted
from recoexp.reporting.frames import Tables, rows_where
from recoexp.reporting.look import (
    Look,
    draw_intervals,
    in_parts,
    marker_only,
    part_name,
    text_height,
)
from recoexp.reporting.real_data import observations, what_lists_show
from recoexp.reporting.scores import ScoreReport
from recoexp.studies.compare.report.leaderboard import leaderboard_figure
from recoexp.studies.compare.report.strata import FEWEST_TRUSTED

_TALLEST_BANDS = 5.8  # inches


def all_figures(report: ScoreReport, tables: Tables) -> list[PlannedFigure]:
    planned = []
    for dataset, metric in report.leading_metrics(tables).items():
        if "leaderboard" in tables and "pairs" in tables:
            planned.append(leaderboard_figure(report, tables, dataset, metric))
        if "strata" in tables:
            strata = rows_where(tables["strata"], dataset=dataset)
            planned += _strata_figures(report, strata, dataset)
    return [*planned, *report.declared_figures(tables)]


def strata_name(dataset: str, stratum: str) -> str:
    return f"strata_{file_name(dataset)}.{file_name(stratum)}"


def _strata_figures(report: ScoreReport, strata: pd.DataFrame, dataset: str) -> list[PlannedFigure]:
    """A figure for each stratum, of its first metric. Levels that overfill a page are split off."""
    look = report.look
    planned = []
    for stratum, rows in strata.groupby("stratum", sort=False):
        scored = set(rows.dropna(subset="mean")["metric"]) or set(rows["metric"])
        metric = Metric.named(next(name for name in report.metrics if name in scored))
        name = strata_name(dataset, stratum)
        caption = f"{look.name(dataset)}: {look.metric(metric)} by {stratum}, with 95% intervals."
        caption += what_lists_show(report, dataset, metric)
        rows = rows_where(rows, metric=metric.name)
        parts = in_parts(rows["level"].unique(), int(_TALLEST_BANDS / _band_height(look, rows)))
        for number, levels in enumerate(parts, 1):
            part = rows[rows["level"].isin(levels)]
            draw = partial(
                _strata_figure, look, part, metric, observations(report, dataset, metric)
            )
            planned.append(PlannedFigure(part_name(name, number), caption, draw))
    return planned


def _level_labels(look: Look, rows: pd.DataFrame) -> list[str]:
    levels = rows.drop_duplicates("level").itertuples()
    return look.row_labels(f"{row.level} ({row.count:,.0f})" for row in levels)


def _band_height(look: Look, rows: pd.DataFrame) -> float:
    tallest = max(text_height(label, NORMAL) for label in _level_labels(look, rows))
    return max(tallest + 0.07, 0.055 * rows["method"].nunique() + 0.08)


def _strata_figure(look: Look, rows: pd.DataFrame, metric: Metric, unit: str) -> Figure:
    """A horizontal band for each level, in which each method has its own height.

    `unit` says what the intervals take as independent: "ratings" or "users".
    """
    levels = pd.Index(rows["level"].unique())
    shown = [label for label in look.styles if label in set(rows["method"])]
    handles = look.handles(shown, linestyle="none")
    if rows["too_small"].any():
        hollow = marker_only({"marker": "o", "color": "black"}, markerfacecolor="white")
        handles.append(Line2D([], [], label=f"under {FEWEST_TRUSTED} {unit}", **hollow))
    first = rows.iloc[0]
    figure = look.figure(
        0.6 + len(levels) * _band_height(look, rows),
        f"{look.name(first['dataset'])}, by {first['stratum']}",
        handles,
    )
    axes = figure.subplots()
    for slot, label in enumerate(shown):
        of_method = rows[rows["method"] == label]
        offset = 0.8 * ((slot + 0.5) / len(shown) - 0.5)
        _draw_method(
            axes, of_method, levels.get_indexer(of_method["level"]) + offset, look.styles[label]
        )

    # A small level's interval can be very wide, so it may run off the plot.
    trusted = rows[~rows["too_small"]]
    ends = pd.concat([rows["mean"], trusted["ci_low"], trusted["ci_high"]])
    span = ends.max() - ends.min()
    if span > 0:
        axes.set_xlim(ends.min() - 0.08 * span, ends.max() + 0.08 * span)
    _label_bands(axes, _level_labels(look, rows))
    counted = "users" if metric.on == "lists" else "test ratings"
    axis = f"{look.axis_title(metric)}; in brackets, the {counted} in a split"
    axes.set_xlabel(fitted(axis, 0.6 * look.width, NORMAL))
    axes.xaxis.set_major_locator(MaxNLocator(int(look.width) + 1, steps=[1, 2, 5, 10]))
    return figure


def _draw_method(axes: Axes, rows: pd.DataFrame, positions: Floats, style: dict[str, Any]) -> None:
    """Draw one method's mean and interval in each level. A small level's marker is hollow."""
    colour = style["color"]
    draw_intervals(axes, positions, rows["ci_low"], rows["ci_high"], colour, horizontal=True)
    for too_small, face in ((False, colour), (True, "white")):
        chosen = (rows["too_small"] == too_small).to_numpy()
        marker = marker_only(style, markersize=3.5, markerfacecolor=face)
        axes.plot(rows["mean"][chosen], positions[chosen], **marker)


def _label_bands(axes: Axes, labels: list[str]) -> None:
    """Name each level, and draw lines between the levels."""
    axes.set_yticks(range(len(labels)), labels, size=NORMAL)
    axes.set_yticks(np.arange(len(labels) - 1) + 0.5, minor=True)
    axes.tick_params(axis="y", which="both", length=0)
    axes.grid(False, axis="y")
    axes.grid(True, axis="y", which="minor", color="0.8")
    axes.set_ylim(len(labels) - 0.5, -0.5)
