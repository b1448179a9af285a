"""Training and test sets, as positions in the ratings."""

from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import PlainValidator


class Split(NamedTuple):
    train: NDArray[np.int64]
    test: NDArray[np.int64]


def _check_size(value: object) -> int | float:
    if type(value) is int and value >= 1:
        return value
    if type(value) is float and 0 < value < 1:
        return value
    raise ValueError(f"give a share in (0, 1) or a whole number of ratings, not {value!r}.")


# A share of the ratings, or a whole number of them.
Size = Annotated[int | float, PlainValidator(_check_size)]


def count_of(size: int | float, total: int) -> int:
    """The number of ratings that `size` stands for, out of `total`."""
    if isinstance(size, int):
        return size
    return round(size * total)


def can_split(size: int | float, total: int) -> bool:
    """Whether holding out `size` leaves both training and test ratings."""
    return 0 < count_of(size, total) < total


def fewest_to_split(size: int | float) -> int:
    """The fewest ratings from which `size` can be held out."""
    total = int(size)
    if isinstance(size, float):
        total = int(0.5 / min(size, 1 - size))  # the smaller part must round to 1
    while not can_split(size, total):
        total += 1 + total // 10**9  # a step of 1 would be lost in the rounding of a huge total
    return total


def holdout(total: int, size: int | float, rng: np.random.Generator) -> Split:
    """A split whose test set is drawn at random."""
    held = np.zeros(total, bool)
    held[rng.choice(total, count_of(size, total), replace=False, shuffle=False)] = True
    return _split(held)


def folds(total: int, count: int, rng: np.random.Generator) -> NDArray[np.int64]:
    """Each rating's fold, from 0; the folds' sizes differ by at most one."""
    return rng.permutation(total) % count


def fold(assignment: NDArray[np.int64], number: int) -> Split:
    """The split that tests on one of the folds."""
    return _split(assignment == number)


def _split(held: NDArray[np.bool_]) -> Split:
    return Split(np.flatnonzero(~held), np.flatnonzero(held))
