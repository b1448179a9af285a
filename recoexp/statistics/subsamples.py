"""The variance of scores on real subsamples, which overlap, and share their users and items."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from recoexp.arrays import Array, Floats
from recoexp.evaluation.cells import AXES
from recoexp.statistics.repeats import Estimates, over_repeats
from recoexp.statistics.rows import CELL_COLUMNS
from recoexp.statistics.scores import ScoreArray, Step, arranged, difference

# A group's ratings also train the fit for the other groups, which its deviations do not show. That
# can double its effect on a difference between two methods, which is all about what they learned.
# A step in one method's score is only partly about that, so it gets half of the excess.
_EFFECT_ON_A_DIFFERENCE = 2.0
_EFFECT_ON_A_STEP = 1.5


@dataclass(frozen=True)
class SubsampleScores(ScoreArray):
    """Scores with their parts in random groups of the users and of the items. See `over_groups`."""

    overlap: Floats  # see `over_repeats`
    # These end in the axes user groups × item groups.
    deviations: Floats  # what each pair of groups adds to a score
    shares: Floats  # its share of what was scored

    @classmethod
    def by_groups(cls, scores: ScoreArray, fits: pd.DataFrame, groups: Array, ratings: int) -> Self:
        """`groups` has the deviations and the shares of each row of `fits`.

        Two repeats share as much sampling error as the part of all `ratings` that each one tests.
        """
        tested = fits.groupby(CELL_COLUMNS, sort=False)["n_test"].mean().to_numpy()
        overlap = (tested / (ratings - tested))[:, None, None]
        groups = arranged(fits, scores.methods, groups)
        deviations, shares = groups[:, :, :, :, 0], groups[:, :, :, :, 1]
        # A fit's deviations are from its own score, which hides how its corner differs from others.
        deviations += shares * (scores.values - scores.mean_values)[..., None, None]
        return cls(
            scores.cells,
            scores.methods,
            scores.metrics,
            scores.values,
            overlap=np.broadcast_to(overlap, scores.values[:1].shape),
            deviations=deviations,
            shares=shares,
        )

    def estimate_means(self) -> Estimates:
        return over_groups(self.values, self.overlap[0], self.deviations)

    def estimate_difference(self, first: int, second: int) -> Estimates:
        deviations = _EFFECT_ON_A_DIFFERENCE * difference(self.deviations, first, second)
        values = difference(self.values, first, second)
        return over_groups(values, self.overlap[0, :, first], deviations)

    def estimate_step(self, step: Step) -> Estimates:
        deviations = _EFFECT_ON_A_STEP * step.change(self.deviations)
        overlap = self.overlap[:, step.after].max(initial=0)
        return over_groups(step.change(self.values), overlap, deviations)

    def ratio(self, first: int, second: int) -> Self:
        # A step in the ratio is about what two methods learned differently, as a difference is.
        effect = _EFFECT_ON_A_DIFFERENCE / _EFFECT_ON_A_STEP
        return replace(
            super().ratio(first, second),
            overlap=self.overlap[:, :, [first]],
            deviations=effect * self._shift_of_ratio(self.deviations, first, second),
            shares=self.shares[:, :, [first]],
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
        )


def over_groups(values: Floats, overlap: Floats | float, deviations: Floats) -> Estimates:
    """Like `over_repeats`, for the score on fresh data with other users and items like these.

    All repeats have the same users and items, so their sampling error is read from random groups of
    them. `deviations` has the axes of `values`, and then user groups × item groups: what each pair
    of groups adds to the value. Averaged over the repeats, they give a variance that is clustered
    by user and by item. That misses the variance of training, so what the repeats' own has beyond
    it is added. The degrees of freedom of the sum follow Welch and Satterthwaite's formula.
    """
    estimates = over_repeats(values, overlap)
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

    of_training = np.nan_to_num(estimates["se"] ** 2 - variance).clip(min=0)
    total = variance + of_training
    with np.errstate(invalid="ignore", divide="ignore"):
        joint_df = total**2 / (variance**2 / df + of_training**2 / np.maximum(estimates["df"], 1))
    has_groups = (df > 0) & (variance > 0)
    return estimates | {
        "se": np.where(has_groups, np.sqrt(total), estimates["se"]),
        "df": np.where(has_groups, np.minimum(joint_df, df), estimates["df"]),
    }


def _variance_of_sum(parts: Floats, count: Array) -> Floats:
    """For each row of independent, centred parts, of which `count` are in use."""
    return (parts**2).sum(axis=1) * count / np.maximum(count - 1, 1)
