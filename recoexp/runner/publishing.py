"""From stored fits to tables and conclusions, and from those to a result folder's files."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from recoexp.errors import ResultsError
from recoexp.execution.journal import journal_states
from recoexp.execution.plan import Plan
from recoexp.files import STORE, checksum
from recoexp.reporting.display import Display
from recoexp.reporting.frames import Tables, from_csv, to_csv
from recoexp.reporting.report import Conclusions
from recoexp.reporting.upgrading import upgraded_manifest, upgraded_tables
from recoexp.runner import manifest_file
from recoexp.runner.cache import Cache, Files
from recoexp.runner.claims import NO_PLAN, claim
from recoexp.runner.drawing import Drawing
from recoexp.runner.earlier import keep_unless_replaceable, mark_if_stale, why_stale
from recoexp.runner.manifest_file import STALE_FILE
from recoexp.runner.opening import display_in
from recoexp.studies.kinds import report_of
from recoexp.studies.manifests import Manifest

PARTIAL_FILE = "PARTIAL.txt"


@dataclass(frozen=True)
class StudyResults:
    """A study's results, whether they are in a folder or only in memory."""

    manifest: Manifest
    csv_files: Files
    tables: Tables  # as they are read from the CSV files
    conclusions: Conclusions
    shortfall: str | None  # why the results are partial or stale, if they are


def check_folder(folder: Path, manifest: Manifest) -> None:
    """Refuse, before any work, a folder in which our outputs would meet someone else's files."""
    if folder.exists() and not folder.is_dir():
        raise ResultsError(f"{folder}: this is a file. Choose a folder with --out.")
    names = [*_fixed_names(manifest), manifest_file.FILE, STALE_FILE]
    names += report_of(manifest).declared_files()
    manifest_file.outputs_in(folder).check(names)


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


def _tabulate_unless_unchanged(folder: Path, plan: Plan, cache: Cache) -> StudyResults:
    """Take the folder's own tables, if they were made from the same records and are untouched."""
    key = cache.key(report_of(plan.manifest).study_facts, plan.fits, journal_states(folder / STORE))
    for entry in (cache.get(key) or {}).values():
        counts, checksums = json.loads(entry)
        names = [name for name in _table_names(plan.manifest) if name in checksums]
        found = {name: (folder / name).read_bytes() for name in names if (folder / name).is_file()}
        if _checksums(found) == checksums:
            manifest = _manifest_of(plan, counts)
            found = {name: found[name] for name in checksums}
            return _conclude(manifest, found, manifest_file.shortfall(manifest), derive=False)
    results = tabulate(folder, plan)
    entry = json.dumps([results.manifest["fits"], _checksums(results.csv_files)]).encode()
    cache.put(key, {"tables.json": entry})
    return results


def publish(folder: Path, plan: Plan, cores: int, display: Display | None = None) -> StudyResults:
    """Write the plan's results in place of the folder's. The caller holds the folder's `claim`.

    `display` replaces the plan's own `figures` and `tables`.
    """
    cache = Cache(folder)
    results = _shown_as(_tabulate_unless_unchanged(folder, plan, cache), display)
    counts = results.manifest["fits"]
    earlier = manifest_file.read(folder)
    if counts["done"] == 0 and earlier and earlier["fits"]["done"] > 0:
        advice = "`recoexp run` goes on with it."
        if counts["failed"]:
            advice = f"The first failure: {results.tables['failures']['error'][0]}"
        reason = (
            f"{folder}: the latest run here has finished none of its {len(plan.fits):,} fits, so "
            f"the earlier tables and figures are left as they are. {advice}"
        )
        return replace(results, csv_files={}, shortfall=reason)
    files = results.csv_files | _draw(results, cache, cores)
    _replace_results(folder, plan, results.manifest, files)
    cache.drop_unused()
    return results


def republish(folder: Path, cores: int, config_file: Path | None = None) -> StudyResults:
    """Write the results again: from the stored fits, or from the tables if only they were kept.

    They keep their figures and tables, unless `config_file` gives others.
    """
    plan = Plan.load(folder / STORE)
    if plan:
        manifest_file.check_readable(plan.manifest, folder)
        published = manifest_file.read(folder)
        display = None
        if config_file:
            display = display_in(config_file, plan.manifest)
        elif published and published.get("plan") == plan.id:
            display = report_of(published).display
        with claim(folder, plan.id):
            mark_if_stale(folder, plan)
            return publish(folder, plan, cores, display)

    results = read_published(folder)
    if config_file:
        results = _shown_as(results, display_in(config_file, results.manifest))
    with claim(folder, NO_PLAN):
        # With no stored fits, the tables are the only copy. Some may be added, and none is changed.
        tables = results.csv_files.items()
        files = {name: content for name, content in tables if not (folder / name).exists()}
        cache = Cache(folder)
        with _refusing_damaged_tables(folder):
            files |= _draw(results, cache, cores)
        outputs = manifest_file.outputs_in(folder)
        dropped = _superseded(folder, results.manifest, files)
        outputs.publish(files)
        outputs.remove(dropped)
        listed = results.manifest.get("files", {})
        kept = {"files": {name: listed[name] for name in listed if name not in dropped}}
        outputs.publish(manifest_file.with_checksums(results.manifest | kept, files))
        cache.drop_unused()
    return results


