"""The search for which method to use where."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from recoexp.evaluation.cells import AXES
from recoexp.evaluation.metrics import Metric
from recoexp.reporting.findings import Choice, Stretch
from recoexp.reporting.score_results import ScoreResults
from recoexp.statistics.intervals import ALPHA
from recoexp.statistics.pairs import NEGLIGIBLE, relative_pairs
from recoexp.statistics.rows import rows_where

_SAME_LEVEL = 1.03  # sizes within this ratio differ only by the rounding of a multiple
_ENOUGH_CELLS = 0.75  # a method that has a mean in fewer is left out, and else those cells are
_LEAST_BETTER_RULE = 0.001  # another measure than the ratings per user must lose this much less


def which_method_where(results: ScoreResults, dataset: str, metric: Metric) -> Iterator[Choice]:
    """By the measure of size that tells the methods apart best."""
    key = {"dataset": dataset, "metric": metric.name}
    summary = results.trusted_rows("summary", **key).dropna(subset="mean")
    pairs = relative_pairs(summary, results.trusted_rows("pairs", **key)).dropna(subset="se")
    wins = pairs[pairs["beats"] & (pairs["difference"].abs() >= NEGLIGIBLE * pairs["base"].abs())]
    losses = metric.sign * summary.pivot(index=list(AXES), columns="method", values="mean")
    losses = losses[[method for method in results.manifest.methods if method in losses]]
    losses = losses.loc[:, losses.notna().mean() >= _ENOUGH_CELLS].dropna()
    if wins.empty or losses.shape[1] < 2:
        return

    rules = []
    for unit, levels in _measures(losses, results.manifest.data[dataset].feedback).items():
        if levels.nunique() > 1:
            stretches = _stretches(losses, wins, levels)
            rules.append((unit, stretches, _regrets(losses, levels, stretches)))
    if not rules:
        return
    least = min(regrets.mean() for *_, regrets in rules)
    unit, stretches, regrets = next(
        rule for rule in rules if rule[-1].mean() <= least + _LEAST_BETTER_RULE
    )
    near = int((regrets < NEGLIGIBLE).sum())
    # Holm's p-values allow for the whole grid, so equal methods are not told apart.
    beats_a_rival = (rows_where(wins, method=stretches[0].method)["p_adjusted"] < ALPHA).any()
    if len(stretches) > 1 or (beats_a_rival and near > len(regrets) / 2):
        worst = dict(zip(AXES, regrets.idxmax(), strict=True))
        yield Choice(dataset, unit, tuple(stretches), len(regrets), near, worst, regrets.max())


def _measures(losses: pd.DataFrame, feedback: str) -> dict[str, pd.Series]:
    """Each cell's level in each measure of size, by the measure's unit."""
    cells = losses.index.to_frame()
    sizes = {
        f"{feedback} per user": cells["m"] * cells["density"],
        f"{feedback} per item": cells["n"] * cells["density"],
        "users": cells["n"],
        "items": cells["m"],
    }
    measures = {}
    for unit, values in sizes.items():
        values = values.sort_values()
        is_new = ~(values < _SAME_LEVEL * values.shift())
        measures[unit] = values.groupby(is_new.cumsum()).transform("last").reindex(losses.index)
    return measures


def _stretches(losses: pd.DataFrame, wins: pd.DataFrame, levels: pd.Series) -> list[Stretch]:
    """From the lowest level to the highest. `wins` has the pairs in which a lead is clear.

    Going down, the choice passes to a level's best method only where that clearly beats it in most
    cells. The earlier choice then keeps the higher levels only if it does the same at one of them.
    A level between the two goes to the better mean.
    """
    means = losses.groupby(levels).mean()
    leaders = means.idxmin(axis=1)
    wins = wins.merge(levels.rename("level").reset_index())
    counts, cell_counts = wins.value_counts(["method", "other", "level"]), levels.value_counts()

    def beats(method: str, other: str, low: float, high: float) -> bool:
        between = leaders.loc[low:high].index
        return any(counts.get((method, other, at), 0) > cell_counts[at] / 2 for at in between)

    stretches: list[Stretch] = []
    for level, leader in leaders[::-1].items():
        if stretches and not beats(leader, stretches[-1].method, level, level):
            stretches[-1] = stretches[-1]._replace(low=level)
            continue
        high = level
        while stretches and not beats(stretches[-1].method, leader, *stretches[-1][1:]):
            high = stretches.pop().high
        if stretches:
            above = stretches[-1]
            inside = means.loc[above.low : above.high]
            low = (inside[above.method] < inside[leader]).idxmax()
            stretches[-1] = above._replace(low=low)
            high = means.index[means.index < low][-1]
        stretches.append(Stretch(leader, level, high))
    return stretches[::-1]


def _regrets(losses: pd.DataFrame, levels: pd.Series, stretches: list[Stretch]) -> pd.Series:
    """For each cell, the share by which the chosen method's mean is behind the best."""
    chosen = pd.Series(np.nan, levels.index)
    for stretch in stretches:
        chosen = chosen.mask(levels.between(stretch.low, stretch.high), losses[stretch.method])
    best = losses.min(axis=1)
    return ((chosen - best) / best.abs().where(best != 0)).fillna(0)
