"""Whether preemption will help a pending ask. The scheduler's own search is run, and its result is only described.

A candidate is a running pod that may be a victim. The asking queue is that of the pending ask.
"""

from collections.abc import Iterator, Mapping
from enum import StrEnum, auto

from attrs import evolve, field, frozen

from yksched.explain.blockers import Blockers
from yksched.explain.findings import LACKS_HEADROOM, Excess, Finding, OverLimit, Reason
from yksched.explain.nodes import count_vetoes, real_nodes
from yksched.resources import Resource, covers, fits, total
from yksched.rules.quirks import Quirk
from yksched.scheduler.caches.searches import run_search
from yksched.scheduler.gates import waits_for_placeholder
from yksched.scheduler.predicates import Veto, predicate_veto
from yksched.scheduler.preemption.attempts import ATTEMPTS_PER_LEAF, RETRY_AFTER, barred, first_attempt_at
from yksched.scheduler.preemption.candidates import Spared, WorkingCopy, may_be_victim, pods_in
from yksched.scheduler.preemption.required_node import candidates_on, victims_on
from yksched.scheduler.preemption.search import STALE_AFTER, Obstacle, Search
from yksched.scheduler.state.asks import Ask
from yksched.scheduler.state.nodes import Node
from yksched.scheduler.state.queues import Queue
from yksched.scheduler.state.scheduler import Scheduler


class NotTried(StrEnum):
    """Why the scheduler does not even try preemption for a pod."""

    OTHER_CAUSE = auto()  # The pod lacks neither a node nor headroom.
    BACKED_OFF = auto()
    HAS_PLACEHOLDERS = auto()
    REQUIRED_NODE_WITHOUT_HEADROOM = auto()
    REQUIRED_NODE_UNSUITABLE = auto()  # The node is missing or too small, or room is not what it lacks.
    NO_ATTEMPT_LEFT = auto()  # The pods ahead of it use up the attempts of every cycle.
    NOT_VISITED = auto()


@frozen
class GuaranteeExcess:
    """The asking queue, or one above it, would exceed its guarantee with what `victim` holds, or with the request."""

    queue: str
    over: tuple[Excess, ...]
    victim: str | None = None


@frozen(kw_only=True)
class Preemption:
    """Why preemption has not helped a pod. A field keeps its default if the search did not get that far."""

    obstacle: Obstacle | None  # None if the next attempt will succeed.
    at: int | None = None  # The next attempt or, if the pod has preempted already, when it did.
    not_tried: NotTried | None = None

    queue: str | None = None  # The first with a guarantee, from the asking leaf upwards.
    guarantee: Resource | None = None
    credit: Resource | None = None
    above_guarantee: GuaranteeExcess | None = None

    scope: str | None = None  # The queue inside which it looks. That is root, but for a fence or a maximum.
    fenced: bool = False
    scope_limited_by: str | None = None  # The queue that has that maximum.
    scope_has_maximum: bool = False

    spared: Mapping[str, Spared] = field(factory=dict)  # By the path of each queue that gives no victims.
    candidates: int = 0
    outranked: int = 0  # Pods that only their priority protects.
    candidates_too_small: bool = False  # The pod would fit on no node even if all candidates there left.
    stops_at_guarantee_of: str | None = None  # A queue that is back within its guarantee before there is room.
    all_held_in: str | None = None  # The pod's own leaf, if its pods hold all the room that the pod lacks.

    nodes: Mapping[Veto, int] = field(factory=dict)  # Those that it may not use.
    node: str | None = None  # The one that the search chose, or else a shielded one.
    shielded_by: str | None = None  # The pod whose reservation keeps preemption off `node`.
    shielded_until: int | None = None

    victims: tuple[str, ...] = ()
    victims_leaving: int = 0
    freed: Resource | None = None
    free: Resource | None = None  # On `node`, before any victim leaves.
    quirks: tuple[Quirk, ...] = ()


@frozen
class StuckHolder:
    """A pod that has reserved the node that another needs, and cannot start there although its victims have left."""

    pod: str
    request: Resource
    preemption: Preemption


