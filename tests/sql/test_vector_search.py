"""Searches that sketches narrow, against NumPy and against a scan of every vector."""

import contextlib
import shutil
import sqlite3
import subprocess

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.library import package
from support.servers import http_server

METRICS = ("cosine", "l2", "dot")
WIDTH = 37  # some lanes and a remainder
BLOCK = 1024


def normal(count, seed=1):
    return np.random.default_rng(seed).standard_normal((count, WIDTH), dtype=np.float32)


def literal(vector):
    return f"x'{vector.astype(np.float32).tobytes().hex()}'"


def make(rowfs, vectors):
    column = pa.FixedSizeListArray.from_arrays(vectors.reshape(-1), WIDTH)
    source = rowfs.directory / "vectors.parquet"
    pq.write_table(pa.table({"id": np.arange(len(vectors)), "v": column}), source)
    catalog = rowfs.directory / "c.rowfs"
    rowfs.run("add", catalog, "t", source)
    return catalog


def alter(catalog, statement):
    with contextlib.closing(sqlite3.connect(catalog)) as db, db:
        return db.execute(statement).fetchall()


def searches(vectors, limits=("10",)):
    return "".join(
        f"SELECT id, vector_distance(v, {literal(vector)}, '{metric}') AS d FROM t "
        f"ORDER BY d LIMIT {limit};"
        for vector in vectors
        for metric in METRICS
        for limit in limits
    )


def assert_as_scanned(rowfs, catalog, script, *options):
    found, scanned = (
        rowfs.run("sql", catalog, "--format=csv", *options, input=text.encode()).stdout
        for text in (script, script.replace(" ORDER BY", " WHERE 1 ORDER BY"))
    )
    assert found
    assert found.splitlines() == scanned.splitlines()


@pytest.fixture
def blinded(rowfs):
    """A catalog whose sketches hide all but the last rows, so a result shows if they were used."""
    catalog = make(rowfs, normal(BLOCK + 50))
    alter(catalog, "UPDATE rowfs_sketches SET sketches = x''")
    return catalog


def test_the_nearest_are_numpys(rowfs):
    vectors, (query,) = normal(40 * BLOCK + 7), normal(1, seed=2)
    catalog = make(rowfs, vectors)
    assert alter(catalog, "SELECT count(*) FROM rowfs_sketches") == [(40,)]
    distances = {
        "cosine": -(vectors @ query) / np.linalg.norm(vectors, axis=1),
        "l2": np.linalg.norm(vectors - query, axis=1),
        "dot": -(vectors @ query),
    }
    for metric, expected in distances.items():
        order = f"vector_distance(v, '{query.tolist()}', '{metric}')"
        found = rowfs.sql(catalog, f"SELECT id FROM t ORDER BY {order} LIMIT 30 OFFSET 5")
        assert [row["id"] for row in found] == np.argsort(expected)[5:35].tolist()


@pytest.mark.parametrize("kind", ["ties", "close", "scales", "odd"])
def test_awkward_vectors_come_as_in_a_scan(rowfs, kind):
    random = np.random.default_rng(3)
    vectors = normal(33 * BLOCK if kind == "ties" else 3 * BLOCK + 9)
    if kind == "ties":
        vectors = vectors[random.integers(300, size=len(vectors))]
    elif kind == "close":
        vectors = vectors[0] + vectors * np.float32(0.003)
    elif kind == "scales":
        vectors *= 10 ** random.uniform(-30, 30, (len(vectors), 1)).astype(np.float32)
    else:
        vectors[::5] = 0
        vectors[1::7, 3], vectors[2::11, 35], vectors[3::13, 0] = np.nan, np.inf, -1e30
    catalog = make(rowfs, vectors)
    rowfs.sql(catalog, "UPDATE t SET id = -id WHERE id % 3 = 0")
    assert_as_scanned(rowfs, catalog, searches(vectors[:5], ("1", "'15e1'")))


