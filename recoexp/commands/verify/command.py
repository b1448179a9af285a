"""Whether a result folder reproduces a reference. Only tables, figures and manifests are read."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

import pandas as pd

from recoexp.commands.verify.figures import figure_differences
from recoexp.commands.verify.manifests import manifest_changes
from recoexp.commands.verify.parts import without_absent_parts
from recoexp.commands.verify.saved import fit_by_fit, spans_of
from recoexp.commands.verify.tables import table_differences
from recoexp.commands.verify.tolerance import Tolerance
from recoexp.errors import ResultsError, one_line
from recoexp.files import checksum
from recoexp.reporting.frames import from_csv
from recoexp.runner.reading import MANIFEST_FILE, PARTIAL_FILE, ResultFolder
from recoexp.statistics.rows import Tables
from recoexp.studies.compare.report import CompareResults
from recoexp.wording import printable

_PATTERNS = ("*.csv", "figures/*.png", "figures/*.pdf", "tables/*.tex", "tables/*.md")
_SAVED = [f"{name}.csv" for name in CompareResults.SAVED]


@dataclass(frozen=True)
class Verdict:
    """The folders match if there are no `differences`."""

    differences: list[str]
    notes: list[str]  # changes, such as of a library's version, that can explain a difference
    tables: int  # how many were compared
    figures: int


def compare_folders(folder: Path, reference: Path, tolerance: float) -> Verdict:
    """Compare what the reference holds. `tolerance` is a share of each number's size."""
    names = _names_to_compare(folder, reference)
    opened = ResultFolder.open(folder), ResultFolder.open(reference)
    found, expected = (each.manifest for each in opened)
    differences = [line for each in opened for line in _shortfalls(each)]
    differences += _file_differences(folder, reference, names, tolerance)

    notes = []
    if not expected and not (reference / MANIFEST_FILE).exists():
        notes.append("the reference has no manifest, so data and config were not compared.")
    elif not expected:
        differences.append(f"{reference / MANIFEST_FILE}: missing or damaged.")
    elif not found:
        differences.append(f"{folder / MANIFEST_FILE}: missing or damaged.")
    else:
        for change in manifest_changes(found, expected):
            line = f"{MANIFEST_FILE}: {change.sentence}"
            if change.makes_another_study:
                differences.append(line)
            else:
                notes.append(line)
    figures = sum(name.startswith("figures/") for name in names)
    return Verdict(differences, notes, len(names) - figures, figures)


def _names_to_compare(folder: Path, reference: Path) -> list[str]:
    for path in (folder, reference):
        if not path.is_dir():
            raise ResultsError(f"{path}: there is no such folder.")
    if folder.samefile(reference):
        raise ResultsError(f"{folder} and {reference} are one folder, which would prove nothing.")
    names = []
    for pattern in _PATTERNS:
        for path in sorted(reference.glob(pattern)):
            if not path.name.startswith(("timings", ".")):
                names.append(path.relative_to(reference).as_posix())
    if not names:
        raise ResultsError(f"{reference}: it holds no table or figure to compare with.")
    return names


def _shortfalls(folder: ResultFolder) -> Iterator[str]:
    """Stale or partial results never match, whatever their files hold."""
    if folder.why_stale:
        yield f"{folder.path}: {folder.why_stale}"
    if (folder.manifest and folder.manifest.partial) or (folder.path / PARTIAL_FILE).exists():
        yield f"{folder.path}: these results are partial. `recoexp report` says what is lacking."


def _file_differences(folder: Path, reference: Path, names: list[str], share: float) -> list[str]:
    missing = [name for name in names if not (folder / name).is_file()]
    present = [name for name in names if name not in missing]
    tables = [name for name in present if name.endswith(".csv")]
    figures = [name for name in present if name.startswith("figures/")]

    lines = []
    if missing:
        lines.append(f"{', '.join(missing)}: missing.")
    changed = [name for name in tables if checksum(folder / name) != checksum(reference / name)]
    to_read = [name for name in tables if name in changed or name not in _SAVED]
    found, expected, unreadable = _read_tables(folder, reference, to_read)
    lines += unreadable
    # With no table, nothing shows that the figures were drawn from the same numbers.
    same_numbers = bool(tables) and not lines and not changed

    tolerance = Tolerance.of(share, expected.values())
    absent_parts, found, expected = without_absent_parts(found, expected)
    lines += absent_parts
    # If whole methods or cells are absent, nearly all else differs too, so it is said briefly.
    briefly = bool(absent_parts)
    for name in expected:
        parts: Iterable[tuple[pd.DataFrame, pd.DataFrame]] = [(found[name], expected[name])]
        if name in _SAVED:
            parts = fit_by_fit(folder / name, found[name], reference / name, expected[name])
        for change in table_differences(parts, tolerance, briefly=briefly):
            lines.append(f"{name}: {change}")

    for name in present:
        if name.startswith("tables/"):
            lines += [
                f"{name}: {line}" for line in _text_difference(folder / name, reference / name)
            ]

    changed_figures = []
    for name in figures:
        changes = figure_differences(folder / name, reference / name, same_numbers=same_numbers)
        changed_figures += [f"{name}: {change}" for change in changes]
    if briefly and changed_figures:
        return [*lines, f"figures: {len(changed_figures)} of {len(figures)} differ."]
    return [*lines, *changed_figures]


def _text_difference(path: Path, reference: Path) -> Iterator[str]:
    """The first line that differs. A declared table is rounded, so it must match exactly."""
    found, expected = (
        file.read_text("utf-8", "replace").splitlines() for file in (path, reference)
    )
    for number, (line, other) in enumerate(zip_longest(found, expected, fillvalue=""), 1):
        if line != other:
            yield f'line {number} is "{printable(line)}", not "{printable(other)}".'
            return


def _read_tables(
    folder: Path, reference: Path, names: list[str]
) -> tuple[Tables, Tables, list[str]]:
    """Return the tables of both folders, and a line for each table that cannot be read."""
    found = {}
    expected = {}
    unreadable = []
    for name in names:
        try:
            found[name], expected[name] = _read_table(folder / name), _read_table(reference / name)
        except ValueError as error:
            unreadable.append(f"{name}: {error}")
    return found, expected, unreadable


def _read_table(path: Path) -> pd.DataFrame:
    """Of a saved table, only its spans. Raises ValueError with the reason why it is no table."""
    try:
        if path.name in _SAVED:
            return spans_of(path)
        return from_csv(path.read_bytes())
    except ValueError as error:
        raise ValueError(f"{path} cannot be read as a table ({one_line(error)}).") from None
