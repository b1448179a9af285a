"""The table and the cautions on solvers that stopped before they converged."""

from collections.abc import Iterator

import pandas as pd

from recoexp.reporting.frames import Tables
from recoexp.reporting.report import Rows

_COLUMNS = ["method", "unconverged", "fits", "reason"]


def convergence_table(done: Rows, label: str = "method") -> Tables:
    """A row for each method that it concerns, with the first reason. With none, there is no table.

    `label` is the coordinate that names a fit's method.
    """
    reasons: dict[str, list[str | None]] = {}
    for fit in done:
        reasons.setdefault(fit[label], []).append(fit.get("unconverged"))
    rows = []
    for method, of_each_fit in reasons.items():
        given = [reason for reason in of_each_fit if reason]
        if given:
            rows.append((method, len(given), len(of_each_fit), given[0]))
    # aEst is fitted once for each data set, and every fit in a cell carries the reason.
    aests = {fit["dataset"]: fit["aest_unconverged"] for fit in done if "aest_unconverged" in fit}
    for dataset, reason in aests.items():
        rows.append((f"aEst of {dataset}", 1, 1, reason))
    if not rows:
        return {}
    return {"convergence": pd.DataFrame(rows, columns=_COLUMNS)}


def convergence_cautions(tables: Tables) -> Iterator[str]:
    if "convergence" not in tables:
        return
    for row in tables["convergence"].itertuples():
        yield (
            f"{row.method}: a solver stopped before it converged in {row.unconverged:,} of "
            f"{row.fits:,} fit(s), whose results were used as they stood. First cause: "
            f"{row.reason}."
        )
