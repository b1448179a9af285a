"""The leaderboard and the strata, as figures."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from recoexp import wording
from recoexp.evaluation.metrics import Metric
from recoexp.reporting import marks
from recoexp.reporting.canvas import line_style, wrapped
from recoexp.studies.compare.report.strata import FEWEST_TRUSTED

_STANDINGS = {"winner": "beats all others", "best": "best mean", "tied": "tied with the best"}


def _room(labels: pd.Series) -> float:
    """Inches for each row, so that the tallest label fits."""
    return 0.2 + 0.17 * max(len(marks.short(label).splitlines()) for label in labels)


def leaderboard_figure(rows: pd.DataFrame, methods: list[str], metric: Metric) -> Figure:
    figure = Figure(figsize=(8, 1.5 + _room(rows["method"]) * len(rows)), layout="constrained")
    axes = figure.subplots()
    for place, label in enumerate(rows["method"]):
        row, style = rows.iloc[[place]], line_style(methods.index(label))
        marks.draw_intervals(
            axes, [place], row["ci_low"], row["ci_high"], style["color"], across=True
        )
        axes.plot(row["mean"], [place], **marks.dot(style))
    axes.set_yticks(range(len(rows)), [marks.short(label) for label in rows["method"]])
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.set_xlabel(f"{marks.axis_title(metric)}, with 95% intervals")
    notes = [
        f"{wording.number(mean)}  {_STANDINGS.get(standing, '')}"
        for mean, standing in zip(rows["mean"], rows["standing"], strict=True)
    ]
    right = axes.secondary_yaxis("right")
    right.set_yticks(range(len(rows)), notes)
    right.tick_params(length=0)
    right.spines["right"].set_visible(False)
    figure.suptitle(wrapped(f"{rows['dataset'].iloc[0]}: leaderboard", 75))
    return figure


def strata_figure(rows: pd.DataFrame, methods: list[str], metric: Metric) -> Figure:
    """A band for each level. Small levels are hollow, and their intervals do not set the axis."""
    levels = rows.drop_duplicates("level")
    shown = [label for label in methods if label in set(rows["method"])]
    keys = marks.method_keys(methods, shown, linestyle="none")
    if rows["too_small"].any():
        hollow = marks.dot({"marker": "o", "color": "black"}, markerfacecolor="white")
        keys.append(Line2D([], [], label=f"under {FEWEST_TRUSTED} ratings", **hollow))
    height = (
        1.2
        + marks.legend_shape(keys, 8)[1]
        + len(levels) * max(_room(levels["level"]), 0.08 * len(shown) + 0.1)
    )
    figure = Figure(figsize=(8, height), layout="constrained")
    axes = figure.subplots()
    for slot, label in enumerate(shown):
        own, style = rows[rows["method"] == label], line_style(methods.index(label))
        places = pd.Index(levels["level"]).get_indexer(own["level"])
        places = places + 0.8 * ((slot + 0.5) / len(shown) - 0.5)
        marks.draw_intervals(
            axes, places, own["ci_low"], own["ci_high"], style["color"], across=True
        )
        for small, face in ((False, style["color"]), (True, "white")):
            chosen = (own["too_small"] == small).to_numpy()
            look = marks.dot(style, markersize=5, markerfacecolor=face)
            axes.plot(own["mean"][chosen], places[chosen], **look)
    trusted = rows[~rows["too_small"]]
    ends = pd.concat([rows["mean"], trusted["ci_low"], trusted["ci_high"]])
    if (span := ends.max() - ends.min()) > 0:
        axes.set_xlim(ends.min() - 0.08 * span, ends.max() + 0.08 * span)
    names = [f"{marks.short(row.level)} ({row.count:,.0f})" for row in levels.itertuples()]
    axes.set_yticks(range(len(levels)), names)
    axes.set_yticks(np.arange(len(levels) - 1) + 0.5, minor=True)
    axes.tick_params(axis="y", which="both", length=0)
    axes.grid(False, axis="y")
    axes.grid(True, axis="y", which="minor", color="0.8")
    axes.set_ylim(len(levels) - 0.5, -0.5)
    axes.set_xlabel(f"{marks.axis_title(metric)}, with 95% intervals")
    first = rows.iloc[0]
    title = f"{first['dataset']}, by {first['stratum']} (test ratings in a split)"
    figure.suptitle(wrapped(title, 75))
    marks.add_legend(figure, keys, "outside lower center")
    return figure
