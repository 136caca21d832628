"""A host with several addresses, as S3 has. The name is in a hosts file that only rowfs sees."""

import os
import subprocess
from contextlib import ExitStack

import pytest
from support.archives import write_files
from support.harness import files_below
from support.servers import HttpServer, Response

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="replacing /etc/hosts takes root")

FILES = {f"{number:02}": bytes([number]) * 100 for number in range(40)}
WITH_OWN_HOSTS = 'mount --bind hosts /etc/hosts && exec "$@"'


def test_requests_go_to_many_addresses_and_past_one_that_fails(rowfs, tmp_path):
    write_files(tmp_path / "served", FILES)
    with ExitStack() as stack:
        servers, port = [], 0
        for number in range(1, 9):
            server = HttpServer(tmp_path / "served", address=(f"127.0.0.{number}", port))
            servers.append(stack.enter_context(server))
            port = server.server_port
        servers[0].hook = lambda request, response: Response(503, {"Connection": "close"})
        hosts = "".join(f"{server.server_address[0]} store.test\n" for server in servers)
        (tmp_path / "hosts").write_text(hosts)

        for command in [
            ["add", "c.rowfs", "t", f"http://store.test:{port}/{{00..39}}", "--from=files"],
            ["export", "c.rowfs", "t", "out"],
        ]:
            subprocess.run(
                ["unshare", "--mount", "sh", "-c", WITH_OWN_HOSTS, "sh", rowfs.binary, *command],
                env=rowfs.env | {"RESOLV_MULTI": "on"},
                cwd=tmp_path,
                check=True,
            )
    assert files_below(tmp_path / "out") == FILES
    assert sum(bool(server.log) for server in servers[1:]) >= 2
