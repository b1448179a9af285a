"""What figures of methods share: labels, markers, intervals and the legend."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from recoexp.evaluation.metrics import Metric
from recoexp.reporting.canvas import line_style, wrapped

_LEGEND_LINE_INCHES = 0.22
_LABEL_WIDTH = 30  # characters


def axis_title(metric: Metric) -> str:
    if metric.higher_is_better:
        return f"{metric.title} (higher is better)"
    return f"{metric.title} (lower is better)"


def wrapped_label(label: str) -> str:
    return wrapped(label, _LABEL_WIDTH)


def row_height(labels: Iterable[str]) -> float:
    """The inches that each row needs, so that the tallest label fits."""
    most_lines = max(len(wrapped_label(label).splitlines()) for label in labels)
    return 0.2 + 0.17 * most_lines


def marker_only(style: dict[str, Any], **changes: Any) -> dict[str, Any]:
    """A series' style without its line."""
    return style | {"linestyle": "none", "markersize": 7} | changes


def method_style(methods: list[str], label: str) -> dict[str, Any]:
    """A method's style comes from its place in the config, so it is the same in every figure."""
    return line_style(methods.index(label))


def method_handles(methods: list[str], shown: Iterable[str], **changes: Any) -> list[Line2D]:
    """The legend's entries for the methods that are shown, in the config's order."""
    present = set(shown)
    handles = []
    for label in methods:
        if label in present:
            style = method_style(methods, label) | changes
            handles.append(Line2D([], [], label=wrapped_label(label), **style))
    return handles


class LegendShape(NamedTuple):
    columns: int
    height: float  # inches


def legend_shape(handles: list[Any], figure_width: float) -> LegendShape:
    """The shape with the fewest rows that fits in a figure this many inches wide."""
    labels = [handle.get_label() for handle in handles] or [""]
    longest_line = max(len(line) for line in "\n".join(labels).split("\n"))
    most_lines = max(label.count("\n") + 1 for label in labels)
    most_columns = max(1, int((figure_width - 0.3) / (0.75 + 0.08 * longest_line)))
    rows = math.ceil(len(labels) / most_columns)
    return LegendShape(math.ceil(len(labels) / rows), rows * _LEGEND_LINE_INCHES * most_lines + 0.1)


def add_legend(figure: Figure, handles: list[Any], location: Any = "lower center") -> None:
    columns = legend_shape(handles, figure.get_figwidth()).columns
    # The labels are passed as well, or matplotlib would drop one that begins with an underscore.
    labels = [handle.get_label() for handle in handles]
    figure.legend(handles, labels, loc=location, ncols=columns, handlelength=3, columnspacing=1.5)


def draw_intervals(
    axes: Axes, positions: Any, low: Any, high: Any, colour: str, *, horizontal: bool = False
) -> None:
    """Draw a series' intervals as one line with gaps, which is far quicker than error bars."""
    ends = np.column_stack([low, high, np.full(len(low), np.nan)]).ravel()
    positions = np.repeat(positions, 3)
    if horizontal:
        x, y, cap = ends, positions, "|"
    else:
        x, y, cap = positions, ends, "_"
    axes.add_line(Line2D(x, y, color=colour, linewidth=0.8, marker=cap, zorder=1.9))
