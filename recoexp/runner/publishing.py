"""From stored results to a folder's tables, figures and page."""

import json
from dataclasses import dataclass
from pathlib import Path

from recoexp.errors import ResultsError
from recoexp.execution.plan import Plan
from recoexp.files import STORE, checksum
from recoexp.reporting.frames import Tables, from_csv, to_csv
from recoexp.reporting.page import draw_and_describe
from recoexp.reporting.report import Digest, Report
from recoexp.runner.claims import NO_PLAN, claim
from recoexp.runner.earlier import keep_unless_replaceable, mark_if_stale, why_stale
from recoexp.studies import manifests
from recoexp.studies.kinds import kind_named
from recoexp.studies.manifests import STALE_FILE, Manifest

PARTIAL_FILE = "PARTIAL.txt"


@dataclass(frozen=True)
class Published:
    digest: Digest | None  # None if there was nothing to write
    shortfall: str | None  # why the results are partial, if they are


def check_folder(folder: Path, manifest: Manifest) -> None:
    """Refuse, before any work, a folder in which our outputs would meet someone else's files."""
    if folder.exists() and not folder.is_dir():
        raise ResultsError(f"{folder}: this is a file. Choose a folder with --out.")
    manifests.outputs_in(folder).check([*_fixed_names(manifest), manifests.FILE, STALE_FILE])


def publish(folder: Path, plan: Plan) -> Published:
    """Write the plan's results in place of the folder's. The caller holds the folder's `claim`."""
    results = plan.results(folder / STORE)
    counts = {"done": len(results.done), "failed": len(results.failed), "missing": results.missing}
    partial = len(results.done) < len(plan.fits)
    manifest = plan.manifest | {"plan": plan.id, "fits": counts, "partial": partial}
    if results.missing == len(plan.fits) and manifests.read_manifest(folder):
        return Published(
            None,
            f"{folder}: the latest run here has finished none of its {len(plan.fits):,} fits, so "
            "the earlier tables and figures are left as they are. `recoexp run` goes on with it.",
        )
    report = _report(manifest)
    tables = report.tabulate(results.done) if results.done else {}
    files = _as_files(tables | report.failures(results.failed))
    # What follows sees only what the files hold, so it is the same when drawn again from them.
    files |= _as_files(report.derive(_as_tables(files)))
    digest, drawn = _draw(manifest, files)
    _replace_results(folder, plan, manifest, files | drawn)
    return Published(digest, manifests.shortfall(manifest))


def republish(folder: Path) -> Published:
    """From the stored records, or, where only they were copied, from the CSVs and the manifest."""
    plan = Plan.load(folder / STORE)
    if plan:
        manifests.readable(plan.manifest, folder)
        with claim(folder, plan.id):
            mark_if_stale(folder, plan)
            return publish(folder, plan)
    manifest = manifests.require_manifest(folder)
    with claim(folder, NO_PLAN):
        return _redraw(folder, manifest)


def _redraw(folder: Path, manifest: Manifest) -> Published:
    """With no records, the tables are the only copy: some may be added, and none is changed."""
    paths = [folder / name for name in _table_names(manifest)]
    found = {path.name: path.read_bytes() for path in paths if path.exists()}
    if not found:
        raise ResultsError(f"{folder}: it has a manifest, but none of its tables.")
    try:
        derived = _as_files(_report(manifest).derive(_as_tables(found)))
        added = {name: content for name, content in derived.items() if name not in found}
        digest, drawn = _draw(manifest, found | added)
    except (KeyError, ValueError, TypeError, AttributeError) as error:
        raise ResultsError(
            f"{folder}: its tables are not as recoexp wrote them, or one is missing ({error})."
        ) from None
    files = added | drawn
    manifests.outputs_in(folder).publish(files | _manifest_file(manifest, files))
    return Published(digest, why_stale(folder) or manifests.shortfall(manifest))


def _draw(manifest: Manifest, tables: dict[str, bytes]) -> tuple[Digest, dict[str, bytes]]:
    """The digest, and the files that follow from the tables: figures, the page and any marker."""
    shortfall = manifests.shortfall(manifest)
    digest, files = draw_and_describe(_report(manifest), _as_tables(tables), shortfall)
    if shortfall:
        files[PARTIAL_FILE] = f"{shortfall}\n".encode()
    return digest, files


def _replace_results(folder: Path, plan: Plan, manifest: Manifest, files: dict[str, bytes]) -> None:
    """The manifest and the mark of stale results change last, so a kill midway still shows."""
    latest = Plan.load(folder / STORE)
    if latest and latest.id != plan.id:
        raise ResultsError(
            f"{folder}: a run of {latest.manifest['config_file']} has taken this folder over, so "
            "no tables were written. The fits are kept: run this again when that run has ended."
        )
    outputs = manifests.outputs_in(folder)
    outputs.check(files)
    before = _result_names(folder, manifest)
    keep_unless_replaceable(folder, before, manifest, files)
    outputs.publish(files)
    outputs.remove(before - files.keys())
    outputs.publish(_manifest_file(manifest, files))
    outputs.remove([STALE_FILE])


def _result_names(folder: Path, manifest: Manifest) -> set[str]:
    """The files that studies wrote here. `describe --out` may have written others."""
    published = manifests.read_manifest(folder) or {}
    known = {*_fixed_names(manifest), *published.get("files", {})}
    present = manifests.outputs_in(folder).names()
    return {name for name in present if name in known or name.startswith("figures/")}


def _manifest_file(manifest: Manifest, files: dict[str, bytes]) -> dict[str, bytes]:
    sums = manifest.get("files", {}) | {name: checksum(content) for name, content in files.items()}
    complete = manifest | {"files": dict(sorted(sums.items()))}
    text = json.dumps(complete, indent=2, ensure_ascii=False)
    return {manifests.FILE: f"{text}\n".encode()}


def _table_names(manifest: Manifest) -> list[str]:
    return [f"{name}.csv" for name in (*_report(manifest).TABLES, "failures")]


def _fixed_names(manifest: Manifest) -> list[str]:
    """The results whose names are known before any work."""
    return [*_table_names(manifest), PARTIAL_FILE, "report.html"]


def _report(manifest: Manifest) -> Report:
    return kind_named(manifest["config"]["study"]).report()(manifest)


def _as_files(tables: Tables) -> dict[str, bytes]:
    return {f"{name}.csv": to_csv(table) for name, table in tables.items()}


def _as_tables(files: dict[str, bytes]) -> Tables:
    return {name.removesuffix(".csv"): from_csv(content) for name, content in files.items()}
