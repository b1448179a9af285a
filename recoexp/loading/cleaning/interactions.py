"""From a file's entries to interactions: one for each pair, with its count and its first time."""

from dataclasses import replace

import numpy as np

from recoexp.arrays import Array, Mask
from recoexp.data.dataset import Recurrences
from recoexp.errors import DataError
from recoexp.loading.cleaning.duplicates import (
    DistinctEntries,
    in_repeated_pairs,
    order_within_pairs,
    pair_numbers,
)
from recoexp.loading.cleaning.sorting import sort_pairs
from recoexp.loading.cleaning.unrated import Tally
from recoexp.loading.entries import Entries
from recoexp.loading.names import names_count
from recoexp.loading.numbers import CodedValues
from recoexp.loading.spec import DatasetSpec

_LONGEST_SCALE = 10  # ratings that thin out towards their top seldom go beyond this


def add_up_interactions(entries: Entries, spec: DatasetSpec) -> DistinctEntries:
    """With `min_rating`, a value is a rating, and each like counts 1. Otherwise it is a count."""
    total = len(entries)
    if spec.min_rating is not None:
        entries = _likes(entries, spec.min_rating)
        return replace(_added_up(entries), unliked=total - len(entries))
    entries = _with_positive_counts(entries)
    entries = replace(entries, unrated=entries.unrated + total - len(entries))
    return replace(_added_up(entries), unrated_as="with a count of 0 or none")


def _likes(entries: Entries, min_rating: float) -> Entries:
    ratings = entries.ratings
    likes = np.flatnonzero((ratings.by_code >= min_rating)[ratings.codes])
    if len(likes) == 0:
        entries.sheet.refuse(
            f"min_rating: {min_rating:g} leaves nothing, as the highest rating is "
            f"{ratings.levels()[-1]:g}."
        )
    return replace(entries.take(likes), ratings=CodedValues.ones(len(likes)))


def _with_positive_counts(entries: Entries) -> Entries:
    counts = entries.ratings
    levels = counts.levels()
    if levels[0] < 0:
        entry = int((counts.by_code < 0)[counts.codes].argmax())
        raise DataError(
            f"{entries.items.where(entry)}: {counts.by_code[counts.codes[entry]]:g} cannot be a "
            "count of interactions. If these are ratings, set min_rating to keep the likes. If it "
            "means no value, list it under missing."
        )
    if levels[-1] == 0:
        entries.sheet.refuse("every count is 0. If each row is an interaction, set min_rating: 0.")
    if levels[0] > 0:
        return entries
    return entries.take(np.flatnonzero((counts.by_code > 0)[counts.codes]))


def _added_up(entries: Entries) -> DistinctEntries:
    entries, is_duplicate = sort_pairs(entries)
    if not is_duplicate.any():
        return DistinctEntries(entries)
    # They are summed in order of size, so that the order of the rows cannot change the last digit.
    counts = entries.ratings.values()
    order = order_within_pairs(counts, is_duplicate)
    starts = np.flatnonzero(~is_duplicate)
    totals = np.add.reduceat(counts[order], starts)
    if entries.times is not None:
        order = order[order_within_pairs(entries.times[order], is_duplicate)]
    distinct = replace(entries.take(order[starts]), ratings=CodedValues.of(totals))
    if entries.times is not None:
        recurrences = _recurrences(entries.take(order), is_duplicate, distinct.rows)
        distinct = replace(distinct, recurrences=recurrences)
    return DistinctEntries(distinct, int(is_duplicate.sum()), "added up")


def _recurrences(entries: Entries, is_duplicate: Mask, row_of_pair: Array) -> Recurrences:
    assert entries.times is not None
    chosen = in_repeated_pairs(is_duplicate)
    rows = row_of_pair[pair_numbers(is_duplicate)[chosen]].astype(np.int64)
    return Recurrences(rows, entries.times[chosen], entries.ratings.take(chosen).values())


def located_recurrences(entries: Entries) -> Recurrences | None:
    """The recurrences of these entries alone, each with its entry's position."""
    if entries.recurrences is None:
        return None
    rows, times, counts = entries.recurrences
    position_of_row = np.full(max(rows.max(), entries.rows.max()) + 1, -1, np.int64)
    position_of_row[entries.rows] = np.arange(len(entries))
    kept = np.flatnonzero(position_of_row[rows] >= 0)
    kept = kept[np.argsort(position_of_row[rows[kept]], kind="stable")]
    return Recurrences(position_of_row[rows[kept]], times[kept], counts[kept])


def notes_on_counts(entries: Entries, spec: DatasetSpec) -> list[str]:
    """A note if what was read as ratings looks like the counts of interactions."""
    if spec.feedback or spec.scale or spec.builtin or spec.binarize is not None:
        return []
    tally = Tally.of([entries.ratings])
    low, high = tally.levels[0], tally.levels[-1]
    if low == high:
        return [f"Every rating is {low:g}. If these are clicks, set feedback: interactions."]
    are_heavy_tailed = high > _LONGEST_SCALE and tally.thins_out and tally.has_long_tail
    if names_count(entries.value_name or "") or (low >= 0 and are_heavy_tailed):
        return [
            f"The ratings run from {low:,.15g} to {high:,.15g}, and look like counts. If they are "
            "plays, clicks or purchases, set feedback: interactions."
        ]
    return []
