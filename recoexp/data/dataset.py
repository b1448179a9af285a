"""A data set as it was read: its ratings, and what is needed to speak of them to the user."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recoexp.arrays import Floats
from recoexp.data.ratings import Ratings
from recoexp.data.splits import Split
from recoexp.seeds import digest


@dataclass(frozen=True, eq=False)
class Dataset:
    """Codes follow the natural order of the IDs, and ratings are sorted by user, then item.

    The order of a file's rows thus changes no result. A plain table keeps its order of rows.
    """

    name: str
    ratings: Ratings
    user_ids: NDArray[np.object_]
    item_ids: NDArray[np.object_]
    notes: tuple[str, ...] = ()  # how the files were read, and what became of every row
    times: Floats | None = None  # of each rating, in seconds since 1970; NaN where unknown
    splits: tuple[Split, ...] = ()  # those that come with the data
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
    def is_table(self) -> bool:
        return self.target is not None

    @property
    def size(self) -> dict[str, Any]:
        """n, m and density. A table has n rows and m covariates, some of them missing."""
        if not self.is_table:
            n, m = self.ratings.shape
            return {"n": n, "m": m, "density": self.ratings.density}
        columns = self.ratings.covariates.rows
        missing = float(np.mean([column.missing.mean() for column in columns] or 0))
        return {"n": len(self.ratings), "m": len(columns), "density": 1 - missing}

    @cached_property
    def checksum(self) -> str:
        """Covers all that a fit can depend on, and not the name or the form of the file."""
        if self.times is None:
            return self.checksum_without_times
        return digest(self.checksum_without_times, _digest_of(self.times))

    @cached_property
    def checksum_without_times(self) -> str:
        """What a manifest of format 1 can be compared by."""
        ratings, known = self.ratings, self.ratings.covariates
        arrays: list[NDArray[Any]] = [ratings.users, ratings.items, ratings.values]
        arrays += [index for split in self.splits for index in split]
        columns = [
            [(each.name, each.kind, each.labels, _digest_of(each.values)) for each in side]
            for side in (known.users, known.items, known.rows)
        ]
        return digest(ratings.shape, repr(ratings.scale), columns, [*map(_digest_of, arrays)])


def _digest_of(array: NDArray[Any]) -> str:
    return hashlib.sha256(np.ascontiguousarray(array).data).hexdigest()
