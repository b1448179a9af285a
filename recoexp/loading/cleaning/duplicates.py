"""From a file's entries to one rating for each pair, and the account of what was dropped."""

from dataclasses import dataclass, replace

import numpy as np

from recoexp.arrays import Array, Floats, Mask
from recoexp.errors import DataError
from recoexp.loading.cleaning.sorting import sort_pairs
from recoexp.loading.entries import Entries
from recoexp.loading.numbers import CodedValues
from recoexp.wording import counted

MOST_REPEATED = 0.2


@dataclass(frozen=True, eq=False)
class DistinctEntries:
    """Entries that are sorted by user and item, and have no pair twice."""

    entries: Entries
    repeated: int = 0  # how many entries were dropped or averaged in
    outcome: str = ""  # what became of those, in words
    levels: Floats | None = None  # the distinct ratings as given, if some were averaged
    unliked: int = 0  # how many entries `min_rating` dropped
    unrated_as: str = "unrated"  # what the account calls the entries that had no value


def settle_duplicates(entries: Entries, rule: str | None) -> DistinctEntries:
    """Leave one rating for each pair, by the rule of the key `duplicates`."""
    entries, is_duplicate = sort_pairs(entries)
    count = int(np.count_nonzero(is_duplicate))
    if not count:
        return DistinctEntries(entries)
    if rule == "error" or (rule is None and count > MOST_REPEATED * len(entries)):
        raise _duplicates_refused(entries, is_duplicate, rule)

    by_time = order_within_pairs(_comparable_times(entries, is_duplicate), is_duplicate)
    if rule == "first":
        kept = entries.take(by_time[~is_duplicate])
    else:
        is_last = np.append(~is_duplicate[1:], True)
        kept = entries.take(by_time[is_last])
    if rule == "mean":
        means = CodedValues.of(_means(entries.ratings.values(), is_duplicate))
        levels = entries.ratings.levels()
        return DistinctEntries(replace(kept, ratings=means), count, "averaged", levels)
    basis = "position" if entries.time_column is None else "timestamp"
    return DistinctEntries(kept, count, f"the {rule or 'last'} by {basis} counts")


def pair_numbers(is_duplicate: Mask) -> Array:
    """For each of the sorted entries, the number of its pair."""
    return np.cumsum(~is_duplicate) - 1


def in_repeated_pairs(is_duplicate: Mask) -> Array:
    """The positions of the sorted entries whose pair has several."""
    return np.flatnonzero(is_duplicate | np.append(is_duplicate[1:], False))


def order_within_pairs(values: Floats, is_duplicate: Mask) -> Array:
    """An order of the entries in which those of each pair rise by value, and ties stay put."""
    shared = in_repeated_pairs(is_duplicate)
    order = np.arange(len(is_duplicate))
    order[shared] = shared[np.lexsort((values[shared], pair_numbers(is_duplicate)[shared]))]
    return order


def _comparable_times(entries: Entries, is_duplicate: Mask) -> Floats:
    """The times, made equal within a pair that has an unknown one, so that position decides."""
    if entries.times is None:
        return np.zeros(len(entries))
    unknown = np.isnan(entries.times)
    if not unknown.any():
        return entries.times
    pairs = pair_numbers(is_duplicate)
    return np.where(np.isin(pairs, pairs[unknown]), 0, entries.times)


def _means(values: Floats, is_duplicate: Mask) -> Floats:
    # They are summed in order of size, so that the order of the rows cannot change the last digit.
    values = values[order_within_pairs(values, is_duplicate)]
    starts = np.flatnonzero(~is_duplicate)
    means = np.add.reduceat(values, starts) / np.diff(starts, append=len(values))
    return np.clip(means, values[starts], np.maximum.reduceat(values, starts))


def _duplicates_refused(entries: Entries, is_duplicate: Mask, rule: str | None) -> DataError:
    repeated = np.flatnonzero(is_duplicate)
    first = int(repeated[entries.rows[repeated].argmin()])
    earlier = entries.items.where(first - 1).removeprefix(f"{entries.sheet.source}, ")
    found = (
        f"{entries.items.where(first)}: {entries.describe_pair(first)} were already at {earlier}. "
        f"Of {counted(len(entries), 'rating')}, {len(repeated):,} repeat a pair"
    )
    if rule:
        return DataError(f"{found}. Remove the repeats, or set duplicates to last, first or mean.")
    return DataError(
        f"{found}, so the columns are probably wrong. {entries.notes[0]} Set columns or "
        "layout: wide. If the repeats are real, set duplicates to last, first or mean, or, to add "
        "up clicks or plays, set feedback: interactions."
    )


def account_for_rows(distinct: DistinctEntries, filtered: int = 0) -> str:
    """The note that says what became of every row or cell. The minimums dropped `filtered`."""
    entries = distinct.entries
    dropped = entries.anonymous + entries.unrated + distinct.repeated + distinct.unliked
    total = counted(len(entries) + dropped, entries.unit)
    repeated = f"{distinct.repeated:,} repeated"
    if distinct.repeated:
        repeated += f" ({distinct.outcome})"
    parts = [f"{len(entries) - filtered:,} kept"]
    if entries.anonymous:
        parts.append(f"{entries.anonymous:,} anonymous")
    if entries.value_name is not None:
        parts.append(f"{entries.unrated:,} {distinct.unrated_as}")
    if distinct.unliked:
        parts.append(f"{distinct.unliked:,} below min_rating")
    return f"{total}: {', '.join(parts)}, {repeated}, {filtered:,} filtered."
