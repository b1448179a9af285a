"""Records on disk. Each process appends to a file of its own, which is safe on NFS too."""

import json
import logging
import os
import sys
import time
import uuid
import zlib
from functools import partial
from io import FileIO
from pathlib import Path
from typing import Any, Self

from recoexp.errors import ResultsError
from recoexp.execution.tasks import Failure, Record, Success
from recoexp.files.atomic import writing

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_SYNCS = 2.0
_SAVED = "saved"  # the field of a result that can be too large to hold for all fits at once

# A line holds the CRC-32 of a record's JSON, and then that JSON.
_LINE = b'{"crc":"%08x","record":%s}\n'
_CRC_IN_LINE = slice(8, 16)
_JSON_IN_LINE = slice(27, -1)


class Journal:
    """The file to which one run appends its records. It is created with the first record."""

    def __init__(self, store: Path) -> None:
        # The name starts with the time, so that the later of a fit's two failures is read last.
        self.path = store / f"journal-{time.time_ns():020d}-{uuid.uuid4().hex[:12]}.jsonl"
        self._file: FileIO | None = None
        self._synced_at = time.monotonic()

    def append(self, record: Record) -> None:
        unwritten = memoryview(_to_line(record))
        with writing(self.path):
            if self._file is None:
                self._file = FileIO(self.path, "x")
            while unwritten:
                count = self._file.write(unwritten)
                unwritten = unwritten[count:]
            # NFS holds writes back until a sync, and this machine could go down before then.
            if time.monotonic() - self._synced_at > _SECONDS_BETWEEN_SYNCS:
                os.fsync(self._file.fileno())
                self._synced_at = time.monotonic()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._file is not None:
            with writing(self.path), self._file:
                os.fsync(self._file.fileno())


def journal_states(store: Path) -> dict[str, tuple[int, int]]:
    """Each journal's size and time of change, which stay the same while its records do."""
    facts = {path.name: path.stat() for path in store.glob("journal-*.jsonl")}
    return {name: (fact.st_size, fact.st_mtime_ns) for name, fact in facts.items()}


def read_records(store: Path, keys: set[str]) -> dict[str, Record]:
    """Return the stored record of each of these fits: its first success, or its last failure.

    A result's field `saved` stays on disk. In its place is a function that reads it.
    """
    records: dict[str, Record] = {}
    torn = []
    for path in sorted(store.glob("journal-*.jsonl")):
        with path.open("rb") as file:
            start = 0
            for number, line in enumerate(file, 1):
                record = _from_line(line)
                if record is None:
                    torn.append(f"{path}:{number}")
                elif record.key in keys and not isinstance(records.get(record.key), Success):
                    if isinstance(record, Success) and _SAVED in record.result:
                        record.result[_SAVED] = partial(_read_saved, path, start, record.key)
                    records[record.key] = record
                start += len(line)
    if torn and len(records) < len(keys):
        log.warning(
            "Skipped %d torn record(s), first at %s. `recoexp run` computes such fits again.",
            len(torn),
            torn[0],
        )
    return records


def _read_saved(path: Path, start: int, key: str) -> Any:
    with path.open("rb") as file:
        file.seek(start)
        record = _from_line(file.readline())
    if not isinstance(record, Success) or record.key != key:
        raise ResultsError(f"{path}: this file changed while it was read. Try again.")
    return record.result[_SAVED]


def _to_line(record: Record) -> bytes:
    text = json.dumps(vars(record), separators=(",", ":")).encode()
    return _LINE % (zlib.crc32(text), text)


def _from_line(line: bytes) -> Record | None:
    """Return None if the line is incomplete or has been changed."""
    line = line.rstrip()  # a copy between systems may have changed the line ends
    text = line[_JSON_IN_LINE]
    if not text or line[_CRC_IN_LINE] != b"%08x" % zlib.crc32(text):
        return None
    fields = json.loads(text.decode())
    if "error" in fields:
        return Failure(fields["key"], fields["error"])
    # Without interning, each record would hold its own copy of every field's name.
    return Success(
        fields["key"], {sys.intern(name): value for name, value in fields["result"].items()}
    )
