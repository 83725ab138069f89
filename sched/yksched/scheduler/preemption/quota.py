"""Quota preemption as a part of the normal pass, which checks each queue that it reaches."""

import math
from collections.abc import Callable, Iterator

from yksched.resources import Resource, add_to, covers, left, outweighs, shares, take_from, total, within
from yksched.rules.quirks import Quirk
from yksched.scheduler.allocations import preempt
from yksched.scheduler.cycle import Cycle
from yksched.scheduler.preemption.candidates import may_be_victim, pods_in
from yksched.scheduler.preemption.required_node import least_protected_first
from yksched.scheduler.state.asks import Ask
from yksched.scheduler.state.queues import Queue
from yksched.scheduler.state.scheduler import Crash, Enforcement, Scheduler
from yksched.units import HOUR

# WAS scheduler.preemption.first_quota.victims
# The choice of victims for quota preemption, which quota.py calls in a release with Quirk.QUOTA_OVERSHOOTS.
#
# The victims can add up to more than the amount that must go.
# `outweighs(a, b)` is upstream's test that `a` is more than `b`. It is false as soon as `b` has more of any one type
# that both name, even if `b` has less of all the others.


def choose_overshooting_victims(leaf: Queue, candidates: list[Ask], amount: Resource) -> list[Ask]:
    """Take candidates in order until they hold the amount. Upstream: QuotaPreemptionContext.preemptVictims in 1.8.

    A pod is spared if it alone is larger than the amount, or if the leaf would be below its guarantee without it.
    """
    got: Resource = {}
    usage_left = dict(leaf.usage)
    victims = []
    for pod in candidates:
        if not within(pod.request, amount):
            continue
        has_enough = not outweighs(amount, got)
        if has_enough:
            add_to(got, pod.request)
            continue
        usage_without_pod = dict(usage_left)
        take_from(usage_without_pod, pod.request)
        if leaf.guarantee and outweighs(leaf.guarantee, usage_without_pod):
            take_from(got, pod.request)  # Upstream spares the pod and subtracts it, so more of the later pods go.
            continue
        victims.append(pod)
        add_to(got, pod.request)
        usage_left = usage_without_pod
    return victims


# WAS scheduler.preemption.quota
# Quota preemption: bringing a queue down to a maximum that a reload has lowered. Upstream: quota_preemptor.go.
#
# A controller calls `check_quotas` every second. In release 1.8, the normal pass calls `enforce` in its place.
# When a queue's deadline has come, its excess is divided among the leaves below it, and each leaf gives victims.
# A reload sets that deadline, and so can a pod that arrives running. A property of the queue gives the delay.
# A queue's `preempting` is the usage of its victims that have not left yet.


def check_quotas(scheduler: Scheduler, queue: Queue) -> None:
    """Enforce the maxima whose deadline has come, from `queue` down. Upstream: Queue.TryQuotaPreemption.

    A queue that is within its maximum again loses its deadline. Below a queue that is enforced, none is checked.
    """
    if queue.quota_deadline is not None:
        if covers(queue.maximum, queue.usage):
            queue.quota_deadline = None
        elif queue.quota_deadline <= scheduler.now:
            enforce(scheduler, queue)
            return
    if not queue.is_leaf:
        for name in sorted(queue.children):
            check_quotas(scheduler, queue.children[name])


def enforce(scheduler: Scheduler, queue: Queue) -> None:
    """Preempt what the queue uses above its maximum.

    Its deadline is cleared, even if the victims are too few: Quirk.QUOTA_IS_ENFORCED_ONCE.
    Only with Quirk.PARENT_QUOTA_REPEATS does a parent keep its deadline.
    """
    repeats = scheduler.rules.parent_quota_repeats
    if queue.is_leaf or not repeats:
        queue.quota_deadline = None
    amount = _excess(queue)
    if not amount:
        if not queue.is_leaf and _weights(queue):
            _note_crash(scheduler, queue)
        return
    for leaf, part in _divide(queue, amount):
        if repeats:
            leaf.quota_deadline = None
        if any(part.values()):
            _cut_leaf(scheduler, queue, leaf, part)


def _excess(queue: Queue) -> Resource:
    """How much must go. Upstream: QuotaPreemptionContext.setPreemptableResources."""
    amount = {}
    for name, rest in left(queue.maximum or {}, left(queue.usage, queue.preempting)).items():
        if rest >= 0:
            continue
        amount[name] = -rest
        above_guarantee = _most_above_a_guarantee(queue, name)
        if above_guarantee > 0 and not queue.rules.quota_amount_ignores_guarantees:
            amount[name] = min(-rest, above_guarantee)
    return amount


def _most_above_a_guarantee(queue: Queue, name: str) -> int:
    """The most that any queue on the path uses of this type above its own guarantee."""
    most = 0
    for each in queue.lineage:
        if each.guarantee and name in each.guarantee:
            most = max(most, each.usage.get(name, 0) - each.guarantee[name])
    return most


def _divide(queue: Queue, amount: Resource) -> Iterator[tuple[Queue, Resource]]:
    """Each leaf's part of the amount. Upstream: getChildQueuesPreemptableResource."""
    if queue.is_leaf:
        yield queue, amount
        return
    weights = _weights(queue)
    all_weights = total(weights.values())
    rounded = round if queue.rules.quota_parts_round else math.floor
    for child, weight in weights.items():
        part = {name: 0 for name in weight if name in amount}
        for name in part:
            if weight[name]:
                part[name] = rounded(float(weight[name]) / float(all_weights[name]) * float(amount[name]))
        yield from _divide(child, part)


