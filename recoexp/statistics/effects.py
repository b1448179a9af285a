"""effects.csv, factors.csv, gains.csv, trends.csv and history.csv: what more data change."""

from collections.abc import Callable, Iterable, Mapping
from itertools import pairwise
from typing import Any, get_args

import numpy as np
import pandas as pd

from recoexp.evaluation.cells import AXES, Cell
from recoexp.evaluation.metrics import Metric
from recoexp.methods.base import Family
from recoexp.statistics.intervals import half_width, ratio_uncertainty
from recoexp.statistics.repeats import over_repeats
from recoexp.statistics.rows import rows_where, stacked
from recoexp.statistics.scores import ScoreArray, Step

_WORTHWHILE = 0.01  # a doubling that gains less than this has diminishing returns

_CURVE = ["dataset", "method", "metric", "factor"]  # rows that agree in these are one curve's steps
EFFECT_COLUMNS = [
    *(*_CURVE, "from", "to", "change", "se", "ci_low", "ci_high"),
    *("per_doubling", "per_doubling_low", "per_doubling_high"),
]
HISTORY_COLUMNS = [*_CURVE[:-1], "density", "days", "gain", "gain_low", "gain_high"]
# Each column of the change for a doubling, and the column that it is computed from.
_PER_DOUBLING = {
    "per_doubling": "change",
    "per_doubling_low": "ci_low",
    "per_doubling_high": "ci_high",
}

# Gives the start and the end of each step, from an axis's values in rising order.
Steps = Callable[[list[Any]], Iterable[tuple[Any, Any]]]


def effects_table(
    scores: ScoreArray, rising: list[str], *, log_scale: bool = False
) -> pd.DataFrame:
    """The change over each step from one value of an axis to the next.

    More data is expected to raise the metrics in `rising`, and to lower the others.
    `diminishing_from` is the value from which every further doubling moves a metric in that
    direction by less than 1%, even at the far end of its interval. With `log_scale`, the intervals
    are symmetric in the logarithm of after / before, as suits run times.
    """
    table = _changes(scores, pairwise, log_scale=log_scale)
    is_rising = table["metric"].isin(rising)
    largest_gain = table["per_doubling_high"].where(is_rising, -table["per_doubling_low"])
    is_small = largest_gain < _WORTHWHILE
    curves = [table[name] for name in _CURVE]
    stays_small = is_small[::-1].groupby(curves).cummin().sort_index().astype(bool)
    starts = table["from"].where(stays_small)
    return table.assign(diminishing_from=starts.groupby(curves).transform("min"))


def factors_table(scores: ScoreArray) -> pd.DataFrame:
    """The change over one step, from an axis's smallest value to the largest that has a score."""
    tables = [_changes(scores.of_metric(metric), _whole_range) for metric in scores.metrics]
    return stacked(tables)


def gains_table(scores: ScoreArray, centre: dict[str, float]) -> pd.DataFrame:
    """The change over each step of an axis, with the other axes at the grid's `centre`."""
    tables = []
    for metric in scores.metrics:
        tables.append(_changes(scores.of_metric(metric), pairwise, through=centre))
    return stacked(tables)


def history_table(scores: ScoreArray, centre: dict[str, float], days: pd.Series) -> pd.DataFrame:
    """The share by which each density is better than the highest, at the centre's n and m.

    `days` has the span of each density's training ratings.
    """
    cells = rows_where(scores.cells, n=centre["n"], m=centre["m"]).sort_values("density")
    longest = cells.index[-1:].to_numpy()
    signs = np.array([Metric.named(name).sign for name in scores.metrics])
    with np.errstate(divide="ignore"):
        as_gain = (-signs / scores.mean_values[longest[0]]).ravel()
    parts = []
    for position, density in cells["density"].items():
        step = Step(longest, np.array([position]), np.isfinite(scores.mean_values[longest]))
        change = _mean_change(scores, step, log_scale=False)
        gain = as_gain * change["change"]
        half = np.abs(as_gain) * (change["ci_high"] - change["change"])
        columns = {"density": density, "days": days[density], "gain": gain}
        parts.append(
            pd.DataFrame(change | columns | {"gain_low": gain - half, "gain_high": gain + half})
        )
    table = pd.concat(parts).sort_index(kind="stable", ignore_index=True)
    table = table[np.isfinite(table["gain"])]
    return table.assign(dataset=cells["dataset"].iloc[0])[HISTORY_COLUMNS]


