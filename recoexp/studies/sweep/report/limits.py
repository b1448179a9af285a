"""What a sweep's report says about its own reach: the supported cells, and the design's limits."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from recoexp import wording
from recoexp.evaluation.cells import FACTORS, measures_of_size
from recoexp.evaluation.metrics import Metric
from recoexp.reporting import real_data
from recoexp.reporting.frames import Tables, rows_from
from recoexp.reporting.report import Finding
from recoexp.reporting.scores import ScoreReport
from recoexp.studies.sweep.report.grid_shape import GridShape, is_real
from recoexp.studies.sweep.report.support import WIDEST

_FEWEST_CORNERS = 4  # repeats, which have then covered everyone with a quarter of the users
_ON_REAL_RATINGS = (
    "Every cell is a part of the real data, and nothing is simulated. Users, items and ratings "
    "were dropped at random, so a gain is that of more data of the same kind. New users who "
    "are less active, or new items that are less popular, may bring less.",
    "Intervals are for fresh data of the cell's size, with other users and items like these. "
    "Much of that luck is shared by all methods and cells, so differences are surer than the "
    "bars suggest.",
)


def has_missing_cells(manifest: dict[str, Any], dataset: str) -> bool:
    """A matrix that has none is its own aEst, about which nothing is uncertain."""
    return bool(manifest["data"][dataset]["density"] < 1)


def draws_used(manifest: dict[str, Any]) -> int:
    config = manifest["config"]
    return int(min(config["completion"]["draws"], config["holdout"]["repeats"]))


def what_intervals_cover(manifest: dict[str, Any], dataset: str, metric: Metric) -> str:
    """The end of a caption's sentence about the intervals of this metric."""
    if is_real(manifest):
        return "that include the luck of which users and items the data have"
    if not has_missing_cells(manifest, dataset):
        return "over the repeats"
    if draws_used(manifest) == 1:
        return "over the repeats, conditional on one aEst"
    if metric.on == "lists":
        return "that include aEst's uncertainty, but for a ranking not its misfit"
    return "that include aEst's uncertainty and its measured misfit"


def what_lists_show(report: ScoreReport, dataset: str, metric: Metric) -> str:
    """A sentence for the end of a caption, if the metric judges lists."""
    if is_real(report.manifest):
        return real_data.what_lists_show(report, dataset, metric)
    if metric.on != "lists":
        return ""
    return " Lists are judged by aEst's rating of every item, and not by what users would pick."


def question_findings(report: ScoreReport, dataset: str) -> Iterator[Finding]:
    if report.ranks:
        yield Finding(
            dataset,
            "the ranking asks which items a user would rate highly if made to rate them all",
            "Which items they will pick is another question, on which methods can come in the "
            "opposite order: for that, use population: real or study: compare.",
        )


def support_findings(
    report: ScoreReport, dataset: str, metric: Metric, summary: pd.DataFrame
) -> Iterator[Finding]:
    """Vouch for the grid, or say how wide its supported intervals get.

    `summary` has one data set's rows for one metric.
    """
    draws = min(draws_used(report.manifest), summary["repeats"].max())
    if not has_missing_cells(report.manifest, dataset) or draws < 2:
        return
    supported = summary[summary["supported"]]
    widths = (supported["ci_high"] - supported["mean"]) / supported["mean"].abs()
    wide_count = len(_cells(supported[widths > WIDEST]))
    if wide_count:
        yield Finding(
            dataset,
            f"an interval is wide in {wide_count} of the {len(_cells(supported))} supported cells",
            f"For the {metric.title}, it is wider than ±{WIDEST:.0%}, up to ±{widths.max():.1%} "
            f"for {supported['method'][widths.idxmax()]}. That can be luck, which more repeats "
            "reduce, or a gap in fidelity, which they do not.",
        )
    elif summary["supported"].all():
        evidence = f"Every interval of the {metric.title} is within ±{WIDEST:.0%}."
        if metric.on == "lists":
            evidence += " No check shows that real ratings would agree too."
            yield Finding(dataset, f"{draws} draws of aEst agree in the whole grid", evidence)
        else:
            yield Finding(dataset, "the data can speak for the whole grid", evidence)


