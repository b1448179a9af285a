"""Which laws of a sweep on aEst may give a forecast, and what must be said with it."""

import logging
from pathlib import Path

import numpy as np
import pandas as pd

from recoexp import wording
from recoexp.commands.forecast.curves import nearest_cell
from recoexp.errors import ResultsError
from recoexp.evaluation.cells import AXES, Cell
from recoexp.reporting.results import StudyResults
from recoexp.studies.sweep.aest_cells import WHAT_A_LAW_NEEDS
from recoexp.studies.sweep.report.aest import AEstDesign
from recoexp.studies.sweep.report.fidelity import POOR_FIDELITY, poor_fidelity_cautions

log = logging.getLogger(__name__)


def check_it_has_laws(folder: Path, results: StudyResults) -> None:
    if "laws" in results.tables:
        return
    if "laws.csv" in results.manifest.files:
        raise ResultsError(f"{folder}: laws.csv is missing. Try `recoexp report`.")
    if results.manifest.partial:
        raise ResultsError(
            f"{folder}: these results are partial, and have no law. A law needs a mean in every "
            "cell. `recoexp report` says what is lacking."
        )
    raise ResultsError(
        f"{folder}: this grid is too small to fit and test a law. {WHAT_A_LAW_NEEDS} Only cells "
        "that the data support count (see `supported` in summary.csv). It also needs an error "
        "metric on holdout or hidden ratings."
    )


def usable_laws(folder: Path, design: AEstDesign, points: dict[str, Cell]) -> pd.DataFrame:
    """Those with a good fidelity, and whose data set's point is among supported cells."""
    results = design.results
    laws = _laws_with_good_fidelity(folder, results)
    is_supported = []
    for key in laws[["dataset", "method", "metric"]].to_dict("records"):
        cells = results.rows("summary", **key).dropna(subset="mean")
        is_supported.append(_is_supported(cells, points[key["dataset"]]))
    laws, unsupported = laws[is_supported], laws["dataset"][np.logical_not(is_supported)]
    if not unsupported.empty:
        why = (
            f"On {wording.listed(unsupported.unique())}, this point lies in or beyond cells "
            "that the data do not support. See the column `supported` of summary.csv."
        )
        if laws.empty:
            raise ResultsError(f"{folder}: this sweep can give no forecast here. {why}")
        log.warning("%s So some forecasts are left out.", why)

    is_simulated = any(results.manifest.data[name].has_missing_cells for name in laws["dataset"])
    if is_simulated and design.draws == 1:
        log.warning("With one draw, these ranges are conditional on one aEst, and so too narrow.")
    ratings = "evenly spread ratings"
    if results.config.sprinkle == "popularity":
        ratings = "ratings that are sprinkled by popularity"
    log.warning(
        "This forecasts %s from aEst. Real ratings gather where users choose, and have other "
        "errors. To forecast your own data, sweep them with population: real.",
        ratings,
    )
    return laws


def _is_supported(cells: pd.DataFrame, point: Cell) -> bool:
    """Whether the nearest cell is supported, and no cell that is smaller in every axis is not."""
    is_smaller = (cells[list(AXES)] <= list(point)).all(axis=1)
    return bool(nearest_cell(cells, point)["supported"] and cells["supported"][is_smaller].all())


def _laws_with_good_fidelity(folder: Path, results: StudyResults) -> pd.DataFrame:
    """A law describes simulated ratings, so it says nothing of real ones where the two differ."""
    laws = results.rows("laws")
    fidelity = results.rows("fidelity")
    gaps = laws.merge(fidelity, how="left", on=["dataset", "method"])["gap"].to_numpy()
    is_good = np.abs(gaps) <= POOR_FIDELITY
    if is_good.all():
        return laws

    reasons = list(poor_fidelity_cautions(results))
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
