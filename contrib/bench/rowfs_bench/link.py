"""Runs bench-link, the server that stands for a distant bucket."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from .places import BUILD

BUCKET = "bench"
UPLOADS = "uploads"  # in the scratch directory: each PUT's body, under the SHA-1 of its path


@dataclass(frozen=True)
class Link:
    delay_ms: int = 20
    rate: int = 100  # MB/s for each connection; 0 is no limit
    tls: bool = False


@dataclass
class Server:
    process: subprocess.Popen[str]
    url: str
    env: dict[str, str]  # points any S3 client at this server, and at nothing else

    def counts(self) -> tuple[int, int]:
        """Requests and body bytes so far."""
        assert self.process.stdin
        print(file=self.process.stdin, flush=True)
        requests, sent = read_line(self.process).split()
        return int(requests), int(sent)


def read_line(process: subprocess.Popen[str]) -> str:
    assert process.stdout
    line: str = process.stdout.readline()
    if not line:
        raise ChildProcessError("bench-link has stopped")
    return line.strip()


def make_certificate(pem: Path) -> None:
    """One that is its own authority, with its key in the same file."""
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc", "-keyout", str(pem)]
    name = ["-subj", "/CN=rowfs benchmark", "-addext", "subjectAltName=IP:127.0.0.1"]
    command = ["openssl", "req", "-x509", "-days", "1", *key, *name, "-out", str(pem)]
    subprocess.run(command, check=True, capture_output=True)


@contextmanager
def serve(link: Link, directory: Path, scratch: Path) -> Iterator[Server]:
    command = [str(BUILD / "bench-link"), f"--delay={link.delay_ms}", f"--rate={link.rate}"]
    (scratch / UPLOADS).mkdir(exist_ok=True)
    command.append(f"--uploads={scratch / UPLOADS}")
    env = {
        "AWS_ACCESS_KEY_ID": "bench",
        "AWS_SECRET_ACCESS_KEY": "bench",
        "AWS_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    if link.tls:
        pem = scratch / "link.pem"
        make_certificate(pem)
        command.append(f"--tls={pem}")
        env |= dict.fromkeys(["SSL_CERT_FILE", "CURL_CA_BUNDLE", "AWS_CA_BUNDLE"], str(pem))

    pipe = subprocess.PIPE
    with subprocess.Popen([*command, directory], stdin=pipe, stdout=pipe, text=True) as process:
        url = f"{'https' if link.tls else 'http'}://127.0.0.1:{read_line(process)}"
        yield Server(process, url, env | {"AWS_ENDPOINT_URL": url})
