"""Why preemption has not helped a waiting pod, and why a pod was the victim of one."""

from collections.abc import Iterator

from yksched.explain.cycles import Victim, VictimSearch
from yksched.explain.past import Eviction
from yksched.explain.preemption import GuaranteeExcess, NotTried, Preemption, StuckHolder
from yksched.resources import Resource
from yksched.rules.quirks import Quirk
from yksched.scheduler.preemption.candidates import Spared
from yksched.scheduler.preemption.search import Obstacle
from yksched.scheduler.state.scheduler import Enforcement
from ykui.wording.clock import Clock
from ykui.wording.cycles import NOT_REPRODUCED
from ykui.wording.terms import sums, veto_counts
from ykui.wording.text import Section, SectionKind, amount, amounts, listing, plural, section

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
# For one queue, and for several.
_SPARED = {
    Spared.PRIORITY_FENCE: ("is behind a priority fence", "are behind a priority fence"),
    Spared.DISABLED: ("has preemption disabled", "have preemption disabled"),
    Spared.WITHIN_GUARANTEE: ("is within its guarantee", "are within their guarantees"),
}
_ORDER_FOR_A_QUEUE = "preemptible pods first, originators last, then the youngest, then by name"
_ORDER_FOR_A_REQUIRED_NODE = "originators last, then the lowest priority first, then the youngest"
_ORDER_OF_A_POLICY = "in the order of the policy's victim_key"
_ORDER_FOR_A_QUOTA = (
    "Non-preemptible pods and originators go first. Then the lowest priority, the youngest and the smallest."
)
_ORDER_THAT_SPARES_ORIGINATORS = (
    "Originators and non-preemptible pods go last. The lowest priority goes first, then the youngest."
)


def preemption_line(status: Preemption, request: Resource, clock: Clock) -> str:
    """What keeps preemption from helping a pod with this request, or else when it will help."""
    line = _obstacle(status, request, clock)
    if status.all_held_in is None:
        return line
    return (
        f"{line} All the room that it needs is held in its own queue, {status.all_held_in}, "
        "whose pods are never its victims, whatever their priority."
    )


def _obstacle(status: Preemption, request: Resource, clock: Clock) -> str:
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
            return _already_preempted(status, request, clock)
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
            return " ".join([no_node, *_shield(status, clock)])
    return " ".join([*_what_it_finds(status), *_shield(status, clock), *_what_limits_it(status)])


def stuck_holder_line(holder: StuckHolder) -> str:
    status = holder.preemption
    return (
        f"{holder.pod} is stuck there. It needs {amounts(holder.request)}, and has had its one preemption. "
        f"That took {listing(status.victims)}, and freed only {amounts(status.freed)}."
    )


def _already_preempted(status: Preemption, request: Resource, clock: Clock) -> str:
    if not status.victims:
        return "It has preempted before, and a pod preempts only once."
    done = f"It preempted {listing(status.victims)} at {clock(status.at or 0)}, which freed {amounts(status.freed)}."
    if status.victims_leaving and Quirk.TOO_FEW_VICTIMS not in status.quirks:
        return f"{done} It waits for {plural(status.victims_leaving, 'victim')} to leave."
    return f"{done} It needs {amounts(request)}, but a pod preempts only once."


def _victims_fall_short(status: Preemption, request: Resource) -> str:
    if not status.victims:
        return f"Preemption picks {status.node}, finds no victim on it, and gives up."
    return (
        f"Preemption finds {listing(status.victims)} for {status.node}. That would free {amounts(status.freed)} "
        f"of the {amounts(request)} that it needs, so it gives up. The node also has {amounts(status.free)} free."
    )


def _above_guarantee(excess: GuaranteeExcess) -> str:
    """The end of a sentence that says which queue is above its guarantee, or would go above it."""
    for each in excess.over:
        if each.used > each.limit:
            numbers = f"{amount(each.resource, each.used)} > {amount(each.resource, each.limit)}"
            return f"{excess.queue} is already above its guarantee of {each.resource} ({numbers})"
    above = f"{excess.queue} would go above its guarantee ({sums(excess.over)})"
    return f"with what {excess.victim} holds, {above}" if excess.victim else above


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


def _shield(status: Preemption, clock: Clock) -> Iterator[str]:
    if status.shielded_by:
        until = "" if status.shielded_until is None else f" until {clock(status.shielded_until)}"
        yield f"It may not use {status.node}{until}, because that is reserved for {status.shielded_by}."


