"""The shape of a sweep's grid on one data set."""

import math
from dataclasses import dataclass
from typing import Self

import pandas as pd

from recoexp import wording
from recoexp.evaluation.cells import AXES, other_axes
from recoexp.reporting.findings import Place
from recoexp.reporting.manifest import Manifest
from recoexp.statistics.rows import rows_where


@dataclass(frozen=True)
class GridShape:
    values: dict[str, list[float]]  # of each axis, in rising order
    around: dict[str, float] | None  # if the cells lie only on a line through it for each axis
    own: dict[str, float]  # the data's own size
    centre_is_largest: bool = False
    days: tuple[float, ...] = ()  # the span of each density, if a lower one is a shorter history

    @classmethod
    def of(cls, manifest: Manifest, dataset: str) -> Self:
        grid = manifest.grids[dataset]
        values = {}
        for axis in AXES:
            distinct = set(getattr(grid, axis))
            if grid.around:
                distinct.add(grid.around[axis])
            values[axis] = sorted(distinct)
        return cls(values, grid.around, manifest.data[dataset].own_cell._asdict())

    @property
    def is_lines(self) -> bool:
        return self.around is not None

    @property
    def centre(self) -> dict[str, float]:
        if self.around:
            return self.around
        if self.centre_is_largest:
            return self._largest
        return {axis: values[len(values) // 2] for axis, values in self.values.items()}

    @property
    def _largest(self) -> dict[str, float]:
        return {axis: values[-1] for axis, values in self.values.items()}

    @property
    def cells_on_lines(self) -> int:
        """How many cells differ from the centre on one axis at most."""
        return 1 + sum(len(values) - 1 for values in self.values.values())

    @property
    def cell_count(self) -> int:
        if self.is_lines:
            return self.cells_on_lines
        return math.prod(map(len, self.values.values()))

    def place(self, cell: dict[str, float]) -> Place:
        return Place(cell, is_own_size=cell == self.own)

    def title(self, axis: str) -> str:
        """Of an axis of a figure."""
        if axis == "density" and self.days:
            return "Days of history"
        return AXES[axis].title.capitalize()

    def labels(self, axis: str) -> list[str]:
        """Of its values."""
        if axis == "density" and self.days:
            return [wording.two_digits(days) for days in self.days]
        return [wording.level(value) for value in self.values[axis]]

    def held_fixed(self, axis: str) -> dict[str, float]:
        """The values at which the other axes are held while this one varies."""
        return {name: self.centre[name] for name in other_axes(axis)}

    def featured_among(self, rows: pd.DataFrame) -> list[dict[str, float]]:
        """The cells to single out: the centre, and then a full grid's largest cell.

        If the rows are in neither, it is their cell with the most ratings.
        """
        featured = [self.centre]
        if not self.is_lines and self._largest != self.centre:
            featured.append(self._largest)
        present = [cell for cell in featured if len(rows_where(rows, **cell))]
        if present:
            return present
        cells = rows[list(AXES)]
        return [cells.iloc[cells.prod(axis=1).argmax()].to_dict()]

    def text(self) -> str:
        """What follows "The grid has"."""
        parts = []
        for axis, values in self.values.items():
            parts.append(f"{axis} = {wording.listed(map(wording.level, values), 'or')}")
        if self.cell_count == 1:
            return f"one cell, with {wording.listed(parts)}"
        if self.around:
            return f"{'; '.join(parts)}, varied one at a time from {wording.point(**self.around)}"
        return f"every combination of {'; '.join(parts)}"