def why_no_preemption(blockers: Blockers, ask: Ask) -> Preemption:
    """What keeps preemption from helping this pending ask, or else when it will help."""
    finding = blockers.of(ask)
    if ask.has_preempted:
        return Preemption(obstacle=Obstacle.ALREADY_PREEMPTED)
    if cause := _why_not_tried(ask, finding):
        return _not_tried(cause)
    if ask.template.required_node:
        return _for_required_node(blockers.scheduler, ask)
    obstacle = barred(blockers.scheduler, ask)
    status = Preemption(obstacle=obstacle) if obstacle else _for_queue(blockers, ask, finding)
    # Whichever obstacle comes first, removing it is useless if no other queue has anything to give.
    leaf = ask.app.queue
    if status.obstacle and _is_all_held_in(leaf, _pods_in_the_way(blockers.scheduler, ask, finding)):
        return evolve(status, all_held_in=leaf.path)
    return status


def _not_tried(cause: NotTried, *quirks: Quirk) -> Preemption:
    return Preemption(obstacle=Obstacle.NOT_TRIED, not_tried=cause, quirks=quirks)


def _why_not_tried(ask: Ask, finding: Finding) -> NotTried | None:
    lacks_headroom = finding.reason in LACKS_HEADROOM
    if finding.reason is Reason.BACKOFF:
        return NotTried.BACKED_OFF
    if not lacks_headroom and finding.reason is not Reason.NO_NODE:
        return NotTried.OTHER_CAUSE
    if waits_for_placeholder(ask.app, ask.template):
        return NotTried.HAS_PLACEHOLDERS
    if Quirk.CHANGE_OF_KIND_HIDES_WORK in finding.quirks:
        return NotTried.NOT_VISITED
    if ask.template.required_node and lacks_headroom:
        return NotTried.REQUIRED_NODE_WITHOUT_HEADROOM
    return None


def _for_required_node(scheduler: Scheduler, ask: Ask) -> Preemption:
    node = scheduler.nodes.by_name.get(ask.template.required_node or "")
    if node is None or fits(ask.request, node.free) or not fits(ask.request, node.capacity):
        return _not_tried(NotTried.REQUIRED_NODE_UNSUITABLE)
    candidates = len(candidates_on(node, ask))
    of_any_priority = sum(may_be_victim(pod, ask.request) for pod in node.pods.values())
    victims = tuple(pod.name for pod in victims_on(node, ask))
    return Preemption(
        obstacle=None if victims else Obstacle.NO_NODE_CAN_BE_CLEARED,
        at=scheduler.now,
        node=node.name,
        candidates=candidates,
        outranked=max(0, of_any_priority - candidates),
        candidates_too_small=candidates > 0 and not victims,
        victims=victims,
    )


def _for_queue(blockers: Blockers, ask: Ask, finding: Finding) -> Preemption:
    scheduler = blockers.scheduler
    status = _describe(run_search(scheduler, ask, for_quota=finding.reason in LACKS_HEADROOM))
    first_attempt = first_attempt_at(ask)
    if status.obstacle is None and _others_spend_all_attempts(blockers, ask):
        return _not_tried(NotTried.NO_ATTEMPT_LEFT, Quirk.EVERY_MISS_SPENDS_AN_ATTEMPT)
    if status.obstacle is None and scheduler.now < first_attempt:
        return evolve(status, obstacle=Obstacle.DELAY_NOT_OVER, at=first_attempt)
    return evolve(status, at=max(first_attempt, ask.attempted_at + RETRY_AFTER, scheduler.now))


def _others_spend_all_attempts(blockers: Blockers, ask: Ask) -> bool:
    if not blockers.scheduler.rules.every_miss_spends_an_attempt:
        return False
    spent = 0
    for app in ask.app.queue.waiting:
        for other in app.pending:
            if other is ask:
                return False
            reason = blockers.of(other).reason
            if reason in LACKS_HEADROOM or (reason is Reason.NO_NODE and not other.template.required_node):
                spent += 1
            if spent == ATTEMPTS_PER_LEAF:
                return True
    return False


