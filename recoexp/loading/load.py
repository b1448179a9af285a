"""From an entry of `datasets` to a data set."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from recoexp.arrays import Array
from recoexp.data.covariates import Covariates
from recoexp.data.dataset import Dataset
from recoexp.data.ratings import Ratings
from recoexp.data.scale import Scale
from recoexp.loading.builtin.datasets import read_builtin
from recoexp.loading.cleaning.duplicates import DistinctEntries, account_for_rows, settle_duplicates
from recoexp.loading.cleaning.given_splits import SplitParts, locate_split, union_of
from recoexp.loading.cleaning.interactions import (
    add_up_interactions,
    located_recurrences,
    notes_on_counts,
)
from recoexp.loading.cleaning.minimums import frequent_enough
from recoexp.loading.cleaning.scaling import scaled
from recoexp.loading.cleaning.unrated import Tally, refuse_codes
from recoexp.loading.covariates.candidates import row_candidates, side_candidates
from recoexp.loading.covariates.choice import assign_sides, choose, covariates_note
from recoexp.loading.covariates.summaries import Summaries
from recoexp.loading.entries import Entries
from recoexp.loading.ids import look_alikes
from recoexp.loading.inputs import Inputs, open_input, read_inputs, read_sides
from recoexp.loading.layouts.side import SideSheet
from recoexp.loading.layouts.table import load_table
from recoexp.loading.sheet import Column
from recoexp.loading.spec import DatasetSpec
from recoexp.wording import counted, listed


def load(spec: DatasetSpec, folder: Path, also: Sequence[str] = ()) -> Dataset:
    """Paths start from `folder`. Columns named in `also` become covariates too, if they exist."""
    if spec.layout == "table":
        return load_table(open_input(spec.path or spec.frame, folder, "the frame"), spec, also)
    inputs = read_builtin(spec, folder) if spec.builtin else read_inputs(spec, folder)
    are_interactions = inputs.are_interactions(spec)
    # This comes before duplicates are averaged or a threshold applies, as either would hide a code.
    if not are_interactions or spec.min_rating is not None:
        _refuse_codes_for_unrated(inputs, spec)

    def one_for_each_pair(entries: Entries) -> DistinctEntries:
        if are_interactions:
            return add_up_interactions(entries, spec)
        return settle_duplicates(entries, spec.duplicates)

    parts = [SplitParts(*map(one_for_each_pair, files)) for files in inputs.splits]
    if inputs.main is None:
        whole = union_of(parts)
    else:
        whole = one_for_each_pair(inputs.main)
        inputs = replace(inputs, main=None)  # frees the unsorted copy
    kept = frequent_enough(whole.entries, spec)
    splits, selections = [], {}
    for number, split_parts in enumerate(parts, 1):
        split, selection = locate_split(whole.entries, split_parts, kept)
        splits.append(split)
        if selection is not None:
            selections[number] = selection
    sides = [*inputs.sides, *read_sides(spec, folder, whole.entries)]

    entries = whole.entries
    if not kept.all():
        entries = entries.take(np.flatnonzero(kept))
    filtered = len(kept) - len(entries)
    if filtered or entries.unrated or whole.unliked or parts:  # an ID can be left without a rating
        entries = replace(entries, users=entries.users.compact(), items=entries.items.compact())
    users, items = entries.users, entries.items

    count_notes = []
    if are_interactions:
        values = entries.ratings.values()
        scale = Scale(float(values.min()), float(values.max()))
        scale_notes: list[str] = []
    else:
        values, scale, scale_notes = scaled(entries.ratings, spec, whole.levels)
        count_notes = notes_on_counts(entries, spec)
    covariates, unused, covariate_notes = _covariates(entries, sides, inputs, spec, also)
    notes = (
        *_split_notes(parts, spec),
        *entries.notes,
        account_for_rows(whole, filtered),
        *look_alikes(users.labels, "users"),
        *look_alikes(items.labels, "items"),
        *scale_notes,
        *count_notes,
        *covariate_notes,
    )
    shape = (len(users.labels), len(items.labels))
    ratings = Ratings(users.codes, items.codes, shape, covariates, values, scale)
    return Dataset(
        spec.name,
        replace(ratings, are_interactions=are_interactions),
        users.labels,
        items.labels,
        notes,
        times=entries.times,
        time_format=entries.time_format,
        recurrences=located_recurrences(entries),
        splits=tuple(splits),
        selections=selections,
        looks_like_counts=bool(count_notes),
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
    for files in inputs.splits:
        tally = Tally.of([file.ratings for file in files])
        refuse_codes(tally, spec, listed(file.sheet.source for file in files), is_full=is_wide)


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
    choice = choose(candidates, spec, also, Summaries(entries))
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
        for part in split.files:
            notes.append(" ".join([*part.entries.notes, account_for_rows(part)]))
    return notes
