"""Loopback mocks of cloud services, built from their documentation."""

import json
import time
import uuid
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import formatdate
from urllib.parse import parse_qsl, quote_plus
from xml.sax.saxutils import escape

import pytest
from botocore.auth import S3SigV4Auth, SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from support.archives import write_files
from support.servers import HttpServer, Response, file_response
from support.stores import DATA


def refusal(status, code, **headers):
    return Response(status, headers, f"<Error><Code>{code}</Code></Error>".encode())


def page(keys, token=None, describe=lambda key: (0, '"e"')):
    """A page of ListObjectsV2. `describe` gives a key's size and ETag."""
    contents = "".join(
        "<Contents><Key>{}</Key><Size>{}</Size><ETag>{}</ETag>".format(
            quote_plus(key), *describe(key)
        )
        + "<LastModified>2024-01-02T03:04:05.678Z</LastModified></Contents>"
        for key in keys
    )
    more = f"<NextContinuationToken>{token}</NextContinuationToken>" if token else ""
    return (
        f"<ListBucketResult><IsTruncated>{str(bool(token)).lower()}</IsTruncated>{more}{contents}"
        "<EncodingType>url</EncodingType></ListBucketResult>"
    ).encode()


def names_below(directory, prefix):
    names = (str(path.relative_to(directory)) for path in directory.rglob("*") if path.is_file())
    return sorted(name for name in names if name.startswith(prefix))


