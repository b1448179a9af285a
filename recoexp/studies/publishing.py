"""From stored results to a folder's tables, figures and page."""

import json
from dataclasses import dataclass
from pathlib import Path

from recoexp.errors import ResultsError
from recoexp.execution.plan import Plan
from recoexp.files import STORE, OutputFolder, checksum
from recoexp.reporting.frames import Tables, from_csv, to_csv
from recoexp.reporting.page import draw_and_describe
from recoexp.reporting.report import Digest, Report
from recoexp.studies import manifests
from recoexp.studies.kinds import kind_named
from recoexp.studies.manifests import Manifest

PARTIAL_FILE = "PARTIAL.txt"


@dataclass(frozen=True)
class Published:
    digest: Digest
    shortfall: str | None  # why the results are partial, if they are


def check_folder(folder: Path, manifest: Manifest) -> None:
    """Refuse, before any work, a folder in which our outputs would meet someone else's files."""
    if folder.exists() and not folder.is_dir():
        raise ResultsError(f"{folder}: this is a file. Choose a folder with --out.")
    tables = [f"{name}.csv" for name in (*_report(manifest).TABLES, "failures")]
    _outputs(folder).check([*tables, manifests.FILE, PARTIAL_FILE, "report.html"])


def publish(folder: Path, plan: Plan) -> Published:
    results = plan.results(folder / STORE)
    counts = {"done": len(results.done), "failed": len(results.failed), "missing": results.missing}
    manifest = plan.manifest | {"fits": counts, "partial": len(results.done) < len(plan.fits)}
    report = _report(manifest)
    tables = report.tabulate(results.done) if results.done else {}
    files = _as_files(tables | report.failures(results.failed))
    # What follows sees only what the files hold, so it is the same when drawn again from them.
    files |= _as_files(report.derive(_as_tables(files)))
    return _finish(folder, manifest, files, files)


def republish(folder: Path) -> Published:
    """From the stored records, or, where only they were copied, from the CSVs and the manifest."""
    if plan := Plan.load(folder / STORE):
        manifests.readable(plan.manifest, folder)
        return publish(folder, plan)
    manifest = manifests.require_manifest(folder)
    report = _report(manifest)
    paths = [folder / f"{name}.csv" for name in (*report.TABLES, "failures")]
    found = {path.name: path.read_bytes() for path in paths if path.exists()}
    if not found:
        raise ResultsError(f"{folder}: it has a manifest, but none of its tables.")
    try:
        derived = _as_files(report.derive(_as_tables(found)))
        added = {name: content for name, content in derived.items() if name not in found}
        return _finish(folder, manifest, found | added, added)
    except (KeyError, ValueError, TypeError, AttributeError) as error:
        raise ResultsError(
            f"{folder}: its tables are not as recoexp wrote them, or one is missing ({error})."
        ) from None


def _finish(
    folder: Path, manifest: Manifest, tables: dict[str, bytes], files: dict[str, bytes]
) -> Published:
    """Write `files`, with the figures and the page that `tables` give."""
    shortfall = _shortfall(manifest)
    digest, drawn = draw_and_describe(_report(manifest), _as_tables(tables), shortfall)
    files = files | drawn | ({PARTIAL_FILE: f"{shortfall}\n".encode()} if shortfall else {})
    sums = manifest.get("files", {}) | {name: checksum(content) for name, content in files.items()}
    text = json.dumps(
        manifest | {"files": dict(sorted(sums.items()))}, indent=2, ensure_ascii=False
    )
    files[manifests.FILE] = f"{text}\n".encode()
    _outputs(folder).publish(files, remove_others="files" not in manifest)
    return Published(digest, shortfall)


def _shortfall(manifest: Manifest) -> str | None:
    if not manifest["partial"]:
        return None
    counts = manifest["fits"]
    parts = [f"{counts['missing']:,} are missing"] if counts["missing"] else []
    parts += [f"{counts['failed']:,} failed (see failures.csv)"] if counts["failed"] else []
    return f"Partial results: of {sum(counts.values()):,} fits, {' and '.join(parts)}."


def _report(manifest: Manifest) -> Report:
    return kind_named(manifest["config"]["study"]).report()(manifest)


def _outputs(folder: Path) -> OutputFolder:
    """A folder that was copied without its ledgers still has its manifest's word."""
    if not (manifest := manifests.read_manifest(folder)):
        return OutputFolder(folder)
    own = {manifests.FILE: checksum((folder / manifests.FILE).read_bytes())}
    return OutputFolder(folder, manifest.get("files", {}) | own)


def _as_files(tables: Tables) -> dict[str, bytes]:
    return {f"{name}.csv": to_csv(table) for name, table in tables.items()}


def _as_tables(files: dict[str, bytes]) -> Tables:
    return {name.removesuffix(".csv"): from_csv(content) for name, content in files.items()}
