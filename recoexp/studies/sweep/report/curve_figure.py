"""Figures with a point for each cell, against its ratings each. One is a sweep's main figure."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from recoexp.reporting.canvas import NORMAL, PlannedFigure
from recoexp.reporting.display import DeclaredFigure
from recoexp.reporting.fonts import fitted
from recoexp.reporting.look import Look, draw_intervals, marker_only
from recoexp.statistics.advice import Curve, curves_of
from recoexp.statistics.rows import rows_where
from recoexp.studies.sweep.report import line_plots
from recoexp.studies.sweep.report.scope import Scope

NAME = "curve"

_WHEN_EVEN = ", about density × √(users × items)"  # the ratings each of evenly spread ratings
_REAL: dict[str, Any] = {"markersize": 8, "markeredgecolor": "black", "markeredgewidth": 1}
_SUFFICES: dict[str, Any] = {"facecolor": "0.92", "edgecolor": "none", "zorder": 0}
_DEEPEST_LOSS = 0.3  # that the scale holds, as a share of the largest gain
_HIGHEST_BAR = 1.5  # likewise
_AS_POINTS = {"gain": "mean", "gain_low": "ci_low", "gain_high": "ci_high"}


@dataclass(frozen=True)
class _Panel:
    title: str
    y_title: str
    points: pd.DataFrame  # the columns method, x, mean, ci_low, ci_high, supported and may_be_best
    kind: line_plots.Kind
    baseline: str | None = None
    shows_all: bool = True  # or else a method that is far behind may leave the scale
    real: pd.DataFrame = field(default_factory=pd.DataFrame)  # points measured on the real data
    suffices_up_to: float | None = None  # the x up to which the baseline does

    def curves(self) -> dict[str, Curve]:
        return curves_of(self.points, ["x", "mean", "ci_low", "ci_high"])


def main_figure(scopes: list[Scope]) -> Iterator[PlannedFigure]:
    """If there are several methods and cells to draw."""
    panels = []
    for scope in scopes:
        panel = _gain_panel(scope, "ratings_each", scope.baseline, None)
        if panel.points["x"].nunique() > 1:
            panels.append(replace(panel, suffices_up_to=scope.rule.suffices_up_to))
    if panels:
        yield _planned(NAME, scopes[0], scopes[0].results.look, panels, "ratings_each", "main")


def declared_figure(scopes: list[Scope], declared: DeclaredFigure) -> PlannedFigure | None:
    assert declared.x is not None
    panels = []
    for scope in scopes:
        if declared.relative_to:
            panel = _gain_panel(scope, declared.x, declared.relative_to, declared.methods)
        else:
            panel = _score_panel(scope, declared)
        if not panel.points.empty:
            panels.append(panel)
    if not panels:
        return None
    look = scopes[0].results.look.with_width(declared.width)
    return _planned(declared.name, scopes[0], look, panels, declared.x, "declared")


def _points(scope: Scope, rows: pd.DataFrame, x: str, methods: list[str] | None) -> pd.DataFrame:
    rows = scope.with_standing(rows).assign(x=rows[x])
    rows = rows[rows["method"].isin(methods or scope.results.manifest.methods)]
    return rows.dropna(subset=["x", "mean"])


def _gain_panel(scope: Scope, x: str, baseline: str, methods: list[str] | None) -> _Panel:
    name = scope.results.look.name
    gains = scope.gains if baseline == scope.baseline else scope.gains_over(baseline)
    gains = gains[gains["method"] != baseline].drop(columns=list(_AS_POINTS.values()))
    points = _points(scope, gains.rename(columns=_AS_POINTS), x, methods)
    real = rows_where(points, **scope.grid.own)
    if scope.design.is_simulated(scope.dataset):
        real = scope.real_gains.rename(columns={f"real_{a}": b for a, b in _AS_POINTS.items()})
        is_comparable = x == "ratings_each" and baseline == scope.baseline
        real = real[real["method"].isin(points["method"]) & is_comparable]
        real = real.assign(x=real["ratings_each"])
    y_title = f"Gain in {name.metric(scope.metric)} over {name(baseline)}"
    return _Panel(name(scope.dataset), y_title, points, "share", baseline, bool(methods), real)


def _score_panel(scope: Scope, declared: DeclaredFigure) -> _Panel:
    look = scope.results.look
    kind: line_plots.Kind = "score"
    rows, y_title = scope.rows("summary"), look.axis_title(scope.metric)
    if declared.shows_time:
        rows = line_plots.time_points(scope.results.rows("timings_summary", dataset=scope.dataset))
        y_title, kind = line_plots.TIME_TITLE, "time"
    points = _points(scope, scope.with_measures(rows), str(declared.x), declared.methods)
    return _Panel(look.name(scope.dataset), y_title, points, kind)


def _planned(
    name: str, scope: Scope, look: Look, panels: list[_Panel], x: str, place: str
) -> PlannedFigure:
    is_simulated = scope.design.is_simulated(scope.dataset)
    title = f"{panels[0].y_title}, against {x.replace('_', ' ')}"
    x_title = x.replace("_", " ").capitalize()
    if x == "ratings_each" and scope.design.spreads_evenly:
        x_title += _WHEN_EVEN
    cover = scope.design.what_intervals_cover(scope.dataset, scope.metric)
    if panels[0].kind == "time":
        cover = "over the repeats"
    caption = f"{title}. Each point is a cell, and bars are 95% intervals {cover}."
    for panel in panels:
        scattered = [method for method, curve in panel.curves().items() if not curve.fits]
        if scattered:
            caption += (
                f" On {panel.title}, the cells of {look.name.listed(scattered)} do not fall on a "
                "curve, so none is drawn."
            )
    if any(len(panel.real) for panel in panels):
        if is_simulated:
            caption += " A large marker is measured on the real data, by MAE in five folds."
        else:
            caption += " A large marker is at the data's own size."
    if not all(panel.points["supported"].all() for panel in panels):
        caption += " A hollow marker is in a cell that the data do not support."
    caption += scope.design.remark_on(scope.dataset, scope.metric)
    real_title = "large: on the real data" if is_simulated else "large: the data's own size"
    draw = partial(_draw, look, panels, title, x_title, real_title)
    return PlannedFigure(name, caption, draw, place)


def _draw(look: Look, panels: list[_Panel], title: str, x_title: str, real_title: str) -> Figure:
    down, across = look.arrangement(len(panels))
    width = look.width / across - 0.6
    height = min(0.8 * width, 2.8, 6.5 / down - 0.6)
    methods = pd.concat([panel.points["method"] for panel in panels])
    handles: list[Any] = look.handles(methods)
    if any(len(panel.real) for panel in panels):
        style = marker_only({"marker": "o", "color": "white"}, **_REAL)
        handles.append(Line2D([], [], label=real_title, **style))
    for panel in panels:
        if panel.suffices_up_to and panel.baseline:
            handles.append(Patch(label=f"{look.name(panel.baseline)} suffices", **_SUFFICES))
            break
    figure = look.figure(down * (height + 0.6), title, handles)
    for number, panel in enumerate(panels):
        plot = figure.add_subplot(down, across, number + 1)
        plot.set_title(fitted(panel.title, width, NORMAL), size=NORMAL)
        plot.set(xscale="log", xlabel=fitted(x_title, width, NORMAL))
        plot.set_ylabel(fitted(panel.y_title, height + 0.2, NORMAL))
        line_plots.label_plainly(plot.xaxis, (1, 2, 5) if width > 2.2 else (1, 3))
        _draw_panel(plot, look, panel, width)
    return figure


def _draw_panel(plot: Axes, look: Look, panel: _Panel, width: float) -> None:
    if panel.kind == "share":
        plot.axhline(0, color="black", linewidth=0.8, zorder=1.5)
    line_plots.set_y_axis(plot, panel.kind, _values_to_hold(panel))
    bottom, _ = plot.get_ylim()

    below = []
    curves = panel.curves()
    for method, rows in panel.points.groupby("method", sort=False):
        style = look.styles[method]
        if rows["mean"].max() < bottom:
            below.append(look.name(method))
        rows = rows[rows["mean"] >= bottom]
        bars = rows["x"], rows["ci_low"], rows["ci_high"]
        draw_intervals(plot, *bars, style["color"], alpha=0.25, markersize=0)
        for supported, face in ((True, style["color"]), (False, "white")):
            cells = rows_where(rows, supported=supported)
            marker = marker_only(style, markersize=2.5, markerfacecolor=face, markeredgewidth=0.5)
            plot.plot(cells["x"], cells["mean"], **marker)
        if method in curves and curves[method].fits:
            line: dict[str, Any] = style | {"marker": "none", "label": look.name(method)}
            plot.plot(curves[method].sizes, curves[method].values, **line)
    for row in panel.real.itertuples():
        style = look.styles[row.method]
        draw_intervals(plot, [row.x], [row.ci_low], [row.ci_high], "black")
        plot.plot([row.x], [row.mean], zorder=4, **marker_only(style, **_REAL))
    if panel.suffices_up_to:
        left, right = plot.get_xlim()
        plot.axvspan(left, panel.suffices_up_to, **_SUFFICES)
        plot.set_xlim(left, right)
    line_plots.name_those_off_the_scale(plot, {"↓": below}, width)


def _values_to_hold(panel: _Panel) -> np.ndarray:
    """A loss that is far larger than any gain may leave the scale, unless it may be best."""
    means = pd.concat([panel.points["mean"], panel.real.get("mean", pd.Series(dtype=float))])
    if panel.kind != "share":
        return means.to_numpy()
    top = max(means.max(), 0.01)
    if not panel.shows_all:
        bottom = panel.points["mean"][panel.points["may_be_best"]].min()
        means = means.clip(lower=np.fmin(-_DEEPEST_LOSS * top, bottom))
    highest = np.fmin(panel.points["ci_high"].max(), _HIGHEST_BAR * top)
    return np.append(means, [0, max(1.05 * top, highest)])
