"""Training and test sets, as positions in the ratings."""

from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import PlainValidator

from recoexp.arrays import Array, Codes, Floats
from recoexp.data.ratings import group

TESTED_SHARE = 0.2  # of a held-out user's ratings. The others are their history.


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
    return split_of(held)


def per_user(
    users: Codes, size: int | float, rng: np.random.Generator, times: Floats | None = None
) -> Split:
    """A split that tests on `size` of each user's ratings: random ones, or the latest by `times`.

    A user for whom that would be none of their ratings, or all, is left for training.
    """
    order = _in_order(len(users), rng, times)
    by_user = group(users[order], users, int(users.max()) + 1)
    training_counts = by_user.counts - tested_per_user(by_user.counts, size)
    first_held = np.repeat(by_user.starts[:-1] + training_counts, by_user.counts)
    held = np.empty(len(users), bool)
    held[order[by_user.order]] = np.arange(len(users)) >= first_held
    return split_of(held)


def by_users(users: Codes, count: int, size: int | float, rng: np.random.Generator) -> Split:
    """A split that tests on a fifth of the ratings of `size` of the `count` users.

    Which of a user's ratings those are depends on no other user's.
    """
    turns, keys = rng.random((2, count))
    rows = group(users, users, count)
    spare = tested_per_user(rows.counts, TESTED_SHARE)
    able = np.flatnonzero(spare)
    chosen = able[np.argsort(turns[able])][: count_of(size, len(able))]
    held = np.zeros(len(users), bool)
    for user in chosen:
        own = rows.order[rows.starts[user] : rows.starts[user + 1]]
        held[np.random.default_rng(int(keys[user] * 2**53)).permutation(own)[: spare[user]]] = True
    return split_of(held)


def tested_per_user(counts: Array, size: int | float) -> Array:
    """How many ratings `per_user` holds out from users who have these counts."""
    tested = np.full(len(counts), min(size, counts.max()))
    if isinstance(size, float):
        tested = np.rint(size * counts)
    return np.where(tested < counts, tested, 0).astype(np.int32)


def latest(times: Floats, size: int | float, rng: np.random.Generator) -> Split:
    """A split that tests on the latest `size` of all ratings."""
    held = np.ones(len(times), bool)
    held[_in_order(len(times), rng, times)[: len(times) - count_of(size, len(times))]] = False
    return split_of(held)


def _in_order(total: int, rng: np.random.Generator, times: Floats | None) -> Array:
    """The positions in the order of their times. Ties, or all without times, are shuffled."""
    order = rng.permutation(total)
    if times is None:
        return order
    return order[np.argsort(times[order], kind="stable")]


def folds(total: int, count: int, rng: np.random.Generator) -> NDArray[np.int64]:
    """Each rating's fold, from 0; the folds' sizes differ by at most one."""
    return rng.permutation(total) % count


def fold(assignment: NDArray[np.int64], number: int) -> Split:
    """The split that tests on one of the folds."""
    return split_of(assignment == number)


def split_of(held: NDArray[np.bool_]) -> Split:
    """The split that tests on the marked ratings."""
    return Split(np.flatnonzero(~held), np.flatnonzero(held))
