"""Whether a sweep's conclusions hold where the truth is known.

A real matrix with no missing cell is thinned, and the sweep of what is left is held against the
sweep of the whole. Ratings that are pure noise must give no finding of a gain.
"""

import logging
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from measuring import heading, local_copy, row

# isort: split
import numpy as np
import pandas as pd

import recoexp
from recoexp.arrays import Floats

METHODS = ["mean", "bias", "knn", "mf", "als", "soft_impute"]
DENSITIES = [0.05, 0.15, 0.45]
SEEDS = [1, 2, 3]
USERS = 2000
CORNER_USERS = [400, 1600]
TRUE_REPEATS = 30  # so that the truth's own sampling error is small beside the intervals
EQUAL = 0.002  # two methods whose true errors differ by a smaller share are as good as equal
SHOWN_EQUAL = 0.005  # an interval within this share of 0 shows that
WORSE = 0.005  # advice is wrong if the best method is truly better by more

CELL = ["n", "m", "density"]
Tables = dict[str, pd.DataFrame]


class Run(NamedTuple):
    """The tables of a thinned matrix's sweep, and those that it is held against."""

    found: Tables
    truth: Tables
    paired: Tables  # of the whole matrix, on the same shuffles, NAs and holdouts as `found`


def complete_matrices(folder: Path) -> dict[str, Floats]:
    spi = pd.read_csv(folder / "spi" / "complete.csv.gz", index_col=0).to_numpy(np.float64)
    jester = np.loadtxt(folder / "jester" / "complete-users.csv", delimiter=",")[:, 1:]
    return {"spi": spi, "Jester": jester}


def thinned(matrix: Floats, share: float, seed: int, *, skewed: bool = False) -> Floats:
    """Keep this share of the cells. If `skewed`, users and items have log-normal weights."""
    rng = np.random.default_rng([seed, round(1000 * share)])
    waits = rng.standard_exponential(matrix.shape)
    if skewed:
        waits /= np.outer(*(rng.lognormal(0, 0.8, size) for size in matrix.shape))
    return np.where(waits <= np.quantile(waits, share), matrix, np.nan)


def frame_of(matrix: Floats) -> pd.DataFrame:
    users, items = np.nonzero(~np.isnan(matrix))
    return pd.DataFrame({"user": users, "item": items, "rating": matrix[users, items]})


def sweep(matrix: Floats, seed: int, grid: dict[str, Any], **keys: Any) -> recoexp.Results:
    scale = [float(np.nanmin(matrix)), float(np.nanmax(matrix))]
    dataset = {"name": "ratings", "frame": frame_of(matrix), "scale": scale}
    config = {"datasets": [dataset], "grid": grid, "methods": METHODS, "metrics": ["mae_hidden"]}
    return recoexp.run(config | {"seed": seed} | keys)


