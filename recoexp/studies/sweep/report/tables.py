"""A sweep's tables."""

from dataclasses import replace
from itertools import compress

import numpy as np
import pandas as pd

from recoexp.arrays import Array, Mask
from recoexp.evaluation.metrics import Metric
from recoexp.reporting import completeness
from recoexp.reporting.convergence import convergence_table
from recoexp.reporting.fit_tables import fit_tables
from recoexp.reporting.frames import CELL_COLUMNS, Tables, rows_from, rows_where, stacked
from recoexp.reporting.report import StoredFits
from recoexp.reporting.scores import ScoreReport
from recoexp.reporting.statistics import on_log_scale, pooled_roots
from recoexp.reporting.summaries import ScoreArray, pairs_table, summary_table
from recoexp.reporting.winners import winners_table
from recoexp.studies.sweep.backtest import follows_law
from recoexp.studies.sweep.grid import Grid
from recoexp.studies.sweep.records import (
    CellFit,
    FidelityCoordinates,
    FidelityFit,
    read_coordinates,
)
from recoexp.studies.sweep.report.effects import effects_table, factors_table, gains_table
from recoexp.studies.sweep.report.fidelity import fidelity_table, own_size_table
from recoexp.studies.sweep.report.grid_shape import GridShape, grid_of, is_real
from recoexp.studies.sweep.report.laws import ErrorLaw, TimeLaw, laws_table
from recoexp.studies.sweep.report.subsample_luck import on_subsamples, without_corner_luck
from recoexp.studies.sweep.report.support import (
    supported_cells,
    supported_only,
    without_unsupported_winners,
)
from recoexp.studies.sweep.report.tradeoff import tradeoff_table
from recoexp.studies.sweep.report.trends import trends_table
from recoexp.studies.sweep.report.uncertainty import on_aest


def tables_from_fits(
    report: ScoreReport, cell_fits: list[CellFit], fidelity_fits: list[FidelityFit]
) -> Tables:
    tables = _convergence_table(report, cell_fits, fidelity_fits)
    if cell_fits:
        tables |= fit_tables(cell_fits, report.metrics)
        counted = compress(cell_fits, report.counted(tables["fits"]))
        with_floor = [fit for fit in counted if fit.record.floor]
        if with_floor:
            tables["floor"] = _floor_table(with_floor)
    if is_real(report.manifest):
        groups = [[(fit.record.groups or {})[name] for name in report.metrics] for fit in cell_fits]
        return tables | _all_error_tables(report, tables, np.array(groups))
    tables["fidelity"] = fidelity_table(fidelity_fits, report.manifest)
    return tables | own_size_table(fidelity_fits, report.manifest)


def _convergence_table(
    report: ScoreReport, cell_fits: list[CellFit], fidelity_fits: list[FidelityFit]
) -> Tables:
    """The methods' rows, and then a row for each aEst whose own solver stopped early."""
    fits: list[CellFit | FidelityFit] = [*cell_fits, *fidelity_fits]
    datasets = list(report.manifest["data"])
    fits.sort(key=lambda fit: datasets.index(fit.at.dataset))  # back in the plan's order
    reasons = [(fit.method, fit.record.unconverged) for fit in fits]

    # Every fit in a cell carries its aEst's reason, but that aEst was fitted only once.
    aest_reasons = {}
    for fit in cell_fits:
        if fit.record.aest_unconverged:
            aest_reasons[f"aEst of {fit.at.dataset}"] = fit.record.aest_unconverged
    return convergence_table([*reasons, *aest_reasons.items()])


def _floor_table(fits: list[CellFit]) -> pd.DataFrame:
    """The mean noise floor of each cell and metric, which only records of format 1 hold."""
    floor_of_split = {fit.at: fit.record.floor or {} for fit in fits}  # a split's fits share it
    rows = []
    for at, floor in floor_of_split.items():
        for metric in sorted(floor):
            rows.append((at.dataset, *at.cell, metric, floor[metric]))
    table = pd.DataFrame(rows, columns=[*CELL_COLUMNS, "metric", "mean"])
    return table.groupby([*CELL_COLUMNS, "metric"], sort=False, as_index=False).mean()


def failures_table(failed: StoredFits) -> Tables:
    """A fit for fidelity is in no cell. A further column says which ratings it was on."""
    if not failed:
        return {}
    columns = [*CELL_COLUMNS, "repeat", "method"]
    if any(isinstance(read_coordinates(row), FidelityCoordinates) for row in failed):
        columns.append("fidelity")
    return {"failures": pd.DataFrame(failed, columns=[*columns, "error"])}


def derived_tables(report: ScoreReport, tables: Tables) -> Tables:
    derived: Tables = {}
    # The intervals of real subsamples need the records, so `tables_from_fits` has made those.
    if "fits" in tables and not is_real(report.manifest):
        derived |= _all_error_tables(report, tables)
    if "timings" in tables:
        derived |= _with_columns(_time_tables(report, tables | derived))
    return derived


def _with_columns(tables: Tables) -> Tables:
    """A grid that is too small for any law gives a table with no columns, which is not written."""
    return {name: table for name, table in tables.items() if len(table.columns)}


