"""The report of `study: compare`."""

import base64
from collections.abc import Iterator
from functools import partial
from itertools import compress

import numpy as np
import pandas as pd

from recoexp import wording
from recoexp.evaluation.metrics import Metric, Score
from recoexp.files import file_name
from recoexp.reporting import completeness, statistics
from recoexp.reporting.canvas import Picture
from recoexp.reporting.convergence import convergence_table
from recoexp.reporting.frames import CELL, Tables, select
from recoexp.reporting.report import Conclusions, DisplayTable, Rows
from recoexp.reporting.scores import ScoreReport, board
from recoexp.reporting.winners import duels, winners_table
from recoexp.studies.compare.report.figures import leaderboard_figure, strata_figure
from recoexp.studies.compare.report.strata import FEWEST_TRUSTED, strata_table


class CompareReport(ScoreReport):
    TITLE = "Methods compared on real data"
    TABLES = (
        *("fits", "timings", "tuning", "convergence"),
        *("summary", "pairs", "strata", "winners", "leaderboard"),
    )

    def tabulate(self, done: Rows) -> Tables:
        tables = self.fit_tables(done) | convergence_table(done)
        kept = self.counted(pd.DataFrame(done))
        fits = completeness.blanked(tables["fits"], [*self.metrics, "n_train", "n_test"], kept)
        cube = statistics.Cube.of(fits, self.methods, self.metrics, overlapping=True)
        losses = {
            (fit["dataset"], metric, fit["method"]): np.frombuffer(base64.b64decode(text), "<f8")
            for fit in done
            for metric, text in fit.get("losses", {}).items()
        }
        tables["summary"] = statistics.summary_table(_from_losses(statistics.means(cube), losses))
        tables["pairs"] = statistics.pairs_table(_from_losses(statistics.differences(cube), losses))
        counted = list(compress(done, kept))
        if any(fit["strata"] for fit in counted):
            names = self.config["strata"]
            tables["strata"] = strata_table(counted, names, self.methods, self.metrics)
        return tables

    def derive(self, tables: Tables) -> Tables:
        if not {"summary", "pairs"} <= tables.keys():
            return {}
        winners = winners_table(tables["summary"], tables["pairs"])
        boards = [
            _leaderboard(
                select(tables["summary"], dataset=dataset, metric=lead.name), winners, lead
            )
            for dataset, lead in self.leads(tables)
        ]
        return {"winners": winners} | ({"leaderboard": pd.concat(boards)} if boards else {})

    def pictures(self, tables: Tables) -> list[Picture]:
        return [each for lead in self.leads(tables) for each in self._pictures(tables, *lead)]

    def _pictures(self, tables: Tables, dataset: str, lead: Metric) -> Iterator[Picture]:
        stem = file_name(dataset)
        if "leaderboard" in tables:
            rows = select(tables["leaderboard"], dataset=dataset)
            caption = f"{dataset}: each method's {lead.title}, with its 95% interval."
            draw = partial(leaderboard_figure, rows, self.methods, lead)
            yield Picture(f"leaderboard_{stem}", caption, draw)
        if "strata" in tables:
            for name, rows in select(tables["strata"], dataset=dataset).groupby(
                "stratum", sort=False
            ):
                metric = Metric.named(rows["metric"].iloc[0])
                caption = f"{dataset}: {metric.title} by {name}, with 95% intervals."
                draw = partial(
                    strata_figure, select(rows, metric=metric.name), self.methods, metric
                )
                yield Picture(f"strata_{stem}.{file_name(name)}", caption, draw)

    def conclusions(self, tables: Tables) -> Conclusions:
        conclusions = Conclusions(cautions=list(self.fit_cautions(tables)))
        for dataset, lead in self.leads(tables):
            conclusions.findings.append(
                f"On {dataset}, {self.best_of(tables, {'dataset': dataset}, lead)}"
            )
            conclusions.findings.extend(self._gain_on_baseline(tables, dataset, lead))
            conclusions.cautions.extend(self.cautions(tables, dataset, lead))
            conclusions.headlines.append(
                board(dataset, select(tables["summary"], dataset=dataset), lead)
            )
        notes = {
            "pairs": ("Paired differences", "method − other; p is adjusted by Holm's method."),
            "strata": (
                "Strata",
                f"too_small marks under {FEWEST_TRUSTED} test ratings in a split.",
            ),
            "tuning": ("Tuning", "Scores on the selection set."),
        }
        for name, (title, note) in notes.items():
            if name in tables and len(table := tables[name]):
                table = table.drop(columns=CELL[1:], errors="ignore")
                conclusions.more.append(DisplayTable(f"{title} ({name}.csv)", table, note))
        return conclusions

    def _gain_on_baseline(self, tables: Tables, dataset: str, lead: Metric) -> Iterator[str]:
        baseline = self.label_of("bias") or self.label_of("mean")
        if baseline is None or "pairs" not in tables:
            return
        met = duels(select(tables["pairs"], dataset=dataset, metric=lead.name))
        if len(better := select(met, other=baseline, beats=True)):
            most = better.loc[better["difference"].abs().idxmax()]
            yield (
                f"On {dataset}, {baseline} is beaten by {wording.listed(better['method'])}. "
                f"{most['method']} improves its {lead.title} by {self.margin(tables, most)}."
            )


def _from_losses(
    estimates: pd.DataFrame, losses: dict[tuple[str, str, str], np.ndarray]
) -> pd.DataFrame:
    """With a single split, se comes from the per-rating losses, or from a pair's differences."""
    estimates = estimates.astype({"se": float, "df": float})
    for index, row in estimates.dropna(subset="mean").iterrows():
        if (values := losses.get((row["dataset"], row["metric"], row["method"]))) is not None:
            if "other" in row:
                values = values - losses[row["dataset"], row["metric"], row["other"]]
            estimates.loc[index, ["se", "df"]] = Score(row["mean"], values).se, len(values) - 1
    return estimates


def _leaderboard(rows: pd.DataFrame, winners: pd.DataFrame, lead: Metric) -> pd.DataFrame:
    rows = rows.dropna(subset="mean")
    rows = rows.sort_values("mean", ascending=not lead.higher_is_better, kind="stable")
    key = ["dataset", "metric", "method"]
    table = rows.merge(winners[[*key, "standing"]], how="left", on=key)
    table["rank"] = (
        table["mean"].rank(method="min", ascending=not lead.higher_is_better).astype(int)
    )
    return table[
        ["dataset", "rank", "method", "metric", "mean", "se", "ci_low", "ci_high", "standing"]
    ]
