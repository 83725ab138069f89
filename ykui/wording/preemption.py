"""Why a pod was the victim of a preemption."""

from collections.abc import Iterator

from yksched.cluster.jobs import Deletion
from yksched.decisions import Cause, Why
from yksched.explain.cycles import Eviction, Victim, VictimSearch
from yksched.explain.findings import GuaranteeExcess, NotTried, Preemption, StuckHolder
from yksched.resources import Resource
from yksched.rules.quirks import Quirk
from yksched.scheduler.preemption.candidates import Spared
from yksched.scheduler.preemption.obstacles import Obstacle
from yksched.scheduler.state.scheduler import Enforcement
from ykui.wording.blockers import sums, veto_counts
from ykui.wording.text import amount, amounts, clock, listing, plural

# WAS why.wording.endings
# The words that say why a pod, a placeholder or a reservation ended. Other modules build sentences of them.

# The ways in which a pod ends. In a sentence, each text follows the name of the pod.
# A `Why` is for a pod that held a node. A `Deletion` is for one that had not started.
ENDINGS: dict[str, str] = {
    Why.FINISHED: "finished",
    Why.PREEMPTED: "was preempted",
    Why.REPLACED: "gave its place to a real pod",
    Why.EXPIRED: "expired unused",
    Why.NODE_REMOVED: "lost its node",
    Why.KILLED: "was killed with its app",
    Why.OWNER_DELETED: "was deleted with its owner",
    # The pod was to run until another group of pods was done, and that group is done already.
    Deletion.UNTIL_GROUP_DONE: "was no longer needed, and was deleted",
}

# Why a reservation ended, or a placeholder expired. In a sentence, each text follows the word "because".
_CAUSES = {
    Cause.POD_PLACED: "the pod got a node",
    Cause.RESERVATION_MOVED: "preemption cleared another node for the pod",
    Cause.NO_HEADROOM_FOR_TOO_LONG: "it was over two hours old, and the pod had no headroom",
    Cause.DISPLACED_BY_PREEMPTOR: "the pod was over two hours old, and a pod of a higher priority tried to preempt",
    Cause.DISPLACED_BY_REQUIRED_POD: "another pod can run only on this node",
    Cause.NODE_REMOVED: "the node was removed",
    Cause.POD_DELETED: "the pod was deleted",
    Cause.GANG_TIMED_OUT: "the gang did not gather in time",
    Cause.UNUSED_AT_TIMEOUT: "no real pod had taken its place when the gang's time ran out",
    Cause.APP_COMPLETING: "its app had finished, and had been Completing for 30 s",
    Cause.SMALLER_THAN_POD: "it is smaller than the real pod that should take its place",
}


def because(cause: Cause | None) -> str:
    """The end of a sentence, such as ", because the node was removed". Empty if no cause is known."""
    if cause is None:
        return ""
    return f", because {_CAUSES[cause]}"


# WAS why.wording.preemption
# Why preemption has not helped a waiting pod.
#
# These sentences are the section "Preemption" of a pod's explanation. Each function gets the facts in `status`.
# An *eligible* pod is one that preemption may take as a victim. A queue is *spared* if none of its pods is eligible.
#
# In `status`:
# - `obstacle` is why preemption does not help. It is None if the next attempt will help.
# - `at` is the time of the pod's next attempt, or of the preemption that it has made already.
# - `queue` is the pod's leaf or, if that has no guarantee, the first queue above it that has one.
# - `candidates` is the number of eligible pods. `outranked` is the number of pods that only their priority protects.
# - `freed` is the sum of the victims' requests. `free` is the room on `node` before any victim leaves.

