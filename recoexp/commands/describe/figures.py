"""Figures that describe a data set."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, PercentFormatter, StrMethodFormatter
from numpy.typing import NDArray

from recoexp.files import file_name
from recoexp.reporting.canvas import Picture, line_style, wrapped

_FILL = line_style(1)["color"]
_MOST_OVERLAID = 4
_DURATIONS = {
    "1 s": 1,
    "1 min": 60,
    "1 hour": 3_600,
    "1 day": 86_400,
    "1 month": 2_629_746,
    "1 year": 31_556_952,
}


def histogram(dataset: str, bars: pd.DataFrame, label: str) -> Picture:
    """`bars` has `low, high, count`; a single value has equal ends."""
    title = f"{dataset}: distribution of {label if label != 'Rating' else 'the ratings'}"

    def draw() -> Figure:
        figure, axes = _panel(title, label, "Share")
        middles, widths = (bars["low"] + bars["high"]) / 2, bars["high"] - bars["low"]
        if not widths.any():
            gap = np.diff(middles).min() if len(bars) > 1 else 1
            widths += max(0.8 * gap, np.ptp(middles) / 200)
            if len(bars) <= 11 and gap > np.ptp(middles) / 12:
                axes.set_xticks(middles, [f"{value:g}" for value in middles])
        shares = bars["count"] / bars["count"].sum()
        axes.bar(middles, shares, widths, color=_FILL, edgecolor="white", linewidth=0.5)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(axis="x", visible=False)
        return figure

    return Picture("histogram", title, draw)


def activity(dataset: str, counts: dict[str, NDArray[Any]], ginis: dict[str, float]) -> Picture:
    """Both are keyed by "user" and "item"."""
    title = f"{dataset}: ratings per user and per item"

    def draw() -> Figure:
        figure = Figure((9, 4), layout="constrained")
        figure.suptitle(wrapped(title, 85))
        ranked, lorenz = figure.subplots(1, 2)
        for i, (owner, values) in enumerate(counts.items(), 1):
            style = line_style(i) | {"marker": None, "label": f"{owner}s (Gini {ginis[owner]:.2f})"}
            ordered, shares = np.sort(values)[::-1], np.linspace(0, 1, len(values) + 1)
            ranked.step(shares, np.append(ordered[0], ordered), **style)
            lorenz.plot(shares, np.append(0, np.cumsum(ordered)) / values.sum(), **style)
        lorenz.plot([0, 1], [0, 1], **line_style(0) | {"marker": None, "label": "all alike"})
        ranked.set(yscale="log", ylabel="Ratings of each", ylim=(0.8, None))
        ranked.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        ranked.yaxis.set_minor_formatter(NullFormatter())
        lorenz.set_ylabel("Their share of all ratings")
        lorenz.yaxis.set_major_formatter(PercentFormatter(1))
        lorenz.legend(loc="lower right")
        for axes in (ranked, lorenz):
            axes.set_xlabel("Users or items, most ratings first")
            axes.xaxis.set_major_formatter(PercentFormatter(1))
        return figure

    return Picture("activity", title, draw)


def waits(dataset: str, seconds: NDArray[np.float64]) -> Picture:
    title = f"{dataset}: each user's mean wait between ratings"

    def draw() -> Figure:
        figure, axes = _panel(title, "Mean wait (less than a second counts as one)", "Users")
        axes.hist(np.log10(seconds.clip(min=1)), 30, color=_FILL, edgecolor="white", linewidth=0.5)
        axes.set_xticks(np.log10([*_DURATIONS.values()]), [*_DURATIONS])
        return figure

    return Picture("waits", title, draw)


def densities(
    dataset: str, curves: pd.DataFrame, levels: pd.DataFrame, column: str, label: str
) -> Picture:
    """`curves` has `level, value, density`, and `levels` has `level, count, mean`."""
    title = f"{dataset}: {label[0].lower() + label[1:] if ' ' in label else label}, by {column}"
    drawn = levels[levels["level"].isin(curves["level"])]
    lines = [
        (f"{_short(level)} ({count:,})", mean, curves[curves["level"] == level])
        for level, count, mean in drawn[["level", "count", "mean"]].itertuples(index=False)
    ]

    def overlaid() -> Figure:
        figure, axes = _panel(title, label, "Density")
        for i, (_, _, curve) in enumerate(lines, 1):
            axes.plot(curve["value"], curve["density"], **line_style(i), markevery=0.12)
        axes.legend(axes.lines, [name for name, _, _ in lines], title=f"{_short(column)} (count)")
        axes.set_ylim(bottom=0)
        return figure

    def stacked() -> Figure:
        figure, axes = _panel(title, f"{label} (| marks the mean)", "", 1.6 + 0.3 * len(lines))
        ordered = sorted(lines, key=lambda line: line[1])
        for row, (_, mean, curve) in enumerate(ordered):
            top = row + 0.9 * curve["density"] / curve["density"].max()
            axes.fill_between(curve["value"], row, top, color=_FILL, alpha=0.45, linewidth=0.8)
            axes.plot([mean, mean], [row, row + 0.9], color="black", linewidth=1.2)
        axes.set_yticks(range(len(lines)), [name for name, _, _ in ordered], va="bottom")
        axes.set(ylabel=f"{_short(column)} (count); densities scaled to one height", ymargin=0.01)
        return figure

    draw = overlaid if len(lines) <= _MOST_OVERLAID else stacked
    return Picture(f"by-{file_name(column.lower())}", title, draw)


def trend(
    dataset: str, curve: pd.DataFrame, dots: pd.DataFrame, labels: tuple[str, str], how: str
) -> Picture:
    """`curve` has `x, smoothed`, and `dots` has `x, mean, count`. x may hold dates."""
    title = f"{dataset}: {labels[1].replace('Rating', 'rating')} against {labels[0]}"

    def draw() -> Figure:
        figure, axes = _panel(title, *labels)
        sizes = 4 + 26 * dots["count"] / dots["count"].max()
        axes.scatter(dots["x"], dots["mean"], sizes, "0.6", label="group means, sized by count")
        axes.plot(curve["x"], curve["smoothed"], color=_FILL, linewidth=2, label=how)
        if curve["x"].dtype.kind == "M":
            axes.xaxis.set_major_locator(locator := AutoDateLocator())
            axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))
        figure.legend(loc="outside lower center", ncols=2)
        return figure

    return Picture(f"trend-{file_name(labels[0].lower())}", title, draw)


def _panel(title: str, x: str, y: str, height: float = 4) -> tuple[Figure, Axes]:
    figure = Figure((7, max(height, 4)), layout="constrained")
    figure.suptitle(wrapped(title, 65))
    return figure, figure.add_subplot(xlabel=wrapped(x, 70), ylabel=wrapped(y, 40))


def _short(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= 30 else f"{text[:29]}…"
