"""Error or run time against one factor: the overview, and the grids of small plots."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from recoexp import wording
from recoexp.reporting import marks
from recoexp.reporting.canvas import line_style, wrapped
from recoexp.reporting.frames import select
from recoexp.studies.sweep.report import scales
from recoexp.studies.sweep.report.design import FACTORS, Design

MOST_PANELS = 5
_VALUES = ["mean", "ci_low", "ci_high"]
_FLOOR: dict[str, Any] = {"color": "black", "linewidth": 1, "linestyle": (0, (8, 3))}
_CUT: dict[str, Any] = {"marker": [(-1, -0.4), (1, 0.4)], "markersize": 10, "color": "black"}
# Margins, in inches. A layout engine would triple the time that a figure takes.
_LEFT, _RIGHT, _TOP, _BOTTOM = 0.95, 0.35, 0.5, 0.6


class _Panel(NamedTuple):
    factor: str
    held: dict[str, float]


@dataclass(frozen=True)
class Curves:
    """One data set's and one metric's rows of a summary, and of the floor if it has one."""

    rows: pd.DataFrame
    floor: pd.DataFrame | None
    methods: list[str]
    design: Design
    title: str
    y_title: str
    logarithmic: bool = False

    def overview(self) -> Figure:
        panels = [_Panel(factor, self.design.held(factor)) for factor in FACTORS]
        figure, plots = self._figure([panels], (3.0, 4.0), self.title)
        for axes, panel in zip(plots[0], panels, strict=True):
            axes.set_title(f"at {wording.point(**panel.held)}")
        return figure

    def grid(self, factor: str) -> Figure:
        down, across = (name for name in FACTORS if name != factor)
        rows, columns = (scales.spread(self.design.values[f], MOST_PANELS) for f in (down, across))
        panels = [[_Panel(factor, {down: row, across: each}) for each in columns] for row in rows]
        size = max(2.1, 6.3 / len(columns)), max(2.0, 4.0 / len(rows))
        figure, plots = self._figure(panels, size, f"{self.title}, against {wording.NOUNS[factor]}")
        for axes, row in zip(plots[:, -1], rows, strict=True):
            side = {"rotation": -90, "va": "center", "transform": axes.transAxes}
            axes.text(1.02, 0.5, wording.point(**{down: row}), **side)
        for axes, column in zip(plots[0], columns, strict=True):
            axes.set_title(wording.point(**{across: column}))
        return figure

    def _figure(
        self, panels: list[list[_Panel]], size: tuple[float, float], title: str
    ) -> tuple[Figure, np.ndarray]:
        figure, plots = self._blank(len(panels), len(panels[0]), size, title)
        y = self._y_ruler([panel for row in panels for panel in row], 10 if len(panels) == 1 else 6)
        for (i, j), axes in np.ndenumerate(plots):
            panel, lowest = panels[i][j], i == len(panels) - 1
            x = scales.for_factor(self.design.values[panel.factor])
            x.apply(axes.xaxis, labelled=lowest)
            y.apply(axes.yaxis, labelled=j == 0)
            axes.set_xlabel(wording.NOUNS[panel.factor].capitalize() if lowest else "")
            axes.xaxis.set_label_coords(0.5, -0.33 / size[1])
            axes.yaxis.set_label_coords(0, 0)  # else its place is worked out, though it is empty
            self._draw(axes, panel, x, y)
        return figure, plots

    def _blank(
        self, rows: int, columns: int, size: tuple[float, float], title: str
    ) -> tuple[Figure, np.ndarray]:
        keys = marks.method_keys(self.methods, self.rows.dropna(subset="mean")["method"])
        if self.floor is not None:
            keys.append(Line2D([], [], label="noise floor", **_FLOOR))
        wide = _LEFT + columns * size[0] + _RIGHT
        title = wrapped(title, int(wide * 9))
        top = _TOP + 0.22 * len(title.splitlines())
        bottom = _BOTTOM + marks.legend_shape(keys, wide)[1]
        high = bottom + rows * size[1] + top
        figure = Figure(figsize=(wide, high))
        margins = {"left": _LEFT / wide, "right": 1 - _RIGHT / wide, "bottom": bottom / high}
        margins |= {"top": 1 - top / high, "wspace": 0.1, "hspace": 0.1}
        figure.suptitle(title, y=1 - 0.12 / high)
        figure.supylabel(self.y_title, x=0.15 / wide, y=0.5 + (bottom - top) / high / 2, size=10)
        marks.add_legend(figure, keys)
        return figure, figure.subplots(rows, columns, squeeze=False, gridspec_kw=margins)

    def _y_ruler(self, panels: list[_Panel], most_ticks: int) -> scales.Ruler:
        def shown(table: pd.DataFrame | None, columns: list[str]) -> np.ndarray:
            parts = () if table is None else (select(table, **panel.held) for panel in panels)
            values = np.concatenate([[], *(part[columns].to_numpy().ravel() for part in parts)])
            return values[~np.isnan(values)]

        if self.logarithmic:  # an interval can reach below 0, and then runs off the plot
            return scales.for_times(shown(self.rows, ["mean", "ci_high"]))
        return scales.for_errors(shown(self.rows, _VALUES), shown(self.floor, ["mean"]), most_ticks)

    def _draw(self, axes: Axes, panel: _Panel, x: scales.Ruler, y: scales.Ruler) -> None:
        rows = select(self.rows, **panel.held)
        labels, places = rows["method"].to_numpy(), x.place(rows[panel.factor].to_numpy())
        mean, low, high = y.place(rows[_VALUES].to_numpy()).T
        for i, label in enumerate(self.methods):
            own, style = labels == label, line_style(i)
            marks.draw_intervals(axes, places[own], low[own], high[own], style["color"])
            axes.add_line(Line2D(places[own], mean[own], **style, markersize=4.5))
        if self.floor is not None:
            floor = select(self.floor, **panel.held)
            points = x.place(floor[panel.factor].to_numpy()), y.place(floor["mean"].to_numpy())
            axes.plot(*points, **_FLOOR, marker="_" if len(floor) == 1 else "", markersize=20)
        if y.cut:
            axes.axhspan(*y.cut, color="0.93", linewidth=0)
            axes.plot([x.limits[0]] * 2, y.cut, **_CUT, linestyle="none", clip_on=False)
