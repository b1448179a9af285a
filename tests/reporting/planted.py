"""Tables of fits with a known answer."""

import itertools

import numpy as np
import pandas as pd

from recoexp.studies.sweep.report import SweepReport

GRID = {"n": [100, 200, 400, 800], "m": [50, 100, 200, 400], "density": [0.05, 0.1, 0.2]}


def planted_fits(errors, metric="mae", grid=GRID, repeats=10, noise=0.001, seed=0):
    """`errors` maps each method to its expected error, as a function of n, m and density."""
    rows = itertools.product(["planted"], *grid.values(), range(1, repeats + 1), errors)
    fits = pd.DataFrame(rows, columns=["dataset", "n", "m", "density", "repeat", "method"])
    expected = [errors[row.method](row.n, row.m, row.density) for row in fits.itertuples()]
    fits = fits.assign(n_test=100, n_cold=0)
    return fits.assign(**{metric: np.random.default_rng(seed).normal(expected, noise)})


def reported(errors, metric="mae", grid=GRID, tables=None, **options):
    """The report, and its tables."""
    entries = [{"name": name, "label": name, "adjust_for_covariates": False} for name in errors]
    config = {"methods": entries, "metrics": [metric], "grid": grid | {"around": None}}
    config["holdout"] = {"kind": "random", "repeats": options.get("repeats", 10)}
    report = SweepReport({"config": config | {"completion": {"noise": "calibrated"}}})
    tables = {"fits": planted_fits(errors, metric, grid, **options)} | (tables or {})
    return report, tables | report.derive(tables)
