"""Where AWS keys come from, and their renewal: against a mock, and MinIO's own token service."""

import json
import os
import subprocess
import sys
import threading
from contextlib import contextmanager
from textwrap import indent

import pytest
from support.clouds import aws, refusal
from support.harness import fails_with_eio, wait_until
from support.library import python_environment
from support.servers import (
    NO_ANSWER,
    Response,
    http_server,
    minio,
    minio_client,
    minio_env,
    other_server,
)
from support.shards import KIB, random_files
from support.stores import DATA, add, first_row, write_aws_files

OBJECT = "s3://bucket/a.bin"
ARN = "arn:aws:iam::123456789012:role/"
ROLE = f"role_arn = {ARN}reader\n"


def process_setting(rowfs, keys):
    """A credential_process that prints these keys."""
    path = rowfs.directory / f"{keys.who} keys.json"
    path.write_text(json.dumps({"Version": 1} | keys.fields("SessionToken")))
    return f"credential_process = cat '{path}'\n"


def web_identity(rowfs, token):
    (path := rowfs.directory / "identity").write_text(token)
    return {"AWS_WEB_IDENTITY_TOKEN_FILE": str(path), "AWS_ROLE_ARN": ARN + "pod"}


def reader(rowfs, aws, source=OBJECT):
    """Whose keys rowfs uses."""
    aws.readers.clear()
    add(rowfs, source)
    [who] = aws.readers
    return who


def botocores_choice(rowfs, aws):
    script = "import botocore.session as s; print(s.Session().get_credentials().access_key)"
    environment = rowfs.env | {"AWS_DEFAULT_REGION": "us-east-1"}
    output = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    return aws.issued[output.strip()].who


@pytest.mark.once
def test_the_sources_come_in_the_order_of_the_aws_tools(rowfs, aws):
    """Each source is set up in turn, and goes before all that are already there."""
    files = {"config": f"[profile base]\n{aws.issue('base').ini}[default]\n", "credentials": ""}
    sources = [
        ("instance", aws.as_instance, {}),
        ("container", aws.as_container, {}),
        ("config", {}, {"config": aws.issue("config").ini}),
        ("process", {}, {"config": process_setting(rowfs, aws.issue("process"))}),
        ("credentials", {}, {"credentials": "[default]\n" + aws.issue("credentials").ini}),
        ("a.jwt as pod", web_identity(rowfs, "a.jwt"), {}),
        ("base as reader", {}, {"config": ROLE + "source_profile = base\n"}),
        ("environment", aws.issue("environment").environment, {}),
    ]
    for who, variables, lines in sources:
        rowfs.env |= variables
        files = {name: text + lines.get(name, "") for name, text in files.items()}
        write_aws_files(rowfs, **files)
        assert reader(rowfs, aws) == who == botocores_choice(rowfs, aws)


def test_roles_chain_and_pass_on_their_settings(rowfs, aws):
    write_aws_files(
        rowfs,
        config="[default]\nrole_arn = arn:aws:iam::1:role/last\nsource_profile = middle\n"
        "external_id = a&b c\nduration_seconds = 900\nrole_session_name = me\n"
        "[profile middle]\nrole_arn = middle\nsource_profile = first\n"
        "[profile first]\n" + process_setting(rowfs, aws.issue("first")),
    )
    assert reader(rowfs, aws) == "first as middle as last"
    wanted = {"ExternalId": "a&b c", "DurationSeconds": "900", "RoleSessionName": "me"}
    assert aws.assumed[-1].items() >= wanted.items()


@pytest.mark.parametrize(
    ("setting", "who"),
    [
        ("credential_source = Environment", "environment"),
        ("credential_source = EcsContainer", "container"),
        ("credential_source = Ec2InstanceMetadata", "instance"),
        ("source_profile = work", "own"),
    ],
)
def test_a_role_takes_the_source_that_it_names(rowfs, aws, setting, who):
    rowfs.env |= aws.issue("environment").environment | aws.as_container | aws.as_instance
    rowfs.env |= web_identity(rowfs, "jwt")
    write_aws_files(rowfs, config=f"[profile work]\n{ROLE}{setting}\n{aws.issue('own').ini}")
    assert reader(rowfs, aws, "s3://work@bucket/a.bin") == f"{who} as reader"


