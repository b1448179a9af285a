"""One fit against its peer, on MovieLens 100K's splits: CPU time from arrays to predictions."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from measuring import PEERS, PEERS_PYTHON, ROOT, heading, local_copy, measure, row

# isort: split
import numpy as np

from recoexp.data.ratings import Ratings
from recoexp.evaluation.predicting import predict_ratings
from recoexp.loading.load import load
from recoexp.loading.spec import DatasetSpec
from recoexp.methods.base import Method
from recoexp.methods.encoding import covariate_groups
from recoexp.methods.registry import built_in
from recoexp.numerics.kernels import cpu_seconds

RSCRIPT = shutil.which("Rscript", path=ROOT / ".venv-peers-r" / "bin") or shutil.which("Rscript")
STATED = {"reg_user": 15, "reg_item": 10}
BRIEF = {"epochs": 5, "learning_rate": 0.18, "reg": 5}  # nearer to the peer's error
FEEDBACK = {"implicit_feedback": True}
# Our method and its parameters, the peer's title, and the peer's name if it is in Python.
PAIRINGS: list[tuple[str, dict[str, float], str, str | None]] = [
    ("bias", {}, "Surprise BaselineOnly", "baseline"),
    ("bias", STATED, "Surprise BaselineOnly", "baseline"),
    ("mf", {}, "recosystem", None),
    ("mf", BRIEF, "recosystem", None),
    ("als", {}, "cmfrec", "cmfrec"),
    ("als", {}, "LensKit BiasedMF", "lenskit_als"),
    ("knn", {}, "Surprise KNNBaseline", "knn"),
    ("knn", {}, "LensKit ItemKNN", "lenskit_knn"),
    ("soft_impute", {}, "softImpute", None),
    ("bayes_mf", {}, "myFM", "myfm"),
    ("bayes_mf", FEEDBACK, "myFM with feedback", "myfm_feedback"),
    ("bayes_mf", FEEDBACK | {"covariates": True}, "myFM with both", "myfm_covariates"),
]
ROUNDS = 3
LENSKIT_THREADS = dict.fromkeys(["LK_NUM_PROCS", "LK_NUM_THREADS", "LK_NUM_BACKEND_THREADS"], "1")
COLUMNS = ("Method", "Peer", "Ours, ms", "Peer, ms", "Peer's fit alone", "Ratio", "RMSE", "Peer's")


def time_ours(method: Method, train: Ratings, test: Ratings) -> tuple[float, float]:
    """Return the seconds and the RMSE."""
    copy = train.take(np.arange(len(train)))  # it is not yet grouped, so grouping is timed too
    started = cpu_seconds()
    predictions = predict_ratings(
        method.fit(copy, np.random.default_rng(1)), test.pairs, test.scale
    )
    seconds = cpu_seconds() - started
    return seconds, float(np.sqrt(np.mean((predictions - test.values) ** 2)))


def peer_command(title: str, python_name: str | None) -> list[object] | None:
    if python_name:
        return [PEERS_PYTHON, PEERS / "fits.py", python_name]
    check = [str(RSCRIPT), "-e", f"library({title})"]
    if RSCRIPT and subprocess.run(check, capture_output=True).returncode == 0:
        return [RSCRIPT, PEERS / "fits.R", title]
    return None


def write_split(folder: Path, number: int, train: Ratings, test: Ratings) -> list[Path]:
    """Save a split as the peers read it."""
    paths = [folder / f"{number}.train", folder / f"{number}.test"]
    for path, part in zip(paths, (train, test), strict=True):
        np.savetxt(path, np.column_stack([part.users, part.items, part.values]), "%d")
    return paths


def typical(measurements: list) -> np.ndarray:
    """The mean over the splits of each split's median over the rounds."""
    by_round = np.reshape(measurements, (ROUNDS, len(measurements) // ROUNDS, -1))
    return np.median(by_round, axis=0).mean(axis=0)


def main(folder: Path) -> None:
    copy = local_copy("ml-100k")
    dataset = load(DatasetSpec(builtin="ml-100k", path=copy and str(copy)), Path())
    splits, files = [], []
    for number, (train_rows, test_rows) in enumerate(dataset.splits):
        train, test = dataset.ratings.take(train_rows), dataset.ratings.take(test_rows)
        splits.append((train, test))
        files.append(write_split(folder, number, train, test))
    for side in ("users", "items"):
        groups = covariate_groups(getattr(dataset.ratings.covariates, side))
        np.savez(folder / side, *(group.toarray() for group in groups))
    heading("One fit", *COLUMNS)
    for name, params, title, python_name in PAIRINGS:
        if sys.argv[1:] and name not in sys.argv[1:]:
            continue
        method = built_in(name)(**params)
        label = ", ".join([f"`{name}`", *(f"`{key}: {value}`" for key, value in params.items())])
        command = peer_command(title, python_name)
        if not command:
            row(label, f"skipped: R with {title} is absent")
            continue
        time_ours(method, *splits[0])  # so that first calls are not timed
        ours, theirs = [], []
        for _ in range(ROUNDS):
            for split, paths in zip(splits, files, strict=True):  # the two sides take turns
                ours.append(time_ours(method, *split))
                printed = measure(*command, *paths, env=LENSKIT_THREADS).output.split()
                theirs.append([float(value) for value in printed[-3:]])
        seconds, error = typical(ours)
        peer_fit_seconds, peer_seconds, peer_error = typical(theirs)
        row(
            label,
            title,
            f"{1000 * seconds:,.1f}",
            f"{1000 * peer_seconds:,.0f}",
            f"{1000 * peer_fit_seconds:,.0f}",
            f"{peer_seconds / seconds:.1f}×",
            f"{error:.4f}",
            f"{peer_error:.4f}",
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
