"""Which method to use where, and from where factor methods pay."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from recoexp import wording
from recoexp.evaluation.cells import FACTORS
from recoexp.reporting.frames import rows_where
from recoexp.reporting.report import Finding
from recoexp.reporting.sentences import NEGLIGIBLE, size_of
from recoexp.reporting.statistics import ALPHA
from recoexp.studies.sweep.report.findings.growth import has_a_trend
from recoexp.studies.sweep.report.findings.scope import Scope

_SAME_LEVEL = 1.03  # sizes within this ratio differ only by the rounding of a multiple
_ENOUGH_CELLS = 0.75
_LEAST_BETTER_RULE = 0.001  # another measure than the ratings per user must lose this much less


class _Stretch(NamedTuple):
    """Neighbouring levels of a measure of size, at which one method is the choice."""

    method: str
    low: float
    high: float


def which_method_where(scope: Scope) -> Iterator[Finding]:
    """By the measure of size that tells the methods apart best."""
    if scope.pairs.empty or len(scope.losses) < 2:
        return
    rules = []
    for unit, levels in _measures(scope).items():
        levels = _comparable(scope, levels)
        stretches = _stretches(scope, levels)
        if stretches and levels.nunique() > 1:
            rules.append((unit, levels, stretches, _regrets(scope, levels, stretches)))
    if not rules:
        return
    least = min(regrets.mean() for *_, regrets in rules)
    unit, levels, stretches, regrets = next(
        rule for rule in rules if rule[-1].mean() <= least + _LEAST_BETTER_RULE
    )
    worst = _furthest_behind(regrets)
    if len(stretches) > 1:
        claim = f"use {_ranges(stretches, unit)}"
        yield scope.finding(claim, f"{_leads_around_changes(scope, levels, stretches)} {worst}")
    elif _surely_beats_a_rival(scope, stretches[0].method):
        sizes = "every size" if regrets.max() < NEGLIGIBLE else "most sizes"
        if (regrets < NEGLIGIBLE).mean() > 0.5:
            yield scope.finding(f"{stretches[0].method} serves at {sizes}", worst)


def _furthest_behind(regrets: pd.Series) -> str:
    near = f"within {NEGLIGIBLE:.1%} of the best mean"
    if regrets.max() < NEGLIGIBLE:
        return f"In all {len(regrets)} cells that were compared, that choice is {near}."
    cell = wording.point(**dict(zip(FACTORS, regrets.idxmax(), strict=True)))
    return (
        f"That choice is {near} in {(regrets < NEGLIGIBLE).sum()} of {len(regrets)} cells, and "
        f"furthest behind at {cell}, by {regrets.max():.1%}."
    )


def along_each_factor(scope: Scope) -> Iterator[Finding]:
    """Where the best method changes, on each factor's line through the grid's centre."""
    if scope.pairs.empty:
        return
    cells = scope.losses.index.to_frame()
    steady: dict[str, list[str]] = {}  # the factors along which no method takes over
    for factor, unit in (("n", "users"), ("m", "items"), ("density", f"{scope.noun} per user")):
        line = rows_where(cells, **scope.grid.held_fixed(factor))
        levels = line["m"] * line["density"] if factor == "density" else line[factor]
        levels = _comparable(scope, levels)
        stretches = _stretches(scope, levels) if len(levels) > 1 else []
        if not stretches:
            continue
        method = stretches[0].method
        regrets = _regrets(scope, levels, stretches)
        if len(stretches) > 1:
            leads = _leads_around_changes(scope, levels, stretches)
            claim = f"the best method changes: use {_ranges(stretches, unit)}"
            yield scope.finding(claim, f"{leads} {_furthest_behind(regrets)}")
        elif regrets.max() < NEGLIGIBLE and _surely_beats_a_rival(scope, method):
            steady.setdefault(method, []).append(unit)
    for method, units in steady.items():
        yield scope.finding(
            f"no method overtakes {method} as the {wording.listed(units, 'or')} change",
            f"With all else as at {wording.point(**scope.grid.centre)}, it stays within "
            f"{NEGLIGIBLE:.1%} of the best mean.",
        )


def where_factors_pay(scope: Scope) -> Iterator[Finding]:
    """They pay in a cell if one of them clearly beats every non-factor method."""
    if scope.pairs.empty:
        return
    unit, levels = next(iter(_measures(scope).items()))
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
    most = f"{_level(top)} {unit}, the most that was compared"
    losses = rows_where(_leads_of_family(scope, "non-factor", "factor", levels), level=top)
    if losses["is_clear"].mean() > 0.5:
        evidence = _largest_lead(scope, losses) + _paying_below(leads, unit) + _left_out(scope)
        yield scope.finding(f"factor methods do not pay at {most}", evidence)
    elif has_a_trend(scope):  # without one, the sweep may be too noisy to show anything
        row = rows_where(leads, level=top).sort_values("n").iloc[-1]
        evidence = (
            f"At {wording.point(**row[list(FACTORS)])}, {row['method']}'s {scope.metric.title} "
            f"differs from {row['other']}'s by {wording.change(*row[['share', 'low', 'high']])}."
        )
        claim = f"factor methods are not shown to pay at {most}"
        evidence += _paying_below(leads, unit) + _by_the_means(leads, np.inf, unit)
        yield scope.finding(claim, evidence + _left_out(scope))


def _paying(
    scope: Scope, leads: pd.DataFrame, start: float, fewest_users: int, unit: str
) -> Finding:
    is_inside = (leads["level"] >= start) & (leads["n"] >= fewest_users)
    inside, outside = leads[is_inside], leads[~is_inside]
    claim = f"factor methods pay from about {_level(start)} {unit}"
    if start == leads["level"].min():
        claim = f"factor methods pay even at {_level(start)} {unit}, the fewest that was compared"
    if fewest_users > leads["n"].min():
        claim += f", given {fewest_users:,} users or more"
    counts = f"in {inside['is_clear'].sum()} of {wording.counted(len(inside), 'such cell')}"
    if not outside.empty:
        counts += f", and in {outside['is_clear'].sum()} of the other {len(outside)}"
    evidence = f"One of them beats every non-factor method {counts}. {_largest_lead(scope, inside)}"
    return scope.finding(claim, evidence + _by_the_means(leads, start, unit) + _left_out(scope))


def _paying_below(leads: pd.DataFrame, unit: str) -> str:
    """A sentence, if they pay in any cell."""
    levels = sorted(set(leads["level"][leads["is_clear"]]))
    if not levels:
        return ""
    return (
        f" One of them does beat every non-factor method in "
        f"{wording.counted(leads['is_clear'].sum(), 'cell')}, at "
        f"{wording.listed(map(_level, levels))} {unit}."
    )


def _by_the_means(leads: pd.DataFrame, sure_from: float, unit: str) -> str:
    """A sentence, if factor methods have the better mean in most cells from a lower level on."""
    is_ahead = leads["rival_loss"] - leads["own_loss"] >= NEGLIGIBLE * leads["base"].abs()
    ahead_on = (is_ahead.groupby(leads["level"]).mean() > 0.5)[::-1].cummin()
    start = ahead_on[ahead_on].index.min()
    if not start < sure_from:
        return ""
    return (
        f" From {_level(start)} {unit}, their best mean is mostly ahead by {NEGLIGIBLE:.1%} or "
        "more, but the intervals do not make that sure."
    )


def _leads_of_family(scope: Scope, family: str, rival: str, levels: pd.Series) -> pd.DataFrame:
    """For each cell, the pair of the two families' best. It is clear if all rivals are beaten."""
    pairs = scope.pairs
    is_across = (pairs["method"].map(scope.families) == family) & (
        pairs["other"].map(scope.families) == rival
    )
    pairs = _with_levels(pairs[is_across], levels)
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


