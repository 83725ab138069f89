"""Marking pods as unschedulable, so that an autoscaler adds nodes for them. Upstream: inspectOutstandingRequests.

Once a second, YuniKorn marks the pending pods that maxima and limits would allow, without looking at any node.
A pod stays marked even if it loses its headroom later: Quirk.MARK_IS_NEVER_TAKEN_BACK.

Only an ask that the normal pass has considered can be marked. That has three odd effects:
- A cluster without nodes runs no pass, so it gets no node: Quirk.EMPTY_CLUSTER_NEVER_GROWS.
- The asks that a back-off leaves out are not marked: Quirk.BACKOFF_SLOWS_GROWTH.
- While no app can start, none takes a slot, so all are considered: Quirk.MARKS_IGNORE_MAX_APPLICATIONS.
"""

from collections.abc import Iterator

from attrs import frozen

from yksched.decisions import Decision, Op
from yksched.resources import Resource, add_to, least, left, within
from yksched.scheduler.gates import waits_for_placeholder
from yksched.scheduler.state.apps import App
from yksched.scheduler.state.asks import Ask
from yksched.scheduler.state.queues import Queue
from yksched.scheduler.state.scheduler import Scheduler


@frozen
class PassedOver:
    """A considered ask that the walk did not mark, with the headroom that was left when it came to that ask."""

    ask: Ask
    queue_room: Resource | None
    user_room: Resource | None


def mark_pods(scheduler: Scheduler) -> None:
    for ask in list(MarkingWalk(scheduler, binds=True).asks_to_mark()):
        ask.marked = True
        scheduler.decisions.append(Decision(scheduler.now, Op.UNSCHEDULABLE, ask.name))


class MarkingWalk:
    """One walk over the queues. Unless it `binds` apps to groups, as YuniKorn's checks do, it changes nothing."""

    def __init__(self, scheduler: Scheduler, *, binds: bool) -> None:
        self._scheduler = scheduler
        self._binds = binds
        self.passed_over: list[PassedOver] = []  # Only noted for a walk that changes nothing.

    def asks_to_mark(self) -> Iterator[Ask]:
        """The asks that get a mark now, in the order of their queues and apps."""
        return self._walk_queue(self._scheduler.root, None)

    def _walk_queue(self, queue: Queue, room: Resource | None) -> Iterator[Ask]:
        """The asks to mark in this queue. `room` is what the queues above have left, or None if they have no maximum.

        Only what is marked just now is taken off the room of the next app: Quirk.NODES_THE_QUEUE_CANNOT_USE.
        Upstream: Queue.GetQueueOutstandingRequests.
        """
        if queue.parent:
            room = least((room, queue.own_headroom()))
        members = queue.waiting if queue.is_leaf else queue.busy_children()
        for member in members:
            walk = self._walk_app(member, room) if isinstance(member, App) else self._walk_queue(member, room)
            marked: Resource = {}
            for ask in walk:
                add_to(marked, ask.request)
                yield ask
            if marked and not self._scheduler.rules.every_app_is_marked_at_once:
                room = _rest(room, marked)

    def _walk_app(self, app: App, room: Resource | None) -> Iterator[Ask]:
        """The asks to mark in this app. Upstream: Application.getOutstandingRequests.

        Each app starts with its user's whole headroom: Quirk.MARKS_IGNORE_OTHER_APPS_OF_USER.
        """
        ledgers = self._scheduler.ledgers
        account = ledgers.account(app) if self._binds else ledgers.preview(app)
        user_room = account.headroom(ledgers.version)
        for ask in app.pending:
            if not ask.considered:
                continue
            request = ask.template.shape.request
            if not (within(request, room) and within(request, user_room)):
                if not self._binds:
                    self.passed_over.append(PassedOver(ask, room, user_room))
                continue
            needs_no_mark = ask.marked or ask.template.required_node or waits_for_placeholder(app, ask.template)
            if not needs_no_mark:
                yield ask
            room, user_room = _rest(room, request), _rest(user_room, request)


def _rest(room: Resource | None, used: Resource) -> Resource | None:
    return None if room is None else left(room, used)
