"""Candidates that raise a queue's maximum, its guarantee or its number of apps.

The search for remedies calls `raise_maximum`, `raise_guarantee` and `allow_more_apps` for a waiting pod.
Each candidate comes in sizes. Size 1 makes room for the pod alone, and each further size for one more rival.
`situation.needs` is the pod itself, or all the asks that must get a node before it can start.
"""

from collections.abc import Iterable, Iterator
from functools import partial

from yksched.cluster.shim.defaults import POD_SLOTS
from yksched.explain.findings import MaxApplications, OverLimit
from yksched.explain.remedies.candidates import Candidate, Change
from yksched.explain.remedies.makers.queue_changes import (
    AllowMoreApps,
    RaiseGuarantee,
    RaiseMaximum,
    settings_if_unlisted,
)
from yksched.explain.remedies.situation import Situation
from yksched.resources import Resource, nonzero, total
from yksched.scheduler.preemption.obstacles import Obstacle
from yksched.scheduler.state.apps import State
from yksched.scheduler.state.asks import Ask
from yksched.scheduler.state.queues import Queue

_MI = 2**20
_GI = 2**30

# The obstacles that a larger guarantee can remove.
_GUARANTEE_HELPS = (
    Obstacle.NO_GUARANTEE,
    Obstacle.ABOVE_GUARANTEE,
    Obstacle.VICTIMS_EXCEED_GUARANTEE,
    Obstacle.VICTIMS_FALL_SHORT,
)


def raise_maximum(situation: Situation) -> Iterator[Candidate]:
    """Room for the pod, and for as many of the pods ahead of it as the size says."""
    assert isinstance(situation.finding, OverLimit)
    full_queue = situation.scheduler.queue(situation.finding.queue)
    assert full_queue is not None
    rivals = situation.rivals(inside=full_queue)
    yield Candidate(partial(maxima_for, situation, rivals), largest=len(rivals) + 1)


def maxima_for(situation: Situation, rivals: list[Ask], size: int) -> list[Change]:
    """Raises each maximum on the pod's path that has no room for the pod and for `size - 1` of its rivals."""
    asks = [*situation.needs, *rivals[: size - 1]]
    changes: list[Change] = []
    below: Resource = {}  # YuniKorn refuses a config in which a queue's maximum is above its parent's.
    for queue in situation.leaf.lineage[:-1]:
        maximum = queue.maximum or {}
        raised = raised_limit(maximum, queue.usage, _requests_inside(queue, asks), at_least=below)
        if raised:
            changes.append(
                RaiseMaximum(queue=queue.path, unlisted=settings_if_unlisted(queue), old=maximum, new=raised)
            )
        below = below | raised
    return changes


def _requests_inside(queue: Queue, asks: Iterable[Ask]) -> Resource:
    return total(ask.request for ask in asks if queue in ask.app.queue.lineage)


def raised_limit(limit: Resource, used: Resource, wanted: Resource, at_least: Resource) -> Resource:
    """The new value of each resource in which the limit has no room for what is wanted."""
    raised = {}
    for name, amount in limit.items():
        needed = at_least.get(name, 0)
        if name in wanted:
            needed = max(needed, used.get(name, 0) + wanted[name])
        if needed > amount:
            raised[name] = _rounded_up(name, needed)
    return raised


def _rounded_up(resource: str, amount: int) -> int:
    """Bytes become whole Gi or Mi, so that the amount in the sentence is exactly the one that was tried."""
    for unit in (_GI, _MI):
        if resource != "vcore" and amount >= unit:
            return (amount + unit - 1) // unit * unit
    return amount


def raise_guarantee(situation: Situation) -> Iterator[Candidate]:
    """A guarantee that covers the pod, so that it may preempt."""
    status = situation.preemption
    if status is None or not (status.obstacle in _GUARANTEE_HELPS or status.above_guarantee):
        return
    rivals = situation.rivals(inside=situation.leaf)
    # One more than there are pods, because a victim that is larger than the pod must also fit the guarantee.
    with_margin = [*rivals, *situation.needs]
    yield Candidate(partial(_guarantees_for, situation, with_margin), largest=len(with_margin) + 1)


def _guarantees_for(situation: Situation, rivals: list[Ask], size: int) -> list[Change]:
    """Raises the guarantees on the pod's path to cover the pod and `size - 1` rivals, but not above any maximum."""
    leaf = situation.leaf
    wanted = nonzero(total(ask.request for ask in [*situation.needs, *rivals[: size - 1]]))
    if len(wanted) > 1:
        wanted.pop(POD_SLOTS, None)  # Every pod asks for a slot, but nobody guarantees slots.
    for name, amount in _held_by_victim(situation).items():
        wanted[name] = max(wanted.get(name, 0), amount * size)
    changes: list[Change] = []
    for queue in leaf.lineage[:-1]:
        guarantee = queue.guarantee or {}
        if queue is leaf and not guarantee:
            raised = raised_limit(dict.fromkeys(wanted, 0), queue.usage, wanted, at_least={})
        else:
            raised = raised_limit(guarantee, queue.usage, wanted, at_least=_claims_of_children(queue, changes))
        ceiling = queue.ceiling() or {}
        raised = {name: min(amount, ceiling.get(name, amount)) for name, amount in raised.items()}
        raised = {name: amount for name, amount in raised.items() if amount > guarantee.get(name, 0)}
        if raised:
            unlisted = settings_if_unlisted(queue)
            changes.append(RaiseGuarantee(queue=queue.path, unlisted=unlisted, old=guarantee, new=raised))
    return changes


def _held_by_victim(situation: Situation) -> Resource:
    """The guarantee must also cover what a victim holds, even of a resource that the pod does not ask for."""
    status = situation.preemption
    if status is None or status.above_guarantee is None:
        return {}
    return {each.resource: each.asked for each in status.above_guarantee.over}


def _claims_of_children(parent: Queue, changes: list[Change]) -> Resource:
    """The sum of the guarantees below a queue, after the changes. YuniKorn refuses a parent's that is smaller."""
    raised = {change.queue: change.new for change in changes if isinstance(change, RaiseGuarantee)}
    claims = []
    for child in parent.children.values():
        own = (child.guarantee or {}) | raised.get(child.path, {})
        claims.append(own or _claims_of_children(child, changes))
    return total(claims)


def allow_more_apps(situation: Situation) -> Iterator[Candidate]:
    """A place for the pod's app, and for as many of the apps ahead of it as the size says."""
    assert isinstance(situation.finding, MaxApplications)
    waiting_apps = sum(app.state is State.ACCEPTED for app in situation.scheduler.apps.values())
    yield Candidate(partial(_app_limits_for, situation.leaf), largest=waiting_apps)


def _app_limits_for(leaf: Queue, size: int) -> list[Change]:
    """Raises each `maxapplications` on the leaf's path that has no slots for `size` more apps."""
    changes: list[Change] = []
    below = 0  # YuniKorn refuses a config in which a queue allows more apps than its parent.
    for queue in leaf.lineage:
        needed = max(below, queue.running_apps + len(queue.starting_apps) + size)
        if 0 < queue.max_apps < needed:
            unlisted = settings_if_unlisted(queue)
            changes.append(AllowMoreApps(queue=queue.path, unlisted=unlisted, old=queue.max_apps, new=needed))
            below = needed
    return changes
