"""Ratings as methods see them: integer codes, values, a scale, times and covariates."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from recoexp.arrays import Codes, Floats, Mask
from recoexp.data.covariates import Columns, Covariates, take
from recoexp.data.scale import Scale


@dataclass(frozen=True, eq=False)
class Pairs:
    """Cells of a users × items matrix of the given shape: what a method is asked about."""

    users: Codes
    items: Codes
    shape: tuple[int, int]
    covariates: Covariates

    def __len__(self) -> int:
        return len(self.users)

    def columns(self) -> Columns:
        """Every covariate, with one value for each pair."""
        known = self.covariates
        return (*take(known.users, self.users), *take(known.items, self.items), *known.rows)


class Grouping(NamedTuple):
    """Ratings grouped by user or by item. Row r is entries starts[r] to starts[r + 1]."""

    starts: NDArray[np.int32]
    others: Codes  # the item of each entry in a user's row, or the user in an item's
    order: NDArray[np.int32]  # where each entry is in the ratings

    @property
    def counts(self) -> NDArray[np.int32]:
        return np.diff(self.starts)


@dataclass(frozen=True, eq=False)
class Ratings(Pairs):
    """Distinct pairs with their ratings.

    A plain table is held as the ratings of one user for one item, so its pairs do repeat, and all
    that is known of a row lies in `covariates.rows`. Interactions, such as clicks or plays, are
    held as ratings whose values count how often each pair met.
    """

    values: Floats
    scale: Scale
    is_table: bool = False
    are_interactions: bool = False
    # Seconds since 1970, and NaN where unknown. Some give only an order: see `Dataset.time_format`.
    times: Floats | None = None

    @property
    def pairs(self) -> Pairs:
        """The cells alone, without their ratings and their times."""
        return Pairs(self.users, self.items, self.shape, self.covariates)

    @property
    def density(self) -> float:
        return len(self) / (self.shape[0] * self.shape[1])

    @property
    def ratings_each(self) -> float:
        """The geometric mean, over the ratings, of √(their user's count × their item's count).

        For evenly spread ratings, it is about density · √(users · items). It has six digits,
        because the last ones of a logarithm can depend on the CPU.
        """
        total = 0.0
        for codes in (self.users, self.items):
            counts = np.bincount(codes)
            total += (counts * np.log(np.maximum(counts, 1))).sum()
        return float(f"{np.exp(total / 2 / len(self)):.6g}")

    @property
    def is_like(self) -> Mask:
        """Every interaction is a like, and so is a rating in the top quarter of the scale."""
        if self.are_interactions:
            return np.ones(len(self), bool)
        return self.values >= self.scale.like

    def likes(self) -> "Ratings":
        """The likes, as interactions that each have the value 1."""
        likes = self
        if not self.are_interactions:
            likes = replace(self.take(self.is_like), are_interactions=True)
        return likes.with_values(np.ones(len(likes)))

    @cached_property
    def by_user(self) -> Grouping:
        return group(self.users, self.items, self.shape[0])

    @cached_property
    def by_item(self) -> Grouping:
        return group(self.items, self.users, self.shape[1])

    def take(self, index: NDArray[Any]) -> "Ratings":
        """Some of the ratings, in a matrix of the same shape."""
        covariates = replace(self.covariates, rows=take(self.covariates.rows, index))
        users, items, values = self.users[index], self.items[index], self.values[index]
        times = None
        if self.times is not None:
            times = self.times[index]
        return replace(
            self, users=users, items=items, covariates=covariates, values=values, times=times
        )

    def joined(self, other: "Ratings") -> "Ratings":
        """With the other's ratings, which are at other cells, and no covariates of single ones."""
        arrays: dict[str, Any] = {}
        for name in ("users", "items", "values", "times"):
            if getattr(self, name) is not None:
                arrays[name] = np.concatenate([getattr(self, name), getattr(other, name)])
        both = replace(self.without_row_covariates(), **arrays)
        return both.take(np.lexsort((both.items, both.users)))

    def with_values(self, values: Floats) -> "Ratings":
        """Other values at the same cells. A grouping that is already computed is kept."""
        result = replace(self, values=values)
        for name in ("by_user", "by_item"):
            if name in vars(self):  # where `cached_property` keeps its result
                vars(result)[name] = vars(self)[name]
        return result

    def without_row_covariates(self) -> "Ratings":
        """For a sweep, in which a filled cell has only its user's and its item's covariates."""
        return replace(self, covariates=replace(self.covariates, rows=()))

    def matrix(self, values: NDArray[Any] | None = None) -> sparse.csr_array:
        """The ratings, or other values at their cells, as users × items. A 0 is a stored entry."""
        rows = self.by_user
        if values is None:
            values = self.values
        entries = (values.take(rows.order), rows.others.copy(), rows.starts.copy())
        return sparse.csr_array(entries, self.shape)


def group(keys: Codes, others: Codes, size: int) -> Grouping:
    """Group entries by their keys, which are below `size`, and keep their order within a group.

    This is a counting sort, which SciPy does for us when it transposes a sparse matrix.
    """
    count = len(keys)
    if (keys[:-1] <= keys[1:]).all():
        starts = np.searchsorted(keys, np.arange(size + 1, dtype=keys.dtype)).astype(np.int32)
        return Grouping(starts, others, np.arange(count, dtype=np.int32))
    starts = np.arange(count + 1, dtype=np.int32)
    by_key = sparse.csr_array((others, keys, starts), (count, size)).tocsc()
    return Grouping(by_key.indptr, by_key.data, by_key.indices)
