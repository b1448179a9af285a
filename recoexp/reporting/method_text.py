"""The paragraph on a study's method, and the sentences in it that several designs share."""

from typing import Any

from recoexp import wording
from recoexp.evaluation.holdouts import Holdout
from recoexp.evaluation.metrics import Metric
from recoexp.reporting.manifest import Manifest, StoredDataset
from recoexp.reporting.results import StudyResults


def paragraph(results: StudyResults) -> str:
    manifest = results.manifest
    version, counts = manifest.versions["recoexp"], manifest.fits
    last = f"The study was run with recoexp {version} and the seed {manifest.config.seed}."
    if manifest.partial:
        last += (
            f" Of its {counts.total:,} fits, {counts.failed:,} failed and {counts.missing:,} were "
            "not run, so these results are partial."
        )
    return " ".join(filter(None, [_datasets(results), *results.method_sentences(), last]))


def _datasets(results: StudyResults) -> str:
    parts = []
    for spec in results.config.datasets:
        data = results.manifest.data[spec.name]
        size = f"{data.n:,} users, {data.m:,} items, {data.ratings:,} {data.feedback}"
        if spec.layout == "table":
            size = f"{data.n:,} rows"
        steps = _preparations(spec)
        if steps:
            size += f", after {wording.listed(steps)}"
        parts.append(f"{results.look.name(spec.name)} ({size})")
    return f"We used {wording.listed(parts)}."


def _preparations(spec: StoredDataset) -> list[str]:
    steps = []
    if spec.min_rating is not None:
        steps.append(f"keeping the values of {spec.min_rating:g} or more")
    if spec.min_user_ratings > 1:
        steps.append(f"dropping users with fewer than {spec.min_user_ratings:,} items")
    if spec.min_item_ratings > 1:
        steps.append(f"dropping items with fewer than {spec.min_item_ratings:,} users")
    if spec.binarize is not None:
        steps.append(f"turning {spec.binarize:g} or more into 1 and the rest into 0")
    return steps


def splits(holdout: Holdout) -> str:
    """How the test sets were cut from the real data."""
    text = _test_sets(holdout)
    if holdout.selection_in_history:
        text += " No method was fitted to the selection set, but it was in each user's history."
    return text


def _test_sets(holdout: Holdout) -> str:
    size = amount(holdout.size)
    if holdout.kind == "given":
        return "We used the given splits into training and test sets."
    if holdout.windows:
        return _windows(holdout)
    if holdout.kind == "time" and holdout.at is not None:
        return f"We held out everything from {holdout.at} on for testing."
    if holdout.kind == "time":
        return f"We held out the latest {size} of the data for testing."
    if holdout.kind == "last":
        return f"We held out the latest {size} of each user's data for testing."
    times = "once" if holdout.repeats == 1 else f"{holdout.repeats} times"
    if holdout.kind == "kfold":
        return f"We ran {holdout.folds}-fold cross-validation {times}."
    if holdout.kind == "users":
        return (
            f"We held out a random {size} of the users, {times}. A method saw four fifths of such "
            "a user's items as a history, and was tested on the rest."
        )
    whose = "each user's" if holdout.kind == "per_user" else "the"
    return f"We held out a random {size} of {whose} data for testing, {times}."


def _windows(holdout: Holdout) -> str:
    assert holdout.windows
    windows = wording.counted(holdout.windows, "window")
    if holdout.every is None:
        tested = (
            f"the latest {amount(holdout.size)} of the data, in {windows} of about equal counts"
        )
    elif holdout.at is None:
        tested = f"the last {windows} of length {holdout.every}"
    else:
        tested = f"{windows} of length {holdout.every}, from {holdout.at} on"
    return f"We tested on {tested}, each after a fit to all that came before it."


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


def methods(results: StudyResults) -> str:
    """The methods with their parameters, and how they were tuned."""
    entries = results.config.methods
    parts = []
    for entry in entries:
        name = results.look.name(entry.label)
        details = settings(entry.params)
        details += [f"{key} tuned {searched(values)}" for key, values in entry.tune.items()]
        if entry.trials:
            details.append(f"in up to {entry.trials} combinations")
        if entry.while_tuning:
            details.append(f"with {wording.listed(settings(entry.while_tuning))} while tuning")
        if entry.name != entry.label:
            details.insert(0, entry.name)
        if entry.trend == "auto":
            details.append("with a tuned trend")
        elif entry.trend:
            details.append(f"with a trend of {wording.listed(settings(entry.trend))}")
        if entry.adjust_for_covariates:
            details.append("adjusted for covariates")
        if entry.cold_start == "neighbours":
            details.append("with unseen users and items predicted from their neighbours")
        parts.append(f"{name} ({', '.join(details)})" if details else name)
    text = f"We ran {wording.listed(parts)}"
    text += ", all on the same splits." if len(parts) > 1 else "."
    if any(entry.params.get("reg_user") == "auto" for entry in entries):
        text += " Unless stated, penalties on user and item effects were estimated in each fit."
    if any(entry.tune for entry in entries):
        text += _selection(results.config.holdout)
    if any(entry.trials for entry in entries):
        text += (
            " Combinations were drawn from Sobol's sequence, after a first with the defaults, "
            "which were kept unless another was clearly better by a paired comparison."
        )
    if any(entry.trend for entry in entries):
        text += (
            " A trend multiplies an item's positive scores by a power of its recent count over its "
            "plain count, where a row's weight halves with its age."
        )
    if any(entry.trend == "auto" for entry in entries):
        text += " A tuned one was chosen on a selection set, and kept only if it clearly helped."
    return text


def _selection(holdout: Holdout) -> str:
    where = "apart from the test set"
    if holdout.selection_size < 1 and not holdout.tests_the_future:
        where = f"of {amount(holdout.selection_size)} of the training data"
    return (
        f" Parameters were tuned within each split, on a selection set {where}, by the first "
        "metric that applies, and the best were fitted again."
    )


def metrics(results: StudyResults) -> str:
    return f"We report {wording.listed(map(results.look.name.metric, results.manifest.metrics))}."


def observations(manifest: Manifest, dataset: str, metric: Metric) -> str:
    """What one split's intervals take as independent."""
    if metric.on == "lists" or dataset in manifest.by_user:
        return "users"
    return "ratings"


def intervals_of_splits(manifest: Manifest) -> str:
    """How the intervals on splits of the whole real data were found."""
    several = "over the splits, with Nadeau and Bengio's (2003) correction for their overlap"
    holdout = manifest.config.holdout
    units = {
        observations(manifest, dataset, metric)
        for dataset in manifest.data
        for metric in manifest.metrics
    }
    single = f"over the test {wording.listed(sorted(units), 'or')}"
    if holdout.kind == "given":
        return f"Intervals are 95% t intervals {several}, or with a single split, {single}."
    if holdout.windows and holdout.windows > 1:
        return (
            "Intervals are 95% t prediction intervals over the windows: of a score for one other "
            "window, and of a difference for the mean of up to three."
        )
    if holdout.kind != "kfold" and holdout.repeats == 1:
        return f"Intervals are 95% t intervals {single}."
    return f"Intervals are 95% t intervals {several}."


def paired_tests(manifest: Manifest) -> str:
    if len(manifest.methods) == 1:
        return ""
    return (
        "Methods were compared by their paired differences, and one is called best if it beats "
        "every other by one-sided t tests with Bonferroni's correction. Adjusted p-values are "
        "two-sided, with Holm's correction over all pairs of a data set and metric."
    )
