"""What is known about users, items and single ratings, beside the ratings themselves."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

LIST_SEPARATOR = "|"


@dataclass(frozen=True, eq=False)
class Covariate:
    """One column of facts, such as the users' ages or the films' genres.

    A number's `values` are floats, NaN where missing. Those of a category or a list are int32
    positions in `labels`, -1 where missing; a list's label is its text, such as "Comedy|Drama".
    """

    name: str
    kind: Literal["number", "category", "list"]
    values: NDArray[Any]
    labels: tuple[str, ...] = ()

    @property
    def missing(self) -> NDArray[np.bool_]:
        if self.kind == "number":
            return np.isnan(self.values)
        return self.values < 0

    @property
    def missing_value(self) -> float:
        """What `values` holds where a value is missing."""
        return np.nan if self.kind == "number" else -1

    def take(self, index: NDArray[Any]) -> "Covariate":
        return replace(self, values=self.values[index])

    def all_missing(self, rows: int) -> "Covariate":
        """The covariate with this many rows, none of which has a value."""
        return replace(self, values=np.full(rows, self.missing_value, self.values.dtype))

    def with_missing_row(self) -> "Covariate":
        """The covariate with one more row at the end, whose value is missing."""
        return replace(self, values=np.concatenate([self.values, self.all_missing(1).values]))

    def indicators(self) -> tuple[list[str], sparse.csr_array]:
        """The sorted levels that occur, and a 0/1 matrix of rows × levels.

        A missing value has no 1 in its row, and a list may have several.
        """
        codes, rows = np.unique(self.values, return_inverse=True)
        levels_by_code = [self._levels_of(code) for code in codes]
        levels = sorted(set().union(*levels_by_code))
        position = {level: i for i, level in enumerate(levels)}
        columns: list[int] = []
        starts = [0]
        for own_levels in levels_by_code:
            columns.extend(position[level] for level in sorted(own_levels))
            starts.append(len(columns))
        entries = (np.ones(len(columns)), np.array(columns, int), np.array(starts))
        by_code = sparse.csr_array(entries, (len(codes), len(levels)))
        return levels, by_code[rows]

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
    """Columns with a value for each user, each item or each rating. No two share a name."""

    users: Columns = ()
    items: Columns = ()
    rows: Columns = ()

    def with_missing_rows(self) -> "Covariates":
        """With one more user and one more item, of whom nothing is known."""
        users = tuple(column.with_missing_row() for column in self.users)
        items = tuple(column.with_missing_row() for column in self.items)
        return replace(self, users=users, items=items)

    @property
    def names(self) -> list[str]:
        return [column.name for column in (*self.users, *self.items, *self.rows)]
