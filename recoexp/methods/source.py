"""Where a named method comes from: the built-in table, a user's file or a user's package."""

import importlib.util
import inspect
import sys
import traceback
import types
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from recoexp.config.models import Key, Problem, problems_in
from recoexp.errors import RecoexpError, one_line, suggest
from recoexp.fingerprint import digest_of_files
from recoexp.methods.base import Method
from recoexp.methods.registry import NAMES, built_in
from recoexp.seeds import digest


@dataclass(frozen=True)
class MethodSource:
    """It carries a plug-in file's text, so a worker runs the very code that keys the results."""

    name: str
    text: str = ""
    digest: str = ""  # of a plug-in's code

    @classmethod
    def find(cls, name: str, folder: Path) -> "MethodSource":
        """Raises ValueError, with the cause, unless `name` gives a method."""
        if name in NAMES:
            return cls(name)
        if ":" not in name:
            raise ValueError(f'"{name}" is not a method. {suggest(name, NAMES)}')
        where, class_name = name.rsplit(":", 1)
        try:
            if where.endswith(".py"):
                text = importlib.util.decode_source((folder / where).expanduser().read_bytes())
                source = cls(name, text, digest(text))
            else:
                source = cls(name, digest=_package_digest(where))
            found = vars(source._module())
        except (Exception, SystemExit) as error:
            raise ValueError(f"cannot load {where}: {_explain(error, where)}") from None
        _check_class(found, class_name, where)
        return source

    def __setstate__(self, state: dict[str, str]) -> None:
        """A package does not travel, and a worker's copy may differ from the one in the keys."""
        vars(self).update(state)
        if self.digest and not self.text and MethodSource.find(self.name, Path()) != self:
            raise RecoexpError(
                f"its copy of {self.name} differs from the run's. Install the same on both."
            )

    def load(self) -> type[Method]:
        if self.name in NAMES:
            return built_in(self.name)
        return getattr(self._module(), self.short_name)

    def problems_with(self, params: dict[str, Any], under: Key) -> list[Problem]:
        """What is wrong with these parameters, at their keys below `under`."""
        try:
            self.load().model_validate(params)
        except ValidationError as error:
            found = problems_in(error, under)
            return [(key, text.replace("this method", self.short_name)) for key, text in found]
        return []

    def explain(self, error: BaseException) -> str:
        """An exception on one line, with its line in the plug-in's file if it came from there."""
        return _explain(error, self.name.rsplit(":", 1)[0])

    @property
    def short_name(self) -> str:
        return self.name.rsplit(":", 1)[-1]

    def _module(self) -> types.ModuleType:
        where = self.name.rsplit(":", 1)[0]
        if not where.endswith(".py"):
            return importlib.import_module(where)
        name = f"recoexp_plugin_{self.digest}"
        if name not in sys.modules:
            module = sys.modules[name] = types.ModuleType(name)
            try:
                exec(compile(self.text, where, "exec", dont_inherit=True), vars(module))
            except BaseException:
                del sys.modules[name]
                raise
        return sys.modules[name]


def _explain(error: BaseException, file: str) -> str:
    lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == file]
    return f"{one_line(error)} ({file}, line {lines[-1]})" if lines else one_line(error)


def _check_class(module: dict[str, object], name: str, where: str) -> None:
    classes = {key: value for key, value in module.items() if inspect.isclass(value)}
    if name not in classes:
        raise ValueError(f'{where} has no class "{name}". {suggest(name, classes)}')
    if not issubclass(classes[name], Method):
        raise ValueError(f"{name} must be a subclass of recoexp.methods.Method.")
    if inspect.isabstract(classes[name]):
        raise ValueError(f"{name} needs a method fit(self, train, rng) that returns a predictor.")


def _package_digest(name: str) -> str:
    """Of all the code in the top-level package, as the class may call any of it."""
    importlib.import_module(name)
    top = importlib.import_module(name.partition(".")[0])
    if not hasattr(top, "__path__"):
        return digest_of_files([Path(inspect.getfile(top))])
    files = (path for folder in top.__path__ for path in Path(folder).rglob("*"))
    return digest_of_files(path for path in files if path.suffix in (".py", ".so", ".pyd"))
