"""Quota preemption: bringing a queue down to a maximum that a reload has lowered."""

import math
from collections.abc import Iterator

from attrs import frozen

from yksched.resources import Resource, add_to, covers, left, shares, total, within
from yksched.rules.quirks import Quirk, quirk
from yksched.scheduler.allocations import preempt
from yksched.scheduler.preemption.candidates import may_be_victim, pods_in
from yksched.scheduler.state.asks import Ask
from yksched.scheduler.state.queues import Queue
from yksched.scheduler.state.scheduler import Scheduler
from yksched.units import HOUR


@frozen
class Enforcement:
    """What one leaf had to give up, because `queue` was above its maximum."""

    queue: str
    maximum: Resource
    usage: Resource
    amount: Resource
    candidates: int
    victims: tuple[str, ...]


def _over_maximum(queue: Queue) -> bool:
    return queue.maximum is not None and not covers(queue.maximum, queue.usage)


@quirk(Quirk.FIRST_MAXIMUM_IS_NOT_ENFORCED)
def update_deadline(queue: Queue, old_maximum: Resource | None, old_delay: int, now: int) -> None:
    """At a reload. A type that had no maximum counts as having had 0."""
    delay = queue.properties.quota_delay
    if not delay or not _over_maximum(queue):
        queue.quota_deadline = None
        return
    old, new = old_maximum or {}, queue.maximum or {}
    changes = [new.get(name, 0) - old.get(name, 0) for name in old | new]
    up, down = max(changes) > 0, min(changes) < 0
    if queue.quota_deadline is not None:
        queue.quota_deadline += 0 if up and down else delay - old_delay
    elif not up and (down or not old_delay):
        queue.quota_deadline = now + delay


def note_running_arrival(scheduler: Scheduler, leaf: Queue) -> None:
    for queue in leaf.lineage if scheduler.quota_preemption else ():
        delay = queue.properties.quota_delay
        if queue.configured and delay and queue.quota_deadline is None and _over_maximum(queue):
            queue.quota_deadline = scheduler.now + delay


def next_deadline(scheduler: Scheduler) -> int | None:
    queues = scheduler.root.subtree() if scheduler.quota_preemption else ()
    return min((queue.quota_deadline for queue in queues if queue.quota_deadline is not None), default=None)


@quirk(Quirk.QUOTA_IS_ENFORCED_ONCE)
def check_quotas(scheduler: Scheduler, queue: Queue) -> list[Enforcement]:
    """The periodic check, from `queue` down."""
    if queue.quota_deadline is not None:
        if covers(queue.maximum, queue.usage):
            queue.quota_deadline = None
        elif queue.quota_deadline <= scheduler.now:
            queue.quota_deadline = None
            return [_enforce(scheduler, queue, leaf, amount) for leaf, amount in _divide(queue, _amount(queue))]
    children = () if queue.is_leaf else sorted(queue.children)
    return [done for name in children for done in check_quotas(scheduler, queue.children[name])]


def _amount(queue: Queue) -> Resource:
    amount = {}
    for name, rest in left(queue.maximum or {}, left(queue.usage, queue.preempting)).items():
        if rest < 0:
            guaranteed = (each for each in queue.lineage if each.guarantee and name in each.guarantee)
            excess = max((each.usage.get(name, 0) - (each.guarantee or {})[name] for each in guaranteed), default=0)
            amount[name] = min(-rest, excess) if excess > 0 else -rest
    return amount


def _divide(queue: Queue, amount: Resource) -> Iterator[tuple[Queue, Resource]]:
    if not any(amount.values()):
        return
    if queue.is_leaf:
        yield queue, amount
        return
    children = (child for _, child in sorted(queue.children.items()))
    weights = {child: _weight(child) for child in children if child.usage and not covers(child.guarantee, child.usage)}
    whole = total(weights.values())
    for child, weight in weights.items():
        part = {
            name: math.floor(float(share) / float(whole[name]) * float(amount[name])) if share else 0
            for name, share in weight.items()
            if name in amount
        }
        yield from _divide(child, part)


@quirk(Quirk.UNUSED_GUARANTEE_WEIGHS)
def _weight(child: Queue) -> Resource:
    if child.guarantee is None:
        return child.usage
    return {name: abs(rest) for name, rest in left(child.guarantee, child.usage).items()}


@quirk(Quirk.QUOTA_NEVER_OVERSHOOTS)
def _enforce(scheduler: Scheduler, queue: Queue, leaf: Queue, amount: Resource) -> Enforcement:
    candidates = sorted(
        (pod for pod in pods_in(leaf) if may_be_victim(pod, amount)), key=lambda pod: _order(pod, amount)
    )
    taken: Resource = {}
    victims = []
    for pod in candidates:
        if within(total((taken, pod.request)), amount):
            add_to(taken, pod.request)
            victims.append(pod.name)
            preempt(scheduler, pod, None)
    return Enforcement(
        queue.path, dict(queue.maximum or {}), dict(queue.usage), amount, len(candidates), tuple(victims)
    )


@quirk(Quirk.QUOTA_TAKES_ORIGINATORS_FIRST)
def _order(pod: Ask, amount: Resource) -> tuple[bool, bool, int, int, int, tuple[float, ...], str]:
    template = pod.template
    named = {name: quantity for name, quantity in pod.request.items() if name in amount}
    match = 100 * len(named) // len(pod.request)
    size = shares(named, pod.app.queue.maximum)
    return (
        template.preemptible,
        not template.originator,
        -match,
        template.priority,
        -(pod.created // HOUR),
        size,
        pod.name,
    )
