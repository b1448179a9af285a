"""Matrices with a row for each user and a column for each item."""

from dataclasses import replace

import numpy as np
import pandas as pd

from recoexp.arrays import Array, Floats
from recoexp.loading.entries import Entries, require_ratings
from recoexp.loading.formats.header import Expectation
from recoexp.loading.formats.reader import FileOrFrame, read_sheet
from recoexp.loading.ids import check_ids
from recoexp.loading.layouts.wide_ids import find_user_column, is_header
from recoexp.loading.names import names_summary
from recoexp.loading.numbers import read_ratings
from recoexp.loading.sheet import Column, Sheet, encode, stack, texts
from recoexp.loading.spec import DatasetSpec
from recoexp.wording import counted


def read_wide(source: FileOrFrame, spec: DatasetSpec, covariates: list[str | int]) -> Entries:
    expected = Expectation(
        "ratings",
        [spec.columns.user or None, *covariates],
        is_header=lambda rows: is_header(rows, spec),
        layout="wide",
    )
    return wide_entries(read_sheet(source, spec, expected), spec, covariates)


def wide_entries(sheet: Sheet, spec: DatasetSpec, covariates: list[str | int]) -> Entries:
    """An entry for each cell with a rating. `covariates` may also name columns of side tables."""
    named = {sheet.lookup(reference) for reference in covariates}
    other_columns = tuple(column for column in sheet.columns if column in named)
    columns = [column for column in sheet.columns if column not in named]
    if sheet.has_header:
        columns = [column for column in columns if column.name or not column.is_empty]
    ids = find_user_column(sheet, columns, spec)
    columns = [column for column in columns if column not in (ids, sheet.frame_index)]
    if not columns:
        sheet.refuse(f"no column is left for the items. The {sheet.noun} has {sheet.listing()}.")

    cells, rows, places = _filled_cells(columns)
    ratings = read_ratings(cells, spec, spec.stated_scale)
    rated = np.flatnonzero(ratings.known())
    total = len(sheet) * len(columns)
    require_ratings(sheet, len(rated), total, "cell")
    ratings, rows, places = ratings.take(rated), rows[rated], places[rated]

    users, items = _users(sheet, ids, rows), _items(sheet, columns, places)
    if not spec.scale:
        _refuse_other_numbers(sheet, columns, places, ratings.values())
        _refuse_summary(users, "row", "Remove it")
        _refuse_summary(items, "column", "Ignore it")
    return Entries(
        sheet,
        users,
        replace(items, where=cells.take(rated).where),
        ratings,
        other_columns,
        unit="cell",
        unrated=total - len(rated),
        notes=_notes(sheet, ids, rows, places, len(columns)),
        taken_rows=rows,
    )


def _filled_cells(columns: list[Column]) -> tuple[Column, Array, Array]:
    """The cells that are not blank, with the row of each and the place of its column."""
    cells, rows = [], []
    for column in columns:
        filled = np.flatnonzero(~column.blank)
        cells.append(_naming_itself(column).take(filled))
        rows.append(filled)
    places = np.repeat(np.arange(len(columns)), [len(filled) for filled in rows])
    return stack(cells), np.concatenate(rows), places


def _naming_itself(column: Column) -> Column:
    """The column with its title after the line, in messages that say where a cell is."""
    return replace(column, where=lambda row: f"{column.where(row)}, {column.title}")


def _users(sheet: Sheet, ids: Column | None, rows: Array) -> Column:
    if ids is None:
        codes, labels = encode(texts(map(str, sheet.row_numbers)))
        return Column("", 0, codes, labels, sheet.columns[0].where).take(rows)
    ids = ids.as_text()
    has_ratings = np.bincount(rows, minlength=len(sheet)) > 0
    check_ids(sheet, ids, "user", needed=has_ratings)
    return ids.take(rows)


def _items(sheet: Sheet, columns: list[Column], places: Array) -> Column:
    names = [str(number) for number in range(1, len(columns) + 1)]
    if sheet.has_header:
        names = [column.name for column in columns]
    if "" in names:
        sheet.refuse(
            f"{columns[names.index('')].title} has no name in the header. Name it, or ignore it."
        )
    positions = [column.position for column in columns]
    originals = None
    if sheet.frame_header is not None and set(positions) <= set(sheet.frame_header.index):
        originals = pd.Index(sheet.frame_header.loc[positions].infer_objects())
    codes = places.astype(np.int32)
    items = Column("", 0, codes, texts(names), lambda row: sheet.source, originals=originals)
    return items.relabelled(names)  # two columns of one name are one item


def _refuse_other_numbers(
    sheet: Sheet, columns: list[Column], places: Array, values: Floats
) -> None:
    """Refuse a full column far above the others, which is likely a count, an age or an ID."""
    by_column = np.split(values, np.searchsorted(places, np.arange(1, len(columns))))
    ends = np.array([(part.min(), part.max()) for part in by_column if len(part)])
    low, high = np.median(ends, axis=0)
    for column, part in zip(columns, by_column, strict=True):
        is_full = len(part) >= max(3, 0.9 * len(sheet))
        if is_full and np.median(part) > high + max(high - low, 4):
            sheet.refuse(
                f"{column.title} runs from {part.min():g} to {part.max():g}, but most columns "
                f"run from {low:g} to {high:g}. List it under ignore or covariates, or name it "
                "as the user under columns. If it does hold ratings, state the scale."
            )


def _refuse_summary(ids: Column, kind: str, advice: str) -> None:
    """Refuse a row or a column with a name such as "Total"."""
    in_summary = ids.rows_with(np.array([names_summary(label) for label in ids.labels], bool))
    if in_summary.any():
        only_the_first = np.arange(len(ids)) == in_summary.argmax()
        ids.refuse(
            only_the_first,
            f"the {kind} {{}} seems to sum up the others. {advice}, "
            "or state the scale if it does hold ratings.",
        )


def _notes(
    sheet: Sheet, ids: Column | None, rows: Array, places: Array, width: int
) -> tuple[str, ...]:
    users = "users numbered by row"
    if ids is not None:
        users = f"user = {ids.title}"
    items = "items numbered by column"
    if sheet.has_header:
        items = "items named by the header"
    notes = [f"Read {sheet.source} ({sheet.form}): {len(sheet):,} × {width:,}, {users}, {items}."]
    left_out = []
    for noun, total, codes in (("user", len(sheet), rows), ("item", width, places)):
        without_rating = total - int(np.count_nonzero(np.bincount(codes)))
        if without_rating:
            left_out.append(counted(without_rating, noun))
    if left_out:
        notes.append(f"Left out {' and '.join(left_out)} without a rating.")
    return tuple(notes)
