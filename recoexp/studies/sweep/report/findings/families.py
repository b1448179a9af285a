"""From how many ratings per user factor methods pay."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from recoexp import wording
from recoexp.evaluation.cells import FACTORS
from recoexp.reporting.frames import rows_where
from recoexp.reporting.report import Finding
from recoexp.reporting.sentences import NEGLIGIBLE
from recoexp.reporting.statistics import ALPHA
from recoexp.studies.sweep.report.findings.growth import has_a_trend
from recoexp.studies.sweep.report.findings.levels import (
    largest_lead,
    level_text,
    measures,
    with_levels,
)
from recoexp.studies.sweep.report.findings.scope import Scope


def where_factors_pay(scope: Scope) -> Iterator[Finding]:
    """They pay in a cell if one of them clearly beats every non-factor method."""
    if scope.pairs.empty:
        return
    unit, levels = next(iter(measures(scope).items()))
    leads = _leads_of_family(scope, "factor", "non-factor", levels)
    if leads["level"].nunique() < 2:
        return
    for fewest_users in sorted(set(leads["n"])):
        rows = leads[leads["n"] >= fewest_users]
        pays_on = (rows.groupby("level")["is_clear"].mean() > 0.5)[::-1].cummin()
        if pays_on.iloc[0]:
            yield _paying(scope, leads, pays_on[pays_on].index.min(), fewest_users, unit)
            return

    top = leads["level"].max()
    losses = rows_where(_leads_of_family(scope, "non-factor", "factor", levels), level=top)
    if losses["is_clear"].mean() > 0.5:
        evidence = largest_lead(scope, losses) + _paying_somewhere(scope, leads, unit)
        yield scope.finding(_not_paying(leads, "do not pay", unit), evidence + _left_out(scope))
    elif has_a_trend(scope):  # without one, the sweep may be too noisy to show anything
        row = rows_where(leads, level=top, is_clear=False).sort_values("n").iloc[-1]
        evidence = (
            f"At {wording.point(**row[list(FACTORS)])}, {row['method']}'s {scope.metric.title} "
            f"differs from {row['other']}'s by {wording.change(*row[['share', 'low', 'high']])}."
        )
        evidence += _paying_somewhere(scope, leads, unit) + _by_the_means(leads, np.inf, unit)
        claim = _not_paying(leads, "are not shown to pay", unit)
        yield scope.finding(claim, evidence + _left_out(scope))


def _not_paying(leads: pd.DataFrame, verdict: str, unit: str) -> str:
    """The claim about the highest level. It must not hide the cells where they do pay."""
    top = leads["level"].max()
    pays = rows_where(leads, level=top)["is_clear"]
    if pays.any():
        verdict += f" in {(~pays).sum()} of the {len(pays)} cells"
    if (leads["is_clear"] & (leads["p_adjusted"] < ALPHA) & (leads["level"] < top)).any():
        verdict = f"pay in some cells with fewer {unit}, but {verdict}"
    return f"factor methods {verdict} at {level_text(top)} {unit}, the most that was compared"


def _paying(
    scope: Scope, leads: pd.DataFrame, start: float, fewest_users: int, unit: str
) -> Finding:
    is_inside = (leads["level"] >= start) & (leads["n"] >= fewest_users)
    inside, outside = leads[is_inside], leads[~is_inside]
    claim = f"factor methods pay from about {level_text(start)} {unit}"
    if start == leads["level"].min():
        claim = (
            f"factor methods pay even at {level_text(start)} {unit}, the fewest that was compared"
        )
    if fewest_users > leads["n"].min():
        claim += f", given {fewest_users:,} users or more"
    counts = f"in {inside['is_clear'].sum()} of {wording.counted(len(inside), 'such cell')}"
    if not outside.empty:
        counts += f", and in {outside['is_clear'].sum()} of the other {len(outside)}"
    evidence = f"One of them beats every non-factor method {counts}. {largest_lead(scope, inside)}"
    return scope.finding(claim, evidence + _by_the_means(leads, start, unit) + _left_out(scope))


def _paying_somewhere(scope: Scope, leads: pd.DataFrame, unit: str) -> str:
    """A sentence, if they pay in any cell."""
    levels = sorted(set(leads["level"][leads["is_clear"]]))
    if not levels:
        return ""
    return (
        f" One of them does beat every non-factor method in "
        f"{wording.counted(leads['is_clear'].sum(), 'cell')}, at "
        f"{wording.listed(map(level_text, levels))} {unit}. {largest_lead(scope, leads)}"
    )


def _by_the_means(leads: pd.DataFrame, sure_from: float, unit: str) -> str:
    """A sentence, if factor methods have the better mean in most cells from a lower level on."""
    is_ahead = leads["rival_loss"] - leads["own_loss"] >= NEGLIGIBLE * leads["base"].abs()
    ahead_on = (is_ahead.groupby(leads["level"]).mean() > 0.5)[::-1].cummin()
    start = ahead_on[ahead_on].index.min()
    if not start < sure_from:
        return ""
    return (
        f" From {level_text(start)} {unit}, their best mean is mostly ahead by {NEGLIGIBLE:.1%} or "
        "more, but the intervals do not make that sure."
    )


def _leads_of_family(scope: Scope, family: str, rival: str, levels: pd.Series) -> pd.DataFrame:
    """For each cell, the pair of the two families' best. It is clear if all rivals are beaten."""
    pairs = scope.pairs
    is_across = (pairs["method"].map(scope.families) == family) & (
        pairs["other"].map(scope.families) == rival
    )
    pairs = with_levels(pairs[is_across], levels)
    sign = -1 if scope.metric.higher_is_better else 1
    pairs = pairs.assign(
        is_clear=pairs.groupby([*FACTORS, "method"])["is_clear"].transform("all"),
        own_loss=sign * pairs["own"],
        rival_loss=sign * pairs["base"],
    )
    pairs = pairs.sort_values(["is_clear", "own_loss", "rival_loss"], ascending=[False, True, True])
    return pairs.drop_duplicates(list(FACTORS))


def _left_out(scope: Scope) -> str:
    unknown = [method for method in scope.report.methods if not scope.families.get(method)]
    if not unknown:
        return ""
    return f" For want of a declared family, this leaves out {wording.listed(unknown)}."
