"""Numeric libraries run on one thread: results then repeat exactly, and workers do not compete."""

import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext

# For a process of our own, before it loads the libraries.
ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)

_turn = threading.RLock()

# BLAS has one limit for the whole process, which is restored when the last call that needs it ends.
_blas_lock = threading.Lock()
_blas_calls = 0
_blas_limits = ExitStack()


@contextmanager
def one_thread(*, take_turns: bool = True) -> Iterator[None]:
    """Limit the libraries that are loaded by now to one thread, and restore them afterwards.

    The warning filters, seeds and matplotlib settings that our code sets for a while hold for the
    whole process. So when several threads call recoexp, they take turns here. The user's code must
    not take a turn, as it may wait for threads of its own that call recoexp.
    """
    from threadpoolctl import ThreadpoolController

    global _blas_calls
    with _turn if take_turns else nullcontext():
        libraries = ThreadpoolController()
        with _blas_lock:
            _blas_limits.enter_context(libraries.select(user_api="blas").limit(limits=1))
            _blas_calls += 1
        try:
            with libraries.select(user_api="openmp").limit(limits=1):  # for this thread only
                yield
        finally:
            with _blas_lock:
                _blas_calls -= 1
                if _blas_calls == 0:
                    _blas_limits.close()


@contextmanager
def openmp_variables_restored() -> Iterator[None]:
    """Remove the variables that importing joblib, threadpoolctl or scikit-learn sets."""
    absent = {"KMP_DUPLICATE_LIB_OK", "KMP_INIT_AT_FORK"} - os.environ.keys()
    try:
        yield
    finally:
        for name in absent:
            os.environ.pop(name, None)
