"""A trial: the training and test ratings of one split, which all methods are given."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from recoexp.arrays import Array
from recoexp.data.ratings import Pairs, Ratings
from recoexp.data.splits import holdout
from recoexp.evaluation.holdouts import Holdout
from recoexp.evaluation.known import Known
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
    known: Known | None = None  # if the test set is a window, or its users are held out
    histories: Ratings | None = None  # what users are scored from, if that is not `train`

    def __post_init__(self) -> None:
        # The ratings are grouped by user and by item here, so that no method is charged for it.
        shared: list[Array] = [*self.given.by_user, *self.given.by_item]
        if self.lists:
            shared.append(self.lists.users)
        for ratings in (self.given, self.given_histories, self.test, self.hidden):
            if ratings:
                shared += [ratings.users, ratings.items, ratings.values]
                if ratings.times is not None:
                    shared.append(ratings.times)
        # A method that wrote to these arrays would change the other methods' results.
        for array in shared:
            array.flags.writeable = False

    def under(self, holdout: Holdout, unlisted: Ratings) -> "Trial":
        """With what this holdout keeps from a fit. `unlisted` has all that came before the test."""
        if holdout.windows:
            return replace(self, known=Known(unlisted))
        if holdout.kind == "users":
            return self._with_users_held_out(unlisted)
        if holdout.selection_in_history:
            rest, selection = self._cut(holdout.selection_size, self.rng("selection"))
            return replace(self, train=rest, histories=rest.joined(selection))
        return self

    def _with_users_held_out(self, unlisted: Ratings) -> "Trial":
        """A held-out user's history has only the items that other users have too."""
        is_held = self.test.by_user.counts > 0
        others = unlisted.take(~is_held[unlisted.users])
        is_known = others.by_item.counts > 0
        train = self.train
        return replace(
            self,
            train=train.take(~is_held[train.users]),
            histories=train.take(is_held[train.users] & is_known[train.items]),
            known=Known(unlisted.take(is_known[unlisted.items])),
        )

    @property
    def is_window(self) -> bool:
        return self.known is not None and self.histories is None

    @cached_property
    def given(self) -> Ratings:
        """The training ratings, in the codes that a method is given."""
        if self.known:
            return self.known.renumbered(self.train)
        return self.train

    @cached_property
    def given_histories(self) -> Ratings | None:
        if self.known and self.histories is not None:
            return self.known.renumbered(self.histories)
        return self.histories

    def asked(self, ratings: Ratings) -> Pairs:
        """The pairs of these ratings, in those codes."""
        if self.known:
            return self.known.renumbered(ratings.pairs)
        return ratings.pairs

    def rng(self, *purpose: object) -> np.random.Generator:
        """A generator that depends only on this trial and on the purpose."""
        return generator(*self.seed, *purpose)

    def for_selection(self, size: int | float) -> "Trial":
        """The trial on which methods are tuned. All get the same one, with no test rating in it."""
        rng = self.rng("selection")
        rest, selection = self._cut(size, rng)
        lists = None
        if self.lists:
            lists = self.lists.for_selection(rest, selection, rng)
        trial = Trial((*self.seed, "selection"), rest, selection, lists=lists)
        if self.known is None:
            return trial
        if not self.is_window:
            return trial._with_users_held_out(rest)
        earlier = self.known.ratings
        assert earlier.times is not None
        assert selection.times is not None
        is_before = earlier.times < selection.times.min(initial=np.inf)
        return replace(trial, known=Known(earlier.take(is_before)))

    def _cut(self, size: int | float, rng: np.random.Generator) -> tuple[Ratings, Ratings]:
        if self.selector:
            return self.selector(size, rng)
        rest, selection = holdout(len(self.train), size, rng)
        return self.train.take(rest), self.train.take(selection)

    @cached_property
    def with_history(self) -> Array:
        """The positions of the test ratings whose user has an earlier one, even if thinned away."""
        assert self.known
        return np.flatnonzero(self.known.ratings.by_user.counts[self.test.users])

    @property
    def user_counts(self) -> Array:
        """How many ratings each user is scored from."""
        if self.histories is None:
            return self.train.by_user.counts
        return self.histories.by_user.counts

    @cached_property
    def cold_count(self) -> int:
        """The number of test ratings whose user or item has no training rating."""
        unseen_user = self.user_counts[self.test.users] == 0
        unseen_item = self.train.by_item.counts[self.test.items] == 0
        return int((unseen_user | unseen_item).sum())

    @cached_property
    def ratings_each(self) -> float:
        """Of the training ratings. A plain table has no users or items."""
        return np.nan if self.train.is_table else self.train.ratings_each
