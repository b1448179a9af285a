"""The table of the kinds of study. Each is imported only when a config or a folder names it."""

import importlib
from typing import TYPE_CHECKING, Any

from recoexp.studies.base import Study

if TYPE_CHECKING:
    from recoexp.reporting.report import Report

KINDS = {
    "sweep": "sweep.study:Sweep",
    "compare": "compare.study:Compare",
    "select": "select.study:Select",
    "segment": "segment.study:Segment",
}


def kind_named(name: str) -> type[Study[Any]]:
    module, class_name = KINDS[name].split(":")
    return getattr(importlib.import_module(f"recoexp.studies.{module}"), class_name)


def report_of(manifest: dict[str, Any]) -> "Report":
    """The report of the study with this manifest. Workers never need its imports."""
    from recoexp.reporting.upgrading import upgraded_manifest

    return kind_named(manifest["config"]["study"]).report_class()(upgraded_manifest(manifest))
