"""Saying that a run has no node, and giving up in the end."""

import logging
import time
from datetime import timedelta

from recoexp.errors import RecoexpError

log = logging.getLogger(__name__)

_FIRST_NOTICE_SECONDS = 20.0


class Waiting:
    def __init__(self, limit: float, advice: str) -> None:
        self._limit, self._advice = limit, advice
        self._since, self._due = time.monotonic(), _FIRST_NOTICE_SECONDS

    def note(self, nodes: int) -> None:
        if nodes:
            self._since, self._due = time.monotonic(), _FIRST_NOTICE_SECONDS
            return
        waited = time.monotonic() - self._since
        message = f"No worker has arrived in {timedelta(seconds=round(waited))}. {self._advice}"
        if waited > self._limit:
            raise RecoexpError(f"{message} To wait longer, raise wait_seconds in the cluster file.")
        if waited > self._due:
            log.warning("%s Still waiting.", message)
            self._due += min(self._due, 1800)
