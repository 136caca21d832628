"""Reading over HTTP(S) from servers that are well-behaved, limited or faulty."""

import itertools
import os
import select
import socket
import threading
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from rowfs_bench.link import make_certificate
from support.archives import write_files
from support.servers import (
    NO_ANSWER,
    Handler,
    HttpServer,
    Response,
    file_response,
    http_server,
    other_server,
)
from support.stores import DATA, add, exported, first_row, paths, stored_bytes, write_logins

SECRET = "s3cr3t-value"


@pytest.fixture
def url(rowfs, http_server):
    rowfs.env["ROWFS_TIMEOUT"] = "2"
    (http_server.root / "a.bin").write_bytes(DATA)
    return f"{http_server.url}/a.bin"


@pytest.fixture
def tls_server(rowfs, http_server):
    """Serves the files of `http_server`, and `rowfs` trusts it."""
    make_certificate(pem := rowfs.directory / "server.pem")
    rowfs.env["SSL_CERT_FILE"] = str(pem)
    with HttpServer(http_server.root, pem) as server:
        yield server


@pytest.fixture
def mirror(other_server):
    (other_server.root / "a.bin").write_bytes(DATA)
    return other_server


def without(*names):
    def hook(request, response):
        for name in names:
            response.headers.pop(name, None)

    return hook


def basic(user, password):
    return "Basic " + b64encode(f"{user}:{password}".encode()).decode()


def redirect_to(location):
    return lambda request, response: Response(302, {"Location": location})


def test_a_range_of_urls_keeps_its_order_and_query(rowfs, http_server):
    files = {f"caf\u00e9 {i}.bin": b"x" * i for i in (2, 1, 0)}
    write_files(http_server.root, files)
    add(rowfs, f"{http_server.url}/caf\u00e9 {{2..0}}.bin?v=1&sig={SECRET}")
    assert paths(rowfs) == list(files)
    assert {request.query for request in http_server.log} == {f"v=1&sig={SECRET}"}
    assert exported(rowfs) == files


def test_many_requests_share_a_bounded_number_of_connections(rowfs, http_server):
    write_files(http_server.root, {f"{i:03}": b"x" for i in range(600)})
    add(rowfs, http_server.url + "/{000..599}", "--ext", ".bin")
    assert len(paths(rowfs)) == 600
    assert 1 < http_server.connections <= 320


def test_a_broken_response_resumes_where_it_ended(rowfs, http_server, url):
    add(rowfs, url)
    http_server.log.clear()
    http_server.hook = lambda request, response: setattr(response, "cut_after", 70_000)
    assert first_row(rowfs).stdout == DATA
    assert http_server.bytes_sent == len(DATA)


@pytest.mark.parametrize("status", [408, 429, 500, 503])
def test_a_passing_fault_is_retried(rowfs, http_server, url, status):
    turns = itertools.cycle([Response(status, body=b"busy"), Response(status), None])
    http_server.hook = lambda request, response: next(turns)
    add(rowfs, url)
    assert first_row(rowfs).stdout == DATA


def test_a_lasting_fault_ends_with_its_cause(rowfs, http_server, url):
    rowfs.env["ROWFS_TIMEOUT"] = "1"
    http_server.hook = lambda request, response: Response(503)
    assert f"{url}: the server is unavailable (HTTP 503)" in add(rowfs, url, status=1)
    assert 2 < len(http_server.log) < 10


def test_a_dripping_connection_is_replaced(rowfs, http_server, url):
    add(rowfs, url)
    http_server.log.clear()
    http_server.hook = lambda request, response: (
        None if http_server.log else setattr(response, "drips", (10, 0.1))
    )
    assert first_row(rowfs).stdout == DATA
    assert 0 < http_server.log[-1].range[0] < 1000


