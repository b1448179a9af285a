"""One method's score and run time on one data set, as the size changes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from recoexp.commands.forecast.steps import UNCERTAIN_SHARE, Change, Steps
from recoexp.errors import ConfigError
from recoexp.evaluation.cells import AXES, Cell, measures_of_size
from recoexp.statistics.backtest import FURTHEST
from recoexp.statistics.laws import COEFFICIENTS, ErrorLaw, TimeLaw, nearest_cells
from recoexp.studies.sweep.report.grid_shape import GridShape

# A cell's say in correcting a law falls with this power of its distance, counted in doublings.
_FADING = 8


@dataclass(frozen=True)
class RealCurve:
    """It passes through the grid's centre, which is measured on the most ratings."""

    cells: pd.DataFrame  # its supported rows of summary.csv
    steps: Steps
    grid: GridShape

    def score_at(self, point: Cell) -> tuple[float, float]:
        """The forecast, and half of its interval."""
        centre = nearest_cell(self.cells, Cell.of(self.grid.centre))
        change = self.steps.change(Cell.of(centre), point)
        growth = np.exp(change.value)
        half = np.hypot(centre["ci_high"] - centre["mean"], centre["mean"] * change.half)
        return centre["mean"] * growth, half * growth

    def change(self, start: Cell, end: Cell) -> Change:
        return self.steps.change(start, end)

    def half_width_of_way(self, point: Cell) -> float:
        """Half the interval of the way from the measured cells to this point, as a share."""
        return self.change(Cell.of(self.grid.centre), point).half


@dataclass(frozen=True)
class AEstCurve:
    """It passes through the measured cells, and follows a scaling law between and beyond them."""

    cells: pd.DataFrame
    steps: Steps
    grid: GridShape
    law: dict[str, Any]  # its row of laws.csv

    def score_at(self, point: Cell) -> tuple[float, float]:
        mean = self._predict(point)
        # All cells share their draws of aEst and their shuffles, so those errors do not average out
        # in the fit. The draws also part further as cells grow.
        nearest = nearest_cell(self.cells, point)
        half = np.nan_to_num(nearest["ci_high"] - nearest["mean"])
        doublings = doublings_beyond(self.cells, point)
        return mean, mean * self._law_error(point) + half * np.sqrt(1 + doublings)

    def change(self, start: Cell, end: Cell) -> Change:
        """Its interval is that of the measured steps, and takes in how far the law is from them."""
        value = np.log(self._predict(end) / self._predict(start))
        measured = self.steps.change(start, end)
        half = np.hypot(measured.half, value - measured.value)
        if np.isnan(half):
            half = np.hypot(self._law_error(start), self._law_error(end))
        return Change(value, half)

    def half_width_of_way(self, point: Cell) -> float:
        """It is 0 in a measured cell. Beyond the grid, it takes in the law's back-test."""
        change = self.change(Cell.of(nearest_cell(self.cells, point)), point)
        return np.hypot(change.half, self.law["backtest_max"] * doublings_beyond(self.cells, point))

    def _predict(self, point: Cell) -> float:
        """The law, corrected by how far it misses the cells that are near to the point."""
        law = ErrorLaw(**{name: self.law[name] for name in COEFFICIENTS})
        sizes = self.cells[list(AXES)].to_numpy(np.float64)
        ratios = self.cells["mean"].to_numpy() / law.predict(*sizes.T)
        distances = np.linalg.norm(np.log2(sizes / point), axis=1)
        weights = np.maximum(distances, 1e-6) ** -_FADING
        return law.predict(*point) * np.average(ratios, weights=weights)

    def _law_error(self, point: Cell) -> float:
        """As a share. The back-test reached about one doubling beyond what it was fitted to."""
        doublings = doublings_beyond(self.cells, point)
        error = self.law["backtest_max"] * max(1, doublings) + self.law["fit_error"]
        if self.grid.is_lines:  # their back-test may have had only one cell
            nearest = Cell.of(nearest_cell(self.cells, point))
            error += UNCERTAIN_SHARE * abs(self._predict(point) / self._predict(nearest) - 1)
        return error


def nearest_cell(cells: pd.DataFrame, point: Cell) -> pd.Series:
    return cells.iloc[nearest_cells(cells, pd.DataFrame([point]))[0]]


def doublings_beyond(cells: pd.DataFrame, point: Cell) -> float:
    """How far the point lies outside the cells, in the direction in which it lies furthest.

    Raises ConfigError if it is out of reach.
    """
    asked = measures_of_size(point._asdict())
    furthest = 1.0
    for name, known in measures_of_size(cells).items():
        value = asked[name]
        furthest = max(furthest, value / known.max(), known.min() / value)
        if furthest > FURTHEST * (1 + 1e-6):
            raise ConfigError(
                f"{name} = {value:g} is too far outside the grid, which has {known.min():g} to "
                f"{known.max():g}. A forecast reaches from {known.min() / FURTHEST:g} to "
                f"{known.max() * FURTHEST:g}. Run a sweep nearer to this point."
            )
    return float(np.log2(furthest))


def seconds_at(times: pd.DataFrame, grid: GridShape, point: Cell) -> float:
    """From one method's rows of timings_summary.csv: a power law through the nearest cells.

    Small fits are mostly overhead, so a law through all cells would understate how time grows.
    """
    cells = times[times["mean"] > 0]
    for axis in AXES:
        values = np.array(grid.values[axis])
        if len(values) == 1 and getattr(point, axis) != values[0]:
            return np.nan
        nearest = values[np.argsort(np.abs(np.log(values / getattr(point, axis))))[:2]]
        if grid.is_lines:
            nearest = np.append(nearest, grid.centre[axis])
        cells = cells[cells[axis].isin(nearest)]
    if cells.empty:
        return np.nan
    return float(TimeLaw.fit(cells).predict(*point))
