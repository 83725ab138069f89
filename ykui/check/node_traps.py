"""What a scenario's nodes can never hold, even when they are empty and every pool has grown to its maximum."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from itertools import chain, product
from typing import NamedTuple

from attrs import evolve

from yksched.config.model import Config, QueueConfig
from yksched.constraints import NODE_NAME, Constraints, Toleration
from yksched.errors import Problem
from yksched.resources import Resource, fits, left, times, total
from yksched.scenario.apps import AppGroup, Gang, PodGroup
from yksched.scenario.events import ResizeNode, ResizePool
from yksched.scenario.model import AutoscalerKind, Scenario
from yksched.scenario.nodes import MAX_NODES, NodeGroup
from yksched.scenario.values import stem_of
from yksched.scheduler.predicates import constraint_veto, pods_per_node
from yksched.units import duration_text
from yksched.variants.protection import DO_NOT_DISRUPT, Role, role_of
from ykui.check.config_traps import Trap
from ykui.wording.text import amounts, listing

# Other pods are made to be lost now and then.
_HARM_OF_EVICTION = {
    Role.DRIVERS: "which take their app's other pods with them; annotate them",
    Role.RANKS: "and so stop all the pods that work together; annotate them",
    Role.PLACEHOLDERS: "which are not made again, and do not inherit a pod's protection; annotate each task group",
}


class _Eligible(NamedTuple):
    """The nodes of one entry that a pod may use."""

    group: NodeGroup
    nodes: int
    room: Resource  # Of each.


class AllNodes:
    """Every node that a scenario ever has, once for each size that it has. A pool is there once for each type."""

    def __init__(self, scenario: Scenario) -> None:
        self.groups = [each for each in scenario.all_nodes if each.autoscale is None]
        self._pools = {pool.name: _fully_grown(pool, scenario) for pool in scenario.pools}
        self._by_name = {name: group for group in self.groups for name in group.names()}
        for event in scenario.events:
            if isinstance(event.change, ResizeNode):
                self.groups.append(evolve(self._alone(event.change.name)[0], capacity=event.change.capacity))
        self.capacity = self._sum_of(lambda group: group.capacity)
        self.room = self._sum_of(_room)
        self.groups += [group for pool in self._pools.values() for group in _of_each_type(pool)]
        self.consolidates = any(pool.autoscale and pool.autoscale.evicts for pool in scenario.pools)
        self._eligible = cache(self._find_eligible)

    def _sum_of(self, amounts_of: Callable[[NodeGroup], Resource]) -> Resource:
        fixed = [times(amounts_of(group), group.size) for group in self.groups]
        return total([*fixed, *(_most_of(pool, amounts_of) for pool in self._pools.values())])

    def eligible(self, pods: PodGroup) -> list[_Eligible]:
        """The nodes that the selector, the affinity and the tolerations of these pods allow."""
        return self._eligible(pods.constraints, pods.required_node)

    def _find_eligible(self, constraints: Constraints, required_node: str | None) -> list[_Eligible]:
        groups = self.groups if required_node is None else self._alone(required_node)
        counts = [(group, _count_allowed(group, constraints)) for group in groups]
        return [_Eligible(group, count, _room(group)) for group, count in counts if count]

    def _alone(self, node: str) -> list[NodeGroup]:
        """What the node may be. A pool never uses a number twice, so its nodes can have numbers beyond its maximum."""
        groups = [self._by_name[node]] if node in self._by_name else _of_each_type(self._pools[stem_of(node) or ""])
        return [evolve(group, count=None, listed_names=(node,)) for group in groups]


def _fully_grown(pool: NodeGroup, scenario: Scenario) -> NodeGroup:
    """With the widest bounds that it ever has. It may start above its limits."""
    assert pool.autoscale is not None
    resizes = [event.change for event in scenario.events if isinstance(event.change, ResizePool)]
    ever = [pool.autoscale, *(each.applied_to(pool.autoscale) for each in resizes if each.name == pool.name)]
    most = max(each.max for each in ever)
    at_first = total(each.whole_machine for each in pool.first_nodes().values())
    limits = {name: max(at_first.get(name, 0), *(each.limits[name] for each in ever)) for name in pool.autoscale.limits}
    return evolve(pool, autoscale=evolve(pool.autoscale, max=min(most, MAX_NODES), limits=limits))


def _of_each_type(pool: NodeGroup) -> list[NodeGroup]:
    """Each is as large as the pool can be with that type alone. The largest type comes first."""
    assert pool.autoscale is not None
    groups = []
    for each in sorted(pool.node_types, key=lambda each: -each.capacity.get("vcore", 0)):
        machine = each.whole_machine
        counts = [limit // machine[name] for name, limit in pool.autoscale.limits.items() if machine.get(name)]
        groups.append(evolve(pool.of_type(each), count=min([pool.autoscale.max, *counts])))
    return groups


def _most_of(pool: NodeGroup, amounts_of: Callable[[NodeGroup], Resource]) -> Resource:
    """No mix of the pool's types has more. Each bound allows what it would with the type that makes the most of it."""
    assert pool.autoscale is not None
    groups = [group for group in _of_each_type(pool) if group.size]
    if len(groups) == 1:
        return times(amounts_of(groups[0]), groups[0].size)
    names = {name for group in groups for name in amounts_of(group)}
    kinds = [(amounts_of(pool.of_type(each)), each.whole_machine) for each in pool.node_types]
    most = {name: pool.autoscale.max * max(has.get(name, 0) for has, _ in kinds) for name in names}
    for name, (limited, limit) in product(names, pool.autoscale.limits.items()):
        uses = [(has[name], machine.get(limited, 0)) for has, machine in kinds if has.get(name)]
        if all(used for _, used in uses):
            most[name] = min(most[name], max((limit * amount // used for amount, used in uses), default=0))
    return most


def _count_allowed(group: NodeGroup, constraints: Constraints) -> int:
    def allows(name: str) -> bool:
        return constraint_veto(constraints, name, group.labels, group.taints) is None

    named = {name for each in chain(*constraints.affinity) if each.key == NODE_NAME for name in each.values}
    if named and group.autoscale and not group.listed_names:
        return (
            group.size
            if any(map(allows, [group.name, *(name for name in named if stem_of(name) == group.name)]))
            else 0
        )
    if named:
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
        places = 0
        for each in nodes.eligible(group):
            places += each.nodes * pods_per_node(group.resources, each.room, group.max_per_node)
            if places >= group.count:
                break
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


def eviction_traps(scenario: Scenario, nodes: AllNodes) -> Iterator[Problem]:
    """Pods that consolidation should not evict. One warning names all the apps that have it, since most will."""
    if not nodes.consolidates:
        return
    exposed: dict[tuple[Role, str], dict[str, int]] = defaultdict(dict)  # The line of each app, by role and pool.
    for app in scenario.apps:
        for pods in (*app.pods, *(app.gang.task_groups if app.gang else ())):
            role = role_of(pods, app)
            if role in _HARM_OF_EVICTION and (pool := _consolidating_pool(pods, nodes)):
                exposed[role, pool].setdefault(app.id, pods.line)
    for (role, pool), lines in exposed.items():
        cause = (
            f"consolidation in the pool {pool} may evict {role}, {_HARM_OF_EVICTION[role]} with "
            f"karpenter.sh/do-not-disrupt. To try that, give --set {DO_NOT_DISRUPT}={role}"
        )
        yield Trap(next(iter(lines.values())), cause).located(scenario.file, named_apps(list(lines)))


def named_apps(ids: list[str]) -> str:
    return f"{'app' if len(ids) == 1 else 'apps'} {listing(ids)}"


def _consolidating_pool(pods: PodGroup, nodes: AllNodes) -> str | None:
    """The first that may evict these pods. A pod that tolerates Karpenter's taint goes with its node all the same."""
    if not pods.evictable or pods.required_node:
        return None
    suitable = (each.group for each in nodes.eligible(pods) if fits(pods.resources, each.room))
    return next((group.name for group in suitable if group.autoscale and group.autoscale.evicts), None)


def pool_traps(scenario: Scenario) -> Iterator[Problem]:
    """The traps of all pools together. Each is reported once, at the first pool."""
    if not scenario.pools:
        return
    causes = []
    if not any(group.size or (group.autoscale and group.autoscale.min) for group in scenario.all_nodes):
        by_a_min = "" if scenario.autoscaler is AutoscalerKind.KARPENTER else "give a pool 'min: 1', or "
        causes.append(
            "the cluster has no node and will never grow, because YuniKorn marks no pod for the autoscaler "
            f"until there is a node; {by_a_min}add one node of any size"
        )
    partition = scenario.first_config.default
    bounds = [pool.autoscale for pool in scenario.pools if pool.autoscale]
    waits_until_empty = any(each.min < each.max and each.lets_nodes_go and not each.consolidate for each in bounds)
    if waits_until_empty and partition and partition.node_policy != "binpacking":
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
