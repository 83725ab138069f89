"""Gathers all traps of a scenario. `ykui check` shows them as warnings, and `ykui import` shows those of the apps."""

import math
from collections.abc import Iterator
from functools import cache
from itertools import chain
from typing import NamedTuple

from attrs import evolve

from yksched.cluster.jobs import Job
from yksched.cluster.shim import with_kubernetes_defaults
from yksched.constraints import NODE_NAME, Constraints, Toleration
from yksched.engine.simulation import Simulation
from yksched.errors import Problem
from yksched.explain.admission import other_queue_of, rejection_of
from yksched.resources import Resource, fits, left, times, total
from yksched.scenario.model import AppGroup, Gang, NodeGroup, PodGroup, Reconfigure, ResizeNode, Scenario, stem_of
from yksched.scheduler.admission import ImpossibleQueueError, submit
from yksched.scheduler.configuration import configure
from yksched.scheduler.state.scheduler import Scheduler
from yksched.units import duration_text
from ykui.check.config_traps import Trap, config_traps
from ykui.wording.blockers import rejection, rule_lines
from ykui.wording.text import amounts

# WAS check.admission_traps
# Finds the apps that will be rejected, or will land in another queue than the one that they ask for.
#
# `scenario_traps.py` calls it, and each such app becomes a warning.


def admission_traps(scenario: Scenario) -> Iterator[Problem]:
    """Submits one app of each entry of the scenario to a new scheduler, and runs no cycle.

    Apps that come after a `config` event are not judged.
    The order is that of a run: first the pinned apps, then the `rollout` (a config that is loaded at time 0), then all
    other apps.
    """
    first_reload = min((each.at for each in scenario.events if isinstance(each.change, Reconfigure)), default=math.inf)
    # An entry stands for `size` apps that are all alike. With `count=None` it stands for one.
    apps = tuple(evolve(app, count=None) for app in scenario.apps if app.size and app.at < first_reload)
    simulation = Simulation(evolve(scenario, nodes=(), events=(), apps=apps))
    jobs = sorted(simulation.workload.jobs.values(), key=lambda job: job.spec.at)

    yield from _submit_all([job for job in jobs if job.spec.pinned], simulation.scheduler, scenario.file)
    if scenario.rollout is not None:
        configure(simulation.scheduler, scenario.rollout)
    yield from _submit_all([job for job in jobs if not job.spec.pinned], simulation.scheduler, scenario.file)


def _submit_all(jobs: list[Job], scheduler: Scheduler, file: str) -> Iterator[Problem]:
    for job in jobs:
        cause = _submit(job, scheduler)
        if cause:
            yield Trap(job.spec.line, cause).located(file, f"app {job.id}")


def _submit(job: Job, scheduler: Scheduler) -> str | None:
    """Submits the job's app. Returns what went wrong, or None if nothing did."""
    try:
        # `first=True` means a new app, and not a completed one that gets another pod.
        # `rejection_of` and `other_queue_of` read the result from `job.admission`.
        job.admission = submit(scheduler, job.submission(first=True))
    except ImpossibleQueueError as error:
        return str(error)
    if job.admission.refusal:
        return f"it will be rejected. {rejection(rejection_of(job))}"
    other = other_queue_of(job)
    if other is None:
        return None
    steps = "; ".join(line.strip() for line in rule_lines(job.admission))
    return (
        f"it asks for the queue {other.asked}, but will be placed in {other.placed}. "
        f"Only the rule 'provided' reads what an app asks for, and the first queue that is found wins: {steps}"
    )


# WAS check.size_traps
# Finds the pods and gangs that can never fit, even on an empty cluster.
#
# `scenario_traps.py` calls `pod_traps` and `gang_traps` for each app, and each trap becomes a warning.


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


# WAS check.pool_traps
# Finds the traps of a scenario that has pools. `scenario_traps.py` calls it, and each trap becomes a warning.


