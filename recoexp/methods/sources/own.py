"""The user's own methods: `file.py:Class`, `package.module:Class`, or a class in memory.

A source's digest covers what is sent to workers. The files that a worker then reads, such as a
package's modules, are followed by `runner/own_files.py`.
"""

import functools
import importlib
import importlib.util
import inspect
import io
import pickle
import sys
import sysconfig
import traceback
from abc import abstractmethod
from contextlib import ExitStack, suppress
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle
from pydantic import ValidationError

from recoexp.config.models import Problem
from recoexp.errors import ConfigError, RecoexpError, one_line, suggest
from recoexp.files import checksum
from recoexp.methods.base import Method, Predictor
from recoexp.methods.ranges import as_config
from recoexp.methods.sources.base import (
    MethodSource,
    copy_of,
    describe_value,
    params_set_in,
    top_level,
)
from recoexp.seeds import digest

_INSTALL_FOLDERS = ("site-packages", "dist-packages", ".egg-info", ".dist-info")
_PYTHON_AND_SYSTEM = (
    Path(__file__).parents[2],  # recoexp
    Path(sysconfig.get_path("stdlib")),
    Path(sys.base_prefix, "lib"),
    Path(sys.base_prefix, "DLLs"),
    *map(Path, ("/proc", "/sys", "/etc", "/usr/share/zoneinfo")),
    *map(Path, ("/lib", "/lib64", "/usr/lib", "/usr/lib64")),
)
# An import gives a module these, and they say nothing of what its code does.
_IMPORT_ATTRIBUTES = {"__builtins__", "__cached__", "__loader__", "__spec__", "__warningregistry__"}
_CachedFunction: Any = type(functools.cache(len))


def is_own(path: Path) -> bool:
    """Whether a file is the user's, and not part of a library, Python, recoexp or the system."""
    if any(part.endswith(_INSTALL_FOLDERS) for part in path.parts):
        return False
    return not any(path.is_relative_to(folder) for folder in _PYTHON_AND_SYSTEM)


class OwnSource(MethodSource):
    @property
    @abstractmethod
    def places(self) -> list[Path]:
        """The files and folders that hold the class on this machine. Finding them runs no code."""


class _NamedSource(OwnSource):
    """Each worker loads the class anew, and must find the parameters that the run has checked.

    They differ if the run's process imported a module before it was edited.
    """

    def __init__(self, place: str, class_name: str) -> None:
        super().__init__(f"{place}:{class_name}")
        self._class_name = class_name
        try:
            module = self._import()
        except (Exception, SystemExit) as error:
            raise ValueError(f"cannot load {place}: {self.explain(error)}") from None
        self._class: type[Method] | None = class_in(module, class_name, place)
        self._declared = _declarations(self._class)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_class": None}

    @abstractmethod
    def _import(self) -> ModuleType:
        """The module that holds the class."""

    def load(self) -> type[Method]:
        if self._class is None:
            found = getattr(self._import(), self._class_name)
            if _declarations(found) != self._declared:
                raise RecoexpError(
                    f"its {self.name} has other parameters than the run's. If you have edited a "
                    "module since Python imported it, reload it. On a cluster, install the same "
                    "code on every node."
                )
            self._class = found
        return self._class


def _declarations(method: type[Method]) -> list[object]:
    declared: list[object] = [method.gives]
    for name, field in method.model_fields.items():
        declared.append((name, describe_value(field.default)))
    with suppress(Exception):  # it may need parameters. If it is used, its errors are shown then.
        declared.append(describe_value(as_config(method().search_space())))
    return declared


