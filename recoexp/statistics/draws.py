"""The variance of scores on aEst: that of its draws, and the model error that they all share."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from recoexp.arrays import Floats, Mask
from recoexp.evaluation.metrics import Metric
from recoexp.evaluation.ranking import MOST_GRADED_USERS
from recoexp.simulation.sprinkling import MOST_HIDDEN
from recoexp.statistics.repeats import Estimates, over_repeats
from recoexp.statistics.rows import CELL_COLUMNS
from recoexp.statistics.scores import ScoreArray, Step, difference

_MOST_DF = 1000  # beyond this, the t distribution hardly changes
_SPREAD_OF_ERRORS = 0.8  # about the standard deviation of absolute errors, as a share of their mean
_LEAST_GAIN = 0.01  # a smaller one in fidelity says too little of how a gap grows with it
_MOST_SCALE = 2
# The next two were chosen on complete matrices, apart from those of benchmarks/truth.py.
_ERROR_OF_GAINS = 0.1  # the share of a method's gain by which aEst is off, even with no gap
_SPREAD_OF_DIFFERENCES = 0.15  # between like methods' errors, as a share of that of the errors


@dataclass(frozen=True)
class DrawScores(ScoreArray):
    """Scores whose repeats were dealt in turn to several draws of aEst. See `over_draws`."""

    draws: int
    low_variance: Floats  # like `values`, with less sampling error where that is possible
    gaps: Floats  # the share by which all draws may put a score off, as fidelity measures it
    gains: Floats  # the share of the baseline's error that a method saves, if any
    least_spread: Floats  # the least share by which the draws' scores differ

    @classmethod
    def on_aest(
        cls,
        scores: ScoreArray,
        fits: pd.DataFrame,
        fidelity: pd.DataFrame,
        baseline: str | None,
        real_ratings: int,
    ) -> Self:
        """`fits` and `fidelity` have one data set's rows of fits.csv and of fidelity.csv."""
        gaps = gaps_in_cells(scores, fidelity, baseline)
        metrics = [Metric.named(name) for name in scores.metrics]
        # The draws cannot truly differ by less than the sampling error of the real ratings, but a
        # few repeats often fail to show so small a spread.
        least_spread = _multiples_of_mae(metrics) * relative_se_of_mae(real_ratings)
        return cls(
            scores.cells,
            scores.methods,
            scores.metrics,
            scores.values,
            draws=int(fits["draw"].max()),
            low_variance=_low_variance_scores(scores, metrics, scored_counts(fits)),
            gaps=gaps[None],
            gains=np.fmax(_gains_in_cells(scores, baseline), 0)[None],
            least_spread=np.broadcast_to(least_spread, gaps[None].shape),
        )

    def _model_error(self, contrast: Callable[[Floats], Floats]) -> Floats:
        """Of a difference or another contrast of the scores, in which like errors cancel.

        Calibration leaves a matched method no gap, though aEst can still misjudge its gain in cells
        that are unlike the real ones. So a share of every gain counts too.
        """
        of_gaps = contrast(self.mean_values * self.gaps)
        of_gains = contrast(self.mean_values * self.gains)
        return np.hypot(of_gaps, _ERROR_OF_GAINS * of_gains)

    def estimate_means(self) -> Estimates:
        model_error = self._model_error(lambda scores: scores)
        least = self.mean_values * self.least_spread
        return over_draws(self.values, self.low_variance, self.draws, model_error, least)

    def estimate_difference(self, first: int, second: int) -> Estimates:
        least = _SPREAD_OF_DIFFERENCES * self.mean_values * self.least_spread
        return over_draws(
            difference(self.values, first, second),
            difference(self.low_variance, first, second),
            self.draws,
            self._model_error(lambda scores: difference(scores, first, second)),
            least[:, :, first],
        )

    def estimate_step(self, step: Step) -> Estimates:
        return over_draws(
            step.change(self.values),
            step.change(self.low_variance),
            self.draws,
            self._model_error(step.change),
        )

    def ratio(self, first: int, second: int) -> Self:
        shift = self._shift_of_ratio(self.low_variance, first, second)
        return replace(
            super().ratio(first, second),
            low_variance=self._mean_ratio(first, second) + shift,
            gaps=self.gaps[:, :, [first]] - self.gaps[:, :, [second]],
            gains=self.gains[:, :, [first]] - self.gains[:, :, [second]],
            least_spread=_SPREAD_OF_DIFFERENCES * self.least_spread[:, :, [first]],
        )


