"""The k largest, without sorting: of a row's weights, and of each user's scores."""

from typing import Any

import numpy as np

from recoexp.arrays import Array
from recoexp.numerics.kernels import Grouped, helper, kernel

_FIRST_STEP = 4 << 23  # in bits: four halvings
_STRIDE = 32  # scores that are first tested together
_LEAST_POSITIVE = 2.0**-126  # in single precision
_HALF = np.uint64(32)  # bits of a tie's key: its place is in the upper half, its hash in the lower


@helper
def cut_for_largest(bits: Array, count: int, k: int) -> tuple[int, int, int]:
    """Find by bisection the bits `cut` that set the k largest of the first `count` weights apart.

    The weights are positive and single precision, so their `bits` sort as they do.

    It returns `cut`, `above` and `reached`. `reached` weights are at or above the cut, and a weight
    of 0 never is. If those are more than k, then `above` of them are above it, and the others tie.
    """
    cut, above = 1, 0
    reached = _count_at_least(bits, count, np.int64(1))
    high: Any = np.int32(0)
    if reached > k:
        for e in range(np.uint32(count)):
            high = max(high, bits[e])
    high += 1
    # The cut is mostly within a few halvings of the largest weight, so that is tried first.
    middle: Any = max(high - _FIRST_STEP, 2)
    while reached > k and high - cut > 1:
        found = _count_at_least(bits, count, middle)
        if found >= k:
            cut, reached = middle, found
        else:
            high, above = middle, found
        middle = (cut + high) >> 1
    return cut, above, reached


@helper
def _count_at_least(bits: Array, count: int, cut: Any) -> Any:
    found = np.int32(0)
    for e in range(np.uint32(count)):
        found = np.int32(found + (bits[e] >= np.int32(cut)))
    return found


@kernel
def fill_top_items(
    scores: Array,
    users: Array,
    excluded: Grouped,
    is_offered: Array,
    tie_keys: tuple[Array, Array],
    tie_order: tuple[Array, Array],
    top_items: Array,
    top_scores: Array,
) -> None:
    """Fill a row of `top_items` and `top_scores` for each user, with the best item first.

    A user's `excluded` items are passed over, and a list that is too short keeps the end that it
    has. `tie_order` has each item's place, and the items from the highest place down. Ties go to
    the higher place, and then by a hash of the user's and the item's key, so a list does not depend
    on which other users are ranked. The best items so far are a heap, with the worst on top.

    Most of a sparse method's scores tie at 0. So the positive ones are taken first, and only a
    list that they do not fill goes through the others, until none can win a tie any more.
    """
    starts, excluded_items = excluded
    user_keys, item_keys = tie_keys
    places, by_place = tie_order
    item_count, k = scores.shape[1], top_items.shape[1]
    excluded_for = np.full(item_count, -1, np.int32)
    ties = np.empty(k, np.uint64)
    for row, user in enumerate(users):
        for entry in range(np.uint32(starts[user]), np.uint32(starts[user + 1])):
            excluded_for[np.uint32(excluded_items[entry])] = user
        own, key = scores[row], user_keys[user]
        heap = (top_scores[row], ties, top_items[row])
        top_scores[row] = -np.inf
        least = own.dtype.type(_LEAST_POSITIVE)
        for first in range(0, item_count, _STRIDE):
            last = min(first + _STRIDE, item_count)
            if last - first == _STRIDE and not _any_reaches(own, first, least):
                continue
            for item in range(np.uint32(first), np.uint32(last)):
                if own[item] >= least and excluded_for[item] != user and is_offered[item]:
                    _offer(heap, own[item], _tie(places[item], key + item_keys[item]), item)
                    least = max(least, own.dtype.type(top_scores[row, 0]))
        if top_scores[row, 0] < 0:
            for item in by_place:
                worst = top_scores[row, 0]
                if worst == 0 and places[item] < ties[0] >> _HALF:
                    break
                is_open = excluded_for[item] != user and is_offered[item]
                if worst <= own[item] < _LEAST_POSITIVE and is_open:
                    _offer(heap, own[item], _tie(places[item], key + item_keys[item]), item)
        for size in range(k - 1, 0, -1):  # this sorts the heap, by moving its top to the end
            moved = top_scores[row, size], ties[size], top_items[row, size]
            _move(heap, 0, size)
            _replace_top(heap, size, moved[0], moved[1], moved[2])


@kernel
def fill_boosted(scores: Array, boosts: Array, result: Array) -> None:
    """Multiply each positive score by its column's boost."""
    for row in range(len(scores)):
        own, boosted = scores[row], result[row]
        for item in range(np.uint32(len(boosts))):
            boosted[item] = own[item] * boosts[item] if own[item] > 0 else own[item]


@helper
def _tie(place: np.uint64, key: np.uint64) -> np.uint64:
    return place << _HALF | mixed(key) >> _HALF


@helper
def _offer(heap: tuple[Array, Array, Array], score: float, tie: np.uint64, item: int) -> None:
    scores, ties, _ = heap
    if score > scores[0] or tie > ties[0]:
        _replace_top(heap, len(scores), score, tie, item)


@helper
def _any_reaches(scores: Array, first: int, least: float) -> bool:
    found = False
    for offset in range(_STRIDE):
        found |= scores[np.uint64(first + offset)] >= least
    return found


@helper
def mixed(key: np.uint64) -> np.uint64:
    """The last step of the generator SplitMix64, which spreads a key's bits evenly."""
    key = (key ^ (key >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    key = (key ^ (key >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return key ^ (key >> np.uint64(31))


@helper
def _replace_top(
    heap: tuple[Array, Array, Array], size: int, score: float, tie: np.uint64, item: int
) -> None:
    scores, ties, items = heap
    place = 0
    while 2 * place + 1 < size:
        child = 2 * place + 1
        if child + 1 < size:
            child += _is_worse(scores[child + 1], ties[child + 1], scores[child], ties[child])
        if not _is_worse(scores[child], ties[child], score, tie):
            break
        _move(heap, child, place)
        place = child
    scores[place], ties[place], items[place] = score, tie, item


@helper
def _is_worse(score: float, tie: np.uint64, other_score: float, other_tie: np.uint64) -> np.bool_:
    return (score < other_score) | ((score == other_score) & (tie < other_tie))


@helper
def _move(heap: tuple[Array, Array, Array], source: int, target: int) -> None:
    scores, ties, items = heap
    scores[target], ties[target], items[target] = scores[source], ties[source], items[source]
