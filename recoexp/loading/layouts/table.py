"""Plain tables, in which one column is predicted from the others."""

from collections.abc import Sequence

import numpy as np

from recoexp.arrays import Array, Mask
from recoexp.data.covariates import Covariates
from recoexp.data.dataset import Dataset
from recoexp.data.ratings import Ratings
from recoexp.data.scale import UNBOUNDED
from recoexp.loading.cleaning.scaling import scaled
from recoexp.loading.covariates.candidates import Candidate, name_of
from recoexp.loading.covariates.choice import choose, covariates_note
from recoexp.loading.formats.header import Expectation
from recoexp.loading.formats.reader import FileOrFrame, read_sheet
from recoexp.loading.formats.rows import Row
from recoexp.loading.names import names_summary
from recoexp.loading.numbers import Coding, is_number, read_ratings
from recoexp.loading.sheet import Column, Sheet, texts
from recoexp.loading.spec import DatasetSpec, FileOptions
from recoexp.wording import counted


def load_table(source: FileOrFrame, spec: DatasetSpec, also: Sequence[str]) -> Dataset:
    assert spec.target is not None
    named = [spec.target, spec.unique, *(spec.covariates or ())]
    expected = Expectation("rows", named, is_header=lambda rows: _is_header(rows, spec))
    sheet = read_sheet(source, spec, expected)
    target = sheet.find(spec.target, "target")
    targets = read_ratings(target, spec, spec.stated_scale)
    _refuse_summary(sheet)
    known, first = targets.known(), _first_of_each(sheet, spec)
    rows = np.flatnonzero(known & first)
    if not len(rows):
        sheet.refuse(f"there are no rows with a value in {target.title}.")
    chosen, unused, choice_notes = choose(_candidates(sheet, target, rows, spec), spec, also)
    covariates = Covariates(rows=tuple(covariate for _, covariate in chosen))
    values, scale, scale_notes = scaled(targets.take(rows), spec)
    if not (spec.scale or scale.binary):
        scale = UNBOUNDED
    notes = (
        f"Read {sheet.source} ({sheet.form}): target = {target.title}.",
        f"{counted(len(sheet), 'row')}: {len(rows):,} kept, {int((first & ~known).sum()):,} "
        f"without a target, {int((~first).sum()):,} repeated.",
        *scale_notes,
        *covariates_note(covariates, "rows"),
        *choice_notes,
    )
    zeros, no_id = np.zeros(len(rows), np.int32), texts([""])
    ratings = Ratings(zeros, zeros, (1, 1), covariates, values, scale, is_table=True)
    return Dataset(
        spec.name, ratings, no_id, no_id, notes, target=name_of(target, "row"), unused=unused
    )


def _candidates(sheet: Sheet, target: Column, rows: Array, spec: DatasetSpec) -> list[Candidate]:
    coding = Coding(FileOptions(missing=spec.missing))
    key = None
    if spec.unique:
        key = sheet.find(spec.unique, "unique")
    usable = sheet.usable_columns()
    candidates = []
    for column in sheet.columns:
        # An empty column that has a name is kept, so that a note can say why it is not used.
        if column is not target and (column.name or column in usable):
            name = name_of(column, "row")
            candidates.append(Candidate(name, column, "row", rows, coding, column is not key))
    return candidates


def _is_header(rows: list[Row], spec: DatasetSpec) -> bool:
    """Whether the first row is a header. It is, unless a target given by position has a value."""
    if isinstance(spec.target, int) and spec.target <= len(rows[0].cells):
        cell = rows[0].cells[spec.target - 1]
        return Coding(spec).value(cell) is None and not is_number(rows[0].cells[0])
    return True


def _refuse_summary(sheet: Sheet) -> None:
    """Refuse a last row that begins with a word such as "Total", which no other row has there."""
    filled = [column for column in sheet.columns if column.text_at(-1)]
    if not filled:
        return
    column = filled[0]
    alike = column.codes == column.codes[-1]
    if names_summary(column.text_at(-1)) and alike.sum() == 1:
        column.refuse(alike, "the row {} seems to sum up the others. Remove it, or rename it.")


def _first_of_each(sheet: Sheet, spec: DatasetSpec) -> Mask:
    """Which rows are the first with their value in the `unique` column, or have a blank there."""
    if not spec.unique:
        return np.ones(len(sheet), bool)
    column = sheet.find(spec.unique, "unique")
    first = column.blank
    first[np.unique(column.codes, return_index=True)[1]] = True
    return first
