"""Pickling that sends the user's own code whole, as it is in memory."""

import functools
import importlib
import io
import sys
import uuid
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any

import cloudpickle
from numba.core.serialize import ReduceMixin

CachedFunction: Any = type(functools.cache(len))

# An import gives a module these, and they say nothing of what its code does.
_IMPORT_ATTRIBUTES = {"__builtins__", "__cached__", "__loader__", "__spec__", "__warningregistry__"}


def pickle_with_own_code(value: object, own_modules: set[str]) -> bytes:
    """Pickle a value so that opening it makes a separate copy, and imports no `own_modules`."""
    already_registered = cloudpickle.list_registry_pickle_by_value()
    names = (own_modules & sys.modules.keys()) - already_registered
    modules = [sys.modules[name] for name in names if sys.modules[name].__name__ == name]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        file = io.BytesIO()
        _Pickler(file, own_modules).dump(value)
        return file.getvalue()
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


def module_contents(module: ModuleType) -> dict[str, Any]:
    return {name: value for name, value in vars(module).items() if name not in _IMPORT_ATTRIBUTES}


def is_importable(value: Any) -> bool:
    """Whether this very module, class or function is what its name leads to."""
    if isinstance(value, ModuleType):
        return sys.modules.get(value.__name__) is value
    found = sys.modules.get(value.__module__)
    for part in value.__qualname__.split("."):
        found = getattr(found, part, None)
    return found is value


class _Pickler(cloudpickle.Pickler):
    def __init__(self, file: io.BytesIO, own_modules: set[str]) -> None:
        super().__init__(file)
        self._own_modules = own_modules
        self._numba_ids: dict[str, str] = {}  # the copy's, by the original's

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, ModuleType):
            if value.__name__ in self._own_modules:
                # Unlike cloudpickle's way, this copes with modules that import each other.
                return _empty_module, (value.__name__,), module_contents(value)
            return importlib.import_module, (value.__name__,)
        if isinstance(value, functools.cached_property):  # it holds a lock in Python 3.11
            return functools.cached_property, (value.func,), {"attrname": value.attrname}
        if isinstance(value, ReduceMixin):
            return self._reduce_numba_function(value)
        if not isinstance(value, type | FunctionType | CachedFunction):
            return NotImplemented
        if value.__module__ not in self._own_modules and is_importable(value):
            return NotImplemented  # pickle stores its name
        if isinstance(value, CachedFunction):
            return _cached, (value.__wrapped__, value.cache_parameters())
        reduced = super().reducer_override(value)
        if isinstance(value, type) and "__pydantic_parent_namespace__" in vars(value):
            # pydantic keeps all local variables of the function that defined the class.
            class_attributes = reduced[2][0]
            class_attributes["__pydantic_parent_namespace__"] = None
        if isinstance(value, type) and reduced is not NotImplemented:
            return _without_tracking_id(reduced)
        return reduced

    def _reduce_numba_function(self, function: Any) -> Any:
        """Under its own ID, numba would give back the original, with what that has compiled."""
        state = function._reduce_states()
        if "uuid" in state:
            state["uuid"] = self._numba_ids.setdefault(state["uuid"], str(uuid.uuid4()))
        return _numba_function, (function._reduce_class(), state)


def _without_tracking_id(reduced: tuple[Any, ...]) -> tuple[Any, ...]:
    """With this ID, cloudpickle would overwrite the original class instead of making a copy."""
    make_class, arguments, *rest = reduced
    if not rest:  # it is one of Python's own types, which is only named
        return reduced
    *others, _tracking_id, last = arguments
    return make_class, (*others, None, last), *rest


def _numba_function(kind: Any, state: dict[str, Any]) -> Any:
    return kind._rebuild(**state)


def _empty_module(name: str) -> ModuleType:
    return ModuleType(name)


def _cached(function: Callable[..., Any], options: dict[str, Any]) -> Callable[..., Any]:
    return functools.lru_cache(**options)(function)
