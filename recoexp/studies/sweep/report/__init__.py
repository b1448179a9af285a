"""The report of a sweep: its tables, figures and findings."""

from collections.abc import Iterator
from functools import partial
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from recoexp import wording
from recoexp.evaluation.metrics import Metric
from recoexp.files import file_name
from recoexp.reporting import completeness, marks, statistics
from recoexp.reporting.canvas import Picture
from recoexp.reporting.convergence import convergence_table
from recoexp.reporting.frames import CELL, Tables, select
from recoexp.reporting.report import Conclusions, DisplayTable, Rows
from recoexp.reporting.scores import FIT, ScoreReport, board
from recoexp.reporting.statistics import Cube
from recoexp.reporting.winners import tradeoff_table, winners_table
from recoexp.simulation.aest import FIDELITY_HOLDOUTS
from recoexp.studies.sweep.report import effects, laws, maps
from recoexp.studies.sweep.report.design import FACTORS, Design
from recoexp.studies.sweep.report.findings import POOR_FIDELITY, Findings, fidelity_cautions
from recoexp.studies.sweep.report.lines import Curves

_ON_THE_PAGE = {
    "factors": "The effect of each factor",
    "effects": "The effect of each step",
    "laws": "Scaling laws",
    "winners": "Who wins where",
    "summary": "Every cell",
}


