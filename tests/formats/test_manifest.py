"""CSV, TSV and JSON Lines manifests."""

import csv
import gzip
import json
import os
import random

import pytest
from support.archives import JPEG, PNG
from support.harness import files_below
from support.servers import http_server

PACK = random.Random(0).randbytes(5000)

PLAIN = "uri,offset,length,label\npack,1024,10,café\npack,,5,\n,,,none\n"
PLAIN_ROWS = [
    {"label": "café", "at": 1024, "size": 10},
    {"label": None, "at": 0, "size": 5},
    {"label": "none", "at": None, "size": None},
]
AS_SAVED = {
    "plain": PLAIN,
    "bom": "\ufeff" + PLAIN,
    "utf-16le": ("\ufeff" + PLAIN.replace(",", "\t")).encode("utf-16le"),
    "utf-16be": ("\ufeff" + PLAIN).encode("utf-16be"),
    "gzip": gzip.compress(PLAIN.encode()),
    "crlf": PLAIN.replace("\n", "\r\n"),
    "cr": PLAIN.replace("\n", "\r"),
    "no last newline": PLAIN.rstrip(),
    "semicolons": PLAIN.replace(",", ";"),
    "bars": PLAIN.replace(",", "|"),
    "sep line": "sep=~\n" + PLAIN.replace(",", "~"),
    "padded": PLAIN.replace(",", ", "),
    "header case": PLAIN.replace("uri,offset,length", " URI,Offset ,LENGTH"),
    "title": 'Our "best; files,,,\n\n' + PLAIN,
    "empty rows": PLAIN.replace("\n", "\n\n,,,\n  \n"),
    "empty column": PLAIN.replace("\n", ",\n"),
    "short row": PLAIN.replace("5,\n", "5\n"),
    "joined": PLAIN.replace("café\n", "café\n\ufeffuri,offset,length,label\n"),
    "all quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in PLAIN.split()),
    "pandas": PLAIN.replace("1024", "1024.0"),
    "r": PLAIN.replace("pack,,", "pack,NA,"),
}


@pytest.fixture
def add(rowfs, tmp_path):
    """add(text) imports a manifest that lies beside the object `pack`, as table t of c.rowfs."""
    (tmp_path / "pack").write_bytes(PACK)

    def run(text, *options, name="m.csv", status=0):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return rowfs.run("add", "c.rowfs", "t", name, *options, status=status).stderr

    return run


def select(rowfs, columns):
    return rowfs.sql("c.rowfs", f"SELECT {columns} FROM t ORDER BY _rowid")


def write_manifest(path, rows):
    with open(path, "w", newline="") as file:
        if path.suffix == ".jsonl":
            file.writelines(json.dumps(row) + "\n" for row in rows)
        else:
            writer = csv.DictWriter(file, rows[0], delimiter="," if path.suffix == ".csv" else "\t")
            writer.writeheader()
            writer.writerows(rows)
    return path


@pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl"])
def test_random_rows_give_their_ranges_and_text(rowfs, http_server, suffix):
    rng = random.Random(suffix)
    (http_server.root / "pack").write_bytes(PACK)
    (http_server.root / "lists").mkdir()
    rows = [
        {
            "note": "x" + "".join(rng.choices("é写 ,;\t\"'\\\r\n0", k=rng.randrange(9))),
            "length": rng.choice([None, 0, rng.randrange(2500)]),
            "uri": rng.choice([None, "../pack", f"{http_server.url}/pack"]),
            "offset": rng.choice([None, rng.randrange(2500)]),
        }
        for _ in range(200)
    ]
    write_manifest(http_server.root / f"lists/t.{suffix}", rows)
    point = rowfs.mount(f"{http_server.url}/lists/t.{suffix}")
    assert files_below(point) == {
        str(i): PACK[row["offset"] :][: row["length"]] for i, row in enumerate(rows) if row["uri"]
    }
    assert rowfs.sql(point, "SELECT note, uri, offset, length FROM t ORDER BY _rowid") == rows


@pytest.mark.parametrize("form", AS_SAVED)
def test_file_as_people_save_it_gives_the_same_rows(rowfs, add, form):
    add(AS_SAVED[form])
    assert select(rowfs, "label, blob_offset(data) AS at, blob_size(data) AS size") == PLAIN_ROWS


