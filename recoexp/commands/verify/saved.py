"""A table that `save` wrote. It can be larger than memory, so it is read fit by fit."""

import csv
from collections.abc import Iterator
from operator import itemgetter
from pathlib import Path

import pandas as pd

from recoexp.reporting.frames import csv_rows, from_csv
from recoexp.studies.compare.report.saved import FIT_COLUMNS

_Bounds = list[tuple[int, int]]  # the start and the end of each span, in bytes


def spans_of(path: Path) -> pd.DataFrame:
    """A row for each run of consecutive rows of one fit: that fit, and its start and end in bytes.

    Raises ValueError if the file is no such table.
    """
    fits: list[tuple[str, ...]] = []
    starts = []
    with path.open("rb") as file:
        reader = csv.reader(map(bytes.decode, file))
        try:
            header = [name.removeprefix("\ufeff") for name in next(reader, [])]
            if not set(FIT_COLUMNS) <= set(header):
                raise ValueError(f"it lacks one of the columns {', '.join(FIT_COLUMNS)}")
            fit_of = itemgetter(*map(header.index, FIT_COLUMNS))
            position = file.tell()
            for row in filter(None, reader):
                if len(row) != len(header):
                    raise ValueError(f"line {reader.line_num:,} does not fit its header")
                if not fits or fit_of(row) != fits[-1]:
                    fits.append(fit_of(row))
                    starts.append(position)
                position = file.tell()
        except csv.Error as error:
            raise ValueError(error) from None
    spans = from_csv(csv_rows(pd.DataFrame(fits, columns=list(FIT_COLUMNS))))
    return spans.assign(start=starts, end=[*starts, position][1:])


def fit_by_fit(
    found: Path, found_spans: pd.DataFrame, expected: Path, expected_spans: pd.DataFrame
) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """Both files' headers with no rows, and then their rows of each fit that either has."""
    yield _rows(found, []), _rows(expected, [])
    in_found, in_expected = _by_fit(found_spans), _by_fit(expected_spans)
    for fit in in_expected | in_found:
        yield _rows(found, in_found.get(fit, [])), _rows(expected, in_expected.get(fit, []))


def _by_fit(spans: pd.DataFrame) -> dict[tuple[object, ...], _Bounds]:
    bounds: dict[tuple[object, ...], _Bounds] = {}
    for *fit, start, end in spans.itertuples(index=False, name=None):
        bounds.setdefault(tuple(fit), []).append((start, end))
    return bounds


def _rows(path: Path, bounds: _Bounds) -> pd.DataFrame:
    with path.open("rb") as file:
        pieces = [file.readline()]  # the header
        for start, end in bounds:
            file.seek(start)
            pieces.append(file.read(end - start))
    return from_csv(b"".join(pieces))
