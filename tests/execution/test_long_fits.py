import logging
import time

import pandas as pd

from recoexp.execution import pool
from recoexp.execution.local import run_in_workers
from recoexp.execution.tasks import Fit, Success, Task
from tests.planted import write_config

ENDLESS = """\
import itertools, os, time
from recoexp.methods import Method

class Endless(Method):
    def fit(self, train, rng):
        if hasattr(os, "fork") and os.fork() == 0:  # a child that holds the worker's pipes
            time.sleep(600)
        sum(itertools.count())  # never gives up the interpreter's lock
"""


def test_a_fit_past_its_timeout_fails_alone_and_the_limit_is_in_no_key(tmp_path, recoexp):
    (tmp_path / "endless.py").write_text(ENDLESS)
    keys = {"study": "compare", "holdout": {"repeats": 1}}
    write_config(tmp_path, methods=["endless.py:Endless", "mean"], fit_timeout=2, **keys)
    message = recoexp("run", "study.yaml", status=1).stderr
    assert "will fail again until its cause" in message
    assert "recoexp run" not in message and "worker died" not in message
    failures = pd.read_csv(tmp_path / "results/study/failures.csv")
    assert list(failures["error"]) == ["it was stopped at the fit_timeout of 2 s."]
    write_config(tmp_path, methods=["endless.py:Endless", "mean"], **keys)
    assert "1 done, 1 to do" in recoexp("run", "study.yaml", "--dry-run").stdout


SLOW_TO_IMPORT = """\
import time
from recoexp.methods.baselines import Mean

time.sleep(2)

class Mine(Mean):
    pass
"""


def test_importing_a_method_does_not_count_against_the_timeout(tmp_path, recoexp):
    (tmp_path / "slow.py").write_text(SLOW_TO_IMPORT)
    keys = {"study": "compare", "holdout": {"repeats": 1}}
    write_config(tmp_path, methods=["slow.py:Mine"], fit_timeout=1, **keys)
    recoexp("run", "study.yaml")
    assert list(pd.read_csv(tmp_path / "results/study/fits.csv")["method"]) == ["Mine"]


class Sleeper:
    """Work that spends its time in the step that each fit names."""

    def import_methods(self):
        pass

    def start(self, where):
        from numba.core.compiler_lock import global_compiler_lock

        time.sleep(where.get("split", 0))

        def compute(fit):
            with global_compiler_lock:
                time.sleep(fit.where.get("compile", 0))
            time.sleep(fit.where.get("fit", 0))
            return {}

        return compute


def records_of(*places, timeout=None):
    fits = tuple(Fit(str(i), where) for i, where in enumerate(places))
    records = []
    run_in_workers(Sleeper(), [Task(fits, 1, timeout=timeout)], records.append, jobs=1)
    return records


def test_neither_the_split_nor_compilation_counts_against_the_timeout():
    records = records_of({"split": 1.5, "compile": 1.5}, {"fit": 600}, {}, timeout=1)
    assert [isinstance(record, Success) for record in records] == [True, False, True]


def test_a_long_fit_is_named_once(monkeypatch, caplog):
    monkeypatch.setattr(pool, "SECONDS_UNTIL_NOTICE", 0.7)
    with caplog.at_level(logging.WARNING):
        records_of({"method": "quick"}, {"method": "slow", "fit": 2})
    assert caplog.messages == ["Still fitting after a minute: method = slow, fit = 2."]
