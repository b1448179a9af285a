"""Time and memory of the commands on a folder with many rows from `save`."""

import shutil
import sys
import tempfile
from pathlib import Path

from measuring import RECOEXP, heading, measure, row

# isort: split
import pandas as pd
import yaml
from size import generated

SAVED = ["predictions", "recommendations", "per_user"]
METHODS = ["item_mean", "bias"]
ROWS_OF_A_FIT = 210_000  # 100,000 test ratings, and a list of 10 and a row for each of 10,000 users


def saved_rows(folder: Path, millions: list[int]) -> None:
    """More rows come from more repeats, so each fit has the same size."""
    heading("Saved rows", "Rows", "Command", "Seconds", "Largest process, GB")
    ratings = generated(10**6)
    columns = {"user": ratings.users, "item": ratings.items, "rating": ratings.values.astype(int)}
    pd.DataFrame(columns).to_csv(folder / "ratings.csv", index=False)
    study = {"study": "compare", "datasets": [{"path": "ratings.csv"}], "methods": METHODS}
    config, out, copy = folder / "study.yaml", folder / "out", folder / "copy"

    for count in millions:
        repeats = round(count * 10**6 / (len(METHODS) * ROWS_OF_A_FIT))
        holdout = {"repeats": repeats, "size": 100_000}
        config.write_text(yaml.safe_dump(study | {"holdout": holdout, "save": SAVED}))
        rows = f"{repeats * len(METHODS) * ROWS_OF_A_FIT / 1e6:.1f} million"
        run = [*RECOEXP, "run", config, "--out", out, "--jobs", 1]
        show(rows, "`run`", *run)
        show(rows, "`run` again", *run)
        show(rows, "`report`", *RECOEXP, "report", out)
        load = "import recoexp, sys; recoexp.load(sys.argv[1])"
        show(rows, "`recoexp.load`", sys.executable, "-c", load, out)

        shutil.copytree(out, copy, ignore=shutil.ignore_patterns(".recoexp"))
        show(rows, "`verify`, the same bytes", *RECOEXP, "verify", out, copy)
        for name in SAVED:
            with (copy / f"{name}.csv").open("a") as file:
                file.write("\n")
        show(rows, "`verify`, row by row", *RECOEXP, "verify", out, copy)
        shutil.rmtree(out)
        shutil.rmtree(copy)


def show(rows: str, title: str, *command: object) -> None:
    done = measure(*command)
    row(rows, title, f"{done.seconds:.1f}", f"{done.largest_gb:.2f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        saved_rows(Path(scratch), [int(count) for count in sys.argv[1:]] or [2, 20])
