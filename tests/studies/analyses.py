"""What the tests of several kinds of study share."""

import shutil


def copy_tables(out, to):
    for path in [*out.glob("*.csv"), out / "manifest.json"]:
        shutil.copy(path, to)
