"""Candidates that raise a queue's maximum, its guarantee or its number of apps.

The search for remedies calls `raise_maximum`, `raise_guarantee` and `allow_more_apps` for a waiting pod.
Each candidate comes in sizes. Size 1 makes room for the pod alone, and each further size for one more rival.
`situation.needs` is the pod itself, or all the asks that must get a node before it can start.
`lineage[:-1]` is a leaf and the queues above it, without root. A config cannot set root's resources.
A change's `unlisted` has the present settings of a queue that the config does not list, so that it can be added there.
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
    """Raises maximums to make room for the pod, and at larger sizes for its rivals too."""
    assert isinstance(situation.finding, OverLimit)
    full_queue = situation.scheduler.queue(situation.finding.queue)
    assert full_queue is not None
    rivals = situation.rivals(inside=full_queue)
    yield Candidate(partial(maxima_for, situation, rivals), largest=len(rivals) + 1)


def maxima_for(situation: Situation, rivals: list[Ask], size: int) -> list[Change]:
    """Raises each maximum on the pod's path that has no room for the pod and for `size - 1` of its rivals."""
    asks = [*situation.needs, *rivals[: size - 1]]
    changes: list[Change] = []
    # The maximums that were raised further down. YuniKorn refuses a parent's maximum that is below its child's.
    below: Resource = {}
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
    """The new value of each resource in which the limit is too low. The other resources are left out.

    A limit is too low if it is below `used` plus `wanted`, or below `at_least`.
    """
    raised = {}
    for name, amount in limit.items():
        needed = at_least.get(name, 0)
        if name in wanted:
            needed = max(needed, used.get(name, 0) + wanted[name])
        if needed > amount:
            raised[name] = _rounded_up(name, needed)
    return raised


def _rounded_up(resource: str, amount: int) -> int:
    """Rounds bytes up to whole Gi or Mi, so that the user is shown exactly the amount that was tried."""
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
    # The pod is listed again as if it were a rival. That allows a guarantee with room to spare.
    # Such room can be needed, because a victim that is larger than the pod must also fit the guarantee.
    with_margin = [*rivals, *situation.needs]
    yield Candidate(partial(_guarantees_for, situation, with_margin), largest=len(with_margin) + 1)


def _guarantees_for(situation: Situation, rivals: list[Ask], size: int) -> list[Change]:
    """Raises the guarantees on the pod's path to cover the pod and `size - 1` rivals, but not above any maximum."""
    leaf = situation.leaf
    wanted = nonzero(total(ask.request for ask in [*situation.needs, *rivals[: size - 1]]))
    if len(wanted) > 1:
        wanted.pop(POD_SLOTS, None)  # Every pod asks for a pod slot, but configs do not guarantee those.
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
    """What the victim holds that did not fit the guarantee. Without a victim, it is what the pod itself asks for.

    The guarantee must cover that, even in a resource that the pod does not ask for.
    """
    status = situation.preemption
    if status is None or status.above_guarantee is None:
        return {}
    return {each.resource: each.asked for each in status.above_guarantee.over}


def _claims_of_children(parent: Queue, changes: list[Change]) -> Resource:
    """The sum of the guarantees below `parent`, after the changes. YuniKorn refuses a smaller one for `parent`."""
    raised = {change.queue: change.new for change in changes if isinstance(change, RaiseGuarantee)}
    claims = []
    for child in parent.children.values():
        own = (child.guarantee or {}) | raised.get(child.path, {})
        claims.append(own or _claims_of_children(child, changes))
    return total(claims)


def allow_more_apps(situation: Situation) -> Iterator[Candidate]:
    """Raises `maxapplications` to give the pod's app a slot, and at larger sizes other waiting apps too."""
    assert isinstance(situation.finding, MaxApplications)
    waiting_apps = sum(app.state is State.ACCEPTED for app in situation.scheduler.apps.values())
    yield Candidate(partial(_app_limits_for, situation.leaf), largest=waiting_apps)


def _app_limits_for(leaf: Queue, size: int) -> list[Change]:
    """Raises each `maxapplications` on the leaf's path that has no slots for `size` more apps."""
    changes: list[Change] = []
    # The limit that was raised further down. YuniKorn refuses a parent that allows fewer apps than its child.
    below = 0
    for queue in leaf.lineage:
        needed = max(below, queue.running_apps + len(queue.starting_apps) + size)
        if 0 < queue.max_apps < needed:  # 0 means no limit.
            unlisted = settings_if_unlisted(queue)
            changes.append(AllowMoreApps(queue=queue.path, unlisted=unlisted, old=queue.max_apps, new=needed))
            below = needed
    return changes
