"""The trees that tables and folders show: default names, named files, templates and odd names."""

import io
import os
import random
import stat
import subprocess
import tarfile

import pytest
from support.archives import PNG
from support.harness import files_below
from support.manifest_catalog import THREE, pets, picture
from support.sql_catalog import db


def write_members(path, members):
    """Each member is a name, its bytes (None: a directory; text: a link), and other fields."""
    with tarfile.open(path, "w", format=tarfile.GNU_FORMAT) as archive:
        for name, content, *fields in members:
            member = tarfile.TarInfo(name)
            for field, value in dict(*fields).items():
                setattr(member, field, value)
            if isinstance(content, bytes):
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))
            else:
                member.type = tarfile.SYMTYPE if content else tarfile.DIRTYPE
                member.linkname = content or ""
                archive.addfile(member)
    return path


def test_rows_are_numbered_and_have_unlisted_aliases(rowfs, pets):
    pets.add(THREE)
    point = rowfs.mount(pets.catalog)
    assert os.listdir(point) == ["t"]
    assert os.listdir(point / "t") == ["0.png", "1.png", "2.png"]
    for alias in ["t/1.png", "t/1", ".rowfs/rows/t/1", ".rowfs/rows/t/1.data"]:
        assert (point / alias).read_bytes() == picture(1)


def test_missing_extensions_are_reported_and_can_be_given_later(rowfs, pets):
    (pets.directory / "pack").write_bytes(bytes(range(1, 100)))
    assert "3 files have no extension" in pets.add(THREE).stderr
    rowfs.run("add", pets.catalog, "t", "m.csv", "--ext", "raw")
    assert os.listdir(pets.mount()) == ["0.raw", "1.raw", "2.raw"]


def test_templates_pad_repeat_and_show_text(pets):
    pets.add(THREE, "--path={label:04}/{_rowid}{ext}", "--path=name={{{LABEL}}}/{_rowid}{ext}")
    assert files_below(pets.mount()) == {
        "0003/0.png": picture(0),
        "0012/1.png": picture(1),
        "0003/2.png": picture(2),
        "{3}/0.txt": b"cat",
        "{12}/1.txt": b"dog",
        "{3}/2.txt": b"lynx",
    }


def test_a_slash_makes_directories_only_where_the_value_starts_the_file_name(pets):
    pets.add([(0, "AC/DC", "live/1"), (1, "..", "../../x")], "--path={label}/{name}.png")
    assert files_below(pets.mount()) == {
        "AC_DC/live/1.png": picture(0),
        "__/__/__/x.png": picture(1),
    }


def test_clashing_names_get_the_row_id(pets):
    rows = [(0, 0, "a.png"), (1, 0, "a.png"), (2, 0, "a.png/b"), (3, 0, "a.png/c")]
    assert "2 names were changed" in pets.add(rows, "--path={name}").stderr
    assert files_below(pets.mount()) == {
        "a.png": picture(0),
        "a~1.png": picture(1),
        "a~2.png/b": picture(2),
        "a~2.png/c": picture(3),
    }


@pytest.mark.parametrize("seed", range(3))
def test_odd_names_lose_no_row(pets, seed):
    rng = random.Random(seed)
    pieces = ["/", "/", ".", "..", "a", "a", "~1", "é" * 140, "x" * 255, " ", "\n", "{", "x/" * 900]

    def odd():
        return "".join(rng.choices(pieces, [20] * 12 + [1], k=rng.randrange(5)))

    pets.add([(i, odd(), odd()) for i in range(300)], "--path={label}/{name}")
    found = subprocess.run(
        ["find", pets.mount(), "-type", "f", "-exec", "cat", "{}", "+"],
        capture_output=True,
        check=True,
    )
    assert sorted(found.stdout.split(PNG)[1:]) == [b"%08d" % i for i in range(300)]


@pytest.mark.parametrize("path", ["/x", "../x", "a/", "{label", "label}", "{}", "{label:4}"])
def test_a_malformed_template_is_a_wrong_call(pets, path):
    assert path in pets.add(THREE, f"--path={path}", status=2).stderr
    assert not pets.catalog.exists()


@pytest.mark.parametrize(
    "option", ["--path={lable}", "--path=lable=x", "--where=lable", "--key=lable"]
)
def test_a_mistyped_column_gets_the_list(pets, option):
    message = pets.add(THREE, option, status=1).stderr
    assert "no such column: lable" in message
    assert "label, name" in message


def test_a_template_may_use_a_column_of_a_later_input(rowfs, pets):
    first = pets.write([(0, "x")], "a.csv", ["name"])
    second = pets.write([(1, "y", "big")], "b.csv", ["name", "size"])
    rowfs.run("add", pets.catalog, "t", first, second, "--path={size}/{name}")
    assert files_below(pets.mount()) == {"null/x": picture(0), "big/y": picture(1)}


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ("kind = 'big'", ["y"]),
        ("t.kind IS NULL", ["x"]),
        ("\"kind\" = 'big' OR name = 'x'", ["x", "y"]),
    ],
)
def test_a_condition_may_use_a_column_of_a_later_input(rowfs, pets, where, kept):
    first = pets.write([(0, "x")], "a.csv", ["name"])
    second = pets.write([(1, "y", "big"), (2, "z", "small")], "b.csv", ["name", "kind"])
    rowfs.run("add", pets.catalog, "t", first, second, "--where", where)
    assert [row["name"] for row in rowfs.sql(pets.catalog, "SELECT name FROM t")] == kept


