"""`recoexp describe`: load the data sets, summarise them, and write the files of `--out`."""

import logging
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from recoexp.arrays import Floats
from recoexp.commands.data_argument import DataConfig, read_data_argument
from recoexp.commands.describe.groups import FEWEST_FOR_DENSITY, Groups, group_means
from recoexp.commands.describe.summary import Summary, summarise
from recoexp.commands.describe.trend import Trend, find_trend
from recoexp.data.covariates import Covariate
from recoexp.data.dataset import Dataset
from recoexp.errors import ConfigError, DataError, suggest
from recoexp.files import OutputFolder
from recoexp.loading.load import load
from recoexp.loading.names import role_of
from recoexp.loading.spec import DatasetSpec
from recoexp.loading.table import plain
from recoexp.wording import first_few, quoted

log = logging.getLogger(__name__)

# A local mean is pulled towards where ratings are dense, so it needs a narrower window than a line.
_DEFAULT_SPANS = {"loess": 0.3, "bin": 0.1, "kernel": 0.1}


@dataclass(frozen=True)
class DescribeOptions:
    """The command's options that ask for more than the summary. None stands for one not given."""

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


def describe_data(argument: str, options: DescribeOptions, out: Path | None) -> list[Summary]:
    """Summarise each data set that the argument names. With `out`, write figures and tables too."""
    config, folder = read_data_argument(argument, DataConfig)
    datasets = [load(spec, folder, _needed_covariates(spec, options)) for spec in config.datasets]
    groups = _find_groups(datasets, options)
    trends = _find_trends(datasets, options)
    summaries = [
        summarise(dataset, groups.get(dataset), trends.get(dataset)) for dataset in datasets
    ]
    if out is not None:
        from recoexp.commands.describe.files import output_files  # matplotlib is slow to import

        files: dict[str, bytes] = {}
        for dataset, summary in zip(datasets, summaries, strict=True):
            own = output_files(dataset, summary, groups.get(dataset), trends.get(dataset))
            for name in own.keys() & files.keys():
                raise ConfigError(
                    f"{dataset.name}: another data set also has a file called {name}. "
                    "Give this one another name."
                )
            files |= own
        OutputFolder(out).publish(files)
        log.info("Wrote to %s: %s.", out, ", ".join(files))
    return summaries


def _needed_covariates(spec: DatasetSpec, options: DescribeOptions) -> list[str]:
    """Name the columns that must be loaded as covariates, even if the config does not list them."""
    names = []
    if options.by:
        names.append(options.by)
    # Ratings come with their times. Only in a plain table must a time be a covariate.
    if options.trend and (spec.target or role_of(options.trend) != "timestamp"):
        names.append(options.trend)
    return names


def _find_groups(datasets: list[Dataset], options: DescribeOptions) -> dict[Dataset, Groups]:
    if not options.by:
        return {}
    if options.of and all(dataset.is_table for dataset in datasets):
        raise ConfigError("--of does not apply to a table, whose rows are compared.")
    found = {}
    for dataset in datasets:
        covariate = _find_covariate(dataset, options.by)
        if covariate is None:
            continue
        if covariate.missing.all():
            raise DataError(f"{dataset.name}: {quoted(covariate.name)} has no values.")
        found[dataset] = group_means(dataset, covariate.name, options.of)
    _check_found(datasets, found, "--by", options.by)
    for dataset, groups in found.items():
        _warn_of_undrawn_levels(dataset, groups)
    return found


def _warn_of_undrawn_levels(dataset: Dataset, groups: Groups) -> None:
    if groups.undrawn:
        log.warning(
            "%s: the figure skips these levels, as a density needs %d %s that are not all "
            "alike: %s.",
            dataset.name,
            FEWEST_FOR_DENSITY,
            groups.of,
            first_few([quoted(level) for level in groups.undrawn]),
        )


def _find_trends(datasets: list[Dataset], options: DescribeOptions) -> dict[Dataset, Trend]:
    if not options.trend:
        return {}
    smoother = options.smoother or "loess"
    span = options.span or _DEFAULT_SPANS[smoother]
    found = {}
    for dataset in datasets:
        column = _find_covariate(dataset, options.trend)
        ratings = dataset.ratings.values
        is_time = False
        if dataset.seconds is not None and role_of(options.trend) == "timestamp":
            times, ratings = _each_row(dataset, dataset.seconds)
            column = Covariate("time", "number", times)
            is_time = True
        if column is None:
            continue
        _require_varying_numbers(dataset, column)
        found[dataset] = find_trend(column.name, column.values, ratings, smoother, span, is_time)
    _check_found(datasets, found, "--trend", options.trend)
    return found


def _each_row(dataset: Dataset, times: Floats) -> tuple[Floats, Floats]:
    """The times and values, not added up. A pair's total would favour those that began early."""
    values = dataset.ratings.values
    if dataset.recurrences is None:
        return times, values
    positions, later_times, counts = dataset.recurrences
    times = np.append(np.delete(times, positions), later_times)
    return times, np.append(np.delete(values, positions), counts)


def _require_varying_numbers(dataset: Dataset, column: Covariate) -> None:
    start = f"{dataset.name}: --trend needs numbers that vary, and {quoted(column.name)}"
    if column.kind != "number":
        raise DataError(f"{start} is a {column.kind}. Use --by.")
    known = column.values[~column.missing]
    if len(known) == 0 or known.min() == known.max():
        raise DataError(f"{start} has fewer than two different values.")


def _find_covariate(dataset: Dataset, name: str) -> Covariate | None:
    """Return the covariate with a value for each rating. An exact name wins over a like one."""
    columns = dataset.ratings.columns()
    for column in columns:
        if column.name == name:
            return column
    for column in columns:
        if plain(column.name) == plain(name):
            return column
    return None


def _check_found(
    datasets: list[Dataset], found: Collection[Dataset], option: str, name: str
) -> None:
    """Refuse a column that no data set has. A config's data sets seldom all have the same ones."""
    if not found:
        hint = _suggest_column(datasets, option, name)
        raise DataError(f"{option}: there is no column {quoted(name)} to use. {hint}")
    for dataset in datasets:
        if dataset not in found:
            log.warning("%s has no column %s, so %s skips it.", dataset.name, quoted(name), option)


def _suggest_column(datasets: list[Dataset], option: str, name: str) -> str:
    choices = []
    for dataset in datasets:
        choices += [*dataset.ratings.covariates.names, *dataset.unused]
    if option == "--trend" and any(dataset.seconds is not None for dataset in datasets):
        choices.append("time")
    if not choices:
        return "The data have no covariates."
    return suggest(name, dict.fromkeys(choices))
