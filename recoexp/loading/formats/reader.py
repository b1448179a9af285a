"""From a file to a sheet: which line is the header, and which rows hold values."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from recoexp.errors import DataError
from recoexp.loading.formats.delimited import Delimited
from recoexp.loading.formats.forms import begins_with, refuse_unread_form
from recoexp.loading.formats.frames import InputFrame, read_frame
from recoexp.loading.formats.raw import Body, Grid, Row
from recoexp.loading.formats.records import (
    JSON_LINES,
    MATRIX_MARKET,
    read_json_lines,
    read_matrix_market,
)
from recoexp.loading.formats.sources import Source
from recoexp.loading.formats.typed import Workbook, read_parquet
from recoexp.loading.names import names_rows, role_of
from recoexp.loading.numbers import decimal_mark, is_number
from recoexp.loading.sheet import Column, Sheet, plain
from recoexp.loading.spec import FileOptions
from recoexp.wording import counted

_MOST_TITLE_ROWS = 30


@dataclass(frozen=True)
class Expectation:
    """What a layout knows of the file that it is about to read."""

    content: str  # what the rows hold, for the message about an empty file
    references: Sequence[str | int | None]  # the columns that the config names
    # Given the first rows, whether the first is a header; None if it could be either.
    is_header: Callable[[list[Row]], bool | None]
    # Given the names (blank without a header), the index of a column to take as numbers.
    numeric: Callable[[list[str]], int | None] = lambda names: None
    layout: str = "table"  # a side table is one too


def read_sheet(source: Source | InputFrame, options: FileOptions, expected: Expectation) -> Sheet:
    if isinstance(source, InputFrame):
        sheet = read_frame(source, expected.layout)
        if not len(sheet) or not sheet.columns:
            sheet.refuse(f"there are no {expected.content} in this frame.")
        return sheet.without(options.ignore)
    if options.separator is None:  # or the config says that this is text with separators
        refuse_unread_form(source)
    if begins_with(source, rb"PAR1[\x00\x15]"):
        _refuse_options(source, options, "Parquet", ("separator", "encoding", "sheet", "header"))
        sheet = read_parquet(source)
    elif source.packing == "xlsx":
        _refuse_options(source, options, "xlsx", ("separator", "encoding"))
        sheet = _read_grid(Workbook(source, options.sheet), options, expected)
    elif begins_with(source, MATRIX_MARKET):
        keys = ("separator", "encoding", "sheet", "header")
        _refuse_options(source, options, "MatrixMarket", keys)
        if expected.layout != "long":
            raise DataError(
                f"{source.name}: a MatrixMarket file is read as ratings, with no layout."
            )
        sheet = read_matrix_market(source)
    elif begins_with(source, JSON_LINES) and options.separator is None:
        _refuse_options(source, options, "JSON lines", ("sheet", "header"))
        sheet = read_json_lines(source, options.encoding)
    else:
        _refuse_options(source, options, "text", ("sheet",))
        sheet = _read_grid(Delimited(source, options), options, expected)
    if not len(sheet) or not sheet.columns:
        raise _empty(source.name, expected)
    return sheet.without(options.ignore)


def _refuse_options(source: Source, options: FileOptions, kind: str, keys: Iterable[str]) -> None:
    for key in keys:
        if getattr(options, key) is not None:
            raise DataError(f"{source.name}: {key} does not apply to {kind} files. Remove it.")


def _empty(name: str, expected: Expectation) -> DataError:
    return DataError(f"{name}: there are no {expected.content} in this file.")


def _read_grid(grid: Grid, options: FileOptions, expected: Expectation) -> Sheet:
    if not grid.head:
        raise _empty(grid.name, expected)
    start, has_header = _find_start(grid, options, expected)
    rows = grid.head[start + has_header :]
    if not rows:
        raise _empty(grid.name, expected)
    if has_header:
        names = _names(grid.head[start], rows, expected.layout)
    else:
        names = [""] * _usual_width(rows)
    body = grid.body(rows[0].line, len(names), expected.numeric(names))
    form = [grid.form, f"header on line {grid.head[start].line}" if has_header else "no header"]
    if start:
        form.append(f"{counted(start, 'title line')} skipped")
    return _sheet(grid, names, body, has_header, form)


def _find_start(grid: Grid, options: FileOptions, expected: Expectation) -> tuple[int, bool]:
    """The number of title rows, and whether a header follows them."""
    references = [*expected.references, *(options.ignore or ())]
    named = {plain(each) for each in references if isinstance(each, str)}
    head, width = grid.head, _usual_width(grid.head)
    start = next((i for i, row in enumerate(head) if not _is_title(row, width, expected.layout)), 0)
    if options.header is False:
        return start, False
    for i, row in enumerate(head[start : start + _MOST_TITLE_ROWS], start):
        if _names_columns(row, named) and _only_titles(head[start:i], row):
            return i, True
    has_header = options.header or expected.is_header(head[start:])
    if has_header is None:
        raise DataError(
            f"{grid.name}, line {head[start].line}: this line could be a header, or could hold "
            f"{expected.content}. Set header: true or header: false."
        )
    return start, has_header


def _is_title(row: Row, width: int, layout: str) -> bool:
    """Words that do not fill the table's width, or a count on a line of its own."""
    filled = [cell for cell in row.cells if cell]
    if filled[0].startswith("#") and len(row.cells) != width:
        return True
    if is_number(filled[0]):
        # In a matrix, that could be a row whose empty cells were left off.
        return layout == "long" and len(row.cells) == 1 and width > 1
    if len(filled) == 1:
        return width > 2 or (width == 2 and bool(row.cells[0]))
    return len(row.cells) < width - 1 and not any(map(is_number, filled))


