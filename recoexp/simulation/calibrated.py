"""Missing cells as draws that look like the real ratings: an ordered-probit factor model."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from recoexp.data.ratings import Codes, Ratings
from recoexp.data.scale import Floats
from recoexp.methods.factors import Factors, require_room
from recoexp.methods.gibbs import BayesMF, Chain

_BLOCK = 1 << 16
_MOST_MATCHED = 1_000_000
_MOST_LEVELS_IN_MEAN = 500


@dataclass(frozen=True, eq=False)
class Draws:
    """A cell is the level whose interval between `cuts` holds signal + noise · ε.

    ε is standard normal, and a function of (key, user, item).
    """

    signal: Factors
    noise: float
    cuts: Floats
    levels: Floats
    key: int

    def __call__(self, users: Codes, items: Codes) -> Floats:
        shocks = keyed_normal(self.key, users, items)
        return self._level(self.signal.at(users, items) + self.noise * shocks)

    def median_and_mean(self, users: Codes, items: Codes) -> tuple[Floats, Floats]:
        """Of each cell's rating given its signal: the best predictions for MAE and for RMSE."""
        signal = self.signal.at(users, items)
        grid, means = self._mean_curve
        place = np.clip((signal - grid[0]) / (grid[1] - grid[0]), 0, len(grid) - 1.001)
        below = place.astype(np.intp)
        mean = means[below] + (place - below) * (means[below + 1] - means[below])
        return self._level(signal), mean

    def _level(self, latent: Floats) -> Floats:
        return self.levels[np.searchsorted(self.cuts, latent)]

    @cached_property
    def _mean_curve(self) -> tuple[Floats, Floats]:
        """E[rating | signal] = lowest level + Σ (rise at a cut) · P(latent > cut), on a grid."""
        grid = np.linspace(-8, 8, 2001)
        rises = np.diff(self.levels)
        firsts = np.arange(0, len(rises), max(1, len(rises) // _MOST_LEVELS_IN_MEAN))
        joint = np.add.reduceat(rises, firsts)
        cuts = np.add.reduceat(rises * self.cuts, firsts) / joint
        above = special.ndtr((grid[:, None] - cuts) / self.noise)
        return grid, self.levels[0] + (above * joint).sum(axis=1)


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
    for _ in range(method.sweeps):
        chain.sweep(_latent(chain, np.concatenate([[-np.inf], cuts, [np.inf]]), level, rng))
    return Draws(chain.factors(), chain.noise, _matched_cuts(chain, shares, rng), levels, _key(rng))


def _key(rng: np.random.Generator) -> int:
    return int(rng.integers(2**63))


def _latent(chain: Chain, edges: Floats, level: Codes, rng: np.random.Generator) -> Floats:
    """Normal draws around the fit, truncated to each rating's interval, by inverting Φ."""
    result = np.empty(len(level))
    for start in range(0, len(level), _BLOCK):
        part = slice(start, start + _BLOCK)
        fitted, low, high = chain.fitted[part], edges[level[part]], edges[level[part] + 1]
        # Φ is precise only in its lower tail, so an interval above the fit is mirrored.
        unit = np.where(low > fitted, -chain.noise, chain.noise)
        a, b = special.ndtr((low - fitted) / unit), special.ndtr((high - fitted) / unit)
        share = np.clip(a + rng.random(len(fitted)) * (b - a), 1e-300, 1 - 1e-16)
        result[part] = np.clip(fitted + unit * special.ndtri(share), low, high)
    return result


def _matched_cuts(chain: Chain, shares: Floats, rng: np.random.Generator) -> Floats:
    """Quantiles of the model's latent values at the real cells."""
    signal = chain.fitted[rng.integers(len(chain.fitted), size=_MOST_MATCHED)]
    latent = np.sort(signal + chain.noise * rng.standard_normal(_MOST_MATCHED))
    return np.interp(shares * (len(latent) - 1), np.arange(len(latent)), latent)


def keyed_normal(key: int, users: Codes, items: Codes) -> Floats:
    """Standard normal values, from SplitMix64's output function at the cell's place."""
    place = users.astype(np.uint64) << np.uint64(32) | items.astype(np.uint64)
    bits = np.uint64(key) + place * np.uint64(0x9E3779B97F4A7C15)
    for shift, multiplier in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ bits >> np.uint64(shift)) * np.uint64(multiplier)
    bits ^= bits >> np.uint64(31)
    return special.ndtri(((bits >> np.uint64(12)) + 0.5) / 2**52)
