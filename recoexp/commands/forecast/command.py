"""From a result folder and a size to each method's forecast."""

import logging
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from recoexp import wording
from recoexp.commands.forecast import aest
from recoexp.commands.forecast.curves import AEstCurve, RealCurve
from recoexp.commands.forecast.folder import read_sweep
from recoexp.commands.forecast.reach import doublings_beyond
from recoexp.commands.forecast.standings import with_standings
from recoexp.commands.forecast.steps import Steps
from recoexp.commands.forecast.times import seconds_at
from recoexp.errors import ConfigError, ResultsError
from recoexp.evaluation.cells import FACTORS, Cell, multiple_in, resolved_size
from recoexp.reporting.frames import Tables, rows_from, rows_where
from recoexp.studies.manifests import Manifest
from recoexp.studies.sweep.backtest import follows_law
from recoexp.studies.sweep.report.grid_shape import GridShape, is_real

log = logging.getLogger(__name__)

_KEY = ["dataset", "method", "metric"]
_LARGEST = 10**12

Asked = dict[str, str | None]  # each factor's value, as it was typed


def forecast(folder: Path, asked: Asked) -> pd.DataFrame:
    """A row for each data set, method and metric that can be forecast.

    `mean`, `low` and `high` are the error. `change` is its share above that at the data's own size,
    and `seconds` is the time to fit and predict. See `with_standings` for the rest.
    """
    sizes = {factor: _parsed(factor, text) for factor, text in asked.items()}
    manifest, tables = read_sweep(folder)
    points = {name: _point(manifest, name, sizes) for name in tables["summary"]["dataset"].unique()}
    if is_real(manifest):
        curves = _curves_with_steps(folder, manifest, tables)
    else:
        curves = aest.usable_laws(folder, manifest, tables, points)
    rows = [
        _row(manifest, tables, row, points[row["dataset"]]) for row in curves.to_dict("records")
    ]
    return with_standings(pd.DataFrame(rows), tables)


def _curves_with_steps(folder: Path, manifest: Manifest, tables: Tables) -> pd.DataFrame:
    """The data sets, methods and metrics that a sweep of real ratings can forecast."""
    curves = tables["summary"][_KEY].drop_duplicates()
    curves = curves[curves["metric"].map(follows_law)]
    usable = curves.merge(tables["gains"][_KEY].drop_duplicates())
    why = "A forecast needs a mean in every cell on the lines through the grid's centre."
    if usable.empty:
        if len(tables["summary"].drop_duplicates(list(FACTORS))) == 1 and not manifest["partial"]:
            why = "This sweep has only one cell, so it has no step to go on from."
        raise ResultsError(f"{folder}: no method has a forecast. {why}")
    methods = [entry["label"] for entry in manifest["config"]["methods"]]
    for dataset in manifest["data"]:
        present = set(rows_where(usable, dataset=dataset)["method"])
        absent = [method for method in methods if method not in present]
        if absent:
            log.warning("On %s, %s has no forecast. %s", dataset, wording.listed(absent, "or"), why)
    return usable


def _parsed(factor: str, text: str | None) -> Any:
    """A number, a multiple such as "3x", or None if the option was left out."""
    if text is None or multiple_in(text):
        return text
    kind = float if factor == "density" else int
    try:
        return kind(text)
    except ValueError:
        raise ConfigError(
            f"--{factor} takes a number, or a multiple of the data's own such as 3x, not "
            f"{wording.quoted(text)}."
        ) from None


def _point(manifest: Manifest, dataset: str, sizes: dict[str, Any]) -> Cell:
    own = manifest["data"][dataset]
    absent = [f"--{factor}" for factor, size in sizes.items() if size is None]
    if absent and not is_real(manifest):
        raise ConfigError(
            f"A forecast from aEst also needs {wording.listed(absent)}. Give 1x for the data's own."
        )
    numbers = {}
    for factor, size in sizes.items():
        numbers[factor] = resolved_size(factor, "1x" if size is None else size, own[factor])
    point = Cell(**numbers)
    if point.density > 1 and multiple_in(sizes["density"]):
        raise ConfigError(
            f"{dataset} has density {wording.level(own['density'])}, so --density "
            f"{sizes['density']} is above 1, where every user has rated every item."
        )
    if not 0 < point.density <= 1:
        raise ConfigError(f"--density lies in (0, 1], and {point.density:g} does not. 5% is 0.05.")
    if not 1 <= min(point.n, point.m) <= max(point.n, point.m) <= _LARGEST:
        raise ConfigError(f"--n and --m lie from 1 to {_LARGEST:,}.")
    for factor, values in GridShape.of(manifest, dataset).values.items():
        # A law needs no second density, as it goes by the ratings of each user and item.
        needs_steps = is_real(manifest) or factor != "density"
        if needs_steps and len(values) == 1 and values[0] != numbers[factor]:
            raise ConfigError(
                f"This sweep has only {factor} = {values[0]:.10g}, so it cannot tell what another "
                f"would do. Give --{factor} {values[0]:.10g}, or run it with more values."
            )
    return point


def _row(manifest: Manifest, tables: Tables, row: dict[str, Any], point: Cell) -> dict[str, Any]:
    """`row` names the data set, the method and the metric. On aEst it also holds their law."""
    key = {name: row[name] for name in _KEY}
    grid = GridShape.of(manifest, row["dataset"])
    cells = rows_where(tables["summary"], **key, supported=True).dropna(subset="mean")
    steps = Steps(rows_where(tables["gains"], **key))
    curve: RealCurve | AEstCurve = RealCurve(cells, steps, grid)
    if not is_real(manifest):
        curve = AEstCurve(cells, steps, grid, row)
    doublings_beyond(cells, point)
    mean, half = curve.error_at(point)

    change = change_half = np.nan
    with suppress(ConfigError):  # the data's own size can be out of reach
        doublings_beyond(cells, Cell.of(grid.own))
        change, change_half = curve.change(Cell.of(grid.own), point)
    times = rows_from(tables, "timings_summary", dataset=row["dataset"], method=row["method"])
    return {
        **key,
        "mean": mean,
        "low": np.maximum(mean - half, 0),
        "high": mean + half,
        "change": np.expm1(change),
        "change_low": np.expm1(change - change_half),
        "change_high": np.expm1(change + change_half),
        "seconds": seconds_at(times, grid, point),
        **point._asdict(),
        "doubt": mean * curve.doubt(point),
    }
