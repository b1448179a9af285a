"""Whether the advice on click logs holds: trends, windows, forecasts, and the starter.

Give any of the names in `PARTS` to run only those. `trials` takes 25 minutes, and runs only then.
"""

import logging
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any

from measuring import heading, local_copy, row

# isort: split
import numpy as np
import pandas as pd
import yaml
from growth import covered

import recoexp
from recoexp.commands.forecast.command import forecast
from recoexp.commands.init import config_for
from recoexp.loading.load import load
from recoexp.loading.spec import DatasetSpec
from recoexp.runner.opening import open_study
from recoexp.runner.progress import wall_seconds
from recoexp.statistics.intervals import half_width
from recoexp.statistics.repeats import OVERLAP_FOR_ONE_WINDOW, over_repeats

LOGS = {
    "MovieTweetings": {"path": "movietweetings/ratings.dat.gz", "min_rating": 0},
    "Last.fm": {"path": "lastfm/user_artist.dat", "feedback": "interactions"},
    "Beauty": {"path": "sequences/Beauty.txt", "layout": "lists"},
    "Sports": {"path": "sequences/Sports_and_Outdoors.txt", "layout": "lists"},
    "MovieLens 100K": {"path": "ml-100k/u.data", "min_rating": 0},
    "MovieLens 1M": {"path": "ml-1m/ratings.csv.gz", "min_rating": 0},
    "Gowalla": {"path": "gowalla/train.csv.gz"},
}
PLANTED_LOGS = 100
WHOLE = {"n": "1x", "m": "1x", "density": "1x"}


def entry_of(name: str) -> dict[str, Any]:
    return LOGS[name] | {"path": str(local_copy(LOGS[name]["path"]))}


