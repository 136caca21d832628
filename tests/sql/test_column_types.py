"""Comparisons have the affinity that they have on a plain SQLite table of the same types."""

import json
import os
import sqlite3
from contextlib import closing

import pytest
from support.archives import write_tar

SCHEMA = """
CREATE TABLE t (n INTEGER, i INTEGER, r REAL, s TEXT, a {any});
INSERT INTO t VALUES (0, 3, 3, '3', 3), (1, 30, 2.5, '03', '3'), (2, 'cat', 'x', 'cat', 3.5),
    (3, NULL, NULL, NULL, NULL), (4, 2.5, 30, '3.0', '03');
CREATE TABLE u (i INTEGER, s TEXT); INSERT INTO u VALUES (3, '30'), (7, '2.5');
"""
CONDITIONS = [
    *(f"{column} {test}" for column in "irsa" for test in ["= 3", "<> '3'", "> '2.7'"]),
    *["i IN ('3', '30')", "s IN (3)", "i = s", "a = i", "s = a", "i = 'cat'"],
]
JOINS = [f"t.{left} = u.{right}" for left in "irsa" for right in "is"]


def plain(statement, query):
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript(SCHEMA.format(any="") + statement)
        return [n for (n,) in database.execute(query)]


def numbers(rowfs, query):
    return [row["n"] for row in rowfs.sql("c.rowfs", query)]


@pytest.fixture
def typed(rowfs):
    rowfs.run("sql", "c.rowfs", SCHEMA.format(any="ANY"))


def test_queries_compare_as_sqlite_does_also_in_other_programs(rowfs, typed, tmp_path):
    with closing(sqlite3.connect(tmp_path / "c.rowfs")) as other:
        for condition in CONDITIONS:
            query = f"SELECT n FROM t WHERE {condition} ORDER BY n"
            assert numbers(rowfs, query) == plain("", query), condition
            assert [n for (n,) in other.execute(query)] == plain("", query), condition


def test_writes_compare_as_sqlite_does(rowfs, typed):
    left = "SELECT n FROM t ORDER BY n"
    for statement in [
        *(f"DELETE FROM t WHERE {condition}" for condition in CONDITIONS),
        *(f"UPDATE t SET n = -1 FROM u WHERE {join}" for join in JOINS),
        *(f"DELETE FROM t WHERE n IN (SELECT n FROM u CROSS JOIN t ON {join})" for join in JOINS),
    ]:
        found = numbers(rowfs, f"BEGIN; {statement}; {left}; ROLLBACK")
        assert found == plain(statement, left), statement


def test_where_compares_as_the_source_database_does(rowfs, tmp_path):
    with closing(sqlite3.connect(tmp_path / "app.db")) as source:
        source.executescript(SCHEMA.format(any=""))
    for number, condition in enumerate(each for each in CONDITIONS if "a " not in f"{each} "):
        rowfs.run("add", "c.rowfs", f"t{number}", "app.db", "--table=t", "--where", condition)
        expected = plain("", f"SELECT n FROM t WHERE {condition}")
        assert numbers(rowfs, f"SELECT n FROM t{number}") == expected, condition


def test_columns_with_files_have_their_types_too(rowfs, tmp_path):
    members = {"a.cls": b"3", "a.txt": b"3", "a.jpg": b"a", "b.cls": b"4", "b.txt": b"4" * 99999}
    write_tar(tmp_path / "s.tar", members | {"b.jpg": b"b"})
    rowfs.run("add", "c.rowfs", "t", "s.tar", "--from=webdataset")
    query = "SELECT * FROM t WHERE cls = '3' AND _rowid = '0'"
    rowfs.run("folder", "c.rowfs", "f", "--query", query, "--path={__key__}")
    assert os.listdir(rowfs.mount("c.rowfs") / "f") == ["a"]
    assert numbers(rowfs, "SELECT cls AS n FROM t WHERE txt = 3") == [3]
    with closing(sqlite3.connect(tmp_path / "c.rowfs")) as other:
        assert other.execute("SELECT cls FROM t WHERE txt = 3").fetchall() == [(3,)]
    rowfs.run("sql", "c.rowfs", "DELETE FROM t WHERE cls <> '3'")
    assert rowfs.column("cls") == [3]


def add_values(rowfs, name, values, *options):
    (rowfs.directory / f"{name}.bin").write_bytes(b"x")
    lines = (json.dumps({"uri": f"{name}.bin", "x": value, "y": 1}) + "\n" for value in values)
    (rowfs.directory / name).write_text("".join(lines))
    rowfs.run("add", "c.rowfs", "t", name, *options)


def test_values_give_a_type_to_a_column_that_has_none(rowfs):
    add_values(rowfs, "1.jsonl", [None])
    add_values(rowfs, "2.jsonl", [None, 3, 4, 5], "--where=x IS NOT '5'")
    rowfs.run("sql", "c.rowfs", "DELETE FROM t WHERE x <> '3'")
    assert rowfs.column("x") == [None, None, 3]


@pytest.mark.parametrize("values", [[7, "007"], [2.0, 3], ["7", 7], [1, 2.0], [2.0, "2"]])
@pytest.mark.parametrize("cut", [1, 2])
def test_a_column_gives_up_its_type_and_keeps_its_values(rowfs, values, cut):
    add_values(rowfs, "1.jsonl", values[:cut])
    add_values(rowfs, "2.jsonl", values[cut:] + values)
    assert repr(rowfs.column("x")) == repr(values * 2)
    assert rowfs.column("y = '1'") == [1] * 4
    rowfs.run("verify", "c.rowfs")
