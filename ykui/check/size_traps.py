"""Finds the pods and gangs that can never fit, even on an empty cluster.

`scenario_traps.py` calls `pod_traps` and `gang_traps` for each app, and each trap becomes a warning.
"""

from collections.abc import Iterator
from functools import cache
from itertools import chain
from typing import NamedTuple

from attrs import evolve

from yksched.constraints import NODE_NAME, Constraints, Toleration
from yksched.resources import Resource, fits, left, times, total
from yksched.scenario import AppGroup, Gang, NodeGroup, PodGroup, ResizeNode, Scenario, stem_of
from ykui.check.traps import Trap
from ykui.text import amounts


class Eligible(NamedTuple):
    """The nodes of one group that a pod may use.

    `nodes` is their number. `room` is what each has free while only the pods of other schedulers are on it.
    """

    group: NodeGroup
    nodes: int
    room: Resource


class AllNodes:
    """Every node that the scenario ever has, at each size that it has. A pool counts as grown to its maximum."""

    def __init__(self, scenario: Scenario) -> None:
        self.groups = [_fully_grown(group) for group in scenario.all_nodes]
        self._pools = {pool.name: pool for pool in scenario.pools}
        self._by_name: dict[str, NodeGroup] = {}
        for group in self.groups:
            self._by_name.update(dict.fromkeys(group.names(), group))
        for event in scenario.events:
            if isinstance(event.change, ResizeNode):
                self.groups.append(self._resized(event.change))
        # What all nodes together have free. A resized node is counted once for each of its sizes.
        self.room = total(times(_room(group), group.size) for group in self.groups)
        self._eligible = cache(self._find_eligible)

    def _group_of(self, node: str) -> NodeGroup:
        """The group of the node with this name.

        A pool never uses a number twice, so its node "spot-12" may be missing from `_by_name`.
        `stem_of` then gives the pool's name, "spot".
        """
        return self._by_name.get(node) or self._pools[stem_of(node) or ""]

    def _resized(self, change: ResizeNode) -> NodeGroup:
        """A group of one node: the resized node, with its new capacity."""
        old = self._group_of(change.name)
        return evolve(old, name=change.name, count=None, listed_names=(), capacity=change.capacity)

    def eligible(self, pods: PodGroup) -> list[Eligible]:
        """The nodes that the selector, the affinity and the tolerations of these pods allow."""
        return self._eligible(pods.constraints, pods.required_node)

    def _find_eligible(self, constraints: Constraints, required_node: str | None) -> list[Eligible]:
        groups = self.groups
        if required_node is not None:
            groups = [evolve(self._group_of(required_node), listed_names=(required_node,))]
        found = []
        for group in groups:
            selected = _count_selected(group, constraints)
            if selected and not constraints.untolerated(group.taints):
                found.append(Eligible(group, selected, _room(group)))
        return found


def _fully_grown(group: NodeGroup) -> NodeGroup:
    if group.autoscale is None:
        return group
    return evolve(group, count=group.autoscale.max)


def _count_selected(group: NodeGroup, constraints: Constraints) -> int:
    """How many nodes of the group the selector and the affinity allow."""
    if _selects_by_name(constraints) or group.size == 1:
        return sum(constraints.selects(name, group.labels) for name in group.names())
    if constraints.selects(group.name, group.labels):  # All its nodes have the same labels, so one test is enough.
        return group.size
    return 0


def _selects_by_name(constraints: Constraints) -> bool:
    return any(requirement.key == NODE_NAME for requirement in chain(*constraints.affinity))


def _room(group: NodeGroup) -> Resource:
    """What one node has free. `occupied` is what the pods of other schedulers hold on it."""
    return left(group.capacity, group.occupied)


def pod_traps(app: AppGroup, nodes: AllNodes) -> Iterator[Trap]:
    """One trap for each group of the app's pods or placeholders that needs a node, and fits on none."""
    for pods in app.all_groups:
        needs_a_node = pods.count > pods.running_on.pods  # The second number counts those that begin on a node.
        if not needs_a_node:
            continue
        cause = _why_no_node(pods, nodes)
        if cause:
            yield Trap(pods.line, f"{pods.name} fits no node: {cause}")


def _why_no_node(pods: PodGroup, nodes: AllNodes) -> str | None:
    """Why no node can ever take one of these pods, or None if a node can."""
    if not nodes.groups:
        return "there are none"
    eligible = nodes.eligible(pods)
    if not eligible:
        return _why_none_is_eligible(pods, nodes)
    if any(fits(pods.resources, each.room) for each in eligible):
        return None
    largest = {}
    for name in pods.resources:
        largest[name] = max(each.room.get(name, 0) for each in eligible)
    return f"it asks for {amounts(pods.resources)}, and the nodes it may use have at most {amounts(largest)}"


def _why_none_is_eligible(pods: PodGroup, nodes: AllNodes) -> str:
    """Names the taint, the labels or the affinity that keep these pods off every node."""
    constraints = pods.constraints
    # A toleration without a key tolerates every taint.
    tolerating_all = evolve(pods, constraints=evolve(constraints, tolerations=(Toleration(),)))
    selected = nodes.eligible(tolerating_all)
    if selected:
        taint = constraints.untolerated(selected[0].group.taints)
        return f"each node that it selects has a taint that it does not tolerate, such as {taint}"
    demands = []
    if constraints.selector:
        labels = ", ".join(f"{key}={value}" for key, value in constraints.selector)
        demands.append(f"has the labels {labels}")
    if constraints.affinity:
        demands.append("meets its affinity")
    if not demands:
        return "there are none"
    return f"none {' and '.join(demands)}"


def gang_traps(app: AppGroup, nodes: AllNodes) -> Iterator[Trap]:
    """Warns of placeholders that are smaller than their pods, and of a gang that the nodes cannot hold."""
    gang = app.gang
    if gang is None:
        return
    yield from _small_placeholders(gang, app.pods)
    if not fits(gang.total, nodes.room):
        room = amounts({name: nodes.room.get(name, 0) for name in gang.total})
        yield Trap(app.line, f"its gang cannot fit: it needs {amounts(gang.total)}, and all nodes together have {room}")
        return
    for group in gang.task_groups:
        places = sum(each.nodes * _places(group, each.room) for each in nodes.eligible(group))
        if 0 < places < group.count:
            cause = f"its gang cannot fit: the nodes hold {places:,} of {group.count:,} {group.name} members"
            yield Trap(group.line, cause)


def _small_placeholders(gang: Gang, pod_groups: tuple[PodGroup, ...]) -> Iterator[Trap]:
    sizes = {group.task_group: group.resources for group in gang.task_groups}
    for pods in pod_groups:
        if pods.task_group and not fits(pods.resources, sizes[pods.task_group]):
            cause = (
                f"the placeholders ({amounts(sizes[pods.task_group])}) are smaller than the {pods.name} pods "
                f"({amounts(pods.resources)}), so YuniKorn throws them away and the gang holds nothing"
            )
            yield Trap(pods.line, cause)


def _places(pods: PodGroup, room: Resource) -> int:
    """How many of these pods one node can hold."""
    places = min(room.get(name, 0) // amount for name, amount in pods.resources.items() if amount)
    if pods.max_per_node:
        places = min(places, pods.max_per_node)
    return max(0, places)
