"""One entry of a config's `representations`."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Any, Self

from pydantic import PlainValidator, PrivateAttr, ValidationError, ValidationInfo, model_validator

from recoexp.config import Model, Text, refuse
from recoexp.config.models import Problem, problems_in
from recoexp.data.covariates import Covariates
from recoexp.data.dataset import Dataset
from recoexp.data.ratings import Ratings
from recoexp.data.scale import Scale
from recoexp.evaluation.entry import MethodEntry
from recoexp.seeds import digest

_KINDS = ("zeros", "pca", "completed", "factors")
_FORMS = "zeros, {pca: 10}, {completed: METHOD} or {factors: METHOD}"


def _components(value: object) -> int | float:
    if (type(value) is int and value >= 1) or (type(value) is float and 0 < value < 1):
        return value
    raise ValueError("give a whole number of components, or a share of variance in (0, 1).")


class Representation(Model):
    label: Text = "representation"  # `expand` gives the real default
    zeros: bool = False
    pca: Annotated[int | float, PlainValidator(_components)] | None = None
    completed: str | None = None
    factors: str | None = None
    params: dict[str, Any] = {}  # noqa: RUF012  (pydantic copies defaults)
    binarize: float | None = None
    _method: MethodEntry | None = PrivateAttr(None)

    @classmethod
    def expand(cls, value: Any) -> Any:
        value = {"zeros": True} if value == "zeros" else value
        if not isinstance(value, dict):
            raise ValueError(f"give {_FORMS}.")
        kind = next((kind for kind in _KINDS if value.get(kind)), "zeros")
        detail = "" if kind == "zeros" else f"-{str(value[kind]).rsplit(':', 1)[-1]}"
        return {"label": f"{kind}{detail}"[:100], **value}

    @model_validator(mode="after")
    def _find_method(self, info: ValidationInfo) -> Self:
        if sum(bool(getattr(self, kind)) for kind in _KINDS) != 1:
            raise ValueError(f"give exactly one of {_FORMS}.")
        if name := self.completed or self.factors:
            entry = {"name": name, "params": self.params}
            try:
                self._method = MethodEntry.model_validate(entry, context=info.context)
            except ValidationError as error:
                found = problems_in(error)
                refuse((key if key[:1] == ("params",) else (self.kind,), t) for key, t in found)
        if problems := list(self._problems()):
            refuse(problems)
        return self

    def _problems(self) -> Iterator[Problem]:
        if self.method is None:
            if self.params:
                yield ("params",), f"{self.kind} fits no method, so it has no parameters."
        elif self.completed and self.method.only_ranks:
            yield ("completed",), f"{self.completed} only ranks, so it completes no matrix."
        elif self.factors and not self.method.source.load().has_factors:
            yield ("factors",), f"{self.factors} has no factors. Use completed, or als or mf."

    @property
    def kind(self) -> str:
        return next(kind for kind in _KINDS if getattr(self, kind))

    @property
    def method(self) -> MethodEntry | None:
        return self._method

    def ratings(self, dataset: Dataset) -> Ratings:
        """Without covariates, which would otherwise find themselves again in the profiles."""
        ratings = replace(dataset.ratings, covariates=Covariates())
        if self.binarize is None:
            return ratings
        liked = ratings.values >= self.binarize
        return replace(ratings, values=liked.astype(float), scale=Scale(0.0, 1.0, 1.0))

    def why_unsuitable(self, dataset: Dataset) -> str | None:
        """Why it cannot represent these ratings, if it cannot."""
        low, high = dataset.ratings.values.min(), dataset.ratings.values.max()
        if self.binarize is not None and not low < self.binarize <= high:
            return f"binarize must be above {low:g} and at most {high:g}, as its ratings are."
        reason = self.method.why_unsuitable(dataset, self.ratings(dataset)) if self.method else None
        return reason and reason.replace("on the data set", "on this representation")

    def resolved(self) -> dict[str, Any]:
        """As a config would have it with every default written out."""
        entry = {"label": self.label, self.kind: getattr(self, self.kind)}
        entry |= {"params": self.method.resolved()["params"]} if self.method else {}
        return entry | ({} if self.binarize is None else {"binarize": self.binarize})

    def identity(self) -> str:
        return digest(self.resolved(), self.method.identity() if self.method else None)