def _pods_in_the_way(scheduler: Scheduler, ask: Ask, finding: Finding) -> Iterator[Ask]:
    """The pods that hold what the ask lacks: below the maximum that stops it, or on a node that it could use."""
    if isinstance(finding, OverLimit):
        full_queue = scheduler.queue(finding.queue)
        assert full_queue is not None
        lacking = {each.resource: each.short for each in finding.over}
        for queue in full_queue.subtree():
            yield from (pod for pod in pods_in(queue) if may_be_victim(pod, lacking))
        return
    for node in scheduler.nodes.by_name.values():
        if not node.cordoned and fits(ask.request, node.capacity) and not predicate_veto(node, ask.template):
            lacking = {name: asked for name, asked in ask.request.items() if asked > node.free.get(name, 0)}
            yield from (pod for pod in node.pods.values() if may_be_victim(pod, lacking))


def _is_all_held_in(leaf: Queue, pods: Iterator[Ask]) -> bool:
    first = next(pods, None)
    return first is not None and first.app.queue is leaf and all(pod.app.queue is leaf for pod in pods)


def _describe(search: Search) -> Preemption:
    leaf, usage = search.ask.app.queue, WorkingCopy(search.guarantees)
    guarantor = next(iter(search.guarantees.sources(leaf)), leaf)
    status = Preemption(
        obstacle=search.obstacle, queue=guarantor.path, guarantee=guarantor.guarantee, credit=usage.own_credit()
    )
    if search.obstacle is Obstacle.NO_GUARANTEE:
        return status
    if search.obstacle is Obstacle.ABOVE_GUARANTEE:
        return evolve(status, above_guarantee=_guarantee_excess(search, usage, victim=None))
    for add_facts in (_with_scope, _with_candidates, _with_nodes, _with_cause_of_failure, _with_victims):
        status = add_facts(status, search)
    return status


def _with_scope(status: Preemption, search: Search) -> Preemption:
    scope = search.candidates.scope
    if scope.parent is None:
        return evolve(status, scope=scope.path)
    if scope.properties.preemption_policy == "fence":
        return evolve(status, scope=scope.path, fenced=True)
    full_queue = _queue_filled_by(scope, search)
    return evolve(
        status, scope=scope.path, scope_limited_by=full_queue.path, scope_has_maximum=scope.maximum is not None
    )


def _queue_filled_by(scope: Queue, search: Search) -> Queue:
    """The queue at or above `scope` whose maximum the usage of `scope` equals, or would exceed with the ask."""
    with_the_ask = total((scope.usage, search.request))
    for queue in scope.lineage:
        if queue.maximum and (queue.maximum == scope.usage or not covers(queue.maximum, with_the_ask)):
            return queue
    return search.scheduler.root


def _with_candidates(status: Preemption, search: Search) -> Preemption:
    candidates = search.candidates
    eligible = len(candidates.everywhere())
    of_any_priority = sum(
        may_be_victim(pod, search.request) for leaf in candidates.highest_priority for pod in pods_in(leaf)
    )
    spared = dict(sorted((queue.path, why) for queue, why in candidates.spared.items()))
    return evolve(status, spared=spared, candidates=eligible, outranked=of_any_priority - eligible)


def _with_nodes(status: Preemption, search: Search) -> Preemption:
    vetoes = {node: search.unusable(node) for node in _nodes_by_name(search)}
    status = evolve(status, nodes=count_vetoes(vetoes.values()))
    if search.node is not None:
        return status
    for node, veto in vetoes.items():
        if veto is Veto.RESERVED and not predicate_veto(node, search.ask.template):
            return _with_shield(status, search, node)
    return status


def _nodes_by_name(search: Search) -> list[Node]:
    return sorted(real_nodes(search.scheduler), key=lambda node: node.name)


