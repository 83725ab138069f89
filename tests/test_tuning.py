"""The garbage collector's settings must not keep garbage for ever, nor collect while the app is busy."""

import gc
import weakref

import pytest

from ykui import tuning


class Loop:
    def __init__(self):
        self.itself = self


@pytest.fixture
def work(monkeypatch):
    """The processor time so far, which a test sets. A full collection is always due."""
    seconds = [0.0]
    monkeypatch.setattr(tuning, "process_time", lambda: seconds[0])
    monkeypatch.setattr(tuning, "_MIDDLE_COLLECTIONS_WORTH_A_FULL_ONE", 0)
    monkeypatch.setattr(tuning, "_MANY_OBJECTS", 0)
    yield seconds
    gc.unfreeze()


def test_frozen_garbage_is_freed_once_the_app_is_idle_again(work):
    collector, loop = tuning.IdleCollector(), Loop()
    still_there = weakref.ref(loop)
    collector.collect_if_idle()
    del loop
    gc.collect()
    assert still_there() is not None

    work[0] += 1
    collector.collect_if_idle()
    assert still_there() is not None

    work[0] += 0.01
    collector.collect_if_idle()
    assert still_there() is None
