"""The fuzz targets, on their seeds and on the inputs that once found a fault."""

import pytest
from fuzz import first_inputs, run_in, sandbox
from fuzz.seeds import SEEDS
from support.harness import BUILD


@pytest.fixture(scope="module")
def runner():
    with sandbox() as runner:
        yield runner


@pytest.mark.parametrize("target", SEEDS)
def test_seeds_and_earlier_finds_do_no_harm(runner, tmp_path, target):
    inputs = first_inputs(target, tmp_path)
    status, output = run_in(runner, BUILD / "tests/fuzz/replay", target, *inputs)
    assert status == 0, output[-8000:]
    assert output.splitlines() == list(map(str, inputs))
