"""The plan that a run stores: its manifest, and the key and coordinates of every fit.

Because the keys are stored, any later release can read a result folder, and needs no data to do so.
"""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from recoexp.errors import ResultsError
from recoexp.execution.journal import read_records
from recoexp.execution.tasks import Fit, Success
from recoexp.files import replace
from recoexp.seeds import digest

_FILE = "plan.json"


@dataclass(frozen=True)
class PlanStatus:
    """What the journals hold of a plan's fits, in the plan's order."""

    done: list[dict[str, Any]]  # each fit's coordinates and its result
    failed: list[dict[str, Any]]  # each fit's coordinates and its "error"
    missing: int  # the number of fits that have no record


@dataclass(frozen=True)
class Plan:
    manifest: dict[str, Any]
    fits: list[Fit]

    @cached_property
    def id(self) -> str:
        """Two plans that lead to the same tables have the same ID, on any machine."""
        return digest(self.manifest["config"], self.manifest["data"], self.fits)

    def save(self, store: Path) -> None:
        """Make this the folder's plan. The one before it is kept, so its records stay usable."""
        with suppress(ResultsError):  # a damaged plan is of no use
            previous = Plan.load(store)
            if previous and previous.id != self.id:
                previous._write(store / f"plan-{previous.id}.json")
        self._write(store / _FILE)

    def _write(self, path: Path) -> None:
        replace(path, self._content())

    def _content(self) -> bytes:
        content = {"manifest": self.manifest, "fits": self.fits}
        return json.dumps(content, separators=(",", ":")).encode()

    def successor(self, store: Path) -> "Plan | None":
        """The folder's plan, if that is another one by now."""
        with suppress(OSError):
            if (store / _FILE).read_bytes() == self._content():  # far cheaper than reading it in
                return None
        latest = Plan.load(store)
        return latest if latest and latest.id != self.id else None

    @classmethod
    def load(cls, store: Path) -> Self | None:
        """Return the plan of the latest run, or None if there has been no run."""
        return cls._read(store / _FILE)

    @classmethod
    def all_in(cls, store: Path) -> Iterator[Self]:
        """Yield every plan that can be read, the latest first."""
        for path in sorted(store.glob("plan*.json"), key=os.path.getmtime, reverse=True):
            with suppress(ResultsError):
                plan = cls._read(path)
                if plan:
                    yield plan

    @classmethod
    def _read(cls, path: Path) -> Self | None:
        try:
            content = json.loads(path.read_bytes())
            return cls(content["manifest"], [Fit(*fit) for fit in content["fits"]])
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (ValueError, KeyError, TypeError):
            raise ResultsError(
                f"{path}: this file is damaged. `recoexp run` writes it again."
            ) from None

    def status(self, store: Path) -> PlanStatus:
        """Look up each of the plan's fits in the journals."""
        records = read_records(store, {fit.key for fit in self.fits})
        done = []
        failed = []
        missing = 0
        for fit in self.fits:
            record = records.get(fit.key)
            if record is None:
                missing += 1
            elif isinstance(record, Success):
                done.append(fit.where | record.result)
            else:
                failed.append(fit.where | {"error": record.error})
        return PlanStatus(done, failed, missing)
