"""Infers the tolerations that dumps and most recordings lack. Without them, a pod could use no tainted node."""

from collections.abc import Iterable, Mapping, Set

from attrs import evolve

from yksched.constraints import Constraints, Taint, Toleration
from yksched.scenario.apps import PodGroup
from yksched.scenario.nodes import NodeGroup
from ykui.observed.allocation_log import AllocationLog, blamed_taint_keys
from ykui.observed.manifests import is_lasting


class LikelyTolerations:
    def __init__(self, nodes: Mapping[str, NodeGroup]) -> None:
        self._nodes = nodes
        self._unavoidable: dict[tuple[Constraints, frozenset[str]], set[Taint]] = {}
        self.are_needed = any(node.taints for node in nodes.values())

    def added(self, group: PodGroup, run_under: Set[Taint], log: AllocationLog | None) -> PodGroup:
        """The pod, tolerating the taints that its app has `run_under` and those that it cannot avoid.

        Its log overrules both. That is None if the core has not heard of the pod, and empty if it has not tried it.
        """
        if not self.are_needed:
            return group
        if group.required_node:  # The DaemonSet controller makes a pod only for a node that it tolerates.
            return with_tolerations(group, tolerations_for(self._nodes[group.required_node].taints))
        taints = set(run_under)
        if log is None or (log and not any("taint" in entry.message for entry in log)):
            taints |= self._on_all_its_nodes(group)
        blamed = blamed_taint_keys(log or ())
        likely = (taint for taint in taints if is_lasting(taint) and taint.key not in blamed)
        return with_tolerations(group, tolerations_for(likely))

    def _on_all_its_nodes(self, group: PodGroup) -> set[Taint]:
        """The taints of every node that the pod selects, and that has the types of resource that it asks for."""
        resources = frozenset(name for name, amount in group.resources.items() if amount)
        key = group.constraints, resources
        if key not in self._unavoidable:
            of_each_node = [
                set(node.taints)
                for node in self._nodes.values()
                if resources <= node.capacity.keys() and group.constraints.selects(node.name, node.labels)
            ]
            self._unavoidable[key] = set.intersection(*of_each_node or [set()])
        return self._unavoidable[key]


def tolerations_for(taints: Iterable[Taint]) -> list[Toleration]:
    return [Toleration(key) for key in sorted({taint.key for taint in taints})]


def with_tolerations(group: PodGroup, tolerations: Iterable[Toleration]) -> PodGroup:
    return evolve(group, constraints=evolve(group.constraints, tolerations=tuple(tolerations)))
