"""Writing a study's results into its folder, in place of those that are there.

Results that the folder's records could not give again are first copied to a folder of their own.
"""

import json
import logging
import posixpath
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain
from pathlib import Path

from recoexp.errors import ResultsError
from recoexp.execution.plan import Plan
from recoexp.files import (
    STORE,
    Content,
    OutputFolder,
    checksum,
    publish_once,
    refuse_links,
    spooled,
)
from recoexp.reporting.frames import to_csv
from recoexp.reporting.manifest import FORMAT, Manifest
from recoexp.reporting.results import StudyResults
from recoexp.runner.claims import NO_PLAN, SUBFOLDERS, claim
from recoexp.runner.drawing import Files, drawn_files
from recoexp.runner.opening import with_display_of
from recoexp.runner.reading import (
    MANIFEST_FILE,
    PARTIAL_FILE,
    STALE_FILE,
    STALE_NOTICE,
    ResultFolder,
    manifest_of,
    results_from_records,
)
from recoexp.seeds import digest
from recoexp.studies.kinds import results_of

log = logging.getLogger(__name__)


def check_folder(path: Path, manifest: Manifest) -> None:
    """Refuse, before any work, a folder in which our outputs would meet someone else's files."""
    if path.exists() and not path.is_dir():
        raise ResultsError(f"{path}: this is a file. Choose a folder with --out.")
    refuse_links(path, SUBFOLDERS)
    declared = chain.from_iterable(results_of(manifest).declared_files().values())
    names = [*_fixed_names(manifest), *declared, MANIFEST_FILE, STALE_FILE]
    _outputs(ResultFolder.open(path)).check(names)


def begin(path: Path, plan: Plan, manifest: Manifest, *, will_fit: bool) -> None:
    """Make this the folder's plan. The caller holds the folder's `claim`."""
    folder = ResultFolder.open(path)
    if will_fit:  # new records would pass for those of the results that are there
        _keep_unless_recorded(folder, manifest)
    _mark_if_stale(folder, plan)
    plan.save(path / STORE)


def publish(path: Path, plan: Plan, manifest: Manifest, cores: int) -> StudyResults:
    """Write the results of the plan's records. The caller holds the folder's `claim`."""
    results = results_from_records(path, plan, manifest)
    folder = ResultFolder.open(path)
    counts = results.manifest.fits
    if counts.done == 0 and folder.manifest and folder.manifest.fits.done > 0:
        advice = "`recoexp run` goes on with it."
        if counts.failed:
            advice = f"The first failure: {results.tables['failures']['error'][0]}"
        reason = (
            f"{path}: the latest run here has finished none of its {counts.total:,} fits, so the "
            f"earlier tables and figures are left as they are. {advice}"
        )
        return replace(results, why_stale=reason)
    files: dict[str, Content] = dict(_files_of(results, path, cores))
    with ExitStack() as temporary_files:
        for name, pieces in results.saved.items():
            files[f"{name}.csv"] = temporary_files.enter_context(spooled(pieces(), path / STORE))
        _refuse_if_taken_over(path, plan)
        _write(folder, results, files)
    return results


def _refuse_if_taken_over(path: Path, plan: Plan) -> None:
    latest = plan.successor(path / STORE)
    if latest:
        raise ResultsError(
            f"{path}: a run of {manifest_of(latest, path).config_file} has taken this folder over, "
            "so no tables were written. The fits are kept: run this again when that run has ended."
        )


def republish(path: Path, cores: int, config_file: Path | None = None) -> StudyResults:
    """Write the results again: from the stored fits, or from the tables if only they were kept.

    They keep their figures and tables, unless `config_file` gives others.
    """
    folder = ResultFolder.open(path)
    plan = Plan.load(path / STORE)
    if plan:
        manifest = manifest_of(plan, path)
        if config_file:
            manifest = with_display_of(config_file, manifest)
        elif folder.manifest and folder.manifest.plan == plan.id:
            manifest = manifest.shown_as(folder.manifest.config)
        with claim(path, plan.id):
            _mark_if_stale(folder, plan)
            return publish(path, plan, manifest, cores)

    written = folder.written_results()
    results = written.with_derived()
    if config_file:
        results = replace(results, manifest=with_display_of(config_file, results.manifest))
    with claim(path, NO_PLAN):
        # With no stored fits, the tables are the only copy. Some may be added, and none is changed.
        untouched = {f"{name}.csv" for name in [*written.tables, *folder.saved_files()]}
        files = _files_of(results, path, cores)
        if not config_file:  # a figure whose table was not kept cannot be drawn again
            untouched |= _result_names(folder, results.manifest) - files.keys()
        _write(folder, results, files, untouched)
    return results


