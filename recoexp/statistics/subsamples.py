"""The variance of scores on real subsamples, which overlap, and share their users and items."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy import special

from recoexp.arrays import Array, Floats
from recoexp.evaluation.cells import AXES
from recoexp.evaluation.holdouts import Holdout
from recoexp.evaluation.metrics import Metric
from recoexp.statistics.intervals import ALPHA, half_width
from recoexp.statistics.pairs import SE_IN_A_RATIO
from recoexp.statistics.repeats import OVERLAP_FOR_ONE_WINDOW, Estimates, over_repeats, overlap_of
from recoexp.statistics.rows import CELL_COLUMNS
from recoexp.statistics.scores import ScoreArray, Step, arranged, difference

# A group's ratings also train the fit for the other groups, which its deviations do not show. That
# can double its effect on a difference between two methods, which is all about what they learned.
# A step in one method's score is only partly about that, so it gets half of the excess.
_EFFECT_ON_A_DIFFERENCE = 2.0
_EFFECT_ON_A_STEP = 1.5
# Where a method has learned nothing and predicts as another does, their difference has no spread,
# though on other data it might have learned. So it gets at least this share of their own.
_LEAST_SHARE_OF_SE = 0.05


@dataclass(frozen=True)
class SubsampleScores(ScoreArray):
    """Scores with their parts in random groups of the users and of the items. See `over_groups`."""

    overlap: Floats  # see `over_repeats`
    # These end in the axes user groups × item groups.
    deviations: Floats  # what each pair of groups adds to a score
    shares: Floats  # its share of what was scored
    # The variance of a mean that the groups give. For lists, it alone has the items' part of that:
    # a list is judged as a whole, so its deviations are summed over the item groups.
    variances: Floats
    # Each window has its own test ratings, and its own mix of items. So the spread between windows
    # already shows the items' part, and what the groups' ratings do in training.
    are_windows: bool

    @classmethod
    def by_groups(
        cls,
        scores: ScoreArray,
        fits: pd.DataFrame,
        groups: Array,
        ratings: int,
        holdout: Holdout,
    ) -> Self:
        """`groups` has the deviations and the shares of each row of `fits`.

        Two repeats share as much sampling error as the part of all `ratings` that each one tests.
        """
        tested = fits.groupby(CELL_COLUMNS, sort=False)["n_test"].mean().to_numpy()
        overlap = (tested / (ratings - tested))[:, None, None]
        if holdout.windows or holdout.kind == "users":
            overlap = overlap_of(fits[fits["density"] == fits["density"].max()], holdout)
        groups = arranged(fits, scores.methods, groups)
        deviations, shares = groups[:, :, :, :, 0], groups[:, :, :, :, 1]
        # A fit's deviations are from its own score, which hides how its corner differs from others.
        deviations += shares * (scores.values - scores.mean_values)[..., None, None]
        is_list = np.array([Metric.named(name).on == "lists" for name in scores.metrics])
        by_lists = _without_items(deviations, is_list)
        variances, _ = _between_groups(scores.values, by_lists if holdout.windows else deviations)
        return cls(
            scores.cells,
            scores.methods,
            scores.metrics,
            scores.values,
            overlap=np.broadcast_to(overlap, scores.values[:1].shape),
            deviations=by_lists,
            shares=_without_items(shares, is_list),
            variances=variances.reshape(scores.values[:1].shape),
            are_windows=bool(holdout.windows),
        )

    @property
    def _effects(self) -> tuple[float, float]:
        """On a difference, and on a step."""
        if self.are_windows:
            return 1, 1
        return _EFFECT_ON_A_DIFFERENCE, _EFFECT_ON_A_STEP

    def estimate_means(self) -> Estimates:
        overlap = OVERLAP_FOR_ONE_WINDOW if self.are_windows else self.overlap[0]
        return over_groups(self.values, overlap, self.deviations, self.variances)

    def summary(self) -> pd.DataFrame:
        """With the standard error that a mean has in a ratio: for lists, on these very items."""
        se = over_groups(self.values, self.overlap[0], self.deviations)["se"]
        return super().summary().assign(**{SE_IN_A_RATIO: se})

    def estimate_difference(self, first: int, second: int) -> Estimates:
        deviations = self._effects[0] * difference(self.deviations, first, second)
        values = difference(self.values, first, second)
        least = _LEAST_SHARE_OF_SE**2 * self.variances[0][:, [first, second]].mean(axis=1)
        return over_groups(values, self.overlap[0, :, first], deviations, least)

    def estimate_step(self, step: Step) -> Estimates:
        """Over windows, it is the mean step, and no prediction for one other period."""
        deviations = self._effects[1] * step.change(self.deviations)
        overlap = 0 if self.are_windows else self.overlap[:, step.after].max(initial=0)
        return over_groups(step.change(self.values), overlap, deviations)

    def ratio(self, first: int, second: int) -> Self:
        # A step in the ratio is about what two methods learned differently, as a difference is.
        effect = self._effects[0] / self._effects[1]
        return replace(
            super().ratio(first, second),
            overlap=self.overlap[:, :, [first]],
            deviations=effect * self._shift_of_ratio(self.deviations, first, second),
            shares=self.shares[:, :, [first]],
            variances=np.zeros_like(self.variances[:, :, [first]]),
        )

    def as_if_tested_alike(self) -> Self:
        """Each score as if its cell had been tested on all test ratings of the largest corner.

        A corner's test ratings are easier or harder than the rest by chance, often by more than a
        doubling gains. The same method's fit on the largest corner, at the same density, was tested
        on them too, and shows by how much.
        """
        n, m, density = (self.cells[axis].to_numpy() for axis in AXES)
        holds_it = (n >= n[:, None]) & (m >= m[:, None]) & (density == density[:, None])
        largest = (holds_it * n * m).argmax(axis=1)
        deviations, shares = self.deviations[:, largest], self.shares[:, largest]
        there = deviations * (self.shares / np.where(shares > 0, shares, 1))
        correction = deviations - there
        shift = correction.sum(axis=(-2, -1))
        is_known = ~np.isnan(shift)
        return replace(
            self,
            values=self.values + np.where(is_known, shift, 0),
            deviations=self.deviations + np.where(is_known[..., None, None], correction, 0),
            variances=np.zeros_like(self.variances),
        )


def _without_items(tables: Floats, is_list: Array) -> Floats:
    """For the metrics of lists, each user group's sum stands in the first item group."""
    summed = np.zeros_like(tables)
    summed[..., 0] = tables.sum(axis=-1)
    return np.where(is_list[:, None, None], summed, tables)


