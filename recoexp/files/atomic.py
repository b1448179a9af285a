"""Writes that other processes, also on NFS, see whole or not at all."""

import hashlib
import os
import platform
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import psutil

from recoexp.errors import ResultsError

TAG_PATTERN = "[0-9a-f]" * 32  # as a glob

Content = bytes | Path  # of a file: its bytes, or another file that has them


def new_tag() -> str:
    """For a short-lived file's name, from which one can tell whether its writer has ended.

    It has 32 hexadecimal digits: 8 for this machine, 8 for this process, and 16 at random.
    """
    return f"{_machine()}{os.getpid():08x}{uuid.uuid4().hex[-16:]}"


def is_known_to_be_gone(tag: str) -> bool:
    """Whether the process that made `tag` has ended. False for a process on another machine."""
    if tag[:8] != _machine():
        return False
    try:
        return psutil.Process(int(tag[8:16], 16)).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
    except psutil.AccessDenied:
        return False


def _machine() -> str:
    return hashlib.sha256(platform.node().encode()).hexdigest()[:8]


TEMPORARY_FILES = f".{TAG_PATTERN}.tmp"  # as a glob


def replace(path: Path, content: Content) -> None:
    """Write `path` in one step, in place of any file of that name."""
    with writing(path), _temporary_in(path.parent) as temporary:
        with _synced(temporary) as file:
            _write(file, content)
        temporary.replace(path)


def publish_once(path: Path, content: Content) -> None:
    """Write `path` unless it exists. Of several writers, the first wins."""
    with suppress(NameTakenError), new_file(path) as file:
        _write(file, content)


def _write(file: BinaryIO, content: Content) -> None:
    if isinstance(content, Path):
        with content.open("rb") as source:
            shutil.copyfileobj(source, file)
    else:
        file.write(content)


@contextmanager
def spooled(pieces: Iterable[bytes], folder: Path) -> Iterator[Path]:
    """A temporary file in `folder` with these pieces, as `Content` that is too large to hold."""
    with _temporary_in(folder) as temporary:
        with writing(folder), temporary.open("xb") as file:
            file.writelines(pieces)
        yield temporary


class NameTakenError(ResultsError):
    """A file that was to be new exists already."""


@contextmanager
def new_file(path: Path) -> Iterator[BinaryIO]:
    """A file to write to, which gets its name only once it is whole. It never overwrites one."""
    with writing(path), _temporary_in(path.parent) as temporary:
        with _synced(temporary) as file:
            yield file
        try:
            os.link(temporary, path)
        except OSError:
            if os.path.lexists(path):
                raise NameTakenError(f"{path}: this file exists. Choose another name.") from None
            temporary.replace(path)  # FAT and some mounted shares have no hard links


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a full disk or a read-only folder into an error of ours."""
    try:
        yield
    except OSError as error:
        raise ResultsError(
            f"{path}: cannot write: {error.strerror or error}. "
            "Nothing that was finished is lost: mend this, and run the command again."
        ) from None


@contextmanager
def _temporary_in(folder: Path) -> Iterator[Path]:
    temporary = folder / f".{new_tag()}.tmp"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        _remove_leftovers(folder)
        yield temporary
    finally:
        with suppress(OSError):
            temporary.unlink()


def _remove_leftovers(folder: Path) -> None:
    """Remove the temporary files of processes that were killed before they could do so."""
    with suppress(OSError):
        for path in folder.glob(TEMPORARY_FILES):
            if is_known_to_be_gone(path.stem.removeprefix(".")):
                path.unlink()


@contextmanager
def _synced(path: Path) -> Iterator[BinaryIO]:
    """Open a new file, and force its content onto the disk before it is closed."""
    with path.open("xb") as file:
        yield file
        file.flush()
        os.fsync(file.fileno())
