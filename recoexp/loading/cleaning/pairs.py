"""From a file's rows to one rating or interaction for each pair, sorted by user and item."""

from dataclasses import replace

import numpy as np
import pandas as pd

from recoexp.arrays import Array, Floats, Mask
from recoexp.errors import DataError
from recoexp.loading.cleaning.scale import Tally
from recoexp.loading.ids import natural_order
from recoexp.loading.reading import IDS, Reading, ones
from recoexp.loading.spec import DatasetSpec
from recoexp.loading.table import by_row, labels_of
from recoexp.wording import counted

MOST_REPEATED = 0.2


def sort_pairs(ratings: pd.DataFrame) -> tuple[pd.DataFrame, Mask]:
    """Sort by user, item and place in the file. The IDs' codes then follow their natural order.

    The mask marks the rows that have the same pair as the one before them.
    """
    user_ranks, users = _ranked(ratings["user"])
    item_ranks, items = _ranked(ratings["item"])
    # A pair's key holds its user in the high bits, and its item in the low ones.
    item_bits = len(items).bit_length()
    keys = by_row(ratings["user"], user_ranks.astype(np.int64) << item_bits)
    keys |= by_row(ratings["item"], item_ranks)
    ratings = ratings.drop(columns=list(IDS))
    if np.any(keys[1:] < keys[:-1]):
        ratings = ratings.take(_sort_in_place(keys))
    is_duplicate = np.append(False, keys[1:] == keys[:-1])
    # The sorted keys give the codes far sooner than a look-up in random order would.
    ratings["item"] = pd.Categorical.from_codes(keys & (2**item_bits - 1), items)
    keys >>= item_bits
    ratings["user"] = pd.Categorical.from_codes(keys, users)
    return ratings, is_duplicate


def _ranked(ids: pd.Series) -> tuple[Array, pd.Index]:
    """Each ID's position in the natural order, and the IDs in that order."""
    order = natural_order(labels_of(ids))
    return np.argsort(order).astype(np.int32), ids.array.categories[order]


def _sort_in_place(keys: Array) -> Array:
    """Sort stably, and return where each key was before.

    Sorting the keys with their positions in the low bits is five times as fast as argsort.
    """
    bits = len(keys).bit_length()
    if int(keys.max()).bit_length() + bits > 63:
        order = np.argsort(keys, kind="stable")
        keys[:] = keys[order]
        return order
    positions = np.arange(len(keys))
    keys <<= bits
    keys |= positions
    keys.sort()
    np.bitwise_and(keys, 2**bits - 1, out=positions)
    keys >>= bits
    return positions


def settle_duplicates(reading: Reading, rule: str | None) -> Reading:
    """Leave one rating for each pair, by the rule of the key `duplicates`."""
    ratings, is_duplicate = sort_pairs(reading.ratings)
    reading = replace(reading, ratings=ratings)
    count = int(np.count_nonzero(is_duplicate))
    if not count:
        return reading.keeping(ratings, "repeated")
    if rule == "error" or (rule is None and count > MOST_REPEATED * len(ratings)):
        raise _duplicates_refused(reading, is_duplicate, rule)

    by_time = _order_within_pairs(_comparable_times(ratings, is_duplicate), is_duplicate)
    if rule == "first":
        kept = ratings.take(by_time[~is_duplicate])
    else:
        is_last = np.append(~is_duplicate[1:], True)
        kept = ratings.take(by_time[is_last])
    if rule == "mean":
        kept = kept.assign(rating=_means(ratings["rating"].to_numpy(float), is_duplicate))
        reading = replace(reading, unaveraged=Tally.of(ratings["rating"]).levels)
        return reading.keeping(kept, "repeated (averaged)")
    basis = "timestamp" if "timestamp" in reading.roles else "position"
    return reading.keeping(kept, f"repeated (the {rule or 'last'} by {basis} counts)")


def _pair_numbers(is_duplicate: Mask) -> Array:
    """For each of the sorted rows, the number of its pair."""
    return np.cumsum(~is_duplicate) - 1


def _in_repeated_pairs(is_duplicate: Mask) -> Array:
    """The positions of the sorted rows whose pair has several."""
    return np.flatnonzero(is_duplicate | np.append(is_duplicate[1:], False))


def _order_within_pairs(values: Floats, is_duplicate: Mask) -> Array:
    """An order of the rows in which those of each pair rise by value, and ties stay put."""
    shared = _in_repeated_pairs(is_duplicate)
    order = np.arange(len(is_duplicate))
    order[shared] = shared[np.lexsort((values[shared], _pair_numbers(is_duplicate)[shared]))]
    return order


def _comparable_times(ratings: pd.DataFrame, is_duplicate: Mask) -> Floats:
    """The times, made equal within a pair that has an unknown one, so that position decides."""
    if "time" not in ratings:
        return np.zeros(len(ratings))
    times = ratings["time"].to_numpy()
    unknown = np.isnan(times)
    if not unknown.any():
        return times
    pairs = _pair_numbers(is_duplicate)
    return np.where(np.isin(pairs, pairs[unknown]), 0, times)


