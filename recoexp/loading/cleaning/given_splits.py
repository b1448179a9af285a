"""Training and test sets that come as files or frames.

A split is given as its files' readings: the training set, any selection set, and the test set.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from recoexp.arrays import Array, Floats, Mask
from recoexp.data.splits import Split
from recoexp.errors import DataError
from recoexp.loading.cleaning.pairs import sort_pairs
from recoexp.loading.cleaning.scale import Tally
from recoexp.loading.ids import loose_spelling
from recoexp.loading.reading import IDS, Reading
from recoexp.loading.table import Table, by_row, compact, labels_of, stack
from recoexp.wording import quoted


def union_of(splits: Sequence[Sequence[Reading]]) -> Reading:
    """Every pair that is in any file of the splits, as it is in the first that has it."""
    files: list[Reading] = []
    for train, *held_out in splits:
        for file in held_out:
            _refuse_respelt_ids(train, file)
        files += [train, *held_out]
    first_rows = np.cumsum([0, *(len(file.table) for file in files)])
    parts, recurrences = [], []
    for file, first_row in zip(files, first_rows, strict=False):
        part = file.ratings.drop(columns=list(IDS)).astype(float)
        parts.append(part.set_axis(part.index + first_row))
        if file.recurrences is not None:
            part = file.recurrences.astype(float)
            recurrences.append(part.set_axis(part.index + first_row))
    ratings = pd.concat(parts)
    for role in IDS:
        ratings[role] = union_categoricals([file.ratings[role] for file in files])
    ratings, is_duplicate = sort_pairs(ratings)

    table = _shared_columns(files, first_rows)
    left_out = {"repeated": 0}
    if "rating" in files[0].roles:
        left_out = {"unrated": 0, "repeated": 0}
    return replace(
        files[0],
        table=table,
        ratings=ratings[~is_duplicate],
        other_columns=table.columns,
        notes=(),
        unit="distinct pair",
        left_out=left_out,
        frame_ids=_shared_frame_ids(files),
        unaveraged=_unaveraged(files),
        recurrences=pd.concat(recurrences) if recurrences else None,
    )


def _shared_columns(files: list[Reading], first_rows: Array) -> Table:
    """The files' other columns, one file below the other, if all files have the same ones."""

    def where(row: int) -> str:
        number = int(np.searchsorted(first_rows, row, "right")) - 1
        return files[number].table.place(row - first_rows[number])

    columns = {}
    if len({tuple(column.name for column in file.other_columns) for file in files}) == 1:
        for place, column in enumerate(files[0].other_columns):
            heading = replace(column, where=where)
            parts = [file.table[file.other_columns[place]] for file in files]
            columns[heading] = stack(parts, heading)
    cells = pd.DataFrame(columns, pd.RangeIndex(first_rows[-1]))
    return replace(files[0].table, cells=cells, where=where)


def _shared_frame_ids(files: list[Reading]) -> dict[str, pd.Series]:
    shared = {}
    for role in IDS:
        if all(role in file.frame_ids for file in files):
            parts = [file.frame_ids[role] for file in files]
            if len({part.dtype for part in parts}) > 1:
                parts = [part.astype(object) for part in parts]  # floats would round long IDs
            shared[role] = pd.concat(parts)
    return shared


def _unaveraged(files: list[Reading]) -> Floats | None:
    if all(file.unaveraged is None for file in files):
        return None
    levels = []
    for file in files:
        if file.unaveraged is None:
            levels.append(Tally.of(file.ratings["rating"]).levels)
        else:
            levels.append(file.unaveraged)
    return np.unique(np.concatenate(levels))


