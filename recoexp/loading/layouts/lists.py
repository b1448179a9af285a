"""Files with a line for each user and their items, and columns whose cells list several items."""

import ast
import csv
import io
import re
from collections import Counter
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from recoexp.errors import DataError
from recoexp.loading.entries import Entries
from recoexp.loading.formats.cells import cleaned
from recoexp.loading.formats.content import FileContent, as_utf8, require_room
from recoexp.loading.formats.reader import FileOrFrame, format_of
from recoexp.loading.formats.rows import HEAD_ROWS, Row
from recoexp.loading.formats.separators import SEPARATORS, csv_reader, long_fields_allowed
from recoexp.loading.layouts.long import entries_in, read_long_sheet, with_rows
from recoexp.loading.layouts.roles import Roles, find_roles
from recoexp.loading.names import role_of
from recoexp.loading.numbers import has_digit
from recoexp.loading.sheet import NO_VALUE, Column, Sheet, cell_text, encode, texts
from recoexp.loading.spec import DatasetSpec
from recoexp.wording import quoted

_UNIT = "listed item"
_WITH_VALUE = re.compile(r"\d+:[-+\d.]+|N\d+-[01]")  # as in libsvm's files, and MIND's
_OPEN_BRACKET = re.compile(r"\{.*|[\[(][^\])]*")
_WITH_FIRST_ITEM = re.compile(r"\w*\d+[ :]+[\[(]?\w*\d+")


def read_lists(source: FileOrFrame, spec: DatasetSpec) -> Entries:
    """An entry for each of a user's items, in the order in which they are written."""
    is_text = isinstance(source, FileContent) and format_of(source, spec) == "text"
    if isinstance(source, FileContent) and is_text:
        content, encoding = as_utf8(source, spec.encoding)
        require_room(40 * len(content), source.name)
        lines = io.TextIOWrapper(io.BytesIO(content), "utf-8").readlines()
        separator = spec.separator or _separator_after_users(lines)
        rows = _split(source.name, lines, separator)
        if _have_an_item_in_each_cell(rows, spec):
            form = source.form(
                encoding, f"{SEPARATORS.get(separator, quoted(separator))}-separated"
            )
            sheet = _sheet_of_pairs(source.name, rows, spec, f"{form}, a line for each user")
            users, items = sheet.columns
            _refuse_badly_split(users, items)
            return entries_in(sheet, {"user": users, "item": items}, spec, _UNIT)
        spec = spec.model_copy(update={"separator": separator})
    sheet = read_long_sheet(source, spec)
    sheet, roles = _with_a_row_for_each_item(sheet, find_roles(sheet, spec))
    _refuse_badly_split(roles["user"], roles["item"])
    return entries_in(sheet, roles, spec, _UNIT)


def _separator_after_users(lines: list[str]) -> str:
    """The first mark in most lines. A space comes last, as it can be part of a name."""
    found = [re.search(r"[\t,;|]", line.strip()) for line in lines[:HEAD_ROWS] if line.strip()]
    marks = Counter(match[0] if match else " " for match in found)
    return max(marks, key=marks.__getitem__, default=" ")


@long_fields_allowed()
def _split(name: str, lines: list[str], separator: str) -> list[Row]:
    """The lines that are neither blank nor comments, without their blank cells."""
    delimiter = separator[0]
    rows = []
    for number, line in enumerate(lines, 1):
        line = line.strip().replace(separator, delimiter)
        if line and not line.startswith("# "):
            try:
                (cells,) = csv_reader([line], delimiter, None, strict=True)
            except csv.Error:
                raise DataError(f"{name}, line {number}: a quote is not closed.") from None
            rows.append(Row(number, [cells[0], *filter(_is_item, cells[1:])]))
    return rows


def _have_an_item_in_each_cell(rows: list[Row], spec: DatasetSpec) -> bool:
    """Otherwise the file is a table, and one of its columns has a list in each cell."""
    if spec.columns.stated or spec.ignore or not rows:
        return False
    if all(len(row.cells) <= 2 for row in rows):
        return not any(re.search(r"[|;, \[(]", cell) for row in rows for cell in row.cells[1:])
    header = rows[0].cells
    return len(header) <= 2 or "item" not in map(role_of, header)


