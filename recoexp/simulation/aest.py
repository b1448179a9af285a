"""aEst: the completed ratings matrix, as a model whose cells are computed on demand."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from recoexp.arrays import Array, Codes, Floats
from recoexp.data.ratings import Ratings
from recoexp.numerics.kernels import kernel


class Filling(Protocol):
    """A value for any cell, which is the same whenever and wherever it is asked for."""

    def __call__(self, users: Codes, items: Codes) -> Floats: ...


@dataclass(frozen=True, eq=False)
class AEst:
    """The real ratings, sorted by user and then item, and a filling for the other cells.

    A matrix with no missing cell has no filling.
    """

    real: Ratings
    filling: Filling | None
    unconverged: str = ""  # why the completion's solver stopped early, if it did

    def values(self, users: Codes, items: Codes) -> Floats:
        """The real rating where there is one, or else the filling. Ask in the order of users."""
        if self.filling is None:
            result = np.empty(len(users))
        else:
            result = self.filling(users, items)
        places = np.zeros(self.real.shape[1], np.int64)
        _keep_real(self._starts, self.real.items, self.real.values, users, items, places, result)
        return result

    @cached_property
    def counts(self) -> tuple[Floats, Floats]:
        """The number of real ratings of each user, and of each item."""
        users = np.diff(self._starts)
        items = np.bincount(self.real.items, minlength=self.real.shape[1])
        return users.astype(np.float64), items.astype(np.float64)

    @cached_property
    def _starts(self) -> Array:
        """Where each user's real ratings begin."""
        return np.searchsorted(self.real.users, np.arange(self.real.shape[0] + 1))


@kernel
def _keep_real(
    starts: Array,
    rated: Codes,
    ratings: Floats,
    users: Codes,
    items: Codes,
    places: Array,
    result: Floats,
) -> None:
    """Overwrite `result` wherever the cell has a real rating.

    For each run of one user's cells, `places` gets the position of each of that user's ratings.
    """
    for k in range(len(users)):
        first, end = starts[users[k]], starts[users[k] + 1]
        if k == 0 or users[k] != users[k - 1]:
            for entry in range(first, end):
                places[np.uint32(rated[entry])] = entry
        place = places[np.uint32(items[k])]
        if (first <= place) & (place < end) and rated[place] == items[k]:
            result[k] = ratings[place]