def test_a_condition_leaves_the_other_rows_their_ids(pets):
    pets.add(THREE, "--where", "label = 3 AND blob_size(data) = 16 -- cats")
    assert os.listdir(pets.mount()) == ["0.png", "2.png"]


def test_refresh_moves_files_and_drops_empty_directories(pets):
    pets.add(THREE, "--key=name", "--path={label}/{_rowid}")
    before = os.stat(pets.mount() / "3/2")
    pets.refresh([(2, 3, "lynx"), (5, 7, "owl"), (0, 4, "cat")])
    point = pets.mount()
    assert files_below(point) == {"3/2": picture(2), "7/3": picture(5), "4/0": picture(0)}
    assert sorted(os.listdir(point)) == ["3", "4", "7"]
    assert os.stat(point / "3/2").st_ino == before.st_ino


def test_a_folder_lists_in_query_order_and_follows_its_table(pets):
    pets.add(THREE, "--key=name")
    query = "SELECT upper(name) AS n, data AS p FROM t WHERE blob_size(data) > 0 ORDER BY n DESC"
    pets.folder(query, "{n}{ext}")
    assert os.listdir(pets.mount("f")) == ["LYNX.png", "DOG.png", "CAT.png"]
    pets.refresh([(0, 3, "cat"), (2, 3, "lynx"), (7, 1, "emu")])
    point = pets.mount("f")
    assert os.listdir(point) == ["LYNX.png", "EMU.png", "CAT.png"]
    assert (point / "EMU.png").read_bytes() == picture(7)


@pytest.mark.parametrize(
    ("query", "names"),
    [
        ("SELECT name AS n, 1 AS n, * FROM t ORDER BY 1 DESC LIMIT 2; -- two", ["lynx", "dog"]),
        ("SELECT DISTINCT 'a' AS n, _rowid FROM t WHERE _rowid < 2 -- two", ["a", "a~1"]),
        ("SELECT CAST(1 AS REAL) AS n UNION SELECT 2", ["1.0", "2"]),
    ],
)
def test_columns_that_no_path_uses_still_shape_a_folders_rows(pets, query, names):
    pets.add(THREE)
    pets.folder(query, "n={n}")
    assert os.listdir(pets.mount("f")) == names


@pytest.mark.parametrize("seed", range(4))
def test_a_folder_that_has_followed_its_table_is_like_a_new_one(rowfs, db, seed):
    """The few names clash, and are now files and now directories."""
    chance = random.Random(seed)

    def path():
        return "/".join(chance.choices("ab", k=chance.randint(1, 3)))

    def make(name):
        db.run("folder", name, "--query=SELECT p, b FROM t ORDER BY k, _rowid", "--path={p}")

    def shown(top):
        walk = [(os.path.relpath(at, top), files) for at, _, files in os.walk(top)]
        return sorted(walk), files_below(top)

    db("CREATE TABLE t (p TEXT, k INT, b BLOB)")
    make("old")
    for step in range(15):
        some = f"WHERE _rowid % 3 = {chance.randrange(3)}"
        insert = f"INSERT INTO t VALUES ('{path()}', {chance.randrange(9)}, x'{step:02x}')"
        change = chance.choice([f"p = '{path()}'", f"k = {chance.randrange(9)}", "b = x'ff'"])
        other = chance.choice([insert, f"UPDATE t SET {change} {some}", f"DELETE FROM t {some}"])
        db(f"{insert}; {other}")
        make(f"new{step}")
        point = rowfs.mount(db.path)
        assert shown(point / "old") == shown(point / f"new{step}")
        rowfs.unmount(point)
        db.run("folder", f"new{step}", "--remove")


def test_a_folder_of_counts_follows_its_table(pets):
    pets.add(THREE)
    pets.folder("WITH c AS (SELECT count(*) AS n FROM t) SELECT * FROM c", "n=count")
    pets.refresh(THREE[:2])
    assert files_below(pets.mount("f")) == {"count": b"2"}


def test_text_that_looks_like_a_handle_stays_text(rowfs, pets):
    pets.add(THREE)
    handle = rowfs.sql(pets.catalog, "SELECT data FROM t", "--blobs=handle")[0]["data"]
    pets.refresh([(0, 1, handle)])
    pets.folder("SELECT * FROM t", "name=x")
    assert files_below(pets.mount("f")) == {"x": handle.encode()}


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("SELECT * FROM t ORDER BY random()", "pure functions"),
        ("DELETE FROM rowfs_blobs RETURNING id", "SELECT"),
        ("SELECT * FROM t; SELECT 1", "single SELECT"),
        ("SELECT data FROM t, rowfs_commits", "only the catalog's tables"),
        ("SELECT * FROM tt", "the tables are: t"),
        ("SELECT label FROM t", "no blob column"),
    ],
)
def test_a_folder_takes_only_one_pure_query(pets, query, cause):
    pets.add(THREE)
    before = pets.catalog.stat().st_size
    assert cause in pets.folder(query, "x", status=1).stderr
    assert pets.catalog.stat().st_size == before


