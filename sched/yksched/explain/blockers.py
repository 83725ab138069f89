"""The first check that stops a pending ask. Asking changes nothing in the scheduler."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable

from attrs import evolve

from yksched.cluster.workload import Workload
from yksched.explain import findings
from yksched.explain.findings import (
    APPLICATIONS,
    AboveLargestNode,
    Excess,
    Finding,
    InLine,
    MaxApplications,
    NearMiss,
    NoNode,
    OverLimit,
    Reason,
    ScatteredRoom,
    excesses,
)
from yksched.resources import Resource, fits, within
from yksched.rules.quirks import Quirk
from yksched.scheduler.gangs import outgrows, spare_placeholders
from yksched.scheduler.gates import Gate, app_gate, ask_gate
from yksched.scheduler.limits import Account, Record
from yksched.scheduler.passes import overdrawn_queue
from yksched.scheduler.state.apps import App
from yksched.scheduler.state.asks import Ask
from yksched.scheduler.state.nodes import Node, Veto
from yksched.scheduler.state.queues import Queue
from yksched.scheduler.state.scheduler import Scheduler

# WAS explain.limits
# Which limit stops an ask, and by how much. Each function is for an ask that is known to be stopped in that way.
#
# `Blockers` calls these to make a finding with the numbers behind a gate.
# `excesses` lists each resource in which the usage and the request together are above a limit.
# If an app has left and still holds its slot, the finding names it in `gone`, with the quirk that is the cause.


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


# WAS explain.node_misses
# Why no node takes an ask: the nodes counted by veto, and the *nearest* node, which is closest to taking it.
#
# `Blockers` calls `find_node` for an ask that has passed all gates.
# `predicate_veto` is a node's refusal by the rules of Kubernetes: selectors, taints and `max_per_node`.

# How hard each veto is to remove. Room becomes free by itself, but a label does not appear by itself.
# The numbers have no unit. They serve only to choose the nearest node.
_EFFORT = {
    Veto.TOO_SMALL: 8.0,
    Veto.SELECTOR: 4.0,
    Veto.TAINT: 3.0,
    Veto.CORDONED: 2.0,
    Veto.MAX_PER_NODE: 2.0,
    Veto.RESERVED: 0.5,
    Veto.FULL: 0.5,
}


def find_node(scheduler: Scheduler, ask: Ask) -> Finding:
    """An `InLine` with the node that would take the ask, or else a `NoNode` that says why there is none."""
    return _find_taker(scheduler, ask) or _no_node(scheduler, ask)


def find_node_or_count_vetoes(scheduler: Scheduler, ask: Ask) -> Finding:
    """As `find_node`, but it does not look for the nearest node. That is enough for a row of a table."""
    return _find_taker(scheduler, ask) or NoNode(nodes=_count(_vetoes(scheduler, ask)), reserved_on=ask.reserved)


def find_node_without_details(scheduler: Scheduler, ask: Ask) -> Finding:
    """As `find_node`, for a caller that reads only the reason. It is many times as fast."""
    return _find_taker(scheduler, ask) or NoNode(nodes={})


def _find_taker(scheduler: Scheduler, ask: Ask) -> Finding | None:
    """An `InLine` with the node that would take the ask, or None if there is none.

    For an ask with a required node, it never returns None. It returns a complete `NoNode` in that case.
    """
    nodes = scheduler.nodes
    if ask.template.required_node:
        return _check_required_node(ask, nodes.by_name.get(ask.template.required_node))
    if ask.reserved and not nodes.by_name[ask.reserved].veto(ask):
        return InLine(node=ask.reserved)
    index = nodes.first_to_take(ask)  # An index in `nodes.open`. It is past the end if no node takes the ask.
    if index < len(nodes.open):
        _, name, _ = nodes.open[index]
        return InLine(node=name)
    return None


def _vetoes(scheduler: Scheduler, ask: Ask) -> dict[Node, Veto | None]:
    return {node: node.veto(ask) for node in scheduler.nodes.by_name.values()}


def _count(veto_of: dict[Node, Veto | None]) -> dict[Veto, int]:
    counts = Counter(veto_of.values())
    return {veto: counts[veto] for veto in Veto if counts[veto]}


def _no_node(scheduler: Scheduler, ask: Ask) -> NoNode:
    nodes = list(scheduler.nodes.by_name.values())
    if not nodes:
        return NoNode(nodes={})
    veto_of = _vetoes(scheduler, ask)
    nearest = min(nodes, key=lambda node: (_distance(node, veto_of[node], ask), node.name))
    finding = NoNode(
        nodes=_count(veto_of),
        nearest=near_miss(nearest, ask),
        scattered=_scattered_room(nodes, ask),
        reserved_on=ask.reserved,
    )
    if unreservable := _node_that_cannot_be_reserved(scheduler, ask):
        return evolve(finding, unreservable=unreservable.name, quirks=(Quirk.ONE_NODE_IS_ASKED_TO_RESERVE,))
    return finding


def _scattered_room(nodes: list[Node], ask: Ask) -> ScatteredRoom | None:
    """A resource of which the nodes have enough free together, but no single one has. None if there is none.

    Only nodes that the ask could use count, and only if one of them is large enough for it.
    """
    usable = [node for node in nodes if not node.cordoned and not node.predicate_veto(ask.template)]
    if not any(fits(ask.request, size.capacity) for size in {node.size for node in usable}):
        return None
    for name, asked in ask.request.items():
        free = [max(0, node.free.get(name, 0)) for node in usable]
        if max(free) < asked <= sum(free):
            return ScatteredRoom(name, asked=asked, free=sum(free), most_on_one_node=max(free))
    return None


def _node_that_cannot_be_reserved(scheduler: Scheduler, ask: Ask) -> Node | None:
    """The node that the ask tries to reserve, if its predicates refuse the ask and those of another node would not.

    YuniKorn tries only the node with the lowest slack, so such an ask gets no reservation.
    """
    if ask.reserved:
        return None
    picked = next(iter(scheduler.nodes.sorted_by_slack(ask.template.shape)), None)
    if picked is None or not picked.predicate_veto(ask.template):
        return None
    for node in scheduler.nodes.by_name.values():
        if node.is_open and fits(ask.request, node.capacity) and not node.predicate_veto(ask.template):
            return picked
    return None


def _check_required_node(ask: Ask, node: Node | None) -> Finding:
    if node is None:
        return NoNode(nodes={}, required_node=ask.template.required_node)
    veto = node.veto(ask)
    if veto is Veto.RESERVED:  # The ask would end that reservation, or get one beside it.
        veto = node.predicate_veto(ask.template)
    if veto is None:
        return InLine(node=node.name)
    finding = NoNode(nodes={veto: 1}, nearest=near_miss(node, ask), required_node=node.name, reserved_on=ask.reserved)
    if veto is Veto.TOO_SMALL:
        return evolve(finding, quirks=(Quirk.OVERSIZED_DAEMON_STARVES_ALL,))
    return finding


def near_miss(node: Node, ask: Ask) -> NearMiss:
    """Everything that keeps the ask off this node. The scheduler itself stops at the first veto."""
    template = ask.template
    constraints = template.shape.constraints
    closed = node.closed_to(ask)  # The veto of a reservation or a cordon, or None.
    lacks = _lacks(node, ask.request)
    lacking = {each.resource for each in lacks}
    miss = NearMiss(
        node=node.name,
        too_small=not fits(ask.request, node.capacity),
        lacks=lacks,
        cordoned=node.cordoned and closed is not None,
        selector=not constraints.selects(node.name, node.labels),
        missing_labels={key: value for key, value in constraints.selector if node.labels.get(key) != value},
        occupied={name: held for name, held in node.occupied().items() if name in lacking},
    )
    if closed is Veto.RESERVED:
        miss = evolve(miss, reserved_for=min(node.reservations))
    if taint := constraints.untolerated(node.taints):
        miss = evolve(miss, taint=str(taint))
    if node.predicate_veto(template) is Veto.MAX_PER_NODE:
        miss = evolve(miss, max_per_node=template.max_per_node)
    return miss


def _lacks(node: Node, request: Resource) -> tuple[Excess, ...]:
    lacks = []
    for name, asked in request.items():
        if not fits({name: asked}, node.free):
            capacity = node.capacity.get(name, 0)
            lacks.append(Excess(name, used=capacity - node.free.get(name, 0), asked=asked, limit=capacity))
    return tuple(lacks)


def _distance(node: Node, first_veto: Veto | None, ask: Ask) -> float:
    """How far the node is from taking the ask: the effort of its vetoes, plus the largest share that it lacks."""
    effort = 0.0
    for veto in {first_veto, node.closed_to(ask), node.predicate_veto(ask.template)}:
        if veto:
            effort += _EFFORT[veto]
    share_lacking = 0.0
    for name, asked in ask.template.shape.request.items():
        free = node.free.get(name, 0)
        if asked and free < asked:
            share_lacking = max(share_lacking, 1 - max(0, free) / asked)
    return effort + share_lacking


def above_largest_node(workload: Workload, request: Resource) -> tuple[AboveLargestNode, ...]:
    """Each resource of which the request is more than any node has, or any that a pool could add."""
    capacities = [node.capacity for node in workload.scheduler.nodes.by_name.values()]
    capacities += [pool.spec.capacity for pool in workload.autoscaler.pools]
    if not capacities:
        return ()
    found = []
    for name, asked in request.items():
        largest = max(capacity.get(name, 0) for capacity in capacities)
        if asked > largest:
            found.append(AboveLargestNode(name, asked=asked, largest=largest))
    return tuple(found)


# WAS explain.blockers
# The first check that stops a pending ask. Asking changes nothing in the scheduler.
#
# The checks are the scheduler's own gates, and then the nodes. The answer is a finding, which is `InLine` if all pass.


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
            return too_many_apps_in_queue(scheduler, app)
        if gate_of_app is Gate.USER_APPS:
            return too_many_apps_of_user(scheduler, app, account)
        finding = _note_if_hidden(app, self._check_resources(ask, account, gate_of_ask))
        if gate_of_app is Gate.BACKOFF and not ask.reserved:  # The reserved pass ignores a back-off.
            misses = app.queue.properties.backoff_misses
            return findings.Backoff(until=app.backoff_until, misses=misses, otherwise=finding)
        return finding

    def _check_resources(self, ask: Ask, account: Account, gate: Gate | None) -> Finding:
        if gate is Gate.USER_LIMIT:
            return over_user_limit(ask, account)
        if gate is Gate.QUEUE_LIMIT:
            return over_maximum(ask)
        finding = self._check_nodes(ask)
        if finding.reason is Reason.IN_LINE:
            # YuniKorn still refuses an ask for 0 of a type, if a queue is above its maximum of that type.
            return zero_over_maximum(ask) or finding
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
