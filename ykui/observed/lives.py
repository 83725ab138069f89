"""Keeps the table of apps in a recording: when each was submitted, where it was placed, and when it ended."""

from collections.abc import Callable
from typing import Any

from attrs import evolve

from yksched.units import MINUTE
from ykui.observed.changes import LISTING_DELAY, Look
from ykui.observed.events import ENDINGS, PREEMPTED, PREEMPTOR, Change, Detail, Event, Kind
from ykui.observed.model import Ending, RecordedApp, RecordedPod
from ykui.observed.records import AppState, AskState
from ykui.observed.store import APPS, PODS, Store

# WAS record.pods
# The pods of a recording. Those that have not ended are kept in memory, and the others only in the file.
#
# During a poll, the recorder finds and changes pods here. At the end of the poll, it calls `save`.


class Pods:
    """`alive` has the pods that have not ended. `_changed` has those that `save` must write. Both are by uid."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.alive = {pod.key: pod for pod in store.rows.read(PODS, RecordedPod, "WHERE ended_at IS NULL")}
        self._changed: dict[str, RecordedPod] = {}

    def find(self, key: str) -> RecordedPod | None:
        """The pod with this uid, even if it has ended. None if it has never been seen."""
        pod = self.alive.get(key) or self._changed.get(key)
        if pod:
            return pod
        key_id = self._store.find_text(key)  # The table holds the id of the text, and not the uid itself.
        stored = list(self._store.rows.read(PODS, RecordedPod, "WHERE key = ?", [key_id]))
        return next(iter(stored), None)

    def get(self, key: str) -> RecordedPod:
        """Like `find`, but for an unknown uid it gives a new pod that has only that key."""
        return self.find(key) or RecordedPod(key)

    def change(self, pod: RecordedPod, **fields: Any) -> RecordedPod:
        """Return a copy of the pod with these fields changed. The copy takes the pod's place from now on."""
        changed = evolve(pod, **fields)
        if changed == pod:
            return pod
        self._changed[pod.key] = changed
        if changed.ended_at is None:
            self.alive[pod.key] = changed
        else:
            self.alive.pop(pod.key, None)
        return changed

    def save(self) -> None:
        """Write the pods that have changed since the last call."""
        for pod in self._changed.values():
            self._store.write(PODS, pod)
        self._changed = {}


# WAS record.pod_lives
# Follows each pod's life. Events give exact times. The list of apps gives names, and fills in what events missed.
#
# The recorder calls `follow_pods` for each poll. It updates when each pod was asked for, started and ended.
# In an app's event, `subject` is the app and `reference` is the pod's key.
# `Change` says whether the event adds or removes something, and `Detail` says what: an ask, or a pod on a node (ALLOC).
# A pod's `why` is the cause of its end. `Ending.UNKNOWN` means that no event reported the end, so it is only a guess.
#
# A `Look` is what one poll read. Its `now` is the time of that poll, and `previous` that of the poll before, if any.
# `LISTING_DELAY` is the longest time for which the list of apps may lack a pod that an event has told of.
# `pods.change` stores a changed copy of a pod, and returns it. `pods.get` gives a new pod for an unknown key.

_CLOCK_SLACK = 1_000  # Milliseconds. The time of a poll is known only to the second.
# Why a pending pod ended, by the detail of its event. ENDINGS has the same for a running pod.
_WITHDRAWALS: dict[int, Ending] = {
    Detail.REQUEST_CANCEL: Ending.WITHDRAWN,
    Detail.REQUEST_TIMEOUT: Ending.EXPIRED,
}


def follow_pods(pods: Pods, look: Look, is_seen_alive: Callable[[str], bool]) -> None:
    """Apply one poll to the pods: first its events, then its list of apps, and then end the pods that are gone.

    `is_seen_alive` says whether Kubernetes still has the pod with a key. A restarted core may have forgotten it.
    """
    _EventReader(pods, look).read()
    for app in look.apps:
        for ask in (*app.running, *app.pending):
            _take_listed(pods, app, ask, look)
    _end_vanished(pods, look, is_seen_alive)


