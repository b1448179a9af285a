"""From a config to a study that is ready to run."""

import logging
import platform
import shlex
from importlib.metadata import version
from pathlib import Path
from typing import Any

from llvmlite import binding

import recoexp
from recoexp.config import ConfigSource, Document
from recoexp.data.dataset import Dataset
from recoexp.errors import ConfigError, DataError, suggest
from recoexp.fingerprint import code_digest, library_versions
from recoexp.loading.load import load
from recoexp.reporting.display import Display
from recoexp.reporting.manifest import CONFIG_FROM_PYTHON, FORMAT, Manifest
from recoexp.studies.base import Study, StudyConfig
from recoexp.studies.kinds import KINDS, kind_named, results_of

log = logging.getLogger(__name__)


def open_study(source: ConfigSource) -> Study[Any]:
    """Check the config and read its data. One error holds every problem with either."""
    document = _read_config(source)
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
    _check_display(document, describe_study(study, source))
    for dataset in study.datasets.values():
        log.info("%s: %s", dataset.name, " ".join(study.notes(dataset)))
    return study


def describe_study(study: Study[Any], source: ConfigSource) -> Manifest:
    """The manifest of a planned run."""
    libraries = dict(library_versions())
    for method in study.config.method_sources():
        libraries.update(method.library_versions())
    data = {}
    for name, dataset in study.datasets.items():
        data[name] = {
            "checksum": dataset.checksum,
            "checksum_without_times": dataset.checksum_without_times,
            **dataset.size,
            "ratings": len(dataset.ratings),
            "feedback": dataset.feedback,
        }
    facts = {
        "tool": "recoexp",
        "format": FORMAT,
        "config_file": source.name if isinstance(source, Path) else CONFIG_FROM_PYTHON,
        "config": study.config.resolved(),
        "data": data,
        **study.facts_for_the_report(),
        "versions": {
            "recoexp": recoexp.__version__,
            "code": code_digest(),
            "python": platform.python_version(),
            **libraries,
            "matplotlib": version("matplotlib"),
        },
        "machine": {
            "system": platform.system(),
            "architecture": platform.machine(),
            "cpu": binding.get_host_cpu_name(),
        },
    }
    return Manifest.model_validate(facts)


def with_display_of(config_file: Path, manifest: Manifest) -> Manifest:
    """The manifest with that config's keys `figures` and `tables`, if they suit its results."""
    document = Document(config_file)
    display = document.parse(Display)
    known = kind_named(manifest.config.study).Config.model_fields
    for key in display.model_extra or {}:
        if key not in known:
            document.complain((key,), f'"{key}" is not a key here. {suggest(key, known)}')
    document.raise_problems()
    manifest = manifest.shown_as(display)
    _check_display(document, manifest)
    return manifest


def _check_display(document: Document, manifest: Manifest) -> None:
    for problem in results_of(manifest).display_problems():
        document.complain(*problem)
    document.raise_problems()


def _read_config(source: ConfigSource) -> Document:
    """People also try to run their ratings, so a file that is no config may be those."""
    try:
        return Document(source)
    except ConfigError as error:
        is_file = isinstance(source, Path) and source.exists()
        if not is_file or str(source).lower().endswith((".yaml", ".yml")):
            raise
        raise ConfigError(
            f"{error}\nIf {source} is a data set, first write a config for it, and then run that: "
            f"recoexp init --data {shlex.quote(str(source))}"
        ) from None


def notes_on_data(study: Study[Any]) -> list[str]:
    """How each data set was read, and what became of its rows."""
    notes = []
    for name, dataset in study.datasets.items():
        notes += [f"{name}: {note}" for note in study.notes(dataset)]
    return notes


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
    if dataset.ratings.are_interactions or values.min() < values.max():
        return
    if dataset.is_table:
        raise DataError(
            f"{dataset.name}: every value of the target is {values[0]:g}, so there is nothing to "
            "predict. Choose another target."
        )
    raise DataError(
        f"{dataset.name}: every rating is {values[0]:g}, so there is nothing to predict. Data "
        "that say only which user met which item are interactions: set feedback: interactions. "
        "If the ratings are in another column, name it under columns."
    )
