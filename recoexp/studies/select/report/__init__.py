"""The report of `study: select`."""

from collections.abc import Iterator
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np
import pandas as pd

from recoexp import wording
from recoexp.evaluation.metrics import Metric
from recoexp.files import file_name
from recoexp.reporting import completeness, statistics
from recoexp.reporting.canvas import Picture
from recoexp.reporting.frames import Tables, select
from recoexp.reporting.report import Conclusions, DisplayTable, Report, Rows
from recoexp.reporting.scores import plus_minus
from recoexp.studies.select.report.figures import selection_figure

_FIT = ["dataset", "repeat", "n_train", "n_test"]
_FEATURES = ["dataset", "place", "feature", "coefficient", "se", "t", "p"]
_SELECTION = [
    *("dataset", "size", "features", "metric", "mean", "se", "ci_low", "ci_high"),
    *("joint_low", "joint_high", "repeats", "change", "change_low", "change_high"),
    *("best", "within_one_se"),
]
_MOST_NAMED = 12


class SelectReport(Report):
    TITLE = "Features selected by p-value"
    TABLES = ("features", "fits", "selection")

    def tabulate(self, done: Rows) -> Tables:
        ranked = [fit | row for fit in done for row in fit.get("features", ())]
        features = pd.DataFrame(ranked, columns=_FEATURES).astype({"place": "Int64"})
        tables = {"features": features} if ranked else {}
        scores = pd.DataFrame(
            {name: fit[name] for name in _FIT} | row | {"feature": added[row["size"]]}
            for fit in done
            if "scores" in fit and (added := [None, *fit["order"]])
            for row in fit["scores"]
        )
        if scores.empty:
            return tables
        fits = scores.drop_duplicates(["dataset", "repeat", "size"])[[*_FIT, "size", "feature"]]
        values = {
            name: select(scores, metric=name)["value"].to_numpy() for name in self.config["metrics"]
        }
        tables["fits"] = fits.assign(**values)
        splits = pd.DataFrame([fit for fit in done if "scores" in fit])
        kept = completeness.counted(splits, ["dataset"], self.manifest)
        scores = scores[scores["dataset"].isin(splits["dataset"][kept])]
        curves = [
            _curve(select(own, metric=name), select(features, dataset=dataset), Metric.named(name))
            for dataset, own in scores[scores["size"] > 0].groupby("dataset", sort=False)
            for name in self.config["metrics"]
        ]
        if curves:
            tables["selection"] = pd.concat(curves)
        return tables

    def pictures(self, tables: Tables) -> list[Picture]:
        return [
            Picture(
                f"selection_{file_name(dataset)}",
                f"{dataset}: {lead.title} as features are added. {self._procedure}",
                partial(selection_figure, rows, lead, self.config["rank_on"]),
            )
            for dataset, lead, rows in self._curves(tables)
        ]

    def conclusions(self, tables: Tables) -> Conclusions:
        conclusions = Conclusions(cautions=list(_absent_means(tables)))
        for dataset, lead, rows in self._curves(tables):
            conclusions.cautions.extend(
                completeness.early_means(self.manifest, dataset, rows["repeats"])
            )
            conclusions.findings.extend(f"On {dataset}, {text}" for text in _findings(rows, lead))
            table = rows[["size", "added"]].assign(**{lead.name: plus_minus(rows)})
            note = f"Means, ± half the 95% interval. {self._procedure}"
            conclusions.headlines.append(DisplayTable(dataset, table, note))
        if conclusions.findings:
            conclusions.cautions.append(self._procedure)
        if (features := tables.get("features")) is not None:
            for dataset, rows in features[features["place"].isna()].groupby("dataset", sort=False):
                conclusions.cautions.append(
                    f"On {dataset}, these are constant or collinear with earlier columns, and "
                    f"were dropped: {_named(rows['feature'])}."
                )
            note = "Least squares on all rows. The p-values take the rows to be independent."
            table = features.astype({"place": "Int64"})
            conclusions.more.append(DisplayTable("Features (features.csv)", table, note))
        return conclusions

    @property
    def _procedure(self) -> str:
        if self.config["rank_on"] == "all":
            return "The test rows helped to order the features, so the scores may flatter them."
        return (
            "Features are named in their order on all rows. Each split was scored with its own "
            "order, from its training rows."
        )

    def _curves(self, tables: Tables) -> Iterator[tuple[str, Metric, pd.DataFrame]]:
        """For each data set, the first metric's rows, with the feature that each size adds."""
        if "selection" in tables:
            known = tables["selection"].dropna(subset="mean")
            for dataset, rows in known.groupby("dataset", sort=False):
                lead = Metric.named(rows["metric"].iloc[0])
                rows = select(rows, metric=lead.name)
                sets = list(rows["features"].fillna(""))
                added = [
                    text.removeprefix(f"{before}, ") if before else text
                    for before, text in zip(["", *sets], sets, strict=False)
                ]
                yield dataset, lead, rows.assign(added=added)


