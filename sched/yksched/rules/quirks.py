"""YuniKorn's behaviour that looks unintended, and that the simulator reproduces.

Each quirk is marked on the one function that has it, so `grep Quirk.NAME` finds the place to change when
a later YuniKorn fixes it.
"""

from collections.abc import Callable
from enum import StrEnum, auto
from typing import TypeVar

Marked = TypeVar("Marked", bound=Callable[..., object])


class Quirk(StrEnum):
    # Configuration
    ZERO_MAXIMUM_LIMITS_NOTHING = auto()
    CHILDREN_DO_NOT_MAKE_A_RULE_PARENT = auto()
    BROKEN_RULE_DROPS_ALL_RULES = auto()
    ANY_QUEUE_NAMED_ROOT_IS_SPECIAL = auto()
    DYNAMIC_QUEUES_INHERIT_NO_PROPERTIES = auto()
    RELOAD_LOSES_INHERITED_TEMPLATE = auto()
    CHANGE_OF_KIND_HIDES_WORK = auto()
    # Admission
    ACL_IGNORES_DOTTED_GROUPS = auto()
    CAPITALISED_DENY_ALLOWS = auto()
    FIXED_ROOT_PARENT_IS_ROOT_ROOT = auto()
    # Counting apps
    ONLY_ACCEPTED_APPS_ARE_HELD = auto()
    RUNNING_COUNT_IS_CUT = auto()
    STARTING_SLOT_LEAKS = auto()
    # User and group limits
    LIMITS_ON_CAPITALISED_QUEUES = auto()
    USER_SLOT_LEAKS = auto()
    PLACEHOLDERS_STAY_CHARGED_TO_GROUP = auto()
    REMOVED_GROUP_LIMIT_WIPES_ANCESTORS = auto()
    REMOVED_LIMIT_CUTS_LOWER_LIMITS = auto()
    REMOVED_WILDCARD_STAYS = auto()
    # Order
    RELOAD_REPORTS_NO_PRIORITY = auto()
    RAW_LOAD_WITHOUT_GUARANTEE = auto()
    EQUAL_ASKS_RUN_IN_REVERSE = auto()
    OCCUPIED_NODE_SORTS_AS_EMPTY = auto()
    # Reservations
    FULLEST_NODE_IS_RESERVED = auto()
    ONE_NODE_IS_ASKED_TO_RESERVE = auto()
    RESERVATION_TIMEOUT_IS_DOUBLED = auto()
    RESERVATION_IGNORES_CORDON = auto()
    OVERSIZED_DAEMON_STARVES_ALL = auto()
    # Gangs
    UNPLACED_GANG_NEVER_TIMES_OUT = auto()
    LAST_SWAP_PASSES_THROUGH_COMPLETING = auto()
    # Preemption
    NAME_PREFIX_VOIDS_GUARANTEE = auto()
    VICTIM_MAY_DROP_BELOW_GUARANTEE = auto()
    ANCESTOR_OFFSET_FAVOURS_ASKER = auto()
    VICTIM_ORDER_IGNORES_PRIORITY = auto()
    RESERVATION_SHIELDS_NODE = auto()
    COST_COUNTS_OTHER_PODS = auto()
    TOO_FEW_VICTIMS = auto()
    FREE_SPACE_IS_IGNORED = auto()
    DAEMON_IGNORES_FREE_SPACE = auto()
    FIRST_MAXIMUM_IS_NOT_ENFORCED = auto()
    QUOTA_IS_ENFORCED_ONCE = auto()
    UNUSED_GUARANTEE_WEIGHS = auto()
    QUOTA_TAKES_ORIGINATORS_FIRST = auto()
    QUOTA_NEVER_OVERSHOOTS = auto()


def quirk(*_: Quirk) -> Callable[[Marked], Marked]:
    """Mark the function in which these quirks live. It costs nothing at run time."""
    return lambda function: function
