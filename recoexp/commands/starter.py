"""What a starter config sweeps, and with what. For interactions, that is what fits a budget."""

from dataclasses import dataclass, field, replace
from typing import Any

from recoexp import wording
from recoexp.data.dataset import Dataset
from recoexp.evaluation.entry import MethodEntry
from recoexp.evaluation.holdouts import DEFAULT_WINDOWS, Holdout
from recoexp.evaluation.run_time import FitTimes
from recoexp.runner.progress import wall_seconds
from recoexp.studies.base import ExpectedSeconds
from recoexp.studies.sweep.config import SweepConfig
from recoexp.studies.sweep.grid import WHOLE, Grid
from recoexp.studies.sweep.study import Sweep

_CORES = 2
_LEAST_BUDGET, _BUDGET_FOR_AN_INTERACTION = 120, 600e-6  # seconds on those cores
_FEWEST_REPEATS, _MOST_REPEATS = 4, 10  # four cover all users with a quarter of them
_MOST_RATINGS_FOR_TEN_REPEATS = 2_000_000

# The tuned methods in the order in which they are given room, with their fewest and most trials.
_TRIALS = {
    "rp3beta": (14, 20),
    "slim": (8, 20),
    "ials": (12, 20),
    "next_item": (10, 20),
    "item_knn": (10, 20),
    "ease": (12, 20),
    "gf_cf": (8, 12),
}
_PARAMS = {"ials": {"rank": 64}}  # its time grows with its rank

Entry = dict[str, Any]  # of `methods`


@dataclass(frozen=True)
class Starter:
    grid: Grid
    holdout: dict[str, Any]
    methods: list[Entry]
    metrics: list[str]
    remarks: list[str] = field(default_factory=list)  # on the methods
    seconds: float | None = None

    @property
    def goes_by_time(self) -> bool:
        return self.holdout["kind"] == "time"

    def sweep(self, dataset: Dataset, entry: Entry) -> Sweep:
        """`entry` is that of the data set."""
        keys = {
            "datasets": [entry],
            "population": "real",
            "grid": self.grid,
            "sprinkle": "recent" if self.goes_by_time else "uniform",
            "holdout": self.holdout,
            "methods": self.methods,
            "metrics": self.metrics,
        }
        return Sweep(SweepConfig.model_validate(keys), {dataset.name: dataset})

    def first_problem(self, dataset: Dataset, entry: Entry) -> str | None:
        return next((text for _, text in self.sweep(dataset, entry).problems()), None)


def starter_for(dataset: Dataset, entry: Entry, grid: Grid) -> Starter:
    """`grid` is the one that a sweep would choose."""
    if not dataset.ratings.are_interactions:
        is_large = len(dataset.ratings) > _MOST_RATINGS_FOR_TEN_REPEATS
        repeats = _FEWEST_REPEATS if is_large else _MOST_REPEATS
        holdout = {"kind": "random", "size": 0.1, "repeats": repeats}
        methods = [{"name": name} for name in ("bias", "knn", "mf", "als")]
        return Starter(grid, holdout, methods, ["mae", "rmse"])

    lines = Grid.model_validate(grid.model_dump() | {"around": WHOLE})
    holdout = {"kind": "per_user", "size": 0.2, "repeats": _MOST_REPEATS}
    starter = Starter(lines, holdout, [{"name": "popularity"}], ["ndcg@10", "recall@10"])
    default = Holdout.for_ranking([dataset])
    if default.windows:
        # The first popularity is the baseline. The plain one shows what the trend gains.
        recent = {"name": "popularity", "label": "recent_popularity", "trend": "auto"}
        holdout = {"kind": "time", "size": default.size, "windows": default.windows}
        by_time = replace(starter, holdout=holdout, methods=[recent, *starter.methods])
        by_time = _within_budget(by_time, dataset, entry)
        if not by_time.first_problem(dataset, entry):
            return by_time
        remark = "No trend and no windows of time, as the smallest cells have too few rows."
        starter = replace(starter, remarks=[remark])
    elif dataset.seconds is not None:
        _, cause = next(DEFAULT_WINDOWS.problems(dataset))
        starter = replace(starter, remarks=[f"No trend and no windows of time: {cause}"])

    tuned = _within_budget(starter, dataset, entry)
    if not tuned.first_problem(dataset, entry):
        return tuned
    remark = "Nothing is tuned, as the smallest cells cannot spare a selection set."
    methods = [{"name": each["name"]} for each in tuned.methods]
    return replace(starter, methods=methods, remarks=[*starter.remarks, remark])


def _within_budget(starter: Starter, dataset: Dataset, entry: Entry) -> Starter:
    """Add as many tuned methods as fit, and then give them more trials, and then more repeats."""
    budget = max(_LEAST_BUDGET, _BUDGET_FOR_AN_INTERACTION * len(dataset.ratings))
    sweep = starter.sweep(dataset, entry)
    cells = sweep.grids[dataset.name].cells()
    sizes = [sweep.fit_size({"dataset": dataset.name, **cell._asdict()}) for cell in cells]
    repeats = starter.holdout.get("windows", _FEWEST_REPEATS)

    def entries(trials: dict[str, int]) -> list[Entry]:
        tuned = [_tuned(name, count, starter.goes_by_time) for name, count in trials.items()]
        return [*starter.methods, *tuned]

    def seconds(trials: dict[str, int], repeats: int) -> float:
        methods = map(MethodEntry.model_validate, entries(trials))
        times = [FitTimes(method, sweep.config.evaluation) for method in methods]
        of_cells = [sum(each.seconds(size) for each in times) for size in sizes]
        return wall_seconds(ExpectedSeconds(of_cells * repeats, unknown=[]), _CORES)

    fewest_trials = {name: fewest for name, (fewest, _) in _TRIALS.items()}
    if not starter.goes_by_time:  # a random holdout does not ask what comes next
        del fewest_trials["next_item"]
    trials: dict[str, int] = {}
    for name, fewest in fewest_trials.items():
        if not trials or seconds(trials | {name: fewest}, repeats) <= budget:
            trials[name] = fewest
    for name in trials:
        _, most = _TRIALS[name]
        while trials[name] < most and seconds(trials | {name: trials[name] + 2}, repeats) <= budget:
            trials[name] += 2
    holdout = starter.holdout
    if not starter.goes_by_time:
        while repeats < _MOST_REPEATS and seconds(trials, repeats + 1) <= budget:
            repeats += 1
        holdout = holdout | {"repeats": repeats}

    total, remarks = seconds(trials, repeats), list(starter.remarks)
    if "ials" in trials:
        remarks.append("ials is held to a low rank, to save time. Large data can need more.")
    for name, fewest in fewest_trials.items():
        if name not in trials:
            more = wording.duration(seconds(trials | {name: fewest}, repeats) - total)
            remarks.append(f"Left out: {name}, which would add about {more} with {fewest} trials.")
    return replace(
        starter, holdout=holdout, methods=entries(trials), remarks=remarks, seconds=total
    )


def _tuned(name: str, trials: int, has_trend: bool) -> Entry:
    entry: Entry = {"name": name, "tune": "auto", "trials": trials}
    if name in _PARAMS:
        entry["params"] = _PARAMS[name]
    if has_trend:
        entry["trend"] = "auto"
    return entry
