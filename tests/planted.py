"""Ratings with a known structure, and small studies on them."""

import contextlib
from dataclasses import replace

import numpy as np
import pandas as pd
import yaml

import recoexp
from recoexp.data.covariates import Covariates
from recoexp.data.dataset import Dataset
from recoexp.data.ratings import Pairs, Ratings
from recoexp.data.scale import Scale
from recoexp.methods.registry import built_in
from recoexp.runner.opening import open_study


def planted_matrix(n=60, m=40, seed=0, noise=0.4):
    """Effects, two factors and noise, in stars from 1 to 5."""
    rng = np.random.default_rng(seed)
    signal = 3.2 + rng.normal(0, 0.5, (n, 1)) + rng.normal(0, 0.5, m)
    signal += rng.normal(0, 0.75, (n, 2)) @ rng.normal(0, 0.75, (2, m))
    return np.clip(np.rint(signal + rng.normal(0, noise, (n, m))), 1, 5)


def thinned(matrix, density, seed=0):
    return np.where(np.random.default_rng([seed, 1]).random(matrix.shape) < density, matrix, np.nan)


def ratings_of(matrix, covariates=None, scale=None):
    users, items = (index.astype(np.int32) for index in np.nonzero(~np.isnan(matrix)))
    values = matrix[users, items].astype(float)
    covariates = covariates or Covariates()
    return Ratings(users, items, matrix.shape, covariates, values, scale or Scale.of(values))


def dataset_of(matrix):
    ids = (np.arange(size).astype(str).astype(object) for size in matrix.shape)
    return Dataset("planted", ratings_of(matrix), *ids)


def all_pairs(ratings):
    users, items = np.indices(ratings.shape, np.int32).reshape(2, -1)
    return Pairs(users, items, ratings.shape, ratings.covariates)


def fitted(name, train, seed=0, **params):
    return built_in(name)(**params).fit(train, np.random.default_rng(seed))


def predicted(name, train, seed=0, **params):
    """Every cell, unclipped."""
    return fitted(name, train, seed, **params)(all_pairs(train)).reshape(train.shape)


def write_ratings(path, matrix):
    users, items = np.nonzero(~np.isnan(matrix))
    table = pd.DataFrame({"user": users + 1, "item": items + 1, "rating": matrix[users, items]})
    table.to_csv(path, index=False)


def write_config(folder, name="study.yaml", **keys):
    """By default a tiny sweep of ratings.csv, which is written too if it is absent."""
    if not (folder / "ratings.csv").exists():
        write_ratings(folder / "ratings.csv", thinned(planted_matrix(), 0.5))
    config = {"datasets": [{"path": "ratings.csv"}], "methods": ["mean", "bias"]}
    if keys.get("study", "sweep") == "sweep":
        config["completion"] = {"params": {"sweeps": 10}}
        config["grid"] = {"n": [30], "m": [20], "density": [0.4]}
        config["holdout"] = {"repeats": 3}
    (folder / name).write_text(yaml.safe_dump(config | keys, sort_keys=False))
    return folder / name


def run_study(folder, **keys):
    """The tables of the study that `write_config` gives. As a dict, it draws no figure."""
    config = yaml.safe_load(write_config(folder, **keys).read_text())
    with contextlib.chdir(folder):
        tables = recoexp.run(config).tables
    assert "failures" not in tables, list(tables["failures"]["error"])
    return tables


def keys_of(folder, **keys):
    """The keys of that study's fits, without those for fidelity."""
    tasks = open_study(write_config(folder, **keys)).tasks()
    return {fit.key for task in tasks for fit in task.fits if "n" in fit.where}


def planted_clicks(n=120, m=70, seed=0, tastes=4):
    """A log of clicks, in which each user mostly picks from one group of items."""
    rng = np.random.default_rng(seed)
    is_own = np.arange(n)[:, None] % tastes == np.arange(m) % tastes
    users, items = np.nonzero(rng.random((n, m)) < np.where(is_own, 0.55, 0.03))
    times = 1_600_000_000 + rng.integers(0, 10**7, len(users))
    return pd.DataFrame({"user": users + 1, "item": items + 1, "timestamp": times})


def likes_of(is_like):
    """A 0/1 matrix as interactions."""
    return replace(ratings_of(np.where(is_like, 1.0, np.nan)), are_interactions=True)


DAY = 86_400
FIRST_DAY = 1_704_067_200  # 2024-01-01


def planted_log(seed=0, *, drifts=True, n=500, m=90, rows=6000):
    """Clicks over 60 days. With drift, an item is liked most in the week after its release."""
    rng = np.random.default_rng(seed)
    users, days = rng.integers(n, size=rows), rng.uniform(0, 60, rows)
    weights = rng.lognormal(0, 0.7, m) * np.where(np.arange(m) % 4 == users[:, None] % 4, 5, 1)
    if drifts:
        ages = days[:, None] - rng.uniform(-10, 60, m)
        weights *= (ages > 0) * (0.02 + np.exp(-np.abs(ages) / 4))
    items = (weights / rng.exponential(size=weights.shape)).argmax(axis=1)
    log = pd.DataFrame({"user": users + 1, "item": items + 1, "timestamp": FIRST_DAY + DAY * days})
    return log.astype(int).sort_values("timestamp").drop_duplicates(["user", "item"])
