"""Ratings divided into levels: by a covariate, or by how many ratings a user or an item has.

A comparison's strata, a segment's profile and `describe --by` all take their levels from here.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from recoexp.arrays import Array
from recoexp.data.covariates import Covariate
from recoexp.data.ratings import Ratings
from recoexp.evaluation.metrics import Metric
from recoexp.evaluation.scoring import Scorer
from recoexp.evaluation.trial import Trial

# The strata that count training ratings, and so need no covariate.
COUNT_STRATA = ("user_activity", "item_popularity")

_COUNT_EDGES = (0, 1, 3, 10, 30, 100, 300, 1000, 3000, 10_000)
_MOST_CATEGORIES = 30
_MOST_DISTINCT_NUMBERS = 8

# Each level's name, with the positions of its ratings. A level can be empty.
Levels = list[tuple[str, Array]]


def covariate_levels(ratings: Ratings, name: str) -> Levels:
    """Divide the ratings by the covariate of this name. The last level is "(missing)".

    Pass all of a data set's ratings and then use `within`, so that all splits have the same levels.
    """
    columns = {column.name: column for column in ratings.columns()}
    column = columns[name]
    missing = ("(missing)", np.flatnonzero(column.missing))
    if column.kind == "number":
        return [*_number_levels(column), missing]
    levels: dict[str, Array] = {}
    for level, members in [*_category_levels(column), missing]:
        if level in levels:  # the data have their own category "(other)" or "(missing)"
            members = np.union1d(levels.pop(level), members)
        levels[level] = members
    return list(levels.items())


def count_levels(trial: Trial, name: str) -> Levels:
    """Divide the test ratings by the number of training ratings of their user, or of their item."""
    if name == "user_activity":
        counts = trial.user_counts[trial.test.users]
    else:
        counts = trial.train.by_item.counts[trial.test.items]
    labels = [_range_label(low, next_low - 1) for low, next_low in pairwise(_COUNT_EDGES)]
    labels.append(f"{_COUNT_EDGES[-1]} or more")
    level_of_rating = np.searchsorted(_COUNT_EDGES, counts, side="right") - 1
    return [(label, np.flatnonzero(level_of_rating == i)) for i, label in enumerate(labels)]


def within(levels: Levels, test: Array) -> Levels:
    """Keep only the ratings at the sorted positions `test`, and give their places in `test`."""
    return [(name, np.flatnonzero(np.isin(test, members))) for name, members in levels]


def score_levels(levels: Levels, scorer: Scorer, metrics: list[Metric]) -> Iterator[dict[str, Any]]:
    """Yield a row for each metric in each level that has something for it to judge."""
    for place, (level, members) in enumerate(levels):
        if len(members) == 0:
            continue
        for metric in metrics:
            score = scorer.score(metric, members)
            count = len(score.influence) if metric.on == "lists" else len(members)
            if count:
                yield {
                    "place": place,
                    "level": level,
                    "metric": metric.name,
                    "count": count,
                    "value": score.value,
                    "se": score.se,
                    "observations": len(score.influence) or count,
                }


def _number_levels(column: Covariate) -> Levels:
    """Make a level of each value if there are few. Otherwise cut the ratings at the quartiles."""
    known = column.values[~column.missing]
    tops = np.unique(known)
    if len(tops) > _MOST_DISTINCT_NUMBERS:
        tops = np.unique(np.quantile(known, [0.25, 0.5, 0.75, 1], method="inverted_cdf"))
    levels = []
    for previous_top, top in pairwise([-np.inf, *tops]):
        members = np.flatnonzero((column.values > previous_top) & (column.values <= top))
        levels.append((_range_label(column.values[members].min(), top), members))
    return levels


def _category_levels(column: Covariate) -> Levels:
    """Make a level of each of the commonest categories, and put the other ratings in "(other)".

    A rating whose list has several categories belongs to each of them.
    """
    names, indicators = column.indicators()
    indicators = indicators.tocsc()
    starts = indicators.indptr
    commonest_first = np.argsort(-np.diff(starts), kind="stable")
    levels: Levels = []
    has_level = column.missing.copy()
    for category in np.sort(commonest_first[:_MOST_CATEGORIES]):
        members = indicators.indices[starts[category] : starts[category + 1]]
        has_level[members] = True
        levels.append((names[category], members))
    levels.append(("(other)", np.flatnonzero(~has_level)))
    return levels


def _range_label(low: float, high: float) -> str:
    if low == high:
        return f"{high:.12g}"
    return f"{low:.12g} to {high:.12g}"
