"""Writing files safely: atomic writes, users' text, and folders that hold others' files too."""

from recoexp.files.atomic import Content, publish_once, replace, spooled
from recoexp.files.folder import STORE, OutputFolder, checksum, refuse_links
from recoexp.files.text import as_text_cell, decode, file_name, from_text_cell, is_utf_8

__all__ = [
    "STORE",
    "Content",
    "OutputFolder",
    "as_text_cell",
    "checksum",
    "decode",
    "file_name",
    "from_text_cell",
    "is_utf_8",
    "publish_once",
    "refuse_links",
    "replace",
    "spooled",
]
