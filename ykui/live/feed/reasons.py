"""Why the pods of a real cluster waited, over time. The History tab colours its chart by this.

The reasons are the verdicts that the Pending tab shows.
A live cluster has them for each poll. A recording has them for the moments that the chart asks about.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable
from typing import TYPE_CHECKING

from yksched.explain import Reason
from yksched.results import Series, Steps, steps_of_changes

if TYPE_CHECKING:  # The screen imports this module at every start, and only a real cluster needs that one.
    from ykui.live.snapshot import Snapshot

# How many pods wait, by the path of a queue and by the reason. A parent's count includes the queues below it.
# The reason is None for a pod of which ykui cannot tell why it waits.
Counts = Counter[tuple[str, Reason | None]]


class Reasons:
    """The base class, which knows no reasons. The chart reads `waiting_for`, and calls `learn` to fill it."""

    def __init__(self) -> None:
        # By the queue's path and by the reason, the number of waiting pods. `Steps` is a number that changes over time.
        self.waiting_for: defaultdict[str, defaultdict[Reason | None, Steps]] = defaultdict(lambda: defaultdict(Steps))
        self.version = 0  # It goes up whenever `waiting_for` changes.

    def can_learn(self, time: int) -> bool:
        """Whether `learn` would tell anything new about this moment."""
        return False

    def learn(self, time: int) -> None:
        """Work out the reasons at this moment. That is slow on a large cluster."""


class PolledReasons(Reasons):
    """The reasons of a live cluster. Those of one poll hold until the next."""

    def add(self, counts: Counts, now: int) -> None:
        """Add the counts of the poll at the time `now`. A reason that is missing from them falls to 0."""
        known = [(path, reason) for path, by_reason in self.waiting_for.items() for reason in by_reason]
        for path, reason in [*known, *counts]:
            self.waiting_for[path][reason].set(now, counts[path, reason])
        self.version += 1

    def forget_before(self, time: int) -> None:
        for by_reason in self.waiting_for.values():
            for steps in by_reason.values():
                steps.forget_before(time)


class RecordedReasons(Reasons):
    """The reasons of a recording. They are worked out only for the moments that `learn` is called with.

    Each result covers only one millisecond. The counts in `waiting_for` are 0 between those moments.
    `snapshot_at` gives the cluster at a time, and `series` gives the figures that the chart draws.
    """

    def __init__(self, snapshot_at: Callable[[int], Snapshot], series: Callable[[], Series]) -> None:
        super().__init__()
        self._series = series
        self._snapshot_at = snapshot_at
        self._learnt: set[int] = set()
        # By queue and reason, how much the number of waiting pods rises or falls at each time.
        self._changes: defaultdict[tuple[str, Reason | None], Counter[int]] = defaultdict(Counter)

    def can_learn(self, time: int) -> bool:
        return time not in self._learnt

    def learn(self, time: int) -> None:
        self._learnt.add(time)
        for (path, reason), pods in self._counts_at(time).items():
            changes = self._changes[path, reason]
            changes[time] += pods
            changes[time + 1] -= pods
            self.waiting_for[path][reason] = steps_of_changes(changes)
        self.version += 1

    def _counts_at(self, time: int) -> Counts:
        """The number of waiting pods at this time, by queue and reason.

        The chart counts a pod from its creation, but a snapshot has it only after the shim has passed it on.
        The pods that only the chart counts get the reason NOT_ARRIVED.
        """
        snapshot = self._snapshot_at(time)
        counts = snapshot.pending_by_reason.copy()
        handed_over = snapshot.pending_by_queue()
        for path, queue in self._series().queues.items():
            counts[path, Reason.NOT_ARRIVED] += queue.pending.at(time) - handed_over[path]
        return +counts  # The plus sign drops the counts that are 0 or negative.