class DrawVariances(NamedTuple):
    """The analysis of variance of scores whose repeats were dealt to aEst's draws in turn."""

    draws: NDArray[Any]  # how many draws have a score
    repeats_per_draw: Floats
    among: Floats  # the mean square among the draws
    within: Floats  # the variance of one draw's repeats, or NaN if no draw has two

    @classmethod
    def of(cls, values: Floats, draws: int) -> "DrawVariances":
        """The first axis of `values` is the repeat. NaNs are left out."""
        known = ~np.isnan(values)
        counts = np.array([known[draw::draws].sum(axis=0) for draw in range(draws)])
        total = counts.sum(axis=0)
        used = (counts > 0).sum(axis=0)
        with np.errstate(invalid="ignore", divide="ignore"):
            deviations = np.where(known, values - np.nansum(values, axis=0) / total, 0)
            sums = np.array([deviations[draw::draws].sum(axis=0) for draw in range(draws)])
            squares_among = (sums**2 / np.maximum(counts, 1)).sum(axis=0)
            squares_within = ((deviations**2).sum(axis=0) - squares_among).clip(min=0)
            return cls(
                draws=used,
                repeats_per_draw=(total - (counts**2).sum(axis=0) / total) / (used - 1),
                among=np.where(used > 1, squares_among / (used - 1), np.nan),
                within=np.where(total > used, squares_within / (total - used), np.nan),
            )

    def between(self, within: Floats) -> Floats:
        """The variance of the draws' expected scores, given that of one draw's repeats."""
        return np.maximum(self.among - within, 0) / self.repeats_per_draw


def over_draws(
    values: Floats,
    low_variance: Floats,
    draws: int,
    model_error: Floats,
    least_spread: Floats | float = 0.0,
) -> Estimates:
    """Like `over_repeats`, for the score on the true matrix, of which aEst has several draws.

    The draws' spread is read from `low_variance`: the same scores with less sampling error, or else
    `values` again. It is at least `least_spread`, and where no draw has two repeats, it takes in
    all sampling error. The truth is one more draw, so this is not divided by their number (Rubin's
    rule).

    `model_error` is the likely size of what all draws get wrong alike, and is added as a standard
    error. The degrees of freedom of the sum follow Welch and Satterthwaite's formula.
    """
    estimates = over_repeats(values)
    repeats = np.maximum(estimates["repeats"], 2)
    of_sampling = over_repeats(low_variance)["se"] ** 2
    variances = DrawVariances.of(low_variance.reshape(len(low_variance), -1), draws)
    between = variances.between(np.nan_to_num(variances.within))
    of_draws = np.maximum(variances.among / repeats, of_sampling)
    of_draws += np.maximum(between, np.ravel(least_spread) ** 2)
    of_further_sampling = np.maximum(estimates["se"] ** 2 - of_sampling, 0)

    variance = of_draws + of_further_sampling + model_error.ravel() ** 2
    df_of_draws = variances.draws - 1
    with np.errstate(invalid="ignore", divide="ignore"):
        df = variance**2 / (of_draws**2 / df_of_draws + of_further_sampling**2 / (repeats - 1))
    df = np.where(variance > 0, np.minimum(df, _MOST_DF), df_of_draws)
    return estimates | {"se": np.sqrt(variance), "df": df}


