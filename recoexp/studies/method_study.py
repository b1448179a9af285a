"""What the sweep and the comparison share: the `methods` and `metrics` keys, and their tasks."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import asdict
from functools import cache, cached_property
from typing import Annotated, Any, Self, TypeVar

import numpy as np
from pydantic import AfterValidator

from recoexp.config import Items, distinct
from recoexp.config.models import Problem
from recoexp.data.dataset import Dataset
from recoexp.data.ratings import Ratings
from recoexp.evaluation.account import SplitAccount
from recoexp.evaluation.cells import Cell
from recoexp.evaluation.entry import MethodEntry
from recoexp.evaluation.fitting import Evaluation
from recoexp.evaluation.holdouts import Holdout
from recoexp.evaluation.metrics import Metric, MetricName
from recoexp.evaluation.quadratic import heavy_pairs, quadratic_warnings
from recoexp.evaluation.real_trials import RealSplit, intervals_by_user, scale_is_stated
from recoexp.evaluation.run_time import FitSize, FitTimes
from recoexp.execution.tasks import Fit, Task
from recoexp.methods.sources import MethodSource
from recoexp.studies.base import ExpectedSeconds, Study, StudyConfig, Where, repeated

Metrics = Annotated[Items[MetricName], AfterValidator(distinct)]

_FEWEST_LIKES_IN_COUNTS = 0.1  # with a smaller share, values that look like counts need `feedback`
_MOST_UNSETTLED = 0.01  # the share of ratings that may be a like in only some of the splits


class MethodStudyConfig(StudyConfig):
    holdout: Holdout = Holdout()
    methods: Items[MethodEntry]
    metrics: Metrics

    @property
    def evaluation(self) -> Evaluation:
        metrics = [Metric.named(name) for name in self.metrics]
        return Evaluation(metrics, self.holdout.selection, self.holdout.default_selection)

    @property
    def selection_sizes(self) -> set[int | float]:
        """The size of each selection set that a method is scored on."""
        sizes = [self.evaluation.selection_size(entry) for entry in self.methods]
        if self.holdout.selection_in_history:
            sizes.append(self.holdout.selection_size)
        return {size for size in sizes if size}

    def for_real_data(self, datasets: Collection[Dataset]) -> Self:
        """The config with the default metrics and holdout that suit these real data."""
        config = self
        if "metrics" not in self.model_fields_set:
            metrics = ["mae", "rmse"]
            if any(dataset.ratings.are_interactions for dataset in datasets):
                metrics = ["ndcg@10", "recall@10"]
            config = config.model_copy(update={"metrics": metrics})
        if config.evaluation.ranks:
            if "holdout" in self.model_fields_set:
                holdout = self.holdout.as_stated_for_ranking()
            else:
                holdout = Holdout.for_ranking(datasets)
            config = config.model_copy(update={"holdout": holdout})
        return config

    def real_split(self, dataset: Dataset, number: int) -> RealSplit:
        is_stated = scale_is_stated(dataset, self.datasets)
        return RealSplit(dataset, self.holdout, self.seed, number, is_stated, self.evaluation.ranks)

    def entry_of(self, fit: Fit) -> MethodEntry:
        """The entry of `methods` that this fit runs."""
        return next(entry for entry in self.methods if entry.label == fit.where["method"])

    def import_methods(self) -> None:
        for entry in self.methods:
            entry.fitter(entry.search.first)  # making a fitter imports its libraries

    def problems(self) -> Iterator[Problem]:
        yield from super().problems()
        yield from repeated("methods", "label", [entry.label for entry in self.methods])
        key = self.holdout.key_that_needs_histories
        for i, entry in enumerate(self.methods):
            if key and entry.why_no_histories:
                yield ("methods", i), f"with {key}, {entry.why_no_histories}"

    def method_sources(self) -> list[MethodSource]:
        return [entry.source for entry in self.methods]

    def source_of_fit(self, where: Where) -> MethodSource:
        return next(entry.source for entry in self.methods if entry.label == where["method"])

    def resolved(self) -> dict[str, Any]:
        methods = [entry.resolved() for entry in self.methods]
        return super().resolved() | {"holdout": self.holdout.resolved(), "methods": methods}


C = TypeVar("C", bound=MethodStudyConfig)


class MethodStudy(Study[C]):
    """A study that fits several methods on the same splits."""

    def cell_label(self, where: Where) -> str:
        values = Cell.of(where)._asdict()
        return ", ".join(f"{axis} = {value:.10g}" for axis, value in values.items())

    def suitability_problems(
        self, dataset: Dataset, ratings: Ratings, shape: tuple[int, int] | None = None
    ) -> Iterator[Problem]:
        """Find methods and metrics that do not suit `ratings`, the data as this study uses them."""
        for i, entry in enumerate(self.config.methods):
            if entry.only_ranks and not self.config.evaluation.ranks:
                advice = "It needs a ranking metric, such as ndcg@10."
                if dataset.looks_like_counts:
                    advice = f"If {dataset.name} has counts, set feedback: interactions."
                yield ("methods", i), f"{entry.name} only ranks, and predicts no rating. {advice}"
            elif entry.trend and not self.config.evaluation.ranks:
                text = "this changes only lists, so it needs a ranking metric, such as ndcg@10."
                yield ("methods", i, "trend"), text
            reason = entry.why_unsuitable(dataset, ratings, shape)
            if reason:
                yield ("methods", i), f"{entry.label} cannot run on {dataset.name}: {reason}"
        if dataset.looks_like_counts and self.config.evaluation.ranks:
            yield from self._counts_as_likes(dataset)
        for i, metric in enumerate(self.config.evaluation.metrics):
            reason = metric.why_unsuitable(ratings)
            if reason:
                yield ("metrics", i), f"{metric.name} does not apply to {dataset.name}: {reason}"

    def _counts_as_likes(self, dataset: Dataset) -> Iterator[Problem]:
        is_like = dataset.ratings.values >= dataset.ratings.scale.like
        if is_like.mean() < _FEWEST_LIKES_IN_COUNTS:
            text = (
                f"the values of {dataset.name} look like counts, and as ratings only "
                f"{is_like.sum():,} of {len(is_like):,} would be likes. For plays, clicks or "
                "purchases, set feedback: interactions. If they are ratings, set feedback: ratings."
            )
            yield self.config_key(dataset), text

    @cached_property
    def _accounts(self) -> dict[str, SplitAccount]:
        """For a study that splits the real data."""
        specs = {spec.name: spec for spec in self.config.datasets}
        needs_order = any(entry.source.load().needs_order for entry in self.config.methods)
        accounts = {}
        for name, dataset in self.datasets.items():
            if not dataset.is_table and not any(self.config.holdout.problems(dataset)):
                split = self.config.real_split(dataset, 1)
                accounts[name] = SplitAccount.of(split, specs[name].binarize, needs_order)
        return accounts

    def problems_with_likes(self) -> Iterator[Problem]:
        for name, account in self._accounts.items():
            if account.least_like is not None:
                yield from self._unsettled_like(self.datasets[name])
            if account.without_like == account.test_users:
                text = (
                    f"no test rating of {name} is a like, which is {account.least_like:,g} or "
                    "more, so no list could have a hit. Set binarize to another threshold, or, "
                    "for plays or clicks, feedback: interactions."
                )
                yield self.config_key(self.datasets[name]), text

    def _unsettled_like(self, dataset: Dataset) -> Iterator[Problem]:
        """Each split's training ratings say what a like is, and the splits must agree."""
        if scale_is_stated(dataset, self.config.datasets):
            return
        numbers = range(1, self.config.holdout.count(dataset) + 1)
        likes = [self.config.real_split(dataset, number).train.scale.like for number in numbers]
        values, scale = dataset.ratings.values, dataset.ratings.scale
        if ((values >= min(likes)) & (values < max(likes))).mean() > _MOST_UNSETTLED:
            text = (
                f"the ratings of {dataset.name} run from {scale.low:g} to {scale.high:g}, but some "
                "training sets lack an end, so the splits disagree on what a like is. State the "
                "scale, as in scale: [1, 5], or the lowest like, as in binarize: 4."
            )
            yield self.config_key(dataset), text

    def real_data_notes(self, dataset: Dataset) -> list[str]:
        notes = self.config.holdout.notes(dataset)
        if dataset.name in self._accounts:
            notes.append(self._accounts[dataset.name].text())
        return notes

    def facts_for_the_report(self) -> dict[str, Any]:
        holdout = self.config.holdout
        return {"repeats": {name: holdout.count(data) for name, data in self.datasets.items()}}

    def real_data_facts(self) -> dict[str, Any]:
        """The further keys of the manifest, for a study that splits the real data."""
        methods = self.config.methods
        return {
            "splits": {name: asdict(account) for name, account in self._accounts.items()},
            "rating_methods": [entry.label for entry in methods if not entry.only_ranks],
            **intervals_by_user(self.datasets),
        }

    def warnings_on_time(self, tasks: list[Task]) -> Iterator[str]:
        fitted = {
            (fit.where["dataset"], fit.where["method"]) for task in tasks for fit in task.fits
        }
        for name, dataset in self.datasets.items():
            entries = [entry for entry in self.config.methods if (name, entry.label) in fitted]
            yield from quadratic_warnings(dataset, entries)

    def expected_seconds(self, tasks: list[Task]) -> ExpectedSeconds:
        entries = [entry for entry in self.config.methods if FitTimes.knows(entry)]
        times = {entry.label: FitTimes(entry, self.config.evaluation) for entry in entries}

        @cache
        def seconds(label: str, size: FitSize) -> float:
            return times[label].seconds(size) if label in times else 0

        of_tasks = []
        for task in tasks:
            size = self.fit_size(task.fits[0].where)
            of_tasks.append(sum(seconds(fit.where["method"], size) for fit in task.fits))
        labels = dict.fromkeys(fit.where["method"] for task in tasks for fit in task.fits)
        return ExpectedSeconds(of_tasks, [label for label in labels if label not in times])

    def fit_size(self, where: Where) -> FitSize:
        """On average, of the split at these coordinates, if that is a part of the real data."""
        whole, cell = self._whole_sizes[where["dataset"]], Cell.of(where)
        dataset = self.datasets[where["dataset"]]
        own = Cell.own(dataset.size)
        if cell == own:
            return whole
        users, items = cell.n / own.n, cell.m / own.m
        corner = FitSize(
            cell.n,
            cell.m,
            train=users * items * whole.train,
            test=whole.test,
            test_users=users * whole.test_users,
            overlaps=users * items**2 * whole.overlaps,
            heavy_user_pairs=users * items**2 * whole.heavy_user_pairs,
            heavy_item_pairs=users**2 * items * whole.heavy_item_pairs,
        )
        return corner.tested_on(users * items * whole.test).thinned(cell.density / own.density)

    @cached_property
    def _whole_sizes(self) -> dict[str, FitSize]:
        sizes = {}
        for name, dataset in self.datasets.items():
            train, test = self.config.real_split(dataset, 1).positions
            users = dataset.ratings.users
            counts = np.bincount(users[train])
            overlaps = float(np.square(counts, dtype=float).sum())
            test_users = int(np.count_nonzero(np.bincount(users[test])))
            sizes[name] = FitSize(
                *dataset.ratings.shape,
                len(train),
                len(test),
                test_users,
                overlaps,
                heavy_user_pairs=heavy_pairs(counts),
                heavy_item_pairs=heavy_pairs(np.bincount(dataset.ratings.items[train])),
            )
        return sizes

    def task_maker(
        self,
        dataset: Dataset,
        evaluation: Evaluation,
        entries: list[MethodEntry],
        *settings: object,
    ) -> Callable[[Where, float], Task]:
        """A function that makes the task of one split, from its coordinates and one fit's cost.

        The task fits each of `entries`, and `settings` go into every fit's key.
        """
        fit_makers = {}
        fit_count = 0
        for entry in entries:
            fit_makers[entry.label] = self.fit_maker(dataset, evaluation.identity(entry), *settings)
            fit_count += entry.search.size
            if entry.is_tuned:
                fit_count += 1  # the best combination is fitted again, on all training ratings

        def make_task(where: Where, cost: float) -> Task:
            fits = [make_fit(where | {"method": label}) for label, make_fit in fit_makers.items()]
            # Every cell's first repeat runs before any second one. If a cell's repeats ran
            # together, a slow spell of the machine would look like that cell's true run time.
            return Task(tuple(fits), cost * fit_count, turn=where["repeat"], ratings=cost)

        return make_task
