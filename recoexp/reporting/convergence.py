"""The table and the cautions about solvers that stopped before they converged."""

from collections.abc import Iterable, Iterator

import pandas as pd

from recoexp.reporting.frames import Tables

_COLUMNS = ["method", "unconverged", "fits", "reason"]


def convergence_table(fits: Iterable[tuple[str, str | None]]) -> Tables:
    """convergence.csv, from each fit's method and the reason why it stopped early, if it did.

    A method has a row, with its first reason, if any of its fits stopped early. If no method has a
    row, there is no table.
    """
    reasons_by_method: dict[str, list[str | None]] = {}
    for method, reason in fits:
        reasons_by_method.setdefault(method, []).append(reason)
    rows = []
    for method, reasons in reasons_by_method.items():
        given = [reason for reason in reasons if reason]
        if given:
            rows.append((method, len(given), len(reasons), given[0]))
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
