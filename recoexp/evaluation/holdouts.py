"""The `holdout` key, and the splits of real data that it stands for."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from recoexp.config import Count, Model, refuse
from recoexp.config.models import Key, Problem
from recoexp.data import splits
from recoexp.data.dataset import Dataset
from recoexp.data.ratings import Ratings
from recoexp.data.splits import Size, Split
from recoexp.loading.spec import DatasetSpec
from recoexp.seeds import generator

# The keys that each kind takes, besides `kind` and `selection`.
_KEYS = {"random": ("repeats", "size"), "kfold": ("repeats", "folds"), "given": ()}


class Holdout(Model):
    kind: Literal["random", "kfold", "given"] = "random"
    repeats: Count = 10
    size: Size = 0.1
    folds: Annotated[int, Field(ge=2, le=10**9)] = 5
    selection: Size | None = None

    @classmethod
    def expand(cls, value: Any) -> Any:
        """Cross-validation is done once, unless the config asks for repeats."""
        if isinstance(value, dict) and value.get("kind") == "kfold":
            return {"repeats": 1, **value}
        return value

    @model_validator(mode="after")
    def _keys_suit_the_kind(self) -> Self:
        unused = sorted(self.model_fields_set - self._keys)
        if unused:
            refuse(((key,), f"this key does not apply to kind: {self.kind}.") for key in unused)
        return self

    @property
    def _keys(self) -> set[str]:
        return {"kind", "selection", *_KEYS[self.kind]}

    def resolved(self) -> dict[str, Any]:
        return self.model_dump(include=self._keys, exclude_none=True)

    def identity(self) -> dict[str, Any]:
        """The settings that decide each split. Adding repeats changes no earlier split."""
        return self.model_dump(include=self._keys - {"repeats", "selection"})

    def count(self, dataset: Dataset) -> int:
        """The number of splits of this data set."""
        if self.kind == "given":
            return len(dataset.splits)
        if self.kind == "kfold":
            return self.repeats * self.folds
        return self.repeats

    def split(self, dataset: Dataset, seed: int, number: int) -> Split:
        """The split with this number, from 1."""
        total = len(dataset.ratings)
        if self.kind == "given":
            return dataset.splits[number - 1]
        if self.kind == "random":
            return splits.holdout(total, self.size, generator(seed, "holdout", number))
        repeat, fold = divmod(number - 1, self.folds)
        folds = splits.folds(total, self.folds, generator(seed, "folds", repeat))
        return splits.fold(folds, fold)

    def problems(self, dataset: Dataset) -> Iterator[Problem]:
        """Why this data set cannot be split in this way."""
        total = len(dataset.ratings)
        if self.kind == "given" and not dataset.splits:
            yield ("holdout", "kind"), f"{dataset.name} has no given splits. Set its `splits`."
        if self.kind == "kfold" and self.folds > total:
            yield (
                ("holdout", "folds"),
                f"{dataset.name} has {total:,} ratings. Give 2 to {total:,}.",
            )
        if self.kind == "random":
            yield from size_problems(("holdout", "size"), dataset.name, total, self.size)

    def fewest_training(self, dataset: Dataset) -> int:
        """The size of the smallest training set. Call this only if there are no `problems`."""
        total = len(dataset.ratings)
        if self.kind == "given":
            return min(len(split.train) for split in dataset.splits)
        if self.kind == "kfold":
            return total - math.ceil(total / self.folds)
        return total - splits.count_of(self.size, total)


def scale_is_stated(dataset: Dataset, specs: list[DatasetSpec]) -> bool:
    """Whether the data set's scale is known without looking at the ratings."""
    spec = next(spec for spec in specs if spec.name == dataset.name)
    return bool(spec.scale) or dataset.is_table


def train_and_test(
    dataset: Dataset, split: Split, specs: list[DatasetSpec]
) -> tuple[Ratings, Ratings]:
    """The split's training and test ratings.

    Predictions are clipped to the training ratings' scale. Unless the config states a scale, it is
    narrowed to their own range, because the range of all ratings would leak the test ratings.
    """
    train = dataset.ratings.take(split.train)
    test = dataset.ratings.take(split.test)
    if not scale_is_stated(dataset, specs):
        scale = replace(train.scale, low=float(train.values.min()), high=float(train.values.max()))
        train = replace(train, scale=scale)
    return train, test


def size_problems(key: Key, what: str, total: int, size: float) -> Iterator[Problem]:
    """A problem at `key` if `what`, with `total` ratings, is too small for this holdout."""
    if not splits.can_split(size, total):
        need = f"a holdout of {size} needs at least {splits.fewest_to_split(size):,}"
        yield key, f"{what} has {total:,} ratings, and {need} to leave training and test ratings."
