"""The quirks that a later release changed. Each has a field of the same name in `Rules`.

An `Entry` has a sentence for users, the releases that have the quirk, and the upstream ticket that ended it.
"""

from yksched.rules.entries import ONLY_1_6, ONLY_1_8, UP_TO_1_7, UP_TO_1_8, UP_TO_1_9, Entry
from yksched.rules.quirks import Quirk

RELEASE_QUIRKS = {
    # Up to 1.9
    Quirk.REMOVED_PROPERTY_STICKS: Entry(
        "Deleting a queue property does nothing until the scheduler restarts.",
        UP_TO_1_9,
        "YUNIKORN-3245",
    ),
    # Up to 1.8
    Quirk.RELOAD_SKIPS_INHERITANCE: Entry(
        "A property that is changed on a parent does not reach the children that exist already.",
        UP_TO_1_8,
        "YUNIKORN-3285",
    ),
    Quirk.ONLY_EXACT_MAXIMUM_FENCES: Entry(
        "A pod that a maximum holds back can preempt pods outside that queue, and still not start.",
        UP_TO_1_8,
        "YUNIKORN-3241",
    ),
    Quirk.RESERVATION_NEVER_TIMES_OUT: Entry(
        "A node stays reserved for ever for a pod that has no headroom.",
        UP_TO_1_8,
        "YUNIKORN-3219",
    ),
    Quirk.ZERO_CAPACITY_IS_SCORED: Entry(
        "A node whose GPUs drop to 0 while in use sorts last, or first under binpacking.",
        UP_TO_1_8,
        "YUNIKORN-2826",
    ),
    Quirk.NESTED_ROOT_RESETS_LIMIT_CHECK: Entry(
        "If a second queue is named root, limits are validated against the wrong ones.",
        UP_TO_1_8,
        "YUNIKORN-3215",
    ),
    # Only 1.8, which has the first quota preemption
    Quirk.QUOTA_DELAY_OLD_NAME: Entry(
        "The property quota.preemption.delay is ignored. Its name is preemption.quota.delay.",
        ONLY_1_8,
        "YUNIKORN-3208",
    ),
    Quirk.QUOTA_CHECK_IN_CYCLE: Entry(
        "A lowered maximum is enforced only while something is pending in that queue.",
        ONLY_1_8,
        "YUNIKORN-3249",
    ),
    Quirk.PARENT_QUOTA_REPEATS: Entry(
        "A parent's maximum is enforced again in every cycle, and that can crash the scheduler.",
        ONLY_1_8,
        "YUNIKORN-3249",
    ),
    Quirk.QUOTA_DEADLINE_IGNORES_USAGE: Entry(
        "The delay of quota preemption can start while the queue is still within its maximum.",
        ONLY_1_8,
        "YUNIKORN-3213",
    ),
    Quirk.RAISED_QUOTA_IGNORES_NEW_DELAY: Entry(
        "Raising a maximum and changing its delay together leaves the deadline where it was.",
        ONLY_1_8,
        "YUNIKORN-3193",
    ),
    Quirk.RUNNING_POD_SETS_NO_DEADLINE: Entry(
        "After a restart, a queue that is above its maximum stays there.",
        ONLY_1_8,
        "YUNIKORN-3228",
    ),
    Quirk.QUOTA_AMOUNT_IGNORES_GUARANTEES: Entry(
        "Quota preemption can take a parent below its guarantee.",
        ONLY_1_8,
        "YUNIKORN-3240",
    ),
    Quirk.QUOTA_PARTS_ROUND: Entry(
        "A child's part of a cut can be rounded up.",
        ONLY_1_8,
        "YUNIKORN-3240",
    ),
    Quirk.QUOTA_SPARES_ORIGINATORS: Entry(
        "Quota preemption takes drivers and non-preemptible pods last, and not first.",
        ONLY_1_8,
        "YUNIKORN-3233",
    ),
    Quirk.QUOTA_OVERSHOOTS: Entry(
        "The last victim of quota preemption can take the queue below its maximum.",
        ONLY_1_8,
        "YUNIKORN-3240",
    ),
    # Up to 1.7
    Quirk.NO_QUOTA_PREEMPTION: Entry(
        "There is no quota preemption, and a config with quotapreemptionenabled is refused.",
        UP_TO_1_7,
        "YUNIKORN-3140",
    ),
    Quirk.NO_GROUP_RESOLVER: Entry(
        "A config with usergroupresolver is refused.",
        UP_TO_1_7,
        "YUNIKORN-656",
    ),
    Quirk.NO_BACKOFF: Entry(
        "The back-off properties do nothing.",
        UP_TO_1_7,
        "YUNIKORN-3115",
    ),
    Quirk.EVERY_MISS_SPENDS_AN_ATTEMPT: Entry(
        "Only the first ten stuck pods of a queue can ever preempt.",
        UP_TO_1_7,
        "YUNIKORN-3139",
    ),
    Quirk.CREDIT_IS_JUDGED_WHOLE: Entry(
        "A queue that is below its guarantee in any one resource loses no pods. One that is above it in any "
        "resource takes none.",
        UP_TO_1_7,
        "YUNIKORN-3113",
    ),
    Quirk.OLD_RESERVATION_IS_NEVER_DISPLACED: Entry(
        "A reservation keeps preemption off its node for ever.",
        UP_TO_1_7,
        "YUNIKORN-3092",
    ),
    Quirk.PREEMPTED_PLACEHOLDER_EXPIRES: Entry(
        "A placeholder that was preempted is told to leave again when its gang's time runs out.",
        UP_TO_1_7,
        "YUNIKORN-3190",
    ),
    Quirk.DAEMON_PREEMPTS_LEAVING_PLACEHOLDER: Entry(
        "A DaemonSet pod preempts a placeholder that is already leaving, and the gang's real pod may then never start.",
        UP_TO_1_7,
        "YUNIKORN-3188",
    ),
    Quirk.HIDDEN_VICTIM_IS_NOT_COUNTED: Entry(
        "After a leaf has been a parent, preemption can think that it uses more than it does.",
        UP_TO_1_7,
        "YUNIKORN-2057",
    ),
    Quirk.EVERY_APP_IS_MARKED_AT_ONCE: Entry(
        "All apps of a queue are marked for the autoscaler in the same second, each up to the whole headroom.",
        UP_TO_1_7,
        "YUNIKORN-3148",
    ),
    # Only 1.6
    Quirk.AGE_IS_SUBMISSION_TIME: Entry(
        "Apps run in the order of their submission, even within one second.",
        ONLY_1_6,
        "YUNIKORN-2772",
    ),
    Quirk.FORGOTTEN_ASK_STAYS_LISTED: Entry(
        "Equal pods of an app start in reverse order more often.",
        ONLY_1_6,
        "YUNIKORN-3084",
    ),
    Quirk.OCCUPIED_COUNTS_AT_ONCE: Entry(
        "Other schedulers' pods count in the order of nodes from the start.",
        ONLY_1_6,
        "YUNIKORN-2832",
    ),
    Quirk.DRAINING_LEAF_TAKES_APPS: Entry(
        "A queue that was removed from the config goes on taking apps.",
        ONLY_1_6,
        "YUNIKORN-2991",
    ),
    Quirk.LIMITS_LOAD_TWICE: Entry(
        "The user and group limits of a refused config can take effect.",
        ONLY_1_6,
        "YUNIKORN-2907",
    ),
    Quirk.RECOVERY_QUEUE_TAKES_PROPERTIES: Entry(
        "Properties on a configured @recovery@ queue take effect.",
        ONLY_1_6,
        "YUNIKORN-2901",
    ),
}
