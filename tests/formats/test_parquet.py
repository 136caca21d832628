"""Parquet files as tables: their columns, their files, and what a row costs."""

import base64
import io
import json
import os
import random
import struct
import subprocess
import sys
import uuid

import duckdb
import polars
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image
from support.harness import corpus_files, files_below
from support.parquet_oracle import check_files, column_types
from support.servers import http_server

FILE = pa.struct([("bytes", pa.binary()), ("path", pa.string())])


def picture(seed, format):
    image = Image.frombytes("RGB", (24, 24), random.Random(seed).randbytes(24 * 24 * 3))
    image.save(encoded := io.BytesIO(), format)
    return encoded.getvalue()


def noise(count, size):
    rng = random.Random(1)
    return [rng.randbytes(size) for _ in range(count)]


@pytest.fixture
def add(rowfs, tmp_path):
    """Writes columns as a Parquet file, adds it as table t of c.rowfs; returns the stderr."""

    def write_and_add(columns, *arguments, **options):
        pq.write_table(pa.table(columns), tmp_path / "t.parquet", **options)
        return rowfs.run("add", "c.rowfs", "t", "t.parquet", *arguments).stderr

    return write_and_add


def mounted(rowfs):
    return files_below(rowfs.mount("c.rowfs") / "t")


@pytest.mark.parametrize("path", corpus_files("parquet"), ids=lambda path: path.name)
def test_public_sample_gives_what_pyarrow_reads(rowfs, path):
    check_files(rowfs, [path])


@pytest.fixture
def mixed_table():
    rng = random.Random(2)
    rows = [
        {
            "image": picture(i, "PNG") if i % 7 else None,
            "icon": picture(i % 3, "JPEG"),
            "id": i * i,
            "score": rng.random(),
            "name": f"name {i}",
            "flag": i % 3 == 0,
            "tags": ["a", "b"][: i % 3],
            "clip": {"frames": noise(i % 3, 200 + i), "rate": i % 2},
        }
        for i in range(150)
    ]
    return pa.Table.from_pylist(rows)


def test_reads_what_duckdb_writes(rowfs, tmp_path, mixed_table):
    paths = []
    for version, codec in [("V1", "snappy"), ("V2", "snappy"), ("V2", "zstd"), ("V1", "lz4_raw")]:
        paths.append(tmp_path / f"{version}-{codec}.parquet")
        options = f"COMPRESSION {codec}, PARQUET_VERSION {version}"
        duckdb.sql(f"COPY (SELECT * FROM mixed_table) TO '{paths[-1]}' ({options})")
    check_files(rowfs, paths)


def test_reads_what_polars_writes(rowfs, tmp_path, mixed_table):
    paths = [tmp_path / f"{codec}.parquet" for codec in ("uncompressed", "snappy", "zstd", "lz4")]
    for path in paths:
        polars.from_arrow(mixed_table).write_parquet(path, compression=path.stem, row_group_size=60)
    check_files(rowfs, paths)


WRITE_DATASET = """
import datasets as d
features = d.Features(
    image=d.Image(),
    label=d.ClassLabel(names=["cat", "dog"]),
    tags=d.List(d.ClassLabel(names=["x", "y"])),
    views=d.List(d.Image()),
)
columns = {
    "image": [{"bytes": open(name, "rb").read(), "path": name} for name in ("a.jpeg", "b.png")]
    + [{"bytes": open("b.png", "rb").read(), "path": None}],
    "label": [0, 1, -1],
    "tags": [[1, 0], [], None],
    "views": [[], [{"bytes": open("b.png", "rb").read(), "path": "v.png"}], []],
}
d.Dataset.from_dict(columns, features).to_parquet("train-00000-of-00001.parquet")
"""


