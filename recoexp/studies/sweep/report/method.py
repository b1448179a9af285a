"""The paragraph that describes a sweep's method."""

from recoexp import wording
from recoexp.evaluation.metrics import Metric
from recoexp.evaluation.ranking import MOST_GRADED_USERS
from recoexp.reporting import method_text
from recoexp.reporting.scores import ScoreReport
from recoexp.simulation.sprinkling import MOST_HIDDEN
from recoexp.studies.sweep.report.grid_shape import grid_of, is_real
from recoexp.studies.sweep.report.limits import draws_used, has_missing_cells


def method_paragraph(report: ScoreReport) -> str:
    design = _on_real_data(report) if is_real(report.manifest) else _on_aest(report)
    return method_text.paragraph(
        report,
        f"We used {method_text.datasets(report)}.",
        *design,
        "Run times are CPU times on one thread, to fit and predict and for any tuning.",
    )


def _on_real_data(report: ScoreReport) -> list[str]:
    repeats = max(report.manifest["repeats"].values())
    return [
        method_text.splits(report),
        f"From each split we took {_corner(report)}, and thinned its training data at "
        "random, keeping half for half the whole data's density, and so on. Smaller subsamples "
        "lie within larger ones, and all densities of a corner have the same test set.",
        _grids(report),
        f"Each cell has {wording.counted(repeats, 'repeat')}.",
        method_text.methods(report),
        method_text.metrics(report),
        method_text.real_lists(report),
        "Intervals are 95% t intervals, with variances that are clustered by user and by item, or "
        "the larger ones between repeats, corrected for their overlap.",
        method_text.paired_tests(report),
    ]


def _on_aest(report: ScoreReport) -> list[str]:
    config = report.config
    spread = "uniformly at random"
    if config["sprinkle"] == "popularity":
        spread = "at random in favour of active users and popular items"
    holdout = config["holdout"]
    start = f"In each of {holdout['repeats']} repeats, we" if holdout["repeats"] > 1 else "We"
    sentences = [
        _completion(report),
        f"{start} took {_corner(report)}, "
        f"kept a share of its cells equal to the density, chosen {spread}, and held out a random "
        f"{method_text.amount(holdout['size'])} of those for testing.",
        _grids(report),
        method_text.methods(report),
        method_text.metrics(report),
    ]
    judged = {Metric.named(name).on for name in report.metrics}
    if "hidden" in judged:
        sentences.append(f"A hidden error is that on up to {MOST_HIDDEN:,} of the removed cells.")
    if "lists" in judged:
        sentences.append(
            f"Lists rank the removed items of up to {MOST_GRADED_USERS} users, and are judged by "
            "the completed ratings."
        )
    if holdout["repeats"] == 1:
        return sentences
    intervals = "Intervals are 95% t intervals over the repeats"
    if _is_completed(report) and draws_used(report.manifest) == 1:
        intervals += ", conditional on the one completed matrix"
    elif _is_completed(report):
        intervals += (
            ", and include the variance between the draws and, for errors, each method's measured "
            "gap between real and simulated ratings"
        )
    return [*sentences, f"{intervals}.", method_text.paired_tests(report)]


def _is_completed(report: ScoreReport) -> bool:
    return any(has_missing_cells(report.manifest, name) for name in report.manifest["data"])


def _completion(report: ScoreReport) -> str:
    if not _is_completed(report):
        return ""
    completion = report.config["completion"]
    model = completion["method"]
    params = {name: value for name, value in completion["params"].items() if value is not False}
    if method_text.settings(params):
        model += f" ({', '.join(method_text.settings(params))})"
    if completion["noise"] == "none":
        return (
            f"We kept every real rating, and filled the missing cells with predictions of {model}."
        )
    text = (
        f"We kept every real rating, and drew the missing ones from a Bayesian factor model, "
        f"{model}, with noise that was matched to the real ratings."
    )
    draws = draws_used(report.manifest)
    if draws > 1:
        text += f" The repeats were dealt in turn to {draws} independent draws of this matrix."
    return text


def _corner(report: ScoreReport) -> str:
    if report.config["order"] == "shuffled":
        return "the corner of n users and m items of the shuffled matrix"
    return "the corner of the first n users and m items"


def _grids(report: ScoreReport) -> str:
    texts = {name: _grid(report, name) for name in report.manifest["data"]}
    if len(set(texts.values())) == 1:
        return f"The grid has {next(iter(texts.values()))}."
    return " ".join(
        f"On {report.look.name(name)}, the grid has {text}." for name, text in texts.items()
    )


def _grid(report: ScoreReport, dataset: str) -> str:
    parts = []
    grid = report.grid_values(dataset)
    for factor, values in grid.items():
        parts.append(f"{factor} = {wording.listed(map(wording.level, values), 'or')}")
    around = grid_of(report.manifest, dataset)["around"]
    if all(len(values) == 1 for values in grid.values()):
        return f"one cell, with {wording.listed(parts)}"
    if around:
        return f"{'; '.join(parts)}, varied one at a time from {wording.point(**around)}"
    return f"every combination of {'; '.join(parts)}"
