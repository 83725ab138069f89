from types import SimpleNamespace

from ykui.playback.scene import Status
from ykui.tui.panes import base as lagging


def test_a_slow_value_lags_behind_a_step_and_then_catches_up(monkeypatch):
    monkeypatch.setattr(lagging, "_QUICK", -1)
    first, second = (SimpleNamespace(version=version, status=Status.PAUSED) for version in (1, 2))
    kept = lagging.Lagging()
    assert kept.get(first, lambda: "old") == "old"
    assert kept.get(second, lambda: "new") == "old"
    assert kept.catch_up(second, lambda: "new")
    assert kept.get(second, lambda: "newer") == "new"
    assert not kept.catch_up(second, lambda: "newer")