class SweepReport(ScoreReport):
    TITLE = "How users, items and density change each method"
    TABLES = (
        *("fits", "timings", "tuning", "fidelity", "floor", "convergence"),
        *("summary", "pairs", "winners", "effects", "factors", "laws"),
        *("timings_summary", "timings_effects", "timings_laws", "timings_tradeoff"),
    )

    def tabulate(self, done: Rows) -> Tables:
        fits = [fit for fit in done if "fidelity" not in fit]
        tables = convergence_table(done)
        if fits:
            tables |= self.fit_tables(fits)
            floors = [fit for fit in compress(fits, self.counted(tables["fits"])) if fit["floor"]]
            if floors:
                tables["floor"] = _floor_table(floors)
        for_fidelity = [fit for fit in done if "fidelity" in fit]
        return tables | {"fidelity": _fidelity_table(for_fidelity, self.manifest)}

    def failures(self, failed: Rows) -> Tables:
        """A fit for fidelity is in no cell, and a column of its own says what it was on."""
        extra = ["fidelity"] if any("fidelity" in fit for fit in failed) else []
        return {"failures": pd.DataFrame(failed, columns=[*FIT, *extra, "error"])} if failed else {}

    def derive(self, tables: Tables) -> Tables:
        derived = self._of_errors(tables["fits"]) if "fits" in tables else {}
        if "timings" in tables:
            derived |= self._of_times(tables | derived)
        return {name: table for name, table in derived.items() if len(table.columns)}

    def _cubes(self, fits: pd.DataFrame, metrics: list[str]) -> tuple[Cube, Cube]:
        """All that enters a mean, and the part of it whose methods have a mean in every cell.

        Effects and laws take the latter, as they would otherwise rest on the cells that survived.
        """
        kept = self.counted(fits)
        cells = fits[kept].drop_duplicates([*CELL, "method"]).value_counts(["dataset", "method"])
        grid = Design.of(self.config["grid"], Metric("mae"))  # which is defined in every cell
        everywhere = cells.index[cells == grid.cell_count]
        whole = kept & pd.MultiIndex.from_frame(fits[["dataset", "method"]]).isin(everywhere)
        return (
            Cube.of(completeness.blanked(fits, metrics, kept), self.methods, metrics),
            Cube.of(completeness.blanked(fits, metrics, whole), self.methods, metrics),
        )

    def _of_errors(self, fits: pd.DataFrame) -> Tables:
        cube, whole = self._cubes(fits, self.metrics)
        summary = statistics.summary_table(statistics.means(cube))
        pairs = statistics.pairs_table(statistics.differences(cube))
        means = statistics.means(whole)
        lawful = means[means["metric"].isin(filter(laws.follows_law, self.metrics))]
        return {
            "summary": summary,
            "pairs": pairs,
            "winners": winners_table(summary, pairs),
            "effects": effects.effects_table(
                whole, lambda name: Metric.named(name).higher_is_better
            ),
            "factors": effects.factors_table(whole),
            "laws": laws.laws_table(lawful, laws.ErrorLaw.fit),
        }

    def _of_times(self, tables: Tables) -> Tables:
        timings = tables["timings"]
        seconds = timings["fit_seconds"] + timings["predict_seconds"]
        cube, whole = self._cubes(timings.assign(seconds=seconds), ["seconds"])
        times = statistics.summary_table(statistics.means(cube))
        derived = {
            "timings_summary": times,
            "timings_effects": effects.effects_table(whole, lambda _: True),
            "timings_laws": laws.laws_table(statistics.means(whole), laws.TimeLaw.fit),
        }
        leads = [
            select(tables["summary"], dataset=name, metric=lead.name)
            for name, lead in self.leads(tables)
        ]
        if leads and "pairs" in tables:
            derived["timings_tradeoff"] = tradeoff_table(pd.concat(leads), times, tables["pairs"])
        return derived

    def pictures(self, tables: Tables) -> list[Picture]:
        return [each for lead in self.leads(tables) for each in self._pictures(tables, *lead)]

    def _pictures(self, tables: Tables, dataset: str, lead: Metric) -> Iterator[Picture]:
        def rows(name: str, metric: str = lead.name) -> pd.DataFrame | None:
            found = select(tables[name], dataset=dataset, metric=metric) if name in tables else ()
            return found if len(found) else None

        design = Design.of(self.config["grid"], lead)
        stem, shared = file_name(dataset), (self.methods, design)
        title = f"{dataset}: {lead.title}"
        errors = Curves(rows("summary"), rows("floor"), *shared, title, marks.axis_title(lead))
        bars = "Bars are 95% intervals over the repeats."
        yield Picture(f"overview_{stem}", f"{title} against each factor. {bars}", errors.overview)
        if (winners := rows("winners")) is not None:
            draw = partial(
                maps.winners_map, winners, *shared, f"{dataset}: who wins where, by {lead.title}"
            )
            caption = (
                "the best method in each cell, and those that paired tests cannot tell from it."
            )
            yield Picture(f"winners_{stem}", f"{dataset}: {caption}", draw)
        for factor in () if design.lines else FACTORS:
            caption = f"{title} against {wording.NOUNS[factor]}, across the grid. {bars}"
            yield Picture(f"by_{factor}_{stem}", caption, partial(errors.grid, factor))
        if (times := rows("timings_summary", "seconds")) is not None:
            times = times.assign(
                **{c: (1000 * times[c]).clip(lower=1e-3) for c in ("mean", "ci_low", "ci_high")}
            )
            whole = Design.of(self.config["grid"], Metric("mae"))  # run time exists in every cell
            y_title = "CPU milliseconds to fit and predict"
            curves = Curves(
                times, None, self.methods, whole, f"{dataset}: run time", y_title, logarithmic=True
            )
            caption = f"{dataset}: run time against each factor. {bars}"
            yield Picture(f"timings_overview_{stem}", caption, curves.overview)
        if (costs := rows("timings_tradeoff")) is not None:
            title = f"{title} against run time"
            caption = f"{title}. A ringed method is worth its cost: it beats every cheaper one."
            draw = partial(maps.tradeoff_figure, costs, *shared, lead, title)
            yield Picture(f"timings_tradeoff_{stem}", caption, draw)

    def conclusions(self, tables: Tables) -> Conclusions:
        fidelity = tables.get("fidelity", ())
        conclusions = Conclusions(fidelity=_fidelity_exhibit(fidelity) if len(fidelity) else None)
        conclusions.cautions.extend(self.fit_cautions(tables))
        conclusions.cautions.extend(_absent_fidelity(tables))
        if len(fidelity):
            conclusions.cautions.extend(
                fidelity_cautions(fidelity, self.config["completion"]["noise"])
            )
        for dataset, lead in self.leads(tables):
            design = Design.of(self.config["grid"], lead)
            conclusions.findings.extend(Findings(self, tables, design, dataset, lead).sentences())
            conclusions.cautions.extend(self.cautions(tables, dataset, lead))
            if len(rows := select(tables["summary"], dataset=dataset, **design.centre)):
                title = f"{dataset}, at {wording.point(**design.centre)}"
                conclusions.headlines.append(board(title, rows, lead))
        for name, title in _ON_THE_PAGE.items():
            parts = [
                select(tables[name], dataset=d, metric=lead.name)
                for d, lead in self.leads(tables)
                if name in tables
            ]
            if sum(map(len, parts)):
                note = "The rows of the leading metric."
                conclusions.more.append(
                    DisplayTable(f"{title} ({name}.csv)", pd.concat(parts), note)
                )
        return conclusions


