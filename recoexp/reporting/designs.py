"""A design is where a study's trials came from: aEst, real subsamples, or splits of the whole data.

It decides the variance of every estimate, and what must be said of the method and of its limits.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import TYPE_CHECKING, ClassVar

import pandas as pd

from recoexp import wording
from recoexp.evaluation.metrics import Metric
from recoexp.reporting.fit_tables import WITH_HISTORY
from recoexp.reporting.results import StoredFits
from recoexp.statistics.rows import Tables
from recoexp.statistics.scores import ScoreArray

if TYPE_CHECKING:
    from recoexp.reporting.score_results import ScoreResults

# The columns of summary.csv that a study with windows has again, for the users with a history.
WITH_HISTORY_COLUMNS = {
    "mean": "with_history",
    "ci_low": "with_history_low",
    "ci_high": "with_history_high",
}

_MANY_COLD_USERS = 0.1


class Design(ABC):
    def __init__(self, results: "ScoreResults") -> None:
        self.results = results
        self.manifest = results.manifest
        self.config = results.config

    @abstractmethod
    def tabulate(self, done: StoredFits) -> Tables:
        """The tables that need the records of the finished fits."""

    @abstractmethod
    def method_sentences(self) -> list[str]:
        """What was done, in a form that is fit for a paper."""

    @abstractmethod
    def what_lists_show(self, dataset: str) -> str:
        """A sentence for the caption of a metric that judges lists."""

    @abstractmethod
    def caption(self, dataset: str) -> str:
        """What a reader must know to take the data set's findings rightly. It can be empty."""

    @abstractmethod
    def cautions(self) -> Iterator[str]:
        """What went less well in this run than the design assumes."""

    @abstractmethod
    def limits(self) -> list[str]:
        """What a reader must know before quoting any study of this design."""

    def remark_on(self, dataset: str, metric: Metric) -> str:
        """What a figure's caption ends with, if anything."""
        if metric.on != "lists":
            return ""
        return f" {self.what_lists_show(dataset)}"


class RealDesign(Design):
    """What the designs that simulate nothing share."""

    ALL_ITEMS: ClassVar[str] = "all items"

    def candidates(self) -> str:
        """The items that a list is drawn from."""
        holdout = self.config.holdout
        if holdout.windows:
            return f"{self.ALL_ITEMS} that had appeared by then, but their own earlier ones"
        if holdout.kind == "users":
            return f"{self.ALL_ITEMS} that the other users have, but their own history"
        return f"{self.ALL_ITEMS} but {self.known_items}"

    def with_history(self, summary: pd.DataFrame, fits: pd.DataFrame) -> pd.DataFrame:
        """One data set's summary. With windows, it also gets the scores of users seen before."""
        if not self.config.holdout.windows:
            return summary
        metrics = self.config.metrics
        fits = fits.assign(**{name: fits[name + WITH_HISTORY] for name in metrics})
        scores = self.score_array(fits).over_splits(fits, self.config.holdout)
        rows = scores.summary()
        return summary.assign(**{new: rows[old] for old, new in WITH_HISTORY_COLUMNS.items()})

    def score_array(self, fits: pd.DataFrame) -> ScoreArray:
        """From one data set's rows of fits.csv."""
        return self.results.score_array(fits, self.config.metrics)

    @property
    def known_items(self) -> str:
        """A user's items that no list may hold."""
        if self.config.holdout.selection_in_history:
            return "their own history"
        if any(account.hides_selection for account in self.manifest.splits.values()):
            return "their training ones and any in a selection file"
        return "their training ones"

    def what_lists_show(self, dataset: str) -> str:
        return f"Lists are judged by the items that users really {self._did(dataset)}."

    def caption(self, dataset: str) -> str:
        if not self.manifest.ranks:
            return ""
        return (
            f"The ranking asks which items users really {self._did(dataset)}, and not how they "
            f"would rate every item. Each test user's list is drawn from {self.candidates()}, and "
            f"{self._hit(dataset)} is a hit."
        )

    def lists_sentence(self) -> str:
        """For the method's paragraph. It is empty if no metric judges lists."""
        if not self.manifest.ranks:
            return ""
        hits = {name: self._hit(name) for name in self.manifest.data}
        parts = list(dict.fromkeys(hits.values()))
        if len(parts) > 1:
            parts = [f"{hit} on {self.results.look.name(name)}" for name, hit in hits.items()]
        return (
            f"Each test user's list was drawn from {self.candidates()}, with no sampled negatives, "
            f"and a hit is {wording.listed(parts)}."
        )

    def cautions(self) -> Iterator[str]:
        config = self.config
        goes_by_age = config.sprinkle == "recent" or any(entry.trend for entry in config.methods)
        if goes_by_age and not config.holdout.tests_the_future:
            yield (
                f"With kind: {config.holdout.kind}, the test ratings come from the whole history, "
                "so a trend or a short history loses here even where it would win in use. Judge "
                "those by holdout: {kind: time, size: 0.1, windows: 5}."
            )
        if self.manifest.ranks:
            for dataset in self.results.leading_metrics:
                yield from self._ranking_cautions(dataset)

    def _ranking_cautions(self, dataset: str) -> Iterator[str]:
        mean = self.results.label_of("mean")
        methods = [label for label in self.manifest.rating_methods if label != mean]
        if methods and self._has_interactions(dataset):
            yield (
                f"On {dataset}, the lists of {wording.listed(methods)} go by predicted counts. A "
                "method for ratings learns only from the counts of the interactions that took "
                "place. If those are all alike, its order can be mere chance."
            )
        elif methods:
            yield (
                f"On {dataset}, the lists of {wording.listed(methods)} go by predicted ratings, "
                "which leave out whether a user will pick an item at all. A low ranking score does "
                "not show that those ratings are wrong."
            )
        holdout = self.config.holdout
        if holdout.kind == "time" and not any(entry.trend for entry in self.config.methods):
            yield (
                f"On {dataset}, no method has a trend. Where what is popular changes, counting "
                "recent events more can gain far more than the choice of method. Give each one "
                "trend: auto, and popularity too."
            )
        account = self.manifest.splits[dataset]
        if account.cold_users > _MANY_COLD_USERS * account.test_users and not holdout.windows:
            yield (
                f"On {dataset}, {account.cold_users:,} of {account.test_users:,} test users have "
                "no training rating. Their lists show only what each method does for an unseen "
                "user. A comparison's strata: [user_activity] scores them apart."
            )

    def limits(self) -> list[str]:
        limits = [f"{name}: {account.text()}" for name, account in self.manifest.splits.items()]
        if self.manifest.ranks:
            limits.append(
                "An item that a user never met counts as a miss, though they might have liked it. "
                "People mostly meet popular items, so these scores favour methods that recommend "
                "those."
            )
            if not self.config.holdout.tests_the_future:
                limits.append(
                    "A fit can learn from what happened after a test rating. To keep the future "
                    "out for all users, use holdout: {kind: time, size: 0.1, windows: 5}."
                )
        return limits

    def _has_interactions(self, dataset: str) -> bool:
        return self.manifest.data[dataset].feedback == "interactions"

    def _did(self, dataset: str) -> str:
        return "picked" if self._has_interactions(dataset) else "picked and liked"

    def _hit(self, dataset: str) -> str:
        if self._has_interactions(dataset):
            return "any held-out interaction"
        return f"a held-out rating of {self.manifest.splits[dataset].least_like:g} or more"