def test_a_retry_avoids_the_kept_connections_when_they_fall_silent(rowfs, http_server, url):
    def meet(request, response):
        kept.add(threading.current_thread())  # each connection has its own
        together.wait()

    kept, together = set(), threading.Barrier(12, timeout=20)
    write_files(http_server.root, {f"{i}.bin": b"%d" % i for i in range(13)})
    add(rowfs, http_server.url + "/{0..12}.bin")
    rowfs.env["ROWFS_TIMEOUT"] = "4"
    point = rowfs.mount("c.rowfs", "--only", "t", "--lookahead=0", "--no-fill")
    http_server.hook = meet
    with ThreadPoolExecutor(12) as pool:
        assert all(pool.map(lambda i: (point / f"{i}.bin").read_bytes(), range(12)))
    http_server.hook = lambda request, response: (
        threading.current_thread() in kept and Response(NO_ANSWER, stalls=60)
    )
    assert (point / "12.bin").read_bytes() == b"12"
    assert [request.status for request in http_server.log[-3:]] == [206, NO_ANSWER, 206]


def test_a_range_of_an_unstated_whole_is_read_but_tells_no_size(rowfs, http_server, url):
    def hide_size(request, response):
        if request.method == "HEAD":
            return Response(405)
        response.headers["Content-Range"] = "bytes {}-{}/*".format(*request.range)
        return response

    add(rowfs, url)
    http_server.hook = hide_size
    assert first_row(rowfs, "--cache-dir", "empty").stdout == DATA
    assert "does not tell its size" in add(rowfs, url, status=1)


def test_a_silent_server_is_given_up(rowfs, http_server, url):
    rowfs.env["ROWFS_TIMEOUT"] = "1"
    released = threading.Event()
    http_server.hook = lambda request, response: released.wait() and None
    try:
        assert f"{url}: timed out" in add(rowfs, url, status=1)
    finally:
        released.set()


@pytest.mark.parametrize("status", [200, 405, 501])
def test_a_server_without_a_useful_head_is_read(rowfs, http_server, url, status):
    (http_server.root / "empty").write_bytes(b"")
    http_server.hook = lambda request, response: request.method == "HEAD" and Response(status)
    add(rowfs, http_server.url + "/{a.bin,empty}")
    assert exported(rowfs) == {"a.bin": DATA, "empty": b""}


def test_a_server_that_ignores_range_gives_the_right_bytes(rowfs, http_server, url):
    add(rowfs, url)
    http_server.hook = lambda request, response: Response(
        200, {"ETag": response.headers["ETag"]}, DATA
    )
    done = first_row(rowfs, "--offset", 200_000, "--length", 1000)
    assert done.stdout == DATA[200_000:201_000]
    assert "ignores Range" in done.stderr


def test_a_server_that_caps_ranges_is_asked_for_the_rest(rowfs, http_server, url):
    def cap(request, response):
        first, response.body = request.range[0], response.body[:50_000]
        last = first + len(response.body) - 1
        response.headers["Content-Range"] = f"bytes {first}-{last}/{len(DATA)}"

    add(rowfs, url)
    http_server.hook = cap
    assert first_row(rowfs).stdout == DATA


@pytest.mark.parametrize(
    ("headers", "cause"),
    [
        ({"Content-Range": f"bytes 1-1000/{len(DATA)}"}, "a range from byte 1 when asked"),
        ({"Content-Range": f"bytes 0-9/{len(DATA)}"}, "without a valid Content-Range"),
        ({"Content-Range": "bytes 0-999/5000"}, "changed since it was indexed"),
        ({"ETag": '"another"'}, "changed since it was indexed"),
        ({"Content-Encoding": "gzip"}, "sends it compressed"),
    ],
)
def test_a_wrong_response_gives_no_bytes(rowfs, http_server, url, headers, cause):
    def spoil(request, response):
        right = response.headers | {"Content-Range": f"bytes 0-999/{len(DATA)}"}
        return Response(206, right | headers, bytes(1000))

    add(rowfs, url)
    http_server.hook = spoil
    done = first_row(rowfs, "--length", 1000, status=1)
    assert f"{url}: " in done.stderr
    assert cause in done.stderr
    assert done.stdout == b""


@pytest.mark.parametrize(
    "hook",
    [None, without("ETag"), lambda request, response: response.headers.update(ETag='W/"same"')],
    ids=["strong", "none", "weak"],
)
def test_a_replaced_object_is_not_read(rowfs, http_server, url, hook):
    http_server.hook = hook
    add(rowfs, url)
    assert first_row(rowfs, "--length", 10).stdout == DATA[:10]
    (http_server.root / "a.bin").write_bytes(DATA[::-1])
    os.utime(http_server.root / "a.bin", (1, 1))
    done = first_row(rowfs, "--offset", 250_000, status=1)
    assert f"{url}: changed since it was indexed" in done.stderr


