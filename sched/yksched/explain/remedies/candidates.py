"""The strategies that propose candidates, and those candidates that change the rules rather than add room.

To add a kind of remedy, write a function that yields its candidates, list it in `_STRATEGIES`, and give its change a
sentence in `ykui.wording.remedies`.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from attrs import evolve, field, frozen

from yksched.config.editing import ConfigEditor
from yksched.errors import InputError
from yksched.explain.findings import (
    APPLICATIONS,
    LACKS_A_NODE,
    Excess,
    InLine,
    MaxApplications,
    NoNode,
    OverLimit,
    Reason,
    Rejected,
)
from yksched.explain.remedies.limit_changes import raise_user_limit
from yksched.explain.remedies.model import Candidate, Change, ClusterChange, ConfigChange, Timing
from yksched.explain.remedies.node_changes import (
    add_nodes,
    provide_required_node,
    raise_pool_limits,
    raise_pool_maximum,
    raise_pool_minimum,
    uncordon,
)
from yksched.explain.remedies.queue_changes import (
    RaiseMaximum,
    SetProperty,
    allow_more_apps,
    raise_guarantee,
    raise_maximum,
    raised_limit,
    set_property,
)
from yksched.explain.remedies.targets import Situation
from yksched.resources import Resource, add_to, fits, total
from yksched.scenario import events
from yksched.scheduler.admission import Refusal
from yksched.scheduler.ordering import app_load
from yksched.scheduler.placement import Outcome
from yksched.scheduler.predicates import Veto
from yksched.scheduler.preemption.search import Obstacle
from yksched.scheduler.state.apps import App
from yksched.scheduler.state.asks import Ask
from yksched.scheduler.state.queues import MAX_PRIORITY, Queue

_APPS_TO_TRY_ENDING = 3


@frozen(kw_only=True)
class AllowUser(ConfigChange):
    """Adds a user to a queue's `submitacl`."""

    user: str
    queue: str
    old_acl: str

    @property
    def _new_acl(self) -> str:
        """An ACL is a list of users, then a space and a list of groups. Either list can be empty."""
        users, space, groups = self.old_acl.partition(" ")
        return f"{users},{self.user}".removeprefix(",") + space + groups

    def edit(self, editor: ConfigEditor) -> None:
        editor.queue(self.queue)["submitacl"] = self._new_acl

    def overrides(self) -> dict[str, str]:
        return {f"queues.{self.queue}.submitacl": self._new_acl}


@frozen
class PackNodes(ConfigChange):
    def edit(self, editor: ConfigEditor) -> None:
        editor.set_node_policy("binpacking")

    def overrides(self) -> dict[str, str]:
        return {"nodesortpolicy": "binpacking"}


@frozen
class TurnOnPreemption(ConfigChange):
    def edit(self, editor: ConfigEditor) -> None:
        editor.partition()["preemption"]["enabled"] = True

    def overrides(self) -> dict[str, str]:
        return {"preemption.enabled": "true"}


@frozen(kw_only=True)
class EndApp(ClusterChange):
    """A scenario can end only whole apps, and not single pods."""

    ends_an_app = True

    app: str
    queue: str
    running: int  # Placeholders included.
    pending: int
    reserved: str | None = field(default=None, eq=False)  # A node that it has reserved, and that the target needs.

    def actions(self) -> Sequence[events.Change]:
        return [events.Kill(self.app)]


def _allow_user(situation: Situation) -> Iterator[Candidate]:
    """An app is submitted only once, so a change to admission must come before that."""
    finding, scenario = situation.finding, situation.simulation.scenario
    assert isinstance(finding, Rejected)
    for answer in finding.admission.answers:
        if answer.outcome is Outcome.NO_ACCESS and (queues := _configured_queues_on(answer.path, situation)):
            path = queues[0].path
            acl = _written_acl(ConfigEditor(scenario.first_config), path)
            change = AllowUser(user=finding.user, queue=path, old_acl=acl)
            yield Candidate.of_one_size(change, timing=Timing.FROM_THE_START)


def _written_acl(editor: ConfigEditor, path: str) -> str:
    try:
        return str(editor.queue(path).get("submitacl") or "")
    except InputError:  # Only a later config has the queue.
        return ""


def _admit_gang(situation: Situation) -> Iterator[Candidate]:
    finding = situation.finding
    assert isinstance(finding, Rejected)
    admission = finding.admission
    if admission.refusal is Refusal.GANG_IN_FAIR_QUEUE:
        change = SetProperty(queue=admission.queue, name="application.sort.policy", value="fifo")
        yield Candidate.of_one_size(change, timing=Timing.FROM_THE_START)
    if admission.refusal is Refusal.GANG_ABOVE_MAXIMUM:
        changes = []
        for queue in _configured_queues_on(admission.queue, situation)[:-1]:
            maximum = queue.maximum or {}
            if raised := raised_limit(maximum, used={}, wanted=finding.gang_total or {}, at_least={}):
                changes.append(RaiseMaximum(queue=queue.path, old=maximum, new=raised))
        yield Candidate.of_one_size(*changes, timing=Timing.FROM_THE_START)


