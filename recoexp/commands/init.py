"""`recoexp init --data`: a commented config that fits one data set."""

import json
import logging
import os
import textwrap
from importlib import resources
from pathlib import Path
from string import Template
from typing import Any

import yaml

from recoexp.commands.data_argument import DataConfig, read_data_argument
from recoexp.commands.starter import Starter, starter_for
from recoexp.data.dataset import Dataset
from recoexp.errors import ConfigError, DataError
from recoexp.evaluation.cells import AXES
from recoexp.loading.load import load
from recoexp.studies.sweep.grid import Grid, why_no_grid
from recoexp.wording import counted, duration, printable

log = logging.getLogger(__name__)

_BY_TIME = """\
# The latest tenth is tested in windows, each after a fit to all that came before it.
holdout: {holdout}

# A lower density is a shorter history, which shows how much of it is needed.
sprinkle: recent"""
_AT_RANDOM = """\
# Each repeat holds out other test ratings, and takes other users and items for the smaller cells.
# With times, {{kind: time, size: 0.1, windows: 5}} tests on the latest ones.
holdout: {holdout}"""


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
    starter = starter_for(dataset, entry, grid)
    problem = starter.first_problem(dataset, entry)
    if problem:  # no config is written that `run` would refuse
        raise DataError(f"{dataset.name} is too small to sweep. In the usual config, {problem}")
    for note in starter.remarks:
        log.info("%s", note)
    return _filled_template(dataset, entry, starter, remark)


def _as_seen_from(path: Path, folder: Path) -> str:
    """A relative path stays relative, so that the config and the data can be moved together."""
    if path.is_absolute():
        return path.as_posix()
    try:
        return Path(os.path.relpath(path.parent.resolve() / path.name, folder.resolve())).as_posix()
    except ValueError:  # on Windows, they can be on different drives
        return path.resolve().as_posix()


def _filled_template(dataset: Dataset, entry: dict[str, Any], starter: Starter, remark: str) -> str:
    grid = starter.grid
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
        grid_lines.append("around: {n: 1x, m: 1x, density: 1x}     # one axis varies at a time")

    remarks = list(starter.remarks)
    if starter.seconds:
        remarks.insert(
            0,
            "The methods are tuned in every cell, as defaults would decide the small ones. Their "
            f"trials are fitted to a run of about {duration(starter.seconds)} on two cores.",
        )
    lines = [line for each in remarks for line in textwrap.wrap(printable(each), 98)]
    methods = [_flow(each) if len(each) > 1 else each["name"] for each in starter.methods]
    holdout = _BY_TIME if starter.goes_by_time else _AT_RANDOM
    template = resources.files("recoexp.commands").joinpath("growth.yaml").read_text("utf-8")
    return Template(template).substitute(
        size=f"{size} by {counted(users, 'user')} of {counted(items, 'item')}",
        dataset="\n    ".join(dataset_lines),
        grid="\n  ".join(grid_lines),
        holdout=holdout.format(holdout=_flow(starter.holdout)),
        remarks="".join(f"\n# {line}" for line in lines),
        methods="\n  - ".join(methods),
        metrics=", ".join(starter.metrics),
    )


def _flow(keys: dict[str, Any]) -> str:
    return yaml.safe_dump(keys, default_flow_style=True, sort_keys=False, width=10**6).strip()


def _quoted(value: Any) -> str:
    """On one line, and with text in quotes, so that YAML takes any name as text."""
    if not isinstance(value, str):
        return json.dumps(value, ensure_ascii=False)
    return yaml.safe_dump(value, default_style='"', allow_unicode=True, width=10**6).strip()
