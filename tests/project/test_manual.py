"""The manual's links, and that none of its examples goes untested."""

import ast
import re

import pytest
from support.harness import ROOT
from support.manual import MAN_PAGES, PAGES, Example, blocks

pytestmark = pytest.mark.once

NOT_RUN = {
    "it is a picture, or a grammar": [
        Example("README.md", "catalog (SQLite)"),
        Example("docs/stores.md", "[@REVISION]"),
        Example("docs/sql.md", "[OFFSET n]"),
    ],
    "it runs the tests or the benchmark": [
        Example("README.md", "./quickstart"),
        Example("docs/performance.md", "contrib/bench/run"),
        Example("docs/testing.md", "tests/campaign"),
        Example("docs/testing.md", ".ci/packages"),
        Example("docs/testing.md", ".ci/bare"),
    ],
    "it installs on this machine, which .ci/packages does on overlays": [
        Example("docs/install.md", "contrib/debian/build"),
        Example("docs/install.md", "autoreconf"),
        Example("docs/install.md", "pip wheel"),
    ],
    "it downloads packages or jars": [
        Example("docs/install.md", "python3 -m venv"),
        Example("docs/hudi.md", "PYSPARK_SUBMIT_ARGS"),
    ],
    "it needs Docker, Kubernetes or Apptainer": [
        Example("docs/containers.md", "rslave"),
        Example("docs/containers.md", "--cap-add"),
        Example("docs/containers.md", "initContainers"),
        Example("docs/containers.md", "--fusemount"),
    ],
    "it needs the machine's own fstab or systemd; test_service.py has stand-ins": [
        Example("docs/services.md", "fuse.rowfs"),
        Example("docs/services.md", "MOUNTPOINT="),
        Example("docs/services.md", "systemctl"),
    ],
    "it needs the AWS CLI, and an account with SSO": [
        Example("docs/s3.md", "export-credentials"),
    ],
}


def examples_in(module):
    calls = [node for node in ast.walk(ast.parse(module.read_text())) if isinstance(node, ast.Call)]
    ours = [call for call in calls if getattr(call.func, "id", None) == "Example"]
    return [
        Example(*map(ast.literal_eval, call.args[:2]))
        for call in ours
        if isinstance(call.args[0], ast.Constant)
    ]


def test_every_block_is_run_by_a_test_or_has_a_reason_not_to_be():
    modules = [path for path in ROOT.glob("tests/*/test_*.py") if "Example(" in path.read_text()]
    known = {(ROOT / it.page, str(it)) for module in modules for it in examples_in(module)}
    present = {(page, block) for page in PAGES + MAN_PAGES for block in blocks(page)}
    assert present - known == set()


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), (path, anchor)


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"{page.name})" not in PAGES[0].read_text()] == []
