"""What all commands share: help, wrong calls, options, messages and progress."""

import os
import re
import resource
import signal
import subprocess
import threading
from functools import partial

import pytest
from support.archives import write_tar
from support.harness import BUILD
from support.servers import http_server
from support.tar_catalog import FILES, album, make_catalog
from support.terminal import CTRL_C, run_on_terminal

COMMANDS = (
    "mount unmount run add refresh folder sql cat export info warm plan stats "
    "log changes verify compact gc scan publish share"
)
ERASE_LINE = b"\r\x1b[K"


def man_page(name):
    return (BUILD / "man" / f"{name}.1").read_text().replace("\\-", "-")


def test_overview_and_its_man_page_list_every_command(rowfs):
    overview = rowfs.run("--help").stdout.decode()
    listed = re.findall(r"^  (\w+)  ", overview, re.MULTILINE)
    assert listed == COMMANDS.split()
    assert all(f"rowfs-{command}" in man_page("rowfs") for command in listed)
    assert rowfs.run("help").stdout.decode() == overview
    assert rowfs.fails(status=2) == overview


def test_version(rowfs):
    assert re.fullmatch(rb"rowfs \d+\.\d+\.\d+\n", rowfs.run("--version").stdout)


@pytest.mark.parametrize("command", COMMANDS.split())
def test_help_has_an_example_and_agrees_with_the_man_page(rowfs, command):
    text = rowfs.run(command, "--help").stdout.decode()
    assert rowfs.run("help", command).stdout.decode() == text
    assert f"rowfs {command} " in text.partition("Example:")[2]

    page = man_page(f"rowfs-{command}")
    assert f"rowfs-{command} - {text.splitlines()[2]}".lower() in page.replace("\\&", "").lower()
    in_help = re.findall(r"^  (?:(-\w), )?(--[\w-]+) ?(\w*)", text, re.MULTILINE)
    option = r"^(?:\\fB(-\w)\\fR, )?\\fB(--[\w-]+)\\fR(?: .*\\fI(\w+)\\fR)?\n\.RS"
    assert sorted(in_help) == sorted(re.findall(option, page, re.MULTILINE))
    assert ".SH EXIT STATUS" in page
    assert ".SH EXAMPLES" in page


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("moutn", "moutn: no such command; did you mean 'mount'?"),
        ("umount", "did you mean 'unmount'?"),
        ("help exprot", "did you mean 'export'?"),
        ("frobnicate", "frobnicate: no such command; see 'rowfs --help'"),
        ("--format json sql", "a command must come first"),
        ("cat c p --ofset=1", "--ofset: no such option; did you mean '--offset'?"),
        ("sql c --form json", "did you mean '--format'?"),
        ("cat c p --zzz", "--zzz: no such option; see 'rowfs cat --help'"),
        ("cat c p --offset", "--offset"),
        ("add c t", "too few arguments; usage: rowfs add CATALOG TABLE SOURCE..."),
        ("add c a.parquet b.parquet", "a table's name must come before the sources"),
        ("add c s3://bucket/a s3://bucket/b", "a table's name must come before the sources"),
        ("export c p s3://bucket/out", "s3://bucket/out: is a URI, but this must be a local path"),
        ("cat c p --cache-dir=s3://bucket/cache", "must be a local path"),
        ("scan s3://bucket/parts", "must be a local path"),
        ("mount a.tar s3://bucket/b.tar", "must be a local path"),
        ("run mnt -- true", "too few arguments; usage: rowfs run SOURCE... MOUNTPOINT"),
        ("run -- true", "too few arguments; usage: rowfs run SOURCE... MOUNTPOINT"),
        ("run a.tar mnt true", "a command must follow '--'"),
        ("run a.tar mnt --", "a command must follow '--'"),
        ("run a.tar mnt -f -- true", "-f: no such option"),
        ("run a.tar /dev/fd/3 -- true", "only 'rowfs mount' takes a connection"),
        ("refresh c t u", "too many arguments"),
        ("folder c f --path x", "--query is missing"),
        ("folder c f --query x", "--path is missing"),
        ("sql c --format xml", "'xml' is not table, csv or json"),
        ("cat c p --offset -1", "--offset: '-1' is not a size"),
        ("cat c p --length 1.5", "not a whole number"),
        ("cat c p --length 9000000T", "too large"),
        ("cat c p --cache-size 0", "--cache-size: 0 is below the minimum"),
        ("cat c p --cache-size 2X", "'2X' is not a size"),
        ("cat c p --cache-size=", "'' is not a size"),
        ("cat c p --cache-dir=", "--cache-dir: an empty name"),
        ("cat c p --merge-gap 4095", "below the minimum of 4096"),
    ],
)
def test_a_wrong_call_exits_with_2_and_says_what_is_wrong(rowfs, call, message):
    done = rowfs.run(*call.split(), status=2)
    assert re.fullmatch(r"rowfs: .*\n", done.stderr)
    assert message in done.stderr
    assert done.stdout == b""


