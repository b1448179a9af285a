"""Another library's model, named as `surprise:SVD` or `cornac.models:MF`."""

import importlib
import inspect
import shlex
import sys
from functools import cache, cached_property
from importlib import metadata
from typing import Any, NamedTuple

from recoexp.errors import RecoexpError, one_line, suggest
from recoexp.methods.base import Method
from recoexp.methods.sources.base import MethodSource, top_level
from recoexp.seeds import digest


class Library(NamedTuple):
    """Its adapter is a module with the functions `import_library`, `is_model` and `adapt`."""

    distribution: str  # the name that pip knows
    models_module: str
    adapter: str


# By the name that is imported, which is also the name of the extra that installs it.
LIBRARIES = {
    "surprise": Library("scikit-surprise", "surprise", "surprise_algorithms"),
    "cornac": Library("cornac", "cornac.models", "cornac_models"),
}


class LibrarySource(MethodSource):
    def __init__(self, module_name: str, class_name: str) -> None:
        self._package = top_level(module_name)
        self._module_name = module_name
        self._class_name = class_name
        self._version = _installed_version(self._package)
        name = f"{module_name}:{class_name}"
        if self._version is None:
            raise ValueError(
                f"{name} needs {LIBRARIES[self._package].distribution}. In recoexp's source "
                f"folder, run: {shlex.quote(sys.executable)} -m pip install '.[{self._package}]'"
            )
        super().__init__(name)
        self.load()

    @cached_property
    def digest(self) -> str:
        return digest(self._version)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        version = _installed_version(self._package)
        if version != self._version:
            raise RecoexpError(
                f"its installation differs: {self._package} {version or 'is absent'}, where the "
                f"run has {self._version}. Install the same libraries for the run and its workers."
            )

    def library_versions(self) -> dict[str, str]:
        return {LIBRARIES[self._package].distribution: str(self._version)}

    def load(self) -> type[Method]:
        return _adapted(self._module_name, self._class_name)


def _installed_version(package: str) -> str | None:
    try:
        return metadata.version(LIBRARIES[package].distribution)
    except metadata.PackageNotFoundError:
        return None


@cache
def _adapted(module_name: str, class_name: str) -> type[Method]:
    package = top_level(module_name)
    library = LIBRARIES[package]
    adapter = importlib.import_module(f"recoexp.methods.adapters.{library.adapter}")
    if module_name == package:
        module_name = library.models_module
    try:
        adapter.import_library()
        module = importlib.import_module(module_name)
    except Exception as error:
        raise ValueError(f"cannot load {module_name}: {one_line(error)}") from None
    models = {}
    for name, value in vars(module).items():
        if inspect.isclass(value) and adapter.is_model(value):
            models[name] = value
    if class_name not in models:
        hint = suggest(class_name, models)
        raise ValueError(f'{module_name} has no model "{class_name}". {hint}')
    return adapter.adapt(models[class_name])
