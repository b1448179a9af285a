"""Groups of related items, such as a series of films or the rewordings of a question.

Each item has one group and a loading a, and each user has a standard normal factor f for each
group. What aEst's effects and factors leave of a latent value is a · f + √(1 − a²) · ε, in units of
its standard deviation. So the residuals of two items in one group have the correlation a · a′.
That is the likeness which neighbourhood methods use, and which a few factors miss.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from recoexp.arrays import Array, Codes, Floats
from recoexp.data.ratings import Ratings
from recoexp.numerics.kernels import GroupedValues, grouped_values, helper, kernel

# With many more, a group has so few of a user's items that it hardly helps any method.
MOST_GROUPS = 64

# The weights that an item can have, as multiples of the strength that a sweep is given.
_SIZES = np.array([0, -3.6, -1.8, -0.9, 0.9, 1.8, 3.6])
# The Dirichlet prior of their shares, as imagined items. Related items mostly agree.
_PRIOR_COUNTS = np.array([1.4, 0.1, 0.2, 0.3, 2.2, 1.7, 1.1])
_PRIOR_RATINGS = 10  # imagined ones, which pull the spread of an item's residuals towards 1
_FACTOR_STEP = 1 / 32  # at which one byte reaches four standard deviations


@dataclass(frozen=True, eq=False)
class Groups:
    """One draw of the groups."""

    of_items: Codes  # each item's group
    weights: Floats  # a / √(1 − a²) for each item, which can be scaled by any number
    factors: Array  # users × groups, as whole numbers of steps, to save memory

    def mixed_with(self, own: Floats, users: Codes, items: Codes) -> Floats:
        """a · f + √(1 − a²) · ε at these cells, where `own` is their ε."""
        weights = self.weights[items]
        factors = _FACTOR_STEP * self.factors[users, self.of_items[items]]
        return (own + weights * factors) / np.sqrt(1 + weights**2)

    def of_other_users(self) -> Self:
        """The same groups, in which each user has the factors of another."""
        return replace(self, factors=np.roll(self.factors, 1, axis=0))


class GroupChain:
    """The state of a Gibbs sampler of the groups. At its start, every loading is 0."""

    def __init__(self, ratings: Ratings, rng: np.random.Generator) -> None:
        n, m = ratings.shape
        self._ratings = ratings
        self._rng = rng
        self._groups = np.zeros(m, np.int32)
        self._sizes = np.zeros(m, np.int32)  # each item's place in _SIZES
        self._shares = _PRIOR_COUNTS / _PRIOR_COUNTS.sum()
        self._weights = np.zeros(m)
        self._factors = np.zeros((n, min(max(m // 2, 1), MOST_GROUPS)), np.int8)

    def sweep(self, residuals: Array, strength: float) -> Array:
        """Draw each item's group and loading, the loadings' shares, and the users' factors.

        `residuals` has a value for each rating, and a variance of about 1. Returns the part of each
        that its group's factor makes.
        """
        ratings, rng = self._ratings, self._rng
        m = ratings.shape[1]
        squares = np.bincount(ratings.items, np.square(residuals), m) + _PRIOR_RATINGS
        spreads = np.sqrt(squares / (ratings.by_item.counts + _PRIOR_RATINGS), dtype=np.float32)
        by_item = grouped_values(ratings.by_item, residuals / spreads[ratings.items])
        weights = strength * _SIZES
        loadings = weights / np.sqrt(1 + weights**2)

        sums = np.zeros(self._factors.shape, np.float32)
        precisions = np.ones_like(sums)
        group_count = sums.shape[1]
        workspace = np.zeros((3, group_count), np.float32), np.zeros(group_count * len(_SIZES))
        prior = loadings, self._shares
        state = self._groups, self._sizes
        _draw_items(by_item, prior, rng.random(m), (sums, precisions), workspace, state)
        self._weights = weights[self._sizes]
        counts = np.bincount(self._sizes, minlength=len(_SIZES))
        self._shares = rng.dirichlet(_PRIOR_COUNTS + counts)

        sums += np.sqrt(precisions) * rng.standard_normal(sums.shape, np.float32)
        steps = np.rint(sums / precisions / _FACTOR_STEP)
        self._factors = steps.clip(-127, 127).astype(np.int8)
        per_step = (_FACTOR_STEP * spreads * loadings[self._sizes]).astype(np.float32)
        return per_step[ratings.items] * self._factors[ratings.users, self._groups[ratings.items]]

    def groups(self) -> Groups:
        """The current draw."""
        return Groups(self._groups.copy(), self._weights, self._factors)


@kernel
def _draw_items(
    by_item: GroupedValues,
    prior: tuple[Floats, Floats],
    uniforms: Floats,
    evidence: tuple[Array, Array],
    workspace: tuple[Array, Floats],
    state: tuple[Codes, Codes],
) -> None:
    """Draw each item's group and loading in turn, with the users' factors integrated out.

    Given a user's residuals r for a group's items, their factor is normal. Its precision is
    P = 1 + Σ a² / (1 − a²), and its mean is S / P, where S = Σ a · r / (1 − a²). `evidence` has S
    and P as users × groups. They are 0 and 1 on entry, and complete on return.
    """
    loadings, shares = prior
    totals, odds = workspace
    groups, sizes = state
    for item in range(len(groups)):
        _add_evidence(by_item, item, groups[item], loadings[sizes[item]], 1, evidence)
    for item in range(len(groups)):
        _add_evidence(by_item, item, groups[item], loadings[sizes[item]], -1, evidence)
        _log_likelihoods(by_item, item, loadings, evidence, totals, odds)
        choice = _choose(odds, shares, uniforms[item])
        groups[item] = choice // len(loadings)
        sizes[item] = choice % len(loadings)
        _add_evidence(by_item, item, groups[item], loadings[sizes[item]], 1, evidence)


@helper
def _add_evidence(
    by_item: GroupedValues,
    item: int,
    group: int,
    a: float,
    sign: int,
    evidence: tuple[Array, Array],
) -> None:
    """Add the item's terms to its group's S and P, or take them away if `sign` is −1."""
    if a == 0:
        return
    starts, users, residuals = by_item
    sums, precisions = evidence
    weight = sign * a / (1 - a * a)
    for entry in range(starts[item], starts[item + 1]):
        user = np.uint32(users[entry])
        sums[user, group] += weight * residuals[entry]
        precisions[user, group] += weight * a


@helper
def _log_likelihoods(
    by_item: GroupedValues,
    item: int,
    loadings: Floats,
    evidence: tuple[Array, Array],
    totals: Array,
    result: Floats,
) -> None:
    """Fill `result` for each group, and within that for each loading a.

    The group's other items give a user's factor the mean μ = S / P and the variance 1 / P. So the
    item's residual r has the mean a · μ and the variance V = 1 − a² · (1 − 1 / P). The
    log-likelihood is −½ Σ ((r − a · μ)² / V + log V). The mean of V over the item's ratings stands
    for each, so that three sums serve all loadings. `totals` has Σ r · μ, Σ μ² and Σ (1 − 1 / P).
    """
    starts, users, residuals = by_item
    sums, precisions = evidence
    group_count = sums.shape[1]
    for group in range(group_count):
        totals[0, group] = totals[1, group] = totals[2, group] = 0
    squares = 0.0
    for entry in range(starts[item], starts[item + 1]):
        user, residual = np.uint32(users[entry]), residuals[entry]
        squares += residual * residual
        for group in range(np.uint32(group_count)):
            variance = np.float32(1) / precisions[user, group]
            mean = sums[user, group] * variance
            totals[0, group] += residual * mean
            totals[1, group] += mean * mean
            totals[2, group] += np.float32(1) - variance
    count = starts[item + 1] - starts[item]
    for group in range(group_count):
        known = totals[2, group] / max(count, 1)
        for size in range(len(loadings)):
            a = loadings[size]
            errors = squares - 2 * a * totals[0, group] + a * a * totals[1, group]
            left = 1 - a * a * known
            result[group * len(loadings) + size] = -(errors / left + count * np.log(left)) / 2


@helper
def _choose(odds: Floats, shares: Floats, uniform: float) -> int:
    """Draw a place in `odds`, which holds log-likelihoods and is overwritten.

    The last digit of a logarithm or an exponential can depend on the CPU. But only this choice is
    kept, which so small a change almost never alters.
    """
    likeliest = odds[0]
    for choice in range(len(odds)):
        likeliest = max(likeliest, odds[choice])
    total = 0.0
    for first in range(0, len(odds), len(shares)):
        for size in range(len(shares)):
            total += shares[size] * np.exp(odds[first + size] - likeliest)
            odds[first + size] = total
    choice = 0
    while odds[choice] < uniform * total:
        choice += 1
    return choice
