"""The figures that describe a data set. `dataset` is its name."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator, NullFormatter, PercentFormatter, StrMethodFormatter

from recoexp.arrays import Array, Floats
from recoexp.commands.describe.groups import Groups
from recoexp.commands.describe.summary import gini
from recoexp.commands.describe.trend import Trend
from recoexp.files import file_name
from recoexp.reporting.canvas import PlannedFigure, wrapped
from recoexp.reporting.styles import line_style

_COLOUR = line_style(1)["color"]
_MOST_OVERLAID = 4
_MOST_LABELLED_BARS = 11
_LONGEST_LABEL = 30
_SECONDS_IN = {
    "1 s": 1,
    "1 min": 60,
    "1 hour": 3_600,
    "1 day": 86_400,
    "1 month": 2_629_746,
    "1 year": 31_556_952,
}


class _LevelCurve(NamedTuple):
    label: str
    mean: float
    values: pd.Series
    density: pd.Series


def histogram(dataset: str, bars: pd.DataFrame, label: str) -> PlannedFigure:
    """`bars` has the columns `low, high, count`. The bar of a single value has equal ends."""
    title = f"{dataset}: distribution of {label}"
    if label in ("Rating", "Count"):
        title = f"{dataset}: distribution of the {label.lower()}s"

    def draw() -> Figure:
        figure, axes = _one_panel(title, label, "Share")
        middles = (bars["low"] + bars["high"]) / 2
        widths = bars["high"] - bars["low"]
        if not widths.any():  # each bar is one value, so it needs a width, and perhaps its own tick
            gap = np.diff(middles).min() if len(bars) > 1 else 1
            widths += max(0.8 * gap, np.ptp(middles) / 200)
            if len(bars) <= _MOST_LABELLED_BARS and gap > np.ptp(middles) / 12:
                axes.xaxis.set_major_locator(FixedLocator(middles))
                axes.xaxis.set_major_formatter(lambda value, _: f"{value:g}")
        elif label == "Count":  # its bins double in width
            axes.set_xscale("log")
        shares = bars["count"] / bars["count"].sum()
        axes.bar(middles, shares, widths, color=_COLOUR, edgecolor="white", linewidth=0.5)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(axis="x", visible=False)
        return figure

    return PlannedFigure("histogram", title, draw)


def activity(dataset: str, counts: dict[str, Array], feedback: str) -> PlannedFigure:
    """`counts` holds the number of ratings of each "user" and of each "item"."""
    title = f"{dataset}: {feedback} per user and per item"

    def draw() -> Figure:
        figure = Figure((9, 4), layout="constrained")
        figure.suptitle(wrapped(title, 85))
        ranked, lorenz = figure.subplots(1, 2)
        for i, (noun, values) in enumerate(counts.items(), 1):
            style = line_style(i) | {"marker": None, "label": f"{noun}s (Gini {gini(values):.2f})"}
            most_first = np.sort(values)[::-1]
            shares = np.linspace(0, 1, len(values) + 1)
            ranked.step(shares, np.append(most_first[0], most_first), **style)
            lorenz.plot(shares, np.append(0, np.cumsum(most_first)) / values.sum(), **style)
        diagonal_style = line_style(0) | {"marker": None, "label": "all alike"}
        lorenz.plot([0, 1], [0, 1], **diagonal_style)

        ranked.set(yscale="log", ylabel=f"{feedback.capitalize()} of each", ylim=(0.8, None))
        ranked.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        ranked.yaxis.set_minor_formatter(NullFormatter())
        lorenz.set_ylabel(f"Their share of all {feedback}")
        lorenz.yaxis.set_major_formatter(PercentFormatter(1))
        lorenz.legend(loc="lower right")
        for axes in (ranked, lorenz):
            axes.set_xlabel(f"Users or items, most {feedback} first")
            axes.xaxis.set_major_formatter(PercentFormatter(1))
        return figure

    return PlannedFigure("activity", title, draw)


def waits(dataset: str, seconds: Floats, feedback: str) -> PlannedFigure:
    title = f"{dataset}: each user's mean wait between {feedback}"

    def draw() -> Figure:
        figure, axes = _one_panel(title, "Mean wait (less than a second counts as one)", "Users")
        logarithms = np.log10(seconds.clip(min=1))
        axes.hist(logarithms, bins=30, color=_COLOUR, edgecolor="white", linewidth=0.5)
        axes.set_xticks(np.log10(list(_SECONDS_IN.values())), list(_SECONDS_IN))
        return figure

    return PlannedFigure("waits", title, draw)


def densities(dataset: str, groups: Groups, curves: pd.DataFrame, label: str) -> PlannedFigure:
    """`curves` has the columns `level, value, density`. Few are overlaid, and many stacked."""
    subject = label
    if " " in label:  # a phrase goes on in lower case, and a column's name stays as it is
        subject = label[0].lower() + label[1:]
    title = f"{dataset}: {subject}, by {groups.column}"
    levels = []
    for level, curve in curves.groupby("level", sort=False):
        means = groups.means[level]
        name = f"{_shorten(level)} ({len(means):,})"
        levels.append(_LevelCurve(name, means.mean(), curve["value"], curve["density"]))
    draw = _overlaid if len(levels) <= _MOST_OVERLAID else _stacked
    stem = f"by-{file_name(groups.column.lower())}"
    return PlannedFigure(stem, title, partial(draw, levels, title, label, _shorten(groups.column)))


def _overlaid(levels: list[_LevelCurve], title: str, label: str, column: str) -> Figure:
    figure, axes = _one_panel(title, label, "Density")
    for i, level in enumerate(levels, 1):
        axes.plot(level.values, level.density, **line_style(i), markevery=0.12)
    # The labels are passed here, as matplotlib would hide a line whose own label begins with "_".
    axes.legend(axes.lines, [level.label for level in levels], title=f"{column} (count)")
    axes.set_ylim(bottom=0)
    return figure


def _stacked(levels: list[_LevelCurve], title: str, label: str, column: str) -> Figure:
    height = max(4, 1.6 + 0.3 * len(levels))
    figure, axes = _one_panel(title, f"{label} (| marks the mean)", "", height)
    levels = sorted(levels, key=lambda level: level.mean)
    for row, level in enumerate(levels):
        top = row + 0.9 * level.density / level.density.max()
        axes.fill_between(level.values, row, top, color=_COLOUR, alpha=0.45, linewidth=0.8)
        axes.plot([level.mean, level.mean], [row, row + 0.9], color="black", linewidth=1.2)
    axes.set_yticks(range(len(levels)), [level.label for level in levels], va="bottom")
    axes.set(ylabel=f"{column} (count); densities scaled to one height", ymargin=0.01)
    return figure


def trend(dataset: str, found: Trend, label: str) -> PlannedFigure:
    title = f"{dataset}: {label.replace('Rating', 'rating')} against {found.column}"
    curve, dots = found.curve, found.dots
    if found.is_time:
        curve, dots = _with_dates(curve), _with_dates(dots)

    def draw() -> Figure:
        figure, axes = _one_panel(title, found.column, label)
        sizes = 4 + 26 * dots["count"] / dots["count"].max()
        axes.scatter(dots["x"], dots["mean"], sizes, "0.6", label="group means, sized by count")
        smoother = f"{found.smoother}, span {found.span:g}"
        axes.plot(curve["x"], curve["smoothed"], color=_COLOUR, linewidth=2, label=smoother)
        if found.is_time:
            locator = AutoDateLocator()
            axes.xaxis.set_major_locator(locator)
            axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))
        figure.legend(loc="outside lower center", ncols=2)
        return figure

    return PlannedFigure(f"trend-{file_name(found.column.lower())}", title, draw)


def _with_dates(table: pd.DataFrame) -> pd.DataFrame:
    """Turn the column `x` from seconds since 1970 into dates."""
    return table.assign(x=(1000 * table["x"].to_numpy()).astype("datetime64[ms]"))


def _one_panel(title: str, x_label: str, y_label: str, height: float = 4) -> tuple[Figure, Axes]:
    figure = Figure((7, height), layout="constrained")
    figure.suptitle(wrapped(title, 65))
    return figure, figure.add_subplot(xlabel=wrapped(x_label, 70), ylabel=wrapped(y_label, 40))


def _shorten(text: str) -> str:
    text = " ".join(text.split())
    if len(text) <= _LONGEST_LABEL:
        return text
    return f"{text[: _LONGEST_LABEL - 1]}…"