class FileSource(_NamedSource):
    """It carries the file's text, so a worker runs the very code that is in the keys."""

    def __init__(self, file: str, class_name: str, folder: Path) -> None:
        self._file = file
        try:
            self._path = folder.resolve() / Path(file).expanduser()
            self._text = importlib.util.decode_source(self._path.read_bytes())
        except (OSError, ValueError, SyntaxError, RuntimeError) as error:
            raise ValueError(f"cannot load {file}: {one_line(error)}") from None
        self._module_name = f"recoexp_plugin_{digest(str(self._path), self._text)}"
        sys.modules.pop(self._module_name, None)  # the data that it read then may have changed
        super().__init__(file, class_name)

    @functools.cached_property
    def digest(self) -> str:
        return digest(self.name, self._text)

    @property
    def places(self) -> list[Path]:
        return [self._path.parent.resolve() / self._path.name]

    def _import(self) -> ModuleType:
        if self._module_name in sys.modules:
            return sys.modules[self._module_name]
        module = ModuleType(self._module_name)
        module.__file__ = str(self._path)
        sys.modules[self._module_name] = module
        try:
            exec(compile(self._text, self._path, "exec", dont_inherit=True), vars(module))
        except BaseException:
            sys.modules.pop(self._module_name, None)
            raise
        return module

    def explain(self, error: BaseException) -> str:
        return _with_line(error, str(self._path), self._file)


class PackageSource(_NamedSource):
    """Only the name is sent, and each worker imports it."""

    def __init__(self, module_name: str, class_name: str) -> None:
        self._module_name = module_name
        importlib.invalidate_caches()  # it may be newer than this process
        super().__init__(module_name, class_name)

    @functools.cached_property
    def digest(self) -> str:
        return digest(self.name)

    @property
    def places(self) -> list[Path]:
        return _places_of_package(top_level(self._module_name))

    def _import(self) -> ModuleType:
        return importlib.import_module(self._module_name)


class ObjectSource(OwnSource):
    """A class or an instance. It is pickled only for a study, so `recoexp.fit` takes any."""

    def __init__(self, given: Method | type[Method]) -> None:
        self._given = given
        super().__init__(self.load().__name__)
        bases = [base for base in self.load().__mro__ if issubclass(base, Method)]
        self._packages = {top_level(base.__module__) for base in bases} - {"recoexp", "__main__"}

    @functools.cached_property
    def _pickled(self) -> bytes:
        try:
            return _pickle_with_own_code(self._given)
        except Exception as error:
            raise ConfigError(
                f"{self.name} cannot be sent to workers, because something that it uses cannot be "
                f"pickled: {one_line(error)}. Create that object inside fit, or keep the class in "
                f'a module and name it as "module:{self.name}".'
            ) from None

    @functools.cached_property
    def digest(self) -> str:
        return digest(checksum(self._pickled))

    @property
    def places(self) -> list[Path]:
        return [place for name in sorted(self._packages) for place in _places_of_package(name)]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_given": None, "_pickled": self._pickled}

    def _object(self) -> Method | type[Method]:
        """In a worker, it is unpickled on first use."""
        if self._given is None:
            self._given = pickle.loads(self._pickled)
        return self._given

    def load(self) -> type[Method]:
        given = self._object()
        if isinstance(given, Method):
            return type(given)
        return given

    def preset_params(self) -> dict[str, Any]:
        given = self._object()
        if isinstance(given, Method):
            return params_set_in(given)
        return {}

    def build(self, params: dict[str, Any]) -> Method:
        given = self._object()
        if isinstance(given, Method) and not params:
            return copy_of(given)
        return super().build(params)

    def problems_with(self, params: dict[str, Any]) -> list[Problem]:
        given = self._object()
        if params and isinstance(given, Method) and not _can_be_made_again(given):
            text = (
                "this instance holds more than its parameters, so no other parameter can be set "
                "for it. Give the class in its place."
            )
            return [((name,), text) for name in params]
        return super().problems_with(params)

    def explain(self, error: BaseException) -> str:
        code = getattr(self.load().fit, "__code__", None)
        if code is None:
            return one_line(error)
        return _with_line(error, code.co_filename, Path(code.co_filename).name)

    def pack_predictor(self, predictor: Predictor) -> bytes:
        return _pickle_with_own_code(predictor)


