"""Top-N methods against their peers, tuning against separate fits, and two cores against one."""

import json
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from measuring import PEERS, PEERS_PYTHON, RECOEXP, heading, local_copy, measure, row

# isort: split
import numpy as np

from recoexp.data.ratings import Ratings
from recoexp.data.splits import per_user
from recoexp.evaluation.entry import MethodEntry
from recoexp.evaluation.fitting import Evaluation
from recoexp.evaluation.metrics import Metric
from recoexp.evaluation.ranking import Judgements
from recoexp.evaluation.scoring import Scorer
from recoexp.evaluation.trial import Trial
from recoexp.evaluation.tuning import Tuning, tune
from recoexp.loading.load import load
from recoexp.loading.spec import DatasetSpec
from recoexp.numerics.kernels import cpu_seconds

METHODS = {
    "item_knn": {"k": 95, "shrinkage": 0},
    "rp3beta": {"k": 95, "alpha": 1, "beta": 0.6, "normalize": True},
    "ease": {"reg": 500},
    "slim": {"reg": 300, "reg_l1": 3},
    "ials": {"rank": 64, "reg": 60, "alpha": 8, "iterations": 15},
    "bpr": {"rank": 64, "epochs": 50},
}
# irspack's evaluation gives these too, in one pass.
METRICS = ["ndcg@10", "recall@10", "precision@10", "hit@10", "map@10", "coverage@10"]
NDCG = Metric.named("ndcg@10")
ROUNDS = 3


def movielens() -> dict[str, Any]:
    """MovieLens 1M's ratings of 4 and 5, of the users and items that have at least ten."""
    copy = local_copy("ml-1m/ratings.csv.gz")
    source = {"path": str(copy)} if copy else {"builtin": "ml-1m"}
    keys = {"feedback": "interactions", "min_rating": 4}
    return source | keys | {"min_user_ratings": 10, "min_item_ratings": 10}


def data_sets() -> dict[str, dict[str, Any]]:
    found = {"MovieLens 1M": movielens()}
    beauty = local_copy("sequences/Beauty.txt")
    if beauty:
        found["Beauty"] = {"path": str(beauty), "layout": "lists", "min_item_ratings": 10}
    return found


def trial_of(spec: dict[str, Any], seed: int = 1) -> Trial:
    ratings = load(DatasetSpec.model_validate(spec), Path()).ratings
    train, test = map(ratings.take, per_user(ratings.users, 0.2, np.random.default_rng(seed)))
    return Trial((seed,), train, test, lists=Judgements.held_out(train, test))


def time_ours(name: str, trial: Trial) -> tuple[float, float, float]:
    """Return the seconds of the fit, those of the metrics, and the nDCG@10."""
    method = MethodEntry.model_validate({"name": name, "params": METHODS[name]}).build({})
    metrics = [Metric.named(metric) for metric in METRICS]
    train: Ratings = trial.train.take(slice(None))  # so that grouping is timed too
    started = cpu_seconds()
    predictor = method.fit(train, np.random.default_rng(1))
    fitted = cpu_seconds()
    scorer = Scorer(predictor, trial, metrics, only_ranks=True)
    ndcg, *_ = [scorer.score(metric).value for metric in metrics]
    return fitted - started, cpu_seconds() - fitted, ndcg


def fits(folder: Path) -> None:
    for title, spec in data_sets().items():
        trial, path = trial_of(spec), folder / "split.npz"
        pairs = {"train": trial.train, "test": trial.test}
        np.savez(path, shape=trial.train.shape, **{k: [v.users, v.items] for k, v in pairs.items()})
        columns = "Method", "Our fit", "Fastest peer's", "Ratio", "With the metrics", "nDCG@10"
        heading(f"{title}: {len(trial.train):,} training likes", *columns, "Peer's")
        for name in METHODS:
            against_peers(name, trial, path)


