"""The nodes that Kubernetes allows a pod to use, sorted so that many requests can be judged against them quickly.

holds.py makes an `AllowedNodes` for each set of constraints. It is good only until the scheduler changes.
"""

from bisect import bisect_left

from yksched.resources import Resource, fits
from yksched.scheduler.state.asks import PodTemplate
from yksched.scheduler.state.node_sizes import NodeSize
from yksched.scheduler.state.nodes import Node, Veto
from yksched.scheduler.state.scheduler import Scheduler


class AllowedNodes:
    """The nodes that pass the pod's selectors, taints and `max_per_node`, whether they have room or not."""

    def __init__(self, scheduler: Scheduler, template: PodTemplate) -> None:
        nodes = list(scheduler.nodes.by_name.values())
        if template.required_node:
            nodes = [node for node in nodes if node.name == template.required_node]
        self.checked = len(nodes)  # The number of nodes that were checked, as a measure of work.
        # The veto of the first node. If no node is allowed, holds.py gives this as the reason.
        self.first_veto = next((node.predicate_veto(template) for node in nodes), None)
        allowed = [node for node in nodes if not node.predicate_veto(template)]
        self.by_name = {node.name: node for node in allowed}
        self.open = [node for node in allowed if node.is_open]
        self.reserved = [node for node in allowed if node.reservations]
        self.cordoned = [node for node in allowed if node.cordoned and not node.reservations]
        self._sizes = {node.size for node in allowed}
        self._free: dict[tuple[frozenset[NodeSize], str], list[int]] = {}  # What `_free_amounts` has worked out.

    def most_lacking(self, request: Resource) -> tuple[str, Veto]:
        """For a request that fits on no node: the resource that most nodes lack, and the veto FULL or TOO_SMALL.

        In a tie, it is the first resource of the request. Nodes that are too small count only if all are.
        """
        large_enough = frozenset(size for size in self._sizes if fits(request, size.capacity))
        lacking = {}  # By resource, the number of nodes that lack it. If all are too small, the number of sizes.
        for name, asked in request.items():
            if large_enough:
                lacking[name] = bisect_left(self._free_amounts(large_enough, name), asked)
            else:
                lacking[name] = sum(size.capacity.get(name, 0) < asked for size in self._sizes)
        resource = max(lacking, key=lacking.__getitem__)
        if large_enough:
            return resource, Veto.FULL
        return resource, Veto.TOO_SMALL

    def _free_amounts(self, sizes: frozenset[NodeSize], name: str) -> list[int]:
        """What each node of these sizes has free of one resource, the least first."""
        if (sizes, name) not in self._free:
            nodes = [node for node in self.by_name.values() if node.size in sizes]
            self._free[sizes, name] = sorted(node.free.get(name, 0) for node in nodes)
        return self._free[sizes, name]


def any_has_room(nodes: list[Node], request: Resource) -> bool:
    return any(fits(request, node.free) for node in nodes)