def pool_traps(scenario: Scenario) -> Iterator[Problem]:
    """The traps that concern all pools together. Each is reported once, at the first pool."""
    if not scenario.pools:
        return
    causes = []
    if _never_has_a_node(scenario):
        causes.append(
            "the cluster has no node and will never grow, because YuniKorn marks no pod for the autoscaler "
            "until there is a node; give a pool 'min: 1', or add one node of any size"
        )
    if _spreads_pods(scenario) and any(_can_shrink(pool) for pool in scenario.pools):
        causes.append(
            "the node sort policy is fair, which spreads pods over all nodes, so few become empty and are removed; "
            "set nodesortpolicy to binpacking"
        )
    first = scenario.pools[0]
    for cause in causes:
        yield Trap(first.line, cause).located(scenario.file, f"pool {first.name}")


def _never_has_a_node(scenario: Scenario) -> bool:
    """Whether no group of nodes has a node at the start, and no pool has a `min` above 0."""
    return not any(group.size or (group.autoscale and group.autoscale.min) for group in scenario.all_nodes)


def _spreads_pods(scenario: Scenario) -> bool:
    """Whether the node sort policy is fair. A `rollout` replaces the config at time 0, so it is the one to read."""
    partition = (scenario.rollout or scenario.config).default
    return partition is not None and partition.node_policy != "binpacking"


def _can_shrink(pool: NodeGroup) -> bool:
    return pool.autoscale is not None and pool.autoscale.min < pool.autoscale.max


def boot_traps(app: AppGroup, nodes: AllNodes) -> Iterator[Trap]:
    """Warns if the app's gang times out before a new node of a pool can boot.

    This matters only for a *hard* gang, whose app fails at the timeout.
    """
    gang = app.gang
    if gang is None or not gang.hard:
        return
    for placeholders in gang.task_groups:
        pool = _pool_for(placeholders, nodes)
        if pool is not None and pool.autoscale is not None and gang.timeout <= pool.autoscale.boot:
            cause = (
                f"its hard gang times out after {duration_text(gang.timeout)}, but a node of the pool {pool.name} "
                f"takes {duration_text(pool.autoscale.boot)} to boot; if only part of the gang fits at first, it fails"
            )
            yield Trap(app.line, cause)
            return


def _pool_for(pods: PodGroup, nodes: AllNodes) -> NodeGroup | None:
    """The first pool whose nodes suit these pods, since the autoscaler grows that one. None if no pool suits them."""
    # These are the groups of nodes that the pods' constraints allow. `room` is what one such node has free for them.
    for each in nodes.eligible(pods):
        if each.group.autoscale is not None and fits(pods.resources, each.room):
            return each.group
    return None


# WAS check.scenario_traps
# Gathers all traps of a scenario. `ykui check` shows them as warnings, and `ykui import` shows those of the apps.


def scenario_traps(scenario: Scenario) -> Iterator[Problem]:
    """The traps of its configs, the `config` events that YuniKorn would refuse, and the traps of its apps and pools."""
    for config in (scenario.config, scenario.rollout):
        if config is not None:
            yield from config.warnings
            yield from config_traps(config)
    for event in scenario.events:
        if isinstance(event.change, Reconfigure) and event.change.problems:
            cause = f"YuniKorn will refuse this config: {event.change.problems[0]}"
            yield Problem(scenario.file, cause, event.line, "event")
    yield from workload_traps(scenario)


def workload_traps(scenario: Scenario) -> Iterator[Problem]:
    """The traps of the scenario's apps and pools."""
    scenario = with_kubernetes_defaults(scenario)  # With the shim, this adds unwritten facts, such as pod slots.
    nodes = AllNodes(scenario)
    yield from pool_traps(scenario)
    for app in scenario.apps:
        for trap in (*gang_traps(app, nodes), *pod_traps(app, nodes), *boot_traps(app, nodes)):
            yield trap.located(scenario.file, f"app {app.id}")
    yield from admission_traps(scenario)
