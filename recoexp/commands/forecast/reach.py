"""How far a point lies from a sweep's cells."""

import numpy as np
import pandas as pd

from recoexp.errors import ConfigError
from recoexp.evaluation.cells import Cell, measures_of_size
from recoexp.studies.sweep.backtest import FURTHEST
from recoexp.studies.sweep.report.laws import nearest_cells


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