def support_cautions(dataset: str, metric_title: str, summary: pd.DataFrame) -> Iterator[str]:
    """Say which part of the grid is supported, unless all of it is."""
    cells = _cells(summary)
    count = int(cells["supported"].sum())
    if count == len(cells):
        return
    reach = f"for no cell of the grid. In all {len(cells)}"
    if count:
        reach = f"for {count} of {len(cells)} cells{_supported_part(cells)}. In the others"
    yield (
        f"On {dataset}, the data can speak {reach}, the draws of aEst disagree by over "
        f"±{WIDEST:.0%} on some score, so the {metric_title} there is not supported. Such cells "
        "are drawn hollow, and feed no finding or forecast. They need more real ratings for each "
        "user and item, or, if you set few, more completion.params.sweeps."
    )


def _cells(summary: pd.DataFrame) -> pd.DataFrame:
    return summary.dropna(subset="mean").drop_duplicates(list(FACTORS))


def _supported_part(cells: pd.DataFrame) -> str:
    """Name the bound on one measure of size below which the most cells lie, all supported."""
    text = ""
    most = 0
    for name, sizes in measures_of_size(cells).items():
        sizes = sizes.round(9)
        below = sizes[sizes < sizes[~cells["supported"]].min()]
        if len(below) > most:
            most = len(below)
            text = f"those with {name} up to {wording.level(below.max())}"
    if most == 0:
        return ""
    if most < cells["supported"].sum():
        return f", among them all {text}"
    return f", {text}"


def draw_cautions(report: ScoreReport, tables: Tables) -> Iterator[str]:
    """Say so if the intervals leave aEst's uncertainty out, or are wider than they need be."""
    manifest = report.manifest
    datasets = [name for name in manifest["data"] if has_missing_cells(manifest, name)]
    if not datasets or rows_from(tables, "summary").empty or tables["summary"]["se"].isna().all():
        return
    draws = report.config["completion"]["draws"]
    repeats = tables["summary"]["repeats"].max()
    if draws == 1:
        yield (
            "With one draw, the intervals are conditional on one aEst. They leave out its "
            "uncertainty and its misfit, so they are too narrow for real ratings."
        )
    elif repeats < 2 * draws:
        yield (
            f"With {repeats} repeats for {draws} draws of aEst, the repeats' luck can hardly be "
            "told from the draws' differences. So the intervals are wide, and a cell that the data "
            f"do not support can go unnoticed. Give {2 * draws} repeats."
        )


def few_corner_cautions(dataset: str, grid: GridShape, summary: pd.DataFrame) -> Iterator[str]:
    repeats = summary["repeats"].max()
    has_corners = any(grid.values[name][0] < grid.own[name] for name in ("n", "m"))
    if has_corners and repeats < _FEWEST_CORNERS:
        yield (
            f"On {dataset}, {wording.counted(repeats, 'split')} cannot cover all users and items "
            "with the smaller corners, so their scores hold the luck of which ones they have. "
            "Raise holdout.repeats, if its kind has that key."
        )


def design_limits(report: ScoreReport) -> list[str]:
    """What a reader must know before quoting the sweep."""
    if is_real(report.manifest):
        limits = [*_ON_REAL_RATINGS, *real_data.design_limits(report)]
    else:
        limits = _limits_of_aest(report)
    if report.config["order"] == "as_given":
        limits.append(
            "Every repeat has the same corner, so the intervals hold for that corner only."
        )
    return [
        *limits,
        "Each interval holds on its own at 95%, so among many cells some will miss.",
        "Methods run with the parameters in the config. Other parameters can change their order.",
        "Run times are those of these implementations on one thread of one machine.",
    ]


def _limits_of_aest(report: ScoreReport) -> list[str]:
    config = report.config
    limits = []
    if config["sprinkle"] == "uniform":
        limits.append(
            "A cell's ratings are spread evenly over its users and items. Real ratings gather on "
            "active users and popular items, so a real data set of the same size has other errors."
        )
    else:
        limits.append(
            "A cell's ratings gather on active users and popular items, but not on the items that "
            "a user likes. So hidden cells show only part of how far a holdout flatters a method."
        )
    if any(has_missing_cells(report.manifest, name) for name in report.manifest["data"]):
        completion = config["completion"]
        limits += [
            f"Where a real rating is missing, aEst has one from a model, {completion['method']}. "
            "That can favour methods of the same kind, and leaves out whatever the model lacks, "
            "such as trends in time.",
            "Fidelity is measured by MAE, at the real cells. People rate what they choose to, so "
            "their ratings of other items may differ in ways that no check on these data can show. "
            "Cells that are denser than the real data rest more on the model.",
        ]
    return limits
