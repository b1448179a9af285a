"""Compiling loops with numba: a cache that cannot go stale, and a clock that skips compilation."""

import atexit
import os
import shutil
import tempfile
import types
from collections.abc import Callable
from functools import cache, wraps
from pathlib import Path
from typing import Any

import numba
import numpy as np
import platformdirs
from numba.core import event

from recoexp.fingerprint import kernel_digest
from recoexp.numerics.clock import cpu_clock
from recoexp.seeds import digest

_clock = cpu_clock()


class _Compilation(event.Listener):
    """CPU time under numba's compiler lock, which covers loading from its cache too."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self._depth = 0
        self._started = 0.0

    def on_start(self, _: object = None) -> None:
        if self._depth == 0:
            self._started = _clock()
        self._depth += 1

    def on_end(self, _: object = None) -> None:
        self._depth -= 1
        if self._depth == 0:
            self.seconds += _clock() - self._started


_compilation = _Compilation()
event.register("numba:compiler_lock", _compilation)


def cpu_seconds() -> float:
    """This process's CPU time, less what went into compiling, a plug-in's kernels included."""
    return _clock() - _compilation.seconds


# A function that only kernels call. It allocates nothing, and so need not count references.
helper: Callable[[Callable[..., Any]], Callable[..., Any]] = numba.njit(  # type: ignore[call-overload]
    error_model="numpy",
    forceinline=True,
    _nrt=False,
    no_cpython_wrapper=True,
    no_cfunc_wrapper=True,
)


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function` on first use, without fast-math, so that every CPU rounds alike.

    Each signature gets a cache file of its own. When signatures share one, two processes that
    compile at the same time can pair one's index with the other's machine code.

    Kernels are mostly handed their arrays, as each kind of allocation takes long to compile.
    """
    compiled: dict[tuple[object, ...], Callable[..., Any]] = {}

    @wraps(function)
    def call(*arguments: Any) -> Any:
        signature = tuple(map(_kind, arguments))
        if signature not in compiled:
            _compilation.on_start()
            try:
                compiled[signature] = _compile(function, arguments)
            finally:
                _compilation.on_end()
        return compiled[signature](*arguments)

    return call


def _kind(value: Any) -> object:
    if isinstance(value, np.ndarray):
        flags = value.flags
        return value.dtype, value.ndim, flags.c_contiguous, flags.f_contiguous, flags.writeable
    return tuple(map(_kind, value)) if isinstance(value, tuple) else type(value)


def _compile(function: Any, arguments: tuple[Any, ...]) -> Callable[..., Any]:
    signature = tuple(map(numba.typeof, arguments))
    cpu = numba.core.registry.cpu_target.target_context.codegen().magic_tuple()
    copy = types.FunctionType(function.__code__, function.__globals__)
    copy.__qualname__ = f"{function.__name__}_{digest(str(signature), cpu)[:16]}"
    numba.config.CACHE_DIR = _cache_folder()  # type: ignore[attr-defined]
    dispatcher = numba.njit(cache=True, error_model="numpy", nogil=True)(copy)
    try:
        dispatcher.compile(signature)
    except OSError:  # a full disk or quota costs a compilation, and no result
        return numba.njit([signature], error_model="numpy", nogil=True)(copy)
    return dispatcher


@cache
def _cache_folder() -> str:
    """Named by the code, because numba misses an edit to a function from another file."""
    parent = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("recoexp")
    folder = Path(parent, f"kernels-{kernel_digest()[:16]}")
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        folder = Path(tempfile.mkdtemp(prefix="recoexp-kernels-"))
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return str(folder)
