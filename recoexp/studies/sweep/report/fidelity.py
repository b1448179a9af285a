"""fidelity.csv, and what a report says about it."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from recoexp import wording
from recoexp.reporting import completeness
from recoexp.reporting.frames import Tables
from recoexp.reporting.report import DisplayTable
from recoexp.studies.sweep.records import FIDELITY_HOLDOUTS, FidelityFit

POOR_FIDELITY = 0.05  # a gap beyond this is poor

_MAES = ["real_mae", "simulated_mae"]


def fidelity_table(fits: list[FidelityFit], manifest: dict[str, Any]) -> pd.DataFrame:
    """A method's row is empty unless it has all the holdouts, on both kinds of ratings."""
    holdouts = _maes_of_each_holdout(fits)
    has_both = holdouts[_MAES].notna().all(axis=1).to_numpy()
    is_counted = np.zeros(len(holdouts), bool)
    is_counted[has_both] = completeness.counted(
        holdouts[has_both], ["method"], manifest, FIDELITY_HOLDOUTS
    )
    holdouts = completeness.blanked(holdouts, _MAES, is_counted).drop(columns="repeat")
    table = holdouts.groupby(["dataset", "method"], sort=False, as_index=False).mean()
    real = table["real_mae"].astype(float)
    simulated = table["simulated_mae"].astype(float)
    return table.assign(gap=np.where(real == simulated, 0.0, simulated / real - 1))


def _maes_of_each_holdout(fits: list[FidelityFit]) -> pd.DataFrame:
    """A row for each data set, method and repeat, with its real and its simulated MAE."""
    rows: dict[tuple[str, str, int], dict[str, Any]] = {}
    for fit in fits:
        key = {"dataset": fit.at.dataset, "method": fit.method, "repeat": fit.at.repeat}
        row = rows.setdefault((fit.at.dataset, fit.method, fit.at.repeat), key)
        if fit.at.ratings in ("real", "complete"):
            row["real_mae"] = fit.record.scores["mae"]
        if fit.at.ratings in ("simulated", "complete"):
            row["simulated_mae"] = fit.record.scores["mae"]
    table = pd.DataFrame(list(rows.values()), columns=["dataset", "method", "repeat", *_MAES])
    return table.astype(dict.fromkeys(_MAES, float))


def fidelity_display(fidelity: pd.DataFrame) -> DisplayTable:
    note = (
        "Each method's MAE on the real ratings, and on aEst's model at the same cells. "
        f"A gap beyond {POOR_FIDELITY:.0%} is poor."
    )
    gaps = fidelity["gap"].map("{:+.1%}".format, na_action="ignore")
    return DisplayTable("Fidelity of aEst", fidelity.assign(gap=gaps), note)


def absent_fidelity_cautions(tables: Tables) -> Iterator[str]:
    """Name each method whose fits for fidelity failed or are missing."""
    failure_counts: dict[tuple[str, str], int] = {}
    if "fidelity" in tables:
        for row in tables["fidelity"].itertuples():
            if pd.isna(row.real_mae):
                failure_counts[row.dataset, row.method] = 0
    # failures.csv has the column `fidelity` only if such a fit failed.
    if "failures" in tables and "fidelity" in tables["failures"].columns:
        failed = tables["failures"].dropna(subset="fidelity")
        failure_counts |= failed.groupby(["dataset", "method"], sort=False).size().to_dict()
    for (dataset, method), count in failure_counts.items():
        yield f"On {dataset}, no fidelity is given for {method}: {completeness.why_no_mean(count)}."


def poor_fidelity_cautions(fidelity: pd.DataFrame, noise: str) -> Iterator[str]:
    """Name each data set's largest gap, if it is poor. `noise` is the completion's setting."""
    cause = ""
    if noise == "none":
        cause = " With noise: none, filled cells have no noise."
    for dataset, rows in fidelity.dropna(subset="gap").groupby("dataset", sort=False):
        worst = rows.loc[rows["gap"].abs().idxmax()]
        if abs(worst["gap"]) > POOR_FIDELITY:
            yield (
                f"On {dataset}, aEst's fidelity is poor: {worst['method']}'s MAE is "
                f"{wording.number(worst['simulated_mae'])} on simulated ratings and "
                f"{wording.number(worst['real_mae'])} on real ones ({worst['gap']:+.1%}).{cause} "
                "The sweep's errors may not carry over to real ratings."
            )
