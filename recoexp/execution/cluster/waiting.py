"""Telling the user that a run has no node, and giving up if none comes."""

import logging
import time
from datetime import timedelta

from recoexp.errors import RecoexpError

log = logging.getLogger(__name__)

_SECONDS_UNTIL_FIRST_NOTICE = 20.0
_MOST_SECONDS_BETWEEN_NOTICES = 1800


class WaitForNodes:
    def __init__(self, most_seconds: float, advice: str) -> None:
        self._most_seconds = most_seconds
        self._advice = advice
        self._waiting_since = time.monotonic()
        self._next_notice_after = _SECONDS_UNTIL_FIRST_NOTICE

    def check(self, node_count: int) -> None:
        """Warn at growing intervals while there is no node, and raise an error at the limit."""
        if node_count > 0:
            self._waiting_since = time.monotonic()
            self._next_notice_after = _SECONDS_UNTIL_FIRST_NOTICE
            return
        waited = time.monotonic() - self._waiting_since
        message = f"No worker has arrived in {timedelta(seconds=round(waited))}. {self._advice}"
        if waited > self._most_seconds:
            raise RecoexpError(f"{message} To wait longer, raise wait_seconds in the cluster file.")
        if waited > self._next_notice_after:
            log.warning("%s Still waiting.", message)
            self._next_notice_after += min(self._next_notice_after, _MOST_SECONDS_BETWEEN_NOTICES)
