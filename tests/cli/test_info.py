"""`rowfs info`, on a catalog and on a file."""

import tarfile

from support.archives import MTIME, write_tar
from support.servers import http_server
from support.tar_catalog import FILES, make_catalog


def test_a_catalog_lists_what_it_has_and_where_it_leads(rowfs, http_server, tmp_path):
    catalog = make_catalog(rowfs, FILES, http_server)
    (tmp_path / "local").mkdir()
    tars = [write_tar(tmp_path / f"local/{name}.tar", {name: b"12"}) for name in "ab"]
    rowfs.run("add", catalog, "u", *tars)
    query = "SELECT * FROM t WHERE size > 6"
    rowfs.run("folder", catalog, "big", "--query", query, "--path", "{path}")

    rows = {row.pop("name"): tuple(row.values()) for row in rowfs.rows("info", catalog)}
    total = sum(map(len, FILES.values()))
    assert rows["t"] == ("table", len(FILES), total, None)
    assert rows["t.path"] == ("column", None, None, "text")
    assert rows["t.data"] == ("column", len(FILES), total, "blob")
    assert rows["u"] == ("table", 2, 4, None)
    assert rows["big"] == ("folder", None, None, query)
    assert {name: row for name, row in rows.items() if row[0] in ("host", "directory")} == {
        http_server.url: ("host", 1, (http_server.root / "t.tar").stat().st_size, None),
        str(tmp_path / "local"): ("directory", 2, sum(tar.stat().st_size for tar in tars), None),
    }
    assert http_server.log == []


def test_places_that_only_a_manifest_or_a_statement_names_are_listed(rowfs, tmp_path):
    for name in "listed", "stated":
        (tmp_path / name).mkdir()
        (tmp_path / name / "a.bin").write_bytes(b"123")
    (tmp_path / "m.csv").write_text("uri\nlisted/a.bin\n")
    rowfs.run("add", "c.rowfs", "t", "m.csv")
    rowfs.sql("c.rowfs", "INSERT INTO t (data) VALUES (blob_ref('stated/a.bin'))")
    places = {row["name"] for row in rowfs.rows("info", "c.rowfs") if row["kind"] == "directory"}
    assert places == {str(tmp_path / name) for name in ("", "listed", "stated")}


def test_a_file_shows_its_row_and_descriptor_however_it_is_reached(rowfs, tmp_path):
    catalog = make_catalog(rowfs, FILES)
    rowfs.run("folder", catalog, "f", "--query", "SELECT * FROM t", "--path", "{_rowid}.x")
    mnt = rowfs.mount(catalog)
    with tarfile.open(tmp_path / "t.tar") as tar:
        member = tar.getmember("sub/b.bin")

    [info] = rowfs.rows("info", mnt / "t/sub/b.bin")
    expected = {
        "table": "t",
        "_rowid": 2,
        "column": "data",
        "size": member.size,
        "kind": "reference",
        "uri": str(tmp_path / "t.tar"),
        "offset": member.offset_data,
        "length": member.size,
        "codec": None,
        "row.path": "sub/b.bin",
        "row.mtime": MTIME,
    }
    assert {name: info[name] for name in expected} == expected
    assert rowfs.rows("info", mnt / "f/2.x") == [info]
    assert rowfs.rows("info", mnt / ".rowfs/rows/t/2") == [info]
    assert rowfs.rows("info", catalog, "t/sub/b.bin") == [info]

    lines = rowfs.run("info", mnt / "t/sub/b.bin").stdout.decode().splitlines()
    assert [line.split()[0] for line in lines[2:]] == list(info)
    assert "is a directory" in rowfs.fails("info", mnt / "t/sub")
    assert "nope: No such file" in rowfs.fails("info", mnt / "t/nope")


def test_a_file_made_from_text_is_inline(rowfs):
    catalog = make_catalog(rowfs, FILES)
    rowfs.run("folder", catalog, "f", "--query", "SELECT * FROM t", "--path", "path={_rowid}.txt")
    [info] = rowfs.rows("info", catalog, "f/0.txt")
    assert (info["kind"], info["size"], info["uri"]) == ("inline", len("a.txt"), None)
