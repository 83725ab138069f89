"""Why a pod was the victim of a preemption.

These sentences are part of the explanation of a victim, and of the decision that preempted it.
A pod is preempted for another pod, or by an *enforcement*, which brings a queue down to its maximum.

An `Eviction` has the facts. Its `by` is the name of the pod for which the victim had to leave, if there is one.
Its `search` is that pod's search for victims. `search.required` says that this pod has a required node.
"""

from yksched.explain import Eviction, Victim, VictimSearch
from yksched.rules import Quirk
from yksched.scheduler import Enforcement
from ykui.text import amounts, clock, listing, plural

_ORDER_FOR_A_QUEUE = "preemptible pods first, originators last, then the youngest, then by name"
_ORDER_FOR_A_REQUIRED_NODE = "originators last, then the lowest priority first, then the youngest"


def eviction_headline(eviction: Eviction, victim: str = "It") -> str:
    """When the victim was preempted, and for whom. `victim` is what the sentence calls it."""
    preempted = f"{victim} was preempted at {clock(eviction.at)}"
    if eviction.by is not None:
        return f"{preempted} for {eviction.by} of {eviction.by_queue}, which needs {amounts(eviction.by_request)}."
    if eviction.enforcement is not None:
        return f"{preempted} to bring {eviction.enforcement.queue} down to its maximum."
    return f"{preempted} to bring its queue down to its maximum."


def eviction_lines(eviction: Eviction | None) -> list[str]:
    """Why there was a preemption, why this pod was allowed as a victim, and why it was chosen."""
    if eviction is None:
        return []
    if eviction.enforcement:
        return _enforcement_lines(eviction.enforcement, eviction.originators_last)
    search, victim = eviction.search, eviction.victim
    if search is None or victim is None:
        return []
    return [_why_any(eviction, search), _why_eligible(search, victim), _why_this_one(search, victim)]


def eviction_quirks(eviction: Eviction | None) -> tuple[Quirk, ...]:
    if eviction is None or eviction.search is None:
        return ()
    return eviction.search.quirks


def _enforcement_lines(done: Enforcement, originators_last: bool) -> list[str]:
    """For the victim of an enforcement. `done.queue` was above its maximum, and is the victim's leaf or is above it.

    The order of the victims depends on the release of YuniKorn. `originators_last` says which order was used.
    """
    order = "Non-preemptible pods and originators go first. Then the lowest priority, the youngest and the smallest."
    if originators_last:
        order = "Originators and non-preemptible pods go last. The lowest priority goes first, then the youngest."
    taken = f"That took {len(done.victims)} of its {plural(done.candidates, 'candidate')}."
    return [
        f"{done.queue} used {amounts(done.usage)} when its delay for quota preemption ran out, "
        f"and may use {amounts(done.maximum)}.",
        f"This pod's leaf had to give up {amounts(done.amount)}. {taken}",
        order,
    ]


def _why_any(eviction: Eviction, search: VictimSearch) -> str:
    """Why the other pod was allowed to preempt at all."""
    if search.required:
        return f"{eviction.by} can run only on {search.node}, so guarantees, fences and delays do not count."
    lacked = "found no node with room"
    if search.for_quota:
        lacked = "had no headroom"
    unused = {name: max(0, value) for name, value in (search.credit or {}).items()}
    return f"{eviction.by} {lacked}, and its queue had {amounts(unused)} of its guarantee unused."


def _why_eligible(search: VictimSearch, victim: Victim) -> str:
    """Why neither a guarantee nor its priority protected the victim.

    `victim.highest_priority` is the highest priority that a victim was allowed to have. None means any priority.
    """
    priority = f"its priority {victim.priority} is not above {victim.highest_priority}"
    if victim.highest_priority is None:
        priority = "its priority does not count behind a priority fence"
    if search.required:
        return f"It was eligible because {priority}."
    standing = "has no guarantee that protects it"
    above = {name: -value for name, value in (victim.credit or {}).items() if value < 0}
    if above:
        standing = f"was above its guarantee by {amounts(above)}"
    return f"It was eligible because {victim.queue} {standing}, and {priority}."


def _why_this_one(search: VictimSearch, victim: Victim) -> str:
    """The victim's place in the order of the candidates on its node, and the names of the other victims.

    `victim.rivals` is the number of those candidates, including the victim.
    """
    order = _ORDER_FOR_A_QUEUE
    if search.required:
        order = _ORDER_FOR_A_REQUIRED_NODE
    line = f"It was number {victim.rank} of {plural(victim.rivals, 'candidate')} on its node ({order})."
    if others := [each.pod for each in search.victims if each is not victim]:
        line += f" Also preempted: {listing(others)}."
    return line