def _can_be_made_again(method: Method) -> bool:
    """Whether its parameters alone give the same instance, private attributes included."""
    try:
        again = type(method).model_validate(params_set_in(method))
        for name in [*type(method).model_fields, *method.__private_attributes__]:
            old, new = getattr(method, name, None), getattr(again, name, None)
            if old is not new and cloudpickle.dumps(old) != cloudpickle.dumps(new):
                return False
    except (ValidationError, pickle.PicklingError, TypeError):
        return False
    return True


def class_in(module: ModuleType, class_name: str, place: str) -> type[Method]:
    """The method of this name in a module, which messages call `place`."""
    classes = {name: value for name, value in vars(module).items() if inspect.isclass(value)}
    if class_name not in classes:
        raise ValueError(f'{place} has no class "{class_name}". {suggest(class_name, classes)}')
    return check_class(classes[class_name])


def check_class(given: type) -> type[Method]:
    """Raise ValueError unless this class is a method that can be fitted."""
    name = given.__name__
    if not issubclass(given, Method):
        raise ValueError(f"{name} must be a subclass of recoexp.methods.Method.")
    if inspect.isabstract(given):
        raise ValueError(f"{name} needs a method fit(self, train, rng) that returns a predictor.")
    return given


def _with_line(error: BaseException, file: str, shown_as: str) -> str:
    """An exception on one line, with the last line of `file` that it passed through."""
    frames = traceback.walk_tb(error.__traceback__)
    lines = [line for frame, line in frames if frame.f_code.co_filename == file]
    if not lines:
        return one_line(error)
    return f"{one_line(error)} ({shown_as}, line {lines[-1]})"


def _places_of_package(name: str) -> list[Path]:
    """A top-level package's folders, or its one file. There are none if it cannot be found."""
    try:
        spec = importlib.util.find_spec(name)
    except (ImportError, ValueError):
        return []
    if spec and spec.submodule_search_locations:
        return [Path(folder) for folder in spec.submodule_search_locations]
    if spec and spec.origin and spec.has_location:
        return [Path(spec.origin)]
    return []


def _pickle_with_own_code(value: object) -> bytes:
    """Pickle a value with the user's modules as they are in memory, and libraries by name."""
    already_registered = cloudpickle.list_registry_pickle_by_value()
    with ExitStack() as undo:
        for name, module in list(sys.modules.items()):
            if name in already_registered:
                continue
            if _is_own_module(module) and module.__name__ == name:
                cloudpickle.register_pickle_by_value(module)
                undo.callback(cloudpickle.unregister_pickle_by_value, module)
        file = io.BytesIO()
        _Pickler(file).dump(value)
    return file.getvalue()


def _is_own_module(module: object) -> bool:
    """Whether this is a module of the user's that is written in Python."""
    if type(module) is not ModuleType:
        return False
    file = vars(module).get("__file__")
    if file:
        return file.endswith(".py") and is_own(Path(file))
    # A namespace package has only folders.
    return any(is_own(Path(folder)) for folder in vars(module).get("__path__", ()))


class _Pickler(cloudpickle.Pickler):
    """It adds three things that are common in notebooks, and that cloudpickle cannot send."""

    def reducer_override(self, value: Any) -> Any:
        if _is_own_module(value):  # its contents come later, as modules can import each other
            names = [name for name in vars(value) if name not in _IMPORT_ATTRIBUTES]
            return ModuleType, (value.__name__,), {name: vars(value)[name] for name in names}
        if isinstance(value, functools.cached_property):  # it holds a lock in Python 3.11
            return functools.cached_property, (value.func,), {"attrname": value.attrname}
        if isinstance(value, _CachedFunction):
            module = sys.modules.get(value.__module__)
            if module is None or module.__name__ == "__main__" or _is_own_module(module):
                return _cached, (value.__wrapped__, value.cache_parameters())
        return super().reducer_override(value)


def _cached(function: Any, options: dict[str, Any]) -> Any:
    return functools.lru_cache(**options)(function)
