"""A sweep's findings on a data set, and the table of every method's numbers."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd

from recoexp import wording
from recoexp.evaluation.cells import AXES
from recoexp.reporting.best_method import cost_of, half_life_of
from recoexp.reporting.findings import (
    Advice,
    BestMethod,
    Cost,
    Doubling,
    Finding,
    Gains,
    History,
    RealCheck,
    Span,
    Trends,
    Trust,
    Untuned,
)
from recoexp.reporting.score_results import WITH_A_HISTORY
from recoexp.reporting.sentences import AXIS_NAMES
from recoexp.statistics.advice import GAIN_COLUMNS, best_in_each_cell
from recoexp.statistics.intervals import Estimate
from recoexp.statistics.pairs import NEGLIGIBLE
from recoexp.statistics.rows import rows_where
from recoexp.studies.sweep.report.scope import Scope

# A claim is picked from several axes, so it must pass its interval by this multiple.
_MARGIN = 1.3
# What a shorter history may lose, by its mean and by its interval, and still be about as good.
_MOST_LOSS, _MOST_POSSIBLE_LOSS = 0.02, 0.1
_LEAST_GROWTH = 0.1  # of a run time, for a doubling
_MOST_OFF_CENTRE = 0.25  # for an interval to be written with ±, as a share of its half-width


def all_findings(scope: Scope, best: BestMethod) -> list[Finding]:
    """`best` is the best method in the cell that the findings take as their example."""
    on_time = [*half_life_of(scope.results, best), *_history(scope, best.method)]
    if best.standing == "alone" or scope.advice.empty:
        gains, cost = gains_of(scope, best.method), _cost(scope, best, best.method)
        return [best, *_untuned(scope), *on_time, *gains, *cost]
    advice = _advice(scope, best)
    advised = advice.method if advice.leads or advice.disputed else scope.baseline
    return [
        advice,
        *_untuned(scope),
        *on_time,
        *gains_of(scope, advised),
        *_trends(scope),
        *_cost(scope, best, advised),
        trust_of(scope),
    ]


def _untuned(scope: Scope) -> Iterator[Untuned]:
    config = scope.results.config
    labels = []
    for entry in config.methods:
        only_ranks = entry.label not in scope.results.manifest.rating_methods
        if only_ranks and entry.params and not entry.tune:
            labels.append(entry.label)
    if labels and config.population == "real" and scope.grid.cell_count > 1:
        yield Untuned(scope.dataset, tuple(labels))


def _history(scope: Scope, method: str) -> Iterator[History]:
    """The best span if it is significantly better, or else the shortest that loses little."""
    rows = rows_where(scope.rows("history"), method=method)
    shorter = rows.iloc[:-1].dropna(subset="gain_low")
    if shorter.empty or not scope.results.config.holdout.tests_the_future:
        return
    longest = rows.iloc[-1]
    half_widths = shorter["gain_high"] - shorter["gain"]
    better = shorter[shorter["gain"] > (_MARGIN * half_widths).clip(lower=NEGLIGIBLE)]
    may_be_worse = (shorter["gain"] < -_MOST_LOSS) | (shorter["gain_low"] < -_MOST_POSSIBLE_LOSS)
    as_good = shorter[~may_be_worse[::-1].cummax()[::-1]]  # and so is each longer one

    verdict: Literal["better", "as good", "worse", "open"]
    if len(better):
        verdict, row = "better", better.loc[better["gain"].idxmax()]
    elif len(as_good):
        verdict, row = "as good", as_good.iloc[0]
    else:
        row = shorter.iloc[-1]
        verdict = "worse" if row["gain_high"] < 0 else "open"
    spans = Span(row["density"] / longest["density"], row["days"]), Span(1, longest["days"])
    yield History(
        scope.dataset, scope.metric, method, verdict, *spans, Estimate(*row[GAIN_COLUMNS])
    )


def _advice(scope: Scope, best: BestMethod) -> Advice:
    assert best.place is not None
    cells = scope.advice
    in_example = rows_where(scope.gains, **best.place.cell).dropna(subset="gain")
    size = rows_where(cells, **best.place.cell)["ratings_each"].item()
    method = best.method
    for stretch in scope.rule.stretches:
        if stretch.start <= size and stretch.method in set(in_example["method"]):
            method = stretch.method
    example = rows_where(scope.gains, method=method, **best.place.cell).iloc[0]
    may_be_best = (best.method, *best.tied) if method in (best.method, *best.tied) else ()
    return Advice(
        scope.dataset,
        scope.metric,
        scope.baseline,
        leads=rows_where(cells, reason="leads")["use"].value_counts().to_dict(),
        suffices=len(rows_where(cells, reason="baseline_suffices")),
        undecided=len(rows_where(cells, reason="undecided")),
        disputed=len(rows_where(cells, reason="undecided", beats=True)),
        rule=scope.rule,
        place=best.place,
        ratings_each=size,
        method=method,
        gain=Estimate(*example[GAIN_COLUMNS]),
        tied=tuple(each for each in may_be_best if each not in (method, scope.baseline)),
    )


def _doublings(scope: Scope, method: str) -> dict[str, Doubling]:
    """The method's last step on each axis, in the design's table of gains."""
    doublings = {}
    for _, row in rows_where(scope.rows(scope.design.GAINS_TABLE), method=method).iterrows():
        gain = _per_doubling(row).times(-scope.metric.sign)
        is_clear = _is_significant(row) and abs(gain.value) >= NEGLIGIBLE
        doublings[scope.name_of(row["factor"])] = Doubling(gain, is_clear)
    return doublings


def gains_of(scope: Scope, method: str) -> Iterator[Gains]:
    doublings = _doublings(scope, method)
    if not doublings:
        return
    first, *others = sorted(doublings, key=lambda axis: -doublings[axis].gain.value)
    helping = [step for step in doublings.values() if step.is_clear and step.gain.value > 0]
    is_whole = len(doublings) == sum(len(values) > 1 for values in scope.grid.values.values())
    is_apart = all(doublings[first].gain.low > doublings[axis].gain.high for axis in others)
    largest = first if len(helping) > 1 and is_whole and is_apart else None
    are_last = scope.design.GAINS_TABLE == "gains"
    yield Gains(scope.dataset, scope.metric, method, doublings, are_last, largest)


def _trends(scope: Scope) -> Iterator[Trends]:
    rows = scope.rows("trends")
    if rows.empty or rows["ci_low"].isna().any():
        return
    gains, clear = {}, []
    for _, row in rows.iterrows():
        doublings = np.log2(row["to"] / row["from"])
        change = Estimate(*((1 + each) ** doublings - 1 for each in _per_doubling(row)))
        axis = scope.name_of(row["factor"])
        gains[axis] = change.times(-scope.metric.sign)
        if _is_significant(row) and abs(change.value) >= NEGLIGIBLE:
            clear.append(axis)
    yield Trends(scope.dataset, rows["method"].iloc[0], rows["other"].iloc[0], gains, tuple(clear))


def _cost(scope: Scope, best: BestMethod, method: str) -> Iterator[Cost]:
    """Beside the baseline's. Small fits are mostly overhead, so growth goes by the last steps."""
    rows = scope.results.rows("timings_effects", dataset=scope.dataset, method=method)
    rows = rows.drop_duplicates("factor", keep="last")
    rows = rows[(rows["per_doubling"] >= _LEAST_GROWTH) & (rows["per_doubling_low"] > 0)]
    other: str | None = scope.baseline
    if method == scope.baseline:
        other = best.next_method if best.method == method else best.method
    for cost in cost_of(scope.results, scope.dataset, method, other, best.place):
        axes = map(scope.name_of, rows["factor"])
        yield replace(cost, growth=dict(zip(axes, rows["per_doubling"], strict=True)))


