"""The table of studies, and a config file turned into one that is ready to run."""

import importlib
import logging
from pathlib import Path
from typing import Any

from recoexp.config import Document
from recoexp.data.dataset import Dataset
from recoexp.errors import ConfigError, DataError, suggest
from recoexp.loading.load import load
from recoexp.studies.base import Study, StudyConfig

log = logging.getLogger(__name__)

KINDS = {
    "sweep": "sweep.study:Sweep",
    "compare": "compare.study:Compare",
    "select": "select.study:Select",
    "segment": "segment.study:Segment",
}


def kind_named(name: str) -> type[Study[Any]]:
    module, class_name = KINDS[name].split(":")
    return getattr(importlib.import_module(f"recoexp.studies.{module}"), class_name)


def open_study(path: Path) -> Study[Any]:
    """Raises one error that holds every problem with the config and its data."""
    document = Document(path)
    name = str(document.get("study", "sweep"))
    if name not in KINDS:
        document.complain(("study",), f'"{name}" is not a study. {suggest(name, KINDS)}')
        document.raise_problems()
    kind = kind_named(name)
    config = document.parse(kind.Config)
    for problem in config.problems():
        document.complain(*problem)
    study = kind(config, _read_data(config, document))
    for problem in study.problems():
        document.complain(*problem)
    document.raise_problems()
    for dataset in study.datasets.values():
        for note in dataset.notes:
            log.info("%s: %s", dataset.name, note)
    return study


def _read_data(config: StudyConfig, document: Document) -> dict[str, Dataset]:
    datasets = {}
    for i, spec in enumerate(config.datasets):
        try:
            dataset = load(spec, document.folder)
            _refuse_constant(dataset)
            datasets[spec.name] = dataset
        except (DataError, ConfigError) as error:
            document.complain(("datasets", i), str(error))
    return datasets


def _refuse_constant(dataset: Dataset) -> None:
    """Every method would predict such values without error."""
    values = dataset.ratings.values
    if values.min() < values.max():
        return
    if dataset.is_table:
        raise DataError(
            f"{dataset.name}: every value of the target is {values[0]:g}, so there is nothing to "
            "predict. Choose another target."
        )
    raise DataError(
        f"{dataset.name}: every rating is {values[0]:g}, so there is nothing to predict. Data "
        "that say only which user met which item are interactions, which recoexp cannot yet "
        "judge. If the ratings are in another column, name it under columns."
    )