class _EventReader:
    """Applies the events of one poll."""

    def __init__(self, pods: Pods, look: Look) -> None:
        self._pods = pods
        self._look = look
        self._asked: set[str] = set()  # The keys of the pods whose ask came in this poll.
        self._replaced: dict[str, RecordedPod] = {}  # By app, the placeholder that has just left.
        # The node of each pod, by the pod's key. Only the node's event says where a pod runs.
        self._nodes = {
            event.reference: event.subject
            for event in look.events
            if event.kind == Kind.NODE and event.detail == Detail.NODE_ALLOC
        }

    def read(self) -> None:
        for event in self._look.events:
            if event.kind == Kind.REQUEST and event.message.startswith(PREEMPTED):
                self._preempt(event)
            elif event.kind == Kind.APP and event.reference:
                self._about_pod(event)

    def _about_pod(self, event: Event) -> None:
        pod = _revived(self._pods, self._pods.get(event.reference))
        pod = self._pods.change(pod, app=event.subject, request=pod.request or event.resources)
        if event.change == Change.ADD and event.detail == Detail.APP_REQUEST:
            self._ask(pod, event)
        elif event.change == Change.ADD and event.detail == Detail.APP_ALLOC:
            self._start(pod, event)
        elif event.detail in ENDINGS:
            self._end(pod, event, Ending(ENDINGS[event.detail].name.lower()))  # The `Ending` of the same name.
        elif event.detail in _WITHDRAWALS and pod.ended_at is None:
            self._end(pod, event, _WITHDRAWALS[event.detail])

    def _ask(self, pod: RecordedPod, event: Event) -> None:
        self._asked.add(pod.key)
        # After a restart, the shim asks again for each pod that waits. The earliest time is kept.
        self._pods.change(pod, asked_at=min(event.at, pod.asked_at or event.at), ended_at=None, why=None)

    def _start(self, pod: RecordedPod, event: Event) -> None:
        placeholder = self._replaced.pop(event.subject, None)
        node = self._nodes.get(pod.key) or pod.node
        if placeholder:  # When a pod takes its placeholder's place on the same node, that node has no event.
            node = node or placeholder.node
            pod = self._pods.change(pod, replaces=placeholder.key)
        pod = self._pods.change(pod, node=node, ended_at=None, why=None)
        # After a restart, each pod that already runs has this event again, and no ask before it.
        if pod.started_at is not None and event.at > pod.started_at:
            return
        was_asked_for = pod.key in self._asked or (pod.asked_at is not None and not self._look.has_restarted)
        self._pods.change(pod, started_at=event.at, start_is_exact=was_asked_for)

    def _end(self, pod: RecordedPod, event: Event, why: Ending) -> None:
        is_placeholder = pod.placeholder or why in (Ending.REPLACED, Ending.EXPIRED)
        node = pod.node or self._nodes.get(pod.key)
        if pod.started_at is not None:
            pod = self._pods.change(pod, started_at=min(pod.started_at, event.at))  # A guessed start may be too late.
            if why is Ending.WITHDRAWN:
                why = Ending.FINISHED
        pod = self._pods.change(pod, ended_at=event.at, why=why.value, placeholder=is_placeholder, node=node)
        if why is Ending.REPLACED:
            self._replaced[event.subject] = pod

    def _preempt(self, event: Event) -> None:
        pod = self._pods.change(self._pods.get(event.subject), told_to_leave_at=event.at)
        preemptor = PREEMPTOR.match(event.message)
        if preemptor:
            self._pods.change(pod, preempted_by=preemptor["key"])


def _revived(pods: Pods, pod: RecordedPod) -> RecordedPod:
    """Undo the pod's end if it was only a guess, because the pod has been seen again.

    For example, a scheduler that restarts lists no pods at first.
    """
    if pod.why == Ending.UNKNOWN:
        return pods.change(pod, ended_at=None, why=None)
    return pod


def _take_listed(pods: Pods, app: AppState, ask: AskState, look: Look) -> None:
    """Note what the list of apps says of a pod, and guess the times that no event has given."""
    pod = _revived(pods, pods.get(ask.key))
    pod = pods.change(
        pod,
        app=app.id,
        name=ask.name,
        namespace=ask.namespace,
        request=ask.request,
        priority=ask.priority,
        task_group=ask.task_group,
        placeholder=ask.placeholder,
        originator=ask.originator,
        required_node=ask.required_node,
        node=ask.node or pod.node,
        created_at=min(ask.created, pod.created_at or ask.created) or None,
    )
    # Guess the latest possible time. An event that comes in the next poll is then earlier, and replaces the guess.
    # No such event will come for an old pod in the first poll, because YuniKorn no longer has its events.
    guess = look.now + _CLOCK_SLACK
    if look.previous is None and ask.created < look.now - LISTING_DELAY:
        guess = ask.created
    if ask.node and pod.started_at is None:
        pod = pods.change(pod, started_at=guess)
    if not ask.node and pod.asked_at is None:
        pod = pods.change(pod, asked_at=guess)
    if ask.leaving and pod.told_to_leave_at is None:
        pods.change(pod, told_to_leave_at=look.now)


def _end_vanished(pods: Pods, look: Look, is_seen_alive: Callable[[str], bool]) -> None:
    """Ends the pods that are gone although no event has told of it. An event that comes later corrects that."""
    listed_apps = {app.id for app in look.apps}
    listed_pods: set[str] = set()
    for app in look.apps:
        listed_pods.update(ask.key for ask in (*app.running, *app.pending))
    for pod in list(pods.alive.values()):
        last_news = max(pod.created_at or 0, pod.asked_at or 0, pod.started_at or 0)
        if pod.key in listed_pods or last_news > look.now - LISTING_DELAY:
            continue
        if pod.started_at is not None and is_seen_alive(pod.key):
            continue
        if pod.app in listed_apps and _may_be_unlisted(pod, look):
            continue
        pods.change(pod, ended_at=max(last_news, look.previous or 0), why=Ending.UNKNOWN.value)


