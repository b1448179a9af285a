import json

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy import sparse, stats
from scipy.spatial.distance import pdist
from sklearn.metrics import adjusted_rand_score, silhouette_score
from statsmodels.stats.proportion import proportion_confint

from recoexp import load, resources, run
from recoexp.errors import ConfigError, FitError
from recoexp.reporting.findings import Segments
from recoexp.runner.opening import open_study
from recoexp.studies.segment.components import principal_components
from recoexp.studies.segment.embedding import embed
from recoexp.studies.segment.report.tables import wilson_intervals
from tests.conftest import ROOT, run_recoexp
from tests.reporting.planted import findings_of
from tests.studies.analyses import copy_tables

GROUPS = np.repeat([2, 1, 3], [20, 30, 10])  # numbered by size
USERS = ["007", "7", "NA", "=1+1", *(f"u{i}" for i in range(56))]
ITEMS = 24
PLANTED = """
study: segment
datasets: [{path: r.csv, covariates: [club, genre]}]
k: [2, 3, 5]
representations:
  - zeros
  - {pca: 2}
  - {pca: 0.6, label: "<b>$most$"}
  - {completed: "plug.py:Svd", label: completed}
  - {factors: "plug.py:Svd", params: {rank: 3}, binarize: 4}
"""
PLUG_IN = """
from typing import ClassVar
import numpy as np
from recoexp.methods import Method
from recoexp.numerics.factors import Factors

class Dense(Factors):
    def __call__(self, pairs):
        return (self.users @ self.items.T)[pairs.users, pairs.items]

class Svd(Method):
    has_factors: ClassVar[bool] = True
    rank: int = 3
    stretch: float = 1.0

    def fit(self, train, rng):
        u, d, v = np.linalg.svd(train.matrix().toarray(), full_matrices=False)
        by = self.stretch * (1 + np.arange(self.rank))
        p, q = (u * d)[:, : self.rank] * by, v.T[:, : self.rank] / by
        return Dense(0.0, 1.0, np.zeros(len(p)), np.zeros(len(q)), p, q)
"""


def planted_ratings():
    """Each group of users likes its own third of the items."""
    rng = np.random.default_rng(3)
    rows = [
        (user, item, rng.integers(2) + (4 if item % 3 + 1 == group else 1), group, item % 3)
        for user, group in zip(USERS, GROUPS, strict=True)
        for item in range(ITEMS)
        if rng.random() < 0.9
    ]
    table = pd.DataFrame(rows, columns=["user", "item", "rating", "club", "genre"])
    return table.assign(
        club=np.where(table["club"] == 1, "chess", "golf"), genre="g" + table["genre"].astype(str)
    )


def matrix_of(ratings):
    return ratings.pivot(index="user", columns="item", values="rating").fillna(0).loc[USERS]


def write(folder, config, ratings=None):
    (planted_ratings() if ratings is None else ratings).to_csv(folder / "r.csv", index=False)
    (folder / "plug.py").write_text(PLUG_IN)
    (folder / "s.yaml").write_text(config)
    return folder / "s.yaml"


@pytest.fixture
def config_of(tmp_path, monkeypatch):
    """Makes a config, as a dict, from its keys in YAML. It finds its files in the test's folder."""
    monkeypatch.chdir(tmp_path)

    def make(keys, ratings=None):
        path = write(tmp_path, f"study: segment\ndatasets: [{{path: r.csv}}]\n{keys}", ratings)
        return yaml.safe_load(path.read_text())

    return make


def embeddings_of(config):
    study = open_study(config)
    (dataset,) = study.datasets.values()
    entries = study.config.representations
    return [embed(entry, dataset, study.config.of, np.random.default_rng(0)) for entry in entries]


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("segment")
    write(folder, PLANTED)
    said = run_recoexp("run", "s.yaml", "--out", "out", "--jobs", 1, cwd=folder).stdout
    return folder / "out", said


