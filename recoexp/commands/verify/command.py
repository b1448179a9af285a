"""Whether a result folder reproduces a reference. It reads only what the folders publish."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from recoexp.commands.verify.figures import figure_differences
from recoexp.commands.verify.parts import without_absent_parts
from recoexp.commands.verify.tables import read_table, table_differences
from recoexp.commands.verify.tolerance import Tolerance
from recoexp.errors import ResultsError
from recoexp.runner import manifest_file
from recoexp.runner.earlier import why_stale
from recoexp.runner.publishing import PARTIAL_FILE
from recoexp.studies.manifests import Manifest, comparable_data

_PATTERNS = ("*.csv", "figures/*.png", "figures/*.pdf")
# The data's checksum stands for where and how it was read, and the others change no result.
_HARMLESS = ("config.datasets", "config.figures", "config.fit_timeout", "versions", "machine")
_ABSENT = object()


@dataclass(frozen=True)
class Verdict:
    """`notes` can explain a difference, and are none themselves."""

    differences: list[str]
    notes: list[str]
    tables: int
    figures: int


def compare(folder: Path, reference: Path, tolerance: float) -> Verdict:
    names = _names_to_compare(folder, reference)
    found, expected = manifest_file.read(folder), manifest_file.read(reference)
    differences = [*_shortfalls(folder, found), *_shortfalls(reference, expected)]
    differences += _file_differences(folder, reference, names, tolerance)
    notes: list[str] = []
    if found and expected:
        for matters, line in _manifest_changes(found, expected):
            (differences if matters else notes).append(f"{manifest_file.FILE}: {line}")
    elif (reference / manifest_file.FILE).exists():
        lacking = folder if expected else reference
        differences.append(f"{lacking / manifest_file.FILE}: missing or damaged.")
    else:
        notes.append("the reference has no manifest, so data and config were not compared.")
    tables = sum(name.endswith(".csv") for name in names)
    return Verdict(differences, notes, tables, len(names) - tables)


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
    stale = why_stale(folder)
    if stale:
        yield f"{folder}: {stale}"
    if (manifest and manifest.get("partial")) or (folder / PARTIAL_FILE).exists():
        yield f"{folder}: these results are partial. `recoexp report` says what is lacking."


def _file_differences(folder: Path, reference: Path, names: list[str], share: float) -> list[str]:
    """Where whole methods or cells are absent, nearly all else differs too, and is said briefly."""
    missing = [name for name in names if not (folder / name).is_file()]
    lines = [f"{', '.join(missing)}: missing."] if missing else []
    found, expected, figures = {}, {}, []
    for name in names:
        if name in missing:
            continue
        if not name.endswith(".csv"):
            figures.append(name)
            continue
        try:
            found[name], expected[name] = read_table(folder / name), read_table(reference / name)
        except ValueError as error:
            lines.append(f"{name}: {error}")
    same_numbers = bool(found) and not lines
    same_numbers &= all(_same_bytes(folder / name, reference / name) for name in found)

    tolerance = Tolerance.of(share, expected.values())
    absent_parts, found, expected = without_absent_parts(found, expected)
    lines += absent_parts
    for name in expected:
        changes = table_differences(
            found[name], expected[name], tolerance, briefly=bool(absent_parts)
        )
        lines += [f"{name}: {change}" for change in changes]

    changed_figures = [
        f"{name}: {change}"
        for name in figures
        for change in figure_differences(folder / name, reference / name, same_numbers=same_numbers)
    ]
    if absent_parts and changed_figures:
        return [*lines, f"figures: {len(changed_figures)} of {len(figures)} differ."]
    return [*lines, *changed_figures]


def _same_bytes(path: Path, reference: Path) -> bool:
    return path.read_bytes() == reference.read_bytes()


def _manifest_changes(found: Manifest, expected: Manifest) -> Iterator[tuple[bool, str]]:
    """Each change, and whether it makes this another study.

    A key that only one side has may be a later release's default, so the tables decide.
    """
    found, expected = (
        found | {"data": comparable_data(found, expected)},
        expected | {"data": comparable_data(expected, found)},
    )
    for part in ("data", "config", "versions", "machine"):
        for key, ours, theirs in _changes(part, found.get(part, {}), expected.get(part, {})):
            matters = _ABSENT not in (ours, theirs) and not key.startswith(_HARMLESS)
            yield matters, f"{key} is {_shown(ours)}, and {_shown(theirs)} in the reference."


def _changes(key: str, ours: Any, theirs: Any) -> Iterator[tuple[str, object, object]]:
    """The innermost keys whose values differ. What only one side has is a single change."""
    if _are_entries(ours) and _are_entries(theirs):
        # By name, or one method fewer would show as a change in all those after it.
        ours, theirs = (
            {entry.get("label", entry["name"]): entry for entry in side} for side in (ours, theirs)
        )
    if isinstance(ours, dict) and isinstance(theirs, dict):
        for name in theirs | ours:
            yield from _changes(f"{key}.{name}", ours.get(name, _ABSENT), theirs.get(name, _ABSENT))
    elif ours != theirs:
        yield key, ours, theirs


def _are_entries(value: object) -> bool:
    """Whether this is a list of methods or of data sets."""
    return isinstance(value, list) and all(isinstance(x, dict) and "name" in x for x in value)


def _shown(value: object) -> str:
    if value is _ABSENT:
        return "absent"
    return "present" if isinstance(value, dict) else json.dumps(value, ensure_ascii=False)