def _refuse_respelt_ids(train: Reading, test: Reading) -> None:
    """A program that saved one of the files may have made 007 into 7, and so into a new user."""
    for role in IDS:
        train_ids = set(labels_of(compact(train.ratings[role])))
        test_ids = labels_of(compact(test.ratings[role]))
        only_in_test = [label for label in test_ids if label not in train_ids]
        only_in_train = {_bare_spelling(label): label for label in train_ids.difference(test_ids)}
        respelt = [label for label in only_in_test if _bare_spelling(label) in only_in_train]
        # Large sets of IDs, such as ISBNs as people typed them, have a few such pairs by chance.
        if respelt and len(respelt) >= min(len(only_in_test) / 2, len(test_ids) / 10):
            other = only_in_train[_bare_spelling(respelt[0])]
            test.table.refuse(
                f"{len(respelt):,} of its {role}s match those of {train.table.source} only "
                f"without their leading zeros, case or .0, such as {quoted(respelt[0])} and "
                f"{quoted(other)}. Write the IDs alike in both files. If they do differ, give a "
                "file with all the ratings under path."
            )


def _bare_spelling(label: str) -> str:
    return loose_spelling(label).lstrip("0")


def locate_splits(
    whole: Reading, given: Sequence[Sequence[Reading]], kept: Mask
) -> tuple[tuple[Split, ...], dict[int, Array]]:
    """The splits among the ratings of `whole` that are `kept`, and their selection sets by number.

    A selection set may lie inside the training set or beside it.
    """
    splits, selections = [], {}
    for number, files in enumerate(given, 1):
        train, *selection, test = _locate(whole, files, kept)
        splits.append(Split(train, test))
        if selection:
            if np.isin(train, selection[0]).all():
                problem = "this selection set holds all training ratings, so none can be fitted."
                files[1].table.refuse(problem)
            selections[number] = selection[0]
    return tuple(splits), selections


def _locate(whole: Reading, files: Sequence[Reading], kept: Mask) -> list[Array]:
    """For each file of a split, the positions of its ratings among those that are `kept`."""
    positions = [_positions(whole, file) for file in files]
    for name, file, seen in zip(("training", "selection"), files[:-1], positions, strict=False):
        _refuse(
            files[-1],
            np.isin(positions[-1], seen),
            f"are also in the {name} {file.table.noun} ({file.table.source}). A method would be "
            "tested on ratings that it has seen: remove them from one of the two.",
        )
    among_kept = np.cumsum(kept) - 1
    located = []
    for file, in_whole in zip(files, positions, strict=True):
        _refuse_other_values(whole, file, in_whole)
        left = in_whole[kept[in_whole]]
        if not len(left):
            file.table.refuse("min_user_ratings and min_item_ratings leave no rating here.")
        located.append(np.sort(among_kept[left]))
    return located


def _positions(whole: Reading, file: Reading) -> Array:
    """Where each of the file's ratings is in `whole`, which must have them all."""
    users, items = (whole.ratings[role].array for role in IDS)
    wanted_users = _codes_among(users.categories, file.ratings["user"])
    wanted_items = _codes_among(items.categories, file.ratings["item"])
    # These keys rise, as `whole` is sorted.
    keys = users.codes.astype(np.int64) * len(items.categories) + items.codes
    wanted = wanted_users * len(items.categories) + wanted_items
    positions = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
    _refuse(
        file,
        (wanted_users < 0) | (wanted_items < 0) | (keys[positions] != wanted),
        f"have no rating in {whole.table.source}. Remove path to use the splits' files alone.",
    )
    return positions


def _codes_among(known: pd.Index, ids: pd.Series) -> Array:
    """The position of each row's ID among the known ones, or -1."""
    return by_row(ids, known.get_indexer(ids.array.categories))


def _refuse_other_values(whole: Reading, file: Reading, positions: Array) -> None:
    expected = whole.ratings["rating"].to_numpy(float)[positions]
    differ = file.ratings["rating"].to_numpy(float) != expected
    other = whole.place(int(positions[differ.argmax()]))
    _refuse(file, differ, f"have another rating or count at {other}. A pair can have only one.")


def _refuse(file: Reading, is_wrong: Mask, problem: str) -> None:
    if is_wrong.any():
        first = int(is_wrong.argmax())
        raise DataError(f"{file.place(first)}: {file.describe_pair(first)} {problem}")