def test_dataset_from_the_datasets_library_mounts_by_class(rowfs, tmp_path):
    jpeg, png = picture(0, "JPEG"), picture(1, "PNG")
    (tmp_path / "a.jpeg").write_bytes(jpeg)
    (tmp_path / "b.png").write_bytes(png)
    offline = rowfs.env | {"HF_HUB_OFFLINE": "1"}
    subprocess.run([sys.executable, "-c", WRITE_DATASET], cwd=tmp_path, env=offline, check=True)

    template = "{label:04}-{label_name}/{_rowid}{ext}"
    root = rowfs.mount("train-*.parquet", "--path", template, "--where", "label >= 0")
    assert files_below(root) == {"0000-cat/0.jpeg": jpeg, "0001-dog/1.png": png}

    rowfs.run("add", "c.rowfs", "t", "train-*.parquet")
    assert mounted(rowfs) == {"0.jpeg": jpeg, "1.png": png, "1.views.0.png": png, "2.png": png}
    assert rowfs.column('"image.path"') == ["a.jpeg", "b.png", None]
    assert rowfs.column('"views.path"') == ["[]", '["v.png"]', "[]"]
    assert rowfs.column("label_name") == ["cat", "dog", None]
    assert rowfs.column("tags_name") == ['["y","x"]', "[]", None]


def test_class_names_do_not_replace_a_column_of_the_file(rowfs, add):
    features = {"label": {"_type": "ClassLabel", "names": ["cat"]}}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    add(pa.table({"label": [0], "label_name": ["own"]}, metadata=metadata))
    assert rowfs.column("label_name") == ["own"]


def test_each_value_gets_the_extension_of_its_own_first_bytes(rowfs, add):
    jpeg, png = picture(0, "JPEG"), picture(1, "PNG")
    add({"image": [jpeg, png, None, b""], "mask": [png, None, jpeg, None]})
    assert mounted(rowfs) == {
        "0.jpg": jpeg,
        "0.mask.png": png,
        "1.png": png,
        "2.mask.jpg": jpeg,
        "3": b"",
    }


def test_value_with_no_signature_takes_its_extension_from_its_row(rowfs, add):
    png = picture(1, "PNG")
    names = {"file_name": ["a.csv", None, "book.pdf"], "mime_type": [None, "text/plain", None]}
    add({"data": [b"1,2", b"words", png], **names})
    assert mounted(rowfs) == {"0.csv": b"1,2", "1.txt": b"words", "2.png": png}


def test_file_from_an_archive_does_not_take_the_archive_s_extension(rowfs, add):
    png = picture(1, "PNG")
    paths = ["zip://a.png::/data/all.zip", "http://[::1]/a.apng"]
    add({"image": pa.array([{"bytes": png, "path": path} for path in paths], FILE)})
    assert mounted(rowfs) == {"0.png": png, "1.apng": png}


def test_file_without_bytes_is_read_from_its_path(rowfs, add, tmp_path):
    (tmp_path / "clips").mkdir()
    (tmp_path / "clips/a.wav").write_bytes(b"outside")
    outside, inside = {"path": "clips/a.wav"}, {"bytes": b"inside", "path": "gone.mp3"}
    # Enough rows for the paths to be looked up in more than one batch.
    add({"audio": pa.array([inside, {}, None, outside] * 1100, FILE)})
    root = rowfs.mount("c.rowfs") / "t"
    assert len(os.listdir(root)) == 2200
    assert (root / "0.mp3").read_bytes() == b"inside"
    assert (root / "3.wav").read_bytes() == (root / "4399.wav").read_bytes() == b"outside"


def test_outside_files_need_no_type_for_their_null_bytes(rowfs, add, tmp_path):
    (tmp_path / "a.wav").write_bytes(b"outside")
    add({"audio": [{"bytes": None, "path": "a.wav"}, None]})
    assert mounted(rowfs) == {"0.wav": b"outside"}


def test_missing_outside_file_is_named(rowfs, tmp_path):
    pq.write_table(pa.table({"a": pa.array([{"path": "gone.wav"}], FILE)}), tmp_path / "t.parquet")
    assert "gone.wav" in rowfs.fails("add", "c.rowfs", "t", "t.parquet")


