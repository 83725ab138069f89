"""Every quirk, with its sentence, its ticket and its releases. The tables of docs/quirks.md are checked against it."""

from collections.abc import Mapping
from typing import NamedTuple

from yksched.rules.quirks import Quirk

MASTER = "master"  # Upstream's commit be3bb487 of 2 July 2026, just after 1.9 branched.
RELEASE_NAMES = ("1.6", "1.7", "1.8", "1.9", MASTER)  # The oldest first.

ONLY_1_6 = ("1.6",)
ONLY_1_8 = ("1.8",)
UP_TO_1_7 = ("1.6", "1.7")
UP_TO_1_8 = ("1.6", "1.7", "1.8")
UP_TO_1_9 = ("1.6", "1.7", "1.8", "1.9")
FROM_1_7 = ("1.7", "1.8", "1.9", MASTER)
FROM_1_8 = ("1.8", "1.9", MASTER)
FROM_1_9 = ("1.9", MASTER)


class Entry(NamedTuple):
    sentence: str  # What an operator notices.
    releases: tuple[str, ...] = RELEASE_NAMES  # Those that have the quirk, the oldest first.
    ticket: str | None = None  # Upstream's ticket that ended the quirk, or its pull request that would end it.

    @property
    def fixed_in(self) -> str | None:
        """The first release after those that have the quirk. None if `master` still has it."""
        last = self.releases[-1]
        if last == MASTER:
            return None
        return RELEASE_NAMES[RELEASE_NAMES.index(last) + 1]


