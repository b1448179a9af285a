"""A trend: each item's scores rise or fall with how much of its use is recent."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field
from scipy import special

from recoexp.arrays import Floats
from recoexp.config import Model
from recoexp.data.ratings import Ratings
from recoexp.methods.base import shared

_LATEST = 0.2  # the share of the rows that the test for drift holds against the others
_FEWEST_ROWS = 10  # of an item, for it to enter that test
_SIGNIFICANT = 0.001


class Trend(Model):
    """An item's positive scores are multiplied by ((r + 1) / (e + 1)) ** power.

    A row's age is the share of the training rows that came after it. r is the sum of
    0.5 ** (age / half_life) over the item's rows, and e is their number, scaled to the same total.
    """

    half_life: Annotated[float, Field(gt=0, le=1)]
    power: Annotated[float, Field(gt=0, le=4)] = 1.0

    def boosts(self, train: Ratings) -> Floats:
        """The multiplier of each item."""
        weights = np.exp2(-shared(_ages, train) / self.half_life)
        recent = np.bincount(train.items, weights, train.shape[1])
        expected = train.by_item.counts * weights.mean()
        return ((recent + 1) / (expected + 1)) ** self.power

    def span(self, train: Ratings) -> float:
        """The half-life in the unit of the times: how far back that share of the rows reaches."""
        assert train.times is not None
        times, counts = np.unique(train.times, return_counts=True)
        ages = 1 - np.cumsum(counts) / len(train)
        return float(np.interp(self.half_life, ages[::-1], times[-1] - times[::-1]))


# What `trend: auto` tries, after no trend at all.
TRENDS_TO_TRY = [
    Trend(half_life=half_life, power=power)
    for half_life in (0.002, 0.005, 0.015, 0.04, 0.1, 0.3)
    for power in (0.5, 1.0)
]


def check_trend(given: Any) -> Literal["auto"] | Trend | None:
    if given is None or given == "auto":
        return given
    if not isinstance(given, dict | Trend):
        raise ValueError("give auto, or two numbers: {half_life: 0.02, power: 1}.")
    half_life = dict(given).get("half_life")
    if isinstance(half_life, str) or (isinstance(half_life, int | float) and half_life > 1):
        raise ValueError(
            "half_life is a share of the training rows, such as 0.02, and no length of time. "
            "trend: auto chooses it, and the report gives it in days."
        )
    return Trend.model_validate(given)


def has_drifted(train: Ratings) -> bool:
    """Whether the latest rows favour other items than the rest do, by a chi-squared test."""
    is_latest = shared(_ages, train) < _LATEST
    share, counts = is_latest.mean(), train.by_item.counts
    is_common = counts >= _FEWEST_ROWS
    if share == 1 or not is_common.any():
        return False
    found = np.bincount(train.items[is_latest], minlength=len(counts))[is_common]
    expected = share * counts[is_common]
    statistic = ((found - expected) ** 2 / (expected * (1 - share))).sum()
    return bool(special.chdtrc(len(found), statistic) < _SIGNIFICANT)


def _ages(train: Ratings) -> Floats:
    assert train.times is not None
    _, place_of_row, counts = np.unique(train.times, return_inverse=True, return_counts=True)
    return (len(train) - np.cumsum(counts))[place_of_row] / len(train)