def _superseded(folder: Path, manifest: Manifest, files: Files) -> set[str]:
    """Other formats and parts of these figures, and what is no longer declared.

    Any other figure stays, as its table may not have been kept.
    """

    def whole(name: str) -> str:
        return re.sub(r"(\.\d+)?\.(png|pdf)$", "", name)

    drawn = set(map(whole, files))
    names = {name for name in manifest_file.outputs_in(folder).names() if whole(name) in drawn}
    names |= set(report_of(manifest_file.require(folder)).declared_files())
    return names - files.keys() - set(report_of(manifest).declared_files())


def _shown_as(results: StudyResults, display: Display | None) -> StudyResults:
    if display is None or display.resolved() == report_of(results.manifest).display.resolved():
        return results
    config = results.manifest["config"] | display.resolved()
    return replace(results, manifest=results.manifest | {"config": config})


def read_published(folder: Path) -> StudyResults:
    """The results that the folder's tables hold. This writes nothing."""
    if not manifest_file.read(folder) and Plan.load(folder / STORE):
        raise ResultsError(f"{folder}: it has no tables yet. `recoexp report` writes them.")
    manifest = manifest_file.require(folder)
    paths = [folder / name for name in _table_names(manifest)]
    found = {path.name: path.read_bytes() for path in paths if path.exists()}
    if not found:
        raise ResultsError(f"{folder}: it has a manifest, but none of its tables.")
    with _refusing_damaged_tables(folder):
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


def _draw(results: StudyResults, cache: Cache, cores: int) -> Files:
    """The figures, the declared tables, the page, and the mark of partial results."""
    shortfall = manifest_file.shortfall(results.manifest)
    report = report_of(results.manifest)
    tables = upgraded_tables(results.manifest, results.tables)
    drawing = Drawing(report, tables, _checksums(results.csv_files), shortfall, cache, cores)
    files = drawing.files(results.conclusions)
    if shortfall:
        files[PARTIAL_FILE] = f"{shortfall}\n".encode()
    return files


def _checksums(files: Files) -> dict[str, str]:
    return {name: checksum(content) for name, content in files.items()}


@contextmanager
def _refusing_damaged_tables(folder: Path) -> Iterator[None]:
    try:
        yield
    except (KeyError, ValueError, TypeError, AttributeError) as error:
        raise ResultsError(
            f"{folder}: its tables are not as recoexp wrote them, or one is missing ({error})."
        ) from None


def _replace_results(folder: Path, plan: Plan, manifest: Manifest, files: Files) -> None:
    """The manifest and the mark of stale results change last, so a kill midway still shows."""
    latest = plan.successor(folder / STORE)
    if latest:
        raise ResultsError(
            f"{folder}: a run of {latest.manifest['config_file']} has taken this folder over, so "
            "no tables were written. The fits are kept: run this again when that run has ended."
        )
    outputs = manifest_file.outputs_in(folder)
    outputs.check(files)
    before = _result_names(folder, manifest)
    keep_unless_replaceable(folder, before, manifest, files)
    outputs.publish(files)
    outputs.remove(before - files.keys())
    outputs.publish(manifest_file.with_checksums(manifest, files))
    outputs.remove([STALE_FILE])


def _result_names(folder: Path, manifest: Manifest) -> set[str]:
    """The files that studies wrote here. `describe --out` may have written others."""
    earlier = manifest_file.read(folder) or {}
    known = {*_fixed_names(manifest), *earlier.get("files", {})}
    present = manifest_file.outputs_in(folder).names()
    return {name for name in present if name in known or name.startswith(("figures/", "tables/"))}


def _table_names(manifest: Manifest) -> list[str]:
    return [f"{name}.csv" for name in (*report_of(manifest).TABLES, "failures")]


def _fixed_names(manifest: Manifest) -> list[str]:
    """The results whose names are known before any work."""
    return [*_table_names(manifest), PARTIAL_FILE, "report.html"]


def _as_files(tables: Tables) -> Files:
    return {f"{name}.csv": to_csv(table) for name, table in tables.items()}


def _as_tables(files: Files) -> Tables:
    return {name.removesuffix(".csv"): from_csv(content) for name, content in files.items()}
