"""The plan that a run stores, and the results that it leads to.

With it, a folder is read without computing a key, so by any later release and without the data.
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
from recoexp.execution.tasks import Fit
from recoexp.files import replace
from recoexp.seeds import digest

_FILE = "plan.json"


@dataclass(frozen=True)
class Plan:
    manifest: dict[str, Any]
    fits: list[Fit]

    @cached_property
    def id(self) -> str:
        """The same for two plans that lead to the same tables, on whatever machine."""
        return digest(self.manifest["config"], self.manifest["data"], self.fits)

    def save(self, store: Path) -> None:
        """Make this the folder's plan. The one before it is kept, so its records stay usable."""
        with suppress(ResultsError):  # a damaged plan is of no use
            before = Plan.load(store)
            if before and before.id != self.id:
                before._write(store / f"plan-{before.id}.json")
        self._write(store / _FILE)

    def _write(self, path: Path) -> None:
        content = {"manifest": self.manifest, "fits": self.fits}
        replace(path, json.dumps(content, separators=(",", ":")).encode())

    @classmethod
    def load(cls, store: Path) -> Self | None:
        """The plan of the latest run, if there was one."""
        return cls._read(store / _FILE)

    @classmethod
    def all_in(cls, store: Path) -> Iterator[Self]:
        """Every plan that can be read, the latest first."""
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

    def results(self, store: Path) -> "Results":
        records = read_records(store, {fit.key for fit in self.fits})
        found = [(fit.where, records[fit.key]) for fit in self.fits if fit.key in records]
        done = [where | record["result"] for where, record in found if "result" in record]
        failed = [
            where | {"error": record["error"]} for where, record in found if "error" in record
        ]
        return Results(done, failed, len(self.fits) - len(found))


@dataclass(frozen=True)
class Results:
    """Each fit's coordinates with its result, or with its error, in the plan's order."""

    done: list[dict[str, Any]]
    failed: list[dict[str, Any]]
    missing: int
