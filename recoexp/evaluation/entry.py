"""One entry of a config's `methods`."""

import itertools
import math
from collections.abc import Iterator
from functools import partial
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, PrivateAttr, ValidationInfo, model_validator

from recoexp.config import Items, Model, Text, distinct, folder_of, refuse
from recoexp.config.models import Problem
from recoexp.data.dataset import Dataset
from recoexp.data.ratings import Ratings
from recoexp.errors import nearest
from recoexp.methods.base import Fitter, Method
from recoexp.methods.source import MethodSource
from recoexp.seeds import digest

MOST_COMBINATIONS = 10_000


class MethodEntry(Model):
    name: str
    label: Text = "method"  # `expand` gives the real default, which is the name
    params: dict[str, Any] = {}  # noqa: RUF012  (pydantic copies defaults)
    tune: dict[str, Annotated[Items[Any], AfterValidator(distinct)]] = {}  # noqa: RUF012
    adjust_for_covariates: bool = False
    cold_start: Literal["default", "neighbours"] = "default"
    _source: MethodSource = PrivateAttr()

    @classmethod
    def expand(cls, value: Any) -> Any:
        value = {"name": value} if isinstance(value, str) else value
        if isinstance(value, dict) and isinstance(name := value.get("name"), str):
            return {"label": name.rsplit(":", 1)[-1][:100].strip() or "method", **value}
        return value

    @classmethod
    def unknown_key(cls, key: str) -> str:
        hint = "" if nearest(key, cls.model_fields) else " A method's parameters go under params."
        return super().unknown_key(key) + hint

    @model_validator(mode="after")
    def _find_method(self, info: ValidationInfo) -> Self:
        try:
            self._source = MethodSource.find(self.name, folder_of(info))
        except ValueError as error:
            refuse([(("name",), str(error))])
        if problems := list(dict.fromkeys(self._problems())):
            refuse(problems)
        return self

    def _problems(self) -> Iterator[Problem]:
        if self.adjust_for_covariates and self.only_ranks:
            yield ("adjust_for_covariates",), f"{self.name} only ranks, so it has no residuals."
        for name in self.tune.keys() & self.params.keys():
            yield ("tune", name), "this parameter is also set under params. Keep one of the two."
        if math.prod(map(len, self.tune.values())) > MOST_COMBINATIONS:
            yield ("tune",), f"over the limit of {MOST_COMBINATIONS:,} combinations."
            return
        for combination in self.combinations():
            for key, text in self._source.problems_with(self.params | combination, ()):
                yield ("tune" if key and key[0] in self.tune else "params", *key), text

    @property
    def source(self) -> MethodSource:
        return self._source

    @property
    def only_ranks(self) -> bool:
        return self._source.load().gives == "ranks"

    def combinations(self) -> list[dict[str, Any]]:
        """Of the values to tune; an untuned method has one, which is empty."""
        chosen = itertools.product(*self.tune.values())
        return [dict(zip(self.tune, values, strict=True)) for values in chosen]

    def build(self, combination: dict[str, Any]) -> Method:
        return self._source.load().model_validate(self.params | combination)

    def fitter(self, combination: dict[str, Any]) -> Fitter:
        """The method with its uses of covariates. All imports are done by now, outside timings."""
        fit: Fitter = self.build(combination).fit
        if self.adjust_for_covariates or self.cold_start == "neighbours":
            from recoexp.methods import covariate_use

            if self.cold_start == "neighbours":
                fit = partial(covariate_use.with_neighbours, fit)
            if self.adjust_for_covariates:
                fit = partial(covariate_use.adjusted, fit)
        return fit

    def why_unsuitable(self, dataset: Dataset, ratings: Ratings) -> str | None:
        """Why this entry cannot run on `ratings`, which are the data set's as a study uses them."""
        known = ratings.covariates
        if dataset.is_table and not self._source.load().takes_tables:
            return "a plain table has no users or items. Use mean or regression."
        if self.adjust_for_covariates and not known.names:
            return "adjust_for_covariates needs covariates, and it has none to use."
        if self.cold_start == "neighbours" and not (known.users or known.items):
            return "cold_start: neighbours needs covariates of users or items, and it has none."
        objections = (self.build(each).why_unsuitable(ratings) for each in self.combinations())
        return next(filter(None, objections), None)

    def resolved(self) -> dict[str, Any]:
        """As a config would have it with every default written out."""
        params = self.build(self.combinations()[0]).model_dump(mode="json", exclude=set(self.tune))
        return self.model_dump(mode="json") | {"params": params}

    def identity(self) -> str:
        # The order of `tune` decides ties and the order of rows, and a digest sorts keys.
        return digest(self.resolved(), list(self.tune), self._source.digest)
