"""The actions that are still to come, in the one order that makes a run repeatable."""

from __future__ import annotations

from enum import IntEnum
from heapq import heappop, heappush
from typing import TYPE_CHECKING, Any, Protocol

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


Entry = tuple[int, int, Action]  # The time, the rank and the action.


class Agenda(Copyable):
    """A heap of actions, with the earliest first.

    Of the actions that are fixed before the run, only the next is on the heap.
    The rest wait in a list that all checkpoints share, so that a copy of the agenda stays small.
    """

    def __init__(self, fixed: list[Entry]) -> None:
        self.heap: list[Entry] = []
        self._fixed = Shared(sorted(fixed))
        self._fixed_taken = 0
        self._next_fixed: Entry | None = None
        self._take_next_fixed()

    def plan(self, time: int, rank: Rank, action: Action) -> None:
        heappush(self.heap, (time, rank._value_, action))  # A plain number is compared much faster than an enum.

    def peek(self, workload: Workload) -> Entry | None:
        """The first entry that is not cancelled. The cancelled ones before it are dropped."""
        heap = self.heap
        while heap:
            time, _, action = heap[0]
            if not action.is_cancelled(workload, time):
                return heap[0]
            self.pop()
        return None

    def pop(self) -> Action:
        entry = heappop(self.heap)
        if entry == self._next_fixed:
            self._take_next_fixed()
        return entry[2]

    def _take_next_fixed(self) -> None:
        self._next_fixed = None
        if self._fixed_taken < len(self._fixed.value):
            self._next_fixed = self._fixed.value[self._fixed_taken]
            self._fixed_taken += 1
            heappush(self.heap, self._next_fixed)
