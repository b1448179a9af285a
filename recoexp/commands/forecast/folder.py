"""The tables that a forecast needs, and why a result folder may have none."""

import logging
from pathlib import Path

import pandas as pd

from recoexp import wording
from recoexp.commands.forecast.curves import COEFFICIENTS
from recoexp.errors import ResultsError
from recoexp.evaluation.cells import FACTORS
from recoexp.evaluation.metrics import Metric
from recoexp.reporting.frames import Tables, from_csv, rows_where
from recoexp.reporting.upgrading import upgraded_manifest, upgraded_tables
from recoexp.runner import manifest_file
from recoexp.runner.earlier import why_stale
from recoexp.studies.kinds import report_of
from recoexp.studies.manifests import Manifest
from recoexp.studies.sweep.backtest import WHAT_A_LAW_NEEDS, follows_law
from recoexp.studies.sweep.report.findings.doublings import last_doublings
from recoexp.studies.sweep.report.grid_shape import is_real

log = logging.getLogger(__name__)

# The columns of each table that must hold numbers.
_NUMBERS = {
    "laws": [*COEFFICIENTS, "fit_error", "backtest_max"],
    "summary": [*FACTORS, "mean", "ci_high"],
    "pairs": [*FACTORS, "difference", "se"],
    "fidelity": ["gap"],
    "gains": ["from", "to", "per_doubling", "per_doubling_low", "per_doubling_high"],
    "timings_summary": [*FACTORS, "mean"],
}


def read_sweep(folder: Path) -> tuple[Manifest, Tables]:
    """The manifest and the tables. Those of the pairs and the run times may be absent."""
    manifest = manifest_file.require(folder)
    stale = why_stale(folder)
    if stale:
        raise ResultsError(f"{folder}: {stale}")
    study = manifest["config"]["study"]
    if study != "sweep":
        raise ResultsError(f"{folder}: a forecast needs a sweep, and this is study: {study}.")
    _refuse_rankings(folder, manifest)
    names = ["summary"]
    if not is_real(manifest):
        _check_it_has_laws(folder, manifest)
        names = ["summary", "laws", "fidelity"]
    if manifest["partial"]:
        log.warning("%s: these results are partial, and so is what the forecast rests on.", folder)
    optional = ("gains", "pairs", "timings_summary")
    names += [name for name in optional if (folder / f"{name}.csv").exists()]
    tables = upgraded_tables(manifest, {name: _read_table(folder, name) for name in names})
    tables.setdefault("gains", pd.DataFrame(columns=["dataset", "method", "metric", "factor"]))
    if "supported" not in tables["summary"]:
        raise ResultsError(f"{folder}: summary.csv lacks `supported`. Try `recoexp report`.")
    tables["summary"] = tables["summary"].astype({"supported": bool})
    return upgraded_manifest(manifest), tables


def _refuse_rankings(folder: Path, manifest: Manifest) -> None:
    """Name what was measured instead. If the sweep has errors too, those are still forecast."""
    names = manifest["config"]["metrics"]
    metrics = [metric for metric in map(Metric.named, names) if metric.on == "lists"]
    if not metrics:
        return
    lines = [
        f"{folder}: there is no forecast of {wording.listed([m.name for m in metrics], 'or')}, as "
        "a ranking's gains do not go on by any law that can be trusted."
    ]
    if (folder / "gains.csv").exists():
        lines[0] += " These were measured (see gains.csv):"
        gains = rows_where(_read_table(folder, "gains"), metric=metrics[0].name)
        for dataset, rows in gains.groupby("dataset", sort=False):
            found = last_doublings(dataset, rows, metrics[0], report_of(manifest).feedback[dataset])
            lines += [f"- {finding.sentence}" for finding in found]
    else:
        lines[0] += " The measured gains are in effects.csv."
    if not any(map(follows_law, names)):
        raise ResultsError("\n".join(lines))
    log.warning("%s", "\n".join(lines))


def _check_it_has_laws(folder: Path, manifest: Manifest) -> None:
    has_laws = "laws.csv" in manifest["files"]
    if manifest["partial"] and not has_laws:
        raise ResultsError(
            f"{folder}: these results are partial, and have no law. A law needs a mean in every "
            "cell. `recoexp report` says what is lacking."
        )
    if not has_laws:
        raise ResultsError(
            f"{folder}: this grid is too small to fit and test a law. {WHAT_A_LAW_NEEDS} Only "
            "cells that the data support count (see `supported` in summary.csv). It also needs an "
            "error metric on holdout or hidden ratings."
        )


def _read_table(folder: Path, name: str) -> pd.DataFrame:
    try:
        table = from_csv((folder / f"{name}.csv").read_bytes())
        return table.astype(dict.fromkeys(_NUMBERS[name], float))
    except (FileNotFoundError, ValueError, KeyError) as error:
        raise ResultsError(
            f"{folder}: cannot read {name}.csv ({error}). Try `recoexp report`."
        ) from None