def trends_table(scores: ScoreArray, families: Mapping[str, Family | None]) -> pd.DataFrame:
    """Like factors.csv, for the ratio of the best factor method's score to the best other's."""
    tables = [pd.DataFrame()]
    for metric in scores.metrics:
        of_metric = scores.of_metric(metric)
        means = pd.DataFrame(of_metric.mean_values[..., 0], columns=scores.methods).dropna(axis=1)
        losses = Metric.named(metric).sign * means.mean()
        best = []
        for family in get_args(Family):
            members = losses[losses.index.map(families) == family].dropna()
            if not members.empty:
                best.append(members.idxmin())
        if len(best) == 2 and (means[best] > 0).all(axis=None):
            table = factors_table(of_metric.ratio(*map(scores.methods.index, best)))
            table.insert(2, "other", best[1])
            tables.append(table)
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
    through: dict[str, Any] | None = None,
) -> pd.DataFrame:
    """A row for each method, metric, axis and step of one data set, in that order.

    A step is averaged over the other axes' values, or taken on the lines `through` one cell.
    """
    parts = []
    positions = {Cell.of(row): i for i, row in enumerate(scores.cells.to_dict("records"))}
    for axis in AXES:
        cells = list(positions)
        if through:
            cells = [c for c in cells if c._replace(**{axis: through[axis]}) == Cell(**through)]
        for start, end in steps(sorted({getattr(cell, axis) for cell in cells})):
            ends = {c: c._replace(**{axis: end}) for c in cells if getattr(c, axis) == start}
            pairs = [(positions[a], positions[b]) for a, b in ends.items() if b in positions]
            before, after = np.array(pairs, int).reshape(-1, 2).T
            changes = scores.values[:, after] - scores.values[:, before]
            is_used = (~np.isnan(changes)).sum(axis=0) > 0
            columns = _mean_change(scores, Step(before, after, is_used), log_scale)
            parts.append(pd.DataFrame(columns | {"factor": axis, "from": start, "to": end}))
    if not parts:
        return pd.DataFrame(columns=EFFECT_COLUMNS, dtype=float)

    table = pd.concat(parts).dropna(subset="change")
    doublings = np.log2(table["to"] / table["from"])
    positive_before = table["before"].where(table["before"] > 0)
    for name, source in _PER_DOUBLING.items():
        ratio = (1 + table[source] / positive_before).clip(lower=0)
        table[name] = ratio ** (1 / doublings) - 1

    # The index numbers the methods and metrics in the config's order, in every part alike.
    table = table.sort_index(kind="stable", ignore_index=True)
    return table.assign(dataset=scores.cells["dataset"].iloc[0])[EFFECT_COLUMNS]


def _mean_change(scores: ScoreArray, step: Step, log_scale: bool) -> dict[str, Any]:
    """The columns of the change for each method and metric.

    A repeat's corners are nested, so only whole repeats are independent. The changes are therefore
    averaged over the cells within each repeat, and the standard error is that between repeats.
    """
    change_by_repeat = step.change(scores.values)
    before_by_repeat = step.mean(scores.values[:, step.before])
    before_by_repeat = np.where(np.isnan(change_by_repeat), np.nan, before_by_repeat)
    mean_before = over_repeats(before_by_repeat)["mean"]

    estimates = scores.estimate_step(step)
    change = estimates["mean"]
    half = half_width(estimates["se"], estimates["df"])
    low, high = change - half, change + half
    if log_scale:
        reach = ratio_uncertainty(before_by_repeat, before_by_repeat + change_by_repeat)
        mean_after = mean_before + change
        low, high = mean_after / reach - mean_before, mean_after * reach - mean_before

    return {
        "method": np.repeat(np.array(scores.methods, object), len(scores.metrics)),
        "metric": scores.metrics * len(scores.methods),
        "change": change,
        "se": estimates["se"],
        "ci_low": low,
        "ci_high": high,
        "before": mean_before,
    }
