"""Training and test sets that come as files or frames."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from recoexp.arrays import Array, Floats, Mask
from recoexp.data.dataset import Recurrences
from recoexp.data.splits import Split
from recoexp.errors import DataError
from recoexp.loading.cleaning.duplicates import DistinctEntries
from recoexp.loading.cleaning.sorting import pair_keys, sort_pairs
from recoexp.loading.entries import Entries
from recoexp.loading.ids import loose_spelling
from recoexp.loading.numbers import CodedValues
from recoexp.loading.sheet import Column, stack
from recoexp.wording import quoted


class SplitParts(NamedTuple):
    train: DistinctEntries
    test: DistinctEntries
    selection: DistinctEntries | None = None

    @property
    def files(self) -> list[DistinctEntries]:
        return [part for part in (self.train, self.selection, self.test) if part]


def union_of(splits: Sequence[SplitParts]) -> DistinctEntries:
    """Every pair that is in any part of the splits, once."""
    parts: list[DistinctEntries] = []
    for split in splits:
        for held_out in split.files[1:]:
            _refuse_respelt_ids(split.train.entries, held_out.entries)
        parts.extend(split.files)
    entries, is_duplicate = sort_pairs(_concatenate([part.entries for part in parts]))
    return DistinctEntries(entries.take(np.flatnonzero(~is_duplicate)), levels=_given_levels(parts))


def _concatenate(files: list[Entries]) -> Entries:
    rows = []
    of_each_file = []
    rows_before = 0
    for file in files:
        rows.append(file.rows + rows_before)
        if file.recurrences:
            own_rows, times, counts = file.recurrences
            of_each_file.append((own_rows + rows_before, times, counts))
        rows_before += len(file.sheet)
    recurrences = None
    if of_each_file:
        recurrences = Recurrences(*map(np.concatenate, zip(*of_each_file, strict=True)))
    return Entries(
        sheet=files[0].sheet,
        users=stack([file.users for file in files]),
        items=stack([file.items for file in files]),
        ratings=CodedValues.of(np.concatenate([file.ratings.values() for file in files])),
        other_columns=_shared_columns(files),
        unit="distinct pair",
        unrated=0,
        notes=(),
        taken_rows=np.concatenate(rows),
        times=_all_times(files),
        time_format=files[0].time_format,
        value_name=files[0].value_name,
        recurrences=recurrences,
    )


def _shared_columns(files: list[Entries]) -> tuple[Column, ...]:
    """The files' other columns, one file below the other, if all files have the same ones."""
    names = [column.name for column in files[0].other_columns]
    for file in files:
        if [column.name for column in file.other_columns] != names:
            return ()
    by_file = [file.other_columns for file in files]
    return tuple(stack(same_column) for same_column in zip(*by_file, strict=True))


def _all_times(files: list[Entries]) -> Floats | None:
    if all(file.times is None for file in files):
        return None
    times = []
    for file in files:
        if file.times is None:
            times.append(np.full(len(file), np.nan))
        else:
            times.append(file.times)
    return np.concatenate(times)


def _given_levels(parts: list[DistinctEntries]) -> Floats | None:
    """The distinct ratings before any were averaged, or None if none was."""
    if all(part.levels is None for part in parts):
        return None
    levels = []
    for part in parts:
        if part.levels is None:
            levels.append(part.entries.ratings.levels())
        else:
            levels.append(part.levels)
    return np.unique(np.concatenate(levels))


def _refuse_respelt_ids(train: Entries, test: Entries) -> None:
    """A program that saved one of the files may have made 007 into 7, and so into a new user."""
    for role in ("user", "item"):
        train_ids = set(train.ids(role).compact().labels)
        test_ids = test.ids(role).compact().labels
        only_in_test = [label for label in test_ids if label not in train_ids]
        only_in_train = {_bare_spelling(label): label for label in train_ids.difference(test_ids)}
        respelt = [label for label in only_in_test if _bare_spelling(label) in only_in_train]
        # Large sets of IDs, such as ISBNs as people typed them, have a few such pairs by chance.
        if respelt and len(respelt) >= min(len(only_in_test) / 2, len(test_ids) / 10):
            other = only_in_train[_bare_spelling(respelt[0])]
            test.sheet.refuse(
                f"{len(respelt):,} of its {role}s match those of {train.sheet.source} only "
                f"without their leading zeros, case or .0, such as {quoted(respelt[0])} and "
                f"{quoted(other)}. Write the IDs alike in both files. If they do differ, give a "
                "file with all the ratings under path."
            )


def _bare_spelling(label: str) -> str:
    return loose_spelling(label).lstrip("0")


def locate_split(whole: Entries, parts: SplitParts, kept: Mask) -> tuple[Split, Array | None]:
    """The split, and its selection set if it has one, among the ratings of `whole` that are `kept`.

    A selection set may lie inside the training set or beside it.
    """
    files = [part.entries for part in parts.files]
    positions = [_positions(whole, file) for file in files]
    for name, file, seen in zip(("training", "selection"), files[:-1], positions, strict=False):
        _refuse(
            files[-1],
            np.isin(positions[-1], seen),
            f"are also in the {name} {file.sheet.noun} ({file.sheet.source}). A method would be "
            "tested on ratings that it has seen: remove them from one of the two.",
        )
    located = []
    for file, its_positions in zip(files, positions, strict=True):
        _refuse_other_values(whole, file, its_positions)
        located.append(_among_kept(file, its_positions, kept))
    split = Split(located[0], located[-1])
    if parts.selection is None:
        return split, None
    if np.isin(split.train, located[1]).all():
        files[1].sheet.refuse(
            "this selection set holds all training ratings, so none can be fitted."
        )
    return split, located[1]


def _among_kept(part: Entries, positions: Array, kept: Mask) -> Array:
    positions = positions[kept[positions]]
    if not len(positions):
        part.sheet.refuse("min_user_ratings and min_item_ratings leave no rating here.")
    new_positions = np.cumsum(kept) - 1
    return np.sort(new_positions[positions])


def _positions(whole: Entries, part: Entries) -> Array:
    """Where each of the part's ratings is in `whole`, which must have them all."""
    users, items = _codes_in(whole.users, part.users), _codes_in(whole.items, part.items)
    item_count = len(whole.items.labels)
    keys = pair_keys(whole.users.codes, whole.items.codes, item_count)
    wanted = pair_keys(users, items, item_count)
    positions = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
    _refuse(
        part,
        (users < 0) | (items < 0) | (keys[positions] != wanted),
        f"have no rating in {whole.sheet.source}. Remove path to use the splits' files alone.",
    )
    return positions


def _refuse_other_values(whole: Entries, part: Entries, positions: Array) -> None:
    differ = whole.ratings.take(positions).values() != part.ratings.values()
    other = whole.items.where(int(positions[differ.argmax()]))
    _refuse(part, differ, f"have another rating or count at {other}. A pair can have only one.")


def _codes_in(known: Column, ids: Column) -> Array:
    """The code that each of the IDs has among the known ones, or -1."""
    return pd.Index(known.labels, object).get_indexer(ids.labels)[ids.codes]


def _refuse(part: Entries, wrong: Mask, problem: str) -> None:
    if wrong.any():
        entry = int(wrong.argmax())
        raise DataError(f"{part.items.where(entry)}: {part.describe_pair(entry)} {problem}")
