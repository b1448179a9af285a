"""From a result folder and a size to each method's forecast."""

import logging
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from recoexp import wording
from recoexp.commands.forecast import aest
from recoexp.commands.forecast.curves import AEstCurve, RealCurve, doublings_beyond, seconds_at
from recoexp.commands.forecast.standings import with_standings
from recoexp.commands.forecast.steps import Steps
from recoexp.errors import ConfigError, ResultsError
from recoexp.evaluation.cells import Cell, multiple_in, resolved_size
from recoexp.evaluation.metrics import Metric
from recoexp.reporting.conclusions import Conclusions
from recoexp.reporting.findings import Finding
from recoexp.runner.reading import ResultFolder
from recoexp.statistics.backtest import follows_law
from recoexp.statistics.rows import rows_where
from recoexp.studies.sweep.report import SweepResults
from recoexp.studies.sweep.report.aest import AEstDesign
from recoexp.studies.sweep.report.findings import gains_of
from recoexp.studies.sweep.report.grid_shape import GridShape
from recoexp.studies.sweep.report.scope import Scope

log = logging.getLogger(__name__)

_KEY = ["dataset", "method", "metric"]
_LARGEST = 10**12
_FURTHEST_FOR_A_RANKING = 2  # times the grid's largest n

Asked = dict[str, str | None]  # each axis's value, as it was typed


def forecast(folder: Path, asked: Asked) -> pd.DataFrame:
    """A row for each data set, method and metric that can be forecast.

    `mean`, `low` and `high` are the score. `change` is its share above that at the data's own size,
    and `seconds` is the time to fit and predict. See `with_standings` for the rest.
    """
    sizes = {axis: _parsed(axis, text) for axis, text in asked.items()}
    results = _read_sweep(folder)
    metrics = _metrics_to_forecast(folder, results, sizes)
    if isinstance(results.design, AEstDesign):
        rows = _from_laws(folder, results, results.design, sizes)
    else:
        rows = _from_steps(folder, results, sizes, metrics)
    return with_standings(pd.DataFrame(rows), results)


def _read_sweep(folder: Path) -> SweepResults:
    results = ResultFolder.open(folder).written_results()
    if results.why_stale:
        raise ResultsError(f"{folder}: {results.why_stale}")
    if not isinstance(results, SweepResults):
        study = results.config.study
        raise ResultsError(f"{folder}: a forecast needs a sweep, and this is study: {study}.")
    if "summary" not in results.tables:
        raise ResultsError(f"{folder}: it has no summary.csv. Try `recoexp report`.")
    if results.manifest.partial:
        log.warning("%s: these results are partial, and so is what the forecast rests on.", folder)
    return results


def _metrics_to_forecast(folder: Path, results: SweepResults, sizes: dict[str, Any]) -> list[str]:
    """Where a ranking has no forecast, name what was measured. Any errors are still forecast."""
    errors = [name for name in results.config.metrics if follows_law(name)]
    rankings = [metric for metric in results.manifest.metrics if metric.on == "lists"]
    reason = _why_no_ranking(results, sizes) if rankings else None
    if reason is None:
        return [*errors, *(metric.name for metric in rankings)]
    measured: list[Finding] = []
    for dataset in results.leading_metrics:
        scope = Scope(results, results.design, dataset, rankings[0])
        for method in results.manifest.methods:
            measured += gains_of(scope, method)
    names = wording.listed([metric.name for metric in rankings], "or")
    text = (
        f"{folder}: there is no forecast of {names}{reason} The measured gains are in effects.csv."
    )
    text += "".join(f"\n- {sentence}" for sentence in Conclusions(measured).sentences)
    if not errors:
        raise ResultsError(text)
    log.warning("%s", text)
    return errors


def _why_no_ranking(results: SweepResults, sizes: dict[str, Any]) -> str | None:
    """Only a ranking's gain from more users goes on regularly, and not far."""
    if isinstance(results.design, AEstDesign):
        return " from aEst. For one with more users, sweep the data with population: real."
    for dataset in results.leading_metrics:
        point = _point(results, dataset, sizes, ())
        reason = _why_out_of_reach(results.design.grid(dataset), point)
        if reason:
            return reason
    return None


def _why_out_of_reach(grid: GridShape, point: Cell) -> str | None:
    """Of a ranking's forecast."""
    if (point.m, point.density) != (grid.centre["m"], grid.centre["density"]):
        fixed = wording.point(m=grid.centre["m"], density=grid.centre["density"])
        return (
            " for other items or another density, as those gains do not go on by any law that can "
            f"be trusted. Change only --n, at {fixed}."
        )
    most = _FURTHEST_FOR_A_RANKING * grid.values["n"][-1]
    if point.n > most:
        return f" beyond {most:,} users, which is twice the most that were measured."
    return None


