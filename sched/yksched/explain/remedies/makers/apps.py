"""Candidates that end one other app. A scenario can end only whole apps, not single pods.

The search for remedies calls `end_app_in_the_way` and `end_app_that_holds_room` with the situation of a waiting pod.
"""

from collections.abc import Iterator, Sequence

from attrs import field, frozen

from yksched.explain import findings
from yksched.explain.remedies.candidates import Candidate, ClusterChange, Timing
from yksched.explain.remedies.situation import Situation
from yksched.explain.shortages import APPLICATIONS, Excess
from yksched.resources import Resource, fits, total
from yksched.scenario import events
from yksched.scheduler.state.apps import App
from yksched.scheduler.state.asks import Ask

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
