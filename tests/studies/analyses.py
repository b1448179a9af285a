"""What the tests of `select` and `segment` share."""

import shutil

import pandas as pd


def read(folder, name):
    table = pd.read_csv(
        folder / f"{name}.csv", dtype={"id": str}, keep_default_na=False, na_values=[""]
    )
    return table.replace(r"^'", "", regex=True)


def copy_tables(out, to):
    for path in [*out.glob("*.csv"), out / "manifest.json"]:
        shutil.copy(path, to)


def tables_of(study):
    """With no worker and no figure, which is far quicker than the command."""
    fits = [fit for task in study.tasks() for fit in task.fits]
    done = [fit.where | study.start(fit.where)(fit) for fit in fits]
    return study.report()({"config": study.config.resolved()}).tabulate(done)
