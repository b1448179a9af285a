"""Whether forecasts from aEst hold in larger cells, which are computed with another seed."""

import logging
import tempfile
from pathlib import Path

from measuring import ROOT, heading, row

# isort: split
import pandas as pd
import yaml

import recoexp
from recoexp.commands.forecast.command import forecast
from recoexp.evaluation.cells import AXES

# Of each data set, a grid whose every cell lies beyond the shipped one's in n or m.
BEYOND = {
    "insteval": {"n": [1200, 2400], "m": [400, 1100], "density": [0.05, 0.1]},
    "movielens-small": {"n": [300, 650], "m": [1600, 3200], "density": [0.05, 0.1]},
}


def forecasts(dataset: str) -> pd.DataFrame:
    """Each method's forecast in each cell, beside the `truth` that was computed there."""
    config = yaml.safe_load((ROOT / "configs" / "sweep.yaml").read_text("utf-8"))
    config |= {"datasets": [dataset], "metrics": "mae_hidden"}
    del config["figures"], config["tables"]
    summary = recoexp.run(config | {"grid": BEYOND[dataset], "seed": 2}).tables["summary"]
    parts = []
    with tempfile.TemporaryDirectory() as folder:
        recoexp.run(config, out=folder)
        for cell, rows in summary.groupby(list(AXES)):
            table = forecast(Path(folder), dict(zip(AXES, map(str, cell), strict=True)))
            parts.append(table.assign(truth=table["method"].map(rows.set_index("method")["mean"])))
    return pd.concat(parts)


def main() -> None:
    logging.disable(logging.WARNING)
    found = pd.concat(map(forecasts, BEYOND))
    heading("Forecasts from aEst", "Method", "Cells", "Off, on average", "At worst", "Covered")
    for method, rows in found.groupby("method", sort=False):
        off = (rows["mean"] / rows["truth"] - 1).abs()
        covered = rows["truth"].between(rows["low"], rows["high"]).sum()
        row(f"`{method}`", len(rows), f"{off.mean():.1%}", f"{off.max():.1%}", covered)
    best = found.sort_values("truth").drop_duplicates(["dataset", *AXES])
    print(f"\nThe truly best method is ruled out in {(~best['may_be_best']).sum()} cells.")


if __name__ == "__main__":
    main()
