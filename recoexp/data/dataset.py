"""A data set as it was read: its ratings, their IDs, and notes on how they were read."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from recoexp.arrays import Floats
from recoexp.data.covariates import Columns
from recoexp.data.ratings import Ratings
from recoexp.data.splits import Split
from recoexp.seeds import digest

ONLY_AN_ORDER = "order"
EARLIEST_TIMESTAMP = 1e8  # 1973


class Recurrences(NamedTuple):
    """The rows that were added up into interactions that have several, each with its own time."""

    positions: NDArray[np.int64]  # of each row's interaction
    times: Floats
    counts: Floats


@dataclass(frozen=True, eq=False)
class Dataset:
    """The ratings of one entry of `datasets`. `user_ids[code]` is the ID of a user, as text.

    Codes follow the natural order of the IDs, and ratings are sorted by user, then by item.
    The order of a file's rows thus changes no result. A plain table keeps its order of rows.
    """

    name: str
    ratings: Ratings
    user_ids: NDArray[np.object_]
    item_ids: NDArray[np.object_]
    notes: tuple[str, ...] = ()  # how the files were read, and what became of every row
    # What a number in the file's times meant, such as "ms". The ratings' times are seconds since
    # 1970, unless this is ONLY_AN_ORDER.
    time_format: str = "s"
    recurrences: Recurrences | None = None  # only interactions with times have them
    splits: tuple[Split, ...] = ()  # those that come with the data
    # The selection sets that come with those splits, by the split's number from 1.
    selections: dict[int, NDArray[np.int64]] = field(default_factory=dict)
    looks_like_counts: bool = False  # although it was read as ratings
    target: str | None = None  # the column to predict, if this is a plain table
    unused: tuple[str, ...] = ()  # the files' columns that could be covariates, and are not
    # If the ratings came from a frame, its own value for each of `user_ids` and `item_ids`.
    frame_user_ids: NDArray[Any] | None = None
    frame_item_ids: NDArray[Any] | None = None

    @property
    def original_user_ids(self) -> NDArray[Any]:
        """The ID of each user code as it was given: a frame's own values, or a file's text."""
        if self.frame_user_ids is None:
            return self.user_ids
        return self.frame_user_ids

    @property
    def original_item_ids(self) -> NDArray[Any]:
        """The ID of each item code as it was given: a frame's own values, or a file's text."""
        if self.frame_item_ids is None:
            return self.item_ids
        return self.frame_item_ids

    @property
    def times_are_seconds(self) -> bool:
        return self.time_format != ONLY_AN_ORDER

    @property
    def has_dates(self) -> bool:
        """Whether its times surely say how long things took. Small numbers may be just an order."""
        return self.seconds is not None and bool(np.nanmax(self.seconds) >= EARLIEST_TIMESTAMP)

    @property
    def seconds(self) -> Floats | None:
        """The times, if they are seconds since 1970."""
        if self.times_are_seconds:
            return self.ratings.times
        return None

    @property
    def feedback(self) -> str:
        if self.ratings.are_interactions:
            return "interactions"
        return "ratings"

    @property
    def is_table(self) -> bool:
        return self.target is not None

    @property
    def size(self) -> dict[str, Any]:
        """n, m and density. For a table, those are its rows, its covariates and the share known."""
        if not self.is_table:
            n, m = self.ratings.shape
            return {"n": n, "m": m, "density": self.ratings.density}
        columns = self.ratings.covariates.rows
        missing = 0.0
        if columns:
            missing = float(np.mean([column.missing.mean() for column in columns]))
        return {"n": len(self.ratings), "m": len(columns), "density": 1 - missing}

    @cached_property
    def checksum(self) -> str:
        """A hash of all that a fit can depend on. The IDs and the name are not in it."""
        if self.ratings.times is None:
            return self.checksum_without_times
        arrays = [self.ratings.times, *(self.recurrences or ())]
        return digest(self.checksum_without_times, *map(_hash_array, arrays))

    @cached_property
    def checksum_without_times(self) -> str:
        """The checksum without the times, which is all that some manifests of format 1 hold."""
        ratings, known = self.ratings, self.ratings.covariates
        arrays: list[NDArray[Any]] = [ratings.users, ratings.items, ratings.values]
        for split in self.splits:
            arrays += [split.train, split.test]
        covariates = [_describe(known.users), _describe(known.items), _describe(known.rows)]
        array_hashes = [_hash_array(array) for array in arrays]
        for number, selection in self.selections.items():
            array_hashes.append(f"{number}:{_hash_array(selection)}")
        scale = "interactions" if ratings.are_interactions else repr(ratings.scale)
        return digest(ratings.shape, scale, covariates, array_hashes)


def _describe(covariates: Columns) -> list[tuple[object, ...]]:
    return [
        (column.name, column.kind, column.labels, _hash_array(column.values))
        for column in covariates
    ]


def _hash_array(array: NDArray[Any]) -> str:
    return hashlib.sha256(np.ascontiguousarray(array).data).hexdigest()
