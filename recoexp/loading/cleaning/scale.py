"""The scale of the ratings, and values that do not belong on it, such as codes for "not rated"."""

import json
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import union_categoricals

from recoexp.arrays import Floats, Mask
from recoexp.data.scale import Scale
from recoexp.errors import DataError
from recoexp.loading.names import names_count
from recoexp.loading.spec import DatasetSpec

_LONGEST_SCALE = 10  # ratings that thin out towards their top seldom go beyond this
_NINES = [10**digits - 1 for digits in range(2, 10)]
# Surveys put these beside 99 or 999, for "refused" or "does not know".
_BESIDE_NINES = [77, 88, 97, 98, 777, 888, 997, 998, 9997, 9998]
_NEGATIVE_CODES = [-1, -9, *(-code for code in _NINES)]
_BESIDE_NEGATIVE_CODES = [-2, -7, -8, *(-code for code in _BESIDE_NINES)]


@dataclass(frozen=True)
class Tally:
    """The distinct values in rising order, and how often each occurs."""

    levels: Floats
    counts: NDArray[np.int64]

    @classmethod
    def of(cls, *columns: pd.Series) -> "Tally":
        parts = [pd.Categorical(column) for column in columns]
        ratings = union_categoricals(parts, sort_categories=True)
        counts = np.zeros(len(ratings.categories), np.int64)
        np.add.at(counts, ratings.codes, 1)  # `value_counts` would first copy the codes as int64
        return cls(ratings.categories.to_numpy(float), counts).where(counts > 0)

    def where(self, kept: Mask) -> "Tally":
        return Tally(self.levels[kept], self.counts[kept])

    def without(self, levels: list[float]) -> "Tally":
        return self.where(~np.isin(self.levels, levels))

    @property
    def total(self) -> int:
        return int(self.counts.sum())

    @property
    def is_evenly_spaced(self) -> bool:
        gaps = np.diff(self.levels)
        return bool(np.allclose(gaps, gaps[0]))

    @property
    def has_long_tail(self) -> bool:
        """Whether few values are in the upper half of the range, as with prices and play counts."""
        middle = (self.levels[0] + self.levels[-1]) / 2
        return self.where(self.levels > middle).total < 0.1 * self.total

    @property
    def is_like_a_scale(self) -> bool:
        return self.is_evenly_spaced or not self.has_long_tail

    @property
    def thins_out(self) -> bool:
        """Whether the lowest third of the range has most of the values, as counts and prices do."""
        third = self.levels[0] + np.ptp(self.levels) / 3
        return self.where(self.levels <= third).total > self.total / 2


def scaled(
    ratings: pd.Series, spec: DatasetSpec, levels: Floats | None = None
) -> tuple[Floats, Scale, list[str]]:
    """The ratings after `binarize`, their scale, and notes.

    If some ratings are averages, `levels` gives the distinct ratings before that, in rising order.
    """
    values, tally = ratings.to_numpy(float, copy=True), Tally.of(ratings)
    if levels is None:
        levels = tally.levels
    notes = []
    if not (spec.scale or spec.builtin or spec.target):
        notes = _notes_on_far_ends(values, levels)
    if spec.binarize is None:
        scale = Scale.of(levels, spec.stated_scale)
        if not spec.scale:
            scale = scale.with_like(Scale.seen_in(tally.levels, tally.counts).like)
        return values, scale, notes
    liked = values >= spec.binarize
    if liked.all() or not liked.any():
        raise DataError(
            f"{spec.name}: binarize: {spec.binarize:g} makes every value {int(liked[0])}, as they "
            f"run from {values.min():g} to {values.max():g}. Choose a threshold between those."
        )
    notes.append(f"Values of {spec.binarize:g} or more became 1 ({liked.mean():.1%}), the rest 0.")
    return liked.astype(float), Scale(0.0, 1.0, 1.0), notes


