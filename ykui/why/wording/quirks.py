"""The quirks that an explanation can name."""

from collections.abc import Iterable

from yksched.rules.quirks import Quirk

_SENTENCES = {
    Quirk.TOO_FEW_VICTIMS: (
        "YuniKorn stops choosing victims as soon as any one resource is more than covered (often 'pods'), however "
        "short the others are, and a pod that has preempted once never tries again."
    ),
    Quirk.FREE_SPACE_IS_IGNORED: (
        "YuniKorn compares the victims alone with the request and leaves out the node's free space, so it gives up "
        "although the two together would do."
    ),
    Quirk.RESERVATION_SHIELDS_NODE: (
        "a reservation keeps preemption off its node, whatever its priority, until its pod is two hours old."
    ),
    Quirk.ONE_NODE_IS_ASKED_TO_RESERVE: (
        "YuniKorn tries to reserve only the fullest node. If selectors or taints rule that one out, it reserves none."
    ),
    Quirk.OVERSIZED_DAEMON_STARVES_ALL: (
        "a pod that is larger than its required node ends every cycle that reaches it, so all behind it starve."
    ),
    Quirk.STARTING_SLOT_LEAKS: (
        "an app that fails or is killed while starting keeps its slot in every queue above its leaf, until a restart."
    ),
    Quirk.USER_SLOT_LEAKS: "an app whose last pod to go is a pending one keeps its user's slot, until a restart.",
    Quirk.CHANGE_OF_KIND_HIDES_WORK: (
        "when a reload turns a leaf into a parent, or the reverse, what was in it is no longer visited."
    ),
    Quirk.UNPLACED_GANG_NEVER_TIMES_OUT: "the timeout starts only once a first placeholder has a node.",
    Quirk.NAME_PREFIX_VOIDS_GUARANTEE: (
        "a queue's guarantee does not protect it from a queue whose path begins with the same letters, "
        "such as root.a from root.ab."
    ),
    Quirk.VICTIM_MAY_DROP_BELOW_GUARANTEE: (
        "a queue need only be above its guarantee before the victim is taken, so it can end up below."
    ),
    Quirk.DAEMON_IGNORES_FREE_SPACE: "for a required node, free space is not counted, so more pods die than need to.",
}


def quirk_lines(quirks: Iterable[Quirk]) -> list[str]:
    return [
        f"This is a YuniKorn quirk ({each.replace('_', '-')}): {_SENTENCES[each]}" for each in dict.fromkeys(quirks)
    ]
