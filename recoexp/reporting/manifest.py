"""What a study says of itself: enough to run it again, and to report on it without its data.

The fields' names are those in manifest.json. A key that no report reads is carried along untyped.
"""

from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, model_validator

from recoexp.evaluation.account import SplitAccount
from recoexp.evaluation.cells import Cell
from recoexp.evaluation.holdouts import Holdout
from recoexp.evaluation.metrics import Metric, MetricName
from recoexp.methods.base import Family
from recoexp.reporting.display import DeclaredTable, Display, Figures

FORMAT = 3
CONFIG_FROM_PYTHON = "a dict in Python"  # the `config_file` of a config that was no file


class _Stored(BaseModel):
    model_config = ConfigDict(frozen=True, extra="allow")

    def stored(self) -> dict[str, Any]:
        """As manifest.json has it."""
        return self.model_dump(exclude_unset=True)


class StoredDataset(_Stored):
    name: str
    layout: str | None = None
    min_rating: float | None = None
    min_user_ratings: int = 1
    min_item_ratings: int = 1
    binarize: float | None = None


class StoredMethod(_Stored):
    name: str
    label: str
    params: dict[str, Any] = {}
    tune: dict[str, Any] = {}  # for each parameter, a list or a range
    trials: int | None = None
    while_tuning: dict[str, Any] | None = None
    trend: Literal["auto"] | dict[str, float] | None = None
    adjust_for_covariates: bool = False
    cold_start: str = "default"


class StoredCompletion(_Stored):
    method: str = ""
    params: dict[str, Any] = {}
    noise: str = "none"
    draws: int = 1


class StoredRepresentation(_Stored):
    label: str
    pca: int | float | None = None
    completed: str | None = None
    factors: str | None = None
    params: dict[str, Any] = {}
    binarize: float | None = None


class StoredConfig(_Stored):
    """The config with its defaults written out. Unlike a study's own, it loads no method."""

    study: Literal["sweep", "compare", "select", "segment"]
    seed: int
    datasets: list[StoredDataset]
    figures: Figures = Figures()
    tables: list[DeclaredTable] = []
    holdout: Holdout = Holdout()
    methods: list[StoredMethod] = []
    metrics: list[MetricName] = []
    # Of a sweep:
    population: Literal["aest", "real"] = "aest"
    completion: StoredCompletion = StoredCompletion()
    order: str = "shuffled"
    sprinkle: str = "uniform"
    # Of a comparison:
    strata: list[str] = []
    # Of a selection of features:
    rank_on: str = "training"
    # Of segments:
    of: str = "users"
    k: list[int] = []
    representations: list[StoredRepresentation] = []


class DataFacts(_Stored):
    checksum: str | None = None
    checksum_without_times: str
    n: int
    m: int
    density: float
    ratings: int
    feedback: Literal["ratings", "interactions"]

    @property
    def own_cell(self) -> Cell:
        """The cell that is 1x on every axis."""
        return Cell.own(dict(self))

    @property
    def has_missing_cells(self) -> bool:
        """A matrix that has none is its own aEst, about which nothing is uncertain."""
        return self.density < 1


class StoredGrid(_Stored):
    """A sweep's grid on one data set, in numbers."""

    n: list[int]
    m: list[int]
    density: list[float]
    around: dict[str, int | float] | None = None


class FidelityFacts(_Stored):
    holdouts: int = 0
    matched_methods: list[str] = []  # those that aEst is calibrated on


class FitCounts(_Stored):
    done: int = 0
    failed: int = 0
    missing: int = 0

    @property
    def total(self) -> int:
        return self.done + self.failed + self.missing

    @property
    def was_stopped(self) -> bool:
        """Whether the run ended early, and no fit had failed."""
        return self.missing > 0 and self.failed == 0


class Manifest(_Stored):
    """It is meant to be published, so it names no user or host."""

    tool: Literal["recoexp"]
    format: int  # of the tables that it goes with
    config_file: str
    config: StoredConfig
    data: dict[str, DataFacts]  # this and the next three go by the data set's name
    repeats: dict[str, int] = {}  # how many splits are planned
    grids: dict[str, StoredGrid] = {}
    splits: dict[str, SplitAccount] = {}
    by_user: list[str] = []  # the data sets on which one split's intervals come from the users
    families: dict[str, Family | None] = {}  # by a method's label
    rating_methods: list[str] = []  # those that predict ratings
    fidelity: FidelityFacts = FidelityFacts()
    versions: dict[str, str]
    machine: dict[str, str] = {}
    # These are known only once there are tables.
    plan: str | None = None  # its ID
    fits: FitCounts = FitCounts()
    partial: bool = False
    files: dict[str, str] = {}  # the checksum of each output

    @model_validator(mode="after")
    def _accounts_for_its_splits(self) -> Self:
        if self.config.study == "compare" and self.ranks and self.data.keys() - self.splits.keys():
            raise ValueError("it lacks 'splits'")
        return self

    @property
    def methods(self) -> list[str]:
        """Their labels."""
        return [entry.label for entry in self.config.methods]

    @property
    def metrics(self) -> list[Metric]:
        return [Metric.named(name) for name in self.config.metrics]

    @property
    def ranks(self) -> bool:
        """Whether any metric judges top-k lists."""
        return any(metric.on == "lists" for metric in self.metrics)

    def shown_as(self, display: Display | StoredConfig) -> Self:
        """With other keys `figures` and `tables`."""
        if (display.figures, display.tables) == (self.config.figures, self.config.tables):
            return self
        keys = Display(figures=display.figures, tables=display.tables).resolved()
        config = StoredConfig.model_validate(self.config.stored() | keys)
        return self.model_copy(update={"config": config})
