"""effects.csv and factors.csv: how a step from one value of a factor to another changes a score."""

from collections.abc import Callable, Iterable
from itertools import pairwise

import numpy as np
import pandas as pd

from recoexp.arrays import Floats
from recoexp.evaluation.cells import FACTORS, other_factors
from recoexp.reporting.statistics import over_repeats, with_interval
from recoexp.reporting.summaries import ScoreArray

WORTHWHILE = 0.01  # a doubling that gains less than this has diminishing returns

_CURVE = ["dataset", "method", "metric", "factor"]  # rows that agree in these are one curve's steps
_COLUMNS = [
    *(*_CURVE, "from", "to", "change", "se", "ci_low", "ci_high"),
    *("per_doubling", "per_doubling_low", "per_doubling_high"),
]
# Each column of the change for a doubling, and the column that it is computed from.
_PER_DOUBLING = {
    "per_doubling": "change",
    "per_doubling_low": "ci_low",
    "per_doubling_high": "ci_high",
}

# Gives the start and the end of each step, from a factor's values in rising order.
Steps = Callable[[list[float]], Iterable[tuple[float, float]]]


def effects_table(scores: ScoreArray, rising: list[str]) -> pd.DataFrame:
    """The change over each step from one value of a factor to the next.

    More data is expected to raise the metrics in `rising`, and to lower the others.
    `diminishing_from` is the value from which every further doubling moves a metric in that
    direction by less than 1%, even at the far end of its interval.
    """
    table = _changes(scores, pairwise)
    is_rising = table["metric"].isin(rising)
    largest_gain = table["per_doubling_high"].where(is_rising, -table["per_doubling_low"])
    is_small = largest_gain < WORTHWHILE
    curves = [table[name] for name in _CURVE]
    stays_small = is_small[::-1].groupby(curves).cummin().sort_index().astype(bool)
    starts = table["from"].where(stays_small)
    return table.assign(diminishing_from=starts.groupby(curves).transform("min"))


def factors_table(scores: ScoreArray) -> pd.DataFrame:
    """The change over one step, from a factor's smallest value to the largest that has a score."""
    tables = [_changes(scores.of_metric(metric), _whole_range) for metric in scores.metrics]
    with_rows = [table for table in tables if len(table)]
    return pd.concat(with_rows or tables, ignore_index=True)


def _whole_range(values: list[float]) -> list[tuple[float, float]]:
    if len(values) < 2:
        return []
    return [(values[0], values[-1])]


def _changes(scores: ScoreArray, steps: Steps) -> pd.DataFrame:
    """A row for each data set, method, metric, factor and step, in that order."""
    parts = []
    numbered_cells = scores.cells.reset_index(names="position")
    for dataset, cells in numbered_cells.groupby("dataset", sort=False):
        for factor in FACTORS:
            for start, end in steps(sorted(set(cells[factor]))):
                # Pair the cells at the step's two ends that agree in the other factors.
                pairs = cells[cells[factor] == start].merge(
                    cells[cells[factor] == end],
                    on=other_factors(factor),
                    suffixes=("_before", "_after"),
                )
                before = scores.values[:, pairs["position_before"]]
                after = scores.values[:, pairs["position_after"]]
                step = {"dataset": dataset, "factor": factor, "from": start, "to": end}
                parts.append(_mean_change(scores, before, after).assign(**step))
    if not parts:
        return pd.DataFrame(columns=_COLUMNS, dtype=float)

    table = with_interval(pd.concat(parts).dropna(subset="change"), "change")
    doublings = np.log2(table["to"] / table["from"])
    positive_before = table["before"].where(table["before"] > 0)
    for name, source in _PER_DOUBLING.items():
        ratio = (1 + table[source] / positive_before).clip(lower=0)
        table[name] = ratio ** (1 / doublings) - 1

    # The index numbers the methods and metrics in the config's order, in every part alike.
    table = table.assign(dataset_order=pd.factorize(table["dataset"])[0], method_order=table.index)
    table = table.sort_values(["dataset_order", "method_order"], kind="stable", ignore_index=True)
    return table[_COLUMNS]


def _mean_change(scores: ScoreArray, before: Floats, after: Floats) -> pd.DataFrame:
    """The change for each method and metric, from arrays of repeats × cells × methods × metrics.

    A repeat's corners are nested, so only whole repeats are independent. The changes are therefore
    averaged over the cells within each repeat, and the standard error is that between repeats.
    """
    changes = after - before
    is_used = (~np.isnan(changes)).sum(axis=0) > 0  # in any repeat
    change_by_repeat = _mean_over_cells(changes, is_used)
    before_by_repeat = _mean_over_cells(before, is_used)
    before_by_repeat = np.where(np.isnan(change_by_repeat), np.nan, before_by_repeat)

    estimates = over_repeats(change_by_repeat)
    rows = pd.MultiIndex.from_product([scores.methods, scores.metrics], names=["method", "metric"])
    return rows.to_frame(index=False).assign(
        change=estimates["mean"],
        se=estimates["se"],
        df=estimates["df"],
        before=over_repeats(before_by_repeat)["mean"],
    )


def _mean_over_cells(values: Floats, is_used: np.ndarray) -> Floats:
    """A repeat that lacks any used cell gets NaN, so that all repeats average the same cells."""
    with np.errstate(invalid="ignore"):
        return np.where(is_used, values, 0).sum(axis=1) / is_used.sum(axis=0)
