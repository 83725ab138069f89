"""What a scenario's nodes can never hold, even when they are empty and every pool has grown to its maximum."""

from collections.abc import Iterator
from functools import cache
from itertools import chain
from typing import NamedTuple

from attrs import evolve

from yksched.config.model import Config, QueueConfig
from yksched.constraints import NODE_NAME, Constraints, Toleration
from yksched.errors import Problem
from yksched.resources import Resource, fits, left, times, total
from yksched.scenario.apps import AppGroup, Gang, PodGroup
from yksched.scenario.events import ResizeNode, ResizePool
from yksched.scenario.model import Scenario
from yksched.scenario.nodes import NodeGroup
from yksched.scenario.values import stem_of
from yksched.scheduler.predicates import constraint_veto, pods_per_node
from yksched.units import duration_text
from ykui.check.config_traps import Trap
from ykui.wording.text import amounts, listing


class _Eligible(NamedTuple):
    """The nodes of one entry that a pod may use."""

    group: NodeGroup
    nodes: int
    room: Resource  # Of each.


class AllNodes:
    """Every node that a scenario ever has, once for each size that it has."""

    def __init__(self, scenario: Scenario) -> None:
        self.groups = [_fully_grown(each, scenario) if each.autoscale else each for each in scenario.all_nodes]
        self._pools = {pool.name: pool for pool in scenario.pools}
        self._by_name = {name: group for group in self.groups for name in group.names()}
        for event in scenario.events:
            if isinstance(event.change, ResizeNode):
                self.groups.append(evolve(self._alone(event.change.name), capacity=event.change.capacity))
        self.capacity = total(times(group.capacity, group.size) for group in self.groups)
        self.room = total(times(_room(group), group.size) for group in self.groups)
        self._eligible = cache(self._find_eligible)

    def eligible(self, pods: PodGroup) -> list[_Eligible]:
        """The nodes that the selector, the affinity and the tolerations of these pods allow."""
        return self._eligible(pods.constraints, pods.required_node)

    def _find_eligible(self, constraints: Constraints, required_node: str | None) -> list[_Eligible]:
        groups = self.groups if required_node is None else [self._alone(required_node)]
        counts = [(group, _count_allowed(group, constraints)) for group in groups]
        return [_Eligible(group, count, _room(group)) for group, count in counts if count]

    def _alone(self, node: str) -> NodeGroup:
        # A pool never uses a number twice, so its nodes can have numbers beyond its maximum.
        group = self._by_name.get(node) or self._pools[stem_of(node) or ""]
        return evolve(group, count=None, listed_names=(node,))


def _fully_grown(pool: NodeGroup, scenario: Scenario) -> NodeGroup:
    resizes = [event.change for event in scenario.events if isinstance(event.change, ResizePool)]
    return evolve(pool, count=max([pool.largest_size, *(each.max for each in resizes if each.name == pool.name)]))


def _count_allowed(group: NodeGroup, constraints: Constraints) -> int:
    def allows(name: str) -> bool:
        return constraint_veto(constraints, name, group.labels, group.taints) is None

    if any(requirement.key == NODE_NAME for requirement in chain(*constraints.affinity)):
        return sum(map(allows, group.names()))
    return group.size if allows(group.name) else 0  # The nodes of an entry differ only in name.


def _room(group: NodeGroup) -> Resource:
    return left(group.capacity, group.occupied)


def app_traps(app: AppGroup, nodes: AllNodes) -> Iterator[Trap]:
    if app.gang:
        yield from _small_placeholders(app.gang, app.pods)
        yield from _gang_too_large(app.gang, app.line, nodes)
    for pods in app.all_groups:
        if pods.count > pods.running_on.pods and (cause := _why_no_node(pods, nodes)):
            yield Trap(pods.line, f"{pods.name} fits no node: {cause}")
    if app.gang and app.gang.hard:
        yield from _times_out_before_boot(app.gang, app.line, nodes)


def _why_no_node(pods: PodGroup, nodes: AllNodes) -> str | None:
    if not nodes.groups:
        return "there are none"
    eligible = nodes.eligible(pods)
    if not eligible:
        return _why_none_is_eligible(pods, nodes)
    if any(fits(pods.resources, each.room) for each in eligible):
        return None
    largest = {name: max(each.room.get(name, 0) for each in eligible) for name in pods.resources}
    return f"it asks for {amounts(pods.resources)}, and the nodes it may use have at most {amounts(largest)}"


def _why_none_is_eligible(pods: PodGroup, nodes: AllNodes) -> str:
    constraints = pods.constraints
    tolerating_all = evolve(pods, constraints=evolve(constraints, tolerations=(Toleration(),)))
    if selected := nodes.eligible(tolerating_all):
        taint = constraints.untolerated(selected[0].group.taints)
        return f"each node that it selects has a taint that it does not tolerate, such as {taint}"
    demands = []
    if constraints.selector:
        labels = ", ".join(f"{key}={value}" for key, value in constraints.selector)
        demands.append(f"has the labels {labels}")
    if constraints.affinity:
        demands.append("meets its affinity")
    return f"none {' and '.join(demands)}" if demands else "there are none"