def _low_variance_scores(scores: ScoreArray, metrics: list[Metric], counts: pd.DataFrame) -> Floats:
    """The scores, with each holdout error made to vary as the error on hidden cells does.

    A small holdout has so much sampling error that it would make the draws seem far apart. A cell
    that scores fewer hidden cells than test ratings is left as it is.
    """
    hidden = [i for i, metric in enumerate(metrics) if metric.is_error_on("hidden")]
    if not hidden:
        return scores.values
    with np.errstate(invalid="ignore", divide="ignore"):
        shares = scores.values[..., hidden[:1]] / scores.mean_values[..., hidden[:1]] - 1
    like_hidden = scores.mean_values * (1 + shares * _multiples_of_mae(metrics))
    on_test = np.array([metric.is_error_on("test") for metric in metrics])
    is_better = has_more_hidden(counts)[:, None, None] & on_test & np.isfinite(like_hidden)
    return np.where(is_better, like_hidden, scores.values)


def scored_counts(fits: pd.DataFrame) -> pd.DataFrame:
    """For each cell, how many ratings or lists a fit is scored on. The columns are `Metric.on`."""
    cells = fits.drop_duplicates(CELL_COLUMNS, ignore_index=True)
    hidden = cells["n"] * cells["m"] - cells["n_train"] - cells["n_test"]
    counts = {
        "test": cells["n_test"],
        "train": cells["n_train"],
        "hidden": hidden.clip(1, MOST_HIDDEN),
        "lists": cells["n"].clip(upper=MOST_GRADED_USERS),
    }
    return pd.DataFrame(counts)


def has_more_hidden(counts: pd.DataFrame) -> Mask:
    """For each row of `scored_counts`, whether hidden cells outnumber the test ratings."""
    return (counts["hidden"] > counts["test"]).to_numpy()


def gaps_in_cells(scores: ScoreArray, fidelity: pd.DataFrame, baseline: str | None) -> Floats:
    """The share by which aEst may put each score off, as cells × methods × metrics.

    The baseline's gap in `fidelity` is taken to hold for every method in every cell. The rest of a
    method's gap comes from what it learns beyond the baseline. So that is scaled by its gain or
    loss in the cell, over that in fidelity's fits. Where the baseline has no score, a gap stays as
    it is. A gap that was not measured is 0.
    """
    measured = fidelity.set_index("method")[["real_mae", "gap"]].astype(np.float64)
    of_methods, of_baseline = measured.reindex(scores.methods), measured.reindex([baseline])
    gaps = np.nan_to_num(of_methods["gap"].to_numpy(), posinf=0)[:, None]
    shared = np.nan_to_num(of_baseline["gap"].item(), posinf=0)
    multiples = _multiples_of_mae([Metric.named(name) for name in scores.metrics])

    ratios = of_methods["real_mae"] / of_baseline["real_mae"].item()
    in_fidelity = np.maximum(np.abs(1 - ratios.to_numpy()), _LEAST_GAIN)[:, None] * multiples
    with np.errstate(invalid="ignore"):
        relative = _gains_in_cells(scores, baseline) / in_fidelity
    # A large loss comes from too few ratings, and not from learning more of what aEst gets wrong.
    scale = np.where(np.isnan(relative), 1, np.abs(relative.clip(-1, _MOST_SCALE)))
    return (shared + (gaps - shared) * scale) * multiples


def _gains_in_cells(scores: ScoreArray, baseline: str | None) -> Floats:
    """The share by which each score is better than the baseline's, as cells × methods × metrics.

    It is NaN for a ranking, and where the baseline has no score or one of 0.
    """
    if baseline not in scores.methods:
        return np.full(scores.mean_values.shape, np.nan)
    base = scores.mean_values[:, [scores.methods.index(baseline)]]
    metrics = [Metric.named(name) for name in scores.metrics]
    is_known = (base > 0) & (_multiples_of_mae(metrics) > 0)
    rises = scores.mean_values / np.where(is_known, base, np.nan) - 1
    return rises * [-metric.sign for metric in metrics]


def relative_se_of_mae(count: int) -> float:
    """About the standard error of an MAE on this many ratings, as a share of it."""
    return _SPREAD_OF_ERRORS / math.sqrt(count)


def _multiples_of_mae(metrics: list[Metric]) -> Floats:
    """A share of the MAE stands for the same share of any metric of ratings, but of no ranking.

    A square is off by twice its root's share.
    """
    multiples = []
    for metric in metrics:
        multiples.append(0 if metric.on == "lists" else metric.formula.error_power or 1)
    return np.array(multiples, np.float64)
