"""Error or run time against one factor: the overview, and the grids of small plots."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter, NullLocator

from recoexp.reporting import marks, wording
from recoexp.reporting.canvas import line_style, wrapped
from recoexp.reporting.frames import select
from recoexp.reporting.sweep.design import FACTORS, Design

MOST_PANELS = 5
_MOST_TICKS = 7
_FLOOR = {"color": "black", "linewidth": 1, "linestyle": (0, (8, 3))}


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
        figure, panels = self._frame(1, 3, 3.2, 3.7, self.title, left=0.9, right=0.2, top=0.35)
        for axes, factor in zip(panels[0], FACTORS, strict=True):
            held = self.design.held(factor)
            self._draw(axes, factor, held)
            axes.set_title(f"at {wording.point(**held)}")
            axes.set_xlabel(wording.NOUNS[factor].capitalize())
        panels[0, 0].set_ylabel(self.y_title)
        _fold_gap(panels)
        return figure

    def grid(self, factor: str) -> Figure:
        down, across = (name for name in FACTORS if name != factor)
        rows, columns = (_spread(self.design.values[name], MOST_PANELS) for name in (down, across))
        title = f"{self.title}, against {wording.NOUNS[factor]}"
        size = max(2.1, 6.3 / len(columns)), max(1.9, 3.8 / len(rows))
        figure, panels = self._frame(len(rows), len(columns), *size, title, 0.95, 0.45, 0.35)
        for i, row in enumerate(rows):
            for j, column in enumerate(columns):
                self._draw(panels[i, j], factor, {down: row, across: column})
            side = {"rotation": -90, "va": "center", "transform": panels[i, -1].transAxes}
            panels[i, -1].text(1.04, 0.5, wording.point(**{down: row}), **side)
        for j, column in enumerate(columns):
            panels[0, j].set_title(wording.point(**{across: column}), y=1)
            panels[-1, j].set_xlabel(wording.NOUNS[factor].capitalize())
        figure.supylabel(self.y_title, x=0.15 / figure.get_figwidth(), fontsize=10)
        _fold_gap(panels)
        return figure

    def _frame(
        self,
        rows: int,
        columns: int,
        width: float,
        height: float,
        title: str,
        left: float,
        right: float,
        top: float,
    ) -> tuple[Figure, np.ndarray]:
        """Sizes are in inches. A layout engine would triple the time that a figure takes."""
        keys = marks.method_keys(self.methods, self.rows.dropna(subset="mean")["method"])
        if self.floor is not None:
            keys.append(Line2D([], [], label="noise floor", **_FLOOR))
        wide = left + columns * width + right
        title = wrapped(title, int(wide * 9))
        top += 0.2 + 0.22 * len(title.splitlines())
        bottom = 0.6 + marks.legend_shape(keys, wide)[1]
        high = bottom + rows * height + top
        figure = Figure(figsize=(wide, high))
        margins = {"left": left / wide, "right": 1 - right / wide, "bottom": bottom / high}
        margins |= {"top": 1 - top / high, "wspace": 0.1, "hspace": 0.12}
        panels = figure.subplots(rows, columns, sharey=True, squeeze=False, gridspec_kw=margins)
        for axes in panels[:-1].flat:
            axes.tick_params(labelbottom=False)
        if self.logarithmic:
            log_axis(panels[0, 0], "y")
        figure.suptitle(title, y=1 - 0.12 / high)
        marks.add_legend(figure, keys)
        return figure, panels

    def _draw(self, axes: Axes, factor: str, held: dict[str, float]) -> None:
        values = self.design.values[factor]
        # Positions are logarithms where the grid is geometric, so that its steps are even.
        place = np.log if _is_geometric(values) else np.asarray
        span = float(np.ptp(place(values))) or 1.0
        rows = select(self.rows, **held)
        for i, label in enumerate(self.methods):
            own, style = select(rows, method=label), line_style(i)
            # A small shift keeps the methods' intervals from hiding each other.
            x = place(own[factor].to_numpy()) + 0.07 * span * ((i + 0.5) / len(self.methods) - 0.5)
            if self.logarithmic:
                own = own.assign(ci_low=own["ci_low"].clip(lower=own["mean"] / 10))
            marks.draw_intervals(axes, x, own, style["color"], across=False)
            axes.plot(x, own["mean"].to_numpy(), **style, markersize=4.5)
        if self.floor is not None:
            floor = select(self.floor, **held)
            lone = {"marker": "_", "markersize": 20} if len(floor) == 1 else {}
            axes.plot(
                place(floor[factor].to_numpy()),
                floor["mean"].to_numpy(),
                gid="floor",
                **_FLOOR,
                **lone,
            )
        ticks = _spread(values, _MOST_TICKS)
        axes.set_xticks(place(ticks), [wording.level(value) for value in ticks])
        axes.set_xlim(place(values)[0] - 0.1 * span, place(values)[-1] + 0.1 * span)
        axes.xaxis.set_minor_locator(NullLocator())


def _fold_gap(panels: np.ndarray) -> None:
    """Cut out the empty band above the noise floor, if it would squeeze the methods' lines."""
    lines = [line for axes in panels.flat for line in axes.lines]
    floor, errors = (
        pd.Series(
            np.concatenate(
                [[], *(each.get_ydata() for each in lines if bool(each.get_gid()) == flag)]
            )
        )
        for flag in (True, False)
    )
    span = errors.max() - errors.min()
    start, end = floor.max() + 0.06 * span, errors.min() - 0.03 * span
    if not end - start > 0.25 * span > 0:
        return
    low, high = floor.min() - 0.06 * span, errors.max() + 0.04 * span
    values = np.array([low - 1, start, end, high + 1])
    places = values - np.array([0, 0, 1, 1]) * (end - start - 0.05 * span)
    first = panels[0, 0]
    maps = partial(np.interp, xp=values, fp=places), partial(np.interp, xp=places, fp=values)
    first.set_yscale("function", functions=maps)
    first.set_ylim(low, high)
    locator = MaxNLocator(7 if len(panels) == 1 else 4, steps=[1, 2, 5, 10])
    ticks = locator.tick_values(end, high)
    decimals = max(0, 1 - int(np.floor(np.log10(ticks[1] - ticks[0]) + 1e-9)))
    marked = round(floor.mean(), decimals)
    first.set_yticks(
        [marked] * int(low <= marked <= start) + [t for t in ticks if end <= t <= high]
    )
    cut = {
        "marker": [(-1, -0.4), (1, 0.4)],
        "markersize": 11,
        "color": "black",
        "linestyle": "none",
    }
    for axes in panels.flat:
        axes.axhspan(start, end, color="0.93", linewidth=0)
        axes.plot([0, 0], [start, end], **cut, transform=axes.get_yaxis_transform(), clip_on=False)


def log_axis(axes: Axes, name: str) -> None:
    """With plain numbers, since labels are not read as mathematics."""
    axes.set(**{f"{name}scale": "log"})
    axis = axes.xaxis if name == "x" else axes.yaxis
    axis.set_major_locator(LogLocator(subs=(1, 3)))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.6g}"))
    axis.set_minor_formatter(NullFormatter())


def _is_geometric(values: list[float]) -> bool:
    """Whether the values lie more evenly on a logarithmic axis than on a linear one."""
    if len(values) < 3:
        return False
    linear, logarithmic = (np.diff(each) for each in (np.array(values), np.log(values)))
    return bool(logarithmic.min() / logarithmic.sum() > linear.min() / linear.sum())


def _spread(values: list[float], most: int) -> list[float]:
    """At most this many of the values, with both ends."""
    chosen = np.unique(np.linspace(0, len(values) - 1, min(most, len(values))).round().astype(int))
    return [values[i] for i in chosen]
