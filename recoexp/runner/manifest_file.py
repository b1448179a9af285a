"""A result folder's manifest.json, which says what the folder holds."""

import json
from pathlib import Path

from recoexp.errors import ResultsError
from recoexp.files import OutputFolder, checksum
from recoexp.studies.manifests import FORMAT, Manifest

FILE = "manifest.json"
STALE_FILE = "STALE.txt"
STALE_NOTICE = (
    "Stale results: a run with other settings, data or versions has begun in this folder, and the "
    "tables, figures and page are still those from before it. `recoexp run` finishes it."
)


def read(folder: Path) -> Manifest | None:
    """The folder's manifest, or None unless it has one that recoexp wrote."""
    try:
        manifest = json.loads((folder / FILE).read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return None
    if not isinstance(manifest, dict) or manifest.get("tool") != "recoexp":
        return None
    check_readable(manifest, folder)
    return manifest


def require(folder: Path) -> Manifest:
    manifest = read(folder)
    if not manifest:
        raise ResultsError(f"{folder}: there are no results of recoexp here, and no manifest.json.")
    return manifest


def check_readable(manifest: Manifest, folder: Path) -> None:
    if manifest.get("format") not in range(1, FORMAT + 1):
        raise ResultsError(
            f"{folder}: these results have format {manifest.get('format')}, and this recoexp reads "
            f"up to format {FORMAT}. Upgrade recoexp."
        )
    missing = [key for key in ("config", "data", "versions") if key not in manifest]
    if missing:
        raise ResultsError(f"{folder / FILE}: it is damaged, and lacks {', '.join(missing)}.")


def with_checksums(manifest: Manifest, files: dict[str, bytes]) -> dict[str, bytes]:
    """The manifest's own file, by its name, with the checksums of `files` added to it."""
    checksums = dict(manifest.get("files", {}))
    for name, content in files.items():
        checksums[name] = checksum(content)
    complete = manifest | {"files": dict(sorted(checksums.items()))}
    text = json.dumps(complete, indent=2, ensure_ascii=False)
    # A file's name need not be UTF-8. Its other bytes become escapes, which JSON reads back.
    return {FILE: f"{text}\n".encode(errors="backslashreplace")}


def outputs_in(folder: Path) -> OutputFolder:
    """The folder, with the files that its manifest lists known as ours.

    That matters in a copy without `.recoexp/`, where nothing else says who wrote them.
    """
    manifest = read(folder)
    if not manifest:
        return OutputFolder(folder)
    unlisted = {
        FILE: checksum((folder / FILE).read_bytes()),
        STALE_FILE: checksum(STALE_NOTICE.encode()),
    }
    return OutputFolder(folder, manifest.get("files", {}) | unlisted)


def shortfall(manifest: Manifest) -> str | None:
    """Why the results are partial, if they are, and what would complete them."""
    if not manifest["partial"]:
        return None
    counts = manifest["fits"]
    causes, advice = [], []
    if counts["missing"]:
        causes.append(f"{counts['missing']:,} are missing")
        advice.append("`recoexp run` computes the missing ones.")
    if counts["failed"]:
        causes.append(f"{counts['failed']:,} failed")
        advice.append(
            "A fit that failed will fail again until its cause in failures.csv is mended."
        )
    total = sum(counts.values())
    return f"Partial results: of {total:,} fits, {' and '.join(causes)}. {' '.join(advice)}"
