"""The makers of candidates."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import partial

from attrs import evolve, field, frozen

from yksched.config.editing import ConfigEditor
from yksched.explain import findings
from yksched.explain.findings import APPLICATIONS, Excess, NoNode, Reason, Rejected
from yksched.explain.remedies import node_changes as nodes
from yksched.explain.remedies import queue_changes as queue_limits
from yksched.explain.remedies import queue_changes as user_limits
from yksched.explain.remedies.model import Candidate, Change, ClusterChange, ConfigChange, Timing
from yksched.explain.remedies.node_changes import add_nodes
from yksched.explain.remedies.queue_changes import (
    RaiseMaximum,
    SetProperty,
    raise_maximum,
    raised_limit,
    settings_if_unlisted,
)
from yksched.explain.remedies.situation import Situation
from yksched.resources import Resource, fits, total
from yksched.scenario import model as events
from yksched.scheduler.admission import Refusal
from yksched.scheduler.placement import Outcome
from yksched.scheduler.preemption.obstacles import Obstacle
from yksched.scheduler.state.apps import App
from yksched.scheduler.state.asks import Ask
from yksched.scheduler.state.nodes import Veto
from yksched.scheduler.state.queues import MAX_PRIORITY, Queue

# WAS explain.remedies.makers.access
# Candidates for an app that was rejected. An app is submitted only once, so the change must come before that.
#
# The search for remedies calls each maker, such as `allow_user`, with the situation of a waiting pod.
# A trial later calls `edit` to make the change in a copy of the config.
# An *ACL* is an access control list. A queue's `submitacl` says who may submit apps to it.
# A `Candidate` holds a function that gives its changes for a size, such as a number of nodes. Here the size does not
# matter. `FROM_THE_START` says that the changes are made at time 0.


@frozen(kw_only=True)
class AllowUser(ConfigChange):
    """Adds a user to a queue's `submitacl`."""

    user: str
    queue: str

    def edit(self, editor: ConfigEditor) -> None:
        """An ACL is a list of users, then a space and a list of groups. Either list can be empty."""
        queue = editor.queue(self.queue)
        users, space, groups = str(queue.get("submitacl") or "").partition(" ")
        users = f"{users},{self.user}".removeprefix(",")
        queue["submitacl"] = users + space + groups


def allow_user(situation: Situation) -> Iterator[Candidate]:
    """For each queue that a placement rule chose and an ACL refused: let the user submit there."""
    finding = situation.finding
    assert isinstance(finding, Rejected)
    for answer in finding.admission.answers:
        if answer.outcome is not Outcome.NO_ACCESS:
            continue
        if queues := _configured_queues_on(answer.path, situation):
            yield Candidate.of_one_size(AllowUser(user=finding.user, queue=queues[0].path), Timing.FROM_THE_START)


def admit_gang(situation: Situation) -> Iterator[Candidate]:
    """YuniKorn rejects a gang in a leaf that sorts by `fair`, or whose maximum is below the gang's total."""
    finding = situation.finding
    assert isinstance(finding, Rejected)
    admission = finding.admission
    if admission.refusal is Refusal.GANG_IN_FAIR_QUEUE:
        change = SetProperty(queue=admission.queue, name="application.sort.policy", value="fifo")
        yield Candidate.of_one_size(change, Timing.FROM_THE_START)
    if admission.refusal is Refusal.GANG_ABOVE_MAXIMUM:
        changes = []
        # The last queue is root, whose maximum cannot be set in a config.
        for queue in _configured_queues_on(admission.queue, situation)[:-1]:
            maximum = queue.maximum or {}
            if raised := raised_limit(maximum, used={}, wanted=finding.gang_total or {}, at_least={}):
                changes.append(RaiseMaximum(queue=queue.path, old=maximum, new=raised))
        yield Candidate(lambda _: changes, timing=Timing.FROM_THE_START)


def _configured_queues_on(path: str, situation: Situation) -> list[Queue]:
    """The queues on this path that come from the config, from the deepest up to root. Dynamic ones are left out."""
    nearest = situation.scheduler.nearest_queue(path)
    if nearest is None:
        return []
    return [queue for queue in nearest.lineage if queue.configured]


# WAS explain.remedies.makers.apps
# Candidates that end one other app. A scenario can end only whole apps, not single pods.
#
# The search for remedies calls `end_app_in_the_way` and `end_app_that_holds_room` with the situation of a waiting pod.

