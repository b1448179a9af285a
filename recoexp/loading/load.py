"""From an entry of `datasets` to a data set."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from recoexp.arrays import Array
from recoexp.data.covariates import Covariates
from recoexp.data.dataset import Dataset
from recoexp.data.ratings import Ratings
from recoexp.loading.builtin.datasets import read_builtin
from recoexp.loading.cleaning.duplicates import account_for_rows, settle_duplicates
from recoexp.loading.cleaning.given_splits import SplitParts, locate_split, union_of
from recoexp.loading.cleaning.minimums import frequent_enough
from recoexp.loading.cleaning.scaling import scaled
from recoexp.loading.cleaning.unrated import Tally, refuse_codes
from recoexp.loading.covariates.candidates import row_candidates, side_candidates
from recoexp.loading.covariates.choice import assign_sides, choose, covariates_note
from recoexp.loading.entries import Entries
from recoexp.loading.ids import look_alikes
from recoexp.loading.inputs import Inputs, open_input, read_inputs, read_sides
from recoexp.loading.layouts.side import SideSheet
from recoexp.loading.layouts.table import load_table
from recoexp.loading.sheet import Column
from recoexp.loading.spec import DatasetSpec
from recoexp.wording import counted


def load(spec: DatasetSpec, folder: Path, also: Sequence[str] = ()) -> Dataset:
    """Paths start from `folder`. Columns named in `also` become covariates too, if they exist."""
    if spec.layout == "table":
        return load_table(open_input(spec.path or spec.frame, folder, "the frame"), spec, also)
    inputs = read_builtin(spec, folder) if spec.builtin else read_inputs(spec, folder)
    # This comes before duplicates are averaged or `binarize` applies, as either would hide a code.
    _refuse_codes_for_unrated(inputs, spec)

    parts = [
        SplitParts(
            settle_duplicates(train, spec.duplicates), settle_duplicates(test, spec.duplicates)
        )
        for train, test in inputs.splits
    ]
    if inputs.main is None:
        whole = union_of(parts)
    else:
        whole = settle_duplicates(inputs.main, spec.duplicates)
        inputs = replace(inputs, main=None)  # frees the unsorted copy
    kept = frequent_enough(whole.entries, spec)
    splits = tuple(locate_split(whole.entries, split, kept) for split in parts)
    sides = [*inputs.sides, *read_sides(spec, folder, whole.entries)]

    entries = whole.entries
    if not kept.all():
        entries = entries.take(np.flatnonzero(kept))
    filtered = len(kept) - len(entries)
    if filtered or entries.unrated or parts:  # only then can an ID be left without a rating
        entries = replace(entries, users=entries.users.compact(), items=entries.items.compact())
    users, items = entries.users, entries.items

    values, scale, scale_notes = scaled(entries.ratings, spec, whole.levels)
    covariates, unused, covariate_notes = _covariates(entries, sides, inputs, spec, also)
    notes = (
        *_split_notes(parts, spec),
        *entries.notes,
        account_for_rows(whole, filtered),
        *look_alikes(users.labels, "users"),
        *look_alikes(items.labels, "items"),
        *scale_notes,
        *covariate_notes,
    )
    shape = (len(users.labels), len(items.labels))
    return Dataset(
        spec.name,
        Ratings(users.codes, items.codes, shape, covariates, values, scale),
        users.labels,
        items.labels,
        notes,
        times=entries.times if entries.times_are_seconds else None,
        splits=splits,
        unused=unused,
        frame_user_ids=_frame_ids(users),
        frame_item_ids=_frame_ids(items),
    )


def _refuse_codes_for_unrated(inputs: Inputs, spec: DatasetSpec) -> None:
    if spec.scale or spec.builtin:
        return  # it is known which values are ratings
    is_wide = spec.layout == "wide"
    if inputs.main is not None:
        sheet = inputs.main.sheet
        tally = Tally.of([inputs.main.ratings])
        refuse_codes(tally, spec, sheet.source, is_full=is_wide or sheet.is_full)
        return
    for train, test in inputs.splits:
        tally = Tally.of([train.ratings, test.ratings])
        refuse_codes(tally, spec, f"{train.sheet.source} and {test.sheet.source}", is_full=is_wide)


def _covariates(
    entries: Entries,
    sides: list[SideSheet],
    inputs: Inputs,
    spec: DatasetSpec,
    also: Sequence[str],
) -> tuple[Covariates, tuple[str, ...], list[str]]:
    """The covariates, the names of the columns that are not used, and notes on both."""
    candidates = row_candidates(entries, spec, inputs.covariates, inputs.categorical)
    notes = []
    for side in sides:
        joined, note = side_candidates(side, entries.ids(side.role).labels)
        candidates += joined
        notes.append(note)
    choice = choose(candidates, spec, also)
    covariates = assign_sides(choice.chosen, entries.users.codes, entries.items.codes)
    return covariates, choice.unused, [*notes, *covariates_note(covariates), *choice.notes]


def _frame_ids(ids: Column) -> Array | None:
    if ids.originals is None:
        return None
    return ids.originals.to_numpy(copy=True)


def _split_notes(splits: list[SplitParts], spec: DatasetSpec) -> list[str]:
    if spec.builtin and splits:
        return [f"Comes with {counted(len(splits), 'given split')}."]
    notes = []
    for split in splits:
        for part in split:
            notes.append(" ".join([*part.entries.notes, account_for_rows(part)]))
    return notes
