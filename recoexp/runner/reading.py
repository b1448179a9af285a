"""Opening a result folder: its manifest, its tables or its records, as typed results."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import pandas as pd
from pydantic import ValidationError

from recoexp.config.document import key_text
from recoexp.config.models import problems_in
from recoexp.errors import ResultsError, one_line
from recoexp.execution.plan import Plan
from recoexp.files import STORE, checksum
from recoexp.reporting.frames import check_columns, from_csv
from recoexp.reporting.manifest import FORMAT, FitCounts, Manifest
from recoexp.reporting.results import StudyResults
from recoexp.runner import migration
from recoexp.runner.own_files import refuse_mixed_fits
from recoexp.studies.kinds import results_of

MANIFEST_FILE = "manifest.json"
PARTIAL_FILE = "PARTIAL.txt"
STALE_FILE = "STALE.txt"
STALE_NOTICE = (
    "Stale results: a run with other settings, data or versions has begun in this folder, and the "
    "tables, figures and page are still those from before it. `recoexp run` finishes it."
)


@dataclass(frozen=True)
class ResultFolder:
    path: Path
    manifest: Manifest | None  # of the results that are written in it, if any are

    @classmethod
    def open(cls, path: Path) -> Self:
        """A manifest.json that recoexp did not write counts as none."""
        try:
            stored = json.loads((path / MANIFEST_FILE).read_bytes())
        except (FileNotFoundError, NotADirectoryError, ValueError):
            return cls(path, None)
        if not isinstance(stored, dict) or stored.get("tool") != "recoexp":
            return cls(path, None)
        _check_format(stored, path)
        with _blaming(path / MANIFEST_FILE):
            plan = None
            if migration.needs_its_plan(stored):
                plans = Plan.all_in(path / STORE)
                plan = next((plan for plan in plans if migration.is_of_plan(stored, plan)), None)
            return cls(path, Manifest.model_validate(migration.migrated_manifest(stored, plan)))

    @property
    def why_stale(self) -> str | None:
        """A sentence, if the written results are not those of the folder's latest run."""
        if (self.path / STALE_FILE).exists():
            return STALE_NOTICE
        with suppress(ResultsError):  # the tables can be read without a plan
            plan = Plan.load(self.path / STORE)
            if self.manifest and plan and self.manifest.plan != plan.id:
                return STALE_NOTICE
        return None

    def saved_files(self) -> dict[str, Path]:
        """The CSV file of each table that `save` wrote here, by the table's name."""
        names = results_of(self.manifest).SAVED if self.manifest else ()
        paths = {name: self.path / f"{name}.csv" for name in names}
        return {name: path for name, path in paths.items() if path.exists()}

    def written_results(self) -> StudyResults:
        """Those that its CSV files hold, but for the `saved_files`."""
        if not self.manifest and Plan.load(self.path / STORE):
            raise ResultsError(f"{self.path}: it has no tables yet. `recoexp report` writes them.")
        if not self.manifest:
            raise ResultsError(
                f"{self.path}: there are no results of recoexp here, and no {MANIFEST_FILE}."
            )
        results = results_of(self.manifest)
        columns = results.table_columns() | dict.fromkeys(migration.RETIRED_TABLES, ())
        tables, edited = {}, []
        for name in columns:
            path = self.path / f"{name}.csv"
            with suppress(FileNotFoundError), _blaming(path):
                content = path.read_bytes()
                tables[name] = from_csv(content)
                if self.manifest.files.get(path.name) not in (None, checksum(content)):
                    edited.append(path)
        if not tables and not self.saved_files():
            raise ResultsError(f"{self.path}: it has a manifest, but none of its tables.")
        with _blaming(self.path):
            tables = migration.migrated_tables(self.manifest, tables)
        for name, table in tables.items():
            with _blaming(self.path / f"{name}.csv"):
                check_columns(table, columns[name], results.labels_in(name))
        results = replace(results, tables=tables, why_stale=self.why_stale)
        if edited:  # its rows may no longer fit those of the other tables
            with _blaming(*edited):
                results.with_derived().conclude()
        return results


def read_saved(path: Path) -> pd.DataFrame:
    """One of a folder's `saved_files`, whole."""
    with _blaming(path):
        return from_csv(path.read_bytes())


def manifest_of(plan: Plan, folder: Path) -> Manifest:
    """That of the tables which the plan's records give now, less the counts of its fits."""
    _check_format(plan.manifest, folder)
    with _blaming(folder / STORE):
        stored = migration.migrated_manifest(plan.manifest, plan)
        return Manifest.model_validate(stored | {"format": FORMAT})


def results_from_records(folder: Path, plan: Plan, manifest: Manifest) -> StudyResults:
    """The results that the plan's stored fits give. This writes nothing."""
    refuse_mixed_fits(folder / STORE, plan.id)
    stored = plan.status(folder / STORE)
    counts = FitCounts(done=len(stored.done), failed=len(stored.failed), missing=stored.missing)
    facts = {"plan": plan.id, "fits": counts, "partial": counts.done < counts.total}
    retired = migration.migrate_fits(manifest, stored.done)
    results = results_of(manifest.model_copy(update=facts))
    return results.with_fits(stored.done, stored.failed).with_tables(retired)


def _check_format(stored: dict[str, Any], folder: Path) -> None:
    if stored.get("format") not in range(1, FORMAT + 1):
        raise ResultsError(
            f"{folder}: these results have format {stored.get('format')}, and this recoexp reads "
            f"up to format {FORMAT}. Upgrade recoexp."
        )


@contextmanager
def _blaming(*paths: Path) -> Iterator[None]:
    """Only for the steps that check these files as they are opened. A later fault is our own."""
    try:
        yield
    except ValidationError as error:
        key, text = problems_in(error)[0]
        reason = f"{key_text(key)}: {text.removesuffix('.')}"
    except KeyError as error:
        reason = f"it lacks {error}"
    except (ValueError, TypeError, AttributeError, IndexError) as error:
        reason = one_line(error)
    else:
        return
    names = ", ".join(map(str, paths))
    raise ResultsError(f"{names}: this is damaged, or not as recoexp wrote it ({reason}).")
