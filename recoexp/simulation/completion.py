"""The config's `completion`: how aEst's missing cells are filled."""

import inspect
from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from recoexp.config import Model, refuse
from recoexp.config.models import Problem
from recoexp.data.dataset import Dataset
from recoexp.methods.base import Method
from recoexp.methods.gibbs import BayesMF
from recoexp.methods.sources import BuiltInSource, MethodField
from recoexp.seeds import digest

# Unless the config states `sweeps`, a chain reads about this many ratings in all, within bounds.
_RATINGS_READ = 200_000_000
_FEWEST_SWEEPS = 100
_MOST_SWEEPS = 400


class Completion(Model):
    method: MethodField = BuiltInSource("bayes_mf")
    params: dict[str, Any] = {}  # noqa: RUF012  (pydantic copies defaults)
    noise: Literal["calibrated", "none"] = "calibrated"
    draws: Annotated[int, Field(ge=1, le=100)] = 5

    @classmethod
    def expand(cls, value: Any) -> Any:
        if isinstance(value, str | Method) or inspect.isclass(value):
            value = {"method": value}
        if isinstance(value, dict) and not _is_bayes_mf(value.get("method", "bayes_mf")):
            value = {"noise": "none", **value}
        if isinstance(value, dict) and value.get("noise") == "none":
            value = {"draws": 1, **value}
        return value

    @model_validator(mode="after")
    def _check(self) -> Self:
        problems = list(self._problems())
        if problems:
            refuse(problems)
        return self

    def _problems(self) -> Iterator[Problem]:
        for key, text in self.method.problems_with(self.params):
            yield ("params", *key), text
        if self.method.load().gives == "ranks":
            yield ("method",), f"{self.method} only ranks, so it cannot fill ratings."
        if self.noise == "calibrated" and not _is_bayes_mf(self.method.load()):
            yield ("noise",), "only bayes_mf can be calibrated. Set noise: none."
        for name in ("implicit_feedback", "covariates"):
            if self.noise == "calibrated" and (self.method.preset_params() | self.params).get(name):
                yield (
                    ("params", name),
                    "aEst's draws do not use this. Remove it, or set noise: none.",
                )
        if self.noise == "none" and self.draws > 1:
            advice = "Set draws: 1, or use bayes_mf with noise: calibrated."
            yield ("draws",), f"point predictions have no posterior to draw from. {advice}"

    def build(self, rating_count: int) -> Method:
        """The method, as it completes a data set with this many ratings."""
        if not self._chooses_sweeps:
            return self.method.build(self.params)
        sweeps = min(max(_RATINGS_READ // rating_count, _FEWEST_SWEEPS), _MOST_SWEEPS)
        return self.method.build(self.params | {"sweeps": sweeps})

    @property
    def _chooses_sweeps(self) -> bool:
        """Chains that start far apart need longer to meet than `bayes_mf` needs to predict."""
        is_stated = "sweeps" in self.method.preset_params() | self.params
        return self.noise == "calibrated" and not is_stated

    def draw_of(self, dataset: Dataset, repeat: int) -> int:
        """Repeats are dealt to the draws in turn. A matrix with no missing cell has only one."""
        if dataset.ratings.density == 1:
            return 1
        return (repeat - 1) % self.draws + 1

    def resolved(self) -> dict[str, Any]:
        """This key as a config would have it, with every default written out."""
        return self._model() | {"draws": self.draws}

    def identity(self) -> str:
        """What a draw depends on, besides its number. More draws change no earlier one."""
        return digest(self._model(), self.method.digest)

    def _model(self) -> dict[str, Any]:
        params = self.method.resolved_params(self.params)
        if self._chooses_sweeps:
            del params["sweeps"]
        return {"method": self.method.name, "params": params, "noise": self.noise}


def _is_bayes_mf(given: object) -> bool:
    """Whether this is its name, its class or an instance. A subclass may fit in another way."""
    if isinstance(given, str):
        return given == "bayes_mf"
    return given is BayesMF or type(given) is BayesMF
