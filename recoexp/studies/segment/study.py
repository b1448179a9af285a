"""Segments: k-means on the users or the items, in each of several representations."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from recoexp.config.models import Problem
from recoexp.data.dataset import Dataset
from recoexp.errors import FitError, TooLargeError
from recoexp.execution.tasks import Fit, Task, Work
from recoexp.numerics.convergence import collect_unconverged
from recoexp.seeds import digest, generator, library_seed
from recoexp.studies.base import Compute, Study, Where
from recoexp.studies.segment.clustering import count_distinct_rows, k_means
from recoexp.studies.segment.components import principal_components
from recoexp.studies.segment.config import SegmentConfig
from recoexp.studies.segment.embedding import (
    Embedding,
    embed,
    require_room_to_complete,
    zero_filled,
)
from recoexp.studies.segment.profiles import segment_profiles, segment_sizes
from recoexp.studies.segment.records import SegmentRecord, Silhouette
from recoexp.studies.segment.representation import Representation


class Segment(Study[SegmentConfig]):
    Config = SegmentConfig

    def problems(self) -> Iterator[Problem]:
        for dataset in self.datasets.values():
            if dataset.is_table:
                yield (
                    self.config_key(dataset),
                    f"{dataset.name} is a plain table, with no users or items.",
                )
                continue
            members = len(self._member_ids(dataset))
            if self._largest_k >= members:
                yield (
                    ("k",),
                    f"{dataset.name} has {members:,} {self.config.of}, too few for "
                    f"{self._largest_k} segments. Keep k below {members:,}.",
                )
            for i, representation in enumerate(self.config.representations):
                reason = representation.why_unsuitable(dataset)
                if not reason:
                    reason = self._why_impossible(representation, dataset)
                if reason:
                    text = f"{representation.label} cannot run on {dataset.name}: {reason}"
                    yield ("representations", i), text

    @property
    def _largest_k(self) -> int:
        """The list is empty if the config's values were all refused."""
        return max(self.config.k, default=0)

    def _why_impossible(self, representation: Representation, dataset: Dataset) -> str | None:
        """Say why the data are too small, too uniform or too large for this representation."""
        of = self.config.of
        ratings = representation.ratings(dataset)
        rows, columns = ratings.shape
        if of == "items":
            rows, columns = columns, rows
        most_components = min(rows - 1, columns)
        if isinstance(representation.pca, int) and representation.pca > most_components:
            return f"its {of} have at most {most_components:,} principal components."

        if representation.method:  # a method can tell a rating of 0 from no rating
            ratings = ratings.with_values(ratings.values - ratings.values.min() + 1)
        # Equal rows are counted in the ratings, because a method's random start sets them a little
        # apart, and k-means would then divide them by that noise.
        k = self._largest_k
        distinct = count_distinct_rows(zero_filled(ratings, of), up_to=k)
        if distinct < k < rows:
            return f"its {of} have only {distinct} different row(s) of ratings, and k is {k}."

        if representation.completed:
            try:
                require_room_to_complete(ratings)
            except TooLargeError as error:
                return str(error)
        return None

    def tasks(self) -> list[Task]:
        config = self.config
        tasks = []
        for dataset in self.datasets.values():
            # A record holds the IDs, which the data's checksum does not cover.
            settings = config.of, sorted(config.k), digest(self._member_ids(dataset))
            for representation in config.representations:
                fit_at = self.fit_maker(dataset, representation.identity(), *settings)
                fit = fit_at({"dataset": dataset.name, "representation": representation.label})
                cost = len(dataset.ratings)
                if representation.completed:
                    users, items = dataset.ratings.shape
                    cost = users * items
                tasks.append(Task((fit,), cost))
        return tasks

    def prepare(self, store: Path, tasks: list[Task], threads: int) -> Work:
        return self

    def import_methods(self) -> None:
        for representation in self.config.representations:
            if representation.method:
                representation.method.fitter({})

    def start(self, where: Where) -> Compute:
        dataset = self.datasets[where["dataset"]]
        by_label = {entry.label: entry for entry in self.config.representations}
        representation = by_label[where["representation"]]

        def compute(fit: Fit) -> dict[str, Any]:
            if representation.method:
                # Import a plug-in first, or its warning filters would override the collector's.
                representation.method.source.load()
            with collect_unconverged() as reasons:
                record = self._segment(dataset, representation)
            if reasons:
                record["unconverged"] = reasons[0]
            return dict(record)

        return compute

    def _segment(self, dataset: Dataset, representation: Representation) -> SegmentRecord:
        seed, of = self.config.seed, self.config.of
        embedding = embed(
            representation, dataset, of, generator(seed, "method", representation.label)
        )
        self._possible_ks(embedding)  # fail here if all rows are equal, as they have no components

        # Every representation needs components, for its map and its scree plot.
        pca_seed = library_seed(generator(seed, "pca"))
        components = principal_components(embedding, representation.pca or 1, pca_seed)
        if representation.pca:
            embedding = components.scores[:, : components.wanted]
        dimensions = embedding.shape[1]

        clusterings = [k_means(embedding, k, seed) for k in self._possible_ks(embedding)]
        best = max(clusterings, key=lambda clustering: clustering.silhouette)
        return SegmentRecord(
            dimensions=dimensions,
            silhouettes=[
                Silhouette(k=tried.k, silhouette=tried.silhouette) for tried in clusterings
            ],
            k=best.k,
            ids=self._member_ids(dataset),
            segments=(best.segments + 1).tolist(),
            map=components.scores[:, : min(2, dimensions)].T.tolist(),
            scree=components.shares.tolist(),
            sizes=segment_sizes(dataset.ratings, of, best.segments),
            profiles=segment_profiles(dataset.ratings, of, best.segments),
        )

    def _possible_ks(self, embedding: Embedding) -> list[int]:
        """Return each k for which enough rows differ, or raise FitError if there is none."""
        ks = sorted(self.config.k)
        distinct = count_distinct_rows(embedding, up_to=ks[-1])
        if distinct < ks[0]:
            raise FitError(
                f"it gives the {self.config.of} only {distinct} different row(s), too few for "
                f"k = {ks[0]}."
            )
        return [k for k in ks if k <= distinct]

    def _member_ids(self, dataset: Dataset) -> list[str]:
        if self.config.of == "users":
            return dataset.user_ids.tolist()
        return dataset.item_ids.tolist()
