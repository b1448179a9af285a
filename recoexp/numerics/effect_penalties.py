"""Empirical Bayes penalties on user and item effects, from a fixed number of passes."""

import numpy as np

from recoexp.arrays import Array, Floats
from recoexp.data.ratings import Ratings
from recoexp.numerics.kernels import helper, kernel

_ROUNDS = 2  # on real ratings, a third round changes the error by less than 0.1%
# The prior counts as this many users, or items, with two ratings each that have this correlation.
# Where the ratings say nothing, as with one rating for each user, the penalty is then about 4.
_PRIOR_PAIRS = 25
_PRIOR_CORRELATION = 0.2
_LARGEST_PENALTY = 1e6
# The columns of a side, which has a row for each user or for each item.
_COUNT, _SUM, _SQUARES, _SHARE = range(4)


def estimated_penalties(train: Ratings) -> tuple[float, float]:
    """Noise variance / variance of the user effects, and the same for the item effects.

    With these penalties, ridge effects are the effects' conditional means. They do not depend on
    the rating scale, and are continuous in the ratings.
    """
    n, m = train.shape
    return _estimate(
        train.users,
        train.items,
        train.values,
        float(train.values.mean()),
        np.zeros((n, 4)),
        np.zeros((m, 4)),
        np.empty(len(train)),
    )


@kernel
def _estimate(
    users: Array,
    items: Array,
    values: Floats,
    mean: float,
    user_side: Floats,
    item_side: Floats,
    rest: Floats,
) -> tuple[float, float]:
    """Take the users and the items in turn, each as a one-way model of `rest`.

    On the users' turn, `rest` is a rating less the mean and its item's effect. That effect comes
    from the item's other ratings, so it takes away none of this rating's noise or user effect.
    Its own error adds to the noise, by about the share that one rating has in it, and the last
    line takes that out again.
    """
    for k in range(len(values)):
        user_side[np.uint32(users[k]), _COUNT] += 1
        item_side[np.uint32(items[k]), _COUNT] += 1
        rest[k] = 0
    user_ratio = item_ratio = 1 / _PRIOR_CORRELATION - 1
    user_share = item_share = 0.0
    for _ in range(_ROUNDS):
        _add_up(values, mean, rest, users, user_side, items, item_side)
        user_ratio = _variance_ratio(user_side, user_ratio)
        user_share = _set_shares(user_side, user_ratio) / len(values)
        _add_up(values, mean, rest, items, item_side, users, user_side)
        item_ratio = _variance_ratio(item_side, item_ratio)
        item_share = _set_shares(item_side, item_ratio) / len(values)
    return user_ratio / (1 + item_share), item_ratio / (1 + user_share)


@helper
def _add_up(
    values: Floats,
    mean: float,
    rest: Floats,
    codes: Array,
    side: Floats,
    other_codes: Array,
    other: Floats,
) -> None:
    """Turn the other side's `rest` into this side's, and add up it and its squares in each row."""
    for row in range(len(side)):
        side[row, _SUM] = side[row, _SQUARES] = 0
    for k in range(len(values)):
        own, theirs = np.uint32(codes[k]), np.uint32(other_codes[k])
        left = values[k] - mean - (other[theirs, _SUM] - rest[k]) * other[theirs, _SHARE]
        rest[k] = left
        side[own, _SUM] += left
        side[own, _SQUARES] += left * left


@helper
def _variance_ratio(side: Floats, last_ratio: float) -> float:
    """The variance within rows, divided by the variance of the rows' effects.

    The second is the mean product of two different ratings of a row. A row with c ratings gives
    its products the weight 1 / (c + ratio)², as the likelihood's score does. Unlike an EM step,
    this reaches 0 at once when there are no effects, however few ratings a row has.
    """
    count = squares = within = freedom = products = pairs = 0.0
    for row in range(len(side)):
        c, total, row_squares = side[row, _COUNT], side[row, _SUM], side[row, _SQUARES]
        count += c
        squares += row_squares
        if c > 1:
            within += row_squares - total * total / c
            freedom += c - 1
            weight = 1 / ((c + last_ratio) * (c + last_ratio))
            products += weight * (total * total - row_squares)
            pairs += weight * c * (c - 1)
    if squares == 0:
        return last_ratio
    variance = squares / count
    prior_pairs = 2 * _PRIOR_PAIRS / ((2 + last_ratio) * (2 + last_ratio))
    effects = (products + prior_pairs * _PRIOR_CORRELATION * variance) / (pairs + prior_pairs)
    noise = (within + _PRIOR_PAIRS * (1 - _PRIOR_CORRELATION) * variance) / (freedom + _PRIOR_PAIRS)
    return noise / max(effects, noise / _LARGEST_PENALTY)


@helper
def _set_shares(side: Floats, ratio: float) -> float:
    """Set one rating's share in a row's effect when another is left out. Return their sum."""
    total = 0.0
    for row in range(len(side)):
        if side[row, _COUNT] > 0:
            side[row, _SHARE] = 1 / (side[row, _COUNT] - 1 + ratio)
            total += side[row, _COUNT] * side[row, _SHARE]
    return total
