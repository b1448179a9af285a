"""What a study says of itself in its manifest: enough to run it again, and to report on it."""

import platform
from importlib.metadata import version
from typing import Any

from llvmlite import binding

import recoexp
from recoexp.data.dataset import Dataset
from recoexp.fingerprint import code_digest, library_versions
from recoexp.studies.base import Study

FORMAT = 2

Manifest = dict[str, Any]


def describe_study(study: Study[Any], config_name: str) -> Manifest:
    """The manifest of a planned run. It is meant to be published, so it names no user or host."""
    libraries = dict(library_versions())
    for source in study.config.method_sources():
        libraries.update(source.library_versions())
    return {
        "tool": "recoexp",
        "format": FORMAT,
        "config_file": config_name,
        "config": study.config.resolved(),
        "data": {name: _describe_data(dataset) for name, dataset in study.datasets.items()},
        **study.facts_for_the_report(),
        "versions": {
            "recoexp": recoexp.__version__,
            "code": code_digest(),
            "python": platform.python_version(),
            **libraries,
            "matplotlib": version("matplotlib"),
        },
        "machine": {
            "system": platform.system(),
            "architecture": platform.machine(),
            "cpu": binding.get_host_cpu_name(),
        },
    }


def _describe_data(dataset: Dataset) -> dict[str, Any]:
    return {
        "checksum": dataset.checksum,
        "checksum_without_times": dataset.checksum_without_times,
        **dataset.size,
        "ratings": len(dataset.ratings),
        "feedback": dataset.feedback,
    }


def comparable_data(manifest: Manifest, other: Manifest) -> dict[str, Any]:
    """The manifest's `data`, with the checksum that `other` has too.

    In format 1, a data set may have one checksum only, which leaves out its times.
    """
    comparable = {}
    for name, facts in manifest["data"].items():
        facts = dict(facts)
        without_times = facts.pop("checksum_without_times", None)
        if without_times and "checksum_without_times" not in other["data"].get(name, {}):
            facts["checksum"] = without_times
        comparable[name] = facts
    return comparable
