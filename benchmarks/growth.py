"""Whether a sweep of real subsamples holds where the truth is known.

A third of a data set is swept, and its forecast is held against the holdout error on the whole.
Planted data sets are swept too, and their intervals are held against the population's errors.
"""

import logging
import sys
import tempfile
from pathlib import Path
from typing import Any

from measuring import heading, local_copy, row

# isort: split
import numpy as np
import pandas as pd

import recoexp
from recoexp.commands.forecast.command import forecast
from recoexp.loading.load import load
from recoexp.loading.spec import DatasetSpec

METHODS = ["bias", "knn", "mf", "als"]
PLANTED_METHODS = ["mean", "bias", "als"]
PLANTED_STUDIES = 100
SEEDS = [1, 2, 3]


def frame_of(entry: dict[str, Any]) -> pd.DataFrame:
    ratings = load(DatasetSpec.model_validate(entry), Path()).ratings
    return pd.DataFrame({"user": ratings.users, "item": ratings.items, "rating": ratings.values})


def third_of(whole: pd.DataFrame, factor: str, seed: int) -> pd.DataFrame:
    """A third of the users for the factor n, and a third of the ratings for density."""
    if factor == "density":
        return whole.sample(frac=1 / 3, random_state=seed)
    users = whole["user"].drop_duplicates().sample(frac=1 / 3, random_state=seed)
    return whole[whole["user"].isin(users)]


def entry_of(frame: pd.DataFrame) -> dict[str, Any]:
    return {"frame": frame, "scale": [frame["rating"].min(), frame["rating"].max()]}


def forecasts(whole: pd.DataFrame, seeds: list[int], **keys: Any) -> pd.DataFrame:
    """Each method's forecast from each third, beside the `truth` and the error `today`."""
    study = {"methods": METHODS, "metrics": "mae"}
    compared = recoexp.run(study | {"study": "compare", "datasets": [entry_of(whole)]})
    truth = compared.tables["summary"]["mean"].to_numpy()
    parts = []
    for factor in ("n", "density"):
        for seed in seeds:
            sweep = {"population": "real", "datasets": [entry_of(third_of(whole, factor, seed))]}
            with tempfile.TemporaryDirectory() as folder:
                recoexp.run(study | sweep | {"seed": seed} | keys, out=folder)
                asked = {"n": None, "m": None, "density": None} | {factor: "3x"}
                table = forecast(Path(folder), asked)
            today = table["mean"] / (1 + table["change"])
            parts.append(table.assign(factor=factor, truth=truth, today=today))
    return pd.concat(parts)


def scores(rows: pd.DataFrame) -> dict[str, float]:
    return {
        "Off, on average": (rows["mean"] / rows["truth"] - 1).abs().mean(),
        "At worst": (rows["mean"] / rows["truth"] - 1).abs().max(),
        "Assuming no change": (rows["today"] / rows["truth"] - 1).abs().mean(),
        "Covered": rows["truth"].between(rows["low"], rows["high"]).mean(),
        "Half-width": (rows["high"] / rows["mean"] - 1).median(),
    }


def thirds(entries: dict[str, dict[str, Any]]) -> None:
    found = {}
    for name, entry in entries.items():
        rows = forecasts(frame_of(entry), SEEDS)
        found[f"{name}, a third of the users"] = rows[rows["factor"] == "n"]
        found[f"{name}, a third of the ratings"] = rows[rows["factor"] == "density"]
    found["All"] = pd.concat(found.values())
    heading("Forecasts of the whole", "From", *scores(found["All"]))
    for title, rows in found.items():
        row(title, *(f"{share:.1%}" for share in scores(rows).values()))


def planted_ratings(seed: int, n: int = 300, m: int = 120) -> pd.DataFrame:
    """Fresh users and items, with effects, two factors, and their own activity and noise."""
    rng = np.random.default_rng(seed)
    chances = 0.15 * np.outer(rng.lognormal(0, 0.5, n), rng.lognormal(0, 0.6, m))
    users, items = np.nonzero(rng.random((n, m)) < chances)
    signal = rng.normal(0, 0.4, (n, 1)) + rng.normal(0, 0.5, m)
    signal += rng.normal(0, 0.6, (n, 2)) @ rng.normal(0, 0.6, (2, m))
    noise = rng.normal(0, 0.6 * rng.lognormal(0, 0.3, n)[users])
    stars = np.clip(np.rint(3.3 + signal[users, items] + noise), 1, 5)
    return pd.DataFrame({"user": users, "item": items, "rating": stars})


def planted_coverage(studies: int, **keys: Any) -> dict[str, float]:
    """The share of intervals that hold the mean over all the studies, which is the population's."""
    grid = {"n": ["0.5x", "1x"], "m": ["0.5x", "1x"], "density": ["0.5x", "1x"]}
    study = {"population": "real", "grid": grid, "methods": PLANTED_METHODS, "metrics": "mae"}
    runs = []
    for seed in range(studies):
        runs.append(recoexp.run(study | {"datasets": [planted_ratings(seed)], "seed": seed} | keys))
    return {
        "Errors": covered(runs, "summary", "mean"),
        "Differences": covered(runs, "pairs", "difference"),
        "Last doublings": covered(runs, "gains", "change"),
    }


def covered(runs: list[recoexp.Results], table: str, value: str) -> float:
    values, low, high = (
        np.array([run.tables[table][column] for run in runs])
        for column in (value, "ci_low", "ci_high")
    )
    truth = values.mean(axis=0)
    return np.mean((low <= truth) & (truth <= high))


def planted() -> None:
    holdouts = {
        "Ten random holdouts": {},
        "Three": {"repeats": 3},
        "One, per user": {"kind": "per_user", "repeats": 1},
    }
    found = {
        name: planted_coverage(PLANTED_STUDIES, holdout=keys) for name, keys in holdouts.items()
    }
    heading("Planted data: intervals that cover", "Holdout", *next(iter(found.values())))
    for name, shares in found.items():
        row(name, *(f"{share:.1%}" for share in shares.values()))


def main() -> None:
    folder = local_copy(".")
    if not folder:
        sys.exit("Set RECOEXP_TEST_DATA to the folder of published data. See docs/development.md.")
    logging.disable(logging.WARNING)
    entries = {
        "MovieLens 100K": {"path": str(folder / "ml-100k" / "u.data")},
        "InstEval": {"builtin": "insteval"},
        "MovieLens 1M": {"path": str(folder / "ml-1m" / "ratings.csv.gz")},
    }
    thirds(entries)
    planted()


if __name__ == "__main__":
    main()
