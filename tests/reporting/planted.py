"""Tables of fits with a known answer."""

import itertools

import numpy as np
import pandas as pd

from recoexp.methods.base import family_of
from recoexp.methods.registry import NAMES, built_in
from recoexp.studies.sweep.report import SweepReport

GRID = {"n": [100, 200, 400, 800], "m": [50, 100, 200, 400], "density": [0.05, 0.1, 0.2]}


def planted_fits(errors, metric="mae", grid=GRID, repeats=10, noise=0.001, seed=0, draws=1):
    """`errors` maps each method to its expected error, as a function of n, m and density."""
    rows = itertools.product(["planted"], *grid.values(), range(1, repeats + 1), errors)
    fits = pd.DataFrame(rows, columns=["dataset", "n", "m", "density", "repeat", "method"])
    expected = [errors[row.method](row.n, row.m, row.density) for row in fits.itertuples()]
    fits = fits.assign(
        draw=(fits["repeat"] - 1) % draws + 1, n_train=90_000, n_test=10_000, n_cold=0
    )
    return fits.assign(**{metric: np.random.default_rng(seed).normal(expected, noise)})


def planted_manifest(methods, metric="mae", grid=GRID, repeats=10, draws=1):
    entries = [{"name": name, "label": name, "adjust_for_covariates": False} for name in methods]
    config = {
        "study": "sweep",
        "methods": entries,
        "metrics": [metric],
        "grid": grid | {"around": None},
        "holdout": {"kind": "random", "repeats": repeats},
        "completion": {"method": "bayes_mf", "noise": "calibrated", "draws": draws},
        "order": "shuffled",
        "sprinkle": "uniform",
    }
    data = {"planted": {"n": 10_000, "m": 500, "density": 0.2, "ratings": 10**6}}
    fidelity = {"holdouts": 5, "matched_methods": ["bias", "als"]}
    families = {name: family_of(built_in(name)) for name in methods if name in NAMES}
    return {"format": 2, "config": config, "data": data, "fidelity": fidelity, "families": families}


def planted_fidelity(real=0.7, **gaps):
    table = pd.DataFrame({"dataset": "planted", "method": list(gaps), "real_mae": real})
    gaps = np.array(list(gaps.values()))
    return table.assign(simulated_mae=table["real_mae"] * (1 + gaps), gap=gaps, se=0.0)


def reported(errors, metric="mae", grid=GRID, tables=None, **options):
    """The report, and its tables. `tables` can also replace the planted fits."""
    repeats, draws = options.get("repeats", 10), options.get("draws", 1)
    report = SweepReport(planted_manifest(errors, metric, grid, repeats, draws))
    tables = {"fits": planted_fits(errors, metric, grid, **options)} | (tables or {})
    return report, tables | report.derive(tables)
