"""The columns that could be covariates: those beside the ratings, and those of side tables."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from recoexp.arrays import Array, Texts
from recoexp.data.covariates import Covariate
from recoexp.loading.covariates.kinds import to_covariate
from recoexp.loading.formats.header import Expectation, Row
from recoexp.loading.formats.reader import FileOrFrame, read_table
from recoexp.loading.ids import check_ids
from recoexp.loading.names import named_as, names_rows, role_of
from recoexp.loading.numbers import Coding, is_number
from recoexp.loading.reading import Reading
from recoexp.loading.spec import DatasetSpec, FileOptions, SideTable
from recoexp.loading.table import Heading, Table, as_text, compact, labels_of, plain, refuse_rows
from recoexp.wording import counted, quoted


@dataclass(frozen=True, eq=False)
class Candidate:
    """A column that could be a covariate."""

    name: str
    cells: pd.Series
    side: str  # "user" or "item" for a side table's column, and "row" for the main file's
    rows: Array  # the column's row for each user, item or rating; -1 for none
    coding: Coding
    default: bool  # whether it is used without being listed under `covariates`
    categorical: bool = False
    is_time: bool = False  # whether it gives the ratings their times

    @property
    def column(self) -> Heading:
        return self.cells.name

    def read(self, categorical: bool) -> Covariate:
        found = self.rows >= 0
        cells = compact(self.cells.take(self.rows[found]))
        covariate = to_covariate(cells, self.name, self.coding, categorical or self.categorical)
        values = np.full(len(found), covariate.missing_value, covariate.values.dtype)
        values[found] = covariate.values
        return replace(covariate, values=values)


def name_of(column: Heading, side: str) -> str:
    """The column's name on one line. Without a header, it is a name like "user_2" or "column_4"."""
    name = " ".join(column.name.split())
    if name:
        return name
    if side == "row":
        return f"column_{column.position}"
    return f"{side}_{column.position}"


def row_candidates(
    reading: Reading, spec: DatasetSpec, defaults: Collection[str], categorical: Collection[str]
) -> list[Candidate]:
    """The other columns of the ratings' own file."""
    # That a rating of 0 is missing says nothing of a 0 in another column, so only words carry over.
    missing_words = [cell for cell in spec.missing or () if not is_number(str(cell))]
    coding = Coding(FileOptions(missing=missing_words or None))
    rows = reading.ratings.index.to_numpy()
    return [
        Candidate(
            name_of(column, "row"),
            reading.table[column],
            "row",
            rows,
            coding,
            default=column.name in defaults,
            categorical=column.name in categorical,
            is_time=column is reading.roles.get("timestamp"),
        )
        for column in reading.other_columns
    ]


@dataclass(frozen=True)
class Side:
    """A table with a row for each user or each item, and the column of their IDs."""

    role: str  # "user" or "item"
    table: Table
    key: Heading
    coding: Coding
    categorical: Collection[str] = ()
    optional: Collection[str] = ()  # columns that are covariates only if the config lists them


def side_candidates(side: Side, ids: Texts) -> tuple[list[Candidate], str]:
    """A side table's columns, joined to these IDs, and a note of how many IDs it has."""
    table, key = side.table, as_text(side.table[side.key])
    check_ids(table, key, side.role)
    _, first_row_of_id = np.unique(key.array.codes, return_index=True)
    key_codes = key.array.categories.get_indexer(pd.Index(ids, object))
    found = key_codes >= 0
    rows = np.where(found, first_row_of_id[key_codes], -1)
    candidates = []
    for column in table.columns:
        if column is side.key or table.is_empty(column) or (table.has_header and not column.name):
            continue
        codes, _ = pd.factorize(table[column])
        refuse_rows(
            key,
            codes != codes[first_row_of_id[key.array.codes]],
            f"{side.role} {{}} already has a row, with another value in {column.title}. "
            f"Keep one row for each {side.role}, or set key to the column of IDs.",
        )
        candidates.append(
            Candidate(
                name_of(column, side.role),
                table[column],
                side.role,
                rows,
                side.coding,
                default=column.name not in side.optional,
                categorical=column.name in side.categorical,
            )
        )
    if not found.any():
        table.refuse(
            f"no ID in {side.key.title}, such as {quoted(key.iloc[0])}, is a {side.role} of the "
            f"ratings, such as {quoted(ids[0])}. Set key to the column of IDs."
        )
    note = (
        f"Read {table.source} ({table.form}): {counted(len(table), 'row')}, joined by "
        f"{side.key.title} to {int(found.sum()):,} of the {counted(len(ids), side.role)}."
    )
    return candidates, note


def read_side(source: FileOrFrame, options: SideTable, role: str, reading: Reading) -> Side:
    """The IDs in the `reading` of the ratings help to find the table's header and its key."""
    ids = set(labels_of(reading.ratings[role]))
    expected = Expectation(f"{role}s", [options.key], lambda rows: _is_header(rows, options, ids))
    table = read_table(source, options, expected)
    if options.key:
        key = table.find(options.key, f"{role}s.key")
    else:
        key = _usual_key(table, role, reading.roles[role].name, ids)
    return Side(role, table, key, Coding(options))


def _is_header(rows: list[Row], options: SideTable, ids: set[str]) -> bool:
    """Whether the first row is a header, which it is unless its key looks like an ID."""
    if isinstance(options.key, str):
        return True
    cells = [cell for cell in rows[0].cells if cell]
    if options.key:
        cells = rows[0].cells[options.key - 1 :]
    return not cells or not (cells[0] in ids or is_number(cells[0]))


def _usual_key(table: Table, role: str, name_in_ratings: str, ids: set[str]) -> Heading:
    """The column whose name says that it holds the IDs, or else a frame's index or the first."""

    def shares_ids(column: Heading) -> bool:
        return not ids.isdisjoint(labels_of(as_text(table[column])))

    def could_be_key(column: Heading) -> bool:
        return table.count_distinct(column) == len(table) and shares_ids(column)

    columns = [column for column in table.columns if not table.is_empty(column)] or table.columns
    for column in columns:
        if column.name and plain(column.name) == plain(name_in_ratings):
            return column
    for column in named_as(role, columns):
        if shares_ids(column):
            return column
    for column in columns:
        if plain(column.name) == "id":
            return column

    first, index = columns[0], table.index
    if index is not None and not index.name:
        # The index 0, 1, 2 that pandas gives any frame says nothing of whom a row is about.
        is_default = np.array_equal(labels_of(table[index]), np.arange(len(table)))
        if not is_default and shares_ids(index):
            if could_be_key(first):
                table.refuse(
                    f"either the index or {first.title} could hold the {role}s' IDs. "
                    "Set key, or give the index a name."
                )
            return index
    has_another_role = role_of(first.name) not in (None, role)
    numbers_the_rows = table.has_header and names_rows(first.name) and len(columns) > 1
    if has_another_role or (numbers_the_rows and could_be_key(columns[1])):
        table.refuse(f"cannot tell which of {table.listing()} holds the {role}s' IDs. Set key.")
    return first