def test_an_object_with_no_version_is_new_to_each_refresh(rowfs, http_server, url):
    http_server.hook = without("ETag", "Last-Modified")
    add(rowfs, url)
    assert first_row(rowfs).stdout == DATA
    (http_server.root / "a.bin").write_bytes(DATA[::-1])
    rowfs.run("refresh", "c.rowfs")
    assert first_row(rowfs).stdout == DATA[::-1]


def test_https_checks_the_certificate_and_never_falls_back(rowfs, tls_server, url):
    pem, secure = rowfs.env.pop("SSL_CERT_FILE"), f"{tls_server.url}/a.bin"
    assert "certificate is not trusted" in add(rowfs, secure, status=1)
    for name in ["SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"]:
        rowfs.env[name] = pem
        add(rowfs, secure)
        rowfs.env[name] = "overruled-by-the-next"
    rowfs.env[name] = pem
    assert first_row(rowfs).stdout == DATA
    tls_server.hook = redirect_to(url)
    assert "not encrypted" in add(rowfs, secure, status=1)


def test_a_missing_file_of_authorities_is_named(rowfs, tls_server):
    rowfs.env["SSL_CERT_FILE"] = "missing.pem"
    message = add(rowfs, f"{tls_server.url}/a.bin", status=1)
    assert f"{rowfs.directory}/missing.pem is not a readable file" in message


def test_later_connections_resume_tls_and_read_no_authorities(rowfs, tls_server):
    def remove_authorities(request, response):
        Path(rowfs.env["SSL_CERT_FILE"]).unlink(missing_ok=True)

    write_files(tls_server.root, {f"{i}": b"x" for i in range(9)})
    tls_server.hook = remove_authorities
    tls_server.delay = 0.2  # keeps each connection busy until the others have begun
    add(rowfs, tls_server.url + "/{0..8}", "--ext", ".bin")
    assert tls_server.connections > 2
    # A ticket serves once, so how many more resume depends on when the next ones arrive.
    assert tls_server.socket.context.session_stats()["hits"] > 0


def test_redirects_end_and_stay_on_http(rowfs, http_server, url):
    http_server.hook = redirect_to("again")
    assert "more than 10 redirects" in add(rowfs, url, status=1)
    http_server.hook = redirect_to((http_server.root / "a.bin").as_uri())
    assert "redirects to no http or https URL" in add(rowfs, url, status=1)


def test_a_remembered_link_that_dies_is_found_again(rowfs, http_server, mirror, url):
    (http_server.root / "a.bin").write_bytes(large := DATA * 30)
    (mirror.root / "a.bin").write_bytes(large)
    http_server.hook = redirect_to(f"{mirror.url}/a.bin")
    with open(rowfs.mount(url, "--from", "files", "--ext", ".bin") / "a.bin", "rb") as file:
        assert file.read(10) == large[:10]
        http_server.hook, mirror.hook = None, lambda request, response: Response(503)
        assert file.read() == large[10:]


@pytest.mark.parametrize("variable", ["http_proxy", "HTTP_PROXY", "ALL_PROXY"])
def test_a_proxy_is_used_unless_the_host_is_exempt(rowfs, http_server, mirror, url, variable):
    mirror.hook = lambda request, response: file_response(request, mirror.root / "a.bin")
    rowfs.env[variable] = mirror.url.replace("//", f"//me:{SECRET}@")
    add(rowfs, url)
    assert {request.target for request in mirror.log} == {url}
    assert mirror.log[0].headers["Proxy-Authorization"] == basic("me", SECRET)
    assert http_server.log == []
    rowfs.env["NO_PROXY"] = "127.0.0.1"
    assert first_row(rowfs, "--cache-dir", "empty").stdout == DATA
    assert {request.headers["Proxy-Authorization"] for request in http_server.log} == {None}


