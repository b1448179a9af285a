"""Marks that figures of methods share: a method's style, its intervals, and the legend."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from recoexp.evaluation.metrics import Metric
from recoexp.reporting.canvas import line_style, wrapped

LEGEND_ROW = 0.22  # inches
_LABEL_WIDTH = 30


def axis_title(metric: Metric) -> str:
    return f"{metric.title} ({'higher' if metric.higher_is_better else 'lower'} is better)"


def short(label: str) -> str:
    return wrapped(label, _LABEL_WIDTH)


def dot(style: dict[str, Any], **changes: Any) -> dict[str, Any]:
    """A series' marker without its line."""
    return style | {"linestyle": "none", "markersize": 7} | changes


def method_keys(methods: list[str], shown: Any, **changes: Any) -> list[Line2D]:
    """A method's style comes from its place in the config, and so is the same in every figure."""
    present = set(shown)
    return [
        Line2D([], [], label=short(label), **line_style(i) | changes)
        for i, label in enumerate(methods)
        if label in present
    ]


def legend_shape(keys: list[Any], width: float) -> tuple[int, float]:
    """The columns that fit in a figure this many inches wide, and the legend's height."""
    lines = [key.get_label().split("\n") for key in keys] or [[""]]
    longest = max(len(line) for label in lines for line in label)
    fitting = max(1, int((width - 0.3) / (0.75 + 0.08 * longest)))
    rows = -(-len(lines) // fitting)
    return -(-len(lines) // rows), rows * LEGEND_ROW * max(map(len, lines)) + 0.1


def add_legend(figure: Figure, keys: list[Any], place: Any = "lower center") -> None:
    """Labels are given apart, as matplotlib would drop one that begins with an underscore."""
    columns, _ = legend_shape(keys, figure.get_figwidth())
    labels = [key.get_label() for key in keys]
    figure.legend(keys, labels, loc=place, ncols=columns, handlelength=3, columnspacing=1.5)


def draw_intervals(
    axes: Axes, places: Any, low: Any, high: Any, colour: str, *, across: bool = False
) -> None:
    """One artist for all of a series' intervals, which is far quicker than error bars."""
    ends = np.column_stack([low, high, np.full(len(low), np.nan)]).ravel()
    points = (ends, np.repeat(places, 3)) if across else (np.repeat(places, 3), ends)
    cap = "|" if across else "_"
    axes.add_line(Line2D(*points, color=colour, linewidth=0.8, marker=cap, zorder=1.9))
