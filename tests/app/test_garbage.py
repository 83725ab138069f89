"""The garbage collector's settings must not keep garbage for ever."""

import gc
import weakref

from ykui.tui import app as garbage


class Loop:
    def __init__(self):
        self.itself = self


def test_what_was_set_aside_is_freed_by_the_next_large_collection(monkeypatch):
    monkeypatch.setattr(garbage, "_MANY_OBJECTS", 0)
    loop = Loop()
    still_there = weakref.ref(loop)
    try:
        garbage.collect_fully()
        del loop
        gc.collect()
        assert still_there() is not None
        garbage.collect_fully()
        assert still_there() is None
    finally:
        gc.unfreeze()