def test_minio_accepts_the_signature_of_a_role_request(rowfs, minio, minio_env):
    rowfs.env["AWS_PROFILE"] = "overruled"
    write_aws_files(rowfs, config=f"[profile work]\n{ROLE}credential_source = Environment")
    uri = minio.put("a.bin", DATA).replace("//", "//work@")
    add(rowfs, uri)
    assert first_row(rowfs).stdout == DATA
    rowfs.env["AWS_SECRET_ACCESS_KEY"] = "mistyped"
    assert "the token service, asked for arn:aws" in add(rowfs, uri, status=1)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("sso_session = s", '"credential_process = aws configure export-credentials --profile'),
        ("sso_start_url = s", "uses sso_start_url, which rowfs does not support"),
        ("login_session = s", "uses login_session"),
        (ROLE + "source_profile = sso", "profile 'sso' uses sso_session"),
        (ROLE + "source_profile = default\nmfa_serial = 1", "uses mfa_serial"),
        (ROLE, "needs one of source_profile and credential_source"),
        (ROLE + "source_profile = circle", "leads in a circle"),
        (ROLE + "source_profile = typo", "profile 'typo' is in neither"),
        (ROLE + "source_profile = bare", "'bare', the source of the AWS profile 'default', has no"),
        (ROLE + "credential_source = typo", "is none of Environment"),
        (ROLE + "web_identity_token_file = /none", "/none"),
        ("credential_process = false secret", "the credential_process 'false' failed"),
        ("credential_process = /none secret", "the credential_process '/none'"),
        ("credential_process = 'secret", "not a valid command line"),
        ("credential_process = echo secret; true", "gives no JSON object"),
        ("credential_process = echo '{\"Version\": 2}'", "another Version than 1"),
        ("credential_process = echo '{\"Version\": 1}'", "gives no access key id"),
        ("credential_process = yes", "did not end"),
    ],
)
def test_a_source_that_fails_is_never_passed_over(rowfs, aws, settings, cause):
    rowfs.env |= aws.as_container
    others = (
        "[profile sso]\nsso_session = s\n[profile bare]\n"
        f"[profile circle]\n{ROLE}source_profile = circle\n"
    )
    write_aws_files(rowfs, config=f"{others}[default]\n{settings}\n{aws.issue('other').ini}")
    message = add(rowfs, OBJECT, status=1)
    assert cause in message
    assert "secret" not in message
    assert aws.log == []


def test_a_credential_process_that_hangs_is_ended(rowfs, aws, tmp_path):
    rowfs.env["ROWFS_TIMEOUT"] = "1"
    command = f"sh -c 'echo $$ > {tmp_path}/pid; exec sleep 100'"
    write_aws_files(rowfs, config=f"[default]\ncredential_process = {command}\n")
    assert "credential" in add(rowfs, OBJECT, status=1)
    assert not os.path.exists(f"/proc/{int((tmp_path / 'pid').read_text())}")


@pytest.mark.once
def test_the_library_runs_a_credential_process_during_a_read(rowfs, aws):
    write_aws_files(rowfs, config=f"[default]\n{process_setting(rowfs, aws.issue('me'))}")
    add(rowfs, OBJECT)
    table = "rowfs.open('c.rowfs', cache_dir='empty')['t']"
    script = f"import rowfs; print({table}.fetch_blob_files('data', [0])[0].read(9).hex())"
    options = {"env": python_environment(rowfs), "cwd": rowfs.directory, "timeout": 60}
    output = subprocess.check_output([sys.executable, "-c", script], text=True, **options)
    assert bytes.fromhex(output) == DATA[:9]


