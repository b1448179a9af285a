"""Independent steps of one fit, on the cores that no other fit is using.

No result may depend on which thread computes a step, or on how many there are.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from typing import Generic, TypeVar

from recoexp.resources import address_limit

T = TypeVar("T")
R = TypeVar("R")

# Fits to one split run side by side only up to this size, as each has its own arrays of ratings.
# A larger fit gets the cores for its own steps.
MOST_RATINGS_TO_COPY = 20_000_000

_lock = threading.Lock()
_allowed = 1  # threads that may compute at once in this process
_helping = 0  # those that do, less the first
_may_use_threads = ContextVar("may_use_threads", default=False)


def allow_cores(count: int) -> None:
    """Let this process use so many from now on. That can change in the middle of a fit.

    Under `ulimit -v` it gets one. Each thread reserves much address space, and BLAS and LLVM
    hang or abort when there is none.
    """
    global _allowed
    _allowed = count if address_limit() is None else 1


@contextmanager
def cores_allowed(count: int) -> Iterator[None]:
    allow_cores(count)
    try:
        yield
    finally:
        allow_cores(1)


@contextmanager
def threads_if(is_safe: bool) -> Iterator[None]:
    """Outside this context `in_parallel` is a plain loop, which the user's own code may need."""
    token = _may_use_threads.set(is_safe)
    try:
        yield
    finally:
        _may_use_threads.reset(token)


def in_parallel(step: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """The step's result for each item, or the first error among them. A step may call this too."""
    results: list[R] = []
    for position, item in enumerate(items):
        if position + 1 < len(items) and _may_use_threads.get() and _take_core():
            return results + _Team(step, items[position:]).run()
        results.append(step(item))
    return results


class _Team(Generic[T, R]):
    """The calling thread and its helpers, which each take the next step that waits."""

    def __init__(self, step: Callable[[T], R], items: Sequence[T]) -> None:
        self._step = step
        self._waiting = deque(enumerate(items))
        self._results: dict[int, R] = {}
        self._errors: dict[int, Exception] = {}
        self._helpers: list[threading.Thread] = []

    def run(self) -> list[R]:
        """The first helper's core is already taken."""
        self._start_helper()
        try:
            while self._waiting:
                self._take_step()
        finally:
            self._waiting.clear()  # after Ctrl-C too
        _count_helpers(-1)  # while this thread waits, the last steps can use its core
        try:
            for helper in self._helpers:
                helper.join()
        finally:
            _count_helpers(+1)
        if self._errors:
            raise self._errors[min(self._errors)]
        return [self._results[position] for position in range(len(self._results))]

    def _take_step(self) -> None:
        try:
            position, item = self._waiting.popleft()
        except IndexError:  # another thread took the last
            return
        if self._waiting and _take_core():
            self._start_helper()
        try:
            self._results[position] = self._step(item)
        except Exception as error:
            self._errors[position] = error
            self._waiting.clear()

    def _start_helper(self) -> None:
        helper = threading.Thread(target=copy_context().run, args=(self._help,), daemon=True)
        try:
            helper.start()
            self._helpers.append(helper)
        except RuntimeError:  # the system has no more threads for us
            _count_helpers(-1)

    def _help(self) -> None:
        while self._waiting and _helping < _allowed:  # the core may be wanted back
            self._take_step()
        _count_helpers(-1)


def _take_core() -> bool:
    global _helping
    with _lock:
        is_free = 1 + _helping < _allowed
        _helping += is_free
    return is_free


def _count_helpers(change: int) -> None:
    global _helping
    with _lock:
        _helping += change
