"""What every call from a user's program is wrapped in."""

from collections.abc import Iterator
from contextlib import contextmanager

from recoexp.errors import system_errors_explained
from recoexp.threads import openmp_variables_restored


@contextmanager
def as_guest() -> Iterator[None]:
    """Raise only recoexp's errors, and leave the caller's environment as it was."""
    with system_errors_explained(), openmp_variables_restored():
        yield
