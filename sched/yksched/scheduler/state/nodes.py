"""One node, and whether it will take an ask. Upstream: objects/node.go.

The passes and preemption ask a node these questions, which change nothing. Only `NodeCollection` changes a node.
"""

from __future__ import annotations

from collections.abc import Mapping
from enum import StrEnum, auto
from math import inf

from attrs import define, field

from yksched.constraints import Taint
from yksched.resources import Resource, fits, left, nonzero, total
from yksched.scheduler.state.asks import Ask, PodTemplate
from yksched.scheduler.state.node_sizes import NodeSize


class Veto(StrEnum):
    """Why a node refuses an ask. A node is counted under the first that applies."""

    TOO_SMALL = auto()
    FULL = auto()
    RESERVED = auto()
    CORDONED = auto()
    SELECTOR = auto()
    TAINT = auto()
    MAX_PER_NODE = auto()


_FULL, _TOO_SMALL = Veto.FULL, Veto.TOO_SMALL  # Looking up a member of an enum is slow, and most vetoes are these.


@define(eq=False, repr=False, getstate_setstate=False)
class Node:
    name: str
    size: NodeSize  # Its capacity, with the weight that each type has in the score.
    free: Resource  # It can be negative, after a resize or a pod that arrived running.
    labels: Mapping[str, str]
    taints: tuple[Taint, ...]
    cordoned: bool
    score: float = 0.0  # Nodes are walked by score, the lowest first.
    pods: dict[str, Ask] = field(factory=dict)
    reservations: dict[str, Ask] = field(factory=dict)  # Several only if all of them require this node.

    @property
    def capacity(self) -> Resource:
        return self.size.capacity

    @property
    def is_open(self) -> bool:
        """It is neither cordoned nor reserved, so any ask may try it."""
        return not (self.cordoned or self.reservations)

    def occupied(self) -> Resource:
        """What other schedulers' pods hold."""
        accounted = total([self.free, *(pod.request for pod in self.pods.values())])
        capacity = dict.fromkeys(accounted, 0) | self.capacity
        return nonzero(left(capacity, accounted))

    def veto(self, ask: Ask) -> Veto | None:
        """None if the node would take the ask now. Upstream: Node.preAllocateCheck and preAllocateConditions."""
        template = ask.template
        request = template.shape.request
        if not fits(request, self.free):
            if fits(request, self.size.capacity):
                return _FULL
            return _TOO_SMALL
        if self.reservations or self.cordoned:
            return self.closed_to(ask) or self.predicate_veto(template)
        return self.predicate_veto(template)

    def closed_to(self, ask: Ask) -> Veto | None:
        """The veto of a reservation or a cordon, or None if neither keeps the ask away.

        A cordon does not keep the node's own holder away: Quirk.RESERVATION_IGNORES_CORDON.
        """
        if ask.name in self.reservations:
            return None
        if self.reservations:
            return Veto.RESERVED
        if self.cordoned and not ask.template.required_node:
            return Veto.CORDONED
        return None

    def predicate_veto(self, template: PodTemplate) -> Veto | None:
        """The checks that Kubernetes makes: selectors, taints, and pods that keep apart. None if all of them pass."""
        shape = template.shape
        if shape.selective and not shape.constraints.selects(self.name, self.labels):
            return Veto.SELECTOR
        if self.taints and shape.constraints.untolerated(self.taints):
            return Veto.TAINT
        if template.max_per_node and template.per_node.get(self.name, 0) >= template.max_per_node:
            return Veto.MAX_PER_NODE
        return None

    def usage_score(self) -> float:
        """The weighted share of the node that is in use. Upstream: absResourceUsage in nodesorting.go.

        The floating-point operations are in YuniKorn's order, because their rounding decides ties.
        """
        size, free, used = self.size, self.free, 0.0
        for name, capacity, weight in size.weighted:
            used += (1.0 - free[name] / capacity) * weight
        for name in size.weighted_zeros:  # The types that have a weight, but a capacity of 0.
            if free.get(name, 0) < 0:
                return inf  # Upstream divides by the capacity of 0.
        if not size.total_weight:
            return 0.0
        return used / size.total_weight

    def slack(self, request: Resource) -> float:
        """For each type, the share of the free room that the request would leave, added up.

        The node with the lowest slack is reserved: Quirk.FULLEST_NODE_IS_RESERVED. Upstream: Resource.FitInScore.
        """
        slack = 0.0
        for name in self.size.capacity:  # These are sorted by name, which fixes the rounding of the sum.
            free, wanted = self.free[name], request.get(name, 0)
            if free > wanted:
                slack += float(free - wanted) / float(free)
        return slack
