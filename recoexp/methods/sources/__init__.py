"""Where a method comes from: the built-in table, the user's own code, or another library."""

import inspect
import sys
from pathlib import Path
from typing import Annotated, Any

from pydantic import PlainSerializer, PlainValidator, ValidationInfo

from recoexp.config import folder_of
from recoexp.errors import suggest
from recoexp.methods.base import Method
from recoexp.methods.registry import NAMES, name_of_built_in
from recoexp.methods.sources.base import (
    BuiltInSource,
    MethodSource,
    describe_value,
    params_set_in,
    top_level,
)
from recoexp.methods.sources.libraries import LIBRARIES, LibrarySource
from recoexp.methods.sources.own import (
    FileSource,
    ObjectSource,
    OwnSource,
    PackageSource,
    check_class,
    class_in,
)

__all__ = [
    "BuiltInSource",
    "MethodField",
    "MethodSource",
    "OwnSource",
    "default_label",
    "find_method",
]

_LONGEST_LABEL = 100


def find_method(given: object, folder: Path) -> MethodSource:
    """Find a method by its name, or take its class or an instance.

    A file's path starts from `folder`. This raises ValueError, with a message for the user, if
    `given` is not a method.
    """
    if isinstance(given, str):
        return _find_by_name(given, folder)
    if isinstance(given, Method):
        name = name_of_built_in(type(given))
        if name:
            return BuiltInSource(name, params_set_in(given))
        return ObjectSource(given)
    if inspect.isclass(given):
        method_class = check_class(given)
        name = name_of_built_in(method_class)
        if name:
            return BuiltInSource(name)
        return ObjectSource(method_class)
    raise ValueError(
        "expected a method's name, a subclass of recoexp.methods.Method or an instance of one, "
        f"not {describe_value(given)[:60]}."
    )


def _find_by_name(name: str, folder: Path) -> MethodSource:
    if name in NAMES:
        return BuiltInSource(name)
    if ":" not in name:
        raise ValueError(f'"{name}" is not a method. {suggest(name, NAMES)}')
    place, class_name = name.rsplit(":", 1)
    if place.endswith(".py"):
        return FileSource(place, class_name, folder)
    if top_level(place) in LIBRARIES:
        return LibrarySource(place, class_name)
    if place == "__main__":  # a worker cannot import the running script or notebook
        return ObjectSource(class_in(sys.modules[place], class_name, place))
    return PackageSource(place, class_name)


def default_label(given: object) -> str:
    """The name or the class's name. An instance adds what was set, as in `Mine(shrinkage=3)`."""
    label = ""
    if isinstance(given, str):
        label = given.rsplit(":", 1)[-1]
    elif inspect.isclass(given):
        label = name_of_built_in(given) or given.__name__
    elif isinstance(given, Method):
        label = default_label(type(given))
        params = params_set_in(given)
        if params:
            settings = [f"{name}={describe_value(value)}" for name, value in params.items()]
            label += f"({', '.join(settings)})"
    return label[:_LONGEST_LABEL].strip() or "method"


def _validate(given: Any, info: ValidationInfo) -> MethodSource:
    return find_method(given, folder_of(info))


# The type of a config key that takes a method. It is written back as the method's name.
MethodField = Annotated[
    MethodSource, PlainValidator(_validate), PlainSerializer(str, return_type=str)
]