def _with_shield(status: Preemption, search: Search, node: Node) -> Preemption:
    holder = node.reservations[min(node.reservations)]
    status = evolve(status, node=node.name, shielded_by=holder.name)
    if holder.template.priority >= search.ask.template.priority:
        return status
    if search.scheduler.rules.old_reservation_is_never_displaced:
        return evolve(status, quirks=(Quirk.OLD_RESERVATION_IS_NEVER_DISPLACED,))
    stale_at = holder.created + STALE_AFTER if search.may_displace(holder) else None
    return evolve(status, shielded_until=stale_at, quirks=(Quirk.RESERVATION_SHIELDS_NODE,))


def _with_cause_of_failure(status: Preemption, search: Search) -> Preemption:
    """Why a search that has candidates still fails: they are too small, or a guarantee stops it."""
    if not status.candidates:
        return status
    if status.obstacle is Obstacle.NO_CANDIDATES:  # A node has room, but no pod could be taken to make headroom.
        return _with_stopping_guarantee(status, search, search.candidates.everywhere())
    if status.obstacle is not Obstacle.NO_NODE_CAN_BE_CLEARED:
        return status
    if pods := _candidates_that_would_make_room(search):
        return _with_stopping_guarantee(status, search, pods)
    return evolve(status, candidates_too_small=True)


def _candidates_that_would_make_room(search: Search) -> list[Ask]:
    """The candidates on the first usable node where the ask would fit if all of them left."""
    for node in _nodes_by_name(search):
        if search.unusable(node):
            continue
        pods = search.candidates.among(node.pods.values())
        if pods and fits(search.request, total([node.free, *(pod.request for pod in pods)])):
            return pods
    return []


def _with_stopping_guarantee(status: Preemption, search: Search, pods: list[Ask]) -> Preemption:
    """Takes the pods one by one, as the search does, until a guarantee forbids it."""
    usage = WorkingCopy(search.guarantees)
    for pod in pods:
        if not usage.takeable(pod.app.queue, search.request):
            status = evolve(status, stops_at_guarantee_of=pod.app.queue.path)
            continue
        usage.take(pod)
        if not usage.absorbs(pod):
            return evolve(status, above_guarantee=_guarantee_excess(search, usage, victim=pod))
        usage.give(pod)
    return status


def _guarantee_excess(search: Search, usage: WorkingCopy, victim: Ask | None) -> GuaranteeExcess | None:
    """The guarantee that has no room for what the victim holds or, without a victim, for the ask itself."""
    wanted = (victim or search.ask).request
    credit = usage.own_credit() or {}
    judged = credit if search.scheduler.rules.credit_is_judged_whole else wanted
    lacking = [name for name in credit if name in judged and wanted.get(name, 0) > credit[name]]
    if not lacking:
        return None
    queue = _tightest_guarantee(search, lacking[0])
    over = tuple(
        Excess(name, used=limit - credit[name], asked=wanted.get(name, 0), limit=limit)
        for name, limit in (queue.guarantee or {}).items()
        if name in lacking and _tightest_guarantee(search, name) is queue
    )
    return GuaranteeExcess(queue.path, over, victim.name if victim else None)


def _tightest_guarantee(search: Search, resource: str) -> Queue:
    """Of the queues whose guarantees count for the asking leaf, the one with the least of this resource unused."""
    guarantees = search.guarantees
    queues = [queue for queue in guarantees.sources(search.ask.app.queue) if resource in guarantees.unused(queue)]
    return min(queues, key=lambda queue: guarantees.unused(queue)[resource])


def _with_victims(status: Preemption, search: Search) -> Preemption:
    """Adds the victims or, if the search gave up, the pods that they were to be chosen from."""
    node, request = search.node, search.request
    if node is None:
        return status
    pods = search.victims or search.listed
    freed = total(pod.request for pod in pods)
    would_make_room = fits(request, total((freed, node.free))) and not fits(request, node.free)
    ignores_free_space = status.obstacle is Obstacle.VICTIMS_FALL_SHORT and would_make_room
    return evolve(
        status,
        node=node.name,
        victims=tuple(pod.name for pod in pods),
        freed=freed,
        free={name: node.free.get(name, 0) for name in request},
        quirks=(Quirk.FREE_SPACE_IS_IGNORED,) if ignores_free_space else (),
    )
