"""What a fit may know of, in codes that say nothing of the users and items that it may not."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from recoexp.arrays import Codes, Mask
from recoexp.data.covariates import Columns
from recoexp.data.ratings import Pairs, Ratings

P = TypeVar("P", bound=Pairs)


@dataclass(frozen=True, eq=False)
class Known:
    """The ratings before a window or, where users are held out, all but the test ratings and those
    of items that only they have.

    A method is fitted and asked in their own codes, so it cannot even tell how many other users and
    items there are. A last code stands for all of those, unless a side table tells them apart.
    """

    ratings: Ratings  # in the data's codes. A sweep's fit may be given fewer of them.

    def renumbered(self, pairs: P) -> P:
        """From the data's codes to these."""
        users, items = self.user_codes[pairs.users], self._item_codes[pairs.items]
        shape = int(self._has_user.sum()) + 1, len(self.items) + 1
        covariates = pairs.covariates.with_missing_rows()
        return replace(pairs, users=users, items=items, shape=shape, covariates=covariates)

    @cached_property
    def own(self) -> Ratings:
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
        return _has_own_code(self.ratings.by_user.counts > 0, self.ratings.covariates.users)

    @cached_property
    def _has_item(self) -> Mask:
        return _has_own_code(self.ratings.by_item.counts > 0, self.ratings.covariates.items)


def _has_own_code(is_rated: Mask, side_table: Columns) -> Mask:
    return is_rated | bool(side_table)


def _codes(has_own: Mask) -> Codes:
    return np.where(has_own, np.cumsum(has_own) - 1, has_own.sum()).astype(np.int32)