def _may_be_unlisted(pod: RecordedPod, look: Look) -> bool:
    """Whether the pod may exist although the list of apps lacks it.

    The list lacks a pod that its gang holds back, and one that waits for its placeholder to leave.
    """
    is_held = pod.asked_at is None and pod.started_at is None
    may_be_swapping = pod.started_at is None and not pod.placeholder and not look.has_lost_events
    return is_held or may_be_swapping


# WAS record.app_lives
# Keeps the table of apps in a recording: when each was submitted, where it was placed, and when it ended.
#
# YuniKorn's events give exact times. Its list of apps gives users, and fills in what the events missed.

# After a restart, the shim takes a while to submit its apps again. One that is back within this time is the same app.
_TIME_TO_COME_BACK = 30 * MINUTE


class AppLives:
    """Writes each change of an app to the `store`. `_alive` has the apps that have not ended, by id.

    An app's end is exact if an event reported it. Otherwise it is a guess, and the app may appear again.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._alive = {app.id: app for app in store.rows.read(APPS, RecordedApp, "WHERE ended_at IS NULL")}

    def follow(self, look: Look) -> None:
        """Take in one poll. The recorder calls this while it saves that poll."""
        for event in look.events:
            self._take_event(event)
        for listed in look.apps:
            self._take_listed(listed)
        # If an app has left the list without an event, assume that it ended at the previous poll.
        # A new app is not ended, because the list can be up to LISTING_DELAY behind the events.
        listed_ids = {app.id for app in look.apps}
        for app in list(self._alive.values()):
            if app.id not in listed_ids and app.submitted_at <= look.now - LISTING_DELAY:
                self._change(app, ended_at=max(app.submitted_at, look.previous or 0))

    def _take_event(self, event: Event) -> None:
        """Apply one event. Its `subject` is the app, except in a queue's event, where `reference` is the app."""
        if event.kind == Kind.QUEUE and event.detail == Detail.QUEUE_APP and event.change == Change.ADD:
            self._change(self._app(event.reference, event.at), queue=event.subject)
        if event.kind != Kind.APP:
            return
        if event.detail == Detail.APP_NEW:
            self._app(event.subject, event.at)
        elif event.detail == Detail.APP_REJECT:
            self._change(self._app(event.subject, event.at), ended_at=event.at, end_is_exact=True, rejected=True)
        elif event.detail == Detail.NONE and event.change == Change.REMOVE:  # The core has removed the app.
            app = self._latest(event.subject)
            if app and not app.end_is_exact:
                self._change(app, ended_at=event.at, end_is_exact=True)

    def _take_listed(self, listed: AppState) -> None:
        """Note the queue, user and groups of an app in the list. The list may still have an app that has just ended."""
        app = self._latest(listed.id)
        has_just_ended = app is not None and app.end_is_exact and (app.ended_at or 0) >= listed.submitted
        if app is None or not has_just_ended:
            app = self._app(listed.id, listed.submitted)
        self._change(app, queue=listed.queue, user=listed.user, groups=list(listed.groups))

    def _app(self, app_id: str, submitted_at: int) -> RecordedApp:
        """The app with this id that has not ended.

        If there is none, but one was only guessed to have ended a short time ago, its end is undone.
        Otherwise a new app is saved.
        """
        app = self._latest(app_id)
        if app and app.ended_at is None:
            return app
        if app and not app.end_is_exact:
            is_back_in_time = submitted_at < (app.ended_at or 0) + _TIME_TO_COME_BACK
            if is_back_in_time:
                return self._change(app, ended_at=None)
        return self._save(RecordedApp(app_id, submitted_at))

    def _latest(self, app_id: str) -> RecordedApp | None:
        """The newest app with this id, even if it has ended. None if there has been none."""
        if app_id in self._alive:
            return self._alive[app_id]
        condition = "WHERE id = ? ORDER BY submitted_at DESC LIMIT 1"
        stored = list(self._store.rows.read(APPS, RecordedApp, condition, [self._store.find_text(app_id)]))
        return next(iter(stored), None)

    def _change(self, app: RecordedApp, **fields: Any) -> RecordedApp:
        changed = evolve(app, **fields)
        if changed == app:
            return app
        return self._save(changed)

    def _save(self, app: RecordedApp) -> RecordedApp:
        self._store.write(APPS, app)
        if app.ended_at is None:
            self._alive[app.id] = app
        else:
            self._alive.pop(app.id, None)
        return app
