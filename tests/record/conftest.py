import json
import os
import shutil

import pytest

from tests.support.kubernetes import ApiServer, kubeconfig
from tests.support.server import Night


class NightClock:
    """Stands in for the module `time`. `after_sleep` is called with the new second."""

    def __init__(self, night):
        self._night = night
        self.sleeps = []
        self.after_sleep = lambda second: None

    def monotonic(self):
        return self._night.second

    def time(self):
        return self._night.start + self._night.second

    def sleep(self, seconds):
        self.sleeps.append(seconds)
        self._night.second += seconds
        self.after_sleep(self._night.second)


@pytest.fixture
def night(monkeypatch):
    monkeypatch.delenv("YKUI_TOKEN", raising=False)
    with Night("1.9") as server:
        yield server


@pytest.fixture
def path(tmp_path):
    return tmp_path / "night.ykr"


@pytest.fixture
def clock(night, monkeypatch):
    """Makes the night's second the recorder's time, so that `ykui record` never really sleeps."""
    clock = NightClock(night)
    for module in ("cli.record", "observed.client", "observed.clocks", "observed.recorder"):
        monkeypatch.setattr(f"ykui.{module}.time", clock)
    monkeypatch.setattr("ykui.observed.recorder._SECONDS_TO_WAIT_FOR_A_DUMP", 60)
    return clock


@pytest.fixture
def run(ykui, night, path, clock):
    """Records the night for a time, from its current second."""

    def record_for(duration, interval="10s"):
        return ykui("record", night.url, "-o", path, "--for", duration, "--interval", interval)

    return record_for


@pytest.fixture
def kubectl(monkeypatch, tmp_path):
    """Gives a function that makes a kubeconfig the one to use. It keeps the user's own settings away."""
    if shutil.which("kubectl") is None:
        assert not os.environ.get("CI"), "kubectl is not installed"
        pytest.skip("needs kubectl on the PATH")
    for name in ("https_proxy", "http_proxy", "all_proxy", "no_proxy", "kubernetes_service_host"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))

    def use(config):
        (tmp_path / "kubeconfig").write_text(json.dumps(config))
        monkeypatch.setenv("KUBECONFIG", str(tmp_path / "kubeconfig"))

    return use


@pytest.fixture
def api_server(kubectl):
    with ApiServer() as server:
        kubectl(kubeconfig(server))
        yield server
