"""The check that keeps SQL on the catalog's own tables in catalog/ and src/write/."""

import subprocess

import pytest
from support.archives import write_files
from support.harness import ROOT

pytestmark = pytest.mark.once

SCHEMA = b"CREATE TABLE rowfs_tables (id);\nCREATE TABLE rowfs_blobs (id);\n"


@pytest.mark.parametrize(
    ("name", "text", "passes"),
    [
        ("catalog/db/a.c", '"SELECT id FROM rowfs_tables"', True),
        ("src/write/a.c", '"SELECT id FROM rowfs_tables"', True),
        ("src/api/a.c", 'call("a", rowfs_tables(catalog), "b");', True),
        ("src/ops/a.c", '"SELECT id FROM "\n"rowfs_tables"', False),
        ("src/sql/a.h", '"SELECT \\"id\\" FROM rowfs_rows_%lld"', False),
        ("src/sql/a.sql", "DELETE FROM rowfs_blobs;", False),
        ("cache/a.c", '"SELECT id FROM rowfs_tables"', False),
    ],
)
def test_only_two_directories_may_name_the_tables(tmp_path, name, text, passes):
    files = {"catalog/schema.sql": SCHEMA, "src/main.c": b"", "cache/cache.c": b""}
    write_files(tmp_path, files | {name: text.encode()})
    done = subprocess.run([ROOT / ".ci/catalog-sql", tmp_path], capture_output=True, text=True)
    assert (done.returncode == 0) == passes
    assert (f"{name}:" in done.stderr) != passes
