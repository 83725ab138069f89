"""Keeps Python's garbage collector from delaying the answer to a key. Every thread waits while it collects.

A full collection reads all that is known of a run, which takes a third of a second for a day of a full cluster.
It cannot be left out, because the search for remedies throws whole simulations away.
`run_app` calls `keep_collections_short` once, and runs `collect_when_idle` beside the app.
Python has three generations of objects: young, middle and old. `gc.freeze` sets objects aside, so that it skips them.
"""

import asyncio
import gc
from time import process_time

_NEW_OBJECTS_PER_YOUNG_COLLECTION = 5000
_YOUNG_PER_MIDDLE_COLLECTION = 0  # With 0, young and middle collections alternate.
_MIDDLE_PER_FULL_COLLECTION = 500  # This limit matters only if the app is never idle.
_MIDDLE_PER_FULL_COLLECTION_WHEN_IDLE = 25
_MANY_OBJECTS = 200_000

_IDLE_SECONDS = 20.0  # By then the user has probably turned to something else.
_MOST_WORK_WHEN_IDLE = 0.05  # Seconds of processor time, in each `_IDLE_SECONDS`.


def keep_collections_short() -> None:
    """Collect the young objects in small batches, the old ones rarely, and set those that exist now aside."""
    gc.freeze()
    gc.set_threshold(_NEW_OBJECTS_PER_YOUNG_COLLECTION, _YOUNG_PER_MIDDLE_COLLECTION, _MIDDLE_PER_FULL_COLLECTION)


async def collect_when_idle() -> None:
    """Make the full collections when nothing has happened for a while. It never returns."""
    while True:
        work_before = process_time()
        await asyncio.sleep(_IDLE_SECONDS)
        is_idle = process_time() - work_before < _MOST_WORK_WHEN_IDLE
        _, _, middle_collections = gc.get_count()
        if is_idle and middle_collections >= _MIDDLE_PER_FULL_COLLECTION_WHEN_IDLE:
            collect_fully()


def collect_fully() -> None:
    """Make a full collection. If there are many old objects, also freeze all, so that later collections are short."""
    if len(gc.get_objects(generation=2)) < _MANY_OBJECTS:
        gc.collect()
        return
    gc.unfreeze()  # Some of those that were set aside earlier may be garbage by now.
    gc.collect()
    gc.freeze()