def planted_log(seed: int, *, drifts: bool, n: int = 1500, m: int = 200) -> pd.DataFrame:
    """Fresh users and items in five tastes, over 100 days. With drift, an item has a week's run."""
    rng = np.random.default_rng([seed, 1])
    activity = rng.lognormal(0, 0.6, n)
    users = rng.choice(n, 10 * n, p=activity / activity.sum())
    days = rng.uniform(0, 100, len(users))
    is_their_taste = rng.integers(5, size=m) == users[:, None] % 5
    weights = rng.lognormal(0, 0.8, m) * np.where(is_their_taste, 6, 1)
    if drifts:
        ages = days[:, None] - rng.uniform(-20, 100, m)
        weights *= 0.05 + (ages > 0) * np.exp(-np.abs(ages) / 7)
    items = (weights / rng.exponential(size=weights.shape)).argmax(axis=1)
    return pd.DataFrame({"user": users, "item": items, "timestamp": 1.6e9 + 86_400 * days // 1})


def trends() -> None:
    names = ["popularity", "rp3beta"]
    methods = [*names, *({"name": name, "label": f"{name}+", "trend": "auto"} for name in names)]
    sets: dict[str, list[Any]] = {
        "20 planted logs with drift": [planted_log(seed, drifts=True) for seed in range(20)],
        "20 planted logs without": [planted_log(seed, drifts=False) for seed in range(20)],
        "MovieTweetings": [entry_of("MovieTweetings")],
        "MovieLens 100K": [entry_of("MovieLens 100K")],
        "`movielens-small`": [{"builtin": "movielens-small", "min_rating": 0}],
    }
    heading("nDCG@10 without and with `trend: auto`", "Log", *(f"`{name}`" for name in names))
    for title, logs in sets.items():
        study = {"study": "compare", "methods": methods, "metrics": "ndcg@10"}
        fits = pd.concat(recoexp.run(study | {"datasets": [log]}).tables["fits"] for log in logs)
        means = fits.groupby("method")["ndcg@10"].mean()
        row(title, *(f"{means[name]:.4f}, {means[name + '+']:.4f}" for name in names))


def intervals() -> None:
    methods = ["popularity", "item_knn", {"name": "rp3beta", "trend": {"half_life": 0.03}}]
    grid = {axis: ["0.5x", "1x"] for axis in WHOLE} | {"around": WHOLE}
    studies = {"A sweep": {"grid": grid}, "A comparison": {"study": "compare"}}
    heading("Planted logs: intervals that cover", "Study", "Holdout", "Scores", "Differences")
    for title, drifts, kind in (
        ("A sweep", False, "per_user"),
        ("A sweep", True, "time"),
        ("A comparison", True, "time"),
    ):
        log_of = partial(planted_log, drifts=drifts)
        for count in (3, 10):
            holdout, text = {"kind": kind, "repeats": count}, f"{count} repeats"
            if kind == "time":
                holdout = {"kind": kind, "size": 0.02 * count, "windows": count}
                text = f"{count} windows, with drift"
            keys = studies[title] | {"methods": methods, "metrics": "ndcg@10", "holdout": holdout}
            runs = [
                recoexp.run(keys | {"datasets": [log_of(seed)], "seed": seed})
                for seed in range(200, 200 + PLANTED_LOGS)
            ]
            shares = covered(runs, "summary", "mean"), covered(runs, "pairs", "difference")
            row(title, text, *(f"{share:.1%}" for share in shares))


def periods() -> None:
    """Of 35 windows, how often five in a row hold the mean of the next five in their interval."""
    methods = ["popularity", {"name": "rp3beta", "trend": "auto"}]
    holdout = {"kind": "time", "size": 0.7, "windows": 35}
    study = {"study": "compare", "methods": methods, "metrics": "ndcg@10", "holdout": holdout}
    logs = {name: entry_of(name) for name in ("MovieTweetings", "MovieLens 100K")}
    logs["`movielens-small`"] = {"builtin": "movielens-small", "min_rating": 0}
    heading("Real logs: intervals that hold the next period", "Log", "Covered")
    for name, log in logs.items():
        fits = recoexp.run(study | {"datasets": [log]}).tables["fits"]
        scores = fits.pivot(index="repeat", columns="method", values="ndcg@10").to_numpy()
        is_covered = []
        for start in range(len(scores) - 9):
            first, following = scores[start : start + 5], scores[start + 5 : start + 10]
            found = over_repeats(first, OVERLAP_FOR_ONE_WINDOW)
            miss = np.abs(following.mean(axis=0) - found["mean"])
            is_covered.append(miss <= half_width(found["se"], found["df"]))
        row(name, f"{np.mean(is_covered):.0%}")


def forecasts() -> None:
    """From half of the users, the change in nDCG@10 that all of them bring."""
    found = {}
    for name in ("MovieTweetings", "Last.fm", "Beauty", "Sports"):
        ratings = load(DatasetSpec.model_validate(entry_of(name)), Path()).ratings
        whole = pd.DataFrame({"user": ratings.users, "item": ratings.items})
        tuned: dict[str, Any] = {"tune": "auto", "trials": 10}
        study: dict[str, Any] = {"metrics": "ndcg@10", "holdout": {"repeats": 4}}
        if ratings.times is not None:
            whole["timestamp"] = ratings.times
            tuned["trend"] = "auto"
            del study["holdout"]
        study["methods"] = ["popularity", {"name": "rp3beta"} | tuned, {"name": "item_knn"} | tuned]
        truth = recoexp.run(study | {"study": "compare", "datasets": [whole]}).tables["summary"]
        parts = []
        for seed in (1, 2, 3):
            users = whole["user"].drop_duplicates().sample(frac=0.5, random_state=seed)
            grid = {"n": ["0.25x", "0.5x", "1x"], "m": "1x", "density": "1x"}
            sweep = {"datasets": [whole[whole["user"].isin(users)]], "grid": grid, "seed": seed}
            with tempfile.TemporaryDirectory() as folder:
                recoexp.run(study | sweep, out=folder)
                table = forecast(Path(folder), {"n": "2x", "m": None, "density": None})
            today = table["mean"] / (1 + table["change"])
            parts.append(table.assign(truth=truth["mean"].to_numpy() / today - 1))
        found[name] = pd.concat(parts)
    found["All"] = pd.concat(found.values())
    heading("The change in nDCG@10, in points", "Log", "Off", "Assuming no change", "Covered")
    for name, rows in found.items():
        off, unchanged = (rows["change"] - rows["truth"]).abs().mean(), rows["truth"].abs().mean()
        is_covered = rows["truth"].between(rows["change_low"], rows["change_high"])
        row(name, f"{100 * off:.1f}", f"{100 * unchanged:.1f}", f"{is_covered.mean():.0%}")


def starter_of(name: str, folder: Path) -> Path:
    (folder / "data.yaml").write_text(yaml.safe_dump({"datasets": [entry_of(name)]}))
    path = folder / "sweep.yaml"
    path.write_text(config_for(str(folder / "data.yaml"), path))
    return path


def starters() -> None:
    heading("The starter, on two cores", "Log", "Interactions", "Tuned", "Estimate, s", "Took, s")
    for name in ("MovieTweetings", "Last.fm", "Beauty", "MovieLens 1M", "Gowalla"):
        with tempfile.TemporaryDirectory() as folder:
            path = starter_of(name, Path(folder))
            study = open_study(path)
            expected = study.expected_seconds(study.tasks())
            started = time.perf_counter()
            results = recoexp.run(path, out=Path(folder, "results"), jobs=2)
            seconds = time.perf_counter() - started
        [facts] = results.manifest["data"].values()
        tuned = ", ".join(f"`{entry.label}`" for entry in study.config.methods if entry.tune)
        estimate = wall_seconds(expected, cores=2)
        row(name, f"{facts['ratings']:,}", tuned, f"{estimate:.0f}", f"{seconds:.0f}")


def trials() -> None:
    heading("The starter against 100 trials, in its worst cell", "Log", "Any method", "Its best")
    for name in ("Last.fm", "Beauty"):
        with tempfile.TemporaryDirectory() as folder:
            config = yaml.safe_load(starter_of(name, Path(folder)).read_text())
        tuned = [entry for entry in config["methods"] if "tune" in entry]
        means = []
        for methods in (tuned, [entry | {"trials": 100} for entry in tuned]):
            summary = recoexp.run(config | {"methods": methods}).tables["summary"]
            summary = summary[summary["metric"] == "ndcg@10"]
            means.append(summary.pivot(index=list(WHOLE), columns="method", values="mean"))
        few, many = means
        gaps = (few / many).min(axis=None), (few.max(axis=1) / many.max(axis=1)).min()
        row(name, *(f"{gap - 1:+.1%}" for gap in gaps))


PARTS = {part.__name__: part for part in (trends, intervals, periods, forecasts, starters, trials)}

if __name__ == "__main__":
    if not local_copy("."):
        sys.exit("Set RECOEXP_TEST_DATA to the folder of published data. See docs/development.md.")
    logging.disable(logging.WARNING)
    for part in sys.argv[1:] or ["trends", "intervals", "periods", "forecasts", "starters"]:
        PARTS[part]()
