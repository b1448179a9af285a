"""Which of a file's first rows are titles, which is the header, and what the columns are called."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from recoexp.errors import DataError
from recoexp.loading.names import names_rows, role_of
from recoexp.loading.numbers import is_number
from recoexp.loading.spec import FileOptions
from recoexp.loading.table import plain

HEAD_ROWS = 100  # the number of rows by which a file's form is judged
_MOST_TITLE_ROWS = 30


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def width(self) -> int:
        """The position of the last cell that is not blank."""
        return max((i + 1 for i, cell in enumerate(self.cells) if cell), default=0)


@dataclass(frozen=True)
class Expectation:
    """What a layout knows of the file that it is about to read."""

    content: str  # what the rows hold, such as "ratings", for messages
    references: Sequence[str | int | None]  # the columns that the config names
    # Given the first rows, whether the first is a header; None if it could be either.
    is_header: Callable[[list[Row]], bool | None]
    # Given the names (blank without a header) and the first rows below them, the index of a column
    # to take as numbers.
    numeric: Callable[[list[str], list[Row]], int | None] = lambda names, rows: None
    layout: str = "table"  # a side table counts as a table


def find_start(
    source: str, head: list[Row], options: FileOptions, expected: Expectation
) -> tuple[int, bool]:
    """The number of title rows, and whether a header follows them."""
    titles = _count_titles(head, expected.layout)
    if options.header is False:
        return titles, False

    references = [*expected.references, *(options.ignore or ())]
    config_names = {plain(reference) for reference in references if isinstance(reference, str)}
    for i, row in enumerate(head[titles : titles + _MOST_TITLE_ROWS], titles):
        if _names_columns(row, config_names) and not _hold_data(head[titles:i], row):
            return i, True

    has_header = options.header or expected.is_header(head[titles:])
    if has_header is None:
        raise DataError(
            f"{source}, line {head[titles].line}: this line could be a header, or could hold "
            f"{expected.content}. Set header: true or header: false."
        )
    return titles, has_header


def usual_width(rows: list[Row]) -> int:
    """The number of cells that most rows have, or else that of the longest row."""
    width, count = Counter(len(row.cells) for row in rows).most_common(1)[0]
    if 2 * count > len(rows):
        return width
    return max(len(row.cells) for row in rows)


def column_names(header: Row, rows: list[Row], layout: str) -> list[str]:
    """The header's names. R leaves its column of row names out of the header, so that gets ""."""
    names = header.cells[: header.width]
    if layout == "wide" and _has_row_names(names, rows):
        return ["", *names]
    if _has_row_numbers(names, rows):
        return ["", *names]
    return names


def too_many_values(source: str, row: Row, width: int) -> DataError:
    return DataError(
        f"{source}, line {row.line}: {row.width} values, but the file has {width} columns. "
        "Remove the extra value, or put quotes around a value that contains the separator. "
        "If a line has a user and their items, set layout: lists."
    )


def _count_titles(head: list[Row], layout: str) -> int:
    width = usual_width(head)
    for i, row in enumerate(head):
        if not _is_title(row, width, layout):
            return i
    return 0


def _is_title(row: Row, width: int, layout: str) -> bool:
    """Whether a row is a comment, words that do not fill the width, or a count on its own."""
    filled = [cell for cell in row.cells if cell]
    if filled[0].startswith("#") and len(row.cells) != width:
        return True
    if is_number(filled[0]):
        # In a matrix, that could be a row whose empty cells were left off.
        return layout == "long" and len(row.cells) == 1 and width > 1
    if len(filled) == 1:
        return width > 2 or (width == 2 and bool(row.cells[0]))
    return len(row.cells) < width - 1 and not any(map(is_number, filled))


def _hold_data(rows_above: list[Row], header: Row) -> bool:
    """Whether rows above a header hold data. The header is then that of a file pasted below."""
    for row in rows_above:
        if row.width >= header.width and any(map(is_number, row.cells[1:])):
            return True
    return False


def _names_columns(row: Row, config_names: set[str]) -> bool:
    """Whether a row has a name that the config uses, or enough of the usual names."""
    cells = {plain(cell) for cell in row.cells if cell}
    if len(cells) < 2:
        return False
    roles = {role_of(cell) for cell in row.cells} - {None}
    if config_names & cells or len(roles) > 2:
        return True
    if any(map(is_number, row.cells)):
        return False
    return len(roles) == 2 or role_of(row.cells[0]) == "user"


def _has_row_numbers(names: list[str], rows: list[Row]) -> bool:
    """Whether the rows begin with 1, 2, 3 in a column that the header leaves out."""
    for number, row in enumerate(rows, 1):
        if len(row.cells) != len(names) + 1 or row.cells[0] != str(number):
            return False
    return len(rows) > 2 and any(row.cells[-1] for row in rows)


def _has_row_names(names: list[str], rows: list[Row]) -> bool:
    """Whether a matrix begins with a column of IDs that the header leaves out."""
    if role_of(names[0]) or names_rows(names[0]):
        return False
    if any(len(row.cells) != len(names) + 1 for row in rows):
        return False
    return any(row.cells[-1] for row in rows) and len({row.cells[0] for row in rows}) == len(rows)