def test_every_representation_finds_the_planted_segments_and_numbers_them_by_size(planted):
    found = (
        load(planted[0])
        .tables["segments"]
        .pivot(index="id", columns="representation", values="segment")
    )
    assert found.shape == (60, 5)
    assert (found.loc[USERS].to_numpy() == GROUPS[:, None]).all()
    assert list(load(planted[0]).tables["agreement"]["ari"]) == [1] * 10
    first = findings_of(planted[0], Segments)[0]
    assert (first.representation, first.sizes) == ("zeros", (30, 20, 10))


def test_the_silhouette_and_the_scree_are_those_of_the_zero_filled_matrix(planted):
    matrix = matrix_of(planted_ratings())
    chosen = load(planted[0]).tables["silhouettes"].query("chosen").set_index("representation")
    assert chosen["silhouette"]["zeros"] == pytest.approx(silhouette_score(matrix, GROUPS))
    squares = np.linalg.svd(matrix - matrix.mean(), compute_uv=False) ** 2
    shares = squares / squares.sum()
    scree = load(planted[0]).tables["scree"].query("representation == 'zeros'")
    assert list(scree["share"]) == pytest.approx(shares[:20])
    assert chosen["dimensions"]["<b>$most$"] == 1 + (shares.cumsum() < 0.6).sum()


def test_a_profile_counts_members_for_their_own_covariates_and_ratings_for_the_rest(planted):
    ratings = planted_ratings()
    third = ratings[ratings["user"].isin(USERS[50:])]
    size = load(planted[0]).tables["sizes"].iloc[2]
    assert (size["size"], size["ratings"]) == (10, len(third))
    assert size["mean_rating"] == pytest.approx(third["rating"].mean())
    found = load(planted[0]).tables["profiles"].query("representation == 'zeros' and segment == 3")
    golf, genre = (found.set_index("level").loc[level] for level in ("golf", "g0"))
    assert (golf["count"], golf["total"], golf["whole_share"]) == (10, 10, 0.5)
    wilson = stats.binomtest(10, 10).proportion_ci(method="wilson")
    assert golf["ci_low"] == pytest.approx(wilson.low)
    fisher = stats.fisher_exact([[10, 0], [20, 30]]).pvalue
    assert golf["p_adjusted"] == pytest.approx(2 * fisher)  # the last two of Holm's six
    assert genre["share"] == pytest.approx((third["genre"] == "g0").mean())
    assert genre["whole_share"] == pytest.approx((ratings["genre"] == "g0").mean())
    assert np.isnan(genre["p_adjusted"])


def test_the_intervals_of_shares_are_those_of_statsmodels():
    counts = pd.Series([0, 1, 5, 10, 5, 3, 49_999])
    totals = pd.Series([10, 1, 10, 10, 10, 100_000, 50_000])
    found = wilson_intervals(counts, totals)
    low, high = proportion_confint(counts, totals, 0.05, method="wilson")
    assert found["low"][0] == 0
    assert list(found["low"][1:]) == pytest.approx(list(low[1:]), rel=1e-12, abs=0)
    assert list(found["high"]) == pytest.approx(list(high), rel=1e-12, abs=0)


def test_the_report_is_drawn_again_from_the_tables_alone(planted, tmp_path, recoexp):
    out, said = planted
    copy_tables(out, tmp_path)
    assert recoexp("report", ".").stdout == said
    for name in ("report.html", "figures/map_r.png", "figures/scree_r.png"):
        assert (tmp_path / name).read_bytes() == (out / name).read_bytes()
    assert "<b>" not in (out / "report.html").read_text()


