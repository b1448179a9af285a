"""Records on disk: one append-only file for each writing process, which is safe on NFS."""

import json
import logging
import os
import time
import uuid
import zlib
from io import FileIO
from pathlib import Path
from typing import Self

from recoexp.execution.tasks import Record
from recoexp.files.atomic import writing

log = logging.getLogger(__name__)

_SYNC_SECONDS = 2.0


class Journal:
    """A line is a record's CRC-32 and its JSON. The file is made when the first record comes."""

    def __init__(self, store: Path) -> None:
        # Named by time, so that of two failures of a fit, the later one is shown.
        self.path = store / f"journal-{time.time_ns():020d}-{uuid.uuid4().hex[:12]}.jsonl"
        self._file: FileIO | None = None
        self._synced = time.monotonic()

    def append(self, record: Record) -> None:
        text = json.dumps(record, separators=(",", ":")).encode()
        line = memoryview(b'{"crc":"%08x","record":%s}\n' % (zlib.crc32(text), text))
        with writing(self.path):
            self._file = self._file or FileIO(self.path, "x")
            while line:
                line = line[self._file.write(line) :]
            # NFS holds writes back until a sync, and a node can vanish.
            if time.monotonic() - self._synced > _SYNC_SECONDS:
                os.fsync(self._file.fileno())
                self._synced = time.monotonic()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._file:
            with writing(self.path), self._file:
                os.fsync(self._file.fileno())


def read_records(store: Path, keys: set[str]) -> dict[str, Record]:
    """For each of `keys` that has any, its first success, or else its last failure."""
    records: dict[str, Record] = {}
    torn = []
    for path in sorted(store.glob("journal-*.jsonl")):
        with path.open("rb") as file:
            for number, line in enumerate(file, 1):
                if (record := _parse(line)) is None:
                    torn.append(f"{path}:{number}")
                elif record["key"] in keys and "result" not in records.get(record["key"], ()):
                    records[record["key"]] = record
    if torn and len(records) < len(keys):
        log.warning(
            "Skipped %d torn record(s), first at %s. `recoexp run` computes such fits again.",
            len(torn),
            torn[0],
        )
    return records


def _parse(line: bytes) -> Record | None:
    """Line ends are stripped, as a copy between systems may have changed them."""
    crc, text = line[8:16], line.rstrip()[27:-1]
    return json.loads(text) if text and crc == b"%08x" % zlib.crc32(text) else None
