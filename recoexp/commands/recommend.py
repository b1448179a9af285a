"""`recoexp recommend`: every user's list, from a study's best method and all of its data."""

import json
import logging
import shlex
from pathlib import Path
from typing import Any

import pandas as pd
from joblib import cpu_count

from recoexp import wording
from recoexp.api.fitted import FittedModel
from recoexp.api.fitting import fit_to_whole
from recoexp.arrays import Texts
from recoexp.commands.data_argument import chosen_name
from recoexp.commands.export.checks import check_new_file, check_room
from recoexp.commands.export.formats import write
from recoexp.commands.export.tables import ExportColumn, ExportTable, table_of_arrays
from recoexp.cores import cores_allowed
from recoexp.data.dataset import Dataset
from recoexp.errors import ConfigError, ResultsError, suggest
from recoexp.evaluation.entry import MethodEntry
from recoexp.evaluation.real_trials import WholeData, scale_is_stated
from recoexp.loading.id_files import read_ids
from recoexp.loading.load import load_unfiltered
from recoexp.loading.table import texts
from recoexp.reporting.best_method import best_method
from recoexp.reporting.findings import History
from recoexp.reporting.method_text import settings
from recoexp.reporting.score_results import ScoreResults
from recoexp.reporting.sentences import in_words
from recoexp.runner.opening import open_study
from recoexp.runner.reading import ResultFolder
from recoexp.studies.method_study import MethodStudy, MethodStudyConfig
from recoexp.studies.sweep.report import SweepResults

log = logging.getLogger(__name__)

_NAME_ONE = "Or name a method with --method."


def recommend(
    config_file: Path,
    to: Path,
    *,
    folder: Path,
    label: str | None,
    dataset_name: str | None,
    k: int,
    users_file: Path | None,
    items_file: Path | None,
) -> None:
    """`folder` has the study's results, which are read only if no `label` names the method."""
    check_new_file(to)
    study = open_study(config_file)
    if not isinstance(study, MethodStudy):
        raise ConfigError(f"{config_file}: recommend needs a sweep or study: compare.")
    config = study.config
    dataset = study.datasets[chosen_name(list(study.datasets), str(config_file), dataset_name)]
    if dataset.is_table:
        raise ConfigError(f"{dataset.name} is a plain table, and lists need users and items.")
    users = items = None
    if users_file:
        users = _listed(users_file, "user", dataset.user_ids, "Each gets a new user's list.")
    if items_file:
        items = _listed(items_file, "item", dataset.item_ids, "No list can hold those.")
        if not set(items) & set(dataset.item_ids):
            raise ConfigError(
                f"{items_file}: it has no item of {dataset.name}, so no list is made."
            )

    entries = {entry.label: entry for entry in config.methods}
    if label is None:
        label = _best_label(_results_of(config_file, config, dataset, folder), dataset.name)
    if label not in entries:
        raise ConfigError(f'{config_file} has no method "{label}". {suggest(label, entries)}')
    if not config.evaluation.ranks:
        log.warning(
            "This study judges predicted ratings, and not lists. The items with the best predicted "
            "ratings are seldom those that users pick. To judge lists, set metrics: [ndcg@10]."
        )

    is_stated = scale_is_stated(dataset, config.datasets)
    whole = WholeData(dataset, config.holdout, config.seed, 1, is_stated, config.evaluation.ranks)
    spec = next(spec for spec in config.datasets if spec.name == dataset.name)
    unfiltered = load_unfiltered(spec, config_file.parent)
    with cores_allowed(cpu_count()):
        model = fit_to_whole(entries[label], whole, config.evaluation, unfiltered)
        lists = model.recommend(users, k, items=items)
    table = _as_table(lists)
    check_room(table, to)
    write(table, to)
    print(_what_was_used(entries[label], model, dataset))
    count = lists["user"].nunique()
    print(f"Wrote {wording.counted(count, 'list')} of up to {k:,} items to {to}.")
    empty = len(users or dataset.user_ids) - count
    if empty:
        log.warning("For %s, no item is left to list.", wording.counted(empty, "user"))
    dropped = len(unfiltered.user_ids) - len(dataset.user_ids) if unfiltered else 0
    if dropped:
        log.warning(
            "The data set's filters drop %s, who get a list only through --users, as new users.",
            wording.counted(dropped, "user"),
        )


def _listed(path: Path, role: str, known: Texts, what_then: str) -> list[str]:
    known_ids = set(known)
    ids = read_ids(path, role, known_ids)
    unknown = [wording.quoted(each) for each in ids if each not in known_ids]
    if unknown:
        log.warning(
            "%s: the data lack %s of its %s (%s), and have IDs like %s. %s",
            *(path, f"{len(unknown):,}", wording.counted(len(ids), role)),
            *(wording.first_few(unknown, 3), wording.quoted(known[0]), what_then),
        )
    return ids


