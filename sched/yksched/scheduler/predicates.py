"""Whether a node takes a pod. Upstream: Node.preAllocateCheck, and the shim's calls of Kubernetes' predicates.

Room, reservations, cordons, selectors and taints depend only on the node and on the pod's shape, so a cached answer
holds until that node changes. A predicate that looks at the node's other pods must say so in `depends_on_pods`.
"""

from __future__ import annotations

from collections.abc import Mapping
from enum import StrEnum, auto
from typing import TYPE_CHECKING, Final

from yksched.constraints import Constraints, Taint
from yksched.resources import Amounts, fits

if TYPE_CHECKING:
    from yksched.scheduler.state.asks import Ask, PodTemplate, Shape
    from yksched.scheduler.state.nodes import Entry, Node


class Veto(StrEnum):
    """Why a node refuses a pod. A node is counted under the first that applies."""

    TOO_SMALL = auto()
    FULL = auto()
    RESERVED = auto()
    CORDONED = auto()
    SELECTOR = auto()
    TAINT = auto()
    MAX_PER_NODE = auto()


# Looking up a member of an enum is slow, and most vetoes are these.
_FULL: Final = Veto.FULL
_TOO_SMALL: Final = Veto.TOO_SMALL


def node_veto(node: Node, ask: Ask) -> Veto | None:
    """Why the node would refuse the ask now, or None if it would take it."""
    template = ask.template
    request = template.shape.request
    if not fits(request, node.free):
        return _FULL if fits(request, node.size.capacity) else _TOO_SMALL
    if node.reservations or node.cordoned:
        return closed_veto(node, ask) or predicate_veto(node, template)
    return predicate_veto(node, template)


def closed_veto(node: Node, ask: Ask) -> Veto | None:
    """The veto of a reservation or a cordon.

    A cordon does not keep out the ask that has reserved the node: Quirk.RESERVATION_IGNORES_CORDON.
    """
    if node.reservations:
        return None if ask.name in node.reservations else Veto.RESERVED
    if node.cordoned and not ask.template.required_node:
        return Veto.CORDONED
    return None


def predicate_veto(node: Node, template: PodTemplate, planned: int = 0) -> Veto | None:
    """The veto of Kubernetes' own checks, which ignore room.

    `planned` is how many more pods of this template the caller already means to put on the node.
    """
    shape = template.shape
    if shape.selective or node.taints:
        veto = constraint_veto(shape.constraints, node.name, node.labels, node.taints)
        if veto:
            return veto
    if template.max_per_node and template.per_node.get(node.name, 0) + planned >= template.max_per_node:
        return Veto.MAX_PER_NODE
    return None


def constraint_veto(
    constraints: Constraints, name: str, labels: Mapping[str, str], taints: tuple[Taint, ...]
) -> Veto | None:
    """The veto of selectors, affinity and taints. The node need not be in a cluster."""
    if not constraints.selects(name, labels):
        return Veto.SELECTOR
    if taints and constraints.untolerated(taints):
        return Veto.TAINT
    return None


def pods_per_node(request: Amounts, room: Amounts, max_per_node: int) -> int:
    """How many pods of one group fit on a node that has this room and none of them yet."""
    count = max_per_node
    for name, amount in request.items():
        if amount:
            fitting = room.get(name, 0) // amount
            if fitting <= 0:
                return 0
            if not count or fitting < count:
                count = fitting
    return count


def depends_on_pods(template: PodTemplate) -> bool:
    """Whether a node's answer for these pods also depends on which pods run on it."""
    return template.max_per_node > 0


def veto_key(template: PodTemplate) -> Shape | PodTemplate:
    """Templates with the same key get the same answer from every open node."""
    return template if template.depends_on_pods else template.shape


def first_to_take(open_nodes: list[Entry], ask: Ask, start: int = 0) -> int:
    """The index of the first of these nodes that takes the ask, or their number if none does."""
    count = len(open_nodes)
    while start < count and node_veto(open_nodes[start][2], ask):
        start += 1
    return start
