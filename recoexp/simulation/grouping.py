"""Learning groups of related items, such as sequels, from what aEst's factors leave unexplained.

Item i has a group g and a loading a, and user u has a standard normal factor f for each group. The
user's residual for the item is a · f + √(1 − a²) · ε, so two items of a group have the correlation
a · a′. All groups are equally likely beforehand, and the loadings' shares have a Dirichlet prior.
"""

import numpy as np
from scipy import sparse

from recoexp.arrays import Array, Codes, Floats
from recoexp.data.ratings import Ratings
from recoexp.numerics.kernels import GroupedValues, grouped_values, helper, kernel
from recoexp.simulation.draw import Groups

_LOADINGS = np.array([0, -0.8, -0.55, -0.3, 0.3, 0.55, 0.8])
_FIRST_SHARES = np.array([0.7, 0.05, 0.05, 0.05, 0.05, 0.05, 0.05])
_PRIOR_ITEMS = 7
_ITEMS_PER_GROUP = 2
_SWEEPS = 40
_NEIGHBOURS = 8
_FEWEST_RATINGS = 20  # an item with fewer says too little of its group, and draws it from the prior
_SHRINKAGE = 10  # 1 / the square of a usual correlation
_NONE = -1


def draw_groups(ratings: Ratings, residuals: Array, rng: np.random.Generator) -> Groups:
    """The last state of a Gibbs chain. `residuals` has one for each rating, of variance about 1."""
    n, m = ratings.shape
    counts = ratings.by_item.counts
    squares = np.bincount(ratings.items, np.square(residuals), m)
    spreads = np.sqrt((squares + _SHRINKAGE) / (counts + _SHRINKAGE)).astype(np.float32)
    residuals = residuals / spreads[ratings.items]
    by_item = grouped_values(ratings.by_item, residuals)

    is_learned = counts >= _FEWEST_RATINGS
    learned = np.flatnonzero(is_learned)
    neighbours = np.full((m, _NEIGHBOURS), _NONE)
    by_user = grouped_values(ratings.by_user, residuals)
    workspace = np.zeros((m, 2)), np.zeros(m, np.int32), np.zeros(_NEIGHBOURS)
    _find_neighbours(is_learned, by_item, by_user, workspace, neighbours)

    group_count = max(m // _ITEMS_PER_GROUP, 1)
    groups = rng.integers(group_count, size=m)
    loadings = np.zeros(m)
    shares = _FIRST_SHARES
    for _ in range(_SWEEPS):
        chance = rng.integers(group_count, size=m), rng.random(m)
        lists = np.full(group_count, _NONE), np.full(m, _NONE)
        workspace = np.zeros((n, 2)), np.zeros(_NEIGHBOURS + 2, np.int64), np.zeros((_NEIGHBOURS + 2, len(_LOADINGS)))
        _sweep(learned, by_item, neighbours, shares, chance, lists, workspace, groups, loadings)
        used = (loadings[learned, None] == _LOADINGS).sum(axis=0)
        shares = rng.dirichlet(_PRIOR_ITEMS * _FIRST_SHARES + used)
    loadings[~is_learned] = rng.choice(_LOADINGS, m - len(learned), p=shares)
    return _with_factors(ratings, residuals, groups.astype(np.int32), loadings, rng)


def _with_factors(
    ratings: Ratings, residuals: Array, groups: Codes, loadings: Floats, rng: np.random.Generator
) -> Groups:
    """Draw each user's factor for the groups that they have rated, given their residuals r.

    Its precision is 1 + Σ a² / (1 − a²), and its mean is Σ a · r / (1 − a²) over that.
    """
    sizes = np.bincount(groups, loadings != 0)
    loadings = np.where(sizes[groups] > 1, loadings, 0)  # alone, an item's factor is only noise
    rated = np.flatnonzero((loadings != 0)[ratings.items])
    items = ratings.items[rated]
    places = ratings.users[rated], groups[items]
    shape = ratings.shape[0], len(sizes)
    weights = (loadings / (1 - loadings**2))[items]
    sums = sparse.csr_array((weights * residuals[rated], places), shape)
    precisions = 1 + sparse.csr_array((weights * loadings[items], places), shape).data
    factors = sums.data / precisions + rng.standard_normal(sums.nnz) / np.sqrt(precisions)
    return Groups(
        of_items=groups,
        weights=loadings / np.sqrt(1 - loadings**2),
        starts=sums.indptr.astype(np.int32),
        rated=sums.indices.astype(np.int32),
        factors=factors.astype(np.float32),
        key=int(rng.integers(2**63)),
    )


@kernel
def _find_neighbours(is_learned, by_item, by_user, workspace, neighbours) -> None:
    item_starts, users, x = by_item
    user_starts, items, y = by_user
    sums, met, best = workspace
    for item in range(len(is_learned)):
        if not is_learned[item]:
            continue
        count = 0
        for entry in range(item_starts[item], item_starts[item + 1]):
            for e in range(user_starts[users[entry]], user_starts[users[entry] + 1]):
                other = np.uint32(items[np.uint32(e)])
                met[count] = other
                count += sums[other, 1] == 0 and count < len(met) - 1
                sums[other, 0] += x[entry] * y[np.uint32(e)]
                sums[other, 1] += 1
        best[:] = 0
        weakest = 0
        for other in met[: count + 1]:
            evidence = sums[other, 0] ** 2 / (sums[other, 1] + _SHRINKAGE)
            sums[other, 0] = sums[other, 1] = 0
            if evidence > best[weakest] and other != item and is_learned[other]:
                best[weakest] = evidence
                neighbours[item, weakest] = other
                weakest = best.argmin()


@kernel
def _sweep(learned, by_item, neighbours, shares, chance, lists, workspace, groups, loadings) -> None:
    random_groups, uniforms = chance
    first, following = lists
    sums, candidates, odds = workspace
    for item in learned:
        following[item] = first[groups[item]]
        first[groups[item]] = item
    for item in learned:
        _leave(item, groups[item], lists)
        count = 0
        for neighbour in neighbours[item]:
            if neighbour != _NONE:
                count = _add(groups[neighbour], candidates, count)
        near = count
        count = _add(groups[item], candidates, count)
        count = _add(random_groups[item], candidates, count)
        for c in range(count):
            _log_likelihoods(item, candidates[c], by_item, lists, loadings, sums, odds[c])
        most = odds[:count].max()
        total = 0.0
        for c in range(count):
            stands_for = 1.0 if c < near else (len(first) - near) / (count - near)
            for k in range(len(_LOADINGS)):
                total += stands_for * shares[k] * np.exp(odds[c, k] - most)
                odds[c, k] = total
        chosen = 0
        while odds.flat[chosen] < uniforms[item] * total:
            chosen += 1
        groups[item] = candidates[chosen // len(_LOADINGS)]
        loadings[item] = _LOADINGS[chosen % len(_LOADINGS)]
        following[item] = first[groups[item]]
        first[groups[item]] = item


@helper
def _add(group, candidates, count):
    for c in range(count):
        if candidates[c] == group:
            return count
    candidates[count] = group
    return count + 1


@helper
def _leave(item, group, lists):
    first, following = lists
    if first[group] == item:
        first[group] = following[item]
        return
    member = first[group]
    while following[member] != item:
        member = following[member]
    following[member] = following[item]


@helper
def _log_likelihoods(item, group, by_item, lists, loadings, sums, result):
    starts, users, residuals = by_item
    first, following = lists
    for e in range(starts[item], starts[item + 1]):
        sums[users[e], 0] = sums[users[e], 1] = 0
    member = first[group]
    while member != _NONE:
        a = loadings[member]
        if a != 0:
            weight = a / (1 - a * a)
            for e in range(np.uint32(starts[member]), np.uint32(starts[member + 1])):
                user = np.uint32(users[e])
                sums[user, 0] += weight * residuals[e]
                sums[user, 1] += weight * a
        member = following[member]
    count = rr = rf = ff = known = 0.0
    for e in range(starts[item], starts[item + 1]):
        precision = sums[users[e], 1]
        if precision > 0:
            variance = 1 / (1 + precision)
            f = sums[users[e], 0] * variance
            count += 1
            rr += residuals[e] ** 2
            rf += residuals[e] * f
            ff += f * f
            known += 1 - variance
    for k in range(len(_LOADINGS)):
        a = _LOADINGS[k]
        variance = 1 - a * a * known / max(count, 1)
        result[k] = (rr - (rr - 2 * a * rf + a * a * ff) / variance - count * np.log(variance)) / 2
