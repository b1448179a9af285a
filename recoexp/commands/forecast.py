"""`recoexp forecast`: each method's error at another size, from a sweep's scaling laws."""

import logging
from dataclasses import fields
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from recoexp import wording
from recoexp.errors import ConfigError, ResultsError
from recoexp.evaluation.cells import FACTORS, Cell, measures_of_size
from recoexp.reporting.frames import from_csv, rows_where
from recoexp.reporting.upgrading import upgraded_manifest, upgraded_tables
from recoexp.runner import manifest_file
from recoexp.runner.earlier import why_stale
from recoexp.studies.manifests import Manifest
from recoexp.studies.sweep.report.fidelity_text import POOR_FIDELITY, poor_fidelity_cautions
from recoexp.studies.sweep.report.laws import FEWEST_CELLS, ErrorLaw, nearest_cells
from recoexp.studies.sweep.report.limits import draws_used, has_missing_cells

log = logging.getLogger(__name__)

FURTHEST = 4  # a forecast reaches this many times beyond the grid

_COEFFICIENTS = [field.name for field in fields(ErrorLaw)]


class _SweepTables(NamedTuple):
    laws: pd.DataFrame
    summary: pd.DataFrame
    fidelity: pd.DataFrame


def forecast(folder: Path, point: Cell) -> pd.DataFrame:
    """The mean, low and high at `point`, for each data set, method and metric that has a law."""
    if not 0 < point.density <= 1:
        raise ConfigError(f"--density lies in (0, 1], and {point.density:g} does not. 5% is 0.05.")
    manifest = manifest_file.require(folder)
    _check_it_has_laws(folder, manifest)
    tables = _read_tables(folder, manifest)
    rows: list[dict[str, Any]] = []
    unsupported = []
    for law in _laws_with_good_fidelity(folder, manifest, tables).to_dict("records"):
        key = {name: law[name] for name in ("dataset", "method", "metric")}
        cells = rows_where(tables.summary, **key).dropna(subset="mean")
        if _is_supported(cells, point):
            rows.append(key | _estimate(law, cells[cells["supported"]], point))
        else:
            unsupported.append(law["dataset"])
    if unsupported:
        why = (
            f"On {wording.listed(dict.fromkeys(unsupported))}, this point lies in or beyond cells "
            "that the data do not support. See the column `supported` of summary.csv."
        )
        if not rows:
            raise ResultsError(f"{folder}: this sweep can give no forecast here. {why}")
        log.warning("%s So some forecasts are left out.", why)
    is_simulated = any(has_missing_cells(manifest, row["dataset"]) for row in rows)
    if is_simulated and draws_used(upgraded_manifest(manifest)) == 1:
        log.warning("With one draw, these ranges are conditional on one aEst, and so too narrow.")
    return pd.DataFrame(rows)


def _is_supported(cells: pd.DataFrame, point: Cell) -> bool:
    """Whether the nearest cell is supported, and no cell that is smaller in every factor is not."""
    is_smaller = (cells[list(FACTORS)] <= list(point)).all(axis=1)
    return bool(_nearest(cells, point)["supported"] and cells["supported"][is_smaller].all())


def _nearest(cells: pd.DataFrame, point: Cell) -> pd.Series:
    return cells.iloc[nearest_cells(cells, pd.DataFrame([point]))[0]]


def _estimate(law: dict[str, Any], cells: pd.DataFrame, point: Cell) -> dict[str, float]:
    """The forecast from one row of laws.csv, and the cells that the law was fitted to."""
    doublings = _doublings_beyond(cells, point)
    mean = ErrorLaw(**{name: law[name] for name in _COEFFICIENTS}).predict(*point)
    # The back-test reached about one doubling beyond the cells that it was fitted to.
    half = mean * (law["backtest_max"] * max(1, doublings) + law["fit_error"])
    # All cells share their draws of aEst and their shuffles, so those errors do not average out in
    # the fit. The draws also part further as cells grow.
    nearest = _nearest(cells, point)
    half += np.nan_to_num(nearest["ci_high"] - nearest["mean"]) * np.sqrt(1 + doublings)
    return {"mean": mean, "low": max(0.0, mean - half), "high": mean + half}


