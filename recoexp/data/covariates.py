"""What is known about users, items and single ratings, beside the ratings themselves."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

LIST_SEPARATOR = "|"


@dataclass(frozen=True, eq=False)
class Covariate:
    """One column.

    A number's `values` are floats, NaN where missing. Those of a category or a list are int32
    positions in `labels`, -1 where missing; a list's label is its text, such as "Comedy|Drama".
    """

    name: str
    kind: Literal["number", "category", "list"]
    values: NDArray[Any]
    labels: tuple[str, ...] = ()

    @property
    def missing(self) -> NDArray[np.bool_]:
        return np.isnan(self.values) if self.kind == "number" else self.values < 0

    def take(self, index: NDArray[Any]) -> "Covariate":
        return replace(self, values=self.values[index])

    def with_missing_row(self) -> "Covariate":
        """With one more row at the end, whose value is missing."""
        missing = np.array([np.nan if self.kind == "number" else -1], self.values.dtype)
        return replace(self, values=np.concatenate([self.values, missing]))

    def indicators(self) -> tuple[list[str], sparse.csr_array]:
        """The sorted levels that occur, and a 0/1 matrix of rows × levels.

        A missing value has no 1 in its row, and a list may have several.
        """
        codes, rows = np.unique(self.values, return_inverse=True)
        members = [self._levels_of(code) for code in codes]
        levels = sorted(set().union(*members))
        position = {level: i for i, level in enumerate(levels)}
        columns = np.array([position[level] for each in members for level in sorted(each)], int)
        starts = np.cumsum([0, *map(len, members)])
        shape = (len(codes), len(levels))
        return levels, sparse.csr_array((np.ones(len(columns)), columns, starts), shape)[rows]

    def _levels_of(self, code: int) -> set[str]:
        if code < 0:
            return set()
        if self.kind == "list":
            return {part.strip() for part in self.labels[code].split(LIST_SEPARATOR)} - {""}
        return {self.labels[code]}


Columns = tuple[Covariate, ...]


def take(columns: Columns, index: NDArray[Any]) -> Columns:
    return tuple(column.take(index) for column in columns)


@dataclass(frozen=True)
class Covariates:
    """Columns with a value for each user code, each item code, or each rating. Names differ."""

    users: Columns = ()
    items: Columns = ()
    rows: Columns = ()

    @property
    def names(self) -> list[str]:
        return [column.name for column in (*self.users, *self.items, *self.rows)]
