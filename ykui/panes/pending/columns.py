"""The rows and columns of the Pending tab. The tab's request makes the records, and calls `pending_table`.

A real cluster has its own columns, which put ykui's reason beside what YuniKorn has logged.
When room is short, the column with the highest `drop_rank` is left out first. One without a `drop_rank` always stays.
A `Toned` is a text with its tone.
"""

from collections.abc import Callable

from attrs import frozen

from yksched.resources import Amounts
from ykui.panes.base.tones import Tone, Toned
from ykui.panes.table.columns import (
    amounts_column,
    count_column,
    duration_column,
    name_column,
    prose_column,
    toned_column,
)
from ykui.panes.table.model import Column, Records, Table
from ykui.playback.scene import Subject


@frozen(kw_only=True)
class PendingRecord:
    """One row. `reason` says in a word why the pod waits, and `detail()` says more."""

    pod: str
    key: str  # The name by which the feed finds the pod.
    queue: str
    waited: int
    priority: int
    request: Amounts
    reason: Toned
    detail: Callable[[], str]  # A function, since it is slow and is not always needed.
    logged: str = ""  # What a real YuniKorn has logged about the pod.


_POD_COLUMNS: tuple[Column[PendingRecord], ...] = (
    name_column("pod", lambda pod: pod.pod),
    name_column("queue", lambda pod: pod.queue, tone=Tone.DIM, drop_rank=3),
    duration_column("waited", lambda pod: pod.waited),
    count_column("prio", lambda pod: pod.priority, drop_rank=4),
    amounts_column("request", lambda pod: pod.request, drop_rank=2),
)
RUN_COLUMNS: tuple[Column[PendingRecord], ...] = (
    *_POD_COLUMNS,
    toned_column("reason", lambda pod: pod.reason),
    prose_column("detail", lambda pod: pod.detail()),
)
CLUSTER_COLUMNS: tuple[Column[PendingRecord], ...] = (
    *_POD_COLUMNS,
    toned_column("ykui says", lambda pod: pod.reason),
    prose_column("YuniKorn logged", lambda pod: pod.logged),
)


def pending_table(records: Records[PendingRecord], columns: tuple[Column[PendingRecord], ...]) -> Table[PendingRecord]:
    return Table(
        records,
        columns,
        subject=lambda pod: Subject("pod", pod.key),
        searched_text=lambda pod: f"{pod.pod} {pod.queue} {pod.reason.text} {pod.detail()} {pod.logged}",
        when_empty="No pod is pending.",
    )
