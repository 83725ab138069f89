"""Preemption for a pod that only one node will do for. It ignores switches, delays, fences and guarantees."""

from yksched.resources import Resource, add_to, fits, take_from
from yksched.rules.quirks import Quirk, quirk
from yksched.scheduler.preemption.candidates import may_be_victim
from yksched.scheduler.state.asks import Ask
from yksched.scheduler.state.nodes import Node


def candidates_on(node: Node, ask: Ask) -> list[Ask]:
    pods = (pod for pod in node.pods.values() if may_be_victim(pod, ask.request))
    return sorted((pod for pod in pods if pod.template.priority <= ask.template.priority), key=_order)


def _order(pod: Ask) -> tuple[int, int, int, int, str]:
    template = pod.template
    rank = 2 if template.originator else int(not template.preemptible)
    return rank, template.priority, -pod.created, template.shape.size, pod.name


@quirk(Quirk.DAEMON_IGNORES_FREE_SPACE)
def victims_on(node: Node, ask: Ask) -> list[Ask]:
    """Empty if even all candidates would not make room."""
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
