"""`recoexp describe`."""

import json
import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from recoexp.commands.describe.groups import FEWEST_FOR_DENSITY, MOST_DRAWN, Groups, group_means
from recoexp.commands.describe.summary import Facts, moment, summarise
from recoexp.commands.describe.text import as_text
from recoexp.commands.describe.trend import Trend, find_trend
from recoexp.commands.source import DataConfig, open_source
from recoexp.data.covariates import Columns, Covariate
from recoexp.data.dataset import Dataset
from recoexp.errors import ConfigError, DataError, suggest
from recoexp.files import OutputFolder
from recoexp.loading.load import load
from recoexp.loading.names import role_of
from recoexp.loading.sheet import plain
from recoexp.wording import first_few, quoted

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Questions:
    """What the command line asks beyond the summary."""

    by: str | None = None
    of: str | None = None
    trend: str | None = None
    smoother: str | None = None
    span: float | None = None

    def __post_init__(self) -> None:
        for option, needs in (("of", "by"), ("smoother", "trend"), ("span", "trend")):
            if getattr(self, option) is not None and not getattr(self, needs):
                raise ConfigError(f"--{option} goes with --{needs} COLUMN.")
        if self.span is not None and not 0 < self.span <= 1:
            raise ConfigError(f"--span is a share in (0, 1], not {self.span:g}.")


def describe_source(source: str, questions: Questions, *, as_json: bool, out: Path | None) -> str:
    config, folder = open_source(source, DataConfig)
    # Times come with the ratings, so they need not become a covariate.
    trend = None if role_of(questions.trend or "") == "timestamp" else questions.trend
    datasets = [
        load(
            spec, folder, [*filter(None, [questions.by, questions.trend if spec.target else trend])]
        )
        for spec in config.datasets
    ]
    groups, trends = _all_groups(datasets, questions), _all_trends(datasets, questions)
    summaries = [
        summarise(each) | _group_facts(groups.get(each)) | _trend_facts(trends.get(each))
        for each in datasets
    ]
    if out is not None:
        from recoexp.commands.describe.files import files_for

        files: dict[str, bytes] = {}
        for each, facts in zip(datasets, summaries, strict=True):
            files |= files_for(each, facts, groups.get(each), trends.get(each))
        OutputFolder(out).publish(files)
        log.info("Wrote to %s: %s.", out, ", ".join(files))
    elif (groups or trends) and not as_json:
        log.info("Add --out DIR to draw this.")
    if as_json:
        return json.dumps(summaries, indent=2, allow_nan=False)
    return "\n\n\n".join(map(as_text, summaries))


def _all_groups(datasets: list[Dataset], questions: Questions) -> dict[Dataset, Groups]:
    if not questions.by:
        return {}
    if questions.of and all(each.is_table for each in datasets):
        raise ConfigError("--of does not apply to a table, whose rows are compared.")
    found = {
        each: group_means(each, covariate, questions.of)
        for each in datasets
        if (covariate := _named(_covariates(each), questions.by))
    }
    _check_found(datasets, set(found), "--by", questions.by)
    for dataset, groups in found.items():
        _notice_undrawn(dataset, groups)
    return found


def _notice_undrawn(dataset: Dataset, groups: Groups) -> None:
    if not groups.values:
        raise DataError(f"{dataset.name}: {quoted(groups.column)} has no values.")
    if small := groups.too_small:
        log.warning(
            "%s: skipped in the figure, as a density needs %d %s that are not all alike: %s.",
            *(dataset.name, FEWEST_FOR_DENSITY, groups.of, first_few([*map(quoted, small)])),
        )
    if len(groups.values) - len(small) > MOST_DRAWN:
        log.warning("%s: the figure has the %d largest levels only.", dataset.name, MOST_DRAWN)


def _all_trends(datasets: list[Dataset], questions: Questions) -> dict[Dataset, Trend]:
    if not questions.trend:
        return {}
    smoother = questions.smoother or "loess"
    # A local mean is pulled towards where ratings are dense, so it needs a narrower window.
    span = questions.span or (0.3 if smoother == "loess" else 0.1)
    found = {}
    for each in datasets:
        covariate = _named(_covariates(each), questions.trend)
        is_time = each.times is not None and role_of(questions.trend) == "timestamp"
        if is_time:
            covariate = Covariate("time", "number", np.asarray(each.times))
        elif covariate is None:
            continue
        else:
            covariate = _named(each.ratings.columns(), covariate.name)
        assert covariate is not None
        _require_numbers(each, covariate)
        x, y = covariate.values, each.ratings.values
        found[each] = find_trend(covariate.name, x, y, smoother, span, is_time)
    _check_found(datasets, set(found), "--trend", questions.trend)
    return found


def _require_numbers(dataset: Dataset, covariate: Covariate) -> None:
    start = f"{dataset.name}: --trend needs numbers that vary, and {quoted(covariate.name)}"
    if covariate.kind != "number":
        raise DataError(f"{start} is a {covariate.kind}. Use --by.")
    if covariate.missing.all() or np.nanmin(covariate.values) == np.nanmax(covariate.values):
        raise DataError(f"{start} has fewer than two different values.")


def _covariates(dataset: Dataset) -> Columns:
    known = dataset.ratings.covariates
    return (*known.users, *known.items, *known.rows)


def _named(columns: Columns, name: str) -> Covariate | None:
    exact = [each for each in columns if each.name == name]
    return next(iter(exact or (each for each in columns if plain(each.name) == plain(name))), None)


def _check_found(datasets: list[Dataset], found: set[Dataset], option: str, name: str) -> None:
    """One data set with the column is enough, as those of a config seldom share all of theirs."""
    if not found:
        choices = {
            name: None for x in datasets for name in (*x.ratings.covariates.names, *x.unused)
        }
        if option == "--trend" and any(each.times is not None for each in datasets):
            choices["time"] = None
        hint = suggest(name, choices) if choices else "The data have no covariates."
        raise DataError(f"{option}: there is no column {quoted(name)} to use. {hint}")
    for each in datasets:
        if each not in found:
            log.warning("%s has no column %s, so %s skips it.", each.name, quoted(name), option)


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    return table.astype(object).where(table.notna(), None).to_dict("records")


def _group_facts(groups: Groups | None) -> Facts:
    if groups is None:
        return {}
    return {"by": {"column": groups.column, "of": groups.of, "levels": _records(groups.table())}}


def _trend_facts(trend: Trend | None) -> Facts:
    if trend is None:
        return {}
    curve = trend.curve.assign(x=trend.curve["x"].map(moment)) if trend.is_time else trend.curve
    settings = {"column": trend.column, "smoother": trend.smoother, "span": trend.span}
    return {"trend": settings | {"curve": _records(curve)}}
