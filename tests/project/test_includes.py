"""The check that keeps includes pointing one way."""

import subprocess

import pytest
from support.archives import write_files
from support.harness import ROOT

pytestmark = pytest.mark.once


@pytest.mark.parametrize(
    ("includes", "complaint"),
    [
        ({"src/cli/a.c": "read/b.h", "cache/a.c": "cache/b.h"}, ""),
        ({"src/read/codec/a.h": "write/b.h"}, "read/codec/a.h may not include write/b.h"),
        ({"cache/a.c": "catalog/b.h"}, "may not include"),
        ({"catalog/a.c": "cache/b.h"}, "may not include"),
        ({"src/new/a.c": "base/b.h"}, "may not include"),
        ({"src/base/a.c": "base/../cli/b.h"}, "may not include"),
        ({"src/sql/a.h": "sql/b.h", "src/sql/b.h": "sql/a.h"}, "loop"),
        ({"src/ops/a/a.c": "ops/b/b.h", "src/ops/b/b.c": "ops/c/c.h"}, ""),
        ({"src/ops/a/a.c": "ops/b/b.h", "src/ops/b/b.c": "ops/a/a.h"}, "loop"),
    ],
)
def test_only_includes_that_point_down_pass(tmp_path, includes, complaint):
    for directory in ("src", "catalog", "cache"):
        (tmp_path / directory).mkdir()
    write_files(tmp_path, {name: f'#include "{to}"\n'.encode() for name, to in includes.items()})
    done = subprocess.run([ROOT / ".ci/includes", tmp_path], capture_output=True, text=True)
    assert complaint in done.stderr
    assert (done.returncode != 0) == bool(complaint)