def _notes_on_far_ends(values: Floats, levels: Floats) -> list[str]:
    """A note on an end that is further from the other ratings than twice their span."""
    if len(levels) < 3:
        return []
    notes = []
    for end, rest in ((levels[0], levels[1:]), (levels[-1], levels[:-1])):
        if np.abs(rest - end).min() > 2 * (rest[-1] - rest[0]):
            notes.append(
                f"The rating {end:g} ({np.mean(values == end):.1%} of all) is far from the others, "
                f"which run from {rest[0]:g} to {rest[-1]:g}. "
                f"If it means no rating, set missing: [{end:.15g}]."
            )
    return notes


def notes_on_counts(ratings: pd.Series, name: str, spec: DatasetSpec) -> list[str]:
    """A note if what was read as ratings, from the column `name`, looks like counts."""
    if spec.feedback or spec.scale or spec.builtin or spec.binarize is not None:
        return []
    tally = Tally.of(ratings)
    low, high = tally.levels[0], tally.levels[-1]
    if low == high:
        return [f"Every rating is {low:g}. If these are clicks, set feedback: interactions."]
    are_heavy_tailed = high > _LONGEST_SCALE and tally.thins_out and tally.has_long_tail
    if names_count(name) or (low >= 0 and are_heavy_tailed):
        return [
            f"The ratings run from {low:,.15g} to {high:,.15g}, and look like counts. If they are "
            "plays, clicks or purchases, set feedback: interactions."
        ]
    return []


def refuse_codes(tally: Tally, spec: DatasetSpec, source: str, *, is_full: bool) -> None:
    """Refuse a value that could be a rating or a code, unless the entry says which it is.

    `is_full` says that the values fill a matrix, whose writer had to put something in every cell.
    """
    suspects = _filling_zero(tally, is_full) + _zero_below_a_scale(tally)
    if len(tally.levels) > 2:
        suspects += _nines(tally) + _negative_codes(tally)
        suspects += _nine_above_a_short_scale(tally) + _far_ends(tally)
    codes = sorted(set(suspects) - set((spec.values or {}).values()))
    if spec.min_rating is not None:  # it drops those below it, and names one that equals it
        codes = [code for code in codes if code > spec.min_rating]
    if not codes:
        return
    rest = tally.without(codes)
    shown = [f"{code:.15g}" for code in codes]
    missing = [json.dumps(cell, ensure_ascii=False) for cell in spec.missing or ()] + shown
    raise DataError(
        f'{source}: {" or ".join(shown)} could be a code for "not rated". '
        f"That is {tally.total - rest.total:,} of the {tally.total:,} values. "
        f"If it is a code, set missing: [{', '.join(missing)}] in a config. "
        f"If it is a rating, set scale: [{tally.levels[0]:.15g}, {tally.levels[-1]:.15g}]."
    )


def _nines(tally: Tally) -> list[float]:
    """Find 99 among -10 to 10, 999 among 0 to 100, or -99 among either."""
    sizes = np.abs(tally.levels)
    for nines in np.intersect1d(sizes, _NINES):
        is_code = np.isin(sizes, _NINES + _BESIDE_NINES) & (sizes > nines / 2)
        codes, rest = tally.where(is_code), tally.where(~is_code)
        if len(rest.levels) < 2:
            continue
        large = rest.where(np.abs(rest.levels) > nines / 4).total
        if not large and rest.is_like_a_scale:
            return codes.levels.tolist()
        # A few other large values, such as a column of counts, must not hide a frequent code.
        frequent = tally.where(sizes == nines)
        if frequent.total >= 5 + 2 * large and large < 0.1 * rest.total:
            return frequent.levels.tolist()
    return []


