"""A sweep's findings as sentences. Each claims only what its interval or test supports."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from recoexp import wording
from recoexp.evaluation.metrics import Metric
from recoexp.reporting.frames import Tables, select
from recoexp.reporting.scores import ScoreReport
from recoexp.reporting.winners import duels
from recoexp.studies.sweep.report.design import Design

POOR_FIDELITY = 0.05
_MOST_OVERTAKERS = 3


@dataclass(frozen=True)
class Findings:
    report: ScoreReport
    tables: Tables
    design: Design
    dataset: str
    metric: Metric

    def sentences(self) -> list[str]:
        parts = (self._best(), self._wins(), self._factors(), self._returns(), self._overtaking())
        return [f"On {self.dataset}, {sentence}" for part in parts for sentence in part]

    def _rows(self, name: str) -> pd.DataFrame | None:
        if name not in self.tables:
            return None
        rows = select(self.tables[name], dataset=self.dataset, metric=self.metric.name)
        return rows if len(rows) else None

    @property
    def _leader(self) -> str:
        """The method with the best mean over the grid, of those that have one in every cell."""
        rows = select(self.tables["summary"], dataset=self.dataset, metric=self.metric.name)
        means = rows.pivot(index=["n", "m", "density"], columns="method", values="mean")
        overall = means.dropna(how="all").dropna(axis=1).mean()
        return str(overall.idxmax() if self.metric.higher_is_better else overall.idxmin())

    def _best(self) -> Iterator[str]:
        for cell in reversed(self.design.showcase):
            if text := self.report.best_of(
                self.tables, {"dataset": self.dataset, **cell}, self.metric
            ):
                yield f"at {wording.point(**cell)}, {text}"
                return

    def _wins(self) -> Iterator[str]:
        rows, summary = self._rows("winners"), self._rows("summary")
        if summary is None or summary["se"].isna().all():  # nothing was tested
            return
        if rows is None or (cells := int((rows["standing"] != "tied").sum())) < 2:
            return
        wins = select(rows, standing="winner")["method"].value_counts()
        others = "all the others"
        scored = summary.dropna(subset="mean").value_counts(["n", "m", "density"])
        if (scored < len(self.report.methods)).any():
            others += " that have this result"
        if wins.empty:
            yield f"no method beats {others} in any of the {cells} cells."
            return
        counts = wording.listed(f"{method} in {count}" for method, count in wins.items())
        ties = f" The other {cells - wins.sum()} are ties." if cells > wins.sum() else ""
        yield f"one method beats {others} in {wins.sum()} of {cells} cells: {counts}.{ties}"

    def _gains(self, name: str) -> pd.DataFrame | None:
        """The leader's rows of effects, with the gain from a doubling and its interval."""
        if (rows := self._rows(name)) is None:
            return None
        rows = select(rows, method=self._leader).dropna(subset="per_doubling_low")
        ends = rows["per_doubling_low"], rows["per_doubling_high"]
        if self.metric.higher_is_better:
            return rows.assign(gain=rows["per_doubling"], low=ends[0], high=ends[1])
        return rows.assign(gain=-rows["per_doubling"], low=-ends[1], high=-ends[0])

    def _factors(self) -> Iterator[str]:
        if (rows := self._gains("factors")) is None or rows.empty:
            return
        first, *rest = rows.sort_values("gain", ascending=False).itertuples()
        gains = wording.listed(
            f"{wording.percent(row.gain, row.low, row.high)} for {wording.NOUNS[row.factor]}"
            for row in (first, *rest)
        )
        text = f"a doubling improves {self._leader}'s {self.metric.title} by {gains}."
        varied = sum(len(values) > 1 for values in self.design.values.values())
        if rest and len(rows) == varied and first.low > max(0, *(row.high for row in rest)):
            text += f" So it gains most from {wording.NOUNS[first.factor]}."
        yield text

    def _returns(self) -> Iterator[str]:
        if (rows := self._gains("effects")) is None:
            return
        parts = []
        for factor, steps in rows.dropna(subset="diminishing_from").groupby("factor", sort=False):
            start = steps["diminishing_from"].iloc[0]
            step = steps[steps["from"] == start].iloc[0]
            gain = wording.percent(step["gain"], step["low"], step["high"])
            parts.append(f"from {wording.point(**{factor: start})}, where it gains {gain}")
        if parts:
            yield f"a further doubling gains {self._leader} under 1% {'; and '.join(parts)}."

    def _overtaking(self) -> Iterator[str]:
        """At the centre: who beats the baseline from some density on, but not before."""
        baseline = self.report.label_of("bias") or self.report.label_of("mean")
        if baseline is None or (pairs := self._rows("pairs")) is None:
            return
        held = self.design.held("density")
        met = select(duels(pairs), **held, other=baseline).dropna(subset="p_adjusted")
        parts = []
        for method, line in met.sort_values("density", kind="stable").groupby("method", sort=False):
            onward = line["beats"][::-1].cummin()[::-1].astype(bool)
            if onward.any() and not line["beats"][~onward].any() and not onward.all():
                first = line[onward].iloc[0]
                margin = self.report.margin(self.tables, first)
                parts.append(f"{method} only from density {first['density']:g}, by {margin}")
        if parts:
            shown = "; ".join(parts[:_MOST_OVERTAKERS])
            yield f"at {wording.point(**held)}, the tests show {baseline} beaten by {shown}."


def fidelity_cautions(fidelity: pd.DataFrame, noise: str) -> Iterator[str]:
    for dataset, rows in fidelity.dropna(subset="gap").groupby("dataset", sort=False):
        worst = rows.loc[rows["gap"].abs().idxmax()]
        if abs(worst["gap"]) > POOR_FIDELITY:
            cause = " With noise: none, filled cells have no noise." if noise == "none" else ""
            yield (
                f"On {dataset}, aEst's fidelity is poor: {worst['method']}'s MAE is "
                f"{wording.number(worst['simulated_mae'])} on simulated ratings and "
                f"{wording.number(worst['real_mae'])} on real ones ({worst['gap']:+.1%}).{cause} "
                "The sweep's errors may not carry over to real ratings."
            )
