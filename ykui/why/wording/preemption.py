"""Why preemption has not helped a waiting pod.

These sentences are the section "Preemption" of a pod's explanation. Each function gets the facts in `status`.
An *eligible* pod is one that preemption may take as a victim. A queue is *spared* if none of its pods is eligible.

In `status`:
- `obstacle` is why preemption does not help. It is None if the next attempt will help.
- `at` is the time of the pod's next attempt, or of the preemption that it has made already.
- `queue` is the pod's leaf or, if that has no guarantee, the first queue above it that has one.
- `candidates` is the number of eligible pods. `outranked` is the number of pods that only their priority protects.
- `freed` is the sum of the victims' requests. `free` is the room on `node` before any victim leaves.
"""

from collections.abc import Iterator

from yksched.explain import GuaranteeExcess, NotTried, Preemption, StuckHolder
from yksched.resources import Resource
from yksched.scheduler import Obstacle, Spared
from ykui.text import amount, amounts, clock, listing, plural
from ykui.why.wording.nodes import veto_counts
from ykui.why.wording.quantities import sums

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
