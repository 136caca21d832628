import pytest
from harness import Rowfs

pytest_plugins = [
    "album",
    "campaigns",
    "library",
    "pets",
    "servers",
    "clouds",
    "front",
    "hub_server",
    "shards",
    "written",
    "manual",
]


@pytest.fixture
def rowfs(tmp_path):
    runner = Rowfs(tmp_path)
    yield runner
    runner.close()