class Tunnel(Handler):
    """Takes each CONNECT to the server's `upstream`, whatever host it names."""

    def do_CONNECT(self):
        self.server.log.append(self.path)
        self.close_connection = True
        with socket.create_connection(self.server.upstream) as upstream:
            self.wfile.write(b'HTTP/1.1 200 OK\r\nETag: "of the proxy"\r\n\r\n')
            peers = {self.connection: upstream, upstream: self.connection}
            while data := (ready := select.select(peers, [], [])[0][0]).recv(65536):
                peers[ready].sendall(data)


def test_https_is_tunnelled_through_a_proxy(rowfs, mirror, tls_server, url):
    mirror.RequestHandlerClass, mirror.upstream = Tunnel, tls_server.server_address
    rowfs.env["https_proxy"] = mirror.url
    add(rowfs, f"{tls_server.url}/a.bin")
    assert first_row(rowfs, "--cache-dir", "empty").stdout == DATA
    assert mirror.log == [f"127.0.0.1:{tls_server.server_port}"] * tls_server.connections


def test_a_proxys_refusal_is_named_and_not_retried(rowfs, mirror, url):
    mirror.hook = lambda request, response: Response(407)
    rowfs.env["HTTPS_PROXY"] = mirror.url.replace("//", f"//me:{SECRET}@")
    message = add(rowfs, url.replace("http:", "https:"), status=1)
    assert "the proxy refused to connect to https://127.0.0.1" in message
    assert SECRET not in message
    assert [request.method for request in mirror.log] == ["CONNECT"]


def test_the_longest_prefix_gives_a_login_to_its_own_server_only(rowfs, http_server, mirror):
    write_logins(
        rowfs,
        f"# ours\n[{http_server.url}]\nuser = me\npassword = a#b; c\\d\n"
        f"[{http_server.url}/team/]\ntoken = {SECRET}\n",
    )
    http_server.hook = redirect_to(f"{mirror.url}/a.bin")
    add(rowfs, *(f"{http_server.url}/{name}.bin" for name in ["a", "team/b", "teams/c"]))
    assert {(request.path, request.headers["Authorization"]) for request in http_server.log} == {
        ("/a.bin", basic("me", "a#b; c\\d")),
        ("/team/b.bin", f"Bearer {SECRET}"),
        ("/teams/c.bin", basic("me", "a#b; c\\d")),
    }
    assert {request.headers["Authorization"] for request in mirror.log} == {None}


def test_a_replaced_token_is_picked_up(rowfs, http_server, url, tmp_path):
    def use_token(token):
        (tmp_path / "token").write_text(f"{token}\n")
        http_server.hook = lambda request, response: (
            request.headers["Authorization"] != f"Bearer {token}" and Response(401)
        )

    use_token("first")
    write_logins(rowfs, f"[{http_server.url}]\ntoken_file = {tmp_path}/token\n")
    point = rowfs.mount(url, "--from", "files", "--ext", ".bin")
    use_token("second")
    assert (point / "a.bin").read_bytes() == DATA
    assert 401 in {request.status for request in http_server.log}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"[http://h.test]\n{SECRET}\n", "has a line that is neither"),
        (f"[http://me:{SECRET}@h.test]\ntoken = a\n", "must be a URL with no login"),
        (f"[http://h.test]\ntokn = {SECRET}\n", "[http://h.test]: has no token"),
    ],
)
def test_a_faulty_file_of_logins_is_named_but_not_quoted(rowfs, url, text, cause):
    write_logins(rowfs, text)
    message = add(rowfs, url, status=1)
    assert ".config/rowfs/credentials: " in message
    assert cause in message
    assert SECRET not in message


def test_a_login_goes_to_its_own_server_only(rowfs, http_server, mirror, url):
    http_server.hook = redirect_to(f"{mirror.url}/a.bin")
    point = rowfs.mount(url.replace("//", f"//me:{SECRET}%21@"), "--from", "files")
    assert (point / "a.bin").read_bytes() == DATA
    login = basic("me", f"{SECRET}!")
    assert {request.headers["Authorization"] for request in http_server.log} == {login}
    assert {request.headers["Authorization"] for request in mirror.log} == {None}


