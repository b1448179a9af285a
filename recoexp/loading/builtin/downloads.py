"""The files of a published data set: from the user's copy, or downloaded once and checked."""

import logging
import os
import socket
import ssl
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import platformdirs

from recoexp.errors import DataError, one_line
from recoexp.files.text import silenced
from recoexp.loading.formats.content import ZIP, FileContent, members, read_bytes, read_member
from recoexp.wording import printable

log = logging.getLogger(__name__)

_TIMEOUT = 30


@dataclass(frozen=True)
class Download:
    url: str
    checksum: str

    @property
    def file(self) -> str:
        return self.url.rpartition("/")[2]


def cache_folder() -> Path:
    return Path(os.environ.get("RECOEXP_CACHE") or platformdirs.user_cache_dir("recoexp"))


def fetch(name: str, download: Download) -> Path:
    """The data set's file in the cache folder, which is downloaded unless it is there already."""
    import pooch

    folder = cache_folder()
    downloader = pooch.HTTPDownloader(timeout=_TIMEOUT)
    advice = (
        f"Download {download.url} yourself and save it as {folder / download.file}, "
        f"or give your copy in a config: {{builtin: {name}, path: {download.file}}}."
    )
    try:
        if not (folder / download.file).exists():
            log.info("Downloading %s to %s.", download.url, folder)
        url, checksum = download.url, download.checksum
        with silenced(pooch.get_logger()):
            path = pooch.retrieve(url, checksum, download.file, folder, downloader=downloader)
        return Path(path)
    except OSError as error:  # the errors of requests are among these
        raise DataError(f"{name}: the download failed ({_cause(error)}). {advice}") from None
    except ValueError:
        raise DataError(
            f"{name}: the download does not have the published checksum, "
            f"and was discarded. {advice}"
        ) from None


def _cause(error: BaseException) -> str:
    """Why a download failed. requests and urllib3 wrap the first error in their own."""
    response = getattr(error, "response", None)
    if response is not None:
        return printable(f"the server answered {response.status_code} {response.reason}")
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"the server's certificate is not valid: {error.verify_message.rstrip('.')}"
    if isinstance(error, socket.gaierror):
        return "the server's name was not found: is this computer online?"
    if isinstance(error, TimeoutError):
        return f"no answer in {_TIMEOUT} seconds"
    earlier = error.__cause__ or error.__context__
    if earlier is not None:
        return _cause(earlier)
    if isinstance(error, OSError) and error.strerror:
        return ": ".join(str(part) for part in (error.filename, error.strerror) if part)
    return printable(one_line(error))


class LocalCopy:
    """A published data set on this disk: its folder, its zip archive, or its main file."""

    def __init__(self, name: str, path: Path) -> None:
        self._name, self._path = name, path
        self._archive: bytes | None = None
        if not path.is_dir():
            content = read_bytes(path)
            if content.startswith(ZIP):
                self._archive = content

    def has(self, file: str) -> bool:
        return self._find(file) is not None

    def read(self, file: str, main: bool = False) -> FileContent:
        """Read a file by its published name. The `main` one may be the path itself, of any name."""
        if main and self._archive is None and self._path.is_file():
            return FileContent(str(self._path), read_bytes(self._path))
        found = self._find(file)
        if found is None:
            raise DataError(
                f"{self._path}: {file} is not there. For {self._name}, path is the folder or the "
                "archive as published. For other files, remove builtin."
            )
        if self._archive is None:
            return FileContent(found, read_bytes(Path(found)))
        data = read_member(str(self._path), self._archive, found)
        return FileContent(f"{self._path}/{found}", data)

    def _find(self, file: str) -> str | None:
        """The file's name in the archive, or its path on the disk."""
        if self._archive is not None:
            for member in members(str(self._path), self._archive):
                if PurePosixPath(member).name == file:
                    return member
            return None
        folder = self._path
        if not folder.is_dir():
            folder = folder.parent
        for place in (folder / file, folder / self._name / file):
            if place.is_file():
                return str(place)
        return None
