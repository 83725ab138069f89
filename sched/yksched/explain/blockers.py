"""The first check that stops a pending ask. Asking changes nothing in the scheduler.

The checks are the scheduler's own gates, and then the nodes. The answer is a finding, which is `InLine` if all pass.
"""

from collections.abc import Callable, Hashable

from attrs import evolve

from yksched.explain import findings, limits
from yksched.explain.findings import Finding, Reason
from yksched.explain.node_misses import find_node
from yksched.rules import Quirk
from yksched.scheduler.gangs import outgrows, spare_placeholders
from yksched.scheduler.limits.accounts import Account
from yksched.scheduler.passes.gates import Gate, app_gate, ask_gate
from yksched.scheduler.state.apps import App
from yksched.scheduler.state.asks import Ask
from yksched.scheduler.state.scheduler import Scheduler


class Blockers:
    """Finds what stops each ask. It remembers its answers, so make a new one whenever the scheduler has changed.

    `check_nodes` gives the finding for an ask that has passed all gates. A caller can pass a quicker one.
    """

    def __init__(self, scheduler: Scheduler, check_nodes: Callable[[Scheduler, Ask], Finding] = find_node) -> None:
        self.scheduler = scheduler
        self._find_node = check_nodes
        self._findings: dict[Hashable, Finding] = {}
        self._node_findings: dict[Hashable, Finding] = {}

    def of(self, ask: Ask) -> Finding:
        """What stops this pending ask. Asks of one pod group share an answer, unless one has a reservation."""
        key = (ask.template, ask.reserved)
        if key not in self._findings:
            self._findings[key] = self._first_check_that_fails(ask)
        return self._findings[key]

    def _first_check_that_fails(self, ask: Ask) -> Finding:
        app, scheduler = ask.app, self.scheduler
        if app.has_left:  # The app has left the scheduler, so its asks are never tried.
            return findings.GangFailed(stranded=True)
        # `preview` gives the app's account without changing any ledger.
        # `headroom` takes a version, to know if its memo is out of date. A new account has no memo, so 0 will do.
        account = scheduler.ledgers.preview(app)
        gate_of_ask = ask_gate(app, ask.template, account.headroom(0), app.queue.headroom())
        if gate_of_ask is Gate.PLACEHOLDER:  # The pod waits for a swap, and that pass makes no other check.
            return _note_if_hidden(app, self._check_placeholders(ask))
        gate_of_app = app_gate(app, account, scheduler.now)
        if gate_of_app is Gate.QUEUE_APPS:
            return limits.too_many_apps_in_queue(scheduler, app)
        if gate_of_app is Gate.USER_APPS:
            return limits.too_many_apps_of_user(scheduler, app, account)
        finding = _note_if_hidden(app, self._check_resources(ask, account, gate_of_ask))
        if gate_of_app is Gate.BACKOFF and not ask.reserved:  # The reserved pass ignores a back-off.
            misses = app.queue.properties.backoff_misses
            return findings.Backoff(until=app.backoff_until, misses=misses, otherwise=finding)
        return finding

    def _check_resources(self, ask: Ask, account: Account, gate: Gate | None) -> Finding:
        if gate is Gate.USER_LIMIT:
            return limits.over_user_limit(ask, account)
        if gate is Gate.QUEUE_LIMIT:
            return limits.over_maximum(ask)
        finding = self._check_nodes(ask)
        if finding.reason is Reason.IN_LINE:
            # YuniKorn still refuses an ask for 0 of a type, if a queue is above its maximum of that type.
            return limits.zero_over_maximum(ask) or finding
        return finding

    def _check_nodes(self, ask: Ask) -> Finding:
        """Whether a node takes the ask. Asks that need the same of a node share an answer, even across apps."""
        template = ask.template
        needs: Hashable = template.shape
        if template.max_per_node:  # Then it matters where the other pods of its group run.
            needs = template
        key = (needs, template.required_node, ask.reserved)
        if key not in self._node_findings:
            self._node_findings[key] = self._find_node(self.scheduler, ask)
        return self._node_findings[key]

    def _check_placeholders(self, ask: Ask) -> Finding:
        """The finding for a real pod whose task group still has placeholders.

        A *spare* placeholder here is one that is free for a swap. A pod `outgrows` one that is smaller than it.
        `leaving` is the number of placeholders that must go before the pod can start.
        """
        task_group = ask.template.task_group or ""
        spare = spare_placeholders(ask.app, task_group)
        if not spare:
            return findings.GangWaiting(leaving=ask.app.placeholder_counts[task_group])
        for placeholder in spare:
            if outgrows(ask.template, placeholder.template):
                return findings.GangWaiting(leaving=len(spare))
            node = self.scheduler.nodes.by_name[placeholder.node or ""]
            if not node.predicate_veto(ask.template):
                return findings.InLine(node=node.name)
        return self._check_nodes(ask)


def is_never_visited(finding: Finding) -> bool:
    """Whether the ask is in a part of the queue tree that no cycle visits."""
    return Quirk.CHANGE_OF_KIND_HIDES_WORK in finding.quirks


def _note_if_hidden(app: App, finding: Finding) -> Finding:
    """Adds to the finding that no cycle visits the app, if that is so.

    That happens when a new config has made the app's leaf a parent, or has made a queue above it a leaf.
    """
    changed = [queue for queue in app.queue.lineage[1:] if queue.is_leaf]
    if not app.queue.is_leaf:
        changed.insert(0, app.queue)
    if not changed:
        return finding
    finding = evolve(finding, quirks=(*finding.quirks, Quirk.CHANGE_OF_KIND_HIDES_WORK))
    if isinstance(finding, findings.InLine):
        return evolve(finding, hidden_by=changed[0].path, starved=True)
    return finding
