import pytest


@pytest.fixture(autouse=True)
def cache_folder(monkeypatch, tmp_path):
    """Where a sweep keeps its finished runs."""
    folder = tmp_path / "cache"
    monkeypatch.setattr("ykui.sweep.runner.user_cache_path", lambda name: folder)
    return folder