def _measures(scope: Scope) -> dict[str, pd.Series]:
    """Each cell's level in each measure of size, by the measure's unit."""
    cells = scope.losses.index.to_frame()
    sizes = {
        f"{scope.noun} per user": cells["m"] * cells["density"],
        f"{scope.noun} per item": cells["n"] * cells["density"],
        "users": cells["n"],
        "items": cells["m"],
    }
    measures = {}
    for unit, values in sizes.items():
        values = values.sort_values()
        is_new = ~(values < _SAME_LEVEL * values.shift())
        measures[unit] = values.groupby(is_new.cumsum()).transform("last")
    return measures


def _comparable(scope: Scope, levels: pd.Series) -> pd.Series:
    """Without the cells that a method lacks, unless it lacks many. It is then left out itself."""
    losses = scope.losses.loc[levels.index]
    losses = losses.loc[:, losses.notna().mean() >= _ENOUGH_CELLS]
    return levels[losses.notna().all(axis=1)]


def _stretches(scope: Scope, levels: pd.Series) -> list[_Stretch]:
    """From the lowest level to the highest, among the methods that have a mean in all these cells.

    Going down, the choice passes to a level's best method only where that clearly beats it in most
    cells. The earlier choice then keeps the higher levels only if it does the same at one of them.
    A level between the two goes to the better mean.
    """
    losses = scope.losses.loc[levels.index].dropna(axis=1)
    if losses.shape[1] < 2 or losses.empty:
        return []
    means = losses.groupby(levels).mean()
    leaders = means.idxmin(axis=1)
    pairs = _with_levels(scope.pairs, levels)
    wins = pairs.groupby(["method", "other", "level"])["is_clear"].mean() > 0.5

    def beats(method: str, other: str, low: float, high: float) -> bool:
        return any(wins.get((method, other, at), False) for at in leaders.loc[low:high].index)

    stretches: list[_Stretch] = []
    for level, leader in leaders[::-1].items():
        if stretches and not beats(leader, stretches[-1].method, level, level):
            stretches[-1] = stretches[-1]._replace(low=level)
            continue
        high = level
        while stretches and not beats(stretches[-1].method, leader, *stretches[-1][1:]):
            high = stretches.pop().high
        if stretches:
            above = stretches[-1]
            inside = means.loc[above.low : above.high]
            low = (inside[above.method] < inside[leader]).idxmax()
            stretches[-1] = above._replace(low=low)
            high = means.index[means.index < low][-1]
        stretches.append(_Stretch(leader, level, high))
    return stretches[::-1]


