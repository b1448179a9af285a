"""The rating scale."""

from dataclasses import dataclass, field, replace

import numpy as np

from recoexp.arrays import Array, Floats

_STRAY = 1000  # a rating is a stray if the commonest is over this many times as common


@dataclass(frozen=True)
class Scale:
    """Ratings lie in [low, high], at whole multiples of `step` above `low` if it has one."""

    low: float
    high: float
    step: float | None = None
    _like: float | None = field(default=None, repr=False, compare=False)  # if not by the range

    @classmethod
    def of(cls, values: Floats, stated: tuple[float, float] | None = None) -> "Scale":
        """The stated range or the range seen, with the largest step that reaches every value."""
        levels = np.unique(np.append(values, stated or ()))
        low, high = float(levels[0]), float(levels[-1])
        if low == high:
            return cls(low, high, 1.0)
        # Steps such as thirds are saved rounded, so nearly even gaps count as even.
        gaps = np.diff(levels)
        if np.ptp(gaps) <= 0.04 * gaps.mean():
            return cls(low, high, float((high - low) / len(gaps)))
        return cls(low, high, _decimal_step(levels))

    @classmethod
    def seen_in(cls, levels: Floats, counts: Array) -> "Scale":
        """The scale of ratings that have these rising levels, each so many times.

        A stray, such as one 6 among 1 to 5, does not change what a like is.
        """
        usual = levels[_STRAY * counts >= counts.max()]
        if len(usual) < 2:
            return cls.of(levels)
        return cls.of(levels).with_like(cls(float(usual[0]), float(usual[-1])).like)

    @property
    def binary(self) -> bool:
        return (self.low, self.high, self.step) == (0, 1, 1)

    @property
    def like(self) -> float:
        """The lowest rating in the top quarter of the scale: 4 of 1 to 5, and 1 of 0/1."""
        if self._like is not None:
            return self._like
        return self.low + 0.75 * (self.high - self.low)

    def with_like(self, like: float) -> "Scale":
        return replace(self, _like=like)

    def clip(self, values: Floats) -> Floats:
        return np.clip(values, self.low, self.high)

    def steps(self, values: Floats) -> Floats:
        """The number of the step nearest to each value; halves go up."""
        if self.step is None:
            raise ValueError("a continuous scale has no steps")
        return np.floor((values - self.low) / self.step + 0.5)


def _decimal_step(levels: Floats) -> float | None:
    """The largest step of up to four decimals that reaches all the sorted levels, if any does."""
    units = (levels - levels[0]) * 1e4
    are_whole = np.allclose(units, np.rint(units), rtol=0, atol=1e-3)
    if not (are_whole and 1 <= units[-1] < 1e15):
        return None
    return float(np.gcd.reduce(np.rint(units).astype(np.int64))) / 1e4


UNBOUNDED = Scale(-np.inf, np.inf)