def _negative_codes(tally: Tally) -> list[float]:
    """Find -1 among 1 to 10, or -9 and -8 among 0 to 5. Leave a scale like -1 to 1 or -2 to 2."""
    negative = tally.levels[tally.levels < 0]
    rest = tally.levels[tally.levels >= 0]
    if len(rest) < 2 or not np.isin(negative, _NEGATIVE_CODES).any():
        return []
    if not np.isin(negative, _NEGATIVE_CODES + _BESIDE_NEGATIVE_CODES).all():
        return []
    is_most = tally.counts[0] > tally.total / 2
    if negative[0] >= -2 and not is_most:
        reaches_the_rest = rest[0] == 0 or rest[-1] <= 2
        if reaches_the_rest and (len(rest) < 5 or len(negative) == 2):
            return []
    return negative.tolist()


def _nine_above_a_short_scale(tally: Tally) -> list[float]:
    """Find 9 among 1 to 5, where 8 would occur too if the scale went that far."""
    rest = tally.without([9])
    if tally.levels[-1] != 9 or rest.levels[0] not in (0, 1) or rest.levels[-1] > 7:
        return []
    is_scale = rest.is_evenly_spaced and rest.levels[1] - rest.levels[0] <= 1
    # In a small sample, or among counts, 8 may be absent by chance.
    gap_is_real = rest.counts[-1] >= 20 or min(rest.counts[-1], tally.counts[-1]) >= 5
    if is_scale and gap_is_real and not rest.has_long_tail:
        return [9.0]
    return []


def _far_ends(tally: Tally) -> list[float]:
    """Find any value that lies far outside a well-filled scale, such as 255 among 1 to 5."""
    ends = []
    for end in tally.levels[[0, -1]].tolist():
        rest = tally.without([end])
        is_far = np.abs(rest.levels - end).min() > 2 * np.ptp(rest.levels)
        if not is_far or len(rest.levels) < 4 or rest.has_long_tail or rest.thins_out:
            continue
        if rest.total >= 100 or (rest.total >= 20 and rest.is_evenly_spaced):
            ends.append(end)
    return ends


def _filling_zero(tally: Tally, is_full: bool) -> list[float]:
    """Find 0 if it is most of the values, or is the commonest and towers over its neighbours."""
    place = int(tally.counts.argmax())
    if tally.levels[place] != 0 or set(tally.levels) <= {0, 1}:
        return []
    zeros = tally.counts[place]
    is_most = zeros > tally.total / 2
    if is_most and is_full:
        return [0.0]
    if len(tally.levels) < 3:
        return []
    rest = tally.without([0])
    # Counts and prices have few of their largest values, where a scale's top is in common use.
    is_used_to_the_top = rest.is_evenly_spaced and rest.counts[-1] >= max(5, rest.total / 20)
    if place == 0 and rest.thins_out and not (is_used_to_the_top and len(rest.levels) > 3):
        return []
    # In a list of votes from -1 to 1, a 0 is there because someone gave it.
    if is_most and place == 0 and len(tally.levels) > 3:
        return [0.0]
    neighbours = tally.where(np.abs(np.arange(len(tally.levels)) - place) == 1)
    stands_out = zeros >= 10 and zeros >= 5 * neighbours.counts.max()
    if stands_out and zeros >= tally.total / 3 and len(tally.levels) > 3:
        return [0.0]
    return []


def _zero_below_a_scale(tally: Tally) -> list[float]:
    """Find 0 if it is clearly commoner than the lowest step of a scale, such as 1 to 5."""
    rest = tally.without([0])
    if tally.levels[0] != 0 or not 4 <= len(rest.levels) <= 10:
        return []
    if not rest.is_evenly_spaced or rest.thins_out:
        return []
    # Stars seldom begin at 0. A scale from 0 to 10 does, and people like to give its very end.
    times_as_common = 1.25 if rest.levels[-1] == 5 else 5
    zeros, lowest = tally.counts[:2]
    if zeros > times_as_common * lowest and zeros - lowest > 3 * np.sqrt(zeros + lowest):
        return [0.0]
    return []
