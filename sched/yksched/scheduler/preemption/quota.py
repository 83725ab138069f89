"""Quota preemption: bringing a queue down to its maximum. Upstream: objects/quota_preemptor.go.

A queue that is above its maximum gets a deadline at a reload, or when a pod arrives that is running already. When the
deadline comes, the queue's excess is divided among the leaves below it, and each leaf gives victims.
"""

import math
from collections.abc import Callable, Iterator

from yksched.config.properties import quota_delay_key
from yksched.resources import Resource, add_to, covers, left, outweighs, shares, take_from, total, within
from yksched.rules.quirks import Quirk
from yksched.scheduler.allocations import preempt
from yksched.scheduler.cycle import Cycle
from yksched.scheduler.ordering import sort_victims
from yksched.scheduler.preemption.candidates import may_be_victim, pods_in
from yksched.scheduler.preemption.required_node import least_protected_first
from yksched.scheduler.state.asks import Ask
from yksched.scheduler.state.queues import Queue
from yksched.scheduler.state.scheduler import Crash, Enforcement, Scheduler
from yksched.scheduler.views import Purpose
from yksched.units import HOUR


def update_deadline(queue: Queue, old_maximum: Resource | None, old_delay: int, now: int) -> None:
    """Set, move or clear the deadline at a reload. Upstream: Queue.setPreemptionTime.

    A queue without a deadline gets one if no type of its maximum went up, and either one went down or the delay is new.
    A deadline that is set already moves by as much as the delay has changed, unless it `stays`.
    A type that had no maximum counts as having had 0: Quirk.FIRST_MAXIMUM_IS_NOT_ENFORCED.
    """
    rules, delay = queue.rules, queue.properties.quota_delay
    has_written_delay = delay and quota_delay_key(rules) in queue.written_properties
    if rules.removed_property_sticks and not has_written_delay:
        return
    is_within_maximum = not _is_above_maximum(queue) and not rules.quota_deadline_ignores_usage
    if not delay or queue.maximum is None or is_within_maximum:
        queue.quota_deadline = None
        return

    old, new = old_maximum or {}, queue.maximum
    changes = [new.get(name, 0) - old.get(name, 0) for name in old | new]
    went_up, went_down = max(changes) > 0, min(changes) < 0
    if queue.quota_deadline is None:
        if not went_up and (went_down or not old_delay):
            queue.quota_deadline = now + delay
        return
    stays = went_up and (went_down or rules.raised_quota_ignores_new_delay)
    if not stays:
        queue.quota_deadline += delay - old_delay


def note_running_arrival(scheduler: Scheduler, leaf: Queue) -> None:
    """A pod has arrived running. Each queue on its path that is now above its maximum may get a deadline."""
    if not scheduler.quota_preemption or scheduler.rules.running_pod_sets_no_deadline:
        return
    for queue in leaf.lineage:
        delay = queue.properties.quota_delay
        if queue.configured and delay and queue.quota_deadline is None and _is_above_maximum(queue):
            queue.quota_deadline = scheduler.now + delay


def deadlines(scheduler: Scheduler) -> list[int]:
    """The deadlines of all queues, if quota preemption is on."""
    if not scheduler.quota_preemption:
        return []
    return [queue.quota_deadline for queue in scheduler.root.subtree() if queue.quota_deadline is not None]


def _is_above_maximum(queue: Queue) -> bool:
    return queue.maximum is not None and not covers(queue.maximum, queue.usage)


def check_quotas(scheduler: Scheduler, queue: Queue) -> None:
    """Enforce the maxima whose deadline has come, from `queue` down. Upstream: Queue.TryQuotaPreemption.

    A queue that is within its maximum again loses its deadline. Below a queue that is enforced, none is checked.
    """
    if queue.quota_deadline is not None:
        if covers(queue.maximum, queue.usage):
            queue.quota_deadline = None
        elif queue.quota_deadline <= scheduler.now:
            _enforce(scheduler, queue)
            return
    if not queue.is_leaf:
        for name in sorted(queue.children):
            check_quotas(scheduler, queue.children[name])


def normal_pass_with_quota_check(
    cycle: Cycle, queue: Queue, visit_leaves: Callable[[Cycle, list[Queue]], bool], *, checking: bool = True
) -> bool:
    """Run the normal pass from `queue` down, with `visit_leaves` for each leaf. Returns whether one ended the cycle.

    With Quirk.QUOTA_CHECK_IN_CYCLE, this takes the place of the periodic check. Below a queue that is enforced, no
    other is checked in this cycle. Upstream: Queue.TryAllocate in 1.8.
    """
    if checking and _enforce_if_due(cycle, queue):
        checking = False
    if queue.is_leaf:
        return visit_leaves(cycle, [queue])
    children = queue.busy_children()
    return any(normal_pass_with_quota_check(cycle, child, visit_leaves, checking=checking) for child in children)


def _enforce_if_due(cycle: Cycle, queue: Queue) -> bool:
    """Enforce the queue's maximum if it is above it, and its deadline has passed. Returns whether it did."""
    deadline = queue.quota_deadline
    if deadline is None:
        return False
    if covers(queue.maximum, queue.usage):
        queue.quota_deadline = None
        return False
    if not cycle.reached(deadline + 1):
        return False
    _enforce(cycle.scheduler, queue)
    if queue.quota_deadline is None:
        cycle.changed = True  # The next cycle checks the queues below it.
    return True


def _enforce(scheduler: Scheduler, queue: Queue) -> None:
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
        above_guarantee = _most_above_a_guarantee(queue, name)
        is_capped = above_guarantee > 0 and not queue.rules.quota_amount_ignores_guarantees
        amount[name] = min(-rest, above_guarantee) if is_capped else -rest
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
        sort_victims(candidates, least_protected_first, Purpose.QUOTA, amount)
    else:
        sort_victims(candidates, lambda pod: _victim_key(pod, amount), Purpose.QUOTA, amount)
    if scheduler.rules.quota_overshoots:
        victims = _choose_overshooting_victims(leaf, candidates, amount)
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


def _choose_overshooting_victims(leaf: Queue, candidates: list[Ask], amount: Resource) -> list[Ask]:
    """Take candidates in order until they hold the amount, or more: Quirk.QUOTA_OVERSHOOTS.

    A pod is spared if it alone is larger than the amount, or if the leaf would be below its guarantee without it.
    Upstream: QuotaPreemptionContext.preemptVictims in 1.8.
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


def _victim_key(pod: Ask, amount: Resource) -> tuple[bool, bool, int, int, int, tuple[float, ...], str]:
    """The lowest is taken first. Upstream: SortAllocationsBasedOnAsk.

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
    quirk: Quirk | None
    if parent.maximum is None:
        quirk = Quirk.REMOVED_PROPERTY_STICKS  # Only that quirk lets a deadline outlive its maximum.
    else:
        quirk = Quirk.PARENT_QUOTA_REPEATS if scheduler.rules.parent_quota_repeats else None
    scheduler.crashes.append(Crash(scheduler.now, parent.path, quirk))
