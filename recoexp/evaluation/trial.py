"""A trial: the training and test ratings of one split, which all methods are given."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from recoexp.arrays import Array
from recoexp.data.ratings import Pairs, Ratings
from recoexp.data.splits import holdout
from recoexp.evaluation.ranking import Judgements
from recoexp.evaluation.windows import Past
from recoexp.seeds import generator

# Given a size, it cuts training ratings into those to fit and a selection set.
Selector = Callable[[int | float, np.random.Generator], tuple[Ratings, Ratings]]


@dataclass(frozen=True, eq=False)
class Trial:
    seed: tuple[object, ...]  # the config's seed, and the split's coordinates
    train: Ratings
    test: Ratings
    hidden: Ratings | None = None  # cells of aEst that are in neither `train` nor `test`
    lists: Judgements | None = None  # if top-k lists are judged
    selector: Selector | None = None  # without one, a selection set is drawn at random
    past: Past | None = None  # if the test set is a window

    def __post_init__(self) -> None:
        # The ratings are grouped by user and by item here, so that no method is charged for it.
        shared: list[Array] = [*self.given.by_user, *self.given.by_item]
        if self.given.times is not None:
            shared.append(self.given.times)
        if self.lists:
            shared.append(self.lists.users)
        for ratings in (self.given, self.test, self.hidden):
            if ratings:
                shared += [ratings.users, ratings.items, ratings.values]
        # A method that wrote to these arrays would change the other methods' results.
        for array in shared:
            array.flags.writeable = False

    @cached_property
    def given(self) -> Ratings:
        """The training ratings, in the codes that a method is given."""
        if self.past:
            return self.past.renumbered(self.train)
        return self.train

    def asked(self, ratings: Ratings) -> Pairs:
        """The pairs of these ratings, in those codes."""
        if self.past:
            return self.past.renumbered(ratings.pairs)
        return ratings.pairs

    def rng(self, *purpose: object) -> np.random.Generator:
        """A generator that depends only on this trial and on the purpose."""
        return generator(*self.seed, *purpose)

    def for_selection(self, size: int | float) -> "Trial":
        """The trial on which methods are tuned. All get the same one, with no test rating in it."""
        rng = self.rng("selection")
        if self.selector:
            rest, selection = self.selector(size, rng)
        else:
            rest, selection = map(self.train.take, holdout(len(self.train), size, rng))
        lists = None
        if self.lists:
            lists = self.lists.for_selection(rest, selection, rng)
        past = None
        if self.past:
            past = self.past.before(selection)
        return Trial((*self.seed, "selection"), rest, selection, lists=lists, past=past)

    @cached_property
    def with_history(self) -> Array:
        """The positions of the test ratings whose user has an earlier one, even if thinned away."""
        assert self.past
        return np.flatnonzero(self.past.ratings.by_user.counts[self.test.users])

    @cached_property
    def cold_count(self) -> int:
        """The number of test ratings whose user or item has no training rating."""
        unseen_user = self.train.by_user.counts[self.test.users] == 0
        unseen_item = self.train.by_item.counts[self.test.items] == 0
        return int((unseen_user | unseen_item).sum())

    @cached_property
    def ratings_each(self) -> float:
        """Of the training ratings. A plain table has no users or items."""
        return np.nan if self.train.is_table else self.train.ratings_each
