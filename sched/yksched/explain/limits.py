"""Which limit stops an ask, and by how much. Each function is for an ask that is known to be stopped in that way.

`Blockers` calls these to make a finding with the numbers behind a gate.
`excesses` lists each resource in which the usage and the request together are above a limit.
If an app has left and still holds its slot, the finding names it in `gone`, with the quirk that is the cause.
"""

from collections.abc import Iterable

from attrs import evolve

from yksched.explain.findings import MaxApplications, OverLimit, Reason
from yksched.explain.shortages import APPLICATIONS, Excess, excesses
from yksched.resources import within
from yksched.rules import Quirk
from yksched.scheduler.limits.accounts import Account
from yksched.scheduler.limits.records import Record
from yksched.scheduler.passes.try_nodes import overdrawn_queue
from yksched.scheduler.state.apps import App
from yksched.scheduler.state.asks import Ask
from yksched.scheduler.state.queues import Queue
from yksched.scheduler.state.scheduler import Scheduler


def too_many_apps_in_queue(scheduler: Scheduler, app: App) -> MaxApplications:
    """The queue whose `maxapplications` holds the app back."""
    queue = app.queue.full_of_apps(app.id)
    assert queue is not None
    finding = MaxApplications(
        queue=queue.path, running=queue.running_apps, starting=len(queue.starting_apps), limit=queue.max_apps
    )
    if gone := _apps_that_have_left(scheduler, queue.starting_apps):
        return evolve(finding, gone=gone, quirks=(Quirk.STARTING_SLOT_LEAKS,))
    return finding


def too_many_apps_of_user(scheduler: Scheduler, app: App, account: Account) -> OverLimit:
    """The user's or group's limit on apps that holds the app back."""
    record = account.without_slot_for(app.id)
    assert record is not None and record.limit is not None
    excess = Excess(APPLICATIONS, used=len(record.apps), asked=1, limit=record.limit.max_apps)
    finding = _limit_finding(record, (excess,))
    if gone := _apps_that_have_left(scheduler, record.apps):
        return evolve(finding, gone=gone, quirks=(Quirk.USER_SLOT_LEAKS,))
    return finding


def over_user_limit(ask: Ask, account: Account) -> OverLimit:
    """The user's or group's limit on resources that stops the ask."""
    # `limited` has the records with a limit on resources. The user's come first, then the group's.
    # Each part goes from root down to the leaf, so going backwards finds the deeper queues first.
    record = next(each for each in reversed(account.limited) if not within(ask.request, each.headroom()))
    assert record.limit is not None
    over = excesses(ask.request, record.usage or {}, record.limit.resources or {})
    return evolve(_limit_finding(record, over), reserved_on=ask.reserved)


def over_maximum(ask: Ask) -> OverLimit:
    """The lowest queue whose maximum stops the ask."""
    queue = next(each for each in ask.app.queue.lineage if not within(ask.request, each.own_headroom()))
    return _maximum_finding(ask, queue, excesses(ask.request, queue.usage, queue.maximum or {}))


def zero_over_maximum(ask: Ask) -> OverLimit | None:
    """The finding for an ask that requests 0 of a resource, in a queue that is above its maximum of that resource.

    YuniKorn refuses such an ask. Unlike the functions above, this returns None if the ask is not stopped in this way.
    """
    if not ask.template.shape.has_zero:
        return None
    queue = overdrawn_queue(ask)
    if queue is None:
        return None
    maximum = queue.maximum or {}
    over = []
    for name, asked in ask.request.items():
        # In root, a resource that no node has counts as a maximum of 0.
        is_limited = name in maximum or queue.parent is None
        excess = Excess(name, used=queue.usage.get(name, 0), asked=0, limit=maximum.get(name, 0))
        if asked == 0 and is_limited and excess.short > 0:
            over.append(excess)
    return _maximum_finding(ask, queue, tuple(over))


def _apps_that_have_left(scheduler: Scheduler, app_ids: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(app_id for app_id in app_ids if app_id not in scheduler.apps))


def _limit_finding(record: Record, over: tuple[Excess, ...]) -> OverLimit:
    if record.kind == "user":
        return OverLimit(reason=Reason.USER_LIMIT, user=record.owner, queue=record.path, over=over)
    return OverLimit(reason=Reason.GROUP_LIMIT, group=record.owner, queue=record.path, over=over)


def _maximum_finding(ask: Ask, queue: Queue, over: tuple[Excess, ...]) -> OverLimit:
    """Root's maximum is the sum of all nodes, so it has a reason of its own."""
    reason = Reason.QUEUE_MAX
    if queue.parent is None:
        reason = Reason.CLUSTER_FULL
    return OverLimit(reason=reason, queue=queue.path, over=over, reserved_on=ask.reserved)
