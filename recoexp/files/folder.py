"""A folder of outputs in which only our own files are ever replaced or removed."""

import hashlib
import itertools
import logging
import os
import posixpath
import re
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from recoexp.errors import ResultsError
from recoexp.files.atomic import Content, replace, writing

log = logging.getLogger(__name__)

STORE = ".recoexp"
# Such a name has no root, drive, backslash or "..", so it stays inside its folder on every system.
_PLAIN_NAME = re.compile(r"[A-Za-z0-9_-][A-Za-z0-9_.-]*")


def checksum(content: Content) -> str:
    if isinstance(content, Path):
        with content.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    return hashlib.sha256(content).hexdigest()


def refuse_links(folder: Path, subfolders: Iterable[str]) -> None:
    """A folder can come from someone else, and a link in it can lead to any of the user's files."""
    for subfolder in subfolders:
        link = _link_on_the_way(folder, subfolder)
        if link:
            raise ResultsError(
                f"{link}: this is a link, and recoexp writes and deletes nothing through one. "
                "Put a copy of that folder in its place, or remove the link."
            )


def _link_on_the_way(folder: Path, subfolder: str) -> Path | None:
    """Comparing real paths also finds the junctions of Windows, which `is_symlink` does not."""
    path = folder
    for part in Path(subfolder).parts:
        if Path(os.path.realpath(path / part)) != Path(os.path.realpath(path), part):
            return path / part
        path /= part
    return None


class OutputFolder:
    """Knows recoexp's own files by a ledger, which gets each name and checksum before the write.

    `vouched` gives the checksums of more own files. They come from the manifest, which matters
    when a folder was copied without its ledgers.
    """

    def __init__(self, path: Path, vouched: Mapping[str, str] | None = None) -> None:
        self.path = path
        self._vouched = set((vouched or {}).items())

    def check(self, names: Collection[str]) -> None:
        """Refuse if someone else's file has one of these names, or one lies behind a link."""
        refuse_links(self.path, [STORE, *map(posixpath.dirname, names)])
        present = [name for name in names if os.path.lexists(self.path / name)]
        ours = {name for name, _ in self._written()}
        foreign = [str(self.path / name) for name in present if name not in ours]
        if foreign:
            raise ResultsError(
                f"{', '.join(foreign)}: recoexp did not write this, and will not overwrite it. "
                "Move it, or choose another folder with --out."
            )

    def names(self) -> set[str]:
        """The outputs of ours that are here now, edited or not."""
        return {name for name, _ in self._written() if (self.path / name).is_file()}

    def publish(self, files: Mapping[str, Content]) -> None:
        """Write each file atomically, in the order given."""
        self.check(files)
        sums = {name: checksum(content) for name, content in files.items()}
        new = sorted(set(sums.items()) - self._ledgers())
        if new:
            ledger = "".join(f"{value} {name}\n" for name, value in new).encode()
            replace(self.path / STORE / f"written-{checksum(ledger)[:16]}.txt", ledger)
        found = self._set_aside_edited(files)
        for name, content in files.items():
            if found[name] != sums[name]:
                replace(self.path / name, content)

    def remove(self, names: Iterable[str]) -> None:
        """Remove those of these files that are ours."""
        for name in self._set_aside_edited(sorted(self.names().intersection(names))):
            with writing(self.path / name):
                (self.path / name).unlink(missing_ok=True)

    def _set_aside_edited(self, names: Iterable[str]) -> dict[str, str | None]:
        """Rename those of the files that the user has edited, so that the edits are not lost.

        Returns the checksum of each file that is left, and None where there is no file.
        """
        found = {name: self._checksum_of(name) for name in names}
        # Ledgers are read after the files, so those of a run beside this one are known too.
        written = self._written()
        for name, value in found.items():
            if value is not None and (name, value) not in written:
                with writing(self.path / name):
                    self._set_aside(name)
                found[name] = None
        return found

    def _checksum_of(self, name: str) -> str | None:
        try:
            return checksum(self.path / name)
        except FileNotFoundError:
            return None

    def _set_aside(self, name: str) -> None:
        path = self.path / name
        for number in itertools.count(1):
            copy = path.with_stem(f"{path.stem}.edited-{number}")
            if not os.path.lexists(copy):
                break
        path.rename(copy)
        log.warning("%s was changed after recoexp wrote it, and is kept as %s.", path, copy.name)

    def _ledgers(self) -> set[tuple[str, str]]:
        """The name and checksum on each line of the ledgers."""
        noted = set()
        for ledger in (self.path / STORE).glob("written-*.txt"):
            for line in ledger.read_text("utf-8", "replace").splitlines():
                value, _, name = line.partition(" ")
                noted.add((name, value))
        return noted

    def _written(self) -> set[tuple[str, str]]:
        """The name and checksum of every file that recoexp wrote here."""
        # A folder can come from someone else, so names that lead out of it are ignored.
        claimed = self._ledgers() | self._vouched
        return {(name, value) for name, value in claimed if self._stays_inside(name)}

    def _stays_inside(self, name: str) -> bool:
        is_plain = all(_PLAIN_NAME.fullmatch(part) for part in name.split("/"))
        return is_plain and not _link_on_the_way(self.path, posixpath.dirname(name))
