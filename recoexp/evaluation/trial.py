"""A trial: the training and test ratings of one split, which all methods are given."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from recoexp.arrays import Array
from recoexp.data.ratings import Ratings
from recoexp.data.splits import holdout
from recoexp.evaluation.ranking import Judgements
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

    def __post_init__(self) -> None:
        # The ratings are grouped by user and by item here, so that no method is charged for it.
        shared: list[Array] = [*self.train.by_user, *self.train.by_item]
        if self.lists:
            shared.append(self.lists.users)
        for ratings in (self.train, self.test, self.hidden):
            if ratings:
                shared += [ratings.users, ratings.items, ratings.values]
        # A method that wrote to these arrays would change the other methods' results.
        for array in shared:
            array.flags.writeable = False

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
        seed = (*self.seed, "selection")
        return Trial(seed, rest, selection, lists=lists)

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