def _what_limits_it(status: Preemption) -> Iterator[str]:
    """Why other pods are not eligible."""
    yield from _scope(status)
    for why, (of_one, of_several) in _SPARED.items():
        if queues := [queue for queue, spared in status.spared.items() if spared is why]:
            yield f"{listing(queues)} {of_one if len(queues) == 1 else of_several}."
    if status.outranked:
        yield f"A higher priority protects {plural(status.outranked, 'pod')}."
    saw_other_leaves = status.candidates or status.spared or status.outranked
    if status.scope and not saw_other_leaves and not status.all_held_in:
        yield "Pods of its own leaf are never victims."


def _scope(status: Preemption) -> Iterator[str]:
    scope, limited_by = status.scope, status.scope_limited_by
    inside = f"It looks only inside {scope}"
    own_maximum = "is within its own maximum" if status.scope_has_maximum else "has no maximum of its own"
    if status.fenced:
        yield f"{inside}, which is a preemption fence."
    elif limited_by == "root":
        yield f"{inside}, which {own_maximum}, but alone fills the cluster."
    elif limited_by is not None and limited_by != scope:
        yield f"{inside}, which {own_maximum}, but alone fills the maximum of {limited_by}."
    elif limited_by is not None:
        yield f"{inside}, because the maximum of that queue has no room for this pod."


def eviction_headline(eviction: Eviction, clock: Clock, victim: str = "It") -> str:
    preempted = f"{victim} was preempted at {clock(eviction.at)}"
    if not eviction.is_reproduced:
        return f"{preempted} for {eviction.by or 'a quota'}."
    if eviction.by is not None:
        return f"{preempted} for {eviction.by} of {eviction.by_queue}, which needs {amounts(eviction.by_request)}."
    queue = eviction.enforcement.queue if eviction.enforcement else "its queue"
    return f"{preempted} to bring {queue} down to its maximum."


def eviction_section(eviction: Eviction | None) -> list[Section]:
    return section("Why this victim", _eviction_lines(eviction), SectionKind.PREEMPTION) if eviction else []


def eviction_quirks(eviction: Eviction | None) -> tuple[Quirk, ...]:
    return eviction.search.quirks if eviction and eviction.search else ()


def _eviction_lines(eviction: Eviction) -> list[str]:
    if not eviction.is_reproduced:
        return [NOT_REPRODUCED]
    if eviction.enforcement:
        return [*_enforcement_lines(eviction.enforcement), _order_for_a_quota(eviction)]
    search, victim = eviction.search, eviction.victim
    if search is None or victim is None:
        return []
    return [_why_any(eviction, search), _why_eligible(search, victim), _why_this_one(eviction, search, victim)]


def _enforcement_lines(done: Enforcement) -> list[str]:
    taken = f"That took {len(done.victims)} of its {plural(done.candidates, 'candidate')}."
    return [
        f"{done.queue} used {amounts(done.usage)} when its delay for quota preemption ran out, "
        f"and may use {amounts(done.maximum)}.",
        f"This pod's leaf had to give up {amounts(done.amount)}. {taken}",
    ]


def _order_for_a_quota(eviction: Eviction) -> str:
    if eviction.by_policy:
        return f"They go {_ORDER_OF_A_POLICY}."
    return _ORDER_THAT_SPARES_ORIGINATORS if eviction.originators_last else _ORDER_FOR_A_QUOTA


def _why_any(eviction: Eviction, search: VictimSearch) -> str:
    """Why the other pod was allowed to preempt at all."""
    if search.required:
        return f"{eviction.by} can run only on {search.node}, so guarantees, fences and delays do not count."
    lacked = "had no headroom" if search.for_quota else "found no node with room"
    unused = {name: max(0, value) for name, value in (search.credit or {}).items()}
    return f"{eviction.by} {lacked}, and its queue had {amounts(unused)} of its guarantee unused."


def _why_eligible(search: VictimSearch, victim: Victim) -> str:
    if victim.highest_priority is None:
        priority = "its priority does not count behind a priority fence"
    else:
        priority = f"its priority {victim.priority} is not above {victim.highest_priority}"
    if search.required:
        return f"It was eligible because {priority}."
    above = {name: -value for name, value in (victim.credit or {}).items() if value < 0}
    standing = f"was above its guarantee by {amounts(above)}" if above else "has no guarantee that protects it"
    return f"It was eligible because {victim.queue} {standing}, and {priority}."


def _why_this_one(eviction: Eviction, search: VictimSearch, victim: Victim) -> str:
    usual = _ORDER_FOR_A_REQUIRED_NODE if search.required else _ORDER_FOR_A_QUEUE
    order = _ORDER_OF_A_POLICY if eviction.by_policy else usual
    line = f"It was number {victim.rank} of {plural(victim.rivals, 'candidate')} on its node ({order})."
    others = [each.pod for each in search.victims if each is not victim]
    return f"{line} Also preempted: {listing(others)}." if others else line