def _only_titles(rows: list[Row], header: Row) -> bool:
    """A header further down may be that of a second file, pasted below ratings."""
    return not any(row.width >= header.width and any(map(is_number, row.cells[1:])) for row in rows)


def _names_columns(row: Row, named: set[str]) -> bool:
    cells = {plain(cell) for cell in row.cells if cell}
    roles = {role_of(cell) for cell in row.cells} - {None}
    words = not any(map(is_number, row.cells))
    usual = len(roles) > 2 or (words and (len(roles) == 2 or role_of(row.cells[0]) == "user"))
    return len(cells) > 1 and (usual or bool(named & cells))


def _usual_width(rows: list[Row]) -> int:
    width, count = Counter(len(row.cells) for row in rows).most_common(1)[0]
    return width if 2 * count > len(rows) else max(len(row.cells) for row in rows)


def _names(header: Row, rows: list[Row], layout: str) -> list[str]:
    names = header.cells[: header.width]
    if layout == "wide" and _has_row_names(names, rows):
        return ["", *names]
    # R's write.table leaves the column of row numbers out of the header.
    numbered = all(
        len(row.cells) == len(names) + 1 and row.cells[0] == str(i) for i, row in enumerate(rows, 1)
    )
    return ["", *names] if numbered and len(rows) > 2 and any(r.cells[-1] for r in rows) else names


def _has_row_names(names: list[str], rows: list[Row]) -> bool:
    """Whether a matrix begins with a column of IDs that its header leaves out, as R's does."""
    if role_of(names[0]) or names_rows(names[0]):
        return False
    if any(len(row.cells) != len(names) + 1 for row in rows):
        return False
    return any(row.cells[-1] for row in rows) and len({row.cells[0] for row in rows}) == len(rows)


def _sheet(grid: Grid, names: list[str], body: Body, has_header: bool, form: list[str]) -> Sheet:
    source, lines = grid.name, body.lines
    decimal = decimal_mark((cells.labels for cells in body.columns), grid.decimal)
    columns = [
        Column(name, i, *cells, lambda row: f"{source}, line {lines[row]}", decimal)
        for i, (name, cells) in enumerate(zip(names, body.columns, strict=True), 1)
    ]
    blank = np.ones(len(lines), bool)
    for column in columns:
        if blank.any():
            blank &= column.blank
    if body.separator == " ":  # a blank cell leaves no trace, so it shifts those after it
        columns[-1].refuse(
            columns[-1].blank & ~blank,
            f"fewer than {len(columns)} values, and spaces do not show which one is absent. "
            "Write NA in its place.",
        )
    row_numbers = lines - lines[0] + 1
    if blank.any():
        kept = np.flatnonzero(~blank)
        columns, row_numbers = [each.take(kept).compact() for each in columns], row_numbers[kept]
        form.append(f"{counted(int(blank.sum()), 'blank row')} skipped")
    return Sheet(source, tuple(columns), has_header, row_numbers, ", ".join(form), body.separator)
