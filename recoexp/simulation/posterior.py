"""Drawing aEst's model from its posterior: an ordered-probit factor model, by Gibbs sampling.

Each rating stands for a latent value between its level's cut points, which is sampled along with
the factors (Albert and Chib 1993). A continuous scale is one with many levels. Groups of related
items are sampled in turn with the factors, so that each takes what it explains better.
"""

import threading
from concurrent.futures import CancelledError
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import special

from recoexp.arrays import Array, Codes, Floats
from recoexp.data.ratings import Ratings
from recoexp.methods.gibbs import Chain, Variances
from recoexp.numerics.factors import Factors
from recoexp.numerics.kernels import helper, kernel
from recoexp.numerics.vectors import padded
from recoexp.simulation.draw import Draw
from recoexp.simulation.groups import GroupChain

_SETTLING_SHARE = 0.05  # of the sweeps, in which the variances are held at their starts
_SWEEPS_PER_GROUP_SWEEP = 8  # as one of the groups takes as long as several of the factors
_LEAST_VARIANCE = 0.001
_MOST_VARIANCE = 0.45

# Φ and its inverse are read from tables. That is quick, and rounds alike on every machine.
_STEPS = 4096
_REACH = 8.0
_PHI = special.ndtr(np.linspace(-_REACH, _REACH, _STEPS + 1)).astype(np.float32)
_INVERSE_PHI = special.ndtri(np.linspace(0, 1, _STEPS + 1).clip(1e-5, 1 - 1e-5)).astype(np.float32)


@dataclass(frozen=True, eq=False)
class OrderedRatings:
    """The real ratings as levels of a standard normal latent value. All chains share them."""

    ratings: Ratings
    levels: Floats  # the distinct values, in rising order
    level: Codes  # of each rating
    edges: Floats  # the ends of the levels' intervals, from −∞ to ∞

    @classmethod
    def of(cls, ratings: Ratings) -> Self:
        levels, counts = np.unique(ratings.values, return_counts=True)
        level = np.searchsorted(levels, ratings.values).astype(np.int32)
        edges = special.ndtri(np.append(0, np.cumsum(counts)) / len(ratings))
        return cls(ratings, levels, level, edges.astype(np.float32).astype(np.float64))


def draw_from_posterior(
    real: OrderedRatings,
    rank: int,
    sweeps: int,
    factor_share: float,
    rng: np.random.Generator,
    stop: threading.Event,
) -> Draw:
    """The last state of a chain. Setting `stop` cancels it.

    At its start, the factors hold `factor_share` of the variance that the effects leave.
    """
    ratings = real.ratings
    latent = np.empty(len(ratings), np.float32)

    def draw_latent(fitted: Floats, noise: Floats) -> Array:
        rng.random(dtype=np.float32, out=latent)
        tables = (_PHI, _INVERSE_PHI)
        _draw_between(real.edges, real.level, fitted, noise, ratings.users, tables, latent)
        return latent

    first = draw_latent(np.zeros(len(ratings)), np.ones(ratings.shape[0]))
    chain = Chain(ratings, rank, rng, start=_start(ratings, first, factor_share, rng))
    group_chain = GroupChain(ratings, rng)
    of_groups = np.zeros(len(ratings), np.float32)
    for sweep in range(sweeps):
        if stop.is_set():
            raise CancelledError
        chain.set_targets(latent - of_groups)
        chain.sweep(hold_variances=sweep < _SETTLING_SHARE * sweeps)
        if (sweeps - 1 - sweep) % _SWEEPS_PER_GROUP_SWEEP == 0:  # as the last sweep is
            residuals = np.subtract(latent, chain.fitted, dtype=np.float32)
            strength = _strength_of_factors(chain.factors(), residuals)
            noise = chain.noise.astype(np.float32)[ratings.users]
            residuals /= noise
            of_groups = noise * group_chain.sweep(residuals, strength)
        chain.fitted += of_groups
        draw_latent(chain.fitted, chain.noise)
    signal = _centred(chain.factors())
    # The chain's noise leaves out the groups' part, which a draw's noise includes.
    whole_noise = chain.noise * np.sqrt(np.square(residuals).mean(dtype=np.float64))
    key = int(rng.integers(2**63))
    return Draw(signal, group_chain.groups(), whole_noise, real.edges[1:-1], real.levels, key)