def test_the_resolved_config_gives_the_same_bytes_on_two_workers_though_a_fit_fails(
    planted, tmp_path, recoexp
):
    config = json.loads((planted[0] / "manifest.json").read_text())["config"]
    config["representations"].insert(0, {"factors": "plug.py:Svd", "label": "broken"})
    config["representations"][0]["params"] = {"stretch": 0.0}
    write(tmp_path, yaml.safe_dump(config))
    recoexp("run", "s.yaml", "--out", "out", "--jobs", 2, status=1)
    for path in planted[0].glob("*.csv"):
        assert (tmp_path / "out" / path.name).read_bytes() == path.read_bytes()
    assert "r,broken,its factors hold NaN" in (tmp_path / "out/failures.csv").read_text()


def test_results_are_kept_unless_the_ids_or_a_plug_ins_code_change(tmp_path):
    def keys():
        return [task.fits[0].key for task in open_study(tmp_path / "s.yaml").tasks()]

    write(tmp_path, PLANTED)
    before = keys()
    (tmp_path / "plug.py").write_text(f"{PLUG_IN}# edited\n")
    assert [key in before for key in keys()] == [True, True, True, False, False]
    write(tmp_path, PLANTED, planted_ratings().replace({"user": {"u55": "u99"}}))
    assert not set(before) & set(keys())


def test_items_fall_into_their_planted_thirds(config_of):
    keys = "of: items\nrepresentations: [zeros, {completed: bias}, {factors: 'plug.py:Svd'}]"
    for _, found in run(config_of(keys)).tables["segments"].groupby("representation"):
        # Of segments of one size, the one with the first ID comes first.
        assert list(found["segment"]) == [item % 3 + 1 for item in range(ITEMS)]


def test_how_a_fit_shares_its_product_between_the_two_factors_does_not_matter(config_of):
    config = config_of("representations: {factors: 'plug.py:Svd', params: {stretch: -7}}")
    u, d, v = np.linalg.svd(open_study(config).datasets["r"].ratings.matrix().toarray())
    assert pdist(embeddings_of(config)[0]) == pytest.approx(pdist((u[:, :3] * d[:3]) @ v[:3]))


@pytest.mark.parametrize(
    "entry",
    [
        "soft_impute, params: {rank: 1, centre: false}",
        "bayes_mf, params: {rank: 1, sweeps: 10}",
        "implicit_bpr, params: {rank: 1}",
    ],
)
def test_rank_1_is_one_dimension_whatever_else_a_method_keeps_with_its_factors(config_of, entry):
    (embedding,) = embeddings_of(config_of(f"representations: {{factors: {entry}}}"))
    assert embedding.shape == (60, 1)


def test_a_completed_matrix_keeps_the_real_ratings(config_of):
    config = config_of("representations: {completed: mean}")
    real = open_study(config).datasets["r"].ratings.matrix().toarray()
    assert embeddings_of(config)[0] == pytest.approx(np.where(real, real, real[real > 0].mean()))


def test_two_single_dimensions_are_correlated_whatever_their_signs(config_of):
    keys = "representations: [{pca: 1}, {factors: 'plug.py:Svd', params: {rank: 1}}, zeros]"
    found = run(config_of(keys)).tables["agreement"]
    matrix = matrix_of(planted_ratings())
    first = [np.linalg.svd(x)[0][:, 0] for x in (matrix - matrix.mean(), matrix)]
    assert found["correlation"][0] == pytest.approx(abs(np.corrcoef(first)[0, 1]))
    assert found["correlation"][1:].isna().all()


def test_a_wide_sparse_matrix_has_the_components_of_the_dense_one():
    matrix = sparse.random_array((70, 1200), density=0.02, format="csr", random_state=1)
    u, d, _ = np.linalg.svd(matrix.toarray() - matrix.mean(axis=0), full_matrices=False)
    found = principal_components(matrix, 0.7, seed=1)
    assert found.wanted == 1 + (np.cumsum(d**2) < 0.7 * (d**2).sum()).sum() > 20
    assert np.abs(found.scores) == pytest.approx(np.abs(u * d)[:, : found.wanted], abs=1e-8)


