"""Searches over ranges, and `tune: auto`."""

import json
from typing import Annotated

import numpy as np
import pandas as pd
import pytest
from pydantic import Field

import recoexp
from recoexp.evaluation.entry import MethodEntry
from recoexp.evaluation.search import close_in_on_peak
from recoexp.methods import Method, base, between
from recoexp.methods.learners import SPACES
from recoexp.methods.ranges import Range
from recoexp.methods.registry import NAMES, built_in
from recoexp.reporting.method_text import paragraph
from tests.in_process import own_methods_run_in_this_process  # noqa: F401
from tests.planted import planted_log, planted_matrix, ratings_of, thinned
from tests.reporting.planted import centre_of

USERS, ITEMS = np.divmod(np.arange(2400), 40)
AROUND_THREE = pd.DataFrame(
    {"user": USERS, "item": ITEMS, "rating": np.random.default_rng(0).normal(3, 1, 2400)}
)


class Constant(Method):
    value: float = 1.0
    steps: int = 1

    def search_space(self):
        return {"value": between(0, 5), "steps": between(1, 100, log=True)}

    def fit(self, train, rng):
        return lambda pairs: np.full(len(pairs), self.value)


def compared(*methods, data=AROUND_THREE, repeats=4, **keys):
    config = {"study": "compare", "datasets": [data], "methods": methods, "metrics": "rmse"}
    return recoexp.run(config | {"holdout": {"repeats": repeats}} | keys)


def params_of(rows):
    return pd.DataFrame(map(json.loads, rows["params"]))


def test_auto_starts_with_the_defaults_spreads_its_trials_and_finds_the_planted_value():
    results = compared("mean", {"name": Constant, "tune": "auto", "trials": 17, "label": "c"})
    tuning = results.tables["tuning"]
    first = params_of(tuning.query("repeat == 1"))
    assert first.iloc[0].to_dict() == {"value": 1, "steps": 1}
    # Sixteen points of Sobol's sequence have one in each sixteenth of a range.
    assert np.abs(np.sort(first["value"][1:]) - (np.arange(16) + 0.5) * 5 / 16).max() < 0.162
    assert first["steps"].dtype == int and 5 < first["steps"][1:].median() < 20
    assert np.abs(params_of(tuning.query("chosen"))["value"] - 3).max() < 0.35
    tuned = results.tables["leaderboard"].set_index("method")["tuned"]
    assert tuned.to_dict() == {"mean": False, "c": True}
    assert "value tuned from 0 to 5" in paragraph(centre_of(results))

    entry = results.manifest["config"]["methods"][1] | {"name": Constant}
    assert compared(entry).tables["tuning"].equals(tuning)
    assert not compared(entry, seed=2).tables["tuning"]["params"].equals(tuning["params"])


def test_the_defaults_stay_unless_a_trial_is_clearly_better():
    class Right(Constant):
        value: float = 3.0

    entry = {"name": Right, "tune": {"value": {"from": 2.5, "to": 3.5}}}
    tuning = compared(entry, data=AROUND_THREE[:300], repeats=20).tables["tuning"]
    luckiest = tuning.loc[tuning.groupby("repeat")["score"].idxmin()]
    assert (params_of(luckiest)["value"] != 3).sum() > 10
    assert (params_of(tuning.query("chosen"))["value"] != 3).sum() <= 1


@pytest.mark.parametrize(
    ("values", "side"),
    [([0.5, 1, 2], "high"), ({"from": 4, "to": 4.5}, "low"), ([2, 3, 4], None)],
)
def test_a_choice_at_an_edge_is_named(values, side):
    cautions = " ".join(compared({"name": Constant, "tune": {"value": values}}).cautions)
    assert (f"in 4 of 4 fits the choice lies at the {side} edge" in cautions) == bool(side)
    assert ("edge" in cautions) == bool(side)


def test_an_end_that_the_method_itself_sets_is_no_edge():
    tune = {"shrinkage": [0, 10], "k": [1, 5]}
    search = MethodEntry.model_validate({"name": "knn", "tune": tune}).search
    assert search.edges({"shrinkage": 0, "k": 1}) == {}
    assert search.edges({"shrinkage": 10, "k": 5}) == {"shrinkage": "high", "k": "high"}


def test_a_parameter_that_makes_no_difference_is_at_no_edge():
    assert (
        compared({"name": Constant, "tune": {"steps": [5, 6]}})
        .tables["tuning"]["edge"]
        .isna()
        .all()
    )


def test_a_handful_of_selection_ratings_keeps_the_defaults():
    entry = {"name": Constant, "tune": "auto"}
    tuning = compared(entry, data=AROUND_THREE[::60]).tables["tuning"]
    assert set(params_of(tuning.query("chosen"))["value"]) == {1}


