"""`rowfs sql`: its functions, its refusals, and the three output formats."""

import base64
import csv
import io
import json
import math
import random
import subprocess
import tarfile

import pytest
from support.servers import http_server
from support.tar_catalog import FILES, album, make_catalog
from support.terminal import run_on_terminal


def output(rowfs, catalog, query, format="table"):
    return rowfs.run("sql", catalog, "--format", format, input=query.encode()).stdout


def text(value):
    """SQL for any bytes as text."""
    return f"CAST(x'{value.hex()}' AS TEXT)"


def column_of(expressions):
    return "SELECT column1 AS v FROM (VALUES " + ",".join(f"({e})" for e in expressions) + ")"


def test_descriptors_agree_with_tarfile_and_cost_no_fetch(rowfs, http_server):
    catalog = make_catalog(rowfs, FILES, http_server)
    rows = rowfs.sql(
        catalog,
        "SELECT path, blob_size(data), blob_kind(data), blob_uri(data), blob_offset(data),"
        " blob_length(data), blob_codec(data) FROM t WHERE size > 0",
    )
    uri = f"{http_server.url}/t.tar"
    with tarfile.open(http_server.root / "t.tar") as tar:
        members = [member for member in tar if member.size]
    assert [tuple(row.values()) for row in rows] == [
        (m.name, m.size, "reference", uri, m.offset_data, m.size, None) for m in members
    ]
    assert http_server.log == []
    assert not rowfs.cache.exists()


def test_read_blob_gives_the_bytes(rowfs, http_server):
    catalog = make_catalog(rowfs, FILES, http_server)
    rows = rowfs.sql(catalog, "SELECT path, read_blob(data) AS bytes FROM t")
    assert {row["path"]: base64.b64decode(row["bytes"]) for row in rows} == FILES


@pytest.mark.parametrize("blob", ["data", "read_blob(data)"])
def test_a_range_counts_from_zero_and_is_cut_at_the_end(rowfs, album, blob):
    ranges = {
        "0, 2": slice(2),
        "250": slice(250, None),
        "250, 100": slice(250, None),
        "NULL, 3": slice(3),
        "3, NULL": slice(3, None),
        "5, 0": slice(0),
        "9223372036854775807, 9223372036854775807": slice(0),
    }
    calls = ", ".join(f"read_blob({blob}, {arguments})" for arguments in ranges)
    [row] = rowfs.sql(album, f"SELECT {calls} FROM t WHERE path = 'sub/b.bin'")
    expected = [FILES["sub/b.bin"][part] for part in ranges.values()]
    assert [base64.b64decode(value) for value in row.values()] == expected


def test_null_is_no_blob_and_an_sql_blob_is_never_a_handle(rowfs, album):
    [row] = rowfs.sql(
        album,
        "SELECT read_blob(NULL), blob_size(NULL), blob_size(x''), blob_kind(x'00'),"
        " blob_uri(x'00'), read_blob(CAST('rowfs:1' AS BLOB)) = CAST('rowfs:1' AS BLOB)",
    )
    assert list(row.values()) == [None, None, 0, "inline", None, 1]


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("SELECT read_blob(path) FROM t", ["read_blob: 'a.txt' is not the value of a blob column"]),
        ("SELECT blob_size(1)", ["blob_size: '1' is not"]),
        ("SELECT read_blob(data, -1) FROM t", ["the offset must be an integer, 0 or more"]),
        ("SELECT read_blob(data, 0, 'x') FROM t", ["the length must be an integer"]),
        ("SELECT * FROM photos", ["photos", " t"]),
        ("SELECT pth FROM t", ["pth", "path", "mtime"]),
        ('SELECT "pth" FROM t', ["pth", "path", "mtime"]),
        ("SELEKT 1", ["SELEKT", "syntax error"]),
    ],
)
def test_a_mistake_is_named(rowfs, album, query, words):
    done = rowfs.run("sql", album, query, status=1)
    assert [word for word in words if word not in done.stderr] == []
    assert done.stdout == b""


def test_a_blob_too_large_for_sql_can_be_read_in_parts(rowfs, tmp_path):
    with open(tmp_path / "huge", "wb") as file:
        file.seek(5 << 30)
        file.write(b"end")
    rowfs.run("add", "c.rowfs", "t", "huge", "--from", "files")
    assert "rowfs cat" in rowfs.fails("sql", "c.rowfs", "SELECT read_blob(data) FROM t")
    query = f"SELECT CAST(read_blob(data, {5 << 30}) AS TEXT) AS tail FROM t"
    assert rowfs.sql("c.rowfs", query) == [{"tail": "end"}]


