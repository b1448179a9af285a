"""Axes worked out once for all of a figure's panels, which is far quicker than sharing them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axis import Axis
from matplotlib.ticker import MaxNLocator

from recoexp import wording
from recoexp.arrays import Floats

_MOST_TICKS = 7


@dataclass(frozen=True)
class Ruler:
    """`place` turns values into positions. `limits`, and a `cut` in the axis, are positions."""

    place: Callable[[Any], Floats]
    limits: tuple[float, float]
    ticks: list[float]
    labels: list[str]
    cut: tuple[float, float] | None = None

    def apply(self, axis: Axis, *, labelled: bool = True) -> None:
        axis.axes.set(**{f"{axis.axis_name}lim": self.limits})  # type: ignore[attr-defined]
        axis.set_ticks(self.place(self.ticks), self.labels if labelled else [""] * len(self.ticks))


def for_factor(values: list[float]) -> Ruler:
    """Logarithmic if the grid's values lie more evenly so."""
    linear, logarithmic = (np.diff(each) for each in (np.array(values), np.log(values)))
    geometric = (
        len(values) > 2 and logarithmic.min() / logarithmic.sum() > linear.min() / linear.sum()
    )
    place: Any = np.log if geometric else np.asarray
    ticks = spread(values, _MOST_TICKS)
    return Ruler(place, _padded(place(values), 0.08), ticks, [*map(wording.level, ticks)])


def for_times(values: Floats) -> Ruler:
    low, high = _padded(np.log(values), 0.07)
    for multiples in ((1,), (1, 3), (1, 2, 5), (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8)):
        candidates = (multiple * 10.0**power for power in range(-4, 10) for multiple in multiples)
        if len(ticks := [tick for tick in candidates if low <= np.log(tick) <= high]) >= 4:
            break
    return Ruler(np.log, (low, high), ticks, [f"{tick:,.6g}" for tick in ticks])


def for_errors(errors: Floats, floor: Floats, most_ticks: int) -> Ruler:
    """The empty band above the noise floor is cut out, if it would squeeze the methods' lines."""
    low, high = _padded(errors, 0.04)
    span = high - low
    if not len(floor) or low - floor.max() < 0.3 * span:
        low, high = _padded(np.append(errors, floor), 0.05)
        ticks = _round_ticks(low, high, most_ticks)
        return Ruler(np.asarray, (low, high), ticks, _even_labels(ticks))
    bottom, start = floor.min() - 0.06 * span, floor.max() + 0.06 * span
    removed = low - start - 0.04 * span
    ticks = _round_ticks(low, high, most_ticks)
    labels = _even_labels(ticks)
    marked = f"{floor.mean():.{len(labels[0].partition('.')[2])}f}"
    if not bottom <= float(marked) <= start:
        marked = f"{floor.mean():.4g}"
    return Ruler(
        lambda values: np.where(np.asarray(values) <= start, np.add(values, removed), values),
        (bottom + removed, high),
        [float(marked), *ticks],
        [marked, *labels],
        (start + removed, low),
    )


def spread(values: list[float], most: int) -> list[float]:
    """At most this many of the values, with both ends."""
    chosen = np.linspace(0, len(values) - 1, min(most, len(values))).round().astype(int)
    return [values[i] for i in chosen]


def _padded(values: Floats, share: float) -> tuple[float, float]:
    low, high = (float(values.min()), float(values.max())) if len(values) else (0.0, 1.0)
    room = share * (high - low if high - low > 1e-9 * abs(high) else abs(high) or 1)
    return low - room, high + room


def _round_ticks(low: float, high: float, most: int) -> list[float]:
    ticks = MaxNLocator(most, steps=[1, 2, 5, 10]).tick_values(low, high)
    return [float(tick) for tick in ticks if low <= tick <= high]


def _even_labels(ticks: list[float]) -> list[str]:
    step = ticks[1] - ticks[0] if len(ticks) > 1 else 0.01
    decimals = max(0, -int(np.floor(np.log10(step) + 1e-6)))
    return [f"{tick:z,.{decimals}f}" for tick in ticks]
