"""Work that the trials of one tuning share, as they are all fitted to the same ratings."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

T = TypeVar("T")

# By function: its latest arguments, and its result for them.
_latest: ContextVar[dict[Any, tuple[Any, Any]] | None] = ContextVar("latest", default=None)


@contextmanager
def sharing() -> Iterator[None]:
    """Outside this context nothing is shared, so that each method is timed for its own work."""
    token = _latest.set({})
    try:
        yield
    finally:
        _latest.reset(token)


def shared(function: Callable[..., T], *arguments: Any) -> T:
    """The function's result, which the caller must not change."""
    latest = _latest.get()
    if latest is None:
        return function(*arguments)
    if function not in latest or latest[function][0] != arguments:
        latest[function] = arguments, function(*arguments)
    return latest[function][1]
