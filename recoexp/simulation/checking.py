"""The real ratings and the folds on which aEst is calibrated, and on which its fidelity is checked.

Both use the same ones, so that what calibration has matched stays matched in the check.
"""

import numpy as np

from recoexp.data import splits
from recoexp.data.ratings import Ratings
from recoexp.seeds import generator

FOLDS = 5
MOST_RATINGS = 1_024_000


def sample_of(real: Ratings, count: int, seed: int) -> Ratings:
    """At most `count` ratings: all those of random users, or of random items if there are more.

    So the side that has fewer ratings each keeps them all, and what can be learnt changes least.
    """
    if len(real) <= count:
        return real
    codes, size = real.users, real.shape[0]
    if real.shape[1] > size:
        codes, size = real.items, real.shape[1]
    turn = generator(seed, "sample").permutation(size)
    totals = np.bincount(turn[codes], minlength=size).cumsum()
    last_turn = np.searchsorted(totals, count)
    candidates = np.flatnonzero((turn <= last_turn)[codes])
    chosen = np.argsort(turn[codes[candidates]], kind="stable")[:count]
    return real.take(np.sort(candidates[chosen]))


def fold_split(total: int, fold: int, seed: int) -> splits.Split:
    """The split of `total` ratings that tests on this fold, from 1."""
    return splits.fold(splits.folds(total, FOLDS, generator(seed, "folds")), fold - 1)
