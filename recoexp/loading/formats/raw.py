"""What every kind of file offers before its header is known: its first rows, and its body."""

from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from recoexp.errors import DataError

HEAD_ROWS = 100


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def width(self) -> int:
        """The position of the last cell that is not blank."""
        return max((i + 1 for i, cell in enumerate(self.cells) if cell), default=0)


class Cells(NamedTuple):
    codes: NDArray[np.int32]
    labels: NDArray[Any]


class Body(NamedTuple):
    columns: list[Cells]
    lines: NDArray[np.int32]
    separator: str | None = None  # of a text file


class Grid(Protocol):
    name: str
    form: str
    decimal: str | None  # the decimal mark to expect where the values do not show it
    head: list[Row]  # the first rows that are not blank

    def body(self, first_line: int, width: int, numeric: int | None) -> Body:
        """All rows from `first_line` on. The column at index `numeric` may come as floats."""


def too_many_values(source: str, row: Row, width: int) -> DataError:
    return DataError(
        f"{source}, line {row.line}: {row.width} values, but the file has {width} columns. "
        "Remove the extra value, or put quotes around a value that contains the separator."
    )
