"""Corners and thinnings of the real ratings.

The users stand in one shuffled ring, and so do the items. A repeat's corners start at its own place
in each ring. Those places are spread evenly, so that the repeats' corners are disjoint until they
have covered everyone: repeats 1 and 2 have the two halves, and repeats 1 to 4 the four quarters.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from recoexp.arrays import Array, Codes, Mask
from recoexp.data.covariates import take
from recoexp.data.ratings import Ratings
from recoexp.evaluation.cells import Cell
from recoexp.evaluation.ranking import Judgements
from recoexp.evaluation.real_trials import RealSplit
from recoexp.evaluation.trial import Trial
from recoexp.seeds import generator

GROUPS = 16  # the arcs of each ring, whose scores show the sampling error of the users and items


@dataclass(frozen=True, eq=False)
class Ring:
    """The users, or the items, as one repeat takes them."""

    places: Array  # of each code in the ring, which are the same in every repeat
    start: int

    def first(self, count: int) -> Mask:
        """Which codes are the first `count` from the start."""
        return (self.places - self.start) % len(self.places) < count

    @property
    def groups(self) -> Array:
        return self.places * GROUPS // len(self.places)


class Repeat:
    """What all cells of one repeat share: the split of all ratings, the rings, and the thinning."""

    def __init__(self, split: RealSplit, *, is_shuffled: bool, keeps_recent: bool = False) -> None:
        self.split = split
        rings = []
        starts = _starts(split.number)
        for side, size, start in zip("nm", split.dataset.ratings.shape, starts, strict=True):
            if is_shuffled:
                places = generator(split.seed, "shuffle", side).permutation(size)
                rings.append(Ring(places, int(np.ceil(start * size))))
            else:
                rings.append(Ring(np.arange(size), 0))
        self.users, self.items = rings
        # A thinned corner keeps its training ratings with the lowest turns.
        self.turns = generator(split.seed, "thinning", split.number).permutation(len(split.train))
        if keeps_recent:
            assert split.train.times is not None
            self.turns[np.lexsort((self.turns, -split.train.times))] = np.arange(len(split.train))


def _starts(repeat: int) -> tuple[float, float]:
    """Where a repeat starts in the two rings, as shares. These are the points of Sobol's sequence.

    Each next power of 2 of them falls evenly on either ring, and on the pairs of their arcs.
    """
    users = items = 0
    direction = 1 << 31
    for bit in range((repeat - 1).bit_length()):
        if (repeat - 1) >> bit & 1:
            users ^= 1 << (31 - bit)
            items ^= direction
        direction ^= direction >> 1
    return users / 2**32, items / 2**32


class Subsample:
    """One cell of one repeat. The holdout is taken first, and only the training part is thinned."""

    def __init__(self, repeat: Repeat, cell: Cell) -> None:
        self._repeat = repeat
        self._has_user = repeat.users.first(cell.n)
        self._has_item = repeat.items.first(cell.m)
        self._shape = (cell.n, cell.m)
        self._share = min(1, cell.density / repeat.split.dataset.ratings.density)
        self.user_groups = repeat.users.groups[self._has_user]  # by the corner's own codes
        self.item_groups = repeat.items.groups[self._has_item]

    @cached_property
    def train(self) -> Ratings:
        return self._renumbered(self._repeat.split.train.take(self._kept))

    @cached_property
    def test(self) -> Ratings:
        return self._in_corner(self._repeat.split.test)

    @property
    def span(self) -> float:
        """How long its training ratings took. With dates alone, the last one is a whole day."""
        all_times, times = self._repeat.split.train.times, self.train.times
        assert all_times is not None
        assert times is not None
        gaps = np.diff(np.unique(all_times))
        return float(np.ptp(times) + (gaps.min() if len(gaps) else 0))

    def trial(self) -> Trial:
        """A list may hold no training item, even if it was thinned away."""
        split = self._repeat.split
        unlisted = self._in_corner(split.unlisted)
        trial = Trial(
            (split.seed, split.number),
            self.train,
            self.test,
            lists=Judgements.held_out(unlisted, self.test) if split.ranks else None,
            selector=self._rest_and_selection,
        )
        return trial.under(split.holdout, unlisted)

    def _rest_and_selection(
        self, size: int | float, rng: np.random.Generator
    ) -> tuple[Ratings, Ratings]:
        split = self._repeat.split
        rest, selection = split.rest_and_selection(split.positions.train[self._kept], size, rng)
        return self._in_corner(rest), self._in_corner(selection)

    @cached_property
    def _kept(self) -> Array:
        """The positions among all training ratings that are in the corner, and not thinned away."""
        positions = np.flatnonzero(self._is_inside(self._repeat.split.train))
        count = round(self._share * len(positions))
        if count == len(positions):
            return positions
        turns = self._repeat.turns[positions]
        return positions[turns < np.partition(turns, count)[count]]

    def _is_inside(self, ratings: Ratings) -> Mask:
        return self._has_user[ratings.users] & self._has_item[ratings.items]

    def _in_corner(self, ratings: Ratings) -> Ratings:
        return self._renumbered(ratings.take(self._is_inside(ratings)))

    def _renumbered(self, ratings: Ratings) -> Ratings:
        """Ratings that are all inside the corner, as a matrix of its shape."""
        covariates = replace(
            ratings.covariates,
            users=take(ratings.covariates.users, self._has_user),
            items=take(ratings.covariates.items, self._has_item),
        )
        users = _new_codes(self._has_user)[ratings.users]
        items = _new_codes(self._has_item)[ratings.items]
        return replace(ratings, users=users, items=items, shape=self._shape, covariates=covariates)


def _new_codes(is_kept: Mask) -> Codes:
    return np.cumsum(is_kept, dtype=np.int32) - 1
