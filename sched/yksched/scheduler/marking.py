"""Marking pods as unschedulable, so that an autoscaler adds nodes for them. Upstream: inspectOutstandingRequests.

Once a second, YuniKorn marks the pending pods that maxima and limits would allow, without looking at any node.
A pod stays marked even if it loses its headroom later: Quirk.MARK_IS_NEVER_TAKEN_BACK.

Only an ask that the normal pass has considered can be marked. That has three odd effects:
- A cluster without nodes runs no pass, so it gets no node: Quirk.EMPTY_CLUSTER_NEVER_GROWS.
- The asks that a back-off leaves out are not marked: Quirk.BACKOFF_SLOWS_GROWTH.
- While no app can start, none takes a slot, so all are considered: Quirk.MARKS_IGNORE_MAX_APPLICATIONS.
"""

from attrs import frozen

from yksched.decisions import Decision, Op
from yksched.resources import Resource, least, left, total, within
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
    for ask in MarkingWalk(scheduler, binds=True).asks_to_mark():
        ask.marked = True
        scheduler.decisions.append(Decision(scheduler.now, Op.UNSCHEDULABLE, ask.name))


class MarkingWalk:
    """One walk over the queues. Unless it `binds` apps to groups, as YuniKorn's checks do, it changes nothing."""

    def __init__(self, scheduler: Scheduler, *, binds: bool) -> None:
        self._scheduler = scheduler
        self._binds = binds
        self._found: list[Ask] = []
        self.passed_over: list[PassedOver] = []  # Only noted for a walk that changes nothing.

    def asks_to_mark(self) -> list[Ask]:
        """The asks that get a mark now, in the order of their queues and apps."""
        self._walk_queue(self._scheduler.root, None)
        return self._found

    def _walk_queue(self, queue: Queue, room: Resource | None) -> None:
        """Find the asks to mark in this queue. `room` is what the queues above have left, if they have a maximum.

        Only what is marked just now is taken off the room of the next app: Quirk.NODES_THE_QUEUE_CANNOT_USE.
        Upstream: Queue.GetQueueOutstandingRequests.
        """
        if queue.parent:
            room = least((room, queue.own_headroom()))
        if queue.is_leaf:
            for app in queue.waiting:
                before = len(self._found)
                self._walk_app(app, room)
                room = self._room_after(before, room)
        else:
            for child in queue.busy_children():
                before = len(self._found)
                self._walk_queue(child, room)
                room = self._room_after(before, room)

    def _room_after(self, before: int, room: Resource | None) -> Resource | None:
        """Take off the asks that were found after the first so many."""
        if before == len(self._found) or self._scheduler.rules.every_app_is_marked_at_once:
            return room
        return _rest(room, total([ask.request for ask in self._found[before:]]))

    def _walk_app(self, app: App, room: Resource | None) -> None:
        """Find the asks to mark in this app. Upstream: Application.getOutstandingRequests.

        Each app starts with its user's whole headroom: Quirk.MARKS_IGNORE_OTHER_APPS_OF_USER.
        """
        ledgers = self._scheduler.ledgers
        account = ledgers.account(app) if self._binds else ledgers.preview(app)
        if self._binds and _has_none_to_mark(app):
            return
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
                self._found.append(ask)
            room, user_room = _rest(room, request), _rest(user_room, request)


def _has_none_to_mark(app: App) -> bool:
    for ask in app.pending:
        if not ask.marked and ask.considered and not waits_for_placeholder(app, ask.template):
            return False
    return True


def _rest(room: Resource | None, used: Resource) -> Resource | None:
    return None if room is None else left(room, used)
