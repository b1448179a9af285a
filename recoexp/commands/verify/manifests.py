"""How one manifest differs from another."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from recoexp.reporting.manifest import Manifest

# Changes under these keys are only notes. The data's checksum already covers where and how the
# data were read, and the others do not make it another study.
_HARMLESS = (
    "config.datasets",
    "config.figures",
    "config.tables",
    "config.fit_timeout",
    "versions",
    "machine",
)
_ABSENT = object()  # the value of a key that a manifest lacks


@dataclass(frozen=True)
class ManifestChange:
    key: str  # such as "config.holdout.repeats"
    found: object
    expected: object

    @property
    def makes_another_study(self) -> bool:
        if self.found is _ABSENT or self.expected is _ABSENT:
            return False  # it may be a later release's default, so the tables decide
        return not self.key.startswith(_HARMLESS)

    @property
    def sentence(self) -> str:
        return f"{self.key} is {_shown(self.found)}, and {_shown(self.expected)} in the reference."


def manifest_changes(found: Manifest, expected: Manifest) -> Iterator[ManifestChange]:
    for key in ("data", "config", "versions", "machine"):
        yield from _changes(key, found.stored().get(key, {}), expected.stored().get(key, {}))


def _changes(key: str, found: Any, expected: Any) -> Iterator[ManifestChange]:
    """Yield the innermost keys whose values differ. What only one side has is a single change."""
    if _are_entries(found) and _are_entries(expected):
        # Match them by name, or one method fewer would show as a change in all those after it.
        found = _by_label(found)
        expected = _by_label(expected)
    if isinstance(found, dict) and isinstance(expected, dict):
        for name in expected | found:
            yield from _changes(
                f"{key}.{name}", found.get(name, _ABSENT), expected.get(name, _ABSENT)
            )
    elif found != expected:
        yield ManifestChange(key, found, expected)


def _are_entries(value: object) -> bool:
    """Tell whether this is a list of methods or of data sets."""
    if not isinstance(value, list):
        return False
    return all(isinstance(entry, dict) and "name" in entry for entry in value)


def _by_label(entries: list[dict[str, Any]]) -> dict[str, Any]:
    return {entry.get("label", entry["name"]): entry for entry in entries}


def _shown(value: object) -> str:
    if value is _ABSENT:
        return "absent"
    if isinstance(value, dict):
        return "present"
    return json.dumps(value, ensure_ascii=False)