def _means(values: Floats, is_duplicate: Mask) -> Floats:
    # They are summed in order of size, so that the order of the rows cannot change the last digit.
    values = values[_order_within_pairs(values, is_duplicate)]
    starts = np.flatnonzero(~is_duplicate)
    means = np.add.reduceat(values, starts) / np.diff(starts, append=len(values))
    return np.clip(means, values[starts], np.maximum.reduceat(values, starts))


def _duplicates_refused(reading: Reading, is_duplicate: Mask, rule: str | None) -> DataError:
    repeated = np.flatnonzero(is_duplicate)
    first = int(repeated[reading.ratings.index[repeated].argmin()])
    earlier = reading.place(first - 1).removeprefix(f"{reading.table.source}, ")
    found = (
        f"{reading.place(first)}: {reading.describe_pair(first)} were already at {earlier}. "
        f"Of {counted(len(reading), 'rating')}, {len(repeated):,} repeat a pair"
    )
    if rule:
        return DataError(f"{found}. Remove the repeats, or set duplicates to last, first or mean.")
    return DataError(
        f"{found}, so the columns are probably wrong. {reading.notes[0]} Set columns or "
        "layout: wide. If the repeats are real, set duplicates to last, first or mean, or, to add "
        "up clicks or plays, set feedback: interactions."
    )


def add_up_interactions(reading: Reading, min_rating: float | None) -> Reading:
    """Leave one interaction for each pair, with the sum of its counts and its first time.

    With `min_rating`, a value is a rating, and each like counts 1. Otherwise it is a count.
    """
    if min_rating is not None:
        reading = _likes(reading, min_rating)
    elif "rating" in reading.roles:
        reading = _with_positive_counts(reading)
    rows, is_duplicate = sort_pairs(reading.ratings)
    if not is_duplicate.any():
        return reading.keeping(rows, "repeated")

    # Only the pairs with several rows are worked on, as a large log leaves no room for more.
    repeated = _in_repeated_pairs(is_duplicate)
    several, is_later = rows.take(repeated), is_duplicate[repeated]
    # They are summed in order of size, so that the order of the rows cannot change the last digit.
    counts = several["rating"].to_numpy(float)
    order = _order_within_pairs(counts, is_later)
    totals = np.add.reduceat(counts[order], np.flatnonzero(~is_later))
    if "time" in rows:
        order = order[_order_within_pairs(several["time"].to_numpy()[order], is_later)]
        recurrences = several[["time", "rating"]].take(order)
        recurrences.index = several.index[order[~is_later]][_pair_numbers(is_later)]
        reading = replace(reading, recurrences=recurrences)
    is_kept = np.ones(len(rows), bool)
    is_kept[repeated[order[is_later]]] = False
    is_total = np.zeros(len(rows), bool)
    is_total[repeated] = True
    rows = rows[is_kept]
    counts = rows["rating"].to_numpy(float, copy=True)
    counts[is_total[is_kept]] = totals
    pairs = rows.assign(rating=pd.Series(counts, rows.index, copy=False))
    return reading.keeping(pairs, "repeated (added up)")


def _likes(reading: Reading, min_rating: float) -> Reading:
    values = reading.ratings["rating"].to_numpy(float)
    likes = reading.ratings[values >= min_rating]
    if likes.empty:
        reading.table.refuse(
            f"min_rating: {min_rating:g} leaves nothing, as the highest rating is {values.max():g}."
        )
    likes = likes.assign(rating=ones(len(likes)))
    if len(likes) == len(reading):
        return replace(reading, ratings=likes)
    return reading.keeping(likes, "below min_rating")


def _with_positive_counts(reading: Reading) -> Reading:
    counts = reading.ratings["rating"].to_numpy(float)
    if counts.min() < 0:
        first = int((counts < 0).argmax())
        raise DataError(
            f"{reading.place(first)}: {counts[first]:g} cannot be a count of interactions, for "
            f"{reading.describe_pair(first)}. If these are ratings, set min_rating to keep the "
            "likes. If it means no value, list it under missing."
        )
    if counts.max() == 0:
        reading.table.refuse("every count is 0. If each row is an interaction, set min_rating: 0.")
    left_out = dict(reading.left_out)
    left_out["with a count of 0 or none"] = left_out.pop("unrated") + int((counts == 0).sum())
    return replace(reading, ratings=reading.ratings[counts > 0], left_out=left_out)


def frequent_enough(reading: Reading, spec: DatasetSpec) -> Mask:
    """Which ratings are left once both minimums hold.

    This takes several rounds, because dropping an item can leave a user with too few ratings.
    """
    kept = np.ones(len(reading), bool)
    if spec.min_user_ratings == spec.min_item_ratings == 1:
        return kept
    left = np.arange(len(reading))
    users, items = (reading.ratings[role].array.codes for role in IDS)
    while len(left):
        enough = np.bincount(users)[users] >= spec.min_user_ratings
        enough &= np.bincount(items)[items] >= spec.min_item_ratings
        if enough.all():
            return kept
        kept[left[~enough]] = False
        left, users, items = left[enough], users[enough], items[enough]
    reading.table.refuse(
        f"no rating is left with min_user_ratings: {spec.min_user_ratings} and "
        f"min_item_ratings: {spec.min_item_ratings}. Lower them."
    )
