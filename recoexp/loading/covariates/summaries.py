"""Side columns that were computed from the ratings, and so would give the test ratings away."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from recoexp.arrays import Array, Floats
from recoexp.data.covariates import Covariate
from recoexp.data.ratings import Ratings
from recoexp.loading.names import names_feedback, role_of

_FEWEST_TO_JUDGE = 20  # users or items with a value
# The rank correlations from which a column is taken for the number of ratings, or for their sum.
_LIKE_A_COUNT, _LIKE_A_SUM = 0.95, 0.99
_CHANCE = 1e-3  # that a column which has not seen the ratings fits their means so closely


@dataclass(frozen=True, eq=False)
class Summaries:
    ratings: Ratings

    def include(self, covariate: Covariate, side: str) -> bool:
        """Whether its name or its values show that a side table's column sums up the ratings."""
        if side == "row" or covariate.kind == "list":
            return False
        if role_of(covariate.name) == "rating":
            return True
        if covariate.kind == "number" and names_feedback(covariate.name):
            return True
        known = ~covariate.missing
        if known.sum() < _FEWEST_TO_JUDGE:
            return False
        codes = self.ratings.users if side == "user" else self.ratings.items
        counts = np.bincount(codes)[known]
        sums = np.bincount(codes, self.ratings.values)[known]
        values = covariate.values[known]
        if covariate.kind == "number" and np.ptp(counts) > 0:
            table = pd.DataFrame({"values": values, "counts": counts, "sums": sums})
            likeness = table.corr("spearman")["values"].abs()
            if likeness["counts"] > _LIKE_A_COUNT or likeness["sums"] > _LIKE_A_SUM:
                return True
        # The means of rarely rated items are mostly noise, so a summary shows best in those. Among
        # items with equal counts, even a shrunk mean follows the plain one exactly.
        rarest = np.argsort(counts, kind="stable")[: max(len(counts) // 4, _FEWEST_TO_JUDGE)]
        alike = np.flatnonzero(counts == np.bincount(counts).argmax())
        squares = np.bincount(codes, self._residuals**2)[known]
        for part in (np.arange(len(counts)), rarest, alike):
            if len(part) < _FEWEST_TO_JUDGE:
                continue
            variances = self._noise_variance(squares[part], counts[part]) / counts[part]
            if _fits_too_well(covariate.kind, values[part], (sums / counts)[part], variances):
                return True
        return False

    @cached_property
    def _residuals(self) -> Floats:
        """What the users' and the items' effects leave of the ratings."""
        residuals = self.ratings.values
        for codes in (self.ratings.users, self.ratings.items) * 3:
            residuals = residuals - _group_means(codes, residuals)
        return residuals

    def _noise_variance(self, squares: Array, counts: Array) -> float:
        """That of one rating, for IDs with these sums of squared residuals. 0 if it is unknown.

        It is that of all ratings, unless these IDs have enough to show that theirs is smaller.
        """
        df = len(self.ratings) - sum(self.ratings.shape)
        if df < _FEWEST_TO_JUDGE:
            return 0.0
        variance = float(self._residuals @ self._residuals / df)
        own_df = (counts - 1).sum()
        if own_df < _FEWEST_TO_JUDGE:
            return variance
        return min(variance, float(squares.sum() / own_df))


def _fits_too_well(kind: str, values: Array, means: Floats, variances: Floats) -> bool:
    """Whether a column predicts mean ratings better than their sampling `variances` allow.

    A fact that was known before the ratings cannot predict the noise in them.
    """
    if not variances.any() or np.ptp(values) == 0:
        return False
    if kind == "number":
        fitted = np.polynomial.Polynomial.fit(values, means, 1)(values)
        parameters = 2
    else:
        fitted = _group_means(values, means)
        parameters = len(np.unique(values))
    share_left = 1 - parameters / len(means)
    if share_left == 0:
        return False
    errors = ((means - fitted) ** 2).sum() / share_left
    # With heavy tails the variances can be far too large, so it must also explain much.
    if errors >= 0.5 * len(means) * means.var():
        return False
    # The sum of squared errors is about a multiple of χ² (Satterthwaite).
    df = share_left * variances.sum() ** 2 / (variances**2).sum()
    ratio = errors / variances.sum()
    return bool(ratio < 0.8 and special.chdtr(df, df * ratio) < _CHANCE)


def _group_means(groups: Array, values: Floats) -> Floats:
    """For each value, the mean of its group."""
    return (np.bincount(groups, values) / np.maximum(np.bincount(groups), 1))[groups]
