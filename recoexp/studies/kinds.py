"""The table of the kinds of study. Each is imported only when a config or a folder names it."""

import importlib
from typing import Any

from recoexp.studies.base import Study

KINDS = {
    "sweep": "sweep.study:Sweep",
    "compare": "compare.study:Compare",
    "select": "select.study:Select",
    "segment": "segment.study:Segment",
}


def kind_named(name: str) -> type[Study[Any]]:
    module, class_name = KINDS[name].split(":")
    return getattr(importlib.import_module(f"recoexp.studies.{module}"), class_name)