def beside_truth(found: Tables, truth: Tables) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows of the summary and of the pairs, each with the column `truth`."""
    key = [*CELL, "metric", "method"]
    true_means = truth["summary"][key].assign(truth=truth["summary"]["mean"])
    errors = found["summary"].merge(true_means, on=key)
    true_pairs = truth["pairs"][[*key, "other"]].assign(truth=truth["pairs"]["difference"])
    pairs = found["pairs"].merge(true_pairs, on=[*key, "other"])
    return errors, pairs.merge(errors[[*key, "mean"]], on=key)


def scores(runs: list[Run]) -> dict[str, float]:
    """How well these runs agree with the truth, as shares."""
    compared = [beside_truth(run.found, run.truth) for run in runs]
    errors, pairs = (pd.concat(rows) for rows in zip(*compared, strict=True))
    paired = pd.concat(beside_truth(run.found, run.paired)[0] for run in runs)
    gain_misses = pd.concat(_dense_gain(run.found) - _dense_gain(run.truth) for run in runs)
    advice = pd.concat(map(_advice_beside_truth, runs))
    decided = pairs[(pairs["ci_low"] > 0) | (pairs["ci_high"] < 0)]
    equal = pairs[pairs["truth"].abs() <= EQUAL * pairs["mean"]]
    reach = equal[["ci_low", "ci_high"]].abs().max(axis=1)
    return {
        "`knn`'s gain at density 0.45, less the true one": gain_misses.mean(),
        "The same, without its sign": gain_misses.abs().mean(),
        "Gap to the truth": (errors["mean"] / errors["truth"] - 1).abs().mean(),
        "The same, on paired repeats": (paired["mean"] / paired["truth"] - 1).abs().mean(),
        "Errors covered": _coverage(errors),
        "Errors' half-width": _median_half_width(errors),
        "Differences covered": _coverage(pairs),
        "Differences' half-width": _median_half_width(pairs),
        "Exclude 0": len(decided) / len(pairs),
        "Of those, wrong sign": (decided["difference"] * decided["truth"] < 0).mean(),
        "Equal pairs shown to be so": (reach <= SHOWN_EQUAL * equal["mean"]).mean(),
        "Supported": errors["supported"].mean(),
        "Advice undecided": (advice["reason"] == "undecided").mean(),
        "Advice worse than the best": (advice["regret"] > WORSE).mean(),
    }


def _advice_beside_truth(run: Run) -> pd.DataFrame:
    """With `regret`: the share by which a decided cell's method is truly behind the best."""
    errors = run.truth["summary"]
    regrets = errors["mean"] / errors.groupby(CELL)["mean"].transform("min") - 1
    regrets = errors[CELL].assign(use=errors["method"], regret=regrets)
    advice = run.found["advice"]
    advice = advice.assign(use=advice["use"].where(advice["reason"] != "undecided", ""))
    return advice.merge(regrets, how="left", on=[*CELL, "use"])


def _dense_gain(tables: Tables) -> pd.Series:
    """The share of the error of `bias` that `knn` saves, in each cell of the highest density."""
    errors = tables["summary"].pivot(index=CELL, columns="method", values="mean")
    gains = 1 - errors["knn"] / errors["bias"]
    return gains.xs(max(DENSITIES), level="density")


def _coverage(rows: pd.DataFrame) -> float:
    return rows["truth"].between(rows["ci_low"], rows["ci_high"]).mean()


def _median_half_width(rows: pd.DataFrame) -> float:
    return ((rows["ci_high"] - rows["ci_low"]) / 2 / rows["mean"]).median()


def named_winners(found: Tables, truth: Tables) -> tuple[int, int]:
    """How many cells name a winner, and how many of those are not the truly best method."""
    true_best = truth["summary"].sort_values("mean").drop_duplicates(CELL)
    winners = found["winners"].query("standing == 'winner'")
    right = winners.merge(true_best, on=[*CELL, "method"])
    return len(winners), len(winners) - len(right)


def true_sweep(matrix: Floats, grid: dict[str, Any]) -> Tables:
    return sweep(matrix, 0, grid, holdout={"repeats": TRUE_REPEATS}).tables


def thinned_run(
    matrix: Floats, kept: Floats, seed: int, grid: dict[str, Any], truth: Tables
) -> Run:
    """The sweep of the `kept` part of a matrix."""
    has_ratings = ~np.isnan(kept).all(axis=1)  # the shuffles depend on the number of users
    paired = sweep(matrix[has_ratings], seed, grid).tables
    return Run(sweep(kept, seed, grid).tables, truth, paired)


def thinned_matrices(matrices: dict[str, Floats]) -> None:
    settings: dict[str, list[Run]] = {}
    for name, whole in matrices.items():
        matrix = whole[:USERS]
        grid = {"n": CORNER_USERS, "m": matrix.shape[1], "density": DENSITIES}
        truth = true_sweep(matrix, grid)
        for title, share, skewed in (("10%, even", 0.1, False), ("20%, skewed", 0.2, True)):
            runs = []
            for seed in SEEDS:
                kept = thinned(matrix, share, seed, skewed=skewed)
                runs.append(thinned_run(matrix, kept, seed, grid, truth))
            settings[f"{name}, {title}"] = runs
    settings["All"] = [run for runs in settings.values() for run in runs]

    table = pd.DataFrame({title: scores(runs) for title, runs in settings.items()})
    heading("Thinned matrices, beside the whole", "", *table)
    for measure, shares in table.iterrows():
        row(measure, *(f"{share:.2%}" for share in shares))


