"""Secrets stay with their own server, and what belongs to the user stays the user's.

What a remote source may refer to is in test_store_http.py, foreign catalogs are in test_catalog.py,
and other users in test_mount.py.
"""

import contextlib
import re
import subprocess
import uuid
from base64 import b64encode
from pathlib import Path

import pytest
from support.archives import write_files, write_tar
from support.clouds import aws, azure
from support.harness import files_below, is_mounted, wait_until
from support.servers import Response, file_response, http_server, other_server
from support.stores import DATA, add, exported, stored_bytes, write_aws_files, write_logins


def command_lines(pid):
    """What `ps` shows of a process and those that it has started."""
    lines = []
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        lines.append(Path(f"/proc/{pid}/cmdline").read_bytes())
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in children.read_text().split():
                lines += command_lines(child)
    return lines


def echo_request(request, response):
    """Servers quote what they were sent when they refuse it."""
    quoted = f"{request.target} {request.headers}"
    body = f"<Error><Code>AccessDenied</Code><Message>{quoted}</Message></Error>"
    return Response(403, body=body.encode())


@pytest.fixture
def guarded(request, rowfs, aws, azure, http_server):
    """A source of a.bin that takes one kind of secret: its server, its URL, and the secrets."""
    secret = uuid.uuid4().hex
    write_files(http_server.root, {"a.bin": DATA})
    url = f"{http_server.url}/a.bin"
    match request.param:
        case "password":
            encoded = b64encode(f"me:{secret}".encode()).decode()
            return http_server, url.replace("//", f"//me:{secret}@"), lambda: [secret, encoded]
        case "signature":
            http_server.respond = lambda request: (
                file_response(request, http_server.root / "a.bin")
                if secret in request.query
                else Response(403)
            )
            return http_server, f"{url}?X-Amz-Signature={secret}", lambda: [secret]
        case "bearer":
            write_logins(rowfs, f"[{http_server.url}]\ntoken = {secret}\n")
            return http_server, url, lambda: [secret]
        case "sas":
            write_files(azure.root, {"a.bin": DATA})
            return azure, f"{azure.container}?{azure.sas}", lambda: [azure.sas[-30:-6]]
        case "role":
            (rowfs.directory / "identity").write_text(secret)
            config = f"role_arn = r\nweb_identity_token_file = {rowfs.directory}/identity\n"
            write_aws_files(rowfs, config=f"[profile work]\n{config}")
            issued = aws.issued.values()
            return (
                aws,
                "s3://work@bucket/a.bin",
                lambda: [
                    secret,
                    *(text for k in issued for text in (k.id, k.secret, k.token[:-3])),
                ],
            )


@pytest.mark.parametrize(
    "guarded", ["password", "signature", "bearer", "sas", "role"], indirect=True
)
def test_no_secret_is_in_a_log_an_error_a_catalog_the_cache_or_ps(rowfs, guarded, tmp_path):
    server, source, secrets = guarded
    seen = []
    rowfs.mounts.append(point := tmp_path / "mnt")
    options = ["-f", "--from=files", "--ext=.bin", "--refresh=1s", f"--allow={source}"]
    with (
        open(tmp_path / "log", "wb") as log,
        subprocess.Popen(
            [rowfs.binary, "mount", source, point, *options], env=rowfs.env, stderr=log
        ) as daemon,
    ):
        try:
            wait_until(lambda: is_mounted(point))
            server.hook = lambda request, response: seen.extend(command_lines(daemon.pid))
            wait_until(lambda: any(b"\0refresh\0" in line for line in seen))
            assert not any(request.status == 403 for request in server.log)
            server.hook = echo_request
            assert subprocess.run(["cat", point / "a.bin"], capture_output=True).returncode == 1
            wait_until(lambda: b"the refresh failed" in (tmp_path / "log").read_bytes())
            seen.append(add(rowfs, source, status=1).encode())
            server.hook = None
            wait_until(lambda: subprocess.run(["cat", point / "a.bin"], capture_output=True).stdout)
            seen.append(Path("/proc/self/mountinfo").read_bytes())
            for command in [["stats", point], ["info", point], ["info", point / "a.bin"]]:
                seen.append(rowfs.run(*command).stdout)
        finally:
            daemon.terminate()
    seen.append(add(rowfs, source).encode() + rowfs.run("log", "c.rowfs").stdout)
    seen += [(tmp_path / "log").read_bytes(), stored_bytes(rowfs)]
    seen += [bytes(path) for path in rowfs.cache.rglob("*")]
    assert b"access denied" in (tmp_path / "log").read_bytes()
    assert [secret for secret in secrets() if secret.encode() in b"".join(seen)] == []


