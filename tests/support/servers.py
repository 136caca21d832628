"""Loopback servers for the tests: a plain HTTP server that can misbehave, and a real MinIO."""

import http.client
import os
import re
import select
import shutil
import socket
import ssl
import struct
import subprocess
import sys
import threading
import time
import uuid
from dataclasses import dataclass, field
from email.message import Message
from email.utils import formatdate
from hashlib import file_digest
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote

import pytest


@dataclass
class Request:
    method: str
    path: str  # decoded
    query: str
    headers: Message
    status: int = 0
    sent: int = 0  # bytes of the body
    target: str = ""  # path and query, as they came
    body: bytes = b""

    @property
    def range(self):
        """The first and last byte asked for, or None."""
        match = re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", ""))
        return match and (int(match[1]), int(match[2] or sys.maxsize))


@dataclass
class Response:
    status: int
    headers: dict = field(default_factory=dict)  # None leaves a usual one out
    body: bytes = b""
    cut_after: int | None = None  # drops the connection after this many bytes of the body
    resets: bool = False  # and does so with a TCP reset
    stalls: float = 0  # but first is silent this long, or until the client hangs up
    drips: tuple[int, float] | None = None  # sends so many bytes at a time, with this pause


NO_ANSWER = 0  # as a status: not even headers are sent


TAGS = {}  # by a file's version
HASHING = threading.Lock()


def content_tag(file, stat):
    """Each version is hashed once: many requests at a time would else stall the server."""
    version = (file.name, stat.st_ino, stat.st_size, stat.st_ctime_ns)
    with HASHING:
        if version not in TAGS:
            TAGS[version] = f'"{file_digest(file, "md5").hexdigest()}"'
            file.seek(0)
    return TAGS[version]


def file_response(request, path):
    """What a well-behaved server answers for the file at `path`. It opens that once, so that the
    tag and the bytes agree even while the file is being replaced."""
    if not path.is_file():
        return Response(404)
    with open(path, "rb") as file:
        return open_file_response(request, file)


def open_file_response(request, file):
    stat = os.fstat(file.fileno())
    tag = content_tag(file, stat)
    headers = {"ETag": tag, "Last-Modified": formatdate(stat.st_mtime, usegmt=True)}
    if request.headers.get("If-Match", tag) != tag:
        return Response(412)
    if not request.range:
        return Response(200, headers, file.read())
    first, last = request.range[0], min(request.range[1], stat.st_size - 1)
    if first > last:
        return Response(416, headers | {"Content-Range": f"bytes */{stat.st_size}"})
    body = os.pread(file.fileno(), last + 1 - first, first)
    return Response(206, headers | {"Content-Range": f"bytes {first}-{last}/{stat.st_size}"}, body)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        path, _, query = self.path.partition("?")
        request = Request(self.command, unquote(path), query, self.headers, target=self.path)
        request.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        response = self.server.respond(request)
        if self.server.hook:
            response = self.server.hook(request, response) or response
        body = b"" if self.command == "HEAD" else response.body[: response.cut_after]
        request.status, request.sent = response.status, len(body)
        self.server.log.append(request)

        time.sleep(self.server.delay)
        if response.status != NO_ANSWER:
            self.send(response, body)
        if response.cut_after is not None or response.status == NO_ANSWER:
            self.hang_up(response)

    do_HEAD = do_PUT = do_POST = do_CONNECT = do_GET

    def send(self, response, body):
        self.send_response_only(response.status)
        usual = {"Date": formatdate(usegmt=True), "Content-Length": len(response.body)}
        for name, value in (usual | response.headers).items():
            if value is not None:
                self.send_header(name, value)
        self.end_headers()
        if not response.drips:
            self.wfile.write(body)
            return
        size, pause = response.drips
        for start in range(0, len(body), size):
            self.wfile.write(body[start : start + size])
            time.sleep(pause)

    def hang_up(self, response):
        self.close_connection = True
        watch = select.poll()
        watch.register(self.connection, select.POLLIN)
        watch.poll(response.stalls * 1000)
        if response.resets:
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.connection.close()

    def log_message(self, *arguments):
        pass


