"""Each method's gain over the baseline in each cell, the curve through those, and advice.csv.

`gains` is always a table from `gains_over`, for one data set and metric.
"""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import optimize, special

from recoexp.arrays import Floats
from recoexp.evaluation.cells import AXES
from recoexp.evaluation.metrics import Metric
from recoexp.statistics.intervals import discoveries
from recoexp.statistics.pairs import NEGLIGIBLE, relative_to
from recoexp.statistics.rows import CELL_COLUMNS, rows_where

MEASURES = ["ratings_per_user", "ratings_per_item", "ratings_each"]
GAIN_COLUMNS = ["gain", "gain_low", "gain_high"]
ADVICE_COLUMNS = [*CELL_COLUMNS, *MEASURES, "use", "reason", *GAIN_COLUMNS]

_LEAST_EXPLAINED = 0.9  # of the variance between the cells, for them to fall on a curve
_SAME_SIZE = 1.05  # cells whose sizes are within this ratio give a curve one point
_FALSE_LEADS = 0.025  # the share of leads that chance may give: one tail of a 95% interval
_MOST_STRETCHES = 3  # more are no rule that a reader could follow
_LEAST_LEAD = 0.001  # on aEst, for it to keep the order of the real ratings


def measures_of(fits: pd.DataFrame) -> pd.DataFrame:
    """The `MEASURES` of each cell's training ratings, on average over the rows of fits.csv."""
    fits = fits.assign(
        ratings_per_user=fits["n_train"] / fits["n"], ratings_per_item=fits["n_train"] / fits["m"]
    )
    splits = fits.drop_duplicates([*CELL_COLUMNS, "repeat"])
    return splits.groupby(CELL_COLUMNS, as_index=False)[MEASURES].mean()


def gains_over(
    baseline: str, metric: Metric, summary: pd.DataFrame, pairs: pd.DataFrame
) -> pd.DataFrame:
    """The rows of the summary, with the `GAIN_COLUMNS`: the share by which each is better.

    The column `beats` says whether that surely matters. Among many cells and methods, some
    interval passes any mark by chance, so the gain must also pass Benjamini and Hochberg's rule.
    """
    shares = relative_to(baseline, summary, pairs)
    low, high = shares["low"], shares["high"]
    if not metric.higher_is_better:
        low, high = 0 - high, 0 - low
    key = [*CELL_COLUMNS, "method"]
    with np.errstate(invalid="ignore", divide="ignore"):
        p = special.stdtr(shares["df"], metric.sign * shares["difference"] / shares["se"])
    is_found = discoveries(np.nan_to_num(p, nan=1), _FALSE_LEADS)
    shares = shares[key].assign(
        gain=0 - metric.sign * shares["share"],
        gain_low=low,
        gain_high=high,
        beats=is_found & (low >= NEGLIGIBLE),
    )
    gains = summary.merge(shares, how="left", on=key)
    gains["beats"] = gains["beats"].eq(True) & gains["supported"]
    gains.loc[(gains["method"] == baseline) & gains["mean"].notna(), GAIN_COLUMNS] = 0.0
    return gains


@dataclass(frozen=True)
class Curve:
    """The rising or falling line that is nearest to one method's cells (isotonic regression)."""

    sizes: Floats
    values: Floats
    rises: bool
    fits: bool  # whether the cells fall on it

    @classmethod
    def through(cls, sizes: pd.Series, values: pd.Series, half_widths: pd.Series) -> Self:
        """A cell counts by its precision. Cells fall on the curve if it explains most of the
        variance between them, or misses them by no more than their standard errors.
        """
        points = pd.DataFrame({"size": np.log(sizes), "value": values})
        least_se = NEGLIGIBLE / 2 * max(1, values.abs().max())
        points["weight"] = 1 / ((half_widths.fillna(0) / 2) ** 2 + least_se**2)
        points = points.dropna().sort_values("size")
        if points.empty:
            return cls(np.zeros(0), np.zeros(0), rises=False, fits=False)
        size, value, weight = points.to_numpy().T
        starts = [0]
        for i in range(len(size)):
            if size[i] - size[starts[-1]] > np.log(_SAME_SIZE):
                starts.append(i)
        counts = np.diff([*starts, len(size)])
        weights = np.add.reduceat(weight, starts)
        means = np.add.reduceat(weight * value, starts) / weights

        def fitted(rises: bool) -> Floats:
            return optimize.isotonic_regression(means, weights=weights, increasing=rises).x

        def misses(line: Floats) -> float:
            return float(weight @ (value - np.repeat(line, counts)) ** 2)

        rises = misses(fitted(True)) <= misses(fitted(False))
        line = fitted(rises)
        total = misses(np.full(len(means), np.average(value, weights=weight)))
        fits = misses(line) <= max((1 - _LEAST_EXPLAINED) * total, len(size))
        return cls(np.exp(np.add.reduceat(size, starts) / counts), line, rises, fits)

    def at(self, size: float) -> float:
        """NaN beyond the cells, or if they do not fall on the curve."""
        if not self.fits:
            return np.nan
        return float(np.interp(np.log(size), np.log(self.sizes), self.values, np.nan, np.nan))


