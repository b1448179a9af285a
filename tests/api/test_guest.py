"""Each test is a program of its own, as it looks at the whole process."""

import os
import re
import subprocess
import sys

import nbformat
from nbclient import NotebookClient

from recoexp.threads import ONE_THREAD
from tests.conftest import ROOT
from tests.execution.lab import slow

# A user's program has none of the variables that the tests and their libraries have set.
ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if name not in ONE_THREAD and "KMP" not in name
}


def run_program(folder, code):
    (folder / "program.py").write_text(code, "utf-8")
    command = [sys.executable, "program.py"]
    done = subprocess.run(
        command, cwd=folder, env=ENVIRONMENT, capture_output=True, encoding="utf-8", timeout=600
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_importing_it_loads_no_library(tmp_path):
    code = "import sys, recoexp; print({'numpy', 'pandas', 'pydantic'} & sys.modules.keys())"
    assert run_program(tmp_path, code) == "set()\n"


def test_the_libraries_that_it_imports_leave_the_environment_alone(frame, tmp_path):
    code = """import os
before = dict(os.environ)
import recoexp
recoexp.run({"study": "segment", "datasets": [{"path": "ratings.csv"}]})
print(os.environ.items() ^ before.items())
"""
    assert run_program(tmp_path, code) == "set()\n"


GUEST = """
import csv, logging, os, signal, sys, threading, warnings
from concurrent.futures import ThreadPoolExecutor

import implicit, matplotlib, numba, numpy as np, pandas as pd, psutil, scipy.stats, sklearn.cluster
import threadpoolctl


def state():
    loggers = {"": logging.root, **logging.root.manager.loggerDict}
    return {
        "signals": [signal.getsignal(number) for number in signal.valid_signals()],
        "logging": {
            name: (logger.level, logger.propagate, list(logger.handlers))
            for name, logger in loggers.items()
            if name in ("", "bs4.dammit") or name.startswith("recoexp")
            if isinstance(logger, logging.Logger)
            if logger.level or logger.handlers or not logger.propagate
        },
        "environment": dict(os.environ),
        "thread counts": {i["filepath"]: i["num_threads"] for i in threadpoolctl.threadpool_info()},
        "matplotlib": dict(dict.items(matplotlib.rcParams)),  # reading them would choose a backend
        "numba": numba.config.CACHE_DIR,
        "numpy": (np.geterr(), np.random.get_state()[1].tolist()),
        "csv": csv.field_size_limit(),
        "hooks": (sys.excepthook, sys.unraisablehook, sys.stdout, sys.stderr, warnings.showwarning),
        "directory": os.getcwd(),
        "processes": psutil.Process().children(recursive=True),
        # The library implicit starts tqdm's monitor, as it does in any program.
        "threads": {thread.name for thread in threading.enumerate()} - {"tqdm_monitor"},
    }


ratings = pd.read_csv("ratings.csv")
before = state()
import recoexp
from recoexp.methods import Method


class Middle(Method):
    def fit(self, train, rng):
        return lambda pairs: np.full(len(pairs), 3.0)


config = {"study": "compare", "datasets": [ratings], "methods": ["bias", "implicit_als", Middle]}
here = recoexp.run(config | {"datasets": [{"name": "data", "path": "ratings.csv"}]}, out="drawn")
with ThreadPoolExecutor(1) as pool:
    elsewhere = pool.submit(recoexp.run, config, jobs=2).result()
recoexp.fit("als", ratings).predict(1, 1)
assert here.tables["fits"].equals(elsewhere.tables["fits"])
after = state()
changed = {name: (before[name], after[name]) for name in before if before[name] != after[name]}
assert not changed, changed
"""


def test_it_leaves_the_process_as_it_was_and_needs_no_guard_and_no_main_thread(frame, tmp_path):
    assert run_program(tmp_path, GUEST) == ""


def test_the_documented_example_runs(frame, tmp_path):
    page = (ROOT / "docs/python.md").read_text("utf-8")
    code = re.search(r"```python\n(.*?)```", page, re.S)[1]
    assert "als is best" in run_program(tmp_path, code)


@slow
def test_the_example_notebook_runs_and_shows_progress_and_findings(tmp_path):
    notebook = nbformat.read(ROOT / "docs/example.ipynb", as_version=4)
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    shown = "".join(output.get("data", {}).get("text/html", "") for output in outputs)
    assert "</progress> 30 of 30 fits" in shown and "Findings on" in shown
    assert [output for output in outputs if output["output_type"] == "stream"] == []
    assert list(tmp_path.iterdir()) == []
