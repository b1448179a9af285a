"""Tables and figures that need not be made again, so that editing a config is quick."""

import io
import zipfile
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from recoexp.files import STORE, replace
from recoexp.fingerprint import library_versions, package_digest
from recoexp.seeds import digest

Files = dict[str, bytes]  # by their names


class Cache:
    """A zip file for each key, in a result folder's store. Any of them can be deleted."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / STORE / "cache"
        self._used: set[Path] = set()

    def key(self, *inputs: object) -> str:
        """For what is made from these inputs, by this very installation."""
        return digest(package_digest(), library_versions(), version("matplotlib"), inputs)

    def get(self, key: str) -> Files | None:
        with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(self._entry(key)) as archive:
            return {name: archive.read(name) for name in archive.namelist()}
        return None

    def put(self, key: str, files: Files) -> None:
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w") as archive:
            for name, data in files.items():
                archive.writestr(zipfile.ZipInfo(name), data)
        replace(self._entry(key), content.getvalue())

    def drop_unused(self) -> None:
        for path in set(self._path.glob("*.zip")) - self._used:
            with suppress(OSError):
                path.unlink()

    def _entry(self, key: str) -> Path:
        path = self._path / f"{key}.zip"
        self._used.add(path)
        return path
