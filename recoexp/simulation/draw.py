"""One draw of aEst's model, which fills each missing cell with a rating like the real ones."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import special

from recoexp.arrays import Codes, Floats
from recoexp.numerics.factors import Factors
from recoexp.numerics.kernels import kernel
from recoexp.numerics.largest import mixed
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
            _fill_levels(latent, self.cuts, self.levels, values[part])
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
    shares = np.empty(len(users))
    _fill_shares(np.uint64(key), users, items, shares)
    return special.ndtri(shares, out=shares)


@kernel
def _fill_shares(key: np.uint64, users: Codes, items: Codes, result: Floats) -> None:
    for k in range(len(users)):
        place = np.uint64(users[k]) << np.uint64(32) | np.uint64(items[k])
        bits = mixed(key + place * np.uint64(0x9E3779B97F4A7C15))
        result[k] = (np.int64(bits >> np.uint64(12)) + 0.5) / 2**52


@kernel
def _fill_levels(latent: Floats, cuts: Floats, levels: Floats, result: Floats) -> None:
    """By bisection. It multiplies by each comparison, as the CPU could not predict a branch."""
    for k in range(len(latent)):
        place, span = 0, len(levels)
        while span > 1:
            half = span >> 1
            place += half * (cuts[np.uint32(place + half - 1)] < latent[k])
            span -= half
        result[k] = levels[np.uint32(place)]