def test_a_newcomers_slips_are_named_and_make_no_catalog(rowfs, tmp_path):
    for name in ["a.jpg", "b.jpg"]:
        (tmp_path / name).write_bytes(bytes(range(200)))
    assert "a table's name must come" in rowfs.fails("add", "c.rowfs", "a.jpg", "b.jpg", status=2)
    assert "a.jpg: not a rowfs catalog" in rowfs.fails("add", "a.jpg", "t", "b.jpg")
    doubled = rowfs.fails("add", "c.rowfs", "t", "a.jpg", "--path={_rowid}.{ext}", status=2)
    assert "{ext} brings its own dot" in doubled
    assert not list(tmp_path.glob("c.rowfs*"))


def test_cache_size_comes_from_the_environment_unless_given(rowfs, album):
    rowfs.env["ROWFS_CACHE_SIZE"] = "lots"
    assert "ROWFS_CACHE_SIZE: 'lots'" in rowfs.fails("cat", album, "t/a.txt", status=2)
    rowfs.run("cat", album, "t/a.txt", "--cache-size", "1.5GiB")


def test_cache_directory_is_the_option_else_the_variable_else_xdg(rowfs, http_server, tmp_path):
    catalog = make_catalog(rowfs, FILES, http_server)
    rowfs.env["XDG_CACHE_HOME"] = str(tmp_path / "xdg")
    places = [tmp_path / "given", rowfs.cache, tmp_path / "xdg/rowfs"]

    rowfs.run("cat", catalog, "t/a.txt", "--cache-dir", "given")
    assert [place.exists() for place in places] == [True, False, False]
    rowfs.run("cat", catalog, "t/a.txt")
    assert [place.exists() for place in places] == [True, True, False]
    del rowfs.env["ROWFS_CACHE_DIR"]
    rowfs.run("cat", catalog, "t/a.txt")
    assert places[2].exists()


@pytest.mark.parametrize("locale", [None, "C.UTF-8"])
def test_arguments_and_option_values_are_bytes_in_any_locale(rowfs, tmp_path, locale):
    rowfs.env.pop("LANG", None)
    rowfs.env |= {"LC_ALL": locale} if locale else {}
    latin = os.fsdecode(b"caf\xe9")
    tar = write_tar(tmp_path / f"{latin}.tar", {latin: b"latin", "猫": b"cat", "x": b""})
    rowfs.run("add", latin, "t", tar, "--where", "path != 'x' AND path != 'é'", "--cache-dir", "é")
    rowfs.run("folder", latin, "f", "--query", "SELECT * FROM t", "--path", "é-{path}")
    assert rowfs.run("cat", latin, f"t/{latin}", "f/é-猫").stdout == b"latincat"


def test_binary_cells_are_base64_and_no_formula(rowfs, album):
    query = "SELECT x'' a, x'01' b, x'0102' c, x'f80203' d, 9e999 e"
    assert rowfs.run("sql", album, query, "--format=csv").stdout.split()[1:] == [
        b'"",AQ==,AQI=,\'+AID,inf'
    ]
    assert list(rowfs.sql(album, query)[0].values()) == ["", "AQ==", "AQI=", "+AID", float("inf")]


def test_two_dashes_end_the_options(rowfs, album):
    assert "-x: no such file" in rowfs.fails("cat", album, "--", "-x")


@pytest.mark.parametrize("comment", ["-- one", "--one", "-- n = 1"])
def test_sql_that_starts_with_a_comment_is_no_option(rowfs, album, comment):
    assert rowfs.run("sql", album, f"{comment}\nSELECT 1 a", "--format=csv").stdout == b"a\n1\n"


def test_a_mount_point_with_no_parent_fails_before_indexing(rowfs):
    assert "/no: no such directory" in rowfs.fails("mount", "http://127.0.0.1:9/a.tar", "no/mnt")


def test_a_message_cannot_steer_the_terminal_or_forge_a_line(rowfs, album):
    message = rowfs.fails("cat", album, "t/\x1b[2J\nrowfs: ok\x9b\u202e猫")
    assert r"\x1b[2J\nrowfs: ok\xc2\x9b\xe2\x80\xae猫" in message
    assert message.count("\n") == 1


@pytest.mark.parametrize("call", [("cat", "t/a.txt"), ("sql", "SELECT 1"), ("info",)])
def test_a_closed_pipe_ends_quietly_and_a_full_disk_does_not(rowfs, album, call):
    command = [rowfs.binary, call[0], album, *call[1:]]
    options = {"env": rowfs.env, "stderr": subprocess.PIPE, "restore_signals": False}
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as closed, open("/dev/full", "wb") as full:
        cut = subprocess.run(command, stdout=closed, **options)
        failed = subprocess.run(command, stdout=full, **options)
    assert (cut.returncode, cut.stderr) == (-signal.SIGPIPE, b"")
    assert failed.returncode == 1
    assert failed.stderr == b"rowfs: standard output: No space left on device\n"


