"""A loopback stand-in for the Hugging Face Hub, with one repository and a host for large files."""

import json
import re
from hashlib import sha1, sha256
from urllib.parse import parse_qsl, quote, urlencode

import pytest

from support.servers import HttpServer, Response, file_response

LARGE = 1000  # from this size on, a file lies on the other host
PAGE = 3


def git_hash(data):
    return sha1(b"blob %d\0" % len(data) + data).hexdigest()


def refusal(status, code):
    return Response(status, {"X-Error-Code": code})


def as_json(value, **headers):
    return Response(200, headers, json.dumps(value).encode())


class Cdn(HttpServer):
    """Serves a link only while its signature is the current one. A link that was asked for with a
    Range serves no other."""

    signature = "first-signature"

    def link(self, request, name):
        bound = {"Range": request.headers["Range"]} if "Range" in request.headers else {}
        return f"{self.url}/{name}?{urlencode({'Signature': self.signature} | bound)}"

    def respond(self, request):
        query = dict(parse_qsl(request.query))
        bound = query.pop("Range", request.headers["Range"])
        if query != {"Signature": self.signature} or bound != request.headers["Range"]:
            return Response(403)
        return super().respond(request)


class Hub(HttpServer):
    """Serves `kind`/owner/name. With a `token`, the repository is private."""

    def __init__(self, root, cdn):
        self.cdn = cdn
        self.kind = "datasets"
        self.token = None
        self.commits = {}
        self.branches = {}
        super().__init__(root)

    def commit(self, files, branch="main"):
        commit = git_hash(repr((self.branches, files)).encode())
        self.commits[commit] = files
        self.branches[branch] = commit
        for data in files.values():
            (self.cdn.root / sha256(data).hexdigest()).write_bytes(data)
        return commit

    def respond(self, request):
        if self.token and request.headers["Authorization"] != f"Bearer {self.token}":
            return refusal(401, "RepoNotFound")
        if self.kind == "buckets":
            return self.bucket(request, self.commits[self.branches["main"]])
        prefix = "" if self.kind == "models" else f"/{self.kind}"
        route = re.fullmatch(
            rf"(?:/api/{self.kind}/owner/name/(revision|tree)|{prefix}/owner/name/(resolve)"
            r"|/api/(resolve-cache))/(refs/\w+/\w+|[^/]+)/?(.*)",
            request.path,
        )
        if not route:
            return refusal(404, "RepoNotFound")
        action, path = route[1] or route[2] or route[3], route[5]
        commit = self.branches.get(route[4], route[4])
        if commit not in self.commits:
            return refusal(404, "RevisionNotFound")
        if action == "revision":
            return as_json(
                {"id": "owner/name", "sha": commit, "lastModified": "2024-05-06T07:08:09.000Z"}
            )
        if action == "tree":
            return self.tree(request, self.commits[commit], path)
        return self.file(request, commit, path, redirect=action == "resolve")

    def bucket(self, request, files):
        hashes = {path: sha256(data).hexdigest() for path, data in files.items()}
        if route := re.fullmatch("/api/buckets/owner/name/tree/?(.*)", request.path):
            return as_json(
                [
                    {"type": "file", "path": path, "size": len(data), "xetHash": hashes[path]}
                    for path, data in sorted(files.items())
                    if path.startswith(route[1])
                ]
            )
        path = request.path.removeprefix("/buckets/owner/name/resolve/")
        if path not in files:
            return refusal(404, "EntryNotFound")
        headers = {
            "X-Xet-Hash": hashes[path],
            "X-Xet-Refresh-Route": "/",
            "X-Linked-Size": len(files[path]),
        }
        return Response(302, headers | {"Location": self.cdn.link(request, hashes[path])})

    def tree(self, request, files, folder):
        query = dict(parse_qsl(request.query))
        entries = {}
        for path, data in sorted(files.items()):
            prefix = f"{folder}/" if folder else ""
            if not path.startswith(prefix):
                continue
            child = prefix + path[len(prefix) :].split("/")[0]
            if child != path:
                entries[child] = {"type": "directory", "path": child, "oid": "0" * 40, "size": 0}
                if query.get("recursive", "").lower() != "true":
                    continue
            entry = {"type": "file", "path": path, "oid": git_hash(data), "size": len(data)}
            if len(data) >= LARGE:
                lfs = {"oid": sha256(data).hexdigest(), "size": len(data), "pointerSize": 130}
                entry |= {"oid": git_hash(b"pointer"), "lfs": lfs}
            entries[path] = entry
        if not entries:
            return refusal(404, "EntryNotFound")
        end = int(query.get("cursor", 0)) + PAGE
        following = f"{self.url}{quote(request.path)}?{urlencode(query | {'cursor': end})}"
        links = {"Link": f'<{following}>; rel="next"'} if end < len(entries) else {}
        return as_json(list(entries.values())[end - PAGE : end], **links)

    def file(self, request, commit, path, redirect):
        data = self.commits[commit].get(path)
        if data is None:
            return refusal(404, "EntryNotFound")
        content = sha256(data).hexdigest()
        headers = {"X-Repo-Commit": commit}
        if len(data) >= LARGE:
            link = self.cdn.link(request, content)
            linked = {"X-Linked-Etag": f'"{content}"', "X-Linked-Size": len(data)}
            return Response(302, headers | linked | {"Location": link})
        if redirect:
            link = f"/api/resolve-cache/{commit}/{quote(path)}"
            return Response(
                307, headers | {"X-Linked-Etag": f'"{git_hash(data)}"', "Location": link}
            )
        response = file_response(request, self.cdn.root / content)
        response.headers |= headers | {"ETag": f'"{git_hash(data)}"'}
        return response


@pytest.fixture
def hub(rowfs, tmp_path):
    with Cdn(tmp_path / "cdn") as cdn, Hub(tmp_path / "hub", cdn) as server:
        cdn.url = cdn.url.replace("127.0.0.1", "localhost")
        rowfs.env["HF_ENDPOINT"] = server.url
        yield server