_APPS_TO_TRY = 3


@frozen(kw_only=True)
class EndApp(ClusterChange):
    """Deletes all the pods of an app."""

    ends_an_app = True  # So this remedy is offered after all others.

    app: str
    queue: str
    running: int  # The number of its pods that hold a node, placeholders included.
    pending: int  # The number of its pending pods.
    # A node that the app has reserved, and that the waiting pod needs.
    reserved: str | None = field(default=None, eq=False)

    def actions(self) -> Sequence[events.Change]:
        """The events that make this change in a trial."""
        return [events.Kill(self.app)]


def _end(app: App, reserved: str | None = None) -> Candidate:
    running = app.running + len(app.placeholders)
    change = EndApp(app=app.id, queue=app.queue.path, running=running, pending=len(app.pending), reserved=reserved)
    return Candidate.of_one_size(change, Timing.NOW)


def end_app_in_the_way(situation: Situation) -> Iterator[Candidate]:
    """Ends an app whose pending pod blocks the waiting pod, by a reservation or by ending every cycle."""
    for ask in _asks_in_the_way(situation):
        if ask.app is not situation.ask.app:
            yield _end(ask.app, reserved=ask.reserved)


def _asks_in_the_way(situation: Situation) -> list[Ask]:
    """The pending asks that block the waiting pod.

    `InLine` means that no check stops the pod, so only an ask that ends every cycle can block it.
    Otherwise they hold the reservation of the node that almost takes the pod, or of one where it could preempt.
    """
    finding, scheduler = situation.finding, situation.scheduler
    if isinstance(finding, findings.InLine):
        return [ask for ask in situation.rivals(inside=scheduler.root) if _ends_every_cycle(ask, situation)][:1]
    names = []
    if isinstance(finding, findings.NoNode) and finding.nearest:
        names.append(finding.nearest.reserved_for)
    if situation.preemption:
        names.append(situation.preemption.shielded_by)
    return [situation.simulation.workload.pods[name] for name in dict.fromkeys(names) if name]


def _ends_every_cycle(ask: Ask, situation: Situation) -> bool:
    """Whether the ask is larger than its required node. A cycle that reaches such an ask tries no further pod.

    That is Quirk.OVERSIZED_DAEMON_STARVES_ALL.
    """
    node = situation.scheduler.nodes.by_name.get(ask.template.required_node or "")
    return node is not None and not fits(ask.request, node.capacity)


def end_app_that_holds_room(situation: Situation) -> Iterator[Candidate]:
    """Ends an app that holds enough of what the pod lacks. Those with the fewest pods are tried first."""
    lacking, holdings = _what_is_held(situation)
    shortfall = {each.resource: each.short for each in lacking if each.resource != APPLICATIONS}
    apps = [app for app, held in holdings.items() if app is not situation.ask.app and fits(shortfall, held)]
    apps.sort(key=lambda app: (app.running + len(app.placeholders), app.id))
    for app in apps[:_APPS_TO_TRY]:
        yield _end(app)


def _what_is_held(situation: Situation) -> tuple[tuple[Excess, ...], dict[App, Resource]]:
    """What the pod lacks, and how much each app holds in the queue or on the node where the pod lacks it.

    Each `Excess` names a resource, and its `short` is the amount that is missing.
    `finding.nearest` is the node that is closest to taking the pod.
    """
    finding = situation.finding
    if isinstance(finding, findings.MaxApplications):
        return (), _held_in_queue(situation, finding.queue, user=None)
    if isinstance(finding, findings.OverLimit):
        return finding.over, _held_in_queue(situation, finding.queue, finding.user)
    if isinstance(finding, findings.NoNode) and finding.nearest and finding.nearest.lacks:
        held: dict[App, Resource] = {}
        for pod in situation.scheduler.nodes.by_name[finding.nearest.node].pods.values():
            held[pod.app] = total((held.get(pod.app, {}), pod.request))
        return finding.nearest.lacks, held
    return (), {}


def _held_in_queue(situation: Situation, path: str, user: str | None) -> dict[App, Resource]:
    """What each app in this queue, or below it, holds. If `user` is given, only that user's apps count."""
    queue = situation.scheduler.queue(path)
    held = {}
    for app in situation.scheduler.apps.values():
        holds_a_node = app.running or app.placeholders
        if holds_a_node and queue in app.queue.lineage and user in (None, app.user):
            held[app] = total((app.usage, app.placeholder_usage))
    return held


