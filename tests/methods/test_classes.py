"""Methods that a Python program gives as a class or an instance."""

import importlib
import json
import os
import subprocess
import sys
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
from pydantic import PrivateAttr

import recoexp
from recoexp.evaluation.entry import MethodEntry
from recoexp.execution import pool
from recoexp.methods import Method
from recoexp.methods.als import ALS
from recoexp.methods.baselines import Bias
from recoexp.methods.gibbs import BayesMF
from recoexp.simulation.completion import Completion
from tests.planted import planted_matrix, thinned, write_ratings

PROGRAM = """\
import dataclasses, enum, functools, logging
import numba, numpy as np, pandas as pd
from pydantic import field_validator
import recoexp
from recoexp.methods import Method

OFFSETS = np.array([0.0, 0.25])
WORDS = {"one", "two", "three"}
FRAME = pd.DataFrame({"a": [1, 2], "b": ["x", "y"]})

class Mode(enum.Enum):
    PLAIN = 0

@dataclasses.dataclass
class Settings:
    gain: float = 1.0

    @functools.cached_property
    def twice(self):
        return 2 * self.gain

@numba.njit
def compiled(x):
    return x + 0

@numba.vectorize
def vectorised(x):
    return x * 1

@functools.cache
def helper():
    return 0.5

def maker(extra):
    return lambda: extra

closure = maker(0.125)

class Base(Method):
    def start(self):
        return 1.0

class Mine(Base):
    shrinkage: float = 0.0

    @field_validator("shrinkage")
    @classmethod
    def check(cls, value):
        return value

    def fit(self, train, rng):
        used = len(WORDS), FRAME.a.sum(), Mode.PLAIN, Settings().twice, compiled, vectorised
        level = self.start() + OFFSETS[1] + helper() + closure() + self.shrinkage
        return lambda pairs: np.full(len(pairs), level)
"""
STUDY = """
logging.basicConfig(level=logging.INFO, format="%(message)s")
config = {"study": "compare", "datasets": [{"path": "ratings.csv"}], "holdout": {"repeats": 2}}
results = recoexp.run(config | {"methods": ["mean", Mine, Mine(shrinkage=3)]}, out="out", jobs=1)
print(*results.tables["fits"]["method"].unique(), sep="\\n")
"""
CONSTANT = """\
import numpy as np
from recoexp.methods import Method
{top}

class Constant(Method):
    def fit(self, train, rng):
        {inside}
        return lambda pairs: np.full(len(pairs), {level})
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The working directory, with ratings in it and on the path of imports."""
    write_ratings(tmp_path / "ratings.csv", thinned(planted_matrix(), 0.5))
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path
    for name in ("levels", "constants"):
        sys.modules.pop(name, None)


def in_a_notebook(code, name="Mine", file="cell"):
    variables = {"__name__": "__main__"}
    exec(compile(code, file, "exec"), variables)
    return variables[name]


def identity(method):
    return MethodEntry.model_validate(method).identity()


def compare(methods, **options):
    config = {"study": "compare", "datasets": [{"path": "ratings.csv"}], "methods": methods}
    return recoexp.run(config | {"holdout": {"repeats": 1}, "save": "predictions"}, **options)


def predicted(method):
    return set(compare([method]).tables["predictions"]["prediction"])


def level_of(method):
    return recoexp.fit(method, {"path": "ratings.csv"}).predict([1], [1])[0]


def test_a_script_without_a_guard_runs_in_workers_and_then_reuses_its_fits(folder):
    (folder / "script.py").write_text(PROGRAM + STUDY + STUDY)
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True)
    assert done.stdout.splitlines() == ["mean", "Mine", "Mine(shrinkage=3)"] * 2, done.stderr
    assert "0 done, 6 to do" in done.stderr and "6 done, 0 to do" in done.stderr
    methods = json.loads((folder / "out/manifest.json").read_text())["config"]["methods"]
    assert (methods[2]["name"], methods[2]["params"]) == ("Mine", {"shrinkage": 3})


