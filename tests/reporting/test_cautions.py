"""What the terminal and the page say of fits, through the real command."""

import html
import re

import numpy as np
import pandas as pd

from tests.planted import planted_matrix, thinned, write_config, write_ratings
from tests.studies.analyses import copy_tables

OWN = """\
import warnings
import numpy as np
from sklearn.linear_model import Lasso
from recoexp.methods import Method

warnings.filterwarnings("ignore")

def inputs(pairs):
    return np.column_stack([pairs.users, pairs.users + pairs.items])

class Hasty(Method):
    def fit(self, train, rng):
        model = Lasso(alpha=1e-9, max_iter=1, tol=0).fit(inputs(train), train.values)
        return lambda pairs: model.predict(inputs(pairs))

class Flaky(Method):
    def fit(self, train, rng):
        mean = np.nan if rng.random() < 0.5 else train.values.mean()
        return lambda pairs: np.full(len(pairs), mean)
"""


def cautions(done, folder):
    """The terminal's, which the page must have too."""
    said = re.findall("^! (.*)$", done.stdout, re.M)
    page = (folder / "report.html").read_text("utf-8")
    assert said == [html.unescape(text) for text in re.findall('"caution">([^<]+)</p>', page)]
    return said


def test_a_method_that_failed_on_some_splits_is_named_and_has_no_mean(tmp_path, recoexp):
    (tmp_path / "own.py").write_text(OWN)
    write_config(tmp_path, study="compare", methods=["mean", "own.py:Flaky"], metrics=["mae"])
    done = recoexp("run", "study.yaml", "--out", "out", "--jobs", 1, status=1)
    failed = len(pd.read_csv(tmp_path / "out/failures.csv"))
    assert 0 < failed < 10
    (said,) = cautions(done, tmp_path / "out")
    assert f"no mean is given for Flaky: {failed} fit(s) failed" in said
    assert not re.search(r"Flaky +\d", done.stdout)


def test_solvers_that_stopped_early_are_named_once_also_from_the_tables_alone(tmp_path, recoexp):
    (tmp_path / "own.py").write_text(OWN)
    hasty = {"params": {"max_iter": 1}}
    methods = ["bias", "own.py:Hasty", {"name": "soft_impute", **hasty}]
    write_config(tmp_path, methods=methods, completion={"method": "soft_impute", **hasty})
    # The second run finds aEst in the store.
    recoexp("run", "study.yaml", "--out", "out", "--jobs", 1, "--shard", "1/9")
    done = recoexp("run", "study.yaml", "--out", "out", "--jobs", 1)
    said = [text for text in cautions(done, tmp_path / "out") if "converged" in text]
    assert [text.split(":")[0] for text in said] == ["Hasty", "soft_impute", "aEst of ratings"]
    assert "in 13 of 13 fit(s)" in said[0] and "Objective did not converge" in said[0]
    assert "Warning" not in done.stderr
    (tmp_path / "copy").mkdir()
    copy_tables(tmp_path / "out", tmp_path / "copy")
    assert set(said) <= set(cautions(recoexp("report", "copy"), tmp_path / "copy"))


def test_a_representation_whose_solver_stopped_early_is_named(tmp_path, recoexp):
    write_ratings(tmp_path / "ratings.csv", thinned(planted_matrix(), 0.5))
    (tmp_path / "study.yaml").write_text(
        "study: segment\ndatasets: [{path: ratings.csv}]\nk: [2]\n"
        "representations: [zeros, {completed: soft_impute, params: {max_iter: 1}}]"
    )
    done = recoexp("run", "study.yaml", "--out", "out", "--jobs", 1)
    (said,) = [text for text in cautions(done, tmp_path / "out") if "converged" in text]
    assert said.startswith("completed-soft_impute: ")


def test_a_comparison_on_mostly_cold_ratings_says_so(tmp_path, recoexp):
    known = thinned(planted_matrix(), 0.5)
    datasets = []
    for name, cold in (("half", 10), ("most", 11)):
        held = np.zeros(known.shape, bool)
        held[0, np.flatnonzero(~np.isnan(known[0]))[:cold]] = True
        train = known.copy()
        train[0] = np.nan
        for user in range(1, 21 - cold):
            held[user, np.flatnonzero(~np.isnan(known[user]))[0]] = True
        write_ratings(tmp_path / f"{name}.train", np.where(held, np.nan, train))
        write_ratings(tmp_path / f"{name}.test", np.where(held, known, np.nan))
        splits = [{"train": f"{name}.train", "test": f"{name}.test"}]
        datasets.append({"name": name, "splits": splits})
    write_config(tmp_path, study="compare", datasets=datasets, holdout={"kind": "given"})
    done = recoexp("run", "study.yaml", "--out", "out", "--jobs", 1)
    (said,) = cautions(done, tmp_path / "out")
    assert said.startswith("On most, 55% of the test ratings are cold")
    assert not (tmp_path / "out/convergence.csv").exists()


def test_the_rows_of_a_plain_table_are_not_called_cold(tmp_path, recoexp):
    x, noise = np.random.default_rng(0).normal(size=(2, 200))
    pd.DataFrame({"x": x, "y": x + noise}).to_csv(tmp_path / "table.csv", index=False)
    datasets = [{"path": "table.csv", "layout": "table", "target": "y", "covariates": ["x"]}]
    write_config(tmp_path, study="compare", datasets=datasets, methods=["mean", "regression"])
    done = recoexp("run", "study.yaml", "--out", "out", "--jobs", 1)
    assert cautions(done, tmp_path / "out") == []


def test_a_sweep_says_in_how_many_cells_most_ratings_are_cold(tmp_path, recoexp):
    write_config(tmp_path, grid={"n": [60], "m": [40], "density": [0.01, 0.4]})
    done = recoexp("run", "study.yaml", "--out", "out", "--jobs", 1)
    (said,) = [text for text in cautions(done, tmp_path / "out") if "cold" in text]
    assert "cold in 1 of 2 cells" in said and "n = 60, m = 40, density = 0.01" in said