def _from_laws(
    folder: Path, results: SweepResults, design: AEstDesign, sizes: dict[str, Any]
) -> list[dict[str, Any]]:
    aest.check_it_has_laws(folder, results)
    absent = [f"--{axis}" for axis, size in sizes.items() if size is None]
    if absent:
        raise ConfigError(
            f"A forecast from aEst also needs {wording.listed(absent)}. Give 1x for the data's own."
        )
    # A law needs no second density, as it goes by the ratings of each user and item.
    points = {name: _point(results, name, sizes, ("n", "m")) for name in results.leading_metrics}
    rows = []
    for law in aest.usable_laws(folder, design, points).to_dict("records"):
        key = {name: law[name] for name in _KEY}
        curve = AEstCurve(*_measured(results, key), law)
        rows.append(_row(results, key, curve, points[key["dataset"]]))
    return rows


def _from_steps(
    folder: Path, results: SweepResults, sizes: dict[str, Any], metrics: list[str]
) -> list[dict[str, Any]]:
    points = {name: _point(results, name, sizes, tuple(sizes)) for name in results.leading_metrics}
    curves = results.rows("summary")[_KEY].drop_duplicates()
    curves = curves[curves["metric"].isin(metrics)]
    usable = curves.merge(results.rows("gains")[_KEY].drop_duplicates())
    why = "A forecast needs a mean in every cell on the lines through the grid's centre."
    if usable.empty:
        if all(results.design.grid(name).cell_count == 1 for name in results.manifest.data):
            why = "This sweep has only one cell, so it has no step to go on from."
        raise ResultsError(f"{folder}: no method has a forecast. {why}")
    for dataset in results.manifest.data:
        present = set(rows_where(usable, dataset=dataset)["method"])
        absent = [method for method in results.manifest.methods if method not in present]
        if absent:
            log.warning("On %s, %s has no forecast. %s", dataset, wording.listed(absent, "or"), why)
    rows = []
    for key in usable.to_dict("records"):
        rows.append(_row(results, key, RealCurve(*_measured(results, key)), points[key["dataset"]]))
    return rows


def _parsed(axis: str, text: str | None) -> Any:
    """A number, a multiple such as "3x", or None if the option was left out."""
    if text is None or multiple_in(text):
        return text
    kind = float if axis == "density" else int
    try:
        return kind(text)
    except ValueError:
        raise ConfigError(
            f"--{axis} takes a number, or a multiple of the data's own such as 3x, not "
            f"{wording.quoted(text)}."
        ) from None


def _point(
    results: SweepResults, dataset: str, sizes: dict[str, Any], must_vary: tuple[str, ...]
) -> Cell:
    """The point can leave the grid's only value on no axis that `must_vary`."""
    own = dict(results.manifest.data[dataset])
    numbers = {}
    for axis, size in sizes.items():
        numbers[axis] = resolved_size(axis, "1x" if size is None else size, own[axis])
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
    for axis, values in results.design.grid(dataset).values.items():
        if axis in must_vary and len(values) == 1 and values[0] != numbers[axis]:
            raise ConfigError(
                f"This sweep has only {axis} = {values[0]:.10g}, so it cannot tell what another "
                f"would do. Give --{axis} {values[0]:.10g}, or run it with more values."
            )
    return point


def _measured(results: SweepResults, key: dict[str, str]) -> tuple[pd.DataFrame, Steps, GridShape]:
    """What a curve is made of. `key` names the data set, the method and the metric."""
    cells = results.rows("summary", **key, supported=True).dropna(subset="mean")
    return cells, Steps(results.rows("gains", **key)), results.design.grid(key["dataset"])


def _row(
    results: SweepResults, key: dict[str, str], curve: RealCurve | AEstCurve, point: Cell
) -> dict[str, Any]:
    cells, grid = curve.cells, curve.grid
    doublings_beyond(cells, point)
    mean, half = curve.score_at(point)
    metric, own = Metric.named(key["metric"]), Cell.of(grid.own)

    change = change_half = np.nan
    if metric.on != "lists" or not _why_out_of_reach(grid, own):
        with suppress(ConfigError):  # the data's own size can be out of reach
            doublings_beyond(cells, own)
            change, change_half = curve.change(own, point)
    is_share = metric.on == "lists" and metric.formula.name != "novelty"
    most = 1 if is_share else np.inf
    times = results.rows("timings_summary", dataset=key["dataset"], method=key["method"])
    return {
        **key,
        "mean": min(mean, most),
        "low": np.maximum(mean - half, 0),
        "high": np.minimum(mean + half, most),
        "change": np.expm1(change),
        "change_low": np.expm1(change - change_half),
        "change_high": np.expm1(change + change_half),
        "seconds": seconds_at(times, grid, point),
        **point._asdict(),
        "half_width": mean * curve.half_width_of_way(point),
    }