@pytest.mark.parametrize(
    "edit",
    [
        "Base.start = lambda self: 1.5",
        "OFFSETS[1] = 0.26",
        "helper = functools.cache(lambda: 0.6)",
        "closure = maker(0.2)",
        "FRAME.loc[0, 'b'] = 'z'",
        "compiled = numba.njit(lambda x: x + 1)",
    ],
)
def test_an_edit_to_anything_that_a_class_uses_changes_its_key(edit):
    notebook = {"__name__": "__main__"}
    exec(PROGRAM, notebook)
    before = identity(notebook["Mine"])
    exec("UNUSED = 1", notebook)
    assert identity(notebook["Mine"]) == before
    exec(edit, notebook)
    assert identity(notebook["Mine"]) != before


def test_workers_run_a_module_as_it_was_loaded_even_if_its_file_has_changed(folder):
    (folder / "levels.py").write_text("import constants\ndef level():\n    return 2.0\n")
    (folder / "constants.py").write_text("import levels")
    code = CONSTANT.format(top="import levels", inside="", level="levels.level()")
    method = in_a_notebook(code, "Constant")
    before = identity(method)
    (folder / "levels.py").write_text("def level():\n    return 4.00\n")
    assert predicted(method) == {2}
    assert (level_of(method), identity(method)) == (2, before)
    importlib.reload(sys.modules["levels"])
    assert level_of(method) == 4
    assert identity(method) != before


def test_a_local_class_is_tuned_in_a_worker_without_its_functions_other_variables(folder):
    unrelated = [threading.Lock()]  # noqa: F841

    class Local(Method):
        level: float = 1
        change: Callable = abs

        def fit(self, train, rng):
            return lambda pairs: np.full(len(pairs), self.change(self.level))

    entry = {"name": Local(change=lambda x: x + 1), "tune": {"level": [0, 2, 4]}}
    results = compare([entry], jobs=1)
    tuning = results.tables["tuning"]
    assert list(tuning["chosen"]) == [False, True, False]
    assert set(tuning["method"]) == {"Local(change=<lambda>)"}
    assert results.manifest["config"]["methods"][0]["params"] == {"change": "<lambda>"}


def test_built_in_classes_and_instances_are_the_built_in_methods():
    assert identity(Bias) == identity("bias")
    named = {"name": "als", "params": {"rank": 5}, "label": "als(rank=5)"}
    assert identity(ALS(rank=5)) == identity(named)
    by_instance = Completion.model_validate(BayesMF(sweeps=7))
    assert by_instance.resolved() == Completion(params={"sweeps": 7}).resolved()


def test_a_representation_takes_a_class_or_an_instance(folder):
    entries = [{"completed": in_a_notebook(PROGRAM)}, {"factors": ALS(rank=2)}]
    config = {"study": "segment", "datasets": [{"path": "ratings.csv"}], "k": 2}
    sizes = recoexp.run(config | {"representations": entries}).tables["sizes"]
    assert set(sizes["representation"]) == {"completed-Mine", "factors-als(rank=2)"}


class WithState(Method):
    shift: float = 0
    _level: float = PrivateAttr(1.0)

    def fit(self, train, rng):
        return lambda pairs: np.full(len(pairs), self._level + self.shift)


def test_an_instances_private_state_is_used_and_keyed_and_never_dropped(folder):
    method = WithState()
    method._level = 3.0
    assert level_of(method) == 3
    assert identity(method) != identity(WithState())
    with pytest.raises(recoexp.ConfigError, match="holds more than its parameters"):
        level_of({"name": method, "params": {"shift": 1}})


LOCKED = CONSTANT.format(top="import threading\nLOCK = threading.Lock()", inside="LOCK", level=1)


