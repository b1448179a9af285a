"""How the best method's run time grows."""

from collections.abc import Iterator

from recoexp import wording
from recoexp.reporting.frames import rows_from, rows_where
from recoexp.reporting.report import Finding
from recoexp.reporting.winners import best_first
from recoexp.studies.sweep.report.findings.growth import NAMES
from recoexp.studies.sweep.report.findings.scope import Scope

_LEAST_GROWTH = 0.1  # for a doubling


def growth_of_run_time(scope: Scope, cell: dict[str, float]) -> Iterator[Finding]:
    """Of the best method in this cell. Small fits are mostly overhead, so the last steps count."""
    method = best_first(rows_where(scope.rows("summary"), **cell), scope.metric)["method"].iloc[0]
    steps = rows_from(scope.tables, "timings_effects", dataset=scope.dataset, method=method)
    if steps.empty:
        return
    steps = steps.drop_duplicates("factor", keep="last").dropna(subset="per_doubling_low")
    growing = steps[(steps["per_doubling"] >= _LEAST_GROWTH) & (steps["per_doubling_low"] > 0)]
    if not (steps["per_doubling_low"] >= _LEAST_GROWTH).any():
        return
    parts = []
    for row in steps.itertuples():
        change = wording.change(row.per_doubling, row.per_doubling_low, row.per_doubling_high)
        parts.append(f"{change} for {NAMES[row.factor]}")
    yield scope.finding(
        f"{method}'s run time grows with {wording.listed(growing['factor'].map(NAMES))}",
        f"At the grid's large end, a doubling changes it by {wording.listed(parts)}.",
    )
