"""The actions that are still to come, in the one order that makes a run repeatable."""

from __future__ import annotations

from enum import IntEnum
from heapq import heappop, heappush
from typing import TYPE_CHECKING, Any, Protocol

from yksched.scheduler.state.asks import NEVER
from yksched.sharing import Copyable, Shared

if TYPE_CHECKING:
    from yksched.cluster.workload import Workload


class Rank(IntEnum):
    """Actions that are due at the same time run in this order."""

    # At time 0, pinned apps are put in place before anything else happens.
    PINNED_SUBMISSION = -3
    PINNED_ARRIVAL = -2
    ROLLOUT = -1

    EVENT = 1
    POD_END = 2
    TIMER = 3
    SUBMISSION = 4
    ARRIVAL = 5
    RETRY = 6  # Of pods that a ResourceQuota holds.
    QUOTA_CHECK = 7
    CLEANUP = 8
    NODE_JOINS = 9
    MARKING = 10
    SCAN = 11


class Action(Protocol):
    """Something that happens at one instant. Each is a named tuple, so ties go by the order of its fields."""

    def __lt__(self, other: Any, /) -> bool: ...

    def is_cancelled(self, workload: Workload, time: int) -> bool:
        """Whether the plan for `time` is out of date. This way nothing has to be searched for in the heap."""
        ...

    def perform(self, workload: Workload) -> None: ...


Entry = tuple[int, Rank, Action]  # With the time first.


class Agenda(Copyable):
    """A heap of times, and for each time a heap of its actions. Many share a time, and numbers are quick to compare.

    Of the actions that are fixed before the run, only the next is on a heap.
    The rest wait in a list that all checkpoints share, so that a copy of the agenda stays small.
    """

    def __init__(self, fixed: list[Entry]) -> None:
        self.earliest = NEVER  # No action comes before this time. Those at it may all be cancelled.
        self._times: list[int] = []
        self._actions: dict[int, list[tuple[Rank, Action]]] = {}
        self._fixed = Shared(sorted(fixed))
        self._fixed_taken = 0
        self._next_fixed: Action | None = None
        self._take_next_fixed()

    def plan(self, time: int, rank: Rank, action: Action) -> None:
        actions = self._actions.get(time)
        if actions is None:
            self._actions[time] = [(rank, action)]
            heappush(self._times, time)
            if time < self.earliest:
                self.earliest = time
        else:
            heappush(actions, (rank, action))

    def next_time(self, workload: Workload) -> int:
        """Of the first action that is not cancelled, or NEVER. The cancelled ones before it are dropped."""
        while self._times:
            time = self.earliest
            if not self._actions[time][0][1].is_cancelled(workload, time):
                return time
            self.pop()
        return NEVER

    def first(self) -> tuple[Rank, Action]:
        """The rank and the action that `next_time` has found."""
        return self._actions[self.earliest][0]

    def pop(self) -> Action:
        time = self.earliest
        actions = self._actions[time]
        action = heappop(actions)[1]
        if not actions:
            del self._actions[time]
            heappop(self._times)
            self.earliest = self._times[0] if self._times else NEVER
        if action is self._next_fixed:
            self._take_next_fixed()
        return action

    def _take_next_fixed(self) -> None:
        self._next_fixed = None
        if self._fixed_taken < len(self._fixed.value):
            time, rank, action = self._fixed.value[self._fixed_taken]
            self._next_fixed = action
            self._fixed_taken += 1
            self.plan(time, rank, action)