@pytest.mark.filterwarnings("error")
def test_another_librarys_whole_numbers_stay_whole():
    pytest.importorskip("surprise")
    entry = {"name": "surprise:SVD", "tune": {"n_factors": {"from": 2, "to": 20}}, "trials": 3}
    assert params_of(compared(entry, repeats=1).tables["tuning"])["n_factors"].dtype == int


def tried(entry):
    """The drawn trials of an entry, without the defaults."""
    search = MethodEntry.model_validate(entry).search
    return search.space, pd.DataFrame(search.combinations(np.random.default_rng(0))[1:])


@pytest.mark.parametrize(
    "entry",
    [{"name": name} for name in NAMES if built_in(name)().search_space()]
    + [{"name": "regression", "params": {"learner": learner}} for learner in SPACES],
    ids=lambda entry: entry.get("params", {}).get("learner", entry["name"]),
)
def test_every_built_in_space_is_searched_within_its_ranges_and_across_them(entry):
    space, trials = tried(entry | {"tune": "auto"})
    for name, values in space.items():
        if isinstance(values, Range):
            assert values.low <= trials[name].min() <= values.at(0.2), name
            assert values.at(0.8) <= trials[name].max() <= values.high, name
            assert trials[name].nunique() >= 5, name
        else:
            assert set(trials[name]) <= set(values)


class Declared(Constant):
    share: Annotated[float, Field(gt=0, le=1)] = 1
    count: Annotated[int, Field(le=3)] | None = None


FOREST = {"name": "regression", "params": {"learner": "forest"}}


@pytest.mark.parametrize(
    ("entry", "name", "low", "high", "kind"),
    [
        ({"name": "rp3beta"}, "alpha", 1.2, 1.8, float),
        ({"name": "rp3beta"}, "k", 1.5, 9.5, int),
        ({"name": Declared}, "share", 0.1, 1, float),
        ({"name": Declared}, "count", 0, 3, int),
        ({"name": "regression"}, "alpha", 1, 3, float),
        (FOREST, "max_features", 0.1, 1, float),
        (FOREST, "max_features", 1, 4, int),
        ({"name": "surprise:SVD"}, "reg_all", 1, 3, float),
        ({"name": "surprise:SVD"}, "init_mean", 0, 1, float),
    ],
)
def test_a_parameters_declaration_says_whether_it_is_whole(entry, name, low, high, kind):
    if "surprise" in str(entry["name"]):
        pytest.importorskip("surprise")
    values = tried(entry | {"tune": {name: {"from": low, "to": high}}})[1][name]
    assert values.dtype == kind and values.between(low, high).all() and values.nunique() > 3


def test_auto_leaves_stated_parameters_alone():
    entry = MethodEntry.model_validate({"name": "als", "params": {"rank": 3}, "tune": "auto"})
    assert set(entry.resolved()["tune"]) == {"reg", "reg_per_rating"}


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"name": "mean", "tune": "auto"}, "no parameter left"),
        ({"name": "als", "tune": "all"}, "give auto"),
        ({"name": "als", "tune": {"rank": {"from": 1.2, "to": 1.8}}}, "its range holds none"),
        ({"name": "als", "trials": 5}, "needs tune"),
        ({"name": "als", "tune": {"reg": {"from": 9, "to": 1}}}, "must be below"),
        ({"name": "als", "tune": {"reg": {"from": 0, "to": 1, "log": True}}}, "above 0"),
        ({"name": "als", "tune": {"reg": {"from": 0, "to": 1}}}, r"tune.reg: must be greater"),
        ({"name": "als", "tune": {"reg": {"from": 1, "too": 9}}}, 'Did you mean "to"'),
        ({"name": "als", "tune": {"rnak": {"from": 1, "to": 9}}}, 'Did you mean "rank"'),
    ],
)
def test_a_wrong_search_is_refused(entry, message):
    with pytest.raises(recoexp.ConfigError, match=message):
        compared(entry)


@pytest.mark.parametrize("name", ["knn", "ease", "item_knn"])
def test_trials_that_share_work_give_what_separate_fits_do(name):
    train = ratings_of(thinned(planted_matrix(40, 30), 0.5))
    search = MethodEntry.model_validate({"name": name, "tune": "auto", "trials": 4}).search
    methods = [built_in(name)(**params) for params in search.combinations(np.random.default_rng(0))]
    separate = [method.fit(train, None)(train.pairs) for method in methods]
    with base.sharing():
        assert np.array_equal(
            [method.fit(train, None)(train.pairs) for method in methods], separate
        )


def test_fit_tunes_too_and_says_so_at_an_edge(caplog):
    model = recoexp.fit({"name": Constant, "tune": {"value": {"from": 0, "to": 2}}}, AROUND_THREE)
    assert 1.8 < model.params["value"] <= 2 and "value: high" in caplog.text