def test_a_folder_cannot_take_a_tables_name(rowfs, pets):
    pets.add(THREE)
    message = rowfs.fails("folder", pets.catalog, "T", "--query=SELECT * FROM t", "--path=x")
    assert "already a table named t" in message


def test_named_files_keep_their_names_modes_times_and_links(rowfs, tmp_path):
    latin = os.fsdecode(b"caf\xe9")
    members = [
        (f"./d/{latin}", b"1", {"mode": 0o4750, "mtime": 1000}),
        ("d", None, {"mode": 0o2050, "mtime": 2000}),
        ("empty/", None),
        ("link", f"d/{latin}"),
        ("/locked", b"2", {"mode": 0}),
    ]
    point = rowfs.mount(write_members(tmp_path / "a.tar", members))
    seen = {name: os.lstat(point / name) for name in [f"d/{latin}", "d", "locked"]}
    assert [stat.S_IMODE(s.st_mode) for s in seen.values()] == [0o750, 0o550, 0o400]
    assert [s.st_mtime for s in seen.values()] == [1000, 2000, 0]
    assert os.listdir(point / "empty") == []
    assert os.readlink(point / "link") == f"d/{latin}"
    assert (point / "link").read_bytes() == b"1"


def test_a_member_never_goes_through_a_link_or_replaces_by_a_changed_name(rowfs, tmp_path):
    members = [("l", ".."), ("l/x", b"1"), ("../y", b"2"), ("__/y", b"3")]
    point = rowfs.mount(write_members(tmp_path / "a.tar", members))
    assert files_below(point) == {"l~1/x": b"1", "__/y": b"2", "__/y~2": b"3"}


def test_the_last_member_of_a_name_shows_while_it_exists(rowfs, tmp_path):
    def shown():
        rowfs.run("refresh", "c.rowfs")
        point = rowfs.mount("c.rowfs", "--only", "t")
        return {str(p.relative_to(point)): p.is_dir() or p.read_bytes() for p in point.rglob("*")}

    write_members(tmp_path / "1.tar", [("d/x", b"first"), ("d/x", b"second"), ("e", None)])
    write_members(tmp_path / "2.tar", [("d/x", b"third"), ("e", None), ("f/g", None)])
    assert "2 files were replaced" in rowfs.run("add", "c.rowfs", "t", "?.tar").stderr
    assert shown() == {"d": True, "d/x": b"third", "e": True, "f": True, "f/g": True}

    write_members(tmp_path / "1.tar", [("d/x", b"1st"), ("d/x", b"2nd"), ("e", None)])
    assert shown()["d/x"] == b"third"
    (tmp_path / "2.tar").unlink()
    assert shown() == {"d": True, "d/x": b"2nd", "e": True}
    write_members(tmp_path / "0.tar", [("d/x", b"found last")])
    assert shown()["d/x"] == b"found last"


def test_a_changed_member_is_later_even_if_its_archive_says_otherwise(rowfs, tmp_path):
    times = []
    for content in [b"old", b"new"]:
        point = rowfs.mount(write_members(tmp_path / "a.tar", [("x", content, {"mtime": 50})]))
        assert (point / "x").read_bytes() == content
        times.append((point / "x").stat().st_mtime)
        rowfs.unmount(point)
    assert times == [50, 51]


def test_numbered_and_named_files_share_a_table(rowfs, pets):
    pets.add(THREE[:1])
    rowfs.run("add", pets.catalog, "t", write_members(pets.directory / "a.tar", [("d/x", b"1")]))
    pets.refresh(THREE[:2])
    assert files_below(pets.mount()) == {"0.png": picture(0), "d/x": b"1", "2.png": picture(1)}


@pytest.mark.parametrize("seed", range(2))
def test_refreshed_archives_show_what_unpacking_them_in_order_gives(rowfs, tmp_path, seed):
    rng = random.Random(seed)
    archives = {}
    for step in range(12):
        for name in rng.sample(range(4), 2) if step else range(4):
            paths = [f"{rng.choice('ab')}/{rng.choice('cd')}/{rng.choice('xyz')}" for _ in range(4)]
            archives[name] = [(path, rng.randbytes(4)) for path in paths[: rng.randrange(5)]]
            write_members(tmp_path / f"{name}.tar", [(".", None), *archives[name]])
        rowfs.run(*(["refresh", "c.rowfs"] if step else ["add", "c.rowfs", "t", "?.tar"]))

        out = tmp_path / f"out{step}"
        rowfs.run("export", "c.rowfs", "t", out)
        assert files_below(out) == dict(m for members in archives.values() for m in members)
        assert all(any(path.iterdir()) for path in out.rglob("*") if path.is_dir())
