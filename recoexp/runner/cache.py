"""Tables and figures that need not be made again, so that editing a config is quick."""

import io
import zipfile
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from recoexp.files import STORE, checksum, replace
from recoexp.fingerprint import library_versions, package_digest
from recoexp.seeds import digest

Files = dict[str, bytes]  # by their names


class Cache:
    """A zip file for each key, in a result folder's store. Any of them can be deleted.

    Each begins with a line that holds the checksum of the rest, so a damaged one counts as absent.
    """

    def __init__(self, folder: Path) -> None:
        self._path = folder / STORE / "cache"
        self._used: set[Path] = set()

    def key(self, *inputs: object) -> str:
        """For what is made from these inputs, by this very installation."""
        return digest(package_digest(), library_versions(), version("matplotlib"), inputs)

    def get(self, key: str) -> Files | None:
        try:
            stated, _, content = self._entry(key).read_bytes().partition(b"\n")
        except OSError:
            return None
        if stated != checksum(content).encode():
            return None
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            return {name: archive.read(name) for name in archive.namelist()}

    def put(self, key: str, files: Files) -> None:
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            for name, data in files.items():
                archive.writestr(zipfile.ZipInfo(name), data)
        content = buffer.getvalue()
        replace(self._entry(key), f"{checksum(content)}\n".encode() + content)

    def drop_unused(self) -> None:
        for path in set(self._path.glob("*.zip")) - self._used:
            with suppress(OSError):
                path.unlink()

    def _entry(self, key: str) -> Path:
        path = self._path / f"{key}.zip"
        self._used.add(path)
        return path
