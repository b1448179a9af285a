"""Whether a result folder reproduces a reference. It reads only what the folders publish."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from recoexp.commands.verify_figures import figure_differences
from recoexp.commands.verify_tables import table_differences
from recoexp.errors import ResultsError
from recoexp.studies import manifests
from recoexp.studies.manifests import Manifest
from recoexp.studies.publishing import PARTIAL_FILE

_PATTERNS = ("*.csv", "figures/*.png", "figures/*.pdf")
# The data's checksum stands for where and how it was read, and formats change no result.
_HARMLESS = ("config.datasets", "config.figures", "versions", "machine")
_ABSENT = "absent"


@dataclass(frozen=True)
class Verdict:
    """`notes` can explain a difference, and are none themselves."""

    differences: list[str]
    notes: list[str]
    tables: int
    figures: int


def compare(folder: Path, reference: Path, tolerance: float) -> Verdict:
    names = _names_to_compare(folder, reference)
    found, expected = manifests.read_manifest(folder), manifests.read_manifest(reference)
    differences = [*_shortfalls(folder, found), *_shortfalls(reference, expected)]
    tables = [name for name in names if name.endswith(".csv")]
    same_numbers = bool(tables) and all(_same(folder / name, reference / name) for name in tables)
    for name in names:
        lines = _file_differences(folder / name, reference / name, tolerance, same_numbers)
        differences += [f"{name}: {line}" for line in lines]
    notes: list[str] = []
    if found and expected:
        for matters, line in _manifest_changes(found, expected):
            (differences if matters else notes).append(f"{manifests.FILE}: {line}")
    elif (reference / manifests.FILE).exists():
        lacking = folder if expected else reference
        differences.append(f"{lacking / manifests.FILE}: missing or damaged.")
    else:
        notes.append("the reference has no manifest, so data and config were not compared.")
    return Verdict(differences, notes, len(tables), len(names) - len(tables))


def _names_to_compare(folder: Path, reference: Path) -> list[str]:
    for path in (folder, reference):
        if not path.is_dir():
            raise ResultsError(f"{path}: there is no such folder.")
    if folder.samefile(reference):
        raise ResultsError(f"{folder} and {reference} are one folder, which would prove nothing.")
    paths = (path for pattern in _PATTERNS for path in sorted(reference.glob(pattern)))
    names = [
        path.relative_to(reference).as_posix()
        for path in paths
        if not path.name.startswith(("timings", "."))
    ]
    if not names:
        raise ResultsError(f"{reference}: it holds no table or figure to compare with.")
    return names


def _shortfalls(folder: Path, manifest: Manifest | None) -> Iterator[str]:
    if (manifest and manifest.get("partial")) or (folder / PARTIAL_FILE).exists():
        yield f"{folder}: these results are partial. `recoexp run` computes what is left."


def _same(path: Path, reference: Path) -> bool:
    return path.is_file() and path.read_bytes() == reference.read_bytes()


def _file_differences(
    path: Path, reference: Path, tolerance: float, same_numbers: bool
) -> list[str]:
    if not path.is_file():
        return ["missing."]
    if path.suffix == ".csv":
        return table_differences(path, reference, tolerance)
    return figure_differences(path, reference, same_numbers=same_numbers)


def _manifest_changes(found: Manifest, expected: Manifest) -> Iterator[tuple[bool, str]]:
    """Each change, and whether it makes this another study.

    A key that only one side has may be a later release's default, so the tables decide.
    """
    for part in ("data", "config", "versions", "machine"):
        ours, theirs = (dict(_leaves(part, each.get(part, {}))) for each in (found, expected))
        for key in theirs | ours:
            values = ours.get(key, _ABSENT), theirs.get(key, _ABSENT)
            if values[0] != values[1]:
                matters = _ABSENT not in values and not key.startswith(_HARMLESS)
                yield matters, f"{key} is {values[0]}, and {values[1]} in the reference."


def _leaves(key: str, value: object) -> Iterator[tuple[str, str]]:
    """A list of plain values is one leaf."""
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _leaves(f"{key}.{name}", item)
    elif isinstance(value, list) and any(isinstance(item, dict) for item in value):
        for i, item in enumerate(value):
            yield from _leaves(f"{key}[{i}]", item)
    else:
        yield key, json.dumps(value, ensure_ascii=False)
