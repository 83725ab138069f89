"""Explains a pod of a recording by its life: when it was created, when it started, and how it ended.

The debugger shows this when the user asks about a decision, or about a pod that is not pending at that moment.
"""

from collections.abc import Iterator

from ykui.live.events.pods import KnownPod
from ykui.live.wording import wall_clock
from ykui.recording.model import Ending, RecordedPod, Recording
from ykui.text import Explanation, amounts, sections, span

_ENDINGS: dict[str | None, str] = {
    Ending.FINISHED: "It finished, or was deleted",
    Ending.PREEMPTED: "It left, as a victim",
    Ending.EXPIRED: "It left, because its gang timed out",
    Ending.REPLACED: "It left, and a real pod took its place",
    Ending.NODE_REMOVED: "It was lost with its node",
    Ending.WITHDRAWN: "It was deleted before it started",
    Ending.UNKNOWN: "It was last seen. No event told of its end",
}


class Lives:
    def __init__(self, recording: Recording) -> None:
        self._by_key = {pod.key: pod for pod in recording.pods}
        self._by_name: dict[str, list[RecordedPod]] = {}
        for pod in recording.pods:
            self._by_name.setdefault(_name_in_trace(pod), []).append(pod)

    def of_key(self, key: str) -> Explanation | None:
        """The life of the pod with this uid. None if the recording has no such pod."""
        if key not in self._by_key:
            return None
        return self._explain(self._by_key[key])

    def of_name(self, name_in_trace: str, at: int) -> Explanation | None:
        """The life of the latest pod that had this name by the time `at`. None if there is no such pod.

        The time matters because a StatefulSet uses a name again.
        """
        pods = [pod for pod in self._by_name.get(name_in_trace, []) if pod.first_seen_at <= at]
        if not pods:
            return None
        return self._explain(max(pods, key=lambda pod: pod.first_seen_at))

    def _explain(self, pod: RecordedPod) -> Explanation:
        lines = [f"  {wall_clock(at)}  {what}." for at, what in self._milestones(pod)]
        advice = "To see why it waited, go to a moment before its start, and press Enter on it under Pending."
        return Explanation(
            f"{pod.name or pod.key}, in the whole recording",
            f"It belongs to {pod.app}, and asks for {amounts(pod.request)}.",
            sections(("What became of it", lines), ("Why", [advice])),
        )

    def _milestones(self, pod: RecordedPod) -> Iterator[tuple[int, str]]:
        if pod.created_at is not None:
            yield pod.created_at, "It was created"
        if pod.asked_at is not None:
            yield pod.asked_at, "It reached the scheduler"
        if pod.started_at is not None and pod.start_is_exact:
            yield pod.started_at, f"It started on {pod.node}, after {span(pod.started_at - pod.first_seen_at)}"
        elif pod.started_at is not None:
            yield pod.started_at, f"It ran on {pod.node}. No event told when it started"
        if pod.told_to_leave_at is not None:
            yield pod.told_to_leave_at, self._preemption(pod)
        if pod.ended_at is not None:
            yield pod.ended_at, _ENDINGS.get(pod.why, "It ended")

    def _preemption(self, pod: RecordedPod) -> str:
        if pod.preempted_by and pod.preempted_by in self._by_key:
            return f"It was preempted for {_name_in_trace(self._by_key[pod.preempted_by])}"
        return "It was preempted"


def _name_in_trace(pod: RecordedPod) -> str:
    """The pod's name as decisions have it, "app/name". `last_poll` has no effect on the name."""
    return KnownPod(pod.key, last_poll=0, app=pod.app or "", name=pod.name or "").name_in_trace
