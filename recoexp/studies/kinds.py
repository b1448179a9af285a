"""The table of the kinds of study. Each is imported only when a config or a folder names it."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from recoexp.studies.base import Study

if TYPE_CHECKING:
    from recoexp.reporting.manifest import Manifest
    from recoexp.reporting.results import StudyResults

# The class of each one's study, and that of its results, whose imports no worker needs.
KINDS = {
    "sweep": ("Sweep", "SweepResults"),
    "compare": ("Compare", "CompareResults"),
    "select": ("Select", "SelectResults"),
    "segment": ("Segment", "SegmentResults"),
}


def kind_named(name: str) -> type[Study[Any]]:
    return resolve_name(f"recoexp.studies.{name}.study:{KINDS[name][0]}")


def results_of(manifest: "Manifest") -> "StudyResults":
    """With no tables yet."""
    name = manifest.config.study
    return resolve_name(f"recoexp.studies.{name}.report:{KINDS[name][1]}")(manifest)
