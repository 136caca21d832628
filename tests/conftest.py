"""What every test shares: the command under test, and the option that runs the fault campaign."""

import pytest

pytest.register_assert_rewrite("support")

from support.campaigns import (
    pytest_addoption,
    pytest_collection_modifyitems,
    pytest_terminal_summary,
)
from support.harness import Rowfs


@pytest.fixture
def rowfs(tmp_path):
    runner = Rowfs(tmp_path)
    yield runner
    runner.close()
