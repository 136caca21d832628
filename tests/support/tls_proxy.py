"""MinIO behind TLS: a front on loopback that logs each request, and can meddle with it."""

import http.client
import ssl
import urllib.error
import urllib.request
from urllib.parse import unquote

import pytest
from rowfs_bench.link import make_certificate

from support.servers import Handler, HttpServer, Request, Response


class Forwarder(Handler):
    def do_GET(self):
        front = self.server
        path, _, query = self.path.partition("?")
        request = Request(self.command, unquote(path), query, self.headers)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        response = (front.before and front.before(request)) or self.forward(body)
        response = (front.hook and front.hook(request, response)) or response
        request.status, request.sent = response.status, len(response.body)
        front.log.append(request)

        self.send_response_only(response.status)
        for name, value in ({"Content-Length": len(response.body)} | response.headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(response.body)

    do_HEAD = do_PUT = do_POST = do_DELETE = do_GET

    def forward(self, body):
        connection = http.client.HTTPConnection(self.server.upstream)
        headers = {name: value for name, value in self.headers.items() if name != "Expect"}
        try:
            connection.request(self.command, self.path, body, headers)
            answer = connection.getresponse()
            kept = {n: v for n, v in answer.getheaders() if n != "Transfer-Encoding"}
            return Response(answer.status, kept, answer.read())
        finally:
            connection.close()


class Front(HttpServer):
    """`before`, if set, is called with each Request, and may return a Response in MinIO's place."""

    def __init__(self, directory, upstream):
        self.certificate = directory / "front.pem"
        make_certificate(self.certificate)
        self.upstream = upstream.removeprefix("http://")
        self.before = None
        super().__init__(directory / "unserved", self.certificate)
        self.RequestHandlerClass = Forwarder

    def sent(self, method):
        return [request for request in self.log if request.method == method]

    def open(self, url, **headers):
        """What someone with no keys gets for a URL: a Response, also for a refusal."""
        context = ssl.create_default_context(cafile=self.certificate)
        handlers = urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context)
        try:
            answer = urllib.request.build_opener(*handlers).open(
                urllib.request.Request(url, headers=headers)
            )
        except urllib.error.HTTPError as refusal:
            answer = refusal
        with answer:
            return Response(answer.status, dict(answer.headers), answer.read())


@pytest.fixture
def front(rowfs, minio, minio_env):
    """`rowfs` reaches the bucket `minio` through it."""
    with Front(rowfs.directory, minio_env["AWS_ENDPOINT_URL"]) as server:
        rowfs.env |= {"AWS_ENDPOINT_URL": server.url, "AWS_CA_BUNDLE": str(server.certificate)}
        yield server


def keys(bucket, prefix=""):
    """The keys in a Bucket that start with `prefix`."""
    pages = bucket.client.get_paginator("list_objects_v2").paginate(
        Bucket=bucket.name, Prefix=prefix
    )
    return [item["Key"] for page in pages for item in page.get("Contents", [])]