def test_a_search_follows_changes_history_and_gc(rowfs):
    vectors = normal(3 * BLOCK)
    catalog = make(rowfs, vectors)
    script = searches(vectors[:3], ("20", "5 OFFSET 2000"))
    changes = (
        "DELETE FROM t WHERE id % 4 = 0; UPDATE t SET v = NULL WHERE id % 4 = 1;"
        "INSERT INTO t (id, v) SELECT id + 10000, v FROM t WHERE id < 1500;"
    )
    assert_as_scanned(rowfs, catalog, f"BEGIN; {changes} {script} ROLLBACK")
    rowfs.sql(catalog, changes)
    assert_as_scanned(rowfs, catalog, script + searches(vectors[:1], ("3000",)))
    assert_as_scanned(rowfs, catalog, script, "--at", 1)

    rowfs.run("gc", catalog, "--keep", "0s")
    assert_as_scanned(rowfs, catalog, script)
    rowfs.run("verify", catalog)


def test_gc_leaves_no_sketch_of_what_was_deleted(rowfs):
    catalog = make(rowfs, normal(2 * BLOCK))
    for statement, left in ("DELETE FROM t WHERE id >= 100", 100), ("DROP TABLE t", 0):
        rowfs.sql(catalog, statement)
        rowfs.run("gc", catalog, "--keep", "0s")
        size = alter(catalog, "SELECT total(length(sketches)) FROM rowfs_sketches")
        assert size == [(left * (12 + WIDTH),)]
        rowfs.run("verify", "--deep", catalog)


def test_a_reader_of_a_publication_finds_rows_that_the_publisher_has_purged(rowfs, http_server):
    vectors = normal(2 * BLOCK)
    catalog, url = make(rowfs, vectors), f"{http_server.url}/c.rowfs"
    shutil.copy(catalog, http_server.root)
    search = f"SELECT id FROM t ORDER BY vector_distance(v, {literal(vectors[5])}) LIMIT 1"
    # The reader stops at its first row until the pipe is read.
    script = f"BEGIN; SELECT hex(zeroblob(999999)); {search}; END"
    command = [rowfs.binary, "sql", url, "--format=csv", script]
    with subprocess.Popen(command, env=rowfs.env, stdout=subprocess.PIPE) as reader:
        reader.stdout.read(1)
        rowfs.sql(catalog, "DELETE FROM t WHERE id = 5")
        rowfs.run("gc", catalog, "--keep", "0s")
        shutil.copy(catalog, http_server.root)
        assert rowfs.sql(url, search) != [{"id": 5}]
        assert reader.stdout.read().split()[-1] == b"5"


def test_an_added_column_is_sketched_as_it_is_filled(rowfs):
    vectors = normal(2 * BLOCK + 500)
    catalog = make(rowfs, vectors)
    rowfs.sql(catalog, f"ALTER TABLE t ADD w VECTOR({WIDTH}); UPDATE t SET w = v WHERE id < 900")
    assert alter(catalog, "SELECT block FROM rowfs_sketches WHERE col = 3") == [(2,)]
    assert_as_scanned(rowfs, catalog, searches(vectors[:2], ("9", "950")).replace("(v,", "(w,"))
    rowfs.run("verify", "--deep", catalog)


def test_only_plain_searches_are_narrowed(rowfs, blinded):
    call = f"vector_distance(v, {literal(normal(1)[0])})"
    for query in (
        f"SELECT * FROM t ORDER BY {call} LIMIT 1",
        f'select abs(x.id) id from "T" x order by {call.replace("(v", "(x.v")} asc limit 1; ',
        f"SELECT {call} far, t.id FROM t ORDER BY far LIMIT 1 OFFSET 0 -- the end",
    ):
        assert rowfs.sql(blinded, query)[0]["id"] >= BLOCK, query
    for query in (
        f"SELECT count(*) FROM t ORDER BY {call} LIMIT 1",
        f"SELECT row_number() OVER () FROM t ORDER BY {call} LIMIT 3",
        f"SELECT DISTINCT id / 600 FROM t ORDER BY {call} LIMIT 3",
        f"SELECT id FROM t ORDER BY {call} DESC LIMIT 3",
        f"SELECT id FROM t ORDER BY {call}, id LIMIT 3",
        f"SELECT id FROM t ORDER BY {call} LIMIT 1, 3",
        f"SELECT id FROM t ORDER BY {call} LIMIT 1 + 3",
        "SELECT id FROM t ORDER BY vector_distance(v, v, 'dot') LIMIT 3",
        "SELECT id FROM t ORDER BY vector_distance(v, NULL) LIMIT 3",
        f"SELECT id, -{call} AS d FROM t ORDER BY d LIMIT 3",
        f"SELECT id AS d, {call} AS d FROM t ORDER BY d LIMIT 3",
        f"SELECT *, {call} AS id FROM t ORDER BY id LIMIT 3",
    ):
        assert_as_scanned(rowfs, blinded, query)


