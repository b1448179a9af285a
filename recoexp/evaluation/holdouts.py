"""The `holdout` key, and the splits of real data that it stands for."""

import math
from collections.abc import Iterable, Iterator
from datetime import date
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, PlainValidator, model_validator

from recoexp.arrays import Array, Floats
from recoexp.config import Count, Model, refuse
from recoexp.config.models import Key, Problem
from recoexp.data import splits
from recoexp.data.dataset import EARLIEST_TIMESTAMP, Dataset
from recoexp.data.splits import Size, Split
from recoexp.evaluation.windows import Duration, length_of, start_of_last, starts_by_count
from recoexp.loading.times import seconds_of, span_of
from recoexp.seeds import generator
from recoexp.wording import counted

DEFAULT_SELECTION = 0.2  # the selection set's share of the training ratings

_MOST_OVERSIZE = 2  # how many times their `size` windows may hold, where many times are equal

# The keys that each kind takes, besides `kind` and `selection`.
_KEYS = {
    "random": ("repeats", "size"),
    "kfold": ("repeats", "folds"),
    "given": ("selection_in_history",),
    "per_user": ("repeats", "size"),
    "users": ("repeats", "size"),
    "last": ("repeats", "size", "selection_in_history"),
    "time": ("repeats", "size", "at", "windows", "every"),
}
# Where a kind's defaults are not those of the fields.
_DEFAULTS: dict[str, dict[str, Any]] = {
    "kfold": {"repeats": 1},
    "per_user": {"size": 0.2},
    "users": {"repeats": 5},
    "last": {"repeats": 1, "size": 1},
    "time": {"repeats": 1, "size": 0.2},
}


def _check_moment(value: Any) -> str | float:
    if isinstance(value, date):
        value = value.isoformat()
    is_text_or_number = isinstance(value, str | int | float) and not isinstance(value, bool)
    if is_text_or_number and np.isfinite(seconds_of(value)):
        return value
    raise ValueError("give a date such as 2024-01-31, or a number like those of the times.")