def test_a_lost_object_is_named(rowfs, album, tmp_path):
    (tmp_path / "t.tar").unlink()
    assert "t.tar" in rowfs.fails("sql", album, "SELECT read_blob(data) FROM t")


WHOLE_CATALOG = "SELECT * FROM t; SELECT * FROM rowfs_commits; PRAGMA user_version"


def test_the_catalogs_own_tables_cannot_be_written(rowfs, album, tmp_path):
    before = rowfs.sql(album, WHOLE_CATALOG)
    for statement in [
        "DELETE FROM rowfs_blobs",
        "UPDATE main.rowfs_commits SET time = 0",
        "DROP TABLE rowfs_blobs",
        "DROP VIEW t",
        "ALTER TABLE t DROP COLUMN path",
        "ALTER TABLE t RENAME TO u",
        "CREATE INDEX i ON t (path)",
        "PRAGMA user_version = 9",
        "BEGIN IMMEDIATE; PRAGMA user_version = 9; COMMIT",
        "VACUUM INTO 'copy'",
    ]:
        rowfs.fails("sql", album, statement)
    assert rowfs.sql(album, WHOLE_CATALOG) == before
    assert not (tmp_path / "copy").exists()


def test_statements_run_in_order_until_one_fails(rowfs, album):
    script = "SELECT ';' AS a;; -- note\nBEGIN; SELECT 2 AS b; COMMIT; /* end */"
    assert rowfs.sql(album, script) == [{"a": ";"}, {"b": 2}]
    assert output(rowfs, album, script, "csv") == b'a\n";"\nb\n2\n'
    assert output(rowfs, album, "") == b""

    done = rowfs.run("sql", album, "SELECT 1 AS a; oops; SELECT 2", "--format=csv", status=1)
    assert done.stdout == b"a\n1\n"
    assert "NUL" in rowfs.run("sql", album, input=b"SELECT 1\0 + 1", status=1).stderr


def test_the_shell_edits_lines_outlives_a_mistake_and_remembers(rowfs, album):
    def sit(*lines):
        status, shown = run_on_terminal(rowfs, "sql", album, "--format=csv", lines=lines)
        assert status == 0
        return shown

    start_of_line, up = b"\x01", b"\x1b[A"
    secret = b"SELECT 'https://host/a?sig=hunter2' AS url;"
    shown = sit(
        b"oops;", b"SELECT 40 +", b"2 AS answer;", b"7 AS n;" + start_of_line + b"SELECT ", secret
    )
    assert b"syntax error" in shown
    assert b"answer\n42\n" in shown
    assert b"n\n7\n" in shown
    assert b"n\n7\n" in sit(up)
    [history] = rowfs.directory.glob("home/**/sql-history")
    assert b"hunter2" not in history.read_bytes()
    assert history.stat().st_mode & 0o077 == 0


def test_the_stock_shell_and_python_load_the_extension(rowfs, album):
    extension = rowfs.binary.with_suffix(".so")
    query = (
        "SELECT blob_size(data), hex(read_blob(data, 1, 2)), vector_distance('[3]', '[7]', 'l2')"
    )
    query += " FROM t WHERE path = 'a.txt'"
    script = (
        "import sqlite3, sys; db = sqlite3.connect(sys.argv[1]); db.enable_load_extension(True);"
        " db.load_extension(sys.argv[2]); print(*db.execute(sys.argv[3]).fetchone(), sep='|')"
    )
    env = rowfs.env | {"LD_PRELOAD": rowfs.sanitizer_library, "LSAN_OPTIONS": "detect_leaks=0"}
    for command in [
        ["sqlite3", album, f".load {extension}", query],
        ["/usr/bin/python3", "-c", script, album, extension, query],
    ]:
        done = subprocess.run(command, env=env, capture_output=True, check=True)
        assert done.stdout == b"6|6C70|4.0\n"


def test_the_extension_keeps_no_lock_past_a_statement(rowfs, album):
    read = "SELECT sum(length(read_blob(data)) = blob_size(data)) = count(data) FROM t"
    load = f".load {rowfs.binary.with_suffix('.so')}"
    command = ["sqlite3", "-bail", album, load, read, f"CREATE TABLE mine AS {read}", read]
    env = rowfs.env | {"LD_PRELOAD": rowfs.sanitizer_library, "LSAN_OPTIONS": "detect_leaks=0"}
    assert subprocess.run(command, env=env, capture_output=True, check=True).stdout == b"1\n1\n"


