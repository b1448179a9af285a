"""effects.csv, factors.csv and gains.csv: how a step in a factor changes a score."""

from collections.abc import Callable, Iterable
from itertools import pairwise

import numpy as np
import pandas as pd

from recoexp.arrays import Array, Floats
from recoexp.evaluation.cells import FACTORS, other_factors
from recoexp.reporting.frames import rows_where, stacked
from recoexp.reporting.statistics import half_width, over_repeats, ratio_uncertainty
from recoexp.reporting.summaries import ScoreArray

WORTHWHILE = 0.01  # a doubling that gains less than this has diminishing returns

_GROUP_EFFECT_ON_A_STEP = 1.5  # see `ScoreArray.estimate`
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


def effects_table(
    scores: ScoreArray, rising: list[str], *, log_scale: bool = False
) -> pd.DataFrame:
    """The change over each step from one value of a factor to the next.

    More data is expected to raise the metrics in `rising`, and to lower the others.
    `diminishing_from` is the value from which every further doubling moves a metric in that
    direction by less than 1%, even at the far end of its interval. With `log_scale`, the intervals
    are symmetric in the logarithm of after / before, as suits run times.
    """
    table = _changes(scores, pairwise, log_scale=log_scale)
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
    return stacked(tables)


def gains_table(scores: ScoreArray, centre: dict[str, float]) -> pd.DataFrame:
    """The change over each step of a factor, with the other factors at the grid's `centre`."""
    tables = []
    for metric in scores.metrics:
        tables.append(_changes(scores.of_metric(metric), pairwise, through=centre))
    return stacked(tables)


def _whole_range(values: list[float]) -> list[tuple[float, float]]:
    if len(values) < 2:
        return []
    return [(values[0], values[-1])]


def _changes(
    scores: ScoreArray,
    steps: Steps,
    *,
    log_scale: bool = False,
    through: dict[str, float] | None = None,
) -> pd.DataFrame:
    """A row for each data set, method, metric, factor and step, in that order.

    A step is averaged over the other factors' values, or taken on the lines `through` one cell.
    """
    parts = []
    numbered_cells = scores.cells.reset_index(names="position")
    for dataset, all_cells in numbered_cells.groupby("dataset", sort=False):
        for factor in FACTORS:
            cells = all_cells
            if through:
                cells = rows_where(cells, **{name: through[name] for name in other_factors(factor)})
            for start, end in steps(sorted(set(cells[factor]))):
                # Pair the cells at the step's two ends that agree in the other factors.
                pairs = cells[cells[factor] == start].merge(
                    cells[cells[factor] == end],
                    on=other_factors(factor),
                    suffixes=("_before", "_after"),
                )
                before = pairs["position_before"].to_numpy()
                after = pairs["position_after"].to_numpy()
                # Misfit builds up in proportion to the ratings, so a step adds this part of it.
                misfits = (1 - start / end) * scores.misfits[after]
                change = _mean_change(scores, before, after, misfits, log_scale=log_scale)
                step = {"dataset": dataset, "factor": factor, "from": start, "to": end}
                parts.append(change.assign(**step))
    if not parts:
        return pd.DataFrame(columns=_COLUMNS, dtype=float)

    table = pd.concat(parts).dropna(subset="change")
    doublings = np.log2(table["to"] / table["from"])
    positive_before = table["before"].where(table["before"] > 0)
    for name, source in _PER_DOUBLING.items():
        ratio = (1 + table[source] / positive_before).clip(lower=0)
        table[name] = ratio ** (1 / doublings) - 1

    # The index numbers the methods and metrics in the config's order, in every part alike.
    table = table.assign(dataset_order=pd.factorize(table["dataset"])[0], method_order=table.index)
    table = table.sort_values(["dataset_order", "method_order"], kind="stable", ignore_index=True)
    return table[_COLUMNS]


def _mean_change(
    scores: ScoreArray, before: Array, after: Array, misfits: Floats, *, log_scale: bool
) -> pd.DataFrame:
    """The change for each method and metric, from the cells at the positions `before` to `after`.

    A repeat's corners are nested, so only whole repeats are independent. The changes are therefore
    averaged over the cells within each repeat, and the standard error is that between repeats.
    """
    changes = scores.values[:, after] - scores.values[:, before]
    is_used = (~np.isnan(changes)).sum(axis=0) > 0  # in any repeat
    change_by_repeat = _mean_over_cells(changes, is_used)
    before_by_repeat = _mean_over_cells(scores.values[:, before], is_used)
    before_by_repeat = np.where(np.isnan(change_by_repeat), np.nan, before_by_repeat)
    mean_before = over_repeats(before_by_repeat)["mean"]

    estimates = scores.estimate(
        lambda values: _mean_over_cells(values[:, after] - values[:, before], is_used),
        _mean_over_cells(misfits[None], is_used),
        overlap=scores.overlap[after].max(initial=0),
        group_effect=_GROUP_EFFECT_ON_A_STEP,
    )
    change = estimates["mean"]
    half = half_width(estimates["se"], estimates["df"])
    low, high = change - half, change + half
    if log_scale:
        after_by_repeat = before_by_repeat + change_by_repeat
        factor = ratio_uncertainty(before_by_repeat, after_by_repeat)
        mean_after = mean_before + change
        low, high = mean_after / factor - mean_before, mean_after * factor - mean_before

    rows = pd.MultiIndex.from_product([scores.methods, scores.metrics], names=["method", "metric"])
    return rows.to_frame(index=False).assign(
        change=change, se=estimates["se"], ci_low=low, ci_high=high, before=mean_before
    )


def _mean_over_cells(values: Floats, is_used: np.ndarray) -> Floats:
    """A repeat that lacks any used cell gets NaN, so that all repeats average the same cells."""
    is_used = np.expand_dims(is_used, tuple(range(3, values.ndim - 1)))  # for the axes of groups
    with np.errstate(invalid="ignore"):
        return np.where(is_used, values, 0).sum(axis=1) / is_used.sum(axis=0)
