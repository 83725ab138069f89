"""The first check that stops a pending ask. Asking changes nothing in the scheduler."""

from collections.abc import Hashable, Iterable

from attrs import evolve

from yksched.explain import findings
from yksched.explain.findings import APPLICATIONS, Excess, Finding, OverLimit, Reason
from yksched.explain.node_misses import find_node
from yksched.resources import Amounts, Resource, within
from yksched.rules.quirks import Quirk
from yksched.scheduler.gangs import outgrows, spare_placeholders
from yksched.scheduler.limits.accounts import Account
from yksched.scheduler.limits.records import Record
from yksched.scheduler.passes.gates import Gate, app_gate, ask_gate
from yksched.scheduler.passes.try_nodes import overdrawn_queue
from yksched.scheduler.state.apps import App
from yksched.scheduler.state.asks import Ask
from yksched.scheduler.state.queues import Queue
from yksched.scheduler.state.scheduler import Scheduler


class Blockers:
    """Good for one state of the scheduler. Like asks share one answer."""

    def __init__(self, scheduler: Scheduler) -> None:
        self.scheduler = scheduler
        self._by_template: dict[Hashable, Finding] = {}
        self._by_shape: dict[Hashable, Finding] = {}

    def of(self, ask: Ask) -> Finding:
        key = ask.template, ask.reserved
        if key not in self._by_template:
            self._by_template[key] = self._first(ask)
        return self._by_template[key]

    def _first(self, ask: Ask) -> Finding:
        app, scheduler = ask.app, self.scheduler
        if app.has_left:
            return findings.GangFailed(stranded=True)
        account = scheduler.ledgers.preview(app)
        own_gate = ask_gate(app, ask.template, account.headroom(0), app.queue.headroom())
        if own_gate is Gate.PLACEHOLDER:  # The placeholder pass looks at no other gate.
            return self._unless_hidden(app, self._placeholders(ask))
        gate = app_gate(app, account, scheduler.now)
        if gate is Gate.QUEUE_APPS:
            return self._queue_apps(app)
        if gate is Gate.USER_APPS:
            return self._user_apps(app, account)
        finding = self._unless_hidden(app, self._past_app_gate(ask, account, own_gate))
        if gate is Gate.BACKOFF and not ask.reserved:  # Nor does the reserved pass look at back-off.
            misses = app.queue.properties.backoff_misses
            return findings.Backoff(until=app.backoff_until, misses=misses, otherwise=finding)
        return finding

    def _past_app_gate(self, ask: Ask, account: Account, gate: Gate | None) -> Finding:
        if gate is Gate.USER_LIMIT:
            record = next(each for each in reversed(account.limited) if not within(ask.request, each.headroom()))
            assert record.limit is not None
            over = _excesses(ask.request, record.usage or {}, record.limit.resources or {})
            return evolve(_over_user_limit(record, over), reserved_on=ask.reserved)
        if gate is Gate.QUEUE_LIMIT:
            queue = next(each for each in ask.app.queue.lineage if not within(ask.request, each.own_headroom()))
            return _over_maximum(ask, queue, _excesses(ask.request, queue.usage, queue.maximum or {}))
        finding = self._nodes(ask)
        if finding.reason is Reason.IN_LINE and ask.template.shape.has_zero and (full := overdrawn_queue(ask)):
            limit = full.maximum or {}
            zeros = (name for name, amount in ask.request.items() if not amount and (name in limit or not full.parent))
            over = tuple(Excess(name, full.usage.get(name, 0), 0, limit.get(name, 0)) for name in zeros)
            return _over_maximum(ask, full, tuple(excess for excess in over if excess.short > 0))
        return finding

    def _nodes(self, ask: Ask) -> Finding:
        template = ask.template
        key = template if template.max_per_node else template.shape, template.required_node, ask.reserved
        if key not in self._by_shape:
            self._by_shape[key] = find_node(self.scheduler, ask)
        return self._by_shape[key]

    def _placeholders(self, ask: Ask) -> Finding:
        spare = spare_placeholders(ask.app, ask.template.task_group)
        if not spare:
            return findings.GangWaiting(leaving=ask.app.placeholder_counts[ask.template.task_group or ""])
        for placeholder in spare:
            node = self.scheduler.nodes.by_name[placeholder.node or ""]
            if outgrows(ask.template, placeholder.template):
                return findings.GangWaiting(leaving=len(spare))
            if not node.predicate_veto(ask.template):
                return findings.InLine(node=node.name)
        return self._nodes(ask)

    def _unless_hidden(self, app: App, finding: Finding) -> Finding:
        hiding = [queue for queue in app.queue.lineage if queue.is_leaf != (queue is app.queue)]
        if not hiding:
            return finding
        quirks = (*finding.quirks, Quirk.CHANGE_OF_KIND_HIDES_WORK)
        if isinstance(finding, findings.InLine):
            return evolve(finding, hidden_by=hiding[0].path, starved=True, quirks=quirks)
        return evolve(finding, quirks=quirks)

    def _queue_apps(self, app: App) -> Finding:
        queue = app.queue.full_of_apps(app.id)
        assert queue is not None
        gone = self._gone(queue.starting_apps)
        return findings.MaxApplications(
            queue=queue.path,
            running=queue.running_apps,
            starting=len(queue.starting_apps),
            limit=queue.max_apps,
            gone=gone,
            quirks=(Quirk.STARTING_SLOT_LEAKS,) if gone else (),
        )

    def _user_apps(self, app: App, account: Account) -> Finding:
        record = account.without_slot_for(app.id)
        assert record is not None and record.limit is not None
        finding = _over_user_limit(record, (Excess(APPLICATIONS, len(record.apps), 1, record.limit.max_apps),))
        gone = self._gone(record.apps)
        return evolve(finding, gone=gone, quirks=(Quirk.USER_SLOT_LEAKS,) if gone else ())

    def _gone(self, app_ids: Iterable[str]) -> tuple[str, ...]:
        return tuple(sorted(app_id for app_id in app_ids if app_id not in self.scheduler.apps))


def _excesses(request: Resource, used: Amounts, limit: Amounts) -> tuple[Excess, ...]:
    return tuple(
        Excess(name, used.get(name, 0), amount, limit[name])
        for name, amount in request.items()
        if name in limit and not within({name: amount}, {name: limit[name] - used.get(name, 0)})
    )


def _over_user_limit(record: Record, over: tuple[Excess, ...]) -> OverLimit:
    if record.kind == "user":
        return OverLimit(reason=Reason.USER_LIMIT, user=record.owner, queue=record.path, over=over)
    return OverLimit(reason=Reason.GROUP_LIMIT, group=record.owner, queue=record.path, over=over)


def _over_maximum(ask: Ask, queue: Queue, over: tuple[Excess, ...]) -> OverLimit:
    return OverLimit(
        reason=Reason.QUEUE_MAX if queue.parent else Reason.CLUSTER_FULL,
        queue=queue.path,
        over=over,
        reserved_on=ask.reserved,
    )