# WAS explain.remedies.makers.policies
# Candidates that change how the scheduler behaves, and give nobody more resources.
#
# The search for remedies calls `pack_nodes`, `turn_off_backoff` and `let_it_preempt` with the situation of a waiting
# pod.
# Before a trial, `edit` makes the change in a copy of the config.
# A candidate can come in several sizes, such as 1 to 5 more nodes. `Candidate.of_one_size` makes one that has only one.


@frozen
class PackNodes(ConfigChange):
    """Fills one node before the next, so that the free room is not spread over many nodes."""

    def edit(self, editor: ConfigEditor) -> None:
        editor.set_node_policy("binpacking")


@frozen
class TurnOnPreemption(ConfigChange):
    """Turns preemption on for the whole partition."""

    def edit(self, editor: ConfigEditor) -> None:
        editor.partition()["preemption"]["enabled"] = True


def set_property(queue: Queue, name: str, value: str) -> SetProperty:
    """The change that sets one of this queue's `properties` in the config."""
    return SetProperty(queue=queue.path, unlisted=settings_if_unlisted(queue), name=name, value=value)


def pack_nodes(situation: Situation) -> Iterator[Candidate]:
    """Turns binpacking on. That moves no running pod, so it helps only if it is on from the start."""
    assert isinstance(situation.finding, NoNode)
    if Veto.FULL in situation.finding.nodes and not situation.scheduler.nodes.binpacking:
        yield Candidate.of_one_size(PackNodes(), Timing.FROM_THE_START)


def turn_off_backoff(situation: Situation) -> Iterator[Candidate]:
    """The property is the number of misses after which an app is backed off. The value 0 turns the back-off off."""
    if situation.backed_off:
        yield Candidate.of_one_size(set_property(situation.leaf, "application.unschedasks.backoff", "0"))


def let_it_preempt(situation: Situation) -> Iterator[Candidate]:
    """Changes a setting that keeps preemption from helping: it is turned off, its delay is not over, or a fence."""
    status = situation.preemption
    if status is None:
        return
    if status.obstacle is Obstacle.SWITCHED_OFF:
        yield Candidate.of_one_size(TurnOnPreemption())
    if status.obstacle is Obstacle.DELAY_NOT_OVER:
        yield Candidate.of_one_size(set_property(situation.leaf, "preemption.delay", "1s"))
    # `scope` is the queue inside which victims are looked for. If `fenced` is set, that queue is a fence.
    fence = situation.scheduler.queue(status.scope or "")
    if status.fenced and status.obstacle is not None and fence is not None:
        yield Candidate.of_one_size(set_property(fence, "preemption.policy", "default"))


# WAS explain.remedies.makers.order
# Candidates that make the scheduler try the pod before its rivals. Then less room must be added for those.
#
# The search for remedies calls `go_first` and `go_first_and_add_room` with the situation of a waiting pod.
# A `Candidate` comes in sizes, which count nodes, or pods to make room for. Its `of_size` gives the changes for a size.
# With `Timing.NOW` they are tried only at the time that the user asked about, and not earlier.


def go_first(situation: Situation) -> Iterator[Candidate]:
    """Moves the pod forward, so that it gets the next room that becomes free."""
    if changes := _to_the_front(situation):
        yield Candidate(lambda _: changes, timing=Timing.NOW)


def go_first_and_add_room(situation: Situation) -> Iterator[Candidate]:
    """Moves the pod forward, and also adds nodes or raises a maximum, so that the pod gets the new room."""
    changes = _to_the_front(situation)
    if not changes:
        return
    add_room = add_nodes
    if situation.finding.reason is Reason.QUEUE_MAX:
        add_room = raise_maximum
    for candidate in add_room(situation):
        yield evolve(candidate, of_size=partial(_both, changes, candidate))


def _both(changes: list[Change], candidate: Candidate, size: int) -> list[Change]:
    """The changes of the candidate at this size, followed by `changes`."""
    return [*candidate.of_size(size), *changes]


