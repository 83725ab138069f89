from types import SimpleNamespace

from ykui.playback.state import Status
from ykui.tui.widgets import request


def test_a_slow_value_lags_behind_a_step_and_then_catches_up(monkeypatch):
    monkeypatch.setattr(request, "_SLOW", -1)
    first, second = (SimpleNamespace(version=version, status=Status.PAUSED) for version in (1, 2))
    kept = request.DeferredValue()
    assert kept.get(first, lambda: "old") == "old"
    assert kept.get(second, lambda: "new") == "old"
    assert kept.catch_up(second, lambda: "new")
    assert kept.get(second, lambda: "newer") == "new"
    assert not kept.catch_up(second, lambda: "newer")
