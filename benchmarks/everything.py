"""Every method, learner, study and command, from the command line and from Python, at three sizes.

The ratings are generated, with times, a covariate of the users and one of the items.
"""

import json
import logging
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, get_args

from measuring import RECOEXP, heading, row

# isort: split
import numpy as np
import pandas as pd
from size import generated

import recoexp
from recoexp.methods.learners import Learner
from recoexp.methods.registry import NAMES, built_in

SIZES = (10**4, 10**5, 10**6)
LIMIT = 30  # seconds, after which a command is stopped
DATA = {"path": "ratings.csv", "covariates": ["age", "genre"]}
BASIC = ["bias", "knn", "als"]
HOLDOUTS = {
    "`kind: last`": {"kind": "last"},
    "`kind: users`": {"kind": "users", "repeats": 1},
    "five windows": {"kind": "time", "size": 0.1, "windows": 5},
}


def write_ratings(folder: Path, count: int) -> None:
    ratings = generated(count)
    frame = pd.DataFrame({"user": ratings.users, "item": ratings.items, "rating": ratings.values})
    frame["age"] = 18 + frame["user"] * 7919 % 50
    frame["genre"] = "genre " + (frame["item"] % 12).astype(str)
    frame["timestamp"] = 1_600_000_000 + np.random.default_rng(0).integers(10**8, size=len(frame))
    frame.to_csv(folder / "ratings.csv", index=False)


def one_fit(name: str, **params: Any) -> dict[str, Any]:
    """A comparison of one method on one split."""
    needs_likes = name == "logistic_mf" or params.get("learner") == "logistic"
    return {
        "study": "compare",
        "datasets": [DATA | {"binarize": 4} if needs_likes else DATA],
        "methods": [{"name": name, "params": params}],
        "metrics": "ndcg@10" if built_in(name).gives == "ranks" else "rmse",
        "holdout": {"repeats": 1},
    }


def studies() -> dict[str, dict[str, Any]]:
    found = {f"`{name}`": one_fit(name) for name in NAMES if name != "regression"}
    found["`bayes_mf`, both options"] = one_fit("bayes_mf", implicit_feedback=True, covariates=True)
    found["`linear`, lasso"] = one_fit("linear", penalty="lasso")
    for learner in get_args(Learner):
        found[f"`regression`, {learner}"] = one_fit("regression", learner=learner)
    for title, holdout in HOLDOUTS.items():
        found[f"`rp3beta`, {title}"] = one_fit("rp3beta") | {"holdout": holdout}
    trend = {"name": "rp3beta", "trend": "auto"}
    found["`rp3beta`, windows and `trend: auto`"] = one_fit("rp3beta") | {
        "holdout": HOLDOUTS["five windows"],
        "methods": [trend],
    }
    for name in ("als", "ease", "ials"):
        tuned = {"name": name, "tune": "auto"}
        found[f"`{name}`, `tune: auto`"] = one_fit(name) | {"methods": [tuned]}
    grid = {"n": ["0.25x", "0.5x", "1x"], "m": "1x", "density": ["0.5x", "1x"]}
    sweep = {"datasets": [DATA], "methods": ["bias", "als"], "grid": grid}
    return found | {
        "Comparison of three methods": {"study": "compare", "datasets": [DATA], "methods": BASIC},
        "`select`": {"study": "select", "datasets": [DATA]},
        "`segment`": {"study": "segment", "datasets": [DATA]},
        "Sweep on aEst": sweep,
        "Real sweep": sweep | {"population": "real"},
    }


COMMANDS = [
    ["report", "out"],
    ["verify", "out", "copy"],
    ["forecast", "out", "--n", "2x"],
    ["recommend", "lists.yaml", "--method", "rp3beta", "--to", "lists.csv"],
    ["describe", "ratings.csv"],
    ["export", "ratings.csv", "--to", "exported.csv"],
    ["init", "new.yaml", "--data", "ratings.csv"],
    ["methods"],
]


def command_seconds(folder: Path, *arguments: str) -> float | None:
    """By the clock, or None if it passes the limit."""
    started = time.perf_counter()
    pipes: Any = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    child = subprocess.Popen([*RECOEXP, *arguments], cwd=folder, **pipes)
    with suppress(subprocess.TimeoutExpired):
        _, messages = child.communicate(timeout=LIMIT)
        if child.returncode:
            sys.exit(f"recoexp {' '.join(arguments)} failed:\n{messages}")
        return time.perf_counter() - started
    child.send_signal(signal.SIGTERM)
    child.communicate()
    return None


def study_seconds(folder: Path, config: dict[str, Any]) -> tuple[float, float] | None:
    """From the command line, with its start and its figures, and then in a running Python."""
    (folder / "study.yaml").write_text(json.dumps(config))
    shutil.rmtree(folder / "out", ignore_errors=True)
    from_command = command_seconds(folder, "run", "study.yaml", "--out", "out")
    if from_command is None:
        return None
    os.chdir(folder)
    started = time.perf_counter()
    recoexp.run(config)
    return from_command, time.perf_counter() - started


def lists_seconds(folder: Path) -> float:
    started = time.perf_counter()
    recoexp.fit("rp3beta", {"path": folder / "ratings.csv"}).recommend()
    return time.perf_counter() - started


def main(root: Path) -> None:
    folders = [root / str(size) for size in SIZES]
    for folder, size in zip(folders, SIZES, strict=True):
        folder.mkdir()
        write_ratings(folder, size)
    heading("Seconds, from the command line / from Python", "What", *(f"{n:,}" for n in SIZES))
    for title, config in studies().items():
        os.chdir(folders[0])
        recoexp.run(config)  # so that compiling and importing are not timed in Python
        cells = []
        for folder in folders:
            seconds = study_seconds(folder, config)
            if seconds is None:
                break
            cells.append(f"{seconds[0]:.1f} / {seconds[1]:.2f}")
        row(title, *cells, *[f"over {LIMIT}"] * (len(folders) - len(cells)))
    for folder in folders:  # `out` now has the real sweep
        shutil.copytree(folder / "out", folder / "copy")
        shutil.rmtree(folder / "out" / ".recoexp" / "cache")
        (folder / "lists.yaml").write_text(json.dumps(one_fit("rp3beta")))
    for arguments in COMMANDS:
        times = [command_seconds(folder, *arguments) for folder in folders]
        row(f"`recoexp {arguments[0]}`", *(f"{t:.1f}" if t else f"over {LIMIT}" for t in times))
    row("`recoexp.fit`, and all lists", *(f"{lists_seconds(folder):.2f}" for folder in folders))
    os.chdir(root.parent)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
