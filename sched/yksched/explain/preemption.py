"""Whether preemption will help a waiting ask. The scheduler's own search is run, but its result is not used."""

from collections import Counter

from attrs import evolve

from yksched.explain.blockers import Blockers, is_never_visited
from yksched.explain.findings import Excess, Finding, GuaranteeExcess, NotTried, Preemption, Reason
from yksched.resources import Resource, covers, fits, total
from yksched.rules.quirks import Quirk
from yksched.scheduler.preemption.attempts import ATTEMPTS_PER_LEAF, RETRY_AFTER, barred, first_attempt_at
from yksched.scheduler.preemption.candidates import WorkingCopy, may_be_victim, pods_in
from yksched.scheduler.preemption.obstacles import Obstacle
from yksched.scheduler.preemption.required_node import candidates_on, victims_on
from yksched.scheduler.preemption.search import STALE_AFTER, Search
from yksched.scheduler.state.asks import Ask
from yksched.scheduler.state.nodes import Node, Veto
from yksched.scheduler.state.queues import Queue
from yksched.scheduler.state.scheduler import Scheduler

# WAS explain.preemption.guarantees
# Why a search fails although it has candidates: they are too small, or a guarantee stops it.
#
# `searches.py` calls this to add the cause to its description of a search.
# A *candidate* here is a running pod that may be a victim.
# A `WorkingCopy` is a copy of the queues' usage, on which victims can be moved without any change to the run.
# `take` subtracts a pod from the usage of its own queues, and `give` adds it to the usage of the asker's queues.
# `status` is the description so far. A function returns a copy of it with more facts.


def with_cause_of_failure(status: Preemption, search: Search) -> Preemption:
    """Adds what kept the search from using its candidates."""
    if not status.candidates:
        return status
    if status.obstacle is Obstacle.NO_CANDIDATES:  # A node has room, but no pod could be taken to make headroom.
        return _with_stopping_guarantee(status, search, search.candidates.everywhere())
    if status.obstacle is not Obstacle.NO_NODE_CAN_BE_CLEARED:
        return status
    pods = _candidates_that_would_make_room(search)
    if not pods:
        return evolve(status, candidates_too_small=True)
    return _with_stopping_guarantee(status, search, pods)


def _candidates_that_would_make_room(search: Search) -> list[Ask]:
    """The candidates on the first usable node where the ask would fit if all of them left."""
    for _, node in sorted(search.scheduler.nodes.by_name.items()):
        if search.unusable(node):
            continue
        pods = search.candidates.among(node.pods.values())
        room = total([node.free, *(pod.request for pod in pods)])
        if pods and fits(search.request, room):
            return pods
    return []


def _with_stopping_guarantee(status: Preemption, search: Search, pods: list[Ask]) -> Preemption:
    """Takes the pods one by one, as the search does, until a guarantee forbids it."""
    usage = WorkingCopy(search.guarantees)
    for pod in pods:
        # No guarantee may protect the victim (`takeable`), and the asking queue must have credit for it (`absorbs`).
        if not usage.takeable(pod, search.request):
            status = evolve(status, stops_at_guarantee_of=pod.app.queue.path)
            continue
        usage.take(pod)
        if not usage.absorbs(pod):
            excess = guarantee_excess(search, usage, pod.request, victim=pod.name)
            return evolve(status, above_guarantee=excess)
        usage.give(pod)
    return status


def guarantee_excess(
    search: Search, usage: WorkingCopy, wanted: Resource, victim: str | None = None
) -> GuaranteeExcess | None:
    """The guarantee that has no room for what is `wanted`. It is the asker's, or that of a queue above it.

    None if there is room. `victim` names the pod that holds what is wanted. Without it, `wanted` is the ask's request.
    """
    credit = usage.own_credit() or {}
    lacking = [name for name in credit if wanted.get(name, 0) > credit[name]]
    # Old releases judge the credit in all resources. The others judge only those that are wanted.
    if not search.scheduler.rules.credit_is_judged_whole:
        lacking = [name for name in lacking if name in wanted]
    if not lacking:
        return None
    queue = _tightest_guarantee(search, lacking[0])
    over = []
    for name, limit in (queue.guarantee or {}).items():
        if name in lacking and _tightest_guarantee(search, name) is queue:
            over.append(Excess(name, used=limit - credit[name], asked=wanted.get(name, 0), limit=limit))
    return GuaranteeExcess(queue.path, tuple(over), victim)


def _tightest_guarantee(search: Search, resource: str) -> Queue:
    """Of the queues whose guarantees count for the asking leaf, the one with the least of this resource unused."""
    unused = {queue: search.guarantees.unused(queue) for queue in search.guarantees.sources(search.ask.app.queue)}
    with_the_resource = [queue for queue in unused if resource in unused[queue]]
    return min(with_the_resource, key=lambda queue: unused[queue][resource])


# WAS explain.preemption.searches
# Describes one search for victims: where it looked, which pods and nodes it could use, and what it found.
#
# prospects.py runs a search and passes it here. The result is a `Preemption`: the facts that say whether preemption
# helps the pod, and if not, why. Each `_with_...` function adds some of them.
# A `WorkingCopy` is a fresh copy of all usage, from which credit is worked out.
# A *candidate* here is a running pod that may be a victim. The *scope* is the queue inside which victims are looked
# for.
# A *fence* is a queue with `preemption.policy: fence`, whose pods may not preempt outside it.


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


