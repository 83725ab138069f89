"""The actions that are still to come, in the one order that makes a run repeatable.

The workload plans actions here. The simulation looks at the first with `peek`, and takes it with `pop` when it is due.
"""

from __future__ import annotations

from enum import IntEnum
from heapq import heappop, heappush
from typing import TYPE_CHECKING, Any, Protocol

from yksched.sharing import Shared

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
    QUOTA_CHECK = 6
    CLEANUP = 7
    NODE_JOINS = 8
    MARKING = 9
    SCAN = 10


class Action(Protocol):
    """Something that happens at one instant. Actions of one time and rank are sorted by their fields."""

    def __lt__(self, other: Any, /) -> bool: ...

    def is_cancelled(self, workload: Workload, time: int) -> bool:
        """A cancelled action is dropped when it comes up, and does not stop the clock."""
        ...

    def perform(self, workload: Workload) -> None: ...


Entry = tuple[int, int, Action]  # The time, the rank and the action.


class Agenda:
    """A heap. Of the actions that are known from the start it holds only the next, so that copies of it stay small."""

    def __init__(self, fixed: Shared[list[Entry]]) -> None:
        self._fixed = fixed  # Sorted.
        self.heap: list[Entry] = []
        self._fixed_taken = 0
        self._next_fixed: Entry | None = None

    @classmethod
    def of(cls, fixed: list[Entry]) -> Agenda:
        """An agenda with the `fixed` actions, which are those that are known before the run begins."""
        agenda = cls(Shared(sorted(fixed)))
        agenda._take_next_fixed()
        return agenda

    def plan(self, time: int, rank: Rank, action: Action) -> None:
        heappush(self.heap, (time, rank._value_, action))  # A plain number is compared much faster than a member.

    def peek(self, workload: Workload) -> Entry | None:
        """The first action that is not cancelled."""
        heap = self.heap
        while heap:
            time, _, action = heap[0]
            if not action.is_cancelled(workload, time):
                return heap[0]
            self.pop()
        return None

    def pop(self) -> Action:
        entry = heappop(self.heap)
        if entry is self._next_fixed:
            self._take_next_fixed()
        return entry[2]

    def _take_next_fixed(self) -> None:
        self._next_fixed = None
        if self._fixed_taken < len(self._fixed.value):
            self._next_fixed = self._fixed.value[self._fixed_taken]
            self._fixed_taken += 1
            heappush(self.heap, self._next_fixed)