def test_a_containers_token_is_sent_past_the_proxy(rowfs, aws, other_server, tmp_path):
    (tmp_path / "token").write_text("from the file")
    rowfs.env |= aws.as_container | {
        "AWS_CONTAINER_AUTHORIZATION_TOKEN": "overruled",
        "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE": str(tmp_path / "token"),
        "http_proxy": other_server.url,
    }
    add(rowfs, OBJECT, status=1)
    assert [request.headers["Authorization"] for request in aws.log] == ["from the file"]
    assert all("/bucket" in request.path for request in other_server.log)


@pytest.mark.parametrize("refused", [Response(405), Response(NO_ANSWER, stalls=10)])
def test_an_instance_without_sessions_is_asked_the_old_way(rowfs, aws, refused):
    rowfs.env |= aws.as_instance
    assert reader(rowfs, aws) == "instance"
    assert aws.log[1].headers["X-aws-ec2-metadata-token"] == aws.SESSION
    aws.hook = lambda request, response: request.method == "PUT" and refused
    assert reader(rowfs, aws) == "instance"


def test_a_machine_without_a_role_is_anonymous_and_one_with_a_broken_role_is_not(rowfs, aws):
    rowfs.env |= aws.as_instance | {"AWS_EC2_METADATA_DISABLED": "True"}
    assert "no AWS keys were found" in add(rowfs, OBJECT, status=1)
    assert not any("latest" in request.path for request in aws.log)
    rowfs.env |= aws.as_instance
    aws.hook = lambda request, response: request.path == aws.ROLES and Response(404)
    assert "no AWS keys were found" in add(rowfs, OBJECT, status=1)
    aws.hook = lambda request, response: request.path.endswith("worker") and Response(403)
    assert "the instance metadata service: access denied" in add(rowfs, OBJECT, status=1)


@pytest.mark.parametrize("skew", [-7200, 7200])
def test_a_wrong_clock_costs_one_refusal_from_each_service(rowfs, aws, skew):
    aws.skew = skew
    keys = aws.issue("me", permanent=True)
    write_aws_files(rowfs, config=f"[default]\n{ROLE}source_profile = default\n{keys.ini}")
    assert reader(rowfs, aws) == "me as reader"
    assert [request.status for request in aws.log][:4] == [403, 200, 403, 200]
    assert len(aws.assumed) == 1


class Reading:
    """A mount of many objects, each read of which asks the server."""

    def __init__(self, rowfs, aws, lifetime=3600):
        self.files = {name[3:]: data for name, data in random_files(200, KIB).items()}
        for name, data in self.files.items():
            aws.put(f"many/{name}", data)
        aws.page_size = 1000
        add(rowfs, "s3://many")
        self.point = rowfs.mount("c.rowfs", "--only", "t", "--lookahead=0", "--no-fill")
        aws.lifetime = lifetime
        self.read_one()
        aws.lifetime = 3600

    def read_one(self):
        name, data = self.files.popitem()
        assert (self.point / name).read_bytes() == data


def is_for_keys(request):
    return request.method == "POST" or request.path == "/container"


@contextmanager
def keys_withheld(aws):
    """Gives an Event that is set once they have been asked for."""
    asked, released = threading.Event(), threading.Event()

    def withhold(request, response):
        if is_for_keys(request):
            asked.set()
            released.wait()

    aws.hook = withhold
    try:
        yield asked
    finally:
        released.set()


def test_keys_are_renewed_ahead_and_no_read_waits_for_that(rowfs, aws):
    rowfs.env |= web_identity(rowfs, "first")
    reading = Reading(rowfs, aws, lifetime=6)
    web_identity(rowfs, "second")
    with keys_withheld(aws) as asked:
        while not asked.wait(0.05):
            reading.read_one()
        reading.read_one()
    wait_until(lambda: reading.read_one() or "second as pod" in aws.readers)
    assert {request.status for request in aws.log} == {200, 206}


