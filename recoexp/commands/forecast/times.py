"""The run time at another size."""

import numpy as np
import pandas as pd

from recoexp.evaluation.cells import FACTORS, Cell
from recoexp.studies.sweep.report.grid_shape import GridShape
from recoexp.studies.sweep.report.laws import TimeLaw


def seconds_at(times: pd.DataFrame, grid: GridShape, point: Cell) -> float:
    """From one method's rows of timings_summary.csv: a power law through the nearest cells.

    Small fits are mostly overhead, so a law through all cells would understate how time grows.
    """
    if times.empty:
        return np.nan
    cells = times[times["mean"] > 0]
    for factor in FACTORS:
        values = np.array(grid.values[factor])
        if len(values) == 1 and getattr(point, factor) != values[0]:
            return np.nan
        nearest = values[np.argsort(np.abs(np.log(values / getattr(point, factor))))[:2]]
        if grid.is_lines:
            nearest = np.append(nearest, grid.centre[factor])
        cells = cells[cells[factor].isin(nearest)]
    if cells.empty:
        return np.nan
    return float(TimeLaw.fit(cells).predict(*point))