@pytest.mark.once
def test_parameters_keep_their_places(package, blinded):
    vector = normal(BLOCK + 50)[[0, 0, -1]].sum(axis=0)  # nearest to row 0, then to the last
    with package.open(blinded) as catalog:
        for query, values in (
            ("? AS n FROM t ORDER BY vector_distance(v, ?, ?) LIMIT ?", (7, vector, "l2", 2)),
            ("vector_distance(v, ?) d, ? AS n FROM t ORDER BY d LIMIT ?", (vector, 7, 2)),
            ("?3 AS n FROM t ORDER BY vector_distance(v, ?2) LIMIT ?1", (2, vector, 7)),
            ("7 AS n FROM t ORDER BY vector_distance(v, :v) LIMIT $k", {"k": 2, "v": vector}),
        ):
            first, _ = catalog.sql(f"SELECT id, {query}", values).to_pylist()
            assert (first["id"], first["n"]) == (BLOCK + 49, 7)


def test_a_folder_is_narrowed_and_follows_commits(rowfs, blinded):
    vector = literal(normal(1)[0])
    query = f"SELECT id, 'x' AS x FROM t ORDER BY vector_distance(v, {vector}) LIMIT 1"
    rowfs.run("folder", blinded, "near", "--query", query, "--path", "x={id}.txt")
    rowfs.sql(blinded, f"INSERT INTO t (id, v) VALUES (5000, {vector})")
    assert rowfs.run("cat", blinded, "near/5000.txt").stdout == b"x"


@pytest.mark.parametrize("arguments", ["'[1, 2]'", "'[1'", f"{literal(normal(1))}, 'far'"])
def test_a_mistake_is_reported_as_in_a_scan(rowfs, blinded, arguments):
    order = f"ORDER BY vector_distance(v, {arguments}) LIMIT 1"
    assert rowfs.fails("sql", blinded, f"SELECT id FROM t {order}") == rowfs.fails(
        "sql", blinded, f"SELECT id FROM t WHERE 1 {order}"
    )


@pytest.mark.parametrize(
    "damage",
    [
        f"sketches = x'{np.random.default_rng(4).bytes(5001).hex()}'",
        "sketches = 7",
        "block = 9223372036854775807 - block",
        "block = (1 << 40) - block",
    ],
    ids=["noise", "number", "overflow", "far"],
)
def test_damaged_sketches_do_no_harm(rowfs, damage):
    catalog = make(rowfs, normal(2 * BLOCK))
    alter(catalog, f"UPDATE rowfs_sketches SET {damage}")
    assert len(rowfs.sql(catalog, searches(normal(1)))) == 30


@pytest.mark.parametrize("place", [0, 7, 11, 12], ids=["place", "step", "length", "number"])
def test_deep_verification_finds_an_altered_sketch(rowfs, place):
    catalog = make(rowfs, normal(BLOCK))
    rowfs.run("verify", "--deep", catalog)
    sketches = bytearray(alter(catalog, "SELECT sketches FROM rowfs_sketches")[0][0])
    sketches[-(12 + WIDTH) + place] ^= 1
    alter(catalog, f"UPDATE rowfs_sketches SET sketches = x'{sketches.hex()}'")
    assert "sketches of t.v do not match" in rowfs.fails("verify", "--deep", catalog)


@pytest.mark.parametrize(
    "damage",
    ["DELETE FROM rowfs_sketches WHERE block = 0", "INSERT INTO rowfs_sketches VALUES (2, 2, x'')"],
)
def test_deep_verification_finds_a_block_that_hides_rows(rowfs, damage):
    catalog = make(rowfs, normal(2 * BLOCK + 1))
    alter(catalog, damage)
    assert "sketches of t.v do not match" in rowfs.fails("verify", "--deep", catalog)
