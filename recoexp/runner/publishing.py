"""Writing a study's results into its folder, in place of those that are there."""

import re
from dataclasses import replace
from itertools import chain
from pathlib import Path

from recoexp.errors import ResultsError
from recoexp.execution.plan import Plan
from recoexp.files import STORE, refuse_links
from recoexp.reporting.display import Display
from recoexp.reporting.upgrading import upgraded_tables
from recoexp.runner import manifest_file
from recoexp.runner.cache import Cache, Files
from recoexp.runner.claims import NO_PLAN, SUBFOLDERS, claim
from recoexp.runner.drawing import Drawing
from recoexp.runner.earlier import keep, keep_unless_replaceable, mark_if_stale
from recoexp.runner.manifest_file import STALE_FILE
from recoexp.runner.opening import display_in
from recoexp.runner.own_files import refuse_mixed_fits
from recoexp.runner.tabulating import (
    StudyResults,
    checksums_of,
    read_published,
    refusing_damaged_tables,
    table_names,
    tabulate_unless_unchanged,
)
from recoexp.studies.kinds import report_of
from recoexp.studies.manifests import Manifest

PARTIAL_FILE = "PARTIAL.txt"


def check_folder(folder: Path, manifest: Manifest) -> None:
    """Refuse, before any work, a folder in which our outputs would meet someone else's files."""
    if folder.exists() and not folder.is_dir():
        raise ResultsError(f"{folder}: this is a file. Choose a folder with --out.")
    refuse_links(folder, SUBFOLDERS)
    names = [*_fixed_names(manifest), manifest_file.FILE, STALE_FILE]
    names += _declared_names(manifest)
    manifest_file.outputs_in(folder).check(names)


def publish(folder: Path, plan: Plan, cores: int, display: Display | None = None) -> StudyResults:
    """Write the plan's results in place of the folder's. The caller holds the folder's `claim`.

    `display` replaces the plan's own `figures` and `tables`.
    """
    cache = Cache(folder)
    results = _shown_as(tabulate_unless_unchanged(folder, plan, cache), display)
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
        refuse_mixed_fits(folder / STORE, plan.id)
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
        with refusing_damaged_tables(folder):
            files |= _draw(results, cache, cores)
        outputs = manifest_file.outputs_in(folder)
        outputs.check(files)
        dropped = _superseded(folder, results.manifest, files)
        _keep_what_changes(folder, files, dropped)
        outputs.publish(files)
        outputs.remove(dropped)
        listed = results.manifest.get("files", {})
        kept = {"files": {name: listed[name] for name in listed if name not in dropped}}
        outputs.publish(manifest_file.with_checksums(results.manifest | kept, files))
        cache.drop_unused()
    return results


def _keep_what_changes(folder: Path, files: Files, dropped: set[str]) -> None:
    """A figure may have been drawn by another release, or from a table that is gone."""
    changing = {}
    for name in manifest_file.outputs_in(folder).names() & (files.keys() | dropped):
        content = (folder / name).read_bytes()
        if content != files.get(name):
            changing[name] = content
    if changing:
        keep(folder, changing)


def _superseded(folder: Path, manifest: Manifest, files: Files) -> set[str]:
    """Other formats and parts of these figures, and what is no longer declared.

    Any other figure stays, as its table may not have been kept.
    """

    def whole(name: str) -> str:
        return re.sub(r"(\.\d+)?\.(png|pdf)$", "", name)

    drawn = set(map(whole, files))
    names = {name for name in manifest_file.outputs_in(folder).names() if whole(name) in drawn}
    names |= set(_declared_names(manifest_file.require(folder)))
    return names - files.keys() - set(_declared_names(manifest))


def _shown_as(results: StudyResults, display: Display | None) -> StudyResults:
    if display is None or display.resolved() == report_of(results.manifest).display.resolved():
        return results
    config = results.manifest["config"] | display.resolved()
    return replace(results, manifest=results.manifest | {"config": config})


def _draw(results: StudyResults, cache: Cache, cores: int) -> Files:
    """The figures, the declared tables, the page, and the mark of partial results."""
    shortfall = manifest_file.shortfall(results.manifest)
    report = report_of(results.manifest)
    for _, clash in report.name_clashes():  # an earlier release may have accepted this config
        raise ResultsError(f"{clash} To rename it here, use: recoexp report DIR --config FILE")
    tables = upgraded_tables(results.manifest, results.tables)
    drawing = Drawing(report, tables, checksums_of(results.csv_files), shortfall, cache, cores)
    files = drawing.files(results.conclusions)
    if shortfall:
        files[PARTIAL_FILE] = f"{shortfall}\n".encode()
    return files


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


def _declared_names(manifest: Manifest) -> list[str]:
    return list(chain.from_iterable(report_of(manifest).declared_files().values()))


def _fixed_names(manifest: Manifest) -> list[str]:
    """The results whose names are known before any work."""
    return [*table_names(manifest), PARTIAL_FILE, "report.html"]
