"""The rows and columns of the Queues tab. The tab's request makes the records, and calls `queue_table`.

When room is short, the column with the highest `drop_rank` is left out first. One without a rank always stays.
"""

from collections.abc import Callable

from attrs import frozen

from yksched.resources import Amounts
from ykui.panes.base.tones import Tone, Toned
from ykui.panes.base.usage import Usage, gpus_among, others_among, resource_label, share_of
from ykui.panes.table.columns import NOTHING, amounts_column, bar_column, count_column, prose_column, toned_column
from ykui.panes.table.model import Column, Heading, Holds, Records, Table
from ykui.playback.scene import Subject
from ykui.text import rounded


@frozen(kw_only=True)
class QueueRecord:
    """One row. Its counts include the queues below it. The side pane's overview reads these too."""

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
        if resource not in self.guarantee:
            return Usage(used)
        return Usage(used, share_of(self.guarantee, self.ceiling, resource))


def _amount_column(
    heading: Heading, resource: str, amounts: Callable[[QueueRecord], Amounts], tone: Tone
) -> Column[QueueRecord]:
    def cell(queue: QueueRecord) -> Toned:
        amount = amounts(queue).get(resource)
        if amount is None:
            return NOTHING
        return Toned(rounded(resource, amount), tone)

    return Column(heading, cell, sort_key=lambda queue: amounts(queue).get(resource, 0))


def _resource_columns(resource: str, drop_rank: int) -> tuple[Column[QueueRecord], ...]:
    """For one resource: a bar, the usage, the guarantee and the maximum."""
    used = Heading("used", Holds.NUMBER)
    guarantee = Heading("guar", Holds.NUMBER, drop_rank + 1)
    maximum = Heading("max", Holds.NUMBER, drop_rank)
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
        Heading("gpu", Holds.NUMBER),
        cell=lambda queue: Toned(_gpus(queue)),
        sort_key=lambda queue: _gpu_count(queue.usage),
    ),
    Column(
        Heading("guar", Holds.NUMBER, drop_rank=3),
        cell=lambda queue: Toned(_gpu_guarantee(queue), Tone.DIM),
        sort_key=lambda queue: _gpu_count(queue.guarantee),
    ),
    amounts_column("other", _other_usage, drop_rank=8),
    count_column("apps", lambda queue: queue.apps, drop_rank=4),
    count_column("pending", lambda queue: queue.pending),
    prose_column("notes", lambda queue: queue.notes, drop_rank=7),
)


def queue_table(records: Records[QueueRecord]) -> Table[QueueRecord]:
    return Table(
        records,
        _COLUMNS,
        subject=lambda queue: Subject("queue", queue.path),
        searched_text=lambda queue: f"{queue.path} {queue.notes}",
        when_empty="There are no queues.",
    )