def _floor_table(fits: Rows) -> pd.DataFrame:
    """Every fit on a split carries that split's floor."""
    splits = {(*(fit[name] for name in CELL), fit["repeat"]): fit["floor"] for fit in fits}
    rows = [
        (*split[:-1], *each) for split, floor in splits.items() for each in sorted(floor.items())
    ]
    table = pd.DataFrame(rows, columns=[*CELL, "metric", "mean"])
    return table.groupby([*CELL, "metric"], sort=False, as_index=False).mean()


def _fidelity_table(fits: Rows, manifest: dict[str, Any]) -> pd.DataFrame:
    """A method's row is empty unless it has all the holdouts, on both kinds of ratings."""
    maes: dict[tuple[str, str, int], dict[str, float]] = {}
    for fit in fits:
        kinds = ("real", "simulated") if fit["fidelity"] == "complete" else (fit["fidelity"],)
        split = maes.setdefault((fit["dataset"], fit["method"], fit["repeat"]), {})
        split.update(dict.fromkeys(kinds, fit["scores"]["mae"]))
    rows = [(*key, each.get("real"), each.get("simulated")) for key, each in maes.items()]
    errors = ["real_mae", "simulated_mae"]
    table = pd.DataFrame(rows, columns=["dataset", "method", "repeat", *errors])
    table = table.astype(dict.fromkeys(errors, float))
    paired = table[errors].notna().all(axis=1).to_numpy()
    kept = np.zeros(len(table), bool)
    kept[paired] = completeness.counted(table[paired], ["method"], manifest, FIDELITY_HOLDOUTS)
    table = completeness.blanked(table, errors, kept).drop(columns="repeat")
    table = table.groupby(["dataset", "method"], sort=False, as_index=False).mean()
    real, simulated = table["real_mae"].astype(float), table["simulated_mae"].astype(float)
    return table.assign(gap=np.where(real == simulated, 0.0, simulated / real - 1))


def _absent_fidelity(tables: Tables) -> Iterator[str]:
    failures: dict[tuple[str, str], int] = {}
    if "fidelity" in tables:
        empty = tables["fidelity"][tables["fidelity"]["real_mae"].isna()]
        failures = dict.fromkeys(zip(empty["dataset"], empty["method"], strict=True), 0)
    if "failures" in tables and "fidelity" in tables["failures"]:
        failed = tables["failures"].dropna(subset="fidelity")
        failures |= failed.groupby(["dataset", "method"], sort=False).size().to_dict()
    for (dataset, method), count in failures.items():
        why = completeness.why_no_mean(count)
        yield f"On {dataset}, no fidelity is given for {method}: {why}."


def _fidelity_exhibit(fidelity: pd.DataFrame) -> DisplayTable:
    note = (
        "Each method's MAE on the real ratings, and on aEst's model at the same cells. "
        f"A gap beyond {POOR_FIDELITY:.0%} is poor."
    )
    gaps = fidelity["gap"].map("{:+.1%}".format, na_action="ignore")
    return DisplayTable("Fidelity of aEst", fidelity.assign(gap=gaps), note)