def _configured_queues_on(path: str, situation: Situation) -> list[Queue]:
    """From the deepest up to root."""
    nearest = situation.scheduler.nearest_queue(path)
    return [queue for queue in nearest.lineage if queue.configured] if nearest else []


def _pack_nodes(situation: Situation) -> Iterator[Candidate]:
    """Binpacking moves no running pod, so it helps only if it is on from the start."""
    assert isinstance(situation.finding, NoNode)
    if Veto.FULL in situation.finding.nodes and not situation.scheduler.nodes.binpacking:
        yield Candidate.of_one_size(PackNodes(), timing=Timing.FROM_THE_START)


def _turn_off_backoff(situation: Situation) -> Iterator[Candidate]:
    if situation.backed_off:
        yield Candidate.of_one_size(set_property(situation.leaf, "application.unschedasks.backoff", "0"))


def _let_it_preempt(situation: Situation) -> Iterator[Candidate]:
    status = situation.preemption
    if status is None or status.obstacle is None:
        return
    if status.obstacle is Obstacle.SWITCHED_OFF:
        yield Candidate.of_one_size(TurnOnPreemption())
    if status.obstacle is Obstacle.DELAY_NOT_OVER:
        yield Candidate.of_one_size(set_property(situation.leaf, "preemption.delay", "1s"))
    if status.fenced and status.scope:
        yield Candidate.of_one_size(set_property(situation.queue(status.scope), "preemption.policy", "default"))


def _go_first(situation: Situation) -> Iterator[Candidate]:
    """Moves the target forward, so that it gets the next room that becomes free."""
    if changes := _to_the_front(situation):
        yield Candidate.of_one_size(*changes, timing=Timing.NOW)


def _go_first_and_add_room(situation: Situation) -> Iterator[Candidate]:
    """Less room must be added if the pods that were ahead no longer take it."""
    if changes := _to_the_front(situation):
        add_room = raise_maximum if situation.finding.reason is Reason.QUEUE_MAX else add_nodes
        for candidate in add_room(situation):
            yield evolve(candidate, of_size=partial(_followed_by, changes, candidate))


def _followed_by(changes: list[Change], candidate: Candidate, size: int) -> list[Change]:
    return [*candidate.of_size(size), *changes]


def _to_the_front(situation: Situation) -> list[Change]:
    """Puts each queue on the target's path before its siblings, and its app before apps that use more."""
    changes: list[Change] = []
    for queue in situation.leaf.lineage[:-1]:
        offset = _offset_to_lead(queue)
        if offset is not None:
            changes.append(set_property(queue, "priority.offset", str(offset)))
    if _fair_order_helps(situation):
        changes.append(set_property(situation.leaf, "application.sort.policy", "fair"))
    return changes


def _offset_to_lead(queue: Queue) -> int | None:
    """None if the queue is first among its siblings already, or cannot be."""
    assert queue.parent is not None
    siblings = queue.parent.busy_children()
    if not siblings or siblings[0] is queue or not queue.parent.sorts_by_priority:
        return None
    behind_by = max(sibling.priority for sibling in siblings) - queue.priority
    offset = queue.properties.priority_offset + behind_by + 1
    return offset if offset <= MAX_PRIORITY else None


def _fair_order_helps(situation: Situation) -> bool:
    """A fair leaf rejects gangs, so that policy is never proposed for a scenario that has one."""
    leaf, app = situation.leaf, situation.ask.app
    if leaf.app_policy.depends_on_usage or any(each.gang for each in situation.simulation.scenario.apps):
        return False
    return any(app_load(other) > app_load(app) for other in leaf.waiting[: leaf.waiting.index(app)])


def _end_app_in_the_way(situation: Situation) -> Iterator[Candidate]:
    for ask in _asks_in_the_way(situation):
        if ask.app is not situation.ask.app:
            yield _end(ask.app, reserved=ask.reserved)


def _asks_in_the_way(situation: Situation) -> list[Ask]:
    """The pending asks that block the target, by a reservation or by ending every cycle."""
    finding = situation.finding
    if isinstance(finding, InLine):
        others = situation.other_asks(inside=situation.scheduler.root)
        return [ask for ask in others if _ends_every_cycle(ask, situation)][:1]
    names = []
    if isinstance(finding, NoNode) and finding.nearest:
        names.append(finding.nearest.reserved_for)
    if situation.preemption:
        names.append(situation.preemption.shielded_by)
    return [situation.simulation.workload.pods[name] for name in dict.fromkeys(names) if name]


