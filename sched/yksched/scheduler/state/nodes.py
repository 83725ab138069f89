"""One node, and whether it will take an ask."""

from __future__ import annotations

from collections.abc import Mapping
from enum import StrEnum, auto

from attrs import define, field

from yksched.constraints import Taint
from yksched.resources import Resource, fits, nonzero, total
from yksched.rules.quirks import Quirk, quirk
from yksched.scheduler.state.asks import Ask, PodTemplate


class Veto(StrEnum):
    """Why a node refuses an ask. A node is counted under the first that applies."""

    TOO_SMALL = auto()
    FULL = auto()
    RESERVED = auto()
    CORDONED = auto()
    SELECTOR = auto()
    TAINT = auto()
    MAX_PER_NODE = auto()


@define(eq=False, getstate_setstate=False)
class NodeSize:
    """The nodes of one capacity."""

    capacity: Resource
    open_nodes: int = 0
    # (type, capacity, weight) for each type that counts towards a node's score, and the sum of the weights.
    weighted: tuple[tuple[str, float, float], ...] = ()
    weight: float = 0.0


@define(eq=False, getstate_setstate=False)
class Node:
    name: str
    size: NodeSize
    free: Resource
    labels: Mapping[str, str]
    taints: tuple[Taint, ...]
    cordoned: bool
    score: float = 0.0
    pods: dict[str, Ask] = field(factory=dict, repr=False)
    reservations: dict[str, Ask] = field(factory=dict, repr=False)
    refuses_holder: bool = False  # It has vetoed the ask that it is reserved for, and not changed since.

    @property
    def capacity(self) -> Resource:
        return self.size.capacity

    @property
    def is_open(self) -> bool:
        return not (self.cordoned or self.reservations)

    def occupied(self) -> Resource:
        """What other schedulers' pods hold."""
        accounted = total([self.free, *(pod.request for pod in self.pods.values())])
        return nonzero({name: self.capacity.get(name, 0) - amount for name, amount in accounted.items()})

    def veto(self, ask: Ask) -> Veto | None:
        template = ask.template
        request = template.shape.request
        if not fits(request, self.free):
            return Veto.FULL if fits(request, self.size.capacity) else Veto.TOO_SMALL
        if (self.reservations or self.cordoned) and (closed := self.closed_to(ask)):
            return closed
        return self.predicate_veto(template)

    @quirk(Quirk.RESERVATION_IGNORES_CORDON)
    def closed_to(self, ask: Ask) -> Veto | None:
        if ask.name in self.reservations:
            return None
        if self.reservations:
            return Veto.RESERVED
        return Veto.CORDONED if self.cordoned and not ask.template.required_node else None

    def predicate_veto(self, template: PodTemplate) -> Veto | None:
        shape = template.shape
        if shape.selective and not shape.constraints.selects(self.name, self.labels):
            return Veto.SELECTOR
        if self.taints and shape.constraints.untolerated(self.taints):
            return Veto.TAINT
        if template.max_per_node and template.per_node.get(self.name, 0) >= template.max_per_node:
            return Veto.MAX_PER_NODE
        return None

    def usage_score(self) -> float:
        """The order of these floating-point operations is YuniKorn's, and decides ties."""
        size, free, used = self.size, self.free, 0.0
        for name, capacity, weight in size.weighted:
            used += (1.0 - free[name] / capacity) * weight
        return used / size.weight if size.weight else 0.0

    @quirk(Quirk.FULLEST_NODE_IS_RESERVED)
    def slack(self, request: Resource) -> float:
        """What would be left over after the ask, which is not what is missing for it."""
        slack = 0.0
        for name, free in sorted(self.free.items()):
            if free > (wanted := request.get(name, 0)):
                slack += float(free - wanted) / float(free)
        return slack
