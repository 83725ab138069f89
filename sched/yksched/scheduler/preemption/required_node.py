"""Preemption for a pod that has reserved the node that it requires. Upstream: objects/required_node_preemptor.go.

It ignores the preemption switch, delays, fences and guarantees.
"""

from yksched.resources import Resource, add_to, fits, overlap, take_from
from yksched.scheduler.allocations import preempt
from yksched.scheduler.cycle import Cycle
from yksched.scheduler.ordering import sort_victims
from yksched.scheduler.preemption.candidates import may_be_victim
from yksched.scheduler.state.asks import Ask
from yksched.scheduler.state.nodes import Node
from yksched.scheduler.views import Purpose


def preempt_for_required_node(cycle: Cycle, ask: Ask, node: Node) -> None:
    """Tell the victims to leave, if there are any. The ask starts in a later cycle, when the node has room."""
    victims = victims_on(node, ask)
    if cycle.observer:
        cycle.observer.node_cleared(ask, node, victims)
    for victim in victims:
        uncounted = cycle.scheduler.rules.hidden_victim_is_not_counted and victim.app.queue.is_hidden
        preempt(cycle.scheduler, victim, ask, counted=not uncounted)
        ask.has_preempted = True


def victims_on(node: Node, ask: Ask) -> list[Ask]:
    """The pods that must leave the node for the ask. Empty if even all candidates would not make room.

    Victims are taken until they alone cover the request: Quirk.DAEMON_IGNORES_FREE_SPACE.
    """
    got: Resource = {}
    victims = []
    for pod in candidates_on(node, ask):
        if fits(ask.request, got):
            break
        victims.append(pod)
        add_to(got, pod.request)
    add_to(got, node.free)
    take_from(got, ask.request)
    return victims if min(got.values()) >= 0 else []


def candidates_on(node: Node, ask: Ask) -> list[Ask]:
    """The node's pods that the ask may preempt, in the order in which they are taken."""
    candidates = [pod for pod in node.pods.values() if _is_candidate(pod, ask)]
    sort_victims(candidates, least_protected_first, Purpose.REQUIRED_NODE, ask.request)
    return candidates


def least_protected_first(pod: Ask) -> tuple[bool, bool, int, int, int, str]:
    """Originators go last, and the other non-preemptible pods just before them. Upstream: SortAllocations."""
    template = pod.template
    is_protected = template.originator or not template.preemptible
    return template.originator, is_protected, template.priority, -pod.created, template.shape.size, pod.name


def _is_candidate(pod: Ask, ask: Ask) -> bool:
    if pod.template.priority > ask.template.priority:
        return False
    if pod.released and not pod.preempted and pod.app.queue.rules.daemon_preempts_leaving_placeholder:
        return overlap(pod.request, ask.request)
    return may_be_victim(pod, ask.request)
