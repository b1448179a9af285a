"""A sweep's findings. Each function yields nothing if the tables do not support its kind."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from recoexp import wording
from recoexp.evaluation.cells import AXES
from recoexp.evaluation.metrics import Metric
from recoexp.methods.base import Family
from recoexp.reporting.best_method import best_method, cost_of_the_best
from recoexp.reporting.conclusions import DisplayTable
from recoexp.reporting.findings import Doubling, Finding, Gains, TimeGrowth, Trends
from recoexp.reporting.score_results import ScoreResults
from recoexp.reporting.sentences import AXIS_NAMES
from recoexp.statistics.intervals import Estimate
from recoexp.statistics.pairs import NEGLIGIBLE
from recoexp.statistics.rows import rows_where
from recoexp.studies.sweep.report.choice import which_method_where
from recoexp.studies.sweep.report.design import SweepDesign
from recoexp.studies.sweep.report.grid_shape import GridShape

# A claim is picked from several axes, so it must pass its interval by this multiple.
_MARGIN = 1.3
_LEAST_GROWTH = 0.1  # of a run time, for a doubling


@dataclass(frozen=True)
class Scope:
    """What all findings on one data set and metric read."""

    results: ScoreResults
    design: SweepDesign
    dataset: str
    metric: Metric

    @cached_property
    def grid(self) -> GridShape:
        return self.design.grid(self.dataset, self.metric)

    def rows(self, table: str) -> pd.DataFrame:
        return self.results.rows(table, dataset=self.dataset, metric=self.metric.name)

    @cached_property
    def means(self) -> pd.DataFrame:
        """The summary's rows that have a mean, in supported cells."""
        return rows_where(self.rows("summary"), supported=True).dropna(subset="mean")

    def doublings(self, method: str) -> dict[str, Doubling]:
        """The method's last step on each axis, in the design's table of gains."""
        rows = rows_where(self.rows(self.design.GAINS_TABLE), method=method)
        doublings = {}
        for _, row in rows.iterrows():
            gain = _per_doubling(row).times(-self.metric.sign)
            is_clear = _is_significant(row) and abs(gain.value) >= NEGLIGIBLE
            doublings[row["factor"]] = Doubling(row["from"], row["to"], gain, is_clear)
        return doublings


def all_findings(scope: Scope) -> list[Finding]:
    if scope.means.empty:
        return []
    results, dataset, metric = scope.results, scope.dataset, scope.metric
    place = scope.grid.place(scope.grid.featured_among(scope.means)[-1])
    best = best_method(results, dataset, metric, place)
    gains = list(gains_of(scope, best.method))
    has_trend = any(step.is_clear for found in gains for step in found.doublings.values())
    return [
        best,
        *which_method_where(results, dataset, metric),
        *(gains if has_trend else []),
        *(found for found in _trends(scope) if found.gaining or has_trend),
        *_time_growth(scope, best.method),
        *cost_of_the_best(results, dataset, metric, place),
        *scope.design.trust(dataset, metric),
    ]


def gains_of(scope: Scope, method: str) -> Iterator[Gains]:
    doublings = scope.doublings(method)
    if not doublings:
        return
    first, *others = sorted(doublings, key=lambda axis: -doublings[axis].gain.value)
    helping = [step for step in doublings.values() if step.is_clear and step.gain.value > 0]
    is_whole = len(doublings) == sum(len(values) > 1 for values in scope.grid.values.values())
    is_apart = all(doublings[first].gain.low > doublings[axis].gain.high for axis in others)
    largest = first if len(helping) > 1 and is_whole and is_apart else None
    are_last = scope.design.GAINS_TABLE == "gains"
    yield Gains(scope.dataset, scope.metric, method, doublings, are_last, largest)


def doublings_table(scope: Scope) -> Iterator[DisplayTable]:
    """What the finding on gains says of one method, for them all."""
    rows = []
    for method in scope.results.manifest.methods:
        texts = {}
        for axis, step in scope.doublings(method).items():
            if np.isfinite(step.gain.value):
                texts[AXIS_NAMES[axis]] = wording.percent(*step.gain, named=False)
        if texts:
            rows.append({"method": method} | texts)
    if rows:
        doubling = "last" if scope.design.GAINS_TABLE == "gains" else "mean"
        title = f"{scope.dataset}: the {doubling} doubling's gain in {scope.metric.title}"
        yield DisplayTable(f"{title} (95% interval)", pd.DataFrame(rows))


def _trends(scope: Scope) -> Iterator[Trends]:
    rows = scope.rows("trends")
    if rows.empty or rows["ci_low"].isna().any():
        return
    changes = {}
    gaining: dict[str, Family] = {}
    for _, row in rows.iterrows():
        doublings = np.log2(row["to"] / row["from"])
        change = Estimate(*((1 + each) ** doublings - 1 for each in _per_doubling(row)))
        changes[row["factor"]] = change
        if _is_significant(row) and abs(change.value) >= NEGLIGIBLE:
            is_gain = scope.metric.sign * change.value < 0
            gaining[row["factor"]] = "factor" if is_gain else "non-factor"
    method, other = rows["method"].iloc[0], rows["other"].iloc[0]
    yield Trends(scope.dataset, scope.metric, method, other, changes, gaining)


def _time_growth(scope: Scope, method: str) -> Iterator[TimeGrowth]:
    """Small fits are mostly overhead, so the last steps count."""
    rows = scope.results.rows("timings_effects", dataset=scope.dataset, method=method)
    rows = rows.drop_duplicates("factor", keep="last").dropna(subset="per_doubling_low")
    changes = {row["factor"]: _per_doubling(row) for _, row in rows.iterrows()}
    if any(change.low >= _LEAST_GROWTH for change in changes.values()):
        growing = []
        for axis in AXES:
            if axis in changes and changes[axis].value >= _LEAST_GROWTH and changes[axis].low > 0:
                growing.append(axis)
        yield TimeGrowth(scope.dataset, method, changes, tuple(growing))


def _per_doubling(step: pd.Series) -> Estimate:
    return Estimate(step["per_doubling"], step["per_doubling_low"], step["per_doubling_high"])


def _is_significant(step: pd.Series) -> bool:
    return bool(abs(step["change"]) > _MARGIN * (step["ci_high"] - step["change"]))
