"""The Queues tab: the tree of queues, with the usage of each against its guarantee and its maximum."""

from collections.abc import Callable

from attrs import frozen

from yksched.engine.simulation import Simulation
from yksched.resources import Amounts, least
from yksched.results.series import path_and_ancestors
from yksched.scheduler.state.queues import Queue
from ykui.live.view import ClusterView
from ykui.playback.run import RunState
from ykui.playback.state import Subject
from ykui.tui.panes.resources import gpus_among, others_among, resource_label, share_of
from ykui.tui.widgets.charts import Usage
from ykui.tui.widgets.table import TablePane
from ykui.tui.widgets.table_model import (
    NOTHING,
    Column,
    ColumnKind,
    Heading,
    LazyList,
    TableModel,
    TableRequest,
    amounts_column,
    bar_column,
    count_column,
    prose_column,
    toned_column,
)
from ykui.tui.widgets.theme import Tone, Toned
from ykui.wording.text import rounded


@frozen(kw_only=True)
class QueueRecord:
    """Its counts include the queues below it."""

    path: str
    usage: Amounts
    guarantee: Amounts
    maximum: Amounts
    ceiling: Amounts  # The least maximum on the queue's path. The root's maximum is the size of the cluster.
    apps: int
    pending: int
    notes: str

    def usage_of(self, resource: str) -> Usage:
        """The usage and the guarantee, as shares of the ceiling."""
        used = share_of(self.usage, self.ceiling, resource)
        guarantee = share_of(self.guarantee, self.ceiling, resource) if resource in self.guarantee else None
        return Usage(used, guarantee)


def _amount_column(
    heading: Heading, resource: str, amounts: Callable[[QueueRecord], Amounts], tone: Tone
) -> Column[QueueRecord]:
    def cell(queue: QueueRecord) -> Toned:
        amount = amounts(queue).get(resource)
        return NOTHING if amount is None else Toned(rounded(resource, amount), tone)

    return Column(heading, cell, sort_key=lambda queue: amounts(queue).get(resource, 0))


def _resource_columns(resource: str, drop_rank: int) -> tuple[Column[QueueRecord], ...]:
    used = Heading("used", ColumnKind.NUMBER)
    guarantee = Heading("guar", ColumnKind.NUMBER, drop_rank + 1)
    maximum = Heading("max", ColumnKind.NUMBER, drop_rank)
    return (
        bar_column(resource_label(resource), lambda queue: queue.usage_of(resource)),
        _amount_column(used, resource, lambda queue: queue.usage, Tone.PLAIN),
        _amount_column(guarantee, resource, lambda queue: queue.guarantee, Tone.DIM),
        _amount_column(maximum, resource, lambda queue: queue.maximum, Tone.DIM),
    )


def _gpus(queue: QueueRecord) -> str:
    """Such as 6/8: used, out of the ceiling. If there are several kinds of GPU, each has its name."""
    kinds = gpus_among({**queue.ceiling, **queue.usage})
    parts = []
    for kind in kinds:
        parts.append(f"{queue.usage.get(kind, 0):,}/{queue.ceiling.get(kind, 0):,}")
        if len(kinds) > 1:
            parts.append(kind)
    return " ".join(parts)


def _gpu_guarantee(queue: QueueRecord) -> str:
    return " ".join(f"{queue.guarantee[kind]:,}" for kind in gpus_among(queue.guarantee))


def _gpu_count(amounts: Amounts) -> int:
    return sum(amounts[kind] for kind in gpus_among(amounts))


def _other_usage(queue: QueueRecord) -> Amounts:
    return {resource: queue.usage[resource] for resource in others_among(queue.usage)}


_COLUMNS: tuple[Column[QueueRecord], ...] = (
    toned_column("queue", lambda queue: Toned(queue.path)),
    *_resource_columns("vcore", drop_rank=1),
    *_resource_columns("memory", drop_rank=5),
    Column(
        Heading("gpu", ColumnKind.NUMBER),
        cell=lambda queue: Toned(_gpus(queue)),
        sort_key=lambda queue: _gpu_count(queue.usage),
    ),
    Column(
        Heading("guar", ColumnKind.NUMBER, drop_rank=3),
        cell=lambda queue: Toned(_gpu_guarantee(queue), Tone.DIM),
        sort_key=lambda queue: _gpu_count(queue.guarantee),
    ),
    amounts_column("other", _other_usage, drop_rank=8),
    count_column("apps", lambda queue: queue.apps, drop_rank=4),
    count_column("pending", lambda queue: queue.pending),
    prose_column("notes", lambda queue: queue.notes, drop_rank=7),
)


def _table(records: LazyList[QueueRecord]) -> TableModel[QueueRecord]:
    return TableModel(
        records,
        _COLUMNS,
        subject=lambda queue: Subject("queue", queue.path),
        searched_text=lambda queue: f"{queue.path} {queue.notes}",
        when_empty="There are no queues.",
    )


def queues_of_run(simulation: Simulation) -> LazyList[QueueRecord]:
    queues = list(simulation.scheduler.root.subtree())
    return LazyList(len(queues), lambda index: _record_of_run(queues[index]))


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


def queues_of_cluster(view: ClusterView) -> LazyList[QueueRecord]:
    queues = view.diagnosis.snapshot.queues
    apps = view.diagnosis.apps_by_queue()
    pending = view.diagnosis.pending_by_queue()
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
    return LazyList.of(records)


def _notes(*, draining: bool, configured: bool, max_apps: int) -> list[str]:
    notes = []
    if draining:
        notes.append("draining")
    if not configured:
        notes.append("dynamic")
    if max_apps:
        notes.append(f"≤{max_apps} apps")
    return notes


class QueuesRequest(TableRequest):
    def table_of_run(self, state: RunState) -> TableModel[QueueRecord]:
        return _table(queues_of_run(state.simulation))

    def table_of_cluster(self, view: ClusterView) -> TableModel[QueueRecord]:
        return _table(queues_of_cluster(view))


class QueuesPane(TablePane):
    NAME = "queues"
    TITLE = "Queues"
    REQUEST = QueuesRequest
