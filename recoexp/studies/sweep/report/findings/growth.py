"""How more users, items or density change the error, and where that ends."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from recoexp import wording
from recoexp.evaluation.metrics import Metric
from recoexp.reporting.frames import rows_where
from recoexp.reporting.report import Finding
from recoexp.reporting.sentences import NEGLIGIBLE, size_of
from recoexp.studies.sweep.report.effects import WORTHWHILE
from recoexp.studies.sweep.report.findings.scope import Scope

NAMES = {"n": "users", "m": "items", "density": "density"}

_MORE = {"n": "more users", "m": "more items", "density": "a higher density"}
# A claim is picked from several factors or steps, so it must pass its interval by this factor.
_MARGIN = 1.3


def as_gains(rows: pd.DataFrame, metric: Metric) -> pd.DataFrame:
    """Rows like those of effects.csv, with what a doubling gains, and whether that is clear.

    The columns gain, low and high are positive for an improvement, whatever the metric.
    """
    change, low, high = rows["per_doubling"], rows["per_doubling_low"], rows["per_doubling_high"]
    if not metric.higher_is_better:
        change, low, high = -change, -high, -low
    is_sure = rows["change"].abs() > _MARGIN * (rows["ci_high"] - rows["change"])
    is_clear = is_sure & (change.abs() >= NEGLIGIBLE)
    return rows.assign(gain=change, low=low, high=high, is_sure=is_sure, is_clear=is_clear)


def effect_text(row: Any, score: str, *, past: bool = False) -> str:
    """What a doubling does to the `score`, from a row of `as_gains`."""
    size = size_of(row.gain, row.low, row.high)
    if row.gain >= NEGLIGIBLE and row.low > 0:
        return f"{'improved' if past else 'improves'} {score} by {size}"
    if row.gain <= -NEGLIGIBLE and row.high < 0:
        return f"{'worsened' if past else 'worsens'} {score} by {size}"
    if abs(row.gain) >= wording.LEAST_SHARE_SHOWN:
        size = f"a {'loss' if row.gain < 0 else 'gain'} of {size}"
    if abs(row.gain) < NEGLIGIBLE and max(-row.low, row.high) < 2 * NEGLIGIBLE:
        return f"hardly {'changed' if past else 'changes'} {score}: {size}"
    return f"{'made' if past else 'makes'} no clear change to {score}: {size}"


def what_helps(gains: pd.DataFrame, names: dict[str, str], *, is_whole: bool) -> str | None:
    """The end of a claim about one method, from its `as_gains` with a row for each factor.

    A factor gains it most only if all were measured, and its interval is above all the others.
    """
    gains = gains.sort_values("gain", ascending=False)
    clear = gains[gains["is_clear"]]
    helping = clear["factor"][clear["gain"] > 0].map(names)
    harming = clear["factor"][clear["gain"] < 0].map(names)
    parts = []
    if len(helping) > 1 and is_whole and gains["low"].iloc[0] > gains["high"].iloc[1:].max():
        parts.append(f"gains most from {names[gains['factor'].iloc[0]]}")
    elif len(helping):
        parts.append(f"gains from {wording.listed(helping)}")
    if len(harming):
        parts.append(f"gets worse with {wording.listed(harming)}")
    return ", and ".join(parts) or None


def effect_of_each_factor(scope: Scope) -> Iterator[Finding]:
    varied_count = sum(len(values) > 1 for values in scope.grid.values.values())
    for method, subject in scope.examples.items():
        gains = _gains(scope, "factors", method)
        if gains.empty:
            continue
        claim = what_helps(gains, _MORE, is_whole=len(gains) == varied_count)
        if claim:
            parts: list[str] = []
            for row in gains.itertuples():
                score = "it" if parts else f"its {scope.metric.title}"
                parts.append(f"of {NAMES[row.factor]} {effect_text(row, score)}")
            yield scope.finding(f"{subject} {claim}", f"The mean doubling {'. That '.join(parts)}.")


def has_a_trend(scope: Scope) -> bool:
    """Whether any factor clearly changes the score of a method whose trends are told."""
    return any(_gains(scope, "factors", method)["is_clear"].any() for method in scope.examples)


def trends_of_the_families(scope: Scope) -> Iterator[Finding]:
    """That they are alike is said only where there is a trend at all."""
    rows = scope.rows("trends")
    if rows.empty or rows["ci_low"].isna().any():
        return
    method, other = rows["method"].iloc[0], rows["other"].iloc[0]
    rows = as_gains(rows, scope.metric)
    doublings = np.log2(rows["to"] / rows["from"])
    for name in ("per_doubling", "per_doubling_low", "per_doubling_high"):
        rows[name.replace("per_doubling", "whole")] = (1 + rows[name]) ** doublings - 1
    differing = rows[rows["is_sure"] & (rows["whole"].abs() >= NEGLIGIBLE)]

    parts = []
    for side, factors in differing.groupby(differing["gain"] < 0)["factor"]:
        first, second = ("non-factor", "factor") if side else ("factor", "non-factor")
        more = wording.listed(factors.map(_MORE))
        parts.append(f"the best {first} method gains on the best {second} one with {more}")
    if parts:
        claim = f"the trends differ: {'; '.join(parts)}"
    elif has_a_trend(scope):
        claim = "the trends of factor and non-factor methods do not clearly differ"
    else:
        return
    changes = []
    for row in rows.to_dict("records"):
        change = wording.change(row["whole"], row["whole_low"], row["whole_high"])
        changes.append(f"{change} for {NAMES[row['factor']]}")
    evidence = (
        f"On average, the best factor method is {method}, and the best non-factor one {other}. "
        f"From one end of the grid to the other, the ratio of {method}'s {scope.metric.title} to "
        f"{other}'s changes by {wording.listed(changes)}."
    )
    yield scope.finding(claim, evidence)


def harmful_steps(scope: Scope, table: str) -> Iterator[Finding]:
    """Each factor's worst step, if it is a clear loss that the whole range's effect hides."""
    method = scope.best_method
    if method is None:
        return
    steps, ranges = _gains(scope, table, method), _gains(scope, "factors", method)
    if steps.empty or ranges.empty:
        return
    harmful_factors = ranges["factor"][ranges["is_clear"] & (ranges["gain"] < 0)]
    losses = steps[steps["is_clear"] & (steps["gain"] < 0)]
    losses = losses[~losses["factor"].isin(harmful_factors)]
    for _, step in losses.sort_values("gain").drop_duplicates("factor").iterrows():
        effect = effect_text(step, f"its {scope.metric.title}")
        yield scope.finding(
            f"{method} gets worse from {step_text(step)}", f"A doubling there {effect}."
        )


def diminishing_returns(scope: Scope, table: str) -> Iterator[Finding]:
    """Where a factor stops gaining the best method 1% a doubling, after a step that surely did."""
    method = scope.best_method
    if method is None:
        return
    steps = _gains(scope, table, method)
    if steps.empty:
        return
    starts, sentences = [], []
    for factor, rows in steps.groupby("factor", sort=False):
        is_small = (rows["high"] < WORTHWHILE) & (rows["gain"] > -NEGLIGIBLE)
        stays_small = is_small[::-1].cummin()[::-1].astype(bool)
        earlier = rows[~stays_small & rows["is_clear"] & (rows["gain"] >= WORTHWHILE)]
        if stays_small.any() and not earlier.empty:
            before, after = earlier.iloc[-1], rows[stays_small].iloc[0]
            starts.append(wording.point(**{factor: after["from"]}))
            sizes = [wording.percent(*row[["gain", "low", "high"]]) for row in (before, after)]
            sentences.append(
                f"{sizes[0]} from {step_text(before)}, and {sizes[1]} from {step_text(after)}"
            )
    if starts:
        yield scope.finding(
            f"returns diminish for {method} from {wording.listed(starts)}",
            f"Each further doubling gains under {WORTHWHILE:.0%}. One gains "
            f"{'; '.join(sentences)}.",
        )


def step_text(row: Any) -> str:
    """As in "n = 100 to 200"."""
    return f"{wording.point(**{row['factor']: row['from']})} to {wording.level(row['to'])}"


def _gains(scope: Scope, table: str, method: str) -> pd.DataFrame:
    rows = scope.rows(table)
    if rows.empty:
        return pd.DataFrame({"is_clear": []})
    rows = rows_where(rows, method=method).dropna(subset="per_doubling_low")
    return as_gains(rows, scope.metric)
