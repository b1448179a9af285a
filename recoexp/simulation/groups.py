"""Groups of related items, such as a series of films or the rewordings of a question.

Each item has one group and a loading a, and each user has a standard normal factor f for each
group. A cell's latent value gains a · f. So the groups are many further factors, of which an item
has only one. They hold the local likeness that neighbourhood methods use, and a few factors miss.
"""

from dataclasses import dataclass

import numpy as np

from recoexp.arrays import Array, Codes, Floats
from recoexp.data.ratings import Ratings
from recoexp.numerics.kernels import GroupedValues, grouped_values, helper, kernel

# With many more, a group has so few of a user's items that it hardly helps any method.
MOST_GROUPS = 64

# The loadings that an item can have, in the unit that `GroupChain.sweep` is given.
_SIZES = np.array([0, -1.5, -1.0, -0.5, 0.5, 1.0, 1.5])
# The Dirichlet prior of their shares, as imagined items. Related items mostly agree.
_PRIOR_COUNTS = np.array([2, 0.1, 0.2, 0.3, 1.9, 1.5, 1.0])
_FACTOR_STEP = 1 / 32  # at which one byte reaches four standard deviations


@dataclass(frozen=True, eq=False)
class Groups:
    """One draw of the groups."""

    of_items: Codes  # each item's group
    loadings: Floats
    factors: Array  # users × groups, as whole numbers of steps, to save memory

    def at(self, users: Codes, items: Codes) -> Floats:
        """a · f at these cells."""
        return self.loadings[items] * _FACTOR_STEP * self.factors[users, self.of_items[items]]


class GroupChain:
    """The Gibbs sampler's state. At its start, every loading is 0."""

    def __init__(self, ratings: Ratings, rng: np.random.Generator) -> None:
        m = ratings.shape[1]
        self._ratings = ratings
        self._rng = rng
        self._group_count = min(max(m // 2, 1), MOST_GROUPS)
        self._groups = np.zeros(m, np.int32)
        self._sizes = np.zeros(m, np.int32)  # each item's place in _SIZES
        self._shares = _PRIOR_COUNTS / _PRIOR_COUNTS.sum()

    def sweep(self, residuals: Array, noise: Floats, unit: float) -> Groups:
        """Draw each item's group and loading, the loadings' shares, and the users' factors.

        `residuals` are what the effects and the other factors leave of each latent value, and
        `noise` is each user's standard deviation.
        """
        ratings, rng = self._ratings, self._rng
        n, m = ratings.shape
        loadings = unit * _SIZES
        sums = np.zeros((n, self._group_count), np.float32)
        precisions = np.ones_like(sums)
        totals = np.zeros((3, self._group_count), np.float32)
        odds = np.zeros(self._group_count * len(loadings))
        _draw_items(
            grouped_values(ratings.by_item, residuals),
            (1 / noise**2).astype(np.float32),
            (loadings, self._shares),
            rng.random(m),
            (sums, precisions),
            (totals, odds),
            (self._groups, self._sizes),
        )
        counts = np.bincount(self._sizes, minlength=len(_SIZES))
        self._shares = rng.dirichlet(_PRIOR_COUNTS + counts)
        shocks = rng.standard_normal(sums.shape, np.float32)
        factors = (sums + shocks * np.sqrt(precisions)) / precisions
        steps = np.rint(factors / _FACTOR_STEP).clip(-127, 127).astype(np.int8)
        return Groups(self._groups.copy(), loadings[self._sizes], steps)


@kernel
def _draw_items(
    by_item: GroupedValues,
    weights: Array,
    prior: tuple[Floats, Floats],
    uniforms: Floats,
    evidence: tuple[Array, Array],
    workspace: tuple[Array, Floats],
    state: tuple[Codes, Codes],
) -> None:
    """Draw each item's group and loading in turn, with the users' factors integrated out.

    A user's weight w is 1 / noise². Given their residuals r for a group's items, their factor is
    normal, with the precision P = 1 + Σ w · a² and the mean S / P, where S = Σ w · a · r.
    `evidence` has S and P as users × groups. They are 0 and 1 on entry, and complete on return.

    An item is taken out of its group. Then, over its ratings, each group's other items predict a
    factor of mean μ and variance v, and so a residual of mean a · μ. In units of the noise, its
    variance is V = 1 + a² · w · v, for which the item's mean is taken, as that needs only one
    logarithm. The log-likelihood of a choice is −½ Σ (w · (r − a · μ)² / V + log V).
    """
    loadings, shares = prior
    totals, odds = workspace
    groups, sizes = state
    for item in range(len(groups)):
        _add_evidence(by_item, weights, item, groups[item], loadings[sizes[item]], 1, evidence)
    for item in range(len(groups)):
        _add_evidence(by_item, weights, item, groups[item], loadings[sizes[item]], -1, evidence)
        _log_likelihoods(by_item, weights, item, loadings, evidence, totals, odds)
        choice = _choose(odds, shares, uniforms[item])
        groups[item] = choice // len(loadings)
        sizes[item] = choice % len(loadings)
        _add_evidence(by_item, weights, item, groups[item], loadings[sizes[item]], 1, evidence)


@helper
def _add_evidence(
    by_item: GroupedValues,
    weights: Array,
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
    for entry in range(starts[item], starts[item + 1]):
        user = np.uint32(users[entry])
        sums[user, group] += sign * weights[user] * a * residuals[entry]
        precisions[user, group] += sign * weights[user] * a * a


@helper
def _log_likelihoods(
    by_item: GroupedValues,
    weights: Array,
    item: int,
    loadings: Floats,
    evidence: tuple[Array, Array],
    totals: Array,
    result: Floats,
) -> None:
    """Fill `result` for each group, and within that for each loading.

    The rows of `totals` come to hold Σ w · r · μ, Σ w · μ² and Σ w · v for each group.
    """
    starts, users, residuals = by_item
    sums, precisions = evidence
    group_count = sums.shape[1]
    for group in range(group_count):
        totals[0, group] = totals[1, group] = totals[2, group] = 0
    squares = 0.0
    for entry in range(starts[item], starts[item + 1]):
        user, residual = np.uint32(users[entry]), residuals[entry]
        weight = weights[user]
        squares += weight * residual * residual
        for group in range(np.uint32(group_count)):
            variance = np.float32(1) / precisions[user, group]
            mean = sums[user, group] * variance
            totals[0, group] += weight * residual * mean
            totals[1, group] += weight * mean * mean
            totals[2, group] += weight * variance
    count = starts[item + 1] - starts[item]
    for group in range(group_count):
        for size in range(len(loadings)):
            a = loadings[size]
            errors = squares - 2 * a * totals[0, group] + a * a * totals[1, group]
            spread = 1 + a * a * totals[2, group] / max(count, 1)
            result[group * len(loadings) + size] = -(errors / spread + count * np.log(spread)) / 2


@helper
def _choose(odds: Floats, shares: Floats, uniform: float) -> int:
    """Draw a place in `odds`, which holds log-likelihoods and is overwritten.

    The last digit of a logarithm or an exponential can depend on the CPU, but only this choice is
    kept, which that would change about once in 10¹² times.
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
