"""The k largest of some positive weights, without sorting them.

The weights are single precision, and are read through their `bits`, which sort as they do.
"""

from typing import Any

import numpy as np

from recoexp.arrays import Array
from recoexp.numerics.kernels import helper

_FIRST_STEP = 4 << 23  # in bits: four halvings


@helper
def cut_for_largest(bits: Array, count: int, k: int) -> tuple[int, int, int]:
    """Find by bisection the bits `cut` that set the k largest of the first `count` weights apart.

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
