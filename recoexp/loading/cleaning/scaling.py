"""The scale of the ratings that were read, and what looks wrong on it."""

import numpy as np

from recoexp.arrays import Floats
from recoexp.data.scale import Scale
from recoexp.errors import DataError
from recoexp.loading.cleaning.unrated import Tally
from recoexp.loading.numbers import CodedValues
from recoexp.loading.spec import DatasetSpec


def scaled(
    ratings: CodedValues, spec: DatasetSpec, levels: Floats | None = None
) -> tuple[Floats, Scale, list[str]]:
    """The ratings after `binarize`, their scale, and notes.

    If some ratings are averages, `levels` gives the distinct ratings before that, in rising order.
    """
    values = ratings.values()
    if levels is None:
        levels = ratings.levels()
    notes = []
    if not (spec.scale or spec.builtin or spec.target):
        notes = _notes_on_far_ends(values, levels)
    if spec.binarize is None:
        scale = Scale.of(levels, spec.stated_scale)
        if not spec.scale:
            tally = Tally.of([ratings])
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
