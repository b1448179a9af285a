"""A user's script with no `__main__` guard, which checks that recoexp leaves it as it was.

Its argument is JSON: the options for `recoexp.run`.
"""

import asyncio
import copy
import io
import json
import logging
import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import dask
import psutil

import recoexp

with open("starts", "a") as starts:  # noqa: PTH123
    starts.write("started\n")

STUDY = {
    "study": "compare",
    "datasets": [{"path": "ratings.csv"}],
    "holdout": {"repeats": 3},
    "methods": ["mean", "bias"],
}


def configured_loggers():
    configured = {}
    for logger in [logging.root, *logging.root.manager.loggerDict.values()]:
        if isinstance(logger, logging.Logger):
            setup = (logger.level, logger.propagate, logger.disabled, list(logger.handlers))
            if setup != (logging.NOTSET, True, False, []):
                configured[logger.name] = setup
    return configured


def state():
    return {
        "signals": {number: signal.getsignal(number) for number in signal.valid_signals()},
        "loggers": configured_loggers(),
        "environment": dict(os.environ),
        "Dask's config": copy.deepcopy(dask.config.config),
        "threads": threading.enumerate(),
        "processes": psutil.Process().children(recursive=True),
        "open files": psutil.Process().num_fds(),
    }


def run():
    return recoexp.run(STUDY, **json.loads(sys.argv[1])).tables["fits"]


def run_in_a_thread():
    with ThreadPoolExecutor() as executor:
        return executor.submit(run).result()


def run_in_an_event_loop():
    async def cell():
        return run()

    return asyncio.run(cell())


sys.stderr = io.StringIO()  # like a notebook's, it has no file descriptor
try:
    expected = recoexp.run(STUDY).tables["fits"]  # in this process, which imports the libraries
    before = state()
    for way in (run_in_a_thread, run_in_an_event_loop):
        assert way().equals(expected), way
        for name, after in state().items():
            assert after == before[name], (way, name, before[name], after)
finally:
    sys.stderr = sys.__stderr__