def _sheet_of_pairs(name: str, rows: list[Row], spec: DatasetSpec, form: str) -> Sheet:
    has_header = spec.header
    if has_header is None:
        first, *others = [row.cells[0] for row in rows[:HEAD_ROWS]]
        is_only_word = bool(others) and not has_digit(first) and all(map(has_digit, others))
        has_header = role_of(first) == "user" or is_only_word
    if has_header:
        form += f", header on line {rows[0].line}"
        rows = rows[1:]
    _refuse_other_lines(name, rows)
    lengths = [len(row.cells) - 1 for row in rows]
    lines = np.repeat([row.line for row in rows], lengths)

    def column(position: int, cells: list[str]) -> Column:
        codes, labels = encode(texts(cells))
        as_written = Column("", position, codes, labels, lambda row: f"{name}, line {lines[row]}")
        # pandas writes 7.0 for 7 in the columns that it pads.
        return as_written.relabelled(re.sub(r"^(\d+)\.0$", r"\1", text) for text in cleaned(labels))

    users = column(1, [row.cells[0] for row in rows for _ in row.cells[1:]])
    items = column(2, [cell for row in rows for cell in row.cells[1:]])
    return Sheet(name, (users, items), False, pd.Index(lines), form)


def _refuse_other_lines(name: str, rows: list[Row]) -> None:
    """Refuse lines that begin with something other than a user."""
    if not any(row.cells[1:] for row in rows):
        raise DataError(f"{name}: there are no items in this file.")
    line_of_user: dict[str, int] = {}
    for line, (user, *_) in rows:
        earlier = line_of_user.setdefault(user, line)
        if earlier != line:
            raise DataError(
                f"{name}, line {line}: {quoted(user)} also begins line {earlier}. With layout: "
                "lists, each line begins with another user. For a row per rating, remove that key."
            )


def _refuse_badly_split(users: Column, items: Column) -> None:
    for column, pattern, problem in (
        (users, _WITH_FIRST_ITEM, "a user and an item. Use one separator throughout"),
        (items, _WITH_VALUE, "an item with a value. Save a row for each user, item and rating"),
    ):
        if all(map(pattern.fullmatch, column.sample)):
            column.refuse(np.arange(len(column)) == 0, f"{{}} looks like {problem}.")
    items.refuse_labels(
        np.array([bool(_OPEN_BRACKET.fullmatch(label)) for label in items.labels], bool),
        "{} is no plain ID. List only the items' IDs, and put a list in brackets in quotes.",
    )


def _is_item(text: str) -> bool:
    """Short lines may be padded with blanks or NA."""
    return text.strip().casefold() not in NO_VALUE


def _with_a_row_for_each_item(sheet: Sheet, roles: Roles) -> tuple[Sheet, Roles]:
    """Split the cells of the item column, such as "4|7|9", "4 7 9" or "['a', 'b']"."""
    cells = roles["item"].as_text()
    written = "".join(cells.labels)
    separator = next((mark for mark in "|;," if mark in written), " ")
    is_typed = sheet.separator is None  # so its own lists are already joined by "|"
    if separator == " " and is_typed and not all(map(has_digit, " ".join(cells.labels).split())):
        separator = "|"
    lists = [list(filter(_is_item, _items_in(label, separator))) for label in cells.labels]
    lengths = np.array([len(items) for items in lists])[cells.codes]
    if not lengths.any():
        sheet.refuse(f"there are no items in {cells.title}.")
    sheet, roles = with_rows(sheet, roles, np.repeat(np.arange(len(sheet)), lengths))
    codes, labels = encode(texts(item for code in cells.codes for item in lists[code]))
    items = replace(roles["item"], codes=codes, labels=labels, originals=None)
    columns = tuple(items if column is roles["item"] else column for column in sheet.columns)
    return replace(sheet, columns=columns), roles | {"item": items}


def _items_in(cell: str, separator: str) -> list[str]:
    if cell[:1] + cell[-1:] in ("[]", "()", "{}"):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError):
            literal = ast.literal_eval(cell)
            if isinstance(literal, set):
                literal = sorted(literal)
            if isinstance(literal, list | tuple):
                return [cell_text(item) for item in literal]
    if cell[:1] + cell[-1:] == "[]":  # such as [4 7 9] and [tea, flan]
        cell = cell[1:-1]
    return [part.strip(" '\"") for part in cell.split(separator)]