def test_other_servers_are_read_while_keys_are_awaited(rowfs, aws, http_server):
    rowfs.env |= aws.as_container
    (http_server.root / "b.bin").write_bytes(DATA[::-1])
    add(rowfs, OBJECT, f"{http_server.url}/b.bin")
    point = rowfs.mount("c.rowfs", "--only", "t", "--cache-dir", "empty", "--lookahead=0")
    with keys_withheld(aws) as asked:
        waiting = subprocess.Popen(["cat", point / "a.bin"], stdout=subprocess.PIPE)
        assert asked.wait(20)
        assert (point / "b.bin").read_bytes() == DATA[::-1]
        assert waiting.poll() is None
    assert waiting.communicate()[0] == DATA


@pytest.mark.parametrize("source", ["file", "process", "container", "instance"])
def test_keys_that_the_server_rejects_are_replaced_under_a_mount(rowfs, aws, source):
    def renew():
        aws.expire_all()
        if source == "file":
            write_aws_files(rowfs, credentials=f"[default]\n{aws.issue(source).ini}")
        if source == "process":
            write_aws_files(rowfs, config=f"[default]\n{process_setting(rowfs, aws.issue(source))}")

    rowfs.env |= {"container": aws.as_container, "instance": aws.as_instance}.get(source, {})
    renew()
    reading = Reading(rowfs, aws)
    for _ in range(3):
        renew()
        reading.read_one()
    assert [request.status for request in aws.log].count(400) == 3
    assert aws.readers == {source}


def test_a_renewal_outlasts_a_hiccup_and_names_a_lasting_failure(rowfs, aws):
    rowfs.env |= web_identity(rowfs, "jwt")
    reading = Reading(rowfs, aws)
    aws.expire_all()
    faults = [Response(503), refusal(400, "Throttling"), Response(NO_ANSWER, resets=True)]
    aws.hook = lambda request, response: is_for_keys(request) and faults and faults.pop()
    reading.read_one()

    aws.expire_all()
    aws.hook = lambda request, response: is_for_keys(request) and refusal(403, "AccessDenied")
    with fails_with_eio():
        reading.read_one()
    assert f"the token service, asked for {ARN}pod" in rowfs.stats(reading.point)["last_error"]
    aws.hook = None
    reading.read_one()


def test_a_renewal_never_changes_to_another_source(rowfs, aws):
    rowfs.env |= aws.as_container | {"ROWFS_TIMEOUT": "2"}
    write_aws_files(rowfs, credentials=f"[default]\n{aws.issue('me').ini}")
    reading = Reading(rowfs, aws)
    aws.expire_all()
    write_aws_files(rowfs, credentials="")
    with fails_with_eio():
        reading.read_one()
    assert "the credentials file no longer gives" in rowfs.stats(reading.point)["last_error"]
    assert aws.readers == {"me"}


@pytest.mark.parametrize("before", ["  region =\n", "  s3 =\n    addressing_style = path\n"])
def test_only_deeper_lines_are_parts_of_a_setting(rowfs, aws, before):
    write_aws_files(rowfs, config=f"[default]\n{before}{indent(aws.issue('me').ini, '  ')}")
    assert reader(rowfs, aws) == "me" == botocores_choice(rowfs, aws)


def test_relative_paths_in_settings_serve_a_mount_and_its_refreshes(rowfs, minio):
    key, secret = (rowfs.env.pop(f"AWS_{name}") for name in ("ACCESS_KEY_ID", "SECRET_ACCESS_KEY"))
    keys = {"Version": 1, "AccessKeyId": key, "SecretAccessKey": secret}
    (rowfs.directory / "keys.json").write_text(json.dumps(keys))
    (rowfs.directory / "config").write_text("[default]\ncredential_process = cat keys.json\n")
    rowfs.env["AWS_CONFIG_FILE"] = "config"
    minio.put("a.bin", DATA)
    add(rowfs, minio.url)
    point = rowfs.mount("c.rowfs", "--refresh", "1s")
    assert (point / "t/a.bin").read_bytes() == DATA
    minio.put("b.bin", DATA)
    wait_until((point / "t/b.bin").exists)
