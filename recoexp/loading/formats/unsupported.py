"""The forms of file that recoexp knows by their first bytes, and does not read."""

from recoexp.errors import DataError
from recoexp.loading.formats.content import FileContent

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


def refuse_unsupported(file: FileContent) -> None:
    for signature, form, advice in _UNSUPPORTED:
        if file.begins_with(signature):
            raise DataError(f"{file.name}: this is {form}. {advice}")
