"""The rows of a text file or a workbook, before it is known which of them is the header."""

from typing import NamedTuple, Protocol

import pandas as pd

from recoexp.arrays import Array, Codes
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
    """The content of one column, in the form that `sheet.Column` describes."""

    codes: Codes
    labels: Array


class Body(NamedTuple):
    """The rows below the header."""

    columns: list[Cells]
    lines: pd.Index  # the line on which each row starts; usually a range, which takes no memory
    separator: str | None = None  # of a text file


class RawRows(Protocol):
    """A file that shows its first rows, and reads the others once its header is known."""

    name: str
    form: str  # how it is read, in words
    decimal: str | None  # the decimal mark to expect where the values do not show it
    head: list[Row]  # the first rows that are not blank

    def body(self, first_line: int, width: int, numeric: int | None) -> Body:
        """All rows from `first_line` on. The column at index `numeric` may come as floats."""


def too_many_values(source: str, row: Row, width: int) -> DataError:
    return DataError(
        f"{source}, line {row.line}: {row.width} values, but the file has {width} columns. "
        "Remove the extra value, or put quotes around a value that contains the separator. "
        "If a line has a user and their items, set layout: lists."
    )