def test_remote_file_may_not_refer_to_a_local_one(rowfs, tmp_path, http_server):
    (tmp_path / "private").write_bytes(b"private")
    files = pa.array([{"path": (tmp_path / "private").as_uri()}], FILE)
    pq.write_table(pa.table({"a": files}), http_server.root / "t.parquet")
    assert "--allow" in rowfs.fails("add", "c.rowfs", "t", f"{http_server.url}/t.parquet")


def test_struct_with_a_uri_and_a_range_is_a_reference(rowfs, add, tmp_path):
    (tmp_path / "all.bin").write_bytes(b"0123456789")
    ranges = [(2, 3), (7, None), (None, None)]
    clips = [{"uri": "all.bin", "offset": offset, "length": length} for offset, length in ranges]
    add({"clip": [*clips, None], "page": [{"uri": "none", "title": "a"}] * 4}, "--ext=.x")
    assert mounted(rowfs) == {"0.x": b"234", "1.x": b"789", "2.x": b"0123456789"}
    assert rowfs.column("page")[0] == '{"uri":"none","title":"a"}'


def test_reference_may_not_leave_the_data_set(rowfs, tmp_path):
    (tmp_path / "private").write_bytes(b"private")
    (tmp_path / "set").mkdir()
    pq.write_table(
        pa.table({"a": [{"uri": "../private", "offset": 1}]}), tmp_path / "set/t.parquet"
    )
    assert "--allow" in rowfs.fails("add", "c.rowfs", "t", "set")


def test_blob_option_makes_text_files_too(rowfs, add, tmp_path):
    texts = ["short", "", None, "middling " * 50, noise(1, 500_000)[0].hex()]
    columns = {"text": texts, "doc": [{"pages": ["one", "two"]}, *[None] * 4]}
    add(columns, "--blob", "text", "--blob", "DOC.pages")
    expected = {f"{i}.txt": text.encode() for i, text in enumerate(texts) if text is not None}
    expected |= {"0.doc.pages.0.txt": b"one", "0.doc.pages.1.txt": b"two"}
    assert mounted(rowfs) == expected
    assert rowfs.column("text")[:4] == texts[:4]
    long = rowfs.sql("c.rowfs", "SELECT CAST(read_blob(text) AS TEXT) AS v FROM t WHERE _rowid = 4")
    assert long == [{"v": texts[4]}]
    assert (tmp_path / "c.rowfs").stat().st_size < len(texts[4])


def test_blob_option_with_an_unknown_column_lists_the_columns(rowfs, tmp_path):
    pq.write_table(pa.table({"id": [1], "text": ["a"]}), tmp_path / "t.parquet")
    message = rowfs.fails("add", "c.rowfs", "t", "t.parquet", "--blob", "txet")
    assert "no column txet; the table has id, text" in message


def test_blob_option_takes_a_column_that_only_some_shards_have(rowfs, tmp_path):
    for name, columns in {"a": {}, "b": {"text": ["two"]}, "c": {}}.items():
        pq.write_table(pa.table({"id": [name], **columns}), tmp_path / f"{name}.parquet")
    rowfs.run("add", "c.rowfs", "t", "a.parquet", "b.parquet", "--blob", "text")
    rowfs.run("add", "c.rowfs", "t", "c.parquet", "--blob", "text")
    assert rowfs.column("id") == ["a", "b", "c"]
    assert mounted(rowfs) == {"1.txt": b"two"}


def test_float_lists_of_one_length_are_vectors_and_others_are_json(rowfs, add):
    floats = pa.list_(pa.float32())
    columns = {
        "even": pa.array([[1, 0.5], None, [2, 3]], floats),
        "ragged": pa.array([[1], [2, 3], None], floats),
        "doubles": [[0.1, 0.2]] * 3,
    }
    add(columns)
    vectors = [base64.b64encode(struct.pack("<2f", *pair)).decode() for pair in [(1, 0.5), (2, 3)]]
    assert column_types(rowfs, "c.rowfs", "t")["even"] == "vector(2)"
    assert rowfs.column("even") == [vectors[0], None, vectors[1]]
    assert rowfs.column("ragged") == ["[1.0]", "[2.0,3.0]", None]
    assert rowfs.column("doubles")[0] == "[0.1,0.2]"


