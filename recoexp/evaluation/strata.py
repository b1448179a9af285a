"""Test ratings in groups: by a covariate, or by how many training ratings a user or item has."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from recoexp.arrays import Array, Floats
from recoexp.data.covariates import Covariate
from recoexp.data.ratings import Ratings
from recoexp.evaluation.metrics import Metric
from recoexp.evaluation.trial import Trial

COUNTED = ("user_activity", "item_popularity")
_COUNT_EDGES = (0, 1, 3, 10, 30, 100, 300, 1000, 3000, 10_000)
_MOST_LEVELS = 30
_MOST_VALUES = 8

# A level's name, and the positions of its ratings.
Levels = list[tuple[str, Array]]


def covariate_levels(ratings: Ratings, name: str) -> Levels:
    """Over all of a data set's ratings, so that every split has the same levels."""
    column = next(each for each in ratings.columns() if each.name == name)
    levels = list(_ranges(column) if column.kind == "number" else _categories(column))
    return [*levels, ("(missing)", np.flatnonzero(column.missing))]


def count_levels(trial: Trial, name: str) -> Levels:
    if name == "user_activity":
        counts = trial.train.by_user.counts[trial.test.users]
    else:
        counts = trial.train.by_item.counts[trial.test.items]
    names = [f"{a} to {b - 1}" if b > a + 1 else str(a) for a, b in pairwise(_COUNT_EDGES)]
    names.append(f"{_COUNT_EDGES[-1]} or more")
    level = np.searchsorted(_COUNT_EDGES, counts, side="right") - 1
    return [(text, np.flatnonzero(level == i)) for i, text in enumerate(names)]


def within(levels: Levels, test: Array) -> Levels:
    """The same levels, with positions among the sorted `test` positions."""
    return [(name, np.flatnonzero(np.isin(test, members))) for name, members in levels]


def score_levels(
    levels: Levels, test: Ratings, predicted: Floats, metrics: list[Metric]
) -> Iterator[dict[str, Any]]:
    for place, (level, members) in enumerate(levels):
        for metric in metrics if len(members) else ():
            score = metric.score(test.values[members], predicted[members], test.scale)
            row = {"place": place, "level": level, "metric": metric.name, "count": len(members)}
            yield row | {"value": score.value, "se": score.se}


def _ranges(column: Covariate) -> Iterator[tuple[str, Array]]:
    """Each value if there are few, and otherwise the quarters of the ratings."""
    known = column.values[~column.missing]
    tops = np.unique(known)
    if len(tops) > _MOST_VALUES:
        tops = np.unique(np.quantile(known, [0.25, 0.5, 0.75, 1], method="inverted_cdf"))
    for below, top in pairwise([-np.inf, *tops]):
        members = np.flatnonzero((column.values > below) & (column.values <= top))
        low = column.values[members].min()
        yield (f"{top:.12g}" if low == top else f"{low:.12g} to {top:.12g}"), members


def _categories(column: Covariate) -> Iterator[tuple[str, Array]]:
    """The commonest levels. A rating whose list has several belongs to each of them."""
    names, matrix = column.indicators()
    matrix = matrix.tocsc()
    commonest = np.sort(np.argsort(-np.diff(matrix.indptr), kind="stable")[:_MOST_LEVELS])
    named = column.missing.copy()
    for level in commonest:
        members = matrix.indices[matrix.indptr[level] : matrix.indptr[level + 1]]
        named[members] = True
        yield names[level], members
    yield "(other)", np.flatnonzero(~named)