def _all_error_tables(report: ScoreReport, tables: Tables, groups: Array | None = None) -> Tables:
    """On real subsamples, `groups` has each fit's scores by the groups of users and of items."""
    parts = []
    for dataset, fits in tables["fits"].groupby("dataset", sort=False):
        data = report.manifest["data"][dataset]
        scores, whole_grid = map(_with_pooled_roots, _score_arrays(report, fits, report.metrics))
        grid = GridShape.of(report.manifest, dataset)
        if groups is None:
            fidelity = rows_from(tables, "fidelity", dataset=dataset)
            scores = on_aest(scores, fits, fidelity, data)
            is_supported = supported_cells(scores, fits, data)
            values = np.where(is_supported, whole_grid.values, np.nan)
            whole_grid = on_aest(replace(whole_grid, values=values), fits, fidelity, data)
            whole_lines = whole_grid
        else:
            scores = on_subsamples(scores, fits, groups[fits.index], data)
            is_supported = np.array(True)
            whole_grid = without_corner_luck(replace(scores, values=whole_grid.values))
            whole_lines = without_corner_luck(_with_whole_lines(scores, grid))
        parts.append(_error_tables(scores, whole_grid, is_supported))
        parts[-1]["gains"] = gains_table(whole_lines, grid.centre)
        parts[-1]["trends"] = trends_table(whole_grid, report.manifest["families"])
    return _with_columns({name: stacked([part[name] for part in parts]) for name in parts[0]})


def _with_pooled_roots(scores: ScoreArray) -> ScoreArray:
    is_root = [Metric.named(name).formula == "rmse" for name in scores.metrics]
    return replace(scores, values=np.where(is_root, pooled_roots(scores.values), scores.values))


def _with_whole_lines(scores: ScoreArray, grid: GridShape) -> ScoreArray:
    """The scores of the methods that have a mean in every cell on the lines through the centre."""
    is_on_a_line = (scores.cells[list(grid.centre)] != list(grid.centre.values())).sum(axis=1) <= 1
    means = np.count_nonzero(~np.isnan(scores.mean_values[is_on_a_line.to_numpy()]), axis=0)
    planned = 1 + sum(len(values) - 1 for values in grid.values.values())
    return replace(scores, values=np.where(means == planned, scores.values, np.nan))


def _error_tables(scores: ScoreArray, whole_grid: ScoreArray, is_supported: Mask) -> Tables:
    """The tables of one data set. Effects and laws rest on `whole_grid`."""
    means = scores.means()
    summary = summary_table(means).assign(
        se_given_aest=means["se_given_aest"],
        supported=np.broadcast_to(is_supported, scores.values.shape[1:]).ravel(),
    )
    pairs = pairs_table(scores.differences())
    rising = [name for name in scores.metrics if Metric.named(name).higher_is_better]
    with_law = [name for name in scores.metrics if follows_law(name)]
    law_means = whole_grid.means()
    return {
        "summary": summary,
        "pairs": pairs,
        "winners": without_unsupported_winners(winners_table(summary, pairs), summary),
        "effects": effects_table(whole_grid, rising),
        "factors": factors_table(whole_grid),
        "laws": laws_table(law_means[law_means["metric"].isin(with_law)], ErrorLaw),
    }


def _time_tables(report: ScoreReport, tables: Tables) -> Tables:
    timings = tables["timings"]
    timings = timings.assign(seconds=timings["fit_seconds"] + timings["predict_seconds"])
    seconds, whole_grid_seconds = _score_arrays(report, timings, ["seconds"])
    summary = on_log_scale(summary_table(seconds.means()))
    derived = {
        "timings_summary": summary,
        "timings_effects": effects_table(whole_grid_seconds, rising=["seconds"], log_scale=True),
        "timings_laws": laws_table(whole_grid_seconds.means(), TimeLaw),
    }
    errors = []
    supported = supported_only(tables)
    for dataset, metric in report.leading_metrics(tables).items():
        errors.append(rows_where(supported["summary"], dataset=dataset, metric=metric.name))
    if errors and "pairs" in tables:
        derived["timings_tradeoff"] = tradeoff_table(pd.concat(errors), summary, tables["pairs"])
    return derived


def _score_arrays(
    report: ScoreReport, fits: pd.DataFrame, metrics: list[str]
) -> tuple[ScoreArray, ScoreArray]:
    """All scores that enter a mean, and those of the methods that have a mean in every cell.

    Effects and laws use the second, or they would rest on just the cells that a method survived.
    """
    is_counted = report.counted(fits)
    counted_cells = fits[is_counted].drop_duplicates([*CELL_COLUMNS, "method"])
    cell_counts = counted_cells.value_counts(["dataset", "method"])
    cells_in_grid = {}
    for dataset in report.manifest["data"]:
        cells_in_grid[dataset] = Grid.model_validate(grid_of(report.manifest, dataset)).cell_count()
    planned_counts = cell_counts.index.get_level_values("dataset").map(cells_in_grid)
    in_every_cell = cell_counts.index[cell_counts.to_numpy() == planned_counts]
    has_whole_grid = pd.MultiIndex.from_frame(fits[["dataset", "method"]]).isin(in_every_cell)

    counted = completeness.blanked(fits, metrics, is_counted)
    whole_grid = completeness.blanked(fits, metrics, is_counted & has_whole_grid)
    return (
        ScoreArray.of(counted, report.methods, metrics),
        ScoreArray.of(whole_grid, report.methods, metrics),
    )
