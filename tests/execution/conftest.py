import pytest

from tests.execution.daemons import running_sshd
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


@pytest.fixture(scope="session")
def login(tmp_path_factory):
    """The options with which ssh logs in at an sshd of the tests' own."""
    with running_sshd(tmp_path_factory.mktemp("sshd")) as options:
        yield options
