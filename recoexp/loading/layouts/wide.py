"""Matrices with a row for each user and a column for each item."""

from dataclasses import replace

import numpy as np
import pandas as pd

from recoexp.arrays import Floats
from recoexp.loading.entries import Entries, check_ids, require_ratings
from recoexp.loading.formats.frames import InputFrame
from recoexp.loading.formats.raw import Row
from recoexp.loading.formats.reader import Expectation, read_sheet
from recoexp.loading.formats.sources import Source
from recoexp.loading.names import names_rows, names_summary, role_of
from recoexp.loading.numbers import Coding, read_ratings
from recoexp.loading.sheet import Column, Sheet, encode, plain, stack, texts
from recoexp.loading.spec import DatasetSpec
from recoexp.wording import counted


def read_wide(
    source: Source | InputFrame, spec: DatasetSpec, covariates: list[str | int]
) -> Entries:
    expected = Expectation(
        "ratings",
        [spec.columns.user or None, *covariates],
        lambda rows: _is_header(rows, spec),
        layout="wide",
    )
    return wide_entries(read_sheet(source, spec, expected), spec, covariates)


def wide_entries(sheet: Sheet, spec: DatasetSpec, covariates: list[str | int]) -> Entries:
    """`covariates` may also name columns of side tables."""
    named = {sheet.lookup(reference) for reference in covariates}
    others = tuple(each for each in sheet.columns if each in named)
    columns = [each for each in sheet.columns if each not in named]
    if sheet.has_header:
        columns = [each for each in columns if each.name or not each.blank.all()]
    ids = _id_column(sheet, columns, spec)
    columns = [each for each in columns if each not in (ids, sheet.frame_index)]
    if not columns:
        sheet.refuse(f"no column is left for the items. The file has {sheet.listing()}.")
    filled = [np.flatnonzero(~each.blank) for each in columns]
    cells = stack([_located(each).take(rows) for each, rows in zip(columns, filled, strict=True)])
    values = read_ratings(cells, spec, spec.stated_scale)
    rated = np.flatnonzero(~np.isnan(values))
    total = len(sheet) * len(columns)
    require_ratings(sheet.source, len(rated), total, "cell")
    rows = np.concatenate(filled)[rated]
    places = np.repeat(np.arange(len(columns)), [*map(len, filled)])[rated]
    users, items = _users(sheet, ids, rows), _items(sheet, columns, places)
    if not spec.scale:
        _refuse_other_numbers(sheet, columns, places, values[rated])
        _refuse_summaries(users, items)
    notes = _notes(sheet, ids, rows, places, len(columns))
    items = replace(items, where=cells.take(rated).where)
    unrated = total - len(rated)
    return Entries(sheet, users, items, values[rated], rows, others, "cell", unrated, notes)


def _located(column: Column) -> Column:
    return replace(column, where=lambda row: f"{column.where(row)}, {column.title}")


def _is_header(rows: list[Row], spec: DatasetSpec) -> bool | None:
    coding = Coding(spec)
    first = rows[0].cells[: rows[0].width]
    if isinstance(spec.columns.user, str) or role_of(first[0]) in ("user", "item"):
        return True
    if first[0] and names_rows(first[0]):
        return True
    words = sum(
        coding.value(cell) is None
        and all(coding.value(row.cells[i]) is not None for row in rows[1:] if i < len(row.cells))
        for i, cell in enumerate(first)
    )
    body = np.array([coding.value(cell) for row in rows[1:] for cell in row.cells[1:]], float)
    top = np.array([coding.value(cell) for cell in first[1:]], float)
    if words and (words >= np.count_nonzero(~np.isnan(top)) or _could_be_ids(top, body)):
        return True
    if not _could_be_ids(top, body):
        return None if words else False  # a word among ratings, or numbers among names
    lead = [row.cells[0] for row in rows[1:]]
    if not first[0] and all(lead) and len(set(lead)) == len(lead):
        return True  # the empty corner above a column of IDs
    return None


def _could_be_ids(values: Floats, ratings: Floats) -> bool:
    """Distinct whole numbers that count up, or that mostly lie outside the ratings' range."""
    if len(values) < 2 or np.any(values != np.floor(values)) or len(set(values)) < len(values):
        return False
    ratings = ratings[~np.isnan(ratings)]
    if len(values) > 2 and values[0] in (0, 1, 2) and np.all(np.diff(values) == 1):
        return True
    if len(values) >= 8 and np.all(np.diff(values) > 0):
        return True
    return bool(len(ratings) and np.mean((values < ratings.min()) | (values > ratings.max())) > 0.5)


