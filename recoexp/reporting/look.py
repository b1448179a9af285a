"""What a report's figures share: their width, names, styles, title, legend and intervals."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from recoexp.evaluation.metrics import Metric
from recoexp.reporting.canvas import LARGE, NORMAL, ReportFigure
from recoexp.reporting.display import Names, inches
from recoexp.reporting.fonts import fitted, text_width
from recoexp.reporting.styles import Style

_NARROW = 5  # inches, below which panels go under each other
_HANDLE = 2.4  # the length of a legend's line, in ems
_LINE_SPACING = 1.2
_MOST_STRETCH = 2.5  # of the range that the better half of the methods needs

T = TypeVar("T")


def text_height(text: str, size: float) -> float:
    """In inches."""
    return len(text.splitlines()) * _LINE_SPACING * size / 72


class Legend(NamedTuple):
    handles: list[Any]
    labels: list[str]
    columns: int
    height: float  # inches


@dataclass(frozen=True)
class Look:
    width: float  # inches
    titles: bool = True
    name: Names = field(default_factory=Names)
    styles: dict[str, Style] = field(default_factory=dict)  # by a method's label

    @property
    def is_narrow(self) -> bool:
        return self.width < _NARROW

    def arrangement(self, panels: int) -> tuple[int, int]:
        """The rows and the columns for this many panels, each at least 2 inches wide."""
        most_across = 1 if self.is_narrow else int(self.width / 2.1)
        down = math.ceil(panels / most_across)
        return down, math.ceil(panels / down)

    def with_width(self, width: str | None) -> Self:
        if width is None:
            return self
        return replace(self, width=inches(width))

    def axis_title(self, metric: Metric) -> str:
        if metric.higher_is_better:
            return f"{self.name.metric(metric)} (higher is better)"
        return f"{self.name.metric(metric)} (lower is better)"

    def row_labels(self, labels: Iterable[str]) -> list[str]:
        """Labels for the side of a plot, which take at most a third of the width."""
        return [fitted(label, min(self.width / 3, 2), NORMAL) for label in labels]

    def handles(self, labels: Iterable[str], **changes: Any) -> list[Line2D]:
        """The legend's entries for these methods, in the config's order."""
        shown = set(labels)
        return [
            Line2D([], [], label=self.name(label), **style | changes)
            for label, style in self.styles.items()
            if label in shown
        ]

    def title(self, text: str) -> str:
        """As it is drawn, which is empty if titles are off."""
        if not self.titles:
            return ""
        return fitted(text, self.width - 0.2, LARGE)

    def legend(self, handles: list[Any]) -> Legend:
        """The arrangement with the fewest rows that fits the width."""
        room = self.width - 0.15
        beside = (_HANDLE + 1.5) * NORMAL / 72  # the line, and the gaps around the label
        labels = [fitted(handle.get_label(), room - beside, NORMAL) for handle in handles]
        if not labels:
            return Legend([], [], 1, 0)
        for rows in range(1, len(labels) + 1):
            columns = np.array_split(np.array(labels, object), math.ceil(len(labels) / rows))
            if sum(text_width("\n".join(column), NORMAL) + beside for column in columns) <= room:
                break
        height = max(text_height("\n".join(column), NORMAL) for column in columns)
        return Legend(handles, labels, len(columns), height + 0.04 * rows + 0.08)

    def figure(self, height: float, title: str, handles: Sequence[Any] = ()) -> Figure:
        """A figure with `height` inches for its panels, and room for its title and its legend."""
        title, legend = self.title(title), self.legend(list(handles))
        height += legend.height + text_height(title, LARGE) + 0.08 * bool(title)
        figure = ReportFigure((self.width, height), layout="constrained")
        if title:
            figure.suptitle(title)
        if legend.labels:
            # The labels are passed too, or matplotlib would drop one that begins with "_".
            figure.legend(
                legend.handles,
                legend.labels,
                loc="outside lower center",
                ncols=legend.columns,
                handlelength=_HANDLE,
                handletextpad=0.5,
                columnspacing=1,
                labelspacing=0.35,
                borderaxespad=0.2,
                borderpad=0.2,
            )
        return figure


def in_parts(items: Sequence[T], most: int) -> list[list[T]]:
    """The items in as few parts of about equal size as hold at most this many each."""
    count = math.ceil(len(items) / max(most, 1))
    return [[items[i] for i in part] for part in np.array_split(range(len(items)), max(count, 1))]


def part_name(name: str, number: int) -> str:
    """The file of a figure's part, from 1."""
    if number == 1:
        return name
    return f"{name}.{number}"


def marker_only(style: Style, **changes: Any) -> Style:
    """A series' style without its line."""
    return style | {"linestyle": "none", "markersize": 5} | changes


def draw_intervals(
    axes: Axes,
    positions: Any,
    low: Any,
    high: Any,
    colour: str,
    *,
    horizontal: bool = False,
    **options: Any,
) -> None:
    """Draw a series' intervals as one line with gaps, which is far quicker than error bars."""
    ends = np.column_stack([low, high, np.full(len(low), np.nan)]).ravel()
    positions = np.repeat(positions, 3)
    if horizontal:
        x, y, cap = ends, positions, "|"
    else:
        x, y, cap = positions, ends, "_"
    style: Style = {"color": colour, "linewidth": 0.6, "markeredgewidth": 0.6, "markersize": 3}
    axes.add_line(Line2D(x, y, marker=cap, zorder=1.9, **style | options))


def methods_on_scale(points: pd.DataFrame, *, higher_is_better: bool) -> list[str]:
    """The best methods, up to the first that would flatten them. An axis need not hold the rest.

    `points` has the columns method, mean, ci_low and ci_high. The caller must also keep the points
    of any method that may be best.
    """
    by_method = points.dropna(subset="mean").groupby("method", sort=False)
    order = (
        by_method["mean"].mean().sort_values(ascending=not higher_is_better, kind="stable").index
    )
    lows = by_method[["mean", "ci_low"]].min().min(axis=1)[order].cummin()
    highs = by_method[["mean", "ci_high"]].max().max(axis=1)[order].cummax()
    spans = highs - lows
    if len(order) < 3:
        return list(order)
    needed = spans.iloc[max(1, math.ceil(len(order) / 2) - 1)]
    if needed == 0:
        return list(order)
    return list(order[spans <= _MOST_STRETCH * needed])
