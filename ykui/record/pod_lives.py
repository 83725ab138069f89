"""Follows each pod's life. Events give exact times. The list of apps gives names, and fills in what events missed.

The recorder calls `follow_pods` for each poll. It updates when each pod was asked for, started and ended.
In an app's event, `subject` is the app and `reference` is the pod's key.
`Change` says whether the event adds or removes something, and `Detail` says what: an ask, or a pod on a node (ALLOC).
A pod's `why` is the cause of its end. `Ending.UNKNOWN` means that no event reported the end, so it is only a guess.

A `Look` is what one poll read. Its `now` is the time of that poll, and `previous` that of the poll before, if any.
`LISTING_DELAY` is the longest time for which the list of apps may lack a pod that an event has told of.
`pods.change` stores a changed copy of a pod, and returns it. `pods.get` gives a new pod for an unknown key.
"""

from collections.abc import Callable

from ykui.importers.dump.records import AppState, AskState
from ykui.record.look import LISTING_DELAY, Look
from ykui.record.pods import Pods
from ykui.recording.events import ENDINGS, PREEMPTED, PREEMPTOR, Change, Detail, Event, Kind
from ykui.recording.model import Ending, RecordedPod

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
