"""What a report on real data says about the question that it answers, and about its splits."""

from collections.abc import Iterator

from recoexp import wording
from recoexp.evaluation.account import SplitAccount
from recoexp.evaluation.holdouts import Holdout
from recoexp.evaluation.metrics import Metric
from recoexp.reporting.report import Finding, Report
from recoexp.reporting.scores import ScoreReport

_MANY_COLD_USERS = 0.1


def has_interactions(report: ScoreReport, dataset: str) -> bool:
    return report.feedback[dataset] == "interactions"


def observations(report: Report, dataset: str, metric: Metric) -> str:
    """What one split's intervals take as independent."""
    # Without the manifest's word, the stored losses are by user only for these holdouts.
    is_by_user = Holdout.model_validate(report.config["holdout"]).needs_users
    if metric.on == "lists" or is_by_user or dataset in report.manifest.get("by_user", ()):
        return "users"
    return "ratings"


def what_lists_show(report: ScoreReport, dataset: str, metric: Metric) -> str:
    """A sentence for the end of a caption, if the metric judges lists."""
    if metric.on != "lists":
        return ""
    return f" Lists are judged by the items that users really {_did(report, dataset)}."


def question_findings(report: ScoreReport, dataset: str) -> Iterator[Finding]:
    if not report.ranks:
        return
    count = f"{report.manifest['data'][dataset]['m']:,} "
    yield Finding(
        dataset,
        f"the ranking asks which items users really {_did(report, dataset)}, and not how they "
        "would rate every item",
        f"Each test user's list is drawn from {candidates(report, count)}, and "
        f"{what_is_a_hit(report, dataset)} is a hit.",
    )


def candidates(report: ScoreReport, count: str = "") -> str:
    """The items that a list is drawn from. `count` is that of the data set's, with a space."""
    known = "their training ones"
    if any(account.get("hides_selection") for account in report.manifest["splits"].values()):
        known = "their training ones and any in a selection file"
    if report.HAS_GRID:
        return f"all of a corner's m items but {known} and those that were thinned away"
    return f"all {count}items but {known}"


def what_is_a_hit(report: ScoreReport, dataset: str) -> str:
    if has_interactions(report, dataset):
        return "any held-out interaction"
    return f"a held-out rating of {report.manifest['splits'][dataset]['least_like']:g} or more"


def ranking_cautions(report: ScoreReport, dataset: str) -> Iterator[str]:
    if not report.ranks:
        return
    methods = report.manifest["rating_methods"]
    methods = [label for label in methods if label != report.label_of("mean")]
    if methods and has_interactions(report, dataset):
        yield (
            f"On {dataset}, the lists of {wording.listed(methods)} go by predicted counts. A "
            "method for ratings learns only from the counts of the interactions that took place. "
            "If those are all alike, its order can be mere chance."
        )
    elif methods:
        yield (
            f"On {dataset}, the lists of {wording.listed(methods)} go by predicted ratings, which "
            "leave out whether a user will pick an item at all. A low ranking score does not show "
            "that those ratings are wrong."
        )
    account = SplitAccount(**report.manifest["splits"][dataset])
    if account.cold_users > _MANY_COLD_USERS * account.test_users:
        yield (
            f"On {dataset}, {account.cold_users:,} of {account.test_users:,} test users have no "
            "training rating. Their lists show only what each method does for an unseen user. "
            "A comparison's strata: [user_activity] scores them apart."
        )


def design_limits(report: ScoreReport) -> list[str]:
    """What a reader must know before quoting a study of real data."""
    limits = []
    for dataset, counts in report.manifest.get("splits", {}).items():
        limits.append(f"{dataset}: {SplitAccount(**counts).text()}")
    holdout = report.config["holdout"]
    if holdout["kind"] == "per_user" and holdout["repeats"] > 1 and not report.HAS_GRID:
        limits.append(
            "Every split tests the same users, so the intervals hold for these users. With "
            "repeats: 1, they also allow for which users are in the data."
        )
    if report.ranks:
        limits.append(
            "An item that a user never met counts as a miss, though they might have liked it. "
            "People mostly meet popular items, so these scores favour methods that recommend those."
        )
        if holdout["kind"] not in ("time", "given"):
            limits.append(
                "A fit can learn from what happened after a test rating. To keep the future out "
                "for all users, use holdout: {kind: time}."
            )
    return limits


def _did(report: ScoreReport, dataset: str) -> str:
    return "picked" if has_interactions(report, dataset) else "picked and liked"
