import pytest


@pytest.fixture(autouse=True)
def config_folder(monkeypatch, tmp_path):
    """The user's own theme is neither read nor changed."""
    monkeypatch.setenv("YKUI_CONFIG_DIR", str(tmp_path / "config"))
    return tmp_path / "config"
