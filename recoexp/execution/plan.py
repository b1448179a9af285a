"""The plan that a run stores, and the results that it leads to.

With it, a folder is read without computing a key, so by any later release and without the data.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from recoexp.errors import ResultsError
from recoexp.execution.journal import read_records
from recoexp.execution.tasks import Fit
from recoexp.files import replace

_FILE = "plan.json"


@dataclass(frozen=True)
class Plan:
    manifest: dict[str, Any]
    fits: list[Fit]

    def save(self, store: Path) -> None:
        replace(store / _FILE, json.dumps(vars(self), separators=(",", ":")).encode())

    @classmethod
    def load(cls, store: Path) -> Self | None:
        try:
            content = json.loads((store / _FILE).read_bytes())
            return cls(content["manifest"], [Fit(*fit) for fit in content["fits"]])
        except FileNotFoundError:
            return None
        except (ValueError, KeyError, TypeError):
            raise ResultsError(
                f"{store / _FILE}: this file is damaged. `recoexp run` writes it again."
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
