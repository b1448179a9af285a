"""The tables of `Results`. Those that `save` names can be huge, so they are read on first use."""

from collections import UserDict
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import pandas as pd

from recoexp.api.guest import as_guest
from recoexp.errors import ResultsError
from recoexp.reporting.frames import from_csv
from recoexp.reporting.results import StudyResults
from recoexp.runner.reading import ResultFolder, read_saved


@dataclass(frozen=True)
class _Unread:
    path: Path
    state: tuple[int, int] | None  # of the file, when the other tables were read

    def read(self) -> pd.DataFrame:
        with as_guest():
            if _state_of(self.path) != self.state:
                raise ResultsError(
                    f"{self.path}: this file has changed since these results were opened, so it "
                    "may be another run's. Open the folder again with recoexp.load."
                )
            return read_saved(self.path)


def _state_of(path: Path) -> tuple[int, int] | None:
    if not path.exists():
        return None
    facts = path.stat()
    return facts.st_size, facts.st_mtime_ns


class TablesOnDemand(UserDict[str, Any]):
    """A dict of DataFrames."""

    @classmethod
    def of(cls, results: StudyResults, folder: Path | None) -> Self:
        tables = cls(deepcopy(results.tables))
        if folder:
            for name, path in ResultFolder.open(folder).saved_files().items():
                tables[name] = _Unread(path.absolute(), _state_of(path))
        else:  # the records are about to be removed, and no file has these rows
            for name, pieces in results.saved.items():
                tables[name] = from_csv(b"".join(pieces()))
        return tables

    def __getitem__(self, name: str) -> pd.DataFrame:
        if isinstance(self.data[name], _Unread):
            self.data[name] = self.data[name].read()
        return self.data[name]
