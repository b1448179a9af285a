"""What every source of a method can do, and the source of the built-in methods."""

import json
from abc import ABC, abstractmethod
from collections.abc import Collection
from functools import cached_property
from typing import Any

import cloudpickle
from pydantic import ValidationError

from recoexp.config.models import Problem, problems_in
from recoexp.errors import one_line
from recoexp.methods.base import Method, Predictor
from recoexp.methods.registry import built_in


class MethodSource(ABC):
    """A method that a config asks for. A source is pickled with the study and sent to workers."""

    def __init__(self, name: str) -> None:
        self.name = name  # how messages and the manifest refer to the method

    @cached_property
    def digest(self) -> str:
        """Identifies the code that recoexp's own fingerprint does not cover. It is in each key."""
        return ""

    def __str__(self) -> str:
        return self.name

    @abstractmethod
    def load(self) -> type[Method]:
        """Return the method's class, importing what it needs."""

    def library_versions(self) -> dict[str, str]:
        """The version of the library that the method belongs to, if it is another library's."""
        return {}

    def preset_params(self) -> dict[str, Any]:
        """The parameters that are already set, because the method was given as an instance."""
        return {}

    def build(self, params: dict[str, Any]) -> Method:
        """A new instance. Its parameters are copies, so no fit sees what another left in one."""
        return copy_of(self.load().model_validate(self.preset_params() | params))

    def problems_with(self, params: dict[str, Any]) -> list[Problem]:
        """What is wrong with these parameters. Each problem's key starts with the parameter."""
        problems: list[Problem] = []
        for name, value in params.items():
            if name in self.preset_params():
                problems.append(((name,), "the instance sets this too. Keep one of the two."))
            elif not _is_json(value, allow_nan=True):
                advice = f"Give it in an instance, as in {self.load().__name__}({name}=...)."
                problems.append(((name,), f"a config cannot hold this kind of value. {advice}"))
        if problems:
            return problems
        try:
            self.build(params)
        except ValidationError as error:
            short_name = self.name.rsplit(":", 1)[-1]
            for key, text in problems_in(error):
                problems.append((key, text.replace("this method", short_name)))
        except Exception as error:  # from the user's own code, such as `model_post_init`
            problems.append(((), f"the method cannot be made: {self.explain(error)}"))
        return problems

    def resolved_params(self, params: dict[str, Any], omit: Collection[str] = ()) -> dict[str, Any]:
        """Every parameter as JSON, with the defaults. An array or a function gives its type."""
        method = self.build(params)
        resolved = {}
        for name, value in method:
            if name in omit:
                continue
            try:
                dumped = method.model_dump(mode="json", include={name})
            except (ValueError, TypeError):
                dumped = {name: value}
            if not _is_json(dumped, allow_nan=False):
                dumped = {name: describe_value(value)}
            resolved.update(dumped)
        return resolved

    def explain(self, error: BaseException) -> str:
        """An exception on one line, with its place in the user's code if it came from there."""
        return one_line(error)

    def pack_predictor(self, predictor: Predictor) -> bytes:
        """Pickle what this method's `fit` returned, for a worker that has called `load`."""
        return cloudpickle.dumps(predictor)


class BuiltInSource(MethodSource):
    def __init__(self, name: str, preset: dict[str, Any] | None = None) -> None:
        super().__init__(name)
        self._preset = preset or {}

    def load(self) -> type[Method]:
        return built_in(self.name)

    def preset_params(self) -> dict[str, Any]:
        return self._preset


def top_level(module_name: str) -> str:
    return module_name.partition(".")[0]


def copy_of(method: Method) -> Method:
    try:
        return method.model_copy(deep=True)
    except Exception:  # it holds something that has no copy, such as a lock or a connection
        return method.model_copy()


def params_set_in(method: Method) -> dict[str, Any]:
    """The parameters that were given when this instance was made, in the order of its fields."""
    return {name: value for name, value in method if name in method.model_fields_set}


def describe_value(value: object) -> str:
    """A parameter's value in a few characters, which are the same in every run."""
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    if _is_json(value, allow_nan=True):
        return repr(value)
    return f"<{getattr(value, '__name__', type(value).__name__).strip('<>')}>"


def _is_json(value: object, *, allow_nan: bool) -> bool:
    try:
        json.dumps(value, allow_nan=allow_nan)
    except (TypeError, ValueError):
        return False
    return True
