"""A test module imports this fixture if its own methods are spies, or only plant some results."""

import pytest

from recoexp.runner import running


@pytest.fixture(autouse=True)
def own_methods_run_in_this_process(monkeypatch):
    monkeypatch.setattr(running, "_own", lambda sources: [])
    monkeypatch.setattr(running, "suits_this_process", lambda *_: True)
