"""A folder of outputs in which only our own files are ever replaced or removed."""

import hashlib
import itertools
import logging
import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from recoexp.errors import ResultsError
from recoexp.files.atomic import replace, writing

log = logging.getLogger(__name__)

STORE = ".recoexp"


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


class OutputFolder:
    """Files are ours by name and checksum, noted in a ledger before they are written.

    `vouched` names more of them, as a manifest does for a folder copied without its ledgers.
    """

    def __init__(self, path: Path, vouched: Mapping[str, str] | None = None) -> None:
        self.path = path
        self._vouched = set((vouched or {}).items())

    def check(self, names: Iterable[str]) -> None:
        """Refuse if someone else's file has one of these names."""
        present = [name for name in names if os.path.lexists(self.path / name)]
        ours = {name for name, _ in self._written()}
        if foreign := [str(self.path / name) for name in present if name not in ours]:
            raise ResultsError(
                f"{', '.join(foreign)}: recoexp did not write this, and will not overwrite it. "
                "Move it, or choose another folder with --out."
            )

    def publish(self, files: Mapping[str, bytes], *, remove_others: bool = False) -> None:
        """Write each file atomically. `remove_others` removes earlier outputs of ours."""
        self.check(files)
        sums = {name: checksum(content) for name, content in files.items()}
        if new := sorted(set(sums.items()) - self._ledgers()):
            ledger = "".join(f"{value} {name}\n" for name, value in new).encode()
            replace(self.path / STORE / f"written-{checksum(ledger)[:16]}.txt", ledger)
        names = {name for name, _ in self._written()} if remove_others else set(files)
        found = {name: self._checksum_of(name) for name in names}
        # Ledgers are read after the files, so those of a run beside this one are known too.
        written = self._written()
        for name in [*files, *sorted(names - set(files))]:
            with writing(self.path / name):
                if found[name] is not None and (name, found[name]) not in written:
                    self._set_aside(name)
                if name not in files:
                    (self.path / name).unlink(missing_ok=True)
                elif found[name] != sums[name]:
                    replace(self.path / name, files[name])

    def _checksum_of(self, name: str) -> str | None:
        try:
            return checksum((self.path / name).read_bytes())
        except FileNotFoundError:
            return None

    def _set_aside(self, name: str) -> None:
        path = self.path / name
        copies = (path.with_stem(f"{path.stem}.edited-{i}") for i in itertools.count(1))
        copy = path.rename(next(copy for copy in copies if not os.path.lexists(copy)))
        log.warning("%s was changed after recoexp wrote it, and is kept as %s.", path, copy.name)

    def _ledgers(self) -> set[tuple[str, str]]:
        return {
            (line[65:], line[:64])
            for ledger in (self.path / STORE).glob("written-*.txt")
            for line in ledger.read_text("utf-8", "replace").splitlines()
        }

    def _written(self) -> set[tuple[str, str]]:
        """A folder can come from someone else, so names that lead out of it count for nothing."""
        return {
            (name, value)
            for name, value in self._ledgers() | self._vouched
            if name and not Path(name).is_absolute() and ".." not in Path(name).parts
        }
