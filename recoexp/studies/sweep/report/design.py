"""What the two designs of a sweep share: the tables of a grid, and the sentences on it."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np
import pandas as pd

from recoexp.arrays import Mask
from recoexp.evaluation.metrics import Metric
from recoexp.reporting.designs import Design
from recoexp.statistics import effects
from recoexp.statistics.backtest import follows_law
from recoexp.statistics.laws import ErrorLaw, laws_table
from recoexp.statistics.pairs import winners_table
from recoexp.statistics.repeats import over_repeats
from recoexp.statistics.rows import CELL_COLUMNS, Tables, stacked
from recoexp.statistics.scores import ScoreArray
from recoexp.statistics.support import is_supported
from recoexp.studies.sweep.report.grid_shape import GridShape


class SweepDesign(Design):
    GAINS_TABLE: ClassVar[str]  # the one that says best what n, m and density each buy
    FURTHER_COORDINATES: ClassVar[tuple[str, ...]] = ()  # of a fit, besides its cell and its repeat

    @abstractmethod
    def grid(self, dataset: str, metric: Metric | None = None) -> GridShape:
        """With a `metric`, only the values at which that has scores."""

    def derive(self) -> Tables:
        """The tables of errors that follow from other tables, without the records."""
        return {}

    @abstractmethod
    def what_intervals_cover(self, dataset: str, metric: Metric) -> str:
        """The end of a sentence that begins "Bars are 95% intervals"."""

    @abstractmethod
    def is_simulated(self, dataset: str) -> bool:
        """Whether any of its cells' ratings come from a model."""

    @property
    def spreads_evenly(self) -> bool:
        """Whether a cell's ratings fall on all its users and items alike."""
        return False

    def ratings_each_text(self) -> str:
        return (
            "A cell is one mix of users (n), items (m) and density. Its ratings each are how many "
            "training ratings a typical user and item have: about density × √(users × items), or "
            "more if they are unevenly spread. `recoexp describe` gives yours, before a holdout."
        )

    def in_every_cell(self, fits: pd.DataFrame) -> Mask:
        """Which methods have all their fits in every cell of a data set's grid, as methods × 1.

        Effects and laws use only those, or they would rest on just the cells that one survived.
        """
        key = [*CELL_COLUMNS, "method"]
        counts = fits[self.results.counted(fits, key)].drop_duplicates(key)["method"].value_counts()
        planned = self.grid(fits["dataset"].iloc[0]).cell_count
        return (counts.reindex(self.manifest.methods) == planned).to_numpy()[:, None]

    def error_tables(
        self, scores: ScoreArray, whole_grid: ScoreArray, whole_lines: ScoreArray, supported: Mask
    ) -> Tables:
        """Of one data set. Effects and laws rest on `whole_grid`, and gains on `whole_lines`."""
        summary = with_plain_se(scores)
        summary["supported"] = np.broadcast_to(supported, scores.values.shape[1:]).ravel()
        pairs = scores.pairs()
        winners = winners_table(summary, pairs)
        winners["supported"] = is_supported(winners, summary)
        winners.loc[(winners["standing"] == "winner") & ~winners["supported"], "standing"] = "best"
        rising = [metric.name for metric in self.manifest.metrics if metric.higher_is_better]
        means = with_plain_se(whole_grid)
        centre = self.grid(scores.cells["dataset"].iloc[0]).centre
        return {
            "summary": summary,
            "pairs": pairs,
            "winners": winners,
            "effects": effects.effects_table(whole_grid, rising),
            "factors": effects.factors_table(whole_grid),
            "laws": laws_table(means[means["metric"].map(follows_law)], ErrorLaw),
            "gains": effects.gains_table(whole_lines, centre),
            "trends": effects.trends_table(whole_grid, self.manifest.families),
        }

    def corner_text(self) -> str:
        if self.config.order == "shuffled":
            return "the corner of n users and m items of the shuffled matrix"
        return "the corner of the first n users and m items"

    def grids_text(self) -> str:
        texts = {name: self.grid(name).text() for name in self.manifest.data}
        if len(set(texts.values())) == 1:
            return f"The grid has {next(iter(texts.values()))}."
        name = self.results.look.name
        return " ".join(f"On {name(key)}, the grid has {text}." for key, text in texts.items())

    def limits_of_any_sweep(self) -> list[str]:
        limits = [
            "Each interval holds on its own at 95%, so among many cells some will miss.",
            "Methods run with the parameters in the config. Others can change their order.",
            "Run times are those of these implementations on one thread of one machine.",
        ]
        if self.config.order == "as_given":
            same = "Every repeat has the same corner, so the intervals hold for that corner only."
            limits.insert(0, same)
        return limits


def with_plain_se(scores: ScoreArray) -> pd.DataFrame:
    """The summary, and beside its own standard errors those of the repeats alone."""
    return scores.summary().assign(se_given_aest=over_repeats(scores.values)["se"])


def of_all_datasets(parts: list[Tables]) -> Tables:
    """From each data set's tables to one of each name."""
    if not parts:
        return {}
    return {name: stacked([part[name] for part in parts]) for name in parts[0]}
