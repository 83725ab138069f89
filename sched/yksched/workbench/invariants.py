"""What must hold in every run, whatever the scenario, the policy and the shortcuts."""

from collections import defaultdict
from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

from yksched.decisions import Decision, Op
from yksched.engine.simulation import Simulation
from yksched.resources import Resource, add_to, nonzero, total
from yksched.scenario.model import Scenario
from yksched.scenario.values import stem_of
from yksched.scheduler.state.apps import App
from yksched.scheduler.state.queues import Queue

_DECISIONS_BETWEEN_AUDITS = 20  # An audit reads every pod. Books that are wrong seldom come right again.


class Invariant(StrEnum):
    STARTS_ONCE = "a pod starts only once"
    NODE_HAS_ROOM = "a pod is placed only on a node that has room for it"
    QUEUE_HAS_ROOM = "a pod is placed only within the maximum of each queue above it"
    QUEUE_USAGE = "a queue's usage is the sum of its running pods"
    APP_USAGE = "an app's usage is the sum of its running pods"
    NODE_PODS = "a node holds the pods that run on it, and those that are swapping in"
    NODE_FREE = "a node's free room is its capacity, less its pods and what others occupy"
    RUNNING_COUNT = "the count of running pods is right"
    POOL_MEMBERS = "a pool's members are its nodes in the cluster, and those that boot"
    POOL_MAXIMUM = "a pool grows only within its maximum"


class Violation(NamedTuple):
    invariant: Invariant
    subject: str  # The pod, node, app, queue or pool for which it does not hold.
    at: int


def first_violation(scenario: Scenario) -> Violation | None:
    simulation = Simulation(scenario)
    started: set[str] = set()
    audit_at = 0
    while not simulation.finished:
        broken = [each for decision in simulation.step() for each in _check_decision(simulation, decision, started)]
        if simulation.decision_count >= audit_at or simulation.finished:
            audit_at = simulation.decision_count + _DECISIONS_BETWEEN_AUDITS
            broken += [*_audit_usage(simulation), *_audit_nodes(simulation), *_audit_pools(simulation)]
        if broken:
            return Violation(*broken[0], simulation.now)
    return None


_Broken = Iterator[tuple[Invariant, str]]


def _check_decision(simulation: Simulation, decision: Decision, started: set[str]) -> _Broken:
    if decision.op is Op.SCALE_UP:
        pool = simulation.workload.autoscaler.pool_of[decision.node or ""]
        if pool.size > pool.bounds.max:
            yield Invariant.POOL_MAXIMUM, pool.spec.name
    if decision.op is not Op.ALLOCATE:
        return
    if decision.subject in started:
        yield Invariant.STARTS_ONCE, decision.subject
    started.add(decision.subject)
    if decision.apps_tried is None:  # No cycle placed it: it was running already, or it ends a swap.
        return
    ask = simulation.workload.pods[decision.subject]
    wanted = nonzero(ask.request)
    free = simulation.scheduler.nodes.by_name[decision.node or ""].free
    if any(free.get(name, -1) < 0 for name in wanted):
        yield Invariant.NODE_HAS_ROOM, ask.name
    for queue in ask.app.queue.lineage:
        if any(queue.usage.get(name, 0) > most for name, most in (queue.maximum or {}).items() if name in wanted):
            yield Invariant.QUEUE_HAS_ROOM, ask.name


def _audit_usage(simulation: Simulation) -> _Broken:
    running = [ask for ask in simulation.workload.pods.values() if ask.started]
    if len(running) != simulation.workload.running:
        yield Invariant.RUNNING_COUNT, "the cluster"
    usage: dict[App | Queue, Resource] = defaultdict(dict)
    for ask in running:
        add_to(usage[ask.app], ask.request)
        for queue in ask.app.queue.lineage:
            add_to(usage[queue], ask.request)
    for queue in simulation.scheduler.root.subtree():
        if nonzero(queue.usage) != nonzero(usage[queue]):
            yield Invariant.QUEUE_USAGE, queue.path
    for app in simulation.scheduler.apps.values():
        if nonzero(total((app.usage, app.placeholder_usage))) != nonzero(usage[app]):
            yield Invariant.APP_USAGE, app.id


def _audit_nodes(simulation: Simulation) -> _Broken:
    held: dict[str | None, set[str]] = defaultdict(set)
    for ask in simulation.workload.pods.values():
        if ask.started or (ask.partner and ask.node != ask.partner.node):
            held[ask.node].add(ask.name)
    # A name may be used again, so any entry with that name may be the one that a node came from.
    occupied: dict[str | None, list[Resource]] = defaultdict(list)
    for group in simulation.scenario.all_nodes:
        for name in [group.name] if group.autoscale else group.names():
            occupied[name].append(nonzero(group.occupied))
    for name, node in simulation.scheduler.nodes.by_name.items():
        if node.pods.keys() != held[name]:
            yield Invariant.NODE_PODS, name
        if node.occupied() not in (occupied[name] or occupied[stem_of(name)]):
            yield Invariant.NODE_FREE, name


def _audit_pools(simulation: Simulation) -> _Broken:
    autoscaler = simulation.workload.autoscaler
    names = [*simulation.scheduler.nodes.by_name, *autoscaler.booting]
    for pool in autoscaler.pools:
        if pool.members != {name for name in names if stem_of(name) == pool.spec.name}:
            yield Invariant.POOL_MEMBERS, pool.spec.name
