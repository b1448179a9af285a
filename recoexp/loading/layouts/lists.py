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
from recoexp.loading.formats.content import FileContent, as_utf8, require_room
from recoexp.loading.formats.delimited import cleaned
from recoexp.loading.formats.dialect import SEPARATORS, csv_reader, long_fields_allowed
from recoexp.loading.formats.header import HEAD_ROWS, Row
from recoexp.loading.formats.reader import FileOrFrame, format_of
from recoexp.loading.layouts.long import ratings_in_rows, read_long_table
from recoexp.loading.layouts.roles import find_roles
from recoexp.loading.names import role_of
from recoexp.loading.numbers import has_digit
from recoexp.loading.reading import Reading, Roles
from recoexp.loading.spec import DatasetSpec
from recoexp.loading.table import (
    Heading,
    Table,
    as_text,
    by_row,
    categorical,
    cell_text,
    has_value,
    labels_of,
    matching,
    refuse_cell,
    refuse_rows,
    sample_of,
)
from recoexp.wording import quoted

_WITH_VALUE = re.compile(r"\d+:[-+\d.]+|N\d+-[01]")  # as in libsvm's files, and MIND's
_OPEN_BRACKET = re.compile(r"\{.*|[\[(][^\])]*")
_WITH_FIRST_ITEM = re.compile(r"\w*\d+[ :]+[\[(]?\w*\d+")


def read_lists(source: FileOrFrame, spec: DatasetSpec) -> Reading:
    """An interaction for each of a user's items, in the order in which they are written."""
    if isinstance(source, FileContent) and format_of(source, spec) == "text":
        content, encoding = as_utf8(source, spec.encoding)
        require_room(40 * len(content), source.name)
        lines = io.TextIOWrapper(io.BytesIO(content), "utf-8").readlines()
        separator = spec.separator or _separator_after_users(lines)
        rows = _split(source.name, lines, separator)
        if _have_an_item_in_each_cell(rows, spec):
            separated = f"{SEPARATORS.get(separator, quoted(separator))}-separated"
            form = source.form(encoding, separated, "a line for each user")
            table = _table_of_pairs(source.name, rows, spec, form)
            users, items = table.columns
            return _listed_items(table, {"user": users, "item": items}, spec)
        spec = spec.model_copy(update={"separator": separator})
    table = read_long_table(source, spec)
    roles = find_roles(table, spec)
    return _listed_items(_with_a_row_for_each_item(table, roles["item"]), roles, spec)


def _listed_items(table: Table, roles: Roles, spec: DatasetSpec) -> Reading:
    users, items = table[roles["user"]], table[roles["item"]]
    for cells, pattern, problem in (
        (users, _WITH_FIRST_ITEM, "a user and an item. Use one separator throughout"),
        (items, _WITH_VALUE, "an item with a value. Save a row for each user, item and rating"),
    ):
        if all(map(pattern.fullmatch, sample_of(cells))):
            refuse_cell(cells, 0, f"{{}} looks like {problem}.")
    refuse_rows(
        items,
        matching(items, _OPEN_BRACKET.fullmatch),
        "{} is no plain ID. List only the items' IDs, and put a list in brackets in quotes.",
    )
    return ratings_in_rows(table, roles, spec, "listed item")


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


def _table_of_pairs(name: str, rows: list[Row], spec: DatasetSpec, form: str) -> Table:
    has_header = spec.header
    if has_header is None:
        first, *others = [row.cells[0] for row in rows[:HEAD_ROWS]]
        is_only_word = bool(others) and not has_digit(first) and all(map(has_digit, others))
        has_header = role_of(first) == "user" or is_only_word
    if has_header:
        form += f", header on line {rows[0].line}"
        rows = rows[1:]
    _refuse_other_lines(name, rows)

    def where(line: int) -> str:
        return f"{name}, line {line}"

    users = [row.cells[0] for row in rows for _ in row.cells[1:]]
    items = [cell for row in rows for cell in row.cells[1:]]
    lines = [row.line for row in rows for _ in row.cells[1:]]
    columns = {Heading("", 1, where): _ids(users), Heading("", 2, where): _ids(items)}
    return Table(name, pd.DataFrame(columns, np.array(lines)), where, form, has_header=False)


def _ids(cells: list[str]) -> pd.Categorical:
    written = categorical(cells)
    # pandas writes 7.0 for 7 in the columns that it pads.
    labels = [re.sub(r"^(\d+)\.0$", r"\1", text) for text in cleaned(written.categories)]
    return categorical(labels, written.codes)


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


def _is_item(text: str) -> bool:
    """Short lines may be padded with blanks or NA."""
    return has_value(text.strip())


def _with_a_row_for_each_item(table: Table, column: Heading) -> Table:
    """Split the cells of the item column, such as "4|7|9", "4 7 9" or "['a', 'b']"."""
    cells = as_text(table[column])
    labels = labels_of(cells)
    written = "".join(labels)
    separator = next((mark for mark in "|;," if mark in written), " ")
    is_typed = table.separator is None  # so its own lists are already joined by "|"
    if separator == " " and is_typed and not all(map(has_digit, " ".join(labels).split())):
        separator = "|"
    lists = [list(filter(_is_item, _items_in(label, separator))) for label in labels]
    lengths = by_row(cells, np.array([len(items) for items in lists]))
    if not lengths.any():
        table.refuse(f"there are no items in {column.title}.")
    table = table.take(np.repeat(np.arange(len(table)), lengths))
    table.cells[column] = categorical(item for code in cells.array.codes for item in lists[code])
    given = {other: values for other, values in table.given.items() if other is not column}
    return replace(table, given=given)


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