def _ends_every_cycle(ask: Ask, situation: Situation) -> bool:
    """Quirk.OVERSIZED_DAEMON_STARVES_ALL."""
    node = situation.scheduler.nodes.by_name.get(ask.template.required_node or "")
    return node is not None and not fits(ask.request, node.capacity)


def _end_app_that_holds_room(situation: Situation) -> Iterator[Candidate]:
    """Of the apps that hold enough of what the target lacks, those with the fewest pods are tried."""
    lacking, holdings = _what_is_held(situation)
    shortfall = {each.resource: each.short for each in lacking if each.resource != APPLICATIONS}
    apps = [app for app, held in holdings.items() if app is not situation.ask.app and fits(shortfall, held)]
    apps.sort(key=lambda app: (_pods_with_a_node(app), app.id))
    yield from map(_end, apps[:_APPS_TO_TRY_ENDING])


def _what_is_held(situation: Situation) -> tuple[tuple[Excess, ...], dict[App, Resource]]:
    """What the target lacks, and how much each app holds in the queue or on the node where it is lacking."""
    finding = situation.finding
    if isinstance(finding, MaxApplications):
        return (), _held_in_queue(situation, finding.queue, user=None)
    if isinstance(finding, OverLimit):
        return finding.over, _held_in_queue(situation, finding.queue, finding.user)
    if isinstance(finding, NoNode) and finding.nearest and finding.nearest.lacks:
        held: dict[App, Resource] = defaultdict(dict)
        for pod in situation.scheduler.nodes.by_name[finding.nearest.node].pods.values():
            add_to(held[pod.app], pod.request)
        return finding.nearest.lacks, held
    return (), {}


def _held_in_queue(situation: Situation, path: str, user: str | None) -> dict[App, Resource]:
    queue = situation.queue(path)
    return {
        app: total((app.usage, app.placeholder_usage))
        for app in situation.scheduler.apps.values()
        if _pods_with_a_node(app) and queue in app.queue.lineage and user in (None, app.user)
    }


def _end(app: App, reserved: str | None = None) -> Candidate:
    running, pending = _pods_with_a_node(app), len(app.pending)
    change = EndApp(app=app.id, queue=app.queue.path, running=running, pending=pending, reserved=reserved)
    return Candidate.of_one_size(change, timing=Timing.NOW)


def _pods_with_a_node(app: App) -> int:
    return app.running + len(app.placeholders)


class Strategy(NamedTuple):
    """Proposes candidates of one kind, the most promising first, for a target that waits for one of `reasons`."""

    candidates: Callable[[Situation], Iterable[Candidate]]
    reasons: Collection[Reason]
    follows_up: bool = False  # It may add to another change that has only removed the first obstacle.


_MAY_PREEMPT = (*LACKS_A_NODE, Reason.QUEUE_MAX)
_AT_USER_LIMIT = (Reason.USER_LIMIT, Reason.GROUP_LIMIT)
_IS_PENDING = (*_MAY_PREEMPT, *_AT_USER_LIMIT, Reason.MAX_APPLICATIONS, Reason.IN_LINE)

# In the order in which they are tried and offered.
_STRATEGIES = (
    Strategy(_allow_user, [Reason.REJECTED]),
    Strategy(_admit_gang, [Reason.REJECTED], follows_up=True),
    Strategy(raise_maximum, [Reason.QUEUE_MAX], follows_up=True),
    Strategy(allow_more_apps, [Reason.MAX_APPLICATIONS], follows_up=True),
    Strategy(raise_user_limit, _AT_USER_LIMIT, follows_up=True),
    Strategy(_turn_off_backoff, _IS_PENDING),
    Strategy(uncordon, [Reason.NO_NODE]),
    Strategy(raise_pool_maximum, LACKS_A_NODE, follows_up=True),
    Strategy(raise_pool_limits, LACKS_A_NODE, follows_up=True),
    Strategy(add_nodes, LACKS_A_NODE, follows_up=True),
    Strategy(provide_required_node, LACKS_A_NODE, follows_up=True),
    Strategy(raise_pool_minimum, LACKS_A_NODE),
    Strategy(_let_it_preempt, _MAY_PREEMPT),
    Strategy(raise_guarantee, _MAY_PREEMPT),
    Strategy(_pack_nodes, [Reason.NO_NODE]),
    Strategy(_go_first, _MAY_PREEMPT),
    Strategy(_go_first_and_add_room, _MAY_PREEMPT),
    Strategy(_end_app_in_the_way, [Reason.NO_NODE, Reason.IN_LINE]),
    Strategy(_end_app_that_holds_room, _IS_PENDING),
)


def strategies_for(situation: Situation) -> list[Strategy]:
    return [strategy for strategy in _STRATEGIES if situation.finding.reason in strategy.reasons]


def follow_ups(situation: Situation) -> Iterator[Candidate]:
    """Candidates for the obstacle that the target meets after a first change."""
    for strategy in strategies_for(situation):
        if strategy.follows_up:
            yield from strategy.candidates(situation)
