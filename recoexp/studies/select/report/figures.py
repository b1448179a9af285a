"""The figure of a feature selection: the score as features are added."""

from functools import partial

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from recoexp.files import file_name
from recoexp.reporting.canvas import NORMAL, SMALL, PlannedFigure
from recoexp.reporting.fonts import fitted
from recoexp.reporting.look import Look, draw_intervals
from recoexp.reporting.styles import Style
from recoexp.studies.select.report.tables import SelectionCurve

_INCHES_FOR_A_NAME = 0.125
_LONGEST_NAME = 24
_ORDERED_ON = {"all": "all rows", "training": "each training set"}


def selection_figure(look: Look, curve: SelectionCurve, rank_on: str, note: str) -> PlannedFigure:
    name = f"selection_{file_name(curve.dataset)}"
    caption = f"{look.name(curve.dataset)}: {look.name.metric(curve.metric)} as features are added."
    draw = partial(_draw, look, curve, rank_on)
    return PlannedFigure(name, f"{caption} {note}", draw, "main", curve.dataset)


def _draw(look: Look, curve: SelectionCurve, rank_on: str) -> Figure:
    rows = curve.rows
    label = "mean, with its 95% interval"
    lines = [Line2D(rows["size"], rows["mean"], marker="o", color="#0072B2", label=label)]
    limit = curve.best["mean"] + curve.metric.sign * curve.best["se"]
    if pd.notna(limit):
        style: Style = {"color": "0.3", "linestyle": "--", "linewidth": 0.8}
        label = "one standard error from the best"
        lines.append(Line2D([0.5, len(rows) + 0.5], [limit, limit], label=label, **style))
    lines.append(_outline(curve.best, "best", marker="o", size=8, colour="black"))
    name = "smallest within one standard error"
    lines.append(
        _outline(curve.smallest_within_one_se, name, marker="s", size=11, colour="#D55E00")
    )

    is_named = len(rows) * _INCHES_FOR_A_NAME < look.width - 0.8 and rows["added"].all()
    title = f"{look.name(curve.dataset)}: features ordered by p-value on {_ORDERED_ON[rank_on]}"
    figure = look.figure(3.6 if is_named else 2.6, title, lines)
    axes = figure.subplots()
    draw_intervals(axes, rows["size"], rows["ci_low"], rows["ci_high"], "0.55")
    for line in lines:
        axes.add_line(line)
    axes.autoscale()
    axes.set_ylabel(fitted(look.axis_title(curve.metric), 2, NORMAL))
    if is_named:
        labels = [f"{_shorten(row.added)} ({row.size})" for row in rows.itertuples()]
        axes.set_xticks(rows["size"], labels, rotation=90, size=SMALL)
        axis = "Last feature added, in the order on all rows (number of features)"
        axes.set_xlabel(fitted(axis, look.width - 0.8, NORMAL))
    else:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.set_xlabel("Number of features")
    return figure


def _outline(row: pd.Series, name: str, *, marker: str, size: int, colour: str) -> Line2D:
    """A hollow marker around one point of the curve."""
    return Line2D(
        [row["size"]],
        [row["mean"]],
        marker=marker,
        linestyle="none",
        markersize=size,
        markerfacecolor="none",
        markeredgewidth=1.2,
        color=colour,
        label=f"{name}: {row['size']}",
    )


def _shorten(name: str) -> str:
    """Cut out the middle, as a feature's name begins with its covariate and ends with its level."""
    if len(name) <= _LONGEST_NAME:
        return name
    half = _LONGEST_NAME // 2
    return f"{name[:half]}…{name[-half:]}"
