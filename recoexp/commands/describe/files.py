"""The figures and tables of `describe --out`."""

import pandas as pd

from recoexp.commands.describe import figures
from recoexp.commands.describe.groups import Groups, densities
from recoexp.commands.describe.summary import Facts, per_owner
from recoexp.commands.describe.trend import Trend
from recoexp.data.dataset import Dataset
from recoexp.files import as_text_cell, file_name
from recoexp.reporting.canvas import Picture, render


def files_for(
    dataset: Dataset, facts: Facts, groups: Groups | None, trend: Trend | None
) -> dict[str, bytes]:
    name, label = dataset.name, dataset.target or "Rating"
    pictures = [figures.histogram(name, pd.DataFrame(facts["histogram"]), label)]
    tables = {}
    if not dataset.is_table:
        tables = {f"{owner}s": per_owner(dataset, owner) for owner in ("user", "item")}
        pictures += _activity(name, tables, facts)
    if groups:
        levels = tables[f"by-{file_name(groups.column.lower())}"] = groups.table()
        if groups.drawn:
            curves = densities(groups, dataset.ratings.scale)
            value = dataset.target or f"Mean rating of each {groups.of[:-1]}"
            pictures.append(figures.densities(name, curves, levels, groups.column, value))
    if trend:
        tables[f"trend-{file_name(trend.column.lower())}"] = pd.DataFrame(facts["trend"]["curve"])
        how = f"{trend.smoother}, span {trend.span:g}"
        curve, dots = (
            _dated(each) if trend.is_time else each for each in (trend.curve, trend.dots)
        )
        pictures.append(figures.trend(name, curve, dots, (trend.column, label), how))
    files = {f"{stem}.csv": _csv(table) for stem, table in tables.items()}
    for picture in pictures:
        files |= render(picture)
    return {f"{file_name(name)}-{file}": content for file, content in files.items()}


def _activity(name: str, tables: dict[str, pd.DataFrame], facts: Facts) -> list[Picture]:
    owners = ("user", "item")
    counts = {owner: tables[f"{owner}s"]["ratings"].to_numpy() for owner in owners}
    ginis = {owner: facts[f"per_{owner}"]["gini"] for owner in owners}
    pictures = [figures.activity(name, counts, ginis)]
    waits = tables["users"].get("mean_wait_seconds")
    if waits is not None and (waits > 0).any():
        pictures.append(figures.waits(name, waits.dropna().to_numpy()))
    return pictures


def _dated(points: pd.DataFrame) -> pd.DataFrame:
    return points.assign(x=(1000 * points["x"].to_numpy()).astype("datetime64[ms]"))


def _csv(table: pd.DataFrame) -> bytes:
    text = {key: table[key].map(as_text_cell) for key in {"user", "item", "level"} & {*table}}
    return table.assign(**text).to_csv(index=False, lineterminator="\n").encode()
