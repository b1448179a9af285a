"""The user's packages that each process imports by name, and keeping them true to their files.

Here a package is anything with a top-level name, so a lone `helpers.py` is one too. It is the
user's own if it is neither part of Python nor installed in site-packages. An editable install is
therefore the user's own.
"""

import ast
import importlib
import importlib.util
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import psutil

from recoexp.errors import RecoexpError
from recoexp.fingerprint import digest_of_files
from recoexp.seeds import digest

_COMPILED_SUFFIXES = (".so", ".pyd")
_INSTALL_FOLDERS = {"site-packages", "dist-packages"}
# The system gives a process's start only roughly.
_START_TIME_MARGIN = 2


class _Version(NamedTuple):
    """Digests of a package together with the user's packages that it imports."""

    all_files: str
    compiled_files: str


# The version of each tracked package that this process's sys.modules holds.
_loaded_versions: dict[str, _Version] = {}
# The packages for which that is certain. Between two calls of ours, the user may reload any.
_checked: set[str] = set()
# The caller's own modules that were taken out of sys.modules, by their package and their name.
_set_aside: dict[str, dict[str, ModuleType]] = {}


@contextmanager
def callers_modules_restored() -> Iterator[None]:
    """Put back what `track` takes out of sys.modules, so that the caller can go on reloading it."""
    _checked.clear()
    try:
        yield
    finally:
        while _set_aside:
            package, modules = _set_aside.popitem()
            _remove_from_sys_modules(package)
            sys.modules.update(modules)
        _checked.clear()


def top_level(module_name: str) -> str:
    return module_name.partition(".")[0]


def is_own(package: str) -> bool:
    if package == "recoexp":
        return False
    for path in _locations(package):
        is_python = package in sys.stdlib_module_names and path.is_relative_to(sys.base_prefix)
        if not is_python and _INSTALL_FOLDERS.isdisjoint(path.parts):
            return True
    return False


def own_imports_in(code: str | bytes) -> set[str]:
    """The user's own packages that this source code imports, also inside its functions."""
    return {package for package in _imports_in(code) if is_own(package)}


def track(packages: set[str]) -> dict[str, str]:
    """The digest of each package's files, and of the user's packages that these import.

    A package that was edited after this process imported it is removed from sys.modules, so the
    next import runs the code that the digests describe.
    """
    if not packages:
        return {}
    importlib.invalidate_caches()
    tracked = sorted(_with_own_imports(packages))
    for package in tracked:
        _forget_if_edited(package)
    return {package: digest_of_files(_code_files(package)) for package in tracked}


def require_same(digests: dict[str, str], method_name: str) -> None:
    """In a worker, refuse packages that differ from those that the run tracked."""
    for package, expected in digests.items():
        if not _locations(package):
            raise RecoexpError(
                f"it cannot load {package}, which {method_name} needs. Install it there too."
            )
        if digest_of_files(_code_files(package)) != expected:
            raise RecoexpError(
                f"its copy of {method_name} differs from the run's, in {package}. Install the "
                "same code on both, and do not edit it while the run goes on."
            )


def _forget_if_edited(package: str) -> None:
    if package == "recoexp":
        return
    files = []
    for name in _with_own_imports({package}):
        files += _code_files(name)
    compiled = [path for path in files if path.suffix in _COMPILED_SUFFIXES]
    on_disk = _Version(_digest_of_contents(files), _digest_of_contents(compiled))
    loaded = _loaded_versions.get(package)
    if loaded is not None and loaded.compiled_files != on_disk.compiled_files:
        raise ValueError(f"compiled code that {package} uses has changed. Restart Python.")
    was_edited = loaded is not None and loaded != on_disk
    if package not in _checked and is_own(package):
        # The user may have imported or reloaded it at any time since this process began.
        began = psutil.Process().create_time() - _START_TIME_MARGIN
        was_edited |= any(path.stat().st_mtime > began for path in files)
    if was_edited and package in sys.modules:
        _forget(package)
    _checked.add(package)
    _loaded_versions[package] = on_disk


def _forget(package: str) -> None:
    for path in _code_files(package):
        # Python would trust its cached bytecode after a quick edit that kept the file's size.
        with suppress(OSError):
            Path(importlib.util.cache_from_source(str(path))).unlink()
    _set_aside.setdefault(package, _remove_from_sys_modules(package))


def _remove_from_sys_modules(package: str) -> dict[str, ModuleType]:
    names = [name for name in list(sys.modules) if top_level(name) == package]
    return {name: sys.modules.pop(name) for name in names}


def _digest_of_contents(files: list[Path]) -> str:
    return digest([path.name for path in sorted(files)], digest_of_files(files))


def _with_own_imports(packages: set[str]) -> set[str]:
    found = set(packages)
    waiting = [package for package in packages if is_own(package)]
    while waiting:
        for path in _code_files(waiting.pop()):
            if path.suffix == ".py":
                new = own_imports_in(path.read_bytes()) - found
                found |= new
                waiting += new
    return found


@lru_cache(maxsize=4096)
def _imports_in(code: str | bytes) -> frozenset[str]:
    try:
        tree = ast.parse(code)
    except (SyntaxError, ValueError):  # it is reported if the file is ever imported
        return frozenset()
    modules = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            modules += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module and node.level == 0:
            modules.append(node.module)
    return frozenset(map(top_level, modules)) - {"__main__"}


def _locations(package: str) -> list[Path]:
    """The package's folders, or its one file. There are none if it cannot be found."""
    try:
        spec = importlib.util.find_spec(package)
    except (ImportError, ValueError):
        return []
    if spec is None:
        return []
    if spec.submodule_search_locations is not None:
        return [Path(folder) for folder in spec.submodule_search_locations]
    if spec.origin and spec.has_location:
        return [Path(spec.origin)]
    return []


def _code_files(package: str) -> list[Path]:
    paths = []
    for location in _locations(package):
        paths += [location, *location.rglob("*")]
    suffixes = (".py", *_COMPILED_SUFFIXES)
    return [path for path in paths if path.suffix in suffixes and path.is_file()]
