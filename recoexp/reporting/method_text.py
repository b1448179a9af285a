"""The sentences of a method paragraph that several kinds of study share."""

from typing import Any

from recoexp import wording
from recoexp.evaluation.holdouts import Holdout
from recoexp.evaluation.metrics import Metric
from recoexp.reporting import real_data
from recoexp.reporting.report import Report
from recoexp.reporting.scores import ScoreReport


def datasets(report: Report) -> str:
    """Each data set with its size."""
    parts = []
    specs = {spec["name"]: spec for spec in report.config["datasets"]}
    for name, data in report.manifest["data"].items():
        size = (
            f"{data['n']:,} users, {data['m']:,} items, {data['ratings']:,} "
            + report.feedback[name]
        )
        if specs[name].get("layout") == "table":
            size = f"{data['n']:,} rows"
        steps = _preparations(specs[name])
        if steps:
            size += f", after {wording.listed(steps)}"
        parts.append(f"{report.look.name(name)} ({size})")
    return wording.listed(parts)


def _preparations(spec: dict[str, Any]) -> list[str]:
    steps = []
    if spec.get("min_rating") is not None:
        steps.append(f"keeping the values of {spec['min_rating']:g} or more")
    for side in ("user", "item"):
        if spec.get(f"min_{side}_ratings", 1) > 1:
            steps.append(f"dropping {side}s with fewer than {spec[f'min_{side}_ratings']:,}")
    if spec.get("binarize") is not None:
        steps.append(f"turning {spec['binarize']:g} or more into 1 and the rest into 0")
    return steps


def splits(report: Report) -> str:
    """How the test sets were cut from the real data."""
    holdout = Holdout.model_validate(report.config["holdout"])
    size = amount(holdout.size)
    if holdout.kind == "given":
        return "We used the given splits into training and test sets."
    if holdout.kind == "time" and holdout.at is not None:
        return f"We held out everything from {holdout.at} on for testing."
    if holdout.kind == "time":
        return f"We held out the latest {size} of the data for testing."
    if holdout.kind == "last":
        return f"We held out the latest {size} of each user's data for testing."
    times = "once" if holdout.repeats == 1 else f"{holdout.repeats} times"
    if holdout.kind == "kfold":
        return f"We ran {holdout.folds}-fold cross-validation {times}."
    whose = "each user's" if holdout.kind == "per_user" else "the"
    return f"We held out a random {size} of {whose} data for testing, {times}."


def amount(size: float) -> str:
    """A holdout's `size`."""
    if size < 1:
        return f"{100 * size:.6g}%"
    return f"{size:,.0f}"


def settings(values: dict[str, Any]) -> list[str]:
    """Those that have a value of their own."""
    stated = {name: value for name, value in values.items() if value not in (None, "auto")}
    return [f"{name} = {_plain(value)}" for name, value in stated.items()]


def _plain(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_plain, value))}]"
    if isinstance(value, dict):
        return f"{{{', '.join(settings(value))}}}"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:.10g}"
    return str(value)


def searched(values: list[Any] | dict[str, Any]) -> str:
    if isinstance(values, list):
        return f"over {_plain(values)}"
    scale = " on a log scale" if values["log"] else ""
    return f"from {_plain(values['from'])} to {_plain(values['to'])}{scale}"


def methods(report: ScoreReport) -> str:
    """The methods with their parameters, and how they were tuned."""
    parts = []
    for entry in report.config["methods"]:
        name = report.look.name(entry["label"])
        details = settings(entry["params"])
        details += [f"{key} tuned {searched(values)}" for key, values in entry["tune"].items()]
        if entry.get("trials"):
            details.append(f"in up to {entry['trials']} trials")
        if entry["name"] != entry["label"]:
            details.insert(0, entry["name"])
        if entry["adjust_for_covariates"]:
            details.append("adjusted for covariates")
        if entry["cold_start"] == "neighbours":
            details.append("with unseen users and items predicted from their neighbours")
        parts.append(f"{name} ({', '.join(details)})" if details else name)
    text = f"We ran {wording.listed(parts)}"
    text += ", all on the same splits." if len(parts) > 1 else "."
    if any(entry["params"].get("reg_user") == "auto" for entry in report.config["methods"]):
        text += " Unless stated, penalties on user and item effects were estimated in each fit."
    if any(entry["tune"] for entry in report.config["methods"]):
        text += (
            " Parameters were tuned within each split, on a selection set apart from the test set, "
            "and the best were fitted again."
        )
    if any(entry.get("trials") for entry in report.config["methods"]):
        text += (
            " Trials were drawn from Sobol's sequence, after a first with the defaults, which were "
            "kept unless another was clearly better by a paired comparison."
        )
    return text


def metrics(report: Report) -> str:
    titles = [report.look.metric(Metric.named(name)) for name in report.config["metrics"]]
    return f"We report {wording.listed(titles)}."


def real_lists(report: ScoreReport) -> str:
    """How lists were judged on real data. It is empty if no metric judges lists."""
    if not report.ranks:
        return ""
    hits = {name: real_data.what_is_a_hit(report, name) for name in report.manifest["data"]}
    parts = list(dict.fromkeys(hits.values()))
    if len(parts) > 1:
        parts = [f"{hit} on {report.look.name(name)}" for name, hit in hits.items()]
    return (
        f"Each test user's list was drawn from {real_data.candidates(report)}, with no sampled "
        f"negatives, and a hit is {wording.listed(parts)}."
    )


def intervals_of_splits(report: Report) -> str:
    """How the intervals on splits of the whole real data were found."""
    several = "over the splits, with Nadeau and Bengio's (2003) correction for their overlap"
    holdout = Holdout.model_validate(report.config["holdout"])
    units = {
        real_data.observations(report, dataset, Metric.named(name))
        for dataset in report.manifest["data"]
        for name in report.config["metrics"]
    }
    single = f"over the test {wording.listed(sorted(units), 'or')}"
    if holdout.kind == "given":
        return f"Intervals are 95% t intervals {several}, or with a single split, {single}."
    if holdout.kind != "kfold" and holdout.repeats == 1:
        return f"Intervals are 95% t intervals {single}."
    return f"Intervals are 95% t intervals {several}."


def paired_tests(report: ScoreReport) -> str:
    if len(report.methods) == 1:
        return ""
    return (
        "Methods were compared by their paired differences, and one is called best if it beats "
        "every other by one-sided t tests with Bonferroni's correction."
    )


def paragraph(report: Report, *sentences: str) -> str:
    """These sentences, and a last one that names the program."""
    version = report.manifest["versions"]["recoexp"]
    last = f"The study was run with recoexp {version} and the seed {report.config['seed']}."
    counts = report.manifest["fits"]
    if report.manifest["partial"]:
        last += (
            f" Of its {sum(counts.values()):,} fits, {counts['failed']:,} failed and "
            f"{counts['missing']:,} were not run, so these results are partial."
        )
    return " ".join(filter(None, [*sentences, last]))