def fidelity_gaps(folder: Path) -> None:
    heading("The largest gap in fidelity of any seed", "Ratings", *METHODS)
    config = {
        "grid": {"n": 600, "m": 600, "density": 0.2},  # so large that fidelity uses all ratings
        "methods": METHODS,
        "completion": {"draws": 1},  # fidelity is that of the first draw
        "holdout": {"repeats": 1},
    }
    movielens = {"builtin": "ml-100k", "path": str(folder / "ml-100k")}
    for dataset in (movielens, {"builtin": "movielens-small"}, {"builtin": "insteval"}):
        runs = [recoexp.run(config | {"datasets": [dataset], "seed": seed}) for seed in SEEDS]
        gaps = pd.concat(run.tables["fidelity"] for run in runs).set_index("method")["gap"]
        row(dataset["builtin"], *(f"{max(gaps[method], key=abs):+.2%}" for method in METHODS))


def sparse_matrix(jester: Floats) -> None:
    heading(
        "1.5% of Jester", "Seed", "Cells", "Supported", "Name a winner", "A wrong one", "Covered"
    )
    grid = {"n": CORNER_USERS, "m": 100, "density": [0.015, *DENSITIES]}
    truth = true_sweep(jester, grid)
    for seed in SEEDS:
        found = sweep(thinned(jester, 0.015, seed), seed, grid).tables
        errors, _ = beside_truth(found, truth)
        cells = errors.drop_duplicates(CELL)
        counts = (len(cells), cells["supported"].sum(), *named_winners(found, truth))
        row(seed, *counts, f"{_coverage(errors):.0%}")


def noise_sets(folder: Path, seed: int) -> Iterator[tuple[str, pd.DataFrame]]:
    """Ratings that say nothing of their users and items."""
    rng = np.random.default_rng(seed)
    path = folder / "book-crossing" / "BX-Book-Ratings-excerpt.csv"
    books = pd.read_csv(path, sep=";", names=["user", "item", "rating"], encoding="latin-1")
    books = books.query("rating > 0")
    yield "shuffled Book-Crossing", books.assign(rating=rng.permutation(books["rating"]))
    yield "two random ratings per user", two_random_ratings_per_user(rng)


def two_random_ratings_per_user(rng: np.random.Generator) -> pd.DataFrame:
    users = np.arange(3000).repeat(2)
    items = np.concatenate([rng.choice(500, 2, replace=False) for _ in range(3000)])
    return pd.DataFrame({"user": users, "item": items, "rating": rng.integers(1, 6, len(users))})


def pure_noise(folder: Path) -> None:
    heading(
        "Pure noise",
        "Ratings",
        "Seed",
        "Cells",
        "Supported",
        "Advice `leads`",
        "Largest significant lead over `mean`",
        "Largest significant gain of a doubling",
    )
    grid = {"n": [200, 800], "m": [100, 400], "density": [0.02, 0.2]}
    findings = []
    for seed in SEEDS:
        for name, ratings in noise_sets(folder, seed):
            config = {"datasets": [{"name": name, "frame": ratings}], "grid": grid, "seed": seed}
            results = recoexp.run(config | {"methods": METHODS, "metrics": ["mae_hidden"]})
            means = results.tables["summary"].query("method == 'mean' and supported")
            leads = results.tables["pairs"].merge(means[[*CELL, "method", "mean"]])
            lead = (leads["ci_low"] / leads["mean"]).clip(lower=0).max()
            gains = results.tables["factors"].query("method == 'bias'")
            gain = (-gains["per_doubling_high"]).clip(lower=0).max()
            leading = (results.tables["advice"]["reason"] == "leads").sum()
            row(name, seed, 8, len(means), leading, f"{lead:.1%}", f"{gain:.1%}")
            findings += results.findings
    print("\nTheir findings:\n")
    for finding in findings:
        print(f"- {finding}")


def main() -> None:
    folder = local_copy(".")
    if not folder:
        sys.exit("Set RECOEXP_TEST_DATA to the folder of published data. See docs/development.md.")
    logging.disable(logging.WARNING)
    matrices = complete_matrices(folder)
    thinned_matrices(matrices)
    fidelity_gaps(folder)
    sparse_matrix(matrices["Jester"])
    pure_noise(folder)


if __name__ == "__main__":
    main()
