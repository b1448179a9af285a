"""Surprise's and Cornac's models, with the real libraries."""

import os
import pickle
import subprocess
import sys
from importlib import metadata

import numpy as np
import pandas as pd
import pytest

import recoexp
from recoexp.config import Document
from recoexp.evaluation.entry import MethodEntry
from recoexp.methods.sources import libraries
from tests.planted import all_pairs, planted_matrix, ratings_of, run_study, thinned, write_config

TRUTH = planted_matrix(60, 40)
KNOWN = thinned(TRUTH, 0.5)
KNOWN[0], KNOWN[:, 0] = np.nan, np.nan  # an unseen user and an unseen item
HIDDEN = np.isnan(KNOWN)
SURPRISE = ("BaselineOnly", "SVD", "SVDpp", "NMF", "SlopeOne", "CoClustering", "KNNBaseline")
CORNAC = ("BaselineOnly", "MF", "NMF", "PMF", "ItemKNN", "UserKNN")
RATERS = [f"surprise:{name}" for name in SURPRISE] + [f"cornac.models:{name}" for name in CORNAC]
RANKERS = [f"cornac.models:{name}" for name in ("BPR", "EASE", "HPF", "MostPop")]


def predicted(name, matrix=KNOWN, seed=0, **params):
    train = ratings_of(matrix)
    predict = MethodEntry(name=name, params=params).fitter({})(train, np.random.default_rng(seed))
    return predict(all_pairs(train)).reshape(matrix.shape)


@pytest.mark.parametrize("name", [*RATERS, *RANKERS, "surprise:NormalPredictor"])
def test_a_fit_repeats_quietly_and_leaves_the_global_generator_alone(name, capfd):
    results = []
    for seed in (1, 2):
        np.random.seed(seed)
        results.append(predicted(name))
        assert np.random.random() == np.random.RandomState(seed).random()
    assert np.array_equal(*results)
    assert np.isfinite(results[0]).all()
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("name", ["surprise:SVD", "surprise:NormalPredictor", "cornac.models:MF"])
def test_the_fits_seed_reaches_the_model(name):
    assert not np.array_equal(predicted(name, seed=1), predicted(name, seed=2))


@pytest.mark.parametrize("name", RATERS)
@pytest.mark.parametrize(("unit", "shift"), [(1, 0), (0.25, -0.25), (5, -15), (25, -25)])
def test_it_beats_the_mean_on_any_scale_and_gives_the_unseen_about_the_mean(name, unit, shift):
    stars = (predicted(name, unit * KNOWN + shift) - shift) / unit
    mean = np.nanmean(KNOWN)
    assert np.abs(stars - TRUTH)[HIDDEN].mean() < 0.95 * np.abs(mean - TRUTH)[HIDDEN].mean()
    assert stars[0, 0] == pytest.approx(mean, abs=0.01)


def test_surprise_predicts_as_it_does_when_called_directly():
    params = {"k": 5, "sim_options": {"name": "pearson_baseline", "user_based": False}}
    ours = predicted("surprise:KNNBaseline", **params)
    import surprise

    rows = pd.DataFrame(KNOWN).stack().dropna().reset_index()
    data = surprise.Dataset.load_from_df(rows, surprise.Reader())
    model = surprise.KNNBaseline(**params, verbose=False).fit(data.build_full_trainset())
    for user, item in np.argwhere(HIDDEN):
        assert ours[user, item] == pytest.approx(model.predict(user, item, clip=False).est)


def test_surprises_slope_one_counts_half_stars():
    halves = predicted("surprise:SlopeOne", KNOWN / 2)
    np.testing.assert_allclose(2 * halves, predicted("surprise:SlopeOne"))


def test_cornacs_mf_without_biases_gives_the_unseen_the_mean():
    predictions = predicted("cornac.models:MF", use_bias=False)
    np.testing.assert_allclose([*predictions[0], *predictions[:, 0]], np.nanmean(KNOWN))


def test_cornacs_baseline_gives_an_unseen_user_the_items_biases():
    unseen_user = predicted("cornac.models:BaselineOnly")[0, 1:]
    assert np.corrcoef(unseen_user, np.nanmean(KNOWN[:, 1:], axis=0))[0, 1] > 0.8


@pytest.mark.parametrize("name", RANKERS)
def test_a_ranking_model_puts_liked_items_first_and_is_never_scored_on_ratings(name, tmp_path):
    scores = predicted(name)
    best = np.where(HIDDEN, scores, -np.inf).argmax(axis=1)
    assert TRUTH[np.arange(60), best].mean() > TRUTH[HIDDEN].mean() + 0.3
    assert (scores[:, 0] == scores.min(axis=1)).all()
    with pytest.raises(recoexp.ConfigError, match="only ranks, and predicts no rating"):
        run_study(tmp_path, study="compare", methods=[name])


