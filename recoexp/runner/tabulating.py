"""From stored fits, or from stored tables, to all of a study's tables and its conclusions."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from recoexp.errors import ResultsError
from recoexp.execution.journal import journal_states
from recoexp.execution.plan import Plan
from recoexp.files import STORE, checksum
from recoexp.reporting.frames import Tables, from_csv, to_csv
from recoexp.reporting.report import Conclusions
from recoexp.reporting.upgrading import upgraded_manifest, upgraded_tables
from recoexp.runner import manifest_file
from recoexp.runner.cache import Cache, Files
from recoexp.runner.earlier import why_stale
from recoexp.studies.kinds import report_of
from recoexp.studies.manifests import Manifest


@dataclass(frozen=True)
class StudyResults:
    """A study's results, whether they are in a folder or only in memory."""

    manifest: Manifest
    csv_files: Files
    tables: Tables  # as they are read from the CSV files
    conclusions: Conclusions
    shortfall: str | None  # why the results are partial or stale, if they are


def tabulate(folder: Path, plan: Plan) -> StudyResults:
    """The tables and conclusions that the folder's stored fits give. This writes nothing."""
    manifest, csv_files = _from_records(folder, plan)
    return _conclude(manifest, csv_files, manifest_file.shortfall(manifest))


def _from_records(folder: Path, plan: Plan) -> tuple[Manifest, Files]:
    """The records take much memory, which is free again when this returns."""
    stored = plan.status(folder / STORE)
    counts = {"done": len(stored.done), "failed": len(stored.failed), "missing": stored.missing}
    manifest = _manifest_of(plan, counts)
    report = report_of(manifest)
    tables = report.failures(stored.failed)
    if stored.done:
        tables = report.tabulate(stored.done) | tables
    return manifest, _as_files(tables)


def _manifest_of(plan: Plan, counts: dict[str, int]) -> Manifest:
    facts = {"plan": plan.id, "fits": counts, "partial": counts["done"] < len(plan.fits)}
    return upgraded_manifest(plan.manifest) | facts


def tabulate_unless_unchanged(folder: Path, plan: Plan, cache: Cache) -> StudyResults:
    """Take the folder's own tables, if they were made from the same records and are untouched."""
    key = cache.key(report_of(plan.manifest).study_facts, plan.fits, journal_states(folder / STORE))
    for entry in (cache.get(key) or {}).values():
        counts, checksums = json.loads(entry)
        names = [name for name in table_names(plan.manifest) if name in checksums]
        found = {name: (folder / name).read_bytes() for name in names if (folder / name).is_file()}
        if checksums_of(found) == checksums:
            manifest = _manifest_of(plan, counts)
            found = {name: found[name] for name in checksums}
            return _conclude(manifest, found, manifest_file.shortfall(manifest), derive=False)
    results = tabulate(folder, plan)
    entry = json.dumps([results.manifest["fits"], checksums_of(results.csv_files)]).encode()
    cache.put(key, {"tables.json": entry})
    return results


def read_published(folder: Path) -> StudyResults:
    """The results that the folder's tables hold. This writes nothing."""
    if not manifest_file.read(folder) and Plan.load(folder / STORE):
        raise ResultsError(f"{folder}: it has no tables yet. `recoexp report` writes them.")
    manifest = manifest_file.require(folder)
    paths = [folder / name for name in table_names(manifest)]
    found = {path.name: path.read_bytes() for path in paths if path.exists()}
    if not found:
        raise ResultsError(f"{folder}: it has a manifest, but none of its tables.")
    with refusing_damaged_tables(folder):
        return _conclude(manifest, found, why_stale(folder) or manifest_file.shortfall(manifest))


def _conclude(
    manifest: Manifest, csv_files: Files, shortfall: str | None, *, derive: bool = True
) -> StudyResults:
    """Add the tables that follow from these, and draw the conclusions.

    Both see only what the CSV files hold, so they come out the same in a folder of CSVs alone.
    """
    report = report_of(manifest)
    tables = _as_tables(csv_files)
    derived = _as_files(report.derive(upgraded_tables(manifest, tables))) if derive else {}
    added = {name: content for name, content in derived.items() if name not in csv_files}
    tables |= _as_tables(added)
    conclusions = report.conclusions(upgraded_tables(manifest, tables))
    return StudyResults(manifest, csv_files | added, tables, conclusions, shortfall)


def checksums_of(files: Files) -> dict[str, str]:
    return {name: checksum(content) for name, content in files.items()}


@contextmanager
def refusing_damaged_tables(folder: Path) -> Iterator[None]:
    try:
        yield
    except (KeyError, ValueError, TypeError, AttributeError) as error:
        raise ResultsError(
            f"{folder}: its tables are not as recoexp wrote them, or one is missing ({error})."
        ) from None


def table_names(manifest: Manifest) -> list[str]:
    return [f"{name}.csv" for name in (*report_of(manifest).TABLES, "failures")]


def _as_files(tables: Tables) -> Files:
    return {f"{name}.csv": to_csv(table) for name, table in tables.items()}


def _as_tables(files: Files) -> Tables:
    return {name.removesuffix(".csv"): from_csv(content) for name, content in files.items()}
