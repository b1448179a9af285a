"""The figure of a feature selection: the score as features are added."""

from functools import partial

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from recoexp.files import file_name
from recoexp.reporting import marks
from recoexp.reporting.canvas import PlannedFigure, wrapped
from recoexp.reporting.frames import Tables
from recoexp.studies.select.report.curves import SelectionCurve, selection_curves
from recoexp.studies.select.report.findings import ordering_note

_MOST_NAMED = 40
_LONGEST_NAME = 30
_ORDERED_ON = {"all": "all rows", "training": "each training set"}


def select_pictures(tables: Tables, rank_on: str) -> list[PlannedFigure]:
    planned = []
    for curve in selection_curves(tables):
        name = f"selection_{file_name(curve.dataset)}"
        caption = (
            f"{curve.dataset}: {curve.metric.title} as features are added. {ordering_note(rank_on)}"
        )
        planned.append(PlannedFigure(name, caption, partial(_selection_figure, curve, rank_on)))
    return planned


def _selection_figure(curve: SelectionCurve, rank_on: str) -> Figure:
    figure = Figure(figsize=(8, 6), layout="constrained")
    axes = figure.subplots()
    rows = curve.rows
    marks.draw_intervals(axes, rows["size"], rows["ci_low"], rows["ci_high"], "0.55")
    in_legend = axes.plot(
        rows["size"], rows["mean"], "o-", color="#0072B2", label="mean, with its 95% interval"
    )
    limit = _one_se_from_the_best(curve)
    if pd.notna(limit):
        label = "one standard error from the best"
        in_legend.append(axes.axhline(limit, color="0.3", linestyle="--", linewidth=1, label=label))
    in_legend += _outline(axes, curve.best, "best", marker="o", size=11, colour="black")
    in_legend += _outline(
        axes,
        curve.smallest_within_one_se,
        "smallest within one standard error",
        marker="s",
        size=15,
        colour="#D55E00",
    )
    _label_sizes(axes, rows)
    axes.set_ylabel(marks.axis_title(curve.metric))
    title = f"{curve.dataset}: features ordered by p-value on {_ORDERED_ON[rank_on]}"
    figure.suptitle(wrapped(title, 75))
    marks.add_legend(figure, in_legend, "outside lower center")
    return figure


def _one_se_from_the_best(curve: SelectionCurve) -> float:
    if curve.metric.higher_is_better:
        return curve.best["mean"] - curve.best["se"]
    return curve.best["mean"] + curve.best["se"]


def _outline(
    axes: Axes, row: pd.Series, name: str, *, marker: str, size: int, colour: str
) -> list[Line2D]:
    """Draw a hollow marker around one point of the curve."""
    return axes.plot(
        row["size"],
        row["mean"],
        marker,
        markersize=size,
        markerfacecolor="none",
        markeredgewidth=1.6,
        color=colour,
        label=f"{name}: {row['size']}",
    )


def _label_sizes(axes: Axes, rows: pd.DataFrame) -> None:
    """Name the feature that each size adds, if the names are known and there is room for them."""
    if len(rows) > _MOST_NAMED or not rows["added"].all():
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.set_xlabel("Number of features")
        return
    labels = [f"{_shorten(row.added)} ({row.size})" for row in rows.itertuples()]
    axes.set_xticks(rows["size"], labels, rotation=55, ha="right", rotation_mode="anchor", size=9)
    axes.set_xlabel("Last feature added, in the order on all rows (number of features)")


def _shorten(name: str) -> str:
    """Cut out the middle, as a feature's name begins with its covariate and ends with its level."""
    if len(name) <= _LONGEST_NAME:
        return name
    half = _LONGEST_NAME // 2
    return f"{name[:half]}…{name[-half:]}"