def _doublings_beyond(cells: pd.DataFrame, point: Cell) -> float:
    """How far the point lies outside the cells, in the direction in which it lies furthest."""
    asked = measures_of_size(point._asdict())
    furthest = 1.0
    for name, known in measures_of_size(cells).items():
        value = asked[name]
        furthest = max(furthest, value / known.max(), known.min() / value)
        if furthest > FURTHEST * (1 + 1e-9):
            raise ConfigError(
                f"{name} = {value:g} is too far outside the grid, which has {known.min():g} to "
                f"{known.max():g}. A forecast reaches from {known.min() / FURTHEST:g} to "
                f"{known.max() * FURTHEST:g}. Run a sweep nearer to this point."
            )
    return float(np.log2(furthest))


def _laws_with_good_fidelity(
    folder: Path, manifest: Manifest, tables: _SweepTables
) -> pd.DataFrame:
    """A law describes simulated ratings, so it says nothing of real ones where the two differ."""
    laws = tables.laws
    gaps = laws.merge(tables.fidelity, how="left", on=["dataset", "method"])["gap"].to_numpy()
    is_good = np.abs(gaps) <= POOR_FIDELITY
    if is_good.all():
        return laws

    noise = manifest["config"]["completion"]["noise"]
    reasons = list(poor_fidelity_cautions(tables.fidelity, noise))
    if np.isnan(gaps).any():
        unmeasured = _method_names(laws[np.isnan(gaps)])
        reasons.append(f"The fits that measure fidelity failed or are missing for {unmeasured}.")
    why = " ".join(reasons)
    if not is_good.any():
        raise ResultsError(f"{folder}: this sweep can give no forecast. {why}")
    log.warning("%s So there is no forecast for %s.", why, _method_names(laws[~is_good]))
    return laws[is_good]


def _method_names(laws: pd.DataFrame) -> str:
    return wording.listed(dict.fromkeys(laws["method"] + " on " + laws["dataset"]))


def _check_it_has_laws(folder: Path, manifest: Manifest) -> None:
    stale = why_stale(folder)
    if stale:
        raise ResultsError(f"{folder}: {stale}")
    study = manifest["config"]["study"]
    if study != "sweep":
        raise ResultsError(f"{folder}: a forecast needs a sweep, and this is study: {study}.")
    has_laws = "laws.csv" in manifest["files"]
    if manifest["partial"] and not has_laws:
        raise ResultsError(
            f"{folder}: these results are partial, and have no law. A law needs a mean in every "
            "cell. `recoexp report` says what is lacking."
        )
    if not has_laws:
        raise ResultsError(
            f"{folder}: this grid is too small to fit and test a law. Without its largest n and m, "
            f"it needs {FEWEST_CELLS} cells, with two values of n and two of m, as 3 × 3 × 2 has. "
            "Only cells that the data support count (see `supported` in summary.csv). It also "
            "needs an error metric on holdout or hidden ratings."
        )
    if manifest["partial"]:
        log.warning("%s: these results are partial, and so is what the forecast rests on.", folder)


def _read_tables(folder: Path, manifest: Manifest) -> _SweepTables:
    try:
        tables = {
            "laws": _read_table(folder / "laws.csv", [*_COEFFICIENTS, "fit_error", "backtest_max"]),
            "summary": _read_table(folder / "summary.csv", [*FACTORS, "mean", "ci_high"]),
            "fidelity": _read_table(folder / "fidelity.csv", ["gap"]),
        }
        tables = upgraded_tables(manifest, tables)
        tables["summary"] = tables["summary"].astype({"supported": bool})
        return _SweepTables(**tables)
    except (FileNotFoundError, ValueError, KeyError) as error:
        raise ResultsError(
            f"{folder}: cannot read laws.csv, summary.csv and fidelity.csv ({error}). "
            "Try `recoexp report`."
        ) from None


def _read_table(path: Path, number_columns: list[str]) -> pd.DataFrame:
    """Read a table, and fail unless it has these columns with numbers in them."""
    return from_csv(path.read_bytes()).astype(dict.fromkeys(number_columns, float))
