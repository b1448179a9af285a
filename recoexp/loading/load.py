"""From an entry of `datasets` to a data set."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from recoexp.arrays import Array, Mask
from recoexp.data.dataset import Dataset
from recoexp.data.ratings import Ratings
from recoexp.loading.builtin.datasets import Files, read_builtin
from recoexp.loading.cleaning.covariate_choice import (
    Candidate,
    choose,
    covariates_note,
    name_of,
    place,
)
from recoexp.loading.cleaning.given_splits import Parts, locate_split, refuse_respelt_ids, union
from recoexp.loading.cleaning.repeats import Distinct, account, frequent, settle_repeats
from recoexp.loading.cleaning.scaling import scaled
from recoexp.loading.cleaning.unrated import refuse_codes
from recoexp.loading.entries import Entries
from recoexp.loading.formats.frames import InputFrame
from recoexp.loading.formats.sources import Source, locate, read_source
from recoexp.loading.given_frame import GivenFrame
from recoexp.loading.ids import look_alikes
from recoexp.loading.layouts.long import read_long
from recoexp.loading.layouts.side import Side, join, read_side
from recoexp.loading.layouts.table import load_table
from recoexp.loading.layouts.wide import read_wide
from recoexp.loading.numbers import Coding, is_number
from recoexp.loading.sheet import Column
from recoexp.loading.spec import DatasetSpec, FileOptions
from recoexp.wording import counted


def load(spec: DatasetSpec, folder: Path, also: Sequence[str] = ()) -> Dataset:
    """Paths start from `folder`. Columns named in `also` become covariates too, if they exist."""
    if spec.layout == "table":
        return load_table(_open(spec.path or spec.frame, folder, "the frame"), spec, also)
    files = read_builtin(spec, folder) if spec.builtin else _read_files(spec, folder)
    _refuse_codes_in(files, spec)
    parts = [
        (settle_repeats(train, spec.duplicates), settle_repeats(test, spec.duplicates))
        for train, test in files.splits
    ]
    if files.main is None:
        for pair in parts:
            refuse_respelt_ids(pair)
        whole = union([part for pair in parts for part in pair])
    else:
        whole = settle_repeats(files.main, spec.duplicates)
        files = replace(files, main=None)  # frees the unsorted copy
    kept = frequent(whole.entries, spec)
    splits = tuple(locate_split(whole.entries, pair, kept) for pair in parts)
    dataset = _assemble(whole, kept, files, _read_sides(spec, folder, whole.entries), spec, also)
    return replace(dataset, splits=splits, notes=(*_split_notes(parts, spec), *dataset.notes))


def _refuse_codes_in(files: Files, spec: DatasetSpec) -> None:
    """Before repeats are averaged or `binarize` applies, either of which would hide a code."""
    is_wide = spec.layout == "wide"
    if files.main is not None:
        main = files.main
        refuse_codes(main.values, spec, main.sheet.source, is_full=is_wide or main.sheet.is_full)
        return
    for train, test in files.splits:
        values = np.concatenate([train.values, test.values])
        refuse_codes(values, spec, f"{train.sheet.source} and {test.sheet.source}", is_full=is_wide)


def _assemble(
    whole: Distinct,
    kept: Mask,
    files: Files,
    sides: list[Side],
    spec: DatasetSpec,
    also: Sequence[str],
) -> Dataset:
    entries = whole.entries if kept.all() else whole.entries.take(np.flatnonzero(kept))
    users, items = entries.users.compact(), entries.items.compact()
    entries = replace(entries, users=users, items=items)
    values, scale, scale_notes = scaled(entries.values, spec, whole.levels)
    candidates, side_notes = _candidates(entries, sides, files, spec)
    choice = choose(candidates, spec, also)
    covariates = place(choice.chosen, users.codes, items.codes)
    notes = (
        *entries.notes,
        account(whole, len(kept) - len(entries)),
        *look_alikes(users.labels, "users"),
        *look_alikes(items.labels, "items"),
        *scale_notes,
        *side_notes,
        *covariates_note(covariates),
        *choice.notes,
    )
    shape = (len(users.labels), len(items.labels))
    ratings = Ratings(users.codes, items.codes, shape, covariates, values, scale)
    times = entries.times if entries.dated else None
    return Dataset(
        spec.name,
        ratings,
        users.labels,
        items.labels,
        notes,
        times,
        unused=choice.unused,
        frame_user_ids=_frame_ids(users),
        frame_item_ids=_frame_ids(items),
    )


def _frame_ids(ids: Column) -> Array | None:
    if ids.originals is None:
        return None
    return ids.originals.to_numpy(copy=True)


def _read_files(spec: DatasetSpec, folder: Path) -> Files:
    @cache
    def read(given: str | GivenFrame, frame_name: str) -> Entries:
        source = _open(given, folder, frame_name)
        if spec.layout == "wide":
            named = [*(spec.covariates or ()), *(spec.categorical or ())]
            return read_wide(source, spec, named)
        return read_long(source, spec)

    main = None
    given = spec.path or spec.frame
    if given:
        main = read(given, "the frame")
    splits = []
    for number, split in enumerate(spec.splits or (), 1):
        train = read(split.train, f"the training frame of split {number}")
        splits.append((train, read(split.test, f"the test frame of split {number}")))
    return Files(main, splits)


def _open(given: str | GivenFrame | None, folder: Path, frame_name: str) -> Source | InputFrame:
    if isinstance(given, str):
        return read_source(locate(folder, given))
    assert given is not None and given.frame is not None
    return InputFrame(frame_name, given.frame)


def _read_sides(spec: DatasetSpec, folder: Path, entries: Entries) -> list[Side]:
    tables = (("user", spec.users, entries.users), ("item", spec.items, entries.items))
    return [
        read_side(
            _open(table.path or table.frame, folder, f"the frame of {role}s"), table, role, ids
        )
        for role, table, ids in tables
        if table
    ]


def _candidates(
    entries: Entries, sides: list[Side], files: Files, spec: DatasetSpec
) -> tuple[list[Candidate], list[str]]:
    # That a rating of 0 is missing says nothing of a 0 in another column.
    words = [each for each in spec.missing or () if not is_number(str(each))]
    coding = Coding(FileOptions(missing=words or None))
    candidates = [
        Candidate(
            name_of(each, "row"),
            each,
            "row",
            entries.rows,
            coding,
            default=each.name in files.covariates,
            categorical=each.name in files.categorical,
        )
        for each in entries.others
    ]
    notes = []
    for side in (*files.sides, *sides):
        joined, note = join(side, (entries.users if side.role == "user" else entries.items).labels)
        candidates += joined
        notes.append(note)
    return candidates, notes


def _split_notes(parts: list[Parts], spec: DatasetSpec) -> list[str]:
    if spec.builtin:
        return [f"Comes with {counted(len(parts), 'given split')}."] if parts else []
    return [" ".join([*part.entries.notes, account(part)]) for pair in parts for part in pair]
