"""A trial: the training and test ratings of one split, which all methods are given."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from recoexp.arrays import Array
from recoexp.data.ratings import Ratings
from recoexp.seeds import generator


@dataclass(frozen=True, eq=False)
class Trial:
    seed: tuple[object, ...]  # the config's seed, and the split's coordinates
    train: Ratings
    test: Ratings
    hidden: Ratings | None = None  # cells of aEst that are in neither `train` nor `test`
    lists: Ratings | None = None  # the items to rank for each user, with their true ratings

    def __post_init__(self) -> None:
        # The ratings are grouped by user and by item here, so that no method is charged for it.
        shared: list[Array] = [*self.train.by_user, *self.train.by_item]
        for ratings in (self.train, self.test, self.hidden, self.lists):
            if ratings:
                shared += [ratings.users, ratings.items, ratings.values]
        # A method that wrote to these arrays would change the other methods' results.
        for array in shared:
            array.flags.writeable = False

    def rng(self, *purpose: object) -> np.random.Generator:
        """A generator that depends only on this trial and on the purpose."""
        return generator(*self.seed, *purpose)

    @cached_property
    def cold_count(self) -> int:
        """The number of test ratings whose user or item has no training rating."""
        unseen_user = self.train.by_user.counts[self.test.users] == 0
        unseen_item = self.train.by_item.counts[self.test.items] == 0
        return int((unseen_user | unseen_item).sum())
