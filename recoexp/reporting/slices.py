"""Which data sets and methods a declared figure or table stands for, and its files' names."""

from collections.abc import Iterator

from recoexp import wording
from recoexp.config.models import Key, Problem
from recoexp.errors import suggest
from recoexp.files import file_name
from recoexp.reporting.display import ALL, SECONDS, DeclaredFigure, DeclaredTable, Slice
from recoexp.reporting.manifest import Manifest


def files_of(manifest: Manifest, declared: Slice) -> dict[str, list[str]]:
    """The name of each of its files, without the extension, and the data sets that it shows.

    Files that hold run times are told by their names, as `verify` must pass over them.
    """
    stem = f"timings_{declared.name}" if declared.shows_time else declared.name
    if _shows_all(manifest, declared):
        return {stem: list(manifest.data)}
    names = [name for name in manifest.data if declared.dataset in (None, name)]
    return {f"{stem}_{file_name(name)}": [name] for name in names}


def _shows_all(manifest: Manifest, declared: Slice) -> bool:
    if isinstance(declared, DeclaredTable):
        return declared.columns == "dataset"
    return declared.dataset == ALL and ALL not in manifest.data


def name_problems(manifest: Manifest, declared: Slice, key: Key) -> Iterator[Problem]:
    """What is wrong with its own name, and with the methods, metrics and data set that it names."""
    if declared.name.lower().startswith("timings"):
        yield (*key, "name"), 'only run times are called "timings", which is added for them.'
    if declared.dataset is not None and not _shows_all(manifest, declared):
        yield from _unknown((*key, "dataset"), declared.dataset, list(manifest.data), "data set")
    for i, label in enumerate(declared.methods or ()):
        yield from _unknown((*key, "methods", i), label, manifest.methods, "method")
    if isinstance(declared, DeclaredFigure):
        yield from _figure_problems(manifest, declared, key)
    if isinstance(declared, DeclaredTable):
        yield from _table_problems(manifest, declared, key)


def _figure_problems(manifest: Manifest, figure: DeclaredFigure, key: Key) -> Iterator[Problem]:
    if figure.relative_to is not None:
        yield from _unknown((*key, "relative_to"), figure.relative_to, manifest.methods, "method")
        if figure.shows_time:
            yield (*key, "relative_to"), "run times are on a scale of ratios already. Remove this."
    if figure.metric is not None:
        known = [*manifest.config.metrics, SECONDS]
        yield from _unknown((*key, "metric"), figure.metric, known, "metric")


def _table_problems(manifest: Manifest, table: DeclaredTable, key: Key) -> Iterator[Problem]:
    if table.columns == "dataset" and table.dataset not in (None, ALL):
        yield (*key, "dataset"), "this table has a column for each data set. Remove this."
    if table.along and len(table.metric or ()) > 1:
        yield (*key, "metric"), "give one metric, or set columns to metric or dataset."
    for metric in table.metric or ():
        yield from _unknown((*key, "metric"), metric, [*manifest.config.metrics, SECONDS], "metric")


def _unknown(key: Key, name: str, known: list[str], what: str) -> Iterator[Problem]:
    if name not in known:
        yield key, f"the study has no {what} {wording.quoted(name)}. {suggest(name, known)}"
