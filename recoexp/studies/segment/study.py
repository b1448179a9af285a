"""Segments: k-means on the users or the items, in each of several representations."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import AfterValidator, Field

from recoexp.config import Items, distinct
from recoexp.config.models import Problem
from recoexp.data.dataset import Dataset
from recoexp.errors import FitError, TooLargeError
from recoexp.execution.tasks import Fit, Task
from recoexp.numerics.convergence import collect_unconverged
from recoexp.seeds import digest, generator, library_seed
from recoexp.studies.base import Compute, Study, StudyConfig, Where, repeated
from recoexp.studies.segment import profiles
from recoexp.studies.segment.clustering import cluster, count_distinct
from recoexp.studies.segment.components import principal_components
from recoexp.studies.segment.embedding import (
    Points,
    Side,
    embed,
    require_room_to_complete,
    zero_filled,
)
from recoexp.studies.segment.representation import Representation

if TYPE_CHECKING:
    from recoexp.reporting.report import Report

MOST_SEGMENTS = 100

Counts = Annotated[Items[Annotated[int, Field(ge=2, le=MOST_SEGMENTS)]], AfterValidator(distinct)]


class SegmentConfig(StudyConfig):
    of: Side = "users"
    k: Counts = [2, 3, 4]  # noqa: RUF012
    representations: Items[Representation] = [Representation.model_validate("zeros")]  # noqa: RUF012

    def problems(self) -> Iterator[Problem]:
        yield from super().problems()
        yield from repeated("representations", "label", [e.label for e in self.representations])

    def resolved(self) -> dict[str, Any]:
        entries = [entry.resolved() for entry in self.representations]
        return super().resolved() | {"representations": entries}


class Segment(Study[SegmentConfig]):
    Config = SegmentConfig

    def problems(self) -> Iterator[Problem]:
        for dataset in self.datasets.values():
            if dataset.is_table:
                yield self.at(dataset), f"{dataset.name} is a plain table, with no users or items."
                continue
            count = len(self._ids(dataset))
            if (most := max(self.config.k, default=0)) >= count:
                has = f"{dataset.name} has {count:,} {self.config.of}"
                yield ("k",), f"{has}, too few for {most} segments. Keep k below {count:,}."
            for i, entry in enumerate(self.config.representations):
                if reason := entry.why_unsuitable(dataset) or self._why_unsuitable(entry, dataset):
                    text = f"{entry.label} cannot run on {dataset.name}: {reason}"
                    yield ("representations", i), text

    def _why_unsuitable(self, entry: Representation, dataset: Dataset) -> str | None:
        of, ratings = self.config.of, entry.ratings(dataset)
        rows, columns = ratings.shape if of == "users" else ratings.shape[::-1]
        if isinstance(entry.pca, int) and entry.pca > (most := min(rows - 1, columns)):
            return f"its {of} have at most {most:,} principal components."
        if entry.method:  # it can tell a 0 from no rating
            ratings = ratings.with_values(ratings.values - ratings.values.min() + 1)
        # A random start sets equal rows a little apart, and k-means would divide them by that.
        k = max(self.config.k, default=0)
        if (different := count_distinct(zero_filled(ratings, of), k)) < k < rows:
            return f"its {of} have only {different} different row(s) of ratings, and k is {k}."
        try:
            if entry.completed:
                require_room_to_complete(ratings)
        except TooLargeError as error:
            return str(error)
        return None

    def tasks(self) -> list[Task]:
        config, tasks = self.config, []
        for dataset in self.datasets.values():
            settings = config.of, sorted(config.k), digest(self._ids(dataset))
            for entry in config.representations:
                fit = self.keyed(dataset, entry.identity(), *settings)
                where = {"dataset": dataset.name, "representation": entry.label}
                n, m = dataset.ratings.shape
                tasks.append(
                    Task((fit(where),), n * m if entry.completed else len(dataset.ratings))
                )
        return tasks

    def import_methods(self) -> None:
        for entry in self.config.representations:
            if entry.method:
                entry.method.fitter({})

    def start(self, where: Where) -> Compute:
        entries = {entry.label: entry for entry in self.config.representations}
        dataset, entry = self.datasets[where["dataset"]], entries[where["representation"]]

        def compute(fit: Fit) -> dict[str, Any]:
            if entry.method:
                entry.method.source.load()  # so that a plug-in's warning filters come before ours
            with collect_unconverged() as reasons:
                record = self._segment(dataset, entry)
            if reasons:
                record["unconverged"] = reasons[0]
            return record

        return compute

    def _segment(self, dataset: Dataset, entry: Representation) -> dict[str, Any]:
        seed, of = self.config.seed, self.config.of
        points = embed(entry, dataset, of, generator(seed, "method", entry.label))
        self._possible_counts(points)  # rows that are all equal have no components
        found = principal_components(points, entry.pca or 1, library_seed(generator(seed, "pca")))
        if entry.pca:
            points = found.scores[:, : found.wanted]
        tried = [cluster(points, k, seed) for k in self._possible_counts(points)]
        best = max(tried, key=lambda each: each.silhouette)
        return {
            "dimensions": points.shape[1],
            "silhouettes": [{"k": each.k, "silhouette": each.silhouette} for each in tried],
            "k": best.k,
            "ids": self._ids(dataset),
            "segments": (best.segments + 1).tolist(),
            "map": found.scores[:, : min(2, points.shape[1])].T.tolist(),
            "scree": found.shares.tolist(),
            "sizes": list(profiles.sizes(dataset.ratings, of, best.segments)),
            "profiles": list(profiles.profiles(dataset.ratings, of, best.segments)),
        }

    def _possible_counts(self, points: Points) -> list[int]:
        counts = sorted(self.config.k)
        different = count_distinct(points, counts[-1])
        if different < counts[0]:
            raise FitError(
                f"it gives the {self.config.of} only {different} different row(s), too few for "
                f"k = {counts[0]}."
            )
        return [k for k in counts if k <= different]

    def _ids(self, dataset: Dataset) -> list[str]:
        return (dataset.user_ids if self.config.of == "users" else dataset.item_ids).tolist()

    @staticmethod
    def report() -> "type[Report]":
        from recoexp.studies.segment.report import SegmentReport

        return SegmentReport
