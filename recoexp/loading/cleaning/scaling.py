"""The scale of the ratings that were read, and what looks wrong on it."""

import numpy as np
import pandas as pd

from recoexp.arrays import Floats
from recoexp.data.scale import Scale
from recoexp.errors import DataError
from recoexp.loading.spec import DatasetSpec


def scaled(
    values: Floats, spec: DatasetSpec, levels: Floats | None = None
) -> tuple[Floats, Scale, list[str]]:
    """The ratings after `binarize`, and their scale. `levels` are those before any averaging."""
    levels = np.sort(pd.unique(values if levels is None else levels))
    notes = [] if spec.scale or spec.builtin or spec.target else _strays(values, levels)
    if spec.binarize is None:
        return values, Scale.of(levels, spec.stated_scale), notes
    liked = values >= spec.binarize
    if liked.all() or not liked.any():
        raise DataError(
            f"{spec.name}: binarize: {spec.binarize:g} makes every value {int(liked[0])}, as they "
            f"run from {values.min():g} to {values.max():g}. Choose a threshold between those."
        )
    notes.append(f"Values of {spec.binarize:g} or more became 1 ({liked.mean():.1%}), the rest 0.")
    return liked.astype(float), Scale(0.0, 1.0, 1.0), notes


def _strays(values: Floats, levels: Floats) -> list[str]:
    """An end of the range that lies further from the other ratings than they are wide."""
    if len(levels) < 3:
        return []
    return [
        f"The rating {end:g} ({np.mean(values == end):.1%} of all) is far from the others, which "
        f"run from {rest[0]:g} to {rest[-1]:g}. If it means no rating, set missing: [{end:.15g}]."
        for end, rest in ((levels[0], levels[1:]), (levels[-1], levels[:-1]))
        if np.abs(rest - end).min() > 2 * (rest[-1] - rest[0])
    ]
