import pytest

from tests.execution.lab import Lab


@pytest.fixture
def lab(tmp_path):
    lab = Lab(tmp_path)
    yield lab
    lab.close()
    assert not lab.strays.exists(), lab.strays.read_text()


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """The study, run from start to end by one local worker."""
    lab = Lab(tmp_path_factory.mktemp("finished"))
    lab.run("--jobs", "1")
    return lab


@pytest.fixture(scope="session")
def expected(finished):
    return finished.published()
