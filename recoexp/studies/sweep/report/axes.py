"""The scale, limits and ticks of the axes of a sweep's figures.

They are worked out once and applied to each panel, which is far quicker than sharing axes.
"""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import ticker
from matplotlib.axes import Axes

from recoexp import wording
from recoexp.arrays import Floats
from recoexp.reporting.canvas import SMALL
from recoexp.reporting.fonts import text_width

TIME_TITLE = "CPU ms to fit and predict"
LEAST_MILLISECONDS = 1e-3

_MOST_FACTOR_TICKS = 7
_FEWEST_TIME_TICKS = 3
# The ticks in each decade of a time axis. The first of these that gives enough ticks is used.
_TIME_TICKS = ((1,), (1, 3), (1, 2, 5), (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8))


@dataclass(frozen=True)
class AxisLayout:
    limits: tuple[float, float]
    ticks: list[float]
    formatter: ticker.Formatter
    scale: str = "linear"  # matplotlib's name for it
    scale_options: dict[str, Any] = field(default_factory=dict)

    @property
    def label_width(self) -> float:
        """The inches of its widest tick label."""
        return max((text_width(self.formatter(tick), SMALL) for tick in self.ticks), default=0)

    def apply_to_x(self, axes: Axes, *, labelled: bool = True) -> None:
        axes.set_xscale(self.scale, **self.scale_options)
        axes.set_xlim(self.limits)
        self._set_ticks(axes.xaxis)
        axes.tick_params(axis="x", labelbottom=labelled)

    def apply_to_y(self, axes: Axes, *, labelled: bool = True) -> None:
        axes.set_yscale(self.scale, **self.scale_options)
        axes.set_ylim(self.limits)
        self._set_ticks(axes.yaxis)
        axes.tick_params(axis="y", labelleft=labelled)

    def _set_ticks(self, axis: Any) -> None:
        axis.set_major_locator(ticker.FixedLocator(self.ticks))
        axis.set_minor_locator(ticker.NullLocator())
        axis.set_major_formatter(self.formatter)


def factor_axis(values: list[float], width: float) -> AxisLayout:
    """Ticks at as many of the grid's values as fit in `width` inches.

    The scale is logarithmic if that spaces them more evenly.
    """
    formatter = ticker.FuncFormatter(lambda value, _: wording.level(value))
    label_widths = np.array([text_width(wording.level(value), SMALL) for value in values])
    margin = max(0.1, label_widths[[0, -1]].max() / 2)  # inches, at each end
    padding = margin / max(width - 2 * margin, 0.3)
    array = np.array(values, np.float64)
    is_logarithmic = len(values) > 2 and _evenness(np.log(array)) > _evenness(array)
    places = np.log(array) if is_logarithmic else array
    low, high = _padded(places, padding)
    inches = (places - low) / (high - low) * width

    for step in range(math.ceil(len(values) / _MOST_FACTOR_TICKS), len(values) + 1):
        chosen = np.arange(len(values))[::-step][::-1]
        needed = (label_widths[chosen][1:] + label_widths[chosen][:-1]) / 2 + 0.04
        if (np.diff(inches[chosen]) >= needed).all():
            break
    ticks = [values[i] for i in chosen]
    if is_logarithmic:
        return _log_axis((np.exp(low), np.exp(high)), ticks, formatter)
    return AxisLayout((low, high), ticks, formatter)


def _evenness(positions: Floats) -> float:
    """The shortest step as a share of the whole range."""
    steps = np.diff(positions)
    return steps.min() / steps.sum()


def evenly_chosen(values: list[float], most: int) -> list[float]:
    """At most this many of the values, including the first and the last."""
    chosen = np.linspace(0, len(values) - 1, min(most, len(values))).round().astype(int)
    return [values[i] for i in chosen]


def milliseconds(seconds: pd.Series) -> pd.Series:
    """The times for a logarithmic axis, on which there is no room for 0 or less."""
    return (1000 * seconds).clip(lower=LEAST_MILLISECONDS)


def time_axis(times: Floats) -> AxisLayout:
    low, high = _padded_logarithmically(times, 0.07)
    for multiples in _TIME_TICKS:
        # LogLocator turns to linear ticks in a narrow range, so it is asked about a wider one.
        locator = ticker.LogLocator(subs=multiples, numticks=100)
        ticks = _within(locator.tick_values(low / 10, high * 10), low, high)
        if len(ticks) >= _FEWEST_TIME_TICKS:
            break
    return _log_axis((low, high), ticks, ticker.StrMethodFormatter("{x:,.6g}"))


def _log_axis(
    limits: tuple[float, float], ticks: list[float], formatter: ticker.Formatter
) -> AxisLayout:
    # The base affects only rounding. But a tick can lie midway between two pixels, and with another
    # base it may move to the other one, so that `verify` fails on a stored figure.
    return AxisLayout(limits, ticks, formatter, "log", {"base": np.e})


def error_axis(errors: Floats, most_ticks: int) -> AxisLayout:
    low, high = _padded(errors, 0.05)
    ticks, decimals = _round_ticks(low, high, most_ticks)
    formatter = ticker.FuncFormatter(lambda value, _: f"{value:z,.{decimals}f}")
    return AxisLayout((low, high), ticks, formatter)


def share_axis(shares: Floats, most_ticks: int) -> AxisLayout:
    low, high = _padded(shares, 0.05)
    ticks, decimals = _round_ticks(low, high, most_ticks)

    def signed(share: float, _: object) -> str:
        if abs(share) < 1e-9 * (high - low):
            return "0"
        return f"{share:+,.{max(decimals - 2, 0)}%}".replace("-", "−")

    return AxisLayout((low, high), ticks, ticker.FuncFormatter(signed))


def _round_ticks(low: float, high: float, most: int) -> tuple[list[float], int]:
    """Ticks at round values, and the number of decimals that tells them apart."""
    ticks = _within(ticker.MaxNLocator(most, steps=[1, 2, 5, 10]).tick_values(low, high), low, high)
    if len(ticks) < 2:
        return ticks, 2
    return ticks, max(0, -int(np.floor(np.log10(ticks[1] - ticks[0]) + 1e-6)))


def _within(ticks: Any, low: float, high: float) -> list[float]:
    return [float(tick) for tick in ticks if low <= tick <= high]


def _padded(values: Floats, share: float) -> tuple[float, float]:
    """The range of the values, widened at each end by this share of itself."""
    if len(values) == 0:
        values = np.array([0.0, 1.0])
    low = float(values.min())
    high = float(values.max())
    span = high - low
    if span <= 1e-9 * abs(high):  # a single value
        span = abs(high) or 1
    return low - share * span, high + share * span


def _padded_logarithmically(values: Floats, share: float) -> tuple[float, float]:
    low, high = _padded(np.log(values), share)
    return float(np.exp(low)), float(np.exp(high))