def against_peers(name: str, trial: Trial, path: Path) -> None:
    time_ours(name, trial)  # so that first calls are not timed
    ours, theirs = [], []
    for _ in range(ROUNDS):  # the two sides take turns
        ours.append(time_ours(name, trial))
        done = measure(PEERS_PYTHON, PEERS / "top_n.py", name, json.dumps(METHODS[name]), path)
        theirs.append(json.loads(done.output.splitlines()[-1]))
    fit, scoring, ndcg = np.median(ours, axis=0)
    peers = {peer: np.median([run[peer] for run in theirs], axis=0) for peer in theirs[0]}
    fastest = min(peers, key=lambda peer: peers[peer][0])
    peer_fit, peer_scoring, _ = peers[fastest]
    row(
        f"`{name}`",
        f"{fit:.3f}",
        f"{peer_fit:.3f} ({fastest})",
        f"{peer_fit / fit:.1f}×",
        f"{(peer_fit + peer_scoring) / (fit + scoring):.1f}×",
        f"{ndcg:.4f}",
        f"{max(ndcg for _, _, ndcg in peers.values()):.4f}",
    )


def tuned_and_separate(name: str, trial: Trial) -> list[float]:
    """For `tune: auto` and then for its 20 combinations in full: seconds, last fit's, nDCG@10."""
    entry = MethodEntry.model_validate({"name": name, "tune": "auto"})
    evaluation, selection = Evaluation([NDCG]), trial.for_selection(0.2)
    started = cpu_seconds()
    tuning = tune(entry, selection, [NDCG])
    seconds = [cpu_seconds() - started]

    combinations, scores = entry.search.combinations(selection.rng("trials")), []
    started = cpu_seconds()
    for combination in combinations:
        predictor = entry.fitter(combination)(selection.train, selection.rng("method", name))
        scores.append(Scorer(predictor, selection, [NDCG], only_ranks=True).score(NDCG))
    seconds.append(cpu_seconds() - started)

    found = []
    choices = tuning.chosen, Tuning(entry.search, NDCG, combinations, scores).chosen
    for searching, params in zip(seconds, choices, strict=True):
        record = evaluation.run(MethodEntry.model_validate({"name": name, "params": params}), trial)
        found += [searching, record.fit_seconds, record.scores[NDCG.name]]
    return found


def tuning(folder: Path) -> None:
    columns = "Seconds", "20 separate fits", "Ratio", "With the last fit", "nDCG@10", "Theirs"
    heading("`tune: auto`, as the mean of three splits", "Method", "Data", *columns)
    for name in ("ials", "ease"):
        for title, spec in data_sets().items():
            trials = [trial_of(spec, seed) for seed in (11, 12, 13)]
            time_ours(name, trials[0])
            means = np.mean([tuned_and_separate(name, trial) for trial in trials], axis=0)
            quick, last, ndcg, separate, their_last, their_ndcg = means
            ratios = f"{separate / quick:.1f}×", f"{(separate + their_last) / (quick + last):.1f}×"
            times = f"{quick:.1f}", f"{separate:.1f}"
            row(f"`{name}`", title, *times, *ratios, f"{ndcg:.4f}", f"{their_ndcg:.4f}")


def two_cores(folder: Path) -> None:
    heading("`recoexp run` on one split", "Methods", "One core, s", "Two, s", "Ratio")
    gowalla = local_copy("gowalla/train.csv.gz")
    tuned = [{"name": name, "tune": "auto"} for name in METHODS]
    studies: dict[str, tuple[dict[str, Any], list[Any]]] = {
        "All but `bpr`, tuned, on MovieLens 1M": (movielens(), tuned[:-1]),
    }
    if gowalla:
        large = {"path": str(gowalla)}
        studies["All but `ease`, untuned, on Gowalla"] = large, sorted(METHODS.keys() - {"ease"})
        studies["`ials` alone, tuned, on Gowalla"] = large, [tuned[4]]
    for title, (spec, methods) in studies.items():
        config = {"study": "compare", "datasets": [spec], "holdout": {"repeats": 1}}
        (folder / "study.yaml").write_text(json.dumps(config | {"methods": methods}))
        seconds = []
        for jobs in (2, 2, 1):  # the first compiles
            out = folder / str(time.time_ns())
            done = measure(*RECOEXP, "run", folder / "study.yaml", "--out", out, "--jobs", jobs)
            seconds.append(done.seconds)
        _, two, one = seconds
        row(title, f"{one:.1f}", f"{two:.1f}", f"{one / two:.2f}×")


if __name__ == "__main__":
    for part in (fits, tuning, two_cores):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            with tempfile.TemporaryDirectory() as scratch:
                part(Path(scratch))
