"""The results of `study: compare`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Self

import pandas as pd

from recoexp import wording
from recoexp.config.models import Key, Problem
from recoexp.evaluation.cells import AXES
from recoexp.evaluation.metrics import Metric
from recoexp.reporting.best_method import agreement, best_method, cost_of, half_life_of
from recoexp.reporting.canvas import PlannedFigure
from recoexp.reporting.cautions import all_cautions
from recoexp.reporting.conclusions import Conclusions, DisplayTable
from recoexp.reporting.display import DeclaredFigure, Slice
from recoexp.reporting.findings import BeatenBaseline, Finding
from recoexp.reporting.results import StoredFits
from recoexp.reporting.score_results import ScoreResults
from recoexp.statistics.intervals import Estimate
from recoexp.statistics.pairs import NEGLIGIBLE, best_first, relative_pairs, winners_table
from recoexp.statistics.rows import Tables, rows_where
from recoexp.studies.compare.report import leaderboard, strata
from recoexp.studies.compare.report.saved import saved_tables
from recoexp.studies.compare.report.splits import SplitsDesign

_LEADERBOARD_COLUMNS = [
    *("dataset", "rank", "method", "metric"),
    *("mean", "se", "ci_low", "ci_high", "standing"),
]
# The title and the note of each table that only the page shows.
_PAGE_TABLES = {
    "pairs": ("Paired differences", "method − other; p is adjusted by Holm's method."),
    "strata": (
        "Strata",
        f"too_small marks under {strata.FEWEST_TRUSTED} test ratings or users in a split.",
    ),
    "tuning": ("Tuning", "Scores on the selection set."),
}


class CompareResults(ScoreResults):
    TITLE = "Methods compared on real data"
    FIGURES = ("leaderboard",)
    SAVED = ("predictions", "recommendations", "per_user")

    @cached_property
    def design(self) -> SplitsDesign:
        return SplitsDesign(self)

    def table_columns(self) -> dict[str, Sequence[str]]:
        return super().table_columns() | {
            "strata": strata.COLUMNS,
            "leaderboard": _LEADERBOARD_COLUMNS,
        }

    def with_fits(self, done: StoredFits, failed: StoredFits) -> Self:
        saved = saved_tables(done, self.config.metrics)
        return replace(super().with_fits(done, failed), saved=saved)

    def tabulate(self, done: StoredFits) -> Tables:
        return self.design.tabulate(done)

    def derive(self) -> Tables:
        derived = {}
        if "timings" in self.tables:
            derived["timings_summary"] = self.timings_summary()
        if "summary" in self.tables and "pairs" in self.tables:
            derived["winners"] = winners_table(self.tables["summary"], self.tables["pairs"])
            boards = [self._leaderboard(name, derived["winners"]) for name in self.leading_metrics]
            if boards:
                derived["leaderboard"] = pd.concat(boards)
        return derived

    def _leaderboard(self, dataset: str, winners: pd.DataFrame) -> pd.DataFrame:
        """The data set's rows of the summary, best first, with their rank and standing."""
        metric = self.leading_metrics[dataset]
        rows = self.rows("summary", dataset=dataset, metric=metric.name).dropna(subset="mean")
        key = ["dataset", "metric", "method"]
        table = best_first(rows, metric).merge(winners[[*key, "standing"]], how="left", on=key)
        ranks = (metric.sign * table["mean"]).rank(method="min")
        table = table.assign(rank=ranks.astype(int))[_LEADERBOARD_COLUMNS]
        return table.assign(tuned=table["method"].isin(self.tuned))

    def conclude(self) -> Conclusions:
        findings: list[Finding] = []
        means, best = {}, []
        for dataset, metric in self.leading_metrics.items():
            best.append(best_method(self, dataset, metric))
            findings += [best[-1], *self._beaten_baseline(dataset, metric)]
            findings += half_life_of(self, best[-1])
            costs = cost_of(self, dataset, best[-1].method, best[-1].next_method)
            findings += [cost for cost in costs if cost.ratio]
            means[dataset] = self.means_table(self.rows("summary", dataset=dataset), metric)
        findings += agreement(self, best, starts={})
        more = []
        for name, (title, note) in _PAGE_TABLES.items():
            # A data set has only one cell, so the columns of its size would tell nothing.
            table = self.rows(name).drop(columns=list(AXES), errors="ignore")
            if not table.empty:
                more.append(DisplayTable(f"{title} ({name}.csv)", table, note))
        note = "Means, ± half the 95% interval."
        return Conclusions(
            findings,
            captions={dataset: self.design.caption(dataset) for dataset in means},
            cautions=all_cautions(self),
            overview=[self._overview(means)] if means else [],
            tables=[self.shown(self.look.name(name), means[name], note) for name in means],
            more=more,
            limits=self.design.limits(),
        )

    def _overview(self, means: dict[str, pd.DataFrame]) -> DisplayTable:
        """One data set's `means_table`, or a column for each one's leading metric."""
        name, remark = self.look.name, " (mean ± half the 95% interval)"
        if len(means) == 1:
            [(dataset, table)] = means.items()
            return self.shown(name(dataset) + remark, table)
        columns = [means[key][metric.name] for key, metric in self.leading_metrics.items()]
        title = wording.listed(dict.fromkeys(map(name.metric, self.leading_metrics.values())))
        return self.shown(title + remark, pd.concat(columns, axis=1, keys=list(map(name, means))))

    def _beaten_baseline(self, dataset: str, metric: Metric) -> Iterator[BeatenBaseline]:
        baseline = self.baseline(metric)
        key = {"dataset": dataset, "metric": metric.name}
        pairs = relative_pairs(self.rows("summary", **key), self.rows("pairs", **key))
        better = rows_where(pairs, other=baseline, beats=True)
        better = better[better["share"].abs() >= NEGLIGIBLE]
        if baseline and not better.empty:
            best = better.loc[better["share"].abs().idxmax()]
            gain = Estimate(*best[["share", "low", "high"]]).times(-metric.sign)
            methods = tuple(better["method"])
            yield BeatenBaseline(dataset, metric, baseline, methods, best["method"], gain)

    def planned_figures(self) -> list[PlannedFigure]:
        planned = []
        for dataset, metric in self.leading_metrics.items():
            if not self.rows("leaderboard", dataset=dataset).empty:
                planned.append(leaderboard.leaderboard_figure(self, dataset, metric))
            planned += strata.strata_figures(self, dataset)
        return [*planned, *self.declared_figures()]

    def own_figures(self, dataset: str) -> list[str]:
        names = [strata.figure_name(dataset, stratum) for stratum in self.config.strata]
        return [*super().own_figures(dataset), *names]

    def declared_figure(
        self, declared: DeclaredFigure, datasets: list[str]
    ) -> PlannedFigure | None:
        return leaderboard.declared_figure(self, declared, datasets)

    def cell_problems(self, declared: Slice, key: Key) -> Iterator[Problem]:
        if isinstance(declared, DeclaredFigure) and declared.x:
            yield (*key, "x"), "a comparison has no grid. Remove this, for a leaderboard."
        elif declared.along:
            yield (*key, "columns"), "a comparison has no grid. Give metric or dataset."
        if declared.at.model_dump(exclude_none=True):
            yield (*key, "at"), "a comparison has no grid. Remove this."