class Holdout(Model):
    kind: Literal["random", "kfold", "given", "per_user", "users", "last", "time"] = "random"
    repeats: Count = 10
    size: Size = 0.1
    folds: Annotated[int, Field(ge=2, le=10**9)] = 5
    at: Annotated[str | int | float, PlainValidator(_check_moment)] | None = None
    windows: Annotated[int, Field(ge=1, le=1000)] | None = None
    every: Duration | None = None
    selection: Size | None = None
    selection_in_history: bool | None = None

    @classmethod
    def expand(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        defaults = dict(_DEFAULTS.get(str(value.get("kind")), {}))
        if "at" in value or "every" in value:
            defaults.pop("size", None)
        return defaults | value

    @model_validator(mode="after")
    def _keys_suit_the_kind(self) -> Self:
        problems: list[Problem] = []
        for key in sorted(self.model_fields_set - self._keys):
            if (self.kind, key) == ("time", "size"):
                other = "at" if self.at is not None else "every"
                problems.append(((key,), f"give size or {other}, not both."))
            else:
                problems.append(((key,), f"this key does not apply to kind: {self.kind}."))
        if not problems:
            problems += self._problems_with_windows()
        if problems:
            refuse(problems)
        return self

    def _problems_with_windows(self) -> Iterator[Problem]:
        if self.every is not None and not self.windows:
            yield ("every",), "this is the length of a window. Say how many, as in windows: 7."
        if self.windows and self.at is not None and self.every is None:
            yield ("windows",), "with at, also give their length, as in every: 1d."
        if self.windows and self.repeats > 1:
            yield ("repeats",), "each window is a repeat. Remove this, or give more windows."

    @property
    def _keys(self) -> set[str]:
        keys = {"kind", "selection", *_KEYS[self.kind]}
        if self.kind == "time" and (self.at is not None or self.every is not None):
            keys.remove("size")
        return keys

    @property
    def needs_times(self) -> bool:
        return self.kind in ("last", "time")

    @property
    def tests_the_future(self) -> bool:
        """Whether all test ratings may be later than all training ones, as a given split's may."""
        return self.kind in ("time", "given")

    @property
    def cuts_each_user(self) -> bool:
        return self.kind in ("per_user", "last")

    @property
    def needs_users(self) -> bool:
        return self.cuts_each_user or self.needs_times or self.kind == "users"

    @property
    def key_that_needs_histories(self) -> str | None:
        """If a method must score what it was not fitted on, the setting that asks for that."""
        if self.kind == "users":
            return "kind: users"
        if self.selection_in_history:
            return "selection_in_history"
        return None

    @property
    def default_selection(self) -> int | float:
        if self.at is not None or self.every is not None or not self.needs_users:
            return DEFAULT_SELECTION
        if self.windows and isinstance(self.size, int):
            return max(1, self.size // self.windows)
        if self.windows:
            return self.size / self.windows
        return self.size

    @property
    def selection_size(self) -> int | float:
        return self.selection or self.default_selection

    @classmethod
    def for_ranking(cls, datasets: Iterable[Dataset]) -> "Holdout":
        """The default in a study that ranks real data: windows, if all the data sets allow them."""
        if any(any(DEFAULT_WINDOWS.problems(dataset)) for dataset in datasets):
            return cls.model_validate({"kind": "per_user"})
        return DEFAULT_WINDOWS

    def as_stated_for_ranking(self) -> "Holdout":
        """A stated holdout in such a study, where the default kind is another."""
        stated = self.model_dump(include=self.model_fields_set)
        return Holdout.model_validate({"kind": "per_user"} | stated)

    def needless_repeats(self) -> Iterator[Problem]:
        """A split by time is always the same. Only a sweep, with other corners, repeats it."""
        if self.needs_times and self.repeats > 1:
            advice = "For several, give windows." if self.kind == "time" else "Remove this."
            yield ("holdout", "repeats"), f"kind: {self.kind} has only one split. {advice}"

    def notes(self, dataset: Dataset) -> list[str]:
        if dataset.splits and self.kind != "given":
            return ["Its given splits are not used. To use them, set holdout: {kind: given}."]
        if dataset.selections and self.selection:
            return ["Its selection file is used, whatever size holdout.selection has."]
        return []

    def resolved(self) -> dict[str, Any]:
        return self.model_dump(include=self._keys, exclude_none=True)

    def identity(self) -> dict[str, Any]:
        """The settings that decide each split. Adding repeats changes no earlier split."""
        settings = self.model_dump(include=self._keys - {"repeats", "selection"})
        if self.selection_in_history:  # it then decides what is fitted
            settings["selection"] = self.selection
        if self.every is not None:  # the selection set is then by default one window long
            settings["has_selection"] = bool(self.selection)
        return settings

    def count(self, dataset: Dataset) -> int:
        """The number of splits of this data set."""
        if self.kind == "given":
            return len(dataset.splits)
        if self.kind == "kfold":
            return self.repeats * self.folds
        return self.windows or self.repeats

    def split(self, dataset: Dataset, seed: int, number: int) -> Split:
        """The split with this number, from 1."""
        if self.kind == "given":
            return dataset.splits[number - 1]
        if self.kind == "kfold":
            repeat, fold = divmod(number - 1, self.folds)
            folds = splits.folds(len(dataset.ratings), self.folds, generator(seed, "folds", repeat))
            return splits.fold(folds, fold)
        if self.windows or self.at is not None:
            times = dataset.ratings.times
            assert times is not None
            start, end = self.period(dataset, number)
            is_tested = (times >= start) & (times < end)
            return Split(np.flatnonzero(times < start), np.flatnonzero(is_tested))
        return _cut(self.kind, dataset, slice(None), self.size, generator(seed, "holdout", number))

    def selection_split(
        self,
        dataset: Dataset,
        train: Array,
        size: int | float,
        rng: np.random.Generator,
        *,
        ranks: bool,
    ) -> Split:
        """Cut the training ratings at the positions `train` as this holdout cuts all ratings."""
        kind = self.kind
        if kind == "given" and ranks:
            kind = "per_user"
        rest, selection = _cut(kind, dataset, train, size, rng)
        return Split(train[rest], train[selection])

    def period(self, dataset: Dataset, number: int) -> tuple[float, float]:
        """The start and the end of the times that a split tests, if it is cut at a time."""
        if self.windows:
            start, end = self._edges(dataset)[number - 1 : number + 1]
            return start, end
        if self.at is not None:
            return self._moment(dataset), np.inf
        return np.inf, np.inf

    def _edges(self, dataset: Dataset) -> Floats:
        """The start of each window, and the end of the last."""
        times = dataset.ratings.times
        assert times is not None
        assert self.windows
        if self.every is None:
            count = splits.count_of(self.size, len(times))
            return np.append(starts_by_count(times, count, self.windows), np.inf)
        length = length_of(self.every)
        if self.at is not None:
            return self._moment(dataset) + length * np.arange(self.windows + 1)
        starts = [start_of_last(times, length * left) for left in range(self.windows, 0, -1)]
        return np.append(starts, np.inf)

    def start_of_selection(self, times: Floats, size: int | float) -> float:
        """Of training ratings with these times. By default, they end in one more window."""
        if self.every is not None and not self.selection:
            return start_of_last(times, length_of(self.every))
        return starts_by_count(times, splits.count_of(size, len(times)), 1)[0]

    def _moment(self, dataset: Dataset) -> float:
        """`at`, in the unit of the data set's times."""
        assert self.at is not None
        assert dataset.ratings.times is not None
        as_in_the_file = seconds_of(self.at, dataset.time_format)
        if dataset.ratings.times.min() <= as_in_the_file <= dataset.ratings.times.max():
            return as_in_the_file
        return seconds_of(self.at)

    def problems(self, dataset: Dataset) -> Iterator[Problem]:
        """Why this data set cannot be split in this way."""
        total = len(dataset.ratings)
        reason = self._why_unsuitable(dataset)
        if reason:
            yield ("holdout", "kind"), reason
        elif self.kind == "kfold" and self.folds > total:
            text = f"{dataset.name} has {total:,} ratings. Give 2 to {total:,}."
            yield ("holdout", "folds"), text
        elif self.windows:
            yield from list(self._moment_problems(dataset)) or self._window_problems(dataset)
        elif self.at is not None:
            yield from self._moment_problems(dataset)
        elif self.kind == "users":
            counts = dataset.ratings.by_user.counts
            yield from users_problems(("holdout", "size"), dataset.name, counts, self.size)
        elif self.cuts_each_user:
            counts = dataset.ratings.by_user.counts
            yield from per_user_problems(("holdout", "size"), dataset.name, counts, self.size)
        elif self.kind in ("random", "time"):
            yield from size_problems(("holdout", "size"), dataset.name, total, self.size)

    def _why_unsuitable(self, dataset: Dataset) -> str | None:
        if self.kind == "given" and not dataset.splits:
            return f"{dataset.name} has no given splits. Set its `splits`."
        lacks_selection = self.kind == "given" and len(dataset.selections) < len(dataset.splits)
        if self.selection_in_history and lacks_selection:
            return f"selection_in_history needs a selection file in each split of {dataset.name}."
        if self.needs_users and dataset.is_table:
            return f"{dataset.name} is a plain table, with no users or times. Use kind: random."
        if not self.needs_times:
            return None
        reason = why_no_order(dataset, across_users=self.kind == "time")
        if not reason:
            return None
        other_kind = "per_user"
        if not why_no_order(dataset, across_users=False):
            other_kind = "last"
        return f"kind: {self.kind} {reason} Or use kind: {other_kind}."

    def _moment_problems(self, dataset: Dataset) -> Iterator[Problem]:
        assert dataset.ratings.times is not None
        first, last = dataset.ratings.times.min(), dataset.ratings.times.max()
        span = span_of(dataset.ratings.times, dataset.time_format)
        are_numbers = f"{dataset.name}'s times are numbers {span}. Give a number."
        if isinstance(self.every, str) and not dataset.times_are_seconds:
            yield ("holdout", "every"), are_numbers
        elif isinstance(self.every, int | float) and dataset.times_are_seconds:
            yield ("holdout", "every"), f"give a unit too, as in {self.every}d or {self.every}h."
        if isinstance(self.at, str) and not dataset.times_are_seconds:
            yield ("holdout", "at"), are_numbers
        elif self.at is not None and not first < self._moment(dataset) <= last:
            text = f"{dataset.name}'s times run {span}. Give one after the first, up to the last."
            yield ("holdout", "at"), text

    def _window_problems(self, dataset: Dataset) -> Iterator[Problem]:
        times, key = dataset.ratings.times, ("holdout", "windows")
        assert times is not None
        edges = self._edges(dataset)
        earlier, *counts = np.diff(np.searchsorted(np.sort(times), edges), prepend=0)
        span = span_of(times, dataset.time_format)
        if self.every is None:
            wanted = splits.count_of(self.size, len(times))
            if earlier == 0 or sum(counts) > _MOST_OVERSIZE * wanted:
                text = (
                    f"{dataset.name} has too few distinct times: these windows would hold "
                    f"{sum(counts):,} of its {len(times):,} {dataset.feedback}, and not {wanted:,}."
                )
                yield key, f"{text} Give fewer windows, or another size."
        elif earlier == 0:
            yield key, f"{dataset.name}'s times run {span}, so nothing is left to train on."
        elif min(counts) == 0:
            number = int(np.argmin(counts)) + 1
            period = span_of(edges[number - 1 : number + 1], dataset.time_format)
            text = f"window {number}, {period}, is empty, and {dataset.name}'s times run {span}."
            yield key, f"{text} Give fewer windows, or longer ones."

    def fewest_training(self, dataset: Dataset) -> int:
        """The size of the smallest training set. Call this only if there are no `problems`."""
        total = len(dataset.ratings)
        if self.kind == "given":
            return min(len(split.train) for split in dataset.splits)
        if self.kind == "kfold":
            return total - math.ceil(total / self.folds)
        if self.windows or self.at is not None or self.kind == "users":
            return len(self.split(dataset, 0, 1).train)
        if self.cuts_each_user:
            return total - splits.tested_per_user(dataset.ratings.by_user.counts, self.size).sum()
        return total - splits.count_of(self.size, total)


DEFAULT_WINDOWS = Holdout.model_validate({"kind": "time", "size": 0.1, "windows": 5})


def why_no_order(dataset: Dataset, *, across_users: bool = True) -> str | None:
    """Why the ratings cannot be put in the order of time. It ends a sentence."""
    times, need = dataset.ratings.times, "needs each rating's time"
    if times is None:
        return (
            f"{need}, and {dataset.name} has none. Name their column, as in "
            "columns: {timestamp: 4}, or set ordered: true if the rows are in the order of time."
        )
    unknown = int(np.isnan(times).sum())
    if unknown:
        return (
            f"{need}, and {dataset.name} has none for {counted(unknown, 'rating')}. Give those a "
            "time, or remove them."
        )
    if times.min() == times.max():
        return f"{need}, and in {dataset.name} all have the same."
    if across_users and times.max() < EARLIEST_TIMESTAMP and _is_grouped_by_user(dataset):
        return (
            f"needs one order for all users, and {dataset.name} has one user's ratings after "
            "another's."
        )
    return None


def _is_grouped_by_user(dataset: Dataset) -> bool:
    """Whether each user's ratings all come before the next user's, as in a file of lists."""
    assert dataset.ratings.times is not None
    users = dataset.ratings.users[np.argsort(dataset.ratings.times)]
    return bool(np.count_nonzero(np.diff(users)) < dataset.ratings.shape[0])


def _cut(
    kind: str, dataset: Dataset, among: Array | slice, size: int | float, rng: np.random.Generator
) -> Split:
    """Split the ratings `among` these positions. The result counts within those."""
    users = dataset.ratings.users[among]
    if kind == "per_user":
        return splits.per_user(users, size, rng)
    if kind == "users":
        return splits.by_users(users, dataset.ratings.shape[0], size, rng)
    if kind not in ("last", "time"):
        return splits.holdout(len(users), size, rng)
    assert dataset.ratings.times is not None
    if kind == "last":
        return splits.per_user(users, size, rng, dataset.ratings.times[among])
    return splits.latest(dataset.ratings.times[among], size, rng)


def size_problems(key: Key, what: str, total: int, size: float) -> Iterator[Problem]:
    """A problem at `key` if `what`, with `total` ratings, is too small for this holdout."""
    if not splits.can_split(size, total):
        need = f"a holdout of {size} needs at least {splits.fewest_to_split(size):,}"
        yield key, f"{what} has {total:,} ratings, and {need} to leave training and test ratings."


def selection_problems(key: Key, what: str, training: int, size: float) -> Iterator[Problem]:
    """A problem at `key` if `what` has too few training ratings to spare this selection set."""
    if not splits.can_split(size, training):
        need = f"a selection set of {size} needs at least {splits.fewest_to_split(size):,}"
        yield key, f"{what} leaves {training:,} training ratings, and {need}."


def users_problems(key: Key, what: str, counts: Array, size: float) -> Iterator[Problem]:
    """A problem at `key` if `what`, whose users have these `counts`, cannot spare `size` users."""
    able = int(np.count_nonzero(splits.tested_per_user(counts, splits.TESTED_SHARE)))
    if not splits.can_split(size, able):
        text = (
            f"{what} has {counted(able, 'user')} with three ratings or more, and holding out "
            f"{size} of them needs at least {splits.fewest_to_split(size):,}."
        )
        yield key, text


def per_user_problems(key: Key, what: str, counts: Array, size: float) -> Iterator[Problem]:
    """A problem at `key` if no user of `what`, who have these `counts`, can spare `size`."""
    if not splits.tested_per_user(counts, size).any():
        text = (
            f"no user of {what} has over {counted(int(counts.max()), 'rating')}, and holding out "
            f"{size} of each user's needs at least {splits.fewest_to_split(size):,}."
        )
        yield key, text
