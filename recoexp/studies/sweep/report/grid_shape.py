"""The shape of a sweep's grid, as its manifest gives it."""

from dataclasses import dataclass
from typing import Any, Self

import pandas as pd

from recoexp.evaluation.cells import FACTORS, other_factors
from recoexp.reporting.frames import rows_where


@dataclass(frozen=True)
class GridShape:
    values: dict[str, list[float]]  # of each factor, in rising order
    centre: dict[str, float]  # `grid.around`, or else each factor's middle value
    is_lines: bool  # whether the cells lie only on a line through the centre for each factor

    @classmethod
    def of(cls, grid: dict[str, Any], *, needs_hidden: bool = False) -> Self:
        """From a manifest's `grid`. `needs_hidden` leaves out density 1, which hides no cell."""
        around = grid["around"]
        values = {}
        for factor in FACTORS:
            distinct = set(grid[factor])
            if around:
                distinct.add(around[factor])
            values[factor] = sorted(distinct)
        if needs_hidden:
            values["density"] = [density for density in values["density"] if density < 1]
        middle = {factor: values[factor][len(values[factor]) // 2] for factor in FACTORS}
        return cls(values, centre=around or middle, is_lines=bool(around))

    def held_fixed(self, factor: str) -> dict[str, float]:
        """The values at which the other factors are held while this one varies."""
        return {name: self.centre[name] for name in other_factors(factor)}

    @property
    def featured_cells(self) -> list[dict[str, float]]:
        """The cells that a report singles out: the centre, and then a full grid's largest cell."""
        largest = {factor: values[-1] for factor, values in self.values.items()}
        if self.is_lines or largest == self.centre:
            return [self.centre]
        return [self.centre, largest]

    def featured_among(self, rows: pd.DataFrame) -> list[dict[str, float]]:
        """The featured cells that these rows are in, or else their cell with the most ratings."""
        present = [cell for cell in self.featured_cells if len(rows_where(rows, **cell))]
        if present:
            return present
        cells = rows[list(FACTORS)]
        return [cells.iloc[cells.prod(axis=1).argmax()].to_dict()]