def test_characters_and_line_ends_may_straddle_the_chunks(rowfs, add):
    notes = ["😀" * (i % 7 + 1) for i in range(30_000)]
    text = "\ufeffuri,note\r\n" + "".join(f",{note}\r\n" for note in notes)
    assert "line 30002: " in add((text + "gone,\r\n").encode("utf-16le"), status=1)
    add(text.encode("utf-16le"))
    assert rowfs.column("note") == notes


def test_bare_separators_are_a_null_where_there_are_no_other_columns(rowfs, add):
    add("uri,offset,length\npack,0,0\n,,\n\npack,5000,\npack\n")
    assert rowfs.column("blob_size(data)") == [0, None, 0, 5000]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["3", "-10", "", "NA", "9007199254740993"], [3, -10, None, None, 9007199254740993]),
        (["1", "0.50", "1e-05", "0.30000000000000004"], [1.0, 0.5, 1e-05, 0.30000000000000004]),
        ([".5", "-.25", "2"], [0.5, -0.25, 2.0]),
        (["12", ".7z"], None),
        (["12", ".e+1"], None),
        (["12", "007"], None),
        (["12", "+4930"], None),
        (["12", "12e345"], None),
        (["12", "18446744073709551615"], None),
        (["0.5", "9007199254740993"], None),
        (["0.5", "2101.000000000000000001"], None),
        (["NA", "EU", " x ", '5" disk'], None),
    ],
    ids=str,
)
def test_column_is_numbers_only_if_that_loses_nothing(rowfs, add, cells, values):
    add("uri,x\n" + "".join(f"pack,{cell}\n" for cell in cells))
    assert list(map(repr, rowfs.column("x"))) == list(map(repr, values or cells))


@pytest.mark.parametrize(
    ("separator", "cells", "values"),
    [
        (";", ["1,500", "0,5", "2"], [1.5, 0.5, 2.0]),
        (";", ["1,500", "2"], None),
        (";", ["0,5", "1.500", "2.000,25"], [0.5, 1500.0, 2000.25]),
        (";", ["0,5", "1.5"], None),
        (";", ["1.200", "950"], None),
        (";", ["1.200", "0.5"], [1.2, 0.5]),
        (",", ["1.200", "950"], [1.2, 950.0]),
        (",", ["1.200.000", "950"], None),
        ("\t", ["3,10", "2"], None),
        (",", ["#DIV/0!", "1", "2"], None),
    ],
    ids=str,
)
def test_doubtful_numbers_stay_text_and_are_named(rowfs, add, separator, cells, values):
    said = add(f"uri{separator}x\n" + "".join(f"pack{separator}{cell}\n" for cell in cells))
    assert rowfs.column("x") == (values or cells)
    assert (f"x is text, because line 2 has '{cells[0]}'" in said) == (values is None)


@pytest.mark.parametrize(
    ("separator", "others", "values"),
    [
        (";", ["0,5", "1"], [1200, -3400, 950]),
        (";", ["0.5", "1"], [1.2, -3.4, 950.0]),
        (";", ["0,5", "0.5"], None),
        ("\t", ["0,5", "1"], None),
        (",", ['"0,5"', "1"], None),
        (",", ['"3,7"', "0.5"], [1.2, -3.4, 950.0]),
    ],
    ids=str,
)
def test_other_columns_tell_what_a_point_means(rowfs, add, separator, others, values):
    cells = ["1.200", "-3.400", "950"]
    lines = [["uri", "x", "a", "b"], *(["pack", cell, *others] for cell in cells)]
    said = add("".join(separator.join(line) + "\n" for line in lines))
    assert list(map(repr, rowfs.column("x"))) == list(map(repr, values or cells))
    assert ("x is text, because line 2 has '1.200'" in said) == (values is None)


def test_types_serve_conditions_and_templates(rowfs, add):
    add("uri,length,label,code\npack,1,9,007\npack,2,10,12\n")
    assert rowfs.column("label > 9") == [0, 1]
    point = rowfs.mount("m.csv", "--path", "{label:03}/{code}")
    assert files_below(point) == {"009/007": PACK[:1], "010/12": PACK[:2]}


def test_second_manifest_keeps_its_text_in_a_column_of_numbers(rowfs, add):
    add("uri,code\npack,12\n")
    add("uri,code\npack,007\n", name="n.csv")
    assert rowfs.column("code") == [12, "007"]