@pytest.mark.parametrize(
    ("method", "message"),
    [
        (in_a_notebook(LOCKED, "Constant"), "Constant cannot be sent.*_thread.lock"),
        (dict, "must be a subclass of recoexp.methods.Method"),
        (Method, "needs a method fit"),
        ({"name": len}, "expected a method's name, a subclass"),
        ({"name": ALS(rank=2), "tune": {"rank": [3, 4]}}, "tune.rank: the instance sets this too"),
        ({"name": WithState, "params": {"shfit": 1}}, 'of WithState. Did you mean "shift"'),
        ({"name": WithState, "params": {"shift": len}}, "Give it in an instance"),
    ],
)
def test_what_is_no_usable_method_is_a_config_error(folder, method, message):
    with pytest.raises(recoexp.ConfigError, match=message):
        compare([method])


class Counting(Method):
    """It predicts how many fits its parameter has seen."""

    counter: Any
    weights: np.ndarray = np.ones(2)
    other: int = 1

    def fit(self, train, rng):
        self.counter.fits += 1
        return lambda pairs: np.full(len(pairs), self.counter.fits)


class Counter:
    fits = 0


@pytest.mark.parametrize("keys", [{}, {"params": {"other": 2}}, {"tune": {"other": [1, 2]}}])
def test_no_fit_sees_what_another_left_in_a_parameter(folder, keys):
    own = Counter()
    entry = {"name": Counting(counter=own), **keys}
    assert [level_of(entry), level_of(entry), own.fits] == [1, 1, 0]
    checked = MethodEntry.model_validate(entry)
    assert checked.build({}).counter is not checked.build({}).counter


def test_fit_needs_nothing_that_can_be_pickled_or_copied(folder):
    assert level_of(in_a_notebook(LOCKED, "Constant")) == 1

    class Guarded(Method):
        lock: Any
        level: float = 2

        def fit(self, train, rng):
            return lambda pairs: np.full(len(pairs), self.level)

    assert level_of({"name": Guarded(lock=threading.Lock()), "params": {"level": 3}}) == 3


def test_workers_run_the_code_behind_a_cache_or_compiled_code_as_it_is_now(folder):
    top = """import functools, numba
inner = numba.njit(lambda: 2.0)
compiled = numba.njit(lambda: inner())
cached = functools.cache(lambda: compiled())"""
    notebook = {"__name__": "__main__"}
    exec(CONSTANT.format(top=top, inside="", level="cached()"), notebook)
    assert notebook["cached"]() == 2
    exec("inner = numba.njit(lambda: 4.0)", notebook)
    assert predicted(notebook["Constant"]) == {4}


def test_a_name_whose_loaded_module_has_other_defaults_than_its_file_is_refused(folder):
    code = CONSTANT.format(top="", inside="", level="self.level") + "    level: float = {}"
    (folder / "constants.py").write_text(code.format(2))
    module = importlib.import_module("constants")
    (folder / "constants.py").write_text(code.format(4.0))
    with pytest.raises(recoexp.RecoexpError, match=r"other parameters.*reload it"):
        compare(["constants:Constant"])
    assert sys.modules["constants"] is module


class Crashes(Method):
    def fit(self, train, rng):
        os._exit(3)


def test_a_method_that_crashes_takes_only_its_worker_with_it(folder, monkeypatch):
    monkeypatch.setattr(pool, "MOST_DEATHS", 1)
    assert "exit status 3" in compare(["mean", Crashes]).tables["failures"]["error"][0]
    config = {"datasets": [{"path": "ratings.csv"}], "methods": ["mean"], "completion": Crashes}
    with pytest.raises(recoexp.RecoexpError, match=r"completion failed.*exit status 3"):
        recoexp.run(config | {"grid": {"n": 30, "m": 20, "density": 0.4}})


class FitsInAThread(Method):
    def fit(self, train, rng):
        models = []
        thread = threading.Thread(
            target=lambda: models.append(recoexp.fit("mean", {"path": "ratings.csv"})), daemon=True
        )
        thread.start()
        thread.join(60)
        level = models[0].predict(1, 1)[0]
        return lambda pairs: np.full(len(pairs), level)


def test_a_method_can_call_fit_from_its_own_threads(folder):
    assert level_of(FitsInAThread) == level_of("mean")
    assert list(predicted(FitsInAThread)) == pytest.approx([level_of("mean")])
