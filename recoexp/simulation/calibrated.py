"""Missing cells as draws that look like the real ratings: an ordered-probit factor model."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from recoexp.arrays import Array, Codes, Floats
from recoexp.data.ratings import Ratings
from recoexp.methods.gibbs import BayesMF, Chain
from recoexp.numerics.factors import Factors, require_room

_BLOCK = 1 << 16
_MATCHED_CELLS = 500_000
_MATCHING_ROUNDS = 4
_MOST_LEVELS_IN_MEAN = 50
_SIGNALS = np.linspace(-6, 6, 801)
_LOG_NOISES = np.linspace(-4, 1.5, 56)


@dataclass(frozen=True, eq=False)
class Draws:
    """A filling that draws each cell's rating.

    A cell's latent value is its signal + its user's noise · ε. Its rating is the level whose
    interval between `cuts` holds that value. ε is standard normal, and is fixed by `key`, the user
    and the item.
    """

    signal: Factors
    noise: Floats
    cuts: Floats
    levels: Floats
    key: int

    def __call__(self, users: Codes, items: Codes) -> Floats:
        shocks = keyed_normal(self.key, users, items)
        return self.level_of(self.signal.at(users, items) + self.noise[users] * shocks)

    def median_and_mean(self, users: Codes, items: Codes) -> tuple[Floats, Floats]:
        """Each cell's median and mean rating given its signal. They are best for MAE and RMSE."""
        signal = self.signal.at(users, items)
        rows, table = self._mean_table
        means = table[rows.take(users), _nearest(_SIGNALS, signal)]
        return self.level_of(signal), means

    def level_of(self, latent: Floats) -> Floats:
        return self.levels.take(np.searchsorted(self.cuts, latent))

    @cached_property
    def _mean_table(self) -> tuple[Array, Floats]:
        """A table of the mean rating by noise and signal, preceded by each user's row in it.

        The mean is the lowest level + Σ (rise at a cut) · P(latent > cut). It minimises the squared
        error, so the table's coarseness changes that error only in the second order.
        """
        rises = np.diff(self.levels)
        # On a scale with many levels, neighbouring cuts are merged into groups.
        group_starts = np.arange(0, len(rises), max(1, len(rises) // _MOST_LEVELS_IN_MEAN))
        group_rises = np.add.reduceat(rises, group_starts)
        cuts = np.add.reduceat(rises * self.cuts, group_starts) / group_rises
        above = special.ndtr((_SIGNALS[:, None] - cuts) / np.exp(_LOG_NOISES)[:, None, None])
        table = self.levels[0] + (above * group_rises).sum(-1)
        return _nearest(_LOG_NOISES, np.log(self.noise)), table


def _nearest(grid: Floats, values: Floats) -> Array:
    """The position of the point of an even grid that is nearest to each value."""
    places = np.rint((values - grid[0]) / (grid[1] - grid[0]))
    return places.clip(0, len(grid) - 1).astype(np.intp)


def fit_draws(real: Ratings, method: BayesMF, rng: np.random.Generator) -> Draws:
    """One posterior draw, in float64, with cut points that give the real ratings' shares.

    Each rating stands for a latent value between its level's cut points, which is sampled along
    with the factors (Albert and Chib 1993). A continuous scale is one with many levels.
    """
    require_room(real, 2 * method.rank, "aEst")
    levels, counts = np.unique(real.values, return_counts=True)
    level = np.searchsorted(levels, real.values).astype(np.int32)
    shares = np.cumsum(counts)[:-1] / len(real)
    cuts = special.ndtri(shares)
    chain = Chain(real, method.rank, np.float64, rng)
    edges = np.concatenate([[-np.inf], cuts, [np.inf]])
    for _ in range(method.sweeps):
        chain.sweep(_draw_latent(chain, real.users, edges, level, rng))
    signal = chain.factors()
    key = int(rng.integers(2**63))
    return _calibrate(Draws(signal, chain.noise, cuts, levels, key), real, shares, rng)


def _calibrate(draws: Draws, real: Ratings, shares: Floats, rng: np.random.Generator) -> Draws:
    """Match two things at the real cells: each level's share, and the size of the noise.

    Real noise is not normal, so a normal with its variance gives too large an absolute error. All
    users' noise is scaled until draws lie as far from their mean as real ratings do, on average.
    """
    if len(shares) == 0:
        return draws
    cells = np.resize(rng.permutation(len(real)), _MATCHED_CELLS)
    users, items, values = real.users[cells], real.items[cells], real.values[cells]
    signal = draws.signal.at(users, items)
    shocks = rng.standard_normal(len(cells))
    ratio = 1.0
    for _ in range(_MATCHING_ROUNDS):
        noise = draws.noise * ratio
        latent = signal + noise[users] * shocks
        cuts = np.interp(shares * (len(cells) - 1), np.arange(len(cells)), np.sort(latent))
        draws = replace(draws, noise=noise, cuts=cuts)
        _, mean = draws.median_and_mean(users, items)
        real_noise = np.abs(values - mean).mean()
        drawn_noise = np.abs(draws.level_of(latent) - mean).mean()
        # Squared, because the cuts move with the noise and take back about half of its effect.
        ratio = float(np.clip(real_noise / max(drawn_noise, 1e-12), 0.9, 1.1)) ** 2
    return draws


def _draw_latent(
    chain: Chain, users: Codes, edges: Floats, level: Codes, rng: np.random.Generator
) -> Floats:
    """Normal draws around the fit, truncated to each rating's interval, by inverting Φ."""
    result = np.empty(len(level))
    for start in range(0, len(level), _BLOCK):
        part = slice(start, start + _BLOCK)
        fitted = chain.fitted[part]
        low, high = edges[level[part]], edges[level[part] + 1]
        # Φ is precise only in its lower tail, so an interval above the fit is mirrored.
        unit = np.where(low > fitted, -1, 1) * chain.noise[users[part]]
        at_low = special.ndtr((low - fitted) / unit)
        at_high = special.ndtr((high - fitted) / unit)
        share = np.clip(at_low + rng.random(len(fitted)) * (at_high - at_low), 1e-300, 1 - 1e-16)
        result[part] = np.clip(fitted + unit * special.ndtri(share), low, high)
    return result


def keyed_normal(key: int, users: Codes, items: Codes) -> Floats:
    """Standard normal values, from SplitMix64's output function at the cell's place."""
    place = (users.astype(np.uint64) << np.uint64(32)) | items.astype(np.uint64)
    bits = np.uint64(key) + place * np.uint64(0x9E3779B97F4A7C15)
    for shift, multiplier in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(multiplier)
    bits ^= bits >> np.uint64(31)
    return special.ndtri(((bits >> np.uint64(12)) + 0.5) / 2**52)