def over_groups(
    values: Floats, overlap: Floats | float, deviations: Floats, least: Floats | float = 0.0
) -> Estimates:
    """Like `over_repeats`, for the score on fresh data with other users and items like these.

    All repeats have the same users and items, so the variance between random groups of those, or
    else `least`, is added to that between the repeats. Each of the two keeps its own t quantile, as
    in Banerjee's interval, so the result is always wider than that of the repeats alone. `df` is
    the number that gives that width.
    """
    estimates = over_repeats(values, overlap)
    variance, df = _between_groups(values, deviations)
    variance = np.maximum(variance, np.ravel(least))
    has_groups = variance > 0
    se_of_repeats = np.nan_to_num(estimates["se"])
    se = np.sqrt(variance + se_of_repeats**2)
    half = np.hypot(half_width(np.sqrt(variance), df), half_width(se_of_repeats, estimates["df"]))
    joint_df = special.stdtridf(1 - ALPHA / 2, half / np.where(has_groups, se, 1))
    return estimates | {
        "se": np.where(has_groups, se, estimates["se"]),
        "df": np.where(has_groups, joint_df, estimates["df"]),
    }


def _between_groups(values: Floats, deviations: Floats) -> tuple[Floats, Array]:
    """The variance that is clustered by user and by item, and its degrees of freedom.

    `deviations` has the axes of `values`, and then user groups × item groups: what each pair of
    groups adds to the value. They are averaged over the repeats.
    """
    is_known = ~np.isnan(values)[..., None, None]
    parts = np.where(is_known, deviations, 0).sum(axis=0) / np.maximum(is_known.sum(axis=0), 1)
    parts = parts.reshape(-1, *parts.shape[-2:]).astype(np.float64)
    is_used = parts != 0
    user_groups = is_used.any(axis=2).sum(axis=1)
    item_groups = is_used.any(axis=1).sum(axis=1)
    of_users = _variance_of_sum(parts.sum(axis=2), user_groups)
    of_items = _variance_of_sum(parts.sum(axis=1), item_groups)
    of_both = _variance_of_sum(parts.reshape(len(parts), -1), is_used.sum(axis=(1, 2)))
    variance = np.max([of_users, of_items, of_users + of_items - of_both], axis=0)
    df = np.where(item_groups > 1, np.minimum(user_groups, item_groups), user_groups) - 1
    return np.where(df > 0, variance, 0), np.where(df > 0, df, deviations.shape[-2] - 1)


def _variance_of_sum(parts: Floats, count: Array) -> Floats:
    """For each row of independent, centred parts, of which `count` are in use."""
    return (parts**2).sum(axis=1) * count / np.maximum(count - 1, 1)
