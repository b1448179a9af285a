"""The results of a sweep."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain

import numpy as np
import pandas as pd

from recoexp import wording
from recoexp.config.models import Key, Problem
from recoexp.evaluation.cells import AXES, resolved_size
from recoexp.reporting import slices
from recoexp.reporting.best_method import agreement, best_method
from recoexp.reporting.canvas import PlannedFigure
from recoexp.reporting.cautions import all_cautions
from recoexp.reporting.conclusions import Conclusions, DisplayTable
from recoexp.reporting.display import SECONDS, DeclaredFigure, Slice
from recoexp.reporting.findings import Finding
from recoexp.reporting.fit_tables import FIT_COLUMNS
from recoexp.reporting.results import StoredFits
from recoexp.reporting.score_results import ScoreResults
from recoexp.reporting.sentences import place_name
from recoexp.statistics.advice import ADVICE_COLUMNS, MEASURES
from recoexp.statistics.effects import EFFECT_COLUMNS, HISTORY_COLUMNS, effects_table
from recoexp.statistics.laws import ERROR_LAW_COLUMNS, TimeLaw, laws_table
from recoexp.statistics.rows import Tables, stacked
from recoexp.statistics.support import is_supported
from recoexp.studies.sweep.report import curve_figure, fidelity, figures, tradeoff
from recoexp.studies.sweep.report.aest import AEstDesign
from recoexp.studies.sweep.report.design import SweepDesign, of_all_datasets
from recoexp.studies.sweep.report.findings import all_findings, numbers_table
from recoexp.studies.sweep.report.scope import Scope
from recoexp.studies.sweep.report.subsamples import SubsampleDesign

_DESIGNS: dict[str, type[AEstDesign | SubsampleDesign]] = {
    "aest": AEstDesign,
    "real": SubsampleDesign,
}
# The title of each table that only the page shows.
_PAGE_TABLES = {
    "advice": "What to use in each cell",
    "gains": "Each step through the centre of the grid",
    "history": "What a shorter history gains",
    "factors": "The effects of n, m and density",
    "effects": "The effect of each step",
    "trends": "Their effects on the ratio of the two families' best",
    "laws": "Scaling laws",
    "winners": "Who may be best where",
    "summary": "Every cell",
}
_AS_PRINTED = 0.005  # a density may be off by this share, as it is printed with three digits


class SweepResults(ScoreResults):
    TITLE = "How users, items and density change each method"
    FIGURES = (
        *("overview", "winners", "by_n", "by_m", "by_density"),
        *("timings_overview", "timings_tradeoff"),
    )

    @cached_property
    def design(self) -> SweepDesign:
        return _DESIGNS[self.config.population](self)

    def table_columns(self) -> dict[str, Sequence[str]]:
        shared = super().table_columns()
        return shared | {
            "fits": [*shared["fits"], *self.design.FURTHER_COORDINATES],
            "summary": [*shared["summary"], "supported"],
            "winners": [*shared["winners"], "supported"],
            "fidelity": fidelity.COLUMNS,
            "own_size": fidelity.OWN_SIZE_COLUMNS,
            **dict.fromkeys(["effects", "factors", "gains", "timings_effects"], EFFECT_COLUMNS),
            "trends": [*EFFECT_COLUMNS, "other"],
            "history": HISTORY_COLUMNS,
            "laws": ERROR_LAW_COLUMNS,
            "advice": ADVICE_COLUMNS,
            "timings_laws": [],
            "timings_tradeoff": [*tradeoff.COLUMNS, "worth_cost"],
        }

    def tabulate(self, done: StoredFits) -> Tables:
        return self.design.tabulate(done)

    def failures(self, failed: StoredFits) -> pd.DataFrame:
        """A fit for fidelity is in no cell. A further column says which ratings it was on."""
        further = ["fidelity"] if any("fidelity" in row for row in failed) else []
        return pd.DataFrame(failed, columns=[*FIT_COLUMNS, *further, "error"])

    def derive(self) -> Tables:
        errors = self.design.derive()
        results = self.with_tables(errors)
        advice = [scope.advice_table() for scope in results.scopes]
        return errors | results._time_tables() | ({"advice": stacked(advice)} if advice else {})

    @cached_property
    def scopes(self) -> list[Scope]:
        """For each data set that has any mean, on its leading metric."""
        return [Scope(self, self.design, *pair) for pair in self.leading_metrics.items()]

    def _time_tables(self) -> Tables:
        if "timings" not in self.tables:
            return {}
        parts = []
        for rows, seconds in self.run_times():
            whole_grid = seconds.only(self.design.in_every_cell(rows))
            effects = effects_table(whole_grid, rising=[SECONDS], log_scale=True)
            laws = laws_table(whole_grid.summary(), TimeLaw)
            parts.append({"timings_effects": effects, "timings_laws": laws})
        tables = {"timings_summary": self.timings_summary()} | of_all_datasets(parts)
        errors = [
            self.trusted_rows("summary", dataset=dataset, metric=metric.name)
            for dataset, metric in self.leading_metrics.items()
        ]
        if errors and "pairs" in self.tables:
            times, pairs = tables["timings_summary"], self.tables["pairs"]
            tables["timings_tradeoff"] = tradeoff.tradeoff_table(stacked(errors), times, pairs)
        return tables

    def trusted_rows(self, table: str, **values: object) -> pd.DataFrame:
        """Without those of cells that the data do not support."""
        rows = self.rows(table, **values)
        return rows[is_supported(rows, self.rows("summary"))]

    def conclude(self) -> Conclusions:
        findings: list[Finding] = []
        best, numbers, tables, places = [], {}, [], set()
        for scope in self.scopes:
            scored = (
                scope.means if len(scope.means) else scope.rows("summary").dropna(subset="mean")
            )
            place = scope.grid.place(scope.grid.featured_among(scored)[-1])
            places.add("the data's own size" if place.is_own_size else place_name(place))
            title = f"{self.look.name(scope.dataset)}, at {place_name(place)}"
            if scope.means.empty:
                title += " (not supported by the data)"
            else:
                best.append(best_method(self, scope.dataset, scope.metric, place))
                findings += all_findings(scope, best[-1])
            numbers[scope.dataset] = title, numbers_table(scope, place.cell)
            tables.append(self.shown(*numbers[scope.dataset], self._note_on_numbers(scope)))
        starts = {}
        for scope in self.scopes:
            if scope.rule.suffices_up_to and scope.rule.stretches:
                starts[scope.dataset] = scope.rule.stretches[0].start
        return Conclusions(
            [*findings, *agreement(self, best, starts)],
            captions={dataset: self.design.caption(dataset) for dataset in self.leading_metrics},
            cautions=all_cautions(self),
            overview=[self._overview(numbers, places)] if numbers else [],
            tables=[*tables, *fidelity.display_tables(self)],
            more=list(self._page_tables()),
            limits=self.design.limits(),
        )

    def _note_on_numbers(self, scope: Scope) -> str:
        cover = self.design.what_intervals_cover(scope.dataset, scope.metric)
        return (
            f"Means, ± half of 95% intervals {cover}. The gain is over "
            f"{self.look.name(scope.baseline)}. {self._note_on_doublings()}"
        )

    def _note_on_doublings(self) -> str:
        if self.design.GAINS_TABLE == "gains":
            return "2× is what the last step gained, for each doubling."
        return "2× is what a doubling gains, on average over the grid."

    def _overview(
        self, numbers: dict[str, tuple[str, pd.DataFrame]], places: set[str]
    ) -> DisplayTable:
        """From each data set's title and `numbers_table`. Several give only their first columns."""
        baselines = self.look.name.listed(dict.fromkeys(scope.baseline for scope in self.scopes))
        remark = f". Gains are over {baselines}, and ± is half the 95% interval."
        has_gains = len(self.manifest.methods) > 1
        if not has_gains:
            remark = ". ± is half the 95% interval."
        if len(numbers) == 1:
            [(title, table)] = numbers.values()
            if table.columns.str.startswith("2×").any():
                remark += f" {self._note_on_doublings()}"
            return self.shown(title + remark, table)
        parts = []
        for dataset, (_, table) in numbers.items():
            name = self.look.name(dataset)
            first_columns = table[
                [table.columns[0], "gain"] if "gain" in table else table.columns[:1]
            ]
            parts.append(first_columns.rename(columns={table.columns[0]: name}))
        metrics = dict.fromkeys(self.look.name.metric(scope.metric) for scope in self.scopes)
        place = next(iter(places)) if len(places) == 1 else "the sizes named below"
        return self.shown(
            f"{wording.listed(metrics)}, at {place}{remark}", pd.concat(parts, axis=1)
        )

    def _page_tables(self) -> Iterator[DisplayTable]:
        for name, title in _PAGE_TABLES.items():
            if name == "advice":
                parts = [scope.advice[ADVICE_COLUMNS] for scope in self.scopes]
            else:
                parts = [scope.rows(name) for scope in self.scopes]
            if any(len(part) for part in parts):
                note = "The rows of the leading metric."
                yield DisplayTable(f"{title} ({name}.csv)", stacked(parts), note)

    def method_sentences(self) -> list[str]:
        times = "Run times are CPU times on one thread, to fit and predict and for any tuning."
        return [*super().method_sentences(), times]

    def planned_figures(self) -> list[PlannedFigure]:
        planned = list(curve_figure.main_figure(self.scopes))
        place = "figures" if planned else "main"
        for scope in self.scopes:
            planned += figures.Figures(scope).own(place)
        return [*planned, *self.declared_figures()]

    def own_figures(self, dataset: str) -> list[str]:
        names = super().own_figures(dataset)
        if dataset == next(iter(self.manifest.data)):
            names.append(curve_figure.NAME)  # which has all data sets
        return names

    def declared_figure(
        self, declared: DeclaredFigure, datasets: list[str]
    ) -> PlannedFigure | None:
        scopes = [scope for scope in self.scopes if scope.dataset in datasets]
        for metric in self.manifest.metrics:
            if metric.name == declared.metric:
                scopes = [replace(scope, metric=metric) for scope in scopes]
        if not scopes:
            return None
        if declared.x in MEASURES:
            return curve_figure.declared_figure(scopes, declared)
        return figures.declared_figure(scopes, declared)

    def cells_of(self, declared: Slice, dataset: str) -> list[dict[str, float]]:
        """An axis is where `at` puts it, or else at the centre. NaN is for a value off the grid."""
        grid = self.design.grid(dataset)
        cell = dict(grid.centre)
        for axis, given in declared.at.model_dump(exclude_none=True).items():
            wanted = resolved_size(axis, given, getattr(self.manifest.data[dataset], axis))
            nearest = min(grid.values[axis], key=lambda value: abs(value - wanted))
            allowed = _AS_PRINTED * nearest if axis == "density" else 0
            cell[axis] = nearest if abs(nearest - wanted) <= allowed else np.nan
        if declared.along is None:
            return [cell]
        return [cell | {declared.along: value} for value in grid.values[declared.along]]

    def cell_problems(self, declared: Slice, key: Key) -> Iterator[Problem]:
        along = declared.along
        if isinstance(declared, DeclaredFigure) and declared.x is None:
            yield (
                (*key, "x"),
                f"say what is on the x axis: {wording.listed([*AXES, *MEASURES], 'or')}.",
            )
        elif isinstance(declared, DeclaredFigure) and declared.x in MEASURES:
            if declared.at.model_dump(exclude_none=True):
                yield (*key, "at"), f"against {declared.x}, a figure has every cell. Remove this."
        elif along and getattr(declared.at, along) is not None:
            yield (*key, "at", along), f"{along} varies here, so it cannot be fixed too."
        else:
            for dataset in chain.from_iterable(slices.files_of(self.manifest, declared).values()):
                yield from self._absent_cells(declared, dataset, (*key, "at"))

    def _absent_cells(self, declared: Slice, dataset: str, key: Key) -> Iterator[Problem]:
        grid, cells = self.design.grid(dataset), self.cells_of(declared, dataset)
        absent = [axis for axis, value in cells[0].items() if np.isnan(value)]
        for axis in absent:
            values = wording.listed(map(wording.level, grid.values[axis]), "or")
            yield (*key, axis), f"the grid of {dataset} has no such {axis}. Give {values}."
        most_moved = max(len(cell.items() - grid.centre.items()) for cell in cells)
        if not absent and grid.is_lines and most_moved > 1:
            centre = wording.point(**grid.centre)
            yield key, f"with grid.around, only the lines through {centre} were run."
