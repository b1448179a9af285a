"""What a step along the grid changes."""

from collections.abc import Callable, Iterable
from itertools import pairwise

import numpy as np
import pandas as pd

from recoexp.arrays import Floats
from recoexp.reporting.statistics import Cube, over_repeats, with_interval
from recoexp.studies.sweep.report.design import FACTORS

WORTHWHILE = 0.01
_LINE = ["dataset", "method", "metric", "factor"]
_COLUMNS = [
    *(*_LINE, "from", "to", "change", "se", "ci_low", "ci_high"),
    *("per_doubling", "per_doubling_low", "per_doubling_high"),
]

Steps = Callable[[list[float]], Iterable[tuple[float, float]]]


def effects_table(cube: Cube, rises: Callable[[str], bool]) -> pd.DataFrame:
    """Each step. `rises` tells whether more data is expected to raise a metric, or to lower it.

    `diminishing_from` is the value from which every further doubling moves the metric that way by
    less than 1%, even at the far end of its interval.
    """
    table = _changes(cube, pairwise)
    upward = table["metric"].map(rises).astype(bool)
    small = table["per_doubling_high"].where(upward, -table["per_doubling_low"]) < WORTHWHILE
    lines = [table[name] for name in _LINE]
    from_here_on = small[::-1].groupby(lines).cummin().sort_index().astype(bool)
    return table.assign(
        diminishing_from=table["from"].where(from_here_on).groupby(lines).transform("min")
    )


def factors_table(cube: Cube) -> pd.DataFrame:
    """The one step from each factor's smallest value to the largest at which a metric exists."""

    def whole_range(values: list[float]) -> list[tuple[float, float]]:
        return [(values[0], values[-1])] if len(values) > 1 else []

    tables = [_changes(cube.of_metric(metric), whole_range) for metric in cube.metrics]
    return pd.concat([table for table in tables if len(table)] or tables, ignore_index=True)


def _changes(cube: Cube, steps: Steps) -> pd.DataFrame:
    """A repeat's corners are nested, so changes are paired within it, and averaged over the cells
    that have both ends of the step. Only whole repeats are independent."""
    parts = []
    for dataset, cells in cube.cells.reset_index().groupby("dataset", sort=False):
        for factor in FACTORS:
            others = [name for name in FACTORS if name != factor]
            for start, end in steps(sorted(set(cells[factor]))):
                ends = cells[cells[factor] == start].merge(cells[cells[factor] == end], on=others)
                before, after = (cube.values[:, ends[f"index_{side}"]] for side in "xy")
                step = {"dataset": dataset, "factor": factor, "from": start, "to": end}
                parts.append(_step(cube, before, after).assign(**step))
    if not parts:
        return pd.DataFrame(columns=_COLUMNS, dtype=float)
    table = with_interval(pd.concat(parts).dropna(subset="change"), "change")
    doublings = np.log2(table["to"] / table["from"])
    for name, column in (("", "change"), ("_low", "ci_low"), ("_high", "ci_high")):
        ratio = (1 + table[column] / table["before"].where(table["before"] > 0)).clip(lower=0)
        table[f"per_doubling{name}"] = ratio ** (1 / doublings) - 1
    table = table.assign(group=pd.factorize(table["dataset"])[0], line=table.index)
    return table.sort_values(["group", "line"], kind="stable", ignore_index=True)[_COLUMNS]


def _step(cube: Cube, before: Floats, after: Floats) -> pd.DataFrame:
    """A repeat counts only if it has every cell that any repeat has, so all average the same."""
    change = after - before
    used = ~np.isnan(change).all(axis=0)
    with np.errstate(invalid="ignore"):
        change, before = (
            np.where(used, a, 0).sum(axis=1) / used.sum(axis=0) for a in (change, before)
        )
    found = over_repeats(change)
    level = over_repeats(np.where(np.isnan(change), np.nan, before))["mean"]
    rows = pd.MultiIndex.from_product([cube.methods, cube.metrics], names=["method", "metric"])
    return rows.to_frame(index=False).assign(change=found.pop("mean"), before=level, **found)