# WAS explain.preemption.prospects
# Whether preemption will help a waiting ask. The scheduler's own search is run, but its result is not used.
#
# The answer is a `Preemption`. Its `obstacle` is None if an attempt will succeed.
# A *candidate* here is a running pod that may be a victim.
# `blockers.of(ask)` gives the finding for an ask, which is the first check that stops it.

_NO_HEADROOM = (Reason.QUEUE_MAX, Reason.CLUSTER_FULL)


def why_no_preemption(blockers: Blockers, ask: Ask) -> Preemption:
    """What keeps preemption from helping this pending ask, or else when it will help."""
    finding = blockers.of(ask)
    if ask.has_preempted:
        return Preemption(obstacle=Obstacle.ALREADY_PREEMPTED)
    if cause := _why_not_tried(ask, finding):
        return _not_tried(cause)
    if ask.template.required_node:
        return _for_required_node(blockers.scheduler, ask)
    # Something may rule out an attempt at any time, such as preemption being turned off.
    if obstacle := barred(blockers.scheduler, ask):
        return Preemption(obstacle=obstacle)
    return _for_queue(blockers, ask, finding)


def _not_tried(cause: NotTried) -> Preemption:
    return Preemption(obstacle=Obstacle.NOT_TRIED, not_tried=cause)


def _why_not_tried(ask: Ask, finding: Finding) -> NotTried | None:
    """None if the cycle gets as far as preemption for this ask."""
    template = ask.template
    lacks_headroom = finding.reason in _NO_HEADROOM
    if finding.reason is Reason.BACKOFF:
        return NotTried.BACKED_OFF
    if not lacks_headroom and finding.reason is not Reason.NO_NODE:
        return NotTried.OTHER_CAUSE
    # A real pod waits for a swap as long as its task group has placeholders.
    if not template.placeholder and template.task_group in ask.app.placeholder_counts:
        return NotTried.HAS_PLACEHOLDERS
    if is_never_visited(finding):
        return NotTried.NOT_VISITED
    if template.required_node and lacks_headroom:
        return NotTried.REQUIRED_NODE_WITHOUT_HEADROOM
    return None


def _for_queue(blockers: Blockers, ask: Ask, finding: Finding) -> Preemption:
    """Whether the ask can preempt pods in other queues, and when its next attempt is."""
    scheduler = blockers.scheduler
    search = Search(scheduler, ask, for_quota=finding.reason in _NO_HEADROOM)
    status = describe_search(search, search.run())
    first_attempt = first_attempt_at(ask)
    if status.obstacle is None and _attempts_are_spent_on_others(blockers, ask):
        return evolve(_not_tried(NotTried.NO_ATTEMPT_LEFT), quirks=(Quirk.EVERY_MISS_SPENDS_AN_ATTEMPT,))
    if status.obstacle is None and scheduler.now < first_attempt:
        return evolve(status, obstacle=Obstacle.DELAY_NOT_OVER, at=first_attempt)
    next_attempt = max(first_attempt, ask.attempted_at + RETRY_AFTER, scheduler.now)
    return evolve(status, at=next_attempt)


def _attempts_are_spent_on_others(blockers: Blockers, ask: Ask) -> bool:
    """Whether asks ahead of this one use up all the attempts that a leaf may make in one cycle.

    That happens only in releases with Quirk.EVERY_MISS_SPENDS_AN_ATTEMPT.
    """
    if not blockers.scheduler.rules.every_miss_spends_an_attempt:
        return False
    spent = 0
    for app in ask.app.queue.waiting:
        for other in app.pending:
            if other is ask:
                return False
            if _spends_an_attempt(other, blockers.of(other)):
                spent += 1
            if spent == ATTEMPTS_PER_LEAF:
                return True
    return False


def _spends_an_attempt(ask: Ask, finding: Finding) -> bool:
    if finding.reason is Reason.NO_NODE:
        return not ask.template.required_node
    return finding.reason in _NO_HEADROOM


def _for_required_node(scheduler: Scheduler, ask: Ask) -> Preemption:
    """Whether the ask can preempt pods on its required node. The victims may be in any queue."""
    node = scheduler.nodes.by_name.get(ask.template.required_node or "")
    if node is None or fits(ask.request, node.free) or not fits(ask.request, node.capacity):
        return _not_tried(NotTried.REQUIRED_NODE_UNSUITABLE)
    candidates = len(candidates_on(node, ask))
    of_any_priority = sum(may_be_victim(pod, ask.request) for pod in node.pods.values())
    status = Preemption(
        obstacle=None,
        at=scheduler.now,
        node=node.name,
        candidates=candidates,
        outranked=max(0, of_any_priority - candidates),
        victims=tuple(pod.name for pod in victims_on(node, ask)),
    )
    if status.victims:
        return status
    return evolve(status, obstacle=Obstacle.NO_NODE_CAN_BE_CLEARED, candidates_too_small=candidates > 0)
