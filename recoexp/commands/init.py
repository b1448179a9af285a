"""`recoexp init --data`: a commented config that fits one data set."""

import json
import logging
import os
from importlib import resources
from pathlib import Path
from string import Template
from typing import Any

import yaml

from recoexp.commands.data_argument import DataConfig, read_data_argument
from recoexp.data.dataset import Dataset
from recoexp.errors import ConfigError, DataError
from recoexp.evaluation.cells import AXES
from recoexp.loading.load import load
from recoexp.studies.sweep.config import SweepConfig
from recoexp.studies.sweep.grid import Grid, why_no_grid
from recoexp.studies.sweep.study import Sweep
from recoexp.wording import counted

log = logging.getLogger(__name__)

_MOST_ITEMS_FOR_EASE = 4000  # its time grows with their cube
_MOST_RATINGS_FOR_TEN_REPEATS = 2_000_000


def config_for(argument: str, file: Path) -> str:
    """The text of a sweep, to be saved as `file`, of a file, a built-in set or a config's data."""
    given, folder = read_data_argument(argument, DataConfig)
    if len(given.datasets) > 1:
        raise ConfigError(f"{argument}: --data takes a config with one data set.")
    (spec,) = given.datasets
    try:
        dataset = load(spec, folder)
    except DataError as error:
        if spec.path != str(Path(argument)):
            raise
        raise DataError(
            f"{error}\nTo set a key, write `datasets: [{{path: FILE, KEY: VALUE}}]` in data.yaml, "
            "and give that to --data."
        ) from None
    entry: dict[str, Any] = spec.model_dump(exclude_defaults=True)
    if spec.states_long_layout:
        entry["layout"] = "long"
    for holder in [entry, entry.get("users", {}), entry.get("items", {}), *entry.get("splits", [])]:
        for key in holder.keys() & {"path", "train", "selection", "test"}:
            holder[key] = _as_seen_from(folder / holder[key], file.parent)
    remark = ""
    if dataset.looks_like_counts and not spec.feedback:
        entry["feedback"] = "interactions"
        dataset = load(spec.model_copy(update={"feedback": "interactions"}), folder)
        remark = "The values look like counts. If they are ratings, set feedback: ratings."
        log.warning("%s", remark)
    for note in dataset.notes:
        log.info("%s", note)

    grid = Grid.chosen_for(dataset)
    if grid is None:
        raise DataError(why_no_grid(dataset))
    text = _filled_template(dataset, entry, grid, remark)
    # No config is written that `run` would refuse.
    sweep = Sweep(SweepConfig.model_validate(yaml.safe_load(text)), {dataset.name: dataset})
    for _, problem in sweep.problems():
        raise DataError(f"{dataset.name} is too small to sweep. In the usual config, {problem}")
    return text


def _as_seen_from(path: Path, folder: Path) -> str:
    """A relative path stays relative, so that the config and the data can be moved together."""
    if path.is_absolute():
        return path.as_posix()
    try:
        return Path(os.path.relpath(path.parent.resolve() / path.name, folder.resolve())).as_posix()
    except ValueError:  # on Windows, they can be on different drives
        return path.resolve().as_posix()


def _filled_template(dataset: Dataset, entry: dict[str, Any], grid: Grid, remark: str) -> str:
    users, items = dataset.ratings.shape
    size = counted(len(dataset.ratings), dataset.feedback.removesuffix("s"))
    dataset_lines = [f"{key}: {_quoted(value)}" for key, value in entry.items()]
    if remark:
        dataset_lines.append(f"# {remark}")

    numbers = grid.in_numbers(dataset)
    grid_lines = []
    for axis in AXES:
        line = f"{axis}: [{', '.join(grid.values(axis))}]"
        grid_lines.append(f"{line:40}# {numbers.values_text(axis)}")
    if grid.around:
        grid_lines.append(
            "around: {n: 1x, m: 1x, density: 1x}     # one at a time, for few ratings"
        )

    if dataset.ratings.are_interactions:
        holdout = "kind: per_user, size: 0.2"
        methods = ["popularity", "item_knn", "rp3beta", "ials"]
        if items <= _MOST_ITEMS_FOR_EASE:
            methods.insert(3, "ease")
        metrics = "ndcg@10, recall@10"
    else:
        holdout = "kind: random, size: 0.1"
        methods = ["bias", "knn", "mf", "als"]
        metrics = "mae, rmse"
    template = resources.files("recoexp.commands").joinpath("growth.yaml").read_text("utf-8")
    return Template(template).substitute(
        size=f"{size} by {counted(users, 'user')} of {counted(items, 'item')}",
        dataset="\n    ".join(dataset_lines),
        grid="\n  ".join(grid_lines),
        holdout=holdout,
        repeats=10 if len(dataset.ratings) <= _MOST_RATINGS_FOR_TEN_REPEATS else 4,
        methods="\n  - ".join(methods),
        metrics=metrics,
    )


def _quoted(value: Any) -> str:
    """On one line, and with text in quotes, so that YAML takes any name as text."""
    if not isinstance(value, str):
        return json.dumps(value, ensure_ascii=False)
    return yaml.safe_dump(value, default_style='"', allow_unicode=True, width=10**6).strip()
