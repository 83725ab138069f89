"""ykui's plugin for pytest. docs/python.md describes it.

Every run of pytest loads this file, so it imports the rest of ykui only when a test asks for a fixture.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from ykui.workbench.fixtures import BenchmarkFixture, GoldenFixture


def pytest_addoption(parser: pytest.Parser) -> None:
    help_text = "Let yk_golden write the goldens that are missing, and ykui's own that differ."
    parser.getgroup("ykui").addoption("--yk-update", action="store_true", help=help_text)


@pytest.fixture
def yk_golden(request: pytest.FixtureRequest) -> GoldenFixture:
    """yk_golden(scenario, policy=None) compares a run with its golden trace. Only --yk-update writes one."""
    from ykui.workbench.fixtures import GoldenFixture

    return GoldenFixture(request)


@pytest.fixture
def yk_benchmark(request: pytest.FixtureRequest, benchmark: Any) -> BenchmarkFixture:  # pip install pytest-benchmark
    """yk_benchmark(scenario, policy=None) times whole runs, each from a fresh state, and checks their outcome."""
    from ykui.workbench.fixtures import BenchmarkFixture

    return BenchmarkFixture(request, benchmark)


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter) -> None:
    """The fixtures leave their remarks as properties of the test, which arrive here even from xdist's workers."""
    reports = [*terminalreporter.getreports("passed"), *terminalreporter.getreports("failed")]
    remarks = [text for report in reports for name, text in getattr(report, "user_properties", ()) if name == "ykui"]
    if remarks:
        terminalreporter.section("ykui")
    for remark in remarks:
        terminalreporter.write_line(remark)
