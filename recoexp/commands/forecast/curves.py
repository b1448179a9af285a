"""One method's error on one data set and metric, as the size changes."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import pandas as pd

from recoexp.commands.forecast.reach import doublings_beyond, nearest_cell
from recoexp.commands.forecast.steps import DOUBT, Change, Steps
from recoexp.evaluation.cells import FACTORS, Cell
from recoexp.studies.sweep.report.grid_shape import GridShape
from recoexp.studies.sweep.report.laws import ErrorLaw

COEFFICIENTS = [field.name for field in fields(ErrorLaw)]
# A cell's say in correcting a law falls with this power of its distance, counted in doublings.
_FADING = 8


@dataclass(frozen=True)
class RealCurve:
    """It passes through the grid's centre, which is measured on the most ratings."""

    cells: pd.DataFrame  # its supported rows of summary.csv
    steps: Steps
    grid: GridShape

    def error_at(self, point: Cell) -> tuple[float, float]:
        """The forecast, and half of its interval."""
        centre = nearest_cell(self.cells, Cell.of(self.grid.centre))
        change = self.steps.change(Cell.of(centre), point)
        growth = np.exp(change.value)
        half = np.hypot(centre["ci_high"] - centre["mean"], centre["mean"] * change.half)
        return centre["mean"] * growth, half * growth

    def change(self, start: Cell, end: Cell) -> Change:
        return self.steps.change(start, end)

    def doubt(self, point: Cell) -> float:
        """Half the interval of the way from the measured cells to this point, as a share."""
        return self.change(Cell.of(self.grid.centre), point).half


@dataclass(frozen=True)
class AEstCurve:
    """It passes through the measured cells, and follows a scaling law between and beyond them."""

    cells: pd.DataFrame
    steps: Steps
    grid: GridShape
    law: dict[str, Any]  # its row of laws.csv

    def error_at(self, point: Cell) -> tuple[float, float]:
        mean = self._predict(point)
        # All cells share their draws of aEst and their shuffles, so those errors do not average out
        # in the fit. The draws also part further as cells grow.
        nearest = nearest_cell(self.cells, point)
        luck = np.nan_to_num(nearest["ci_high"] - nearest["mean"])
        doublings = doublings_beyond(self.cells, point)
        return mean, mean * self._misfit(point) + luck * np.sqrt(1 + doublings)

    def change(self, start: Cell, end: Cell) -> Change:
        """Its interval is that of the measured steps, and takes in how far the law is from them."""
        value = np.log(self._predict(end) / self._predict(start))
        measured = self.steps.change(start, end)
        half = np.hypot(measured.half, value - measured.value)
        if np.isnan(half):
            half = np.hypot(self._misfit(start), self._misfit(end))
        return Change(value, half)

    def doubt(self, point: Cell) -> float:
        """It is 0 in a measured cell. Beyond the grid, it takes in the law's back-test."""
        change = self.change(Cell.of(nearest_cell(self.cells, point)), point)
        return np.hypot(change.half, self.law["backtest_max"] * doublings_beyond(self.cells, point))

    def _predict(self, point: Cell) -> float:
        """The law, corrected by how far it misses the cells that are near to the point."""
        law = ErrorLaw(**{name: self.law[name] for name in COEFFICIENTS})
        sizes = self.cells[list(FACTORS)].to_numpy(np.float64)
        ratios = self.cells["mean"].to_numpy() / law.predict(*sizes.T)
        distances = np.linalg.norm(np.log2(sizes / point), axis=1)
        weights = np.maximum(distances, 1e-6) ** -_FADING
        return law.predict(*point) * np.average(ratios, weights=weights)

    def _misfit(self, point: Cell) -> float:
        """As a share. The back-test reached about one doubling beyond what it was fitted to."""
        doublings = doublings_beyond(self.cells, point)
        misfit = self.law["backtest_max"] * max(1, doublings) + self.law["fit_error"]
        if self.grid.is_lines:  # their back-test may have had only one cell
            nearest = Cell.of(nearest_cell(self.cells, point))
            misfit += DOUBT * abs(self._predict(point) / self._predict(nearest) - 1)
        return misfit
