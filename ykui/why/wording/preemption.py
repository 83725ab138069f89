"""Why preemption has not helped a pod, and why a pod was its victim."""

from collections.abc import Iterator

from yksched.explain.findings import Preemption, StuckHolder
from yksched.explain.visits import Eviction, Hunt, Victim
from yksched.resources import Resource, nonzero
from yksched.scheduler.preemption.candidates import Spared
from yksched.scheduler.preemption.search import Obstacle
from ykui.text import amounts, clock, listing, plural
from ykui.why.wording.blockers import veto_counts
from ykui.why.wording.quirks import quirk_lines

_SPARED = {
    Spared.PRIORITY_FENCE: "is behind a priority fence",
    Spared.DISABLED: "has preemption disabled",
    Spared.WITHIN_GUARANTEE: "is within its guarantee",
}


def preemption_lines(status: Preemption, request: Resource) -> list[str]:
    if status.obstacle is Obstacle.NOT_TRIED:
        return ["Preemption would not help: it is tried only for a pod that lacks a node or its queue's headroom."]
    return [_verdict(status, request), *quirk_lines(status.quirks)]


def stuck_holder_lines(holder: StuckHolder) -> list[str]:
    return [
        f"{holder.pod} is stuck there: it needs {amounts(holder.request)}, and has had its one preemption, which "
        f"took {listing(holder.preemption.victims)} and freed only {amounts(holder.preemption.freed)}.",
        *quirk_lines(holder.preemption.quirks),
    ]


def _verdict(status: Preemption, request: Resource) -> str:
    victims = listing(status.victims)
    match status.obstacle:
        case None:
            return f"At its next attempt, due at {clock(status.at or 0)}, it would preempt {victims} for {status.node}."
        case Obstacle.SWITCHED_OFF:
            return "Preemption is switched off in the partition."
        case Obstacle.NEVER_PREEMPTS:
            return "This pod may not preempt (preemptionPolicy: Never)."
        case Obstacle.DELAY_NOT_OVER:
            return f"Its preemption delay runs until {clock(status.at or 0)}; it would then take {victims}."
        case Obstacle.ALREADY_PREEMPTED if not status.victims:
            return "It has preempted before, and a pod preempts only once."
        case Obstacle.ALREADY_PREEMPTED:
            done = f"It preempted {victims} at {clock(status.at or 0)}, freeing {amounts(status.freed)}"
            if status.victims_leaving and not status.quirks:
                return f"{done}, and waits for {plural(status.victims_leaving, 'victim')} to leave."
            return f"{done}, where it needs {amounts(request)}. A pod preempts only once."
        case Obstacle.NO_GUARANTEE:
            return f"It cannot preempt: neither {status.queue} nor a queue above it has a guarantee."
        case Obstacle.ABOVE_GUARANTEE:
            unused = amounts(nonzero(_not_negative(status.credit)))
            guarantee = f"its guarantee ({amounts(status.guarantee)}), of which {unused} is unused"
            return f"It cannot preempt: {status.queue} would go above {guarantee}."
        case Obstacle.VICTIMS_FALL_SHORT:
            return (
                f"Preemption finds {victims or 'no victim'} on {status.node}, which would free {amounts(status.freed)} "
                f"of the {amounts(request)} it needs, and gives up. The node also has {amounts(status.free)} free."
            )
        case Obstacle.VICTIMS_EXCEED_GUARANTEE:
            return f"Preemption gives up: taking over the victims' share would put {status.queue} above its guarantee."
    return " ".join(_fruitless_search(status))


def _not_negative(credit: Resource | None) -> Resource:
    return {name: max(0, value) for name, value in (credit or {}).items()}


def _fruitless_search(status: Preemption) -> Iterator[str]:
    if status.obstacle is Obstacle.NO_USABLE_NODE:
        yield f"Preemption has no node to work on: {veto_counts(status.nodes) or 'there are none'}."
    elif not status.candidates:
        yield "Preemption finds no eligible victim."
    else:
        yield f"Preemption finds {plural(status.candidates, 'eligible pod')}, but cannot clear any node with them."
    if status.shielded_by:
        until = f" until {clock(status.shielded_until)}" if status.shielded_until is not None else ""
        yield f"{status.node} is out of its reach{until}, because it is reserved for {status.shielded_by}."
    if status.obstacle is Obstacle.NO_USABLE_NODE:
        return
    if status.scope and status.scope != "root":
        cause = "a preemption fence" if status.fenced else "at its maximum"
        yield f"It looks only inside {status.scope}, which is {cause}."
    for why, words in _SPARED.items():
        if queues := [queue for queue, spared in status.spared.items() if spared is why]:
            yield f"{listing(queues)} {words if len(queues) == 1 else _plural_verb(words)}."
    if status.outranked:
        yield f"Too high a priority protects {plural(status.outranked, 'pod')}."
    if status.scope and not (status.candidates or status.spared or status.outranked):
        yield "Pods of its own queue are never victims."


def _plural_verb(words: str) -> str:
    return words.replace("is ", "are ", 1).replace("has ", "have ", 1).replace("its guarantee", "their guarantees")


def eviction_headline(eviction: Eviction, victim: str = "It") -> str:
    if eviction.by is None:
        queue = eviction.enforcement.queue if eviction.enforcement else "its queue"
        return f"{victim} was preempted at {clock(eviction.at)} to bring {queue} down to its maximum."
    hunter = f"{eviction.by} of {eviction.by_queue}, which needs {amounts(eviction.by_request)}"
    return f"{victim} was preempted at {clock(eviction.at)} for {hunter}."


def eviction_lines(eviction: Eviction) -> list[str]:
    if done := eviction.enforcement:
        return [
            f"{done.queue} used {amounts(done.usage)} when its delay ran out, and may use {amounts(done.maximum)}.",
            f"This pod's leaf had to give up {amounts(done.amount)}: {len(done.victims)} of {done.candidates} pods.",
            "Non-preemptible pods and originators go first, then the lowest priority, the youngest and the smallest.",
        ]
    hunt, victim = eviction.hunt, eviction.victim
    if hunt is None or victim is None:
        return []
    return [_entitlement(eviction, hunt), _eligible(hunt, victim), _chosen(hunt, victim), *quirk_lines(hunt.quirks)]


def _entitlement(eviction: Eviction, hunt: Hunt) -> str:
    if hunt.required:
        return f"{eviction.by} can run only on {hunt.node}, so guarantees, fences and delays do not count."
    lacked = "had no headroom" if hunt.for_quota else "found no node with room"
    return f"{eviction.by} {lacked}, and its queue had {amounts(_not_negative(hunt.credit))} of its guarantee unused."


def _eligible(hunt: Hunt, victim: Victim) -> str:
    if victim.highest_priority is None:
        priority = "a priority fence makes its priority irrelevant"
    else:
        priority = f"its priority {victim.priority} is not above {victim.highest_priority}"
    if hunt.required:
        return f"It was eligible because {priority}."
    over = {name: -value for name, value in (victim.credit or {}).items() if value < 0}
    standing = f"was above its guarantee by {amounts(over)}" if over else "has no guarantee that protects it"
    return f"It was eligible because {victim.queue} {standing}, and {priority}."


def _chosen(hunt: Hunt, victim: Victim) -> str:
    order = (
        "originators last, lowest priority and youngest first"
        if hunt.required
        else "preemptible before not, originators last, youngest first, then by name"
    )
    others = [each.pod for each in hunt.victims if each is not victim]
    along = f" Taken with it: {listing(others)}." if others else ""
    return f"It was number {victim.rank} of {plural(victim.rivals, 'candidate')} on its node ({order}).{along}"
