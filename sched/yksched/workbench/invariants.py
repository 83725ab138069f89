"""What must hold in every run, whatever the scenario, the policy and the shortcuts."""

from collections import defaultdict
from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

from yksched.cluster.autoscaler import Pool, keeps_its_node
from yksched.cluster.jobs import Fatal
from yksched.cluster.karpenter.autoscaler import Karpenter, is_drained
from yksched.cluster.karpenter.reasons import Method
from yksched.cluster.karpenter.room import DISRUPTED
from yksched.cluster.karpenter.state import NodePool
from yksched.cluster.workload import Workload
from yksched.decisions import Decision, Op
from yksched.engine.simulation import Simulation
from yksched.resources import Resource, add_to, nonzero, total
from yksched.scenario.model import Scenario
from yksched.scenario.values import stem_of
from yksched.scheduler.state.apps import App
from yksched.scheduler.state.asks import NEVER, Ask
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
    POOL_BOOKS = "a pool's limits count the machines of its members, but for those that are tainted"
    CLAIM_PODS = "Karpenter knows which pods of each node would need another"
    TAINTS_WITHIN_BUDGET = "nodes are tainted only within their pool's budget"
    TAINTS_CANDIDATES = "a node is tainted only if it has no protected pod, and is empty or may be consolidated"
    REPLACEMENT_IS_CHEAPER = "a replacement costs less than the nodes that it replaces"
    TAINT_KEEPS_PODS_OFF = "a pod is placed on a tainted node only if it tolerates the taint"
    EVICTS_FROM_TAINTED = "only pods that may be evicted are, from a tainted node whose replacement is ready"
    SUBMITTED_IN_TURN = (
        "an app is submitted only once all those that it comes after have finished, and its delay is over"
    )
    FOLLOWER_COMES = "an app's time of submission is set once all those that it comes after have finished"
    FINISHED_IS_EMPTY = "an app that has finished has no real pod"
    FAILED_STARTS_NOTHING = "no pod of an app is placed after it has failed"
    RANKS_WORK_TOGETHER = "pods that work together make progress if all of them run, and only then"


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
            broken += [*_audit_jobs(simulation.workload), *_audit_karpenter(simulation.workload)]
        if broken:
            return Violation(*broken[0], simulation.now)
    return None


_Broken = Iterator[tuple[Invariant, str]]


def _check_decision(simulation: Simulation, decision: Decision, started: set[str]) -> _Broken:
    if decision.op is Op.SCALE_UP:
        pool = simulation.workload.autoscaler.pool_of[decision.node or ""]
        if _is_above_its_bounds(pool, decision.node or ""):
            yield Invariant.POOL_MAXIMUM, pool.spec.name
    if decision.op in (Op.TAINT, Op.EVICT):
        yield from _check_removal(simulation.workload, decision)
    if decision.op in (Op.ACCEPT, Op.REJECT) and not _has_its_turn(simulation, decision.subject):
        yield Invariant.SUBMITTED_IN_TURN, decision.subject
    if decision.op is not Op.ALLOCATE:
        return
    if decision.subject in started:
        yield Invariant.STARTS_ONCE, decision.subject
    started.add(decision.subject)
    if decision.apps_tried is None:  # No cycle placed it: it was running already, or it ends a swap.
        return
    ask = simulation.workload.pods[decision.subject]
    failure = simulation.workload.jobs[ask.app.id].failure
    if failure and failure.cause is not Fatal.DRIVER:  # A driver owns only the pods that came after it.
        yield Invariant.FAILED_STARTS_NOTHING, ask.name
    wanted = nonzero(ask.request)
    node = simulation.scheduler.nodes.by_name[decision.node or ""]
    if any(node.free.get(name, -1) < 0 for name in wanted):
        yield Invariant.NODE_HAS_ROOM, ask.name
    if DISRUPTED in node.taints and is_drained(ask):
        yield Invariant.TAINT_KEEPS_PODS_OFF, ask.name
    for queue in ask.app.queue.lineage:
        if any(queue.usage.get(name, 0) > most for name, most in (queue.maximum or {}).items() if name in wanted):
            yield Invariant.QUEUE_HAS_ROOM, ask.name


