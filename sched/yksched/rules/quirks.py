"""The names of YuniKorn's quirks. The catalogue describes each of them.

A quirk is behaviour that looks unintended, or that a later release changed. The simulator reproduces all of them.
To find the code of a quirk, search for its name in both upper and lower case.
"""

from enum import StrEnum, auto


class Quirk(StrEnum):
    """Those under a topic are still in `master`. Those under a release exist only there."""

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

    # Quota preemption
    FIRST_MAXIMUM_IS_NOT_ENFORCED = auto()
    QUOTA_IS_ENFORCED_ONCE = auto()
    UNUSED_GUARANTEE_WEIGHS = auto()
    QUOTA_TAKES_ORIGINATORS_FIRST = auto()
    QUOTA_NEVER_OVERSHOOTS = auto()

    # Marking pods for an autoscaler
    EMPTY_CLUSTER_NEVER_GROWS = auto()
    BACKOFF_SLOWS_GROWTH = auto()
    NODES_THE_QUEUE_CANNOT_USE = auto()
    MARKS_IGNORE_OTHER_APPS_OF_USER = auto()
    MARKS_IGNORE_MAX_APPLICATIONS = auto()
    MARK_IS_NEVER_TAKEN_BACK = auto()

    # Up to 1.9
    REMOVED_PROPERTY_STICKS = auto()

    # Up to 1.8
    RELOAD_SKIPS_INHERITANCE = auto()
    ONLY_EXACT_MAXIMUM_FENCES = auto()
    RESERVATION_NEVER_TIMES_OUT = auto()
    ZERO_CAPACITY_IS_SCORED = auto()
    NESTED_ROOT_RESETS_LIMIT_CHECK = auto()

    # Only 1.8, which has the first quota preemption
    QUOTA_DELAY_OLD_NAME = auto()
    QUOTA_CHECK_IN_CYCLE = auto()
    PARENT_QUOTA_REPEATS = auto()
    QUOTA_DEADLINE_IGNORES_USAGE = auto()
    RAISED_QUOTA_IGNORES_NEW_DELAY = auto()
    RUNNING_POD_SETS_NO_DEADLINE = auto()
    QUOTA_AMOUNT_IGNORES_GUARANTEES = auto()
    QUOTA_PARTS_ROUND = auto()
    QUOTA_SPARES_ORIGINATORS = auto()
    QUOTA_OVERSHOOTS = auto()

    # Up to 1.7
    NO_QUOTA_PREEMPTION = auto()
    NO_GROUP_RESOLVER = auto()
    NO_BACKOFF = auto()
    EVERY_MISS_SPENDS_AN_ATTEMPT = auto()
    CREDIT_IS_JUDGED_WHOLE = auto()
    OLD_RESERVATION_IS_NEVER_DISPLACED = auto()
    PREEMPTED_PLACEHOLDER_EXPIRES = auto()
    DAEMON_PREEMPTS_LEAVING_PLACEHOLDER = auto()
    HIDDEN_VICTIM_IS_NOT_COUNTED = auto()
    EVERY_APP_IS_MARKED_AT_ONCE = auto()

    # Only 1.6
    AGE_IS_SUBMISSION_TIME = auto()
    FORGOTTEN_ASK_STAYS_LISTED = auto()
    OCCUPIED_COUNTS_AT_ONCE = auto()
    DRAINING_LEAF_TAKES_APPS = auto()
    LIMITS_LOAD_TWICE = auto()
    RECOVERY_QUEUE_TAKES_PROPERTIES = auto()

    @property
    def label(self) -> str:
        """The name that users see, such as too-few-victims."""
        return self.replace("_", "-")
