"""Tables of fits with a known answer."""

import itertools
from pathlib import Path

import numpy as np
import pandas as pd

from recoexp.methods.base import family_of
from recoexp.methods.registry import NAMES, built_in
from recoexp.reporting.manifest import FORMAT, Manifest
from recoexp.runner.reading import ResultFolder
from recoexp.studies.sweep.report import SweepResults

GRID = {"n": [100, 200, 400, 800], "m": [50, 100, 200, 400], "density": [0.05, 0.1, 0.2]}


def ratings_each(n, m, density):
    return density * np.sqrt(n * m)


def planted_fits(errors, metric="mae", grid=GRID, repeats=10, noise=0.001, seed=0, draws=1):
    """`errors` maps each method to its expected error, as a function of n, m and density."""
    rows = itertools.product(["planted"], *grid.values(), range(1, repeats + 1), errors)
    fits = pd.DataFrame(rows, columns=["dataset", "n", "m", "density", "repeat", "method"])
    expected = [errors[row.method](row.n, row.m, row.density) for row in fits.itertuples()]
    fits = fits.assign(
        draw=(fits["repeat"] - 1) % draws + 1,
        n_train=90_000,
        n_test=10_000,
        n_cold=0,
        ratings_each=ratings_each(fits["n"], fits["m"], fits["density"]),
    )
    return fits.assign(**{metric: np.random.default_rng(seed).normal(expected, noise)})


def planted_manifest(methods, metrics=("mae",), grid=GRID, repeats=10, draws=1, own=()):
    config = {
        "study": "sweep",
        "seed": 1,
        "datasets": [{"name": "planted"}],
        "methods": [{"name": name, "label": name} for name in methods],
        "metrics": list(metrics),
        "holdout": {"kind": "random", "repeats": repeats},
        "completion": {"method": "bayes_mf", "noise": "calibrated", "draws": draws},
    }
    data = {"n": 10_000, "m": 500, "density": 0.2, "ratings": 10**6, "feedback": "ratings"}
    return Manifest(
        tool="recoexp",
        format=FORMAT,
        config_file="planted.yaml",
        config=config,
        data={"planted": data | {"checksum_without_times": ""} | dict(own)},
        repeats={"planted": repeats},
        grids={"planted": grid},
        families={name: family_of(built_in(name)) for name in methods if name in NAMES},
        fidelity={"holdouts": 5, "matched_methods": ["bias", "als"]},
        versions={"recoexp": "0"},
    )


def planted_fidelity(real=0.7, size=50.0, **gaps):
    """The real gains are over the first method, at `size` ratings each."""
    table = pd.DataFrame({"dataset": "planted", "method": list(gaps), "real_mae": real})
    gaps = np.array(list(gaps.values()))
    gains = 1 - table["real_mae"] / table["real_mae"].iloc[0] if len(table) else np.nan
    return table.assign(
        simulated_mae=table["real_mae"] * (1 + gaps),
        gap=gaps,
        se=0.0,
        ratings_each=size,
        real_gain=gains,
        real_gain_low=gains - 0.001,
        real_gain_high=gains + 0.001,
    )


def reported(errors, metric="mae", grid=GRID, tables=None, own=(), **options):
    """The results of planted fits. `tables` adds to those, or replaces them."""
    repeats, draws = options.get("repeats", 10), options.get("draws", 1)
    manifest = planted_manifest(errors, [metric], grid, repeats, draws, own)
    tables = {"fits": planted_fits(errors, metric, grid, **options)} | (tables or {})
    return SweepResults(manifest, tables).with_derived()


def findings_of(results, kind):
    """The findings of one kind. `results` can also be a result folder."""
    if isinstance(results, Path):
        results = ResultFolder.open(results).written_results()
    return [finding for finding in results.conclusions.findings if isinstance(finding, kind)]


def centre_of(results):
    """What lies behind the results that `recoexp.run` and `recoexp.load` return."""
    return results._results
