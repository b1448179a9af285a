"""A walk through all the code and data that a class or an instance refers to."""

import dis
import hashlib
import importlib.util
import sys
from collections.abc import Iterator
from functools import cached_property
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
from numba.core.dispatcher import Dispatcher
from numba.np.ufunc.dufunc import DUFunc

from recoexp.errors import RecoexpError, one_line
from recoexp.methods.base import Method
from recoexp.methods.sources import packages
from recoexp.methods.sources.pickling import CachedFunction, is_importable, module_contents

_PLAIN_TYPES = (type(None), bool, int, float, complex, str)
_HEAP_TYPE = 1 << 9  # the flag of a class that a `class` statement made

# Python and pydantic work these out from the rest of a class. Some hold addresses in memory or
# fill up with use, so they would give the same class a new digest in every run.
_DERIVED_ATTRIBUTES = {
    "__annotate_func__",
    "__annotations__",
    "__annotations_cache__",
    "__dict__",
    "__doc__",
    "__firstlineno__",
    "__pydantic_core_schema__",
    "__pydantic_decorators__",
    "__pydantic_parent_namespace__",
    "__pydantic_serializer__",
    "__pydantic_setattr_handlers__",
    "__pydantic_validator__",
    "__signature__",
    "__slotnames__",
    "__weakref__",
    "_abc_impl",
}


class UnpicklableError(RecoexpError):
    """Its message names the object, and the variables that lead to it."""


