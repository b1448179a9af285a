"""What runs in a node's Dask tasks: it keeps a pool for each run, and hands over its records."""

import json
import pickle
import queue
import threading
import time
from contextlib import suppress

from recoexp.execution.pool import Event, Pool
from recoexp.execution.tasks import Task

_SECONDS_BETWEEN_REPLIES = 1.0
# A run that was killed cannot say so, and someone else's node lives on.
_SECONDS_UNTIL_ABANDONED = 600


class _Stay:
    def __init__(self, pool: Pool) -> None:
        self.pool = pool
        self._last_fits: set[str] = set()
        self.heard = time.monotonic()

    def exchange(self, tasks: list[Task]) -> list[Event]:
        """Returns as soon as a task ends, so that its worker gets another."""
        self.heard = time.monotonic()
        for task in tasks:
            self._last_fits.add(task.fits[-1].key)
            self.pool.submit(task)
        events, deadline = [], self.heard + _SECONDS_BETWEEN_REPLIES
        with suppress(queue.Empty):
            while True:
                events.append(self.pool.events.get(timeout=max(0, deadline - time.monotonic())))
                if events[-1][0] == "record" and events[-1][1]["key"] in self._last_fits:
                    deadline = 0
        return events


_stays: dict[str, _Stay] = {}


def exchange(name: str, tasks: bytes, parcel: bytes | None, size: int) -> str:
    """Start these tasks. Gives what has happened as JSON, which is null if the pool is gone.

    The parcel comes with the first call only. Arguments are bytes, so Dask leaves them alone.
    """
    if parcel and name not in _stays:
        _stays[name] = _Stay(Pool(pickle.loads(parcel), size))
        threading.Thread(target=_expire, args=(name,), daemon=True).start()
    stay = _stays.get(name)
    return json.dumps(stay and stay.exchange(pickle.loads(tasks)))


def leave(name: str) -> None:
    if stay := _stays.pop(name, None):
        stay.pool.close()


def _expire(name: str) -> None:
    while (stay := _stays.get(name)) and time.monotonic() - stay.heard < _SECONDS_UNTIL_ABANDONED:
        time.sleep(5)
    leave(name)
