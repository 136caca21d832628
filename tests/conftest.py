import pytest
from harness import Rowfs

pytest_plugins = ["pets", "servers", "shards"]


@pytest.fixture
def rowfs(tmp_path):
    runner = Rowfs(tmp_path)
    yield runner
    runner.close()