def curves_of(
    cells: pd.DataFrame, columns: Sequence[str] = ("ratings_each", *GAIN_COLUMNS)
) -> dict[str, Curve]:
    """Each method's, in the supported cells. `columns` are a size, a value and its interval."""
    size, value, low, high = columns
    curves = {}
    for method, rows in rows_where(cells, supported=True).groupby("method", sort=False):
        curves[method] = Curve.through(rows[size], rows[value], (rows[high] - rows[low]) / 2)
    return curves


class Dispute(NamedTuple):
    """Two methods on whose order aEst and the real ratings disagree."""

    on_aest: str  # the one that is no worse there
    on_real: str  # the one that is better there
    ratings_each: float  # of the real ratings
    real_lead: float


def disputes_of(
    fidelity: pd.DataFrame, curves: Mapping[str, Curve], least_shift: float
) -> list[Dispute]:
    """From one data set's rows of fidelity.csv.

    aEst gives two orders: at the real cells, and by its curves at the real ratings' size. It
    disagrees if either turns round a real lead that matters, by `least_shift` or more.
    """
    rows = fidelity[(fidelity["real_mae"] > 0) & (fidelity["simulated_mae"] > 0)]
    disputes = []
    for better, worse in itertools.combinations(rows.sort_values("real_mae").itertuples(), 2):
        real_lead = 1 - better.real_mae / worse.real_mae
        leads = [1 - better.simulated_mae / worse.simulated_mae]
        if better.method in curves and worse.method in curves:
            size = better.ratings_each
            leads.append(curves[better.method].at(size) - curves[worse.method].at(size))
        is_turned = any(lead < _LEAST_LEAD and real_lead - lead >= least_shift for lead in leads)
        if real_lead >= NEGLIGIBLE and is_turned:
            disputes.append(Dispute(worse.method, better.method, better.ratings_each, real_lead))
    return disputes


def best_in_each_cell(gains: pd.DataFrame, metric: Metric) -> pd.DataFrame:
    """The row with the best mean. A cell that has no mean keeps its first row."""
    order = (metric.sign * gains["mean"]).sort_values(kind="stable").index
    return gains.loc[order].drop_duplicates(list(AXES)).sort_index()


def advice_table(
    gains: pd.DataFrame, metric: Metric, baseline: str, disputes: list[Dispute]
) -> pd.DataFrame:
    """`gains` also has the `MEASURES`."""
    gains = gains[gains.groupby("method")["mean"].transform("count") > 0]  # others lack the metric
    is_small = gains["gain_high"] < NEGLIGIBLE
    gains = gains.assign(suffices=is_small.groupby([gains[axis] for axis in AXES]).transform("all"))
    table = best_in_each_cell(gains, metric)
    use = table["method"].mask(table["suffices"], baseline)

    is_open = ~table["supported"] | table["mean"].isna()
    for dispute in disputes:
        is_disputed = use == dispute.on_aest
        if dispute.on_aest == baseline:  # a real gain says nothing of cells with far fewer ratings
            is_disputed &= ~(table["ratings_each"] < dispute.ratings_each / 2)
        is_open |= is_disputed
    reason = np.select(
        [is_open, table["beats"], table["suffices"]],
        ["undecided", "leads", "baseline_suffices"],
        "undecided",
    )
    return table.assign(use=use.mask(is_open), reason=reason)[ADVICE_COLUMNS]


