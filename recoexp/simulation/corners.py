"""North-west corners of a shuffled aEst."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from recoexp.arrays import Array, Codes, Floats
from recoexp.data.covariates import Covariates, take
from recoexp.data.ratings import Ratings
from recoexp.simulation.aest import AEst


@dataclass(frozen=True, eq=False)
class Corner:
    """`users` and `items` are aEst's codes of its rows and columns. A cell is row · m + column."""

    aest: AEst
    users: Codes
    items: Codes

    @classmethod
    def of(cls, aest: AEst, n: int, m: int, shuffle: np.random.Generator | None) -> "Corner":
        """The shuffle does not depend on n or m, so smaller corners lie inside larger ones."""
        order = shuffle.permutation if shuffle else np.arange
        users, items = (order(size).astype(np.int32) for size in aest.real.shape)
        return cls(aest, users[:n], items[:m])

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.users), len(self.items)

    def ratings(self, cells: Array) -> Ratings:
        rows, columns = (part.astype(np.int32) for part in np.divmod(cells, len(self.items)))
        values = self.aest.values(self.users.take(rows), self.items.take(columns))
        return Ratings(rows, columns, self.shape, self._covariates, values, self.aest.real.scale)

    def popularity(self) -> tuple[Floats, Floats]:
        """The number of real ratings of each row's user and of each column's item."""
        users, items = self.aest.counts
        return users[self.users], items[self.items]

    @cached_property
    def _covariates(self) -> Covariates:
        known = self.aest.real.covariates
        return Covariates(take(known.users, self.users), take(known.items, self.items))