@dataclass
class Keys:
    who: str
    id: str
    secret: str
    token: str | None = None
    expires: int | None = None

    @property
    def ini(self):
        token = f"aws_session_token = {self.token}\n" if self.token else ""
        return f"aws_access_key_id = {self.id}\naws_secret_access_key = {self.secret}\n{token}"

    @property
    def environment(self):
        names = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"]
        return dict(zip(names, [self.id, self.secret, self.token or ""], strict=True))

    def fields(self, token_name):
        expiry = datetime.fromtimestamp(self.expires, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        named = {"AccessKeyId": self.id, "SecretAccessKey": self.secret, token_name: self.token}
        return named | {"Expiration": expiry}


class Aws(HttpServer):
    """S3's reads, STS, and the credentials of a container and an instance. botocore checks each
    signature.

    `issued` has all Keys, `readers` tells whose have been used for S3, and `assumed` lists STS's
    forms. Keys that it gives out last `lifetime` seconds; its clock is `skew` seconds ahead.
    """

    SESSION = "session-of-the-instance"
    ROLES = "/latest/meta-data/iam/security-credentials/"

    def __init__(self, root, certificate=None):
        super().__init__(root, certificate)
        self.issued, self.readers, self.assumed = {}, set(), []
        self.lifetime, self.skew, self.page_size = 3600, 0, 3
        self.put("bucket/a.bin", DATA)

    def put(self, path, data):
        write_files(self.root, {path: data})

    def now(self):
        return time.time() + self.skew

    def issue(self, who, permanent=False):
        keys = Keys(who, uuid.uuid4().hex, uuid.uuid4().hex)
        if not permanent:
            keys.token, keys.expires = f"{uuid.uuid4()}/+=", int(self.now() + self.lifetime)
        self.issued[keys.id] = keys
        return keys

    def expire_all(self):
        for keys in list(self.issued.values()):
            keys.expires = keys.expires and 1

    def respond(self, request):
        if request.method == "POST":
            response = self.token_service(request, dict(parse_qsl(request.body.decode())))
        elif request.path.startswith("/latest/"):
            response = self.instance(request)
        elif request.path == "/container":
            response = self.keys_as_json("container")
        else:
            response = self.s3(request)
        response.headers["Date"] = formatdate(self.now(), usegmt=True)
        return response

    def check(self, request, signer, service):
        """The Keys that signed a request, or else the refusal."""
        if "Authorization" not in request.headers:
            return refusal(403, "AccessDenied")
        terms = dict(
            term.strip(",").split("=") for term in request.headers["Authorization"].split()[1:]
        )
        key_id, _, region, *_ = terms["Credential"].split("/")
        keys, date = self.issued.get(key_id), request.headers["x-amz-date"]
        if not keys or request.headers["x-amz-security-token"] != keys.token:
            return refusal(403, "InvalidAccessKeyId")
        if abs(datetime.fromisoformat(date).timestamp() - self.now()) > 900:
            return refusal(403, "RequestTimeTooSkewed")

        amazons = [name for name in request.headers if name.lower().startswith("x-amz-")]
        names = {*terms["SignedHeaders"].split(";"), *map(str.lower, amazons)}
        url = f"http://{request.headers['Host']}{request.target}"
        headers = {name: request.headers[name] for name in names}
        again = AWSRequest(request.method, url, headers, request.body)
        again.context["timestamp"] = date
        auth = signer(Credentials(keys.id, keys.secret), service, region)
        signature = auth.signature(auth.string_to_sign(again, auth.canonical_request(again)), again)
        if terms["Signature"] != signature:
            return refusal(403, "SignatureDoesNotMatch")
        return refusal(400, "ExpiredToken") if keys.expires and keys.expires < self.now() else keys

    def s3(self, request):
        keys = self.check(request, S3SigV4Auth, "s3")
        if isinstance(keys, Response):
            return keys
        self.readers.add(keys.who)
        virtual, _, _ = request.headers["Host"].rpartition(".store.")
        place = self.root / virtual / request.path.lstrip("/")
        query = dict(parse_qsl(request.query))
        if "list-type" not in query:
            return file_response(request, place)

        def describe(key):
            return (place / key).stat().st_size, file_response(request, place / key).headers["ETag"]

        names = names_below(place, query.get("prefix", ""))
        first = int(query.get("continuation-token", 0))
        end = first + self.page_size
        return Response(200, body=page(names[first:end], end < len(names) and end, describe))

    def token_service(self, request, form):
        if form["Action"] == "AssumeRole":
            keys = self.check(request, SigV4Auth, "sts")
            if isinstance(keys, Response):
                return keys
            source = keys.who
        else:
            source = form["WebIdentityToken"]
        self.assumed.append(form)
        role = form["RoleArn"].rpartition("/")[2]
        fields = self.issue(f"{source} as {role}").fields("SessionToken")
        body = "".join(f"<{name}>{value}</{name}>" for name, value in fields.items())
        for element in ["Credentials", form["Action"] + "Result", form["Action"] + "Response"]:
            body = f"<{element}>{body}</{element}>"
        return Response(200, body=body.encode())

    def instance(self, request):
        if request.method == "PUT" and request.headers["X-aws-ec2-metadata-token-ttl-seconds"]:
            return Response(200, body=self.SESSION.encode())
        if request.headers.get("X-aws-ec2-metadata-token", self.SESSION) != self.SESSION:
            return Response(401)
        if request.path == self.ROLES + "worker":
            return self.keys_as_json("instance")
        return Response(200, body=b"worker") if request.path == self.ROLES else Response(404)

    def keys_as_json(self, who):
        return Response(200, body=json.dumps(self.issue(who).fields("Token")).encode())

    @property
    def as_container(self):
        return {"AWS_CONTAINER_CREDENTIALS_FULL_URI": f"{self.url}/container"}

    @property
    def as_instance(self):
        return {"AWS_EC2_METADATA_SERVICE_ENDPOINT": self.url, "AWS_EC2_METADATA_DISABLED": "false"}


@pytest.fixture
def aws(rowfs, tmp_path):
    """`rowfs` has it as its endpoint, but no keys. It holds DATA as s3://bucket/a.bin."""
    with Aws(tmp_path / "aws") as server:
        rowfs.env["AWS_ENDPOINT_URL"] = server.url
        yield server


class Azure(HttpServer):
    """One container of Blob Storage at `container`, with the account in the path as on an emulator,
    and directories as in a hierarchical namespace. It takes the signature `sas` only."""

    def __init__(self, root):
        super().__init__(root)
        self.container = f"{self.url}/account/container"
        self.renew()

    def renew(self):
        self.sas = f"sv=2022-11-02&sr=c&sp=rl&se=2099-01-01T00%3A00Z&sig={uuid.uuid4()}%2B%3D"

    def respond(self, request):
        if request.query.count(self.sas) != 1:
            return Response(403, {"x-ms-error-code": "AuthenticationFailed"})
        name = request.path.removeprefix("/account/container").lstrip("/")
        query = dict(parse_qsl(request.query))
        if not name:
            lists = (query.get("restype"), query.get("comp")) == ("container", "list")
            return self.listing(request, query) if lists else Response(400)
        if (self.root / name).is_dir():
            return Response(200, {"x-ms-resource-type": "directory"})
        response = file_response(request, self.root / name)
        response.headers["x-ms-blob-type"] = "BlockBlob"
        return response

    def listing(self, request, query):
        """Pages of three names, with an empty one after the first."""
        prefix = query.get("prefix", "")
        names = sorted(str(path.relative_to(self.root)) for path in self.root.rglob("*"))
        names = [name for name in names if name.startswith(prefix)]
        if "delimiter" in query:
            names = [name for name in names if "/" not in name.removeprefix(prefix)]
        pages = [names[first : first + 3] for first in range(0, len(names) + 1, 3)]
        pages.insert(1, [])
        number = int(query.get("marker", "2!0").removeprefix("2!"))
        blobs = "".join(self.entry(request, name) for name in pages[number])
        marker = f"2!{number + 1}" if number + 1 < len(pages) else ""
        body = f"<EnumerationResults><Blobs>{blobs}</Blobs><NextMarker>{marker}</NextMarker>"
        return Response(200, body=f"\ufeff{body}</EnumerationResults>".encode())

    def entry(self, request, name):
        found = file_response(request, self.root / name)
        properties = {
            "Last-Modified": formatdate((self.root / name).stat().st_mtime, usegmt=True),
            "Etag": found.headers.get("ETag", "0x0").strip('"'),
            "Content-Length": len(found.body),
        }
        if request.headers.get("x-ms-version", "") >= "2020-10-02":
            properties["ResourceType"] = "file" if found.status == 200 else "directory"
        inner = "".join(f"<{key}>{value}</{key}>" for key, value in properties.items())
        return f"<Blob><Name>{escape(name)}</Name><Properties>{inner}</Properties></Blob>"


@pytest.fixture
def azure(tmp_path):
    with Azure(tmp_path / "azure") as server:
        yield server
