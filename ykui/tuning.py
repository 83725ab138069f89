"""How ykui tunes its Python process: the garbage collector, and the switching of threads.

Every thread waits during a collection. A full one reads all that is known of a run, which takes a third of a second
for a day of a full cluster.
"""

import atexit
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from time import process_time

IDLE_SECONDS = 20.0  # By then the user has probably turned to something else.
_MOST_WORK_WHEN_IDLE = 0.05  # Seconds of processor time, in each `IDLE_SECONDS`.
_MIDDLE_COLLECTIONS_WORTH_A_FULL_ONE = 25
_MANY_OBJECTS = 200_000


def tune_for_command() -> None:
    """A run makes many objects and little garbage, so collect rarely."""
    gc.set_threshold(2_000_000, 4, 100)
    atexit.register(gc.freeze)  # Otherwise Python would free a large run, object by object, at exit.


@contextmanager
def without_collections() -> Iterator[None]:
    """For an import, which keeps nearly all that it makes. Collections took a fifth of its time."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()  # With the next line, this makes all objects old, which spares the next collection their cost.
        gc.unfreeze()
        gc.enable()


def tune_for_service() -> None:
    """A process that polls for weeks must not let old garbage pile up."""
    gc.set_threshold(300_000, 4, 1)


def tune_for_screen() -> None:
    """Keep every pause short, so that keys are answered at once."""
    sys.setswitchinterval(0.001)  # The default of 5 ms lets a busy worker delay the screen.
    gc.freeze()
    # Young and middle collections alternate, in small batches. Full ones are left to `IdleCollector`, unless the app
    # is never idle.
    gc.set_threshold(5000, 0, 500)


class IdleCollector:
    """Makes the full collections while nothing is happening."""

    def __init__(self) -> None:
        self._work_before = process_time()

    def collect_if_idle(self) -> None:
        """Call it every `IDLE_SECONDS`."""
        is_idle = process_time() - self._work_before < _MOST_WORK_WHEN_IDLE
        _, _, middle_collections = gc.get_count()
        if is_idle and middle_collections >= _MIDDLE_COLLECTIONS_WORTH_A_FULL_ONE:
            _collect_fully()
        self._work_before = process_time()


def _collect_fully() -> None:
    """If there are many old objects, also freeze them, so that later collections are short."""
    if len(gc.get_objects(generation=2)) < _MANY_OBJECTS:
        gc.collect()
        return
    gc.unfreeze()  # Some of those that were frozen earlier may be garbage by now.
    gc.collect()
    gc.freeze()
