"""Error or run time against one factor: the overview, and the grids of small plots."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from recoexp import wording
from recoexp.arrays import Floats
from recoexp.evaluation.cells import FACTORS, other_factors
from recoexp.reporting import marks
from recoexp.reporting.canvas import wrapped
from recoexp.reporting.frames import rows_where
from recoexp.studies.sweep.report.axes import (
    LEAST_MILLISECONDS,
    AxisLayout,
    error_axis,
    evenly_chosen,
    factor_axis,
    time_axis,
)
from recoexp.studies.sweep.report.grid_shape import GridShape

_MOST_PANELS = 5  # across, and down
_HOLLOW: dict[str, Any] = {"linestyle": "none", "markerfacecolor": "white", "markersize": 6}
_OWN_SIZE: dict[str, Any] = {"color": "0.85", "linewidth": 7, "zorder": 1}
# Margins, in inches. A layout engine would triple the time that a figure takes.
_LEFT, _RIGHT, _TOP, _BOTTOM = 0.95, 0.35, 0.5, 0.6


class _Panel(NamedTuple):
    factor: str  # the one on the x axis
    fixed: dict[str, float]  # the values of the others


class _Inches(NamedTuple):
    width: float
    height: float


@dataclass(frozen=True, kw_only=True)
class LinePlots:
    """The figures of one data set and metric, with a line for each method in every panel."""

    summary: pd.DataFrame  # with the column `supported`. A point that is not is drawn hollow
    methods: list[str]
    grid: GridShape
    title: str
    y_title: str
    shows_time: bool = False

    def overview(self) -> Figure:
        """A panel for each factor, with the others at the centre of the grid."""
        panels = [_Panel(factor, self.grid.held_fixed(factor)) for factor in FACTORS]
        figure, all_axes = self._figure([panels], _Inches(3.0, 4.0), self.title)
        for axes, panel in zip(all_axes[0], panels, strict=True):
            axes.set_title(f"at {wording.point(**panel.fixed)}")
        return figure

    def against(self, factor: str) -> Figure:
        """Panels of this factor, in rows and columns for the values of the other two."""
        down, across = other_factors(factor)
        row_values = evenly_chosen(self.grid.values[down], _MOST_PANELS)
        column_values = evenly_chosen(self.grid.values[across], _MOST_PANELS)
        panels = []
        for row in row_values:
            panels.append([_Panel(factor, {down: row, across: column}) for column in column_values])

        size = _Inches(max(2.1, 6.3 / len(column_values)), max(2.0, 4.0 / len(row_values)))
        title = f"{self.title}, against {FACTORS[factor].title}"
        figure, all_axes = self._figure(panels, size, title)
        for axes, value in zip(all_axes[:, -1], row_values, strict=True):
            label = wording.point(**{down: value})
            axes.text(1.02, 0.5, label, rotation=-90, va="center", transform=axes.transAxes)
        for axes, value in zip(all_axes[0], column_values, strict=True):
            axes.set_title(wording.point(**{across: value}))
        return figure

    def _figure(
        self, panels: list[list[_Panel]], panel_size: _Inches, title: str
    ) -> tuple[Figure, np.ndarray]:
        """Draw these rows of panels, all with the same y axis."""
        figure, all_axes = self._empty_figure(panels, panel_size, title)
        y_axis = self._y_axis(panels)
        for (row, column), axes in np.ndenumerate(all_axes):
            panel = panels[row][column]
            is_lowest = row == len(panels) - 1
            x_axis = factor_axis(self.grid.values[panel.factor])
            x_axis.apply_to_x(axes, labelled=is_lowest)
            y_axis.apply_to_y(axes, labelled=column == 0)
            if is_lowest:
                axes.set_xlabel(FACTORS[panel.factor].title.capitalize())
            # Fixed places save matplotlib from working them out, as it does even for empty labels.
            axes.xaxis.set_label_coords(0.5, -0.33 / panel_size.height)
            axes.yaxis.set_label_coords(0, 0)

            if self._shows_own_size(panel.factor):
                axes.axvline(self.grid.own[panel.factor], **_OWN_SIZE)
            self._draw_methods(axes, panel)
        return figure, all_axes

    def _shows_own_size(self, factor: str) -> bool:
        low, high = factor_axis(self.grid.values[factor]).limits
        return low < self.grid.own[factor] < high

    def _empty_figure(
        self, panels: list[list[_Panel]], panel_size: _Inches, title: str
    ) -> tuple[Figure, np.ndarray]:
        """A figure with its titles, its legend and empty panels."""
        handles = marks.method_handles(self.methods, self.summary.dropna(subset="mean")["method"])
        if not self.summary["supported"].all():
            handles.append(
                Line2D([], [], label="not supported", marker="o", color="0.3", **_HOLLOW)
            )
        if any(self._shows_own_size(panel.factor) for panel in panels[0]):
            handles.append(Line2D([], [], label="the data's own", **_OWN_SIZE))
        rows, columns = len(panels), len(panels[0])
        width = _LEFT + columns * panel_size.width + _RIGHT
        title = wrapped(title, int(width * 9))
        top = _TOP + 0.22 * len(title.splitlines())
        bottom = _BOTTOM + marks.legend_shape(handles, width).height
        height = bottom + rows * panel_size.height + top

        figure = Figure(figsize=(width, height))
        figure.suptitle(title, y=1 - 0.12 / height)
        middle_of_panels = 0.5 + (bottom - top) / height / 2
        figure.supylabel(self.y_title, x=0.15 / width, y=middle_of_panels, size=10)
        marks.add_legend(figure, handles)
        margins = {
            "left": _LEFT / width,
            "right": 1 - _RIGHT / width,
            "bottom": bottom / height,
            "top": 1 - top / height,
            "wspace": 0.1,
            "hspace": 0.1,
        }
        return figure, figure.subplots(rows, columns, squeeze=False, gridspec_kw=margins)

    def _y_axis(self, panels: list[list[_Panel]]) -> AxisLayout:
        values = _values_shown(self.summary, ["mean", "ci_low", "ci_high"], panels)
        if self.shows_time:
            # An interval that reaches 0 is left to run off the plot.
            return time_axis(
                np.append(
                    values[values > LEAST_MILLISECONDS], values.max(initial=LEAST_MILLISECONDS)
                )
            )
        return error_axis(values, most_ticks=10 if len(panels) == 1 else 6)

    def _draw_methods(self, axes: Axes, panel: _Panel) -> None:
        rows = rows_where(self.summary, **panel.fixed)
        labels = rows["method"].to_numpy()
        points = rows[[panel.factor, "mean", "ci_low", "ci_high"]].to_numpy()
        supported = rows["supported"].to_numpy(bool)
        for label in self.methods:
            x, mean, low, high = points[labels == label].T
            is_full = supported[labels == label]
            style = marks.method_style(self.methods, label)
            marks.draw_intervals(axes, x, low, high, style["color"])
            axes.add_line(Line2D(x, mean, **style, markersize=4.5, markevery=list(is_full)))
            if not is_full.all():
                axes.add_line(Line2D(x[~is_full], mean[~is_full], **(style | _HOLLOW)))


def _values_shown(table: pd.DataFrame, columns: list[str], panels: list[list[_Panel]]) -> Floats:
    """All numbers in these columns that appear in any panel."""
    parts = []
    for row in panels:
        parts += [rows_where(table, **panel.fixed)[columns].to_numpy().ravel() for panel in row]
    values = np.concatenate(parts)
    return values[~np.isnan(values)]