@pytest.mark.parametrize("query", ["X-Amz-Signature", "sig", "token"])
def test_a_signed_url_is_used_but_never_kept_or_shown(rowfs, http_server, url, query):
    signed = f"{url}?{query}={SECRET}".replace("//", f"//me:{SECRET}@")
    http_server.hook = lambda request, response: SECRET not in request.query and Response(403)
    point = rowfs.mount(signed, "--from", "files")
    assert (point / "a.bin").read_bytes() == DATA
    rowfs.unmount(point)
    messages = add(rowfs, signed) + add(rowfs, signed.replace("a.bin", "missing"), status=1)
    assert "missing" in messages
    assert SECRET not in messages
    assert SECRET.encode() not in stored_bytes(rowfs)


def test_a_catalog_gets_its_secret_again_from_allow(rowfs, http_server, url):
    http_server.hook = lambda request, response: SECRET not in request.query and Response(403)
    add(rowfs, f"{url}?sig={SECRET}")
    assert "give it with --allow URL" in first_row(rowfs, status=1).stderr
    assert first_row(rowfs, "--allow", f"{url}?sig={SECRET}").stdout == DATA


def test_a_manifest_of_signed_urls_mounts_again(rowfs, http_server, url, tmp_path):
    http_server.hook = lambda request, response: SECRET not in request.query and Response(403)
    (tmp_path / "m.csv").write_text(f"uri\n{url}?sig={SECRET}\n")
    rowfs.unmount(rowfs.mount("m.csv", "--ext", ".bin"))
    assert http_server.bytes_sent == 0
    assert (rowfs.mount("m.csv", "--ext", ".bin") / "0.bin").read_bytes() == DATA
    assert SECRET.encode() not in stored_bytes(rowfs)


def test_a_redirect_to_another_private_host_needs_leave(rowfs, http_server, mirror, url):
    elsewhere = mirror.url.replace("127.0.0.1", "localhost")
    http_server.hook = redirect_to(f"{elsewhere}/a.bin")
    assert "redirected to the private address localhost" in add(rowfs, url, status=1)
    assert mirror.log == []
    add(rowfs, url, "--allow", elsewhere)
    assert first_row(rowfs, "--allow", elsewhere).stdout == DATA


@pytest.mark.parametrize("place", ["path", "file", "host", "bucket"])
def test_a_remote_manifest_needs_leave_for_what_is_private(rowfs, http_server, mirror, place):
    rowfs.env["AWS_ENDPOINT_URL"] = mirror.url
    write_files(mirror.root, {"bucket/a.bin": DATA})
    prefix = {
        "path": mirror.root,
        "file": mirror.root.as_uri(),
        "host": mirror.url,
        "bucket": "s3://bucket",
    }[place]
    (http_server.root / "m.csv").write_text(f"uri\n{prefix}/a.bin\n")
    command = ["add", "c.rowfs", "t", f"{http_server.url}/m.csv"]
    assert "--allow PREFIX" in rowfs.fails(*command)
    assert "--allow PREFIX" in rowfs.fails(*command, "--allow", f"{prefix}/a")
    assert mirror.log == []
    rowfs.run(*command, "--allow", prefix)
    assert first_row(rowfs).stdout == DATA


def test_a_relative_reference_is_plain_text(rowfs, http_server):
    name = "50% #1?.bin"
    write_files(http_server.root, {"lists/m.csv": f"uri\n../{name}\n".encode(), name: DATA})
    rowfs.run("add", "c.rowfs", "t", f"{http_server.url}/lists/m.csv?v=a/b")
    assert first_row(rowfs).stdout == DATA


def test_a_directory_or_a_glob_is_said_to_be_beyond_http(rowfs, http_server, url):
    for name in "*.tar", "shards/":
        assert "no directories or globs" in add(rowfs, f"{http_server.url}/{name}", status=1)
    http_server.hook = lambda request, _: file_response(request, http_server.root / "a.bin")
    assert "is read as one file" in add(rowfs, f"{http_server.url}/shards/")


def test_https_to_a_plain_server_is_explained(rowfs, url):
    assert "speak https" in add(rowfs, url.replace("http:", "https:"), status=1)
