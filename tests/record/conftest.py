import pytest

from tests.support.server import Night


@pytest.fixture
def night(monkeypatch):
    monkeypatch.delenv("YKUI_TOKEN", raising=False)
    with Night("1.9") as server:
        yield server


@pytest.fixture
def path(tmp_path):
    return tmp_path / "night.ykr"
