"""The manifest: what a result folder holds, and enough to run its study again."""

import json
import platform
from importlib.metadata import version
from pathlib import Path
from typing import Any

import recoexp
from recoexp.errors import ResultsError
from recoexp.files import OutputFolder, checksum
from recoexp.fingerprint import code_digest, library_versions
from recoexp.studies.base import Study

FILE = "manifest.json"
FORMAT = 1
STALE_FILE = "STALE.txt"
STALE_NOTICE = (
    "Stale results: a run with other settings, data or versions has begun in this folder, and the "
    "tables, figures and page are still those from before it. `recoexp run` finishes it."
)

Manifest = dict[str, Any]


def describe_run(study: Study[Any], config: Path) -> Manifest:
    """It names no user, host or folder, as it is meant to be published."""
    return {
        "tool": "recoexp",
        "format": FORMAT,
        "config_file": config.name,
        "config": study.config.resolved(),
        "data": {
            name: {"checksum": dataset.checksum, **dataset.size, "ratings": len(dataset.ratings)}
            for name, dataset in study.datasets.items()
        },
        "versions": {
            "recoexp": recoexp.__version__,
            "code": code_digest(),
            "python": platform.python_version(),
            **library_versions(),
            "matplotlib": version("matplotlib"),
        },
        "machine": {"system": platform.system(), "architecture": platform.machine(), "cpu": _cpu()},
    }


def _cpu() -> str:
    from llvmlite import binding

    return binding.get_host_cpu_name()


def read_manifest(folder: Path) -> Manifest | None:
    """None unless the folder has one that recoexp wrote."""
    try:
        manifest = json.loads((folder / FILE).read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return None
    if not isinstance(manifest, dict) or manifest.get("tool") != "recoexp":
        return None
    return readable(manifest, folder)


def require_manifest(folder: Path) -> Manifest:
    if not (manifest := read_manifest(folder)):
        raise ResultsError(f"{folder}: there are no results of recoexp here, and no manifest.json.")
    return manifest


def readable(manifest: Manifest, folder: Path) -> Manifest:
    if manifest.get("format") != FORMAT:
        raise ResultsError(
            f"{folder}: these results have format {manifest.get('format')}, and this recoexp reads "
            f"format {FORMAT}. Upgrade recoexp."
        )
    if missing := [key for key in ("config", "data", "versions") if key not in manifest]:
        raise ResultsError(f"{folder / FILE}: it is damaged, and lacks {', '.join(missing)}.")
    return manifest


def outputs_in(folder: Path) -> OutputFolder:
    """A folder that was copied without its ledgers still has its manifest's word."""
    manifest = read_manifest(folder)
    if not manifest:
        return OutputFolder(folder)
    own = {
        FILE: checksum((folder / FILE).read_bytes()),
        STALE_FILE: checksum(STALE_NOTICE.encode()),
    }
    return OutputFolder(folder, manifest.get("files", {}) | own)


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
