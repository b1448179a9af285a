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
    """The first n rows and m columns of aEst.

    `users` and `items` hold aEst's code for each row and each column. A cell's number is
    row · m + column.
    """

    aest: AEst
    users: Codes
    items: Codes

    @classmethod
    def of(cls, aest: AEst, n: int, m: int, shuffle: np.random.Generator | None) -> "Corner":
        """The shuffle does not depend on n or m, so smaller corners lie inside larger ones."""
        all_users, all_items = aest.real.shape
        if shuffle is None:
            users, items = np.arange(all_users), np.arange(all_items)
        else:
            users, items = shuffle.permutation(all_users), shuffle.permutation(all_items)
        return cls(aest, users[:n].astype(np.int32), items[:m].astype(np.int32))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.users), len(self.items)

    def ratings(self, positions: Array) -> Ratings:
        """aEst's values at these positions, which count along the rows."""
        rows, columns = np.divmod(positions, len(self.items))
        rows, columns = rows.astype(np.int32), columns.astype(np.int32)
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
