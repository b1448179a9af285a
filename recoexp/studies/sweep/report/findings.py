"""A sweep's findings as sentences. Each claims only what its interval or test supports."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from recoexp import wording
from recoexp.evaluation.cells import FACTORS
from recoexp.evaluation.metrics import Metric
from recoexp.reporting.frames import Tables, rows_from, rows_where
from recoexp.reporting.scores import ScoreReport
from recoexp.reporting.sentences import best_in_cell, margin
from recoexp.reporting.winners import ordered_pairs
from recoexp.studies.sweep.report.grid_shape import GridShape

_MOST_OVERTAKERS = 3


@dataclass(frozen=True)
class Findings:
    """The findings on one data set and metric.

    Each kind of finding is a method that yields the end of a sentence, or nothing if the tables do
    not support one.
    """

    report: ScoreReport
    tables: Tables
    grid: GridShape
    dataset: str
    metric: Metric

    def sentences(self) -> list[str]:
        endings = [
            *self._best_method(),
            *self._win_counts(),
            *self._gain_from_each_factor(),
            *self._diminishing_returns(),
            *self._overtaking_the_baseline(),
        ]
        return [f"On {self.dataset}, {ending}" for ending in endings]

    def _best_method(self) -> Iterator[str]:
        """The best method in the largest cell, or at the centre if that cell has no mean."""
        for cell in reversed(self.grid.featured_cells):
            columns = {"dataset": self.dataset, **cell}
            text = best_in_cell(self.tables, columns, self.metric, self.report.methods)
            if text:
                yield f"at {wording.point(**cell)}, {text}"
                return

    def _win_counts(self) -> Iterator[str]:
        winners = self._rows("winners")
        summary = self._rows("summary")
        if winners.empty or summary["se"].isna().all():  # with one repeat, nothing was tested
            return
        cell_count = int((winners["standing"] != "tied").sum())
        if cell_count < 2:
            return

        others = "all the others"
        methods_per_cell = summary.dropna(subset="mean").value_counts(list(FACTORS))
        if (methods_per_cell < len(self.report.methods)).any():
            others += " that have this result"
        wins = rows_where(winners, standing="winner")["method"].value_counts()
        if wins.empty:
            yield f"no method beats {others} in any of the {cell_count} cells."
            return
        counts = wording.listed(f"{method} in {count}" for method, count in wins.items())
        text = f"one method beats {others} in {wins.sum()} of {cell_count} cells: {counts}."
        if cell_count > wins.sum():
            text += f" The other {cell_count - wins.sum()} are ties."
        yield text

    def _gain_from_each_factor(self) -> Iterator[str]:
        gains = self._gains("factors")
        if gains.empty:
            return
        rows = list(gains.sort_values("gain", ascending=False).itertuples())
        parts = []
        for row in rows:
            gain = wording.percent(row.gain, row.low, row.high)
            parts.append(f"{gain} for {FACTORS[row.factor].title}")
        text = (
            f"a doubling improves {self._best_overall}'s {self.metric.title} "
            f"by {wording.listed(parts)}."
        )

        # A factor is named only if all were measured, and its interval lies above all the others.
        largest, *rest = rows
        varied_count = sum(len(values) > 1 for values in self.grid.values.values())
        if rest and len(rows) == varied_count and largest.low > max(0, *(row.high for row in rest)):
            text += f" So it gains most from {FACTORS[largest.factor].title}."
        yield text

    def _diminishing_returns(self) -> Iterator[str]:
        gains = self._gains("effects")
        if gains.empty:
            return
        parts = []
        for factor, steps in gains.dropna(subset="diminishing_from").groupby("factor", sort=False):
            start = steps["diminishing_from"].iloc[0]
            step = steps[steps["from"] == start].iloc[0]
            gain = wording.percent(step["gain"], step["low"], step["high"])
            parts.append(f"from {wording.point(**{factor: start})}, where it gains {gain}")
        if parts:
            yield f"a further doubling gains {self._best_overall} under 1% {'; and '.join(parts)}."

    def _overtaking_the_baseline(self) -> Iterator[str]:
        """The methods that beat the baseline from some density on, and at no lower one."""
        baseline = self.report.baseline
        pairs = self._rows("pairs")
        if baseline is None or pairs.empty:
            return
        fixed = self.grid.held_fixed("density")
        tests = rows_where(ordered_pairs(pairs), **fixed, other=baseline).dropna(
            subset="p_adjusted"
        )
        tests = tests.sort_values("density", kind="stable")
        parts = []
        for method, rows in tests.groupby("method", sort=False):
            beats = rows["beats"]
            if beats.is_monotonic_increasing and beats.any() and not beats.all():
                first = rows[beats].iloc[0]
                size = margin(self.tables, first)
                parts.append(f"{method} only from density {first['density']:g}, by {size}")
        if parts:
            shown = "; ".join(parts[:_MOST_OVERTAKERS])
            yield f"at {wording.point(**fixed)}, the tests show {baseline} beaten by {shown}."

    def _rows(self, table: str) -> pd.DataFrame:
        return rows_from(self.tables, table, dataset=self.dataset, metric=self.metric.name)

    @property
    def _best_overall(self) -> str:
        """The method with the best mean over the grid, of those that have one in every cell."""
        means = self._rows("summary").pivot(index=list(FACTORS), columns="method", values="mean")
        overall = means.dropna(how="all").dropna(axis=1).mean()
        if self.metric.higher_is_better:
            return str(overall.idxmax())
        return str(overall.idxmin())

    def _gains(self, table: str) -> pd.DataFrame:
        """The best method's rows of `effects` or `factors`, with what a doubling gains it.

        The columns gain, low and high are positive for an improvement, whatever the metric.
        """
        rows = self._rows(table)
        if rows.empty:
            return rows
        rows = rows_where(rows, method=self._best_overall).dropna(subset="per_doubling_low")
        change = rows["per_doubling"]
        low = rows["per_doubling_low"]
        high = rows["per_doubling_high"]
        if self.metric.higher_is_better:
            return rows.assign(gain=change, low=low, high=high)
        return rows.assign(gain=-change, low=-high, high=-low)
