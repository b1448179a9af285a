"""Training and test sets, as positions in the ratings."""

from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import PlainValidator


class Split(NamedTuple):
    train: NDArray[np.int64]
    test: NDArray[np.int64]


def _size(value: object) -> int | float:
    if (type(value) is int and value >= 1) or (type(value) is float and 0 < value < 1):
        return value
    raise ValueError(f"give a share in (0, 1) or a whole number of ratings, not {value!r}.")


# A share of the ratings, or a whole number of them.
Size = Annotated[int | float, PlainValidator(_size)]


def count_of(size: int | float, total: int) -> int:
    return size if isinstance(size, int) else round(size * total)


def can_split(size: int | float, total: int) -> bool:
    """Whether holding out `size` leaves both training and test ratings."""
    return 0 < count_of(size, total) < total


def fewest_to_split(size: int | float) -> int:
    """The smallest total that `can_split`."""
    total = size if isinstance(size, int) else int(0.5 / min(size, 1 - size))
    while not can_split(size, total):
        total += 1 + total // 10**9
    return total


def holdout(total: int, size: int | float, rng: np.random.Generator) -> Split:
    held = np.zeros(total, bool)
    held[rng.choice(total, count_of(size, total), replace=False, shuffle=False)] = True
    return _split(held)


def folds(total: int, count: int, rng: np.random.Generator) -> NDArray[np.int64]:
    """Each rating's fold, from 0; the folds' sizes differ by at most one."""
    return rng.permutation(total) % count


def fold(assignment: NDArray[np.int64], number: int) -> Split:
    return _split(assignment == number)


def _split(held: NDArray[np.bool_]) -> Split:
    return Split(np.flatnonzero(~held), np.flatnonzero(held))
