"""Tables with a row for each user or item, joined to the ratings by ID."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from recoexp.arrays import Texts
from recoexp.loading.cleaning.covariate_choice import Candidate, name_of
from recoexp.loading.entries import check_ids
from recoexp.loading.formats.frames import InputFrame
from recoexp.loading.formats.raw import Row
from recoexp.loading.formats.reader import Expectation, read_sheet
from recoexp.loading.formats.sources import Source
from recoexp.loading.names import named_as, names_rows, role_of
from recoexp.loading.numbers import Coding, is_number
from recoexp.loading.sheet import Column, Sheet, plain
from recoexp.loading.spec import SideTable
from recoexp.wording import counted, quoted


@dataclass(frozen=True)
class Side:
    role: str  # "user" or "item"
    sheet: Sheet
    key: Column
    coding: Coding
    categorical: Collection[str] = ()
    optional: Collection[str] = ()  # columns that are covariates only if the config lists them


def read_side(source: Source | InputFrame, table: SideTable, role: str, ids: Column) -> Side:
    known = set(ids.labels)
    expected = Expectation(f"{role}s", [table.key], lambda rows: _is_header(rows, table, known))
    sheet = read_sheet(source, table, expected)
    key = sheet.find(table.key, f"{role}s.key") if table.key else _usual_key(sheet, role, ids)
    return Side(role, sheet, key, Coding(table))


def _is_header(rows: list[Row], table: SideTable, ids: set[str]) -> bool:
    if isinstance(table.key, str):
        return True
    cells = rows[0].cells[table.key - 1 :] if table.key else [*filter(None, rows[0].cells)]
    return not cells or not (cells[0] in ids or is_number(cells[0]))


def _usual_key(sheet: Sheet, role: str, ids: Column) -> Column:
    """The column named as in the ratings, or by a usual name, or else the first."""
    columns = [each for each in sheet.columns if not each.blank.all()] or [*sheet.columns]
    same = [each for each in columns if each.name and plain(each.name) == plain(ids.name)]
    called_id = [each for each in columns if plain(each.name) == "id"]
    usual = [each for each in named_as(role, columns) if each.name and _shares_ids(each, ids)]
    if found := same or usual or called_id:
        return found[0]
    first = columns[0]
    index = sheet.frame_index
    if index is not None and not index.name and _index_could_hold_ids(index, ids):
        if len(first.labels) == len(sheet) and _shares_ids(first, ids):
            sheet.refuse(
                f"either the index or {first.title} could hold the {role}s' IDs. "
                "Set key, or give the index a name."
            )
        return index
    numbers_rows = sheet.has_header and names_rows(first.name) and len(columns) > 1
    if role_of(first.name) not in (None, role) or (
        numbers_rows and len(columns[1].labels) == len(sheet) and _shares_ids(columns[1], ids)
    ):
        sheet.refuse(f"cannot tell which of {sheet.listing()} holds the {role}s' IDs. Set key.")
    return first


def _shares_ids(column: Column, ids: Column) -> bool:
    return not set(ids.labels).isdisjoint(column.as_text().labels)


def _index_could_hold_ids(index: Column, ids: Column) -> bool:
    """The index 0, 1, 2 that pandas gives any frame says nothing of who a row is about."""
    is_default = np.array_equal(index.labels, np.arange(len(index)))
    return not is_default and _shares_ids(index, ids)


def join(side: Side, ids: Texts) -> tuple[list[Candidate], str]:
    """The table's other columns, for these IDs, and a note of how many were found."""
    sheet, key = side.sheet, side.key.as_text()
    check_ids(sheet, key, side.role)
    others = [
        each
        for each in sheet.columns
        if each is not side.key and (each.name or not sheet.has_header) and not each.blank.all()
    ]
    first_row = np.unique(key.codes, return_index=True)[1]
    for column in others:
        key.refuse(
            column.codes != column.codes[first_row[key.codes]],
            f"{side.role} {{}} already has a row, with another value in {column.title}. "
            f"Keep one row for each {side.role}, or set key to the column of IDs.",
        )
    found = pd.Index(key.labels, object).get_indexer(ids)
    if found.max() < 0:
        sheet.refuse(
            f"no ID in {key.title}, such as {quoted(key.labels[0])}, is a {side.role} of the "
            f"ratings, such as {quoted(ids[0])}. Set key to the column of IDs."
        )
    rows = np.where(found < 0, -1, first_row[found])
    candidates = [
        Candidate(
            name_of(each, side.role),
            each,
            side.role,
            rows,
            side.coding,
            default=each.name not in side.optional,
            categorical=each.name in side.categorical,
        )
        for each in others
    ]
    note = (
        f"Read {sheet.source} ({sheet.form}): {counted(len(sheet), 'row')}, joined by {key.title} "
        f"to {int((found >= 0).sum()):,} of the {counted(len(ids), side.role)}."
    )
    return candidates, note
