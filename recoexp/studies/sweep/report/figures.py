"""Which figures a sweep has, with their panels, names and captions."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from recoexp import wording
from recoexp.evaluation.cells import AXES, other_axes
from recoexp.evaluation.metrics import Metric
from recoexp.files import file_name
from recoexp.reporting.canvas import PlannedFigure
from recoexp.reporting.display import DeclaredFigure
from recoexp.reporting.look import in_parts, part_name
from recoexp.reporting.score_results import ScoreResults
from recoexp.statistics.pairs import relative_pairs
from recoexp.statistics.rows import rows_where
from recoexp.studies.sweep.report.design import SweepDesign
from recoexp.studies.sweep.report.grid_shape import GridShape
from recoexp.studies.sweep.report.line_plots import (
    TIME_TITLE,
    Panel,
    Series,
    line_figure,
    milliseconds,
)
from recoexp.studies.sweep.report.tradeoff import tradeoff_figure
from recoexp.studies.sweep.report.winners_map import map_parts, winners_map

_MOST_PANELS = 5  # across, and down
_NARROWEST_PANEL = 1.1  # inches
_TIME_BARS = "Bars are 95% intervals over the repeats."
_OFF_THE_SCALE = " A method that is far behind may leave the scale, and an arrow then names it."


@dataclass(frozen=True)
class Figures:
    """The figures of one data set and metric."""

    results: ScoreResults
    design: SweepDesign
    dataset: str
    metric: Metric

    def own(self) -> list[PlannedFigure]:
        return [self.overview(), *self.winners(), *self.times(), *self.tradeoff(), *self.grids()]

    def overview(self) -> PlannedFigure:
        """For each axis, the scores, and below them the same relative to the baseline's."""
        series = [self._scores()]
        caption = f"{self._title} against n, m and density. {self._bars}"
        baseline = self.results.baseline(self.metric) or self.results.manifest.methods[0]
        relative = self._relative(baseline)
        if relative:
            series.append(relative)
            name = self.results.look.name(baseline)
            part = "right column" if self.results.look.is_narrow else "lower row"
            caption += (
                f" The {part} is relative to {name}, with paired intervals, which leave out the "
                "sampling error that methods share."
            )
        caption += self._remarks + _OFF_THE_SCALE
        draw = self._each_axis(series, self._grid, self._title)
        return PlannedFigure(self._name("overview"), caption, draw, "main", self.dataset)

    def times(self) -> Iterator[PlannedFigure]:
        series = self._times()
        if series:
            title = f"{self.results.look.name(self.dataset)}: run time"
            draw = self._each_axis([series], self.design.grid(self.dataset), title)
            caption = f"{title} against n, m and density. {_TIME_BARS}"
            yield PlannedFigure(self._name("timings_overview"), caption, draw)

    def _each_axis(self, series: list[Series], grid: GridShape, title: str) -> partial[Figure]:
        look = self.results.look
        axes = [name for name in AXES if len(grid.values[name]) > 1] or ["n"]
        panels = []
        for place, one in enumerate(series):
            row = []
            for axis in axes:
                fixed = grid.held_fixed(axis)
                has_title = place == 0 or look.is_narrow
                row.append(Panel(one, axis, fixed, wording.point(**fixed) if has_title else ""))
            panels.append(row)
        if look.is_narrow:
            panels = [list(row) for row in zip(*panels, strict=True)]
            return partial(line_figure, look, grid, panels, title, 1.25)
        return partial(line_figure, look, grid, panels, title, 1.6 if len(series) > 1 else 2.0)

    def grids(self) -> Iterator[PlannedFigure]:
        """Each axis, in rows and columns for the other two. Surplus columns are split off."""
        look, grid = self.results.look, self._grid
        if grid.is_lines:
            return
        series = replace(self._scores(), title=look.metric(self.metric))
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
                    [Panel(series, axis, at, wording.point(**at)) for at in row] for row in cells
                ]
                draw = partial(line_figure, look, grid, panels, title, min(2.0, 4.2 / len(panels)))
                name = part_name(self._name(f"by_{axis}"), number)
                yield PlannedFigure(name, caption, draw, place="grids")

    def winners(self) -> Iterator[PlannedFigure]:
        winners = self._rows("winners")
        if winners.empty:
            return
        look = self.results.look
        title = f"{look.name(self.dataset)}: who leads where, by {look.metric(self.metric)}"
        caption = (
            f"{look.name(self.dataset)}: the method with the best mean in each cell, and its lead "
            "over the next. Where the lead is uncertain, the tile is pale, and shows the other "
            f"methods that may be best at 95%.{self._remarks}"
        )
        for number, panels in enumerate(map_parts(look, self._grid), 1):
            draw = partial(winners_map, look, self._grid, winners, panels, title)
            yield PlannedFigure(part_name(self._name("winners"), number), caption, draw)

    def tradeoff(self) -> Iterator[PlannedFigure]:
        rows = self._rows("timings_tradeoff")
        if not rows.empty:
            title = f"{self._title} against run time"
            caption = f"{title}. A ringed method is worth its cost: it beats every cheaper one."
            caption += self.design.remark_on(self.dataset, self.metric)
            draw = partial(tradeoff_figure, self.results.look, self._grid, rows, self.metric, title)
            yield PlannedFigure(self._name("timings_tradeoff"), caption, draw)

    def declared(self, declared: DeclaredFigure) -> PlannedFigure | None:
        """One panel. Methods that it lists are all kept on the scale."""
        assert declared.x is not None
        look, grid = self.results.look.with_width(declared.width), self._grid
        subject, remarks = self._title, self._bars + self._remarks
        series: Series | None = self._scores()
        if declared.shows_time:
            series, grid = self._times(), self.design.grid(self.dataset)
            subject, remarks = f"{look.name(self.dataset)}: run time", _TIME_BARS
        elif declared.relative_to:
            series = self._relative(declared.relative_to)
            subject += f" relative to {look.name(declared.relative_to)}"
            remarks = f"Bars are paired 95% intervals.{self._remarks}"
        if series is None:
            return None
        is_shown = series.points["method"].isin(declared.methods or self.results.manifest.methods)
        series = replace(series, points=series.points[is_shown], shows_all=bool(declared.methods))
        cell = self.results.cells_of(declared, self.dataset)[0]
        panel = Panel(series, declared.x, {axis: cell[axis] for axis in other_axes(declared.x)})
        if panel.points["mean"].isna().all():
            return None
        title = f"{subject}, at {wording.point(**panel.fixed)}"
        height = min(0.55 * look.width, 3.0)
        draw = partial(line_figure, look, grid, [[panel]], title, height)
        return PlannedFigure(declared.name, f"{title}. {remarks}", draw)

    def _scores(self) -> Series:
        title = self.results.look.axis_title(self.metric)
        return Series(self._rows("summary"), title, higher_is_better=self.metric.higher_is_better)

    def _relative(self, baseline: str) -> Series | None:
        summary, pairs = self._rows("summary"), self._rows("pairs")
        if pairs.empty:
            return None
        pairs = pairs[(pairs["method"] == baseline) | (pairs["other"] == baseline)]
        shares = rows_where(relative_pairs(summary, pairs), other=baseline).dropna(subset="share")
        if shares.empty:
            return None
        key = [*AXES, "method"]
        shares = shares[key].assign(
            mean=shares["share"], ci_low=shares["low"], ci_high=shares["high"]
        )
        own = rows_where(summary, method=baseline).dropna(subset="mean")[key].assign(mean=0.0)
        points = pd.concat([own, shares]).merge(summary[[*key, "supported"]])
        look = self.results.look
        title = f"{look.metric(self.metric)} relative to {look.name(baseline)}"
        return Series(points, title, "share", self.metric.higher_is_better)

    def _times(self) -> Series | None:
        times = self.results.rows("timings_summary", dataset=self.dataset)
        if times.empty:
            return None
        converted = {name: milliseconds(times[name]) for name in ("mean", "ci_low", "ci_high")}
        return Series(times.assign(**converted, supported=True), TIME_TITLE, "time")

    def _rows(self, table: str) -> pd.DataFrame:
        return self.results.rows(table, dataset=self.dataset, metric=self.metric.name)

    def _name(self, kind: str) -> str:
        return f"{kind}_{file_name(self.dataset)}"

    @property
    def _grid(self) -> GridShape:
        return self.design.grid(self.dataset, self.metric)

    @property
    def _title(self) -> str:
        return f"{self.results.look.name(self.dataset)}: {self.results.look.metric(self.metric)}"

    @property
    def _bars(self) -> str:
        cover = self.design.what_intervals_cover(self.dataset, self.metric)
        return f"Bars are 95% intervals {cover}."

    @property
    def _remarks(self) -> str:
        remarks = self.design.remark_on(self.dataset, self.metric)
        if not self._rows("summary")["supported"].all():
            remarks += " A hollow marker is in a cell that the data do not support."
        return remarks


def _evenly_chosen(values: list[float]) -> list[float]:
    """As many of the values as there can be panels, including the first and the last."""
    chosen = np.linspace(0, len(values) - 1, min(_MOST_PANELS, len(values))).round().astype(int)
    return [values[i] for i in chosen]
