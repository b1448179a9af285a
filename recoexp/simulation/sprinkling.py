"""Which positions of a corner keep their rating, and which of the rest are scored.

In a corner with m columns, row i and column j have the position i · m + j.
"""

from collections.abc import Iterator

import numpy as np

from recoexp.arrays import Array, Floats
from recoexp.evaluation.ranking import MOST_GRADED_USERS
from recoexp.numerics.kernels import kernel

MOST_HIDDEN = 10_000
_FIRST_BLOCK = 1 << 10
_LARGEST_BLOCK = 1 << 20

Weights = tuple[Floats, Floats]  # of the rows, and of the columns


def ratings_kept(n: int, m: int, density: float) -> int:
    return round(density * n * m)


def sprinkle(
    shape: tuple[int, int], count: int, rng: np.random.Generator, weights: Weights | None = None
) -> Array:
    """The first `count` positions of a random order, sorted.

    The order does not depend on `count`, so a smaller count gives a subset. With `weights`, a
    position's chance to come next is in proportion to its row's weight times its column's.
    """
    size = shape[0] * shape[1]
    if count == size:
        return np.arange(size)
    positions = np.empty(count, np.int64)
    found = 0
    slots = 1 << (3 * count // 2 + 1).bit_length()  # a power of 2, at most two thirds full
    seen = np.full(slots, -1, np.int64)
    for block in _random_positions(shape, rng, weights):
        found = _add_distinct(block, seen, positions, found)
        if found == count:
            return np.sort(positions)
    # More draws would mostly be repeats. Exponential waiting times give the same distribution.
    rest = _positions_not_kept(np.sort(positions[:found]), np.arange(size - found))
    waits = rng.standard_exponential(len(rest))
    if weights:
        row_weights, column_weights = weights
        waits /= row_weights[rest // shape[1]] * column_weights[rest % shape[1]]
    positions[found:] = rest[np.argsort(waits, kind="stable")[: count - found]]
    return np.sort(positions)


def hidden_positions(shape: tuple[int, int], kept: Array, rng: np.random.Generator) -> Array:
    """Up to MOST_HIDDEN positions, drawn uniformly from those not in the sorted `kept`."""
    left = shape[0] * shape[1] - len(kept)
    ranks = rng.choice(left, min(left, MOST_HIDDEN), replace=False, shuffle=False)
    return _positions_not_kept(kept, np.sort(ranks))


def positions_to_rank(shape: tuple[int, int], kept: Array, rng: np.random.Generator) -> Array:
    """Every position not in `kept`, in up to MOST_GRADED_USERS rows."""
    n, m = shape
    rows = np.sort(rng.choice(n, min(n, MOST_GRADED_USERS), replace=False))
    positions = (rows[:, None] * m + np.arange(m)).ravel()
    is_kept = kept.take(np.searchsorted(kept, positions), mode="clip") == positions
    return positions[~is_kept]


def _positions_not_kept(kept: Array, ranks: Array) -> Array:
    """The positions with these ranks among those not in the sorted `kept`."""
    return ranks + np.searchsorted(kept - np.arange(len(kept)), ranks, side="right")


def _random_positions(
    shape: tuple[int, int], rng: np.random.Generator, weights: Weights | None
) -> Iterator[Array]:
    """n · m independent positions, in blocks of doubling size."""
    n, m = shape
    left, block = n * m, _FIRST_BLOCK
    while left:
        size = min(block, left)
        if weights:
            row_weights, column_weights = weights
            rows = rng.choice(n, size, p=row_weights / row_weights.sum())
            columns = rng.choice(m, size, p=column_weights / column_weights.sum())
            yield rows * m + columns
        else:
            yield rng.integers(n * m, size=size)
        left -= size
        block = min(2 * block, _LARGEST_BLOCK)


@kernel
def _add_distinct(block: Array, seen: Array, positions: Array, found: int) -> int:
    """Append the block's new positions to the `found` that are known, and return the new count.

    It stops when `positions` is full. `seen` is a hash set with linear probing.
    """
    mask = np.uint64(len(seen) - 1)
    for position in block:
        if found == len(positions):
            break
        slot = (np.uint64(position) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(24)) & mask
        while seen[slot] >= 0 and seen[slot] != position:
            slot = (slot + np.uint64(1)) & mask
        if seen[slot] < 0:
            seen[slot] = position
            positions[found] = position
            found += 1
    return found
