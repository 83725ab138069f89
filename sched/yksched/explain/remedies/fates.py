"""What has become of a pod so far.

A search for remedies reads this from the decisions first, to know whether the pod still waits or was a victim.
"""

from collections.abc import Iterable

from attrs import define

from yksched.decisions import Decision, Op


@define
class Fate:
    """When the pod started, when it was preempted, and when its gang timed out and failed. None means not so far."""

    started_at: int | None = None
    preempted_at: int | None = None
    gang_failed_at: int | None = None


def fate_of(pod: str, app: str, decisions: Iterable[Decision]) -> Fate:
    fate = Fate()
    for decision in decisions:
        if decision.pod == pod and decision.op is Op.ALLOCATE:
            fate.started_at = decision.t
        elif decision.pod == pod and decision.op is Op.PREEMPT:
            fate.preempted_at = decision.t
        elif decision.app == app and decision.state == "Failing":
            fate.gang_failed_at = decision.t
    return fate
