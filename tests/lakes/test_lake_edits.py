"""Edits in SQL of a lake table's rows outlast the owner's own changes."""

import lance
import pytest
from support.edited_source import SHARDS, as_arrow
from support.lakes import install_connector
from support.sql_catalog import db


@pytest.mark.parametrize("has_stable_ids", [True, False])
def test_edits_follow_the_rows_of_a_lake_table(db, rowfs, tmp_path, has_stable_ids):
    install_connector(rowfs, "lance")
    rows = as_arrow(SHARDS["a"] | SHARDS["b"])
    table = lance.write_dataset(
        rows, tmp_path / "t.lance", max_rows_per_file=3, enable_stable_row_ids=has_stable_ids
    )
    db.run("add", "t", table.uri)
    db("DELETE FROM t WHERE name = 'bee'; UPDATE t SET label = 30 WHERE name = 'cat'")
    table.delete("name = 'ant'")
    table.optimize.compact_files()
    db.run("refresh")
    expected = {"cat": 30} | SHARDS["b"]
    assert dict(db.values("SELECT name, label FROM t")) == expected

    table.update({"label": "20"}, "name = 'bee'")
    db.run("refresh", status=0 if has_stable_ids else 1)
    assert dict(db.values("SELECT name, label FROM t")) == expected
