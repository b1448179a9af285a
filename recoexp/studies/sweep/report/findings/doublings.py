"""What the last doubling of real data bought each method."""

from collections.abc import Iterator

import pandas as pd

from recoexp import wording
from recoexp.evaluation.metrics import Metric
from recoexp.reporting.report import Finding
from recoexp.studies.sweep.report.findings.growth import (
    as_gains,
    effect_text,
    step_text,
    what_helps,
)
from recoexp.studies.sweep.report.findings.scope import Scope


def last_doublings(
    dataset: str, gains: pd.DataFrame, metric: Metric, noun: str
) -> Iterator[Finding]:
    """One for each method. `gains` has one data set's rows of gains.csv for this metric."""
    # With the same items, a denser corner has more from each user.
    doubled = {"n": "users", "m": "items", "density": f"{noun} per user"}
    if gains.empty:
        return
    more = {factor: f"more {name}" for factor, name in doubled.items()}
    for method, rows in as_gains(_last_steps(gains), metric).groupby("method", sort=False):
        parts: list[str] = []
        for _, row in rows.iterrows():
            score = "it" if parts else f"its {metric.title}"
            what = doubled[row["factor"]]
            if abs(row["to"] / row["from"] - 2) > 0.5:
                what += f" (taken as the mean doubling from {step_text(row)})"
            if pd.isna(row["gain"]):
                parts.append(f"of {what} moved {score} up from 0")
            else:
                parts.append(f"of {what} {effect_text(row, score, past=True)}")
        claim = what_helps(rows, more, is_whole=rows["low"].notna().all())
        yield Finding(
            dataset,
            f"{method} {claim or 'shows no sure gain from more data'}",
            f"The last doubling {'. That '.join(parts)}.",
        )


def _last_steps(gains: pd.DataFrame) -> pd.DataFrame:
    return gains.drop_duplicates(["method", "factor"], keep="last")


def steps_measured(scope: Scope) -> Iterator[Finding]:
    """Say which steps `last_doublings` are."""
    gains, grid = scope.rows("gains"), scope.grid
    if gains.empty:
        return
    steps = _last_steps(gains).drop_duplicates("factor").to_dict("records")
    claim = f"the last doublings are from {wording.listed(map(step_text, steps))}"
    if any(abs(step["to"] / step["from"] - 2) > 0.05 for step in steps):
        claim += ", each scaled to a doubling"
    evidence = f"All else is as at {wording.point(**grid.centre)}."
    if grid.centre == grid.own:
        evidence = "All else is at the data's own size."
    if any(step["factor"] == "m" for step in steps):
        evidence += f" More items bring more {scope.noun} for each user too."
        if scope.metric.on == "lists":
            evidence += " They also change the task, as a list has more items to choose from."
    yield scope.finding(claim, evidence)
