"""Time and memory as the ratings grow."""

import shutil
import sys
import tempfile
from pathlib import Path

from measuring import RECOEXP, ROOT, heading, local_copy, measure, row

# isort: split
import numpy as np
import pandas as pd
import yaml

from recoexp.data.covariates import Covariates
from recoexp.data.ratings import Ratings
from recoexp.data.scale import Scale
from recoexp.methods.registry import built_in
from recoexp.numerics.kernels import cpu_seconds
from recoexp.simulation.sprinkling import sprinkle

METHODS = ["bias", "mf", "als"]


def generated(count: int) -> Ratings:
    """Stars made from effects, three factors and noise. A user has 100, and an item 500."""
    rng = np.random.default_rng(0)
    shape = (count // 100, max(count // 500, 200))
    users, items = np.divmod(sprinkle(shape, count, rng), shape[1])
    users = users.astype(np.int32)
    items = items.astype(np.int32)
    # Row 0 holds the effects, and the other rows hold the factors.
    p = rng.normal(0, 0.5, (4, shape[0]))
    q = rng.normal(0, 0.5, (4, shape[1]))
    interactions = sum(p[k][users] * q[k][items] for k in (1, 2, 3))
    signal = 3.4 + p[0][users] + q[0][items] + interactions
    values = np.clip(np.rint(signal + rng.normal(0, 0.7, count)), 1, 5)
    return Ratings(users, items, shape, Covariates(), values, Scale(1, 5, 1))


def fit_seconds(name: str, ratings: Ratings) -> float:
    train = ratings.take(slice(None))
    started = cpu_seconds()
    built_in(name)().fit(train, np.random.default_rng(1))
    return cpu_seconds() - started


def growth(folder: Path) -> None:
    heading(
        "CPU seconds of one fit", "Method", "100,000 ratings", "1 million", "10 million", "Steps"
    )
    sizes = [generated(10**power) for power in (5, 6, 7)]
    for name in METHODS:
        # The sizes take turns, so that a slow spell of the machine falls on all of them.
        rounds = []
        for _ in range(7):
            rounds.append([fit_seconds(name, ratings) for ratings in sizes])
        seconds = np.median(rounds, axis=0)
        steps = f"{seconds[1] / seconds[0]:.1f}×, {seconds[2] / seconds[1]:.1f}×"
        row(f"`{name}`", *(f"{median:.3g}" for median in seconds), steps)


def run(folder: Path, title: str, config: dict[str, object]) -> None:
    (folder / "study.yaml").write_text(yaml.safe_dump(config))
    done = measure(*RECOEXP, "run", folder / "study.yaml", "--out", folder / "out", "--jobs", 2)
    row(title, f"{done.seconds:.0f}", f"{done.largest_gb:.2f}", f"{done.total_gb:.2f}")


def write_ten_million(path: Path) -> None:
    ratings = generated(10**7)
    columns = {"user": ratings.users, "item": ratings.items, "rating": ratings.values.astype(int)}
    pd.DataFrame(columns).to_csv(path, index=False)


def large_runs(folder: Path) -> None:
    heading(
        "Large runs, on two workers", "Run", "Seconds", "Largest process, GB", "All together, GB"
    )
    write_ten_million(folder / "large.csv")
    grid = {"n": 50_000, "m": 10_000, "density": 0.01}
    config = {"datasets": [{"path": "large.csv"}], "grid": grid, "methods": METHODS}
    run(folder, "10 million ratings: aEst, fidelity, and 10 repeats of a 5-million cell", config)
    jester = local_copy("jester/jester-data-1.csv.zip")
    if not jester:
        row("Jester", "skipped: RECOEXP_TEST_DATA is not set")
        return
    dataset = {"path": str(jester), "layout": "wide", "ignore": [1], "missing": [99]}
    methods = [{"name": "knn", "params": {"by": "user"}}]
    config = {
        "study": "compare",
        "datasets": [dataset],
        "methods": methods,
        "holdout": {"repeats": 1},
    }
    run(folder, "User-based `knn` on all 24,983 Jester users", config)


def write_clicks(path: Path, count: int, shape: tuple[int, int]) -> None:
    """A log in the order of time, with some repeats.

    A few users are very active, and a few items very popular. Half of a user's clicks go to one of
    50 genres.
    """
    rng = np.random.default_rng(0)
    activity, appeal = rng.lognormal(0, 1, shape[0]), rng.lognormal(0, 1.5, shape[1])
    activity, appeal = activity / activity.sum(), appeal / appeal.sum()
    in_genre, size = shape[1] // 50, min(count, 10**6)
    for first in range(0, count, size):  # this process must stay small
        users = rng.permutation(np.arange(shape[0]).repeat(rng.multinomial(size, activity)))
        clicked = rng.permutation(np.arange(shape[1]).repeat(rng.multinomial(size, appeal)))
        own = users % 50 * in_genre + (in_genre * rng.random(size) ** 2).astype(int)
        clicked = np.where(rng.random(size) < 0.5, own, clicked)
        times = 1_600_000_000 + (first + np.arange(size)) * 10**8 // count
        rows = pd.DataFrame({"user": users, "item": clicked, "timestamp": times})
        rows.to_csv(path, index=False, mode="a" if first else "w", header=not first)


def hundred_million(folder: Path) -> None:
    heading("One split, on two cores", "Run", "Seconds", "Largest process, GB", "All together, GB")
    write_clicks(folder / "clicks.csv", 105_000_000, (10**6, 10**5))  # some repeat a pair
    config = {"study": "compare", "methods": ["popularity", "rp3beta", "ials"]}
    config |= {"datasets": [{"path": "clicks.csv"}], "holdout": {"repeats": 1}}
    run(folder, "100 million interactions", config)


def top_n_runs(folder: Path) -> None:
    heading("Top-N, on two workers", "Run", "Seconds", "Largest process, GB", "All together, GB")
    write_clicks(folder / "clicks.csv", 10**7, (10**5, 20_000))
    config = {"study": "compare", "methods": ["popularity", "item_knn", "rp3beta", "ials"]}
    large = {"datasets": [{"path": "clicks.csv"}], "holdout": {"repeats": 1}}
    run(folder, "10 million interactions, one split", config | large)
    lastfm = local_copy("lastfm/user_artist.dat")
    if not lastfm:
        row("Last.fm", "skipped: RECOEXP_TEST_DATA is not set")
        return
    config["datasets"] = [{"path": str(lastfm), "feedback": "interactions"}]
    run(folder, "Last.fm, ten splits", config)


def many_fits_and_rows(folder: Path) -> None:
    heading("Many fits, and many rows", "Command", "CPU seconds", "Largest process, GB")
    methods = [{"name": "bias", "label": f"b{i}", "params": {"reg_user": i}} for i in range(1, 26)]
    grid = {
        "n": list(range(40, 155, 5)),
        "m": [40, 50, 60, 70, 80],
        "density": [0.1, 0.2, 0.3, 0.4],
    }
    config = {"datasets": ["insteval"], "completion": {"params": {"sweeps": 40}}, "grid": grid}
    (folder / "many.yaml").write_text(yaml.safe_dump(config | {"methods": methods}))
    measure(*RECOEXP, "run", folder / "many.yaml", "--out", folder / "many")
    shutil.rmtree(folder / "many" / ".recoexp" / "cache")
    shutil.copytree(folder / "many", folder / "copy")

    rng = np.random.default_rng(0)
    for part in range(20):  # this process must stay small, as a child's peak starts from its size
        table = pd.DataFrame(rng.normal(size=(50_000, 21)).round(3)).add_prefix("x")
        table["x0"] = table.iloc[:, :6].sum(axis=1).round(3)
        table.to_csv(folder / "t.csv", index=False, mode="a", header=part == 0)
    select = {"study": "select", "datasets": [{"path": "t.csv", "layout": "table", "target": "x0"}]}
    (folder / "select.yaml").write_text(yaml.safe_dump(select))
    quick = ROOT / "configs" / "quick.yaml"
    measure(*RECOEXP, "run", quick, "--out", folder / "compiling")
    for title, *arguments in (
        ("`report` on 115,000 fits of 25 methods", "report", folder / "many"),
        ("`verify` on the same", "verify", folder / "many", folder / "copy"),
        (
            "`select`, 20 features and 1 million rows",
            "run",
            folder / "select.yaml",
            "--out",
            folder / "s",
        ),
        ("`configs/quick.yaml`, kernels compiled", "run", quick, "--out", folder / "quick"),
    ):
        done = measure(*RECOEXP, *arguments)
        row(title, f"{done.cpu_seconds:.1f}", f"{done.largest_gb:.2f}")


if __name__ == "__main__":
    for part in (many_fits_and_rows, large_runs, top_n_runs, hundred_million, growth):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            with tempfile.TemporaryDirectory() as scratch:
                part(Path(scratch))
