"""Reads the rows of the Queues tab, in the worker thread. Each parent comes before its children.

The base class, `TableRequest`, calls one of the two `table_of_` methods, and cuts the table down to the rows in view.
The side pane's overview also calls `queues_of_run` and `queues_of_cluster`.
`Records` is a number of rows, with a function that makes the record of one row when it is needed.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from yksched.engine import Simulation
from yksched.resources import least
from yksched.results import path_and_ancestors
from yksched.scheduler import Queue
from ykui.live.feed.picture import Picture
from ykui.panes.queues.columns import QueueRecord, queue_table
from ykui.panes.table.model import Records, Table
from ykui.panes.table.request import TableRequest
from ykui.playback.run_scene import RunScene

if TYPE_CHECKING:  # Importing it would load the HTTP client for a simulated run too.
    from ykui.live.snapshot import Snapshot


class QueuesRequest(TableRequest):
    def table_of_run(self, scene: RunScene) -> Table[QueueRecord]:
        return queue_table(queues_of_run(scene.simulation))

    def table_of_cluster(self, picture: Picture) -> Table[QueueRecord]:
        return queue_table(queues_of_cluster(picture.snapshot))


def queues_of_run(simulation: Simulation) -> Records[QueueRecord]:
    queues = list(simulation.scheduler.root.subtree())
    return Records(len(queues), lambda index: _record_of_run(queues[index]))


def _record_of_run(queue: Queue) -> QueueRecord:
    apps = [app for below in queue.subtree() for app in below.apps.values()]
    notes = _notes(draining=queue.draining, configured=queue.configured, max_apps=queue.max_apps)
    if queue.is_leaf and queue.properties.sort_policy == "fair":
        notes.append("fair")
    if queue.properties.preemption_policy == "fence":
        notes.append("fence")
    return QueueRecord(
        path=queue.path,
        usage=queue.usage,
        guarantee=queue.guarantee or {},
        maximum=queue.maximum or {},
        ceiling=queue.ceiling() or {},
        apps=len(apps),
        pending=sum(len(app.pending) for app in apps),
        notes=" ".join(notes),
    )


def queues_of_cluster(snapshot: Snapshot) -> Records[QueueRecord]:
    queues = snapshot.state.queues
    apps = snapshot.apps_by_queue()
    pending = snapshot.pending_by_queue()
    records = []
    for path, queue in queues.items():
        maxima = [queues[above].maximum for above in path_and_ancestors(path) if above in queues]
        notes = _notes(draining=queue.draining, configured=queue.managed, max_apps=queue.max_apps)
        record = QueueRecord(
            path=path,
            usage=queue.usage,
            guarantee=queue.guarantee,
            maximum=queue.maximum,
            ceiling=least(maxima) or {},
            apps=apps[path],
            pending=pending[path],
            notes=" ".join(notes),
        )
        records.append(record)
    return Records.of(records)


def _notes(*, draining: bool, configured: bool, max_apps: int) -> list[str]:
    """Words for the last column. A draining queue has left the config. A `max_apps` of 0 is no limit."""
    notes = []
    if draining:
        notes.append("draining")
    if not configured:
        notes.append("dynamic")
    if max_apps:
        notes.append(f"≤{max_apps} apps")
    return notes
