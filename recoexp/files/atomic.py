"""Writes that other processes, also on NFS, see whole or not at all."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from recoexp.errors import ResultsError


def replace(path: Path, content: bytes) -> None:
    with _staged(path, content) as temporary:
        temporary.replace(path)


def publish_once(path: Path, content: bytes) -> None:
    """Write `path` unless it exists. Of several writers, the first wins."""
    with _staged(path, content) as temporary:
        try:
            os.link(temporary, path)
        except FileExistsError:
            pass
        except OSError:  # FAT and some mounted shares have no hard links
            if not path.exists():
                temporary.replace(path)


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
def _staged(path: Path, content: bytes) -> Iterator[Path]:
    temporary = path.with_name(f".{uuid.uuid4().hex}.tmp")
    with writing(path):
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with temporary.open("xb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            yield temporary
        finally:
            with suppress(OSError):
                temporary.unlink()
