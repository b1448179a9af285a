"""Independent steps of one fit, on the cores that no other fit is using.

No result may depend on which thread computes a step, or on how many there are.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from typing import TypeVar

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
    """Let this process use so many from now on. That can change in the middle of a fit."""
    global _allowed
    _allowed = count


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
            return results + _with_helpers(step, items[position:])
        results.append(step(item))
    return results


def _with_helpers(step: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """The first helper's core is already taken."""
    waiting = deque(range(len(items)))
    results: dict[int, R] = {}
    errors: dict[int, Exception] = {}
    helpers: list[threading.Thread] = []

    def take_steps() -> None:
        while True:
            try:
                position = waiting.popleft()
            except IndexError:
                return
            if waiting and _take_core():
                start_helper()
            try:
                results[position] = step(items[position])
            except Exception as error:
                errors[position] = error
                waiting.clear()

    def help_out() -> None:
        take_steps()
        _count_helpers(-1)

    def start_helper() -> None:
        helper = threading.Thread(target=copy_context().run, args=(help_out,), daemon=True)
        try:
            helper.start()
            helpers.append(helper)
        except RuntimeError:  # the system has no more threads for us
            _count_helpers(-1)

    start_helper()
    try:
        take_steps()
    finally:
        waiting.clear()
    _count_helpers(-1)  # while this thread waits, the last steps can use its core
    for helper in helpers:
        helper.join()
    _count_helpers(+1)
    if errors:
        raise errors[min(errors)]
    return [results[position] for position in range(len(items))]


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
