import subprocess
import sys

import numba
import numpy as np

from recoexp.evaluation.entry import MethodEntry
from recoexp.evaluation.fitting import Evaluation
from recoexp.evaluation.metrics import Metric
from recoexp.evaluation.trial import Trial
from recoexp.methods import Method
from recoexp.numerics import kernels
from tests.planted import planted_matrix, ratings_of, thinned, write_ratings

SETTINGS_AFTER_A_FIT = """
import numba
from numba.core import event

def settings():
    return numba.config.CACHE_DIR, list(event._registered["numba:compiler_lock"])

before = settings()
import recoexp
recoexp.run({"study": "compare", "datasets": [{"path": "ratings.csv"}], "methods": ["bias"]})
assert settings() == before, settings()
"""


def test_running_a_kernel_leaves_numbas_settings_and_listeners_as_they_were(tmp_path):
    write_ratings(tmp_path / "ratings.csv", thinned(planted_matrix(), 0.5))
    subprocess.run([sys.executable, "-c", SETTINGS_AFTER_A_FIT], cwd=tmp_path, check=True)


def test_a_fits_time_leaves_out_the_compilation_of_a_plug_in(monkeypatch):
    class Compiles(Method):
        def fit(self, train, rng):
            level = numba.njit(lambda: 3.0)()
            return lambda pairs: np.full(len(pairs), level)

    now = [0.0]

    class HourOfCompiling(numba.core.event.Listener):
        def on_start(self, event):
            now[0] += 3600

        def on_end(self, event):
            pass

    entry = MethodEntry(name=Compiles)
    ratings = ratings_of(planted_matrix())
    monkeypatch.setattr(kernels, "_clock", lambda: now[0])
    monkeypatch.setattr(kernels, "_compiler_clock", lambda: now[0])
    with numba.core.event.install_listener("numba:compile", HourOfCompiling()):
        record = Evaluation([Metric.named("mae")]).run(entry, Trial((1,), ratings, ratings))
    assert now[0] >= 3600
    assert abs(record.fit_seconds) < 1e-6
