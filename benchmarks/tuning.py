"""What `tune: auto` gives on the test set, beside the defaults and the best of a fine grid."""

import itertools
import logging
import sys

from measuring import heading, local_copy, row

# isort: split
import numpy as np
import pandas as pd
from growth import frame_of

import recoexp

# Wider than the ranges of `auto`.
GRIDS = {
    "ease": {"reg": np.geomspace(1, 10**5, 21).round(1).tolist()},
    "item_knn": {
        "k": [10, 30, 100, 300, 1000, 3000],
        "shrinkage": [0, 3, 10, 30, 100, 1000, 10**4],
    },
    "rp3beta": {"k": [50, 200, 1000], "alpha": [0.2, 0.5, 0.8, 1.1], "beta": [0, 0.2, 0.4, 0.6]},
}
RATING_METHODS = ["bias", "knn", "mf", "als", "soft_impute"]


def parts(whole: pd.DataFrame) -> dict[str, pd.DataFrame]:
    users = whole["user"].drop_duplicates().sample(frac=0.25, random_state=1)
    return {
        "all": whole,
        "a quarter of the users": whole[whole["user"].isin(users)],
        "a quarter of the rows": whole.sample(frac=0.25, random_state=1),
    }


def means(frame: pd.DataFrame, methods: list[object], metric: str, repeats: int) -> pd.Series:
    config = {"study": "compare", "datasets": [frame], "methods": methods, "metrics": metric}
    summary = recoexp.run(config | {"holdout": {"repeats": repeats}}).tables["summary"]
    return summary.set_index("method")["mean"]


def lists(movielens: pd.DataFrame) -> None:
    heading("nDCG@10, against the best of a fine grid", "Data", *(f"`{name}`" for name in GRIDS))
    sets = {"MovieLens 100K": movielens}
    lastfm = local_copy("lastfm/user_artist.dat")
    if lastfm:
        sets["Last.fm"] = frame_of({"path": str(lastfm), "feedback": "interactions"})
    for title, whole in sets.items():
        for size, frame in parts(whole[["user", "item"]]).items():
            cells = []
            for name, grid in GRIDS.items():
                methods: list[object] = [name, {"name": name, "label": "tuned", "tune": "auto"}]
                for i, values in enumerate(itertools.product(*grid.values())):
                    params = dict(zip(grid, values, strict=True))
                    methods.append({"name": name, "label": f"grid {i}", "params": params})
                found = means(frame, methods, "ndcg@10", repeats=2 if size == "all" else 4)
                shares = found / found.filter(like="grid").max() - 1
                cells.append(f"{shares['tuned']:+.1%} ({shares[name]:+.1%} untuned)")
            row(f"{title}, {size}", *cells)


def ratings(movielens: pd.DataFrame) -> None:
    names = [f"`{name}`" for name in RATING_METHODS]
    heading("RMSE on MovieLens 100K, tuned against untuned", "Ratings", *names, "Mean")
    for count, repeats in ((1500, 20), (6000, 10), (25_000, 6), (100_000, 4)):
        users = movielens["user"] < movielens["user"].nunique() * (count / len(movielens)) ** 0.5
        frame = movielens[users].sample(min(count, users.sum()), random_state=1)
        # A method's label seeds it, so the two runs differ only in the tuning.
        untuned = means(frame, list(RATING_METHODS), "rmse", repeats)
        tuned = means(frame, [{"name": n, "tune": "auto"} for n in RATING_METHODS], "rmse", repeats)
        changes = tuned / untuned - 1
        row(f"{len(frame):,}", *(f"{change:+z.2%}" for change in [*changes, changes.mean()]))


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    copy = local_copy("ml-100k")
    ml_100k = frame_of({"builtin": "ml-100k", "path": copy and str(copy)})
    for part in (ratings, lists):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part(ml_100k)