class HttpServer(ThreadingHTTPServer):
    """Serves the files below `root` at `url`, with ranges and strong ETags.

    `log` lists each Request, `connections` counts those accepted, and `delay` is the seconds before
    each answer. `hook`, if set, is called as hook(request, response): it may change the Response,
    or return another.
    """

    request_queue_size = 512

    def __init__(self, root, certificate=None, address=("127.0.0.1", 0)):
        super().__init__(address, Handler)
        self.root = Path(root)
        self.root.mkdir(exist_ok=True)
        self.url = f"{'https' if certificate else 'http'}://127.0.0.1:{self.server_port}"
        self.log = []
        self.connections = 0
        self.delay = 0
        self.hook = None
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *details):
        self.shutdown()
        self.server_close()

    @property
    def bytes_sent(self):
        return sum(request.sent for request in self.log)

    def respond(self, request):
        return file_response(request, self.root / request.path.lstrip("/"))

    def process_request(self, request, client_address):
        self.connections += 1
        super().process_request(request, client_address)

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError | ssl.SSLError):
            super().handle_error(request, client_address)


@pytest.fixture
def other_server(tmp_path):
    with HttpServer(tmp_path / "other") as server:
        yield server


@pytest.fixture
def http_server(tmp_path):
    with HttpServer(tmp_path / "served") as server:
        yield server


@dataclass
class Bucket:
    """An empty bucket. `client` is boto3's, and `url` is s3://NAME."""

    client: object
    name: str

    @property
    def url(self):
        return f"s3://{self.name}"

    def put(self, key, data):
        """Stores bytes, and returns their URI."""
        self.client.put_object(Bucket=self.name, Key=key, Body=data)
        return f"{self.url}/{key}"


def wait_for_minio(process, port):
    while process.poll() is None:
        connection = http.client.HTTPConnection("127.0.0.1", port)
        try:
            connection.request("GET", "/minio/health/cluster")
            if connection.getresponse().status == 200:
                return
        except ConnectionError:
            pass
        finally:
            connection.close()
        time.sleep(0.05)
    pytest.fail(f"MinIO ended with status {process.returncode}")


@pytest.fixture(scope="module")
def minio_env(tmp_path_factory):
    """Starts MinIO, and gives the variables that point the AWS tools at it."""
    if not shutil.which("minio"):
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("minio is not on PATH: install the conda-forge package minio-server")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    home = tmp_path_factory.mktemp("minio")
    key, secret = "rowfs-test", uuid.uuid4().hex
    settings = {
        "PATH": os.environ["PATH"],
        "HOME": str(home),
        "MINIO_ROOT_USER": key,
        "MINIO_ROOT_PASSWORD": secret,
        "MINIO_BROWSER": "off",
        "MINIO_UPDATE": "off",
        "MINIO_CALLHOME_ENABLE": "off",
        "MINIO_API_REQUESTS_MAX": "1024",  # the default follows free memory
        "MINIO_CI_CD": "on",  # allows the root disk, and small buffers
    }
    command = ["minio", "server", "--quiet", "--address", f"127.0.0.1:{port}", home / "data"]
    with subprocess.Popen(command, env=settings, stdout=subprocess.DEVNULL) as process:
        try:
            wait_for_minio(process, port)
            yield {
                "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
                "AWS_ACCESS_KEY_ID": key,
                "AWS_SECRET_ACCESS_KEY": secret,
            }
        finally:
            process.kill()


@pytest.fixture(scope="module")
def minio_client(minio_env):
    import boto3
    from botocore.config import Config

    return boto3.client(
        "s3",
        endpoint_url=minio_env["AWS_ENDPOINT_URL"],
        aws_access_key_id=minio_env["AWS_ACCESS_KEY_ID"],
        aws_secret_access_key=minio_env["AWS_SECRET_ACCESS_KEY"],
        region_name="us-east-1",
        config=Config(signature_version="s3v4", proxies={}),
    )


@pytest.fixture
def minio(minio_env, minio_client, rowfs):
    """A fresh Bucket, which `rowfs` is set up to reach."""
    rowfs.env |= minio_env
    bucket = Bucket(minio_client, f"test-{uuid.uuid4().hex[:12]}")
    minio_client.create_bucket(Bucket=bucket.name)
    return bucket
