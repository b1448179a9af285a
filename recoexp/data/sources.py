"""The bytes of a data file, unpacked."""

import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO

from recoexp.errors import DataError, nearest
from recoexp.resources import require_memory

_BLOCK = 2**26
_MEMORY_PER_BYTE = 4
_DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, RuntimeError)


@dataclass(frozen=True)
class Source:
    name: str  # as messages show it
    content: bytes
    packing: str = ""


def locate(folder: Path, path: str) -> Path:
    return folder / (Path.home() / path[2:] if path.startswith("~/") else path)


def read_source(path: Path) -> Source:
    """A plain file, a gzip file, or the one file in a zip archive."""
    content = read_bytes(path)
    if content.startswith(b"\x1f\x8b"):
        with _unpacking(str(path)), gzip.open(io.BytesIO(content)) as file:
            return Source(str(path), _read_all(file, str(path)), "gzip")  # type: ignore[arg-type]
    if not content.startswith(b"PK\x03\x04"):
        return Source(str(path), content)
    names = members(str(path), content)
    if "xl/workbook.xml" in names:
        return Source(str(path), content, "xlsx")
    if "mimetype" in names:
        raise DataError(f"{path}: this is an OpenDocument file. Save it as xlsx or CSV.")
    if len(names) != 1:
        raise DataError(
            f"{path}: this archive holds {len(names):,} files, not one. "
            "Unpack it, and give the path of the file to read."
        )
    member = read_member(str(path), content, names[0])
    return Source(str(path), member, "xlsx" if member.startswith(b"PK\x03\x04") else "zip")


def read_bytes(path: Path) -> bytes:
    try:
        require_room(path.stat().st_size, str(path))
        return path.read_bytes()
    except FileNotFoundError:
        match = nearest(path.name, (each.name for each in path.parent.glob("*")))
        hint = f'Did you mean "{match}"?' if match else "A config's paths start from its folder."
        raise DataError(f"{path}: there is no such file. {hint}") from None
    except IsADirectoryError:
        raise DataError(f"{path}: this is a folder. Give the path of a file in it.") from None
    except OSError as error:
        raise DataError(f"{path}: cannot read this file: {error.strerror}.") from None


def members(name: str, archive: bytes) -> list[str]:
    """The files in a zip archive, without those that macOS adds."""
    with _unpacking(name), zipfile.ZipFile(io.BytesIO(archive)) as opened:
        require_room(sum(each.file_size for each in opened.infolist()), name)
        return [
            each
            for each in opened.namelist()
            if not each.endswith("/") and not PurePosixPath(each).name.startswith(("._", ".DS_"))
        ]


def read_member(name: str, archive: bytes, member: str) -> bytes:
    with _unpacking(name), zipfile.ZipFile(io.BytesIO(archive)) as opened:
        return opened.read(member)


def require_room(size: int, name: str) -> None:
    require_memory(_MEMORY_PER_BYTE * size, f"Reading {name}", "Use a part of the file.")


def _read_all(file: IO[bytes], name: str) -> bytes:
    """In blocks, because a small gzip file can unpack to more than there is room for."""
    blocks = []
    while block := file.read(_BLOCK):
        blocks.append(block)
        require_room(sum(map(len, blocks)), name)
    return b"".join(blocks)


@contextmanager
def _unpacking(name: str) -> Iterator[None]:
    try:
        yield
    except (*_DAMAGE, ValueError) as error:
        raise DataError(f"{name}: cannot unpack this file ({error}). Copy it again.") from None
