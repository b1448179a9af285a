"""Top-N methods against their peers: CPU time from arrays to the metrics of all users' lists."""

import json
import tempfile
from pathlib import Path

from measuring import PEERS, PEERS_PYTHON, heading, local_copy, measure, row

# isort: split
import numpy as np

from recoexp.data.ratings import Ratings
from recoexp.data.splits import per_user
from recoexp.evaluation.entry import MethodEntry
from recoexp.evaluation.fitting import Evaluation
from recoexp.evaluation.metrics import Metric
from recoexp.evaluation.ranking import Judgements
from recoexp.evaluation.trial import Trial
from recoexp.loading.load import load
from recoexp.loading.spec import DatasetSpec
from recoexp.numerics.kernels import cpu_seconds

METHODS = {
    "item_knn": {"k": 95, "shrinkage": 0},
    "rp3beta": {"k": 95, "alpha": 1, "beta": 0.6, "normalize": True},
    "ease": {"reg": 500},
    "ials": {"rank": 64, "reg": 60, "alpha": 8, "iterations": 15},
}
# irspack's evaluation gives these too, in one pass.
METRICS = ["ndcg@10", "recall@10", "precision@10", "hit@10", "map@10", "coverage@10"]
ROUNDS = 5
COLUMNS = ("Method", "Ours, s", "Fastest peer's fit", "irspack's evaluation", "Ratio", "nDCG@10")


def likes() -> Ratings:
    """MovieLens 1M's ratings of 4 and 5, of the users and items that have at least ten."""
    copy = local_copy("ml-1m/ratings.csv.gz")
    source = {"path": str(copy)} if copy else {"builtin": "ml-1m"}
    keys = {"feedback": "interactions", "min_rating": 4}
    keys |= {"min_user_ratings": 10, "min_item_ratings": 10}
    return load(DatasetSpec.model_validate(source | keys), Path()).ratings


def time_ours(name: str, train: Ratings, test: Ratings) -> tuple[float, float]:
    """Return the seconds and the nDCG@10."""
    entry = MethodEntry.model_validate({"name": name, "params": METHODS[name]})
    evaluation = Evaluation([Metric.named(metric) for metric in METRICS])
    train, test = train.take(slice(None)), test.take(slice(None))  # so that grouping is timed too
    started = cpu_seconds()
    record = evaluation.run(entry, Trial((1,), train, test, lists=Judgements.held_out(train, test)))
    return cpu_seconds() - started, record.scores["ndcg@10"]


def main(folder: Path) -> None:
    ratings = likes()
    train, test = map(ratings.take, per_user(ratings.users, 0.2, np.random.default_rng(1)))
    path = folder / "split.npz"
    pairs = {"train": [train.users, train.items], "test": [test.users, test.items]}
    np.savez(path, shape=ratings.shape, **pairs)
    heading(f"Top-N on {len(train):,} training likes", *COLUMNS, "Peer's")
    for name, params in METHODS.items():
        time_ours(name, train, test)  # so that first calls are not timed
        ours, theirs = [], []
        for _ in range(ROUNDS):  # the two sides take turns
            ours.append(time_ours(name, train, test))
            done = measure(PEERS_PYTHON, PEERS / "top_n.py", name, json.dumps(params), path)
            theirs.append(json.loads(done.output.splitlines()[-1]))
        seconds, ndcg = np.median(ours, axis=0)
        fits = {
            peer: np.median([run["fits"][peer] for run in theirs]) for peer in theirs[0]["fits"]
        }
        fastest = min(fits, key=fits.__getitem__)
        ranking = np.median([run["ranking"] for run in theirs])
        row(
            f"`{name}`",
            f"{seconds:.2f}",
            f"{fits[fastest]:.2f} ({fastest})",
            f"{ranking:.2f}",
            f"{(fits[fastest] + ranking) / seconds:.1f}×",
            f"{ndcg:.4f}",
            f"{theirs[0]['ndcg']:.4f}",
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
