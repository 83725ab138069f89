"""The actions still to come, in the total order that makes a run repeatable."""

from enum import IntEnum
from typing import Any


class Rank(IntEnum):
    """Actions that are due at the same time run in this order, and then by their key."""

    # At time 0, pinned apps are put in place before anything else happens.
    PINNED_SUBMISSION = -3
    PINNED_ARRIVAL = -2
    ROLLOUT = -1

    EVENT = 1
    POD_END = 2
    TIMER = 3
    SUBMISSION = 4
    ARRIVAL = 5


# (time, rank, key). An action that was cancelled stays in the heap until it comes to the top.
Action = tuple[int, Rank, Any]
