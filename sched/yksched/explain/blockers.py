"""The first check that stops a pending ask: the scheduler's own gates, and then the nodes. Asking changes nothing."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from functools import cached_property
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from attrs import evolve

from yksched.explain.findings import (
    APPLICATIONS,
    Backoff,
    Excess,
    Finding,
    GangFailed,
    GangWaiting,
    InLine,
    MaxApplications,
    NoNodeYet,
    OverLimit,
    Reason,
)
from yksched.explain.nodes import find_node, find_node_without_details, stand_in_capacity
from yksched.resources import Amounts, Resource, left, within
from yksched.rules.quirks import Quirk
from yksched.scheduler.gangs import outgrows, spare_placeholders
from yksched.scheduler.gates import Gate, app_gate, ask_gate
from yksched.scheduler.passes import overdrawn_queue
from yksched.scheduler.predicates import predicate_veto, veto_key
from yksched.scheduler.state.apps import App
from yksched.scheduler.state.asks import Ask
from yksched.scheduler.state.ledgers import Account, Record
from yksched.scheduler.state.queues import Queue
from yksched.scheduler.state.scheduler import Scheduler

# Asks that are equal in these are stopped by the same thing.
_blocker_key = attrgetter("template", "reserved")


class Blockers:
    """Finds what stops each ask. It caches its answers, so make a new one whenever the scheduler has changed.

    `check_nodes` gives the finding for an ask that has passed all gates.
    """

    def __init__(self, scheduler: Scheduler, check_nodes: Callable[[Scheduler, Ask], Finding] = find_node) -> None:
        self.scheduler = scheduler
        self._find_node = check_nodes
        self._findings: dict[Hashable, Finding] = {}
        self._node_findings: dict[Hashable, Finding] = {}

    def of(self, ask: Ask) -> Finding:
        key = _blocker_key(ask)
        if key not in self._findings:
            self._findings[key] = self._first_failing_check(ask)
        return self._findings[key]

    def _first_failing_check(self, ask: Ask) -> Finding:
        app, scheduler = ask.app, self.scheduler
        if app.has_left:
            return GangFailed(stranded=True)
        account = scheduler.ledgers.preview(app)
        gate_of_ask = ask_gate(app, ask.template, account.headroom(scheduler.ledgers.version), app.queue.headroom())
        if gate_of_ask is Gate.PLACEHOLDER:  # The pass that swaps makes no other check.
            return _note_if_hidden(app, self._check_placeholders(ask))
        gate_of_app = app_gate(app, account, scheduler.now)
        if gate_of_app is Gate.QUEUE_APPS:
            return self._too_many_apps_in_queue(app)
        if gate_of_app is Gate.USER_APPS:
            return self._too_many_apps_of_user(app, account)
        finding = _note_if_hidden(app, self._check_resources(ask, account, gate_of_ask))
        if gate_of_app is Gate.BACKOFF and not ask.reserved:  # The reserved pass ignores a back-off.
            return Backoff(until=app.backoff_until, misses=app.queue.properties.backoff_misses, otherwise=finding)
        return finding

    def _check_resources(self, ask: Ask, account: Account, gate: Gate | None) -> Finding:
        if gate is Gate.USER_LIMIT:
            return _over_user_limit(ask, account)
        if gate is Gate.QUEUE_LIMIT:
            return self._over_maximum(ask)
        finding = self._check_nodes(ask)
        if finding.reason is Reason.IN_LINE:
            return _zero_over_maximum(ask) or finding
        return finding

    def _check_nodes(self, ask: Ask) -> Finding:
        """Asks that need the same of a node share an answer, even across apps."""
        key = (veto_key(ask.template), ask.template.required_node, ask.reserved)
        if key not in self._node_findings:
            self._node_findings[key] = self._find_node(self.scheduler, ask)
        return self._node_findings[key]

    def _check_placeholders(self, ask: Ask) -> Finding:
        """For a real pod whose task group still has placeholders."""
        task_group = ask.template.task_group or ""
        spare = spare_placeholders(ask.app, task_group)
        if not spare:
            return GangWaiting(leaving=ask.app.placeholder_counts[task_group])
        for placeholder in spare:
            if outgrows(ask.template, placeholder.template):
                return GangWaiting(leaving=len(spare))
            node = self.scheduler.nodes.by_name[placeholder.node or ""]
            if not predicate_veto(node, ask.template):
                return InLine(node=node.name)
        return self._check_nodes(ask)

    def _over_maximum(self, ask: Ask) -> OverLimit:
        """The lowest queue whose maximum stops the ask."""
        queue = next(each for each in ask.app.queue.lineage if not within(ask.request, each.own_headroom()))
        maximum = queue.maximum or {}
        if queue.parent is not None or not self._stand_in:
            return _maximum_finding(ask, queue, _excesses(ask.request, queue.usage, maximum))
        maximum = left(maximum, self._stand_in)
        over = _excesses(ask.request, queue.usage, maximum)
        return _maximum_finding(ask, queue, over) if any(maximum.values()) else NoNodeYet(queue=queue.path, over=over)

    @cached_property
    def _stand_in(self) -> Resource:
        return stand_in_capacity(self.scheduler)

    def _too_many_apps_in_queue(self, app: App) -> MaxApplications:
        queue = app.queue.full_of_apps(app.id)
        assert queue is not None
        gone = self._apps_that_left(queue.starting_apps)
        return MaxApplications(
            queue=queue.path,
            running=queue.running_apps,
            starting=len(queue.starting_apps),
            limit=queue.max_apps,
            gone=gone,
            quirks=(Quirk.STARTING_SLOT_LEAKS,) if gone else (),
        )

    def _too_many_apps_of_user(self, app: App, account: Account) -> OverLimit:
        record = account.without_slot_for(app.id)
        assert record is not None and record.limit is not None
        excess = Excess(APPLICATIONS, used=len(record.apps), asked=1, limit=record.limit.max_apps)
        finding = _limit_finding(record, (excess,))
        if gone := self._apps_that_left(record.apps):
            return evolve(finding, gone=gone, quirks=(Quirk.USER_SLOT_LEAKS,))
        return finding

    def _apps_that_left(self, app_ids: Iterable[str]) -> tuple[str, ...]:
        return tuple(sorted(app_id for app_id in app_ids if app_id not in self.scheduler.apps))


def _over_user_limit(ask: Ask, account: Account) -> OverLimit:
    # The records go from root down to the leaf, so going backwards finds the deepest limit first.
    record = next(each for each in reversed(account.limited) if not within(ask.request, each.headroom()))
    assert record.limit is not None
    over = _excesses(ask.request, record.usage or {}, record.limit.resources or {})
    return _limit_finding(record, over, ask.reserved)


def _zero_over_maximum(ask: Ask) -> OverLimit | None:
    """YuniKorn refuses an ask for 0 of a resource if a queue is already above its maximum of that resource."""
    queue = overdrawn_queue(ask) if ask.template.shape.has_zero else None
    if queue is None:
        return None
    maximum = queue.maximum or {}
    over = []
    for name, asked in ask.request.items():
        is_limited = name in maximum or queue.parent is None  # In root, what no node has is limited to 0.
        excess = Excess(name, used=queue.usage.get(name, 0), asked=0, limit=maximum.get(name, 0))
        if asked == 0 and is_limited and excess.short > 0:
            over.append(excess)
    return _maximum_finding(ask, queue, tuple(over))


def _excesses(request: Amounts, used: Amounts, limit: Amounts) -> tuple[Excess, ...]:
    room = left(limit, used)
    return tuple(
        Excess(name, used=used.get(name, 0), asked=asked, limit=limit[name])
        for name, asked in request.items()
        if not within({name: asked}, room)
    )


def _limit_finding(record: Record, over: tuple[Excess, ...], reserved_on: str | None = None) -> OverLimit:
    owner, queue = record.owner, record.path
    if record.kind == "user":
        return OverLimit(reason=Reason.USER_LIMIT, user=owner, queue=queue, over=over, reserved_on=reserved_on)
    return OverLimit(reason=Reason.GROUP_LIMIT, group=owner, queue=queue, over=over, reserved_on=reserved_on)


def _maximum_finding(ask: Ask, queue: Queue, over: tuple[Excess, ...]) -> OverLimit:
    reason = Reason.CLUSTER_FULL if queue.parent is None else Reason.QUEUE_MAX
    return OverLimit(reason=reason, queue=queue.path, over=over, reserved_on=ask.reserved)


def _note_if_hidden(app: App, finding: Finding) -> Finding:
    """No cycle visits an app once a new config has made its leaf a parent, or a queue above it a leaf."""
    changed = [queue for queue in app.queue.lineage if queue.is_leaf != (queue is app.queue)]
    if not changed:
        return finding
    finding = evolve(finding, quirks=(*finding.quirks, Quirk.CHANGE_OF_KIND_HIDES_WORK))
    if isinstance(finding, InLine):
        return evolve(finding, hidden_by=changed[0].path, starved=True)
    return finding


class Backlog(NamedTuple):
    """The pending pods that one reason stops, with the first of them as an example."""

    pods: int
    example: str
    finding: Finding


def backlog_of(scheduler: Scheduler, apps: Iterable[App]) -> dict[Reason, Backlog]:
    """The pending pods of these apps by reason, the most common first."""
    blockers = Blockers(scheduler)
    return {
        reason: Backlog(len(asks), asks[0].name, blockers.of(asks[0]))
        for reason, asks in _asks_by_reason(scheduler, apps).items()
    }


def pending_by_reason(scheduler: Scheduler) -> dict[Reason, int]:
    """How many pending pods each reason stops, the most common first."""
    return {reason: len(asks) for reason, asks in _asks_by_reason(scheduler, scheduler.apps.values()).items()}


def _asks_by_reason(scheduler: Scheduler, apps: Iterable[App]) -> dict[Reason, list[Ask]]:
    blockers = Blockers(scheduler, check_nodes=find_node_without_details)
    by_reason: dict[Reason, list[Ask]] = defaultdict(list)
    for app in apps:
        for _, identical in groupby(app.pending, _blocker_key):
            asks = list(identical)
            by_reason[blockers.of(asks[0]).reason] += asks
    return dict(sorted(by_reason.items(), key=lambda item: -len(item[1])))
