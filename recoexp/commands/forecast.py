"""Each method's error at another size, from a sweep's scaling laws."""

import logging
from dataclasses import fields
from pathlib import Path

import numpy as np
import pandas as pd

from recoexp import wording
from recoexp.errors import ConfigError, ResultsError
from recoexp.reporting.frames import from_csv, select
from recoexp.runner import manifest_file
from recoexp.runner.earlier import why_stale
from recoexp.studies.sweep.report.findings import POOR_FIDELITY, fidelity_cautions
from recoexp.studies.sweep.report.laws import FEWEST_CELLS, ErrorLaw, nearest_cell

log = logging.getLogger(__name__)

FURTHEST = 4  # times beyond the grid
_TABLES = ("laws.csv", "summary.csv", "fidelity.csv")


def forecast(folder: Path, n: int, m: int, density: float) -> pd.DataFrame:
    if not 0 < density <= 1:
        raise ConfigError(f"--density lies in (0, 1], and {density:g} does not. 5% is 0.05.")
    laws, summary, fidelity = _read(folder)
    laws = _with_good_fidelity(folder, laws, fidelity)
    rows = []
    for law in laws.to_dict("records"):
        key = {name: law[name] for name in ("dataset", "method", "metric")}
        cells = select(summary, **key).dropna(subset="mean")
        beyond = _doublings_beyond(cells, n, m, density)
        mean = ErrorLaw(**{f.name: law[f.name] for f in fields(ErrorLaw)})(n, m, density)
        # The back-test reached about one doubling beyond the cells that it was fitted to.
        half = mean * (law["backtest_max"] * max(1, beyond) + law["fit_error"])
        # All cells share their repeats' shuffles, so that luck does not average out in the fit.
        nearest = cells.iloc[nearest_cell(cells, n, m, density)]
        half += np.nan_to_num(nearest["ci_high"] - nearest["mean"])
        rows.append(key | {"mean": mean, "low": max(0.0, mean - half), "high": mean + half})
    return pd.DataFrame(rows)


def _with_good_fidelity(folder: Path, laws: pd.DataFrame, fidelity: pd.DataFrame) -> pd.DataFrame:
    """A law describes simulated ratings, so it says nothing of real ones where the two differ."""
    gaps = laws.merge(fidelity, how="left", on=["dataset", "method"])["gap"].to_numpy()
    is_good = np.abs(gaps) <= POOR_FIDELITY
    if is_good.all():
        return laws
    noise = manifest_file.require(folder)["config"]["completion"]["noise"]
    reasons = list(fidelity_cautions(fidelity, noise))
    if np.isnan(gaps).any():
        unmeasured = _names(laws[np.isnan(gaps)])
        reasons.append(f"The fits that measure fidelity failed or are missing for {unmeasured}.")
    if not is_good.any():
        raise ResultsError(f"{folder}: this sweep can give no forecast. {' '.join(reasons)}")
    log.warning("%s So there is no forecast for %s.", " ".join(reasons), _names(laws[~is_good]))
    return laws[is_good]


def _names(laws: pd.DataFrame) -> str:
    return wording.listed(dict.fromkeys(laws["method"] + " on " + laws["dataset"]))


def _read(folder: Path) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    manifest = manifest_file.require(folder)
    stale = why_stale(folder)
    if stale:
        raise ResultsError(f"{folder}: {stale}")
    if (study := manifest["config"]["study"]) != "sweep":
        raise ResultsError(f"{folder}: a forecast needs a sweep, and this is study: {study}.")
    if manifest["partial"] and "laws.csv" not in manifest["files"]:
        raise ResultsError(
            f"{folder}: these results are partial, and have no law. A law needs a mean in every "
            "cell. `recoexp report` says what is lacking."
        )
    if manifest["partial"]:
        log.warning("%s: these results are partial, and so is what the forecast rests on.", folder)
    if "laws.csv" not in manifest["files"]:
        raise ResultsError(
            f"{folder}: this grid is too small to fit and test a law. Without its largest n and m, "
            f"it needs {FEWEST_CELLS} cells, with two values of n and two of m, as 3 × 3 × 2 has. "
            "It also needs an error metric on holdout or hidden ratings."
        )
    try:
        laws, summary, fidelity = (from_csv((folder / name).read_bytes()) for name in _TABLES)
        numbers = [*(field.name for field in fields(ErrorLaw)), "fit_error", "backtest_max"]
        return (
            laws.astype(dict.fromkeys(numbers, float)),
            summary.astype(dict.fromkeys(("n", "m", "density", "mean", "ci_high"), float)),
            fidelity.astype({"gap": float}),
        )
    except (FileNotFoundError, ValueError, KeyError) as error:
        raise ResultsError(
            f"{folder}: cannot read {wording.listed(_TABLES)} ({error}). Try `recoexp report`."
        ) from None


def _doublings_beyond(cells: pd.DataFrame, n: int, m: int, density: float) -> float:
    """How far the point lies outside the cells, in the direction in which it lies furthest."""
    directions = {
        "n": (n, cells["n"]),
        "m": (m, cells["m"]),
        "density": (density, cells["density"]),
        "ratings per user (m · density)": (m * density, cells["m"] * cells["density"]),
        "ratings per item (n · density)": (n * density, cells["n"] * cells["density"]),
    }
    furthest = 1.0
    for name, (value, known) in directions.items():
        furthest = max(furthest, value / known.max(), known.min() / value)
        if furthest > FURTHEST * (1 + 1e-9):
            raise ConfigError(
                f"{name} = {value:g} is too far outside the grid, which has {known.min():g} to "
                f"{known.max():g}. A forecast reaches from {known.min() / FURTHEST:g} to "
                f"{known.max() * FURTHEST:g}. Run a sweep nearer to this point."
            )
    return float(np.log2(furthest))
