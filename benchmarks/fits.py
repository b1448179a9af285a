"""One fit against its peer, on MovieLens 100K's splits: CPU time from arrays to predictions."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from measuring import PEERS, PEERS_PYTHON, ROOT, heading, local_copy, measure, row

# isort: split
import numpy as np

from recoexp.data.ratings import Ratings
from recoexp.evaluation.predicting import predict_ratings
from recoexp.loading.load import load
from recoexp.loading.spec import DatasetSpec
from recoexp.methods.registry import built_in
from recoexp.numerics.kernels import cpu_seconds

RSCRIPT = shutil.which("Rscript", path=ROOT / ".venv-peers-r" / "bin") or shutil.which("Rscript")
PAIRINGS = {
    "bias": ("Surprise BaselineOnly", "baseline"),
    "mf": ("recosystem", None),
    "als": ("cmfrec", "cmfrec"),
    "knn": ("Surprise KNNBaseline", "knn"),
    "bayes_mf": ("myFM", "myfm"),
    "soft_impute": ("softImpute", None),
}
ROUNDS = 3


def ours(name: str, train: Ratings, test: Ratings) -> tuple[float, float]:
    """Grouping the ratings is timed too: a copy has none of it done."""
    method, copy = built_in(name)(), train.take(np.arange(len(train)))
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


def main(folder: Path) -> None:
    copy = local_copy("ml-100k")
    dataset = load(DatasetSpec(builtin="ml-100k", path=copy and str(copy)), Path())
    splits = [[dataset.ratings.take(part) for part in split] for split in dataset.splits]
    files = [[folder / f"{i}.train", folder / f"{i}.test"] for i in range(len(splits))]
    for paths, parts in zip(files, splits, strict=True):
        for path, part in zip(paths, parts, strict=True):
            np.savetxt(path, np.column_stack([part.users, part.items, part.values]), "%d")
    columns = (
        "Method",
        "Peer",
        "Ours, ms",
        "Peer, ms",
        "Peer's fit alone",
        "Ratio",
        "RMSE",
        "Peer's",
    )
    heading("One fit", *columns)
    for name, (title, python_name) in PAIRINGS.items():
        if not (command := peer_command(title, python_name)):
            row(f"`{name}`", f"skipped: R with {title} is absent")
            continue
        ours(name, *splits[0])  # so that first calls are not timed
        own, theirs = [], []
        # The two sides take turns, and each split counts with its median over the rounds.
        for parts, paths in [*zip(splits, files, strict=True)] * ROUNDS:
            own.append(ours(name, *parts))
            theirs.append([float(value) for value in measure(*command, *paths).output.split()[-3:]])
        (seconds, error), (fit, whole, peer_error) = (
            np.median(np.reshape(each, (ROUNDS, len(splits), -1)), axis=0).mean(axis=0)
            for each in (own, theirs)
        )
        times = f"{1000 * seconds:,.1f}", f"{1000 * whole:,.0f}", f"{1000 * fit:,.0f}"
        row(
            f"`{name}`",
            title,
            *times,
            f"{whole / seconds:.1f}×",
            f"{error:.4f}",
            f"{peer_error:.4f}",
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
