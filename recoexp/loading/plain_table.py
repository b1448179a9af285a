"""Plain tables, in which one column is predicted from the others."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from recoexp.arrays import Array, Mask
from recoexp.data.covariates import Covariates
from recoexp.data.dataset import Dataset
from recoexp.data.ratings import Ratings
from recoexp.data.scale import UNBOUNDED
from recoexp.loading.cleaning.scale import scaled
from recoexp.loading.covariates.candidates import Candidate, name_of
from recoexp.loading.covariates.choice import choose_covariates
from recoexp.loading.formats.header import Expectation, Row
from recoexp.loading.formats.reader import FileOrFrame, read_table
from recoexp.loading.names import names_summary
from recoexp.loading.numbers import Coding, is_number, read_ratings
from recoexp.loading.spec import DatasetSpec, FileOptions
from recoexp.loading.table import Heading, Table, is_blank, refuse_cell, text_at, texts
from recoexp.wording import counted


def load_plain_table(source: FileOrFrame, spec: DatasetSpec, also: Sequence[str]) -> Dataset:
    assert spec.target is not None
    named = [spec.target, spec.unique, *(spec.covariates or ())]
    expected = Expectation("rows", named, is_header=lambda rows: _is_header(rows, spec))
    table = read_table(source, spec, expected)
    target = table.find(spec.target, "target")
    targets = read_ratings(table[target], spec, spec.stated_scale)
    _refuse_summary(table)
    known, first = targets.notna(), _first_of_each(table, spec)
    rows = np.flatnonzero(known & first)
    if not len(rows):
        table.refuse(f"there are no rows with a value in {target.title}.")
    values, scale, scale_notes = scaled(pd.Series(targets[rows]), spec)
    if not (spec.scale or scale.binary):
        scale = UNBOUNDED
    zeros = np.zeros(len(rows), np.int32)
    ratings = Ratings(zeros, zeros, (1, 1), Covariates(), values, scale, is_table=True)
    candidates = _candidates(table, target, rows, spec)
    covariates, unused, covariate_notes = choose_covariates(candidates, ratings, spec, also)
    notes = (
        f"Read {table.source} ({table.form}): target = {target.title}.",
        f"{counted(len(table), 'row')}: {len(rows):,} kept, {int((first & ~known).sum()):,} "
        f"without a target, {int((~first).sum()):,} repeated.",
        *scale_notes,
        *covariate_notes,
    )
    ratings, no_id = replace(ratings, covariates=covariates), texts([""])
    return Dataset(
        spec.name, ratings, no_id, no_id, notes, target=name_of(target, "row"), unused=unused
    )


def _candidates(table: Table, target: Heading, rows: Array, spec: DatasetSpec) -> list[Candidate]:
    coding = Coding(FileOptions(missing=spec.missing))
    key = None
    if spec.unique:
        key = table.find(spec.unique, "unique")
    candidates = []
    for column in table.columns:
        # An empty column that has a name is kept, so that a note can say why it is not used.
        is_usable = column.name or not (table.has_header or table.is_empty(column))
        if column is not target and is_usable:
            name = name_of(column, "row")
            candidates.append(
                Candidate(name, table[column], "row", rows, coding, column is not key)
            )
    return candidates


def _is_header(rows: list[Row], spec: DatasetSpec) -> bool:
    """Whether the first row is a header. It is, unless a target given by position has a value."""
    if isinstance(spec.target, int) and spec.target <= len(rows[0].cells):
        cell = rows[0].cells[spec.target - 1]
        return Coding(spec).value(cell) is None and not is_number(rows[0].cells[0])
    return True


def _refuse_summary(table: Table) -> None:
    """Refuse a last row that begins with a word such as "Total", which no other row has there."""
    last_row = {column: text_at(table[column], -1) for column in table.columns}
    column, text = next((column, text) for column, text in last_row.items() if text)
    if names_summary(text) and (table[column] == text).sum() == 1:
        refuse_cell(
            table[column], -1, "the row {} seems to sum up the others. Remove it, or rename it."
        )


def _first_of_each(table: Table, spec: DatasetSpec) -> Mask:
    """Which rows are the first with their value in the `unique` column, or have a blank there."""
    if not spec.unique:
        return np.ones(len(table), bool)
    cells = table[table.find(spec.unique, "unique")]
    return ~cells.duplicated().to_numpy() | is_blank(cells)
