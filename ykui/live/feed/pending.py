"""The pending pods of a real cluster, each with ykui's reason and with YuniKorn's own log."""

from attrs import frozen

from yksched.explain.findings import Reason
from yksched.resources import Amounts
from ykui.live.mirror import BLIND_SPOT, is_uncertain
from ykui.live.polling import Snapshot
from ykui.live.wording import UNKNOWN, waited
from ykui.why.wording.blockers import in_short


@frozen(kw_only=True)
class PendingPod:
    name: str
    key: str  # What YuniKorn calls it.
    queue: str
    waited: int
    priority: int
    request: Amounts
    reason: Reason | None  # None if ykui cannot tell.
    is_uncertain: bool
    detail: str
    logged: str

    @property
    def reason_text(self) -> str:
        if self.reason is None:
            return UNKNOWN
        if self.is_uncertain:
            return f"{self.reason}?"
        return self.reason


def pending_pod(snapshot: Snapshot, index: int) -> PendingPod:
    """Describe one entry of `snapshot.pending`."""
    app, ask = snapshot.pending[index]
    finding = None
    if snapshot.mirror:
        finding = snapshot.mirror.finding(ask)
    return PendingPod(
        name=ask.name,
        key=ask.key,
        queue=app.queue,
        waited=waited(snapshot, ask),
        priority=ask.priority,
        request=ask.request,
        reason=finding.reason if finding else None,
        is_uncertain=finding is not None and is_uncertain(finding),
        detail=in_short(finding) if finding else "",
        logged="; ".join(entry.message for entry in ask.log),
    )


def pending_pods(snapshot: Snapshot) -> list[PendingPod]:
    return [pending_pod(snapshot, index) for index in range(len(snapshot.pending))]


def notes_on(snapshot: Snapshot, pods: list[PendingPod]) -> list[str]:
    """What the user should know about this poll, for the overview."""
    notes = list(snapshot.troubles.values())
    if any(pod.is_uncertain for pod in pods):
        notes.append(f"? {BLIND_SPOT}")
    return notes