def _with_levels(pairs: pd.DataFrame, levels: pd.Series) -> pd.DataFrame:
    return pairs.merge(levels.rename("level").reset_index())


def _regrets(scope: Scope, levels: pd.Series, stretches: list[_Stretch]) -> pd.Series:
    """For each cell, the share by which the chosen method's mean is behind the best."""
    losses = scope.losses.loc[levels.index]
    chosen = pd.Series(np.nan, levels.index)
    for stretch in stretches:
        chosen = chosen.mask(levels.between(stretch.low, stretch.high), losses[stretch.method])
    best = losses.min(axis=1)
    return ((chosen - best) / best.abs().where(best != 0)).fillna(0)


def _surely_beats_a_rival(scope: Scope, method: str) -> bool:
    """By a test that allows for the whole grid, so that equal methods are not told apart."""
    pairs = rows_where(scope.pairs, method=method, is_clear=True)
    return bool((pairs["p_adjusted"] < ALPHA).any())


def _ranges(stretches: list[_Stretch], unit: str) -> str:
    first, *middle, last = stretches
    parts = [f"{first.method} up to {_level(first.high)} {unit}"]
    for stretch in middle:
        if stretch.low == stretch.high:
            parts.append(f"{stretch.method} at {_level(stretch.low)}")
        else:
            parts.append(f"{stretch.method} from {_level(stretch.low)} to {_level(stretch.high)}")
    return f"{', '.join(parts)}, and {last.method} from {_level(last.low)}"


def _level(size: float) -> str:
    if size >= 10:
        return f"{size:,.0f}"
    return f"{size:.2g}"


def _leads_around_changes(scope: Scope, levels: pd.Series, stretches: list[_Stretch]) -> str:
    """Each choice's largest lead over its neighbour."""
    pairs = _with_levels(scope.pairs, levels)
    sentences = []
    for stretch, neighbour in [stretches[:2], *((b, a) for a, b in pairwise(stretches))]:
        rows = rows_where(pairs, method=stretch.method, other=neighbour.method)
        sentences.append(_largest_lead(scope, rows[rows["level"].between(*stretch[1:])]))
    return " ".join(sentences)


def _largest_lead(scope: Scope, pairs: pd.DataFrame) -> str:
    """Of these pairs, of which at least one is clear."""
    clear = pairs[pairs["is_clear"]]
    row = clear.loc[clear["share"].abs().fillna(0).idxmax()]
    size = ""
    if pd.notna(row["share"]):
        size = f" by {'up to ' if len(pairs) > 1 else ''}{size_of(*row[['share', 'low', 'high']])}"
    cell = wording.point(**row[list(FACTORS)])
    return (
        f"{row['method']}'s {scope.metric.title} is better than {row['other']}'s{size}, at {cell}."
    )