def test_reals_in_json_have_the_fewest_digits_that_read_back(rowfs, add):
    rng = random.Random(5)
    reals = [rng.random() * 10 ** rng.randint(-30, 14) for _ in range(500)] + [0.0, -0.0, 3.0, 1e22]
    add({"x": [reals]})
    assert rowfs.column("x") == [json.dumps(reals, separators=(",", ":"))]


@pytest.mark.parametrize("encoding", ["PLAIN", "BYTE_STREAM_SPLIT"])
@pytest.mark.parametrize("kind", [pa.float16(), pa.float32()], ids=str)
def test_embeddings_keep_each_float(rowfs, tmp_path, kind, encoding):
    rng = random.Random(3)
    vectors = pa.array([[rng.random() for _ in range(300)] for _ in range(40)], pa.list_(kind, 300))
    options = {"use_dictionary": False, "column_encoding": encoding, "data_page_size": 9000}
    pq.write_table(pa.table({"v": vectors}), tmp_path / "t.parquet", **options)
    check_files(rowfs, [tmp_path / "t.parquet"])
    assert column_types(rowfs, "c.rowfs", "t")["v"] == "vector(300)"


def test_logical_types_keep_their_meaning(rowfs, tmp_path):
    identifier = str(uuid.UUID(int=0x0123456789ABCDEF << 60))
    cases = {
        f"'{identifier}'::UUID": identifier,
        "INTERVAL '14 months 3 days 4.005 seconds'": "P14M3DT4.005S",
        "-0.05::DECIMAL(4, 2)": "-0.05",
        "18446744073709551615::UBIGINT": "18446744073709551615",
        "TIMESTAMP '1969-12-31 23:59:59.25'": "1969-12-31T23:59:59.250000",
        "DATE '0001-02-03'": "0001-02-03",
        "'b'::ENUM('a', 'b')": "b",
        "MAP {1: [true]}": '{"1":[true]}',
    }
    columns = ", ".join(f"{expression} AS c{i}" for i, expression in enumerate(cases))
    duckdb.sql(f"COPY (SELECT {columns}) TO '{tmp_path}/t.parquet'")
    rowfs.run("add", "c.rowfs", "t", "t.parquet")
    row = rowfs.sql("c.rowfs", "SELECT * FROM t")[0]
    assert [row[f"c{i}"] for i in range(len(cases))] == list(cases.values())


def test_file_with_no_rows_gives_its_columns(rowfs, add):
    add({"id": pa.array([], pa.int32()), "data": pa.array([], pa.binary())})
    assert rowfs.column("id") == []
    assert {"id", "data"} <= column_types(rowfs, "c.rowfs", "t").keys()


def test_shard_with_no_rows_leaves_vectors_as_they_are(rowfs, add, tmp_path):
    table = pa.table({"v": pa.array([[1, 2]], pa.list_(pa.float32()))})
    pq.write_table(table[:0], tmp_path / "empty.parquet")
    add(table, "empty.parquet")
    assert column_types(rowfs, "c.rowfs", "t")["v"] == "vector(2)"


def test_odd_map_keys_lose_no_blob(rowfs, add):
    keys = ["a", "a", "../b", "", "c\0d", "c\0e", "f" * 3000]
    values = noise(len(keys), 100)
    entries = list(zip(keys, values, strict=True))
    add({"parts": pa.array([entries], pa.map_(pa.string(), pa.binary()))})
    assert sorted(mounted(rowfs).values()) == sorted(values)


def test_clashing_column_names_lose_no_value(rowfs, add):
    names = ["id", "ID", "id", "_rowid", "_source", ""]
    add(pa.table([[100 + i] for i in range(len(names))], names=names))
    row = rowfs.sql("c.rowfs", "SELECT * FROM t")[0]
    assert set(range(100, 106)) <= set(row.values())