class Inventory:
    """What an object depends on.

    A pickle's bytes could not serve as its digest, because they hold file names, line numbers,
    random IDs and the order of sets. So this follows the same references as pickling does, and
    hashes only what decides the results. A library's code counts by its name and version.

    Attributes:
        digest: The same in every run of an unchanged program.
        own_modules: The modules whose code was hashed, and so must be sent whole.
        imported_packages: Packages that a worker will import by name and that the digest does
            not cover, such as one of the user's that a function imports when it is called.
    """

    def __init__(self, root: object) -> None:
        self.own_modules: set[str] = set()
        self.imported_packages: set[str] = set()
        self._hash = hashlib.sha256()
        # By `id`, each object's number and the object, which is held so that its `id` stays unique.
        self._seen: dict[int, tuple[int, object]] = {}
        self._trail: list[str] = []
        self._add(root)
        self.digest = self._hash.hexdigest()

    def _write(self, *parts: object) -> None:
        self._hash.update(ascii(parts).encode())

    def _add(self, value: Any) -> None:
        if type(value) in _PLAIN_TYPES:
            self._write(value)
        elif type(value) is bytes:
            self._write("bytes", hashlib.sha256(value).hexdigest())
        elif type(value) in (set, frozenset):
            self._add_set(value)
        elif type(value) is tuple:
            self._write("tuple", len(value))
            for item in value:
                self._add(item)
        elif isinstance(value, CodeType):
            self._add_code(value)
        elif id(value) in self._seen:
            self._write("seen", self._seen[id(value)][0])
        else:
            self._seen[id(value)] = (len(self._seen), value)
            self._add_object(value)

    def _add_object(self, value: Any) -> None:
        self._write(type(value).__name__)
        if type(value) is list:
            self._add(tuple(value))
        elif type(value) is dict:
            self._add(tuple(value.items()))
        elif isinstance(value, ModuleType):
            self._add_module(value)
        elif isinstance(value, type):
            self._add_class(value)
        elif isinstance(value, FunctionType):
            self._add_function(value)
        elif isinstance(value, CachedFunction):
            self._add(value.__wrapped__)
        elif isinstance(value, cached_property):
            self._add(value.func)
        elif isinstance(value, Dispatcher | DUFunc):
            self._add_numba_function(value)
        else:
            self._add_as_pickled(value)

    def _add_named(self, variables: dict[str, Any]) -> None:
        self._write(len(variables))
        for name in sorted(variables):
            self._write(name)
            self._trail.append(name)
            self._add(variables[name])
            self._trail.pop()

    def _add_set(self, items: set[Any]) -> None:
        """A set's order differs from run to run, so each item is hashed alone."""
        outer_hash, outer_seen = self._hash, self._seen
        digests = []
        for item in items:
            self._hash = hashlib.sha256()
            if type(item) not in _PLAIN_TYPES:
                self._seen = dict(outer_seen)
            self._add(item)
            digests.append(self._hash.hexdigest())
        self._hash, self._seen = outer_hash, outer_seen
        self._write("set", sorted(digests))

    def _add_module(self, module: ModuleType) -> None:
        if self._is_sent_whole(module, module.__name__):
            contents = module_contents(module)
            for name in ("__file__", "__path__", "__doc__"):
                contents.pop(name, None)
            self._add_named(contents)

    def _add_class(self, cls: type) -> None:
        self._write(cls.__qualname__)
        is_made_in_c = not cls.__flags__ & _HEAP_TYPE
        if is_made_in_c and not is_importable(cls):  # such as the type of functions
            return
        if not self._is_sent_whole(cls, cls.__module__):
            if issubclass(cls, Method):
                self._note_import(cls.__module__)
            return
        self._add((type(cls), cls.__bases__))
        attributes = {}
        for name, value in vars(cls).items():
            is_slot = type(value).__name__ == "member_descriptor"
            if name not in _DERIVED_ATTRIBUTES and not is_slot:
                attributes[name] = value
        self._add_named(attributes)
        decorators = vars(cls).get("__pydantic_decorators__")
        if decorators:  # which fields each of its validators applies to
            for validator in (decorators.field_validators | decorators.model_validators).values():
                self._add((validator.cls_var_name, validator.info))

    def _add_function(self, function: FunctionType) -> None:
        self._write(function.__qualname__)
        if not self._is_sent_whole(function, function.__module__):
            return
        code = function.__code__
        self._add((code, function.__defaults__, function.__kwdefaults__, vars(function)))
        variables = {}
        for instruction in _instructions(code):
            name = instruction.argval
            if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME") and name in function.__globals__:
                variables[name] = function.__globals__[name]
        self._add_named(variables)
        self._add_named(_closure_of(function))
        for module_name in _imports_in(function):
            if packages.is_own(packages.top_level(module_name)):
                self._note_import(module_name)

    def _add_numba_function(self, function: Any) -> None:
        """Its pickle would hold a random ID, and the signatures that it has compiled so far."""
        if hasattr(function, "_dispatcher"):  # it was made by numba.vectorize
            dispatcher = function._dispatcher
            declared_types = function.types if function._frozen else []
        else:
            dispatcher = function
            declared_types = [] if function._can_compile else function.nopython_signatures
        self._write(str(declared_types), str(dispatcher.locals))
        self._add((dispatcher.py_func, dispatcher.targetoptions))

    def _add_code(self, code: CodeType) -> None:
        """This leaves out the file's name and line numbers, which differ between notebook runs."""
        self._write(code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount)
        self._write(code.co_flags, code.co_names, code.co_varnames)
        self._write(code.co_freevars, code.co_cellvars)
        self._add((code.co_code, code.co_exceptiontable, code.co_consts))

    def _add_as_pickled(self, value: Any) -> None:
        """Add the function that would rebuild an object, its arguments, and the object's state."""
        try:
            reducer = cloudpickle.Pickler.dispatch_table.get(type(value))
            reduced = reducer(value) if reducer else value.__reduce_ex__(4)
        except Exception as error:
            place = " > ".join(self._trail) or "a parameter"
            raise UnpicklableError(f"{place} ({one_line(error)})") from None
        if isinstance(reduced, str):  # it is pickled as its name
            module_name = getattr(value, "__module__", None) or "builtins"
            if module_name == "__main__":
                raise UnpicklableError(f"{reduced} (a worker would have to import it)")
            self._write(module_name, reduced)
            if packages.is_own(packages.top_level(module_name)):
                self._note_import(module_name)
            return
        for part in reduced:
            if isinstance(part, Iterator):  # the items of a list or a dict
                part = tuple(part)
            self._add(part)

    def _is_sent_whole(self, value: Any, module_name: str) -> bool:
        """Decide whether a module, class or function is sent whole or imported, and record it."""
        module_name = str(module_name)
        package = packages.top_level(module_name)
        self._write(module_name)
        if package == "__main__" or package.startswith("recoexp_plugin_"):
            self.own_modules.add(module_name)
            return True
        is_own = packages.is_own(package)
        if is_own and _is_compiled(module_name):
            self._note_import(module_name)
            return False
        if is_own:
            self.own_modules.add(module_name)
            return True
        if not is_importable(value):
            if isinstance(value, ModuleType):
                self.own_modules.add(module_name)
            return True
        if package != "recoexp" and package in sys.modules:
            self._write(str(vars(sys.modules[package]).get("__version__")))
        return False

    def _note_import(self, module_name: str) -> None:
        package = packages.top_level(module_name)
        if package != "recoexp":
            self.imported_packages.add(package)


def _is_compiled(module_name: str) -> bool:
    file = getattr(sys.modules.get(module_name), "__file__", None) or ""
    return file.endswith((".so", ".pyd"))


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    """Those of a function, and of the functions, lambdas and classes inside it."""
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


def _closure_of(function: FunctionType) -> dict[str, Any]:
    variables = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        try:
            variables[name] = cell.cell_contents
        except ValueError:  # the variable has no value yet
            continue
    return variables


def _imports_in(function: FunctionType) -> Iterator[str]:
    """The modules that a function imports when it is called."""
    steps = [step for step in _instructions(function.__code__) if step.opname != "EXTENDED_ARG"]
    for position, step in enumerate(steps):
        if step.opname == "IMPORT_NAME":
            dots = steps[position - 2].argval  # of a relative import
            package = function.__globals__.get("__package__")
            if dots == 0 or package:
                yield importlib.util.resolve_name("." * dots + step.argval, package)