def _is_above_its_bounds(pool: Pool, new_node: str) -> bool:
    if not isinstance(pool, NodePool):
        return pool.spare_nodes() < 0
    machine = pool.members[new_node].whole_machine
    return pool.nodes_left() < 0 or any(rest < 0 for name, rest in pool.limits_left().items() if machine.get(name))


def _check_removal(workload: Workload, decision: Decision) -> _Broken:
    assert isinstance(workload.autoscaler, Karpenter)
    claims = workload.autoscaler.state.claims
    claim = claims[decision.node or ""]
    removal, pool = claim.removal, claim.pool
    if decision.op is Op.EVICT:
        is_too_early = removal is None or removal.replacement in workload.autoscaler.booting
        if is_too_early or not _is_evictable(workload, workload.pods[decision.subject]):
            yield Invariant.EVICTS_FROM_TAINTED, decision.subject
        return
    assert removal is not None
    is_empty = removal.method is Method.EMPTY
    if pool.tainted > pool.budget(empty=is_empty):
        yield Invariant.TAINTS_WITHIN_BUDGET, pool.spec.name
    pods = _staying_pods(workload, claim.name)
    may_evict = not any(map(keeps_its_node, pods)) if is_empty else pool.bounds.consolidate
    if not (may_evict and pool.bounds.lets_nodes_go and all(_is_evictable(workload, ask) for ask in pods)):
        yield Invariant.TAINTS_CANDIDATES, claim.name
    if removal.price is not None and removal.new_price is not None and removal.new_price >= removal.price:
        yield Invariant.REPLACEMENT_IS_CHEAPER, claim.name


def _is_evictable(workload: Workload, ask: Ask) -> bool:
    return workload.jobs[ask.app.id].groups[ask.template.group].spec.evictable


def _staying_pods(workload: Workload, node: str) -> list[Ask]:
    pods = workload.scheduler.nodes.by_name[node].pods.values()
    return [ask for ask in pods if ask.started and not ask.leaving and ask.name not in workload.deleted]


def _audit_karpenter(workload: Workload) -> _Broken:
    if not isinstance(workload.autoscaler, Karpenter):
        return
    state = workload.autoscaler.state
    for pool in state.pools:
        counted = total(each.whole_machine for name, each in pool.members.items() if name not in state.tainted)
        if nonzero(pool.machines) != nonzero(counted):
            yield Invariant.POOL_BOOKS, pool.spec.name
    for name in sorted(state.claims.keys() - state.booting.keys()):
        if state.claims[name].pods.keys() != {ask.name for ask in _staying_pods(workload, name) if keeps_its_node(ask)}:
            yield Invariant.CLAIM_PODS, name


def _has_its_turn(simulation: Simulation, app_id: str) -> bool:
    jobs = simulation.workload.jobs
    ends = [jobs[each].finished_at for each in simulation.workload.followers.awaited_by(app_id)]
    return all(end is not None and end + jobs[app_id].spec.delay <= simulation.now for end in ends)


def _audit_jobs(workload: Workload) -> _Broken:
    for join in workload.followers.links.value.joins:
        if all(workload.jobs[app_id].finished_at is not None for app_id in join.awaited):
            forgotten = [app_id for app_id in join.followers if workload.jobs[app_id].submit_at == NEVER]
            yield from ((Invariant.FOLLOWER_COMES, app_id) for app_id in forgotten)
    for job in workload.active_jobs.values():
        pods = [workload.pods[name] for name in job.pods]
        if job.finished_at is not None and not all(map(job.is_at_rest, pods)):
            yield Invariant.FINISHED_IS_EMPTY, job.id
        if job.ranks is None or job.is_given_up:
            continue
        groups = {name: group for name, group in job.groups.items() if group.spec.together and job.needs(group)}
        wanted = sum(group.size - group.ended for group in groups.values())
        running = [ask for ask in pods if ask.started and not ask.leaving and ask.name not in workload.deleted]
        if wanted and job.ranks.is_working != (sum(ask.template.group in groups for ask in running) == wanted):
            yield Invariant.RANKS_WORK_TOGETHER, job.id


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
        if pool.members.keys() != {name for name in names if stem_of(name) == pool.spec.name}:
            yield Invariant.POOL_MEMBERS, pool.spec.name
