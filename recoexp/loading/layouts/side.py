"""Side tables, which have a row for each user or for each item."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from recoexp.loading.formats.header import Expectation
from recoexp.loading.formats.reader import FileOrFrame, read_sheet
from recoexp.loading.formats.rows import Row
from recoexp.loading.names import named_as, names_rows, role_of
from recoexp.loading.numbers import Coding, is_number
from recoexp.loading.sheet import Column, Sheet, plain
from recoexp.loading.spec import SideTable


@dataclass(frozen=True)
class SideSheet:
    """A side table as it was read, with the column of IDs by which it is joined to the ratings."""

    role: str  # "user" or "item"
    sheet: Sheet
    key: Column
    coding: Coding
    categorical: Collection[str] = ()
    optional: Collection[str] = ()  # columns that are covariates only if the config lists them

    def other_columns(self) -> list[Column]:
        return [column for column in self.sheet.usable_columns() if column is not self.key]


def read_side(source: FileOrFrame, table: SideTable, role: str, ids: Column) -> SideSheet:
    """`ids` are the users or the items of the ratings."""
    known = set(ids.labels)
    expected = Expectation(f"{role}s", [table.key], lambda rows: _is_header(rows, table, known))
    sheet = read_sheet(source, table, expected)
    key = sheet.find(table.key, f"{role}s.key") if table.key else _usual_key(sheet, role, ids)
    return SideSheet(role, sheet, key, Coding(table))


def _is_header(rows: list[Row], table: SideTable, ids: set[str]) -> bool:
    """Whether the first row is a header, which it is unless its key looks like an ID."""
    if isinstance(table.key, str):
        return True
    cells = [cell for cell in rows[0].cells if cell]
    if table.key:
        cells = rows[0].cells[table.key - 1 :]
    return not cells or not (cells[0] in ids or is_number(cells[0]))


def _usual_key(sheet: Sheet, role: str, ids: Column) -> Column:
    """The column whose name says that it holds the IDs, or else a frame's index or the first."""
    columns = [column for column in sheet.columns if not column.is_empty] or list(sheet.columns)
    named = _named_as_key(columns, role, ids)
    if named is not None:
        return named
    first = columns[0]
    index = sheet.frame_index
    if index is not None and not index.name and _index_could_hold_ids(index, ids):
        if _could_be_key(first, ids):
            sheet.refuse(
                f"either the index or {first.title} could hold the {role}s' IDs. "
                "Set key, or give the index a name."
            )
        return index
    has_another_role = role_of(first.name) not in (None, role)
    numbers_the_rows = sheet.has_header and names_rows(first.name) and len(columns) > 1
    if has_another_role or (numbers_the_rows and _could_be_key(columns[1], ids)):
        sheet.refuse(f"cannot tell which of {sheet.listing()} holds the {role}s' IDs. Set key.")
    return first


def _named_as_key(columns: list[Column], role: str, ids: Column) -> Column | None:
    """The column that has the same name as in the ratings, or a usual name, or the name "id"."""
    for column in columns:
        if column.name and plain(column.name) == plain(ids.name):
            return column
    for column in named_as(role, columns):
        if _shares_ids(column, ids):
            return column
    for column in columns:
        if plain(column.name) == "id":
            return column
    return None


def _shares_ids(column: Column, ids: Column) -> bool:
    return not set(ids.labels).isdisjoint(column.as_text().labels)


def _could_be_key(column: Column, ids: Column) -> bool:
    return len(column.labels) == len(column) and _shares_ids(column, ids)


def _index_could_hold_ids(index: Column, ids: Column) -> bool:
    """The index 0, 1, 2 that pandas gives any frame says nothing of whom a row is about."""
    is_default = np.array_equal(index.labels, np.arange(len(index)))
    return not is_default and _shares_ids(index, ids)
