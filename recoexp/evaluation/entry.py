"""One entry of a config's `methods`."""

import importlib
import inspect
from collections.abc import Iterator
from functools import cached_property, partial
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    PlainSerializer,
    PlainValidator,
    TypeAdapter,
    ValidationError,
    model_validator,
)

from recoexp.config import Items, Model, Text, distinct, refuse
from recoexp.config.models import Problem, problems_in
from recoexp.data.dataset import Dataset
from recoexp.data.ratings import Ratings
from recoexp.errors import nearest
from recoexp.evaluation.holdouts import why_no_order
from recoexp.evaluation.search import DEFAULT_TRIALS, Search
from recoexp.evaluation.trend import Trend, check_trend
from recoexp.methods.base import Fitter, Method, scores_histories
from recoexp.methods.ranges import Range, Space, as_config
from recoexp.methods.sources import (
    BuiltInSource,
    MethodField,
    MethodSource,
    OwnSource,
    default_label,
)
from recoexp.seeds import digest

MOST_COMBINATIONS = 10_000

_LIST: TypeAdapter[list[Any]] = TypeAdapter(Annotated[Items[Any], AfterValidator(distinct)])


def _check_tune(given: Any) -> Literal["auto"] | Space:
    if given == "auto":
        return "auto"
    if not isinstance(given, dict):
        raise ValueError("give auto, or for each parameter a list or a range: {from: 1, to: 9}.")
    return _checked_space(given)


def _checked_space(given: dict[str, Any]) -> Space:
    space: Space = {}
    problems = []
    for name, values in given.items():
        has_ends = isinstance(values, dict) and bool(values.keys() & {"from", "to"})
        is_range = has_ends or isinstance(values, Range)
        try:
            space[name] = (
                Range.model_validate(values) if is_range else _LIST.validate_python(values)
            )
        except ValidationError as error:
            problems += problems_in(error, under=(name,))
    if problems:
        refuse(problems)
    return space


