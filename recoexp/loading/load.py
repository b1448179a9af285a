"""From an entry of `datasets` to a data set."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from recoexp.arrays import Mask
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
from recoexp.loading.formats.sources import locate, read_source
from recoexp.loading.ids import look_alikes
from recoexp.loading.layouts.long import read_long
from recoexp.loading.layouts.side import Side, join, read_side
from recoexp.loading.layouts.table import load_table
from recoexp.loading.layouts.wide import read_wide
from recoexp.loading.numbers import Coding, is_number
from recoexp.loading.spec import DatasetSpec, FileOptions
from recoexp.wording import counted


def load(spec: DatasetSpec, folder: Path, also: Sequence[str] = ()) -> Dataset:
    """Paths start from `folder`. Columns named in `also` become covariates too, if they exist."""
    if spec.layout == "table":
        assert spec.path is not None
        return load_table(read_source(locate(folder, spec.path)), spec, also)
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
        spec.name, ratings, users.labels, items.labels, notes, times, unused=choice.unused
    )


def _read_files(spec: DatasetSpec, folder: Path) -> Files:
    @cache
    def read(path: str) -> Entries:
        if spec.layout == "wide":
            named = [*(spec.covariates or ()), *(spec.categorical or ())]
            return read_wide(read_source(locate(folder, path)), spec, named)
        return read_long(read_source(locate(folder, path)), spec)

    main = read(spec.path) if spec.path else None
    return Files(main, [(read(each.train), read(each.test)) for each in spec.splits or ()])


def _read_sides(spec: DatasetSpec, folder: Path, entries: Entries) -> list[Side]:
    tables = (("user", spec.users, entries.users), ("item", spec.items, entries.items))
    return [
        read_side(read_source(locate(folder, table.path)), table, role, ids)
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