def test_a_matrix_too_large_to_fill_is_segmented_sparsely_and_refused_for_completion(
    config_of, monkeypatch
):
    monkeypatch.setattr(resources, "free_memory", lambda: 10**8)
    items = np.arange(30_000)
    users = items % 300
    own = pd.DataFrame({"user": users, "item": items, "rating": 1 + items % 2})
    shared = pd.DataFrame({"user": range(300), "item": 10**6 + (users[:300] < 100), "rating": 50})
    ratings = pd.concat([own, shared])
    config = config_of("k: 2", ratings)
    (embedding,) = embeddings_of(config)
    assert sparse.issparse(embedding)
    assert list(run(config).tables["sizes"]["size"]) == [200, 100]
    with pytest.raises(ConfigError, match="completed matrix of 300 × 30,002 needs about"):
        run(config_of("representations: {completed: bias}", ratings))


def test_a_k_above_the_number_of_different_rows_is_never_chosen(config_of):
    rows = [(u, i, 1 + 4 * (u < 4)) for u in range(10) for i in range(6) if (u + i) % 5]
    ratings = pd.DataFrame(rows, columns=["user", "item", "rating"])
    entry = "representations: {completed: user_mean}"
    found = run(config_of(f"k: [2, 3]\n{entry}", ratings)).tables["silhouettes"]
    assert list(found["chosen"]) == list(found["silhouette"].notna()) == [True, False]
    with pytest.raises(FitError, match="only 2 different row"):
        run(config_of(f"k: 3\n{entry}", ratings))
    with pytest.raises(ConfigError, match="only 9 different row"):
        run(config_of("k: 10", pd.concat([ratings, ratings.eval("user = user + 10")])))


def test_all_that_is_wrong_is_said_before_any_work(tmp_path, recoexp):
    config = """study: segment
datasets: [{path: r.csv}, {path: r.csv, name: plain, layout: table, target: rating}]
k: [1, 60]
representations:
  - zero
  - {pca: 1.5}
  - {pca: 25}
  - {pca: 2, factors: als}
  - {factors: bias}
  - {factors: soft_imput}
  - {factors: als, params: {rnak: 2}}
  - {factors: logistic_mf}
  - {completed: popularity}
  - {pca: 2, binarize: 6}
  - {pca: 2, params: {rank: 1}}
  - zeros
  - zeros
"""
    said = recoexp("run", write(tmp_path, config), status=2).stderr
    for part in (
        "plain is a plain table",
        "k[0]: must be greater than or equal to 2",
        "r has 60 users, too few for 60 segments",
        "representations[0]: give zeros",
        "representations[1].pca: give a whole number",
        "at most 24 principal components",
        "representations[3]: give exactly one",
        "bias has no factors",
        'representations[5].factors: "soft_imput" is not a method',
        's.yaml:11: representations[6].params.rnak: "rnak" is not a parameter of als',
        "Set `binarize` on this representation",
        "popularity only ranks",
        "binarize must be above 1 and at most 5",
        "pca fits no method",
        'the label "zeros" is already used',
    ):
        assert part in said
    assert not (tmp_path / "results").exists()


def test_the_shipped_config_is_sound():
    assert len(open_study(ROOT / "configs/segment.yaml").tasks()) == 6


def test_two_segments_of_the_house_are_its_parties(real_data):
    votes = real_data / "house-votes/house-votes-84.data"
    config = {
        "study": "segment",
        "datasets": [{"builtin": "house-votes", "path": str(votes)}],
        "k": 2,
        "representations": ["zeros", {"pca": 2}],
    }
    tables = run(config).tables
    democrat = pd.read_csv(votes, header=None)[0].to_numpy() == "democrat"
    found = [rows for _, rows in tables["segments"].groupby("representation")]
    for rows in found:
        assert np.mean((rows["segment"] == 1) == democrat[rows["id"].astype(int) - 1]) >= 0.85
    expected = adjusted_rand_score(*(rows["segment"] for rows in found))
    assert list(tables["agreement"]["ari"]) == [float(f"{expected:.10g}")]  # as tables store it
