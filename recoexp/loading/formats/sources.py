"""The bytes of a data file, unpacked and decoded."""

import bz2
import gzip
import io
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, Any

from recoexp.errors import DataError, nearest
from recoexp.files.text import decode
from recoexp.resources import require_memory

_BLOCK = 2**26
_MEMORY_PER_BYTE = 4
_DAMAGE = (
    *(zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError),
    *(EOFError, OSError, RuntimeError),
)
_COMPRESSIONS: dict[str, tuple[bytes, Callable[[IO[bytes]], Any]]] = {
    "gzip": (rb"\x1f\x8b", gzip.open),
    "bz2": (rb"BZh[1-9](1AY&SY|\x17rE8P)", bz2.open),
    "xz": (rb"\xfd7zXZ\x00", lzma.open),
}
_MOST_LAYERS = 3


@dataclass(frozen=True)
class Source:
    name: str  # as messages show it
    content: bytes
    packing: str = ""


def locate(folder: Path, path: str) -> Path:
    return folder / (Path.home() / path[2:] if path.startswith("~/") else path)


def read_source(path: Path) -> Source:
    """A plain or compressed file, or the one file in a zip or tar archive."""
    name, content = str(path), read_bytes(path)
    layers = []
    for _ in range(_MOST_LAYERS):
        if content.startswith(b"PK\x03\x04") and "xl/workbook.xml" in members(name, content):
            return Source(name, content, "xlsx")
        unpacked = _unpack(name, content)
        if unpacked is None:
            break
        layer, content = unpacked
        layers.append(layer)
    return Source(name, content, ", ".join(layers))


def _unpack(name: str, content: bytes) -> tuple[str, bytes] | None:
    """The kind of the outermost packing and what it holds, or None if there is no packing."""
    for kind, (signature, open_stream) in _COMPRESSIONS.items():
        if re.match(signature, content):
            with _unpacking(name), open_stream(io.BytesIO(content)) as file:
                return kind, _read_all(file, name)
    if content.startswith(b"PK\x03\x04"):
        names = members(name, content)
        if "mimetype" in names:
            raise DataError(f"{name}: this is an OpenDocument file. Save it as xlsx or CSV.")
        return "zip", read_member(name, content, _only_file(name, names))
    if content.startswith((b"ustar\0", b"ustar  \0"), 257):
        with _unpacking(name), tarfile.open(fileobj=io.BytesIO(content), mode="r:") as archive:
            names = [each.name for each in archive if each.isfile() and not _from_macos(each.name)]
            member = archive.extractfile(_only_file(name, names))
            assert member is not None
            return "tar", _read_all(member, name)
    return None


def _only_file(archive: str, names: list[str]) -> str:
    if len(names) != 1:
        raise DataError(
            f"{archive}: this archive holds {len(names):,} files, not one. "
            "Unpack it, and give the path of the file to read."
        )
    return names[0]


def _from_macos(member: str) -> bool:
    return PurePosixPath(member).name.startswith(("._", ".DS_"))


def as_utf8(source: Source, encoding: str | None) -> tuple[bytes, str]:
    """The text without a byte order mark, and the name of the encoding that it was in."""
    if not encoding and source.content.isascii() and b"\0" not in source.content:
        return source.content, "UTF-8"  # which saves a decoded copy of a large file
    try:
        found = (source.content.decode(encoding), encoding) if encoding else decode(source.content)
        content = found[0].encode() if found and found[1] != "UTF-8" else source.content
    except UnicodeError as error:
        raise DataError(
            f"{source.name}: this is not {encoding} ({error}). Change encoding."
        ) from None
    if found is None or b"\0" in content:
        raise DataError(
            f"{source.name}: this is not text in UTF-8, UTF-16 or Windows-1252, nor xlsx or "
            "Parquet. Save it as one of those, or set encoding."
        )
    return content.removeprefix("\ufeff".encode()), found[1]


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
        return [x for x in opened.namelist() if not x.endswith("/") and not _from_macos(x)]


def read_member(name: str, archive: bytes, member: str) -> bytes:
    with _unpacking(name), zipfile.ZipFile(io.BytesIO(archive)) as opened:
        return opened.read(member)


def require_room(size: int, name: str) -> None:
    require_memory(_MEMORY_PER_BYTE * size, f"Reading {name}", "Use a part of the file.")


def _read_all(file: IO[bytes], name: str) -> bytes:
    """In blocks, because a small file can unpack to more than there is room for."""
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
