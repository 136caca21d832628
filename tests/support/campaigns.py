"""The fault campaign: tests that run a quick slice by default, and at length under --campaign."""

from collections import Counter

import pytest


class Campaign:
    """How much one test should try, and a tally of what it did."""

    def __init__(self, request):
        self.full = request.config.getoption("campaign")
        self.properties = request.node.user_properties

    def size(self, quick, full):
        return full if self.full else quick

    def count(self, what, number=1):
        """Adds to a total that the whole campaign prints at its end, if this test passes."""
        self.properties.append((what, number))


@pytest.fixture
def campaign(request):
    return Campaign(request)


def pytest_addoption(parser):
    parser.addoption(
        "--campaign", action="store_true", help="run only the fault campaign, at its full size"
    )


def pytest_collection_modifyitems(config, items):
    if not config.getoption("campaign"):
        return
    config.hook.pytest_deselected(items=[it for it in items if "campaign" not in it.fixturenames])
    items[:] = [item for item in items if "campaign" in item.fixturenames]
    for item in items:
        item.add_marker(pytest.mark.timeout(3600), append=False)


def pytest_terminal_summary(terminalreporter, config):
    if not config.getoption("campaign"):
        return
    totals = Counter()
    for report in terminalreporter.stats.get("passed", []):
        for what, number in report.user_properties:
            totals[what] += number
    terminalreporter.section("campaign")
    for what, number in sorted(totals.items()):
        terminalreporter.line(f"{number:>14,} {what}")
