import threading
import time

import numpy as np
import pandas as pd
import pytest

import recoexp
from recoexp import cores
from recoexp.cores import cores_allowed, in_parallel, threads_if
from recoexp.errors import TooLargeError
from recoexp.methods.base import shared, sharing
from recoexp.methods.neighbourhoods import ItemKNN
from recoexp.numerics import kernels
from recoexp.runner import executors
from tests.planted import planted_log

PATIENCE = 20  # seconds


def test_steps_run_on_as_many_threads_as_are_allowed_and_keep_their_order():
    together = threading.Barrier(3, timeout=PATIENCE)

    def step(number):
        together.wait()
        return -number, threading.get_ident()

    with cores_allowed(3), threads_if(True):
        numbers, threads = zip(*in_parallel(step, range(12)), strict=True)
    assert numbers == tuple(range(0, -12, -1)) and len(set(threads)) == 3
    assert cores._helping == 0


@pytest.mark.parametrize(("count", "is_safe"), [(1, True), (4, False)])
def test_without_cores_or_with_other_code_the_calling_thread_does_all(count, is_safe):
    with cores_allowed(count), threads_if(is_safe):
        threads = in_parallel(lambda _: threading.get_ident(), range(50))
    assert set(threads) == {threading.get_ident()}


def test_under_a_limit_on_address_space_the_calling_thread_does_all(monkeypatch):
    monkeypatch.setattr(cores, "address_limit", lambda: 10**12)
    monkeypatch.delattr(cores, "_Team")
    with cores_allowed(4), threads_if(True):
        assert in_parallel(abs, [-1, -2, -3]) == [1, 2, 3]


def test_helpers_leave_when_their_cores_are_taken_back():
    together = threading.Barrier(3, action=lambda: cores.allow_cores(1), timeout=PATIENCE)

    def step(number):
        if number < 3:
            together.wait()
        time.sleep(0.001)  # which lets the other threads run
        return threading.get_ident()

    with cores_allowed(3), threads_if(True):
        threads = in_parallel(step, range(30))
    assert len(set(threads[:3])) == 3 and set(threads[3:]) == {threading.get_ident()}


def test_threads_that_ask_for_shared_work_at_once_compute_it_once():
    together, calls = threading.Barrier(3, timeout=PATIENCE), []

    def work(number):
        calls.append(number)
        time.sleep(0.05)
        return -number

    def step(_):
        together.wait()
        return shared(work, 7)

    with sharing(), cores_allowed(3), threads_if(True):
        assert in_parallel(step, range(3)) == [-7, -7, -7]
    assert calls == [7]


def test_the_first_steps_error_is_raised_even_if_a_later_one_failed_sooner():
    later_failed = threading.Event()

    def step(number):
        if number == 0:
            assert later_failed.wait(PATIENCE)
        later_failed.set()
        raise ValueError(f"step {number}")

    with cores_allowed(2), threads_if(True), pytest.raises(ValueError, match="step 0"):
        in_parallel(step, range(9))
    assert cores._helping == 0


def test_one_split_gives_the_same_tables_on_any_number_of_cores(monkeypatch):
    monkeypatch.setattr(executors, "MOST_RATINGS_TO_COPY", 0)  # so that it runs in this process
    monkeypatch.setattr(kernels, "_FEWEST_IN_A_PART", 500)
    started = []
    helped = cores._Team
    monkeypatch.setattr(cores, "_Team", lambda *a: started.append(1) or helped(*a))
    names = "item_knn", "user_knn", "rp3beta", "ease", "slim", "ials", "next_item", "bias"
    study = {
        "study": "compare",
        "datasets": [planted_log(n=3000, m=500, rows=20_000)],
        "holdout": {"kind": "last"},
        "methods": [{"name": name, "tune": "auto", "trials": 3, "trend": "auto"} for name in names],
        "save": "recommendations",
    }
    alone = recoexp.run(study, jobs=1).tables
    assert not started and len(alone["fits"]) == len(names)
    together = recoexp.run(study, jobs=3).tables
    assert started
    for name in ("fits", "tuning", "recommendations"):
        pd.testing.assert_frame_equal(together[name], alone[name], check_exact=True)


def test_combinations_that_lack_the_memory_side_by_side_are_fitted_one_by_one(monkeypatch):
    fit_likes, refused = ItemKNN.fit_likes, threading.Event()

    def fit_only_in_the_first_thread(self, likes, rng):
        if threading.current_thread() is not threading.main_thread():
            refused.set()
            raise TooLargeError("No room.")
        assert refused.wait(PATIENCE)
        return fit_likes(self, likes, rng)

    entry, log = {"name": "item_knn", "tune": {"k": [1, 2, 3, 50]}}, planted_log()
    expected = recoexp.fit(entry, log)
    monkeypatch.setattr(ItemKNN, "fit_likes", fit_only_in_the_first_thread)
    with cores_allowed(2):
        model = recoexp.fit(entry, log)
    assert np.array_equal(model.recommend()["item"], expected.recommend()["item"])


@pytest.mark.parametrize(
    ("methods", "starts_workers"),
    [(["knn"], False), (["knn", "slope_one"], True), (["regression"], True)],
)
def test_a_single_fit_waits_for_no_worker(monkeypatch, methods, starts_workers):
    started, in_workers = [], executors.run_in_workers
    monkeypatch.setattr(executors, "_MOST_OTHER_COST", 0)
    monkeypatch.setattr(
        executors, "run_in_workers", lambda *a, **k: started.append(1) or in_workers(*a, **k)
    )
    ratings = planted_log().assign(rating=lambda log: 1 + log.index % 5)
    study = {"study": "compare", "datasets": [ratings], "holdout": {"repeats": 1}}
    assert len(recoexp.run(study | {"methods": methods}).tables["fits"]) == len(methods)
    assert bool(started) == starts_workers
