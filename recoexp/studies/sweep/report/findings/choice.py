"""Which method to use where."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from recoexp import wording
from recoexp.evaluation.cells import FACTORS
from recoexp.reporting.frames import rows_where
from recoexp.reporting.report import Finding
from recoexp.reporting.sentences import NEGLIGIBLE
from recoexp.reporting.statistics import ALPHA
from recoexp.studies.sweep.report.findings.levels import (
    largest_lead,
    level_text,
    measures,
    with_levels,
)
from recoexp.studies.sweep.report.findings.scope import Scope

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
    for unit, levels in measures(scope).items():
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
    if regrets.max() < NEGLIGIBLE and len(regrets) == 1:
        return f"That choice is {near} there."
    if regrets.max() < NEGLIGIBLE:
        return f"In all {len(regrets)} cells that were compared, that choice is {near}."
    cell = wording.point(**dict(zip(FACTORS, regrets.idxmax(), strict=True)))
    return (
        f"That choice is {near} in {(regrets < NEGLIGIBLE).sum()} of "
        f"{wording.counted(len(regrets), 'cell')}, and "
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
        top_leader = scope.losses.loc[levels.idxmax()].idxmin()
        wins = rows_where(with_levels(scope.pairs, levels), method=method, other=top_leader)
        if len(stretches) > 1:
            leads = _leads_around_changes(scope, levels, stretches)
            claim = f"the best method changes: use {_ranges(stretches, unit)}"
            yield scope.finding(claim, f"{leads} {_furthest_behind(regrets)}")
        elif (wins["is_clear"] & (wins["p_adjusted"] < ALPHA)).any():
            # The leader at the top is not surely ahead there, so it has no stretch of its own.
            high = wins["level"][wins["is_clear"]].max()
            yield scope.finding(
                f"use {method} rather than {top_leader} up to {level_text(high)} {unit}",
                f"{largest_lead(scope, wins)} {_furthest_behind(regrets[levels <= high])}",
            )
        elif regrets.max() < NEGLIGIBLE and _surely_beats_a_rival(scope, method):
            steady.setdefault(method, []).append(unit)
    for method, units in steady.items():
        yield scope.finding(
            f"no method overtakes {method} as the {wording.listed(units, 'or')} change",
            f"With all else as at {wording.point(**scope.grid.centre)}, it stays within "
            f"{NEGLIGIBLE:.1%} of the best mean.",
        )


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
    pairs = with_levels(scope.pairs, levels)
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
    parts = [f"{first.method} up to {level_text(first.high)} {unit}"]
    for stretch in middle:
        if stretch.low == stretch.high:
            parts.append(f"{stretch.method} at {level_text(stretch.low)}")
        else:
            parts.append(
                f"{stretch.method} from {level_text(stretch.low)} to {level_text(stretch.high)}"
            )
    return f"{', '.join(parts)}, and {last.method} from {level_text(last.low)}"


def _leads_around_changes(scope: Scope, levels: pd.Series, stretches: list[_Stretch]) -> str:
    """Each choice's largest lead over its neighbour."""
    pairs = with_levels(scope.pairs, levels)
    sentences = []
    for stretch, neighbour in [stretches[:2], *((b, a) for a, b in pairwise(stretches))]:
        rows = rows_where(pairs, method=stretch.method, other=neighbour.method)
        sentences.append(largest_lead(scope, rows[rows["level"].between(*stretch[1:])]))
    return " ".join(sentences)