def _absent_means(tables: Tables) -> Iterator[str]:
    failed: dict[str, int] = {}
    if "fits" in tables:
        failed = dict.fromkeys(tables["fits"]["dataset"], 0)
    if "failures" in tables:
        failed |= tables["failures"].groupby("dataset", sort=False).size().to_dict()
    for dataset, count in failed.items():
        if "selection" not in tables or select(tables["selection"], dataset=dataset).empty:
            yield f"On {dataset}, no mean is given: {completeness.why_no_mean(count)}."


def _curve(scores: pd.DataFrame, features: pd.DataFrame, metric: Metric) -> pd.DataFrame:
    """From one data set's scores on one metric, a row for each size."""
    rows = scores.drop_duplicates("size")[["dataset", "size", "metric"]].reset_index(drop=True)
    names = features.dropna(subset="place")["feature"]
    sets = pd.Series(accumulate(names, lambda before, name: f"{before}, {name}"), dtype=object)
    rows = rows.assign(features=sets, **_estimates(scores, "value"))
    change = statistics.with_interval(pd.DataFrame(_estimates(scores, "change")))
    rows = statistics.with_joint_interval(rows, ["dataset"]).assign(
        change=change["mean"], change_low=change["ci_low"], change_high=change["ci_high"]
    )
    loss = rows["mean"] * (-1 if metric.higher_is_better else 1)
    best = loss.sort_values(kind="stable").index[0]
    within = loss <= loss[best] + np.nan_to_num(rows["se"][best])
    return rows.assign(best=within & (rows.index == best), within_one_se=within)[_SELECTION]


def _estimates(scores: pd.DataFrame, column: str) -> dict[str, Any]:
    values = scores.pivot(index="repeat", columns="size", values=column).to_numpy()
    found = statistics.over_repeats(values, scores["n_test"].mean() / scores["n_train"].mean())
    if len(values) == 1:
        found |= {"se": scores[f"{column}_se"].to_numpy(), "df": scores["n_test"].to_numpy() - 1}
    return found


def _findings(rows: pd.DataFrame, lead: Metric) -> Iterator[str]:
    best, smallest = (rows[rows[column]].iloc[0] for column in ("best", "within_one_se"))
    yield f"the best mean {lead.title} is {_score(best)}, with {_members(rows, best)}."
    if smallest["size"] < best["size"]:
        yield (
            f"the smallest set within one standard error of the best has {lead.title} "
            f"{_score(smallest)}, with {_members(rows, smallest)}."
        )
    sign = 1 if lead.higher_is_better else -1
    low, high = sorted(sign * best[["change_low", "change_high"]])
    gain = wording.estimate(sign * best["change"], low, high, 2)
    doubt = "" if low > 0 else " So no set is shown to beat the mean."
    yield f"the best set improves on predicting the mean by {gain} in {lead.title}.{doubt}"


def _score(row: pd.Series) -> str:
    return wording.estimate(row["mean"], row["ci_low"], row["ci_high"])


def _members(rows: pd.DataFrame, row: pd.Series) -> str:
    count = f"{row['size']} of {len(rows)} features"
    return f"{count}: {_named(rows['added'].head(row['size']))}" if row["added"] else count


def _named(names: pd.Series) -> str:
    more = [f"{len(names) - _MOST_NAMED} more"] * (len(names) > _MOST_NAMED)
    return wording.listed([*names.head(_MOST_NAMED), *more])
