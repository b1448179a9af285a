import gc
import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from recoexp.threads import ONE_THREAD
from tests import forking

os.environ.update(ONE_THREAD)  # as the command does, before NumPy loads

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")

ROOT = Path(__file__).parent.parent
COMMAND = [sys.executable, "-m", "recoexp"]

SERVER = forking.ForkServer()
forking.fork_workers(SERVER)

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs a POSIX system")
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


def pytest_collection_finish():
    """Keep the garbage collector from walking the libraries and the tests again and again."""
    gc.freeze()
    gc.set_threshold(50_000, 20, 20)


def run_recoexp(*arguments, cwd, status=0, env=None):
    """Run the real command, and check its exit status and that it shows no traceback."""
    command = [*COMMAND, *map(str, arguments)]
    done = forking.run(SERVER, command, cwd=cwd, env=os.environ | (env or {}), timeout=600)
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, done.stdout + done.stderr
    return done


@pytest.fixture
def recoexp(tmp_path):
    """The real command, run in the test's own folder."""
    return lambda *arguments, **options: run_recoexp(*arguments, cwd=tmp_path, **options)


@pytest.fixture
def fresh_processes(monkeypatch):
    """For a test of how the command or a worker starts, or of what it imports or inherits."""
    monkeypatch.setenv("RECOEXP_FRESH_PROCESSES", "1")


@pytest.fixture(scope="session")
def real_data():
    """The folder of published data sets, which the project may not ship."""
    if "RECOEXP_TEST_DATA" not in os.environ:
        pytest.skip("RECOEXP_TEST_DATA is not set")
    return Path(os.environ["RECOEXP_TEST_DATA"]).resolve()