def _to_the_front(situation: Situation) -> list[Change]:
    """Changes that put each queue on the pod's path before its siblings, and its app before apps that use more."""
    changes: list[Change] = []
    for queue in situation.leaf.lineage[:-1]:  # The last is root, which has no siblings.
        offset = _offset_to_lead(queue)
        if offset is not None:
            changes.append(set_property(queue, "priority.offset", str(offset)))
    if _fair_order_helps(situation):
        changes.append(set_property(situation.leaf, "application.sort.policy", "fair"))
    return changes


def _offset_to_lead(queue: Queue) -> int | None:
    """The priority offset that puts the queue first among its siblings. None if it is first, or cannot be."""
    assert queue.parent is not None
    siblings = queue.parent.busy_children()  # Those with pending pods, in the order of their visits.
    is_first = not siblings or siblings[0] is queue
    if is_first or queue.parent.properties.sort_priority == "disabled":
        return None
    behind_by = max(sibling.priority for sibling in siblings) - queue.priority
    offset = queue.properties.priority_offset + behind_by + 1
    if offset > MAX_PRIORITY:
        return None
    return offset


def _fair_order_helps(situation: Situation) -> bool:
    """Whether an app that is ahead in the leaf uses more than the pod's app. The policy `fair` would reverse that.

    A fair leaf rejects gangs, so the answer is False for a scenario that has any gang.
    """
    leaf, app = situation.leaf, situation.ask.app
    if leaf.properties.sort_policy == "fair" or any(each.gang for each in situation.simulation.scenario.apps):
        return False
    ahead = leaf.waiting[: leaf.waiting.index(app)]
    return any(other.load() > app.load() for other in ahead)


# WAS explain.remedies.makers
# The makers of candidates.
#
# To add a kind of remedy, write a maker and list it in `MAKERS`. Then describe its change in `ykui.why`.

# Groups of the reasons for which a pod can wait.
_LACKS_A_NODE = (Reason.NO_NODE, Reason.CLUSTER_FULL)
_MAY_PREEMPT = (*_LACKS_A_NODE, Reason.QUEUE_MAX)
_AT_USER_LIMIT = (Reason.USER_LIMIT, Reason.GROUP_LIMIT)
_IS_PENDING = (*_MAY_PREEMPT, *_AT_USER_LIMIT, Reason.MAX_APPLICATIONS, Reason.IN_LINE)


@frozen
class Maker:
    """Makes candidates of one kind, the most promising first, for a pod that waits for one of the `reasons`."""

    make: Callable[[Situation], Iterable[Candidate]]
    reasons: Collection[Reason]
    # If another change removes one obstacle, and the pod then waits for one of `reasons`, this maker may add to it.
    follows_up: bool = False


# In the order in which they are tried and offered.
MAKERS = (
    Maker(allow_user, [Reason.REJECTED]),
    Maker(admit_gang, [Reason.REJECTED], follows_up=True),
    Maker(queue_limits.raise_maximum, [Reason.QUEUE_MAX], follows_up=True),
    Maker(queue_limits.allow_more_apps, [Reason.MAX_APPLICATIONS], follows_up=True),
    Maker(user_limits.raise_user_limit, _AT_USER_LIMIT, follows_up=True),
    Maker(turn_off_backoff, _IS_PENDING),
    Maker(nodes.uncordon, [Reason.NO_NODE]),
    Maker(nodes.add_nodes, _LACKS_A_NODE, follows_up=True),
    Maker(nodes.mend_required_node, _LACKS_A_NODE, follows_up=True),
    Maker(let_it_preempt, _MAY_PREEMPT),
    Maker(queue_limits.raise_guarantee, _MAY_PREEMPT),
    Maker(pack_nodes, [Reason.NO_NODE]),
    Maker(go_first, _MAY_PREEMPT),
    Maker(go_first_and_add_room, _MAY_PREEMPT),
    Maker(end_app_in_the_way, [Reason.NO_NODE, Reason.IN_LINE]),
    Maker(end_app_that_holds_room, _IS_PENDING),
)


def makers_for(situation: Situation) -> list[Maker]:
    return [maker for maker in MAKERS if situation.finding.reason in maker.reasons]


def follow_ups(situation: Situation) -> Iterator[Candidate]:
    """Candidates for the obstacle that a pod meets after a first change."""
    for maker in makers_for(situation):
        if maker.follows_up:
            yield from maker.make(situation)