@pytest.mark.parametrize(
    "guarded", ["password", "signature", "bearer", "sas", "role"], indirect=True
)
def test_no_secret_follows_a_redirect_to_another_server(rowfs, guarded, other_server):
    server, source, secrets = guarded
    write_files(other_server.root, {"a.bin": DATA})
    moved = Response(307, {"Location": f"{other_server.url}/a.bin"})
    server.hook = lambda request, response: request.path.endswith("a.bin") and moved
    assert (rowfs.mount(source, "--from", "files") / "a.bin").read_bytes() == DATA
    sent = "".join(f"{request.target} {request.headers}" for request in other_server.log)
    assert "Range" in sent
    assert [secret for secret in secrets() if secret in sent] == []


@pytest.mark.parametrize(
    "arguments",
    [
        ["mount", "{}", "mnt", "--at", "1"],
        ["mount", "c.rowfs", "{}"],
        ["cat", "{}", "t/0"],
        ["info", "{}"],
        ["add", "{}", "t", "a.tar"],
        ["add", "c.rowfs", "t", "{}", "--from", "parquet"],
        ["add", "c.rowfs", "t", "a.tar", "--alow={}"],
        ["sql", "c.rowfs", "CREATE TABLE t (b BLOB_REF); INSERT INTO t VALUES (blob_ref('{}'))"],
        ["{}"],
    ],
    ids=" ".join,
)
def test_a_mistaken_command_does_not_repeat_a_secret(rowfs, http_server, arguments):
    url = f"{http_server.url}/none?sig=s3cr3t".replace("//", "//me:s3cr3t@")
    done = rowfs.run(*(argument.format(url) for argument in arguments), status=None)
    assert done.returncode in (1, 2)
    assert "s3cr3t" not in done.stderr
    assert b"s3cr3t" not in stored_bytes(rowfs)


def test_a_remote_source_needs_leave_to_use_another_profile(rowfs, aws):
    rowfs.env |= aws.issue("usual").environment
    write_aws_files(rowfs, config=f"[profile admin]\n{aws.issue('admin').ini}")
    aws.put("bucket/m.csv", b"uri\ns3://admin@bucket/a.bin\n")
    command = ["add", "c.rowfs", "t", "s3://bucket/m.csv"]
    assert "may not choose your profile 'admin'" in rowfs.fails(*command)
    assert aws.readers == {"usual"}
    rowfs.run(*command, "--allow", "s3://admin@bucket")
    assert aws.readers == {"usual", "admin"}


def test_the_kernel_checks_modes_and_the_cache_is_its_owners_alone(rowfs, http_server):
    write_tar(http_server.root / "a.tar", {"a.bin": DATA})
    point = rowfs.mount(f"{http_server.url}/a.tar", "-o", "allow_other")
    assert files_below(point) == {"a.bin": DATA}
    mounts = Path("/proc/self/mountinfo").read_text()
    assert re.search(f" {re.escape(str(point))} ro,nosuid,nodev.*default_permissions", mounts)
    assert rowfs.cache.stat().st_mode & 0o077 == 0


def test_a_mount_point_above_its_catalog_or_what_that_refers_to_is_refused(rowfs, tmp_path):
    write_files(tmp_path, {"data/a.bin": DATA, "held/.keep": b""})
    rowfs.run("add", "held/c.rowfs", "t", "data")
    assert "at or above" in rowfs.fails("mount", "held/c.rowfs", "held")
    assert re.search("at or above|is not empty", rowfs.fails("mount", "held/c.rowfs", "data"))


def test_quotes_and_sql_in_keys_stay_text(rowfs, aws):
    rowfs.env |= aws.issue("me").environment
    names = ["x'); DROP TABLE t; --", 'a"b`c', "$(true) %s%n", "h\r\nX-Extra: 1", "{_rowid}"]
    files = {f"{name}.bin": name.encode() for name in names}
    for name, data in files.items():
        aws.put(f"odd/it's/{name}", data)
    add(rowfs, "s3://odd/it's/")
    rowfs.run("refresh", "c.rowfs")
    assert exported(rowfs) == files
    assert not any("X-Extra" in request.headers for request in aws.log)
