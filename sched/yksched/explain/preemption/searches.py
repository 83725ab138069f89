"""Describes one search for victims: where it looked, which pods and nodes it could use, and what it found.

prospects.py runs a search and passes it here. The result is a `Preemption`: the facts that say whether preemption
helps the pod, and if not, why. Each `_with_...` function adds some of them.
A `WorkingCopy` is a fresh copy of all usage, from which credit is worked out.
A *candidate* here is a running pod that may be a victim. The *scope* is the queue inside which victims are looked for.
A *fence* is a queue with `preemption.policy: fence`, whose pods may not preempt outside it.
"""

from collections import Counter

from attrs import evolve

from yksched.explain.preemption.guarantees import guarantee_excess, with_cause_of_failure
from yksched.explain.preemption.status import Preemption
from yksched.resources import covers, fits, total
from yksched.rules import Quirk
from yksched.scheduler.preemption.candidates import may_be_victim, pods_in
from yksched.scheduler.preemption.credit import WorkingCopy
from yksched.scheduler.preemption.obstacles import Obstacle
from yksched.scheduler.preemption.search import STALE_AFTER, Search
from yksched.scheduler.state.nodes import Node, Veto
from yksched.scheduler.state.queues import Queue


def describe_search(search: Search, obstacle: Obstacle | None) -> Preemption:
    """Describes a search that has been run. `obstacle` is why it failed, or None if it found victims."""
    status = _with_guarantee(Preemption(obstacle=obstacle), search)
    if obstacle is Obstacle.NO_GUARANTEE:
        return status
    if obstacle is Obstacle.ABOVE_GUARANTEE:
        excess = guarantee_excess(search, WorkingCopy(search.guarantees), search.request)
        return evolve(status, above_guarantee=excess)
    status = _with_scope(status, search)
    status = _with_candidates(status, search)
    status = _with_nodes(status, search)
    status = with_cause_of_failure(status, search)
    if search.node is None:
        return status
    return _with_victims(status, search, search.node)


def _with_guarantee(status: Preemption, search: Search) -> Preemption:
    """Adds the asker's credit, and the first guarantee that counts for it on the way from its leaf up to root."""
    leaf = search.ask.app.queue
    nearest = next(iter(search.guarantees.sources(leaf)), leaf)
    credit = WorkingCopy(search.guarantees).own_credit()
    return evolve(status, queue=nearest.path, guarantee=nearest.guarantee, credit=credit)


def _with_scope(status: Preemption, search: Search) -> Preemption:
    """Adds the scope. If it is not root, adds the reason too: a fence, or a maximum that is reached."""
    scope = search.candidates.scope
    status = evolve(status, scope=scope.path)
    if scope.parent is None:
        return status
    if scope.properties.preemption_policy == "fence":
        return evolve(status, fenced=True)
    owner = _owner_of_the_maximum(scope, search)
    return evolve(status, scope_limited_by=owner.path, scope_has_maximum=scope.maximum is not None)


def _owner_of_the_maximum(scope: Queue, search: Search) -> Queue:
    """The queue whose maximum keeps the search inside `scope`. It is `scope` itself, or a queue above it.

    The usage of `scope` equals that maximum, or would exceed it with the ask.
    """
    with_the_ask = total((scope.usage, search.request))
    for queue in scope.lineage:
        if queue.maximum and (queue.maximum == scope.usage or not covers(queue.maximum, with_the_ask)):
            return queue
    return search.scheduler.root


def _with_candidates(status: Preemption, search: Search) -> Preemption:
    """Adds the number of candidates, the queues that give none, and the number of pods that priority protects."""
    candidates = search.candidates
    eligible = len(candidates.everywhere())
    of_any_priority = 0
    for leaf in candidates.highest_priority:  # Its keys are the leaves that may give victims.
        of_any_priority += sum(may_be_victim(pod, search.request) for pod in pods_in(leaf))
    spared = {queue.path: why for queue, why in candidates.spared.items()}
    return evolve(
        status, spared=dict(sorted(spared.items())), candidates=eligible, outranked=of_any_priority - eligible
    )


def _with_nodes(status: Preemption, search: Search) -> Preemption:
    """Counts the nodes that preemption may not use, by veto. If the search chose no node, it notes a reserved one."""
    vetoes = {node: search.unusable(node) for _, node in sorted(search.scheduler.nodes.by_name.items())}
    counts = Counter(vetoes.values())
    status = evolve(status, nodes={veto: counts[veto] for veto in Veto if counts[veto]})
    if search.node is not None:
        return status
    for node, veto in vetoes.items():
        if veto is Veto.RESERVED and not node.predicate_veto(search.ask.template):
            return _with_shield(status, search, node)
    return status


def _with_shield(status: Preemption, search: Search, node: Node) -> Preemption:
    """Adds the pod whose reservation keeps preemption off this node, and when that reservation can be dropped."""
    holder = node.reservations[min(node.reservations)]
    status = evolve(status, node=node.name, shielded_by=holder.name)
    if holder.template.priority >= search.ask.template.priority:
        return status
    if search.scheduler.rules.old_reservation_is_never_displaced:
        return evolve(status, quirks=(Quirk.OLD_RESERVATION_IS_NEVER_DISPLACED,))
    if search.may_displace(holder):
        status = evolve(status, shielded_until=holder.created + STALE_AFTER)
    return evolve(status, quirks=(Quirk.RESERVATION_SHIELDS_NODE,))


def _with_victims(status: Preemption, search: Search, node: Node) -> Preemption:
    """Adds the victims. If the search gave up, it adds the pods that the victims were to be chosen from."""
    request = search.request
    pods = search.victims or search.listed
    freed = total(pod.request for pod in pods)
    status = evolve(
        status,
        node=node.name,
        victims=tuple(pod.name for pod in pods),
        freed=freed,
        free={name: node.free.get(name, 0) for name in request},
    )
    would_make_room = fits(request, total((freed, node.free))) and not fits(request, node.free)
    if status.obstacle is Obstacle.VICTIMS_FALL_SHORT and would_make_room:
        return evolve(status, quirks=(Quirk.FREE_SPACE_IS_IGNORED,))
    return status