def _small_placeholders(gang: Gang, pod_groups: tuple[PodGroup, ...]) -> Iterator[Trap]:
    sizes = {group.task_group: group.resources for group in gang.task_groups}
    for pods in pod_groups:
        if pods.task_group and not fits(pods.resources, sizes[pods.task_group]):
            cause = (
                f"the placeholders ({amounts(sizes[pods.task_group])}) are smaller than the {pods.name} pods "
                f"({amounts(pods.resources)}), so YuniKorn throws them away and the gang holds nothing"
            )
            yield Trap(pods.line, cause)


def _gang_too_large(gang: Gang, line: int, nodes: AllNodes) -> Iterator[Trap]:
    if not fits(gang.total, nodes.room):
        room = amounts({name: nodes.room.get(name, 0) for name in gang.total})
        yield Trap(line, f"its gang cannot fit: it needs {amounts(gang.total)}, and all nodes together have {room}")
        return
    for group in gang.task_groups:
        eligible = nodes.eligible(group)
        places = sum(each.nodes * pods_per_node(group.resources, each.room, group.max_per_node) for each in eligible)
        if 0 < places < group.count:  # With no place at all, the group "fits no node".
            cause = f"its gang cannot fit: the nodes hold {places:,} of {group.count:,} {group.name} members"
            yield Trap(group.line, cause)


def _times_out_before_boot(gang: Gang, line: int, nodes: AllNodes) -> Iterator[Trap]:
    for group in gang.task_groups:
        suitable = (each.group for each in nodes.eligible(group) if fits(group.resources, each.room))
        pool = next((each for each in suitable if each.autoscale), None)  # The autoscaler grows the first that suits.
        if pool and pool.autoscale and gang.timeout <= pool.autoscale.boot:
            cause = (
                f"its hard gang times out after {duration_text(gang.timeout)}, but a node of the pool {pool.name} "
                f"takes {duration_text(pool.autoscale.boot)} to boot; if only part of the gang fits at first, it fails"
            )
            yield Trap(line, cause)
            return


def pool_traps(scenario: Scenario) -> Iterator[Problem]:
    """The traps of all pools together. Each is reported once, at the first pool."""
    if not scenario.pools:
        return
    causes = []
    if not any(group.size or (group.autoscale and group.autoscale.min) for group in scenario.all_nodes):
        causes.append(
            "the cluster has no node and will never grow, because YuniKorn marks no pod for the autoscaler "
            "until there is a node; give a pool 'min: 1', or add one node of any size"
        )
    partition = scenario.first_config.default
    can_shrink = any(pool.autoscale and pool.autoscale.min < pool.autoscale.max for pool in scenario.pools)
    if can_shrink and partition and partition.node_policy != "binpacking":
        causes.append(
            "the node sort policy is fair, which spreads pods over all nodes, so few become empty and are removed; "
            "set nodesortpolicy to binpacking"
        )
    first = scenario.pools[0]
    for cause in causes:
        yield Trap(first.line, cause).located(scenario.file, f"pool {first.name}")


def guarantee_traps(config: Config, nodes: AllNodes) -> Iterator[Problem]:
    """Guarantees that add up to more than the nodes have. YuniKorn never compares the two."""
    if config.default is None or not nodes.capacity:
        return
    promises = [each for child in config.default.root.children for each in _promises(child, "root.", counted=set())]
    promised = total({each.resource: each.amount} for each in promises)
    # A guarantee of cpu has a warning of its own.
    excess = {
        name: amount for name, amount in promised.items() if name != "cpu" and amount > nodes.capacity.get(name, 0)
    }
    if not excess:
        return
    concerned = [each for each in promises if each.resource in excess]
    paths = list(dict.fromkeys(each.path for each in concerned))
    capacity = amounts({name: nodes.capacity.get(name, 0) for name in excess})
    subject = f"the guarantees of {listing(paths)} add up to" if len(paths) > 1 else f"{paths[0]} is guaranteed"
    cause = f"{subject} {amounts(excess)}, but all nodes together have {capacity}, so not all of it can be had"
    yield Problem(config.file, cause, concerned[0].line or None)


class _Promise(NamedTuple):
    path: str
    resource: str
    amount: int
    line: int


def _promises(queue: QueueConfig, prefix: str, counted: set[str]) -> Iterator[_Promise]:
    """For each resource, the highest guarantee on each branch. It includes those below it."""
    path = prefix + queue.name
    own = {name: amount for name, amount in (queue.settings.guarantee or {}).items() if amount and name not in counted}
    for name, amount in own.items():
        yield _Promise(path, name, amount, queue.source.line_of("resources", "guaranteed"))
    for child in queue.children:
        yield from _promises(child, f"{path}.", counted | own.keys())