_NOT_TRIED = {
    NotTried.OTHER_CAUSE: "Preemption is not tried. It is only for a pod that is stopped by the nodes or by a maximum.",
    NotTried.BACKED_OFF: "Preemption is not tried while its app is backed off.",
    NotTried.HAS_PLACEHOLDERS: "Preemption is not tried for a pod whose task group still has placeholders.",
    NotTried.REQUIRED_NODE_WITHOUT_HEADROOM: (
        "A pod with a required node cannot preempt while it lacks headroom. "
        "YuniKorn checks the headroom first, and so never gets as far as clearing that node."
    ),
    NotTried.REQUIRED_NODE_UNSUITABLE: "Preemption would not help: its required node would refuse it even when empty.",
    NotTried.NO_ATTEMPT_LEFT: (
        "Preemption would find victims, but is never tried for it. "
        "The ten attempts that its queue has in each cycle all go to pods ahead of it."
    ),
    NotTried.NOT_VISITED: "Preemption is not tried, because no cycle reaches this pod.",
}
_ONE_QUEUE_IS_SPARED = {
    Spared.PRIORITY_FENCE: "is behind a priority fence",
    Spared.DISABLED: "has preemption disabled",
    Spared.WITHIN_GUARANTEE: "is within its guarantee",
}
_QUEUES_ARE_SPARED = {
    Spared.PRIORITY_FENCE: "are behind a priority fence",
    Spared.DISABLED: "have preemption disabled",
    Spared.WITHIN_GUARANTEE: "are within their guarantees",
}


def preemption_line(status: Preemption, request: Resource) -> str:
    """What keeps preemption from helping a pod with this request, or else when it will help."""
    victims, when = listing(status.victims), clock(status.at or 0)
    match status.obstacle:
        case None:
            return f"At its next attempt, due at {when}, it would preempt {victims} for {status.node}."
        case Obstacle.NOT_TRIED:
            return _NOT_TRIED[status.not_tried or NotTried.OTHER_CAUSE]
        case Obstacle.SWITCHED_OFF:
            return "Preemption is switched off in the partition."
        case Obstacle.NEVER_PREEMPTS:
            return "This pod may not preempt (preemptionPolicy: Never)."
        case Obstacle.DELAY_NOT_OVER:
            return f"Its preemption delay runs until {when}. It would then preempt {victims}."
        case Obstacle.ALREADY_PREEMPTED:
            return _already_preempted(status, request)
        case Obstacle.NO_GUARANTEE:
            return f"It cannot preempt: neither {status.queue} nor a queue above it has a guarantee."
        case Obstacle.ABOVE_GUARANTEE if status.above_guarantee:
            return f"It cannot preempt: {_above_guarantee(status.above_guarantee)}."
        case Obstacle.ABOVE_GUARANTEE:
            return " ".join(["It cannot preempt, because it has no eligible victim.", *_what_limits_it(status)])
        case Obstacle.VICTIMS_FALL_SHORT:
            return _victims_fall_short(status, request)
        case Obstacle.VICTIMS_EXCEED_GUARANTEE:
            return f"Preemption gives up: with what the victims hold, {status.queue} would be above its guarantee."
        case Obstacle.NO_USABLE_NODE:
            no_node = f"Preemption has no node to work on: {veto_counts(status.nodes) or 'there are none'}."
            return " ".join([no_node, *_shield(status)])
    # The obstacles that are left: no pod is eligible, or the eligible pods cannot make room on any node.
    return " ".join([*_what_it_finds(status), *_shield(status), *_what_limits_it(status)])


def stuck_holder_line(holder: StuckHolder) -> str:
    """For another pod, which has reserved the node that this pod needs. Says why it does not start there."""
    status = holder.preemption
    return (
        f"{holder.pod} is stuck there. It needs {amounts(holder.request)}, and has had its one preemption. "
        f"That took {listing(status.victims)}, and freed only {amounts(status.freed)}."
    )


def _already_preempted(status: Preemption, request: Resource) -> str:
    """For a pod that has preempted before, which a pod may do only once."""
    if not status.victims:
        return "It has preempted before, and a pod preempts only once."
    done = f"It preempted {listing(status.victims)} at {clock(status.at or 0)}, which freed {amounts(status.freed)}."
    # The only quirk that can be here is that too few victims were taken. Waiting for them would then not help.
    if status.victims_leaving and not status.quirks:
        return f"{done} It waits for {plural(status.victims_leaving, 'victim')} to leave."
    return f"{done} It needs {amounts(request)}, but a pod preempts only once."


