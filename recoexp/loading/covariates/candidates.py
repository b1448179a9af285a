"""The columns that could be covariates, each lined up with the users, the items or the ratings."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from recoexp.arrays import Array, Texts
from recoexp.data.covariates import Covariate
from recoexp.loading.covariates.kinds import to_covariate, without_unused_labels
from recoexp.loading.entries import Entries
from recoexp.loading.ids import check_ids
from recoexp.loading.layouts.side import SideSheet
from recoexp.loading.numbers import Coding, is_number
from recoexp.loading.sheet import Column
from recoexp.loading.spec import DatasetSpec, FileOptions
from recoexp.wording import counted, quoted


@dataclass(frozen=True, eq=False)
class Candidate:
    """A column that could be a covariate."""

    name: str
    column: Column
    side: str  # "user" or "item" for a side table's column, and "row" for the main file's
    rows: Array  # the column's row for each user, item or rating; -1 for none
    coding: Coding
    default: bool  # whether it is used without being listed under `covariates`
    categorical: bool = False
    is_time: bool = False  # whether it gives the ratings their times

    def read(self, categorical: bool) -> Covariate:
        found = self.rows >= 0
        column = self.column.take(self.rows[found]).compact()
        covariate = to_covariate(column, self.name, self.coding, categorical or self.categorical)
        values = np.full(len(found), covariate.missing_value, covariate.values.dtype)
        values[found] = covariate.values
        return without_unused_labels(replace(covariate, values=values))


def name_of(column: Column, side: str) -> str:
    """The column's name on one line. Without a header, it is a name like "user_2" or "column_4"."""
    name = " ".join(column.name.split())
    if name:
        return name
    if side == "row":
        return f"column_{column.position}"
    return f"{side}_{column.position}"


def row_candidates(
    entries: Entries, spec: DatasetSpec, defaults: Sequence[str], categorical: Sequence[str]
) -> list[Candidate]:
    """The other columns of the ratings' own file."""
    # That a rating of 0 is missing says nothing of a 0 in another column, so only words carry over.
    missing_words = [cell for cell in spec.missing or () if not is_number(str(cell))]
    coding = Coding(FileOptions(missing=missing_words or None))
    return [
        Candidate(
            name_of(column, "row"),
            column,
            "row",
            entries.rows,
            coding,
            default=column.name in defaults,
            categorical=column.name in categorical,
            is_time=column is entries.time_column,
        )
        for column in entries.other_columns
    ]


def side_candidates(side: SideSheet, ids: Texts) -> tuple[list[Candidate], str]:
    """A side table's columns, joined to these IDs, and a note of how many IDs it has."""
    sheet, key = side.sheet, side.key.as_text()
    check_ids(sheet, key, side.role)
    columns = side.other_columns()
    _, first_row_of_id = np.unique(key.codes, return_index=True)
    for column in columns:
        key.refuse(
            column.codes != column.codes[first_row_of_id[key.codes]],
            f"{side.role} {{}} already has a row, with another value in {column.title}. "
            f"Keep one row for each {side.role}, or set key to the column of IDs.",
        )
    key_codes = pd.Index(key.labels, object).get_indexer(ids)
    found = key_codes >= 0
    if not found.any():
        sheet.refuse(
            f"no ID in {key.title}, such as {quoted(key.labels[0])}, is a {side.role} of the "
            f"ratings, such as {quoted(ids[0])}. Set key to the column of IDs."
        )
    rows = np.where(found, first_row_of_id[key_codes], -1)
    candidates = [
        Candidate(
            name_of(column, side.role),
            column,
            side.role,
            rows,
            side.coding,
            default=column.name not in side.optional,
            categorical=column.name in side.categorical,
        )
        for column in columns
    ]
    note = (
        f"Read {sheet.source} ({sheet.form}): {counted(len(sheet), 'row')}, joined by {key.title} "
        f"to {int(found.sum()):,} of the {counted(len(ids), side.role)}."
    )
    return candidates, note
