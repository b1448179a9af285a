"""Which figures a sweep has, with their panels, names and captions."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from recoexp import wording
from recoexp.evaluation.cells import AXES, other_axes
from recoexp.files import file_name
from recoexp.reporting.canvas import PlannedFigure
from recoexp.reporting.display import DeclaredFigure
from recoexp.reporting.look import Look, in_parts, part_name
from recoexp.statistics.pairs import NEGLIGIBLE, relative_to
from recoexp.statistics.rows import rows_where
from recoexp.studies.sweep.report.advice_map import advice_map, map_parts
from recoexp.studies.sweep.report.grid_shape import GridShape
from recoexp.studies.sweep.report.line_plots import (
    TIME_TITLE,
    Panel,
    Series,
    line_figure,
    time_points,
)
from recoexp.studies.sweep.report.scope import Scope
from recoexp.studies.sweep.report.tradeoff import tradeoff_figure

_MOST_PANELS = 5  # across, and down
_NARROWEST_PANEL = 1.1  # inches
_TIME_BARS = "Bars are 95% intervals over the repeats."
_OFF_THE_SCALE = " A method that is far behind may leave the scale, and an arrow then names it."


@dataclass(frozen=True)
class Figures:
    """The figures of one data set and metric."""

    scope: Scope

    @property
    def look(self) -> Look:
        return self.scope.results.look

    def own(self, place_of_overview: str) -> list[PlannedFigure]:
        overview = replace(self.overview(), place=place_of_overview)
        return [overview, *self.winners(), *self.times(), *self.tradeoff(), *self.grids()]

    def overview(self) -> PlannedFigure:
        """For each axis, the scores, and below them the same relative to the baseline's."""
        series = [self._scores()]
        caption = f"{self._title} against n, m and density. {self._bars}"
        baseline = self.scope.baseline
        relative = self._relative(baseline)
        if relative:
            series.append(relative)
            name = self.look.name(baseline)
            part = "right column" if self.look.is_narrow else "lower row"
            caption += (
                f" The {part} is relative to {name}, with paired intervals, which leave out the "
                "sampling error that methods share."
            )
        caption += self._remarks + _OFF_THE_SCALE
        draw = self._each_axis(series, self.scope.grid, self._title)
        return PlannedFigure(self._name("overview"), caption, draw, "main", self.scope.dataset)

    def times(self) -> Iterator[PlannedFigure]:
        series = self._times()
        if series:
            title = f"{self.look.name(self.scope.dataset)}: run time"
            draw = self._each_axis([series], self.scope.design.grid(self.scope.dataset), title)
            caption = f"{title} against n, m and density. {_TIME_BARS}"
            yield PlannedFigure(self._name("timings_overview"), caption, draw)

    def _each_axis(self, series: list[Series], grid: GridShape, title: str) -> partial[Figure]:
        look = self.look
        axes = [name for name in AXES if len(grid.values[name]) > 1] or ["n"]
        panels = []
        for place, one in enumerate(series):
            row = []
            for axis in axes:
                fixed = grid.held_fixed(axis)
                has_title = place == 0 or look.is_narrow
                row.append(
                    Panel(one, grid, axis, fixed, wording.point(**fixed) if has_title else "")
                )
            panels.append(row)
        if look.is_narrow:
            panels = [list(row) for row in zip(*panels, strict=True)]
            return partial(line_figure, look, panels, title, 1.25)
        return partial(line_figure, look, panels, title, 1.6 if len(series) > 1 else 2.0)

    def grids(self) -> Iterator[PlannedFigure]:
        """Each axis, in rows and columns for the other two. Surplus columns are split off."""
        look, grid = self.look, self.scope.grid
        if grid.is_lines:
            return
        series = replace(self._scores(), title=look.name.metric(self.scope.metric))
        for axis in AXES:
            down, across = other_axes(axis)
            row_values = _evenly_chosen(grid.values[down])
            all_columns = _evenly_chosen(grid.values[across])
            title = f"{self._title} against {AXES[axis].title}"
            caption = f"{title}, across the grid. {self._bars}{self._remarks}{_OFF_THE_SCALE}"
            parts = in_parts(all_columns, int((look.width - 0.5) / _NARROWEST_PANEL))
            for number, columns in enumerate(parts, 1):
                cells = [[{down: row, across: column} for column in columns] for row in row_values]
                panels = [
                    [Panel(series, grid, axis, at, wording.point(**at)) for at in row]
                    for row in cells
                ]
                draw = partial(line_figure, look, panels, title, min(2.0, 4.2 / len(panels)))
                name = part_name(self._name(f"by_{axis}"), number)
                yield PlannedFigure(name, caption, draw, place="grids")

    def winners(self) -> Iterator[PlannedFigure]:
        scope, look = self.scope, self.look
        if scope.advice.empty or scope.rows("pairs").empty:
            return
        title = (
            f"{look.name(scope.dataset)}: what to use where, by {look.name.metric(scope.metric)}"
        )
        baseline = look.name(scope.baseline)
        caption = (
            f"{title}. A coloured tile has a method that significantly gains {NEGLIGIBLE:.1%} over "
            f"{baseline}, with its gain. It has the best mean, but another may be as good. In a "
            "grey tile, no method gains that much, even at the far end of its interval. Under a "
            "question mark, the gain may be more or less."
        )
        if rows_where(scope.advice, reason="undecided")["beats"].any():
            caption += (
                " Where that comes with a gain, the baseline is beaten, but the real ratings "
                "dispute which method is best."
            )
        caption += scope.design.remark_on(scope.dataset, scope.metric)
        for number, panels in enumerate(map_parts(look, scope.grid), 1):
            draw = partial(
                advice_map, look, scope.grid, scope.advice, scope.baseline, panels, title
            )
            yield PlannedFigure(part_name(self._name("winners"), number), caption, draw)

    def tradeoff(self) -> Iterator[PlannedFigure]:
        rows = self.scope.rows("timings_tradeoff")
        if not rows.empty:
            title = f"{self._title} against run time"
            caption = f"{title}. A ringed method is worth its cost: it beats every cheaper one."
            caption += self.scope.design.remark_on(self.scope.dataset, self.scope.metric)
            rows = self.scope.with_standing(rows)
            draw = partial(
                tradeoff_figure, self.look, self.scope.grid, rows, self.scope.metric, title
            )
            yield PlannedFigure(self._name("timings_tradeoff"), caption, draw)

    def declared_panel(self, declared: DeclaredFigure) -> Panel | None:
        """Methods that it lists are all kept on the scale."""
        assert declared.x is not None
        scope, grid = self.scope, self.scope.grid
        series: Series | None = self._scores()
        if declared.shows_time:
            series, grid = self._times(), scope.design.grid(scope.dataset)
        elif declared.relative_to:
            series = self._relative(declared.relative_to)
        if series is None:
            return None
        is_shown = series.points["method"].isin(declared.methods or scope.results.manifest.methods)
        series = replace(series, points=series.points[is_shown], shows_all=bool(declared.methods))
        cell = scope.results.cells_of(declared, scope.dataset)[0]
        panel = Panel(series, grid, declared.x, {a: cell[a] for a in other_axes(declared.x)})
        return None if panel.points["mean"].isna().all() else panel

    def declared_remarks(self, declared: DeclaredFigure) -> str:
        if declared.shows_time:
            return _TIME_BARS
        if declared.relative_to:
            return f"Bars are paired 95% intervals.{self._remarks}"
        return self._bars + self._remarks

    def _scores(self) -> Series:
        points, metric = self.scope.with_standing(self.scope.rows("summary")), self.scope.metric
        return Series(points, self.look.axis_title(metric), "score", metric.higher_is_better)

    def _relative(self, baseline: str) -> Series | None:
        summary, pairs = self.scope.rows("summary"), self.scope.rows("pairs")
        if pairs.empty:
            return None
        shares = relative_to(baseline, summary, pairs).dropna(subset="share")
        if shares.empty:
            return None
        key = [*AXES, "method"]
        shares = shares[key].assign(
            mean=shares["share"], ci_low=shares["low"], ci_high=shares["high"]
        )
        own = rows_where(summary, method=baseline).dropna(subset="mean")[key].assign(mean=0.0)
        points = pd.concat([own, shares]).merge(summary[[*key, "supported"]])
        look = self.look
        title = f"{look.name.metric(self.scope.metric)} relative to {look.name(baseline)}"
        return Series(
            self.scope.with_standing(points), title, "share", self.scope.metric.higher_is_better
        )

    def _times(self) -> Series | None:
        times = self.scope.results.rows("timings_summary", dataset=self.scope.dataset)
        if times.empty:
            return None
        return Series(time_points(times), TIME_TITLE, "time")

    def _name(self, kind: str) -> str:
        return f"{kind}_{file_name(self.scope.dataset)}"

    @property
    def _title(self) -> str:
        return f"{self.look.name(self.scope.dataset)}: {self.look.name.metric(self.scope.metric)}"

    @property
    def _bars(self) -> str:
        cover = self.scope.design.what_intervals_cover(self.scope.dataset, self.scope.metric)
        return f"Bars are 95% intervals {cover}."

    @property
    def _remarks(self) -> str:
        remarks = self.scope.design.remark_on(self.scope.dataset, self.scope.metric)
        if self.scope.results.config.sprinkle == "recent":
            remarks += " A lower density is a shorter history."
        if not self.scope.rows("summary")["supported"].all():
            remarks += " A hollow marker is in a cell that the data do not support."
        return remarks