def _victims_fall_short(status: Preemption, request: Resource) -> str:
    """For an attempt whose victims would free less than the pod's request."""
    if not status.victims:
        return f"Preemption picks {status.node}, finds no victim on it, and gives up."
    return (
        f"Preemption finds {listing(status.victims)} for {status.node}. That would free {amounts(status.freed)} "
        f"of the {amounts(request)} that it needs, so it gives up. The node also has {amounts(status.free)} free."
    )


def _above_guarantee(excess: GuaranteeExcess) -> str:
    """The end of a sentence: which of the pod's queues is above its guarantee, or would go above it.

    `excess.over` has an entry for each resource that is above. The `limit` of an entry is the guarantee.
    """
    for each in excess.over:
        if each.used > each.limit:
            numbers = f"{amount(each.resource, each.used)} > {amount(each.resource, each.limit)}"
            return f"{excess.queue} is already above its guarantee of {each.resource} ({numbers})"
    above = f"{excess.queue} would go above its guarantee ({sums(excess.over)})"
    if excess.victim:
        return f"with what {excess.victim} holds, {above}"
    return above


def _what_it_finds(status: Preemption) -> Iterator[str]:
    """For a search that has nodes that it may use, and still fails."""
    if not status.candidates:
        yield "Preemption finds no eligible victim."
        return
    found = f"Preemption finds {plural(status.candidates, 'eligible pod')}"
    if status.above_guarantee:
        yield f"{found}, but may not take enough of them: {_above_guarantee(status.above_guarantee)}."
    elif status.stops_at_guarantee_of:
        yield f"{found}, but {status.stops_at_guarantee_of} is back within its guarantee before there is enough room."
    elif status.candidates_too_small:
        yield f"{found}, but on no node do they hold enough to make room."
    else:
        yield f"{found}, but cannot clear any node with them."


def _shield(status: Preemption) -> Iterator[str]:
    """A sentence for a node that preemption may not use, because another pod has reserved it."""
    if not status.shielded_by:
        return
    until = ""
    if status.shielded_until is not None:
        until = f" until {clock(status.shielded_until)}"
    yield f"It may not use {status.node}{until}, because that is reserved for {status.shielded_by}."


def _what_limits_it(status: Preemption) -> Iterator[str]:
    """Why other pods are not eligible."""
    yield from _scope(status)
    for why in Spared:
        queues = [queue for queue, spared in status.spared.items() if spared is why]
        if len(queues) == 1:
            yield f"{queues[0]} {_ONE_QUEUE_IS_SPARED[why]}."
        elif queues:
            yield f"{listing(queues)} {_QUEUES_ARE_SPARED[why]}."
    if status.outranked:
        yield f"A higher priority protects {plural(status.outranked, 'pod')}."
    saw_other_leaves = status.candidates or status.spared or status.outranked
    if status.scope and not saw_other_leaves:  # `scope` is None if no queues were searched for victims.
        yield "Pods of its own leaf are never victims."


def _scope(status: Preemption) -> Iterator[str]:
    """A sentence if preemption looks for victims only inside one queue, its `scope`, with the reason for that.

    The reason is a fence, or else a maximum. `scope_limited_by` is the queue that has this maximum.
    That is the scope itself, or a queue above it. The maximum of root is the sum of all nodes.
    """
    scope, limited_by = status.scope, status.scope_limited_by
    inside = f"It looks only inside {scope}"
    own_maximum = "has no maximum of its own"
    if status.scope_has_maximum:
        own_maximum = "is within its own maximum"
    if status.fenced:
        yield f"{inside}, which is a preemption fence."
    elif limited_by == "root":
        yield f"{inside}, which {own_maximum}, but alone fills the cluster."
    elif limited_by is not None and limited_by != scope:
        yield f"{inside}, which {own_maximum}, but alone fills the maximum of {limited_by}."
    elif limited_by is not None:
        yield f"{inside}, because the maximum of that queue has no room for this pod."


# WAS why.wording.evictions
# Why a pod was the victim of a preemption.
#
# These sentences are part of the explanation of a victim, and of the decision that preempted it.
# A pod is preempted for another pod, or by an *enforcement*, which brings a queue down to its maximum.
#
# An `Eviction` has the facts. Its `by` is the name of the pod for which the victim had to leave, if there is one.
# Its `search` is that pod's search for victims. `search.required` says that this pod has a required node.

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