def _mark_if_stale(folder: ResultFolder, plan: Plan) -> None:
    if folder.manifest and folder.manifest.plan != plan.id:
        _outputs(folder).publish({STALE_FILE: STALE_NOTICE.encode()})


def _files_of(results: StudyResults, path: Path, cores: int) -> Files:
    for _, clash in results.name_clashes():  # an earlier release may have accepted this config
        raise ResultsError(f"{clash} To rename it here, use: recoexp report DIR --config FILE")
    files = {f"{name}.csv": to_csv(table) for name, table in results.tables.items()}
    files |= drawn_files(results, list(map(checksum, files.values())), path, cores)
    if results.why_partial:
        files[PARTIAL_FILE] = f"{results.why_partial}\n".encode()
    return files


def _write(
    folder: ResultFolder,
    results: StudyResults,
    files: Mapping[str, Content],
    untouched: set[str] | None = None,
) -> None:
    """The manifest and the mark of stale results change last, so a kill midway still shows."""
    untouched = untouched or set()
    files = {name: content for name, content in files.items() if name not in untouched}
    outputs = _outputs(folder)
    outputs.check(files)
    before = _result_names(folder, results.manifest) - untouched
    checksums = {name: checksum(content) for name, content in files.items()}
    if any(checksum(folder.path / name) != checksums.get(name) for name in before):
        _keep_unless_recorded(folder, results.manifest)
    outputs.publish(files)
    outputs.remove(before - files.keys())

    checksums |= {name: old for name, old in results.manifest.files.items() if name in untouched}
    manifest = results.manifest.stored() | {"files": dict(sorted(checksums.items()))}
    text = json.dumps(manifest, indent=2, ensure_ascii=False)
    # A file's name need not be UTF-8. Its other bytes become escapes, which JSON reads back.
    outputs.publish({MANIFEST_FILE: f"{text}\n".encode(errors="backslashreplace")})
    if not results.why_stale:
        outputs.remove([STALE_FILE])


def _keep_unless_recorded(folder: ResultFolder, new: Manifest) -> None:
    """Copy the folder's results to one of their own, unless its records can give them again."""
    names = sorted(_result_names(folder, new))
    if not names or _is_recorded(folder):
        return
    if folder.manifest:
        names.append(MANIFEST_FILE)
    contents = {name: folder.path / name for name in names}
    # Named by the results, so that a second try after a kill completes the same copy.
    identity = [MANIFEST_FILE] if folder.manifest else names
    copy = folder.path / f"earlier-{digest([checksum(contents[name]) for name in identity])[:8]}"
    refuse_links(folder.path, [posixpath.dirname(f"{copy.name}/{name}") for name in names])
    absent = [name for name in names if not (copy / name).exists()]
    for name in absent:
        publish_once(copy / name, contents[name])
    if absent:
        log.warning(
            "No records here could give the results in %s again, so they are kept in %s.",
            folder.path,
            copy,
        )


def _is_recorded(folder: ResultFolder) -> bool:
    """The records of an earlier format would now give tables by other rules."""
    if folder.manifest is None or folder.manifest.format != FORMAT:
        return False
    store = folder.path / STORE
    for plan in Plan.all_in(store):
        if plan.id == folder.manifest.plan:
            return len(plan.status(store).done) >= folder.manifest.fits.done
    return False


def _outputs(folder: ResultFolder) -> OutputFolder:
    """With the files that its manifest lists known as ours.

    That matters in a copy without `.recoexp/`, where nothing else says who wrote them.
    """
    if not folder.manifest:
        return OutputFolder(folder.path)
    unlisted = {
        MANIFEST_FILE: checksum(folder.path / MANIFEST_FILE),
        STALE_FILE: checksum(STALE_NOTICE.encode()),
    }
    return OutputFolder(folder.path, folder.manifest.files | unlisted)


def _result_names(folder: ResultFolder, new: Manifest) -> set[str]:
    """The files that studies wrote here. `describe --out` may have written others."""
    known = {*_fixed_names(new), *(folder.manifest.files if folder.manifest else ())}
    present = _outputs(folder).names()
    return {name for name in present if name in known or name.startswith(("figures/", "tables/"))}


def _fixed_names(manifest: Manifest) -> list[str]:
    """The results whose names are known before any work."""
    results = results_of(manifest)
    tables = [*results.table_columns(), *results.SAVED]
    return [*(f"{name}.csv" for name in tables), PARTIAL_FILE, "report.html"]