class Stretch(NamedTuple):
    """The cells from some number of ratings each, up to the next stretch, and what to use there."""

    start: float
    method: str
    rivals: tuple[str, ...] = ()  # those that serve as well, or whose order with it is disputed


def stretches_of(
    gains: pd.DataFrame, winners: pd.DataFrame, disputes: list[Dispute]
) -> list[Stretch]:
    """As few as give every cell a method that may be best there, or is negligibly behind.

    `winners` has the rows of winners.csv. The search goes down from the largest cell.
    """
    means = gains.pivot(index=["ratings_each", *AXES], columns="method", values="gain").sort_index()
    may_be_best = winners.groupby(list(AXES))["method"].agg(set)
    stretches: list[Stretch] = []
    serving: set[str] = set()
    for (size, *cell), row in means[::-1].iterrows():
        here = set(row.index[row > row.max() - NEGLIGIBLE]) | may_be_best.get(tuple(cell), set())
        here |= {each.on_real for each in disputes if each.on_aest in here}
        here &= set(row.index[row > 0])
        if serving & here:
            serving &= here
            stretches.pop()
        else:
            serving, top = here, size
        inside = means.loc[size:top]
        overruled = {each.on_aest for each in disputes if each.on_real in serving}
        method = inside[sorted(serving - overruled)].mean().idxmax()
        leaders = set(inside.idxmax(axis="columns"))
        rivals = [each.on_real for each in disputes if each.on_aest == method]
        rivals += [d.on_aest for d in disputes if d.on_real == method and d.on_aest in leaders]
        rivals += sorted(serving & leaders - {method})
        stretches.append(Stretch(size, method, tuple(dict.fromkeys(rivals))))
    return stretches[::-1]


class Rule(NamedTuple):
    """The advice by ratings each. Between its two parts, the cells differ or are undecided."""

    suffices_up_to: float | None = None  # the baseline does
    stretches: tuple[Stretch, ...] = ()
    is_on_curve: bool = True  # or else there is no rule


def rule_of(
    advice: pd.DataFrame, gains: pd.DataFrame, winners: pd.DataFrame, disputes: list[Dispute]
) -> Rule:
    """From the supported rows of advice.csv, with `beats`. It is empty if they give no rule."""
    if advice["ratings_each"].isna().any():
        return Rule()
    # A disputed cell is undecided between two methods, but still says that the baseline is beaten.
    paying = advice[advice["beats"]]
    suffices_up_to = _suffices_up_to(advice)
    if paying.empty:
        is_inside = suffices_up_to and suffices_up_to * _SAME_SIZE < advice["ratings_each"].max()
        return Rule(suffices_up_to if is_inside else None)

    curves = curves_of(gains)
    gains = gains.merge(paying[list(AXES)]).dropna(subset="gain")
    leaders = gains.sort_values("gain").groupby(list(AXES))["method"].last()
    sufficing = rows_where(advice, reason="baseline_suffices")["ratings_each"]
    gains = gains[~(gains["ratings_each"] <= sufficing.max())]
    stretches = tuple(stretches_of(gains, winners, disputes)) if len(gains) else ()
    if len(stretches) == 1 and len(paying) == len(advice):
        return Rule(None, stretches)  # one choice for every cell needs no curve
    if not all(curves[method].fits and curves[method].rises for method in leaders):
        return Rule(is_on_curve=False)
    if not 1 <= len(stretches) <= _MOST_STRETCHES:
        return Rule()
    return Rule(suffices_up_to, stretches)


def _suffices_up_to(advice: pd.DataFrame) -> float | None:
    """The largest size at which the baseline suffices in every cell.

    It must suffice in most smaller cells too, and no mean gain in any of those may matter.
    """
    sizes, suffices = advice["ratings_each"], advice["reason"] == "baseline_suffices"
    for size in sorted(sizes[suffices], reverse=True):
        up_to = sizes <= size * _SAME_SIZE
        at_size = up_to & (sizes >= size / _SAME_SIZE)
        has_gain = (advice["gain"][up_to] >= NEGLIGIBLE).any()
        if suffices[at_size].all() and suffices[up_to].mean() > 0.5 and not has_gain:
            return size
    return None
