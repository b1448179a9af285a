"""The shape of a sweep's grid, as its manifest gives it."""

from dataclasses import dataclass
from typing import Any, Self

import pandas as pd

from recoexp import wording
from recoexp.evaluation.cells import FACTORS, Cell, other_factors
from recoexp.evaluation.metrics import Metric
from recoexp.reporting.frames import rows_where


def is_real(manifest: dict[str, Any]) -> bool:
    """Whether the sweep is on the real ratings. In format 1, all are on aEst."""
    return manifest["config"].get("population") == "real"


def grid_of(manifest: dict[str, Any], dataset: str) -> dict[str, Any]:
    """The data set's grid in numbers. In format 1, all have the config's."""
    if "grids" in manifest:
        return manifest["grids"][dataset]
    return manifest["config"]["grid"]


@dataclass(frozen=True)
class GridShape:
    values: dict[str, list[float]]  # of each factor, in rising order
    # `grid.around`, or else each factor's middle value, or on real ratings its largest.
    centre: dict[str, float]
    is_lines: bool  # whether the cells lie only on a line through the centre for each factor
    own: dict[str, float]  # the data's own size

    @classmethod
    def of(cls, manifest: dict[str, Any], dataset: str, metric: Metric | None = None) -> Self:
        """For a `metric` that is scored on aEst's hidden cells, density 1 is left out."""
        grid = grid_of(manifest, dataset)
        around = grid["around"]
        values = {}
        for factor in FACTORS:
            distinct = set(grid[factor])
            if around:
                distinct.add(around[factor])
            values[factor] = sorted(distinct)
        if metric and metric.needs_hidden and not is_real(manifest):
            values["density"] = [density for density in values["density"] if density < 1]
        centre = {factor: values[factor][len(values[factor]) // 2] for factor in FACTORS}
        if is_real(manifest):
            centre = {factor: values[factor][-1] for factor in FACTORS}
        own = Cell.own(manifest["data"][dataset])._asdict()
        return cls(values, centre=around or centre, is_lines=bool(around), own=own)

    def name_of(self, cell: dict[str, float]) -> str:
        """The cell as a sentence or a title has it."""
        if cell == self.own:
            return f"the data's own size ({wording.point(**cell)})"
        return wording.point(**cell)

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