def test_tsv_without_quoting_keeps_its_quotes(rowfs, add):
    add('uri\ttext\npack\t"Hi," she said\npack\t"open\npack\t\n', name="m.tsv")
    assert rowfs.column("text") == ['"Hi," she said', '"open', None]


def test_json_values_keep_their_types_and_digits(rowfs, add):
    values = ["007", 7, 0.5, True, None, float("nan"), 2**64 - 1, {"a": ["NaN", 2**62]}]
    lines = [json.dumps({"URI": "pack", "offset": 2.0, "length": "3", "x": x}) for x in values]
    add('\ufeff{"uri": ""}\r\n\r\n' + "\r\n".join(lines), name="m.jsonl")
    nested = f'{{"a":["NaN",{2**62}]}}'
    assert rowfs.column("x") == [None, "007", 7, 0.5, 1, None, None, str(2**64 - 1), nested]
    assert rowfs.column("blob_size(data)") == [None] + [3] * len(values)


def test_unnamed_and_clashing_columns_are_kept(rowfs, add):
    assert "data_2" in add(",uri,data,x,X\n0,pack,a,b,c\n")
    assert rowfs.column("column1 || data_2 || x || X_2") == ["0abc"]


def test_a_column_is_one_whatever_case_each_file_gives_it(rowfs, add):
    add("uri,label\npack,a\n")
    add("URI,LABEL\npack,b\n", name="later.csv")
    assert rowfs.column("label") == ["a", "b"]


def test_a_file_fills_and_refreshes_a_declared_column_of_another_case(rowfs, add):
    rowfs.sql("c.rowfs", "CREATE TABLE t (Label TEXT, data BLOB)")
    add("uri,label\npack,a\n")
    add("uri,label\npack,changed\n")
    assert rowfs.column("Label") == ["changed"]


def test_blob_names_the_uri_column_and_then_text_files(rowfs, add):
    text = "Image,length,caption\npack,2,a cat\n"
    assert "(found: Image,length,caption)" in add(text, status=1)
    assert "--blob: no column capton" in add(text, "--blob=image", "--blob=capton", status=1)
    point = rowfs.mount("m.csv", "--blob=image", "--blob=caption")
    assert sorted(files_below(point).values()) == sorted([PACK[:2], b"a cat"])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("gone,0,1,x", "gone: No such file"),
        ("pack,4999,2,x", "pack: offset 4999 and length 2 go past the end of its 5000 bytes"),
        ("pack,5001,,x", "pack: offset 5001 is past the end"),
        ("pack,-1,1,x", "offset '-1' is not a plain number"),
        ("pack,0,1.5,x", "length '1.5' is not"),
        ("pack,1.000,1,x", "offset '1.000' is not"),
        ('pack,"1,024",1,x', "offset '1,024' is not"),
        ("pack,1.2E+03,1,x", "offset '1.2E+03' is not"),
        ("pack,0,18446744073709551615,x", "length '18446744073709551615' is not"),
        ("pack,0,1,a,b", "5 cells, but the header has 4"),
        ('pack,0,1,"open\npack,0,1,x', "a quoted cell does not end"),
        ('pack,0,1,"a" b\npack,0,1,"c"', "a quoted cell does not end"),
        ("pack,0,1,caf\udce9", "save the file as UTF-8"),
        ("pack,0,1,\0", "a zero byte"),
    ],
)
def test_bad_csv_row_is_named_by_its_line(add, line, message):
    text = f'uri,offset,length,note\npack,0,1,"two\nlines"\n{line}\n'
    error = add(os.fsencode(text), status=1)
    assert "m.csv: line 4: " in error
    assert message in error


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"uri": "pack"', "each line must be one JSON object"),
        ('[{"uri": "pack"}]', "each line must be one JSON object"),
        ('{"uri": 7}', "uri must be a path or URI"),
        ('{"uri": "pack\\u0000x"}', "uri must be a path or URI"),
        ('{"uri": "pack", "URI": "pack"}', "two keys"),
        ('{"uri": "pack", "length": 1.5}', "length '1.5' is not"),
    ],
)
def test_bad_json_row_is_named_by_its_line(add, line, message):
    error = add('{"uri": "pack"}\n' + line, name="m.jsonl", status=1)
    assert "m.jsonl: line 2: " in error
    assert message in error


def test_endless_line_is_refused(add):
    assert "line 1: longer than 16 MiB" in add(gzip.compress(b"x" * 20_000_000, 1), status=1)


