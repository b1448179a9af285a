from recoexp.data.scale import UNBOUNDED, Scale
from tests.loading.conftest import shown

TABLE = "name,team,height,weight\nZed,B,1.8,80\nAnn,A,,60\nBob,B,1.7,\nZed,A,1.9,85\nCy,A,1.6,55\n"
KEYS = {"layout": "table", "target": "weight"}


def test_a_table_keeps_its_order_and_accounts_for_every_row(read):
    dataset = read(TABLE, **KEYS, unique="name")
    ratings = dataset.ratings
    assert (dataset.target, ratings.shape, ratings.scale) == ("weight", (1, 1), UNBOUNDED)
    assert ratings.values.tolist() == [80, 60, 55]
    assert shown(ratings.covariates.rows) == {"team": ["B", "A", "A"], "height": [1.8, None, 1.6]}
    assert dataset.notes[1] == "5 rows: 3 kept, 1 without a target, 1 repeated."


def test_only_a_stated_scale_or_a_target_of_0_and_1_bounds_predictions(read):
    assert read(TABLE, **KEYS, scale=[50, 100]).ratings.scale == Scale(50, 100, 5)
    teams = read(TABLE, layout="table", target="team", values={"A": 0, "B": 1}).ratings
    assert teams.scale.binary
    assert teams.values.tolist() == [1, 0, 1, 0, 0]


def test_a_table_without_a_header_is_read_by_position(read):
    dataset = read(TABLE.partition("\n")[2], layout="table", target=4, covariates=3)
    assert dataset.ratings.values.tolist() == [80, 60, 85, 55]
    assert dataset.ratings.covariates.names == ["column_3"]


def test_row_numbers_are_no_covariate(read):
    assert read(",id,x,weight\n0,7,1,5\n1,8,3,6\n", **KEYS).ratings.covariates.names == ["x"]


def test_a_row_of_totals_and_a_target_among_the_covariates_are_refused(refusal):
    assert "line 7" in refusal(TABLE + "Total,,7,280\n", **KEYS)
    assert "can be a covariate" in refusal(TABLE, **KEYS, covariates=["height", "weight"])