@pytest.mark.parametrize(
    ("name", "params", "message"),
    [
        ("surprise:SVD", {"n_factor": 5}, 'not a parameter of SVD. Did you mean "n_factors"'),
        ("surprise:KNNBasic", {"kk": 5}, "not a parameter of KNNBasic"),
        ("surprise:KNNBasic", {"sim_options": {"userbased": True}}, 'Did you mean "user_based"'),
        ("surprise:KNNBasic", {"sim_options": {"name": "cosin"}}, 'Did you mean "cosine"'),
        ("surprise:BaselineOnly", {"bsl_options": {"reg": 1}}, "no effect when method is als"),
        ("surprise:SVD", {"random_state": 1}, 'recoexp sets "random_state" itself'),
        ("surprise:SVD", {"n_epochs": "ten"}, "n_epochs: expected a finite number"),
        ("surprise:SVDp", {}, 'no model "SVDp". Did you mean "SVDpp"'),
        ("surprise:Reader", {}, 'no model "Reader"'),
        ("cornac.models:MF", {"max_iters": 5}, 'Did you mean "max_iter"'),
        ("cornac.models:VBPR", {}, "needs images"),
        ("cornac.models:GRU4Rec", {}, "needs sequences"),
        ("cornac.models:FM", {}, "can crash Python"),
    ],
)
def test_a_mistake_is_refused_with_its_cause(name, params, message):
    document = Document({"name": name, "params": params})
    with pytest.raises(recoexp.ConfigError, match=message):
        document.parse(MethodEntry)
        document.raise_problems()


def test_the_librarys_version_is_in_the_key_and_must_be_the_same_on_workers(monkeypatch):
    entry = MethodEntry(name="surprise:SVD")
    monkeypatch.setattr(libraries.metadata, "version", lambda name: "99")
    assert MethodEntry(name="surprise:SVD").identity() != entry.identity()
    with pytest.raises(recoexp.RecoexpError, match="surprise 99, where the run has"):
        pickle.loads(pickle.dumps(entry))


def test_an_absent_library_gets_the_command_that_installs_it(monkeypatch):
    def absent(name):
        raise metadata.PackageNotFoundError(name)

    monkeypatch.setattr(libraries.metadata, "version", absent)
    with pytest.raises(recoexp.ConfigError, match=r"pip install '\.\[cornac\]'"):
        recoexp.fit("cornac.models:MF", "insteval")


def test_the_command_tunes_ranks_and_completes_with_them_in_workers(tmp_path, recoexp):
    methods = [
        {"name": "surprise:SVD", "tune": {"n_epochs": [0, 20]}},
        {"name": "cornac.models:MF", "params": {"k": 2}},
        "cornac.models:BPR",
    ]
    write_config(tmp_path, methods=methods, completion="cornac:PMF", metrics=["mae", "ndcg@5"])
    recoexp("run", "study.yaml", "--jobs", 1)
    fits = pd.read_csv(tmp_path / "results/study/fits.csv").groupby("method").count()
    assert dict(fits["mae"]) == {"BPR": 0, "MF": 3, "SVD": 3}
    assert dict(fits["ndcg@5"]) == {"BPR": 3, "MF": 3, "SVD": 3}
    tuning = pd.read_csv(tmp_path / "results/study/tuning.csv")
    assert list(tuning["chosen"]) == [False, True] * 3


def test_loading_the_libraries_leaves_no_folder_or_variable_behind(tmp_path):
    code = """if True:
        import os
        from recoexp.evaluation.entry import MethodEntry
        before = dict(os.environ)
        MethodEntry(name="surprise:SVD"), MethodEntry(name="cornac.models:MF")
        assert dict(os.environ) == before
        from surprise.builtin_datasets import BUILTIN_DATASETS
        assert BUILTIN_DATASETS["jester"].path.startswith(os.path.expanduser("~"))
    """
    home = tmp_path / "home"
    home.mkdir()
    env = os.environ | {"HOME": str(home), "USERPROFILE": str(home)}
    env["MPLCONFIGDIR"] = str(tmp_path / "matplotlib")  # Cornac imports it
    subprocess.run([sys.executable, "-c", code], cwd=home, env=env, check=True)
    assert list(home.iterdir()) == []


def test_surprises_baseline_has_its_own_error_on_movielens_100k(tmp_path, real_data):
    dataset = {"builtin": "ml-100k", "path": str(real_data / "ml-100k")}
    config = {"datasets": [dataset], "holdout": {"kind": "given"}, "metrics": ["rmse"]}
    fits = run_study(tmp_path, study="compare", methods=["surprise:BaselineOnly"], **config)["fits"]
    assert fits["rmse"].mean() == pytest.approx(0.9457, abs=5e-5)


@pytest.mark.parametrize("name", ["cornac.models:ItemKNN", "cornac.models:UserKNN"])
def test_cornacs_neighbours_count_a_rating_of_0(name):
    likes = np.where(HIDDEN, np.nan, KNOWN > 3)
    assert predicted(name, likes) == pytest.approx(predicted(name, likes + 1e-6), abs=1e-4)
