import os
import re

import pandas as pd
import pytest

from recoexp.errors import ConfigError
from recoexp.runner.opening import open_study
from tests.conftest import ROOT
from tests.planted import keys_of, write_config

EXAMPLE = re.search(
    r"```python\n(.*?)```", (ROOT / "docs/own-methods.md").read_text("utf-8"), re.S
)[1]
FLAKY = """\
from pathlib import Path
import numpy as np
from recoexp.methods import Method

class Flaky(Method):
    fault: str

    def fit(self, train, rng):
        if train.shape[0] == 30 and not Path("mended").exists():
            if self.fault == "nan":
                return lambda pairs: np.full(len(pairs), np.nan)
            train.values[:] = 0
        return lambda pairs: np.full(len(pairs), 3.0)
"""


def test_the_documented_example_runs_in_workers_and_can_fill_aest(tmp_path, recoexp):
    (tmp_path / "shrunk.py").write_text(EXAMPLE)
    (tmp_path / "site" / "lab").mkdir(parents=True)
    (tmp_path / "site" / "lab" / "__init__.py").write_text(EXAMPLE)
    own = {"name": "shrunk.py:ShrunkItemMean", "params": {"shrinkage": 0}}
    packaged = {"name": "lab:ShrunkItemMean", "label": "packaged", "tune": {"shrinkage": [1, 9]}}
    write_config(tmp_path, methods=["item_mean", own, packaged], completion=own["name"])
    path = os.pathsep.join([str(tmp_path / "site"), str(ROOT)])
    recoexp("run", "study.yaml", "--jobs", 2, env={"PYTHONPATH": path})
    fits = pd.read_csv(tmp_path / "results/study/fits.csv").pivot(
        index="repeat", columns="method", values="mae"
    )
    assert list(fits["ShrunkItemMean"]) == pytest.approx(list(fits["item_mean"]))
    assert (fits["packaged"] != fits["item_mean"]).all()


def test_an_edit_to_the_file_finds_no_stored_result_of_its_method(tmp_path):
    keys = []
    for edit in ("", "\nUNUSED = 1\n"):
        (tmp_path / "own.py").write_text(EXAMPLE + edit)
        keys.append(keys_of(tmp_path, methods=["mean", "own.py:ShrunkItemMean"]))
    assert (len(keys[0]), len(keys[0] & keys[1])) == (6, 3)


def test_failed_fits_are_listed_while_the_rest_go_on_and_are_tried_again(tmp_path, recoexp):
    (tmp_path / "flaky.py").write_text(FLAKY)
    flaky = [
        {"name": "flaky.py:Flaky", "label": f, "params": {"fault": f}} for f in ("nan", "write")
    ]
    write_config(tmp_path, methods=[*flaky, "bias"], grid={"n": [30, 40], "m": 20, "density": 0.4})
    folder = tmp_path / "results" / "study"

    assert "6 failed" in recoexp("run", "study.yaml", status=1).stderr
    failures = pd.read_csv(folder / "failures.csv", keep_default_na=False)
    assert list(failures) == ["dataset", "n", "m", "density", "repeat", "method", "error"]
    assert dict(zip(failures["method"], failures["error"], strict=True)) == {
        "nan": "it predicted NaN or infinity.",
        "write": "ValueError: assignment destination is read-only (flaky.py, line 12)",
    }
    assert len(pd.read_csv(folder / "fits.csv")) == 12

    (tmp_path / "mended").touch()
    assert "42 done, 6 to do" in recoexp("run", "study.yaml").stderr
    assert len(pd.read_csv(folder / "fits.csv")) == 18
    assert not (folder / "failures.csv").exists()

    (tmp_path / "flaky.py").unlink()
    (tmp_path / "ratings.csv").unlink()
    summary = (folder / "summary.csv").read_bytes()
    (folder / "summary.csv").unlink()
    recoexp("report", folder)
    assert (folder / "summary.csv").read_bytes() == summary


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("import os\n1 / 0", r"ZeroDivisionError: division by zero \(own.py, line 2\)"),
        ("def f(:", "SyntaxError"),
        ("class Mien: pass", 'no class "Mine". Did you mean "Mien"'),
        ("class Mine: pass", "subclass of recoexp.methods.Method"),
        ("from recoexp.methods import Method\nclass Mine(Method): pass", "needs a method fit"),
    ],
)
def test_a_broken_plug_in_is_a_config_error(tmp_path, code, message):
    (tmp_path / "own.py").write_text(code)
    with pytest.raises(ConfigError, match=message):
        open_study(write_config(tmp_path, methods=["own.py:Mine"]))