def test_each_object_is_looked_up_once_and_hardly_read(rowfs, add, http_server):
    for name in "abc":
        (http_server.root / name).write_bytes(PACK * 100)
    rows = (f"{http_server.url}/{'abc'[i % 3]},{i * 10},10\n" for i in range(40_000))
    add("uri,offset,length\n" + "".join(rows))
    assert sorted(r.path for r in http_server.log if r.method == "HEAD") == ["/a", "/b", "/c"]
    assert len(http_server.log) < 20
    assert rowfs.run("cat", "c.rowfs", "t/39999").stdout == (PACK * 100)[399_990:400_000]


def test_remote_manifest_may_not_name_a_local_file(rowfs, tmp_path, http_server):
    (tmp_path / "secret").write_text("private")
    (http_server.root / "m.csv").write_text(f"uri\nfile://{tmp_path}/secret\n")
    error = rowfs.fails("add", "c.rowfs", "t", f"{http_server.url}/m.csv")
    assert "line 2: " in error
    assert "--allow" in error


def test_password_in_a_uri_is_not_stored(tmp_path, add, http_server):
    (http_server.root / "a").write_bytes(PACK)
    add(f"uri\n{http_server.url.replace('//', '//me:hunter2@')}/a\n")
    assert b"hunter2" not in (tmp_path / "c.rowfs").read_bytes()


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("uri,length\nmixed.bin,\nmixed.bin,8\n", ["0.bin", "1.jpg"]),
        ("uri,length,MIME\npack,1,image/PNG\npack,1,text/plain; x\n", ["0.png", "1.txt"]),
        ("uri,length,filename\npack,1,a/b.flac\n", ["0.flac"]),
        (
            "uri,offset,length\nmixed.bin,0,8\nmixed.bin,8,8\nmixed.bin,0,0\n",
            ["0.jpg", "1.jpg", "2.jpg"],
        ),
        ("uri,offset,length\nmixed.bin,0,8\nmixed.bin,16,8\n", ["0", "1"]),
    ],
    ids=["whole object", "mime", "file name", "sample agrees", "sample differs"],
)
def test_ext_is_known(rowfs, tmp_path, add, text, names):
    (tmp_path / "mixed.bin").write_bytes(JPEG.ljust(8) * 2 + PNG)
    add(text)
    assert sorted(os.listdir(rowfs.mount("c.rowfs", "--only", "t"))) == names


@pytest.mark.parametrize("name", ["m.jsonl", "late=x/m.jsonl"])
def test_key_that_first_comes_far_down_is_null_before(rowfs, add, tmp_path, name):
    (tmp_path / "late=x").mkdir()
    uri = "../" * name.count("/") + "pack"
    rows = [{"uri": uri, "n": n} | ({"late": n} if n >= 39_990 else {}) for n in range(40_000)]
    add("\n".join(map(json.dumps, rows)), name=name)
    assert rowfs.column("late") == [row.get("late") for row in rows]


def test_json_values_read_as_in_python(rowfs, add):
    texts = ["-0", "-12", "1e3", "-1.5E-3", "0.1", "9" * 18, str(-(2**63)), "false", "null", '""']
    texts += ['"é写"', r'"\u00e9\n\"\ud83d\ude00"', '"}, "']
    add("\n".join(f'\t{{ "x" :{x} ,"uri":"pack" }} ' for x in ["0", *texts]), name="m.jsonl")
    assert rowfs.column("x") == [0, *map(json.loads, texts)]


BAD_ENDINGS = b'01}|1.}|1e}|-}|1e999}|0x1}|tru}|1,}|1} 2|[1}|"\t"}|"\xff"}|null, "x": 1}|1'


@pytest.mark.parametrize("rest", BAD_ENDINGS.split(b"|"))
def test_bad_json_after_known_keys_is_refused(add, rest):
    lines = b'{"uri": "pack", "x": 0}\n{"uri": "pack", "x": ' + rest
    assert "m.jsonl: line 2: " in add(lines, name="m.jsonl", status=1)


def test_columns_that_come_to_vary_keep_their_values(rowfs, add):
    rows = [
        {"uri": "pack"} | {f"c{k}": f"v{n // (50 * k)}" for k in range(1, 9)} for n in range(500)
    ]
    add("\n".join(map(json.dumps, rows)), name="m.jsonl")
    for k in range(1, 9):
        assert rowfs.column(f"c{k}") == [row[f"c{k}"] for row in rows]