# The quirks that `master` still has. The simulator has no switch for them.
_LASTING_QUIRKS = {
    # Configuration
    Quirk.ZERO_MAXIMUM_LIMITS_NOTHING: Entry(
        "A maximum or a guarantee in which every amount is 0 counts as not set, so it limits nothing.",
    ),
    Quirk.CHILDREN_DO_NOT_MAKE_A_RULE_PARENT: Entry(
        "A queue that a fixed rule uses as a parent must say 'parent: true', even if it has children.",
    ),
    Quirk.BROKEN_RULE_DROPS_ALL_RULES: Entry(
        "If one placement rule cannot be built, YuniKorn starts with no rules and rejects every app.",
    ),
    Quirk.ANY_QUEUE_NAMED_ROOT_IS_SPECIAL: Entry(
        "A queue named root ignores its resources, wherever it is in the tree. It reads maxapplications only when"
        " it is created.",
    ),
    Quirk.DYNAMIC_QUEUES_INHERIT_NO_PROPERTIES: Entry(
        "A dynamic queue inherits no properties from its parent. It gets only those of the child template.",
    ),
    Quirk.RELOAD_LOSES_INHERITED_TEMPLATE: Entry(
        "At a reload, a parent queue loses a child template that it had inherited.",
    ),
    Quirk.CHANGE_OF_KIND_HIDES_WORK: Entry(
        "When a reload turns a leaf into a parent, or the reverse, what was in that queue is no longer visited.",
    ),
    # Admission
    Quirk.ACL_IGNORES_DOTTED_GROUPS: Entry(
        "An ACL ignores a group that has a dot in its name, although such a group can have a limit.",
    ),
    Quirk.CAPITALISED_DENY_ALLOWS: Entry(
        "A filter of the type Deny is valid, but it allows. Only deny, in lower case, denies.",
    ),
    Quirk.FIXED_ROOT_PARENT_IS_ROOT_ROOT: Entry(
        "A fixed parent rule with the value root means the queue root.root.",
    ),
    # Counting apps
    Quirk.ONLY_ACCEPTED_APPS_ARE_HELD: Entry(
        "maxapplications holds back only apps in the state Accepted. A completing app that gets a new pod passes.",
    ),
    Quirk.RUNNING_COUNT_IS_CUT: Entry(
        "A queue's count of running apps is cut to its maxapplications, so later the count can be too low.",
    ),
    Quirk.STARTING_SLOT_LEAKS: Entry(
        "An app that fails or is killed while starting keeps its slot in every queue above its leaf, until a restart.",
    ),
    # User and group limits
    Quirk.LIMITS_ON_CAPITALISED_QUEUES: Entry(
        "A user's or group's limit never applies on or below a queue with a capital letter in its name.",
    ),
    Quirk.USER_SLOT_LEAKS: Entry(
        "If the last pod of an app to go is a pending one, the app keeps its user's slot until a restart.",
    ),
    Quirk.PLACEHOLDERS_STAY_CHARGED_TO_GROUP: Entry(
        "Placeholders that outlast their app's real pods stay charged to the group after they have ended.",
    ),
    Quirk.REMOVED_GROUP_LIMIT_WIPES_ANCESTORS: Entry(
        "Removing a group's limit also makes the queues above forget what that group uses elsewhere.",
    ),
    Quirk.REMOVED_LIMIT_CUTS_LOWER_LIMITS: Entry(
        "Removing a limit can discard the same user's or group's limits on lower queues, until the next reload.",
    ),
    Quirk.REMOVED_WILDCARD_STAYS: Entry(
        "A removed limit for the user * stays in force if the queue has limits for named users before and after.",
    ),
    # Order
    Quirk.RELOAD_REPORTS_NO_PRIORITY: Entry(
        "A changed priority offset reaches the queues above only when an app next reports its priority.",
    ),
    Quirk.RAW_LOAD_WITHOUT_GUARANTEE: Entry(
        "A fair leaf with no guarantee compares its apps by raw amounts, so bytes of memory decide the order.",
    ),
    Quirk.EQUAL_ASKS_RUN_IN_REVERSE: Entry(
        "Equal pods of an app start in the reverse order of arrival if the app also has a pod of a lower priority.",
    ),
    Quirk.OCCUPIED_NODE_SORTS_AS_EMPTY: Entry(
        "A new node that holds other schedulers' pods sorts as if it were empty, until something changes on it.",
        FROM_1_7,
    ),
    # Reservations
    Quirk.FULLEST_NODE_IS_RESERVED: Entry(
        "A pod reserves the node that would have the least left over, which is the fullest one.",
    ),
    Quirk.ONE_NODE_IS_ASKED_TO_RESERVE: Entry(
        "YuniKorn tries to reserve only the fullest node. If selectors or taints rule that one out, it reserves none.",
    ),
    Quirk.RESERVATION_TIMEOUT_IS_DOUBLED: Entry(
        "A reservation whose pod has no headroom lasts two hours, because the timeout of one hour is applied twice.",
        FROM_1_9,
    ),
    Quirk.RESERVATION_IGNORES_CORDON: Entry(
        "A pod starts on the node that it has reserved, even if that node has been cordoned since.",
    ),
    Quirk.OVERSIZED_DAEMON_STARVES_ALL: Entry(
        "A pod that is larger than its required node ends every cycle that reaches it, so all pods behind it starve.",
    ),
    # Gangs
    Quirk.UNPLACED_GANG_NEVER_TIMES_OUT: Entry(
        "A gang's timeout starts only once its first placeholder has a node.",
    ),
    Quirk.LAST_SWAP_PASSES_THROUGH_COMPLETING: Entry(
        "An app with no running pod is Completing for an instant when its last placeholder is replaced.",
    ),
    # Preemption
    Quirk.NAME_PREFIX_VOIDS_GUARANTEE: Entry(
        "A queue's guarantee does not protect it from a queue whose path begins with the same letters, such as "
        "root.a from root.ab.",
    ),
    Quirk.VICTIM_MAY_DROP_BELOW_GUARANTEE: Entry(
        "A queue need only be above its guarantee before the victim is taken, so it can end up below.",
    ),
    Quirk.ANCESTOR_OFFSET_FAVOURS_ASKER: Entry(
        "The priority offset of a common parent counts for the pod that preempts, and not for its victims.",
    ),
    Quirk.VICTIM_ORDER_IGNORES_PRIORITY: Entry(
        "Among the pods that may be preempted, the youngest goes first, whatever its priority.",
    ),
    Quirk.RESERVATION_SHIELDS_NODE: Entry(
        "A reservation keeps preemption off its node, whatever its priority, until its pod is two hours old.",
        FROM_1_8,
    ),
    Quirk.COST_COUNTS_OTHER_PODS: Entry(
        "YuniKorn judges a node by the first pods that could be preempted there, which need not be those that it "
        "takes.",
    ),
    Quirk.TOO_FEW_VICTIMS: Entry(
        "YuniKorn stops choosing victims as soon as any one resource is more than covered (often 'pods'), however"
        " short the others are, and a pod that has preempted once never tries again.",
        ticket="pull request 1148",
    ),
    Quirk.FREE_SPACE_IS_IGNORED: Entry(
        "YuniKorn compares the victims alone with the request and leaves out the node's free space, so it gives "
        "up although the two together would do.",
        ticket="pull request 1157",
    ),
    Quirk.DAEMON_IGNORES_FREE_SPACE: Entry(
        "For a pod with a required node, the node's free space is not counted, so more pods are preempted than needed.",
    ),
    # Quota preemption
    Quirk.FIRST_MAXIMUM_IS_NOT_ENFORCED: Entry(
        "A queue's first maximum counts as a rise, so quota preemption does not enforce it.",
        FROM_1_8,
    ),
    Quirk.QUOTA_IS_ENFORCED_ONCE: Entry(
        "Quota preemption tries only once, even if the queue stays above its maximum.",
        FROM_1_8,
    ),
    Quirk.UNUSED_GUARANTEE_WEIGHS: Entry(
        "When a parent divides a cut among its children, a child's unused guarantee counts as if it were excess usage.",
        FROM_1_8,
    ),
    Quirk.QUOTA_TAKES_ORIGINATORS_FIRST: Entry(
        "Quota preemption takes drivers and non-preemptible pods first.",
        FROM_1_9,
    ),
    Quirk.QUOTA_NEVER_OVERSHOOTS: Entry(
        "Quota preemption never takes more than the excess, so a pod that is larger than the excess is safe.",
        FROM_1_9,
    ),
    # Marking pods for an autoscaler
    Quirk.EMPTY_CLUSTER_NEVER_GROWS: Entry(
        "While the cluster has no node at all, YuniKorn marks no pod, so an autoscaler never adds the first node.",
    ),
    Quirk.BACKOFF_SLOWS_GROWTH: Entry(
        "Pods behind the one at which an app backs off are not marked, so a back-off also slows the cluster's growth.",
        FROM_1_8,
    ),
    Quirk.NODES_THE_QUEUE_CANNOT_USE: Entry(
        "Each app of a queue is marked up to all that the maximum has left, so nodes are added that the queue "
        "cannot use.",
    ),
    Quirk.MARKS_IGNORE_OTHER_APPS_OF_USER: Entry(
        "Each app is marked up to its user's whole headroom, whatever was marked for that user's other apps.",
    ),
    Quirk.MARKS_IGNORE_MAX_APPLICATIONS: Entry(
        "While the cluster is too full for any app to start, the pods of all of them are marked, whatever "
        "maxapplications says.",
    ),
    Quirk.MARK_IS_NEVER_TAKEN_BACK: Entry(
        "A pod stays marked when a quota later holds it back, so a node is still added and kept for it.",
    ),
}


# The quirks that a later release changed. Each has a field of the same name in `Rules`.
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


CATALOGUE: Mapping[Quirk, Entry] = _LASTING_QUIRKS | RELEASE_QUIRKS