def trust_of(scope: Scope) -> Trust:
    cells = scope.advice
    gaining = cells[cells["gain"] > 0]
    supported = rows_where(cells, supported=True)
    open_cells = supported[supported["use"].isna()][list(AXES)]
    best = best_in_each_cell(scope.gains.merge(open_cells), scope.metric)["method"]
    disputed = {*best, scope.baseline} if len(open_cells) else set()
    check = _real_check(scope)
    return Trust(
        scope.dataset,
        cells=len(cells),
        decided=int((cells["reason"] != "undecided").sum()),
        unsupported=len(cells) - len(supported),
        half_width=((gaining["gain_high"] - gaining["gain_low"]) / 2).median(),
        check=check,
        dispute=next((each for each in scope.disputes if each.on_aest in disputed), None),
        is_unchecked=scope.design.is_simulated(scope.dataset) and check is None,
    )


def _real_check(scope: Scope) -> RealCheck | None:
    """Among the methods that are advised anywhere, or gain on the real ratings."""
    real = scope.real_gains[scope.real_gains["method"].isin(scope.curves)]
    if real.empty:
        return None
    on_curves = [scope.curves[row.method].at(row.ratings_each) for row in real.itertuples()]
    real = real.assign(on_curve=on_curves)
    real["miss"] = (real["on_curve"] - real["real_gain"]).abs()
    best = real.loc[real["real_gain"].idxmax()]
    matters = real["method"].isin([best["method"], *scope.advice["use"]]) | (real["real_gain"] > 0)
    worst = best  # if aEst has no curve for it, no agreement on other methods counts
    if pd.notna(best["miss"]):
        worst = real.loc[real["miss"][matters].idxmax()]
    return RealCheck(
        worst["method"],
        worst["ratings_each"],
        Estimate(*worst[["real_gain", "real_gain_low", "real_gain_high"]]),
        worst["on_curve"],
    )


def numbers_table(scope: Scope, cell: dict[str, float]) -> pd.DataFrame:
    """Each method's scores, gain and time in this cell, and what each doubling gains it."""
    results = scope.results
    rows = results.rows("summary", dataset=scope.dataset, **cell)
    table = results.means_table(rows, scope.metric).filter([scope.metric.name, WITH_A_HISTORY])
    table = table.rename(columns={scope.metric.name: results.look.name.metric(scope.metric)})
    gains = rows_where(scope.gains, **cell).set_index("method")
    if len(table) > 1:
        table["gain"] = [_plus_minus(Estimate(*gains.loc[m, GAIN_COLUMNS])) for m in table.index]
    for method in table.index:
        for axis, step in _doublings(scope, method).items():
            table.loc[method, f"2× {AXIS_NAMES[axis]}"] = _plus_minus(step.gain)
    times = results.rows("timings_summary", dataset=scope.dataset, **cell).set_index("method")
    if not times.empty:
        table["CPU ms"] = (1000 * times["mean"]).map(lambda ms: wording.number(ms, 2))
    return table


def _plus_minus(gain: Estimate) -> str:
    if np.isnan(gain.value) or gain == (0, 0, 0):
        return ""
    if np.isnan(gain.low):
        return f"{gain.value:z.1%}"
    half = (gain.high - gain.low) / 2
    if abs(gain.low + half - gain.value) > _MOST_OFF_CENTRE * half:
        return wording.percent(*gain, named=False)
    return f"{gain.value:z.1%} ± {100 * half:.1f}"


def _per_doubling(step: pd.Series) -> Estimate:
    return Estimate(step["per_doubling"], step["per_doubling_low"], step["per_doubling_high"])


def _is_significant(step: pd.Series) -> bool:
    return bool(abs(step["change"]) > _MARGIN * (step["ci_high"] - step["change"]))
