"""Training and test sets that come as files."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from recoexp.arrays import Mask
from recoexp.data.splits import Split
from recoexp.errors import DataError
from recoexp.loading.cleaning.repeats import Distinct, describe_pair, pair_keys, sort_pairs
from recoexp.loading.entries import Entries
from recoexp.loading.ids import loose_spelling
from recoexp.loading.sheet import stack
from recoexp.wording import quoted

Parts = tuple[Distinct, Distinct]  # training and test


def union(parts: Sequence[Distinct]) -> Distinct:
    """Every pair in any of the files, once."""
    files = [part.entries for part in parts]
    offsets = np.cumsum([0, *(len(each.sheet) for each in files)])
    names = [[column.name for column in each.others] for each in files]
    alike = all(each == names[0] for each in names)
    others = tuple(map(stack, zip(*(each.others for each in files), strict=True))) if alike else ()
    times = [np.full(len(each), np.nan) if each.times is None else each.times for each in files]
    entries, repeats = sort_pairs(
        replace(
            files[0],
            users=stack([each.users for each in files]),
            items=stack([each.items for each in files]),
            values=np.concatenate([each.values for each in files]),
            rows=np.concatenate([each.rows + offsets[i] for i, each in enumerate(files)]),
            others=others,
            unit="distinct pair",
            unrated=0,
            notes=(),
            times=np.concatenate(times) if any(each.times is not None for each in files) else None,
        )
    )
    levels = None
    if any(part.levels is not None for part in parts):
        given = [each.entries.values if each.levels is None else each.levels for each in parts]
        levels = np.concatenate(given)
    return Distinct(entries.take(np.flatnonzero(~repeats)), levels=levels)


def refuse_respelt_ids(parts: Parts) -> None:
    """A program that saved one of the files may have made 007 into 7, and so into a new user."""
    train, test = (part.entries for part in parts)
    for role, known, ids in (("user", train.users, test.users), ("item", train.items, test.items)):
        known_ids, test_ids = set(known.compact().labels), ids.compact().labels
        new = [label for label in test_ids if label not in known_ids]
        spellings = {_without_padding(label): label for label in known_ids.difference(test_ids)}
        respelt = [label for label in new if _without_padding(label) in spellings]
        # Large sets of IDs, such as ISBNs as people typed them, have a few such pairs by chance.
        if respelt and len(respelt) >= min(len(new) / 2, len(test_ids) / 10):
            other = spellings[_without_padding(respelt[0])]
            test.sheet.refuse(
                f"{len(respelt):,} of its {role}s match those of {train.sheet.source} only "
                f"without their leading zeros, case or .0, such as {quoted(respelt[0])} and "
                f"{quoted(other)}. Write the IDs alike in both files. If they do differ, give a "
                "file with all the ratings under path."
            )


def _without_padding(label: str) -> str:
    return loose_spelling(label).lstrip("0")


def locate_split(whole: Entries, parts: Parts, kept: Mask) -> Split:
    """Positions among the ratings of `whole` that are `kept`."""
    train, test = (_positions(whole, part.entries) for part in parts)
    _refuse(
        parts[1].entries,
        np.isin(test, train),
        f"are also in the training file {parts[0].entries.sheet.source}. "
        "A method would be tested on ratings that it has seen: remove them from one file.",
    )
    place = np.cumsum(kept) - 1
    split = Split(*(np.sort(place[rows[kept[rows]]]) for rows in (train, test)))
    for part, rows in zip(parts, split, strict=True):
        if not len(rows):
            part.entries.sheet.refuse("min_user_ratings and min_item_ratings leave no rating here.")
    return split


def _positions(whole: Entries, part: Entries) -> NDArray[np.int64]:
    users, items = (
        pd.Index(known.labels, object).get_indexer(ids.labels)[ids.codes].astype(np.int64)
        for known, ids in ((whole.users, part.users), (whole.items, part.items))
    )
    keys, wanted = pair_keys(whole), users * len(whole.items.labels) + items
    rows = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
    _refuse(
        part,
        (users < 0) | (items < 0) | (keys[rows] != wanted),
        f"have no rating in {whole.sheet.source}. Remove path to use the splits' files alone.",
    )
    differ = whole.values[rows] != part.values
    other = whole.items.where(int(rows[differ.argmax()]))
    _refuse(part, differ, f"have another rating at {other}. A pair can have only one.")
    return rows


def _refuse(part: Entries, rows: Mask, problem: str) -> None:
    if rows.any():
        row = int(rows.argmax())
        raise DataError(f"{part.items.where(row)}: {describe_pair(part, row)} {problem}")
