"""The bytes of a data file: unpacked, decoded, and refused if of a form that is not read."""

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

ZIP = b"PK\x03\x04"  # how a zip archive begins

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

_SAVE = "Save its table as CSV."
_UNPACK = "Unpack it, and give the path of the file to read."
_JSON = 'Save it as CSV, or with pandas\' to_json(orient="records", lines=True).'

# A signature, the name of the form, and what the user can do.
_UNSUPPORTED = (
    (rb"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "an old Excel file (xls)", "Save it as xlsx or CSV."),
    (rb"7z\xbc\xaf\x27\x1c", "a 7z archive", _UNPACK),
    (rb"Rar!\x1a\x07", "a RAR archive", _UNPACK),
    (rb"\x28\xb5\x2f\xfd", "a Zstandard archive", _UNPACK),
    (rb"\x93NUMPY", "a NumPy array (npy)", _SAVE),
    (rb"\x80[\x02-\x05]", "a Python pickle", _SAVE),
    (rb"RD[XA][23]\n|X\n\x00\x00\x00", "an R data file", _SAVE),
    (rb"MATLAB \d\.\d MAT-file", "a MATLAB file", _SAVE),
    (rb"\x89HDF", "an HDF5 file", _SAVE),
    (rb"ARROW1\x00", "a Feather file", "Save it as Parquet or CSV."),
    (rb"SQLite format 3\x00", "an SQLite database", _SAVE),
    (rb"\$FL[23]@", "an SPSS file", _SAVE),
    (rb"<stata_dta>", "a Stata file", _SAVE),
    (rb"%PDF-\d", "a PDF document", _SAVE),
    (
        rb"(?i:\s*<(!doctype html|html[\s>]|\?xml\s))",
        "a web page or XML",
        "If it came from a download, fetch the raw file. Otherwise save its table as CSV.",
    ),
    # A list, an object over several lines, or one object that holds whole columns.
    (rb'\s*(\[\s*\{\s*"|\[\s*\[\s*["\d]|\{\s*\n)', "a JSON document, not JSON lines", _JSON),
    (rb'\{"[^"\n]*":\s*[\[{][^\n]*\s*\Z', "a JSON document, not JSON lines", _JSON),
    (rb"\{u?'[^'\n]*': ", "a list of Python dictionaries, not JSON lines", _JSON),
    (
        rb"version https://git-lfs",
        "a Git LFS pointer, not the data",
        "Run git lfs pull, or download the file itself.",
    ),
    (
        rb"(?i:(\s|%[^\n]*\n)*+@relation\s)",
        "an ARFF file",
        "Replace the lines up to @data with a header of the attributes' names, which makes it CSV.",
    ),
    (
        rb"\d+:\r?\n\d+[,\r\n]",
        "in Netflix Prize blocks, each below a line that names its item",
        "Write the item into each row, as user,item,rating.",
    ),
)


@dataclass(frozen=True)
class FileContent:
    name: str  # as messages show it
    data: bytes  # unpacked
    packing: str = ""  # such as "gzip, tar"

    def begins_with(self, signature: bytes) -> bool:
        """Whether the data begin with this pattern, after any byte order mark of UTF-8."""
        pattern = rb"(?:\xef\xbb\xbf)?(?:" + signature + rb")"
        return re.match(pattern, self.data, re.DOTALL) is not None

    def form(self, *facts: str) -> str:
        """How the file is read, in words: its packing, if any, and then these facts."""
        return ", ".join(fact for fact in (self.packing, *facts) if fact)


def locate(folder: Path, path: str) -> Path:
    """The file that a config in `folder` means by `path`."""
    if path.startswith("~/"):
        return folder / Path.home() / path[2:]
    return folder / path


def read_content(path: Path) -> FileContent:
    """Read a plain or compressed file, or the one file in a zip or tar archive."""
    name, content = str(path), read_bytes(path)
    layers = []
    for _ in range(_MOST_LAYERS):
        if content.startswith(ZIP) and "xl/workbook.xml" in members(name, content):
            return FileContent(name, content, "xlsx")
        unpacked = _unpack(name, content)
        if unpacked is None:
            break
        layer, content = unpacked
        layers.append(layer)
    return FileContent(name, content, ", ".join(layers))


def _unpack(name: str, content: bytes) -> tuple[str, bytes] | None:
    """The kind of the outermost packing and what it holds, or None if there is no packing."""
    for kind, (signature, open_stream) in _COMPRESSIONS.items():
        if re.match(signature, content):
            with _unpacking(name), open_stream(io.BytesIO(content)) as file:
                return kind, _read_all(file, name)
    if content.startswith(ZIP):
        names = members(name, content)
        if "mimetype" in names:
            raise DataError(f"{name}: this is an OpenDocument file. Save it as xlsx or CSV.")
        return "zip", read_member(name, content, _only_file(name, names))
    if content.startswith((b"ustar\0", b"ustar  \0"), 257):
        with _unpacking(name), tarfile.open(fileobj=io.BytesIO(content), mode="r:") as archive:
            files = [entry.name for entry in archive if entry.isfile()]
            names = [file for file in files if not _from_macos(file)]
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


def refuse_unsupported(file: FileContent) -> None:
    for signature, form, advice in _UNSUPPORTED:
        if file.begins_with(signature):
            raise DataError(f"{file.name}: this is {form}. {advice}")


def as_utf8(file: FileContent, encoding: str | None) -> tuple[bytes, str]:
    """The text without a byte order mark, and the name of the encoding that it was in."""
    content = file.data
    if encoding:
        try:
            content = content.decode(encoding).encode()
        except UnicodeError as error:
            message = f"{file.name}: this is not {encoding} ({error}). Change encoding."
            raise DataError(message) from None
    elif content.isascii() and b"\0" not in content:  # this saves a decoded copy of a large file
        encoding = "UTF-8"
    else:
        text, encoding = decode(content) or ("", None)
        if encoding != "UTF-8":
            content = text.encode()
    if encoding is None or b"\0" in content:
        raise DataError(
            f"{file.name}: this is not text in UTF-8, UTF-16 or Windows-1252, nor xlsx or "
            "Parquet. Save it as one of those, or set encoding."
        )
    return content.removeprefix("\ufeff".encode()), encoding


def read_bytes(path: Path) -> bytes:
    try:
        require_room(_MEMORY_PER_BYTE * path.stat().st_size, str(path))
        return path.read_bytes()
    except FileNotFoundError:
        match = nearest(path.name, [other.name for other in path.parent.glob("*")])
        hint = "A config's paths start from its folder."
        if match:
            hint = f'Did you mean "{match}"?'
        raise DataError(f"{path}: there is no such file. {hint}") from None
    except IsADirectoryError:
        raise DataError(f"{path}: this is a folder. Give the path of a file in it.") from None
    except OSError as error:
        raise DataError(f"{path}: cannot read this file: {error.strerror}.") from None


def members(name: str, archive: bytes) -> list[str]:
    """The files in a zip archive, without those that macOS adds."""
    with _unpacking(name), zipfile.ZipFile(io.BytesIO(archive)) as opened:
        entries = opened.infolist()
    require_room(_MEMORY_PER_BYTE * sum(entry.file_size for entry in entries), name)
    files = [entry.filename for entry in entries if not entry.filename.endswith("/")]
    return [file for file in files if not _from_macos(file)]


def read_member(name: str, archive: bytes, member: str) -> bytes:
    with _unpacking(name), zipfile.ZipFile(io.BytesIO(archive)) as opened:
        return opened.read(member)


def require_room(size: int, name: str) -> None:
    """Refuse to read the file if the `size` in bytes that this takes is not free."""
    require_memory(size, f"Reading {name}", "Use a part of the file.")


def _read_all(file: IO[bytes], name: str) -> bytes:
    """Read in blocks, because a small file can unpack to more than there is room for."""
    blocks: list[bytes] = []
    while True:
        block = file.read(_BLOCK)
        if not block:
            return b"".join(blocks)
        blocks.append(block)
        require_room(_MEMORY_PER_BYTE * sum(map(len, blocks)), name)


@contextmanager
def _unpacking(name: str) -> Iterator[None]:
    """Turn the errors of a damaged archive into one of ours."""
    try:
        yield
    except (*_DAMAGE, ValueError) as error:
        raise DataError(f"{name}: cannot unpack this file ({error}). Copy it again.") from None
