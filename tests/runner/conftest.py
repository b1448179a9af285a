from tests.execution.conftest import lab  # noqa: F401