def _id_column(sheet: Sheet, columns: list[Column], spec: DatasetSpec) -> Column | None:
    if spec.columns.user:
        return sheet.find(spec.columns.user, "columns.user")
    if spec.columns.user is False or not columns:
        return None
    index = sheet.frame_index
    if index is None:
        return _first_column_if_ids(sheet, columns, spec)
    if index.name or index.is_text:
        if role_of(index.name) == "item":
            sheet.refuse(f"the rows are items ({index.title}), but must be users. Transpose them.")
        return index
    return _first_column_if_ids(sheet, columns, spec) or index


def _first_column_if_ids(sheet: Sheet, columns: list[Column], spec: DatasetSpec) -> Column | None:
    first = columns[0]
    if sheet.has_header:
        if role_of(first.name) == "item" and plain(first.name) != "title":
            sheet.refuse(f"the rows are items ({first.title}), but must be users. Transpose them.")
        if role_of(first.name) == "user" or names_rows(first.name):
            return first
        if found := [each for each in columns if role_of(each.name) == "user"]:
            return found[0]
    coding = Coding(spec)
    values, words = coding.numbers(first)
    if len(first.labels) < len(first) or first.blank.any():
        return None
    if words.any():
        return first if words.mean() > 0.5 else None
    rest = [coding.numbers(each).values for each in columns[1:]]
    return first if rest and _could_be_ids(values[first.codes], np.concatenate(rest)) else None


def _users(sheet: Sheet, ids: Column | None, rows: np.ndarray) -> Column:
    if ids is None:
        codes, labels = encode(texts(map(str, sheet.row_numbers)))
        return Column("", 0, codes, labels, sheet.columns[0].where).take(rows)
    ids = ids.as_text()
    check_ids(sheet, ids, "user", np.bincount(rows, minlength=len(sheet)) > 0)
    return ids.take(rows)


def _items(sheet: Sheet, columns: list[Column], places: np.ndarray) -> Column:
    names = [each.name if sheet.has_header else str(i) for i, each in enumerate(columns, 1)]
    if "" in names:
        sheet.refuse(
            f"{columns[names.index('')].title} has no name in the header. Name it, or ignore it."
        )
    positions = [column.position for column in columns]
    originals = None
    if sheet.frame_header is not None and set(positions) <= set(sheet.frame_header.index):
        originals = pd.Index(sheet.frame_header.loc[positions].infer_objects())
    codes = places.astype(np.int32)
    items = Column("", 0, codes, texts(names), lambda _: sheet.source, originals=originals)
    return items.relabelled(names)


def _refuse_other_numbers(
    sheet: Sheet, columns: list[Column], places: np.ndarray, values: Floats
) -> None:
    """A full column far above the others is a count, an age or an ID."""
    parts = np.split(values, np.searchsorted(places, np.arange(1, len(columns))))
    ends = np.array([(part.min(), part.max()) for part in parts if len(part)])
    low, high = np.median(ends, axis=0)
    for column, part in zip(columns, parts, strict=True):
        if len(part) >= max(3, 0.9 * len(sheet)) and np.median(part) > high + max(high - low, 4):
            sheet.refuse(
                f"{column.title} runs from {part.min():g} to {part.max():g}, but most columns "
                f"run from {low:g} to {high:g}. List it under ignore or covariates, or name it "
                "as the user under columns. If it does hold ratings, state the scale."
            )


def _refuse_summaries(users: Column, items: Column) -> None:
    for ids, kind, mend in ((users, "row", "Remove it"), (items, "column", "Ignore it")):
        summary = np.array([*map(names_summary, ids.labels)], bool)
        ids.refuse(
            ids.rows_with(summary) & (np.cumsum(ids.rows_with(summary)) == 1),
            f"the {kind} {{}} seems to sum up the others. {mend}, "
            "or state the scale if it does hold ratings.",
        )


def _notes(
    sheet: Sheet, ids: Column | None, rows: np.ndarray, places: np.ndarray, width: int
) -> tuple[str, ...]:
    users = f"user = {ids.title}" if ids else "users numbered by row"
    items = "items named by the header" if sheet.has_header else "items numbered by column"
    notes = [f"Read {sheet.source} ({sheet.form}): {len(sheet):,} × {width:,}, {users}, {items}."]
    idle = len(sheet) - np.count_nonzero(np.bincount(rows))
    unrated = width - np.count_nonzero(np.bincount(places))
    if empty := [counted(int(n), noun) for n, noun in ((idle, "user"), (unrated, "item")) if n]:
        notes.append(f"Left out {' and '.join(empty)} without a rating.")
    return tuple(notes)
