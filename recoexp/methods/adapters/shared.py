"""What the adapters have in common: parameters, rating scales, and guarding global state."""

import inspect
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import PlainValidator, create_model

from recoexp.arrays import Floats
from recoexp.data.ratings import Ratings
from recoexp.methods.base import Family, Method

_SEED_ARGUMENTS = ("seed", "random_state")
_FIXED_ARGUMENTS = {"verbose": False, "num_threads": 1, "n_threads": 1, "trainable": True}
_NOT_PARAMETERS = {"name", *_SEED_ARGUMENTS, *_FIXED_ARGUMENTS}
_FAMILIES: dict[Family, tuple[str, ...]] = {
    "factor": (
        *("SVD", "SVDpp", "NMF", "MF", "PMF", "BPR", "WBPR", "WMF", "HPF", "MMMF"),
        *("IBPR", "OnlineIBPR", "COE"),
    ),
    "non-factor": (
        *("NormalPredictor", "BaselineOnly", "SlopeOne", "CoClustering"),
        *("KNNBasic", "KNNWithMeans", "KNNWithZScore", "KNNBaseline"),
        *("GlobalAvg", "MostPop", "UserKNN", "ItemKNN", "EASE"),
    ),
}


class LibraryMethod(Method):
    """The base of the classes that `method_for` makes, one for each of a library's models."""

    library_class: ClassVar[Any]

    @classmethod
    def unknown_key(cls, key: str) -> str:
        if key in _NOT_PARAMETERS and key in inspect.signature(cls.library_class).parameters:
            return f'recoexp sets "{key}" itself, so leave it out.'
        return super().unknown_key(key)

    @classmethod
    def number_types(cls, name: str) -> set[type]:
        """A library declares only defaults, and a whole one does not rule out fractions."""
        field = cls.model_fields.get(name)
        if field is not None and isinstance(field.default, float):
            return {float}
        return super().number_types(name)

    def new_model(self, seed: int) -> Any:
        """The library's model with these parameters. It is seeded, quiet and on one thread."""
        arguments = self.model_dump()
        accepted = inspect.signature(self.library_class).parameters
        for name, value in (_FIXED_ARGUMENTS | dict.fromkeys(_SEED_ARGUMENTS, seed)).items():
            if name in accepted:
                arguments[name] = value
        return self.library_class(**arguments)


def method_for(
    library_class: type, base: type[LibraryMethod], **special_fields: Any
) -> type[LibraryMethod]:
    """A method whose fields are the arguments of the library's class, with their defaults."""
    fields: dict[str, Any] = {}
    for name, argument in inspect.signature(library_class).parameters.items():
        if name not in _NOT_PARAMETERS and argument.default is not argument.empty:
            fields[name] = (_type_for(argument.default), argument.default)
    summary = inspect.cleandoc(library_class.__doc__ or library_class.__name__).split("\n\n")[0]
    description = f"{summary}\n\n{inspect.cleandoc(base.__doc__ or '')}"
    method = create_model(
        library_class.__name__, __base__=base, __doc__=description, **(fields | special_fields)
    )
    method.library_class = library_class
    for family, names in _FAMILIES.items():
        if library_class.__name__ in names and "family" not in fields:
            method.family = family
    return method


def _type_for(default: object) -> Any:
    if isinstance(default, bool | str):
        return type(default)
    if isinstance(default, int | float):
        # The libraries write whole defaults, such as 0, also for arguments that take any number.
        return Annotated[int | float, PlainValidator(_check_number)]
    return Any


def _check_number(value: object) -> int | float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not np.isfinite(value):
        raise ValueError("expected a finite number.")
    return value


@dataclass(frozen=True)
class Rescaling:
    """The library sees (rating − shift) / unit."""

    shift: float = 0.0
    unit: float = 1.0

    @classmethod
    def for_descent(cls, train: Ratings, *, needs_positive: bool) -> Self:
        """Ratings stay as they are, unless a model's default steps would fail on their scale.

        Those steps were chosen for 1 to 5 stars, and overflow on a scale such as 0 to 100. Such
        ratings are mapped to the range from 1 to 5.
        """
        low, high = train.scale.low, train.scale.high
        is_usable = low >= 0 and high <= 10
        if needs_positive and low <= 0:
            is_usable = False
        if is_usable:
            return cls()
        unit = (high - low) / 4 or 1.0
        return cls(low - unit, unit)

    def to_library(self, ratings: Floats) -> Floats:
        return (ratings - self.shift) / self.unit

    def from_library(self, predictions: Floats) -> Floats:
        return self.shift + self.unit * predictions


@contextmanager
def global_generator_seeded(seed: int) -> Iterator[None]:
    """Some models draw from NumPy's global generator. This seeds it, and then restores it."""
    state = np.random.get_state()
    np.random.seed(seed)
    try:
        yield
    finally:
        np.random.set_state(state)


@contextmanager
def settings_restored() -> Iterator[None]:
    """Undo what an import does to the environment and to the warnings filters."""
    before = dict(os.environ)
    try:
        with warnings.catch_warnings():
            yield
    finally:
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        for name, value in before.items():
            if os.environ.get(name) != value:
                os.environ[name] = value
