"""Windows: consecutive periods that are each tested on, after a fit to all that came before."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, TypeVar

import numpy as np
from pydantic import PlainValidator

from recoexp.arrays import Codes, Floats, Mask
from recoexp.data.covariates import Columns
from recoexp.data.ratings import Pairs, Ratings

SECONDS_PER_DAY = 86_400

_UNITS = {"s": 1, "min": 60, "h": 3600, "d": SECONDS_PER_DAY, "w": 7 * SECONDS_PER_DAY}
_DURATION = re.compile(rf"(\d{{1,9}}(?:\.\d+)?) ?({'|'.join(_UNITS)})")

P = TypeVar("P", bound=Pairs)


def length_of(duration: str | float) -> float:
    """In seconds, or NaN for text that is no duration. A number is in the unit of the times."""
    if not isinstance(duration, str):
        return duration
    match = _DURATION.fullmatch(duration)
    if not match:
        return np.nan
    return float(match[1]) * _UNITS[match[2]]


def _check_duration(value: Any) -> str | float:
    if type(value) in (str, int, float) and 0 < length_of(value) < 1e12:
        return value
    raise ValueError("give a length of time, such as 30s, 10min, 12h, 1d or 2w.")


Duration = Annotated[str | int | float, PlainValidator(_check_duration)]


def starts_by_count(times: Floats, count: float, windows: int) -> Floats:
    """The starts of windows that share the latest `count` ratings about equally.

    Equal times are never parted, and each window has a time of its own. So with coarse times the
    windows hold more than `count`, and if the times run out, the first start is the first time.
    """
    distinct, counts = np.unique(times, return_counts=True)
    from_each = np.cumsum(counts[::-1])  # the ratings from each time on, the latest first
    places = []
    place = -1
    for number in range(1, windows + 1):
        nearest = int(np.abs(from_each - count * number / windows).argmin())
        place = min(max(nearest, place + 1), len(distinct) - 1)
        places.append(place)
    return distinct[::-1][places[::-1]]


def start_of_last(times: Floats, length: float) -> float:
    """The start of the period of this length that ends with the last of the times."""
    return float(np.nextafter(times.max() - length, np.inf))


@dataclass(frozen=True, eq=False)
class Past:
    """All that came before a window, with its own codes for the users and items that it has.

    A method is fitted and asked in those codes, so it cannot even tell how many users and items
    are still to come. A last code stands for all of those, unless a side table tells them apart.
    """

    ratings: Ratings  # in the data's codes. A sweep's fit may be given fewer of them.

    def before(self, later: Ratings) -> "Past":
        assert self.ratings.times is not None
        assert later.times is not None
        return Past(self.ratings.take(self.ratings.times < later.times.min(initial=np.inf)))

    def renumbered(self, pairs: P) -> P:
        """From the data's codes to these."""
        covariates = pairs.covariates
        users, items = self.user_codes[pairs.users], self._item_codes[pairs.items]
        shape = int(self._has_user.sum()) + 1, len(self.items) + 1
        covariates = replace(
            covariates,
            users=tuple(column.with_missing_row() for column in covariates.users),
            items=tuple(column.with_missing_row() for column in covariates.items),
        )
        return replace(pairs, users=users, items=items, shape=shape, covariates=covariates)

    @cached_property
    def known(self) -> Ratings:
        """The same ratings, in these codes."""
        return self.renumbered(self.ratings)

    @cached_property
    def user_codes(self) -> Codes:
        """For each of the data's users."""
        return _codes(self._has_user)

    @cached_property
    def items(self) -> Codes:
        """The data's code of each item here, without the last."""
        return np.flatnonzero(self._has_item).astype(np.int32)

    @cached_property
    def _item_codes(self) -> Codes:
        return _codes(self._has_item)

    @cached_property
    def _has_user(self) -> Mask:
        return _has_own_code(
            self.ratings.users, self.ratings.shape[0], self.ratings.covariates.users
        )

    @cached_property
    def _has_item(self) -> Mask:
        return _has_own_code(
            self.ratings.items, self.ratings.shape[1], self.ratings.covariates.items
        )


def _has_own_code(codes: Codes, size: int, side_table: Columns) -> Mask:
    if side_table:
        return np.ones(size, bool)
    return np.bincount(codes, minlength=size) > 0


def _codes(has_own: Mask) -> Codes:
    return np.where(has_own, np.cumsum(has_own) - 1, has_own.sum()).astype(np.int32)
