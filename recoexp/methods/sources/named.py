"""The user's methods that a config names, as `file.py:Class` or `package.module:Class`.

Such a name always means the code that is on disk when the config is read.
"""

import importlib
import importlib.util
import inspect
import sys
from pathlib import Path
from types import ModuleType
from typing import Any, Self

from recoexp.errors import one_line, suggest
from recoexp.methods.base import Method
from recoexp.methods.sources import packages
from recoexp.methods.sources.base import MethodSource, explain_with_line
from recoexp.seeds import digest


class FileSource(MethodSource):
    """It carries the file's text, so a worker runs the very code that is in the keys."""

    def __init__(self, file: str, class_name: str, text: str) -> None:
        self._file = file
        self._class_name = class_name
        self._text = text
        self._packages = packages.track(packages.own_imports_in(text))
        super().__init__(f"{file}:{class_name}", digest(text, self._packages))

    @classmethod
    def find(cls, file: str, class_name: str, folder: Path) -> Self:
        try:
            text = importlib.util.decode_source((folder / file).expanduser().read_bytes())
            cls(file, class_name, text)._module()
            # Running the file may have extended sys.path, so look for its imports again.
            source = cls(file, class_name, text)
            module = source._module()
        except (Exception, SystemExit) as error:
            cause = explain_with_line(error, file, file)
            raise ValueError(f"cannot load {file}: {cause}") from None
        class_in(module, class_name, file)
        return source

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if self._packages:
            self._module()
            packages.require_same(self._packages, self.name)

    def load(self) -> type[Method]:
        return getattr(self._module(), self._class_name)

    def explain(self, error: BaseException) -> str:
        return explain_with_line(error, self._file, self._file)

    def _module(self) -> ModuleType:
        """Run the text as a module, once in each process."""
        name = f"recoexp_plugin_{self.digest}"
        if name not in sys.modules:
            module = ModuleType(name)
            sys.modules[name] = module
            try:
                exec(compile(self._text, self._file, "exec", dont_inherit=True), vars(module))
            except BaseException:
                del sys.modules[name]
                raise
        return sys.modules[name]


class PackageSource(MethodSource):
    """The package is not sent to workers, so each worker checks that it has the same code."""

    def __init__(self, module_name: str, class_name: str) -> None:
        self._module_name = module_name
        self._class_name = class_name
        self._packages = packages.track({packages.top_level(module_name)})
        super().__init__(f"{module_name}:{class_name}", digest(self._packages))

    @classmethod
    def find(cls, module_name: str, class_name: str) -> Self:
        try:
            source = cls(module_name, class_name)
            module = importlib.import_module(module_name)
        except (Exception, SystemExit) as error:
            raise ValueError(f"cannot load {module_name}: {one_line(error)}") from None
        class_in(module, class_name, module_name)
        return source

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        packages.require_same(self._packages, self.name)

    def load(self) -> type[Method]:
        return getattr(importlib.import_module(self._module_name), self._class_name)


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