class MethodEntry(Model):
    name: MethodField
    label: Text = "method"  # `expand` gives the real default
    params: dict[str, Any] = {}  # noqa: RUF012  (pydantic copies defaults)
    tune: Annotated[Literal["auto"] | Space, PlainValidator(_check_tune), PlainSerializer(str)] = {}  # noqa: RUF012
    trials: Annotated[int, Field(ge=2, le=MOST_COMBINATIONS)] | None = None
    while_tuning: dict[str, Any] | None = None
    trend: Annotated[
        Literal["auto"] | Trend | None, PlainValidator(check_trend), PlainSerializer(str)
    ] = None
    adjust_for_covariates: bool = False
    cold_start: Literal["default", "neighbours"] = "default"

    @classmethod
    def expand(cls, value: Any) -> Any:
        if isinstance(value, str | Method) or inspect.isclass(value):
            value = {"name": value}
        if isinstance(value, dict):
            return {"label": default_label(value.get("name")), **value}
        return value

    @classmethod
    def unknown_key(cls, key: str) -> str:
        message = super().unknown_key(key)
        if not nearest(key, cls.model_fields):
            message += " A method's parameters go under params."
        return message

    @model_validator(mode="after")
    def _check(self) -> Self:
        problems = list(self._problems()) or list(self._problems_while_tuning())
        if problems:
            refuse(list(dict.fromkeys(problems)))  # combinations repeat each other's
        return self

    def _problems(self) -> Iterator[Problem]:
        if self.adjust_for_covariates and self.only_ranks:
            yield ("adjust_for_covariates",), f"{self.name} only ranks, so it has no residuals."
        if self.trials and "tune" not in self.model_fields_set:
            yield ("trials",), "this needs tune, such as tune: auto."
        if self.tune == "auto":
            problems = [
                (("params", *key), text) for key, text in self.source.problems_with(self.params)
            ]
            if not problems and not self.search.space:
                text = (
                    f"{self.name} has no parameter left for auto to tune. Name one, or remove this."
                )
                problems = [(("tune",), text)]
            if problems:
                yield from problems
                return
        search = self.search
        for name in search.space.keys() & self.params.keys():
            yield ("tune", name), "this parameter is also set under params. Keep one of the two."
        for name in search.ranges_without_a_value():
            yield ("tune", name), "this parameter takes whole numbers, and its range holds none."
        if search.extreme_count > MOST_COMBINATIONS:
            yield ("tune",), f"over the limit of {MOST_COMBINATIONS:,} combinations."
            return
        for combination in search.extremes():
            for key, text in self.source.problems_with(self.params | combination):
                if key and key[0] in search.space:
                    yield ("tune", *key), text
                else:
                    yield ("params", *key), text

    def _problems_while_tuning(self) -> Iterator[Problem]:
        quick = self.quick_params
        if not quick:
            return
        if not self.tune:
            yield ("while_tuning",), "this needs tune, such as tune: auto."
        for name in self.search.space.keys() & quick.keys():
            yield ("while_tuning", name), "this parameter is tuned. Remove it here."
        for combination in self.search.extremes():
            for key, text in self.source.problems_with(self.params | combination | quick):
                yield ("while_tuning", *key), text

    @property
    def source(self) -> MethodSource:
        """The method that the key `name` gave."""
        return self.name

    @property
    def is_own(self) -> bool:
        """Whether the method is the user's own code."""
        return isinstance(self.source, OwnSource)

    @property
    def only_ranks(self) -> bool:
        return self.source.load().gives == "ranks"

    @property
    def why_no_histories(self) -> str | None:
        """Why it cannot score a user that it was not fitted on, if it cannot."""
        if self.cold_start == "neighbours" or self.adjust_for_covariates:
            return f"{self.label} cannot score a history, as it is wrapped in a use of covariates."
        if not scores_histories(self.source.load()):
            return (
                f"{self.label} cannot score a history that it was not fitted on. Methods such as "
                "rp3beta, ease, ials and next_item can, and so can a subclass of LikesMethod."
            )
        return None

    @property
    def is_tuned(self) -> bool:
        """Whether anything is chosen on a selection set: parameters, or a trend."""
        return bool(self.tune) or self.trend == "auto"

    @property
    def stated_trend(self) -> Trend | None:
        if isinstance(self.trend, Trend):
            return self.trend
        return None

    @cached_property
    def search(self) -> Search:
        """What is tried. An untuned method has one combination, which is empty."""
        if self.tune == "auto":
            fixed = self.params | self.source.preset_params()
            try:
                declared = self.source.build(self.params).search_space()
            except Exception as error:  # from the user's own code
                raise ValueError(f"its search_space failed: {self.source.explain(error)}") from None
            declared = _checked_space(declared)
            space = {name: values for name, values in declared.items() if name not in fixed}
            return Search(self.source, self.params, space, self.trials or DEFAULT_TRIALS)
        has_range = any(isinstance(values, Range) for values in self.tune.values())
        trials = self.trials or (DEFAULT_TRIALS if has_range else None)
        return Search(self.source, self.params, self.tune, trials)

    @cached_property
    def quick_params(self) -> dict[str, Any]:
        """Those that hold while it is tuned. A method's own apply only to drawn combinations."""
        if self.while_tuning is not None or not (self.tune and self.search.trials):
            return self.while_tuning or {}
        try:
            declared = dict(self.build(self.search.first).while_tuning())
        except Exception as error:  # from the user's own code
            raise ValueError(f"its while_tuning failed: {self.source.explain(error)}") from None
        return {name: value for name, value in declared.items() if name not in self.search.space}

    @property
    def may_use_threads(self) -> bool:
        """Other code may keep state, such as a global seed. scikit-learn starts threads itself."""
        uses_scikit_learn = self.source.name == "regression" or self.cold_start == "neighbours"
        return isinstance(self.source, BuiltInSource) and not uses_scikit_learn

    def build(self, combination: dict[str, Any]) -> Method:
        return self.source.build(self.params | combination)

    def fitter(self, combination: dict[str, Any]) -> Fitter:
        """The method's `fit`, wrapped in its uses of covariates.

        This does all the imports that the fit needs, so that they are not timed with it.
        """
        if self.search.trials:
            importlib.import_module("scipy.stats")
        fit: Fitter = self.build(combination).fit
        if self.adjust_for_covariates or self.cold_start == "neighbours":
            from recoexp.methods import covariate_use

            if self.cold_start == "neighbours":
                fit = partial(covariate_use.with_neighbours, fit)
            if self.adjust_for_covariates:
                fit = partial(covariate_use.adjusted, fit)
        return fit

    def why_unsuitable(
        self, dataset: Dataset, ratings: Ratings, shape: tuple[int, int] | None = None
    ) -> str | None:
        """Why this entry cannot run on `ratings`, which are the data set's as a study uses them.

        `shape` is that of the largest fit, if it has fewer users or items.
        """
        covariates = ratings.covariates
        if dataset.is_table and not self.source.load().takes_tables:
            return "a plain table has no users or items. Use mean or regression."
        if self.adjust_for_covariates and not covariates.names:
            return "adjust_for_covariates needs covariates, and it has none to use."
        if self.cold_start == "neighbours" and not (covariates.users or covariates.items):
            return "cold_start: neighbours needs covariates of users or items, and it has none."
        if self.source.load().needs_order:
            reason = why_no_order(dataset, across_users=False)
            if reason:
                return f"the order of a user's items {reason}"
            if ratings.times is None:
                return "aEst's ratings have no order. Set population: real."
        if self.trend and why_no_order(dataset):
            return f"trend {why_no_order(dataset)}"
        for combination in [self.search.first, *self.search.extremes()]:
            try:
                method = self.build(combination)
                reason = method.why_unsuitable(ratings)
                reason = reason or method.why_too_large(shape or ratings.shape)
            except Exception as error:  # from the user's own code
                reason = self.source.explain(error)
            if reason:
                return reason
        return None

    def resolved(self) -> dict[str, Any]:
        """This entry as a config would have it, with every default written out."""
        search = self.search
        params = self.source.resolved_params(self.params | search.first, omit=search.space)
        entry = self.model_dump(mode="json", exclude={"tune", "trials", "while_tuning", "trend"})
        entry |= {"params": params, "tune": as_config(search.space)}
        if search.trials:
            entry["trials"] = search.trials
        if self.quick_params or self.while_tuning is not None:
            entry["while_tuning"] = self.quick_params
        if self.trend:
            entry["trend"] = self.stated_trend.model_dump() if self.stated_trend else "auto"
        return entry

    def identity(self) -> str:
        # A digest sorts keys, but the order of `tune` decides ties and the order of rows.
        return digest(self.resolved(), list(self.search.space), self.source.digest)