def _weights(parent: Queue) -> dict[Queue, Resource]:
    """For each child that is above its guarantee, by how much. A child without one counts with all of its usage.

    A type that is below its guarantee counts as if it were above by as much: Quirk.UNUSED_GUARANTEE_WEIGHS.
    """
    weights = {}
    for _, child in sorted(parent.children.items()):
        if not child.usage or covers(child.guarantee, child.usage):
            continue
        if child.guarantee is None:
            weights[child] = child.usage
        else:
            weights[child] = {name: abs(rest) for name, rest in left(child.guarantee, child.usage).items()}
    return weights


def _cut_leaf(scheduler: Scheduler, queue: Queue, leaf: Queue, amount: Resource) -> None:
    """Preempt pods of one leaf, because `queue` is above its maximum."""
    candidates = [pod for pod in pods_in(leaf) if may_be_victim(pod, amount)]
    if scheduler.rules.quota_spares_originators:
        candidates.sort(key=least_protected_first)
    else:
        candidates.sort(key=lambda pod: _victim_order(pod, amount))
    if scheduler.rules.quota_overshoots:
        victims = choose_overshooting_victims(leaf, candidates, amount)
    else:
        victims = _choose_victims(candidates, amount)
    for victim in victims:
        preempt(scheduler, victim, None)
    if victims:
        names = tuple(victim.name for victim in victims)
        maximum, usage = dict(queue.maximum or {}), dict(queue.usage)
        scheduler.note_enforcement(Enforcement(queue.path, maximum, usage, amount, len(candidates), names))


def _choose_victims(candidates: list[Ask], amount: Resource) -> list[Ask]:
    """Take each pod that keeps the victims' sum within the amount: Quirk.QUOTA_NEVER_OVERSHOOTS."""
    taken: Resource = {}
    victims = []
    for pod in candidates:
        if within(total((taken, pod.request)), amount):
            add_to(taken, pod.request)
            victims.append(pod)
    return victims


def _victim_order(pod: Ask, amount: Resource) -> tuple[bool, bool, int, int, int, tuple[float, ...], str]:
    """A sort key, and the lowest is taken first. Upstream: SortAllocationsBasedOnAsk.

    Pods that are not preemptible, and originators, come before the others: Quirk.QUOTA_TAKES_ORIGINATORS_FIRST.
    """
    template = pod.template
    wanted = {name: quantity for name, quantity in pod.request.items() if name in amount}
    percent_of_types_wanted = 100 * len(wanted) // len(pod.request)
    return (
        template.preemptible,
        not template.originator,
        -percent_of_types_wanted,
        template.priority,
        -(pod.created // HOUR),
        shares(wanted, pod.app.queue.maximum),
        pod.name,
    )


def _note_crash(scheduler: Scheduler, parent: Queue) -> None:
    """Upstream crashes when a parent has nothing to divide among its children. Here nothing happens."""
    if any(crash.queue == parent.path for crash in scheduler.crashes):
        return
    quirk = None
    if parent.maximum is None:
        quirk = Quirk.REMOVED_PROPERTY_STICKS  # Only that quirk lets a deadline outlive its maximum.
    elif scheduler.rules.parent_quota_repeats:
        quirk = Quirk.PARENT_QUOTA_REPEATS
    scheduler.crashes.append(Crash(scheduler.now, parent.path, quirk))


# WAS scheduler.preemption.first_quota.check
# Quota preemption as a part of the normal pass, which checks each queue that it reaches.
#
# A release with Quirk.QUOTA_CHECK_IN_CYCLE has no periodic check. For such a release, run_cycle.py calls this module.
# Quota preemption takes victims from a queue that is still above its maximum after its `quota_deadline`.
# To `enforce` a queue is to preempt what it uses above its maximum. That usually clears the deadline.


def normal_pass_with_quota_check(
    cycle: Cycle, queue: Queue, visit_leaves: Callable[[Cycle, list[Queue]], bool], *, checking: bool = True
) -> bool:
    """Run the normal pass from `queue` down, with `visit_leaves` for each leaf. Returns whether one ended the cycle.

    Below a queue that is enforced, no other is checked in this cycle. Upstream: Queue.TryAllocate of release 1.8.
    """
    if checking and _enforce_if_due(cycle, queue):
        checking = False
    if queue.is_leaf:
        return visit_leaves(cycle, [queue])
    children = queue.busy_children()
    return any(normal_pass_with_quota_check(cycle, child, visit_leaves, checking=checking) for child in children)


def _enforce_if_due(cycle: Cycle, queue: Queue) -> bool:
    """Enforce the queue's maximum if it is above it, and its deadline has passed. Returns whether it did."""
    if queue.quota_deadline is None:
        return False
    if covers(queue.maximum, queue.usage):
        queue.quota_deadline = None
        return False
    if not cycle.reached(queue.quota_deadline + 1):
        return False
    enforce(cycle.scheduler, queue)
    if queue.quota_deadline is None:
        cycle.changed = True  # The next cycle checks the queues below it.
    return True
