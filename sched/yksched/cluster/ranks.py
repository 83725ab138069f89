"""The pods of an app that work `together`, as the ranks of a training job do."""

from __future__ import annotations

from heapq import heappop, heappush

from yksched.sharing import Copyable


class Ranks(Copyable):
    """They share a clock, which runs only while all of them do. Each finishes when that clock shows its duration.

    So a pod that replaces a lost one goes on where that one stopped, and stopping the rest costs nothing.
    """

    def __init__(self, counts: dict[str, int]) -> None:
        self.missing = counts  # By group, those that have not started or are lost and not replaced yet. Never 0.
        self.running: set[str] = set()
        self.idle = 0  # How long some ran without the rest, up to `idle_since`.
        self.idle_since: int | None = None
        self._worked = 0  # Up to `_working_since`.
        self._working_since: int | None = None
        self._durations: list[tuple[int, str]] = []  # A heap. It may still hold pods that no longer run.

    @property
    def is_working(self) -> bool:
        return self._working_since is not None

    def worked(self, now: int) -> int:
        return self._worked if self._working_since is None else self._worked + now - self._working_since

    def start(self, pod: str, group: str, duration: int | None, now: int) -> None:
        self.running.add(pod)
        if duration is not None:
            heappush(self._durations, (duration, pod))
        if self.idle_since is None:
            self.idle_since = now
        self.missing[group] -= 1
        if self.missing[group] == 0:
            self.stop_waiting_for(group, now)

    def stop_waiting_for(self, group: str, now: int) -> None:
        if self.missing.pop(group, None) is not None and not self.missing:
            self._end_idling(now)
            self._working_since = now if self.running else None

    def stop(self, pod: str, group: str, now: int, *, is_needed: bool) -> None:
        """The pod has ended or was told to leave. If the rest need it, they stop too."""
        self.running.remove(pod)
        if is_needed:
            self.missing[group] = self.missing.get(group, 0) + 1
        if is_needed or not self.running:
            self._worked, self._working_since = self.worked(now), None
        if not self.running:
            self._end_idling(now)
        elif is_needed and self.idle_since is None:
            self.idle_since = now

    def _end_idling(self, now: int) -> None:
        if self.idle_since is not None:
            self.idle += now - self.idle_since
            self.idle_since = None

    def next_end(self) -> int | None:
        """When the next pod finishes, if none is lost before. None if none would."""
        durations = self._durations
        while durations and durations[0][1] not in self.running:
            heappop(durations)
        if not durations or self._working_since is None:
            return None
        return self._working_since + max(0, durations[0][0] - self._worked)

    def take_finished(self, now: int) -> list[str]:
        finished = []
        while (end := self.next_end()) is not None and end <= now:
            finished.append(heappop(self._durations)[1])
        return finished
