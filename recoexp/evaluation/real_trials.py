"""Trials on real data, in which a fit learns nothing of the ratings that are held out."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from recoexp.arrays import Array, Mask
from recoexp.config.models import Key, Problem
from recoexp.data.dataset import Dataset
from recoexp.data.ratings import Ratings
from recoexp.data.scale import Scale
from recoexp.data.splits import Split, split_of
from recoexp.evaluation.holdouts import (
    Holdout,
    per_user_problems,
    selection_problems,
    users_problems,
)
from recoexp.evaluation.ranking import Judgements
from recoexp.evaluation.trial import Trial
from recoexp.loading.spec import DatasetSpec
from recoexp.wording import counted


def scale_is_stated(dataset: Dataset, specs: list[DatasetSpec]) -> bool:
    """Whether the data set's scale is known without looking at the ratings."""
    spec = next(spec for spec in specs if spec.name == dataset.name)
    if dataset.is_table or spec.binarize is not None:
        return True
    return bool(spec.scale) and not dataset.ratings.are_interactions


def intervals_by_user(datasets: dict[str, Dataset]) -> dict[str, list[str]]:
    """For the manifest: the data sets on which one split's intervals come from the users."""
    return {"by_user": [name for name, dataset in datasets.items() if not dataset.is_table]}


@dataclass(frozen=True, eq=False)
class RealSplit:
    """One of a holdout's splits of a data set."""

    dataset: Dataset
    holdout: Holdout
    seed: int
    number: int  # from 1
    scale_is_stated: bool
    ranks: bool = False  # whether a metric judges top-k lists

    @cached_property
    def positions(self) -> Split:
        return self.holdout.split(self.dataset, self.seed, self.number)

    @cached_property
    def period(self) -> tuple[float, float]:
        return self.holdout.period(self.dataset, self.number)

    @cached_property
    def train(self) -> Ratings:
        """Their scale says what predictions are clipped to, and what a like is.

        Unless the config states it, it is that of the training ratings, because that of all ratings
        would leak the test ratings.
        """
        train = self._known_before(self.positions.test).take(self.positions.train)
        if self.scale_is_stated:
            return train
        return replace(train, scale=Scale.seen_in(*np.unique(train.values, return_counts=True)))

    @cached_property
    def test(self) -> Ratings:
        """A hit is what the fit takes for a like."""
        test = self.dataset.ratings.take(self.positions.test)
        return replace(test, scale=test.scale.with_like(self.train.scale.like))

    @cached_property
    def unlisted(self) -> Ratings:
        """The pairs that no list may hold: those of training, and of a given selection set."""
        if self.given_selection is None:
            return self.train
        return self.dataset.ratings.take(np.union1d(self.positions.train, self.given_selection))

    def trial(self, *, with_lists: bool = False) -> Trial:
        """`with_lists` lets lists be made although no metric judges them."""
        lists = None
        if self.ranks or with_lists:
            lists = Judgements.held_out(self.unlisted, self.test)
        trial = Trial(
            (self.seed, self.number),
            self.train,
            self.test,
            lists=lists,
            selector=partial(self.rest_and_selection, self.positions.train),
        )
        return trial.under(self.holdout, self.unlisted)

    def selection_problems(
        self, key: Key, what: str, train: Ratings, size: int | float, users: Mask | None = None
    ) -> Iterator[Problem]:
        """Why `train`, the training ratings of `what`, cannot spare such a selection set.

        If `train` is that of a corner, `users` says which of the data's users it has.
        """
        if self.given_selection is not None:
            return
        if self.holdout.windows:
            assert train.times is not None
            if train.times.min() >= self._start_of_selection(size):
                text = (
                    f"{what} has {counted(len(train), 'training rating')}, and none is earlier "
                    "than the selection set, which is by default one window long."
                )
                yield key, text
        elif self.holdout.kind == "users":
            is_held = self.test.by_user.counts > 0
            if users is not None:
                is_held = is_held[users]
            others = f"{what}, without its held-out users,"
            yield from users_problems(key, others, train.by_user.counts[~is_held], size)
        elif self.holdout.cuts_each_user or (self.holdout.kind == "given" and self.ranks):
            yield from per_user_problems(key, f"{what}'s training set", train.by_user.counts, size)
        else:
            yield from selection_problems(key, what, len(train), size)

    @property
    def given_selection(self) -> Array | None:
        if self.holdout.kind != "given":
            return None
        return self.dataset.selections.get(self.number)

    def rest_and_selection(
        self, train: Array, size: int | float, rng: np.random.Generator
    ) -> tuple[Ratings, Ratings]:
        """What tuning fits to and is judged on. `train` is all or some of `positions.train`."""
        selection = self.given_selection
        if self.holdout.windows:
            assert self.dataset.ratings.times is not None
            is_late = self.dataset.ratings.times[train] >= self._start_of_selection(size)
            rest, selection = train[~is_late], train[is_late]
        elif selection is None:
            if self.holdout.kind == "users":
                train = train[self.test.by_user.counts[self.dataset.ratings.users[train]] == 0]
            cut = self.holdout.selection_split(self.dataset, train, size, rng, ranks=self.ranks)
            rest, selection = cut
        else:
            rest = np.setdiff1d(train, selection, assume_unique=True)
            unused = np.setdiff1d(self.positions.train, train, assume_unique=True)
            selection = np.setdiff1d(selection, unused, assume_unique=True)
        known = self._known_before(np.concatenate([selection, self.positions.test]))
        known = replace(known, scale=self.train.scale)
        return known.take(rest), known.take(selection)

    def _start_of_selection(self, size: int | float) -> float:
        """It is the same in all of a sweep's cells, so each is tuned to look equally far ahead."""
        assert self.train.times is not None
        return self.holdout.start_of_selection(self.train.times, size)

    def _known_before(self, held: Array) -> Ratings:
        """All ratings, with each interaction's count as it stood when those at `held` began."""
        dataset = self.dataset
        ratings, recurrences, times = dataset.ratings, dataset.recurrences, dataset.ratings.times
        if not self.holdout.needs_times or recurrences is None or times is None:
            return ratings
        ends = np.full(ratings.shape[0], np.inf)  # of each user's past
        if self.holdout.kind == "last":
            np.minimum.at(ends, ratings.users[held], times[held])
        else:
            ends[:] = times[held].min(initial=self.period[0])
        positions = recurrences.positions
        is_known = recurrences.times < ends[ratings.users[positions]]
        is_known |= recurrences.times == times[positions]
        counts = ratings.values.copy()
        counts[positions] = 0
        np.add.at(counts, positions[is_known], recurrences.counts[is_known])
        return ratings.with_values(counts)


class WholeData(RealSplit):
    """No rating is held out, for a fit that is to be used. It is tuned as the holdout's are."""

    @cached_property
    def positions(self) -> Split:
        return split_of(np.zeros(len(self.dataset.ratings), bool))

    @cached_property
    def period(self) -> tuple[float, float]:
        return np.inf, np.inf
