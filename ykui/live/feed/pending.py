"""The pending pods of a real cluster, each with ykui's reason and with YuniKorn's own log.

They are the rows of the debugger's table of pending pods, for a live cluster and for a recording.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from attrs import frozen

from yksched.explain import Reason
from yksched.resources import Amounts
from ykui.live.allocation_log import whole_log

if TYPE_CHECKING:  # The screen imports this module at every start, and only a real cluster needs these.
    from ykui.live.snapshot import Snapshot


@frozen(kw_only=True)
class PendingPod:
    name: str
    key: str  # The key of its ask, which is the pod's uid.
    queue: str
    waited: int  # Milliseconds.
    priority: int
    request: Amounts
    reason: Reason | None  # None if ykui cannot tell.
    reason_text: str  # The reason as a word, or "unknown".
    detail: str  # A few words on the reason.
    logged: str  # YuniKorn's own log of the ask, on one line.


def pending_pod(snapshot: Snapshot, index: int) -> PendingPod:
    """Describe one entry of `snapshot.pending`."""
    app, ask = snapshot.pending[index]
    verdict = snapshot.verdict(app, ask)
    return PendingPod(
        name=ask.name,
        key=ask.key,
        queue=app.queue,
        waited=snapshot.waited(ask),
        priority=ask.priority,
        request=ask.request,
        reason=verdict.reason,
        reason_text=verdict.reason_text,
        detail=verdict.detail,
        logged=whole_log(ask),
    )


def pending_pods(snapshot: Snapshot) -> list[PendingPod]:
    return [pending_pod(snapshot, index) for index in range(len(snapshot.pending))]