def test_a_table_is_aligned_by_what_a_terminal_shows(rowfs, album):
    query = (
        "SELECT column1 AS name, column2 AS n, column3 AS data FROM (VALUES ('猫猫猫', 5, x'00ff'),"
        " ('e\u0301', -1.5, NULL), (NULL, 100, zeroblob(17)))"
    )
    assert output(rowfs, album, query).decode().splitlines() == [
        "name       n  data",
        "------  ----  " + "-" * 49,
        "猫猫猫     5  x'00ff'",
        "e\u0301       -1.5",
        "         100  x'" + "00" * 16 + "...' (17 bytes)",
    ]
    assert output(rowfs, album, "SELECT path FROM t WHERE 0") == b"path\n----\n"


def test_a_long_table_loses_nothing_and_one_long_cell_pads_no_others(rowfs, album):
    query = (
        "WITH n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n LIMIT 20000)"
        " SELECT iif(i = 1, hex(zeroblob(5000)), 'x') AS a, i FROM n"
    )
    lines = output(rowfs, album, query).splitlines()[2:]
    assert [int(line.split()[1]) for line in lines] == list(range(20000))
    assert [len(line) for line in lines if len(line) > 10] == [10004]


@pytest.mark.parametrize("format", ["table", "csv", "json"])
def test_no_format_spills_control_characters_onto_a_terminal(rowfs, album, format):
    nasty = text(bytes(range(256)) + "\x9b\u202e".encode())
    query = f'SELECT {nasty} AS "\x1b[2J", read_blob(data) FROM t WHERE size = 256'
    status, shown = run_on_terminal(rowfs, "sql", album, query, "--format", format)
    assert status == 0
    assert shown.decode().replace("\n", "").isprintable()


def test_csv_round_trips_and_keeps_null_apart_from_empty(rowfs, album):
    values = ["plain", 'say "hi"', "a,b", "two\nlines", "x\r\n", " 猫 ", "a;b", "a-b"]
    printed = output(rowfs, album, column_of(text(value.encode()) for value in values), "csv")
    assert list(csv.reader(io.StringIO(printed.decode()))) == [["v"], *([v] for v in values)]
    query = "SELECT NULL AS a, '' AS b, x'00ff' AS c"
    assert output(rowfs, album, query, "csv") == b'a,b,c\n,"",AP8=\n'


def test_csv_disarms_formulas_but_not_numbers(rowfs, album):
    formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "\r=1", " =1", "-inf", '=A1&","']
    numbers = ["-5", "+1.5", "-1e-3"]
    query = column_of([*(text(v.encode()) for v in formulas + numbers), "-7", "-0.25"])
    printed = output(rowfs, album, query.replace("AS v", 'AS "=v"'), "csv").decode()
    cells = [cell for [cell] in csv.reader(io.StringIO(printed))]
    assert cells == [f"'{formula}" for formula in ["=v", *formulas]] + numbers + ["-7", "-0.25"]


def test_json_is_valid_for_any_text(rowfs, album):
    valid = ["".join(map(chr, range(300))), '\\"', "😀\u2028\u202e\ufffe", ""]
    broken = [b"caf\xe9", b"\xff\x00", b"\xe7\x8c", b"\xed\xa0\x80", b"\xc0\xaf"]
    rows = rowfs.sql(album, column_of(map(text, [*(v.encode() for v in valid), *broken])))
    replaced = ["caf\ufffd", "\ufffd\0", "\ufffd" * 2, "\ufffd" * 3, "\ufffd" * 2]
    assert [row["v"] for row in rows] == valid + replaced


def test_json_numbers_read_back_exactly(rowfs, album):
    generator = random.Random(7)

    def draw():
        return generator.getrandbits(generator.randint(1, 53)) + 1

    fractions = [(draw(), draw()) for _ in range(3000)]
    fractions += [pair for i in range(53) for pair in [(2**i, 1), (1, 2**i)]]
    numbers = {f"CAST(-{a} AS REAL) / {b}": -a / b for a, b in fractions} | {
        "0": 0,
        "9223372036854775807": 2**63 - 1,
        "-9223372036854775808": -(2**63),
        "0.0": 0.0,
        "3.0": 3.0,
        "1e15": 1e15,
        "0.1": 0.1,
        "1e999": math.inf,
        "-1e999": -math.inf,
        "1e999 - 1e999": None,
    }
    lines = output(rowfs, album, column_of(numbers), "json").splitlines()
    values = [json.loads(line, parse_constant=pytest.fail)["v"] for line in lines]
    assert list(map(repr, values)) == list(map(repr, numbers.values()))
    assert b'{"v":0.1}' in lines


def test_json_keeps_columns_of_one_name_apart(rowfs, album):
    assert rowfs.sql(album, "SELECT 1 AS a, 2 AS a, 3 AS a") == [{"a": 1, "a:1": 2, "a:2": 3}]
