"""trends.csv: whether the best factor and the best non-factor method gain alike from more data."""

from dataclasses import replace
from typing import get_args

import numpy as np
import pandas as pd

from recoexp.arrays import Floats
from recoexp.evaluation.metrics import Metric
from recoexp.methods.base import Family
from recoexp.reporting.frames import stacked
from recoexp.reporting.summaries import ScoreArray
from recoexp.studies.sweep.report.effects import factors_table

# This is about what two methods learnt differently, so with the 1.5 of a step, it makes the 2 of a
# difference; see `ScoreArray.estimate`.
_FURTHER_GROUP_EFFECT = 4 / 3


def best_of_each_family(losses: pd.Series, families: dict[str, str | None]) -> dict[str, str]:
    """From each method's mean loss over the grid. A family with no method is left out."""
    best = {}
    for family in get_args(Family):
        members = losses[losses.index.map(families) == family].dropna()
        if not members.empty:
            best[family] = str(members.idxmin())
    return best


def trends_table(scores: ScoreArray, families: dict[str, str | None]) -> pd.DataFrame:
    """Like factors.csv, for the ratio of `method`'s score to that of `other`."""
    tables = [pd.DataFrame()]
    for metric in scores.metrics:
        of_metric = scores.of_metric(metric)
        means = pd.DataFrame(of_metric.mean_values[..., 0], columns=scores.methods).dropna(axis=1)
        sign = -1 if Metric.named(metric).higher_is_better else 1
        best = best_of_each_family(sign * means.mean(), families)
        if len(best) == 2 and (means[list(best.values())] > 0).all(axis=None):
            method, other = best.values()
            table = factors_table(_ratios(of_metric, method, other))
            table.insert(2, "other", other)
            tables.append(table)
    return stacked(tables)


def _ratios(scores: ScoreArray, method: str, other: str) -> ScoreArray:
    """Values whose mean is the ratio of the two means, and that vary as it does, to first order."""
    first, second = [scores.methods.index(method)], [scores.methods.index(other)]
    means = scores.mean_values
    ratio = means[:, first] / means[:, second]

    def moved(values: Floats) -> Floats:
        """How far these values of the two methods move the ratio."""
        groups = tuple(range(3, values.ndim - 1))
        shares = values / np.expand_dims(np.where(means > 0, means, np.nan), groups)
        return np.expand_dims(ratio, groups) * (shares[:, :, first] - shares[:, :, second])

    deviations = None
    if scores.deviations is not None:
        deviations = _FURTHER_GROUP_EFFECT * moved(scores.deviations)
    return replace(
        scores,
        methods=[method],
        values=ratio + moved(scores.values),
        steady=ratio + moved(scores.steady),
        gaps=scores.gaps[:, first] - scores.gaps[:, second],
        deviations=deviations,
        shares=None,
    )
