"""One entry of a config's `representations`."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Any, Self

from pydantic import PlainValidator, model_validator

from recoexp.config import Model, Text, refuse
from recoexp.config.models import Problem
from recoexp.data.covariates import Covariates
from recoexp.data.dataset import Dataset
from recoexp.data.ratings import Ratings
from recoexp.data.scale import Scale
from recoexp.evaluation.entry import MethodEntry
from recoexp.methods.sources import MethodField, default_label
from recoexp.seeds import digest

_KINDS = ("zeros", "pca", "completed", "factors")
_FORMS = "zeros, {pca: 10}, {completed: METHOD} or {factors: METHOD}"


def _check_components(value: object) -> int | float:
    if type(value) is int and value >= 1:
        return value
    if type(value) is float and 0 < value < 1:
        return value
    raise ValueError("give a whole number of components, or a share of variance in (0, 1).")


def _default_label(entry: dict[str, Any]) -> str:
    if entry.get("pca"):
        return f"pca-{entry['pca']}"
    for kind in ("completed", "factors"):
        if entry.get(kind):
            return f"{kind}-{default_label(entry[kind])}"
    return "zeros"


class Representation(Model):
    label: Text = "representation"  # `expand` gives the real default
    zeros: bool = False
    pca: Annotated[int | float, PlainValidator(_check_components)] | None = None
    completed: MethodField | None = None
    factors: MethodField | None = None
    params: dict[str, Any] = {}  # noqa: RUF012  (pydantic copies defaults)
    binarize: float | None = None

    @classmethod
    def expand(cls, value: Any) -> Any:
        if value == "zeros":
            value = {"zeros": True}
        if not isinstance(value, dict):
            raise ValueError(f"give {_FORMS}.")
        return {"label": _default_label(value)[:100], **value}

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(self._kinds_given()) != 1:
            raise ValueError(f"give exactly one of {_FORMS}.")
        problems = list(self._problems())
        if problems:
            refuse(problems)
        return self

    def _kinds_given(self) -> list[str]:
        return [kind for kind in _KINDS if getattr(self, kind)]

    def _problems(self) -> Iterator[Problem]:
        if self.method is None:
            if self.params:
                yield ("params",), f"{self.kind} fits no method, so it has no parameters."
            return
        for key, text in self.method.source.problems_with(self.params):
            yield ("params", *key), text
        if self.completed and self.method.only_ranks:
            yield ("completed",), f"{self.completed} only ranks, so it completes no matrix."
        if self.factors and not self.factors.load().has_factors:
            yield ("factors",), f"{self.factors} has no factors. Use completed, or als or mf."

    @property
    def kind(self) -> str:
        return self._kinds_given()[0]

    @property
    def method(self) -> MethodEntry | None:
        """The method that `completed` or `factors` fits, as an entry of `methods`."""
        source = self.completed or self.factors
        if source is None:
            return None
        return MethodEntry.model_construct(name=source, params=self.params)

    def ratings(self, dataset: Dataset) -> Ratings:
        """The ratings to represent.

        They have no covariates. Segments that were made with those would differ in them by
        construction, and their profiles would mislead.
        """
        ratings = replace(dataset.ratings, covariates=Covariates())
        if self.binarize is None:
            return ratings
        liked = ratings.values >= self.binarize
        if ratings.are_interactions:
            return ratings.take(liked)
        return replace(ratings, values=liked.astype(float), scale=Scale(0.0, 1.0, 1.0))

    def why_unsuitable(self, dataset: Dataset) -> str | None:
        """Why it cannot represent these ratings, if it cannot."""
        low, high = dataset.ratings.values.min(), dataset.ratings.values.max()
        if self.binarize is not None and not low < self.binarize <= high:
            return f"binarize must be above {low:g} and at most {high:g}, as its ratings are."
        if self.method is None:
            return None
        if dataset.ratings.are_interactions and not self.method.only_ranks:
            return "interactions have no ratings to predict. Use zeros, pca or {factors: ials}."
        reason = self.method.why_unsuitable(dataset, self.ratings(dataset))
        if reason is None:
            return None
        return reason.replace("on the data set", "on this representation")

    def resolved(self) -> dict[str, Any]:
        """This entry as a config would have it, with every default written out."""
        entry = {"label": self.label, self.kind: getattr(self, self.kind)}
        if self.method:
            entry[self.kind] = self.method.source.name
            entry["params"] = self.method.source.resolved_params(self.params)
        if self.binarize is not None:
            entry["binarize"] = self.binarize
        return entry

    def identity(self) -> str:
        if self.method:
            return digest(self.resolved(), self.method.source.digest)
        return digest(self.resolved())
