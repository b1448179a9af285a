"""A clock of this process's CPU time that is fine enough for a fit of a millisecond."""

import sys
import time
from collections.abc import Callable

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
