"""Compiling loops with numba: a cache that cannot go stale, and a clock that skips compilation."""

import atexit
import os
import shutil
import sys
import tempfile
import threading
import time
import types
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cache, wraps
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeVar

import numba
import numpy as np
import platformdirs
from numba.core import event

from recoexp.arrays import Array
from recoexp.cores import in_parallel
from recoexp.data.ratings import Grouping
from recoexp.files import checksum
from recoexp.fingerprint import kernel_digest
from recoexp.seeds import digest

Grouped = tuple[Array, Array]  # a Grouping's `starts` and `others`
# The same, and each entry's value.
GroupedValues = tuple[Array, Array, Array]

T = TypeVar("T")

_FEWEST_IN_A_PART, _MOST_PARTS = 2**15, 1024  # a part's entries take longer than starting a thread

# Windows adds to a process's CPU time 64 times a second, though Python reports steps of 1e-7 s.
_WINDOWS_TICK = 1 / 64


def cpu_clock() -> Callable[[], float]:
    """Return a clock. The difference between two of its readings is CPU time in seconds."""
    if sys.platform == "win32":
        return _RefinedClock()
    return time.process_time


class _RefinedClock:
    """A clock for Windows. It follows the elapsed time, but stays within a tick of the CPU time.

    A fit on one thread uses as much CPU time as elapses, so a short fit is timed finely. Staying
    near the CPU time leaves out a long wait, such as for a busy core or a sleeping laptop.
    """

    def __init__(self) -> None:
        self._seconds = 0.0
        self._wall, self._cpu = time.perf_counter(), time.process_time()

    def __call__(self) -> float:
        wall, cpu = time.perf_counter(), time.process_time()
        elapsed, counted = wall - self._wall, cpu - self._cpu
        self._seconds += min(max(elapsed, counted - _WINDOWS_TICK), counted + _WINDOWS_TICK)
        self._wall, self._cpu = wall, cpu
        return self._seconds


_clock = cpu_clock()
# Other threads go on fitting while one compiles. On Windows, a thread's time is too coarse.
_compiler_clock = _clock if sys.platform == "win32" else time.thread_time
_compiling = threading.Lock()


class _CompilationTimer(event.Listener):
    """Adds up the CPU time of compiling, and of loading compiled code from a cache."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self._depth = 0  # compiling one function can begin the compilation of another
        self._started = 0.0

    def on_start(self, _: object = None) -> None:
        if self._depth == 0:
            self._started = _compiler_clock()
        self._depth += 1

    def on_end(self, _: object = None) -> None:
        self._depth -= 1
        if self._depth == 0:
            self.seconds += _compiler_clock() - self._started


_compilation = _CompilationTimer()


def cpu_seconds() -> float:
    """This process's CPU time, less what went into compiling our kernels."""
    return _clock() - _compilation.seconds


def all_compilation_excluded() -> AbstractContextManager[object]:
    """Inside this context, `cpu_seconds` also leaves out the compilation of a plug-in's code."""
    return event.install_listener("numba:compiler_lock", _compilation)


# Decorates a function that only kernels call. It must allocate nothing, because it is compiled
# without reference counting.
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

    Callers mostly allocate a kernel's arrays, because each kind of allocation is slow to compile.
    """
    compiled: dict[tuple[object, ...], Callable[..., Any]] = {}

    @wraps(function)
    def call(*arguments: Any) -> Any:
        signature = tuple(map(_type_key, arguments))
        if signature not in compiled:
            with _compiling:
                _compilation.on_start()
                try:
                    if signature not in compiled:  # by the thread that this one waited for
                        compiled[signature] = _compile(function, arguments)
                finally:
                    _compilation.on_end()
        return compiled[signature](*arguments)

    return call


def _type_key(value: Any) -> object:
    """A key that differs whenever numba's type does, and is much quicker to find."""
    if isinstance(value, np.ndarray):
        flags = value.flags
        return value.dtype, value.ndim, flags.c_contiguous, flags.f_contiguous, flags.writeable
    if isinstance(value, tuple):
        return tuple(map(_type_key, value))
    return type(value)


def _compile(function: Any, arguments: tuple[Any, ...]) -> Callable[..., Any]:
    signature = tuple(map(numba.typeof, arguments))
    cpu = numba.core.registry.cpu_target.target_context.codegen().magic_tuple()
    # numba names a cache file after the function, so a renamed copy gets its own file.
    copy = types.FunctionType(function.__code__, function.__globals__)
    copy.__qualname__ = f"{function.__name__}_{digest(str(signature), cpu, sys.version)[:16]}"
    with _caching_in(_cache_folder()):
        dispatcher = numba.njit(cache=True, error_model="numpy", nogil=True)(copy)
    folder = Path(str(dispatcher.stats.cache_path))
    cache_files = f"*{copy.__qualname__}*.nb[ic]"
    try:
        if not _marker_of(folder, cache_files).exists():
            for path in folder.glob(cache_files):
                path.unlink(missing_ok=True)
        dispatcher.compile(signature)
    except OSError:  # the disk or the quota is full, so do without the cache
        return numba.njit([signature], error_model="numpy", nogil=True)(copy)
    with suppress(OSError):
        _marker_of(folder, cache_files).touch()
    return dispatcher


def _marker_of(folder: Path, pattern: str) -> Path:
    """An empty file that is named by the checksum of these cache files, as they were written.

    numba has no such check, and would run damaged machine code.
    """
    checksums = {path.name: checksum(path.read_bytes()) for path in folder.glob(pattern)}
    return folder / f"{digest(checksums)}.intact"


@contextmanager
def _caching_in(folder: str) -> Iterator[None]:
    """numba reads this setting once, when a function is decorated, so it can then be put back."""
    settings: Any = numba.config
    previous = settings.CACHE_DIR
    settings.CACHE_DIR = folder
    try:
        yield
    finally:
        settings.CACHE_DIR = previous


def has_compiled_before() -> bool:
    """Whether the cache has any kernel of this code."""
    return any(_usual_cache_folder().glob("*/*.intact"))


def _usual_cache_folder() -> Path:
    """Its name holds a digest of our code, as numba misses an edit to a helper in another file."""
    parent = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("recoexp")
    return Path(parent, f"kernels-{kernel_digest()[:16]}")


@cache
def _cache_folder() -> str:
    folder = _usual_cache_folder()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        folder = Path(tempfile.mkdtemp(prefix="recoexp-kernels-"))
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return str(folder)


def in_parts(step: Callable[[int, int], T], starts: Array) -> list[T]:
    """The step's result for each run of rows, given its first row and the one after its last.

    The runs have about equally many entries, and share the cores that are spare.
    """
    size = max(_FEWEST_IN_A_PART, int(starts[-1]) // _MOST_PARTS)
    inner = np.searchsorted(starts, np.arange(size, starts[-1] - size // 2, size))
    edges = np.unique([0, *inner, len(starts) - 1]).tolist()
    return in_parallel(lambda ends: step(*ends), list(pairwise(edges)))


def grouped_values(rows: Grouping, values: Array) -> GroupedValues:
    """`values` come in the order of the ratings, and are put in the order of `rows`."""
    return rows.starts, rows.others, values[rows.order]