@pytest.mark.parametrize("count", [1, 2, 3, 20, 100])
def test_closing_in_finds_any_peak_from_any_start(count):
    rng, asked = np.random.default_rng(count), []
    for peak in range(count):
        values, losses = rng.permutation(count).tolist(), {}

        def loss_at(position, values=values, losses=losses, peak=peak):
            assert position not in losses
            return losses.setdefault(position, abs(values[position] - peak - 0.2))

        close_in_on_peak(values, loss_at)
        assert values[min(losses, key=losses.get)] == peak and next(iter(losses)) == 0
        asked.append(len(losses))
    assert np.mean(asked) <= 2 + 2 * np.log(count)


@pytest.mark.parametrize("level", [1.0, np.inf])
@pytest.mark.parametrize("peak", [0, 19])
def test_closing_in_finds_a_peak_beyond_a_flat_stretch(peak, level):
    values, asked = [10, *range(10), *range(11, 20)], []

    def loss_at(position):
        asked.append(values[position])
        return 0.0 if values[position] == peak else level

    close_in_on_peak(values, loss_at)
    assert peak in asked


def test_ease_skips_most_drawn_values_and_still_finds_the_best_of_them():
    log = planted_log(drifts=False, n=2000, m=150, rows=30_000)
    rows = compared({"name": "ease", "tune": "auto"}, data=log, repeats=1, metrics="ndcg@10")
    rows = rows.tables["tuning"]
    grid = {"name": "ease", "tune": {"reg": np.geomspace(3, 30_000, 20).tolist()}}
    every = compared(grid, data=log, repeats=1, metrics="ndcg@10").tables["tuning"]
    assert 3 <= len(rows) <= 9 and len(every) == 20 and params_of(rows)["reg"][0] == 250
    assert rows["score"].max() > every["score"].max() - 0.003 > every["score"].min()


class Stepping(Constant):
    def while_tuning(self):
        return {"steps": 2}

    def fit(self, train, rng):
        return lambda pairs: np.full(len(pairs), self.value + (self.steps == 2))


@pytest.mark.parametrize(
    ("keys", "chosen"),
    [
        ({"trials": 9}, 2),
        ({"trials": 9, "while_tuning": {}}, 3),
        ({}, 3),
        ({"while_tuning": {"steps": 2}}, 2),
    ],
)
def test_quicker_parameters_hold_while_tuning_and_not_in_the_last_fit(keys, chosen):
    results = compared({"name": Stepping, "tune": {"value": [2, 3, 4]}} | keys, repeats=1)
    rows = results.tables["tuning"]
    assert params_of(rows[rows["chosen"]])["value"].item() == chosen
    assert results.tables["fits"]["rmse"].item() == pytest.approx(np.hypot(1, 3 - chosen), abs=0.15)


def test_the_iterations_of_ials_while_tuning_are_in_the_manifest_and_the_method_paragraph():
    entry = {"name": "ials", "tune": "auto", "trials": 2, "params": {"rank": 4}}
    results = compared(entry, data=planted_log(), repeats=1, metrics="ndcg@10")
    [stored] = results.manifest["config"]["methods"]
    assert stored["while_tuning"] == {"iterations": 4} and stored["params"]["iterations"] == 15
    assert "with iterations = 4 while tuning" in paragraph(results._results)
    tuned = MethodEntry.model_validate({"name": "ials", "tune": {"iterations": between(2, 9)}})
    assert tuned.quick_params == {}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"while_tuning": {"epochs": 2}}, "while_tuning: this needs tune"),
        ({"tune": {}, "while_tuning": {"epochs": 2}}, "while_tuning: this needs tune"),
        ({"name": "ials", "tune": "auto", "while_tuning": {"reg": 3}}, "while_tuning.reg_scale"),
        ({"tune": "auto", "while_tuning": {"epoch": 2}}, 'while_tuning.*Did you mean "epochs"'),
        ({"tune": "auto", "while_tuning": {"rank": 2}}, "while_tuning.rank: this .* is tuned"),
    ],
)
def test_wrong_parameters_while_tuning_are_refused(keys, message):
    with pytest.raises(recoexp.ConfigError, match=message):
        compared({"name": "mf"} | keys)


@pytest.mark.parametrize(
    ("declared", "message"),
    [(None, "its while_tuning failed"), ({"stesp": 2}, 'while_tuning.*Did you mean "steps"')],
)
def test_a_methods_own_wrong_parameters_while_tuning_are_refused(declared, message):
    class Wrong(Constant):
        def while_tuning(self):
            return declared

    with pytest.raises(recoexp.ConfigError, match=message):
        compared({"name": Wrong, "tune": {"value": [2, 3]}, "trials": 2})
