"""Plain tables, in which one column is predicted from the others."""

from collections.abc import Sequence

import numpy as np

from recoexp.arrays import Mask
from recoexp.data.covariates import Covariates
from recoexp.data.dataset import Dataset
from recoexp.data.ratings import Ratings
from recoexp.data.scale import UNBOUNDED
from recoexp.loading.cleaning.covariate_choice import Candidate, choose, covariates_note, name_of
from recoexp.loading.cleaning.scaling import scaled
from recoexp.loading.formats.frames import InputFrame
from recoexp.loading.formats.raw import Row
from recoexp.loading.formats.reader import Expectation, read_sheet
from recoexp.loading.formats.sources import Source
from recoexp.loading.names import names_summary
from recoexp.loading.numbers import Coding, is_number, read_ratings
from recoexp.loading.sheet import Sheet, texts
from recoexp.loading.spec import DatasetSpec, FileOptions
from recoexp.wording import counted


def load_table(source: Source | InputFrame, spec: DatasetSpec, also: Sequence[str]) -> Dataset:
    assert spec.target is not None
    named = [spec.target, spec.unique, *(spec.covariates or ())]
    sheet = read_sheet(source, spec, Expectation("rows", named, lambda r: _is_header(r, spec)))
    target = sheet.find(spec.target, "target")
    values = read_ratings(target, spec, spec.stated_scale)
    _refuse_summary(sheet)
    known, first = ~np.isnan(values), _first_of_each(sheet, spec)
    rows = np.flatnonzero(known & first)
    if not len(rows):
        sheet.refuse(f"there are no rows with a value in {target.title}.")
    coding = Coding(FileOptions(missing=spec.missing))
    key = sheet.find(spec.unique, "unique") if spec.unique else None
    candidates = [
        Candidate(name_of(each, "row"), each, "row", rows, coding, default=each is not key)
        for each in sheet.columns
        if each is not target and (each.name or not (sheet.has_header or each.blank.all()))
    ]
    chosen, unused, choice_notes = choose(candidates, spec, also)
    covariates = Covariates(rows=tuple(covariate for _, covariate in chosen))
    values, scale, scale_notes = scaled(values[rows], spec)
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


def _is_header(rows: list[Row], spec: DatasetSpec) -> bool:
    if isinstance(spec.target, int) and spec.target <= len(rows[0].cells):
        cell = rows[0].cells[spec.target - 1]
        return Coding(spec).value(cell) is None and not is_number(rows[0].cells[0])
    return True


def _refuse_summary(sheet: Sheet) -> None:
    """A last row that begins with a word such as "Total", which no other row has there."""
    column = next((each for each in sheet.columns if not each.blank[-1]), sheet.columns[0])
    alike = column.codes == column.codes[-1]
    if names_summary(column.text_at(-1)) and alike.sum() == 1:
        column.refuse(alike, "the row {} seems to sum up the others. Remove it, or rename it.")


def _first_of_each(sheet: Sheet, spec: DatasetSpec) -> Mask:
    """Rows with a blank in the `unique` column are not repeats of each other."""
    if not spec.unique:
        return np.ones(len(sheet), bool)
    column = sheet.find(spec.unique, "unique")
    first = column.blank
    first[np.unique(column.codes, return_index=True)[1]] = True
    return first
