"""Controlled experiments on recommender methods.

`run` runs a study, `load` opens a result folder, and `fit` fits one method. They are imported on
first use, so that `import recoexp` is quick.
"""

import importlib
from typing import TYPE_CHECKING, Any

from recoexp.errors import (
    ConfigError,
    DataError,
    FitError,
    RecoexpError,
    ResultsError,
    TooLargeError,
)
from recoexp.threads import openmp_variables_restored

if TYPE_CHECKING:
    from recoexp.api import FittedModel, Results, fit, load, run

__version__ = "0.3.0"

__all__ = [
    "ConfigError",
    "DataError",
    "FitError",
    "FittedModel",
    "RecoexpError",
    "Results",
    "ResultsError",
    "TooLargeError",
    "fit",
    "load",
    "run",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'recoexp' has no attribute '{name}'")
    with openmp_variables_restored():
        return getattr(importlib.import_module("recoexp.api"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
