"""Numeric libraries run on one thread: results then repeat exactly, and workers do not compete."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

# For a process of our own, before it loads the libraries.
ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)

_lock = threading.RLock()


@contextmanager
def one_thread() -> Iterator[None]:
    """Limit the libraries that are loaded by now to one thread, and restore them afterwards.

    The limit holds for the whole process, as do the warning filters and matplotlib's settings that
    our code sets for a while. So when several threads call recoexp, they take turns here.
    """
    from threadpoolctl import threadpool_limits

    with _lock, threadpool_limits(1):
        yield


@contextmanager
def openmp_variables_restored() -> Iterator[None]:
    """Remove the variables that importing joblib, threadpoolctl or scikit-learn sets."""
    absent = {"KMP_DUPLICATE_LIB_OK", "KMP_INIT_AT_FORK"} - os.environ.keys()
    try:
        yield
    finally:
        for name in absent:
            os.environ.pop(name, None)
