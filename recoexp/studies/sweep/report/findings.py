"""A sweep's findings as sentences. Each gives a size, and claims no more than its interval."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from recoexp import wording
from recoexp.evaluation.cells import FACTORS
from recoexp.evaluation.metrics import Metric
from recoexp.reporting.frames import Tables, rows_from, rows_where
from recoexp.reporting.scores import ScoreReport
from recoexp.reporting.sentences import best_in_cell
from recoexp.reporting.winners import ordered_pairs
from recoexp.studies.sweep.report import growth
from recoexp.studies.sweep.report.grid_shape import GridShape, is_real

_MOST_RIVALS = 3
_NEGLIGIBLE = 0.005  # a change below this share is not called a gain or a loss


@dataclass(frozen=True)
class Findings:
    """The findings on one data set and metric, from tables that hold only the supported cells.

    Each kind of finding is a method that yields the end of a sentence, or nothing if the tables do
    not support one.
    """

    report: ScoreReport
    tables: Tables
    grid: GridShape
    dataset: str
    metric: Metric

    def sentences(self) -> list[str]:
        if self._rows("summary")["mean"].isna().all():
            return []
        endings = list(self._best_method())
        if is_real(self.report.manifest):
            gains = self._rows("gains")
            if not gains.empty:
                endings += growth.last_doublings(gains, self.metric)
                endings += growth.steps_measured(gains, self.grid, self.metric)
            endings += growth.changes_of_leader(self.tables, self.dataset, self.metric, self.grid)
        else:
            endings += self._leaders()
            endings += self._effect_of_each_factor()
            endings += self._harmful_steps()
            endings += self._diminishing_returns()
            endings += self._against_the_baseline()
        return [f"On {self.dataset}, {ending}" for ending in endings]

    def _best_method(self) -> Iterator[str]:
        """The best method in the largest of the featured cells."""
        cell = self.grid.featured_among(self._rows("summary").dropna(subset="mean"))[-1]
        columns = {"dataset": self.dataset, **cell}
        text = best_in_cell(self.tables, columns, self.metric, self.report.methods)
        yield f"at {self.grid.name_of(cell)}, {text}"

    def _leaders(self) -> Iterator[str]:
        """Who leads in how many cells, and how large the leads are."""
        winners = self._rows("winners")
        summary = self._rows("summary")
        if winners.empty or summary["se"].isna().all():  # with one repeat, nothing was tested
            return
        leaders = winners[winners["standing"] != "tied"]
        if len(leaders) < 2:
            return

        text = f"of {len(leaders)} supported cells, the best mean is that of {_counts(leaders)}."
        if leaders["lead"].max() < _NEGLIGIBLE:
            text += f" No lead over the next method reaches {_NEGLIGIBLE:.1%}."
        elif leaders["lead"].notna().any():
            largest = leaders.loc[leaders["lead"].idxmax()]
            size = wording.percent(largest["lead"], largest["lead_low"], largest["lead_high"])
            text += f" The largest lead over the next method is {size}"
            text += f", for {largest['method']} at {wording.point(**largest[list(FACTORS)])}."

        others = "all the others"
        methods_per_cell = summary.dropna(subset="mean").value_counts(list(FACTORS))
        if (methods_per_cell < len(self.report.methods)).any():
            others += " that have this result"
        sure = rows_where(leaders, standing="winner")
        if sure.empty:
            yield f"{text} No method beats {others} in any of these cells."
        else:
            yield f"{text} One method beats {others} in {len(sure)} of them: {_counts(sure)}."

    def _effect_of_each_factor(self) -> Iterator[str]:
        gains = self._gains("factors")
        if gains.empty:
            return
        rows = list(gains.sort_values("gain", ascending=False).itertuples())
        parts = []
        score = f"{self._best_overall}'s {self.metric.title}"
        for row in rows:
            parts.append(f"doubling {FACTORS[row.factor].title} {_effect(row, score)}")
            score = "it"
        text = f"{'; '.join(parts)}."

        # A factor is named only if all were measured, and its interval lies above all the others.
        largest, *rest = rows
        varied_count = sum(len(values) > 1 for values in self.grid.values.values())
        is_clear = largest.gain >= _NEGLIGIBLE and largest.low > max(
            [0, *(row.high for row in rest)]
        )
        if rest and len(rows) == varied_count and is_clear:
            text += f" So it gains most from {FACTORS[largest.factor].title}."
        yield text

    def _harmful_steps(self) -> Iterator[str]:
        """Each factor's worst step, if it is a clear loss that the whole range's effect hides."""
        steps = self._gains("effects")
        if steps.empty:
            return
        ranges = self._gains("factors")
        harmful_factors = ranges["factor"][_is_clear_loss(ranges)]
        losses = steps[_is_clear_loss(steps) & ~steps["factor"].isin(harmful_factors)]
        score = f"{self._best_overall}'s {self.metric.title}"
        for _, step in losses.sort_values("gain").drop_duplicates("factor").iterrows():
            start = wording.point(**{step["factor"]: step["from"]})
            yield f"from {start} to {wording.level(step['to'])}, a doubling {_effect(step, score)}."

    def _diminishing_returns(self) -> Iterator[str]:
        gains = self._gains("effects")
        if gains.empty:
            return
        parts = []
        for factor, steps in gains.dropna(subset="diminishing_from").groupby("factor", sort=False):
            start = steps["diminishing_from"].iloc[0]
            step = steps[steps["from"] == start].iloc[0]
            if step["gain"] <= -_NEGLIGIBLE:  # a loss is not a small gain
                continue
            change = wording.change(
                step["per_doubling"], step["per_doubling_low"], step["per_doubling_high"]
            )
            parts.append(
                f"from {wording.point(**{factor: start})}, "
                f"where it changes the {self.metric.title} by {change}"
            )
        if parts:
            method = self._best_overall
            yield f"a further doubling buys {method} under 1% {'; and '.join(parts)}."

    def _against_the_baseline(self) -> Iterator[str]:
        """How far the methods that beat the baseline lie from it, as the density rises."""
        baseline = self.report.baseline(self.metric)
        pairs = self._rows("pairs")
        if baseline is None or pairs.empty:
            return
        fixed = self.grid.held_fixed("density")
        rows = ordered_pairs(rows_where(pairs, **fixed))
        rows = rows_where(rows, other=baseline).dropna(subset="ci_low")
        of_baseline = rows_where(self._rows("summary"), **fixed, method=baseline)
        unit = rows["density"].map(of_baseline.set_index("density")["mean"].abs())
        shares = {name: rows[name] / unit for name in ("difference", "ci_low", "ci_high")}
        rows = rows.assign(**shares)[unit > 0]

        advantages = rows["difference"].abs().where(rows["beats"], 0)
        largest_first = advantages[advantages >= _NEGLIGIBLE].sort_values(ascending=False)
        parts: list[str] = []
        for index, method in rows["method"][largest_first.index].drop_duplicates().items():
            densities = rows_where(rows, method=method)["density"]
            shown = rows.loc[list({densities.idxmin(), index, densities.idxmax()})]
            sizes = []
            for row in shown.sort_values("density").itertuples():
                change = wording.change(row.difference, row.ci_low, row.ci_high)
                sizes.append(f"{change} at density {wording.level(row.density)}")
            differs = f"{method}'s"
            if not parts:
                differs += f" {self.metric.title} differs from {baseline}'s"
            parts.append(f"{differs} by {wording.listed(sizes)}")
        if parts:
            yield f"at {wording.point(**fixed)}, {'; '.join(parts[:_MOST_RIVALS])}."

    def _rows(self, table: str) -> pd.DataFrame:
        return rows_from(self.tables, table, dataset=self.dataset, metric=self.metric.name)

    @property
    def _best_overall(self) -> str | None:
        """The method with the best mean over the grid, of those that have one in every cell."""
        means = self._rows("summary").pivot(index=list(FACTORS), columns="method", values="mean")
        overall = means.dropna(how="all").dropna(axis=1).mean()
        if overall.empty:
            return None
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


def _effect(row: Any, score: str) -> str:
    """What a doubling does to the `score`, from a row of `Findings._gains`."""
    if row.gain >= _NEGLIGIBLE and row.low > 0:
        return f"improves {score} by {wording.percent(row.gain, row.low, row.high)}"
    if _is_clear_loss(row):
        return f"worsens {score} by {wording.percent(-row.gain, -row.high, -row.low)}"
    change = wording.change(row.per_doubling, row.per_doubling_low, row.per_doubling_high)
    if abs(row.gain) < _NEGLIGIBLE and max(-row.low, row.high) < 2 * _NEGLIGIBLE:
        return f"hardly changes {score}, by {change}"
    return f"has no clear effect on {score}, with a change of {change}"


def _is_clear_loss(gains: Any) -> Any:
    """For one row of `Findings._gains`, or for each row of it."""
    return (gains.gain <= -_NEGLIGIBLE) & (gains.high < 0)


def _counts(rows: pd.DataFrame) -> str:
    """How many rows each method has: "als in 3 and knn in 2"."""
    counts = rows["method"].value_counts(sort=False).sort_values(ascending=False, kind="stable")
    return wording.listed(f"{method} in {count}" for method, count in counts.items())