def _strength_of_factors(signal: Factors, residuals: Array) -> float:
    """About the standard deviation of p · q, over that of the residuals.

    The groups' weights are multiples of this. So groups are faint where the ratings show no tastes,
    and the draws differ on them wherever they differ on the factors.
    """
    of_users = signal.users.var(axis=0, dtype=np.float64)
    of_items = signal.items.var(axis=0, dtype=np.float64)
    of_residuals = np.square(residuals).mean(dtype=np.float64)
    return float(np.sqrt((of_users * of_items).sum() / of_residuals))


def _centred(signal: Factors) -> Factors:
    """The same signal, with the factors' means moved into the effects, where they belong."""
    mean_user = signal.users.mean(axis=0, dtype=np.float64)
    mean_item = signal.items.mean(axis=0, dtype=np.float64)
    users = signal.users - mean_user
    return replace(
        signal,
        user_effects=signal.user_effects + (users * mean_item).sum(axis=1),
        item_effects=signal.item_effects + (signal.items * mean_user).sum(axis=1),
        users=padded(users),
        items=padded(signal.items - mean_item),
    )


def _start(
    ratings: Ratings, latent: Array, factor_share: float, rng: np.random.Generator
) -> Variances:
    """Split the latent values' variance of 1 between the effects, the factors and the noise."""
    users = _variance_of_effects(ratings.users, latent, rng)
    items = _variance_of_effects(ratings.items, latent, rng)
    rest = 1 - users - items
    return Variances(users, items, factors=factor_share * rest, noise=(1 - factor_share) * rest)


def _variance_of_effects(codes: Codes, latent: Array, rng: np.random.Generator) -> float:
    """The mean product of two values with one code, moved by chance as far as it may be off."""
    counts = np.bincount(codes).astype(np.float64)
    pairs = max((counts * (counts - 1)).sum() / 2, 1)
    sums = np.bincount(codes, latent)
    products = (np.square(sums).sum() - np.square(latent).sum(dtype=np.float64)) / 2
    variance = products / pairs + rng.standard_normal() / np.sqrt(pairs)
    return float(np.clip(variance, _LEAST_VARIANCE, _MOST_VARIANCE))


@kernel
def _draw_between(
    edges: Floats,
    level: Codes,
    fitted: Floats,
    noise: Floats,
    users: Codes,
    tables: tuple[Array, Array],
    result: Array,
) -> None:
    """Normal draws around `fitted`, truncated to each rating's interval, by inverting Φ.

    `result` holds uniform numbers on entry. Far out in a tail, where the tables are too coarse, a
    draw lands on the interval's nearer end, close to which it should lie.
    """
    phi, inverse_phi = tables
    for k in range(len(level)):
        low, high = edges[np.uint32(level[k])], edges[np.uint32(level[k] + 1)]
        spread = noise[np.uint32(users[k])]
        per_unit = 0.5 / (_REACH * spread)
        at_low = _look_up(phi, 0.5 + (low - fitted[k]) * per_unit)
        at_high = _look_up(phi, 0.5 + (high - fitted[k]) * per_unit)
        shock = _look_up(inverse_phi, at_low + result[k] * (at_high - at_low))
        result[k] = min(max(fitted[k] + spread * shock, low), high)


@helper
def _look_up(table: Array, share: float) -> float:
    """The value at this share of the way through the table, by linear interpolation."""
    place = min(max(share * _STEPS, 0.0), _STEPS - 1e-6)
    below = np.uint32(place)
    return table[below] + (place - below) * (table[below + np.uint32(1)] - table[below])
