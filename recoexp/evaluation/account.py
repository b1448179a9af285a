"""Who is tested in a split, and who is not."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from recoexp.data.ratings import Ratings
from recoexp.evaluation.real_trials import RealSplit
from recoexp.loading.times import span_of
from recoexp.wording import counted


@dataclass(frozen=True)
class SplitAccount:
    """The counts of a data set's first split. The manifest holds them under these names."""

    splits: int
    test_users: int
    test_items: int
    cold_users: int  # of the test users, those with no training rating
    cold_items: int
    too_few: int | None  # users who cannot spare a test rating, if the holdout cuts each user
    without_like: int | None  # test users with no held-out like, if ratings are ranked
    least_like: float | None  # the lowest rating that is a like there, as the file has it
    tied: int  # test users with a test rating at the same time as one of their training ratings
    hides_selection: bool  # whether lists leave out a selection set beside the training set
    has_dates: bool = False  # whether its times are seconds, and not just an order
    windows: str | None = None  # what they cover, as in "10% of the data, from ... to ..."
    unordered: int = 0  # users with two ratings at one time, if a method needs their order

    @classmethod
    def of(cls, split: RealSplit, binarize: float | None, needs_order: bool) -> Self:
        train, test = split.train, split.test
        users, items = train.shape
        is_test_user = np.bincount(test.users, minlength=users) > 0
        is_test_item = np.bincount(test.items, minlength=items) > 0
        fitted_items = train.items
        if split.holdout.key_that_needs_histories:
            fitted_items = split.trial().train.items
        is_cold_user = np.bincount(train.users, minlength=users) == 0
        is_cold_item = np.bincount(fitted_items, minlength=items) == 0
        test_users = int(is_test_user.sum())
        too_few = None
        if split.holdout.cuts_each_user:
            too_few = users - test_users
        without_like = least_like = None
        if split.ranks and not test.are_interactions:
            without_like = test_users - len(np.unique(test.users[test.is_like]))
            ratings = split.dataset.ratings
            likes = ratings.values[ratings.values >= train.scale.like]
            least_like = float(likes.min(initial=ratings.scale.high))
            if binarize is not None:
                least_like = binarize
        return cls(
            splits=split.holdout.count(split.dataset),
            test_users=test_users,
            test_items=int(is_test_item.sum()),
            cold_users=int((is_test_user & is_cold_user).sum()),
            cold_items=int((is_test_item & is_cold_item).sum()),
            too_few=too_few,
            without_like=without_like,
            least_like=least_like,
            tied=_tied_users(split),
            hides_selection=split.ranks and len(split.unlisted) > len(train),
            has_dates=split.dataset.has_dates,
            windows=_windows_text(split),
            unordered=_unordered_users(split.dataset.ratings) if needs_order else 0,
        )

    def text(self) -> str:
        subject = "The split"
        if self.splits > 1:
            subject = f"The first of {self.splits:,} splits"
        if self.windows:
            subject = (
                f"The test set is {counted(self.splits, 'window')}, with {self.windows}. The first"
            )
        text = f"{subject} tests {counted(self.test_users, 'user')}"
        if self.too_few is not None:
            text += f", and leaves out {counted(self.too_few, 'user')} with too few ratings to test"
        text += (
            f". It has {counted(self.cold_users, 'cold test user')} and "
            f"{counted(self.cold_items, 'cold test item')} (of {self.test_items:,}), with no "
            "training rating."
        )
        if self.tied:
            text += f" For {counted(self.tied, 'user')}, the seed broke a tie in time at the cut."
        if self.unordered:
            text += (
                f" For {counted(self.unordered, 'user')}, times tie, so the order of their items "
                "is in part a guess."
            )
        if self.hides_selection:
            text += " Lists leave out a user's items in the selection file."
        if self.least_like is not None:
            text += f" A like is a rating of {self.least_like:g} or more."
        if self.without_like:
            text += (
                f" Hits are not scored for {counted(self.without_like, 'test user')} with no "
                "held-out like."
            )
        return text


def _windows_text(split: RealSplit) -> str | None:
    dataset, times = split.dataset, split.dataset.ratings.times
    if not split.holdout.windows or times is None:
        return None
    _, end = split.holdout.period(dataset, split.holdout.windows)
    tested = times[(times >= split.period[0]) & (times < end)]
    return f"{len(tested) / len(times):.1%} of the data, {span_of(tested, dataset.time_format)}"


def _unordered_users(ratings: Ratings) -> int:
    if ratings.times is None:
        return 0
    order = np.lexsort((ratings.times, ratings.users))
    users = ratings.users[order]
    is_tied = (np.diff(users) == 0) & (np.diff(ratings.times[order]) == 0)
    return len(np.unique(users[1:][is_tied]))


def _tied_users(split: RealSplit) -> int:
    times, ratings = split.dataset.ratings.times, split.dataset.ratings
    if not split.holdout.needs_times or times is None:
        return 0
    train, test = split.positions
    latest = np.full(ratings.shape[0], -np.inf)
    np.maximum.at(latest, ratings.users[train], times[train])
    users = ratings.users[test]
    return len(np.unique(users[times[test] == latest[users]]))