def _results_of(
    config_file: Path, config: MethodStudyConfig, dataset: Dataset, folder: Path
) -> ScoreResults:
    """They must be those of this config. Its data may have changed since."""
    run_it = f"recoexp run {shlex.quote(str(config_file))} --out {shlex.quote(str(folder))}"
    resolved = json.loads(json.dumps(config.resolved()))
    if resolved.get("population") == "aest":
        raise ConfigError(
            f"{config_file} sweeps aEst, so its best method is that of simulated ratings. Run it "
            f"with population: real. {_NAME_ONE}"
        )
    opened = ResultFolder.open(folder)
    if not opened.manifest:
        raise ResultsError(
            f"{folder}: there are no results here to take the best method from. Say where they "
            f"are with --results, or first run: {run_it}\n{_NAME_ONE}"
        )
    results = opened.written_results().with_derived()
    stored = results.config.stored()
    keys = "study", "population", "holdout", "metrics"
    differing = [key for key in keys if stored.get(key) != resolved.get(key)]
    if _by_label(stored.get("methods", [])) != _by_label(resolved["methods"]):
        differing.append("methods")
    if dataset.name not in results.manifest.data:
        differing.append("datasets")
    if differing or not isinstance(results, ScoreResults):
        raise ResultsError(
            f"{folder}: these results differ from {config_file} in {wording.listed(differing)}. "
            f"First run: {run_it}\n{_NAME_ONE}"
        )
    if results.why_stale or results.manifest.fits.missing:
        raise ResultsError(f"{folder}: {results.shortfall} {_NAME_ONE}")
    if results.shortfall:
        log.warning("%s: %s", folder, results.shortfall)
    facts = results.manifest.data[dataset.name]
    if facts.checksum != dataset.checksum:
        log.warning(
            "%s has changed since the study, when it had %s %s. The method is the best of then.",
            *(dataset.name, f"{facts.ratings:,}", facts.feedback),
        )
    return results


def _by_label(entries: list[dict[str, Any]]) -> dict[str, dict[str, Any]]:
    return {entry["label"]: entry for entry in entries}


def _best_label(results: ScoreResults, dataset: str) -> str:
    """That of the best mean on the first metric of lists: in a sweep, in its largest cell."""
    metrics = results.manifest.metrics
    metric = next((metric for metric in metrics if metric.on == "lists"), metrics[0])
    means = results.rows("summary", dataset=dataset, metric=metric.name).dropna(subset="mean")
    if means.empty:
        raise ResultsError(f"No method has a mean {metric.title} on {dataset}. {_NAME_ONE}")
    place = None
    if isinstance(results, SweepResults):
        cells = means[["n", "m", "density"]]
        largest = cells.iloc[cells.prod(axis="columns").argmax()].to_dict()
        place = results.design.grid(dataset).place(largest)
    best = best_method(results, dataset, metric, place)
    print(in_words(best, results.look.name))
    for found in results.conclusions.findings:
        if isinstance(found, History) and (found.dataset, found.verdict) == (dataset, "better"):
            log.warning(
                "%s These lists come from all of it. Cut the log, or give the method trend: auto.",
                in_words(found, results.look.name),
            )
    return best.method


def _what_was_used(entry: MethodEntry, model: FittedModel, dataset: Dataset) -> str:
    text = f"Fitted {entry.label}"
    details = settings(model.params)
    if str(entry.name) != entry.label:
        details.insert(0, str(entry.name))
    if details:
        text += f" ({', '.join(details)})"
    text += f" to all {len(dataset.ratings):,} {dataset.feedback}."
    if model.trend:
        text += f" On this log, its trend has half_life = {model.trend['half_life']:g}"
        if "days" in model.trend:
            text += f" ({wording.days(model.trend['days'])})"
        text += f" and power = {model.trend['power']:g}."
    elif entry.trend:
        text += " It has no trend, as none clearly helped on the selection set."
    return text


def _as_table(lists: pd.DataFrame) -> ExportTable:
    columns, arrays = [], []
    for name, column in lists.items():
        if name in ("user", "item"):
            codes, ids = pd.factorize(column)
            columns.append(ExportColumn(name, texts(ids)))
            arrays.append(codes)
        else:
            columns.append(ExportColumn(name))
            arrays.append(column.to_numpy(float))
    return table_of_arrays(columns, arrays)
