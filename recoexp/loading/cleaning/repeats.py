"""From a file's entries to one rating for each pair, and the account of what was dropped."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from recoexp.arrays import Floats, Mask
from recoexp.errors import DataError
from recoexp.loading.entries import Entries
from recoexp.loading.ids import in_natural_order
from recoexp.loading.spec import DatasetSpec
from recoexp.wording import counted, quoted

MOST_REPEATED = 0.2


@dataclass(frozen=True, eq=False)
class Distinct:
    """Entries sorted by user and item, with no pair twice."""

    entries: Entries
    repeated: int = 0
    rule: str = ""  # what became of the repeats
    levels: Floats | None = None  # the ratings as given, if some were averaged


def pair_keys(entries: Entries) -> NDArray[np.int64]:
    keys = np.multiply(entries.users.codes, len(entries.items.labels), dtype=np.int64)
    keys += entries.items.codes
    return keys


def sort_pairs(entries: Entries) -> tuple[Entries, Mask]:
    """Entries by user, item and place in the file, and which of them repeat the pair before."""
    users, items = in_natural_order(entries.users), in_natural_order(entries.items)
    entries = replace(entries, users=users, items=items)
    keys = pair_keys(entries)
    if np.any(keys[1:] < keys[:-1]):
        order = _sort_in_place(keys)
        # The sorted keys give the codes far sooner than a look-up in random order would.
        codes = np.empty((2, len(keys)), np.int32)
        np.divmod(keys, len(items.labels), out=(codes[0], codes[1]), casting="unsafe")
        entries = entries.take(order, user_codes=codes[0], item_codes=codes[1])
    return entries, np.append(False, keys[1:] == keys[:-1])


def _sort_in_place(keys: NDArray[np.int64]) -> NDArray[np.int64]:
    """A stable sort, which returns where each key was before.

    Sorting the keys with their positions in the low bits is five times as fast as argsort.
    """
    bits = len(keys).bit_length()
    if int(keys.max()).bit_length() + bits > 63:
        order = np.argsort(keys, kind="stable")
        keys[:] = keys[order]
        return order
    order = np.arange(len(keys))
    keys <<= bits
    keys |= order
    keys.sort()
    np.bitwise_and(keys, 2**bits - 1, out=order)
    keys >>= bits
    return order


def settle_repeats(entries: Entries, rule: str | None) -> Distinct:
    entries, repeats = sort_pairs(entries)
    count = int(repeats.sum())
    if not count:
        return Distinct(entries)
    if rule == "error" or (rule is None and count > MOST_REPEATED * len(entries)):
        raise _repeats_refused(entries, repeats, rule)
    pair = np.cumsum(~repeats) - 1
    shared = np.flatnonzero(repeats | np.append(repeats[1:], False))
    order = np.arange(len(entries))
    order[shared] = shared[np.lexsort((_times(entries, shared, pair, rule), pair[shared]))]
    kept = entries.take(order[~repeats if rule == "first" else np.append(~repeats[1:], True)])
    if rule != "mean":
        basis = "position" if entries.times is None else "timestamp"
        return Distinct(kept, count, f"the {rule or 'last'} by {basis} counts")
    # Summed in order of size, so that the order of the rows cannot change the last digit.
    order[shared] = shared[np.lexsort((entries.values[shared], pair[shared]))]
    values, starts = entries.values[order], np.flatnonzero(~repeats)
    means = np.add.reduceat(values, starts) / np.bincount(pair)
    means = np.clip(means, values[starts], np.maximum.reduceat(values, starts))
    return Distinct(replace(kept, values=means), count, "averaged", pd.unique(values))


def _times(entries: Entries, shared: np.ndarray, pair: np.ndarray, rule: str | None) -> Floats:
    """All equal for a pair with an unknown time, which leaves it in the order of the file."""
    if entries.time_problem and rule != "mean":
        raise DataError(f"{entries.time_problem} The times say which of two ratings is later.")
    if entries.times is None:
        return np.zeros(len(shared))
    times = entries.times[shared]
    return np.where(np.isin(pair[shared], pair[shared][np.isnan(times)]), 0, times)


def describe_pair(entries: Entries, row: int) -> str:
    user, item = (ids.labels[ids.codes[row]] for ids in (entries.users, entries.items))
    return f"user {quoted(user)} and item {quoted(item)}"


def _repeats_refused(entries: Entries, repeats: Mask, rule: str | None) -> DataError:
    rows = np.flatnonzero(repeats)
    row = int(rows[entries.rows[rows].argmin()])
    earlier = entries.items.where(row - 1).removeprefix(f"{entries.sheet.source}, ")
    found = (
        f"{entries.items.where(row)}: {describe_pair(entries, row)} were already at {earlier}. "
        f"Of {counted(len(entries), 'rating')}, {len(rows):,} repeat a pair"
    )
    if rule:
        return DataError(f"{found}. Remove the repeats, or set duplicates to last, first or mean.")
    return DataError(
        f"{found}, so the columns are probably wrong. {entries.notes[0]} Set columns or "
        "layout: wide, or, if the repeats are real, set duplicates to last, first or mean."
    )


def frequent(entries: Entries, spec: DatasetSpec) -> Mask:
    """The ratings that are left once both minimums hold: dropping items can thin a user again."""
    kept = np.ones(len(entries), bool)
    if spec.min_user_ratings == spec.min_item_ratings == 1:
        return kept
    rows, users, items = np.arange(len(entries)), entries.users.codes, entries.items.codes
    while len(rows):
        enough = np.bincount(users)[users] >= spec.min_user_ratings
        enough &= np.bincount(items)[items] >= spec.min_item_ratings
        if enough.all():
            return kept
        kept[rows[~enough]] = False
        rows, users, items = rows[enough], users[enough], items[enough]
    raise DataError(
        f"{entries.sheet.source}: no rating is left with min_user_ratings: "
        f"{spec.min_user_ratings} and min_item_ratings: {spec.min_item_ratings}. Lower them."
    )


def account(distinct: Distinct, filtered: int = 0) -> str:
    entries = distinct.entries
    total = counted(len(entries) + entries.unrated + distinct.repeated, entries.unit)
    rule = f" ({distinct.rule})" if distinct.repeated else ""
    return (
        f"{total}: {len(entries) - filtered:,} kept, {entries.unrated:,} unrated, "
        f"{distinct.repeated:,} repeated{rule}, {filtered:,} filtered."
    )
