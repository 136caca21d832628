"""A pytest plugin, for CI, that makes a skipped test a failed one: `pytest -p no_skips`."""

import pytest


def refuse_skip(report):
    if report.skipped and not hasattr(report, "wasxfail"):
        reason = report.longrepr[-1]
        # With no corpus, a test of each of its files has no cases, which pytest calls a skip.
        if "got empty parameter set" not in reason:
            report.outcome = "failed"
            report.longrepr = f"no test may be skipped here. {reason}"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return refuse_skip((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return refuse_skip((yield))
