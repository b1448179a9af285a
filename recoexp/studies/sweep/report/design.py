"""The shape of a sweep's grid, as its manifest gives it."""

import math
from dataclasses import dataclass
from typing import Any, Self

from recoexp.evaluation.metrics import Metric

FACTORS = ("n", "m", "density")


@dataclass(frozen=True)
class Design:
    """`centre` is the middle of the grid, or the point that three `lines` pass through."""

    values: dict[str, list[float]]
    centre: dict[str, float]
    lines: bool

    @classmethod
    def of(cls, grid: dict[str, Any], metric: Metric) -> Self:
        """For this metric: at density 1 nothing is hidden, so one on hidden cells stops short."""
        around = grid["around"]
        values = {f: sorted({*grid[f], *([around[f]] if around else [])}) for f in FACTORS}
        if metric.needs_hidden:
            values["density"] = [each for each in values["density"] if each < 1]
        middle = {f: each[len(each) // 2] for f, each in values.items()}
        return cls(values, around or middle, bool(around))

    @property
    def cell_count(self) -> int:
        sizes = [len(each) for each in self.values.values()]
        if self.lines:
            return 1 + sum(size - 1 for size in sizes)
        return math.prod(sizes)

    def held(self, factor: str) -> dict[str, float]:
        """The other two factors, at the centre."""
        return {name: value for name, value in self.centre.items() if name != factor}

    @property
    def showcase(self) -> list[dict[str, float]]:
        """The centre, and the largest cell if there is a different one."""
        largest = {f: each[-1] for f, each in self.values.items()}
        return [self.centre] if self.lines or largest == self.centre else [self.centre, largest]