def declared_figure(scopes: list[Scope], declared: DeclaredFigure) -> PlannedFigure | None:
    """Against n, m or density, with a panel for each data set."""
    look = scopes[0].results.look.with_width(declared.width)
    subject = look.name.metric(scopes[0].metric)
    if declared.shows_time:
        subject = "run time"
    elif declared.relative_to:
        subject += f" relative to {look.name(declared.relative_to)}"
    panels = []
    for scope in scopes:
        panel = Figures(scope).declared_panel(declared)
        if panel:
            name, at = look.name(scope.dataset), wording.point(**panel.fixed)
            title = f"{name}: {subject}, at {at}"
            panels.append(panel._replace(title=f"{name}, at {at}" if len(scopes) > 1 else ""))
    if not panels:
        return None
    if len(scopes) > 1:
        title = f"{subject[0].upper()}{subject[1:]}" if declared.shows_time else subject
    down, across = look.arrangement(len(panels))
    rows = [panels[start : start + across] for start in range(0, len(panels), across)]
    draw = partial(line_figure, look, rows, title, min(0.55 * look.width / across, 3.0, 7 / down))
    remarks = Figures(scopes[0]).declared_remarks(declared)
    return PlannedFigure(declared.name, f"{title}. {remarks}", draw)


def _evenly_chosen(values: list[float]) -> list[float]:
    """As many of the values as there can be panels, including the first and the last."""
    chosen = np.linspace(0, len(values) - 1, min(_MOST_PANELS, len(values))).round().astype(int)
    return [values[i] for i in chosen]
