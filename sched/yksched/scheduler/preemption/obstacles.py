"""The reasons for which an ask makes no attempt at preemption, or for which its search for victims fails."""

from enum import StrEnum, auto


class Obstacle(StrEnum):
    """Why preemption does not help an ask."""

    # No attempt is made.
    NOT_TRIED = auto()
    SWITCHED_OFF = auto()
    NEVER_PREEMPTS = auto()
    ALREADY_PREEMPTED = auto()
    DELAY_NOT_OVER = auto()
    # The search fails.
    NO_GUARANTEE = auto()
    ABOVE_GUARANTEE = auto()
    NO_USABLE_NODE = auto()
    NO_CANDIDATES = auto()
    NO_NODE_CAN_BE_CLEARED = auto()
    VICTIMS_EXCEED_GUARANTEE = auto()
    VICTIMS_FALL_SHORT = auto()
