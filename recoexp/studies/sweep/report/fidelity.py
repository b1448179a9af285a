"""fidelity.csv and own_size.csv."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from recoexp.evaluation.cells import Cell
from recoexp.reporting import completeness
from recoexp.reporting.frames import Tables
from recoexp.studies.sweep.records import FidelityFit, FidelityRecord

_MAES = ["real_mae", "simulated_mae"]


def fidelity_table(fits: list[FidelityFit], manifest: dict[str, Any]) -> pd.DataFrame:
    """A method's row is empty unless it has all the holdouts, on both kinds of ratings."""
    holdouts = _complete_holdouts(fits, manifest, lambda record: record.scores["mae"])
    holdouts["excess"] = holdouts["simulated_mae"] - holdouts["real_mae"]
    methods = holdouts.groupby(["dataset", "method"], sort=False)
    table = methods[_MAES].mean()
    real = table["real_mae"]
    simulated = table["simulated_mae"]
    se = methods["excess"].sem()
    table["gap"] = np.where(real == simulated, 0.0, simulated / real - 1)
    table["se"] = np.where(se == 0, 0.0, se / real)
    return table.reset_index()


def own_size_table(fits: list[FidelityFit], manifest: dict[str, Any]) -> Tables:
    """Each data set's size, with the MAE of `bias` on its ratings and on evenly spread ones."""
    fits = [fit for fit in fits if fit.record.own_size_mae is not None]
    holdouts = _complete_holdouts(fits, manifest, lambda record: record.own_size_mae).dropna()
    sample_sizes = {fit.at.dataset: fit.record.n_train + fit.record.n_test for fit in fits}
    rows = []
    for dataset, of_dataset in holdouts.groupby("dataset", sort=False):
        facts = manifest["data"][dataset]
        rows.append(
            {
                "dataset": dataset,
                **Cell.of(facts)._asdict(),
                "ratings": facts["ratings"],
                "fidelity_ratings": sample_sizes[dataset],
                "real_mae": of_dataset["real_mae"].mean(),
                "even_mae": of_dataset["simulated_mae"].mean(),
            }
        )
    if not rows:
        return {}
    return {"own_size": pd.DataFrame(rows)}


def _complete_holdouts(
    fits: list[FidelityFit],
    manifest: dict[str, Any],
    mae_of: Callable[[FidelityRecord], float | None],
) -> pd.DataFrame:
    """A row for each data set, method and repeat. The MAEs are empty if the method lacks any."""
    rows: dict[tuple[str, str, int], dict[str, Any]] = {}
    for fit in fits:
        key = {"dataset": fit.at.dataset, "method": fit.method, "repeat": fit.at.repeat}
        row = rows.setdefault((fit.at.dataset, fit.method, fit.at.repeat), key)
        if fit.at.ratings in ("real", "complete"):
            row["real_mae"] = mae_of(fit.record)
        if fit.at.ratings in ("simulated", "complete"):
            row["simulated_mae"] = mae_of(fit.record)
    holdouts = pd.DataFrame(list(rows.values()), columns=["dataset", "method", "repeat", *_MAES])
    holdouts = holdouts.astype(dict.fromkeys(_MAES, float))

    has_both = holdouts[_MAES].notna().all(axis=1).to_numpy()
    is_counted = np.zeros(len(holdouts), bool)
    is_counted[has_both] = completeness.counted(
        holdouts[has_both], ["method"], manifest, manifest["fidelity"]["holdouts"]
    )
    return completeness.blanked(holdouts, _MAES, is_counted)
