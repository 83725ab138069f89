"""The reasons for which an ask makes no attempt at preemption, or for which its search for victims fails.

attempts.py and search.py return them, and `explain` reports them.
"""

from enum import StrEnum, auto


class Obstacle(StrEnum):
    """Why preemption does not help an ask."""

    # No attempt is made.
    NOT_TRIED = auto()  # The ask does not get as far, for example because it has a required node.
    SWITCHED_OFF = auto()  # By the config.
    NEVER_PREEMPTS = auto()  # The pod itself is not allowed to preempt.
    ALREADY_PREEMPTED = auto()
    DELAY_NOT_OVER = auto()
    # The search fails.
    NO_GUARANTEE = auto()  # No queue in the ask's lineage has one.
    ABOVE_GUARANTEE = auto()  # The ask would take its queue above the guarantee.
    NO_USABLE_NODE = auto()  # Each node is too small, cordoned, reserved, or refused by the predicates.
    NO_CANDIDATES = auto()
    NO_NODE_CAN_BE_CLEARED = auto()  # No usable node has a plan.
    VICTIMS_EXCEED_GUARANTEE = auto()  # With what the victims hold, the ask's queue would be above its guarantee.
    VICTIMS_FALL_SHORT = auto()  # Together, the victims hold less than the request.
