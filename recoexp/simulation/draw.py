"""One draw of aEst's model, which fills each missing cell with a rating like the real ones."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import special

from recoexp.arrays import Codes, Floats
from recoexp.numerics.factors import Factors
from recoexp.simulation.groups import Groups

_BLOCK = 1 << 16  # cells at a time, which keeps the temporary arrays small


@dataclass(frozen=True, eq=False)
class Draw:
    """A filling from an ordered-probit factor model.

    A cell's latent value is its signal + its user's noise · a standard normal shock. Its rating is
    the level whose interval between `cuts` holds that value. The items of a group share a part of a
    user's shock. The rest is fixed by `key`, the user and the item.
    """

    signal: Factors
    groups: Groups
    noise: Floats
    cuts: Floats
    levels: Floats
    key: int

    def __call__(self, users: Codes, items: Codes) -> Floats:
        values = np.empty(len(users))
        for start in range(0, len(users), _BLOCK):
            part = slice(start, start + _BLOCK)
            latent = self.latent(users[part], items[part])
            values[part] = self.levels.take(np.searchsorted(self.cuts, latent))
        return values

    def latent(self, users: Codes, items: Codes) -> Floats:
        shocks = self.groups.mixed_with(keyed_normal(self.key, users, items), users, items)
        return self.signal.at(users, items) + self.noise[users] * shocks

    def for_real_cells(self) -> Self:
        """The draw that simulates ratings at the real cells, to be held against the real ones.

        A user's factors for the groups that they have rated were fitted to those very ratings, and
        make them a little easier than missing cells are. Another user's factors do not.
        """
        return replace(self, groups=self.groups.of_other_users())


def keyed_normal(key: int, users: Codes, items: Codes) -> Floats:
    """Standard normal values, from SplitMix64's output function at the cell's place."""
    place = (users.astype(np.uint64) << np.uint64(32)) | items.astype(np.uint64)
    bits = np.uint64(key) + place * np.uint64(0x9E3779B97F4A7C15)
    for shift, multiplier in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(multiplier)
    bits ^= bits >> np.uint64(31)
    return special.ndtri(((bits >> np.uint64(12)) + 0.5) / 2**52)
