"""The k largest of some positive weights, without sorting them.

The weights are single precision, and are read through their `bits`, which sort as they do.
"""

from typing import Any

import numpy as np

from recoexp.arrays import Array
from recoexp.numerics.kernels import helper

_BITS_OF_INFINITY = 0x7F800000


@helper
def cut_for_largest(bits: Array, count: int, k: int) -> tuple[int, int, int]:
    """Find by bisection the bits `cut` that set the k largest of the first `count` weights apart.

    It returns `cut`, `above` and `reached`. `reached` weights are at or above the cut, and a weight
    of 0 never is. If those are more than k, then `above` of them are above it, and the others tie.
    """
    cut, above = 1, 0
    reached = _count_at_least(bits, count, np.int64(1))
    high = _BITS_OF_INFINITY
    while reached > k and high - cut > 1:
        middle = (cut + high) >> 1
        found = _count_at_least(bits, count, middle)
        if found >= k:
            cut, reached = middle, found
        else:
            high, above = middle, found
    return cut, above, reached


@helper
def _count_at_least(bits: Array, count: int, cut: Any) -> Any:
    found = np.int32(0)
    for e in range(np.uint32(count)):
        found = np.int32(found + (bits[e] >= np.int32(cut)))
    return found
