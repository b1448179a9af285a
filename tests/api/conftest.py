import pandas as pd
import pytest

from tests.planted import planted_matrix, thinned, write_ratings


@pytest.fixture
def frame(tmp_path, monkeypatch):
    """Ratings with whole numbers as IDs. They are also ratings.csv in the working directory."""
    monkeypatch.chdir(tmp_path)
    write_ratings(tmp_path / "ratings.csv", thinned(planted_matrix(), 0.5))
    return pd.read_csv("ratings.csv")