def test_a_low_limit_on_open_files_is_raised(rowfs, tmp_path):
    deep = "d/" * 60 + "f"
    catalog = make_catalog(rowfs, {deep: b"deep"})
    limits = (32, resource.getrlimit(resource.RLIMIT_NOFILE)[1])
    lower = partial(resource.setrlimit, resource.RLIMIT_NOFILE, limits)
    rowfs.run("export", catalog, "t", "out", preexec_fn=lower)
    assert (tmp_path / "out" / deep).read_bytes() == b"deep"


def test_add_and_refresh_say_what_they_did(rowfs, tmp_path):
    tar = write_tar(tmp_path / "t.tar", {"a": b"1", "b": b"2"})
    added = rowfs.run("add", "c.rowfs", "t", tar)
    assert (added.stdout, added.stderr) == (b"", "rowfs: t: 2 rows added (commit 1)\n")
    assert rowfs.run("refresh", "c.rowfs").stderr == "rowfs: c.rowfs: already up to date\n"

    write_tar(tar, {"a": b"changed", "c": b"3"})
    message = rowfs.run("refresh", "c.rowfs", "t").stderr
    assert message == "rowfs: t: 1 row added, 1 updated, 1 removed (commit 2)\n"


@pytest.mark.parametrize(
    "call",
    [
        "refresh",
        "sql VALUES(1)",
        "log",
        "gc",
        "compact",
        "verify",
        "info",
        "cat p",
        "export p d",
        "folder f --query q --path p",
    ],
)
def test_only_a_new_table_creates_a_catalog(rowfs, tmp_path, call):
    command, *rest = call.split()
    assert "missing.rowfs" in rowfs.fails(command, "missing.rowfs", *rest)
    assert not list(tmp_path.glob("missing*"))


def test_a_mount_point_stands_for_its_catalog(rowfs, album, tmp_path):
    mnt = rowfs.mount(album, "--only", "t")
    assert rowfs.run("cat", mnt, "sub/b.bin").stdout == FILES["sub/b.bin"]
    assert "t/a.txt" in rowfs.fails("cat", mnt, "t/a.txt")
    rowfs.run("export", mnt, "sub", "out")
    assert (tmp_path / "out/b.bin").read_bytes() == FILES["sub/b.bin"]

    rowfs.run("add", mnt, "u", write_tar(tmp_path / "u.tar", {"new": b"new"}))
    rowfs.run("folder", mnt, "f", "--query", "SELECT * FROM u", "--path", "{path}.txt")
    rowfs.run("refresh", mnt)
    assert rowfs.run("cat", album, "f/new.txt").stdout == b"new"
    assert rowfs.sql(mnt, "SELECT path FROM u") == [{"path": "new"}]
    assert rowfs.rows("info", mnt) == rowfs.rows("info", album)

    for directory in (mnt / "sub", tmp_path):
        assert "not a catalog or a rowfs mount point" in rowfs.fails("sql", directory, "SELECT 1")


@pytest.mark.parametrize("command", ["add", "refresh", "export"])
def test_slow_work_shows_a_bar_that_fits_the_terminal_and_goes(rowfs, http_server, command):
    catalog = make_catalog(rowfs, FILES, http_server)
    arguments = {"add": ["u", f"{http_server.url}/t.tar"], "refresh": [], "export": ["t", "out"]}
    if command == "refresh":
        write_tar(http_server.root / "t.tar", FILES | {"more": b"more"})

    seen = threading.Event()

    def hold_data_until_seen(request, _response):
        if request.range and request.range[1] > 0:
            seen.wait(30)

    http_server.hook = hold_data_until_seen
    status, shown = run_on_terminal(
        rowfs,
        *[command, catalog, *arguments[command]],
        columns=40,
        watch=lambda shown: b"%" in shown and seen.set(),
    )
    assert status == 0
    lines = shown.split(ERASE_LINE)
    bars = [line for line in lines if line and not line.startswith(b"rowfs: ")]
    assert any(re.match(rb"\w+ \[[#-]+\] +\d+%", bar) for bar in bars)
    assert max(map(len, bars)) < 40
    assert lines[-1] not in bars


def test_no_bar_goes_to_a_pipe(rowfs, http_server):
    catalog = make_catalog(rowfs, FILES, http_server)
    http_server.delay = 0.5
    assert rowfs.run("export", catalog, "t/a.txt", "out").stderr == ""


def test_ctrl_c_in_the_shell_drops_the_statement_and_keeps_the_transaction(rowfs):
    rowfs.sql("c.rowfs", "CREATE TABLE t (n INTEGER)")
    lines = [b"BEGIN; INSERT INTO t VALUES (1);", b"DELETE FROM t", b"WHERE" + CTRL_C, b"COMMIT;"]
    assert run_on_terminal(rowfs, "sql", "c.rowfs", lines=lines)[0] == 0
    assert rowfs.sql("c.rowfs", "SELECT n FROM t") == [{"n": 1}]


def test_the_shell_answers_the_commands_of_other_shells_at_once(rowfs):
    _, shown = run_on_terminal(rowfs, "sql", "c.rowfs", lines=[b".tables", b"\\q", b"exit", b" "])
    assert shown.count(b"Ctrl-D ends it") == 3
    assert b"...>" not in shown