def test_row_group_and_page_larger_than_the_buffers(rowfs, add):
    texts = [value.hex() for value in noise(60, 40_000)] * 2
    floats = pa.array([[i] * 6000 for i in range(120)], pa.list_(pa.float32()))
    encodings = {"v.list.element": "BYTE_STREAM_SPLIT"}
    options = {"use_dictionary": ["text"], "column_encoding": encodings, "data_page_size": 1 << 30}
    add({"text": texts, "v": floats}, **options)
    assert rowfs.column("text") == texts
    assert rowfs.column("hex(substr(v, -4))") == [
        struct.pack("<f", i).hex().upper() for i in range(120)
    ]


def test_values_that_share_a_prefix_stay_in_place_unless_it_is_long(rowfs, add):
    start, *tails = noise(4, 5000)
    values = [start, start, start[:600] + tails[0], start[:600] + tails[0][:3000] + tails[1]]
    add({"data": values}, use_dictionary=False, column_encoding="DELTA_BYTE_ARRAY")
    assert rowfs.column("blob_kind(data)")[:3] == ["reference"] * 3
    assert mounted(rowfs) == {str(i): value for i, value in enumerate(values)}


@pytest.mark.parametrize("use_dictionary", [False, True])
@pytest.mark.parametrize(("codec", "factor"), [("none", 1.15), ("snappy", 2)])
def test_random_row_costs_about_a_row(rowfs, http_server, codec, factor, use_dictionary):
    # Each value starts alike and has a compressible part, as real files do.
    values = [bytes(range(200)) + value + value[:100] * 50 for value in noise(100, 95_000)]
    options = {"compression": codec, "use_dictionary": use_dictionary, "data_page_version": "1.0"}
    pq.write_table(pa.table({"data": values}), http_server.root / "t.parquet", **options)
    said = rowfs.run("add", "c.rowfs", "t", f"{http_server.url}/t.parquet").stderr
    assert "--copy" not in said
    assert http_server.bytes_sent < 1.05 * (http_server.root / "t.parquet").stat().st_size

    root = rowfs.mount("c.rowfs", "--cache-dir", "empty-cache")
    http_server.log.clear()
    rows = [71, 13, 97, 40, 58]
    assert [(root / f"t/{row}").read_bytes() for row in rows] == [values[row] for row in rows]
    assert 0 < http_server.bytes_sent <= factor * sum(len(values[row]) for row in rows)


@pytest.mark.parametrize("columns", [1, 900], ids=["short footer", "long footer"])
def test_indexing_fetches_each_byte_once_though_the_cache_keeps_none(rowfs, http_server, columns):
    # Snappy copies each value's zeros from the end of a literal, which was passed over.
    values = [value + bytes(3000) for value in noise(400, 100_000)]
    table = pa.table({"data": values} | {f"c{i}": range(400) for i in range(columns)})
    path = http_server.root / "t.parquet"
    pq.write_table(table, path, compression="snappy")
    rowfs.run("add", "c.rowfs", "t", f"{http_server.url}/t.parquet", "--cache-size", "1M")
    assert http_server.bytes_sent < 1.03 * path.stat().st_size
    assert mounted(rowfs) == {str(i): value for i, value in enumerate(values)}


def test_cost_of_a_compressed_page_is_said_once_and_copy_avoids_it(rowfs, tmp_path):
    for count in (20, 30):
        table = pa.table({"data": noise(count, 10_000)})
        pq.write_table(table, tmp_path / f"{count}.parquet", compression="zstd")
    said = rowfs.run("add", "c.rowfs", "t", "*.parquet").stderr
    assert said.count("a whole page, of up to 1 MB, and caches it; --copy avoids that") == 1
    assert "whole page" not in rowfs.run("add", "d.rowfs", "t", "*.parquet", "--copy").stderr
